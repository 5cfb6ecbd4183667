/* Sleeping and waking: blocking calls, tw_poll, and the caller's own loop. */
#include <poll.h>
#include <pthread.h>
#include <signal.h>

#include "suite.h"

static void no_wake_up_is_lost_when_both_ends_sleep(void **state)
{
    (void)state;
    tw_link *link = suite_meet("wait=sleep", ROLE_ECHO, 0);
    for (uint64_t seq = 1; seq <= suite_volume(4000); seq++) {
        assert_ok(pattern_send(link, 32, seq, TW_WAIT));
        suite_expect_message(link, 32, seq);
    }
}

static void spinning_ends_exchange_messages(void **state)
{
    (void)state;
    tw_link *link = suite_meet("wait=spin", ROLE_ECHO, 0);
    for (uint64_t seq = 1; seq <= 20; seq++) {
        assert_ok(pattern_send(link, 32, seq, TW_WAIT));
        suite_expect_message(link, 32, seq);
    }
    assert_ok(tw_watch(link, TW_READ, 0));
    assert_int_equal(tw_arm(suite.ctx), -EAGAIN);
}

static void poll_sleeps_until_a_message_and_is_level_triggered(void **state)
{
    (void)state;
    tw_event event;
    tw_link *link = suite_meet("", ROLE_SLOW_ECHO, 0);
    assert_ok(tw_watch(link, TW_READ, 77));
    for (uint64_t seq = 1; seq <= 5; seq++) {
        assert_int_equal(tw_poll(suite.ctx, &event, 1, 0), 0);
        assert_ok(pattern_send(link, 8, seq, TW_MORE));
        assert_int_equal(tw_poll(suite.ctx, &event, 1, suite.patience_ns), 1);
        assert_int_equal(tw_poll(suite.ctx, &event, 1, 0), 1);
        assert_true(event.link == link && event.tag == 77 && event.events == TW_READ);
        suite_expect_message(link, 8, seq);
    }
}

static void poll_takes_ready_links_in_turn(void **state)
{
    (void)state;
    enum { LINKS = 4 };
    tw_link *near, *far;
    tw_event events[LINKS];
    suite_listen("");
    for (uint64_t tag = 0; tag < LINKS; tag++) {
        suite_connect_here(&near, &far);
        assert_ok(tw_watch(far, TW_READ, tag));
        assert_ok(tw_send(near, "x", 1, 0));
    }
    int64_t deadline_ns = clock_now_ns() + suite.patience_ns;
    while (tw_poll(suite.ctx, events, LINKS, 0) < LINKS)
        assert_true(clock_now_ns() < deadline_ns);
    unsigned seen = 0;
    for (int turn = 0; turn < LINKS; turn++) {
        assert_int_equal(tw_poll(suite.ctx, events, 1, 0), 1);
        seen |= 1U << events[0].tag;
    }
    assert_int_equal(seen, (1U << LINKS) - 1);
}

/* As a program with its own loop does: it never calls tw_poll. */
static void sleep_on_descriptor(void)
{
    if (tw_arm(suite.ctx) == 0)
        assert_int_equal(
            poll(&(struct pollfd){.fd = tw_fd(suite.ctx), .events = POLLIN}, 1, (int)(suite.patience_ns / NS_PER_MS)),
            1);
}

static void the_descriptor_wakes_for_accepts_messages_and_deaths(void **state)
{
    (void)state;
    if (suite.poll_only) {
        print_message("skipped: there is no tw_fd without epoll\n");
        skip();
    }
    tw_link *link;
    tw_msg msg;
    int result;
    suite_listen("");
    assert_ok(tw_watch(suite.listener, TW_READ, 0));
    suite_start_peer(ROLE_SLOW_ECHO, 0);
    while ((result = tw_accept(suite.listener, &link, 0)) == -EAGAIN)
        sleep_on_descriptor();
    assert_ok(result);
    assert_ok(tw_watch(link, TW_READ, 0));
    for (uint64_t seq = 1; seq <= 6; seq++) {
        if (seq < 6)
            assert_ok(pattern_send(link, 8, seq, TW_MORE));
        else
            suite_signal_peer(SIGKILL);
        while ((result = tw_recv(link, &msg, 0)) == -EAGAIN)
            sleep_on_descriptor();
        assert_int_equal(result, seq < 6 ? 0 : -ECONNRESET);
    }
}

static void *wake_soon(void *ctx)
{
    clock_sleep_ns(10 * NS_PER_MS);
    tw_wake(ctx);
    return NULL;
}

static void wake_ends_a_poll_and_a_blocking_call(void **state)
{
    (void)state;
    tw_link *link = suite_meet("", ROLE_ECHO, 0);
    tw_event event;
    tw_msg msg;
    for (int call = 0; call < 2; call++) {
        pthread_t waker;
        assert_int_equal(pthread_create(&waker, NULL, wake_soon, suite.ctx), 0);
        int result = call ? tw_recv(link, &msg, TW_WAIT) : tw_poll(suite.ctx, &event, 1, -1);
        pthread_join(waker, NULL);
        assert_int_equal(result, call ? -EINTR : 0);
    }
}

static void an_idle_link_uses_almost_no_processor_time(void **state)
{
    (void)state;
    tw_event event;
    tw_link *link = suite_meet("", ROLE_ECHO, 0);
    assert_ok(tw_watch(link, TW_READ, 0));
    assert_int_equal(tw_poll(suite.ctx, &event, 1, 50 * NS_PER_MS), 0);
    int64_t idle_ns = (suite.light ? 2000 : 400) * NS_PER_MS, before_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    assert_int_equal(tw_poll(suite.ctx, &event, 1, idle_ns), 0);
    assert_in_range(clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - before_ns, 0, idle_ns / 20);
}

int test_waiting(void)
{
    const struct CMUnitTest tests[] = {
        SUITE_TEST(no_wake_up_is_lost_when_both_ends_sleep),
        SUITE_TEST(spinning_ends_exchange_messages),
        SUITE_TEST(poll_sleeps_until_a_message_and_is_level_triggered),
        SUITE_TEST(poll_takes_ready_links_in_turn),
        SUITE_TEST(the_descriptor_wakes_for_accepts_messages_and_deaths),
        SUITE_TEST(wake_ends_a_poll_and_a_blocking_call),
        SUITE_TEST(an_idle_link_uses_almost_no_processor_time),
    };
    return cmocka_run_group_tests_name("waiting", tests, NULL, NULL);
}
