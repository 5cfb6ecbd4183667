/* Every role is an agent: a poll that does bounded work and never blocks. A process polls its agents on one thread. */
#pragma once

#include "base/waiter.h"
#include "trade/cluster/cluster.h"
#include "trade/metrics/counters.h"
#include "trade/metrics/trace.h"

/* The clocks are read between polls, so they may be a microsecond behind. */
typedef struct {
    int64_t now_ns, wall_ns;
    bool chores;      /* time for what need not be done on every poll: every few microseconds, and after a sleep */
    bool after_sleep; /* any descriptor may be ready */
    bool is_awake;    /* the process will not sleep for want of work, so it is worth keeping warm */
} agent_turn;

typedef struct agent agent;
struct agent {
    /* Returns more than 0 if it did something, or an error that ends the process. */
    int (*poll)(agent *self, const agent_turn *turn);
    /* A feed's, or NULL: as `poll`, but before every agent's, so that a tick passes them all in one turn. */
    int (*lead)(agent *self, const agent_turn *turn);
    /* Adds what must wake the process, other than the links of its context, which the process waits on anyway. */
    void (*prepare_wait)(agent *self, const agent_turn *turn, waiter *wait);
    /* Frees it, however far opening it got. */
    int (*close)(agent *self);
    /* NULL, or takes a rehearsal (schema/rehearsal.h) through its part of the order path. */
    void (*rehearse)(agent *self, const agent_turn *turn);
    /* A gateway's, or NULL: sends the order that its own process's core has just given it, ahead of its next poll. */
    void (*hurry)(agent *self);
    /* A gateway's while it has armed orders, or NULL: takes a tick that its own thread's feed is about to publish. */
    void (*heed)(agent *self, const tw_tick *tick, int64_t wall_ns);
    /* Writes all its counters, in a microsecond or so. Returns false if it needs another call to finish. */
    bool (*count)(agent *self, role_counters *out);
    bool expects_orders; /* as of its last chores: a strategy is logged in, and a market is open */
    bool finished;       /* a process ends when all its agents have */
};

typedef struct {
    const cluster *cluster;
    const section *role;
    const process_section *process;
    struct tw_ctx *ctx;
    struct net_stack *net; /* NULL on kernel sockets */
    agent **gateway;       /* where the process will keep the partition's gateway, which stays NULL if it has none */
    trace_ring *trace;
    struct replay_progress *progress; /* see progress.h; NULL outside a run */
    const int *spare_cores;           /* for background threads */
    unsigned spare_core_count;
} agent_setup;

/* Each sets `out` as soon as there is something to close, even if it then fails. */
typedef int agent_open(const agent_setup *setup, agent **out);
agent_open strategy_agent_open, front_agent_open, core_agent_open, gateway_agent_open, live_agent_open,
    replay_agent_open, exchange_agent_open, paper_agent_open, history_agent_open;

/*
 * How many messages to take in one poll. One, when the last poll found none: a lone order should move on to the next
 * agent without first paying for an empty read. Under load, batches save system calls and flushes.
 */
static inline int agent_batch(bool was_busy)
{
    return was_busy ? 32 : 1;
}
