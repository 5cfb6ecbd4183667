/* The newer verbs, which only some personalities have: thread domains, and the extended posts and polls. */
#include <infiniband/mlx5dv.h>
#include <stdlib.h>

#include "model.h"

static struct ibv_td *td_allocate(struct ibv_context *context, struct ibv_td_init_attr *wish)
{
    CONTROL(NULL);
    if (!world.limits.thread_domains)
        return errno = EOPNOTSUPP, NULL;
    struct ibv_td *td = fake_object_new(sizeof *td);
    td->context = context;
    return td;
}

static int td_free(struct ibv_td *td)
{
    SLOW_LOCKED;
    fake_object_free(td);
    return 0;
}

static struct ibv_pd *parent_allocate(struct ibv_context *context, struct ibv_parent_domain_init_attr *wish)
{
    CONTROL(NULL);
    fake_pd *parent = fake_object_new(sizeof *parent);
    *parent = (fake_pd){.base.context = context, .protection = wish->pd};
    wish->pd->handle++;
    return &parent->base;
}

static fake_cq *cq_of(struct ibv_cq_ex *queue)
{
    return CONTAINER_OF(queue, fake_cq, extended);
}

static int poll_start(struct ibv_cq_ex *queue, struct ibv_poll_cq_attr *options)
{
    fake_cq *self = cq_of(queue);
    REQUIRE(!self->polling, "a poll ends before the next starts");
    int count = fake_ops.poll_cq(&self->base, 1, &self->current);
    if (count <= 0)
        return count ? EIO : ENOENT;
    LOCKED;
    world.counts.extended_polls++;
    self->polling = true;
    queue->wr_id = self->current.wr_id;
    queue->status = self->current.status;
    return 0;
}

static void poll_end(struct ibv_cq_ex *queue)
{
    REQUIRE(cq_of(queue)->polling, "only a poll that found something is ended");
    cq_of(queue)->polling = false;
}

static const struct ibv_wc *current_of(struct ibv_cq_ex *queue)
{
    REQUIRE(cq_of(queue)->polling && queue->status == IBV_WC_SUCCESS, "a completion is read while it is the current");
    return &cq_of(queue)->current;
}

static uint32_t read_byte_len(struct ibv_cq_ex *queue)
{
    return current_of(queue)->byte_len;
}

static __be32 read_imm_data(struct ibv_cq_ex *queue)
{
    return current_of(queue)->imm_data;
}

static unsigned read_wc_flags(struct ibv_cq_ex *queue)
{
    return current_of(queue)->wc_flags;
}

static struct ibv_cq_ex *cq_create(struct ibv_context *context, struct ibv_cq_init_attr_ex *wish)
{
    if (!world.limits.extended_polls)
        return errno = EOPNOTSUPP, NULL;
    fake_cq *self = (fake_cq *)ibv_create_cq(context, (int)wish->cqe, wish->cq_context, wish->channel, 0);
    if (!self)
        return NULL;
    self->lockless = wish->flags & IBV_CREATE_CQ_ATTR_SINGLE_THREADED;
    self->extended.start_poll = poll_start;
    self->extended.end_poll = poll_end;
    self->extended.read_byte_len = read_byte_len;
    self->extended.read_imm_data = read_imm_data;
    self->extended.read_wc_flags = read_wc_flags;
    return &self->extended;
}

bool mlx5dv_is_supported(struct ibv_device *device)
{
    return world.limits.wide_entries;
}

struct ibv_cq_ex *mlx5dv_create_cq(struct ibv_context *context, struct ibv_cq_init_attr_ex *cq_attr,
                                   struct mlx5dv_cq_init_attr *mlx5_cq_attr)
{
    REQUIRE(world.limits.wide_entries, "mlx5's own calls are for its own cards");
    struct ibv_cq_ex *queue = cq_create(context, cq_attr);
    if (queue && (mlx5_cq_attr->comp_mask & MLX5DV_CQ_INIT_ATTR_MASK_CQE_SIZE))
        cq_of(queue)->entry_size = mlx5_cq_attr->cqe_size;
    return queue;
}

static fake_qp *qp_of(struct ibv_qp_ex *queues)
{
    return CONTAINER_OF(queues, fake_qp, extended);
}

static void post_start(struct ibv_qp_ex *queues)
{
    fake_qp *self = qp_of(queues);
    REQUIRE(!self->building.sg_list, "a post is completed before the next starts");
    self->building.sg_list = &self->building_buffer;
}

static void post_send(struct ibv_qp_ex *queues)
{
    struct ibv_send_wr *request = &qp_of(queues)->building;
    request->opcode = IBV_WR_SEND;
    request->wr_id = queues->wr_id;
    request->send_flags = queues->wr_flags;
}

static void post_write(struct ibv_qp_ex *queues, uint32_t key, uint64_t address)
{
    struct ibv_send_wr *request = &qp_of(queues)->building;
    post_send(queues);
    request->opcode = IBV_WR_RDMA_WRITE;
    request->wr.rdma.rkey = key;
    request->wr.rdma.remote_addr = address;
}

static void post_inline(struct ibv_qp_ex *queues, void *data, size_t size)
{
    fake_qp *self = qp_of(queues);
    self->building_buffer = (struct ibv_sge){.addr = (uintptr_t)data, .length = (uint32_t)size};
    self->building.num_sge = 1;
    self->building.send_flags |= IBV_SEND_INLINE;
}

static int post_complete(struct ibv_qp_ex *queues)
{
    fake_qp *self = qp_of(queues);
    struct ibv_send_wr *refused;
    int result = fake_ops.post_send(&self->base, &self->building, &refused);
    self->building = (struct ibv_send_wr){0};
    LOCKED;
    world.counts.extended_posts++;
    return result;
}

struct ibv_qp_ex *ibv_qp_to_qp_ex(struct ibv_qp *qp)
{
    struct ibv_qp_ex *queues = &((fake_qp *)qp)->extended;
    queues->wr_start = post_start;
    queues->wr_send = post_send;
    queues->wr_rdma_write = post_write;
    queues->wr_set_inline_data = post_inline;
    queues->wr_complete = post_complete;
    return ((fake_qp *)qp)->is_extended ? queues : NULL;
}

int ibv_query_qp_data_in_order(struct ibv_qp *qp, enum ibv_wr_opcode op, uint32_t flags)
{
    SLOW_LOCKED;
    return world.limits.promises_order;
}

void extended_install(struct verbs_context *device)
{
    device->sz = sizeof *device;
    device->context.abi_compat = __VERBS_ABI_IS_EXTENDED;
    device->alloc_td = td_allocate;
    device->dealloc_td = td_free;
    device->alloc_parent_domain = parent_allocate;
    device->create_cq_ex = cq_create;
}
