/* A listener's bounds, and the socket options that a link asks for. */
#include <netinet/in.h>
#include <sys/resource.h>

#include "base/address.h"
#include "msg/support/links.h"

static tw_ctx *ctx;
static char url[256];

static int set_up(void **state)
{
    (void)state;
    return tw_open("connect_timeout=forever", &ctx);
}

static int tear_down(void **state)
{
    (void)state;
    tw_destroy(ctx);
    return 0;
}

static int connect_idle(tw_link *listener)
{
    struct sockaddr_in address = {AF_INET, htons((uint16_t)stat_of(listener, "port")), {htonl(INADDR_LOOPBACK)}, {0}};
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    assert_true(fd >= 0);
    assert_int_equal(connect(fd, (struct sockaddr *)&address, sizeof address), 0);
    return fd;
}

static void idle_connections_are_bounded_in_number_and_lock_nobody_out(void **state)
{
    (void)state;
    int idle[20];
    tw_link *near, *far, *listener = listen_anywhere(ctx, TW_TCP, "backlog=4&handshake_timeout=1000s", url);
    for (size_t i = 0; i < COUNT_OF(idle); i++)
        idle[i] = connect_idle(listener);
    WHILE_PATIENT(stat_of(listener, "refused") < 16)
    {
        assert_in_range(stat_of(listener, "half_open"), 0, 4);
    }
    join_links(ctx, url, listener, &near, &far);
    for (size_t i = 0; i < COUNT_OF(idle); i++)
        close(idle[i]);
}

static void an_idle_connection_is_bounded_in_time(void **state)
{
    (void)state;
    tw_link *listener = listen_anywhere(ctx, TW_TCP, "handshake_timeout=20ms", url);
    int idle = connect_idle(listener);
    WHILE_PATIENT(stat_of(listener, "refused") == 0)
    {
        assert_ok(tw_poll(ctx, NULL, 0, NS_PER_MS));
    }
    assert_int_equal(recv(idle, &(char){0}, 1, 0), 0);
    close(idle);
}

/* A slow machine only makes the count lower. */
static void a_caller_that_is_turned_away_comes_less_and_less_often(void **state)
{
    (void)state;
    socket_address address;
    assert_ok(address_resolve("127.0.0.1:0", &address));
    int door = address_listen(&address, 1), calls = 0;
    assert_ok(door);
    snprintf(url, sizeof url, "tcp://%.64s", address_format(&address).text);
    tw_link *near;
    assert_ok(tw_connect(ctx, url, &near));
    for (int64_t until_ns = clock_now_ns() + NS_PER_S; calls == 0 || clock_now_ns() < until_ns;) {
        assert_ok(tw_poll(ctx, NULL, 0, NS_PER_MS));
        int caller = accept(door, NULL, NULL);
        calls += caller >= 0 && close(caller) == 0;
    }
    assert_in_range(calls, 1, 40);
    close(door);
}

static void a_full_descriptor_table_is_reported_and_passes(void **state)
{
    (void)state;
    tw_link *near, *far, *listener = listen_anywhere(ctx, TW_TCP, "", url);
    int idle = connect_idle(listener);
    struct rlimit limit;
    assert_int_equal(getrlimit(RLIMIT_NOFILE, &limit), 0);
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, limit.rlim_max}), 0);
    int result = tw_accept(listener, &far, TW_WAIT);
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &limit), 0);
    assert_int_equal(result, -EMFILE);
    join_links(ctx, url, listener, &near, &far);
    close(idle);
}

static void a_listener_takes_both_of_its_addresses(void **state)
{
    (void)state;
    tw_link *near, *far, *second, *listener = listen_anywhere(ctx, TW_TCP, "alt=127.0.0.1:0", url);
    snprintf(url, sizeof url, "tcp://localhost:%d?linger=0", (int)stat_of(listener, "alt_port"));
    join_links(ctx, url, listener, &near, &far);
    assert_int_equal(tw_listen(ctx, url, &second), -EADDRINUSE);
}

static void the_class_marks_both_ends(void **state)
{
    (void)state;
    tw_link *near, *far, *listener = listen_anywhere(ctx, TW_TCP, "class=market", url);
    join_links(ctx, url, listener, &near, &far);
    int marked = 0;
    for (int fd = 0, tos; fd < 100; fd++)
        marked += getsockopt(fd, IPPROTO_IP, IP_TOS, &tos, &(socklen_t){sizeof tos}) == 0 && tos == 18 << 2;
    assert_int_equal(marked, 3);
}

int main(void)
{
#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)
    const struct CMUnitTest tests[] = {
        TEST(idle_connections_are_bounded_in_number_and_lock_nobody_out),
        TEST(an_idle_connection_is_bounded_in_time),
        TEST(a_caller_that_is_turned_away_comes_less_and_less_often),
        TEST(a_full_descriptor_table_is_reported_and_passes),
        TEST(a_listener_takes_both_of_its_addresses),
        TEST(the_class_marks_both_ends),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
