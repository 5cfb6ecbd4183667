#include "trade/node/meter.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/log.h"

enum { NODE_STAMPS = 1 << 16 };
#define PUBLISH_INTERVAL_NS (100 * NS_PER_MS)

_Static_assert((int)COUNTED_STRATEGY == SECTION_STRATEGY && (int)COUNTED_FRONT == SECTION_FRONT &&
                   (int)COUNTED_CORE == SECTION_CORE && (int)COUNTED_GATEWAY == SECTION_GATEWAY &&
                   (int)COUNTED_FEED == SECTION_FEED && (int)COUNTED_EXCHANGE == SECTION_EXCHANGE &&
                   (int)COUNTED_HISTORY == SECTION_HISTORY && (int)COUNTED_KINDS == SECTION_ROLES,
               "a role's kind is stored as it is");

void meter_open(meter *self, const agent_setup *setup)
{
    char path[PATH_MAX];
    const cluster *layout = setup->cluster;
    *self = (meter){.due_ns = INT64_MAX};
    cluster_ids ids;
    cluster_ids_of(layout, &ids);
    int result = counters_open(&self->file, ids.items[0], setup->process->head.name,
                               layout->path && realpath(layout->path, path) ? path : "/", NODE_STAMPS);
    if (result == 0)
        result = stopwatch_open(setup, &ids, &self->file, &self->stopwatch);
    if (result < 0)
        log_line("`top` and `metrics` will lack this process's figures: %s", error_text());
}

void meter_start(meter *self, const section *const *roles, unsigned count)
{
    if (!self->file.page)
        return;
    for (unsigned i = 0; i < count; i++)
        counters_add_role(self->file.page, (counted_kind)roles[i]->kind, roles[i]->name, (uint32_t)roles[i]->partition);
    self->due_ns = 0;
}

static bool count_next(meter *self, agent *const *agents, unsigned count)
{
    agent *each = agents[self->next_role];
    self->next_role += each->count(each, &counters_draft(self->file.page)->roles[self->next_role]);
    self->is_counting = self->next_role < count;
    self->next_role %= count;
    return self->is_counting;
}

void meter_step(meter *self, agent *const *agents, unsigned count, int64_t now_ns)
{
    if (!self->is_counting)
        self->begun_ns = now_ns;
    if (count_next(self, agents, count))
        return;
    atomic_store_explicit(&self->file.page->alive_ns, now_ns, memory_order_relaxed);
    counters_publish(self->file.page, COUNTERS_RUNNING);
    self->due_ns = now_ns + PUBLISH_INTERVAL_NS;
}

void meter_finish(meter *self, agent *const *agents, unsigned count)
{
    if (!self->file.page)
        return;
    while (self->is_counting)
        count_next(self, agents, count);
    while (count_next(self, agents, count))
        continue;
    counters_publish(self->file.page, COUNTERS_STOPPED);
}

void meter_close(meter *self)
{
    stopwatch_close(self->stopwatch);
    counters_close(&self->file);
}
