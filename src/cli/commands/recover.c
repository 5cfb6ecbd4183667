#include "cli/operator.h"

static int act(const cli_args *args, console *link)
{
    console_core *chosen, *primary;
    char text[ADMIN_TEXT_SIZE];
    TRY(operator_find_core(args, link, &chosen));
    uint32_t partition = (uint32_t)chosen->section->partition;
    TRY(console_ask(link, chosen, frame_make(FRAME_ADMIN_RECOVER, 0, 0, 0), "", 0, text));
    TRY(console_await_primary(link, partition, chosen->section->name, &primary));
    snprintf(text, sizeof text,
             "partition %u goes on from the journal of %s, and is halted until 'tickwire admin resume'", partition,
             chosen->section->name);
    return operator_print(args, text);
}

static int run(const cli_args *args)
{
    return operator_run(args, act);
}

const cli_command recover_command = {
    .name = "recover",
    .operands = "CLUSTER.ini CORE",
    .min_operands = 2,
    .max_operands = 2,
    .summary = "Restart a partition whose cores have all lost their live journals",
    .example = "tickwire recover cluster.ini core0-a",
    .options = (const cli_option[]){CLI_OPERATOR_OPTIONS, {0}},
    .run = run,
};
