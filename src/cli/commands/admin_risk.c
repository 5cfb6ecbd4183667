#include <stdlib.h>

#include "base/error.h"
#include "base/log.h"
#include "base/text/json.h"
#include "cli/operator.h"
#include "trade/tools/admin/risk.h"

enum { USUAL_ROWS = 20 };

static int status_of(const account_risk *worst)
{
    return worst->level >= RISK_MARGIN_CALL ? STATUS_CHECK_FAILED : STATUS_OK;
}

static int show_account(const cli_args *args, console *link)
{
    char id[ACCOUNT_ID_SIZE];
    TRY(record_set_id(id, args->operands[1]));
    account_sheet sheet;
    TRY(risk_fetch_sheet(link, id, &sheet));
    if (cli_has(args, "json"))
        TRY(json_print(stdout, risk_sheet_json(&sheet)));
    else
        risk_print_sheet(&sheet, stdout);
    return status_of(&sheet.first.account);
}

/* Whatever needs attention is shown, however much that is. */
static int print_list(const cli_args *args, risk_list *list, bool is_whole)
{
    bool is_json = cli_has(args, "json");
    size_t shown = 0;
    for (size_t i = 0; i < list->count; i++)
        if (i < USUAL_ROWS || is_json || cli_has(args, "all") || list->rows[i].account.level != RISK_OK ||
            list->rows[i].nearest.is_near)
            list->rows[shown++] = list->rows[i];
    if (is_json) {
        json_t *accounts = json_array();
        for (size_t i = 0; i < shown; i++)
            json_array_append_new(accounts, risk_row_json(&list->rows[i]));
        return json_print(stdout, json_pack("{sb so}", "complete", is_whole, "accounts", accounts));
    }
    risk_print_list(list->rows, shown, stdout);
    if (shown < list->count)
        printf("and %zu more that need no attention, which --all lists\n", list->count - shown);
    return 0;
}

/* One partition's failure does not hide the others' accounts. */
static int show_list(const cli_args *args, console *link, risk_list *list)
{
    int64_t only;
    TRY(operator_chosen_partition(args, link, &only));
    bool is_whole = true;
    for (uint32_t partition = 0; partition < link->cluster->partitions; partition++) {
        int result = only == UNSET || only == partition ? risk_fetch_list(link, partition, list) : 0;
        if (result < 0 && result != -ETIMEDOUT && result != -EAGAIN)
            return result;
        if (result < 0)
            log_line("partition %u has no primary that answers, so its accounts are missing", partition);
        is_whole &= result == 0;
    }
    TRY(print_list(args, list, is_whole));
    return !is_whole ? STATUS_CHECK_FAILED : list->count ? status_of(&list->rows[0].account) : STATUS_OK;
}

static int act(const cli_args *args, console *link)
{
    risk_list list = {0};
    int result = args->operand_count > 1 ? show_account(args, link) : show_list(args, link, &list);
    free(list.rows);
    return result;
}

static int run(const cli_args *args)
{
    return operator_run(args, act);
}

const cli_command admin_risk_command = {
    .name = "admin risk",
    .operands = "CLUSTER.ini [ACCOUNT]",
    .min_operands = 1,
    .max_operands = 2,
    .summary = "List the accounts by their risk at the latest prices, or show one",
    .details =
        "The risk ratio is margin over equity. One account is shown with its use of its limits, its messages in each\n"
        "contract, and its working orders. The status is 1 if an account is in margin call or deficit.",
    .example = "tickwire admin risk cluster.ini",
    .options =
        (const cli_option[]){
            {.name = "all", .help = "list every account, and not only the worst 20 and those that need attention"},
            CLI_PARTITION_OPTION,
            CLI_OPERATOR_OPTIONS,
            {0}},
    .run = run,
};
