#include "cli/operator.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/log.h"
#include "base/text/json.h"
#include "trade/cluster/accounts.h"

int operator_run(const cli_args *args, int (*act)(const cli_args *args, console *link))
{
    int64_t timeout_ns = 5 * NS_PER_S;
    TRY(cli_duration(args, "timeout", &timeout_ns));
    cluster layout;
    console link = {0};
    int result = cluster_load(args->operands[0], &layout);
    if (result == 0 && (result = console_open(&link, &layout, timeout_ns)) == 0)
        result = act(args, &link);
    if (result == -EPERM || result == -ETIMEDOUT || result == -EAGAIN) {
        log_line("%s", error_text());
        result = STATUS_CHECK_FAILED;
    }
    console_close(&link);
    cluster_free(&layout);
    return result;
}

static int find_partition(const cluster *layout, const char *id, int64_t *out)
{
    *out = layout->partitions == 1 ? 0 : UNSET;
    if (*out == 0)
        return 0;
    account_list accounts;
    int result = accounts_load(layout->settings->accounts, layout->partitions, &accounts);
    for (size_t i = 0; result == 0 && i < accounts.count && *out == UNSET; i++)
        if (strcmp(accounts.rows[i].record.owner, id) == 0)
            *out = accounts.rows[i].partition;
    const account_row *account = result == 0 ? accounts_find(&accounts, id) : NULL;
    if (account)
        *out = account->partition;
    accounts_free(&accounts);
    if (result == 0 && *out == UNSET)
        return error_set(-ENOENT, "%s has no account or owner %s", layout->settings->accounts, id);
    return result;
}

/* The core would refuse only the roll, and keep the old day's prices that came before it for the new day's. */
static int check_not_settled(console *link, uint32_t partition, const record_settle *roll)
{
    console_core *primary;
    TRY(console_await_primary(link, partition, NULL, &primary));
    if (primary->status.trading_day >= roll->next_trading_day)
        return error_set(-EPERM, "the trading day is already %u", primary->status.trading_day);
    return 0;
}

static int submit_all(console *link, uint32_t partition, const operator_record *records, size_t count,
                      char answer[ADMIN_TEXT_SIZE])
{
    if (records[count - 1].type == RECORD_SETTLE)
        TRY(check_not_settled(link, partition, records[count - 1].data));
    for (size_t i = 0; i < count; i++)
        TRY(console_submit(link, partition, records[i].type, records[i].data, records[i].size, answer));
    return 0;
}

/* One partition's failure does not keep a halt from the others. */
int operator_submit(const cli_args *args, console *link, const char *id, const operator_record *records, size_t count)
{
    int64_t only = UNSET;
    TRY(cli_integer(args, "partition", 0, link->cluster->partitions - 1, &only));
    if (id[0])
        TRY(find_partition(link->cluster, id, &only));
    bool all_done = true;
    json_t *results = json_array();
    for (uint32_t partition = 0; partition < link->cluster->partitions; partition++) {
        char answer[ADMIN_TEXT_SIZE] = "";
        if (only != UNSET && only != partition)
            continue;
        bool done = submit_all(link, partition, records, count, answer) == 0;
        json_array_append_new(results, json_pack("{si sb so}", "partition", (int)partition, "ok", done, "message",
                                                 json_text(done ? answer : error_text())));
        if (!done)
            log_line("partition %u: %s", partition, error_text());
        else if (!cli_has(args, "json"))
            printf("partition %u: %s\n", partition, answer);
        all_done &= done;
    }
    int result =
        cli_has(args, "json") ? json_print(stdout, json_pack("{sb sO}", "ok", all_done, "results", results)) : 0;
    json_decref(results);
    return result < 0 ? result : all_done ? STATUS_OK : STATUS_CHECK_FAILED;
}

int operator_submit_target(const cli_args *args, console *link, unsigned type)
{
    record_target target = {""};
    if (args->operand_count > 1)
        TRY(record_set_id(target.account, args->operands[1]));
    return operator_submit(args, link, target.account, &(operator_record){type, &target, sizeof target}, 1);
}

int operator_print(const cli_args *args, const char *sentence)
{
    if (cli_has(args, "json"))
        return json_print(stdout, json_pack("{sb so}", "ok", true, "message", json_text(sentence)));
    printf("%s\n", sentence);
    return STATUS_OK;
}

int operator_find_core(const cli_args *args, console *link, console_core **out)
{
    for (*out = link->cores; *out < link->cores + link->count; (*out)++)
        if (strcmp((*out)->section->head.name, args->operands[1]) == 0)
            return 0;
    return error_set(-ENOENT, "%s has no [core %s]", link->cluster->path, args->operands[1]);
}
