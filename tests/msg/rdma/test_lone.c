/* Lone messages on rdma://, which travel with no header, on the fake provider. */
#include <sched.h>

#include "fake/fake.h"
#include "msg/rdma/rc_fast.h"
#include "msg/session/stream.h"
#include "msg/support/links.h"

static tw_ctx *ctx;
static tw_link *near, *far;
static char text[2 * RC_SLOT_SIZE];

static rc_conn *rc_under(tw_link *link)
{
    return rc_of(stream_of(link)->conn);
}

static void join(const char *url)
{
    tw_link *listener;
    assert_ok(tw_listen(ctx, url, &listener));
    join_links(ctx, url, listener, &near, &far);
}

static int receive(tw_link *link, tw_msg *message)
{
    int result;
    WHILE_PATIENT((result = tw_recv(link, message, 0)) == -EAGAIN)
    {
        sched_yield();
    }
    return result;
}

static tw_msg expect(tw_link *link, const char *data, size_t len)
{
    tw_msg message;
    assert_ok(receive(link, &message));
    assert_int_equal(message.len, len);
    assert_int_equal((uintptr_t)message.data % 8, 0);
    assert_memory_equal(message.data, data, len);
    return message;
}

/* Out by tw_send, and back by tw_claim. */
static void round_trip(size_t len)
{
    void *room;
    const char *data = text + len % 61;
    assert_ok(tw_send(near, data, len, TW_WAIT));
    assert_int_equal(expect(far, data, len).seq, stat_of(near, "sent"));
    assert_ok(tw_claim(far, len, &room, TW_WAIT));
    memcpy(room, data + 1, len);
    assert_ok(tw_commit(far, len, 0));
    expect(near, data + 1, len);
}

static int set_up(void **state)
{
    (void)state;
    for (size_t at = 0; at < sizeof text; at++)
        text[at] = (char)(at * 7 + at / 256);
    fake_set_limits(fake_roomy);
    return tw_open("linger=10ms", &ctx);
}

static int tear_down(void **state)
{
    (void)state;
    fake_hold(false);
    tw_destroy(ctx);
    return fake_count().objects;
}

static void every_length_arrives_while_acknowledgements_fall_due(void **state)
{
    (void)state;
    join("rdma://192.0.2.1:7000?max_msg=2000&buffer=65536");
    for (size_t len = 0; len <= RC_SLOT_SIZE + 16; len++)
        round_trip(len);
}

static void only_the_message_is_sent(void **state)
{
    (void)state;
    enum { TRIPS = 100, LEN = 29 };
    join("rdma://192.0.2.1:7000");
    round_trip(LEN);
    fake_counts before = fake_count();
    for (int trip = 0; trip < TRIPS; trip++)
        round_trip(LEN);
    assert_int_equal(fake_count().sent_bytes - before.sent_bytes, 2 * TRIPS * LEN);
    assert_int_equal(stat_of(near, "rdma_copied_sends") + stat_of(far, "rdma_copied_sends"), 0);
    assert_int_equal(stat_of(near, "rdma_credit_sends") + stat_of(far, "rdma_credit_sends"), 0);
}

static void a_held_message_outlasts_later_ones_and_its_connection(void **state)
{
    (void)state;
    join("rdma://192.0.2.1:7000?resume=60s");
    round_trip(8);
    assert_ok(tw_send(near, text, 100, TW_WAIT));
    tw_msg held = expect(far, text, 100);
    for (size_t count = 1; count <= 2 * RC_DEPTH; count++)
        assert_ok(tw_send(near, text + count, 100, TW_WAIT));
    fake_break_pairs();
    WHILE_PATIENT(stat_of(far, "resumes") == 0)
    {
        tw_poll(ctx, NULL, 0, NS_PER_MS);
    }
    assert_memory_equal(held.data, text, 100);
    for (size_t count = 1; count <= 2 * RC_DEPTH; count++)
        expect(far, text + count, 100);
}

static void a_resume_has_its_own_copy_of_what_was_posted_from_the_callers_buffer(void **state)
{
    (void)state;
    char buffer[32];
    join("rdma://192.0.2.1:7000?resume=60s");
    round_trip(8);
    fake_hold(true);
    assert_ok(tw_send(near, memcpy(buffer, text, sizeof buffer), sizeof buffer, 0));
    memset(buffer, 0, sizeof buffer);
    fake_break_pairs();
    fake_hold(false);
    expect(far, text, sizeof buffer);
    assert_int_equal(stat_of(far, "resumes"), 1);
}

static void a_reader_of_bytes_gets_the_frame_in_pieces_of_any_size(void **state)
{
    (void)state;
    enum { LEN = 21, FRAME = 32 };
    join("rdma://192.0.2.1:7000");
    round_trip(8);
    conn *reader = stream_of(far)->conn;
    for (size_t piece = 1; piece <= FRAME; piece++) {
        char got[FRAME];
        assert_true(rc_send_lone(rc_under(near), text, LEN));
        size_t done = 0;
        WHILE_PATIENT(done < FRAME)
        {
            ssize_t size = reader->ops->read(reader, got + done, MIN(piece, FRAME - done));
            assert_ok(size);
            done += (size_t)size;
            sched_yield();
        }
        assert_memory_equal(got, (&(frame_header){LEN, FRAME_DATA}), sizeof(frame_header));
        assert_memory_equal(got + sizeof(frame_header), text, LEN);
    }
}

static void a_message_past_max_msg_ends_the_link(void **state)
{
    (void)state;
    join("rdma://192.0.2.1:7000?max_msg=64");
    round_trip(64);
    assert_true(rc_send_lone(rc_under(near), text, 65));
    assert_int_equal(receive(far, &(tw_msg){0}), -EPROTO);
    assert_error_has("65 bytes, past max_msg");
}

/* As if `count` more SENDs had gone from one to the other. It must keep each slot's place. */
static void age(rc_conn *from, rc_conn *to, uint32_t count)
{
    uint32_t *counts[] = {&from->rings.sends_posted, &from->rings.sends_signalled, &from->rings.sends_done,
                          &from->plain_sends_end,    &to->rings.receives_filled,   &to->rings.receives_read,
                          &to->plain_reads_end,      &to->rings.receives_reposted, &to->credit_announced};
    for (size_t at = 0; at < COUNT_OF(counts); at++)
        *counts[at] += count;
    from->rings.immediate += count << RC_KIND_BITS;
}

static void credit_flows_while_its_counts_wrap(void **state)
{
    (void)state;
    join("rdma://192.0.2.1:7000");
    round_trip(8);
    age(rc_under(near), rc_under(far), (UINT32_C(1) << (32 - RC_KIND_BITS)) - 2 * RC_DEPTH);
    age(rc_under(far), rc_under(near), UINT32_C(0) - 2 * RC_DEPTH);
    for (int trip = 0; trip < 4 * RC_DEPTH; trip++)
        round_trip(32);
    assert_int_equal(stat_of(near, "rdma_stalls") + stat_of(far, "rdma_stalls"), 0);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(every_length_arrives_while_acknowledgements_fall_due),
        TEST(only_the_message_is_sent),
        TEST(a_held_message_outlasts_later_ones_and_its_connection),
        TEST(a_resume_has_its_own_copy_of_what_was_posted_from_the_callers_buffer),
        TEST(a_reader_of_bytes_gets_the_frame_in_pieces_of_any_size),
        TEST(a_message_past_max_msg_ends_the_link),
        TEST(credit_flows_while_its_counts_wrap),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
