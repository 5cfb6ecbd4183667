/* From rings of stamps to histograms. */
#include <stdlib.h>
#include <unistd.h>

#include "support/test.h"
#include "trade/metrics/joiner.h"

typedef struct {
    joiner orders;
    shared_durations spans[LATENCY_SPANS];
} rig;

static int open_rig(void **state)
{
    rig *self = *state = calloc(1, sizeof(rig));
    assert_non_null(self);
    self->orders.spans = self->spans;
    self->orders.ns_per_cycle = 1;
    return 0;
}

static int close_rig(void **state)
{
    free(*state);
    return 0;
}

/* This process is a gateway. */
static void stamp(rig *self, uint32_t account, uint64_t request, trace_stage stage, uint64_t cycles)
{
    joiner_take(&self->orders, &(trace_stamp){cycles, trace_key(0, account, request) | stage}, 1,
                stage >= TRACE_GATEWAY_IN);
}

static uint64_t samples(const rig *self, size_t span)
{
    uint64_t count = 0;
    for (unsigned i = 0; i < DURATION_BUCKETS; i++)
        count += self->spans[span].buckets[i];
    return count;
}

static void only_spans_that_end_here_and_begin_on_this_host_count(void **state)
{
    rig *self = *state;
    self->orders.ns_per_cycle = 2;
    stamp(self, 0, 1, TRACE_ON_WIRE, 1315);
    stamp(self, 0, 1, TRACE_GATEWAY_IN, 1290);
    stamp(self, 0, 1, TRACE_FRONT_IN, 1100);
    stamp(self, 0, 1, TRACE_ORDER_CALLED, 1000);
    const uint64_t sums_ns[LATENCY_SPANS] = {[TRACE_GATEWAY_IN] = 50, [SPAN_ORDER_PATH] = 630};
    for (size_t span = 0; span < LATENCY_SPANS; span++) {
        assert_int_equal(self->spans[span].sum_ns, sums_ns[span]);
        assert_int_equal(samples(self, span), sums_ns[span] != 0);
    }
}

static void an_order_that_is_sent_again_counts_once(void **state)
{
    rig *self = *state;
    stamp(self, 0, 1, TRACE_ORDER_CALLED, 1000);
    for (uint64_t cycles = 1600; cycles < 5000; cycles += 1000) {
        stamp(self, 0, 1, TRACE_ON_WIRE, cycles);
        self->orders.round++;
    }
    assert_int_equal(samples(self, SPAN_ORDER_PATH), 1);
    assert_int_equal(self->spans[SPAN_ORDER_PATH].sum_ns, 600);
}

static void a_long_day_of_many_accounts_loses_nothing(void **state)
{
    enum { ROUNDS = 100, ACCOUNTS = 20, EACH = 100 };
    rig *self = *state;
    for (uint64_t round = 0; round < ROUNDS; round++) {
        for (int stage = 0; stage < 2; stage++)
            for (uint32_t i = 0; i < ACCOUNTS * EACH; i++)
                stamp(self, i % ACCOUNTS, 1 + round * EACH + i / ACCOUNTS, stage ? TRACE_ON_WIRE : TRACE_ORDER_CALLED,
                      1 + round * 10000 + i + (stage ? 700 : 0));
        self->orders.round++;
    }
    assert_int_equal(self->spans[SPAN_ORDER_PATH].buckets[duration_bucket(700)], ROUNDS * ACCOUNTS * EACH);
    assert_int_equal(self->orders.lost, 0);
}

static void a_flood_mixes_no_orders_up_and_is_owned_up_to(void **state)
{
    enum { FLOOD = 3 * JOINER_ORDERS };
    rig *self = *state;
    for (uint64_t request = 1; request <= FLOOD; request++)
        stamp(self, 7, request, TRACE_ORDER_CALLED, request);
    for (uint64_t request = 1; request <= FLOOD; request++)
        stamp(self, 7, request, TRACE_ON_WIRE, request + 50);
    assert_true(self->orders.lost > 0);
    assert_int_equal(self->spans[SPAN_ORDER_PATH].buckets[50], samples(self, SPAN_ORDER_PATH));
    assert_true(samples(self, SPAN_ORDER_PATH) + self->orders.lost <= FLOOD);
}

static void a_reader_that_is_lapped_gets_only_stamps_in_order(void **unused)
{
    (void)unused;
    int fd = trace_create_short(64);
    trace_ring *ring = trace_map(fd);
    trace_reader reader;
    trace_stamp stamps[8];
    uint64_t written = 0, read = 0, last = 0;
    assert_true(ring && trace_reader_open(&reader, fd));
    for (uint64_t turn = 1; turn < 200; turn++) {
        trace_reader_advance(&reader, UINT64_MAX);
        for (uint64_t i = 0; i < turn * turn % 83; i++)
            trace_add(ring, TRACE_FRONT_IN, 0, ++written);
        for (size_t count; (count = trace_read(&reader, stamps, COUNT_OF(stamps))) > 0; read += count)
            for (size_t i = 0; i < count; i++)
                assert_int_equal(last = stamps[i].cycles, reader.next - count + i + 1);
        assert_int_equal(read + reader.lost, reader.end);
    }
    assert_true(last > 64 && reader.lost > 0);
    trace_unmap(ring);
    close(fd);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(only_spans_that_end_here_and_begin_on_this_host_count, open_rig, close_rig),
        cmocka_unit_test_setup_teardown(an_order_that_is_sent_again_counts_once, open_rig, close_rig),
        cmocka_unit_test_setup_teardown(a_long_day_of_many_accounts_loses_nothing, open_rig, close_rig),
        cmocka_unit_test_setup_teardown(a_flood_mixes_no_orders_up_and_is_owned_up_to, open_rig, close_rig),
        cmocka_unit_test(a_reader_that_is_lapped_gets_only_stamps_in_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
