/* Whether the cluster's files agree with the logs of this host's primaries. That is the one thing that no counter
 * shows. */
#include <jansson.h>

#include "base/random.h"
#include "trade/cluster/reference.h"
#include "trade/tools/admin/console.h"
#include "trade/tools/watch/survey.h"

#define PATIENCE_NS (250 * NS_PER_MS)
#define RETRY_NS (30 * NS_PER_S)

static int compare(survey *self, uint64_t served)
{
    cluster layout;
    console link = {0};
    int result = cluster_load(self->layout.path, &layout);
    self->files.differing = result < 0 ? served : 0;
    if (result == 0 && (result = console_open(&link, &layout, PATIENCE_NS)) == 0 &&
        (result = console_refresh(&link, PATIENCE_NS)) == 0)
        result = console_compare_files(&link);
    for (uint32_t partition = 0; link.differences && partition < layout.partitions; partition++) {
        self->files.differing |= (uint64_t)(json_array_size(json_array_get(link.differences, partition)) > 0)
                                 << partition;
        if (served >> partition & 1 && !console_primary(&link, partition))
            result = -EAGAIN;
    }
    console_close(&link);
    cluster_free(&layout);
    return result;
}

void survey_compare_files(survey *self)
{
    uint64_t served = 0, revisions = 0;
    for (size_t i = 0; i < self->count; i++)
        FOR_EACH_ROLE (role, self->processes[i])
            if (self->processes[i]->state == PROCESS_RUNNING && role->kind == COUNTED_CORE &&
                role->values[CORE_SERVING]) {
                served |= UINT64_C(1) << role->partition % PARTITIONS_MAX;
                revisions = random_mix(revisions + role->values[CORE_REVISION] + role->partition);
            }
    int64_t changed_ns = reference_changed_ns(&self->layout), now_ns = clock_now_ns();
    bool is_due = self->files.retry_ns && now_ns >= self->files.retry_ns;
    if (!served || (!is_due && revisions == self->files.revisions && changed_ns == self->files.changed_ns))
        return;
    self->files.revisions = revisions;
    self->files.changed_ns = changed_ns;
    self->files.retry_ns = compare(self, served) < 0 ? now_ns + RETRY_NS : 0;
}

uint64_t survey_books_problems(const survey *self, const role_counters *core)
{
    uint64_t differs = self->files.differing >> core->partition % PARTITIONS_MAX & 1;
    return core->values[CORE_SERVING] ? core->values[CORE_PROBLEMS] | differs << PROBLEM_FILES
                                      : core->values[CORE_PROBLEMS] & 1u << PROBLEM_HISTORY;
}
