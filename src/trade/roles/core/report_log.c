#include "trade/roles/core/report_log.h"

#include "base/cpu.h"
#include "base/memory.h"
#include "trade/state/counter/core.h"

enum { SLOTS = 1 + REPORTS_RECENT + REPORTS_SPARED };

struct report_tables {
    _Alignas(CACHE_LINE) report_frame frames[SLOTS];
    report_link links[SLOTS];
    uint32_t recent[REPORTS_RECENT], spared[REPORTS_SPARED]; /* queues of slots, which are always full */
    report_chain chains[CORE_ACCOUNTS_MAX];
};

int report_log_open(report_log *self)
{
    *self = (report_log){.tables = memory_map(sizeof(report_tables), "the reports to replay")};
    if (!self->tables)
        return -ENOMEM;
    for (uint32_t i = 0; i < REPORTS_RECENT; i++)
        self->tables->recent[i] = 1 + i;
    for (uint32_t i = 0; i < REPORTS_SPARED; i++)
        self->tables->spared[i] = 1 + REPORTS_RECENT + i;
    return 0;
}

void report_log_close(report_log *self)
{
    memory_unmap(self->tables, sizeof(report_tables));
}

static bool holds(const report_log *self, uint32_t account, report_cursor at)
{
    const report_link *link = &self->tables->links[at.slot];
    return at.slot && link->number == at.number && link->account == account;
}

static uint32_t take_slot(report_log *self)
{
    report_tables *tables = self->tables;
    uint32_t *place = &tables->recent[self->oldest_recent++ % REPORTS_RECENT], slot = *place;
    if (tables->links[slot].number && tables->chains[tables->links[slot].account].recent-- <= REPORTS_FEW) {
        uint32_t *spared = &tables->spared[self->oldest_spared++ % REPORTS_SPARED];
        *place = *spared;
        *spared = slot;
    }
    return *place;
}

report_cursor report_log_add(report_log *self, uint32_t account, const tw_report *report)
{
    report_tables *tables = self->tables;
    report_chain *chain = &tables->chains[account];
    uint32_t slot = take_slot(self);
    tw_report *copy = &tables->frames[slot].report;
    /* In two halves, since one copy of this size would be a slow string instruction. */
    enum { HALF = WORDLESS_REPORT_SIZE / 2 };
    memcpy(copy, report, HALF);
    memcpy((char *)copy + HALF, (const char *)report + HALF, HALF + 1);
    if (UNLIKELY(report->venue_text[0]))
        memcpy(copy->venue_text, report->venue_text, sizeof copy->venue_text);
    tables->links[slot] = (report_link){
        .number = report->number, .account = account, .previous = chain->newest, .milestone = chain->milestone};
    if (holds(self, account, (report_cursor){report->number - 1, chain->newest}))
        tables->links[chain->newest].next = slot;
    chain->newest = slot;
    chain->milestone = report->number % REPORTS_STRIDE ? chain->milestone : slot;
    chain->recent++;

    const char *coming = (const char *)&tables->frames[tables->recent[(self->oldest_recent + 1) % REPORTS_RECENT]];
    for (size_t at = 0; at < sizeof(frame_head) + WORDLESS_REPORT_SIZE; at += CACHE_LINE)
        cpu_prefetch_write(coming + at);
    return (report_cursor){report->number, slot};
}

void report_log_forget(report_log *self, uint32_t account)
{
    self->tables->chains[account].newest = self->tables->chains[account].milestone = 0;
}

report_cursor report_log_find(const report_log *self, uint32_t account, uint64_t number)
{
    const report_link *links = self->tables->links;
    uint32_t newest = self->tables->chains[account].newest;
    for (report_cursor at = {links[newest].number, newest}; at.number >= number && holds(self, account, at);) {
        if (at.number == number)
            return at;
        report_cursor milestone = {(at.number - 1) / REPORTS_STRIDE * REPORTS_STRIDE, links[at.slot].milestone};
        at = milestone.number >= number ? milestone : (report_cursor){at.number - 1, links[at.slot].previous};
    }
    return (report_cursor){0};
}

report_frame *report_log_at(const report_log *self, uint32_t account, report_cursor at)
{
    return holds(self, account, at) ? &self->tables->frames[at.slot] : NULL;
}

report_cursor report_log_next(const report_log *self, report_cursor at)
{
    const report_link *link = &self->tables->links[at.slot];
    const report_chain *chain = &self->tables->chains[link->account];
    return chain->newest == at.slot ? (report_cursor){0} : (report_cursor){at.number + 1, link->next};
}
