#include "trade/tools/journal/statement.h"
#include "base/error.h"
#include "cli/cli.h"
#include "trade/schema/partition_records.h"
#include "trade/tools/journal/journals.h"

static int print(journal_list *journals, const char *dir, statement_format format, partition_state **states)
{
    const core *cores[PARTITIONS_MAX];
    TRY(journals_find(journals, dir));
    TRY(journals_keep_longest(journals));
    if (journals->count > PARTITIONS_MAX)
        return error_set(-E2BIG, "%s holds more than %d partitions", dir, PARTITIONS_MAX);
    for (size_t i = 0; i < journals->count; i++) {
        TRY(partition_create(NULL, &states[i]));
        TRY(journal_replay(&journals->places[i], BUS_READ_STATE, states[i], NULL, NULL));
        cores[i] = partition_core(states[i]);
    }
    return statement_print(stdout, format, cores, journals->count);
}

static int run(const cli_args *args)
{
    if (cli_has(args, "json") && cli_has(args, "csv"))
        return error_set(-EINVAL, "give --json or --csv, not both");
    statement_format format = cli_has(args, "json")  ? STATEMENT_JSON
                              : cli_has(args, "csv") ? STATEMENT_CSV
                                                     : STATEMENT_TEXT;
    journal_list journals = {0};
    partition_state *states[PARTITIONS_MAX] = {0};
    int result = print(&journals, args->operands[0], format, states);
    for (size_t i = 0; i < PARTITIONS_MAX; i++)
        partition_destroy(states[i]);
    journals_free(&journals);
    return result;
}

const cli_command statement_command = {
    .name = "statement",
    .operands = "DIR",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "Print the accounts' funds and positions from a journal",
    .details = "DIR is a cluster's folder, or one core's. The cores may be running.",
    .example = "tickwire statement day1 --csv",
    .options = (const cli_option[]){CLI_JSON_OPTION, {.name = "csv", .help = "print CSV"}, {0}},
    .run = run,
};
