/* A stream link's life: connecting, losing a connection, resuming on either path, and lingering after a close. */
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "msg/mirror.h"
#include "msg/session/stream.h"

enum { READS_PER_TURN = 16, WARM_BYTES = 8 << 10, WARM_RESUME_BYTES = 256 << 10 };

/* The head start of the first address over alt=. */
#define ALT_DELAY_NS (100 * NS_PER_MS)

static void drop_connection(stream *self)
{
    conn_close(self->conn);
    self->conn = NULL;
}

static void path_drop_spare(stream_path *path)
{
    conn_close(path->spare);
    path->spare = NULL;
    path->attach_received = 0;
}

static void drop_everything(stream *self)
{
    drop_connection(self);
    list_remove(&self->end.peer_node);
    for (int i = 0; i < PATH_COUNT; i++) {
        dialer_stop(&self->paths[i].dialer);
        path_drop_spare(&self->paths[i]);
    }
}

static void stream_free(stream *self)
{
    drop_everything(self);
    ctx_timer_cancel(&self->timer);
    list_remove(&self->end.link.node);
    link_memory_release(self->end.link.ctx, &self->end.memory);
    free(self);
}

static void lose_connection(stream *self, int cause)
{
    session_lost(&self->session, cause == -ETIMEDOUT || cause == -EPROTO ? cause : -ECONNRESET, clock_now_ns());
    if (self->session.ending)
        endpoint_keep_reason(&self->end);
    drop_connection(self);
    ctx_hurry(self->end.link.ctx);
}

void stream_after_read(stream *self, ssize_t result)
{
    session *state = &self->session;
    if (result < 0)
        lose_connection(self, (int)result);
    if (result < 0 || state->ending || state->resumes != self->reported_resumes)
        stream_settle(self);
    else if (!state->plain)
        stream_write(self);
    link_activate(&self->end.link);
}

static void choose_calls(stream *self)
{
    if (!self->closed)
        self->end.link.ops = stream_ops_for(self->conn);
}

static void connection_run(ctx_task *task)
{
    stream *self = conn_owner(task);
    int reads = 0;
    while (reads < READS_PER_TURN && stream_read(self))
        reads++;
    if (reads == READS_PER_TURN && self->conn)
        conn_notify(self->conn);
    /* A TW_MORE batch that is still being filled stays where it is. */
    if (!list_linked(&self->end.link.unflushed) || self->session.sent != self->session.burst_end)
        stream_write(self);
    choose_calls(self);
    link_activate(&self->end.link);
}

static void use_spare(stream *self, stream_path *path)
{
    drop_connection(self);
    self->conn = path->spare;
    self->path = (int)(path - self->paths);
    path->spare = NULL;
    path->attach_received = 0;
    conn_own(self->conn, self, connection_run);
    ctx_hurry(self->end.link.ctx);
}

/* Nothing comes on a spare connection but the connector's ATTACH, or a hang-up. */
static void spare_run(ctx_task *task)
{
    stream_path *path = conn_owner(task);
    stream *self = path->stream;
    ssize_t size = 1;
    while (size > 0 && path->attach_received < sizeof path->attach) {
        size = conn_read(path->spare, (char *)&path->attach + path->attach_received,
                         sizeof path->attach - path->attach_received);
        path->attach_received += (size_t)MAX(size, 0);
    }
    if (size == 0)
        return;
    if (size > 0 && !self->connector && session_accept_attach(&self->session, &path->attach, clock_now_ns()))
        use_spare(self, path);
    else
        path_drop_spare(path);
    stream_settle(self);
}

static void path_keep_spare(stream_path *path, greeting *agreed)
{
    path_drop_spare(path);
    path->spare = greeting_hand_over(agreed, path, spare_run);
}

static void attach_if_needed(stream *self)
{
    if (self->wants_first_path && self->paths[0].spare) {
        self->wants_first_path = false;
        session_lost(&self->session, -ECONNRESET, clock_now_ns());
        drop_connection(self);
    }
    stream_path *path = &self->paths[!self->paths[0].spare];
    if (!self->conn && path->spare) {
        use_spare(self, path);
        session_attach(&self->session, clock_now_ns());
    }
}

