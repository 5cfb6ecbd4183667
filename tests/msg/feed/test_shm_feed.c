#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "msg/feed/broadcast.h"
#include "msg/feed/feed_test.h"
#include "msg/link.h"
#include "msg/mirror.h"
#include "msg/shm/rendezvous.h"

static char name[32];

static tw_link *open_feed(int (*opener)(tw_ctx *, const char *, tw_link **), tw_ctx *ctx, const char *query)
{
    char url[128];
    tw_link *link = NULL;
    snprintf(url, sizeof url, "shm://%s?%s", name, query);
    assert_ok(opener(ctx, url, &link));
    return link;
}

static void every_size_arrives_whole_round_a_small_ring(void **state)
{
    tw_link *publisher = open_feed(tw_publish, *state, "buffer=64K"), *subscriber = open_feed(tw_subscribe, *state, "");
    size_t max_msg = (size_t)stat_of(publisher, "max_msg");
    for (size_t length = 0; length <= max_msg; length++) {
        tw_msg msg;
        send_numbered(publisher, 1, length, 0);
        assert_ok(tw_recv(subscriber, &msg, TW_WAIT));
        assert_true(msg.len == length && msg.seq == length + 1 && is_message(&msg));
    }
    expect_result(subscriber, -EAGAIN);
    void *room;
    assert_int_equal(tw_claim(publisher, max_msg + 1, &room, 0), -EMSGSIZE);
    assert_int_equal(tw_commit(publisher, 0, 0), -EINVAL);
    assert_ok(tw_shutdown(publisher, 0));
    assert_int_equal(tw_send(publisher, "", 0, 0), -EPIPE);
}

static void an_early_subscriber_gets_all_of_each_short_lived_publisher(void **state)
{
    tw_link *subscriber = open_feed(tw_subscribe, *state, "");
    assert_int_equal(stat_of(subscriber, "up"), 0);
    for (size_t life = 0; life < 3; life++) {
        tw_link *publisher = open_feed(tw_publish, *state, life == 1 ? "max_msg=1M" : "");
        assert_int_equal(stat_of(publisher, "subscribers"), 1);
        send_numbered(publisher, life == 0 ? 65536 : 5, 112, 0);
        tw_close(publisher);
    }
    expect_numbered(subscriber, 1, 65536);
    for (int restart = 0; restart < 2; restart++) {
        expect_result(subscriber, -ESTALE);
        expect_numbered(subscriber, 1, 5);
    }
    await_stat(*state, subscriber, "up", 0);
    expect_result(subscriber, -EAGAIN);
    assert_int_equal(stat_of(subscriber, "restarts"), 2);
}

static void a_late_subscriber_starts_at_the_live_edge_and_is_counted(void **state)
{
    tw_link *publisher = open_feed(tw_publish, *state, "history=1K"), *second = NULL;
    send_numbered(publisher, 10, 8, 0);
    tw_link *subscriber = open_feed(tw_subscribe, *state, "wait=sleep");
    tw_event event;
    assert_ok(tw_watch(subscriber, TW_WRITE, 7));
    assert_int_equal(tw_poll(*state, &event, 1, PATIENCE_NS), 1);
    assert_int_equal(stat_of(subscriber, "up"), 1);
    assert_int_equal(stat_of(publisher, "subscribers"), 1);
    send_numbered(publisher, 2, 8, 0);
    expect_numbered(subscriber, 11, 12);
    tw_close(subscriber);
    await_stat(*state, publisher, "subscribers", 0);
    assert_int_equal(tw_publish(*state, publisher->url.address.text, &second), -EADDRINUSE);
    assert_error_has("already has a publisher");
}

static void only_the_slow_subscriber_sees_a_gap_and_its_lag_is_a_counter(void **state)
{
    tw_link *fast = open_feed(tw_subscribe, *state, ""), *slow = open_feed(tw_subscribe, *state, "");
    tw_link *publisher = open_feed(tw_publish, *state, "buffer=64K");
    await_stat(*state, slow, "up", 1);
    for (uint64_t seq = 1; seq <= 5000; seq++) {
        send_numbered(publisher, 1, seq % 200, 0);
        expect_numbered(fast, seq, seq);
    }
    assert_int_equal(stat_of(slow, "lag"), 5000);
    expect_result(slow, -EOVERFLOW);
    assert_in_range(stat_of(slow, "lost"), 4000, 4999);
    expect_numbered(slow, (uint64_t)stat_of(slow, "lost") + 1, 5000);
    assert_true(stat_of(slow, "gaps") == 1 && stat_of(slow, "lag") == 0 && stat_of(fast, "gaps") == 0);
}

