#include "msg/rdma/pool.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "base/error.h"
#include "base/memory.h"

enum { REGION_SIZE = 2 << 20, REGION_BLOCKS_MAX = 64 };

typedef struct pool_region {
    list_node node;
    char *memory;
    struct ibv_mr *registration;
    size_t size, block_size;
    uint64_t all, taken; /* a bit for each block */
} pool_region;

int pool_lock_error(const pool *self, const char *what, size_t bytes)
{
    int number = errno;
    struct rlimit limit;
    bool limited = getrlimit(RLIMIT_MEMLOCK, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
    errno = number;
    /* The kernel says EPERM at a limit of 0, and ENOMEM at any other. */
    if (!limited || (number != ENOMEM && number != EPERM))
        return error_errno("cannot get %zu bytes for %s", bytes, what);
    return error_set(-ENOMEM,
                     "cannot lock %zu bytes for %s on top of %zu: the memlock limit is %llu bytes. Raise it with "
                     "'ulimit -l', or with LimitMEMLOCK= for a systemd service",
                     bytes, what, self->locked_bytes, (unsigned long long)limit.rlim_cur);
}

struct ibv_mr *pool_register(pool *self, struct ibv_pd *domain, size_t size, int access)
{
    void *memory = memory_map(size, "RDMA buffers");
    if (!memory)
        return NULL;
    /* Before Linux 5.12 a fork could otherwise move these pages from under the card, if ibv_fork_init came too late. */
    madvise(memory, size, MADV_DONTFORK);
    struct ibv_mr *registration = ibv_reg_mr(domain, memory, size, (unsigned)access);
    if (registration) {
        self->locked_bytes += size;
    } else {
        pool_lock_error(self, "RDMA buffers", size);
        memory_unmap(memory, size);
    }
    return registration;
}

void pool_deregister(pool *self, struct ibv_mr *registration)
{
    void *memory = registration->addr;
    size_t size = registration->length;
    self->locked_bytes -= size;
    ibv_dereg_mr(registration);
    memory_unmap(memory, size);
}

/* A completion says when a block's bytes are there, so they may be placed in any order. Not every card can do that. */
static int region_register(pool *self, pool_region *region, struct ibv_pd *domain, size_t size)
{
    region->registration = pool_register(self, domain, size, IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_RELAXED_ORDERING);
    if (!region->registration)
        return -ENOMEM;
    region->memory = region->registration->addr;
    region->size = size;
    return 0;
}

static int region_add(pool *self, struct ibv_pd *domain, size_t block_size, pool_region **out)
{
    pool_region *region = calloc(1, sizeof *region);
    if (!region)
        return error_set(-ENOMEM, "out of memory for RDMA buffers");
    size_t size = MIN(REGION_SIZE, block_size * REGION_BLOCKS_MAX);
    int result = size > block_size && !self->single ? region_register(self, region, domain, size) : -ENOMEM;
    /* A memlock limit that is too low for a whole region may still allow one block. */
    if (result < 0)
        result = region_register(self, region, domain, block_size);
    if (result < 0) {
        free(region);
        return result;
    }
    region->block_size = block_size;
    for (size_t end = block_size; end <= region->size; end += block_size)
        region->all = region->all << 1 | 1;
    list_append(&self->regions, &region->node);
    *out = region;
    return 0;
}

int pool_take(pool *self, struct ibv_pd *domain, size_t size, pool_block *out)
{
    pool_region *region = NULL;
    LIST_EACH(node, &self->regions)
    {
        pool_region *each = CONTAINER_OF(node, pool_region, node);
        if (!region && each->block_size == size && each->taken != each->all)
            region = each;
    }
    if (!region) {
        pool_trim(self);
        TRY(region_add(self, domain, size, &region));
    }
    if (region == self->spare)
        self->spare = NULL;
    size_t index = (size_t)__builtin_ctzll(~region->taken);
    region->taken |= UINT64_C(1) << index;
    *out = (pool_block){.memory = region->memory + index * size, .key = region->registration->lkey, .region = region};
    return 0;
}

static void region_free(pool *self, pool_region *region)
{
    list_remove(&region->node);
    pool_deregister(self, region->registration);
    free(region);
}

/* The last region to fall empty is kept, so that a link that reconnects need not register memory again. */
void pool_give(pool *self, pool_block *block)
{
    pool_region *region = block->region;
    if (!region)
        return;
    block->region = NULL;
    region->taken &= ~(UINT64_C(1) << (size_t)(block->memory - region->memory) / region->block_size);
    if (region->taken)
        return;
    pool_trim(self);
    self->spare = region;
}

void pool_trim(pool *self)
{
    if (self->spare)
        region_free(self, self->spare);
    self->spare = NULL;
}
