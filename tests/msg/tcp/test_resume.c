/* Real TCP links through relays that reset or silence them. Everything runs in one thread. */
#include "bench/resume_relay.h"
#include "msg/support/links.h"

typedef struct {
    tw_ctx *ctx;
    tw_link *link;
    uint64_t sent, received;
    int ending;
} side;

static side client, server;
static tw_link *listener;
static relay relays[2];
static char server_url[256];

static void turn(void)
{
    for (int i = 0; i < 2; i++)
        relay_turn(&relays[i]);
    assert_ok(tw_poll(client.ctx, NULL, 0, 0));
    assert_ok(tw_poll(server.ctx, NULL, 0, 0));
    if (!server.link)
        tw_accept(listener, &server.link, 0);
}

static void exchange(side *self, uint64_t up_to)
{
    tw_msg msg;
    int result;
    for (int burst = 0; burst < 40 && self->sent < up_to; burst++)
        self->sent +=
            pattern_send(self->link, pattern_size(self->sent + 1), self->sent + 1, burst % 8 ? TW_MORE : 0) == 0;
    tw_flush(self->link);
    while ((result = tw_recv(self->link, &msg, 0)) == 0) {
        self->received++;
        assert_true(pattern_matches(&msg, pattern_size(self->received), self->received));
    }
    self->ending = result == -EAGAIN ? 0 : result;
}

/* Leaves messages in flight both ways. */
static void stream_on(uint64_t count)
{
    uint64_t goal = MAX(client.received, server.received) + count;
    WHILE_PATIENT(client.received < goal || server.received < goal)
    {
        turn();
        exchange(&client, UINT64_MAX);
        exchange(&server, UINT64_MAX);
        assert_ok(client.ending);
        assert_ok(server.ending);
    }
}

static void expect_all_delivered(void)
{
    WHILE_PATIENT(client.received < server.sent || server.received < client.sent)
    {
        turn();
        exchange(&client, 0);
        exchange(&server, 0);
    }
    tw_link *another;
    assert_int_equal(tw_accept(listener, &another, 0), -EAGAIN);
}

static void expect_ending(side *self, int ending)
{
    WHILE_PATIENT(!self->ending)
    {
        turn();
        exchange(self, 0);
    }
    assert_int_equal(self->ending, ending);
}

static void prepare(const char *query)
{
    client = server = (side){0};
    assert_ok(tw_open("linger=0&connect_timeout=forever", &client.ctx));
    assert_ok(tw_open("linger=0", &server.ctx));
    listener = listen_anywhere(server.ctx, TW_TCP, query, server_url);
    for (int i = 0; i < 2; i++)
        assert_ok(relay_open(&relays[i], (uint16_t)stat_of(listener, "port")));
}

static void connect_client(const char *query, bool with_alt)
{
    char url[512];
    int length = snprintf(url, sizeof url, "tcp://127.0.0.1:%u?%s", relays[0].port, query);
    if (with_alt)
        snprintf(url + length, sizeof url - (size_t)length, "&alt=tcp://127.0.0.1:%u", relays[1].port);
    assert_ok(tw_connect(client.ctx, url, &client.link));
    WHILE_PATIENT(!server.link || !stat_of(client.link, "up"))
    {
        turn();
    }
}

static void begin(const char *query, bool with_alt)
{
    prepare(query);
    connect_client(query, with_alt);
}

static void wait_for_stat(tw_link *link, const char *key, int64_t value)
{
    WHILE_PATIENT(stat_of(link, key) != value)
    {
        turn();
    }
}

static int tear_down(void **state)
{
    (void)state;
    tw_destroy(client.ctx);
    tw_destroy(server.ctx);
    for (int i = 0; i < 2; i++)
        relay_close(&relays[i]);
    return 0;
}

static void cut_connections_lose_repeat_and_reorder_nothing(void **state)
{
    (void)state;
    char query[200];
    snprintf(query, sizeof query, "resume=100s&max_msg=1K&key_file=%s", test_file("key", "0123456789abcdef", 16));
    begin(query, false);
    for (int cut = 0; cut < 60; cut++) {
        /* Some cuts fall within the handshake of the resume before. */
        if (cut % 3 == 0)
            stream_on(1000);
        for (int turns = 0; turns < cut % 13; turns++)
            turn();
        relay_reset(&relays[0]);
    }
    expect_all_delivered();
    assert_true(stat_of(client.link, "resumes") >= 19);
}

static void a_cut_without_resume_is_reported_at_both_ends(void **state)
{
    (void)state;
    begin("", false);
    stream_on(100);
    relay_reset(&relays[0]);
    expect_ending(&client, -ECONNRESET);
    expect_ending(&server, -ECONNRESET);
}

static void a_silent_path_is_noticed_and_resumed_within_bounded_memory(void **state)
{
    (void)state;
    begin("resume=100s&peer_timeout=100ms", false);
    stream_on(100);
    relay_silence(&relays[0]);
    for (int i = 0; i < 200; i++)
        exchange(&client, UINT64_MAX);
    wait_for_stat(client.link, "connected", 0);
    assert_int_equal(tw_send(client.link, (char[300]){0}, 300, 0), -EAGAIN);
    assert_in_range(stat_of(client.link, "unacknowledged"), 1, stat_of(client.link, "buffer"));
    turn();
    relays[0].silent = false;
    stream_on(5000);
    expect_all_delivered();
}

