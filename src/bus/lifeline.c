#include "bus/lifeline.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"

#define MEMFD_NAME "tickwire-lifeline-%016" PRIx64

struct lifeline_watch {
    uint64_t token;
    pthread_mutex_t *mutex;
    atomic_bool fired;
    pthread_mutex_t guard; /* of `member` */
    mailbox *member;       /* NULL once stopped */
    unsigned news_bit;
    atomic_int owners; /* the member and the thread */
};

static pthread_mutex_t *map_mutex(int fd)
{
    void *memory = mmap(NULL, sizeof(pthread_mutex_t), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    return memory == MAP_FAILED ? NULL : memory;
}

int lifeline_hold(lifeline *self, uint64_t token)
{
    char name[64];
    snprintf(name, sizeof name, MEMFD_NAME, token);
    int fd = memfd_create(name, MFD_CLOEXEC);
    if (fd < 0 || ftruncate(fd, sizeof(pthread_mutex_t)) != 0 || !(self->mutex = map_mutex(fd))) {
        int result = error_errno("cannot create the lifeline");
        if (fd >= 0)
            close(fd);
        return result;
    }
    self->address = (lifeline_address){token, getpid(), fd};
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(self->mutex, &attributes);
    pthread_mutexattr_destroy(&attributes);
    pthread_mutex_lock(self->mutex);
    return 0;
}

void lifeline_drop(lifeline *self)
{
    if (!self->mutex)
        return;
    pthread_mutex_unlock(self->mutex);
    munmap(self->mutex, sizeof(pthread_mutex_t));
    close(self->address.fd);
    self->mutex = NULL;
}

/* The name is checked before the file is opened: from another host, the address means some other process's file. */
static pthread_mutex_t *find_mutex(const lifeline_address *address)
{
    char path[64], expected[96], target[96] = "";
    snprintf(path, sizeof path, "/proc/%d/fd/%d", address->pid, address->fd);
    snprintf(expected, sizeof expected, "/memfd:" MEMFD_NAME " (deleted)", address->token);
    if (readlink(path, target, sizeof target - 1) < 0 || strcmp(target, expected) != 0)
        return NULL;
    int fd = open(path, O_RDWR | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (fd < 0)
        return NULL;
    pthread_mutex_t *mutex = lseek(fd, 0, SEEK_END) == sizeof(pthread_mutex_t) ? map_mutex(fd) : NULL;
    close(fd);
    return mutex;
}

static void release(lifeline_watch *self)
{
    if (atomic_fetch_sub(&self->owners, 1) > 1)
        return;
    munmap(self->mutex, sizeof(pthread_mutex_t));
    free(self);
}

/* Returns false if the member has cancelled this watch. */
static bool report(lifeline_watch *self, bool gone)
{
    pthread_mutex_lock(&self->guard);
    mailbox *member = self->member;
    atomic_store(&self->fired, gone);
    if (member && gone)
        mailbox_post(member, self->news_bit);
    pthread_mutex_unlock(&self->guard);
    return member;
}

static void *watch_thread(void *argument)
{
    lifeline_watch *self = argument;
    int result;
    do {
        struct timespec deadline = clock_timespec(clock_wall_ns() + 5 * NS_PER_S);
        result = pthread_mutex_timedlock(self->mutex, &deadline);
    } while (result == ETIMEDOUT && report(self, false));
    bool gone = result == 0 || result == EOWNERDEAD;
    /* Other members wait on the same mutex. Repairing and unlocking it lets the next one see the death too. */
    if (result == EOWNERDEAD)
        pthread_mutex_consistent(self->mutex);
    if (gone)
        pthread_mutex_unlock(self->mutex);
    report(self, gone);
    release(self);
    return NULL;
}

lifeline_watch *lifeline_watch_start(const lifeline_address *address, const cpu_set_t *cores, mailbox *member,
                                     unsigned news_bit)
{
    lifeline_watch *self = malloc(sizeof *self);
    if (!self)
        return NULL;
    *self =
        (lifeline_watch){address->token, find_mutex(address), false, PTHREAD_MUTEX_INITIALIZER, member, news_bit, 2};
    if (!self->mutex) {
        free(self);
        return NULL;
    }
    pthread_t thread;
    if (worker_start(&thread, "bus-lifeline", cores, watch_thread, self) == 0)
        pthread_detach(thread);
    else
        atomic_store(&self->owners, 1);
    return self;
}

bool lifeline_watch_is_for(const lifeline_watch *self, const lifeline_address *address)
{
    return self && self->token == address->token;
}

bool lifeline_watch_fired(const lifeline_watch *self)
{
    return self && atomic_load(&self->fired);
}

void lifeline_watch_stop(lifeline_watch *self)
{
    if (!self)
        return;
    pthread_mutex_lock(&self->guard);
    self->member = NULL;
    pthread_mutex_unlock(&self->guard);
    release(self);
}
