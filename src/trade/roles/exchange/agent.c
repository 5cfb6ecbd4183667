/* The simulator in a replay, which gives it quotes, ends its days, and in step mode holds and releases it. */
#include <stdlib.h>

#include "base/error.h"
#include "trade/agent/agent.h"
#include "trade/agent/progress.h"
#include "trade/fix/order.h"
#include "trade/roles/exchange/setup.h"
#include "trade/wire/channel.h"
#include "trade/wire/replay.h"

enum { AUDIT_BATCH = 256 };

/* While orders are held, the sockets are read between releases only for heartbeats and logons. */
#define HELD_READ_INTERVAL_NS (200 * NS_PER_US)

typedef struct {
    size_t orders, fills;
} record_place;

typedef struct {
    agent agent;
    exchange_simulator *simulator;
    tw_link *listener;
    channel feed;
    bool holds, is_releasing, is_ending;
    int64_t read_at_ns;
    release_frame release;
    record_place audited, due; /* the feed has the record up to the first, and is owed it up to the second */
    record_place yesterday;    /* where the day that ended last ends */
    replay_progress *progress;
    size_t orders_noted;
    uint32_t partitions;
    simulator_sessions sessions;
} exchange_agent;

static size_t release_size(const exchange_agent *self)
{
    return offsetof(release_frame, counts) + self->partitions * sizeof(uint64_t);
}

static void sum_counts(const exchange_agent *self, bool sent, uint64_t *counts)
{
    memset(counts, 0, self->partitions * sizeof *counts);
    for (size_t i = 0; i < self->sessions.count; i++) {
        exchange_counters counters = exchange_count(self->simulator, i);
        counts[self->sessions.items[i].partition] += sent ? counters.sent : counters.received;
    }
}

static record_place record_end(const exchange_agent *self)
{
    exchange_record record = exchange_read_record(self->simulator);
    return (record_place){record.order_count, record.fill_count};
}

static bool owes_record(const exchange_agent *self)
{
    return self->audited.orders < self->due.orders || self->audited.fills < self->due.fills;
}

/* The feed gets each day's record as the day ends, so that the simulator need not keep them all. */
static void end_day(exchange_agent *self, int64_t wall_ns)
{
    exchange_end_day(self->simulator, wall_ns);
    exchange_start_day(self->simulator);
    self->orders_noted -= MIN(self->orders_noted, self->yesterday.orders);
    self->audited.orders -= MIN(self->audited.orders, self->yesterday.orders);
    self->audited.fills -= MIN(self->audited.fills, self->yesterday.fills);
    self->due = self->yesterday = record_end(self);
    self->release.head.detail &= (uint16_t)~RELEASE_END_DAY;
}

static bool try_release(exchange_agent *self, int64_t wall_ns)
{
    release_frame answer;
    sum_counts(self, false, answer.counts);
    for (uint32_t partition = 0; partition < self->partitions; partition++)
        if (answer.counts[partition] < self->release.counts[partition])
            return false;
    if (self->release.head.detail & RELEASE_END_DAY)
        end_day(self, wall_ns);
    if (owes_record(self))
        return false;
    bool more = self->holds && exchange_release(self->simulator, wall_ns);
    answer.head = frame_make(FRAME_RELEASED, more ? RELEASED_MORE : 0, 0, 0);
    sum_counts(self, true, answer.counts);
    channel_post(&self->feed, &answer, release_size(self));
    self->is_releasing = false;
    return true;
}

static audit_entry entry_for(audit_kind kind, const exchange_order *order)
{
    audit_entry entry = {.kind = (uint8_t)kind, .order = order->request};
    memcpy(entry.account, order->account, sizeof entry.account);
    memcpy(entry.symbol, order->symbol, sizeof entry.symbol);
    return entry;
}

static audit_entry audit_fill(const exchange_record *record, const exchange_fill *fill)
{
    audit_entry entry = entry_for(AUDIT_FILL, &record->orders[fill->order]);
    memcpy(entry.trade_id, fill->trade_id, sizeof entry.trade_id);
    entry.price = fill->price;
    entry.lots = fill->lots;
    return entry;
}

/* Returns how many entries it wrote. */
static unsigned audit_order(const exchange_order *order, audit_entry out[2])
{
    out[0] = entry_for(AUDIT_ORDER, order);
    out[0].price = order->price;
    out[0].lots = order->lots;
    out[0].side = order->side;
    out[0].offset = order->offset;
    out[1] = entry_for(AUDIT_ORDER_END, order);
    out[1].lots = order->filled_lots;
    return order->state >= TW_FILLED ? 2 : 1;
}

static void send_record(exchange_agent *self)
{
    exchange_record record = exchange_read_record(self->simulator);
    struct {
        frame_head head;
        audit_entry entries[AUDIT_BATCH + 2];
    } frame;
    unsigned count = 0;
    while (count < AUDIT_BATCH && self->audited.orders < self->due.orders)
        count += audit_order(&record.orders[self->audited.orders++], &frame.entries[count]);
    while (count < AUDIT_BATCH && self->audited.fills < self->due.fills)
        frame.entries[count++] = audit_fill(&record, &record.fills[self->audited.fills++]);
    bool finishes = self->is_ending && !owes_record(self);
    if (finishes)
        frame.entries[count++] = (audit_entry){.kind = AUDIT_DUPLICATES, .order = record.duplicates};
    frame.head = frame_make(FRAME_AUDIT, 0, 0, 0);
    channel_post(&self->feed, &frame, sizeof frame.head + count * sizeof *frame.entries);
    if (finishes) {
        channel_post_head(&self->feed, frame_make(FRAME_FINISHED, 0, 0, 0));
        self->is_ending = false;
    }
}

