#include "bus/worker.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"

int mailbox_open(mailbox *self)
{
    atomic_init(&self->bits, 0);
    self->fd = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
    return self->fd < 0 ? error_errno("cannot create an event descriptor") : 0;
}

void mailbox_close(mailbox *self)
{
    if (self->fd >= 0)
        close(self->fd);
    self->fd = -1;
}

void mailbox_post(mailbox *self, unsigned bits)
{
    atomic_fetch_or(&self->bits, bits);
    eventfd_write(self->fd, 1);
}

bool mailbox_arm(mailbox *self)
{
    eventfd_t count;
    eventfd_read(self->fd, &count);
    return atomic_load(&self->bits) == 0;
}

unsigned mailbox_wait(mailbox *self, int64_t timeout_ns)
{
    struct timespec timeout = clock_timespec(timeout_ns);
    if (mailbox_arm(self))
        ppoll(&(struct pollfd){.fd = self->fd, .events = POLLIN}, 1, timeout_ns < 0 ? NULL : &timeout, NULL);
    return mailbox_take(self);
}
