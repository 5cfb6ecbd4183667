/* The fake libibverbs: domains, regions, completion queues and the work queues of a pair. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/random.h"
#include "model.h"

#undef ibv_reg_mr
#undef ibv_query_port

enum { POISON = 0xdb };

typedef struct {
    struct ibv_mr base;
    list_node node;
    int access;
} fake_region;

int ibv_query_device(struct ibv_context *context, struct ibv_device_attr *device_attr)
{
    CONTROL(ENOMEM);
    *device_attr = (struct ibv_device_attr){
        .max_qp_wr = world.limits.queue_depth, .max_cqe = world.limits.cq_entries, .vendor_id = world.limits.vendor};
    return 0;
}

int ibv_query_port(struct ibv_context *context, uint8_t port_num, struct _compat_ibv_port_attr *port_attr)
{
    CONTROL(ENOMEM);
    ((struct ibv_port_attr *)port_attr)->active_mtu = IBV_MTU_1024;
    ((struct ibv_port_attr *)port_attr)->link_layer =
        world.limits.infiniband ? IBV_LINK_LAYER_INFINIBAND : IBV_LINK_LAYER_ETHERNET;
    return 0;
}

int ibv_get_async_event(struct ibv_context *context, struct ibv_async_event *event)
{
    LOCKED;
    *event = (struct ibv_async_event){.event_type = world.fault, .element.port_num = 1};
    return signal_take(context->async_fd) ? 0 : -1;
}

void ibv_ack_async_event(struct ibv_async_event *event)
{
}

int ibv_fork_init(void)
{
    LOCKED;
    world.counts.fork_is_safe = list_empty(&world.regions);
    return 0;
}

static struct ibv_pd *protection_of(const fake_qp *qp)
{
    return ((fake_pd *)qp->base.pd)->protection;
}

struct ibv_pd *ibv_alloc_pd(struct ibv_context *context)
{
    CONTROL(NULL);
    fake_pd *pd = fake_object_new(sizeof *pd);
    *pd = (fake_pd){.base.context = context, .protection = &pd->base};
    return &pd->base;
}

int ibv_dealloc_pd(struct ibv_pd *pd)
{
    SLOW_LOCKED;
    REQUIRE(pd->handle == 0, "a domain outlives its regions, pairs and address handles");
    ((fake_pd *)pd)->protection->handle--;
    fake_object_free(pd);
    return 0;
}

static int pairs_in(const struct ibv_pd *pd)
{
    int count = 0;
    LIST_EACH(node, &world.ids)
    {
        const fake_qp *qp = (fake_qp *)CONTAINER_OF(node, fake_id, node)->base.qp;
        count += qp && protection_of(qp) == pd;
    }
    return count;
}

struct ibv_mr *ibv_reg_mr(struct ibv_pd *pd, void *addr, size_t length, int access)
{
    static uint32_t last_key;
    CONTROL(NULL);
    bool exposed = access == (IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE);
    REQUIRE(exposed || (access & ~IBV_ACCESS_RELAXED_ORDERING) == IBV_ACCESS_LOCAL_WRITE,
            "peers may only write, and only where order is kept");
    REQUIRE(!exposed || pairs_in(pd) == 1, "a key that a peer gets works for that peer alone");
    fake_region *region = fake_object_new(sizeof *region);
    region->base =
        (struct ibv_mr){.context = pd->context, .pd = pd, .addr = addr, .length = length, .lkey = ++last_key};
    region->base.rkey = ~last_key;
    region->access = access;
    world.counts.exposed_regions += exposed;
    world.counts.relaxed_regions += !!(access & IBV_ACCESS_RELAXED_ORDERING);
    list_append(&world.regions, &region->node);
    world.counts.registered_bytes += (int64_t)length;
    pd->handle++;
    return &region->base;
}

struct ibv_mr *ibv_reg_mr_iova2(struct ibv_pd *pd, void *addr, size_t length, uint64_t iova, unsigned access)
{
    return ibv_reg_mr(pd, addr, length, (int)access);
}

int ibv_dereg_mr(struct ibv_mr *mr)
{
    SLOW_LOCKED;
    int access = ((fake_region *)mr)->access;
    world.counts.exposed_regions -= !!(access & IBV_ACCESS_REMOTE_WRITE);
    world.counts.relaxed_regions -= !!(access & IBV_ACCESS_RELAXED_ORDERING);
    world.unplaced.size *= (size_t)(world.unplaced.to - (char *)mr->addr) >= mr->length;
    list_remove(&((fake_region *)mr)->node);
    world.counts.registered_bytes -= (int64_t)mr->length;
    mr->pd->handle--;
    fake_object_free(mr);
    return 0;
}

static void check_registered(const fake_qp *qp, const struct ibv_sge *buffer)
{
    LIST_EACH(node, &world.regions)
    {
        const struct ibv_mr *mr = &CONTAINER_OF(node, fake_region, node)->base;
        if (mr->lkey == buffer->lkey && mr->pd == protection_of(qp) && buffer->addr >= (uintptr_t)mr->addr &&
            buffer->addr + buffer->length <= (uintptr_t)mr->addr + mr->length)
            return;
    }
    fake_breach("a buffer lies in the region that its key names");
}

/* The last word goes last and at once, as a reader that polls for it needs. */
static void place(char *to, const char *data, size_t size)
{
    uint64_t word;
    size_t tail = size >= sizeof word && (uintptr_t)(to + size) % sizeof word == 0 ? sizeof word : 0;
    memcpy(to, data, size - tail);
    if (tail)
        __atomic_store_n((uint64_t *)(void *)(to + size - tail), *(uint64_t *)memcpy(&word, data + size - tail, tail),
                         __ATOMIC_RELEASE);
}

