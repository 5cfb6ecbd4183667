/*
 * A process that forks children for its parent, from the state that the parent had when it was opened. rdma-core keeps
 * a device open for as long as a process lives, and the kernel refuses that descriptor to a child. So once a process
 * has made an RDMA link, its own forks can make none.
 */
#pragma once

#include <sys/types.h>

#include "base/common.h"

/* All zero is closed. */
typedef struct {
    pid_t pid;
    int socket;
} nursery;

/*
 * Like fork, it returns more than once: 0 in the caller, and 1 in each child that is asked for later, with `request`
 * set. By then that child's parent is the caller, and it leads a process group.
 */
int nursery_open(nursery *self, size_t *request);
/* Returns the new child's process id. */
int nursery_fork(const nursery *self, size_t request);
void nursery_close(nursery *self);
