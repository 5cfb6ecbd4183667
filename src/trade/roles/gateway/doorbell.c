#include "trade/roles/gateway/doorbell.h"

#include <poll.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/error.h"

#if __has_include(<linux/io_uring.h>)
#include <linux/io_uring.h>
#endif

const uint32_t doorbell_silence = 0;

#ifdef IORING_SETUP_DEFER_TASKRUN

enum { COMPLETIONS = 16 };

struct doorbell_rings {
    struct io_uring_params layout;
    char *memory;
    size_t size;
    struct io_uring_sqe *request;
};

static uint32_t *word_at(const doorbell *self, uint32_t offset)
{
    return (uint32_t *)(void *)(self->rings->memory + offset);
}

static int enter(const doorbell *self, unsigned requests)
{
    return syscall(SYS_io_uring_enter, self->ring_fd, requests, 0, IORING_ENTER_GETEVENTS, NULL, 0) >= 0
               ? 0
               : error_errno("io_uring cannot poll");
}

/* It polls an epoll set and not the sockets, since it would keep those open for milliseconds after our death. */
static int start_polling(const doorbell *self)
{
    *self->rings->request = (struct io_uring_sqe){
        .opcode = IORING_OP_POLL_ADD, .fd = self->sockets_fd, .len = IORING_POLL_ADD_MULTI, .poll32_events = POLLIN};
    __atomic_fetch_add(word_at(self, self->rings->layout.sq_off.tail), 1, __ATOMIC_RELEASE);
    return enter(self, 1);
}

static void *map_part(const doorbell *self, size_t size, off_t part)
{
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE, self->ring_fd, part);
    return memory == MAP_FAILED ? NULL : memory;
}

static int open_rings(doorbell *self)
{
    struct doorbell_rings *rings = self->rings = calloc(1, sizeof *rings);
    if (!rings)
        return error_set(-ENOMEM, "not enough memory");
    struct io_uring_params *layout = &rings->layout;
    layout->flags =
        IORING_SETUP_SINGLE_ISSUER | IORING_SETUP_DEFER_TASKRUN | IORING_SETUP_TASKRUN_FLAG | IORING_SETUP_CQSIZE;
    layout->cq_entries = COMPLETIONS;
    if ((self->ring_fd = (int)syscall(SYS_io_uring_setup, 1, layout)) < 0 ||
        (self->sockets_fd = epoll_create1(EPOLL_CLOEXEC)) < 0)
        return error_errno("io_uring is turned off, or older than Linux 6.1's");
    rings->size = MAX(layout->sq_off.array + layout->sq_entries * sizeof(uint32_t),
                      layout->cq_off.cqes + layout->cq_entries * sizeof(struct io_uring_cqe));
    if (!(rings->memory = map_part(self, rings->size, IORING_OFF_SQ_RING)) ||
        !(rings->request = map_part(self, sizeof *rings->request, (off_t)IORING_OFF_SQES)))
        return error_errno("cannot map io_uring's rings");
    TRY(start_polling(self));
    self->flags = word_at(self, layout->sq_off.flags);
    self->ringing = IORING_SQ_TASKRUN | IORING_SQ_CQ_OVERFLOW;
    return 0;
}

static void close_rings(const doorbell *self)
{
    if (self->rings && self->rings->memory)
        munmap(self->rings->memory, self->rings->size);
    if (self->rings && self->rings->request)
        munmap(self->rings->request, sizeof *self->rings->request);
    free(self->rings);
}

/* The kernel ends a poll whose completions have overflowed, and says so in the last. */
static int take_completions(const doorbell *self)
{
    const struct io_cqring_offsets *offsets = &self->rings->layout.cq_off;
    const struct io_uring_cqe *all = (const void *)(self->rings->memory + offsets->cqes);
    TRY(enter(self, 0));
    uint32_t tail = __atomic_load_n(word_at(self, offsets->tail), __ATOMIC_ACQUIRE);
    if (tail == *word_at(self, offsets->head))
        return 0;
    struct io_uring_cqe last = all[(tail - 1) % COMPLETIONS];
    __atomic_store_n(word_at(self, offsets->head), tail, __ATOMIC_RELEASE);
    return last.flags & IORING_CQE_F_MORE ? 0 : last.res < 0 ? last.res : start_polling(self);
}

#else

static int open_rings(doorbell *self)
{
    (void)self;
    return error_set(-ENOSYS, "this build is older than Linux 6.1's io_uring");
}

static void close_rings(const doorbell *self)
{
    (void)self;
}

static int take_completions(const doorbell *self)
{
    (void)self;
    return -ENOSYS;
}

#endif

int doorbell_open(doorbell *self)
{
    *self = DOORBELL_SILENT;
    return open_rings(self);
}

void doorbell_close(doorbell *self)
{
    close_rings(self);
    if (self->ring_fd >= 0)
        close(self->ring_fd);
    if (self->sockets_fd >= 0)
        close(self->sockets_fd);
    *self = DOORBELL_SILENT;
}

bool doorbell_add(doorbell *self, int fd)
{
    return self->ringing &&
           epoll_ctl(self->sockets_fd, EPOLL_CTL_ADD, fd, &(struct epoll_event){.events = EPOLLIN}) == 0;
}

bool doorbell_answer(doorbell *self)
{
    if (take_completions(self) < 0)
        doorbell_close(self);
    return self->ringing;
}
