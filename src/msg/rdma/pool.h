/* Registered memory. Blocks are cut from a few large regions, so that a card needs few translations for them. */
#pragma once

#include <infiniband/verbs.h>

#include "base/list.h"

typedef struct {
    list_node regions;         /* needs list_init */
    struct pool_region *spare; /* the one that is empty, if any */
    size_t locked_bytes;
    bool single; /* it will only ever hold one block */
} pool;

typedef struct {
    char *memory;
    uint32_t key;
    struct pool_region *region; /* NULL if the block was never taken */
} pool_block;

/* Registers a new region if none has room, so call it only while setting a link up. Peers get no access to it. */
int pool_take(pool *self, struct ibv_pd *domain, size_t size, pool_block *out);
/* No queue pair may still refer to the block. */
void pool_give(pool *self, pool_block *block);
/* Frees the empty region, which is the last one once every block has been given back. */
void pool_trim(pool *self);

/* Memory that is a region by itself, zeroed. Gives NULL, and a sentence, if there is none. */
struct ibv_mr *pool_register(pool *self, struct ibv_pd *domain, size_t size, int access);
void pool_deregister(pool *self, struct ibv_mr *registration);

/* The error for a failed verbs call that locks `bytes` for `what`. It reads errno, and names the limit if that may be
 * the cause. */
int pool_lock_error(const pool *self, const char *what, size_t bytes) COLD;
