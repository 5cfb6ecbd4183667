/* Plug-ins' threads publish through one hub, while its own thread comes and goes. */
#include <unistd.h>

#include "support/test.h"
#include "trade/roles/feed/understudy.h"

enum { THREADS = 3, TICKS = 2 * HUB_RING };

static hub meeting;
static int64_t started_ns;

static void *give_ticks(void *number)
{
    for (int64_t i = 1; i <= TICKS; i++) {
        /* Long ago, so that a slow machine does not make them late. */
        tw_tick tick = {.symbol = "test1", .time_ns = started_ns + i * NS_PER_MS, .last = TW_PRICE_SCALE, .volume = i};
        hub_offer(&meeting, *(unsigned *)number, &tick, sizeof tick);
    }
    return NULL;
}

static instrument always = {.symbol = "test1", .day_hours = DAY_HOURS_ALWAYS};
static const instrument_list listed = {.items = &always, .count = 1};
static const sieve_options options = {&listed, NULL, true, NULL, NULL};

static tw_ctx *open_with_reader(tick_reader *reader)
{
    char url[64];
    tw_ctx *ctx;
    tick_frame frame;
    snprintf(url, sizeof url, "shm://test-hub-%d?history=131072", getpid());
    assert_ok(hub_open(&meeting, &(feed_section){.publish = url}, options, false));
    assert_ok(tw_open(NULL, &ctx));
    *strchr(url, '?') = '\0';
    assert_ok(tick_reader_open(reader, ctx, url));
    for (; !tick_reader_is_up(reader); clock_sleep_ns(NS_PER_MS)) {
        assert_ok(hub_poll(&meeting, &(agent_turn){.after_sleep = true}));
        assert_ok(tick_reader_next(reader, &frame));
    }
    return ctx;
}

static void each_tick_goes_out_once_and_in_order_even_when_the_ring_fills(void **unused)
{
    (void)unused;
    tick_reader reader;
    tick_frame frame = {.sent_cycles = 0};
    tw_ctx *ctx = open_with_reader(&reader);
    started_ns = calendar_moment(20181012, 9 * NS_PER_HOUR);
    pthread_t threads[THREADS];
    unsigned numbers[THREADS] = {0, 1, 2};
    for (unsigned i = 0; i < THREADS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, give_ticks, &numbers[i]), 0);
    while (hub_has_room(&meeting))
        clock_sleep_ns(NS_PER_MS);
    assert_int_equal(meeting.published, 0); /* The first is news to the cores, and holds up the rest. */
    for (int64_t heard = 0; heard < TICKS; clock_sleep_ns(NS_PER_MS)) {
        hub_release(&meeting, meeting.written);
        meeting.finished = meeting.published;
        while (tick_reader_next(&reader, &frame) == TICK_READ_TICK)
            assert_int_equal(frame.tick.volume, ++heard);
    }
    uint64_t repeats = 0;
    for (unsigned i = 0; i < THREADS; i++) {
        pthread_join(threads[i], NULL);
        repeats += meeting.sources[i].verdicts[SIEVE_REPEAT];
    }
    assert_int_equal(repeats, (THREADS - 1) * TICKS);
    assert_false(reader.has_missed);
    tick_reader_close(&reader);
    tw_destroy(ctx);
    hub_close(&meeting);
}

static void a_rehearsed_tick_reaches_nobody(void **unused)
{
    (void)unused;
    tick_reader reader;
    tick_frame frame;
    understudy *double_of;
    tw_ctx *ctx = open_with_reader(&reader);
    assert_ok(understudy_open(options, &double_of));
    int64_t wall_ns = calendar_moment(20181012, 9 * NS_PER_HOUR);
    hub_offer(&meeting, 0, &(tw_tick){.symbol = "test1", .time_ns = wall_ns, .last = TW_PRICE_SCALE}, sizeof(tw_tick));
    meeting.finished = meeting.written;
    hub_release(&meeting, meeting.written);
    while (tick_reader_next(&reader, &frame) != TICK_READ_TICK)
        continue;
    for (int64_t i = 1; double_of->reader.ticks < 10; i++) {
        assert_true(i < 100000);
        agent_turn turn = {i * NS_PER_MS, wall_ns + i * NS_PER_MS, .after_sleep = true, .is_awake = true};
        understudy_rehearse(double_of, &meeting, &turn);
    }
    assert_int_equal(tick_reader_next(&reader, &frame), TICK_READ_NOTHING);
    assert_int_equal(meeting.written, 1);
    understudy_close(double_of);
    tick_reader_close(&reader);
    tw_destroy(ctx);
    hub_close(&meeting);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_tick_goes_out_once_and_in_order_even_when_the_ring_fills),
                                       cmocka_unit_test(a_rehearsed_tick_reaches_nobody)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
