#include "msg/feed/subscriber.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/error.h"

/* A gap waits for one to two of these: the other side or a reordered datagram may fill it, or someone else may ask. */
#define ASK_DELAY_NS (100 * NS_PER_US)
#define ASK_AGAIN_FIRST_NS (500 * NS_PER_US)
#define REPORT_INTERVAL_NS (500 * NS_PER_MS)
#define RIVAL_PATIENCE_NS NS_PER_S

enum { ASK_DOUBLINGS = 5, BUFFERS_OUTSIDE_WINDOW = 3, WARM_BUFFERS = 4 };

#define ASK_AGAIN_MAX_NS (ASK_AGAIN_FIRST_NS << ASK_DOUBLINGS)

int subscriber_init(feed_subscriber *self, const subscriber_config *config, int64_t now_ns)
{
    size_t buffers = config->window + BUFFERS_OUTSIDE_WINDOW, stride = align_up(config->max_datagram, CACHE_LINE);
    self->config = *config;
    self->random.state = config->id;
    self->joined_ns = self->now_ns = now_ns;
    self->ask_ns = self->report_ns = INT64_MAX;
    /* Left untouched, but for the first few: most of it is needed only while a gap is open. */
    self->pool = malloc(buffers * stride);
    self->spare = calloc(buffers, sizeof(feed_header *));
    self->slots = calloc(config->window, sizeof *self->slots);
    if (!self->pool || !self->spare || !self->slots)
        return error_set(-ENOMEM, "not enough memory for a window of %zu datagrams", config->window);
    memset(self->pool, 0, WARM_BUFFERS * stride);
    while (buffers-- > 0)
        self->spare[self->spare_count++] = (feed_header *)(void *)(self->pool + buffers * stride);
    return 0;
}

void subscriber_release(feed_subscriber *self)
{
    free(self->pool);
    free(self->spare);
    free(self->slots);
}

static window_slot *slot_of(const feed_subscriber *self, uint64_t packet)
{
    return &self->slots[packet % self->config.window];
}

static uint64_t window_end(const feed_subscriber *self)
{
    return MIN(self->end, self->next + self->config.window);
}

void *subscriber_buffer(const feed_subscriber *self)
{
    bool room = !self->successor.datagram && self->complete - self->next < self->config.window;
    return room ? self->spare[self->spare_count - 1] : NULL;
}

static int64_t jittered(feed_subscriber *self, int64_t delay_ns)
{
    return delay_ns + (int64_t)random_below(&self->random, (uint64_t)delay_ns);
}

static int64_t ask_again_ns(feed_subscriber *self, const window_slot *slot)
{
    return self->now_ns + jittered(self, ASK_AGAIN_FIRST_NS << MIN(slot->asked, ASK_DOUBLINGS));
}

/* Moves the window on by one packet or, if it is empty, over all that were given up. */
static window_slot take_slot(feed_subscriber *self)
{
    window_slot taken = *slot_of(self, self->next);
    *slot_of(self, self->next++) = (window_slot){0};
    self->stored -= taken.datagram != NULL;
    if (self->in_gap && self->stored == 0 && self->complete - self->next >= self->config.window) {
        memset(self->slots, 0, self->config.window * sizeof *self->slots);
        self->next = self->complete;
    }
    if (self->complete < self->end)
        self->ask_ns = MIN(self->ask_ns, self->now_ns + ASK_DELAY_NS);
    return taken;
}

/* A gap is reported once, however many packets are then found to belong to it. */
static void pass_reported_gap(feed_subscriber *self)
{
    while (self->in_gap && self->next < self->complete && !slot_of(self, self->next)->datagram)
        take_slot(self);
}

static void advance_complete(feed_subscriber *self)
{
    uint64_t before = self->complete, limit = window_end(self);
    self->complete = MAX(self->complete, self->lost_below);
    while (self->complete < limit && slot_of(self, self->complete)->datagram)
        self->complete++;
    if (self->complete != before)
        self->stalled_ns = 0;
    if (self->complete == self->end)
        self->ask_ns = INT64_MAX;
    else if (self->complete != before) /* More of a long gap may now be asked for. */
        self->ask_ns = MIN(self->ask_ns, self->now_ns + ASK_DELAY_NS);
    pass_reported_gap(self);
}

/* Learns that every packet before `packet` exists. */
static void note_sent_before(feed_subscriber *self, uint64_t packet)
{
    if (packet <= self->end)
        return;
    int64_t ask_ns = self->now_ns + jittered(self, ASK_DELAY_NS);
    uint64_t first = self->end;
    if (self->complete == self->end)
        self->asked_ns = self->now_ns;
    self->end = packet;
    for (uint64_t missing = first; missing < window_end(self); missing++)
        slot_of(self, missing)->ask_ns = ask_ns;
    self->ask_ns = MIN(self->ask_ns, ask_ns);
}

/* A reader that has fallen off the history would only fall off again from its edge, so it leaps nearer the present. */
static void note_oldest(feed_subscriber *self, uint64_t oldest)
{
    if (oldest <= self->complete)
        return;
    if (self->end - self->complete > self->config.window)
        oldest = self->end - MIN((self->end - oldest + 1) / 2, self->config.window);
    self->lost_below = MAX(self->lost_below, oldest);
}

