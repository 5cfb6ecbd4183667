#include "msg/feed/publisher.h"

#include <string.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/memory.h"
#include "msg/feed/datagram.h"

/* Heartbeats follow the last data closely, to expose a lost tail, and then thin out. */
#define HEARTBEAT_FIRST_NS (250 * NS_PER_US)
#define HEARTBEAT_IDLE_NS (250 * NS_PER_MS)
#define HEARTBEAT_ENDING_NS (10 * NS_PER_MS)
#define AUDIENCE_SILENCE_NS (3 * NS_PER_S)
#define NETWORK_RETRY_NS (50 * NS_PER_US)
#define BURST_NS (500 * NS_PER_US)
/* Requests that cross a repair on the wire are already answered. */
#define REPAIR_HOLDOFF_NS (200 * NS_PER_US)
/* Repairs have a budget of their own, so that a slow reader takes nothing from the others' new data. */
#define REPAIR_COST_MIN_NS (10 * NS_PER_US)

/* Before it ends, a publisher calls for about 50 ms for subscribers that it has not yet heard. */
enum { REPAIR_RATE_DIVISOR = 4, ROLL_CALLS = 8 };

int publisher_init(feed_publisher *self, const publisher_config *config)
{
    self->config = *config;
    self->config.history_bytes = align_up(config->history_bytes, 8) + (size_t)2 * DATAGRAM_MAX;
    self->oldest = self->packet = self->seq = 1;
    self->heartbeat_gap_ns = HEARTBEAT_FIRST_NS;
    self->history = memory_map(self->config.history_bytes, "the feed's history");
    self->kept = memory_map(config->history_packets * sizeof *self->kept, "the feed's history");
    return self->history && self->kept ? 0 : -ENOMEM;
}

void publisher_release(feed_publisher *self)
{
    memory_unmap(self->history, self->config.history_bytes);
    memory_unmap(self->kept, self->config.history_packets * sizeof *self->kept);
}

static feed_header *datagram_at(const feed_publisher *self, uint64_t position)
{
    return (feed_header *)(void *)(self->history + position % self->config.history_bytes);
}

static kept_packet *kept_packet_of(const feed_publisher *self, uint64_t packet)
{
    return &self->kept[packet % self->config.history_packets];
}

static uint32_t age_us(const feed_publisher *self, int64_t now_ns)
{
    return self->packet == 1 ? 0 : (uint32_t)MIN((now_ns - self->first_ns) / NS_PER_US, UINT32_MAX);
}

static int64_t cost_ns(const feed_publisher *self, size_t size)
{
    return self->config.rate ? ((int64_t)size * NS_PER_S + self->config.rate - 1) / self->config.rate : 0;
}

static void heartbeat_soon(feed_publisher *self, int64_t now_ns)
{
    self->heartbeat_gap_ns = HEARTBEAT_FIRST_NS;
    self->heartbeat_ns = MIN(self->heartbeat_ns, now_ns + HEARTBEAT_FIRST_NS);
}

void publisher_flush(feed_publisher *self, int64_t now_ns)
{
    if (self->open_size <= sizeof(feed_header))
        return;
    feed_header *datagram = datagram_at(self, self->position);
    uint64_t oldest = self->oldest + (self->packet - self->oldest == self->config.history_packets);
    datagram->held = (uint32_t)(self->packet - oldest);
    datagram->age_us = age_us(self, now_ns);
    self->open_due = feed_wire_send(&self->config.wire, datagram, self->open_size) == -EAGAIN;
    if (self->open_due) {
        self->retry_ns = now_ns + NETWORK_RETRY_NS;
        return;
    }
    if (self->packet == 1)
        self->first_ns = now_ns;
    self->oldest = oldest;
    *kept_packet_of(self, self->packet++) =
        (kept_packet){.position = self->position, .size = (uint32_t)self->open_size, .repaired_ns = INT64_MIN};
    self->paced_until_ns = MAX(self->paced_until_ns, now_ns) + cost_ns(self, self->open_size);
    self->position += self->open_size;
    self->open_size = 0;
    self->heartbeat_gap_ns = HEARTBEAT_FIRST_NS;
    self->heartbeat_ns = now_ns + HEARTBEAT_FIRST_NS;
}

