/* Work that one thread hands to another, with no lock and no allocation. Errands run in the order of their posting. */
#pragma once

#include <stdatomic.h>

#include "base/common.h"

/* Embedded in what it is about. It may be posted again, or freed, from its own `run`. */
typedef struct errand {
    void (*run)(struct errand *self);
    struct errand *next;
} errand;

typedef struct {
    _Atomic(errand *) latest;
    int fd; /* readable after a post */
} errand_box;

int errand_box_open(errand_box *self);
void errand_box_close(errand_box *self);

/* What was written before this is seen by `run`. */
void errand_post(errand_box *box, errand *self, void (*run)(errand *self));

static inline bool errand_box_has_work(const errand_box *self)
{
    return atomic_load_explicit(&self->latest, memory_order_relaxed) != NULL;
}

/* Runs those that are waiting. It makes no system call of its own. */
void errand_box_run(errand_box *self);
/* The same, for when the descriptor is readable. */
void errand_box_answer(errand_box *self);
