/*
 * A small cluster whose surroundings are all on the calling thread: two strategies, the feed and the exchange. So an
 * order can be sent at a chosen moment of some other load. The platform's processes are real ones, or are hosted by
 * this thread too, which can then take them through an order one turn at a time.
 */
#pragma once

#include <signal.h>

#include "base/histogram.h"
#include "tickwire/trader.h"
#include "trade/agent/mark_stream.h"
#include "trade/agent/progress.h"
#include "trade/cluster/random_hex.h"
#include "trade/roles/exchange/setup.h"

enum { RIG_CONTRACTS = 900, RIG_WIDE_POSITIONS = 280, RIG_PROCESSES_MAX = 5, RIG_ROLES_MAX = 3, RIG_CORES_MAX = 64 };
#define RIG_PRICE (1000 * TW_PRICE_SCALE)

/* The first one's orders are timed. With holders, the second has RIG_WIDE_POSITIONS. */
#define RIG_TIMED_ACCOUNT "A"
#define RIG_OTHER_ACCOUNT "B"

typedef struct {
    unsigned cores;   /* of the partition: 1, or 3 with a standby front and gateway unless it is spread */
    unsigned holders; /* further accounts, with three positions each; the timed one then has three too */
    bool is_spread;   /* the front and the gateway have a process each, and do not share the primary's */
    bool is_hosted; /* no process is forked. Otherwise only backups that can have no processor of their own are hosted.
                     */
} rig_shape;

typedef struct {
    const process_section *section;
    pid_t pid; /* 0 if it is hosted */
    tw_ctx *ctx;
    agent *agents[RIG_ROLES_MAX], *gateway;
    unsigned agent_count;
} rig_process;

typedef struct {
    rig_shape shape;
    char folder[PATH_MAX], file[PATH_MAX], front[64], secret[RANDOM_HEX_SIZE];
    cluster layout;
    int port_fd, trace_fd;
    int processors[RIG_CORES_MAX], processor_count;
    struct sigaction interrupt_before, terminate_before;
    struct replay_progress progress;
    rig_process processes[RIG_PROCESSES_MAX];
    unsigned process_count;
    bool hosts_any;
    agent_turn turn;
    bool is_frozen; /* the hosted processes' time moves only by rig_pass_time */
    int64_t deadline_ns;

    trace_ring *trace; /* the gateway's */
    exchange_simulator *exchange;
    simulator_sessions sessions;
    tw_ctx *ctx;
    mark_stream feed;
    record_tick marks[RIG_CONTRACTS];
    uint64_t marks_written;
    tw_trader *trader;
    int64_t order; /* the timed account's, until it has ended */
    bool is_order_sent;
    uint64_t called_cycles;
} rig;

/* Returns once an order has gone through. Close it whatever the result. */
int rig_open(const rig_shape *shape, rig **out);
void rig_close(rig *self);

/* rig_files.c: writes the cluster's files into `folder`, and names its own in `file`. */
int rig_write_files(rig *self);
void rig_symbol(unsigned contract, char symbol[TW_SYMBOL_SIZE]);

/* One turn of a hosted process. */
int rig_poll_process(rig *self, rig_process *process);
/* One turn of everything on this thread but other traders. It fails after Ctrl-C, or once `deadline_ns` has passed. */
int rig_poll(rig *self);
void rig_pass_time(rig *self, int64_t duration_ns);

/* Another trader, which has yet to log in with `secret`. */
int rig_open_trader(const rig *self, tw_trader **out);

/* The same, logged in. */
int rig_connect_trader(rig *self, const char *account, tw_trader **out);

/* Moves the prices of the next contracts, in turn. At most RIG_CONTRACTS of them may come before a rig_await_marks. */
void rig_write_marks(rig *self, unsigned count);
int rig_await_marks(rig *self);

/* The timed account's. It leaves neither an order nor a position behind. */
int rig_send_order(rig *self);
int rig_await_order(rig *self);
/* When the gateway had this order's bytes, or 0. It looks from `*cursor` on, and moves that. Order 0 is the next. */
uint64_t rig_wire_cycles(const rig *self, int64_t order, uint64_t *cursor);
