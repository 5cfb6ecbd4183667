/* tickwire restore: gives a core the journal of its partition from a backup. */
#include <inttypes.h>
#include <string.h>

#include "base/error.h"
#include "base/log.h"
#include "base/text/json.h"
#include "bus/copy.h"
#include "cli/cli.h"
#include "trade/cluster/cluster.h"
#include "trade/history/store.h"
#include "trade/tools/journal/journals.h"

static int find_journal(journal_list *journals, const char *backup, const cluster *layout, uint32_t partition,
                        const char **out)
{
    TRY(journals_find(journals, backup));
    TRY(journals_keep_longest(journals));
    for (journal_place *place = journals->places; place < journals->places + journals->count; place++) {
        TRY(bus_read(place->folder, BUS_READ_STATE, &(bus_app){0}, &place->summary));
        if (place->summary.partition != partition)
            continue;
        *out = place->folder;
        return strcmp(place->summary.cluster, layout->settings->cluster_name) == 0
                   ? 0
                   : error_set(-EINVAL, "%s is of the cluster %s, not of %s", backup, place->summary.cluster,
                               layout->settings->cluster_name);
    }
    return error_set(-ENOENT, "%s holds no journal of partition %u", backup, partition);
}

static int restore(const cli_args *args, cluster *layout, journal_list *journals)
{
    const char *file = args->operands[1], *name = args->operands[2], *from = NULL;
    TRY(cluster_load(file, layout));
    const core_section *member = CLUSTER_FIND(core_section, layout, name);
    if (!member)
        return error_set(-ENOENT, "%s has no [core %s]", file, name);
    char folder[PATH_MAX];
    bus_read_summary copied;
    TRY(cluster_core_folder(layout, member, folder));
    TRY(find_journal(journals, args->operands[0], layout, (uint32_t)member->head.partition, &from));
    int result = bus_copy(from, folder, member->head.name, &copied);
    if (result == -EEXIST)
        return error_set(
            result,
            "%s is not empty, and may be newer than the backup. Stop the core, and move that folder out of "
            "the cluster's first",
            folder);
    TRY(result);
    if (store_copy(from, folder) < 0)
        log_line("warning: the history will be built again from the journal: %s", error_text());
    uint64_t last = MAX(copied.last, copied.snapshot);
    if (cli_has(args, "json"))
        return json_print(stdout, json_pack("{sb si so sI}", "ok", true, "partition", (int)copied.partition, "folder",
                                            json_text(folder), "sequence", (json_int_t)last));
    printf("partition %u: restored %s, up to record %" PRIu64 "\n"
           "Start the core. It catches up if another is in sync. If none is, run 'tickwire recover %s %s'.\n",
           copied.partition, folder, last, file, name);
    return STATUS_OK;
}

static int run(const cli_args *args)
{
    cluster layout;
    journal_list journals = {0};
    int result = restore(args, &layout, &journals);
    journals_free(&journals);
    cluster_free(&layout);
    return result;
}

const cli_command restore_command = {
    .name = "restore",
    .operands = "BACKUP CLUSTER.ini CORE",
    .min_operands = 3,
    .max_operands = 3,
    .summary = "Give a core its partition's journal from a backup",
    .details = "The core's folder must be absent or empty. The core then takes no order until it has caught up from\n"
               "another, or 'tickwire recover' has fetched from the exchanges what the backup lacks.",
    .example = "tickwire restore /backup/20251103 cluster.ini core-a",
    .options = (const cli_option[]){CLI_JSON_OPTION, {0}},
    .run = run,
};
