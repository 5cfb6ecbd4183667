#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/error.h"
#include "msg/frame.h"
#include "msg/link.h"
#include "msg/rdma/rc_fast.h"

/*
 * Data and notes never take the last credit, so only a SEND that returns credit can take the very last. Both ends then
 * cannot be left with none: each would have had to send its last SEND after it received the other's.
 */
enum { CREDIT_RESERVE = 2, CHAIN_MAX = 16 };
#define PROBE_INTERVAL_NS NS_PER_S

/* Probes and WRITEs with no bell take no receive. A peer that claims more than it has posted fails its connection. */
static inline int32_t rc_credit(const rc_conn *self)
{
    uint32_t taken = self->rings.sends_posted - (uint32_t)self->probes - (self->ring.written - self->ring.bells);
    uint32_t credit = self->peer_depth + (self->rings.immediate >> RC_KIND_BITS) - taken;
    return (int32_t)(credit << RC_KIND_BITS) >> RC_KIND_BITS;
}

/* How many pieces of data can be posted now. */
static inline uint32_t rc_room(const rc_conn *self)
{
    if (UNLIKELY(!self->open))
        return 0;
    uint32_t room = pair_send_room(&self->rings);
    if (self->ring.writing) {
        room = MIN(room, ring_room(&self->ring));
        if (LIKELY(!ring_rings_bells(&self->ring)))
            return room;
    }
    int32_t credit = rc_credit(self);
    return UNLIKELY(credit <= CREDIT_RESERVE) ? 0 : MIN((uint32_t)credit - CREDIT_RESERVE, room);
}

static bool rc_has_news(const rc_conn *self)
{
    return self->rings.receives_reposted != self->credit_announced;
}

static void rc_announce(rc_conn *self, struct ibv_send_wr *request, rc_kind kind)
{
    request->opcode = kind == RC_BELL ? IBV_WR_RDMA_WRITE_WITH_IMM : IBV_WR_SEND_WITH_IMM;
    self->credit_announced = self->rings.receives_reposted;
    request->imm_data = self->credit_announced << RC_KIND_BITS | kind;
}

/* How many read slots may wait to be posted again. It is too few to owe credit, which would cost a SEND of its own. */
static uint32_t rc_spent_max(const rc_conn *self)
{
    return self->rings.repost_batch + self->rings.repost_batch / 2;
}

/* For a small lone message that is not signalled. Only a failure completes it. */
static void rc_ready_request(rc_conn *self)
{
    self->request.wr_id = (uintptr_t)&self->rings + 1;
    self->request.opcode = self->ring.writing ? IBV_WR_RDMA_WRITE : IBV_WR_SEND;
    self->request.send_flags = IBV_SEND_INLINE;
}

static uint32_t rc_plain_posts(const rc_conn *self)
{
    const pair *rings = &self->rings;
    return MIN(rc_room(self), rings->sends_signalled + rings->signal_interval - 1 - rings->sends_posted);
}

static void rc_plan_ring(rc_conn *self)
{
    rc_ring *ring = &self->ring;
    if (ring->written - ring->peer_read < ring->written - ring->peer_read_noted)
        ring->peer_read_noted = ring->peer_read;
    ring->peer_read = ring->peer_read_noted;
    ring->plain_unreported = ring->reading && self->open && !self->blocked && !ring->offset ? ring->mask / 2 + 1 : 0;
}

/* Works out how many sends and reads can take the short way. Call it after anything that could lower either. */
static void rc_plan(rc_conn *self)
{
    const pair *rings = &self->rings;
    self->plain_sends_end = rings->sends_posted;
    self->plain_reads_end = rings->receives_read;
    if (self->ring.trailers)
        rc_plan_ring(self);
    if (UNLIKELY(!self->open))
        return;
    if (self->ring.writing ? !ring_rings_bells(&self->ring) : !rc_has_news(self))
        self->plain_sends_end += rc_plain_posts(self);
    uint32_t spent = rings->receives_read - rings->receives_reposted;
    uint32_t limit = list_linked(&self->chores.node) ? rc_spent_max(self) : rings->repost_batch;
    if (!self->ring.reading && !pair_has_unread(rings) && spent < limit)
        self->plain_reads_end += limit - spent;
}

static bool rc_owes_credit(const rc_conn *self)
{
    return self->rings.receives_reposted - self->credit_announced >= self->rings.receive_depth / 2;
}

