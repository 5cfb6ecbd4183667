/* The ring and the link between two threads. ThreadSanitizer follows addresses, so the ring here is mapped once. */
#include <pthread.h>
#include <sched.h>
#include <stdalign.h>

#include "msg/shm/ring.h"
#include "msg/support/links.h"

enum { RING_SIZE = 4096, RECORD_MAX = 512, MESSAGES = 100000, TRIPS = 5000 };

static alignas(CACHE_LINE) char memory[RING_SIZE + RECORD_MAX];
static _Atomic uint64_t taken = RING_START;

static void flush_if_open(ring_writer *writer)
{
    if (writer->held)
        ring_flush(writer);
}

static void *write_all(void *unused)
{
    (void)unused;
    ring_writer writer = {.at = {memory, RING_SIZE - 1, RING_START}};
    for (uint64_t seq = 1; seq <= MESSAGES; seq++) {
        while (writer.at.position + 2 * RECORD_MAX > atomic_load_explicit(&taken, memory_order_acquire) + RING_SIZE) {
            flush_if_open(&writer);
            sched_yield();
        }
        size_t len = pattern_size(seq);
        pattern_fill(ring_payload(&writer.at), len, seq);
        if (writer.held)
            writer.at.position = ring_append(writer.at, len, seq % 2 ? RING_PACKED : RING_PADDED);
        else if (seq % 3)
            writer.at.position = ring_publish(writer.at, len);
        else
            ring_open_batch(&writer, len);
        if (seq % 7 == 0)
            flush_if_open(&writer);
    }
    flush_if_open(&writer);
    ring_end(&writer);
    return NULL;
}

static void a_reader_sees_each_record_whole(void **state)
{
    (void)state;
    pthread_t writer;
    ring_cursor in = {memory, RING_SIZE - 1, RING_START};
    assert_int_equal(pthread_create(&writer, NULL, write_all, NULL), 0);
    for (uint64_t seq = 1, header; seq <= MESSAGES + 1; seq++) {
        while (!ring_peek(&in, &header))
            sched_yield();
        tw_msg msg = {ring_payload(&in), ring_length(header), seq};
        assert_true(seq > MESSAGES ? msg.len == RING_END : pattern_matches(&msg, pattern_size(seq), seq));
        ring_skip(&in, header);
        atomic_store_explicit(&taken, in.position, memory_order_release);
    }
    pthread_join(writer, NULL);
}

/* Each word of the first lap's payload is the header that the second lap will want in that place. */
static void a_payload_that_looks_like_headers_is_not_taken_for_them(void **state)
{
    (void)state;
    for (int batched = 0; batched < 2; batched++) {
        ring_writer writer = {.at = {memory, RING_SIZE - 1, RING_START + RING_SIZE}};
        ring_cursor in = writer.at;
        for (uint64_t position = in.position; position < in.position + RING_SIZE; position += 8)
            atomic_store(ring_slot_at(&in, position), ring_header(position, 1, RING_PACKED));
        for (uint64_t len = 0, header; len < 40; len++) {
            if (batched) {
                ring_open_batch(&writer, len);
                ring_flush(&writer);
            } else {
                writer.at.position = ring_publish(writer.at, len);
            }
            assert_true(ring_peek(&in, &header) && ring_length(header) == len);
            ring_skip(&in, header);
            assert_false(ring_peek(&in, &header));
        }
    }
}

/* The writer touches the lines after each long message. The ring is kept full, so those come up to the held message. */
static void getting_ready_for_a_long_message_harms_none_that_is_held_or_unread(void **state)
{
    (void)state;
    enum { LONGEST = 20000, COUNT = 2000 };
    tw_ctx *contexts[2];
    tw_link *near, *far;
    char url[256];
    for (int i = 0; i < 2; i++)
        assert_ok(tw_open(NULL, &contexts[i]));
    tw_link *listener = listen_anywhere(contexts[1], TW_SHM, "max_msg=20000", url);
    join_links(contexts[0], url, listener, &near, &far);
    assert_ok(pattern_send(near, LONGEST - 1, 1, 0));
    for (uint64_t sent = 1, seq = 1; seq <= COUNT; seq++) {
        tw_msg msg;
        assert_ok(tw_recv(far, &msg, 0));
        while (pattern_send(near, LONGEST - (sent + 1) % 700, sent + 1, 0) == 0)
            sent++;
        assert_true(pattern_matches(&msg, LONGEST - seq % 700, seq));
    }
    for (int i = 0; i < 2; i++)
        tw_destroy(contexts[i]);
}

static void *echo(void *link)
{
    tw_msg msg;
    while (tw_recv(link, &msg, TW_WAIT) == 0 && tw_send(link, msg.data, msg.len, TW_WAIT) == 0)
        ;
    return NULL;
}

/* Spins about as long as a reply takes, so that falling asleep keeps racing with the message. */
static void links_between_threads_sleep_and_wake(void **state)
{
    (void)state;
    tw_ctx *contexts[2];
    tw_link *near, *far;
    char url[256];
    pthread_t thread;
    for (int i = 0; i < 2; i++)
        assert_ok(tw_open("spin=300ns&timeout=60s", &contexts[i]));
    tw_link *listener = listen_anywhere(contexts[1], TW_SHM, "", url);
    join_links(contexts[0], url, listener, &near, &far);
    assert_int_equal(pthread_create(&thread, NULL, echo, far), 0);
    for (uint64_t seq = 1; seq <= TRIPS; seq++) {
        tw_msg msg;
        assert_ok(pattern_send(near, pattern_size(seq), seq, TW_WAIT));
        assert_ok(tw_recv(near, &msg, TW_WAIT));
        assert_true(pattern_matches(&msg, pattern_size(seq), seq));
    }
    assert_ok(tw_wake(contexts[1]));
    pthread_join(thread, NULL);
    for (int i = 0; i < 2; i++)
        tw_destroy(contexts[i]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_reader_sees_each_record_whole),
        cmocka_unit_test(a_payload_that_looks_like_headers_is_not_taken_for_them),
        cmocka_unit_test(getting_ready_for_a_long_message_harms_none_that_is_held_or_unread),
        cmocka_unit_test(links_between_threads_sleep_and_wake),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
