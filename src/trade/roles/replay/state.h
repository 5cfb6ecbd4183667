/*
 * The inside of a [feed] that replays. It reads ticks, publishes them, writes marks and day rolls into every
 * partition's log, and paces the strategies and the exchange simulator.
 */
#pragma once

#include "msg/named.h"
#include "trade/agent/agent.h"
#include "trade/agent/mark_stream.h"
#include "trade/agent/progress.h"
#include "trade/agent/tick_links.h"
#include "trade/cluster/accounts.h"
#include "trade/market/settlement.h"
#include "trade/market/ticks.h"
#include "trade/wire/client.h"
#include "trade/wire/replay.h"

enum { REPLAY_CALLERS_MAX = 2 * REPLAY_STRATEGIES_MAX };

typedef struct {
    mark_stream marks;
    bool needs_sync, has_awaited_logons;
    bool has_armed;         /* as of the last SYNCED */
    uint64_t trigger_tick;  /* that the next SYNC is to wait for, or 0 */
    uint64_t venue_reports; /* that the exchange has sent */
    uint32_t reports_taken; /* by the core, as of the last SYNCED */
    uint64_t venue_commands, released_commands;
} replay_partition;

typedef struct {
    channel channel;
    char account[ACCOUNT_ID_SIZE]; /* empty until it joins */
    uint32_t partition, index;
    uint64_t last_report; /* that the core has made */
    uint64_t last_request;
    turn_frame turn; /* the last one given */
    bool has_turn, has_finished;
} replay_strategy;

/* On the control link, and not yet known to be a strategy. All zero is nobody. */
typedef struct {
    channel channel;
    int64_t came_ns;
} replay_caller;

/* Before the first tick, the replay makes sure that the journals and the simulator have the same past. */
typedef enum { PAST_UNKNOWN, PAST_FROM_CORES, PAST_FROM_EXCHANGE } past_check;

typedef struct {
    const instrument *contract;
    settlement day;
} replay_instrument;

typedef struct {
    agent agent;
    const cluster *cluster;
    const feed_section *role;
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
    replay_instrument *by_symbol;
    tw_link *publisher;
    tick_links links;

    /* door.c */
    tw_link *listener;
    link_keyring keyring;
    account_list accounts;
    replay_caller callers[REPLAY_CALLERS_MAX];

    /* conductor.c */
    replay_partition *partitions;
    uint32_t partition_count;
    unsigned strategy_count; /* that the cluster file lists */
    replay_strategy strategies[REPLAY_STRATEGIES_MAX];
    channel exchange;
    past_check past;
    bool needs_release, awaits_release, exchange_finished;
    uint16_t release_flags;
    int64_t moved_ns;
    bool wait_was_logged;
} replay;

/* door.c */
int door_open(replay *self, tw_ctx *ctx);
void door_close(replay *self);
int door_poll(replay *self);
void door_prepare_wait(replay *self);

/* conductor.c: the links, and the rounds by which everything settles. */
int conductor_open(replay *self, tw_ctx *ctx);
void conductor_close(replay *self);
int conductor_poll(replay *self);
void conductor_prepare_wait(replay *self, waiter *wait);
/* Asks the next party that has something to do. Returns true, and asks nobody, once none has. */
bool conductor_settle(replay *self);
/* What the replay is waiting for, or NULL if it is ready to go on. */
const char *conductor_awaited(const replay *self, char text[128]);
void conductor_give_turn(replay_strategy *strategy, uint64_t last_tick);
void conductor_sync(replay *self, replay_partition *partition, uint16_t flags);
void conductor_write(replay_partition *partition, unsigned type, const void *record, size_t size);

static inline bool conductor_has_room(const replay_partition *partition)
{
    return mark_stream_uncommitted(&partition->marks) < MARK_STREAM_KEPT;
}

/* script.c: what happens next. Returns whether it did anything. */
int script_advance(replay *self);
/* When script_advance has something to do that no link will wake us for. */
int64_t script_due_ns(const replay *self);
