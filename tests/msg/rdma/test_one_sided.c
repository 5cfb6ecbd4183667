/* Links that deliver by RDMA WRITE, on the fake provider. Each end has a context of its own where that matters. */
#include <poll.h>
#include <sched.h>
#include <stdio.h>

#include "flow.h"
#include "msg/rdma/rc.h"
#include "msg/session/stream.h"

#define LINK "rdma://192.0.2.1:7000"
#define KEY "key_file=" TEST_KEY_FILE

static char text[2 * RING_SLOT_SIZE];

static fake_limits quick_mlx5(void)
{
    fake_limits card = fake_card("mlx5");
    card.control_us = 0;
    return card;
}

static rc_conn *rc_under(tw_link *link)
{
    return rc_of(stream_of(link)->conn);
}

static bool is_one_sided(const flow *link)
{
    return stat_of(link->from, "connected") && stat_of(link->to, "connected") &&
           stat_of(link->from, "rdma_one_sided") && stat_of(link->to, "rdma_one_sided");
}

static flow open_one_sided(const char *url)
{
    flow link = open_link(url);
    AWAIT(is_one_sided(&link));
    return link;
}

static int receive(tw_link *link, tw_msg *message)
{
    int result;
    AWAIT((result = tw_recv(link, message, 0)) != -EAGAIN);
    return result;
}

static void pass_one(tw_link *from, tw_link *to, size_t size)
{
    tw_msg message;
    assert_ok(tw_send(from, text + size % 61, size, TW_WAIT));
    assert_ok(receive(to, &message));
    assert_int_equal(message.len, size);
    assert_memory_equal(message.data, text + size % 61, size);
}

static int set_up(void **state)
{
    (void)state;
    for (size_t at = 0; at < sizeof text; at++)
        text[at] = (char)(1 + (at * 7 + at / 256) % 255);
    fake_set_limits(quick_mlx5());
    return tw_open("wait=spin&linger=10ms", &ctx);
}

static int tear_down(void **state)
{
    (void)state;
    fake_tear(false);
    tw_destroy(ctx);
    return fake_count().objects;
}

static void spinning_links_post_no_receive_for_a_message_of_any_length(void **state)
{
    (void)state;
    static const char *const urls[] = {LINK, "rdma://192.0.2.1:7001?" KEY};
    for (size_t url = 0; url < COUNT_OF(urls); url++) {
        flow link = open_one_sided(urls[url]);
        fake_counts before = fake_count();
        for (size_t size = 0; size < RING_SLOT_SIZE + 32; size += size < 300 || size > 980 ? 1 : 37) {
            pass_one(link.from, link.to, size);
            pass_one(link.to, link.from, size);
        }
        assert_true(fake_count().writes - before.writes > 700);
        assert_int_equal(fake_count().receive_calls, before.receive_calls);
    }
}

static void only_ends_that_both_want_it_on_a_card_that_promises_order_go_one_sided(void **state)
{
    (void)state;
    static const char *const rows[][2] = {{"wait=auto", "wait=auto"}, {"wait=auto", ""}, {"", "delivery=send"}};
    char url[64];
    int64_t writes = fake_count().writes;
    for (size_t row = 0; row <= COUNT_OF(rows); row++) {
        tw_link *listener;
        bool promises = row < COUNT_OF(rows);
        fake_set_limits(promises ? quick_mlx5() : fake_roomy);
        snprintf(url, sizeof url, LINK "?%s", promises ? rows[row][0] : "delivery=write");
        assert_ok(tw_listen(ctx, url, &listener));
        snprintf(url, sizeof url, LINK "?%s", promises ? rows[row][1] : "delivery=write");
        flow link = connect_to(listener, url);
        AWAIT(flow_reaches(&link, 500));
        tw_close(listener);
        assert_int_equal(fake_count().writes, writes);
        assert_int_equal(fake_count().exposed_regions, 0);
    }
}

