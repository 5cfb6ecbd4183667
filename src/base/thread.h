/* A thread's number, and starting a background thread off the order path's cores. */
#pragma once

#include <pthread.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

/* glibc has gettid only since 2.30. */
static inline pid_t thread_id(void)
{
    return (pid_t)syscall(SYS_gettid);
}

/* The given cores; with none, every other core if this thread is pinned, and else this thread's. */
int worker_choose_cores(const int *cores, unsigned count, cpu_set_t *out);

/* The thread takes no signals. With no `cores`, it has its parent's. */
int worker_start(pthread_t *thread, const char *name, const cpu_set_t *cores, void *(*run)(void *), void *argument);
