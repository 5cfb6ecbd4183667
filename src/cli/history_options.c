#include "cli/history_options.h"

#include <stdlib.h>

#include "base/clock.h"

int history_option_format(const cli_args *args, statement_format *out)
{
    if (cli_has(args, "json") && cli_has(args, "csv"))
        return error_set(-EINVAL, "give --json or --csv, not both");
    *out = cli_has(args, "json") ? STATEMENT_JSON : cli_has(args, "csv") ? STATEMENT_CSV : STATEMENT_TEXT;
    return 0;
}

int history_option_day(const cli_args *args, uint32_t *out)
{
    const char *text = cli_text(args, "day", NULL);
    *out = 0;
    if (!text)
        return 0;
    static const char *const spellings[] = {"%Y-%m-%d", "%Y/%m/%d", "%Y%m%d"};
    for (size_t i = 0; i < COUNT_OF(spellings) && !*out; i++) {
        struct tm date = {0};
        const char *end = strptime(text, spellings[i], &date);
        if (end && !*end && strlen(text) >= strlen("YYYYMMDD"))
            *out = (uint32_t)((date.tm_year + 1900) * 10000 + (date.tm_mon + 1) * 100 + date.tm_mday);
    }
    return calendar_is_date(*out) ? 0 : error_set(-EINVAL, "--day: '%s' is not a date such as 20251103", text);
}

int history_options_open(const cli_args *args, history_list *out)
{
    int64_t wait_ns = 10 * NS_PER_S;
    TRY(cli_duration(args, "wait", &wait_ns));
    return histories_open(out, args->operands[0], wait_ns);
}

int history_list_run(const cli_args *args, listing_kind kind, bool with_undone)
{
    listing_request request = {.kind = kind,
                               .account = cli_text(args, "account", NULL),
                               .with_undone = with_undone,
                               .operator= cli_text(args, "operator", NULL)};
    int64_t last = 0;
    TRY(cli_integer(args, "last", 1, INT32_MAX, &last));
    request.last = (uint32_t)last;
    TRY(history_option_format(args, &request.format));
    TRY(history_option_day(args, &request.day));
    history_list histories = {0};
    int result = history_options_open(args, &histories);
    if (result == 0)
        result = listing_print(stdout, &histories, &request);
    histories_close(&histories);
    return result < 0 ? result : result ? STATUS_OK : STATUS_CHECK_FAILED;
}