static void a_stream_one_way_gets_its_credit_in_notes_on_the_smallest_ring(void **state)
{
    (void)state;
    flow link = open_one_sided(LINK "?depth=4");
    AWAIT(flow_reaches(&link, 3000));
    assert_true(stat_of(link.to, "rdma_notes") > 100 && stat_of(link.from, "rdma_stalls") > 0);
}

/* Gives what the reader makes of a message that the card has placed only half of. */
static int receive_half_placed(const flow *link, tw_msg *message)
{
    fake_tear(true);
    assert_ok(tw_send(link->from, text, 100, 0));
    /* A send may do the context's chores, and so have the reader see the half and hang up, which ends the WRITE. */
    for (int64_t deadline_ns = clock_now_ns() + PATIENCE_NS; !fake_tear(true) && stream_of(link->to)->conn;
         sched_yield())
        assert_true(clock_now_ns() < deadline_ns);
    return tw_recv(link->to, message, 0);
}

static void half_a_message_is_not_delivered(void **state)
{
    (void)state;
    tw_msg message;
    flow link = open_one_sided(LINK);
    assert_int_equal(receive_half_placed(&link, &message), -EAGAIN);
    fake_tear(false);
    assert_ok(receive(link.to, &message));
    assert_memory_equal(message.data, text, 100);
}

/* The first half shows that the other tests' checks would catch a torn message. */
static void a_card_that_breaks_its_promise_tears_a_clear_message_and_ends_an_encrypted_link(void **state)
{
    (void)state;
    tw_msg message;
    fake_limits liar = quick_mlx5();
    liar.keeps_order = false;
    for (int sealed = 0; sealed < 2; sealed++) {
        fake_set_limits(quick_mlx5());
        flow link = open_one_sided(sealed ? "rdma://192.0.2.1:7002?" KEY : "rdma://192.0.2.1:7001");
        fake_set_limits(liar);
        assert_int_equal(receive_half_placed(&link, &message), sealed ? -ECONNRESET : 0);
        if (sealed)
            assert_error_has("altered");
        else
            assert_memory_not_equal(message.data, text, 100);
        fake_tear(false);
    }
}

static void a_peer_with_the_wrong_key_gets_no_ring(void **state)
{
    (void)state;
    char url[256];
    tw_link *listener, *stranger;
    assert_ok(tw_listen(ctx, LINK "?" KEY, &listener));
    snprintf(url, sizeof url, LINK "?key_file=%s", test_file("key", "0123456789abcdef", 16));
    assert_ok(tw_connect(ctx, url, &stranger));
    AWAIT((assert_int_equal(fake_count().exposed_regions, 0), stat_of(stranger, "ending")));
    assert_int_equal(stat_of(stranger, "ending"), -EACCES);
}

static void a_key_opens_no_other_ring_and_dies_with_its_connection(void **state)
{
    (void)state;
    tw_link *listener;
    assert_ok(tw_listen(ctx, LINK, &listener));
    flow victim = connect_to(listener, LINK), thief = connect_to(listener, LINK);
    AWAIT(is_one_sided(&victim) && is_one_sided(&thief));
    assert_int_equal(fake_count().exposed_regions, 4);
    rc_ring *stolen = &rc_under(victim.from)->ring, *forged = &rc_under(thief.from)->ring;
    forged->peer_trailers = stolen->peer_trailers;
    forged->peer_key = stolen->peer_key;
    assert_ok(tw_send(thief.from, text, 8, 0));
    AWAIT(stat_of(thief.from, "ending") && stat_of(thief.to, "ending"));
    AWAIT(fake_count().exposed_regions == 2);
    AWAIT(flow_reaches(&victim, 100));
}

