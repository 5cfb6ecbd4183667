#include "msg/feed/world.h"

#include <stdlib.h>

#include "msg/feed/feed_test.h"

#define FLIGHT_NS (5 * NS_PER_US)
#define check(self, condition) ((condition) ? (void)0 : broken(self, #condition))

static void broken(const world *self, const char *condition)
{
    fail_msg("seed %llu: %s", (unsigned long long)self->seed, condition);
}

static void launch(world *self, station *to, const void *datagram, size_t size)
{
    int64_t at_ns = self->now_ns + FLIGHT_NS + (int64_t)random_below(&self->random, (uint64_t)self->jitter_ns + 1);
    if (to->count == WORLD_IN_FLIGHT) /* as a full socket would */
        return;
    size_t place = to->first + to->count++;
    for (; place > to->first && to->flights[(place - 1) % WORLD_IN_FLIGHT].at_ns > at_ns; place--)
        to->flights[place % WORLD_IN_FLIGHT] = to->flights[(place - 1) % WORLD_IN_FLIGHT];
    flight *added = &to->flights[place % WORLD_IN_FLIGHT];
    added->at_ns = at_ns;
    added->size = size;
    memcpy(added->words, datagram, size);
}

static int transmit(void *context, const void *datagram, size_t size)
{
    station *from = context;
    world *self = from->world;
    uint8_t kind = ((const feed_header *)datagram)->kind;
    check(self, size <= WORLD_DATAGRAM);
    if (random_percent(&self->random, self->busy_percent))
        return -EAGAIN;
    self->data_bytes += kind == FEED_DATA ? (int64_t)size : 0;
    self->repair_bytes += kind == FEED_REPAIR ? (int64_t)size : 0;
    if (kind == FEED_DATA && self->lose_next > 0) {
        self->lose_next--;
        return 0;
    }
    for (station *to = self->stations; to <= self->stations + WORLD_PUBLISHER; to++) {
        if (!to->present || self->now_ns < MAX(to->cut_until_ns, from->cut_until_ns))
            continue;
        for (unsigned copies = self->sides + random_percent(&self->random, self->repeat_percent); copies > 0; copies--)
            if (!random_percent(&self->random, self->loss_percent))
                launch(self, to, datagram, size);
    }
    return 0;
}

static feed_wire join(world *self, size_t index)
{
    static flight flights[WORLD_SUBSCRIBERS + 1][WORLD_IN_FLIGHT];
    self->stations[index] = (station){.world = self, .present = true, .flights = flights[index]};
    return (feed_wire){.transmit = transmit, .context = &self->stations[index], .channel = 7, .keyed = self->keyed};
}

void world_start(world *self)
{
    self->random.state = self->seed;
    self->now_ns = NS_PER_S;
    self->sides = MAX(self->sides, 1);
    self->history = self->history ? self->history : 512;
    self->window = self->window ? self->window : 64;
    self->repair_timeout_ns = self->repair_timeout_ns ? self->repair_timeout_ns : -1;
}

static void end_publisher(world *self)
{
    if (self->publisher)
        publisher_release(self->publisher);
    free(self->publisher);
}

void world_end(world *self)
{
    end_publisher(self);
    for (size_t i = 0; i < WORLD_SUBSCRIBERS; i++)
        subscriber_release(&self->listeners[i].machine);
}

void world_publish(world *self)
{
    end_publisher(self);
    self->publisher = calloc(1, sizeof *self->publisher);
    assert_non_null(self->publisher);
    self->sent = 0;
    assert_ok(publisher_init(self->publisher, &(publisher_config){.wire = join(self, WORLD_PUBLISHER),
                                                                  .session = ++self->life,
                                                                  .history_packets = self->history,
                                                                  .history_bytes = self->history * 128,
                                                                  .rate = self->rate}));
    self->publisher->max_datagram = WORLD_DATAGRAM;
}

listener *world_subscribe(world *self, size_t index)
{
    listener *added = &self->listeners[index];
    subscriber_config config = {.wire = join(self, index),
                                .id = random_next(&self->random),
                                .window = self->window,
                                .max_datagram = WORLD_DATAGRAM,
                                .repair_timeout_ns = self->repair_timeout_ns};
    assert_ok(subscriber_init(&added->machine, &config, self->now_ns));
    added->from_start = self->sent == 0;
    return added;
}

static size_t length_of(uint64_t life, uint64_t seq)
{
    uint64_t bits = random_mix(life << 32 | seq);
    return bits % 16 == 0 ? 200 : (bits >> 8) % 40;
}

