/* What a run is made of: a cluster, from the user's file or fitted to this machine, and a folder to keep things in. */
#pragma once

#include "trade/cluster/cluster.h"

/* Each text is as the user typed it, or NULL. */
typedef struct {
    const char *cluster_file;
    text_list ticks;
    const char *instruments, *instrument_columns, *columns, *date, *speed, *limit, *seed, *dir, *report;

    /* These shape the cluster that is made when there is no file. */
    const char *transport, *address, *feed, *strategy, *wait, *etcd, *disorder, *nonsense, *trigger;
    unsigned partitions; /* 0 is 1 */
    unsigned replicas;   /* more than 1 also gives standby fronts and gateways, each in a process of its own */

    /* These are for a cluster that is kept, and started later. */
    const char *journal_dir;
    /* NULL, or the broker to trade through, whose files are in `dir` already. */
    const struct broker_setup *broker;
    bool is_paper;       /* the ticks are live, from a pipe */
    unsigned first_port; /* ports count up from here; with 0, they are whichever are free now */
    text_list hosts;     /* one for each replica; the first also has the market */
} run_request;

enum { PLAN_PORTS_MAX = 1024 };

typedef struct {
    cluster layout;
    char dir[PATH_MAX], file[PATH_MAX];
    char report[PATH_MAX]; /* where the page goes, or empty */
    bool dir_is_temporary;
    bool is_untraced;    /* the processes keep only short rings, as under `tickwire node`; there is then no outcome */
    bool files_are_ours; /* made in `dir` by a plan that is not complete yet */
    bool file_is_written;
    /* Sockets that keep the ports of a made cluster from being given to anybody else. */
    int ports[PLAN_PORTS_MAX];
    unsigned port_count;
} run_plan;

/* It reads the first ticks too, so that bad input fails before anything starts. Close it whatever the result. */
int plan_open(run_plan *self, const run_request *request);
/*
 * A plan that must give the same statement as `original`: the same ticks, accounts, rules, venues and strategies, but
 * on this machine alone, over shared memory, with one core for each partition and in a temporary folder.
 */
int plan_open_twin(run_plan *self, const run_plan *original);
/* Only writes a cluster file for editing, with its keys and accounts, in the request's `dir`. Close it likewise. */
int plan_create(run_plan *self, const run_request *request);
void plan_close(run_plan *self);

/* layout.c: fills `layout`, and writes its keys and accounts into `dir`. */
int plan_make_layout(run_plan *plan, const run_request *request);
/* As that, for plan_open_twin. */
int plan_make_twin_layout(run_plan *plan, const cluster *original);

/* The schemes of the order path's links and of the feed: "shm", "tcp", "rdma", "udp", or "mixed". */
const char *plan_transport(const run_plan *self);
const char *plan_feed_transport(const run_plan *self);
/* Whether any gateway has `trigger = rtl`. */
bool plan_simulates_card(const run_plan *self);
/* The links are RDMA, and the device is software or the machine is emulated: no figure says anything of a card. */
bool plan_is_emulated(const run_plan *self);