void qp_place_the_rest(void)
{
    if (world.unplaced.size)
        place(world.unplaced.to, world.unplaced.bytes, world.unplaced.size);
    world.unplaced.size = 0;
}

bool qp_place(fake_qp *qp, uint64_t address, uint64_t key, const char *data, size_t size)
{
    bool opens = false;
    LIST_EACH(node, &world.regions)
    {
        const fake_region *region = CONTAINER_OF(node, fake_region, node);
        const struct ibv_mr *mr = &region->base;
        opens |= mr->rkey == key && (region->access & IBV_ACCESS_REMOTE_WRITE) && mr->pd == protection_of(qp) &&
                 address >= (uintptr_t)mr->addr && address + size <= (uintptr_t)mr->addr + mr->length;
    }
    if (!opens)
        return false;
    char *to = (char *)(uintptr_t)address;
    size_t half = size > 2 * sizeof(uint64_t) ? size / 2 : 0, starts[] = {0, half}, sizes[] = {half, size - half};
    bool stops = world.tearing && size >= FAKE_TORN_MIN;
    int first = !world.limits.keeps_order && (stops || !world.limits.promises_order);
    place(to + starts[first], data + starts[first], sizes[first]);
    world.unplaced.to = to + starts[!first];
    memcpy(world.unplaced.bytes, data + starts[!first], world.unplaced.size = sizes[!first]);
    if (!stops)
        qp_place_the_rest();
    return true;
}

struct ibv_ah *ibv_create_ah(struct ibv_pd *pd, struct ibv_ah_attr *attr)
{
    CONTROL(NULL);
    fake_ah *ah = fake_object_new(sizeof *ah);
    *ah = (fake_ah){.base.pd = pd, .path = *attr};
    pd->handle++;
    return &ah->base;
}

int ibv_destroy_ah(struct ibv_ah *ah)
{
    SLOW_LOCKED;
    REQUIRE(ah->handle == 0, "an address handle outlives the sends that use it");
    ah->pd->handle--;
    fake_object_free(ah);
    return 0;
}

struct ibv_comp_channel *ibv_create_comp_channel(struct ibv_context *context)
{
    CONTROL(NULL);
    fake_channel *channel = fake_object_new(sizeof *channel);
    channel->base = (struct ibv_comp_channel){.context = context, .fd = signal_open()};
    list_init(&channel->fired);
    return &channel->base;
}

int ibv_destroy_comp_channel(struct ibv_comp_channel *channel)
{
    SLOW_LOCKED;
    REQUIRE(channel->refcnt == 0, "a completion channel outlives its queues");
    close(channel->fd);
    fake_object_free(channel);
    return 0;
}

