/* A shm link's life: meeting the peer, sharing the memory, watching the socket, and closing. */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "msg/mirror.h"
#include "msg/shm/rendezvous.h"
#include "msg/shm/shm_link.h"
#include "msg/tcp/socket_conn.h"

enum { WARM_BYTES = 8 << 20, CONNECTOR = 0, LISTENER = 1 };

ring_cursor shm_no_ring(void)
{
    static ring_slot nothing;
    return (ring_cursor){.memory = (char *)&nothing, .position = RING_START};
}

static void part_from_local(shm_link *self)
{
    if (self->local)
        self->local->local = NULL;
    self->local = NULL;
    list_remove(&self->end.peer_node);
}

void shm_end(shm_link *self, int ending)
{
    if (self->ending)
        return;
    endpoint_keep_reason(&self->end);
    self->ending = ending;
    self->unusual = true;
    self->limit = self->send_lease = self->claimed = 0;
    part_from_local(self);
    dialer_stop(&self->dialer);
    ctx_timer_cancel(&self->timer);
    ctx_source_close(self->end.link.ctx, &self->socket);
    link_activate(&self->end.link);
}

static void take_signal(shm_link *self, bool hung_up)
{
    shm_signalled(self);
    if (atomic_load(&self->peer->reader) == SHM_CLOSED)
        shm_end(self, error_set(-EPIPE, "the peer closed the link"));
    else if (hung_up)
        shm_end(self, error_set(-ECONNRESET, "the peer died, or hung up without closing the link"));
}

/* A full socket already holds a wake-up, and a broken one is noticed by its reader. */
void shm_signal(shm_link *self)
{
    if (self->local) {
        take_signal(self->local, false);
    } else if (!self->ending) {
        self->wakeups++;
        send(self->socket.fd, "", 1, MSG_NOSIGNAL);
    }
}

static void pulse_fire(ctx_timer *timer, int64_t now_ns)
{
    shm_link *self = CONTAINER_OF(timer, shm_link, timer);
    uint64_t pulse = atomic_load_explicit(&self->peer->pulse, memory_order_relaxed);
    atomic_fetch_add_explicit(&self->own->pulse, 1, memory_order_relaxed);
    if (pulse != self->peer_pulse)
        self->heard_ns = now_ns - self->terms.heartbeat_ns;
    self->peer_pulse = pulse;
    ctx_timer_set(self->end.link.ctx, timer, now_ns + self->terms.heartbeat_ns);
    int64_t timeout_ns = self->terms.peer_timeout_ns;
    if (timeout_ns && !self->local && now_ns - self->heard_ns >= MAX(timeout_ns, 2 * self->terms.heartbeat_ns))
        shm_end(self, error_set(-ETIMEDOUT, "the peer was silent for peer_timeout="));
}

static size_t memory_size(const link_terms *terms)
{
    return SHM_SIDES_SIZE + 2 * (size_t)terms->ring_size;
}

static int map_memory(int fd, int own_side, size_t ring_size, link_memory *out)
{
    out->ring_size = ring_size;
    out->words_size = 2 * sizeof(shm_side);
    for (int side = CONNECTOR; side <= LISTENER; side++)
        TRY(mirror_map(fd, SHM_SIDES_SIZE + (size_t)side * ring_size, ring_size,
                       side == own_side ? PROT_READ | PROT_WRITE : PROT_READ, WARM_BYTES, &out->rings[side]));
    void *sides = mmap(NULL, out->words_size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE, fd, 0);
    if (sides == MAP_FAILED)
        return error_errno("cannot map the link's memory");
    out->words = sides;
    return 0;
}

int shm_link_make_memory(const link_terms *terms, link_memory *out)
{
    int fd = mirror_create(memory_size(terms));
    TRY(fd);
    out->fd = fd;
    int result = map_memory(fd, LISTENER, terms->ring_size, out);
    if (result < 0)
        link_memory_release(NULL, out);
    return result;
}

static ring_cursor start_of_ring(const link_memory *memory, int side)
{
    return (ring_cursor){.memory = memory->rings[side], .mask = memory->ring_size - 1, .position = RING_START};
}

static void come_up(shm_link *self, int side)
{
    shm_side *sides = self->end.memory.words;
    self->out.at = start_of_ring(&self->end.memory, side);
    self->own = &sides[side];
    self->peer = &sides[!side];
    self->in = start_of_ring(&self->end.memory, !side);
    self->max_msg = self->terms.max_msg;
    self->limit = RING_START + terms_window(&self->terms);
    self->return_at = RING_START + terms_batch(&self->terms);
    self->fences = !self->terms.peer_spins;
    self->heard_ns = clock_now_ns();
    self->timer.fire = pulse_fire;
    ctx_timer_set(self->end.link.ctx, &self->timer, self->terms.heartbeat_ns ? self->heard_ns : INT64_MAX);
    link_activate(&self->end.link);
}

static void join_if_local(shm_link *self)
{
    endpoint *found = endpoint_find(self->end.link.ctx, true, self->dialer.hello.session_id);
    if (!found)
        return;
    self->local = shm_of(&found->link);
    self->local->local = self;
    self->fences = self->local->fences = false;
    list_remove(&found->peer_node);
}

