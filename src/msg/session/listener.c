/* A listener: takes connections, bounds their handshakes in number and time, and queues the links that result. */
#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/error.h"
#include "msg/session/endpoint.h"

enum { QUEUE_MAX = 1024, TAKEN_PER_TURN = 64 };

/* With the backlog full, a handshake this old makes way, so that idle connections cannot lock others out. */
#define EVICT_AFTER_NS (100 * NS_PER_MS)

typedef struct {
    tw_link link;
    list_node queue, visitors;
    conn_acceptor *acceptors[PATH_COUNT];
    int64_t queued, half_open, accepted, refused;
    int error; /* for the next tw_accept */
    char why[SENTENCE_SIZE];
} listener;

/* A connection that has not finished its handshake. */
typedef struct {
    listener *listener;
    list_node node;
    ctx_timer timer;
    int64_t arrived_ns;
    greeting greeting;
} visitor;

static listener *listener_of(tw_link *link)
{
    return CONTAINER_OF(link, listener, link);
}

static void listener_fail(listener *self, int code)
{
    self->error = code;
    sentence_save(self->why);
    link_activate(&self->link);
}

static void visitor_free(visitor *self)
{
    self->listener->half_open--;
    self->listener->refused += self->greeting.conn != NULL;
    greeting_drop(&self->greeting);
    ctx_timer_cancel(&self->timer);
    list_remove(&self->node);
    free(self);
}

static void visitor_expire(ctx_timer *timer, int64_t now_ns)
{
    (void)now_ns;
    visitor_free(CONTAINER_OF(timer, visitor, timer));
}

/* A session may come back through any listener of its context, but only under the key and name that it began with. */
static endpoint *visitor_session(visitor *self)
{
    const tw_link *link = &self->listener->link;
    if (link->url.address.transport == TW_SHM)
        return NULL;
    endpoint *known = endpoint_find(link->ctx, false, self->greeting.handshake.peer.session_id);
    if (!known)
        return NULL;
    const msg_options *first = &known->link.url.options, *now = &link->url.options;
    bool same = sodium_memcmp(first->key, now->key, KEY_SIZE) == 0 && first->keyring == now->keyring &&
                strcmp(first->name, self->greeting.handshake.peer.name) == 0;
    return same ? known : NULL;
}

static int visitor_judge(visitor *self)
{
    handshake *shake = &self->greeting.handshake;
    verdict decision = visitor_session(self) ? VERDICT_KNOWN : shake->peer.resuming ? VERDICT_UNKNOWN : VERDICT_NEW;
    if (decision == VERDICT_NEW && self->listener->queued >= QUEUE_MAX)
        return -ENOBUFS;
    bool is_shm = self->listener->link.url.address.transport == TW_SHM;
    if (decision == VERDICT_NEW)
        TRY(greeting_prepare(&self->greeting, is_shm ? shm_link_make_memory : stream_link_make_memory));
    handshake_judge(shake, decision);
    return greeting_advance(&self->greeting);
}

static void visitor_admit(visitor *self)
{
    listener *owner = self->listener;
    tw_link *link = &owner->link;
    endpoint *end;
    if (self->greeting.handshake.verdict == VERDICT_KNOWN) {
        if ((end = visitor_session(self)))
            stream_link_offer(end, &self->greeting);
        return;
    }
    msg_url url = link->url;
    memcpy(url.options.name, self->greeting.handshake.peer.name, sizeof url.options.name);
    memcpy(url.options.name_key, self->greeting.handshake.name_key, sizeof url.options.name_key);
    memcpy(url.options.peer, self->greeting.handshake.peer_address, sizeof url.options.peer);
    int result =
        (url.address.transport == TW_SHM ? shm_link_adopt : stream_link_adopt)(link->ctx, &url, &self->greeting, &end);
    if (result < 0) {
        if (result != -EPIPE && result != -ECONNRESET)
            listener_fail(owner, result);
        return;
    }
    list_remove(&end->link.node); /* The listener owns it until it is accepted. */
    list_append(&owner->queue, &end->queued);
    owner->queued++;
    link_activate(link);
}

static void visitor_run(ctx_task *task)
{
    visitor *self = CONTAINER_OF(greeting_of(task), visitor, greeting);
    int result = greeting_advance(&self->greeting);
    if (result == 0 && self->greeting.handshake.state == HANDSHAKE_JUDGING)
        result = visitor_judge(self);
    if (result == 0)
        visitor_admit(self);
    else if (conn_error_is_local(result))
        listener_fail(self->listener, result);
    if (result != -EAGAIN)
        visitor_free(self);
}