/* Two claims at the end of a stride leave the ring's newest landing place on a slot that is never written. */
static void a_lapped_subscriber_hears_the_publisher_after_one_that_died_in_a_claim(void **state)
{
    tw_link *subscriber = open_feed(tw_subscribe, *state, ""), *publisher = open_feed(tw_publish, *state, "buffer=64K");
    await_stat(*state, subscriber, "up", 1);
    void *room;
    tw_msg msg;
    send_numbered(publisher, 2 * (64 << 10) / broadcast_record_bytes(8) - 1, 8, 0);
    assert_ok(tw_claim(publisher, 100, &room, 0));
    assert_ok(tw_claim(publisher, (size_t)stat_of(publisher, "max_msg"), &room, 0));
    tw_close(publisher);
    await_stat(*state, subscriber, "up", 0);
    expect_result(subscriber, -EOVERFLOW);
    assert_int_equal(tw_recv(subscriber, &msg, 0), -EAGAIN);

    send_numbered(open_feed(tw_publish, *state, ""), 1, 8, 0);
    expect_result(subscriber, -ESTALE);
    expect_numbered(subscriber, 1, 1);
}

static void a_sleeper_is_woken_through_its_descriptor(void **state)
{
    tw_ctx *other = NULL;
    assert_ok(tw_open(NULL, &other));
    tw_link *subscriber = open_feed(tw_subscribe, *state, ""), *publisher = open_feed(tw_publish, other, "history=1K");
    struct pollfd sleeper = {.fd = tw_fd(*state), .events = POLLIN};
    await_stat(*state, subscriber, "up", 1);
    assert_ok(tw_watch(subscriber, TW_READ, 0));
    for (uint64_t seq = 1; seq <= 4; seq++) {
        assert_ok(tw_arm(*state));
        assert_int_equal(poll(&sleeper, 1, 0), 0);
        send_numbered(publisher, 1, 8, seq % 2 ? TW_MORE : 0);
        assert_ok(seq % 2 ? tw_flush(publisher) : 0);
        assert_int_equal(poll(&sleeper, 1, 0), 1);
        assert_int_equal(tw_arm(*state), -EAGAIN);
        expect_numbered(subscriber, seq, seq);
    }
    tw_destroy(other);
}

static void a_killed_publisher_is_noticed_after_its_last_message(void **state)
{
    tw_link *subscriber = open_feed(tw_subscribe, *state, "");
    pid_t child = fork();
    if (child == 0) {
        tw_ctx *ctx = NULL;
        assert_ok(tw_open(NULL, &ctx));
        send_numbered(open_feed(tw_publish, ctx, "history=1K"), 100, 40, TW_MORE);
        raise(SIGKILL);
    }
    expect_numbered(subscriber, 1, 100);
    assert_int_equal(waitpid(child, NULL, 0), child);
    await_stat(*state, subscriber, "up", 0);
    send_numbered(open_feed(tw_publish, *state, "history=1K"), 1, 40, 0);
    expect_result(subscriber, -ESTALE);
    expect_numbered(subscriber, 1, 1);
}

/* The race, held still: the first record's header is intact, and its payload is being overwritten. */
static void a_record_that_is_being_overwritten_is_not_delivered(void **state)
{
    tw_link *subscriber = open_feed(tw_subscribe, *state, ""), *publisher = open_feed(tw_publish, *state, "buffer=64K");
    void *room = NULL;
    send_numbered(publisher, 1020, 8, 0);
    assert_ok(tw_claim(publisher, 1000, &room, 0));
    assert_non_null(room);
    memset((char *)room + 4 * CACHE_LINE, 0xee, 8);
    expect_result(subscriber, -EOVERFLOW);
}

enum { RACE_MESSAGES = 300000 };

