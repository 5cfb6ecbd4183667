/* Links and feeds on rdma:// through the public calls, while the fake provider fails under them. */
#include <stdio.h>

#include "flow.h"

static int set_up(void **state)
{
    (void)state;
    return tw_open("wait=sleep&linger=10ms", &ctx);
}

static int tear_down(void **state)
{
    (void)state;
    fake_cut(false);
    fake_hold(false);
    tw_destroy(ctx);
    return fake_count().objects;
}

static void without_resume_a_failed_pair_ends_the_link(void **state)
{
    (void)state;
    flow link = open_link("rdma://192.0.2.1:7000");
    int result;
    fake_break_pairs();
    AWAIT((result = tw_recv(link.to, &(tw_msg){0}, 0)) != -EAGAIN);
    assert_int_equal(result, -ECONNRESET);
    assert_error_has("queue pair failed");
}

static void a_link_resumes_after_failed_pairs_and_a_failed_device(void **state)
{
    (void)state;
    enum { FAULTS = 20, BURST = 50 };
    flow out = open_link("rdma://192.0.2.1:7000?resume=60s"), back = {.from = out.to, .to = out.from};
    for (uint64_t fault = 1; fault <= FAULTS; fault++) {
        flow_send(&out, fault * BURST);
        flow_send(&back, fault * BURST);
        AWAIT(flow_reaches(&out, fault * BURST - BURST / 2));
        (fault % 5 ? fake_break_pairs : fake_break_device)();
        AWAIT(stat_of(out.from, "resumes") >= (int64_t)fault);
        AWAIT(flow_reaches(&out, fault * BURST));
        AWAIT(flow_reaches(&back, fault * BURST));
    }
}

static void a_link_resumes_after_a_silent_path(void **state)
{
    (void)state;
    flow link = open_link("rdma://192.0.2.1:7000?resume=60s");
    fake_cut(true);
    flow_send(&link, 100);
    AWAIT(!stat_of(link.from, "connected"));
    fake_cut(false);
    AWAIT(flow_reaches(&link, 200));
    assert_int_equal(stat_of(link.from, "resumes"), 1);
}

static void a_link_moves_to_tcp_when_rdma_stays_down_and_says_so(void **state)
{
    (void)state;
    char url[96];
    tw_link *listener;
    tw_event event;
    assert_ok(tw_listen(ctx, "rdma://192.0.2.1:7000?resume=60s&alt=tcp://127.0.0.1:0", &listener));
    snprintf(url, sizeof url, "rdma://192.0.2.1:7000?resume=60s&alt=tcp://127.0.0.1:%d",
             (int)stat_of(listener, "alt_port"));
    flow link = connect_to(listener, url);
    AWAIT(stat_of(link.from, "standby") && stat_of(link.from, "transport") == TW_RDMA);
    fake_cut(true);
    AWAIT(flow_reaches(&link, 200));
    assert_int_equal(stat_of(link.from, "transport"), TW_TCP);
    assert_int_equal(stat_of(link.to, "transport"), TW_TCP);
    assert_ok(tw_watch(link.from, TW_SWITCHED, 0));
    assert_int_equal(tw_poll(ctx, &event, 1, 0), 1);
}

static void a_feed_stays_whole_across_new_subnet_managers(void **state)
{
    (void)state;
    flow feed = {0};
    assert_ok(tw_subscribe(ctx, "rdma://239.1.1.1:7000?from=192.0.2.1", &feed.to));
    assert_ok(tw_publish(ctx, "rdma://239.1.1.1:7000?from=192.0.2.1", &feed.from));
    AWAIT(flow_reaches(&feed, 1));
    for (uint64_t change = 1; change <= 5; change++) {
        flow_send(&feed, change * 100 - 50);
        fake_forget_members();
        AWAIT(flow_reaches(&feed, change * 100));
        assert_int_equal(stat_of(feed.to, "rejoins"), change);
    }
}

static void a_link_moves_to_tcp_as_soon_as_its_port_goes_down(void **state)
{
    (void)state;
    char url[96];
    tw_link *listener;
    assert_ok(tw_listen(ctx, "rdma://192.0.2.1:7000?resume=60s&alt=tcp://127.0.0.1:0", &listener));
    snprintf(url, sizeof url, "rdma://192.0.2.1:7000?alt=tcp://127.0.0.1:%d", (int)stat_of(listener, "alt_port"));
    flow link = connect_to(listener, url);
    AWAIT(stat_of(link.from, "standby") && stat_of(link.from, "transport") == TW_RDMA);
    fake_hold(true); /* so no send ever times out */
    fake_lose_port();
    AWAIT(flow_reaches(&link, 200));
    assert_int_equal(stat_of(link.from, "transport"), TW_TCP);
}

static void a_listener_follows_its_address_to_another_port_or_a_new_device(void **state)
{
    (void)state;
    char url[64];
    tw_link *listener;
    assert_ok(tw_listen(ctx, "rdma://192.0.2.1:0", &listener));
    snprintf(url, sizeof url, "rdma://192.0.2.1:%d?resume=60s", (int)stat_of(listener, "port"));
    flow link = connect_to(listener, url);
    fake_change_address();
    AWAIT(stat_of(link.from, "resumes") == 1);
    AWAIT(flow_reaches(&link, 100));
    fake_remove_device(true);
    AWAIT(!stat_of(link.from, "connected") && !stat_of(link.to, "connected"));
    fake_remove_device(false);
    AWAIT(flow_reaches(&link, 200));
    connect_to(listener, url);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(without_resume_a_failed_pair_ends_the_link),
        TEST(a_link_resumes_after_failed_pairs_and_a_failed_device),
        TEST(a_link_resumes_after_a_silent_path),
        TEST(a_link_moves_to_tcp_when_rdma_stays_down_and_says_so),
        TEST(a_link_moves_to_tcp_as_soon_as_its_port_goes_down),
        TEST(a_listener_follows_its_address_to_another_port_or_a_new_device),
        TEST(a_feed_stays_whole_across_new_subnet_managers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