static void rc_send_note(rc_conn *self)
{
    ring_note note = ring_make_note(self);
    struct ibv_sge buffer = {0};
    struct ibv_send_wr request = {.sg_list = &buffer, .num_sge = 1};
    pair_load_send(&self->rings, &request, &note, sizeof note, false);
    rc_announce(self, &request, RC_NOTE);
    self->notes++;
    pair_post(&self->rings, &request);
    if (self->ring.writing) {
        self->plain_size_max = 0;
        self->ring.plain_size_max =
            (uint32_t)(MAX(self->rings.inline_max, sizeof(ring_trailer)) - sizeof(ring_trailer));
        self->request.wr.rdma.rkey = self->ring.peer_key;
        rc_ready_request(self);
    }
}

/* Posts read slots again, and tells the peer if no data has done so for a while. */
static void rc_refill(rc_conn *self)
{
    pair *rings = &self->rings;
    ctx_task_cancel(&self->chores);
    if (UNLIKELY(!self->open))
        return;
    pair_repost(rings);
    if (UNLIKELY(ring_owes_note(&self->ring)) && rc_credit(self) > 1 && pair_send_room(rings))
        rc_send_note(self);
    if (rc_owes_credit(self) && rc_credit(self) > 0 && pair_send_room(rings)) {
        struct ibv_send_wr request = {0};
        pair_count_send(rings, &request, 0, false);
        rc_announce(self, &request, RC_STREAM);
        self->credit_sends++;
        pair_post(rings, &request);
    }
}

void rc_settle(rc_conn *self)
{
    rc_refill(self);
    rc_plan(self);
}

static void rc_on_chores(ctx_task *task)
{
    rc_settle(CONTAINER_OF(task, rc_conn, chores));
}

static bool rc_all_answered(const rc_conn *self)
{
    return self->rings.sends_done == self->rings.sends_signalled;
}

/* Schedules whatever new completions allow, apart from reading. */
static void rc_review(rc_conn *self)
{
    if (UNLIKELY(self->blocked) && (self->draining ? rc_all_answered(self) : rc_room(self) > 0)) {
        self->blocked = false;
        conn_notify(&self->base);
    }
    if (UNLIKELY(self->open && (rc_owes_credit(self) || ring_owes_note(&self->ring))))
        ctx_task_defer(self->base.ctx, &self->chores);
    rc_plan(self);
}

void rc_on_progress(pair *rings)
{
    rc_conn *self = rc_of_pair(rings);
    if (UNLIKELY(rings->error))
        self->open = false;
    if (pair_has_unread(rings) || rings->error)
        conn_notify(&self->base);
    rc_review(self);
}

/* An empty RDMA WRITE needs no key and takes no receive, so the peer's device answers even if its process is paused. */
static void rc_probe(rc_conn *self)
{
    if (!self->open || !pair_send_room(&self->rings))
        return;
    struct ibv_send_wr request = {.opcode = IBV_WR_RDMA_WRITE};
    pair_count_send(&self->rings, &request, 0, true);
    self->probes++;
    pair_post(&self->rings, &request);
    rc_plan(self);
}

/* Any send that goes unanswered fails the pair, so only an idle one needs a probe. */
static void rc_on_probe_timer(ctx_timer *timer, int64_t now_ns)
{
    rc_conn *self = CONTAINER_OF(timer, rc_conn, probe);
    if (self->rings.sends_posted == self->sends_at_probe && rc_all_answered(self))
        rc_probe(self);
    self->sends_at_probe = self->rings.sends_posted;
    if (self->open)
        ctx_timer_set(self->base.ctx, timer, now_ns + PROBE_INTERVAL_NS);
}

static void rc_start(rc_conn *self)
{
    pair *rings = &self->rings;
    if (self->open || rings->error)
        return;
    self->open = true;
    self->plain_size_max = rings->inline_max;
    if (rings->extended_queues) {
        rings->extended_queues->wr_id = self->request.wr_id;
        rings->extended_queues->wr_flags = IBV_SEND_INLINE; /* which only Soft-RoCE needs to be told */
    }
    ctx_timer_set(self->base.ctx, &self->probe, clock_now_ns() + PROBE_INTERVAL_NS);
}

/* A listener may send only once it has heard from the connector. */
void rc_on_ready(pair *rings)
{
    rc_conn *self = rc_of_pair(rings);
    if (self->dials)
        rc_start(self);
    conn_notify(&self->base);
}

/* Copies `size` bytes, from `offset` on, of the frame that a lone message stands for. The padding is the slot's. */
static void lone_copy_out(char *buffer, const char *slot, uint32_t length, size_t offset, size_t size)
{
    frame_header header = {length, FRAME_DATA};
    size_t done = 0;
    if (LIKELY(offset == 0 && size >= sizeof header))
        memcpy(buffer, &header, done = sizeof header);
    else if (offset < sizeof header)
        memcpy(buffer, (const char *)&header + offset, done = MIN(sizeof header - offset, size));
    if (done < size)
        copy_message(buffer + done, slot + (offset + done - sizeof header), size - done);
}

