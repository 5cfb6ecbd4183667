/*
 * Tells from a word in memory that bytes have come on any of some sockets, so that an idle gateway makes no system call
 * that an order could be caught behind. It is io_uring's poll, which from Linux 6.1 interrupts nobody.
 */
#pragma once

#include "base/common.h"

typedef struct {
    const uint32_t *flags; /* the kernel's */
    uint32_t ringing;      /* those that mean news */
    int ring_fd, sockets_fd;
    struct doorbell_rings *rings;
} doorbell;

#define DOORBELL_SILENT ((doorbell){.flags = &doorbell_silence, .ring_fd = -1, .sockets_fd = -1})
extern const uint32_t doorbell_silence;

/* For the calling thread alone. After a failure it never rings and takes no socket. Close it whatever the result. */
int doorbell_open(doorbell *self);
void doorbell_close(doorbell *self);

/* Returns whether it will ring for that socket, until the socket is closed. */
bool doorbell_add(doorbell *self, int fd);

static inline bool doorbell_has_rung(const doorbell *self)
{
    return __atomic_load_n(self->flags, __ATOMIC_ACQUIRE) & self->ringing;
}

/* One system call. Read the sockets after it, and not before. Returns false if it will never ring again. */
bool doorbell_answer(doorbell *self);