/* Keeps the datagram that is on top of the spare stack, if it is new and there is room. */
static bool store(feed_subscriber *self, const feed_header *datagram, size_t size)
{
    window_slot *slot = slot_of(self, datagram->packet);
    bool beyond = datagram->packet >= self->next + self->config.window;
    if (beyond || datagram->packet < self->complete || slot->datagram) {
        self->overruns += beyond;
        self->duplicates += !beyond;
        return false;
    }
    *slot = (window_slot){.datagram = self->spare[--self->spare_count], .size = (uint32_t)size};
    self->stored++;
    self->repaired += datagram->kind == FEED_REPAIR;
    return true;
}

static bool take_from_publisher(feed_subscriber *self, const feed_header *datagram, size_t size, uint32_t messages)
{
    bool stored = false;
    note_sent_before(self, datagram->packet);
    if (messages > 0) {
        stored = store(self, datagram, size);
        if (!stored)
            note_sent_before(self, datagram->packet + 1);
        self->end = MAX(self->end, datagram->packet + 1);
    }
    self->end_seq = MAX(self->end_seq, datagram->seq + messages);
    note_oldest(self, datagram->packet - datagram->held);
    advance_complete(self);
    if (datagram->flags & FEED_ENDING)
        self->report_ns = self->now_ns;
    else if (self->report_ns == INT64_MAX) /* Reports stop when the publisher does. */
        self->report_ns = self->now_ns + REPORT_INTERVAL_NS;
    self->rival = 0;
    self->heard_ns = self->now_ns;
    return stored;
}

static void begin_session(feed_subscriber *self, const feed_header *datagram, bool late)
{
    memset(self->slots, 0, self->config.window * sizeof *self->slots);
    self->session = datagram->session;
    self->next = self->complete = self->end = self->lost_below = late ? datagram->packet : 1;
    self->next_seq = self->end_seq = late ? datagram->seq : 1;
    self->in_gap = false;
    self->stalled_ns = 0;
    self->report_ns = self->now_ns;
}

static bool joined_late(const feed_subscriber *self, const feed_header *datagram)
{
    return datagram->age_us == UINT32_MAX || datagram->age_us * NS_PER_US > self->now_ns - self->joined_ns;
}

/*
 * A later session replaces ours at once. An earlier one is mostly a straggler, but may be a standby whose clock is
 * behind: it is followed, from the live edge, once it alone has been heard for a while.
 */
static void meet_other_session(feed_subscriber *self, const feed_header *datagram, size_t size)
{
    bool earlier = datagram->session < self->session;
    if (earlier && datagram->session > self->rival) {
        self->rival = datagram->session;
        self->rival_since_ns = self->now_ns;
    }
    if (earlier && self->now_ns - self->rival_since_ns < RIVAL_PATIENCE_NS) {
        self->rejected++;
        return;
    }
    self->successor_is_late = earlier || joined_late(self, datagram);
    self->successor = (window_slot){.datagram = self->spare[--self->spare_count], .size = (uint32_t)size};
    self->lost_below = self->end;
    advance_complete(self);
}

/* Someone else has asked, and the repair will reach us too. */
static void hear_report(feed_subscriber *self, const feed_header *report, size_t size)
{
    const feed_range *range = (const feed_range *)(report + 1);
    for (size_t count = (size - sizeof *report) / sizeof *range; count > 0; count--, range++) {
        uint64_t end = MIN(MIN(range->first, FEED_NUMBER_MAX) + MIN(range->count, FEED_ASK_MAX), window_end(self));
        for (uint64_t packet = MAX(range->first, self->complete); packet < end; packet++) {
            window_slot *slot = slot_of(self, packet);
            /* Only our first request is held back, in case that subscriber cannot reach the publisher. */
            if (slot->datagram || slot->asked > 0)
                continue;
            slot->ask_ns = ask_again_ns(self, slot);
            slot->asked = 1;
            self->suppressed++;
        }
    }
}

bool subscriber_input(feed_subscriber *self, size_t size, int64_t now_ns)
{
    feed_header *datagram = self->spare[self->spare_count - 1];
    uint32_t messages;
    self->now_ns = now_ns;
    if (!feed_wire_accepts(&self->config.wire, datagram, size, &messages) ||
        (datagram->kind != FEED_REPORT && !feed_wire_trusts(&self->config.wire, datagram, size))) {
        self->rejected++;
        if (!self->later_version)
            self->later_version = feed_wire_later_version(&self->config.wire, datagram, size);
        return false;
    }
    if (datagram->kind == FEED_REPORT) {
        if (datagram->session == self->session && datagram->seq != self->config.id)
            hear_report(self, datagram, size);
        return false;
    }
    /* A repair is old, and says nothing of where the feed is now. */
    if (self->session == 0 && datagram->kind != FEED_REPAIR)
        begin_session(self, datagram, joined_late(self, datagram));
    if (datagram->session == self->session)
        return take_from_publisher(self, datagram, size, messages);
    if (datagram->kind != FEED_REPAIR)
        meet_other_session(self, datagram, size);
    return false;
}

