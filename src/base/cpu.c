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

int cpu_confine(const int *cores, unsigned count)
{
    cpu_set_t set;
    CPU_ZERO(&set);
    for (unsigned i = 0; i < count; i++)
        if (cores[i] >= 0 && cores[i] < CPU_SETSIZE)
            CPU_SET((size_t)cores[i], &set);
    return sched_setaffinity(0, sizeof set, &set) == 0 ? 0 : error_errno("cannot choose the cores to run on");
}

int cpu_pin(int core)
{
    if (cpu_confine(&core, 1) < 0)
        return error_set(-EINVAL, "cannot pin to core %d: this machine has no such core, or does not allow it", core);
    return 0;
}