typedef struct {
    char *next;
    size_t room;
} destination;

/* Copies what fits of a piece, from `*offset` on. Gives whether that was the last of it. */
static bool piece_copy_out(destination *to, const char *piece, uint32_t size, bool lone, uint32_t *offset)
{
    size_t left = (lone ? frame_size(size) : size) - *offset, part = MIN(left, to->room);
    if (lone)
        lone_copy_out(to->next, piece, size, *offset, part);
    else
        memcpy(to->next, piece + *offset, part);
    to->next += part;
    to->room -= part;
    *offset = part < left ? *offset + (uint32_t)part : 0;
    return part == left;
}

/* These two give whether they have copied all that there is. */
static bool arrivals_copy_out(rc_conn *self, destination *to)
{
    pair *rings = &self->rings;
    for (; pair_has_unread(rings); rings->receives_read++) {
        uint32_t index = rings->receives_read & (rings->receive_depth - 1);
        pair_arrival arrival = rings->arrivals[index];
        rc_kind kind = rc_kind_of(arrival.immediate);
        if (UNLIKELY(kind == RC_NOTE))
            ring_take_note(self, pair_slot(rings, index), arrival.size);
        else if (kind != RC_BELL && !piece_copy_out(to, pair_slot(rings, index), arrival.size, kind == RC_LONE_MESSAGE,
                                                    &self->read_offset))
            return false;
    }
    return true;
}

/* The peer's card can change a trailer between two reads, so a piece that has shrunk is refused too. */
static bool ring_copy_out(rc_conn *self, destination *to)
{
    rc_ring *ring = &self->ring;
    for (ring_trailer trailer; ring->reading && ring_peek(ring, &trailer); ring->read++) {
        bool lone = !(trailer.size & RING_STREAM);
        uint32_t size = trailer.size & (RING_STREAM - 1);
        if (UNLIKELY(size > RING_PIECE_MAX || ring->offset > (lone ? frame_size(size) : size))) {
            pair_fail(&self->rings, error_set(-EPROTO, "the peer wrote something to the ring that is not a piece"));
            break;
        }
        if (!piece_copy_out(to, ring_next_trailer(ring) - size, size, lone, &ring->offset))
            return false;
        ring->peer_read = trailer.read;
    }
    return true;
}

static size_t rc_copy_out(rc_conn *self, char *buffer, size_t size)
{
    destination to = {buffer, size};
    if (!arrivals_copy_out(self, &to) || !ring_copy_out(self, &to))
        conn_notify(&self->base);
    return size - to.room;
}

/* A read while connecting, or after a failure. A pair that has failed has stopped, so nothing more will arrive. */
static COLD ssize_t rc_read_closed(rc_conn *self, void *buffer, size_t size)
{
    pair *rings = &self->rings;
    if (!rings->ready)
        return rings->error ? pair_error(rings) : 0;
    if (pairs_drain(rings->completions, rings) < 0)
        pair_fail_call(rings, "poll a completion queue", EIO);
    if (pair_has_unread(rings))
        rc_start(self);
    size_t done = rc_copy_out(self, buffer, size);
    rc_settle(self);
    if (rings->error && !done)
        return pair_error(rings);
    if (rings->error)
        conn_notify(&self->base);
    return (ssize_t)done;
}

/* Reposting waits for a read that finds nothing, so that it delays no message, unless too many slots are spent. */
static void rc_after_read(rc_conn *self, bool found)
{
    const pair *rings = &self->rings;
    uint32_t spent = rings->receives_read - rings->receives_reposted;
    if (spent >= (found ? rc_spent_max(self) : rings->repost_batch) || UNLIKELY(ring_owes_note(&self->ring)))
        rc_refill(self);
    else if (spent >= rings->repost_batch)
        ctx_task_defer(self->base.ctx, &self->chores);
    rc_review(self);
}

static ssize_t rc_read(conn *base, void *buffer, size_t size)
{
    rc_conn *self = rc_of(base);
    if (UNLIKELY(!self->open))
        return rc_read_closed(self, buffer, size);
    if (!pair_has_unread(&self->rings))
        pair_poll(&self->rings);
    size_t done = rc_copy_out(self, buffer, size);
    rc_after_read(self, done > 0);
    return (ssize_t)done;
}