static void listener_greet(listener *self, conn *connection)
{
    const msg_options *options = &self->link.url.options;
    int64_t now_ns = clock_now_ns();
    if (self->half_open >= options->backlog) {
        visitor *oldest = CONTAINER_OF(self->visitors.next, visitor, node);
        if (now_ns - oldest->arrived_ns >= EVICT_AFTER_NS)
            visitor_free(CONTAINER_OF(list_pop(&self->visitors), visitor, node));
    }
    visitor *guest = self->half_open < options->backlog ? calloc(1, sizeof *guest) : NULL;
    if (!guest) {
        self->refused++;
        conn_close(connection);
        return;
    }
    *guest = (visitor){.listener = self, .timer.fire = visitor_expire, .arrived_ns = now_ns};
    list_append(&self->visitors, &guest->node);
    self->half_open++;
    ctx_timer_set(self->link.ctx, &guest->timer, now_ns + options->handshake_timeout_ns);
    greeting_start(&guest->greeting, connection, true, hello_from_options(options), options, visitor_run);
}

static void acceptor_run(ctx_task *task)
{
    conn_acceptor *acceptor = CONTAINER_OF(task, conn_acceptor, task);
    for (int i = 0; i < TAKEN_PER_TURN; i++) {
        conn *connection;
        int result = acceptor->accept(acceptor, &connection);
        if (result == -EAGAIN)
            return;
        if (result < 0)
            listener_fail(acceptor->owner, result);
        else
            listener_greet(acceptor->owner, connection);
    }
    conn_acceptor_notify(acceptor);
}

static int listener_accept(tw_link *link, tw_link **out)
{
    listener *self = listener_of(link);
    list_node *node = list_pop(&self->queue);
    if (node) {
        *out = &CONTAINER_OF(node, endpoint, queued)->link;
        list_append(&link->ctx->links, &(*out)->node);
        self->queued--;
        self->accepted++;
        return 0;
    }
    int code = self->error;
    if (LIKELY(!code))
        return -EAGAIN;
    self->error = 0;
    return error_set(code, "%s: %s", link->url.address.text, self->why);
}

static uint32_t listener_ready(tw_link *link, uint32_t wanted)
{
    (void)wanted;
    return listener_of(link)->queued || listener_of(link)->error ? TW_READ : 0;
}

static int listener_stat(tw_link *link, const char *key, int64_t *value)
{
    const listener *self = listener_of(link);
    const link_stat rows[] = {
        {"port", self->acceptors[0]->port}, {"alt_port", self->acceptors[1] ? self->acceptors[1]->port : 0},
        {"half_open", self->half_open},     {"queued", self->queued},
        {"accepted", self->accepted},       {"refused", self->refused},
    };
    return link_stat_find(rows, COUNT_OF(rows), key, value);
}

static void listener_close(tw_link *link)
{
    listener *self = listener_of(link);
    list_node *node;
    while ((node = list_pop(&self->visitors)))
        visitor_free(CONTAINER_OF(node, visitor, node));
    while ((node = list_pop(&self->queue)))
        tw_close(&CONTAINER_OF(node, endpoint, queued)->link);
    for (int path = 0; path < PATH_COUNT && self->acceptors[path]; path++) {
        ctx_task_cancel(&self->acceptors[path]->task);
        self->acceptors[path]->close(self->acceptors[path]);
    }
    free(self);
}

static const link_ops listener_ops = {
    .recv = link_cannot_recv,
    .send = link_cannot_send,
    .claim = link_cannot_claim,
    .commit = link_cannot_commit,
    .accept = listener_accept,
    .ready = listener_ready,
    .stat = listener_stat,
    .close = listener_close,
};

static int listener_bind(listener *self, int path, const url_address *address)
{
    conn_acceptor *acceptor;
    TRY(transport_find(address->transport)->listen(self->link.ctx, address, &self->link.url.options, &acceptor));
    acceptor->task.run = acceptor_run;
    acceptor->owner = self;
    self->acceptors[path] = acceptor;
    return 0;
}

/* So that sentences name the port that was given in place of 0. */
static void name_bound_port(url_address *address, uint16_t port)
{
    char *colon = strrchr(address->text, ':');
    if (address->transport != TW_SHM)
        snprintf(colon, sizeof address->text - (size_t)(colon - address->text), ":%u", port);
}

int endpoint_listen(tw_ctx *ctx, const msg_url *url, tw_link **out)
{
    TRY(endpoint_check_url(url));
    listener *self = calloc(1, sizeof *self);
    if (!self)
        return error_set(-ENOMEM, "not enough memory for a listener");
    list_init(&self->queue);
    list_init(&self->visitors);
    link_init(&self->link, &listener_ops, ctx, url);
    int result = listener_bind(self, 0, &url->address);
    if (result == 0 && url->options.alt.transport && (result = listener_bind(self, 1, &url->options.alt)) < 0)
        error_write_prefix("alt=%s", url->options.alt.text);
    if (result < 0) {
        tw_close(&self->link);
        return result;
    }
    name_bound_port(&self->link.url.address, self->acceptors[0]->port);
    ctx_hurry(ctx); /* Connectors may have been waiting for it. */
    *out = &self->link;
    return 0;
}
