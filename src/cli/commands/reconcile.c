#include "base/clock.h"
#include "base/text/json.h"
#include "cli/history_options.h"
#include "trade/cluster/accounts.h"
#include "trade/tools/reconcile/mismatches.h"
#include "trade/tools/reconcile/theirs.h"

static const char *text_in(const json_t *row, const char *key)
{
    return json_string_value(json_object_get(row, key));
}

static long long count_in(const json_t *answer, const char *part)
{
    return json_integer_value(json_object_get(json_object_get(answer, "compared"), part));
}

static void print_text(const pairing *books, const json_t *answer)
{
    const json_t *differences = json_object_get(answer, "differences"),
                 *left_out = json_object_get(answer, "not_compared");
    size_t open = 0;
    for (size_t i = 0; i < json_array_size(differences); i++) {
        const json_t *row = json_array_get(differences, i);
        const char *command = text_in(row, "command"), *advice = text_in(row, "advice");
        open += command || advice;
        printf("%s: %s\n    %s%s\n", text_in(row, "account"), text_in(row, "text"), command ? "" : "# ",
               command  ? command
               : advice ? advice
                        : "it has been mended since");
    }
    if (json_array_size(left_out))
        printf("Not compared, since the main counter's side has nothing of them: %zu accounts, such as %s\n",
               json_array_size(left_out), json_string_value(json_array_get(left_out, 0)));
    printf("Trading day %u, %s: the funds of %lld accounts, %lld positions and %lld trades compared, %zu %s\n",
           books->day, books->is_settled ? "settled" : "not settled", count_in(answer, "funds"),
           count_in(answer, "positions"), count_in(answer, "trades"), open, open == 1 ? "difference" : "differences");
}

static int reconcile(const cli_args *args, const cluster *layout, pairing *books, history_list *histories)
{
    static holiday_list holidays;
    int64_t wait_ns = 10 * NS_PER_S;
    TRY(cli_duration(args, "wait", &wait_ns));
    TRY(history_option_day(args, &books->day));
    TRY(cluster_load_market(layout, &books->instruments, &holidays));
    TRY(theirs_alias_logins(books, layout));
    TRY(args->operand_count == 1 ? theirs_fetch(books, layout) : 0);
    for (int i = 1; i < args->operand_count; i++)
        TRY(theirs_read_file(books, args->operands[i]));
    TRY(histories_open_cluster(histories, layout, wait_ns));
    TRY(ours_load(books, histories));
    if (!histories_check(histories, books->day))
        return error_set(-EAGAIN, "our history of %u is not whole, so nothing was compared", books->day);
    json_t *answer = NULL;
    int result = mismatches_find(books, histories, args->operands[0], cli_text(args, "account", NULL), &answer);
    if (result == 0 && cli_has(args, "json"))
        result = json_print(stdout, json_incref(answer));
    else if (result == 0)
        print_text(books, answer);
    if (result == 0 && !json_is_true(json_object_get(answer, "agree")))
        result = STATUS_CHECK_FAILED;
    json_decref(answer);
    return result;
}

static int run(const cli_args *args)
{
    cluster layout;
    pairing books = {0};
    history_list histories = {0};
    int result = cluster_load(args->operands[0], &layout);
    if (result == 0)
        result = reconcile(args, &layout, &books, &histories);
    histories_close(&histories);
    pairing_free(&books);
    cluster_free(&layout);
    return result;
}

const cli_command reconcile_command = {
    .name = "reconcile",
    .operands = "CLUSTER.ini [FILE]...",
    .min_operands = 1,
    .max_operands = CLI_MANY,
    .summary = "Compare the books with the main counter's, and say how to mend each difference",
    .details =
        "A FILE holds statements in CTP's layout, or a table of funds, of positions or of trades. With none, the\n"
        "broker is asked through the CTP plug-in. It changes nothing. The status is 1 if there is a difference.",
    .example = "tickwire reconcile cluster.ini statements/*.txt",
    .options =
        (const cli_option[]){{"day", "YYYYMMDD", "the trading day of tables that name none (the open one)", false},
                             {"account", "ID", "only this account", false},
                             {"wait", "DURATION", "for a history that lags the journal (10s)", false},
                             CLI_JSON_OPTION,
                             {0}},
    .run = run,
};
