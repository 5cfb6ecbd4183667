/* How links begin and end: clean closes, deaths, silence, garbage and keys. */
#include <signal.h>
#include <stdio.h>

#include "suite.h"

static void expect_final(tw_link *link, int ending)
{
    tw_msg msg;
    tw_event event;
    assert_int_equal(tw_recv(link, &msg, TW_WAIT), ending);
    assert_int_equal(tw_recv(link, &msg, 0), ending);
    assert_ok(tw_watch(link, TW_READ, 0));
    assert_int_equal(tw_poll(suite.ctx, &event, 1, 0), 1);
    assert_ok(tw_watch(link, 0, 0));
}

static void expect_patterns(tw_link *link, uint64_t first, uint64_t last)
{
    for (uint64_t seq = first; seq <= last; seq++)
        suite_expect_message(link, pattern_size(seq), seq);
}

static void a_close_comes_after_every_message(void **state)
{
    (void)state;
    uint64_t count = suite_volume(20000);
    tw_link *link = suite_meet("", ROLE_SOURCE, (int64_t)count);
    expect_patterns(link, 1, count);
    expect_final(link, -EPIPE);
    suite_expect_peer_done();
    assert_int_equal(tw_send(link, "x", 1, 0), -EPIPE);
}

static void messages_outlive_a_sender_that_has_exited(void **state)
{
    (void)state;
    tw_link *link = suite_meet("", ROLE_SOURCE, 100);
    suite_expect_peer_done();
    expect_patterns(link, 1, 100);
    expect_final(link, -EPIPE);
}

static void shutdown_waits_for_the_reader_and_ends_one_direction(void **state)
{
    (void)state;
    tw_link *near, *far;
    suite_listen("");
    suite_connect_here(&near, &far);
    for (uint64_t seq = 1; seq <= 2; seq++)
        assert_ok(pattern_send(near, pattern_size(seq), seq, TW_MORE));
    assert_int_equal(tw_shutdown(near, 0), -EAGAIN);
    expect_patterns(far, 1, 1);
    assert_int_equal(tw_shutdown(near, 20 * NS_PER_MS), -ETIMEDOUT);
    tw_event event;
    assert_ok(tw_watch(near, TW_WRITE | TW_ENDED, 0));
    assert_int_equal(tw_poll(suite.ctx, &event, 1, NS_PER_MS), 0);
    expect_patterns(far, 2, 2);
    assert_int_equal(tw_poll(suite.ctx, &event, 1, suite.patience_ns), 1);
    assert_int_equal(event.events, TW_WRITE);
    assert_ok(tw_watch(near, TW_ENDED, 0));
    assert_ok(tw_shutdown(near, 0));
    assert_int_equal(tw_send(near, "x", 1, 0), -EPIPE);
    expect_final(far, -EPIPE);
    assert_ok(pattern_send(far, pattern_size(1), 1, 0));
    expect_patterns(near, 1, 1);
    tw_close(far);
    assert_int_equal(tw_poll(suite.ctx, &event, 1, suite.patience_ns), 1);
    assert_int_equal(event.events, TW_ENDED);
}

static void shutdown_fails_if_the_reader_closes_early(void **state)
{
    (void)state;
    tw_link *near, *far;
    suite_listen("");
    suite_connect_here(&near, &far);
    assert_ok(tw_send(near, "x", 1, 0));
    tw_close(far);
    assert_int_equal(tw_shutdown(near, suite.patience_ns), -EPIPE);
}

static void a_killed_peer_ends_its_own_link_after_its_last_message(void **state)
{
    (void)state;
    tw_link *near, *far, *link = suite_meet("", ROLE_SOURCE_HANG, 5);
    suite_connect_here(&near, &far);
    expect_patterns(link, 1, 1); /* All five are one batch. */
    assert_int_equal(tw_poll(suite.ctx, NULL, 0, suite.light ? NS_PER_S : 0), 0);
    suite_signal_peer(SIGKILL);
    expect_patterns(link, 2, 5);
    expect_final(link, -ECONNRESET);
    assert_int_equal(tw_send(link, "x", 1, 0), -ECONNRESET);
    assert_int_equal(suite_stat(link, "up"), 0);
    assert_ok(pattern_send(near, pattern_size(1), 1, 0));
    expect_patterns(far, 1, 1);
}

static void a_blocked_sender_learns_that_its_reader_was_killed(void **state)
{
    (void)state;
    static const char bytes[1000];
    tw_link *link = suite_meet("max_msg=1K", ROLE_SINK, 0);
    tw_msg ready;
    assert_ok(tw_recv(link, &ready, TW_WAIT));
    suite_signal_peer(SIGSTOP);
    while (tw_send(link, bytes, sizeof bytes, 0) == 0)
        ;
    suite_signal_peer(SIGKILL);
    assert_int_equal(tw_send(link, bytes, sizeof bytes, TW_WAIT), -ECONNRESET);
}