struct ibv_cq *ibv_create_cq(struct ibv_context *context, int cqe, void *cq_context, struct ibv_comp_channel *channel,
                             int comp_vector)
{
    CONTROL(NULL);
    REQUIRE(cqe <= world.limits.cq_entries, "a completion queue is within the device's limit");
    fake_cq *cq = fake_object_new(sizeof *cq);
    cq->base = (struct ibv_cq){.context = context, .channel = channel, .cq_context = cq_context, .cqe = cqe};
    cq->entry_size = 64;
    cq->entries = fake_allocate((size_t)cqe * sizeof *cq->entries);
    channel->refcnt++;
    world.counts.cqs++;
    return &cq->base;
}

static bool cq_forget_events(fake_cq *self)
{
    LOCKED;
    list_remove(&self->fired);
    return !self->unacknowledged;
}

/* It waits for the events that have been read to be acknowledged. */
int ibv_destroy_cq(struct ibv_cq *cq)
{
    fake_cq *self = (fake_cq *)cq;
    while (!cq_forget_events(self))
        usleep(100);
    SLOW_LOCKED;
    REQUIRE(!self->pairs, "a completion queue outlives its pairs");
    cq->channel->refcnt--;
    world.counts.cqs--;
    free(self->entries);
    fake_object_free(self);
    return 0;
}

static int cq_arm(struct ibv_cq *cq, int solicited_only)
{
    FALLIBLE(ENOMEM);
    ((fake_cq *)cq)->armed = true;
    return 0;
}

int ibv_get_cq_event(struct ibv_comp_channel *channel, struct ibv_cq **cq, void **cq_context)
{
    LOCKED;
    list_node *node = signal_take(channel->fd) ? list_pop(&((fake_channel *)channel)->fired) : NULL;
    if (!node)
        return errno = EAGAIN, -1;
    fake_cq *fired = CONTAINER_OF(node, fake_cq, fired);
    fired->unacknowledged++;
    *cq = &fired->base;
    *cq_context = fired->base.cq_context;
    return 0;
}

void ibv_ack_cq_events(struct ibv_cq *cq, unsigned nevents)
{
    LOCKED;
    ((fake_cq *)cq)->unacknowledged -= (int)nevents;
}

/* Only a completion that comes after the arming raises an event. A failed one has nothing but its id and status. */
static void cq_add(struct ibv_cq *cq, fake_entry entry)
{
    fake_cq *self = (fake_cq *)cq;
    REQUIRE(self->broken || self->written - self->polled < (uint64_t)cq->cqe, "a completion queue never overflows");
    if (entry.completion.status != IBV_WC_SUCCESS)
        entry.completion.opcode = entry.completion.byte_len = entry.completion.imm_data = POISON;
    self->entries[self->written++ % (uint64_t)cq->cqe] = entry;
    if (self->armed && !list_linked(&self->fired)) {
        list_append(&((fake_channel *)cq->channel)->fired, &self->fired);
        signal_raise(cq->channel->fd);
    }
    self->armed = false;
}

/* A sweep counts only the polls that find something, and a queue that has failed stays so. */
static int cq_poll(struct ibv_cq *cq, int capacity, struct ibv_wc *out)
{
    LOCKED;
    fake_cq *self = (fake_cq *)cq;
    self->broken = self->broken || (self->polled < self->written && fake_call_fails());
    if (self->broken)
        return -1;
    int count = 0;
    while (count < capacity && self->polled < self->written) {
        const fake_entry *entry = &self->entries[self->polled++ % (uint64_t)cq->cqe];
        out[count++] = entry->completion;
        if (entry->sender)
            entry->sender->sends_retired = entry->sends_retired;
    }
    return count;
}

static uint64_t digest(const struct ibv_sge *buffer)
{
    uint64_t sum = 0;
    for (uint32_t at = 0; at < buffer->length; at += sizeof sum) {
        uint64_t word = 0;
        memcpy(&word, (const char *)(uintptr_t)buffer->addr + at, MIN(sizeof word, buffer->length - at));
        sum = random_mix(sum ^ word);
    }
    return sum;
}

void qp_finish_send(fake_qp *qp, enum ibv_wc_status status)
{
    const fake_send *send = &qp->sends[qp->sends_done++ % qp->limits.max_send_wr];
    REQUIRE(digest(&send->buffer) == send->digest, "a send's buffer is left alone until the send completes");
    if (qp->base.qp_type == IBV_QPT_UD)
        send->request.wr.ud.ah->handle--;
    if (status != IBV_WC_SUCCESS || send->request.send_flags & IBV_SEND_SIGNALED)
        cq_add(qp->base.send_cq, (fake_entry){{.wr_id = send->request.wr_id, .status = status}, qp, qp->sends_done});
}

