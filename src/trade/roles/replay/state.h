/*
 * The inside of the feed role. It reads ticks, publishes them, writes marks and day rolls into every partition's log,
 * and paces the strategies and the exchange simulator.
 */
#pragma once

#include "trade/agent/agent.h"
#include "trade/agent/upstream.h"
#include "trade/cluster/accounts.h"
#include "trade/market/settlement.h"
#include "trade/market/ticks.h"
#include "trade/wire/login.h"
#include "trade/wire/outbox.h"

enum { FEED_RECORDS_KEPT = 4096, FEED_CALLERS_MAX = 2 * REPLAY_STRATEGIES_MAX };

typedef struct {
    upstream core;
    outbox records;
    bool has_started, is_resumed, has_awaited_logons;
    bool needs_sync, awaits_sync;
    uint16_t sync_flags;
    uint64_t sync_number, sync_records; /* of the last SYNC */
    uint64_t committed;                 /* records */
    uint64_t venue_reports;             /* that the exchange has sent */
    uint32_t reports_taken;             /* by the core, as of the last SYNCED */
    uint64_t venue_commands, released_commands;
} feed_partition;

typedef struct {
    channel channel;
    char account[ACCOUNT_ID_SIZE]; /* empty until it joins */
    uint32_t partition, index;
    uint64_t last_report; /* that the core has made */
    uint64_t last_request;
    turn_frame turn; /* the last one given */
    bool has_turn, has_finished;
} feed_strategy;

/* On the control link, and not yet known to be a strategy. All zero is nobody. */
typedef struct {
    channel channel;
    int64_t came_ns;
    bool is_challenged;
    frame_head join;
    login_exchange exchange;
} feed_caller;

/* Before the first tick, the feed makes sure that the journals and the simulator have the same past. */
typedef enum { PAST_UNKNOWN, PAST_FROM_CORES, PAST_FROM_EXCHANGE } past_check;

typedef struct {
    const instrument *contract;
    settlement day;
} feed_instrument;

typedef struct {
    agent agent;
    const cluster *cluster;
    const section *role;
    replay_progress *progress;
    agent_turn turn;
    trace_ring *trace;
    uint32_t host;

    /* script.c */
    unsigned scene, rounds;
    size_t cursor;
    bool must_settle, is_over;
    tick_source *source;
    tick_frame tick; /* the next to go out; its number counts the ticks read */
    uint64_t published;
    uint32_t trading_day;
    int64_t tick_time_ns, due_ns;
    bool starts_minute;
    int64_t mark_deadline_ns;   /* while the tick waits for its mark to be committed, or 0 */
    int64_t answer_deadline_ns; /* while the day's end waits for an outside venue, or 0 */
    uint64_t commands_asked_about;
    size_t notes_shown;
    instrument_list instruments;
    holiday_list holidays;
    feed_instrument *by_symbol;
    tw_link *publisher;

    /* door.c */
    tw_link *listener;
    account_list accounts;
    feed_caller callers[FEED_CALLERS_MAX];

    /* conductor.c */
    feed_partition *partitions;
    uint32_t partition_count;
    unsigned strategy_count; /* that the cluster file lists */
    feed_strategy strategies[REPLAY_STRATEGIES_MAX];
    channel exchange;
    past_check past;
    bool needs_release, awaits_release, exchange_finished;
    uint16_t release_flags;
    int64_t moved_ns;
    bool wait_was_logged;
} feed;

/* door.c */
int door_open(feed *self, tw_ctx *ctx);
void door_close(feed *self);
int door_poll(feed *self);
void door_prepare_wait(feed *self);

/* conductor.c: the links, and the rounds by which everything settles. */
int conductor_open(feed *self, tw_ctx *ctx);
void conductor_close(feed *self);
int conductor_poll(feed *self);
void conductor_prepare_wait(feed *self, waiter *wait);
/* Asks the next party that has something to do. Returns true, and asks nobody, once none has. */
bool conductor_settle(feed *self);
/* What the replay is waiting for, or NULL if it is ready to go on. */
const char *conductor_awaited(const feed *self, char text[128]);
void conductor_give_turn(feed_strategy *strategy, uint64_t last_tick);
void conductor_sync(feed *self, feed_partition *partition, uint16_t flags);
void conductor_write(feed_partition *partition, unsigned type, const void *record, size_t size);

static inline bool conductor_has_room(const feed_partition *partition)
{
    return partition->records.last - partition->committed < FEED_RECORDS_KEPT;
}

/* script.c: what happens next. Returns whether it did anything. */
int script_advance(feed *self);
/* When script_advance has something to do that no link will wake us for. */
int64_t script_due_ns(const feed *self);
