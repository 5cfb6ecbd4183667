#include "trade/cluster/placement.h"

/* From the best place for other work to the worst. */
typedef enum { USE_SPARE, USE_STRATEGY, USE_ENGINE } core_use;

static core_use use_of(const cluster *layout, int core)
{
    core_use use = USE_SPARE;
    FOR_EACH_OF (process_section, process, layout) {
        if (process->cpu != core)
            continue;
        if (process_has_role(layout, process, SECTION_FRONT) || process_has_role(layout, process, SECTION_CORE) ||
            process_has_role(layout, process, SECTION_GATEWAY))
            return USE_ENGINE;
        if (process_has_role(layout, process, SECTION_STRATEGY))
            use = USE_STRATEGY;
    }
    return use;
}

unsigned cluster_spare_cores(const cluster *layout, int *cores, unsigned count)
{
    core_use least = USE_ENGINE;
    unsigned kept = 0;
    for (unsigned i = 0; i < count; i++) {
        core_use use = use_of(layout, cores[i]);
        if (use < least) {
            least = use;
            kept = 0;
        }
        if (use == least)
            cores[kept++] = cores[i];
    }
    return kept;
}
