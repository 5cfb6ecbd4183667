#include "trade/cluster/placement.h"

/* From the best place for other work to the worst. */
typedef enum { USE_SPARE, USE_FEED, USE_STRATEGY, USE_ENGINE } core_use;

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
        if (process_has_role(layout, process, SECTION_FEED) && cluster_is_live(layout))
            use = MAX(use, USE_FEED);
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

static bool is_pinned_to(const cluster *layout, unsigned core)
{
    FOR_EACH_OF (process_section, process, layout)
        if (process->cpu == core)
            return true;
    return false;
}

bool process_keeps_hours(const cluster *layout, const process_section *process, unsigned cores)
{
    if (process->cpu == UNSET || process->wait != WAITING_AUTO || section_has(&process->head, "spin"))
        return false;
    bool leaves_a_core = process->cpu != 0;
    for (unsigned core = 1; core < cores; core++)
        leaves_a_core |= !is_pinned_to(layout, core);
    return leaves_a_core;
}
