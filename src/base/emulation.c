#include "base/emulation.h"

#include <glob.h>
#include <stdlib.h>

/* A software device has no PCI function behind it. */
static bool has_rdma_card(void)
{
    glob_t found;
    bool any = glob("/sys/class/infiniband/*/device/vendor", 0, NULL, &found) == 0;
    globfree(&found);
    return any;
}

bool timings_are_emulated(bool uses_rdma)
{
    return getenv("TICKWIRE_EMULATED") || (uses_rdma && !has_rdma_card());
}
