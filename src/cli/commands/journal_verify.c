#include <inttypes.h>

#include "base/error.h"
#include "base/log.h"
#include "base/text/json.h"
#include "cli/cli.h"
#include "trade/tools/journal/journals.h"

/* Returns 1 if the journal is whole, and 0 with a sentence if it is damaged. */
static int verify(journal_place *place)
{
    partition_state *state;
    TRY(partition_create(NULL, &state));
    int result = journal_replay(place, BUS_READ_ALL, state, NULL, NULL);
    partition_destroy(state);
    return result == 0 ? 1 : result == -EBADMSG ? 0 : result;
}

static void print_summary(const journal_place *place, bool ok)
{
    const bus_read_summary *summary = &place->summary;
    printf("%s: %s, %" PRIu64 " records%s in partition %u, epoch %u\n", place->folder, ok ? "ok" : "DAMAGED",
           summary->records, ok ? "" : " before the damage", summary->partition, summary->epoch);
    if (summary->snapshot)
        printf("  a snapshot stands for the records up to %" PRIu64 "\n", summary->snapshot);
    if (summary->uncommitted)
        printf("  %" PRIu64 " more records are not known to be committed\n", summary->uncommitted);
    if (summary->torn_bytes)
        printf("  a torn last record of %" PRIu64 " bytes is dropped\n", summary->torn_bytes);
}

static json_t *summary_json(const journal_place *place, bool ok)
{
    const bus_read_summary *summary = &place->summary;
    return json_pack("{so sb so* si si sI sI sI sI sb}", "folder", json_text(place->folder), "ok", ok, "error",
                     ok ? NULL : json_text(error_text()), "partition", (int)summary->partition, "epoch",
                     (int)summary->epoch, "records", (json_int_t)summary->records, "snapshot",
                     (json_int_t)summary->snapshot, "uncommitted", (json_int_t)summary->uncommitted, "torn_bytes",
                     (json_int_t)summary->torn_bytes, "tail_lost", summary->tail_lost);
}

/* Replicas hold the same records, so each partition counts once. */
static uint64_t count_records(const journal_list *journals)
{
    uint64_t total = 0;
    for (const journal_place *place = journals->places; place < journals->places + journals->count; place++) {
        bool is_longest = true;
        for (const journal_place *other = journals->places; other < journals->places + journals->count; other++)
            is_longest &= other->summary.partition != place->summary.partition ||
                          other->summary.records < place->summary.records + (other >= place);
        total += is_longest ? place->summary.records : 0;
    }
    return total;
}

static int verify_all(journal_list *journals, json_t *list, bool as_json)
{
    bool all_ok = true;
    for (journal_place *place = journals->places; place < journals->places + journals->count; place++) {
        int ok = verify(place);
        TRY(ok);
        if (!ok)
            log_line("%s", error_text());
        json_array_append_new(list, summary_json(place, ok));
        if (!as_json)
            print_summary(place, ok);
        all_ok &= ok;
    }
    if (as_json)
        TRY(json_print(stdout, json_pack("{sb sI sO}", "ok", all_ok, "records", (json_int_t)count_records(journals),
                                         "journals", list)));
    return all_ok ? STATUS_OK : STATUS_CHECK_FAILED;
}

static int run(const cli_args *args)
{
    journal_list journals = {0};
    json_t *list = json_array();
    int result = journals_find(&journals, args->operands[0]);
    if (result == 0)
        result = verify_all(&journals, list, cli_has(args, "json"));
    json_decref(list);
    journals_free(&journals);
    return result;
}

const cli_command journal_verify_command = {
    .name = "journal verify",
    .operands = "DIR",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "Check every record and snapshot of each journal",
    .details = "A torn last record is dropped. Damage anywhere else gives its file and offset, and status 1.",
    .example = "tickwire journal verify day1",
    .options = (const cli_option[]){CLI_JSON_OPTION, {0}},
    .run = run,
};
