/* Order, sizes, wrap-around and back pressure. */
#include <signal.h>

#include "suite.h"

/* Keeps as many messages in flight as the link takes, and checks each echo. */
static void echo_all(tw_link *link, uint64_t count, size_t (*size_of)(uint64_t seq))
{
    tw_event event;
    assert_ok(tw_watch(link, TW_READ | TW_WRITE, 0));
    for (uint64_t sent = 0, received = 0; received < count;) {
        int result = 0;
        while (sent < count && (result = pattern_send(link, size_of(sent + 1), sent + 1, sent % 7 ? TW_MORE : 0)) == 0)
            sent++;
        assert_ok(result == -EAGAIN ? 0 : result);
        assert_ok(tw_watch(link, sent < count ? TW_READ | TW_WRITE : TW_READ, 0));
        assert_int_equal(tw_poll(suite.ctx, &event, 1, suite.patience_ns), 1);
        for (tw_msg msg; (result = tw_recv(link, &msg, 0)) == 0; received++)
            assert_true(pattern_matches(&msg, size_of(received + 1), received + 1));
        assert_int_equal(result, -EAGAIN);
    }
    assert_int_equal(suite_stat(link, "sent"), count);
    assert_int_equal(suite_stat(link, "received"), count);
    assert_ok(tw_shutdown(link, suite.patience_ns));
    suite_expect_peer_done();
}

static void messages_keep_their_order_round_many_laps(void **state)
{
    (void)state;
    echo_all(suite_meet("max_msg=1K", ROLE_ECHO, 0), suite_volume(60000), pattern_size);
}

static size_t rising_size(uint64_t seq)
{
    return seq - 1;
}

static void every_size_from_zero_to_the_maximum_arrives(void **state)
{
    (void)state;
    tw_link *link = suite_meet(suite.light ? "max_msg=1500" : "max_msg=8195", ROLE_ECHO, 0);
    echo_all(link, (uint64_t)suite_stat(link, "max_msg") + 1, rising_size);
}

/* One under, at and one over each power of two, ending at the power itself. */
static size_t size_near_a_power(uint64_t seq)
{
    return ((size_t)1 << ((seq + 2) / 3)) + (seq + 2) % 3 - 1;
}

static void large_messages_arrive_whole(void **state)
{
    (void)state;
    tw_link *link = suite_meet(suite.light ? "max_msg=128K" : "max_msg=16M", ROLE_ECHO, 0);
    echo_all(link, 3 * (uint64_t)__builtin_ctzll((uint64_t)suite_stat(link, "max_msg")) - 1, size_near_a_power);
}

static void a_message_past_the_maximum_is_refused_and_harms_nothing(void **state)
{
    (void)state;
    static char bytes[1025];
    void *buffer;
    tw_link *link = suite_meet("max_msg=1K", ROLE_ECHO, 0);
    assert_int_equal(tw_send(link, bytes, sizeof bytes, TW_WAIT), -EMSGSIZE);
    assert_error_has("1025 bytes is longer than max_msg, which is 1024");
    assert_int_equal(tw_claim(link, SIZE_MAX, &buffer, 0), -EMSGSIZE);
    assert_int_equal(tw_commit(link, 0, 0), -EINVAL);
    assert_ok(tw_claim(link, 10, &buffer, 0));
    assert_int_equal(tw_commit(link, 11, 0), -EINVAL);
    assert_ok(tw_send(link, NULL, 0, 0));
    assert_int_equal(tw_commit(link, 10, 0), -EINVAL);
    suite_expect_message(link, 0, 1);
}

static void a_stopped_reader_pushes_back_and_loses_nothing(void **state)
{
    (void)state;
    enum { COUNT = 2000 };
    tw_msg ready;
    tw_event event;
    tw_link *link = suite_meet("max_msg=1K", ROLE_SINK, COUNT);
    assert_ok(tw_recv(link, &ready, TW_WAIT));
    suite_signal_peer(SIGSTOP);
    uint64_t seq = 1;
    int result;
    while ((result = pattern_send(link, pattern_size(seq), seq, 0)) == 0)
        assert_true(++seq < COUNT);
    assert_int_equal(result, -EAGAIN);
    assert_in_range(suite_stat(link, "unacknowledged"), suite_stat(link, "buffer") / 2, suite_stat(link, "buffer"));
    assert_ok(tw_watch(link, TW_READ | TW_WRITE, 0));
    assert_int_equal(tw_poll(suite.ctx, &event, 1, 100 * NS_PER_MS), 0);
    suite_signal_peer(SIGCONT);
    for (; seq <= COUNT; seq++)
        assert_ok(pattern_send(link, pattern_size(seq), seq, TW_WAIT));
    assert_ok(tw_shutdown(link, suite.patience_ns));
    suite_expect_peer_done();
}

