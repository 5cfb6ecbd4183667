/* What the tests of real feeds share: numbered messages whose every byte can be checked, and patient waits. */
#pragma once

#include "base/clock.h"
#include "base/random.h"
#include "support/test.h"
#include "tickwire/msg.h"

#define PATIENCE_NS (60 * NS_PER_S)

static inline void fill_message(uint8_t *bytes, size_t length, uint64_t seq)
{
    for (size_t i = 0; i < length; i++)
        bytes[i] = (uint8_t)(seq * 31 + i + (seq >> 8));
}

static inline bool is_message(const tw_msg *msg)
{
    for (size_t i = 0; i < msg->len; i++)
        if (((const uint8_t *)msg->data)[i] != (uint8_t)(msg->seq * 31 + i + (msg->seq >> 8)))
            return false;
    return (uintptr_t)msg->data % 8 == 0;
}

static inline int64_t stat_of(tw_link *link, const char *key)
{
    int64_t value = -1;
    assert_ok(tw_stat(link, key, &value));
    return value;
}

static inline void send_numbered(tw_link *link, size_t count, size_t length, unsigned flags)
{
    static _Thread_local uint8_t bytes[1 << 16];
    for (uint64_t seq = (uint64_t)stat_of(link, "sent") + 1; count-- > 0; seq++) {
        fill_message(bytes, length, seq);
        assert_ok(tw_send(link, bytes, length, flags | TW_WAIT));
    }
}

static inline void expect_numbered(tw_link *link, uint64_t first, uint64_t last)
{
    for (uint64_t seq = first; seq <= last; seq++) {
        tw_msg msg;
        assert_ok(tw_recv(link, &msg, TW_WAIT));
        assert_int_equal(msg.seq, seq);
        assert_true(is_message(&msg));
    }
}

static inline void expect_result(tw_link *link, int result)
{
    tw_msg msg;
    assert_int_equal(tw_recv(link, &msg, result == -EAGAIN ? 0 : TW_WAIT), result);
}

/* Runs the context until the counter has the value. */
static inline void await_stat(tw_ctx *ctx, tw_link *link, const char *key, int64_t value)
{
    for (int64_t end_ns = clock_now_ns() + PATIENCE_NS; stat_of(link, key) != value && clock_now_ns() < end_ns;)
        tw_poll(ctx, NULL, 0, NS_PER_MS);
    assert_int_equal(stat_of(link, key), value);
}

static inline int open_context(void **state)
{
    return tw_open("timeout=60s", (tw_ctx **)state);
}

static inline int close_context(void **state)
{
    tw_destroy(*state);
    return 0;
}

#define feed_test(function) cmocka_unit_test_setup_teardown(function, open_context, close_context)