/* More credit only raises what the plan allows, so it needs a review only if something waits for it. */
int rc_after_lone(rc_conn *self)
{
    if (self->completion.wc_flags & IBV_WC_WITH_IMM)
        self->rings.immediate = self->completion.imm_data;
    bool waits = self->blocked || rc_owes_credit(self) || self->ring.note_due;
    uint32_t spent = self->rings.receives_read - self->rings.receives_reposted;
    if (LIKELY(!waits && self->rings.receives_read != self->plain_reads_end))
        return 0;
    if (waits || spent >= rc_spent_max(self)) {
        rc_after_read(self, true);
    } else {
        ctx_task_defer(self->base.ctx, &self->chores);
        self->plain_reads_end = self->rings.receives_reposted + rc_spent_max(self);
    }
    return 0;
}

bool rc_keep_polled(rc_conn *self, int count)
{
    if (count > 0)
        pairs_complete(&self->completion, &self->rings);
    else
        pair_fail_call(&self->rings, "poll a completion queue", EIO);
    return !self->open || pair_has_unread(&self->rings) || self->blocked || rc_owes_credit(self) || self->ring.note_due;
}

bool rc_keep_current(rc_conn *self, int number)
{
    struct ibv_cq_ex *queue = self->rings.extended_completions;
    struct ibv_wc *completion = &self->completion;
    if (number)
        return rc_keep_polled(self, -1);
    completion->wr_id = queue->wr_id;
    completion->status = queue->status;
    if (completion->status == IBV_WC_SUCCESS && completion->wr_id % PAIR_ALIGNMENT == 0) {
        completion->byte_len = ibv_wc_read_byte_len(queue);
        completion->wc_flags = ibv_wc_read_wc_flags(queue);
        if (completion->wc_flags & IBV_WC_WITH_IMM)
            completion->imm_data = ibv_wc_read_imm_data(queue);
    }
    ibv_end_poll(queue);
    return rc_keep_polled(self, 1);
}

int rc_copy_long(void *to, const void *from, size_t size)
{
    memcpy(to, from, size);
    return 0;
}

int rc_post_failed(rc_conn *self, int number)
{
    pair_fail_call(&self->rings, "post a send", number);
    return 0;
}

static void rc_poll(rc_conn *self)
{
    pair_poll(&self->rings);
    rc_on_progress(&self->rings);
}

static size_t rc_piece_max(const rc_conn *self)
{
    return self->ring.writing ? RING_PIECE_MAX : RC_SLOT_SIZE;
}

/* A piece for the ring is put together in `staging`, so it must be posted before the next is loaded, if inline. */
static void rc_load(rc_conn *self, struct ibv_send_wr *request, const void *data, uint32_t size, rc_kind kind)
{
    rc_ring *ring = &self->ring;
    if (ring->writing) {
        memmove(ring->staging, data, size);
        request->opcode = IBV_WR_RDMA_WRITE;
        request->wr.rdma.rkey = ring->peer_key;
        request->wr.rdma.remote_addr = ring_finish_piece(ring, size, kind == RC_STREAM ? RING_STREAM : 0);
        ring->bells += ring_rings_bells(ring);
        if (ring_rings_bells(ring))
            rc_announce(self, request, RC_BELL);
        data = ring->staging;
        size += sizeof(ring_trailer);
    } else if (kind == RC_STREAM || rc_has_news(self)) {
        rc_announce(self, request, kind);
    }
    /* A lone message that returns credit has left the short way, so it takes a signal that is nearly due with it. */
    pair *rings = &self->rings;
    bool signal = kind == RC_LONE_MESSAGE && request->opcode == IBV_WR_SEND_WITH_IMM &&
                  rings->sends_posted - rings->sends_signalled >= rings->signal_interval / 2;
    pair_load_send(rings, request, data, size, signal);
    self->copied_sends += !(request->send_flags & IBV_SEND_INLINE);
}

/* A reader of a ring polls no completions, so those that free the send queue may be waiting. */
static bool rc_find_room(rc_conn *self)
{
    if (LIKELY(rc_room(self)))
        return true;
    if (self->open)
        rc_poll(self);
    return rc_room(self);
}

bool rc_takes_lone(rc_conn *self, size_t len)
{
    return len - 1 < rc_piece_max(self) && rc_find_room(self);
}

/* It borrows the ready-made request, and leaves it as it was. */
bool rc_send_lone(rc_conn *self, const void *data, size_t len)
{
    if (UNLIKELY(!rc_takes_lone(self, len)))
        return false;
    rc_load(self, &self->request, data, (uint32_t)len, RC_LONE_MESSAGE);
    pair_post(&self->rings, &self->request);
    rc_ready_request(self);
    rc_plan(self);
    return true;
}