bool qp_deliver(fake_qp *qp, const void *data, uint32_t size, uint32_t offset, const uint32_t *immediate)
{
    if (qp->receives_done == qp->receives_posted)
        return false;
    const fake_receive *receive = &qp->receives[qp->receives_done++ % qp->limits.max_recv_wr];
    struct ibv_wc completion = {.wr_id = receive->id,
                                .opcode = IBV_WC_RECV,
                                .byte_len = offset + size,
                                .imm_data = immediate ? *immediate : POISON,
                                .wc_flags = immediate ? IBV_WC_WITH_IMM : 0};
    check_registered(qp, &receive->buffer);
    world.counts.arrivals_in_entry +=
        data && size && world.limits.wide_entries && size <= ((fake_cq *)qp->base.recv_cq)->entry_size / 2;
    if (data && completion.byte_len > receive->buffer.length)
        completion.status = IBV_WC_LOC_LEN_ERR;
    else if (data)
        memcpy((char *)(uintptr_t)receive->buffer.addr + offset, data, size);
    cq_add(qp->base.recv_cq, (fake_entry){.completion = completion});
    if (completion.status != IBV_WC_SUCCESS)
        qp_fail(qp);
    return true;
}

void qp_fail(fake_qp *qp)
{
    if (!qp)
        return;
    qp->failed = true;
    while (qp->sends_done != qp->sends_posted)
        qp_finish_send(qp, IBV_WC_WR_FLUSH_ERR);
    qp->sends_transmitted = qp->sends_posted;
    while (qp->receives_done != qp->receives_posted) {
        uint64_t id = qp->receives[qp->receives_done++ % qp->limits.max_recv_wr].id;
        cq_add(qp->base.recv_cq, (fake_entry){.completion = {.wr_id = id, .status = IBV_WC_WR_FLUSH_ERR}});
    }
}

static void qp_take_send(fake_qp *qp, const struct ibv_send_wr *request)
{
    REQUIRE(qp->may_send || qp->failed, "nothing is sent before the connection is established");
    REQUIRE(qp->sends_posted - qp->sends_retired < qp->limits.max_send_wr, "the send queue never overflows");
    REQUIRE(request->num_sge == 0 || request->sg_list->length > 0, "no buffer is empty, since that means 2 GiB");
    fake_send *send = &qp->sends[qp->sends_posted++ % qp->limits.max_send_wr];
    send->request = *request;
    send->buffer = request->num_sge ? *request->sg_list : (struct ibv_sge){.addr = (uintptr_t)send->inline_bytes};
    if (request->send_flags & IBV_SEND_INLINE) {
        REQUIRE(send->buffer.length <= qp->limits.max_inline_data, "inline data is within the pair's limit");
        send->buffer.addr =
            (uintptr_t)memmove(send->inline_bytes, (void *)(uintptr_t)send->buffer.addr, send->buffer.length);
    } else if (request->num_sge) {
        check_registered(qp, &send->buffer);
    }
    if (qp->base.qp_type == IBV_QPT_UD)
        request->wr.ud.ah->handle++; /* it counts its sends */
    send->digest = digest(&send->buffer);
    world.counts.sends++;
    world.counts.writes +=
        request->num_sge && (request->opcode == IBV_WR_RDMA_WRITE || request->opcode == IBV_WR_RDMA_WRITE_WITH_IMM);
    world.counts.sent_bytes += send->buffer.length;
    world.counts.signalled_sends += !!(request->send_flags & IBV_SEND_SIGNALED);
}

static int qp_post_send(struct ibv_qp *base, struct ibv_send_wr *request, struct ibv_send_wr **refused)
{
    *refused = request;
    FALLIBLE(ENOMEM);
    fake_qp *qp = (fake_qp *)base;
    for (; request; request = request->next) {
        if ((request->send_flags & IBV_SEND_INLINE) && request->sg_list->length > world.limits.inline_max)
            return *refused = request, EINVAL;
        qp_take_send(qp, request);
    }
    if (qp->failed)
        qp_fail(qp);
    card_kick();
    return 0;
}