/* Every path but the one in use is dialled: urgently if there is no connection, and otherwise to stand by. */
static void dial_idle_paths(stream *self)
{
    for (int i = 0; i < PATH_COUNT; i++) {
        dialer *dial = &self->paths[i].dialer;
        bool idle = dial->address && !self->paths[i].spare && !(self->conn && self->path == i);
        bool leisurely = self->conn != NULL;
        if (idle && (!dial->running || dial->leisurely != leisurely || !dial->hello.resuming)) {
            dial->hello.resuming = true;
            dialer_start_later(dial, 0, leisurely);
        }
    }
}

static void report_resume(stream *self)
{
    self->reported_resumes = self->session.resumes;
    self->switches += self->path != self->reported_path;
    self->reported_path = self->path;
    self->transport = self->conn ? self->conn->transport : self->transport;
    self->end.link.notices |= TW_SWITCHED;
}

void stream_settle(stream *self)
{
    session *state = &self->session;
    if (state->ending) {
        endpoint_keep_reason(&self->end);
        if (state->ending == -EPIPE)
            stream_write(self);
        session_lost(state, state->ending, 0);
        drop_everything(self);
        self->deadline_ns = self->closed ? 0 : INT64_MAX;
    } else if (self->connector && state->terms.resume_ns) {
        attach_if_needed(self);
        dial_idle_paths(self);
    }
    if (state->resumes != self->reported_resumes)
        report_resume(self);
    choose_calls(self);
    stream_write(self);
    ctx_timer_set(self->end.link.ctx, &self->timer, MIN(self->deadline_ns, session_deadline_ns(state)));
    link_activate(&self->end.link);
}

static void timer_fire(ctx_timer *timer, int64_t now_ns)
{
    stream *self = CONTAINER_OF(timer, stream, timer);
    if (now_ns >= self->deadline_ns && self->closed) {
        stream_free(self);
        return;
    }
    if (now_ns >= self->deadline_ns) {
        session_end(&self->session, dialer_timed_out(&self->paths[0].dialer));
    } else {
        stream_read(self); /* What waited through a pause of this thread is not silence. */
        if (session_tick(&self->session, now_ns) < 0)
            lose_connection(self, -ETIMEDOUT);
    }
    stream_settle(self);
}

int stream_link_make_memory(const link_terms *terms, link_memory *out)
{
    size_t size = out->ring_size = terms->ring_size;
    char **tx = &out->rings[0], **rx = &out->rings[1];
    int fd = mirror_create(2 * size);
    TRY(fd);
    /* Only a ring that keeps messages for a resume is used all the way round by a link that keeps up. */
    int result = mirror_map(fd, 0, size, PROT_READ | PROT_WRITE, terms->resume_ns ? WARM_RESUME_BYTES : WARM_BYTES, tx);
    if (result == 0 && (result = mirror_map(fd, size, size, PROT_READ | PROT_WRITE, WARM_BYTES, rx)) < 0)
        link_memory_release(NULL, out);
    close(fd);
    return result;
}

static int come_up(stream *self, greeting *agreed, int path)
{
    link_terms terms = handshake_terms(&agreed->handshake);
    link_memory *memory = &self->end.memory;
    TRY(greeting_take_memory(agreed, stream_link_make_memory, memory));
    session_start(&self->session, &terms, memory->rings[0], memory->rings[1], clock_now_ns());
    self->deadline_ns = INT64_MAX;
    self->path = self->reported_path = path;
    self->transport = agreed->conn->transport;
    self->wants_first_path = self->connector && path != 0;
    if (agreed->handshake.verdict == VERDICT_NEW) {
        self->conn = greeting_hand_over(agreed, self, connection_run);
        return 0;
    }
    /* An earlier attempt made the session, and its answer was lost. */
    session_lost(&self->session, error_set(-ECONNRESET, "the first connection was lost"), clock_now_ns());
    path_keep_spare(&self->paths[path], agreed);
    return 0;
}

static void path_answered(dialer *dial)
{
    stream_path *path = CONTAINER_OF(dial, stream_path, dialer);
    stream *self = path->stream;
    int index = (int)(path - self->paths), result;
    path->refused = false;
    if (self->session.generation)
        path_keep_spare(path, &dial->greeting);
    else if ((result = come_up(self, &dial->greeting, index)) < 0)
        session_end(&self->session, result);
    else
        dialer_stop(&self->paths[!index].dialer);
    stream_settle(self);
}

