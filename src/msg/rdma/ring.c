/* A connection's ring: exposing it, the notes about it, and sleeping on it. rc.c moves its data. */
#include <string.h>

#include "base/clock.h"
#include "base/error.h"
#include "msg/rdma/rc.h"

#define NAP_FIRST_NS (50 * NS_PER_US)
#define NAP_LONGEST_NS NS_PER_MS
/* A reader that has polled for this long since it last slept does without bells again. */
#define AWAKE_NS NS_PER_MS
enum { POLLS_AROUND_A_SLEEP = 16 };

static void ring_owe_note(rc_conn *self)
{
    self->ring.note_due = true;
    rc_settle(self);
}

static void context_take_ring(errand *job)
{
    rc_conn *self = CONTAINER_OF(job, rc_conn, ring.exposing);
    const struct ibv_mr *exposed = self->ring.exposed;
    if (self->rings.closed || !exposed)
        return;
    self->ring.trailers = (const char *)exposed->addr + RING_PIECE_MAX;
    self->ring.mask = (uint32_t)(exposed->length / RING_SLOT_SIZE) - 1;
    ring_owe_note(self);
}

/* With no promise of order, or no memory to lock, the connection goes on with SENDs. */
static void control_expose(errand *job)
{
    rc_conn *self = CONTAINER_OF(job, rc_conn, ring.exposing);
    if (self->rings.made.error)
        return;
    self->ring.exposed =
        pair_expose(&self->rings, (size_t)MIN(self->rings.receive_depth, RING_SLOTS_MAX) * RING_SLOT_SIZE);
    errand_post(&self->rings.poller->news, job, context_take_ring);
}

void ring_offer(rc_conn *self)
{
    if (self->offers_ring && self->peer_offers_ring)
        control_post(&self->ring.exposing, control_expose);
}

ring_note ring_make_note(rc_conn *self)
{
    rc_ring *ring = &self->ring;
    ring->note_due = false;
    ring->reported = ring->read;
    if (ring->peer_mask && !ring->writing) {
        ring->writing = true;
        conn_notify(&self->base);
    }
    return (ring_note){.address = (uintptr_t)ring->exposed->addr,
                       .key = ring->exposed->rkey,
                       .slots = ring->mask + 1,
                       .read = ring->read,
                       .wish = ring->wish,
                       .granted = ring->peer_wish,
                       .writing = ring->writing};
}

static void ring_on_poll(poller_watch *watch)
{
    rc_conn *self = CONTAINER_OF(watch, rc_conn, ring.watch);
    rc_ring *ring = &self->ring;
    if (ring_peek(ring, &(ring_trailer){0}))
        conn_notify(&self->base);
    if (LIKELY(!(ring->wish & 1)))
        return;
    if (++ring->polls_awake <= POLLS_AROUND_A_SLEEP) {
        ring->awake_ns = self->base.ctx->now_ns;
    } else if (self->base.ctx->now_ns - ring->awake_ns > AWAKE_NS && ring->polls_awake > 2 * POLLS_AROUND_A_SLEEP) {
        ring->wish++;
        ring_owe_note(self);
    }
}

/* A WRITE that the peer posts before it hears the wish wakes nobody. Once the grant is here, all those have landed. */
static void ring_on_arm(poller_watch *watch)
{
    rc_conn *self = CONTAINER_OF(watch, rc_conn, ring.watch);
    rc_ring *ring = &self->ring;
    ring->polls_awake = 0;
    if (!(ring->wish & 1)) {
        ring->wish++;
        ring->nap_ns = NAP_FIRST_NS;
        ring_owe_note(self);
    }
    if (ring->granted != ring->wish && self->open && !list_linked(&ring->nap.node)) {
        ctx_timer_set(self->base.ctx, &ring->nap, clock_now_ns() + ring->nap_ns);
        ring->nap_ns = MIN(2 * ring->nap_ns, NAP_LONGEST_NS);
    }
}

/* The housekeeping that fires it has just polled the ring. */
static void ring_on_nap(ctx_timer *timer, int64_t now_ns)
{
    (void)timer, (void)now_ns;
}

static void ring_start_reading(rc_conn *self)
{
    rc_ring *ring = &self->ring;
    ring->reading = true;
    ring->watch = (poller_watch){.poll = ring_on_poll, .arm = ring_on_arm};
    ring->nap.fire = ring_on_nap;
    list_append(&self->rings.poller->watches, &ring->watch.node);
    conn_notify(&self->base);
}

void ring_take_note(rc_conn *self, const char *bytes, size_t size)
{
    rc_ring *ring = &self->ring;
    ring_note note = {0};
    memcpy(&note, bytes, MIN(size, sizeof note));
    if (size != sizeof note || note.slots < 2 || note.slots > RING_SLOTS_MAX || (note.slots & (note.slots - 1)) ||
        (note.writing && !ring->trailers)) {
        pair_fail(&self->rings, error_set(-EPROTO, "the peer's note about its ring makes no sense"));
        return;
    }
    ring->note_due |= ring->trailers && (!ring->peer_mask || note.wish != ring->peer_wish);
    if (!ring->peer_mask) {
        ring->peer_trailers = note.address + RING_PIECE_MAX;
        ring->peer_key = note.key;
        ring->peer_mask = note.slots - 1;
    }
    ring->peer_read_noted = note.read;
    ring->peer_wish = note.wish;
    ring->granted = note.granted;
    if (note.writing && !ring->reading)
        ring_start_reading(self);
}