static int qp_post_receive(struct ibv_qp *base, struct ibv_recv_wr *request, struct ibv_recv_wr **refused)
{
    *refused = request;
    FALLIBLE(ENOMEM);
    fake_qp *qp = (fake_qp *)base;
    for (; request; request = request->next) {
        REQUIRE(qp->receives_posted - qp->receives_done < qp->limits.max_recv_wr, "the receive queue never overflows");
        check_registered(qp, request->sg_list);
        memset((void *)(uintptr_t)request->sg_list->addr, POISON, request->sg_list->length);
        qp->receives[qp->receives_posted++ % qp->limits.max_recv_wr] =
            (fake_receive){request->wr_id, *request->sg_list};
    }
    world.counts.receive_calls++;
    if (qp->failed)
        qp_fail(qp);
    return 0;
}

const struct ibv_context_ops fake_ops = {
    .poll_cq = cq_poll, .req_notify_cq = cq_arm, .post_send = qp_post_send, .post_recv = qp_post_receive};

int rdma_create_qp_ex(struct rdma_cm_id *id, struct ibv_qp_init_attr_ex *qp_init_attr)
{
    CONTROL(-1);
    struct ibv_pd *pd = qp_init_attr->pd;
    bool is_extended = qp_init_attr->comp_mask & IBV_QP_INIT_ATTR_SEND_OPS_FLAGS;
    fake_inline_habit habit = world.limits.inline_habit;
    if (habit == GRANTS_LESS)
        qp_init_attr->cap.max_inline_data = MIN(qp_init_attr->cap.max_inline_data, world.limits.inline_max);
    struct ibv_qp_cap limits = qp_init_attr->cap;
    if ((is_extended && !world.limits.extended_posts) ||
        (qp_init_attr->qp_type == IBV_QPT_UD && world.limits.no_datagrams))
        return errno = EOPNOTSUPP, -1;
    if (limits.max_inline_data > world.limits.inline_max && habit != FAILS_AT_THE_POST)
        return errno = habit == REFUSES ? EINVAL : 0, -1;
    if (MAX(limits.max_send_wr, limits.max_recv_wr) > (uint32_t)world.limits.queue_depth)
        return errno = EINVAL, -1;
    const fake_cq *cq = (fake_cq *)qp_init_attr->send_cq;
    REQUIRE(!cq->lockless || !cq->pairs, "a queue with no lock is not polled while one of its pairs is destroyed");
    world.counts.lockless_pairs += cq->lockless && ((fake_pd *)pd)->protection != pd;
    REQUIRE(id->verbs == pd->context && qp_init_attr->send_cq == qp_init_attr->recv_cq, "a pair has a device");
    fake_qp *qp = fake_object_new(sizeof *qp);
    *qp = (fake_qp){.base = {.context = id->verbs,
                             .pd = pd,
                             .send_cq = qp_init_attr->send_cq,
                             .recv_cq = qp_init_attr->recv_cq,
                             .qp_type = qp_init_attr->qp_type},
                    .is_extended = is_extended,
                    .limits = limits,
                    .sends = fake_allocate(limits.max_send_wr * sizeof *qp->sends),
                    .receives = fake_allocate(limits.max_recv_wr * sizeof *qp->receives),
                    .may_send = qp_init_attr->qp_type == IBV_QPT_UD};
    pd->handle++;
    ((fake_cq *)qp->base.send_cq)->pairs++;
    id->qp = &qp->base;
    return 0;
}

void rdma_destroy_qp(struct rdma_cm_id *id)
{
    SLOW_LOCKED;
    fake_qp *qp = (fake_qp *)id->qp;
    fake_cq *cq = (fake_cq *)qp->base.send_cq;
    REQUIRE(!((fake_id *)id)->group, "a pair leaves its group before it is destroyed");
    qp_fail(qp);
    for (uint64_t at = cq->polled; at < cq->written; at++) {
        fake_entry *entry = &cq->entries[at % (uint64_t)cq->base.cqe];
        if (entry->sender == qp)
            entry->sender = NULL;
    }
    cq->pairs--;
    qp->base.pd->handle--;
    free(qp->sends);
    free(qp->receives);
    fake_object_free(qp);
    id->qp = NULL;
}
