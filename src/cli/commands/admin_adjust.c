#include <strings.h>

#include "base/error.h"
#include "base/number.h"
#include "cli/operator.h"

static int read_lots(const char *pair, record_adjust *out)
{
    const struct {
        const char *name;
        int32_t *lots;
    } fields[] = {{"long_today=", &out->today[0]},
                  {"long_yesterday=", &out->yesterday[0]},
                  {"short_today=", &out->today[1]},
                  {"short_yesterday=", &out->yesterday[1]}};
    int64_t lots;
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        size_t length = strlen(fields[i].name);
        if (strncasecmp(pair, fields[i].name, length) == 0 && integer_parse(pair + length, 0, INT32_MAX, &lots) == 0) {
            *fields[i].lots = (int32_t)lots;
            return 0;
        }
    }
    return error_set(
        -EINVAL, "'%.40s' is not long_today, long_yesterday, short_today or short_yesterday, with =LOTS from 0", pair);
}

static int act(const cli_args *args, console *link)
{
    record_adjust adjust = {
        .price = TW_NO_PRICE, .today = {ADJUST_KEEP, ADJUST_KEEP}, .yesterday = {ADJUST_KEEP, ADJUST_KEEP}};
    TRY(record_set_id(adjust.account, args->operands[1]));
    TRY(record_set_symbol(adjust.symbol, args->operands[2]));
    for (int i = 3; i < args->operand_count; i++)
        TRY(read_lots(args->operands[i], &adjust));
    TRY(cli_has(args, "price") ? operator_read_price(cli_text(args, "price", ""), &adjust.price) : 0);
    return operator_submit(args, link, adjust.account, RECORD_ADJUST, &adjust, sizeof adjust);
}

static int run(const cli_args *args)
{
    return operator_run(args, act);
}

const cli_command admin_adjust_command = {
    .name = "admin adjust",
    .operands = "CLUSTER.ini ACCOUNT SYMBOL NAME=LOTS...",
    .min_operands = 4,
    .max_operands = 7,
    .summary = "Set the lots that an account holds",
    .details =
        "A NAME is long_today, long_yesterday, short_today or short_yesterday. The lots become that many, so "
        "repeating\n"
        "it changes nothing. It books no fee and no closed profit: lots that go take their open profit with them.",
    .example = "tickwire admin adjust cluster.ini A1 ru1901 long_yesterday=3",
    .options = (const cli_option[]){{"price", "PRICE",
                                     "of added lots (today's: the last; yesterday's: the previous settlement)", false},
                                    CLI_OPERATOR_OPTIONS,
                                    {0}},
    .run = run,
};
