/* The course of a replay: each tick's way out, the roll from one trading day to the next, and the end. */
#include <stdlib.h>

#include "base/error.h"
#include "base/log.h"
#include "trade/roles/replay/state.h"
#include "trade/schema/partition_records.h"

/* In step mode everything settles between any two of these. At other speeds only the day roll and the end wait. */
typedef enum {
    SCENE_START,
    SCENE_READ,
    SCENE_CATCH_UP,
    SCENE_SHUT_MARKET,
    SCENE_ASK_VENUES,
    SCENE_AWAIT_VENUES,
    SCENE_END_DAY,
    SCENE_SETTLE,
    SCENE_MARK,
    SCENE_QUOTE,
    SCENE_PUBLISH,
    SCENE_GATHER,
    SCENE_FINISH,
    SCENE_DONE,
} scene;

enum { WAITS = 0, MOVED = 1, SYNC_EVERY = 256, ROUNDS_MAX = 100000, VENUE_PATIENCE_TIMEOUTS = 20 };

/* At a multiple of real time, lunch and the night pass as quickly as this. */
#define LONGEST_GAP_NS (5 * NS_PER_S)
#define MINUTE_NS (60 * NS_PER_S)
#define MARKET_SHUT_NS ((15 * 60 + 30) * 60 * NS_PER_S)

static bool is_stepping(const replay *self)
{
    return self->role->speed == SPEED_STEP;
}

static int go_to(replay *self, scene next, bool must_settle)
{
    self->scene = next;
    self->cursor = 0;
    self->must_settle = must_settle;
    return MOVED;
}

static int compare_symbol(const void *symbol, const void *item)
{
    return strcmp(symbol, ((const replay_instrument *)item)->contract->symbol);
}

static replay_instrument *find_instrument(const replay *self, const char *symbol)
{
    return bsearch(symbol, self->by_symbol, self->instruments.count, sizeof *self->by_symbol, compare_symbol);
}

static void schedule_tick(replay *self, const tw_tick *tick)
{
    int64_t gap_ns = self->tick_time_ns ? MIN(MAX(tick->time_ns - self->tick_time_ns, 0), LONGEST_GAP_NS) : 0;
    self->starts_minute = tick->time_ns / MINUTE_NS > self->tick_time_ns / MINUTE_NS;
    self->tick_time_ns = MAX(self->tick_time_ns, tick->time_ns);
    if (self->role->speed > 0)
        self->due_ns = (self->due_ns ? self->due_ns : self->turn.now_ns) + gap_ns * 1000 / self->role->speed;
}

static int read_tick(replay *self)
{
    if (self->progress) {
        atomic_store_explicit(&self->progress->ticks, self->published, memory_order_relaxed);
        uint64_t stop_at = atomic_load_explicit(&self->progress->stop_at, memory_order_relaxed);
        if (stop_at && self->published >= stop_at)
            return WAITS;
    }
    tw_tick *tick = &self->tick.tick;
    int result = self->published < (uint64_t)self->role->limit ? ticks_next(self->source, tick) : 0;
    for (const char *note; (note = ticks_note(self->source, self->notes_shown)); self->notes_shown++)
        log_line("%s", note);
    TRY(result);
    self->is_over = result == 0;
    if (self->is_over)
        return go_to(self, SCENE_CATCH_UP, false);
    self->tick.head = frame_make(FRAME_TICK, 0, self->host, self->published + 1);
    if (tick->flags & TW_TICK_STALE)
        return go_to(self, SCENE_PUBLISH, false);
    schedule_tick(self, tick);
    if (!self->trading_day)
        self->trading_day = tick->trading_day;
    return go_to(self, tick->trading_day > self->trading_day ? SCENE_CATCH_UP : SCENE_MARK, false);
}

static bool all_have_room(replay *self)
{
    for (uint32_t i = 0; i < self->partition_count; i++)
        if (!conductor_has_room(&self->partitions[i])) {
            self->must_settle = true;
            return false;
        }
    return true;
}

static void write_to_all(replay *self, unsigned type, const void *record, size_t size)
{
    for (uint32_t i = 0; i < self->partition_count; i++)
        conductor_write(&self->partitions[i], type, record, size);
}

static int catch_up(replay *self)
{
    for (unsigned i = 0; i < self->strategy_count && !is_stepping(self); i++)
        conductor_give_turn(&self->strategies[i], self->published);
    self->needs_release = true;
    return go_to(self, SCENE_SHUT_MARKET, true);
}

/* From here orders are refused as late for the day, so none can rest at the exchange while the core settles. */
static int shut_market(replay *self)
{
    if (!all_have_room(self))
        return MOVED;
    if (self->trading_day) {
        record_clock clock = {calendar_moment(self->trading_day, MARKET_SHUT_NS)};
        write_to_all(self, RECORD_CLOCK, &clock, sizeof clock);
    }
    return go_to(self, self->exchange.link ? SCENE_END_DAY : SCENE_ASK_VENUES, true);
}

