/* The timed loops. The driver announces each round on the link, and the server plays its half. */
#include "base/clock.h"

#include "base/error.h"
#include "base/percentiles.h"
#include "bench/link.h"
#include <stdlib.h>

enum { ROUND_ECHO = 0x42570001, ROUND_RING, ROUND_STREAM };
enum { TRIPS_MIN = 10, TRIPS_MAX = 5000, STREAM_MAX = 2000000 };

#define ROUND_NS (3.0 * NS_PER_MS)

typedef struct {
    uint32_t kind, size;
    uint64_t count;
} round_plan;

typedef struct {
    link_bench_end *end;
    double ns_per_cycle;
    double trips_ns[TRIPS_MAX];
    double rounds[7][LINK_BENCH_ROUNDS_MAX];
    char message[];
} driver;

/* The number is in the first bytes, so that the receiver has to read each message. */
static inline void stamp(char *message, size_t size, uint64_t number)
{
    if (size >= sizeof number)
        memcpy(message, &number, sizeof number);
}

static inline int check_stamp(const void *data, size_t size, uint64_t number)
{
    if (UNLIKELY(!data))
        return error_set(-ETIMEDOUT, "the other end of the plain ring has stopped");
    if (size >= sizeof number && UNLIKELY(memcmp(data, &number, sizeof number) != 0))
        return error_set(-EBADMSG, "message %llu came back changed", (unsigned long long)number);
    return 0;
}

static int serve_echo(tw_link *link, round_plan plan)
{
    for (uint64_t i = 0; i < plan.count; i++) {
        tw_msg msg;
        TRY(tw_recv(link, &msg, TW_WAIT));
        TRY(tw_send(link, msg.data, msg.len, TW_WAIT));
    }
    return 0;
}

static int serve_ring(link_bench_end *end, round_plan plan)
{
    plain_ring in = end->in, out = end->out;
    for (uint64_t i = 0; i < plan.count; i++) {
        const void *data = plain_ring_receive(&in, plan.size);
        TRY(check_stamp(data, 0, i));
        plain_ring_send(&out, data, plan.size);
    }
    end->in = in;
    end->out = out;
    return 0;
}

static int serve_stream(tw_link *link, round_plan plan)
{
    for (uint64_t i = 0; i < plan.count; i++) {
        tw_msg msg;
        TRY(tw_recv(link, &msg, TW_WAIT));
        TRY(check_stamp(msg.data, msg.len, i));
    }
    return tw_send(link, NULL, 0, TW_WAIT);
}

int link_bench_serve(link_bench_end *end)
{
    tw_msg msg;
    int result;
    while ((result = tw_recv(end->link, &msg, TW_WAIT)) == 0) {
        round_plan plan = {0};
        memcpy(&plan, msg.data, MIN(msg.len, sizeof plan));
        TRY(tw_send(end->link, NULL, 0, TW_WAIT));
        if (plan.kind == ROUND_ECHO)
            TRY(serve_echo(end->link, plan));
        else if (plan.kind == ROUND_STREAM)
            TRY(serve_stream(end->link, plan));
        else if (plan.kind == ROUND_RING && end->in.memory)
            TRY(serve_ring(end, plan));
        else
            return error_set(-EPROTO, "the peer is not 'tickwire bench link --connect'");
    }
    return result == -EPIPE ? 0 : result;
}

static int announce(driver *self, round_plan plan)
{
    tw_msg ready;
    TRY(tw_send(self->end->link, &plan, sizeof plan, TW_WAIT));
    return tw_recv(self->end->link, &ready, TW_WAIT);
}

/* Inlined into each contender's loop, which is then as tight as one written for it alone. */
__attribute__((always_inline)) static inline int time_trips(driver *self, round_plan plan, bool on_ring)
{
    tw_link *link = self->end->link;
    plain_ring in = self->end->in, out = self->end->out;
    for (uint64_t i = 0; i < plan.count; i++) {
        tw_msg echo;
        stamp(self->message, plan.size, i);
        uint64_t start = clock_cycles_after_loads();
        if (on_ring) {
            plain_ring_send(&out, self->message, plan.size);
            echo.data = plain_ring_receive(&in, plan.size);
        } else {
            TRY(tw_send(link, self->message, plan.size, TW_WAIT));
            TRY(tw_recv(link, &echo, TW_WAIT));
        }
        TRY(check_stamp(echo.data, plan.size, i));
        self->trips_ns[i] = (double)(clock_cycles_after_loads() - start) * self->ns_per_cycle;
    }
    self->end->in = in;
    self->end->out = out;
    return 0;
}