static void it_resumes_with_a_new_ring_and_fails_over_to_tcp(void **state)
{
    (void)state;
    char url[256];
    tw_link *listener;
    flow out = open_one_sided(LINK "?resume=60s&" KEY), back = {.from = out.to, .to = out.from};
    for (uint64_t fault = 1; fault <= 5; fault++) {
        flow_send(&out, fault * 50);
        flow_send(&back, fault * 50);
        fake_break_pairs();
        AWAIT(stat_of(out.from, "resumes") == (int64_t)fault && is_one_sided(&out));
        AWAIT(flow_reaches(&out, fault * 50));
        AWAIT(flow_reaches(&back, fault * 50));
    }
    assert_ok(tw_listen(ctx, "rdma://192.0.2.1:7001?alt=tcp://127.0.0.1:0&" KEY, &listener));
    snprintf(url, sizeof url, "rdma://192.0.2.1:7001?alt=tcp://127.0.0.1:%d&" KEY, (int)stat_of(listener, "alt_port"));
    out = connect_to(listener, url);
    AWAIT(stat_of(out.from, "standby") && stat_of(out.from, "transport") == TW_RDMA &&
          stat_of(out.to, "transport") == TW_RDMA && is_one_sided(&out));
    flow_send(&out, 50);
    fake_lose_port();
    AWAIT(flow_reaches(&out, 100) && stat_of(out.to, "transport") == TW_TCP);
}

/* Sleeps as a program with its own loop does, until the link has a message. */
static void sleep_until_readable(tw_ctx *reader, tw_link *link)
{
    for (tw_msg message; tw_recv(link, &message, 0) == -EAGAIN;)
        if (tw_arm(reader) == 0)
            assert_int_equal(poll(&(struct pollfd){.fd = tw_fd(reader), .events = POLLIN}, 1, 60000), 1);
}

static void a_reader_naps_until_the_writer_rings_bells_and_stops_them_when_it_spins(void **state)
{
    (void)state;
    tw_ctx *reader;
    tw_link *listener;
    flow link = {0};
    assert_ok(tw_open("linger=0", &reader));
    assert_ok(tw_listen(reader, LINK "?delivery=write", &listener));
    assert_ok(tw_connect(ctx, LINK, &link.from));
    AWAIT(tw_accept(listener, &link.to, 0) == 0);
    AWAIT(is_one_sided(&link));
    assert_ok(tw_watch(link.to, TW_READ, 0));
    rc_ring *ring = &rc_under(link.to)->ring;

    /* The writer has not heard the wish, so only the nap can wake the reader. */
    AWAIT(tw_poll(reader, NULL, 0, 0) == 0 && !rc_under(link.from)->ring.note_due);
    while (tw_arm(reader) != 0)
        continue;
    assert_true(list_linked(&ring->nap.node));
    ctx->countdown = 100;
    assert_ok(tw_send(link.from, text, 8, 0));
    sleep_until_readable(reader, link.to);
    assert_int_equal(rc_under(link.from)->ring.bells, 0);

    AWAIT(tw_arm(reader) == 0 && (ring->wish & 1) && ring->granted == ring->wish && !list_linked(&ring->nap.node));
    AWAIT(tw_arm(reader) == 0);
    assert_ok(tw_send(link.from, text, 8, 0));
    assert_int_equal(rc_under(link.from)->ring.bells, 1);
    sleep_until_readable(reader, link.to);

    AWAIT(tw_poll(reader, NULL, 0, 0) == 0 && !ring_rings_bells(&rc_under(link.from)->ring));
    tw_destroy(reader);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(spinning_links_post_no_receive_for_a_message_of_any_length),
        TEST(only_ends_that_both_want_it_on_a_card_that_promises_order_go_one_sided),
        TEST(a_stream_one_way_gets_its_credit_in_notes_on_the_smallest_ring),
        TEST(half_a_message_is_not_delivered),
        TEST(a_card_that_breaks_its_promise_tears_a_clear_message_and_ends_an_encrypted_link),
        TEST(a_peer_with_the_wrong_key_gets_no_ring),
        TEST(a_key_opens_no_other_ring_and_dies_with_its_connection),
        TEST(it_resumes_with_a_new_ring_and_fails_over_to_tcp),
        TEST(a_reader_naps_until_the_writer_rings_bells_and_stops_them_when_it_spins),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