/*
 * One path's refusal ends the link only if no other may yet work; the first address speaks for the peer. During a
 * resume only the peer can refuse, since a local fault such as a card that is being reset may pass.
 */
static void path_refused(dialer *dial, int code)
{
    stream_path *path = CONTAINER_OF(dial, stream_path, dialer);
    stream *self = path->stream;
    const stream_path *other = &self->paths[path == self->paths];
    if (self->session.generation && code != -ESRCH && code != -EACCES && code != -EPROTO)
        return;
    path->refused = true;
    bool decisive = path == self->paths && (code == -ESRCH || !self->session.generation);
    if (self->conn || (!decisive && other->dialer.address && !other->refused))
        return;
    session_end(&self->session, code == -ESRCH ? -ECONNRESET : code);
    stream_settle(self);
}

static int stream_create(tw_ctx *ctx, const msg_url *url, stream **out)
{
    stream *self = *out = calloc(1, sizeof *self);
    if (!self)
        return error_set(-ENOMEM, "not enough memory for a link");
    link_init(&self->end.link, stream_ops_for(NULL), ctx, url);
    self->end.memory = NO_LINK_MEMORY;
    self->transport = url->address.transport;
    self->timer.fire = timer_fire;
    for (int i = 0; i < PATH_COUNT; i++)
        self->paths[i].stream = self;
    return 0;
}

int stream_link_connect(tw_ctx *ctx, const msg_url *url, const hello *own, tw_link **out)
{
    stream *self;
    TRY(stream_create(ctx, url, &self));
    tw_link *link = &self->end.link;
    self->connector = true;
    for (int i = 0; i < (url->options.alt.transport ? 2 : 1); i++) {
        self->paths[i].dialer = (dialer){.link = link,
                                         .address = i ? &link->url.options.alt : &link->url.address,
                                         .hello = *own,
                                         .answered = path_answered,
                                         .refused = path_refused};
        self->paths[i].dialer.hello.path = (uint8_t)i;
    }
    int result = dialer_start(&self->paths[0].dialer);
    if (result < 0) {
        stream_free(self);
        return result;
    }
    if (url->options.alt.transport)
        dialer_start_later(&self->paths[1].dialer, ALT_DELAY_NS, false);
    self->deadline_ns = deadline_after(clock_now_ns(), url->options.connect_timeout_ns);
    stream_settle(self);
    *out = link;
    return 0;
}

int stream_link_adopt(tw_ctx *ctx, const msg_url *url, greeting *agreed, endpoint **out)
{
    stream *self;
    TRY(stream_create(ctx, url, &self));
    int result = come_up(self, agreed, agreed->handshake.peer.path);
    if (result < 0) {
        stream_free(self);
        return result;
    }
    if (self->session.terms.resume_ns)
        endpoint_register(&self->end, agreed);
    stream_settle(self);
    *out = &self->end;
    return 0;
}

void stream_link_offer(endpoint *known, greeting *agreed)
{
    path_keep_spare(&stream_of(&known->link)->paths[agreed->handshake.peer.path], agreed);
}

/* For tw_destroy, which has closed the listeners: only a connector could still get a new connection. */
static int lingering_shutdown(tw_link *link)
{
    stream *self = stream_of(link);
    const session *state = &self->session;
    if (state->ending)
        return 0;
    if (state->state != SESSION_ATTACHED)
        return self->connector && state->acked != state->head ? -EAGAIN : 0;
    return session_has_output(state) || !self->conn->ops->drained(self->conn) ? -EAGAIN : 0;
}

static void lingering_close(tw_link *link)
{
    stream_free(stream_of(link));
}

/* Hanging up at once could discard what is on its way, so the link stays until the peer answers the CLOSE. */
void stream_close(tw_link *link)
{
    static const link_ops lingering_ops = {.shutdown = lingering_shutdown, .close = lingering_close};
    stream *self = stream_of(link);
    if (!self->session.generation || self->session.ending) {
        stream_free(self);
        return;
    }
    link->ops = &lingering_ops;
    list_append(&link->ctx->lingering, &link->node);
    self->closed = true;
    self->deadline_ns = clock_now_ns() + link->url.options.linger_ns;
    session_finish(&self->session, FRAME_CLOSE);
    stream_settle(self);
}
