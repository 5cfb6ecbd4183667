#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/error.h"
#include "msg/frame.h"
#include "msg/link.h"
#include "msg/rdma/rc_fast.h"

/*
 * Data never takes the last credits, so only a SEND that returns credit can take the very last. Both ends then cannot
 * be left with none: each would have had to send its last SEND after it received the other's.
 */
enum { CREDIT_RESERVE = 2, CHAIN_MAX = 16 };
#define PROBE_INTERVAL_NS NS_PER_S

/* Probes take no receive. A peer that claims more than it has posted only fails its own connection. */
static inline int32_t rc_credit(const rc_conn *self)
{
    uint32_t credit =
        self->peer_depth + (self->rings.immediate >> 1) - self->rings.sends_posted + (uint32_t)self->probes;
    return (int32_t)(credit << 1) >> 1;
}

/* How many SENDs of data can be posted now. */
static inline uint32_t rc_room(const rc_conn *self)
{
    int32_t credit = rc_credit(self);
    if (UNLIKELY(!self->open || credit <= CREDIT_RESERVE))
        return 0;
    return MIN((uint32_t)credit - CREDIT_RESERVE, pair_send_room(&self->rings));
}

static bool rc_has_news(const rc_conn *self)
{
    return self->rings.receives_reposted != self->credit_announced;
}

static void rc_announce(rc_conn *self, struct ibv_send_wr *request, uint32_t kind)
{
    request->opcode = IBV_WR_SEND_WITH_IMM;
    self->credit_announced = self->rings.receives_reposted;
    request->imm_data = self->credit_announced << 1 | kind;
}

/* How many read slots may wait to be posted again. It is too few to owe credit, which would cost a SEND of its own. */
static uint32_t rc_spent_max(const rc_conn *self)
{
    return self->rings.repost_batch + self->rings.repost_batch / 2;
}

/* Works out how many sends and reads can take the short way. Call it after anything that could lower either. */
static void rc_plan(rc_conn *self)
{
    const pair *rings = &self->rings;
    uint32_t before_signal = rings->sends_signalled + rings->signal_interval - 1 - rings->sends_posted;
    self->plain_sends_end = rings->sends_posted + (rc_has_news(self) ? 0 : MIN(rc_room(self), before_signal));
    uint32_t spent = rings->receives_read - rings->receives_reposted;
    uint32_t limit = list_linked(&self->chores.node) ? rc_spent_max(self) : rings->repost_batch;
    self->plain_reads_end =
        rings->receives_read + (self->open && !pair_has_unread(rings) && spent < limit ? limit - spent : 0);
}

static bool rc_owes_credit(const rc_conn *self)
{
    return self->rings.receives_reposted - self->credit_announced >= self->rings.receive_depth / 2;
}

/* Posts read slots again, and tells the peer if no data has done so for a while. */
static void rc_refill(rc_conn *self)
{
    pair *rings = &self->rings;
    ctx_task_cancel(&self->chores);
    pair_repost(rings);
    if (rc_owes_credit(self) && self->open && rc_credit(self) > 0 && pair_send_room(rings)) {
        struct ibv_send_wr request = {0};
        pair_count_send(rings, &request, 0, false);
        rc_announce(self, &request, RC_STREAM);
        self->credit_sends++;
        pair_post(rings, &request);
    }
}

static void rc_settle(rc_conn *self)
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
    if (UNLIKELY(rc_owes_credit(self)))
        ctx_task_defer(self->base.ctx, &self->chores);
    rc_plan(self);
}

