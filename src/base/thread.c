#include "base/thread.h"

#include <signal.h>

#include "base/error.h"

int worker_choose_cores(const int *cores, unsigned count, cpu_set_t *out)
{
    CPU_ZERO(out);
    for (unsigned at = 0; at < count; at++) {
        if (cores[at] < 0 || cores[at] >= CPU_SETSIZE)
            return error_set(-EINVAL, "there is no core %d for the control threads", cores[at]);
        CPU_SET((size_t)cores[at], out);
    }
    cpu_set_t own;
    if (count > 0)
        return 0;
    if (sched_getaffinity(0, sizeof own, &own) != 0)
        return error_errno("cannot read which cores are allowed");
    for (size_t core = 0; core < CPU_SETSIZE; core++)
        if (!CPU_ISSET(core, &own) == (CPU_COUNT(&own) == 1))
            CPU_SET(core, out);
    return 0;
}

int worker_start(pthread_t *thread, const char *name, const cpu_set_t *cores, void *(*run)(void *), void *argument)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int failure = pthread_create(thread, NULL, run, argument);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (failure) {
        errno = failure;
        return error_errno("cannot start the thread %s", name);
    }
    /* This fails if none of the cores exists, and then the thread shares its parent's. */
    if (cores)
        pthread_setaffinity_np(*thread, sizeof *cores, cores);
    pthread_setname_np(*thread, name);
    return 0;
}