static int round_of_trips(driver *self, uint32_t kind, size_t size, uint64_t count, link_bench_pair *out)
{
    round_plan plan = {kind, (uint32_t)size, count};
    TRY(announce(self, plan));
    TRY(kind == ROUND_RING ? time_trips(self, plan, true) : time_trips(self, plan, false));
    *out =
        (link_bench_pair){samples_percentile(self->trips_ns, count, 50), samples_percentile(self->trips_ns, count, 99)};
    return 0;
}

/* Written in place, since a stamp just before a copy of the same bytes would stall the copy. */
static inline int stream_one(tw_link *link, const char *message, size_t size, uint64_t number)
{
    void *buffer;
    TRY(tw_claim(link, size, &buffer, TW_WAIT));
    memcpy(buffer, message, size);
    stamp(buffer, size, number);
    return tw_commit(link, size, TW_MORE);
}

static int round_of_stream(driver *self, size_t size, uint64_t count, double *messages_per_s)
{
    tw_link *link = self->end->link;
    tw_msg done;
    TRY(announce(self, (round_plan){ROUND_STREAM, (uint32_t)size, count}));
    int64_t start_ns = clock_now_ns();
    for (uint64_t i = 0; i < count; i++)
        TRY(size == 32 ? stream_one(link, self->message, 32, i) : stream_one(link, self->message, size, i));
    TRY(tw_recv(link, &done, TW_WAIT));
    *messages_per_s = (double)count * NS_PER_S / (double)(clock_now_ns() - start_ns);
    return 0;
}

static uint64_t count_for(double each_ns, uint64_t max)
{
    return MAX(TRIPS_MIN, MIN((uint64_t)(ROUND_NS / MAX(each_ns, 1)), max));
}

static int measure_round(driver *self, link_bench_row *row, int round)
{
    uint64_t trips = count_for(row->link_ns.p50, TRIPS_MAX);
    bool has_ring = self->end->in.memory && row->size <= PLAIN_MESSAGE_MAX;
    /* Whichever goes second finds the processor warmer, so they alternate. */
    for (int turn = round; turn < round + 2; turn++) {
        if (turn % 2)
            TRY(round_of_trips(self, ROUND_ECHO, row->size, trips, &row->link_ns));
        else if (has_ring)
            TRY(round_of_trips(self, ROUND_RING, row->size, trips, &row->ring_ns));
    }
    if (has_ring)
        row->ratio = (link_bench_pair){row->link_ns.p50 / row->ring_ns.p50, row->link_ns.p99 / row->ring_ns.p99};
    return round_of_stream(self, row->size, count_for(NS_PER_S / row->messages_per_s, STREAM_MAX),
                           &row->messages_per_s);
}

static int measure_row(driver *self, link_bench_row *row, int rounds)
{
    double *figures[] = {&row->link_ns.p50, &row->link_ns.p99, &row->ring_ns.p50,   &row->ring_ns.p99,
                         &row->ratio.p50,   &row->ratio.p99,   &row->messages_per_s};
    _Static_assert(COUNT_OF(figures) == COUNT_OF(self->rounds), "one series for each figure");
    /* Each round is sized by the one before, and the first three only warm up. */
    row->link_ns.p50 = ROUND_NS;
    row->messages_per_s = 1;
    for (int round = -3; round < rounds; round++) {
        TRY(measure_round(self, row, round + 3));
        for (size_t i = 0; round >= 0 && i < COUNT_OF(figures); i++)
            self->rounds[i][round] = *figures[i];
    }
    for (size_t i = 0; i < COUNT_OF(figures); i++)
        *figures[i] = samples_median(self->rounds[i], (size_t)rounds);
    return 0;
}

int link_bench_drive(link_bench *self, link_bench_end *end)
{
    size_t largest = 0;
    for (int i = 0; i < self->row_count; i++)
        largest = MAX(largest, self->rows[i].size);
    driver *state = calloc(1, sizeof *state + largest);
    if (!state)
        return error_set(-ENOMEM, "not enough memory for the benchmark");
    state->end = end;
    state->ns_per_cycle = clock_ns_per_cycle();
    int result = 0;
    for (int i = 0; result == 0 && i < self->row_count; i++)
        result = measure_row(state, &self->rows[i], self->rounds);
    free(state);
    return result < 0 ? result : tw_stat(end->link, "transport", &self->transport);
}
