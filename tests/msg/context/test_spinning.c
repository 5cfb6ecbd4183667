/* A socket that is spun on leaves epoll, and is back before anything depends on epoll. */
#include <sys/epoll.h>

#include "msg/link.h"
#include "msg/support/links.h"

static tw_ctx *reader, *writer;
static tw_link *from, *to;
static bool epoll_is_full;

int __real_epoll_ctl(int epoll, int operation, int fd, struct epoll_event *event);
int __wrap_epoll_ctl(int epoll, int operation, int fd, struct epoll_event *event)
{
    if (!epoll_is_full || operation != EPOLL_CTL_ADD)
        return __real_epoll_ctl(epoll, operation, fd, event);
    errno = ENOSPC;
    return -1;
}

/* Each case starts with the reader's socket set aside. */
static int set_up(void **state)
{
    (void)state;
    char url[256];
    assert_ok(tw_open("wait=sleep&linger=0&timeout=60s", &reader));
    assert_ok(tw_open("linger=0", &writer));
    tw_link *listener = listen_anywhere(reader, TW_TCP, "", url);
    join_links(writer, url, listener, &from, &to);
    WHILE_PATIENT(list_empty(&reader->aside))
    {
        assert_int_equal(tw_recv(to, &(tw_msg){0}, 0), -EAGAIN);
    }
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    epoll_is_full = false;
    tw_destroy(writer);
    tw_destroy(reader);
    return 0;
}

static void tw_fd_wakes_for_it(void **state)
{
    (void)state;
    assert_ok(tw_watch(to, TW_READ, 0));
    WHILE_PATIENT(tw_arm(reader) != 0)
    {
    }
    assert_true(list_empty(&reader->aside));
    assert_ok(tw_send(from, "x", 1, 0));
    assert_int_equal(poll(&(struct pollfd){.fd = tw_fd(reader), .events = POLLIN}, 1, 60000), 1);
}

static void send_now(ctx_timer *timer, int64_t now_ns)
{
    (void)timer, (void)now_ns;
    assert_ok(tw_send(from, "x", 1, 0));
}

/* The message goes once the reader has slept, and nothing but its socket can end the next sleep. */
static void expect_a_sleeper_to_be_woken(void)
{
    tw_event event;
    ctx_timer timer = {.fire = send_now};
    assert_ok(tw_watch(to, TW_READ, 0));
    ctx_timer_set(reader, &timer, clock_now_ns() + 5 * NS_PER_MS);
    assert_int_equal(tw_poll(reader, &event, 1, PATIENCE_NS), 1);
    assert_ok(tw_recv(to, &(tw_msg){0}, 0));
}

static void a_sleep_ends_for_it(void **state)
{
    (void)state;
    expect_a_sleeper_to_be_woken();
    assert_true(list_empty(&reader->aside));
}

static void even_if_the_kernel_will_not_watch_it_again(void **state)
{
    (void)state;
    epoll_is_full = true;
    assert_int_equal(tw_arm(reader), -EAGAIN);
    expect_a_sleeper_to_be_woken();
    assert_false(list_empty(&reader->aside));
}

static void a_thread_that_turns_to_other_work_still_hears_the_hang_up(void **state)
{
    (void)state;
    tw_close(from);
    WHILE_PATIENT(stat_of(to, "ending") == 0)
    {
    }
    assert_int_equal(tw_recv(to, &(tw_msg){0}, 0), -EPIPE);
}

static void closing_it_leaves_nothing_behind(void **state)
{
    (void)state;
    tw_close(from);
    assert_int_equal(tw_recv(to, &(tw_msg){0}, TW_WAIT), -EPIPE);
    assert_true(list_empty(&reader->aside));
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(tw_fd_wakes_for_it),
        TEST(a_sleep_ends_for_it),
        TEST(even_if_the_kernel_will_not_watch_it_again),
        TEST(a_thread_that_turns_to_other_work_still_hears_the_hang_up),
        TEST(closing_it_leaves_nothing_behind),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
