/* Background threads, and the news that passes between them and the member's own thread. */
#pragma once

#include <stdatomic.h>

#include "base/common.h"
#include "base/thread.h"

/* Bits that a reader can look for with one load, or sleep on. What was written before a post is seen after a take. */
typedef struct {
    atomic_uint bits;
    int fd;
} mailbox;

int mailbox_open(mailbox *self);
void mailbox_close(mailbox *self);
void mailbox_post(mailbox *self, unsigned bits);

static inline bool mailbox_has_news(const mailbox *self)
{
    return atomic_load_explicit(&self->bits, memory_order_relaxed) != 0;
}

static inline unsigned mailbox_take(mailbox *self)
{
    return atomic_exchange(&self->bits, 0);
}

/* Empties the descriptor. If this gives true, a later post makes it readable. */
bool mailbox_arm(mailbox *self);

/* Takes the news, waiting up to `timeout_ns` (-1: for ever) if there is none. It may return 0 early. */
unsigned mailbox_wait(mailbox *self, int64_t timeout_ns);
