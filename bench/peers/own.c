/* The contenders in every race: Tickwire, through its shared library, and the plain ring. */
#include <stdio.h>
#include <tickwire/msg.h>

#include "bench/link_ring.h"
#include "bench/peers/race.h"

#define MUST(call) (LIKELY((call) == 0) ? (void)0 : errx(1, "%s: %s", #call, tw_last_error()))

static tw_ctx *ctx;
static tw_link *out, *in;
static plain_ring ring_out, ring_in;

static void open_context(void)
{
    RACE_CHECK(!ctx);
    MUST(tw_open("wait=spin", &ctx));
}

/* A handshake needs both ends to run, so neither leaves until it has heard the other. */
static void open_link(int side, const char *place, bool has_port)
{
    char url[128];
    tw_link *listener = NULL;
    int64_t port = 0;
    open_context();
    snprintf(url, sizeof url, has_port ? "%s:0" : "%s", place);
    if (side == 1) {
        MUST(tw_listen(ctx, url, &listener));
        MUST(has_port ? tw_stat(listener, "port", &port) : 0);
    }
    memcpy(&port, race_swap(&port, sizeof port), sizeof port);
    if (has_port)
        snprintf(url, sizeof url, "%s:%d", place, (int)port);
    MUST(side == 1 ? tw_accept(listener, &out, TW_WAIT) : tw_connect(ctx, url, &out));
    tw_close(listener);
    in = out;
    MUST(tw_send(out, NULL, 0, TW_WAIT));
    MUST(tw_recv(in, &(tw_msg){0}, TW_WAIT));
}

static void open_shm(int side, size_t size)
{
    char place[64];
    (void)size;
    snprintf(place, sizeof place, "shm://race.%d", race_id());
    open_link(side, place, false);
}

static void open_tcp(int side, size_t size)
{
    (void)size;
    open_link(side, "tcp://127.0.0.1", true);
}

/* A feed each way. Run it only in a network namespace of its own. */
static void open_udp(int side, size_t size)
{
    static const char *const urls[] = {"udp://239.77.0.1:7001?from=127.0.0.1", "udp://239.77.0.2:7002?from=127.0.0.1"};
    (void)size;
    open_context();
    MUST(tw_subscribe(ctx, urls[!side], &in));
    race_swap("", 0);
    MUST(tw_publish(ctx, urls[side], &out));
}

RACE_INLINE void link_send(const void *data, size_t size, bool more)
{
    MUST(tw_send(out, data, size, more ? TW_WAIT | TW_MORE : TW_WAIT));
}

RACE_INLINE void link_receive(size_t size, uint64_t number)
{
    tw_msg msg;
    (void)number;
    MUST(tw_recv(in, &msg, TW_WAIT));
    RACE_CHECK(msg.len == size);
    race_read(msg.data, size);
}

static void link_play(const race_round *round)
{
    race_play(round, link_send, link_receive);
}

static void link_close(void)
{
    tw_destroy(ctx);
}

static void ring_open(int side, size_t size)
{
    (void)size;
    ring_out.memory = race_ring_memory() + (side ? PLAIN_RING_BYTES : 0);
    ring_in.memory = race_ring_memory() + (side ? 0 : PLAIN_RING_BYTES);
}

RACE_INLINE void ring_send(const void *data, size_t size, bool more)
{
    (void)more;
    plain_ring_send(&ring_out, data, size);
}

RACE_INLINE void ring_receive(size_t size, uint64_t number)
{
    (void)number;
    const void *data = plain_ring_receive(&ring_in, size);
    RACE_CHECK(data);
    race_read(data, size);
}

static void ring_play(const race_round *round)
{
    RACE_CHECK(round->mode != RACE_STREAM); /* It has no flow control. */
    race_play(round, ring_send, ring_receive);
}

const race_contender race_own[] = {
    {"shm", open_shm, link_play, link_close},
    {"tcp", open_tcp, link_play, link_close},
    {"udp", open_udp, link_play, link_close},
    {"ring", ring_open, ring_play, NULL},
    {0},
};