/* A datagram is built where it will be kept, in one piece, over the oldest ones. */
static void open_datagram(feed_publisher *self)
{
    size_t bytes = self->config.history_bytes, to_end = bytes - self->position % bytes;
    if (to_end < DATAGRAM_MAX)
        self->position += to_end;
    while (self->oldest < self->packet &&
           kept_packet_of(self, self->oldest)->position + bytes < self->position + DATAGRAM_MAX)
        self->oldest++;
    *datagram_at(self, self->position) =
        (feed_header){.kind = FEED_DATA, .session = self->config.session, .packet = self->packet, .seq = self->seq};
    self->open_size = sizeof(feed_header);
}

int64_t publisher_paced_until(const feed_publisher *self)
{
    return self->paced_until_ns - BURST_NS;
}

bool publisher_is_writable(const feed_publisher *self, int64_t now_ns)
{
    return !self->open_due && now_ns >= publisher_paced_until(self);
}

static feed_record *next_record(const feed_publisher *self)
{
    return (feed_record *)(void *)((char *)datagram_at(self, self->position) + self->open_size);
}

void *publisher_claim(feed_publisher *self, size_t max, int64_t now_ns)
{
    if (self->open_due || self->open_size + feed_record_bytes(max) > self->max_datagram)
        publisher_flush(self, now_ns);
    if (!publisher_is_writable(self, now_ns))
        return NULL;
    if (self->open_size == 0)
        open_datagram(self);
    return next_record(self) + 1;
}

void publisher_commit(feed_publisher *self, size_t length)
{
    feed_record *record = next_record(self);
    *record = (feed_record){.length = (uint32_t)length};
    memset((char *)(record + 1) + length, 0, align_up(length, 8) - length);
    self->open_size += feed_record_bytes(length);
    self->seq++;
}

size_t publisher_audience(feed_publisher *self, int64_t now_ns, uint64_t *lag)
{
    *lag = 0;
    for (size_t i = self->audience_count; i-- > 0;) {
        if (now_ns - self->audience[i].heard_ns > AUDIENCE_SILENCE_NS)
            self->audience[i] = self->audience[--self->audience_count];
        else
            *lag = MAX(*lag, self->packet - self->audience[i].wanted);
    }
    return self->audience_count;
}

static void note_member(feed_publisher *self, const feed_header *report, int64_t now_ns)
{
    size_t i = 0;
    uint64_t lag;
    if (self->audience_count == PUBLISHER_AUDIENCE_MAX)
        publisher_audience(self, now_ns, &lag);
    while (i < self->audience_count && self->audience[i].id != report->seq)
        i++;
    if (i == PUBLISHER_AUDIENCE_MAX) /* It is still served, only not counted or waited for. */
        return;
    if (i == self->audience_count)
        self->audience[self->audience_count++] = (audience_member){.id = report->seq};
    self->audience[i].wanted = MAX(self->audience[i].wanted, report->packet);
    self->audience[i].heard_ns = now_ns;
    if (report->flags & FEED_LEAVING)
        self->audience[i] = self->audience[--self->audience_count];
}

static void queue_repair(feed_publisher *self, uint64_t packet, int64_t now_ns)
{
    kept_packet *kept = kept_packet_of(self, packet);
    if (packet < self->oldest) {
        heartbeat_soon(self, now_ns); /* It says what can still be had. */
    } else if (!kept->queued && kept->repaired_ns <= now_ns - REPAIR_HOLDOFF_NS &&
               self->repair_end - self->repair_first < PUBLISHER_REPAIR_QUEUE) {
        kept->queued = true;
        self->repair_queue[self->repair_end++ % PUBLISHER_REPAIR_QUEUE] = packet;
    }
}

