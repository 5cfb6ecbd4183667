/* The kernel's number for a thread. */
#pragma once

#include <sys/syscall.h>
#include <unistd.h>

/* glibc has gettid only since 2.30. */
static inline pid_t thread_id(void)
{
    return (pid_t)syscall(SYS_gettid);
}
