/* Numbered messages over rdma://, for a test whose context is called `ctx`. */
#pragma once

#include "await.h"
#include "fake/fake.h"

static tw_ctx *ctx;

/* Numbered messages in one direction. */
typedef struct {
    tw_link *from, *to;
    uint64_t sent, received;
} flow;

static inline int64_t stat_of(tw_link *link, const char *key)
{
    int64_t value = -1;
    assert_ok(tw_stat(link, key, &value));
    return value;
}

static inline size_t size_of(uint64_t number)
{
    return sizeof number * (1 + number * 37 % 100);
}

static inline void flow_send(flow *self, uint64_t total)
{
    for (uint64_t words[100]; self->sent < total; self->sent++) {
        for (size_t at = 0; at < COUNT_OF(words); at++)
            words[at] = self->sent;
        int result = tw_send(self->from, words, size_of(self->sent), 0);
        if (result == -EAGAIN)
            return;
        assert_ok(result);
    }
}

/* Gives whether `total` messages have arrived, each once and in order. */
static inline bool flow_reaches(flow *self, uint64_t total)
{
    tw_msg message;
    int result;
    flow_send(self, total);
    for (; (result = tw_recv(self->to, &message, 0)) != -EAGAIN; self->received++) {
        assert_ok(result);
        assert_int_equal(message.len, size_of(self->received));
        assert_int_equal(((const uint64_t *)message.data)[message.len / 8 - 1], self->received);
    }
    return self->received >= total;
}

static inline flow connect_to(tw_link *listener, const char *url)
{
    flow self = {0};
    assert_ok(tw_connect(ctx, url, &self.from));
    AWAIT(tw_accept(listener, &self.to, 0) == 0);
    AWAIT(flow_reaches(&self, 1));
    return self;
}

static inline flow open_link(const char *url)
{
    tw_link *listener;
    assert_ok(tw_listen(ctx, url, &listener));
    return connect_to(listener, url);
}