static void rc_on_progress(pair *rings)
{
    rc_conn *self = CONTAINER_OF(rings, rc_conn, rings);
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

void rc_start(rc_conn *self)
{
    if (self->open || self->rings.error)
        return;
    self->open = self->connected = true;
    ctx_timer_set(self->base.ctx, &self->probe, clock_now_ns() + PROBE_INTERVAL_NS);
    conn_notify(&self->base);
}

/* This also stops the queue pair, after which all that it received is in the completion queue. */
static void rc_hang_up(rc_conn *self)
{
    if (self->connected)
        rdma_disconnect(self->rings.cm.id);
    self->open = self->connected = false;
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

static size_t rc_copy_out(rc_conn *self, char *buffer, size_t size)
{
    pair *rings = &self->rings;
    size_t done = 0;
    while (pair_has_unread(rings)) {
        uint32_t index = rings->receives_read & (rings->receive_depth - 1);
        pair_arrival arrival = rings->arrivals[index];
        bool lone = !(arrival.immediate & RC_STREAM);
        size_t left = (lone ? frame_size(arrival.size) : arrival.size) - self->read_offset;
        size_t part = MIN(left, size - done);
        if (lone)
            lone_copy_out(buffer + done, pair_slot(rings, index), arrival.size, self->read_offset, part);
        else
            memcpy(buffer + done, pair_slot(rings, index) + self->read_offset, part);
        done += part;
        if (part < left) {
            self->read_offset += (uint32_t)part;
            conn_notify(&self->base);
            break;
        }
        self->read_offset = 0;
        rings->receives_read++;
    }
    return done;
}

/* A read while connecting, or after a failure. */
static COLD ssize_t rc_read_closed(rc_conn *self, void *buffer, size_t size)
{
    pair *rings = &self->rings;
    if (rings->error)
        rc_hang_up(self);
    if (rings->queues && pairs_drain(rings->completions, rings) < 0)
        pair_fail_call(rings, "poll a completion queue", EIO);
    /* The connector's first SEND can overtake the event that says that the connection is established. */
    if (pair_has_unread(rings))
        rc_start(self);
    size_t done = rc_copy_out(self, buffer, size);
    rc_plan(self);
    if (rings->error && !done && !pair_has_unread(rings))
        return pair_error(rings);
    if (rings->error)
        conn_notify(&self->base);
    else if (rings->queues)
        rc_settle(self);
    return (ssize_t)done;
}

/* Reposting waits for a read that finds nothing, so that it delays no message, unless too many slots are spent. */
void rc_after_read(rc_conn *self, bool found)
{
    const pair *rings = &self->rings;
    uint32_t spent = rings->receives_read - rings->receives_reposted;
    if (spent >= (found ? rc_spent_max(self) : rings->repost_batch))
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

void rc_keep_polled(rc_conn *self, int count)
{
    if (count > 0)
        pairs_complete(&self->completion, &self->rings);
    else
        pair_fail_call(&self->rings, "poll a completion queue", EIO);
}

static void rc_poll(rc_conn *self)
{
    pair_poll(&self->rings);
    rc_on_progress(&self->rings);
}

/* For a small lone message that is not signalled. Only a failure completes it. */
static void rc_ready_request(rc_conn *self)
{
    self->request.wr_id = (uintptr_t)&self->rings + 1;
    self->request.opcode = IBV_WR_SEND;
    self->request.send_flags = IBV_SEND_INLINE;
}

static void rc_load(rc_conn *self, struct ibv_send_wr *request, const void *data, uint32_t size)
{
    pair_load_send(&self->rings, request, data, size);
    self->copied_sends += !(request->send_flags & IBV_SEND_INLINE);
}

bool rc_takes_lone(const rc_conn *self, size_t len)
{
    return len - 1 < RC_SLOT_SIZE && rc_room(self);
}

/* It borrows the ready-made request, and leaves it as it was. */
bool rc_send_lone_any(rc_conn *self, const void *data, size_t len)
{
    struct ibv_send_wr *request = &self->request;
    if (!rc_takes_lone(self, len))
        return false;
    rc_load(self, request, data, (uint32_t)len);
    if (rc_has_news(self))
        rc_announce(self, request, RC_LONE_MESSAGE);
    pair_post(&self->rings, request);
    rc_ready_request(self);
    rc_plan(self);
    return true;
}

/* Posts up to `room` SENDs with one doorbell, and gives the bytes that they hold. */
static size_t rc_post_chain(rc_conn *self, const char *data, size_t size, uint32_t room)
{
    struct ibv_send_wr requests[CHAIN_MAX];
    struct ibv_sge buffers[CHAIN_MAX];
    size_t done = 0, count = 0;
    do {
        struct ibv_send_wr *request = &requests[count];
        uint32_t part = (uint32_t)MIN(size - done, RC_SLOT_SIZE);
        *request = (struct ibv_send_wr){.next = request + 1, .sg_list = &buffers[count], .num_sge = 1};
        buffers[count].lkey = 0;
        rc_load(self, request, data + done, part);
        rc_announce(self, request, RC_STREAM);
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
    while (done < size) {
        if (self->open && !rc_room(self))
            rc_poll(self);
        uint32_t room = rc_room(self);
        if (!room)
            break;
        done += rc_post_chain(self, (const char *)data + done, size - done, room);
    }
    rc_plan(self);
    if (self->rings.error)
        return pair_error(&self->rings);
    if (done < size) {
        self->stalls += self->open && !self->blocked;
        self->blocked = true;
        self->draining = false;
    }
    return (ssize_t)done;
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
        {"rdma_stalls", self->stalls},
    };
    return link_stat_find(rows, COUNT_OF(rows), key, value) == 0 ? 0 : pair_stat(&self->rings, key, value);
}

static void rc_close(conn *base)
{
    rc_conn *self = rc_of(base);
    rc_hang_up(self);
    pair_close(&self->rings);
    ctx_task_cancel(&self->chores);
    ctx_timer_cancel(&self->probe);
    list_remove(&self->waiting);
    free(self);
}

static const conn_ops rc_ops = {
    .read = rc_read, .write = rc_write, .drained = rc_drained, .stat = rc_stat, .close = rc_close};

int rc_new(tw_ctx *ctx, rc_conn **out)
{
    rc_conn *self = aligned_alloc(PAIR_ALIGNMENT, sizeof *self);
    if (!self)
        return error_set(-ENOMEM, "out of memory for an RDMA connection");
    *self = (rc_conn){.rings.on_progress = rc_on_progress,
                      .base = {.ops = &rc_ops, .ctx = ctx, .transport = TW_RDMA},
                      .request = {.sg_list = &self->buffer, .num_sge = 1},
                      .chores.run = rc_on_chores,
                      .probe.fire = rc_on_probe_timer};
    rc_ready_request(self);
    *out = self;
    return 0;
}