static void withhold_from_peer(const char *option)
{
    char *found = strstr(suite.url, option);
    assert_non_null(found);
    memset(found, '&', strlen(option));
}

static void silence_ends_a_link_that_has_a_peer_timeout(void **state)
{
    (void)state;
    const char *option = suite.light ? "peer_timeout=2s" : "peer_timeout=200ms";
    suite_listen(option);
    withhold_from_peer(option);
    suite_start_peer(ROLE_ECHO, 0);
    tw_link *link = suite_accept();
    suite_signal_peer(SIGSTOP);
    expect_final(link, -ETIMEDOUT);
    assert_error_has("peer_timeout");
}

static void garbage_ends_the_link_after_the_good_messages(void **state)
{
    (void)state;
    suite_listen("");
    for (int64_t seed = 1; seed <= (suite.light ? 1 : 5); seed++) {
        suite_start_peer(ROLE_GARBAGE, seed);
        tw_link *link = suite_accept();
        assert_ok(tw_send(link, "go", 2, 0));
        expect_patterns(link, 1, 1);
        expect_final(link, -EPROTO);
        suite_expect_peer_done();
    }
}

static void expect_one_refusal(void)
{
    tw_link *link;
    suite_expect_peer_done();
    int64_t deadline_ns = clock_now_ns() + suite.patience_ns;
    while (suite_stat(suite.listener, "refused") == 0)
        assert_true(clock_now_ns() < deadline_ns);
    assert_int_equal(tw_accept(suite.listener, &link, 0), -EAGAIN);
}

static void a_stranger_is_turned_away_and_the_listener_goes_on(void **state)
{
    (void)state;
    suite_listen("");
    suite_start_peer(ROLE_STRANGER, 1);
    expect_one_refusal();
    suite_start_peer(ROLE_SOURCE, 1);
    expect_patterns(suite_accept(), 1, 1);
}

static void only_a_peer_with_the_key_gets_in(void **state)
{
    (void)state;
    char options[256];
    tw_link *near, *far;
    snprintf(options, sizeof options, "key_file=%s", test_file("key", "0123456789abcdef", 16));
    suite_listen(suite.keyed ? "" : options);
    if (suite.keyed)
        sscanf(strstr(suite.url, "key_file="), "%255[^&]", options);
    suite_state keyed = suite;
    withhold_from_peer(options);
    suite_start_peer(ROLE_EXPECT_ERROR, EACCES);
    expect_one_refusal();
    suite = keyed;
    suite_connect_here(&near, &far);
    assert_ok(pattern_send(near, pattern_size(1), 1, 0));
    expect_patterns(far, 1, 1);
}

static void a_connector_waits_for_its_listener(void **state)
{
    (void)state;
    tw_link *near;
    tw_event event;
    suite_listen("");
    tw_close(suite.listener);
    assert_ok(tw_connect(suite.ctx, suite.url, &near));
    assert_ok(tw_watch(near, TW_WRITE, 0));
    assert_int_equal(tw_poll(suite.ctx, &event, 1, 30 * NS_PER_MS), 0);
    assert_int_equal(tw_send(near, "x", 1, 0), -EAGAIN);
    assert_ok(tw_listen(suite.ctx, suite.url, &suite.listener));
    assert_int_equal(tw_poll(suite.ctx, &event, 1, suite.patience_ns), 1);
    assert_ok(pattern_send(near, pattern_size(1), 1, 0));
    expect_patterns(suite_accept(), 1, 1);
}

int test_endings(void)
{
    const struct CMUnitTest tests[] = {
        SUITE_TEST(a_close_comes_after_every_message),
        SUITE_TEST(messages_outlive_a_sender_that_has_exited),
        SUITE_TEST(shutdown_waits_for_the_reader_and_ends_one_direction),
        SUITE_TEST(shutdown_fails_if_the_reader_closes_early),
        SUITE_TEST(a_killed_peer_ends_its_own_link_after_its_last_message),
        SUITE_TEST(a_blocked_sender_learns_that_its_reader_was_killed),
        SUITE_TEST(silence_ends_a_link_that_has_a_peer_timeout),
        SUITE_TEST(garbage_ends_the_link_after_the_good_messages),
        SUITE_TEST(a_stranger_is_turned_away_and_the_listener_goes_on),
        SUITE_TEST(only_a_peer_with_the_key_gets_in),
        SUITE_TEST(a_connector_waits_for_its_listener),
    };
    return cmocka_run_group_tests_name("endings", tests, NULL, NULL);
}
