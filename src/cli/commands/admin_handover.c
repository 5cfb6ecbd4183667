#include "cli/operator.h"

static int act(const cli_args *args, console *link)
{
    console_core *next, *primary;
    TRY(operator_find_core(args, link, &next));
    const char *name = next->section->head.name;
    uint32_t partition = (uint32_t)next->section->head.partition;
    char text[ADMIN_TEXT_SIZE];
    TRY(console_await_primary(link, partition, NULL, &primary));
    if (primary != next) {
        TRY(console_ask(link, primary, frame_make(FRAME_ADMIN_HANDOVER, 0, 0, 0), name, strlen(name), text));
        TRY(console_await_primary(link, partition, name, &primary));
    }
    snprintf(text, sizeof text, "%s is the primary of partition %u, in epoch %u", name, partition,
             primary->status.epoch);
    return operator_print(args, text);
}

static int run(const cli_args *args)
{
    return operator_run(args, act);
}

const cli_command admin_handover_command = {
    .name = "admin handover",
    .operands = "CLUSTER.ini CORE",
    .min_operands = 2,
    .max_operands = 2,
    .summary = "Make another core the primary of its partition",
    .details = "The core must be in sync. No order is lost, and the exchange sessions stay up.",
    .example = "tickwire admin handover cluster.ini core0-b",
    .options = (const cli_option[]){CLI_OPERATOR_OPTIONS, {0}},
    .run = run,
};