/* An outside venue cannot be stepped, so its answers are waited for. A strategy may meet them with more requests. */
static int ask_venues(replay *self)
{
    uint64_t commands = 0;
    for (uint32_t i = 0; i < self->partition_count; i++)
        commands += self->partitions[i].venue_commands;
    if (!self->answer_deadline_ns) {
        self->answer_deadline_ns =
            self->turn.now_ns + VENUE_PATIENCE_TIMEOUTS * self->cluster->settings->failure_timeout_ns;
    } else if (commands == self->commands_asked_about || self->turn.now_ns >= self->answer_deadline_ns) {
        self->answer_deadline_ns = 0;
        return go_to(self, SCENE_END_DAY, false);
    }
    self->commands_asked_about = commands;
    for (uint32_t i = 0; i < self->partition_count; i++)
        conductor_sync(self, &self->partitions[i], SYNC_VENUES | SYNC_ANSWERS);
    return go_to(self, SCENE_AWAIT_VENUES, false);
}

static int await_venues(replay *self)
{
    for (uint32_t i = 0; i < self->partition_count; i++) {
        if (!self->partitions[i].marks.awaits_sync)
            continue;
        if (self->turn.now_ns < self->answer_deadline_ns)
            return WAITS;
        log_line("a venue of partition %u has not answered every order and cancel, and the day ends without that", i);
        conductor_sync(self, &self->partitions[i], SYNC_VENUES);
    }
    return go_to(self, SCENE_ASK_VENUES, true);
}

static int end_day(replay *self)
{
    self->needs_release = true;
    self->release_flags = RELEASE_END_DAY;
    return go_to(self, self->is_over ? SCENE_GATHER : SCENE_SETTLE, true);
}

static int settle(replay *self)
{
    if (!all_have_room(self))
        return MOVED;
    if (self->cursor < self->instruments.count) {
        const replay_instrument *each = &self->by_symbol[self->cursor++];
        record_settle_price price = {
            .price = ticks_settlement_price(self->source, self->trading_day, each->contract, &each->day)};
        memcpy(price.symbol, each->contract->symbol, sizeof price.symbol);
        if (price.price != TW_NO_PRICE)
            write_to_all(self, RECORD_SETTLE_PRICE, &price, sizeof price);
        return MOVED;
    }
    self->trading_day = self->tick.tick.trading_day;
    record_settle roll = {.next_trading_day = self->trading_day, .flags = SETTLE_AT_LAST_PRICE};
    write_to_all(self, RECORD_SETTLE, &roll, sizeof roll);
    self->due_ns = 0;
    return go_to(self, SCENE_MARK, true);
}

/* At full speed the platform sets the pace. A partition that is down misses marks, and holds up nobody. */
static bool must_wait_for_platform(replay *self)
{
    bool behind = self->exchange.link && !channel_clear(&self->exchange);
    for (replay_partition *partition = self->partitions; partition < self->partitions + self->partition_count;
         partition++) {
        uint64_t uncommitted = mark_stream_uncommitted(&partition->marks);
        if (uncommitted >= SYNC_EVERY && !partition->marks.awaits_sync)
            conductor_sync(self, partition, 0);
        behind |= partition->marks.is_resumed && uncommitted >= 2 * SYNC_EVERY;
    }
    return behind && self->role->speed == SPEED_MAX;
}

static int mark(replay *self)
{
    if (!is_stepping(self) && (self->turn.now_ns < self->due_ns || must_wait_for_platform(self)))
        return WAITS;
    const tw_tick *tick = &self->tick.tick;
    replay_instrument *known = find_instrument(self, tick->symbol);
    record_tick record = {.time_ns = tick->time_ns};
    if (!known || !record_mark_from_tick(&record.mark, tick))
        return go_to(self, SCENE_PUBLISH, false);
    settlement_add(&known->day, known->contract, tick);
    for (uint32_t i = 0; i < self->partition_count; i++)
        if (conductor_has_room(&self->partitions[i]))
            conductor_write(&self->partitions[i], RECORD_TICK, &record, sizeof record);
    if (self->starts_minute && !is_stepping(self) && !cluster_follows_wall(self->cluster))
        self->mark_deadline_ns = self->turn.now_ns + self->cluster->settings->failure_timeout_ns;
    return go_to(self, SCENE_QUOTE, is_stepping(self));
}

/*
 * Sessions open on the minute, and the mark is what tells a core the time. If its tick went out first, an order could
 * overtake it and be refused as out of hours. A core that is slow to answer holds the tick up only for so long.
 */
static bool must_wait_for_mark(replay *self)
{
    bool behind = false;
    for (uint32_t i = 0; i < self->partition_count && self->turn.now_ns < self->mark_deadline_ns; i++) {
        replay_partition *partition = &self->partitions[i];
        if (!partition->marks.is_resumed || mark_stream_uncommitted(&partition->marks) == 0)
            continue;
        behind = true;
        if (!partition->marks.awaits_sync)
            conductor_sync(self, partition, 0);
    }
    if (!behind)
        self->mark_deadline_ns = 0;
    return behind;
}

