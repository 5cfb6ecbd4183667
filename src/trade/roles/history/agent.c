/* The history role. Its work is on a thread, since it blocks, and the process may have other agents to poll. */
#include <stdlib.h>

#include "base/error.h"
#include "trade/agent/agent.h"
#include "trade/history/service.h"

typedef struct {
    agent agent;
    history_service *service;
} history_agent;

static int poll_history(agent *base, const agent_turn *turn)
{
    (void)base, (void)turn;
    return 0;
}

static void prepare_wait(agent *base, const agent_turn *turn, waiter *wait)
{
    (void)base, (void)turn, (void)wait;
}

static bool count(agent *base, role_counters *out)
{
    (void)base, (void)out;
    return true;
}

static int close_history(agent *base)
{
    history_service_close(((history_agent *)base)->service);
    free(base);
    return 0;
}

int history_agent_open(const agent_setup *setup, agent **out)
{
    history_agent *self = calloc(1, sizeof *self);
    if (!self)
        return error_set(-ENOMEM, "not enough memory for the history");
    self->agent = (agent){.poll = poll_history, .prepare_wait = prepare_wait, .close = close_history, .count = count};
    *out = &self->agent;
    char folder[PATH_MAX];
    const core_section *followed = cluster_history_core(setup->cluster, SECTION_AS(history_section, setup->role));
    TRY(cluster_core_folder(setup->cluster, followed, folder));
    /* A process that is pinned for this role alone has said where the work should go. */
    int own_core = (int)setup->process->cpu;
    bool has_own_core = own_core != UNSET;
    for (section_kind kind = 0; kind < SECTION_ROLES; kind++)
        has_own_core &= kind == SECTION_HISTORY || !process_has_role(setup->cluster, setup->process, kind);
    return history_service_open(folder, HISTORY_FOLLOWS, has_own_core ? &own_core : setup->spare_cores,
                                has_own_core ? 1 : setup->spare_core_count, &self->service);
}
