#include "msg/feed/feed_test.h"
#include "msg/feed/world.h"

enum { SEEDS = 10000 };

static void send_spaced(world *w, int count, int64_t gap_ns)
{
    for (int i = 0; i < count; i++) {
        world_send(w, false);
        world_run(w, gap_ns);
    }
}

static int64_t pick_ns(random_source *random, int64_t max_ns)
{
    return (int64_t)random_below(random, (uint64_t)max_ns);
}

/* In a `whole` run the history is long enough and nobody gives up, so nothing at all may be lost. */
static void suffer(world *w, size_t readers, bool whole)
{
    random_source *random = &w->random;
    size_t index = random_below(random, readers + 1);
    station *victim = &w->stations[index == readers ? WORLD_PUBLISHER : index];
    uint64_t fate = random_below(random, 200);
    if (!victim->present && fate < 20)
        world_subscribe(w, index);
    else if (fate < 4)
        victim->cut_until_ns = w->now_ns + pick_ns(random, 20 * NS_PER_MS);
    else if (fate < 8)
        victim->paused_until_ns = w->now_ns + pick_ns(random, 20 * NS_PER_MS);
    else if (fate < 10 && !whole)
        world_publish(w);
    if (random_percent(random, 50))
        world_run(w, pick_ns(random, 200 * NS_PER_US));
}

static void run_seed(uint64_t seed, int64_t totals[3])
{
    random_source random = {seed};
    bool whole = seed % 2 == 0;
    world w = {.seed = seed,
               .loss_percent = (unsigned)random_below(&random, 40),
               .repeat_percent = (unsigned)random_below(&random, 20),
               .busy_percent = (unsigned)random_below(&random, 10),
               .sides = 1 + random_percent(&random, 25),
               .jitter_ns = pick_ns(&random, 500 * NS_PER_US),
               .rate = random_percent(&random, 20) ? 500000 : 0,
               .repair_timeout_ns = whole ? -1 : 1 + pick_ns(&random, 30 * NS_PER_MS),
               .history = whole ? 128 : 1 + random_below(&random, 60),
               .window = 2 + random_below(&random, 40),
               .keyed = seed % 16 < 2};
    size_t readers = 1 + random_below(&random, 3);
    world_start(&w);
    world_subscribe(&w, 0);
    world_publish(&w);
    for (int left = 1 + (int)random_below(&random, 100); left > 0; left--) {
        suffer(&w, readers, whole);
        world_send(&w, left > 1 && random_percent(&random, 30));
    }
    world_run(&w, 100 * NS_PER_MS);
    w.loss_percent = w.busy_percent = 0;
    world_run(&w, 400 * NS_PER_MS);
    for (listener *reader = w.listeners; reader < w.listeners + readers; reader++) {
        bool has_last = reader->life == w.life && reader->seq == w.sent;
        bool joined_at_end = !reader->from_start && reader->life == 0;
        if (!(has_last || reader->gap_pending || joined_at_end) || (whole && reader->overflows > 0) ||
            reader->stales >= (int64_t)w.life)
            fail_msg("seed %llu: a subscriber ended at message %llu", (unsigned long long)seed,
                     (unsigned long long)reader->seq);
        totals[0] += reader->machine.repaired;
        totals[1] += reader->overflows;
        totals[2] += reader->stales;
    }
    if (!publisher_finish(w.publisher, w.now_ns))
        world_run(&w, 100 * NS_PER_MS);
    assert_true(publisher_finish(w.publisher, w.now_ns));
    world_end(&w);
}

static void loss_repeats_reordering_cuts_pauses_and_restarts(void **state)
{
    (void)state;
    int64_t totals[3] = {0};
    for (uint64_t seed = 0; seed < SEEDS; seed++)
        run_seed(seed, totals);
    for (size_t i = 0; i < COUNT_OF(totals); i++) /* The runs did reach repairs, gaps and restarts. */
        assert_true(totals[i] > SEEDS / 10);
}

static listener *start_pair(world *w)
{
    world_start(w);
    listener *reader = world_subscribe(w, 0);
    world_publish(w);
    return reader;
}

