/* Loss in the network against loss by the sniffer, on a seeded go-back-N connection whose faults are known. */
#include "base/random.h"
#include "fabric/capture/sequence.h"
#include "support/test.h"

enum { PACKETS = 6000, PSN_MASK = 0xffffff, SYNDROME_ACK = 0x1f, SYNDROME_NAK = 0x60 };

typedef struct {
    sequence state;
    sequence_counts counts;
    uint32_t first_psn;
    int64_t now_ns;
} watch;

static void see_request(watch *self, uint32_t index)
{
    frame seen = {
        .meaning = OP_REQUEST | OP_ENDS, .psn = (self->first_psn + index) & PSN_MASK, .time_ns = ++self->now_ns};
    sequence_request(&self->state, &seen, &self->counts);
}

static int64_t see_answer(watch *self, uint32_t index, uint8_t syndrome)
{
    frame seen = {.meaning = OP_RESPONSE,
                  .syndrome = syndrome,
                  .psn = (self->first_psn + index) & PSN_MASK,
                  .time_ns = ++self->now_ns};
    return sequence_answer(&self->state, &seen, &self->counts);
}

/* Sends a burst in which one packet may be dropped, before or after the sniffer, or missed by the sniffer alone. */
static void send_burst(watch *self, random_source *random, uint32_t start, uint32_t end, sequence_counts *truth)
{
    enum { FINE, DROPPED_BEFORE, DROPPED_AFTER, MISSED, FATE_COUNT };
    uint64_t fate = random_below(random, FATE_COUNT);
    uint32_t victim = start + 1 + (uint32_t)random_below(random, end - start - 2);
    for (uint32_t i = start; i < end; i++)
        if (i != victim || fate == FINE || fate == DROPPED_AFTER)
            see_request(self, i);
    truth->missed += fate == MISSED;
    truth->messages += end - start - (fate == MISSED);
    if (fate == DROPPED_BEFORE || fate == DROPPED_AFTER) {
        see_answer(self, victim, SYNDROME_NAK);
        for (uint32_t i = victim; i < end; i++)
            see_request(self, i);
        truth->lost++;
        truth->resent += end - victim;
        truth->retransmits += end - victim - (fate == DROPPED_BEFORE);
    }
    see_answer(self, end - 1, SYNDROME_ACK);
}

static void counts_equal_the_faults_that_were_made(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 50; seed++) {
        random_source random = {seed};
        watch self = {.first_psn = PSN_MASK - (uint32_t)random_below(&random, PACKETS)};
        sequence_counts truth = {0};
        for (uint32_t start = 0, end; start < PACKETS; start = end) {
            end = start + 3 + (uint32_t)random_below(&random, 60);
            send_burst(&self, &random, start, end, &truth);
        }
        sequence_finish(&self.state, &self.counts);
        assert_true(truth.lost > 0 && truth.missed > 0);
        assert_memory_equal(&self.counts, &truth, sizeof truth);
    }
}

static void a_gap_wider_than_the_window_is_judged_by_its_answer(void **state)
{
    (void)state;
    for (int answered = 0; answered < 2; answered++) {
        watch self = {0};
        see_request(&self, 0);
        see_request(&self, 3 * SEQUENCE_WINDOW + 1);
        if (answered)
            see_answer(&self, 3 * SEQUENCE_WINDOW + 1, SYNDROME_ACK);
        sequence_finish(&self.state, &self.counts);
        assert_int_equal(self.counts.missed, answered ? 3 * SEQUENCE_WINDOW : 0);
        assert_int_equal(self.counts.unexplained, answered ? 0 : 3 * SEQUENCE_WINDOW);
    }
}

static void every_packet_of_a_dropped_run_is_lost(void **state)
{
    (void)state;
    watch self = {0};
    see_request(&self, 0);
    see_request(&self, 4);
    see_answer(&self, 1, SYNDROME_NAK);
    for (uint32_t i = 1; i <= 4; i++)
        see_request(&self, i);
    assert_int_equal(self.counts.lost, 3);
    assert_int_equal(self.counts.reordered, 0);
}

static void a_full_queue_keeps_the_longest_wait(void **state)
{
    (void)state;
    watch self = {0};
    for (uint32_t i = 0; i < 2 * SEQUENCE_TIMED_MAX; i++)
        see_request(&self, i);
    assert_int_equal(see_answer(&self, 0, SYNDROME_ACK), 2 * SEQUENCE_TIMED_MAX);
    assert_int_equal(see_answer(&self, 0, SYNDROME_ACK), -1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(counts_equal_the_faults_that_were_made),
        cmocka_unit_test(a_gap_wider_than_the_window_is_judged_by_its_answer),
        cmocka_unit_test(every_packet_of_a_dropped_run_is_lost),
        cmocka_unit_test(a_full_queue_keeps_the_longest_wait),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