void publisher_input(feed_publisher *self, const void *datagram, size_t size, int64_t now_ns)
{
    const feed_header *report = datagram;
    uint32_t messages;
    if (size < sizeof *report || report->kind != FEED_REPORT ||
        !feed_wire_accepts(&self->config.wire, report, size, &messages) || report->session != self->config.session ||
        report->packet > self->packet)
        return;
    note_member(self, report, now_ns);
    const feed_range *ranges = (const feed_range *)(report + 1);
    size_t count = (size - sizeof *report) / sizeof *ranges, allowed = FEED_ASK_MAX;
    self->requests += count > 0;
    for (const feed_range *range = ranges; range < ranges + count; range++)
        for (uint64_t i = 0; i < range->count && range->first + i < self->packet && allowed > 0; i++, allowed--)
            queue_repair(self, range->first + i, now_ns);
}

static void send_repairs(feed_publisher *self, int64_t now_ns)
{
    for (; self->repair_first < self->repair_end && now_ns >= self->repair_paced_until_ns - BURST_NS;
         self->repair_first++) {
        uint64_t packet = self->repair_queue[self->repair_first % PUBLISHER_REPAIR_QUEUE];
        kept_packet *kept = kept_packet_of(self, packet);
        if (packet < self->oldest)
            continue;
        feed_header *datagram = datagram_at(self, kept->position);
        datagram->kind = FEED_REPAIR;
        if (feed_wire_send(&self->config.wire, datagram, kept->size) == -EAGAIN) {
            self->repair_paced_until_ns = now_ns + BURST_NS + NETWORK_RETRY_NS;
            return;
        }
        kept->queued = false;
        kept->repaired_ns = now_ns;
        self->repairs++;
        self->repair_paced_until_ns = MAX(self->repair_paced_until_ns, now_ns) +
                                      MAX(cost_ns(self, kept->size) * REPAIR_RATE_DIVISOR, REPAIR_COST_MIN_NS);
    }
}

static void send_heartbeat(feed_publisher *self, int64_t now_ns)
{
    feed_header heartbeat = {.kind = FEED_HEARTBEAT,
                             .flags = self->ending ? FEED_ENDING : 0,
                             .session = self->config.session,
                             .packet = self->packet,
                             .seq = self->open_size ? datagram_at(self, self->position)->seq : self->seq,
                             .held = (uint32_t)(self->packet - self->oldest),
                             .age_us = age_us(self, now_ns)};
    self->heartbeats += feed_wire_send(&self->config.wire, &heartbeat, sizeof heartbeat) == 0;
    self->roll_calls += self->ending;
    self->heartbeat_gap_ns = MIN(2 * self->heartbeat_gap_ns, self->ending ? HEARTBEAT_ENDING_NS : HEARTBEAT_IDLE_NS);
    self->heartbeat_ns = now_ns + self->heartbeat_gap_ns;
}

void publisher_tick(feed_publisher *self, int64_t now_ns)
{
    if (self->open_due && now_ns >= self->retry_ns)
        publisher_flush(self, now_ns);
    send_repairs(self, now_ns);
    if (now_ns >= self->heartbeat_ns)
        send_heartbeat(self, now_ns);
}

int64_t publisher_deadline(const feed_publisher *self)
{
    int64_t deadline_ns = self->open_due ? MIN(self->heartbeat_ns, self->retry_ns) : self->heartbeat_ns;
    return self->repair_first < self->repair_end ? MIN(deadline_ns, self->repair_paced_until_ns - BURST_NS)
                                                 : deadline_ns;
}

bool publisher_finish(feed_publisher *self, int64_t now_ns)
{
    if (!self->ending) {
        self->ending = true;
        publisher_flush(self, now_ns);
        heartbeat_soon(self, now_ns);
    }
    uint64_t lag;
    publisher_audience(self, now_ns, &lag);
    return !self->open_due && lag == 0 && (self->packet == 1 || self->roll_calls > ROLL_CALLS);
}