static int receive_memory(shm_link *self)
{
    char mark;
    int fd = rendezvous_receive(self->socket.fd, &mark, sizeof mark);
    TRY(fd);
    int result = mirror_check(fd, memory_size(&self->terms));
    if (result == 0 && (result = map_memory(fd, CONNECTOR, self->terms.ring_size, &self->end.memory)) == 0) {
        come_up(self, CONNECTOR);
        join_if_local(self);
    }
    close(fd);
    return result;
}

static void socket_ready(ctx_source *source, unsigned events)
{
    (void)events;
    shm_link *self = CONTAINER_OF(source, shm_link, socket);
    if (self->own) {
        char signals[256];
        ssize_t got = recv(source->fd, signals, sizeof signals, 0);
        take_signal(self, got == 0 || (got < 0 && errno != EAGAIN && errno != EINTR));
        return;
    }
    int result = receive_memory(self);
    if (result < 0 && result != -EAGAIN)
        shm_end(self, result);
}

static int take_socket(shm_link *self, greeting *agreed)
{
    int fd = socket_conn_release(agreed->conn);
    agreed->conn = NULL;
    self->terms = handshake_terms(&agreed->handshake);
    self->socket.ready = socket_ready;
    int result = ctx_source_add(self->end.link.ctx, &self->socket, fd, POLLIN);
    if (result < 0)
        close(fd);
    return result;
}

static void dial_refused(dialer *dial, int code)
{
    shm_end(CONTAINER_OF(dial, shm_link, dialer), code);
}

static void dial_answered(dialer *dial)
{
    int result = take_socket(CONTAINER_OF(dial, shm_link, dialer), &dial->greeting);
    if (result < 0)
        dial_refused(dial, result);
    ctx_hurry(dial->link->ctx);
}

static void connect_expire(ctx_timer *timer, int64_t now_ns)
{
    (void)now_ns;
    shm_link *self = CONTAINER_OF(timer, shm_link, timer);
    shm_end(self, dialer_timed_out(&self->dialer));
}

void shm_close(tw_link *link)
{
    shm_link *self = shm_of(link);
    if (self->own && !self->ending)
        shm_say_goodbye(self);
    shm_end(self, -EPIPE);
    link_memory_release(link->ctx, &self->end.memory);
    free(self);
}

static int shm_create(tw_ctx *ctx, const msg_url *url, shm_link **out)
{
    shm_link *self = *out = aligned_alloc(alignof(shm_link), sizeof *self);
    if (!self)
        return error_set(-ENOMEM, "not enough memory for a link");
    memset(self, 0, sizeof *self);
    self->in = shm_no_ring();
    self->end.memory = NO_LINK_MEMORY;
    link_init(&self->end.link, &shm_ops, ctx, url);
    return 0;
}

int shm_link_connect(tw_ctx *ctx, const msg_url *url, const hello *own, tw_link **out)
{
    shm_link *self;
    TRY(shm_create(ctx, url, &self));
    tw_link *link = &self->end.link;
    self->dialer = (dialer){
        .link = link, .address = &link->url.address, .hello = *own, .answered = dial_answered, .refused = dial_refused};
    self->timer.fire = connect_expire;
    ctx_timer_set(ctx, &self->timer, deadline_after(clock_now_ns(), url->options.connect_timeout_ns));
    int result = dialer_start(&self->dialer);
    if (result < 0)
        tw_close(link);
    else
        *out = link;
    return result;
}

static int share_memory(shm_link *self, greeting *agreed)
{
    TRY(take_socket(self, agreed));
    TRY(greeting_take_memory(agreed, shm_link_make_memory, &self->end.memory));
    come_up(self, LISTENER);
    int result = rendezvous_send(self->socket.fd, self->end.memory.fd, "", 1);
    close(self->end.memory.fd);
    self->end.memory.fd = -1;
    return result;
}

int shm_link_adopt(tw_ctx *ctx, const msg_url *url, greeting *agreed, endpoint **out)
{
    shm_link *self;
    TRY(shm_create(ctx, url, &self));
    int result = share_memory(self, agreed);
    if (result < 0) {
        tw_close(&self->end.link);
        return result;
    }
    endpoint_register(&self->end, agreed);
    *out = &self->end;
    return 0;
}

static int unix_connect(tw_ctx *ctx, const url_address *address, const msg_options *options, conn **out)
{
    (void)options;
    int fd = rendezvous_connect("link", url_name(address));
    return fd < 0 ? fd : socket_conn_open(ctx, fd, TW_SHM, false, out);
}

static int unix_listen(tw_ctx *ctx, const url_address *address, const msg_options *options, conn_acceptor **out)
{
    (void)options;
    int fd = rendezvous_listen("link", url_name(address));
    return fd < 0 ? fd : socket_acceptor_open(ctx, fd, TW_SHM, rendezvous_accept, out);
}

const conn_transport shm_transport = {.connect = unix_connect, .listen = unix_listen};