typedef struct {
    feed_header header;
    feed_range ranges[FEED_RANGES_MAX];
} feed_report;

static void send_report(feed_subscriber *self, feed_report *report, size_t ranges, uint8_t flags)
{
    report->header = (feed_header){.kind = FEED_REPORT,
                                   .flags = flags,
                                   .session = self->session,
                                   .packet = self->complete,
                                   .seq = self->config.id};
    feed_wire_send(&self->config.wire, &report->header, sizeof report->header + ranges * sizeof(feed_range));
    self->requests += ranges > 0;
    self->report_ns = INT64_MAX;
}

/* Only the first few missing packets are in play, which bounds what one subscriber can ask of the publisher. */
static void ask_for_missing(feed_subscriber *self)
{
    feed_report report;
    size_t ranges = 0, in_play = 0;
    self->ask_ns = INT64_MAX;
    for (uint64_t packet = self->complete, end = window_end(self); packet < end && in_play < FEED_ASK_MAX; packet++) {
        window_slot *slot = slot_of(self, packet);
        if (slot->datagram)
            continue;
        in_play++;
        if (slot->ask_ns <= self->now_ns) {
            bool joins = ranges > 0 && report.ranges[ranges - 1].first + report.ranges[ranges - 1].count == packet;
            if (!joins && ranges == FEED_RANGES_MAX) {
                send_report(self, &report, ranges, 0);
                ranges = 0;
            }
            if (!joins)
                report.ranges[ranges++] = (feed_range){.first = packet};
            report.ranges[ranges - 1].count++;
            slot->ask_ns = joins ? slot_of(self, packet - 1)->ask_ns : ask_again_ns(self, slot);
            slot->asked++;
        }
        self->ask_ns = MIN(self->ask_ns, slot->ask_ns);
    }
    if (ranges > 0)
        send_report(self, &report, ranges, 0);
}

int64_t subscriber_deadline(const feed_subscriber *self)
{
    return subscriber_buffer(self) ? MIN(self->ask_ns, self->report_ns) : self->report_ns;
}

void subscriber_tick(feed_subscriber *self, int64_t now_ns)
{
    self->now_ns = now_ns;
    if (now_ns >= self->ask_ns && subscriber_buffer(self)) {
        /* Time for which we ourselves were paused does not count against the publisher. */
        self->stalled_ns += MIN(now_ns - self->asked_ns, 2 * ASK_AGAIN_MAX_NS);
        self->asked_ns = now_ns;
        if (self->config.repair_timeout_ns >= 0 && self->stalled_ns >= self->config.repair_timeout_ns) {
            self->lost_below = self->end;
            advance_complete(self);
        }
        ask_for_missing(self);
    }
    if (now_ns >= self->report_ns)
        send_report(self, &(feed_report){0}, 0, 0);
}

void subscriber_leave(feed_subscriber *self)
{
    if (self->session)
        send_report(self, &(feed_report){0}, 0, FEED_LEAVING);
}

bool subscriber_has_news(const feed_subscriber *self)
{
    return self->read_offset < self->reading.size || self->next < self->complete || self->successor.datagram;
}

static int follow_successor(feed_subscriber *self)
{
    window_slot first = self->successor;
    uint32_t messages;
    self->lost += (int64_t)(self->end_seq - MIN(self->next_seq, self->end_seq));
    self->restarts++;
    self->successor = (window_slot){0};
    self->spare[self->spare_count++] = first.datagram;
    begin_session(self, first.datagram, self->successor_is_late);
    feed_wire_accepts(&self->config.wire, first.datagram, first.size, &messages);
    take_from_publisher(self, first.datagram, first.size, messages);
    return -ESTALE;
}

/* Gives 0 once `reading` is the next datagram. */
static int turn_to_next_datagram(feed_subscriber *self)
{
    if (self->reading.datagram)
        self->spare[self->spare_count++] = self->reading.datagram;
    self->reading = (window_slot){0};
    if (self->next == self->complete)
        return self->successor.datagram ? follow_successor(self) : -EAGAIN;
    self->in_gap = !slot_of(self, self->next)->datagram;
    if (self->in_gap) {
        self->gaps++;
        pass_reported_gap(self);
        return -EOVERFLOW;
    }
    self->reading = take_slot(self);
    self->read_offset = sizeof(feed_header);
    self->lost += (int64_t)(self->reading.datagram->seq - MIN(self->next_seq, self->reading.datagram->seq));
    self->next_seq = self->reading.datagram->seq;
    return 0;
}

int subscriber_next(feed_subscriber *self, tw_msg *msg)
{
    if (self->read_offset >= self->reading.size)
        TRY(turn_to_next_datagram(self));
    const feed_record *record = (const feed_record *)(void *)((char *)self->reading.datagram + self->read_offset);
    *msg = (tw_msg){.data = record + 1, .len = record->length, .seq = self->next_seq++};
    self->read_offset += feed_record_bytes(record->length);
    self->received++;
    return 0;
}