static void *publish_flat_out(void *unused)
{
    tw_ctx *ctx = NULL;
    assert_ok(tw_open(NULL, &ctx));
    tw_link *publisher = open_feed(tw_publish, ctx, "buffer=64K");
    for (uint64_t seq = 1; seq <= RACE_MESSAGES; seq++)
        send_numbered(publisher, 1, random_mix(seq) % 300, 0);
    tw_destroy(ctx);
    return unused;
}

static void a_reader_that_is_being_lapped_never_sees_a_torn_message(void **state)
{
    tw_link *subscriber = open_feed(tw_subscribe, *state, "wait=sleep");
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, publish_flat_out, NULL), 0);
    bool gap = false;
    for (uint64_t last = 0; last < RACE_MESSAGES;) {
        tw_msg msg;
        int result = tw_recv(subscriber, &msg, TW_WAIT);
        assert_true(result == 0 || (result == -EOVERFLOW && !gap));
        if (result == 0) {
            assert_true(gap ? msg.seq > last + 1 : msg.seq == last + 1);
            assert_true(msg.len == random_mix(msg.seq) % 300 && is_message(&msg) && is_message(&msg));
            last = msg.seq;
        }
        gap = result != 0;
    }
    pthread_join(thread, NULL);
    assert_int_equal(stat_of(subscriber, "received") + stat_of(subscriber, "lost"), RACE_MESSAGES);
}

static void a_broken_publisher_is_an_error_on_that_link_alone(void **state)
{
    enum { RING = 64 << 10 };
    const broadcast_hello hellos[] = {
        {.magic = 1, .ring_bytes = RING},
        {.magic = BROADCAST_MAGIC, .ring_bytes = 2 * RING},
        {.magic = BROADCAST_MAGIC, .ring_bytes = RING, .max_msg = RING},
        {.magic = BROADCAST_MAGIC, .ring_bytes = RING, .max_msg = 8, .salt = 99}, /* and no record is stamped */
    };
    for (size_t i = 0; i < COUNT_OF(hellos); i++) {
        char space[BROADCAST_SPACE_MAX];
        tw_link *subscriber = open_feed(tw_subscribe, *state, "");
        int socket = rendezvous_connect(broadcast_seat_space(space, 0), name);
        int memory = mirror_create(BROADCAST_CONTROL_BYTES + RING);
        assert_ok(rendezvous_send(socket, memory, &hellos[i], sizeof hellos[i]));
        expect_result(subscriber, -EPROTO);
        expect_result(subscriber, -EPROTO);
        close(socket);
        close(memory);
        tw_close(subscriber);
    }
}

static void the_limit_on_subscribers_is_stated(void **state)
{
    tw_link *last = NULL, *refused = NULL;
    for (int i = 0; i < BROADCAST_SUBSCRIBERS_MAX; i++)
        last = open_feed(tw_subscribe, *state, "");
    assert_int_equal(tw_subscribe(*state, last->url.address.text, &refused), -EUSERS);
    assert_error_has("256 subscribers");
    send_numbered(open_feed(tw_publish, *state, "buffer=64K"), 1, 8, 0);
    expect_numbered(last, 1, 1);
}

int main(void)
{
    snprintf(name, sizeof name, "feed-test-%d", getpid());
    const struct CMUnitTest tests[] = {
        feed_test(every_size_arrives_whole_round_a_small_ring),
        feed_test(an_early_subscriber_gets_all_of_each_short_lived_publisher),
        feed_test(a_late_subscriber_starts_at_the_live_edge_and_is_counted),
        feed_test(only_the_slow_subscriber_sees_a_gap_and_its_lag_is_a_counter),
        feed_test(a_lapped_subscriber_hears_the_publisher_after_one_that_died_in_a_claim),
        feed_test(a_sleeper_is_woken_through_its_descriptor),
        feed_test(a_killed_publisher_is_noticed_after_its_last_message),
        feed_test(a_record_that_is_being_overwritten_is_not_delivered),
        feed_test(a_reader_that_is_being_lapped_never_sees_a_torn_message),
        feed_test(a_broken_publisher_is_an_error_on_that_link_alone),
        feed_test(the_limit_on_subscribers_is_stated),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
