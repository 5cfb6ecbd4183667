#include "msg/errand.h"

#include <sys/eventfd.h>
#include <unistd.h>

#include "base/error.h"

int errand_box_open(errand_box *self)
{
    atomic_init(&self->latest, NULL);
    self->fd = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
    return self->fd < 0 ? error_errno("cannot open a descriptor for a background thread") : 0;
}

void errand_box_close(errand_box *self)
{
    if (self->fd >= 0)
        close(self->fd);
}

void errand_post(errand_box *box, errand *self, void (*run)(errand *self))
{
    errand *before = atomic_load(&box->latest);
    self->run = run;
    do
        self->next = before;
    while (!atomic_compare_exchange_weak(&box->latest, &before, self));
    if (!before)
        eventfd_write(box->fd, 1);
}

void errand_box_run(errand_box *self)
{
    errand *oldest = NULL, *next;
    for (errand *each = atomic_exchange(&self->latest, NULL); each; each = next) {
        next = each->next;
        each->next = oldest;
        oldest = each;
    }
    for (; oldest; oldest = next) {
        next = oldest->next;
        oldest->run(oldest);
    }
}

void errand_box_answer(errand_box *self)
{
    eventfd_t count;
    eventfd_read(self->fd, &count);
    errand_box_run(self);
}