static void a_gap_and_a_lost_tail_are_repaired_within_a_millisecond(void **state)
{
    (void)state;
    world w = {.lose_next = 1};
    listener *reader = start_pair(&w);
    send_spaced(&w, 2, 0);
    world_run(&w, 250 * NS_PER_US);
    assert_int_equal(reader->seq, 2);
    w.lose_next = 1;
    send_spaced(&w, 1, 500 * NS_PER_US);
    assert_true(reader->seq == 3 && reader->overflows == 0 && w.publisher->repairs == 2);
    world_end(&w);
}

static void eight_subscribers_with_one_loss_cause_one_repair_and_few_requests(void **state)
{
    (void)state;
    world w = {0};
    start_pair(&w);
    for (size_t i = 1; i < WORLD_SUBSCRIBERS; i++)
        world_subscribe(&w, i);
    for (int round = 0; round < 100; round++) {
        w.lose_next = 1;
        send_spaced(&w, 2, NS_PER_MS);
    }
    assert_int_equal(w.publisher->repairs, 100);
    assert_in_range(w.publisher->requests, 100, 200);
    for (size_t i = 0; i < WORLD_SUBSCRIBERS; i++)
        assert_int_equal(w.listeners[i].seq, 200);
    world_end(&w);
}

static void a_long_pause_loses_nothing_that_the_history_holds(void **state)
{
    (void)state;
    world w = {.history = 65536, .window = 4096, .repair_timeout_ns = 2 * NS_PER_S};
    listener *reader = start_pair(&w);
    w.stations[0].paused_until_ns = w.now_ns + 15 * NS_PER_S;
    send_spaced(&w, 65536, NS_PER_US);
    world_run(&w, 17 * NS_PER_S);
    assert_true(reader->seq == 65536 && reader->machine.received == 65536 && reader->overflows == 0);
    world_end(&w);
}

static void full_datagrams_leave_the_history_when_their_bytes_are_needed(void **state)
{
    (void)state;
    world w = {.history = 1024, .window = 4096};
    listener *reader = start_pair(&w);
    w.lose_next = UINT32_MAX;
    for (int left = 5000; left > 0; left--)
        world_send(&w, left > 1);
    uint64_t kept = w.publisher->packet - w.publisher->oldest;
    assert_in_range(kept, 512, 1023);
    world_run(&w, NS_PER_S);
    assert_true(reader->overflows == 1 && reader->seq == 5000 && reader->machine.repaired == (int64_t)kept);
    world_end(&w);
}

static void a_slow_reader_hurts_only_itself(void **state)
{
    (void)state;
    world w = {0};
    listener *slow = start_pair(&w), *fast = world_subscribe(&w, 1);
    w.stations[0].paused_until_ns = w.now_ns + 50 * NS_PER_MS;
    for (uint64_t seq = 1; seq <= 10000; seq++) {
        send_spaced(&w, 1, 10 * NS_PER_US);
        assert_int_equal(fast->seq, seq);
    }
    assert_true(slow->overflows == 1 && slow->seq == 10000 && fast->overflows == 0);
    assert_int_equal(slow->machine.received + slow->machine.lost, 10000);
    world_end(&w);
}

static void a_burst_and_its_repairs_keep_to_the_rate(void **state)
{
    (void)state;
    world w = {.rate = 1000000, .loss_percent = 50, .history = 4096};
    start_pair(&w);
    int64_t start_ns = w.now_ns;
    send_spaced(&w, 2000, 0);
    int64_t allowed = (w.now_ns - start_ns) * w.rate / NS_PER_S;
    assert_in_range(w.data_bytes, allowed, allowed + 500 + WORLD_DATAGRAM);
    assert_in_range(w.repair_bytes, 1, allowed / 4 + 500 + WORLD_DATAGRAM);
    world_end(&w);
}

