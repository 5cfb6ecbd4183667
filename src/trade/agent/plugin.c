#include "trade/agent/plugin.h"

#include <dlfcn.h>
#include <unistd.h>

#include "base/error.h"

int plugin_load(const plugin_kind *kind, const char *path, void **library, const void **table)
{
    /* Vendors' libraries leave threads and exit handlers behind, so their code stays mapped. */
    if (!(*library = dlopen(path, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE)))
        return error_set(-ENOENT, "cannot load the plug-in: %s", dlerror());
    const uint32_t *version = *table = dlsym(*library, kind->entry);
    if (!version)
        return error_set(-ENOEXEC, "%s is not a %s plug-in: it does not define %s", path, kind->what, kind->entry);
    if (*version == 0 || *version > kind->version)
        return error_set(-ENOEXEC, "%s was built for version %u of %s, and this program has version %u", path, *version,
                         kind->header, kind->version);
    return 0;
}

cpu_set_t plugin_widen_affinity(void)
{
    cpu_set_t own, wide;
    CPU_ZERO(&own);
    if (sched_getaffinity(0, sizeof own, &own) == 0 && sched_getaffinity(getppid(), sizeof wide, &wide) == 0) {
        CPU_OR(&wide, &wide, &own);
        sched_setaffinity(0, sizeof wide, &wide);
    }
    return own;
}