static void send_counts(exchange_agent *self)
{
    release_frame answer = {.head = frame_make(FRAME_COUNT, 0, 0, 0)};
    for (size_t i = 0; i < self->sessions.count; i++) {
        exchange_counters counters = exchange_count(self->simulator, i);
        answer.counts[self->sessions.items[i].partition] += counters.sent + counters.answered;
    }
    channel_post(&self->feed, &answer, release_size(self));
}

static int poll_feed(exchange_agent *self, int64_t wall_ns)
{
    tw_msg message;
    int result = channel_recv(&self->feed, &message);
    if (result == -EAGAIN)
        return 0;
    frame_head head = result == 0 ? frame_head_of(&message) : (frame_head){0};
    tick_frame quote;
    if (head.kind == FRAME_QUOTE && frame_read(&message, &quote, sizeof quote)) {
        exchange_quote(self->simulator, &quote.tick, wall_ns);
    } else if (head.kind == FRAME_RELEASE) {
        self->is_releasing = frame_read(&message, &self->release, release_size(self));
    } else if (head.kind == FRAME_COUNT) {
        send_counts(self);
    } else if (head.kind == FRAME_END) {
        self->is_ending = true;
        self->due = record_end(self);
    } else if (head.kind == FRAME_START && (head.detail != 0) != self->holds) {
        return error_set(-EINVAL, "the feed's speed differs from the one in this host's cluster file");
    } else if (result < 0) {
        channel_close(&self->feed);
        self->is_releasing = self->is_ending = false;
        self->due = self->audited;
    } else {
        TRY(frame_check_version(&message, "the feed"));
    }
    return 1;
}

static void note_epochs(exchange_agent *self)
{
    exchange_record record = exchange_read_record(self->simulator);
    for (; self->orders_noted < record.order_count; self->orders_noted++) {
        const exchange_order *order = &record.orders[self->orders_noted];
        uint16_t partition = self->sessions.items[order->session].partition;
        fix_text id = {order->client_id, (uint32_t)strlen(order->client_id)};
        uint32_t epoch = (uint32_t)(fix_read_client_id(id, partition) >> VENUE_ID_COUNTER_BITS);
        if (epoch > self->progress->first_orders[partition].epoch) {
            self->progress->first_orders[partition].arrived_ns = clock_now_ns();
            self->progress->first_orders[partition].epoch = epoch;
        }
    }
}

static int poll_exchange(agent *base, const agent_turn *turn)
{
    exchange_agent *self = (exchange_agent *)base;
    tw_link *link;
    if (turn->chores && !self->feed.link && tw_accept(self->listener, &link, 0) == 0)
        channel_open(&self->feed, link);
    int work = self->feed.link ? poll_feed(self, turn->wall_ns) : 0;
    TRY(work);
    if (self->is_releasing && try_release(self, turn->wall_ns))
        return 1;
    if ((self->is_ending || owes_record(self)) && channel_clear(&self->feed)) {
        send_record(self);
        return 1;
    }
    if (self->is_releasing || turn->after_sleep || (self->holds ? turn->now_ns >= self->read_at_ns : turn->chores)) {
        work |= exchange_poll(self->simulator, turn->wall_ns);
        self->read_at_ns = turn->now_ns + HELD_READ_INTERVAL_NS;
        if (work && self->progress)
            note_epochs(self);
    }
    return work;
}

static void prepare_wait(agent *base, const agent_turn *turn, waiter *wait)
{
    (void)turn;
    exchange_agent *self = (exchange_agent *)base;
    tw_watch(self->listener, self->feed.link ? 0 : TW_READ, 0);
    channel_prepare_wait(&self->feed, self->is_ending || owes_record(self));
    exchange_wait(self->simulator, wait);
}

static bool count_exchange(agent *base, role_counters *out)
{
    simulator_count(((exchange_agent *)base)->simulator, out);
    return true;
}

static int close_exchange(agent *base)
{
    exchange_agent *self = (exchange_agent *)base;
    channel_close(&self->feed);
    tw_close(self->listener);
    if (self->simulator)
        exchange_close(self->simulator);
    free(self);
    return 0;
}

int exchange_agent_open(const agent_setup *setup, agent **out)
{
    exchange_agent *self = calloc(1, sizeof *self);
    if (!self)
        return error_set(-ENOMEM, "not enough memory");
    const feed_section *feed = CLUSTER_FIRST(feed_section, setup->cluster);
    self->agent =
        (agent){.poll = poll_exchange, .prepare_wait = prepare_wait, .close = close_exchange, .count = count_exchange};
    self->holds = feed && feed->speed == SPEED_STEP;
    self->progress = setup->progress;
    self->partitions = setup->cluster->partitions;
    *out = &self->agent;
    TRY(simulator_open(setup->cluster, (exchange_options){.hold = self->holds}, &self->sessions, &self->simulator));
    return simulator_listen_for_feed(setup, &self->listener);
}
