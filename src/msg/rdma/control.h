/*
 * The control thread. On a card, making or destroying a queue is a blocking command to its firmware, and so is reading
 * some of RDMA CM's events; resolving a route may wait for a daemon. So a process has one thread for all of those, for
 * as long as any of its contexts uses RDMA. A context's own thread only posts and polls.
 */
#pragma once

#include <rdma/rdma_cma.h>

#include "base/list.h"
#include "msg/errand.h"

/* The cores that the thread may use, if this comes before it starts. Otherwise it avoids a pinned starter's core. */
void control_confine(const int *cores, unsigned count);

/* The first starts it, and fails with -ENODEV and a sentence if the host has no RDMA device. */
int control_retain(void);
void control_release(void);

void control_post(errand *job, void (*run)(errand *job));
/* Waits for the call, and gives its result and sentence. It is for opening and ending, never for while trading. */
int control_call(int (*call)(void *argument), void *argument);

/* The rest is for the control thread itself. */

struct rdma_event_channel *control_channel(void);
/* The devices that are open, of every context. */
list_node *control_nics(void);

/* Cancel it with list_remove. */
typedef struct control_retry {
    void (*run)(struct control_retry *self);
    list_node node;
} control_retry;

/* Runs it once, after a short pause. */
void control_retry_later(control_retry *retry);