static void a_late_subscriber_starts_at_the_live_edge(void **state)
{
    (void)state;
    world w = {0};
    start_pair(&w);
    send_spaced(&w, 100, 100 * NS_PER_US);
    listener *late = world_subscribe(&w, 1);
    send_spaced(&w, 5, 100 * NS_PER_US);
    assert_true(late->seq == 105 && late->machine.received == 5 && late->overflows == 0);
    world_end(&w);
}

static void a_gap_that_nobody_answers_is_given_up_at_the_timeout(void **state)
{
    (void)state;
    world w = {.lose_next = 1, .repair_timeout_ns = NS_PER_S};
    listener *reader = start_pair(&w);
    send_spaced(&w, 3, 0);
    w.stations[WORLD_PUBLISHER].present = false;
    world_run(&w, 900 * NS_PER_MS);
    assert_int_equal(reader->seq, 0);
    world_run(&w, 200 * NS_PER_MS);
    assert_true(reader->seq == 3 && reader->overflows == 1 && reader->machine.lost == 1);
    world_end(&w);
}

static void a_standby_whose_clock_is_behind_is_followed_once_it_alone_is_heard(void **state)
{
    (void)state;
    world w = {.life = 5};
    listener *reader = start_pair(&w);
    send_spaced(&w, 3, NS_PER_MS);
    w.life = 0;
    world_publish(&w);
    world_run(&w, 900 * NS_PER_MS);
    assert_int_equal(reader->stales, 0);
    world_run(&w, 500 * NS_PER_MS);
    send_spaced(&w, 2, NS_PER_MS);
    assert_true(reader->stales == 1 && reader->life == 1 && reader->seq == 2);
    world_end(&w);
}

/* With a key, no altered datagram is believed. Without one they may be, but must do no harm to memory or time. */
static void damaged_datagrams_do_no_harm(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 400; seed++) {
        world w = {.seed = seed, .keyed = seed % 2, .loss_percent = 10};
        listener *reader = start_pair(&w);
        for (int i = 0; i < 50; i++) {
            send_spaced(&w, 1, 100 * NS_PER_US);
            station *at = &w.stations[0];
            flight damaged = at->flights[random_below(&w.random, MAX(at->first, 1))];
            ((uint8_t *)damaged.words)[random_below(&w.random, 80)] ^= (uint8_t)(1 << random_below(&w.random, 8));
            publisher_input(w.publisher, damaged.words, damaged.size, w.now_ns);
            if (!w.keyed)
                at->paused_until_ns = INT64_MAX; /* The world's checks would rightly object. */
            memcpy(subscriber_buffer(&reader->machine), damaged.words, damaged.size);
            subscriber_input(&reader->machine, damaged.size, w.now_ns);
            subscriber_tick(&reader->machine, w.now_ns);
            tw_msg msg = {0};
            while (!w.keyed && subscriber_next(&reader->machine, &msg) != -EAGAIN)
                assert_true(msg.len <= WORLD_DATAGRAM - sizeof(feed_header));
        }
        world_run(&w, NS_PER_S);
        assert_true(!w.keyed || (reader->seq == 50 && reader->overflows + reader->stales == 0));
        world_end(&w);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(loss_repeats_reordering_cuts_pauses_and_restarts),
        cmocka_unit_test(a_gap_and_a_lost_tail_are_repaired_within_a_millisecond),
        cmocka_unit_test(eight_subscribers_with_one_loss_cause_one_repair_and_few_requests),
        cmocka_unit_test(a_long_pause_loses_nothing_that_the_history_holds),
        cmocka_unit_test(full_datagrams_leave_the_history_when_their_bytes_are_needed),
        cmocka_unit_test(a_slow_reader_hurts_only_itself),
        cmocka_unit_test(a_burst_and_its_repairs_keep_to_the_rate),
        cmocka_unit_test(a_late_subscriber_starts_at_the_live_edge),
        cmocka_unit_test(a_gap_that_nobody_answers_is_given_up_at_the_timeout),
        cmocka_unit_test(a_standby_whose_clock_is_behind_is_followed_once_it_alone_is_heard),
        cmocka_unit_test(damaged_datagrams_do_no_harm),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
