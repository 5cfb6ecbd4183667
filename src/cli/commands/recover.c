#include "base/clock.h"
#include "base/error.h"
#include "base/text/json.h"
#include "cli/operator.h"
#include "trade/schema/partition_records.h"
#include "trade/state/partition/findings_text.h"

#define POLL_NS (20 * NS_PER_MS)

/* A partition that has been recovered, and is still halted, is only reported on. So the command can be repeated. */
static int begin(console *link, console_core *chosen)
{
    char answer[ADMIN_TEXT_SIZE];
    uint32_t partition = (uint32_t)chosen->section->head.partition;
    TRY(console_refresh(link, MIN(link->timeout_ns, NS_PER_S)));
    console_core *primary = console_primary(link, partition);
    if (primary && primary->status.halted && primary->status.recovery.outcome != RECOVERY_NONE)
        return 0;
    TRY(console_ask(link, chosen, frame_make(FRAME_ADMIN_RECOVER, 0, 0, 0), "", 0, answer));
    int result = console_await_primary(link, partition, NULL, &primary);
    return result < 0 ? error_wrap(result, "the recovery has begun, but needs min_insync cores running") : 0;
}

static int await_findings(console *link, uint32_t partition, int64_t wait_ns, recovery_findings *out)
{
    for (int64_t deadline_ns = clock_now_ns() + wait_ns;; clock_sleep_ns(POLL_NS)) {
        console_core *primary;
        TRY(console_refresh(link, 10 * POLL_NS));
        TRY(console_await_primary(link, partition, NULL, &primary));
        *out = primary->status.recovery;
        if (out->outcome != RECOVERY_WORKING || clock_now_ns() >= deadline_ns)
            return 0;
    }
}

static const char *advice_for(const recovery_findings *found)
{
    if (found->outcome == RECOVERY_WORKING)
        return "It goes on in the background: repeat this command to wait again.";
    if (found->outcome == RECOVERY_BLOCKED)
        return "Compare 'tickwire statement' with the exchange's, then repeat this command with --accept.";
    return "Repeat any deposit, limit or account halt that was lost, then run 'tickwire admin resume'.";
}

static int act(const cli_args *args, console *link)
{
    console_core *chosen;
    recovery_findings found;
    char text[ADMIN_TEXT_SIZE];
    int64_t wait_ns = 30 * NS_PER_S;
    TRY(cli_duration(args, "wait", &wait_ns));
    TRY(operator_find_core(args, link, &chosen));
    uint32_t partition = (uint32_t)chosen->section->head.partition;
    if (cli_has(args, "accept"))
        TRY(console_submit(link, partition, RECORD_RECOVERY_ACCEPTED, "", 0, text));
    else
        TRY(begin(link, chosen));
    TRY(await_findings(link, partition, wait_ns, &found));

    bool is_over = !recovery_holds_trading(&found);
    recovery_explain(&found, text);
    if (cli_has(args, "json"))
        TRY(json_print(stdout, json_pack("{sb si so so}", "ok", is_over, "partition", (int)partition, "message",
                                         json_text(text), "recovery", recovery_json(&found))));
    else
        printf("partition %u: %s\nTrading is halted. %s\n", partition, text, advice_for(&found));
    return is_over ? STATUS_OK : STATUS_CHECK_FAILED;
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
    .details = "The partition goes on from CORE's journal, and fetches from the exchanges the orders and fills that\n"
               "it lost. The status is 1 until the books agree. Trading stays halted until 'tickwire admin resume'.",
    .example = "tickwire recover cluster.ini core0-a",
    .options =
        (const cli_option[]){{"wait", "DURATION", "how long to wait for the exchanges (30s)", false},
                             {.name = "accept", .help = "end an unfinished recovery, with the books as they are"},
                             CLI_OPERATOR_OPTIONS,
                             {0}},
    .run = run,
};
