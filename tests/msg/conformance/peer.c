/* The roles that a peer plays. Only those that misbehave look beneath the public API. */
#include "peer.h"

#include <stdio.h>

#include "base/clock.h"
#include "base/error.h"
#include "msg/session/stream.h"
#include "msg/shm/shm_link.h"
#include "msg/support/pattern.h"

enum { GARBAGE_SIZE = 200 };

static int expect_end(tw_link *link, int ending)
{
    tw_msg msg;
    int result = tw_recv(link, &msg, TW_WAIT);
    return result == ending ? 0 : error_wrap(-EPROTO, "expected the ending %d, and got %d", ending, result);
}

static int echo_after(tw_link *link, int64_t pause_ns)
{
    tw_msg msg;
    int result;
    while ((result = tw_recv(link, &msg, TW_WAIT)) == 0) {
        if (pause_ns)
            clock_sleep_ns(pause_ns);
        TRY(tw_send(link, msg.data, msg.len, TW_WAIT));
    }
    return result == -EPIPE ? 0 : result;
}

static int echo(tw_link *link, int64_t count)
{
    (void)count;
    return echo_after(link, 0);
}

static int slow_echo(tw_link *link, int64_t count)
{
    (void)count;
    return echo_after(link, 10 * NS_PER_MS);
}

static int sink(tw_link *link, int64_t count)
{
    TRY(tw_send(link, "ready", 5, TW_WAIT));
    for (uint64_t seq = 1; seq <= (uint64_t)count; seq++) {
        tw_msg msg;
        TRY(tw_recv(link, &msg, TW_WAIT));
        if (!pattern_matches(&msg, pattern_size(seq), seq))
            return error_set(-EBADMSG, "message %llu is wrong", (unsigned long long)seq);
    }
    return expect_end(link, -EPIPE);
}

static int source(tw_link *link, int64_t count)
{
    for (uint64_t seq = 1; seq <= (uint64_t)count; seq++)
        TRY(pattern_send(link, pattern_size(seq), seq, TW_WAIT | (seq % 100 < 90 ? TW_MORE : 0)));
    return 0;
}

/* Housekeeping may send a batch in parts. It is held off, so that whoever has the first message has them all. */
static int source_hang(tw_link *link, int64_t count)
{
    void *room;
    TRY(tw_claim(link, 0, &room, TW_WAIT));
    for (uint64_t seq = 1; seq <= (uint64_t)count; seq++) {
        link->ctx->countdown = 100;
        TRY(pattern_send(link, pattern_size(seq), seq, TW_MORE));
        clock_sleep_ns(2 * NS_PER_MS); /* as long as a busy machine might take */
    }
    TRY(tw_flush(link));
    return expect_end(link, 0);
}

static int write_garbage(conn *connection, uint64_t seed)
{
    char bytes[GARBAGE_SIZE];
    pattern_fill(bytes, sizeof bytes, seed);
    return (int)conn_write(connection, bytes, sizeof bytes);
}

static int garbage(tw_link *link, int64_t seed)
{
    tw_msg go;
    TRY(source(link, 1));
    TRY(tw_flush(link));
    TRY(tw_recv(link, &go, TW_WAIT));
    if (link->url.address.transport == TW_SHM) {
        ring_cursor *at = &shm_of(link)->out.at;
        uint64_t length = MAX_MSG_DEFAULT + 1 + random_mix((uint64_t)seed) % MAX_MSG_LIMIT;
        atomic_store(ring_slot_at(at, at->position), ring_header(at->position, length, (uint64_t)seed % 64));
        shm_signal(shm_of(link));
    } else {
        TRY(write_garbage(stream_of(link)->conn, (uint64_t)seed));
    }
    return expect_end(link, -ECONNRESET);
}

static int expect_error(tw_link *link, int64_t number)
{
    return expect_end(link, (int)-number);
}

static int stranger(tw_ctx *ctx, const peer_request *request)
{
    msg_url url;
    conn *connection;
    TRY(url_parse(request->url, USE_LINK, &options_default, &url));
    TRY(transport_find(url.address.transport)->connect(ctx, &url.address, &url.options, &connection));
    int64_t deadline_ns = clock_now_ns() + url.options.timeout_ns;
    ssize_t written = 0, answer = 0;
    for (char byte; answer == 0 && clock_now_ns() < deadline_ns; tw_poll(ctx, NULL, 0, NS_PER_MS)) {
        if (written == 0)
            written = write_garbage(connection, (uint64_t)request->count);
        answer = connection->ops->read(connection, &byte, 1);
    }
    conn_close(connection);
    return written > 0 && answer < 0 ? 0 : error_set(-EPROTO, "the listener did not hang up on garbage");
}

static int play(tw_ctx *ctx, const peer_request *request)
{
    static int (*const roles[ROLE_COUNT])(tw_link * link, int64_t count) = {
        [ROLE_ECHO] = echo,
        [ROLE_SINK] = sink,
        [ROLE_SOURCE] = source,
        [ROLE_SOURCE_HANG] = source_hang,
        [ROLE_SLOW_ECHO] = slow_echo,
        [ROLE_GARBAGE] = garbage,
        [ROLE_EXPECT_ERROR] = expect_error,
    };
    if (request->role < 0 || request->role >= ROLE_COUNT)
        return error_set(-EINVAL, "there is no role %d", request->role);
    if (request->role == ROLE_STRANGER)
        return stranger(ctx, request);
    tw_link *link;
    TRY(tw_connect(ctx, request->url, &link));
    return roles[request->role](link, request->count);
}

int peer_play(const peer_request *request)
{
    tw_ctx *ctx;
    int result = tw_open(request->context, &ctx);
    if (result == 0)
        result = play(ctx, request);
    if (result < 0)
        fprintf(stderr, "peer: %s (%d)\n", tw_last_error(), result);
    tw_destroy(ctx);
    return result < 0;
}