static void a_program_that_only_sends_and_never_waits_works(void **state)
{
    (void)state;
    uint64_t count = suite_volume(40000);
    tw_link *link = suite_meet("max_msg=1K", ROLE_SINK, (int64_t)count);
    int64_t deadline_ns = clock_now_ns() + 4 * suite.patience_ns;
    for (uint64_t seq = 1; seq <= count;) {
        int result = pattern_send(link, pattern_size(seq), seq, seq % 16 ? TW_MORE : 0);
        assert_true(result == 0 || (result == -EAGAIN && clock_now_ns() < deadline_ns));
        if (result == 0)
            seq++;
        else
            clock_sleep_ns(100 * NS_PER_US);
    }
    tw_close(link);
    suite_expect_peer_done();
}

static void a_message_stays_valid_while_the_sender_fills_the_link(void **state)
{
    (void)state;
    tw_link *near, *far;
    tw_event event;
    suite_listen("max_msg=20000");
    suite_connect_here(&near, &far);
    assert_ok(tw_watch(far, TW_READ, 0));
    for (uint64_t sent = 0, seq = 1; seq <= 4; seq++) {
        tw_msg held;
        assert_ok(pattern_send(near, 20000, ++sent, TW_WAIT));
        assert_ok(tw_recv(far, &held, TW_WAIT));
        for (int turn = 0; turn < 20; turn++) {
            sent += pattern_send(near, 20000, sent + 1, 0) == 0;
            assert_ok(tw_poll(suite.ctx, &event, 1, 0));
        }
        assert_true(pattern_matches(&held, 20000, held.seq));
        for (uint64_t next = held.seq + 1; next <= sent; next++)
            suite_expect_message(far, 20000, next);
    }
}

/* Runs of one length, each a byte longer than the last, so that most neighbours take the same room. */
static size_t size_in_runs(uint64_t seq)
{
    return seq / 150 % 70;
}

static void a_change_of_length_within_a_batch_is_noticed(void **state)
{
    (void)state;
    tw_link *ends[2];
    tw_msg msg;
    suite_listen("");
    suite_connect_here(&ends[0], &ends[1]);
    for (uint64_t first = 1; first < UINT64_C(150) * 70; first += 200) {
        for (uint64_t seq = first; seq < first + 200; seq++)
            assert_ok(pattern_send(ends[0], size_in_runs(seq), seq, TW_WAIT | TW_MORE));
        for (uint64_t seq = first; seq < first + 200; seq++) {
            assert_ok(tw_recv(ends[1], &msg, TW_WAIT));
            assert_true(pattern_matches(&msg, size_in_runs(seq), seq));
        }
    }
}

static void both_ends_work_in_one_thread_without_blocking(void **state)
{
    (void)state;
    tw_link *ends[2];
    suite_listen("");
    suite_connect_here(&ends[0], &ends[1]);
    assert_int_equal(suite_stat(ends[0], "transport"), suite_stat(suite.listener, "transport"));
    int64_t deadline_ns = clock_now_ns() + suite.patience_ns;
    for (uint64_t turn = 2; turn < 200; turn++) {
        tw_msg msg;
        int result;
        assert_ok(pattern_send(ends[turn % 2], 40, turn / 2, turn % 50 ? 0 : TW_MORE));
        while ((result = tw_recv(ends[!(turn % 2)], &msg, 0)) == -EAGAIN)
            assert_true(clock_now_ns() < deadline_ns);
        assert_ok(result);
        assert_true(pattern_matches(&msg, 40, turn / 2));
    }
}

int test_messages(void)
{
    const struct CMUnitTest tests[] = {
        SUITE_TEST(messages_keep_their_order_round_many_laps),
        SUITE_TEST(every_size_from_zero_to_the_maximum_arrives),
        SUITE_TEST(large_messages_arrive_whole),
        SUITE_TEST(a_message_past_the_maximum_is_refused_and_harms_nothing),
        SUITE_TEST(a_stopped_reader_pushes_back_and_loses_nothing),
        SUITE_TEST(a_program_that_only_sends_and_never_waits_works),
        SUITE_TEST(a_message_stays_valid_while_the_sender_fills_the_link),
        SUITE_TEST(a_change_of_length_within_a_batch_is_noticed),
        SUITE_TEST(both_ends_work_in_one_thread_without_blocking),
    };
    return cmocka_run_group_tests_name("messages", tests, NULL, NULL);
}