/* Nothing is repeated, reordered or damaged, nothing is skipped without a word, and no word is given without cause. */
static void check_message(world *self, listener *reader, const tw_msg *msg)
{
    uint64_t life = reader->machine.session;
    tw_msg salted = {.data = msg->data, .len = msg->len, .seq = msg->seq + life * 1000003};
    check(self, msg->len == length_of(life, msg->seq) && is_message(&salted));
    if (reader->life == life) {
        check(self, !reader->stale_pending);
        check(self, reader->gap_pending ? msg->seq > reader->seq + 1 : msg->seq == reader->seq + 1);
    } else {
        check(self, reader->life == 0 || reader->stale_pending);
        check(self, reader->gap_pending == (msg->seq > 1) || (!reader->from_start && !reader->stale_pending));
    }
    reader->life = life;
    reader->seq = msg->seq;
    reader->gap_pending = reader->stale_pending = false;
}

static void read_all(world *self, listener *reader)
{
    for (;;) {
        tw_msg msg;
        bool promised = subscriber_has_news(&reader->machine);
        int result = subscriber_next(&reader->machine, &msg);
        check(self, promised == (result != -EAGAIN));
        if (result == -EAGAIN)
            return;
        check(self, result == 0 || result == -ESTALE || (result == -EOVERFLOW && !reader->gap_pending));
        if (result == 0)
            check_message(self, reader, &msg);
        reader->gap_pending = result == -EOVERFLOW;
        reader->stale_pending |= result == -ESTALE;
        reader->overflows += result == -EOVERFLOW;
        reader->stales += result == -ESTALE;
    }
}

static const flight *land(station *at)
{
    if (at->count == 0 || at->flights[at->first % WORLD_IN_FLIGHT].at_ns > at->world->now_ns)
        return NULL;
    at->count--;
    return &at->flights[at->first++ % WORLD_IN_FLIGHT];
}

static void step_publisher(world *self)
{
    for (const flight *arrived; (arrived = land(&self->stations[WORLD_PUBLISHER]));)
        publisher_input(self->publisher, arrived->words, arrived->size, self->now_ns);
    publisher_tick(self->publisher, self->now_ns);
}

static void step_listener(world *self, size_t index)
{
    listener *reader = &self->listeners[index];
    void *buffer;
    for (const flight *arrived;
         (buffer = subscriber_buffer(&reader->machine)) && (arrived = land(&self->stations[index]));) {
        memcpy(buffer, arrived->words, arrived->size);
        subscriber_input(&reader->machine, arrived->size, self->now_ns);
    }
    subscriber_tick(&reader->machine, self->now_ns);
    read_all(self, reader);
}

/* A machine runs only when its own deadline or a datagram says so, so a forgotten timer shows as a stall. */
static int64_t next_work_ns(const world *self, size_t index)
{
    const station *at = &self->stations[index];
    if (!at->present)
        return INT64_MAX;
    int64_t work_ns = index == WORLD_PUBLISHER ? publisher_deadline(self->publisher)
                                               : subscriber_deadline(&self->listeners[index].machine);
    if (at->count > 0)
        work_ns = MIN(work_ns, at->flights[at->first % WORLD_IN_FLIGHT].at_ns);
    return MAX(work_ns, at->paused_until_ns);
}

void world_run(world *self, int64_t duration_ns)
{
    int64_t end_ns = self->now_ns + duration_ns;
    for (int turns_without_time = 0;; turns_without_time++) {
        size_t soonest = 0;
        int64_t soonest_ns = INT64_MAX;
        for (size_t i = 0; i <= WORLD_PUBLISHER; i++) {
            int64_t work_ns = next_work_ns(self, i);
            soonest = work_ns < soonest_ns ? i : soonest;
            soonest_ns = MIN(soonest_ns, work_ns);
        }
        if (soonest_ns > end_ns)
            break;
        check(self, turns_without_time < 10000);
        if (soonest_ns > self->now_ns) {
            self->now_ns = soonest_ns;
            turns_without_time = 0;
        }
        if (soonest == WORLD_PUBLISHER)
            step_publisher(self);
        else
            step_listener(self, soonest);
    }
    self->now_ns = end_ns;
}

void world_send(world *self, bool more)
{
    size_t length = length_of(self->life, self->sent + 1);
    uint8_t *room;
    if (self->stations[WORLD_PUBLISHER].paused_until_ns > self->now_ns)
        world_run(self, self->stations[WORLD_PUBLISHER].paused_until_ns - self->now_ns);
    while (!(room = publisher_claim(self->publisher, length, self->now_ns)))
        world_run(self, MAX(publisher_paced_until(self->publisher) - self->now_ns, NS_PER_US));
    fill_message(room, length, ++self->sent + self->life * 1000003);
    publisher_commit(self->publisher, length);
    if (!more)
        publisher_flush(self->publisher, self->now_ns);
}
