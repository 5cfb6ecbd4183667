/*
 * Noticing at once that a process on this host has died. Its sockets close only after its memory is unmapped, which
 * takes tens of milliseconds, but the kernel gives up its robust mutexes first. So each member holds one, and its
 * peers wait for it.
 */
#pragma once

#include "bus/worker.h"

/* What a peer needs to find the mutex. */
typedef struct {
    uint64_t token;
    int32_t pid, fd;
} lifeline_address;
ASSERT_SIZE(lifeline_address, 16);

typedef struct {
    lifeline_address address;
    pthread_mutex_t *mutex;
} lifeline;

/* The calling thread holds it until lifeline_drop, or its own end. */
int lifeline_hold(lifeline *self, uint64_t token);
void lifeline_drop(lifeline *self);

typedef struct lifeline_watch lifeline_watch;

/* Posts `news_bit` when the holder is gone. NULL if it is out of reach, as on another host; heartbeats serve then. */
lifeline_watch *lifeline_watch_start(const lifeline_address *address, const cpu_set_t *cores, mailbox *member,
                                     unsigned news_bit);
bool lifeline_watch_is_for(const lifeline_watch *self, const lifeline_address *address);
bool lifeline_watch_fired(const lifeline_watch *self);
/* Does not wait for the thread, which posts nothing afterwards. NULL is ignored. */
void lifeline_watch_stop(lifeline_watch *self);
