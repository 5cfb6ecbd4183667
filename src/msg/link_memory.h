/* What one end of a link has mapped. Any thread may make or release it. */
#pragma once

#include "msg/context.h"

typedef struct {
    char *rings[2]; /* from mirror_map, or NULL */
    size_t ring_size;
    void *words; /* that a shm link's two ends share, or NULL */
    size_t words_size;
    int fd; /* for a shm link's peer, or -1 */
} link_memory;

#define NO_LINK_MEMORY ((link_memory){.fd = -1})

/* Leaves it empty. The context's helper does the work, if there is one; `ctx` may be NULL. */
void link_memory_release(tw_ctx *ctx, link_memory *self);
