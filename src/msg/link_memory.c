#include "msg/link_memory.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "msg/helper.h"
#include "msg/mirror.h"

typedef struct {
    helper_job job;
    link_memory memory;
} release_job;

static void unmap(const link_memory *self)
{
    for (size_t i = 0; i < COUNT_OF(self->rings); i++)
        mirror_unmap(self->rings[i], self->ring_size);
    if (self->words)
        munmap(self->words, self->words_size);
    if (self->fd >= 0)
        close(self->fd);
}

static void unmap_and_free(helper_job *job)
{
    release_job *self = CONTAINER_OF(job, release_job, job);
    unmap(&self->memory);
    free(self);
}

void link_memory_release(tw_ctx *ctx, link_memory *self)
{
    release_job *later = self->rings[0] && ctx && ctx_has_helper(ctx) ? malloc(sizeof *later) : NULL;
    if (later) {
        *later = (release_job){.job.work = unmap_and_free, .memory = *self};
        helper_post(ctx, &later->job);
    } else {
        unmap(self);
    }
    *self = NO_LINK_MEMORY;
}
