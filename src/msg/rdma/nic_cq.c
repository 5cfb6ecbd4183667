/* A device's completion queues: one for each of a context's first few pairs, and shared ones for the rest. */
#include <dlfcn.h>
#include <infiniband/mlx5dv.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "msg/rdma/nic.h"

enum { PRIVATE_CQS_MAX = 16, FIRST_SHARED_ENTRIES = 1023, SHARED_GROWTH = 4, ENTRY_SIZE = 64, WIDE_ENTRY_SIZE = 128 };

/*
 * mlx5 puts a received message of up to half an entry into the entry itself, which saves a second write over PCIe and a
 * cache miss. So its entries are made 128 bytes, for messages of 64. The provider is loaded if such a card is here.
 */
static struct ibv_cq_ex *create_wide(struct ibv_context *verbs, struct ibv_cq_init_attr_ex *wish)
{
    bool (*is_supported)(struct ibv_device *);
    struct ibv_cq_ex *(*create)(struct ibv_context *, struct ibv_cq_init_attr_ex *, struct mlx5dv_cq_init_attr *);
    void *provider = dlopen("libmlx5.so.1", RTLD_LAZY | RTLD_NOLOAD), *scope = provider ? provider : RTLD_DEFAULT;
    void *found[] = {dlsym(scope, "mlx5dv_is_supported"), dlsym(scope, "mlx5dv_create_cq")};
    memcpy(&is_supported, &found[0], sizeof is_supported);
    memcpy(&create, &found[1], sizeof create);
    struct mlx5dv_cq_init_attr wide = {.comp_mask = MLX5DV_CQ_INIT_ATTR_MASK_CQE_SIZE, .cqe_size = WIDE_ENTRY_SIZE};
    struct ibv_cq_ex *queue = is_supported && create && is_supported(verbs->device) ? create(verbs, wish, &wide) : NULL;
    if (provider)
        dlclose(provider);
    return queue;
}

/* mlx5 and mlx4 drop a queue's lock for a flag, and hns for a thread domain. Others refuse one or both. */
static struct ibv_cq_ex *create_extended(const nic *self, const nic_domain *domain, nic_cq *cq, int entries)
{
    struct ibv_cq_init_attr_ex wish = {.cqe = (uint32_t)entries,
                                       .cq_context = cq,
                                       .channel = self->channel,
                                       .wc_flags = IBV_WC_EX_WITH_BYTE_LEN | IBV_WC_EX_WITH_IMM};
    if (!cq->shared) {
        wish.comp_mask = IBV_CQ_INIT_ATTR_MASK_FLAGS;
        wish.flags = IBV_CREATE_CQ_ATTR_SINGLE_THREADED;
    }
    struct ibv_cq_ex *queue = create_wide(self->verbs, &wish);
#ifdef TICKWIRE_HAS_CQ_DOMAINS
    if (!queue && !cq->shared && domain->queues != domain->protection) {
        struct ibv_cq_init_attr_ex in_domain = wish;
        in_domain.comp_mask |= IBV_CQ_INIT_ATTR_MASK_PD;
        in_domain.parent_domain = domain->queues;
        queue = ibv_create_cq_ex(self->verbs, &in_domain);
    }
#else
    (void)domain; /* With this libibverbs, hns keeps its lock. */
#endif
    return queue ? queue : ibv_create_cq_ex(self->verbs, &wish);
}

static int cq_create(nic *self, const nic_domain *domain, bool shared, int entries, nic_cq **out)
{
    nic_cq *cq = calloc(1, sizeof *cq);
    if (!cq)
        return error_set(-ENOMEM, "out of memory for an RDMA completion queue");
    cq->shared = shared;
    cq->free_entries = entries;
    cq->extended = create_extended(self, domain, cq, entries);
    cq->queue =
        cq->extended ? ibv_cq_ex_to_cq(cq->extended) : ibv_create_cq(self->verbs, entries, cq, self->channel, 0);
    if (!cq->queue) {
        int result = pool_lock_error(&domain->buffers, "an RDMA completion queue", (size_t)entries * ENTRY_SIZE);
        free(cq);
        return result;
    }
    if (shared)
        list_append(&self->shared_cqs, &cq->node);
    self->private_cqs += !shared;
    *out = cq;
    return 0;
}

/*
 * Not every device can resize a queue, and a small one stays in the cache. So each new queue is larger than the last,
 * and 1,000 links need only a handful. Sizes are one below a power of two, because providers add one and round up.
 */
static int cq_share(nic *self, int entries, nic_cq **out)
{
    int64_t wanted = FIRST_SHARED_ENTRIES;
    LIST_EACH(node, &self->shared_cqs)
    {
        nic_cq *each = CONTAINER_OF(node, nic_cq, node);
        if (each->free_entries >= entries && !each->broken) {
            *out = each;
            return 0;
        }
        wanted = ((int64_t)each->queue->cqe + 1) * SHARED_GROWTH - 1;
    }
    return cq_create(self, &self->domain, true, (int)MIN(MAX(wanted, entries), self->max_cq_entries), out);
}

int nic_take_cq(nic *self, const nic_domain *domain, int entries, nic_cq **out)
{
    /* That setting takes every lock away, so no queue can be shared with the control thread. */
    const char *lockless = getenv("MLX5_SINGLE_THREADED");
    bool alone = self->private_cqs < PRIVATE_CQS_MAX || (lockless && strcmp(lockless, "1") == 0);
    TRY(alone ? cq_create(self, domain, false, entries, out) : cq_share(self, entries, out));
    (*out)->free_entries -= entries;
    (*out)->pairs++;
    return 0;
}

void nic_give_cq(nic *self, nic_cq *cq, int entries)
{
    cq->free_entries += entries;
    if (--cq->pairs > 0)
        return;
    self->private_cqs -= !cq->shared;
    list_remove(&cq->node);
    ibv_destroy_cq(cq->queue);
    free(cq);
}