static int quote(replay *self)
{
    if (must_wait_for_mark(self))
        return WAITS;
    if (self->exchange.link) {
        tick_frame frame = self->tick;
        frame.head.kind = FRAME_QUOTE;
        channel_post(&self->exchange, &frame, sizeof frame);
        self->needs_release = true;
    }
    return go_to(self, SCENE_PUBLISH, is_stepping(self));
}

/* Returns whether any trigger has to be waited for. */
static bool await_triggers(replay *self)
{
    bool has_any = false;
    for (replay_partition *each = self->partitions; each < self->partitions + self->partition_count; each++) {
        each->trigger_tick = each->has_armed ? self->tick.head.number : 0;
        each->needs_sync |= each->has_armed;
        has_any |= each->has_armed;
    }
    return has_any;
}

/*
 * The first strategy has its turn before the tick leaves, so that it is waiting for the tick as it would be live.
 * Armed orders go ahead of every strategy.
 */
static int publish(replay *self)
{
    uint64_t number = self->tick.head.number;
    bool triggers_go_first = is_stepping(self) && self->published < number && await_triggers(self);
    bool takes_turns = is_stepping(self) && self->strategy_count > 0 && !triggers_go_first;
    if (takes_turns && self->strategies[self->cursor].turn.last_tick < number) {
        conductor_give_turn(&self->strategies[self->cursor], number);
        if (self->published < number)
            return MOVED;
    }
    if (self->published < number) {
        self->tick.sent_cycles = trace_now(self->trace);
        int result = tw_send(self->publisher, &self->tick, sizeof self->tick, 0);
        if (result == -EAGAIN) {
            self->due_ns = MAX(self->due_ns, self->turn.now_ns + 20 * NS_PER_US); /* The feed has a rate=. */
            return WAITS;
        }
        TRY(result);
        tick_links_push(&self->links, &self->tick);
        self->published = number;
    }
    if (triggers_go_first)
        return go_to(self, SCENE_PUBLISH, true);
    self->must_settle = takes_turns;
    return takes_turns && ++self->cursor < self->strategy_count ? MOVED : go_to(self, SCENE_READ, takes_turns);
}

static int gather(replay *self)
{
    for (unsigned i = 0; i < self->strategy_count; i++)
        channel_post_head(&self->strategies[i].channel, frame_make(FRAME_END, 0, 0, 0));
    if (self->exchange.link)
        channel_post_head(&self->exchange, frame_make(FRAME_END, 0, 0, 0));
    return go_to(self, SCENE_FINISH, false);
}

static int finish(replay *self)
{
    for (unsigned i = 0; i < self->strategy_count; i++)
        if (!self->strategies[i].has_finished)
            return WAITS;
    if (self->exchange.link && !self->exchange_finished)
        return WAITS;
    if (self->progress)
        atomic_store(&self->progress->done, true);
    else
        log_line("the replay is over, after %llu ticks", (unsigned long long)self->published);
    conductor_close(self);
    self->agent.finished = true;
    return go_to(self, SCENE_DONE, false);
}

static int start(replay *self)
{
    return go_to(self, SCENE_READ, true);
}

static int stay(replay *self)
{
    (void)self;
    return WAITS;
}

int script_advance(replay *self)
{
    static int (*const scenes[])(replay *) = {
        [SCENE_START] = start,
        [SCENE_READ] = read_tick,
        [SCENE_CATCH_UP] = catch_up,
        [SCENE_SHUT_MARKET] = shut_market,
        [SCENE_ASK_VENUES] = ask_venues,
        [SCENE_AWAIT_VENUES] = await_venues,
        [SCENE_END_DAY] = end_day,
        [SCENE_SETTLE] = settle,
        [SCENE_MARK] = mark,
        [SCENE_QUOTE] = quote,
        [SCENE_PUBLISH] = publish,
        [SCENE_GATHER] = gather,
        [SCENE_FINISH] = finish,
        [SCENE_DONE] = stay,
    };
    if (self->must_settle) {
        if (conductor_awaited(self, NULL))
            return WAITS;
        if (++self->rounds > ROUNDS_MAX)
            return error_set(-ELOOP, "tick %llu never settles: a strategy answers every report with another request",
                             (unsigned long long)self->published);
        if (!conductor_settle(self))
            return MOVED;
        self->must_settle = false;
        self->rounds = 0;
    }
    return scenes[self->scene](self);
}

int64_t script_due_ns(const replay *self)
{
    if (self->must_settle)
        return INT64_MAX;
    if (self->mark_deadline_ns)
        return self->mark_deadline_ns;
    if (self->scene == SCENE_AWAIT_VENUES)
        return self->answer_deadline_ns;
    if (self->scene == SCENE_READ)
        return self->turn.now_ns + NS_PER_MS;
    return self->due_ns > self->turn.now_ns ? self->due_ns : INT64_MAX;
}
