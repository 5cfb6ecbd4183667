/* What a thread is about to sleep on: each part adds its descriptors and its next deadline. */
#pragma once

#include <poll.h>

#include "base/common.h"

enum { WAITER_FDS = 256 };

typedef struct {
    struct pollfd fds[WAITER_FDS];
    nfds_t count;
    int64_t deadline_ns; /* on clock_now_ns; 0 means "do not sleep" */
} waiter;

static inline void waiter_wake_by(waiter *self, int64_t deadline_ns)
{
    self->deadline_ns = MIN(self->deadline_ns, deadline_ns);
}

/* If `fds` is full, the thread does not sleep at all, since it could miss this descriptor's events. */
static inline void waiter_add(waiter *self, int fd, short events)
{
    if (self->count < WAITER_FDS)
        self->fds[self->count++] = (struct pollfd){.fd = fd, .events = events};
    else
        waiter_wake_by(self, 0);
}