/* Posts up to `room` pieces with one doorbell, and gives the bytes that they hold. Only the last can be inline. */
static size_t rc_post_chain(rc_conn *self, const char *data, size_t size, uint32_t room)
{
    struct ibv_send_wr requests[CHAIN_MAX];
    struct ibv_sge buffers[CHAIN_MAX];
    size_t done = 0, count = 0;
    do {
        struct ibv_send_wr *request = &requests[count];
        uint32_t part = (uint32_t)MIN(size - done, rc_piece_max(self));
        *request = (struct ibv_send_wr){.next = request + 1, .sg_list = &buffers[count], .num_sge = 1};
        buffers[count].lkey = 0;
        rc_load(self, request, data + done, part, RC_STREAM);
        done += part;
    } while (++count < MIN(room, CHAIN_MAX) && done < size);
    requests[count - 1].next = NULL;
    pair_post(&self->rings, requests);
    return done;
}

static ssize_t rc_write(conn *base, const void *data, size_t size)
{
    rc_conn *self = rc_of(base);
    size_t done = 0;
    while (done < size && rc_find_room(self))
        done += rc_post_chain(self, (const char *)data + done, size - done, rc_room(self));
    if (done < size && !self->rings.error) {
        self->stalls += self->open && !self->blocked;
        self->blocked = true;
        self->draining = false;
    }
    rc_plan(self);
    return self->rings.error ? pair_error(&self->rings) : (ssize_t)done;
}

static bool rc_drained(conn *base)
{
    rc_conn *self = rc_of(base);
    if (self->open)
        rc_poll(self);
    if (self->rings.sends_signalled != self->rings.sends_posted)
        rc_probe(self);
    if (!self->open || self->rings.sends_done == self->rings.sends_posted)
        return true;
    if (!self->blocked) /* else it is still owed the notice for a short write */
        self->blocked = self->draining = true;
    return false;
}

static int rc_stat(conn *base, const char *key, int64_t *value)
{
    const rc_conn *self = rc_of(base);
    const link_stat rows[] = {
        {"rdma_sends", self->rings.sends_posted},
        {"rdma_copied_sends", self->copied_sends},
        {"rdma_credit_sends", self->credit_sends},
        {"rdma_probes", self->probes},
        {"rdma_one_sided", rc_is_one_sided(self)},
        {"rdma_bells", self->ring.bells},
        {"rdma_notes", self->notes},
        {"rdma_stalls", self->stalls},
    };
    return link_stat_find(rows, COUNT_OF(rows), key, value) == 0 ? 0 : pair_stat(&self->rings, key, value);
}

static void rc_trust(conn *base)
{
    ring_offer(rc_of(base));
}

static void rc_name_peer(conn *base, char out[LINK_PEER_SIZE])
{
    socket_address address = {rc_of(base)->target, sizeof address.storage};
    if (address.storage.ss_family == AF_INET || address.storage.ss_family == AF_INET6)
        snprintf(out, LINK_PEER_SIZE, "%.*s", LINK_PEER_SIZE - 1, address_format(&address).text);
}

static void rc_close(conn *base)
{
    rc_conn *self = rc_of(base);
    ctx_task_cancel(&self->chores);
    ctx_timer_cancel(&self->probe);
    ctx_timer_cancel(&self->ring.nap);
    list_remove(&self->ring.watch.node);
    list_remove(&self->waiting);
    pair_close(&self->rings);
}

void rc_on_closed(pair *rings)
{
    free(rc_of_pair(rings));
}

int rc_new(poller *owner, const pair_kind *kind, rc_conn **out)
{
    static const conn_ops ops = {.read = rc_read,
                                 .write = rc_write,
                                 .drained = rc_drained,
                                 .trust = rc_trust,
                                 .stat = rc_stat,
                                 .name_peer = rc_name_peer,
                                 .close = rc_close};
    rc_conn *self = aligned_alloc(PAIR_ALIGNMENT, sizeof *self);
    if (!self)
        return error_set(-ENOMEM, "out of memory for an RDMA connection");
    *self = (rc_conn){.base = {.ops = &ops, .ctx = owner->ctx, .transport = TW_RDMA},
                      .request = {.sg_list = &self->buffer, .num_sge = 1},
                      .chores.run = rc_on_chores,
                      .probe.fire = rc_on_probe_timer};
    pair_init(&self->rings, kind, owner);
    rc_ready_request(self);
    *out = self;
    return 0;
}