static void heartbeats_keep_an_idle_link_and_a_full_one_alive(void **state)
{
    (void)state;
    prepare("");
    connect_client("peer_timeout=1s", false);
    for (uint64_t seq = 1; pattern_send(server.link, pattern_size(seq), seq, 0) == 0; seq++)
        server.sent++;
    for (int64_t until_ns = clock_now_ns() + 1500 * NS_PER_MS; clock_now_ns() < until_ns; clock_sleep_ns(NS_PER_MS))
        turn();
    stream_on(5000);
}

static void a_link_ends_when_resume_runs_out(void **state)
{
    (void)state;
    begin("resume=50ms", false);
    relay_close(&relays[0]);
    expect_ending(&client, -ETIMEDOUT);
    assert_error_has("resume=");
    expect_ending(&server, -ETIMEDOUT);
}

static void a_restarted_peer_is_never_resumed(void **state)
{
    (void)state;
    begin("resume=100s", false);
    stream_on(100);
    relay_silence(&relays[0]); /* So that its close is not heard. */
    tw_destroy(server.ctx);
    server = (side){0};
    assert_ok(tw_open(NULL, &server.ctx));
    assert_ok(tw_listen(server.ctx, server_url, &listener));
    relays[0].silent = false;
    relay_reset(&relays[0]);
    expect_ending(&client, -ECONNRESET);
    assert_error_has("restarted");
    assert_null(server.link);
}

static void a_session_cannot_be_resumed_under_another_key(void **state)
{
    (void)state;
    char query[200], url[256];
    snprintf(query, sizeof query, "resume=100s&key_file=%s", test_file("key", "0123456789abcdef", 16));
    begin(query, false);
    relays[0].target_port = (uint16_t)stat_of(listen_anywhere(server.ctx, TW_TCP, "", url), "port");
    relay_reset(&relays[0]);
    expect_ending(&client, -EACCES);
}

static void a_close_survives_a_cut(void **state)
{
    (void)state;
    prepare("");
    connect_client("resume=100s&linger=100s", false);
    relay_silence(&relays[0]);
    exchange(&client, 40);
    tw_close(client.link);
    relays[0].silent = false;
    relay_reset(&relays[0]);
    expect_ending(&server, -EPIPE);
    assert_int_equal(server.received, 40);
}

static void the_standby_takes_over_and_the_switch_is_reported(void **state)
{
    (void)state;
    begin("resume=100s", true);
    wait_for_stat(client.link, "path", 0);
    for (int path = 0; path < 2; path++) {
        stream_on(500);
        wait_for_stat(client.link, "standby", 1);
        int64_t switches = stat_of(client.link, "switches"), accepted = stat_of(listener, "accepted");
        /* No new connection can be made, so only the one that stands by can do it. */
        relays[0].silent = relays[1].silent = true;
        relay_reset(&relays[path]);
        wait_for_stat(client.link, "path", !path);
        assert_int_equal(stat_of(server.link, "path"), !path);
        assert_int_equal(stat_of(client.link, "switches"), switches + 1);
        assert_int_equal(stat_of(listener, "accepted"), accepted);

        tw_event event;
        assert_ok(tw_watch(client.link, TW_SWITCHED, 0));
        assert_int_equal(tw_poll(client.ctx, &event, 1, 0), 1);
        assert_int_equal(event.events, TW_SWITCHED);
        assert_int_equal(tw_poll(client.ctx, &event, 1, 0), 0);
        relays[0].silent = relays[1].silent = false;
        relay_reset(&relays[path]);
    }
    expect_all_delivered();
}

static void a_link_that_began_on_alt_moves_to_the_first_address(void **state)
{
    (void)state;
    prepare("");
    relay_silence(&relays[0]);
    connect_client("resume=100s", true);
    assert_int_equal(stat_of(client.link, "path"), 1);
    stream_on(500);
    relays[0].silent = false;
    relay_reset(&relays[0]);
    wait_for_stat(client.link, "path", 0);
    expect_all_delivered();
}

int main(void)
{
#define TEST(name) cmocka_unit_test_teardown(name, tear_down)
    const struct CMUnitTest tests[] = {
        TEST(cut_connections_lose_repeat_and_reorder_nothing),
        TEST(a_cut_without_resume_is_reported_at_both_ends),
        TEST(a_silent_path_is_noticed_and_resumed_within_bounded_memory),
        TEST(heartbeats_keep_an_idle_link_and_a_full_one_alive),
        TEST(a_link_ends_when_resume_runs_out),
        TEST(a_restarted_peer_is_never_resumed),
        TEST(a_session_cannot_be_resumed_under_another_key),
        TEST(a_close_survives_a_cut),
        TEST(the_standby_takes_over_and_the_switch_is_reported),
        TEST(a_link_that_began_on_alt_moves_to_the_first_address),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
