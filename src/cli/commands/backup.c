/* tickwire backup: copies this host's journals, whole and checked, while the cores run or not. */
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "base/log.h"
#include "base/text/json.h"
#include "bus/copy.h"
#include "cli/cli.h"
#include "trade/cluster/cluster.h"
#include "trade/history/store.h"
#include "trade/tools/journal/journals.h"

/* A cluster file names the cores of every host, and only this host's have a journal here. */
static int find_in_cluster(journal_list *journals, const char *path)
{
    cluster layout;
    int result = cluster_load(path, &layout);
    FOR_EACH_OF (core_section, each, &layout) {
        char folder[PATH_MAX];
        if (result == 0 && (result = cluster_core_folder(&layout, each, folder)) == 0 && access(folder, F_OK) == 0)
            result = journals_add(journals, folder);
    }
    cluster_free(&layout);
    return result == 0 && journals->count == 0 ? error_set(-ENOENT, "no core of %s has a folder on this host", path)
                                               : result;
}

static int copy_one(const cli_args *args, journal_place *place, json_t *copies)
{
    char to[PATH_MAX];
    bus_read_summary copied;
    TRY(bus_read(place->folder, BUS_READ_STATE, &(bus_app){0}, &place->summary));
    TRY(path_format(to, "%s/cores/partition-%u", args->operands[1], place->summary.partition));
    TRY(bus_copy(place->folder, to, NULL, &copied));
    if (store_copy(place->folder, to) < 0)
        log_line("warning: the backup has the journal, but may lack the history: %s", error_text());
    if (place->summary.tail_lost || (place->summary.uncommitted && !place->summary.live))
        log_line("warning: %s was not closed with all its records committed, so the copy may lack the last ones",
                 place->folder);
    uint64_t last = MAX(copied.last, copied.snapshot);
    if (!cli_has(args, "json"))
        printf("partition %u: copied %s to %s, up to record %" PRIu64 "\n", copied.partition, place->folder, to, last);
    json_array_append_new(copies,
                          json_pack("{si so so sI}", "partition", (int)copied.partition, "from",
                                    json_text(place->folder), "to", json_text(to), "sequence", (json_int_t)last));
    return 0;
}

static int copy_all(const cli_args *args, journal_list *journals, json_t *copies)
{
    struct stat source;
    char cores[PATH_MAX];
    const char *from = args->operands[0];
    TRY(stat(from, &source) == 0 && S_ISREG(source.st_mode) ? find_in_cluster(journals, from)
                                                            : journals_find(journals, from));
    TRY(journals_keep_longest(journals));
    TRY(path_format(cores, "%s/cores", args->operands[1]));
    TRY(folder_create_private(args->operands[1]));
    if (mkdir(cores, 0700) != 0)
        return errno == EEXIST ? error_set(-EEXIST, "%s already holds journals: give each backup a folder of its own",
                                           args->operands[1])
                               : error_errno("cannot create the folder %s", cores);
    for (size_t i = 0; i < journals->count; i++) {
        saved_error outcome = error_save(copy_one(args, &journals->places[i], copies));
        /* Some of the partitions must not pass for a backup. */
        if (outcome.code < 0)
            folder_remove(cores);
        TRY(error_restore(&outcome));
    }
    return cli_has(args, "json") ? json_print(stdout, json_pack("{sb sO}", "ok", true, "journals", copies)) : STATUS_OK;
}

static int run(const cli_args *args)
{
    journal_list journals = {0};
    json_t *copies = json_array();
    int result = copy_all(args, &journals, copies);
    json_decref(copies);
    journals_free(&journals);
    return result;
}

const cli_command backup_command = {
    .name = "backup",
    .operands = "SOURCE BACKUP",
    .min_operands = 2,
    .max_operands = 2,
    .summary = "Copy each partition's journal and history into a new folder, and check the copy",
    .details =
        "SOURCE is a cluster file, a cluster's folder or one core's. The cores may be running. Of a partition's\n"
        "replicas on this host, the one that is furthest on is copied. Keys and the cluster's files are not.",
    .example = "tickwire backup cluster.ini /backup/20251103",
    .options = (const cli_option[]){CLI_JSON_OPTION, {0}},
    .run = run,
};
