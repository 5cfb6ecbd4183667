/* Links and feeds on each of the fake provider's personalities, and what their control calls cost an order thread. */
#include <stdio.h>

#include "flow.h"

#define LINK "rdma://192.0.2.1:7000"
#define FEED "rdma://239.1.1.1:7000?from=192.0.2.1"

static void start_on(const char *card)
{
    tw_destroy(ctx);
    assert_int_equal(fake_count().objects, 0);
    fake_set_limits(fake_card(card));
    assert_ok(tw_open("wait=sleep&linger=10ms", &ctx));
}

static int tear_down(void **state)
{
    (void)state;
    fake_stall_routes(false);
    fake_set_rate(100);
    tw_destroy(ctx);
    ctx = NULL;
    return fake_count().objects;
}

static void pass_one(const flow *link, size_t size)
{
    static const char bytes[256] = "an order";
    tw_msg message;
    assert_ok(tw_send(link->from, bytes, size, TW_WAIT));
    for (int64_t deadline_ns = clock_now_ns() + PATIENCE_NS; tw_recv(link->to, &message, 0) == -EAGAIN;)
        assert_true(clock_now_ns() < deadline_ns);
    assert_int_equal(message.len, size);
    assert_memory_equal(message.data, bytes, size);
}

static void each_card_sends_inline_just_what_it_can(void **state)
{
    (void)state;
    static const int64_t inline_sizes[FAKE_CARD_COUNT] = {236, 236, 96, 96, 32, 96};
    for (size_t card = 0; card < FAKE_CARD_COUNT; card++) {
        start_on(fake_cards[card].name);
        flow link = open_link(LINK);
        assert_int_equal(stat_of(link.from, "rdma_inline_max"), inline_sizes[card]);
        int64_t copied = stat_of(link.from, "rdma_copied_sends");
        for (size_t size = 1; size <= 256; size++)
            pass_one(&link, size);
        assert_int_equal(stat_of(link.from, "rdma_copied_sends") - copied, 256 - inline_sizes[card]);
    }
    assert_true(fake_count().fork_is_safe);
}

static void each_card_gets_the_fastest_calls_that_it_has(void **state)
{
    (void)state;
    for (const fake_limits *card = fake_cards; card < fake_cards + FAKE_CARD_COUNT; card++) {
        start_on(card->name);
        fake_counts before = fake_count();
        flow link = open_link(LINK);
        /* Housekeeping may get to a completion first, with the older call. */
        for (int count = 0; count < 100 || (card->extended_polls &&
                                            fake_count().extended_polls == before.extended_polls && count < 100000);
             count++)
            pass_one(&link, 32);
        fake_counts after = fake_count();
        assert_int_equal(after.extended_posts - before.extended_posts > 50, card->extended_posts);
        assert_int_equal(after.extended_polls > before.extended_polls, card->extended_polls);
        assert_int_equal(after.lockless_pairs - before.lockless_pairs, 2 * card->thread_domains);
        assert_true(after.relaxed_regions > 0);
    }
}

static void on_mlx5_a_message_of_64_bytes_arrives_in_its_completion(void **state)
{
    (void)state;
    static const struct {
        const char *url;
        size_t fits;
    } rows[] = {{LINK, 64}, {LINK "?key_file=" TEST_KEY_FILE, 48}};
    for (size_t row = 0; row < COUNT_OF(rows); row++) {
        start_on("mlx5");
        flow link = open_link(rows[row].url);
        int64_t before = fake_count().arrivals_in_entry;
        pass_one(&link, rows[row].fits);
        assert_int_equal(fake_count().arrivals_in_entry, before + 1);
        pass_one(&link, rows[row].fits + 1);
        assert_int_equal(fake_count().arrivals_in_entry, before + 1);
    }
}

static void a_slow_host_joins_a_feed_after_a_fast_one(void **state)
{
    (void)state;
    for (const fake_limits *card = fake_cards; card < fake_cards + FAKE_CARD_COUNT; card++) {
        flow feed = {0};
        start_on(card->name);
        fake_set_rate(100);
        int64_t joins = fake_count().joins;
        int result = tw_publish(ctx, FEED, &feed.from);
        if (card->no_datagrams) {
            assert_int_equal(result, -EOPNOTSUPP);
            assert_error_has("use udp://");
            continue;
        }
        assert_ok(result);
        assert_int_equal(fake_count().joins, joins + 1);
        fake_set_rate(56);
        assert_ok(tw_subscribe(ctx, FEED, &feed.to));
        AWAIT(stat_of(feed.to, "up"));
        AWAIT(flow_reaches(&feed, 50));
    }
}

/* One link resumes, one is opened again and again as a role does, and a feed joins again. Then the peer is back. */
static void a_peer_that_is_down_costs_the_order_thread_no_control_call(void **state)
{
    (void)state;
    enum { REDIALS = 100 };
    tw_ctx *peer;
    tw_link *listener, *resuming, *reopened = NULL, *accepted;
    start_on("mlx5");
    flow orders = open_link(LINK "?delivery=write&key_file=" TEST_KEY_FILE), feed = {0};
    assert_ok(tw_subscribe(ctx, FEED, &feed.to));
    assert_ok(tw_publish(ctx, FEED, &feed.from));
    assert_ok(tw_open("linger=0", &peer));
    assert_ok(tw_listen(peer, "rdma://192.0.2.1:7001", &listener));
    assert_ok(tw_connect(ctx, "rdma://192.0.2.1:7001?resume=600s&from=192.0.2.1", &resuming));
    AWAIT(tw_poll(peer, NULL, 0, 0) == 0 && stat_of(resuming, "up") && stat_of(feed.to, "up"));
    tw_close(listener);
    fake_forget_members();
    tw_destroy(peer);
    for (int64_t goal = fake_count().connects + REDIALS; fake_count().connects < goal;) {
        tw_close(reopened);
        assert_ok(tw_connect(ctx, "rdma://192.0.2.1:7001?connect_timeout=forever&from=192.0.2.1", &reopened));
        int64_t next = fake_count().connects + 5;
        AWAIT(flow_reaches(&orders, orders.received + 1) && fake_count().connects >= next);
    }
    assert_ok(tw_listen(ctx, "rdma://192.0.2.1:7001", &listener));
    AWAIT(tw_accept(listener, &accepted, 0) == 0 && stat_of(feed.to, "rejoins") == 1);
    assert_int_equal(fake_control_calls_here(), 0);
}

static void orders_flow_while_a_route_waits_for_a_daemon(void **state)
{
    (void)state;
    tw_link *waiting;
    start_on("mlx4");
    flow orders = open_link(LINK);
    fake_stall_routes(true);
    assert_ok(tw_connect(ctx, LINK "?connect_timeout=forever", &waiting));
    AWAIT(flow_reaches(&orders, 1000));
    assert_false(stat_of(waiting, "up"));
    fake_stall_routes(false);
    AWAIT(stat_of(waiting, "up"));
}

#define TEST(name) cmocka_unit_test_teardown(name, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(each_card_sends_inline_just_what_it_can),
        TEST(each_card_gets_the_fastest_calls_that_it_has),
        TEST(on_mlx5_a_message_of_64_bytes_arrives_in_its_completion),
        TEST(a_slow_host_joins_a_feed_after_a_fast_one),
        TEST(a_peer_that_is_down_costs_the_order_thread_no_control_call),
        TEST(orders_flow_while_a_route_waits_for_a_daemon),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
