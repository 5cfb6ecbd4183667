#include "base/error.h"
#include "cli/operator.h"
#include "trade/schema/names.h"

/* It covers only the alarms that the primary has now, so one that comes meanwhile is not cleared unseen. */
static int acknowledge(console *link, uint32_t partition, record_acknowledge *record, char answer[ADMIN_TEXT_SIZE])
{
    console_core *primary;
    TRY(console_await_primary(link, partition, NULL, &primary));
    record->alarms = primary->status.alarms;
    return console_submit(link, partition, RECORD_ACKNOWLEDGE, record, sizeof *record, answer);
}

static int act(const cli_args *args, console *link)
{
    record_acknowledge record = {0};
    int64_t only;
    if (!args->operands[1][0] || !name_pad(record.reason, sizeof record.reason, args->operands[1]))
        return error_set(-EINVAL, "a reason has 1 to %d bytes", REASON_SIZE - 1);
    TRY(operator_chosen_partition(args, link, &only));
    operator_results results = {0};
    for (uint32_t partition = 0; partition < link->cluster->partitions; partition++) {
        char answer[ADMIN_TEXT_SIZE] = "";
        if (only == UNSET || only == partition)
            operator_note(args, &results, partition, acknowledge(link, partition, &record, answer), answer, NULL);
    }
    return operator_finish(args, &results);
}

static int run(const cli_args *args)
{
    return operator_run(args, act);
}

const cli_command admin_acknowledge_command = {
    .name = "admin acknowledge",
    .operands = "CLUSTER.ini REASON",
    .min_operands = 2,
    .max_operands = 2,
    .summary = "Clear the alarms that keep 'admin status' at 1, once the books have been checked",
    .details = "The reason goes into the journal. It books nothing: 'admin trade', 'bust' and 'adjust' do that.",
    .example = "tickwire admin acknowledge cluster.ini 'phone trade 880412, booked by hand'",
    .options = (const cli_option[]){CLI_PARTITION_OPTION, CLI_OPERATOR_OPTIONS, {0}},
    .run = run,
};
