/* The keys of [history], and how it must fit the rest of the cluster. */
#include "trade/cluster/keys.h"

/* clang-format off */
static const cluster_key keys[] = {
    KEY_ROW_PROCESS,
    {"core", KEY_TEXT, offsetof(history_section, core), .help = "the [core] on this host whose journal it reads"},
    {0},
};
/* clang-format on */

core_section *cluster_history_core(const cluster *self, const history_section *history)
{
    if (history->core)
        return CLUSTER_FIND(core_section, self, history->core);
    return cluster_count(self, SECTION_CORE, UNSET) == 1 ? CLUSTER_FIRST(core_section, self) : NULL;
}

static int check(const cluster *layout, const section *head, const char **key)
{
    const history_section *self = SECTION_AS(history_section, head);
    const core_section *followed = cluster_history_core(layout, self);
    if (!followed)
        return self->core ? key_refuse(key, "core", "there is no [core %s]", self->core)
                          : error_set(-EINVAL, "the cluster has several cores, so it needs 'core'");
    FOR_EACH_OF (history_section, other, layout)
        if (other != self && cluster_history_core(layout, other) == followed)
            return key_refuse(key, "core", "[history %s] follows that core too", other->head.name);
    return 0;
}

const section_type history_section_type = {
    .help = "A role that writes a core's history. Without one, a thread of the core's process does.",
    .size = sizeof(history_section),
    .keys = keys,
    .check = check,
};
