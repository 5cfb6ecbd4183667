/* The hardware trigger under Verilator. */
#include "hardware/bench.h"
#include "support/test.h"

static bench rig;

static const tw_condition cheap_ask = {"ru1901", 122500000, TW_NEVER, 5, TW_ASK, TW_AT_MOST, 0};
static const tw_tick cheap_tick = {"ru1901", TICKS_BEGIN_NS, .ask = 122500000, .ask_lots = 5};

static void give_and_drain(frame_flaw flaw)
{
    test_frame frame;
    make_frame(&frame, &cheap_tick, flaw, &rig.random);
    bench_give(&rig, &frame);
    bench_wait(&rig, 128);
    bench_drain(&rig);
}

static void every_slot_answers_in_eight_cycles_and_only_once(void **state)
{
    (void)state;
    bench_open(&rig, 1, false);
    for (uint64_t slot = 0; slot < ARMED_SLOTS; slot++) {
        bench_grant(&rig, slot, &cheap_ask);
        give_and_drain(FLAW_NONE);
        assert_int_equal(rig.sent[slot].began_at - rig.decided_at, 8);
        give_and_drain(FLAW_NONE);
        assert_int_equal(rig.compared, slot + 1);
    }
    assert_int_equal(rig.spoiled_count, 0);
    bench_close(&rig);
}

static void one_tick_fires_all_the_slots(void **state)
{
    (void)state;
    bench_open(&rig, 2, true);
    for (uint64_t slot = 0; slot < ARMED_SLOTS; slot++)
        bench_grant(&rig, slot, &cheap_ask);
    give_and_drain(FLAW_NO_CHECKSUM);
    assert_int_equal(rig.compared, ARMED_SLOTS);
    bench_close(&rig);
}

static void an_order_that_a_bad_frame_began_fails_its_checksum_and_spends_nothing(void **state)
{
    (void)state;
    bench_open(&rig, 3, false);
    bench_grant(&rig, 7, &cheap_ask);
    for (uint64_t count = 1; count <= 100; count++) {
        give_and_drain(count % 2 ? FLAW_FCS : FLAW_LONG);
        const tcp_frame *spoiled = (const tcp_frame *)rig.spoiled.bytes;
        assert_int_equal(rig.spoiled_count, count);
        assert_int_not_equal(
            transport_checksum(&spoiled->ip, rig.spoiled.bytes + TRANSPORT_AT, rig.spoiled.size - TRANSPORT_AT), 0);
    }
    give_and_drain(FLAW_NONE);
    assert_int_equal(rig.compared, 1);
    bench_close(&rig);
}

static void with_no_credit_an_order_waits(void **state)
{
    (void)state;
    test_frame frame;
    bench_open(&rig, 4, false);
    for (uint64_t slot = 0; slot < 3; slot++)
        bench_grant(&rig, slot, &cheap_ask);
    bench_send_by_software(&rig, 2);
    make_frame(&frame, &cheap_tick, FLAW_NONE, &rig.random);
    bench_give(&rig, &frame);
    bench_wait(&rig, 1000);
    assert_int_equal(rig.firings, 2);
    bench_drain(&rig);
    assert_int_equal(rig.compared, 3);
    bench_close(&rig);
}

/* It likes best to revoke what is about to leave. */
static void act_as_software(void)
{
    uint64_t draw = random_below(&rig.random, 100), slot = random_below(&rig.random, ARMED_SLOTS);
    tw_condition when = draw_condition(&rig.random);
    if (draw < 8 && rig.owed)
        slot = (uint64_t)__builtin_ctzll(rig.owed);
    if (draw < 25 && rig.software.live & slot_bit(slot))
        bench_revoke(&rig, slot);
    if (draw < 50 && !(rig.software.live & slot_bit(slot)))
        bench_grant(&rig, slot, &when);
    else if (draw < 70)
        bench_compare(&rig);
    else if (draw < 75)
        bench_send_by_software(&rig, (unsigned)random_below(&rig.random, 20));
    else if (draw == 75)
        bench_drain(&rig);
    else
        bench_wait(&rig, random_below(&rig.random, 40));
}

static void it_agrees_with_software_on_a_million_frames(void **state)
{
    (void)state;
    enum { RUNS = 20, FRAMES = 1000000 };
    uint64_t orders = 0, bad = 0, spoiled = 0, late = 0;
    for (unsigned run = 0; run < RUNS; run++) {
        bench_open(&rig, 100 + run, run % 2);
        rig.gap_percent = run % 3 * 8;
        rig.stall_percent = run % 4 * 20;
        rig.flaw_percent = run % 5 * 20;
        rig.frames_wanted = FRAMES / RUNS;
        while (rig.frames < rig.frames_wanted)
            act_as_software();
        bench_drain(&rig);
        orders += rig.compared;
        bad += rig.bad_frames;
        spoiled += rig.spoiled_count;
        late += rig.late_revocations;
        bench_close(&rig);
    }
    print_message("%d frames, of which %lu were bad: %lu orders, %lu spoiled, %lu that beat their revocation\n", FRAMES,
                  bad, orders, spoiled, late);
    assert_true(orders > FRAMES / 20 && bad > FRAMES / 10 && spoiled > FRAMES / 100 && late > 100);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_slot_answers_in_eight_cycles_and_only_once),
        cmocka_unit_test(one_tick_fires_all_the_slots),
        cmocka_unit_test(an_order_that_a_bad_frame_began_fails_its_checksum_and_spends_nothing),
        cmocka_unit_test(with_no_credit_an_order_waits),
        cmocka_unit_test(it_agrees_with_software_on_a_million_frames),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
