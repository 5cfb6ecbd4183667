#include "base/cpu.h"

#include <sched.h>

#include "base/error.h"

int cpu_allowed(int *cores, int max)
{
    cpu_set_t set;
    if (sched_getaffinity(0, sizeof set, &set) != 0)
        return error_errno("cannot read which cores are allowed");
    int count = 0;
    for (size_t core = 0; core < CPU_SETSIZE && count < max; core++)
        if (CPU_ISSET(core, &set))
            cores[count++] = (int)core;
    return count;
}

int cpu_pin(int core)
{
    cpu_set_t set;
    CPU_ZERO(&set);
    if (core >= 0 && core < CPU_SETSIZE)
        CPU_SET((size_t)core, &set);
    if (sched_setaffinity(0, sizeof set, &set) != 0)
        return error_set(-EINVAL, "cannot pin to core %d: this machine has no such core, or does not allow it", core);
    return 0;
}
