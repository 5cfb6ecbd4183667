#include "trade/roles/core/report_log.h"

#include "base/cpu.h"
#include "base/memory.h"

int report_log_open(report_log *self)
{
    *self = (report_log){.entries = memory_map(REPORT_LOG_SIZE * sizeof(report_entry), "the reports to replay")};
    return self->entries ? 0 : -ENOMEM;
}

void report_log_close(report_log *self)
{
    memory_unmap(self->entries, REPORT_LOG_SIZE * sizeof(report_entry));
}

uint64_t report_log_add(report_log *self, uint64_t newest, const tw_report *report)
{
    report_entry *entry = &self->entries[++self->last % REPORT_LOG_SIZE];
    entry->frame.report = *report;
    entry->previous = newest;
    entry->next = 0;
    report_entry *before = report_log_at(self, newest);
    if (before)
        before->next = self->last;

    const char *coming = (const char *)&self->entries[(self->last + 2) % REPORT_LOG_SIZE];
    for (size_t at = 0; at < sizeof *entry; at += CACHE_LINE)
        cpu_prefetch_write(coming + at);
    return self->last;
}

uint64_t report_log_find(const report_log *self, uint64_t newest, uint64_t number)
{
    const report_entry *entry;
    for (uint64_t at = newest; (entry = report_log_at(self, at)); at = entry->previous)
        if (entry->frame.report.number <= number)
            return entry->frame.report.number == number ? at : 0;
    return 0;
}
