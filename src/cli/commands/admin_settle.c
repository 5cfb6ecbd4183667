#include <stdlib.h>

#include "base/error.h"
#include "base/number.h"
#include "cli/operator.h"
#include "trade/market/calendar.h"
#include "trade/market/official_prices.h"
#include "trade/tools/admin/logged.h"

typedef struct {
    record_act head;
    official_price *typed, *filed;
    size_t typed_count, filed_count;
    const char *path;
} settle_request;

static int read_price(const char *pair, official_price *out)
{
    char symbol[64];
    const char *price = strchr(pair, '=');
    if (!price || decimal_parse(price + 1, strlen(price + 1), PRICE_DECIMALS, &out->price) != 0)
        return error_set(-EINVAL, "'%s' is not SYMBOL=PRICE, such as ru1901=12255", pair);
    snprintf(symbol, sizeof symbol, "%.*s", (int)(price - pair), pair);
    return record_set_symbol(out->symbol, symbol);
}

static int read_request(const cli_args *args, settle_request *request)
{
    int first = 1;
    if (args->operand_count > 1 && !strchr(args->operands[1], '=')) {
        int64_t day = 0;
        if (integer_parse(args->operands[first++], 0, UINT32_MAX, &day) < 0 || !calendar_is_date((uint32_t)day))
            return error_set(-EINVAL, "'%s' is not the next trading day as YYYYMMDD", args->operands[1]);
        request->head.next_trading_day = (uint32_t)day;
    }
    request->head.flags = (cli_has(args, "at-last") ? ACT_AT_LAST_PRICE : 0) |
                          (cli_has(args, "force") ? ACT_FORCE : 0) | (cli_has(args, "amend") ? ACT_AMEND : 0);
    if (!(request->typed = calloc((size_t)args->operand_count, sizeof *request->typed)))
        return error_set(-ENOMEM, "not enough memory");
    for (int i = first; i < args->operand_count; i++)
        TRY(read_price(args->operands[i], &request->typed[request->typed_count++]));
    request->path = cli_text(args, "prices", NULL);
    return request->path ? official_prices_load(request->path, &request->filed, &request->filed_count) : 0;
}

static int add_price(act_draft *act, const char *symbol, int64_t price)
{
    record_settle_price record = {.price = price};
    memcpy(record.symbol, symbol, sizeof record.symbol);
    return act_add(act, RECORD_SETTLE_PRICE, &record, sizeof record);
}

static bool is_typed(const settle_request *request, const logged_reference *log, const record_contract *contract)
{
    for (size_t i = 0; i < request->typed_count; i++)
        if (logged_match(log, request->typed[i].symbol) == contract)
            return true;
    return false;
}

/* An exchange's file has contracts that this cluster does not list. A price that is typed beats the file's. */
static int draft(const settle_request *request, const logged_reference *log, act_draft *act)
{
    uint32_t day = request->head.flags & ACT_AMEND ? log->summary.settled_day : log->summary.trading_day;
    *act = (act_draft){.type = RECORD_SETTLEMENT, .head = request->head};
    for (const official_price *each = request->typed; each < request->typed + request->typed_count; each++) {
        const record_contract *contract = logged_match(log, each->symbol);
        TRY(add_price(act, contract ? contract->terms.symbol : each->symbol, each->price));
    }
    size_t matched = 0;
    for (size_t i = 0; i < request->filed_count; i++) {
        const official_price *each = &request->filed[i];
        const record_contract *contract = logged_match(log, each->symbol);
        if (contract && each->trading_day && day && each->trading_day != day && !(request->head.flags & ACT_FORCE))
            return error_set(-EPERM,
                             "%s:%u: these are the prices of %u, and the day to settle is %u; --force allows that",
                             request->path, each->line, each->trading_day, day);
        matched += contract != NULL;
        TRY(contract && !is_typed(request, log, contract) ? add_price(act, contract->terms.symbol, each->price) : 0);
    }
    return request->path && !matched
               ? error_set(-EPERM, "%s has no price for any contract of this cluster", request->path)
               : 0;
}

static int prepare(console *link, uint32_t partition, const void *request, operator_act *out)
{
    logged_reference log;
    int result = logged_fetch(&log, link, partition);
    if (result == 0)
        result = draft(request, &log, &out->act);
    out->was_done =
        result == 0 && !(out->act.head.flags & ACT_AMEND) && out->act.head.next_trading_day == log.summary.trading_day;
    logged_free(&log);
    return result;
}

static int act(const cli_args *args, console *link)
{
    settle_request request = {0};
    int result = read_request(args, &request);
    if (result == 0)
        result = operator_act_on_all(args, link, prepare, &request);
    free(request.typed);
    free(request.filed);
    return result;
}

static int run(const cli_args *args)
{
    return operator_run(args, act);
}

const cli_command admin_settle_command = {
    .name = "admin settle",
    .operands = "CLUSTER.ini [NEXT_DAY] [SYMBOL=PRICE]...",
    .min_operands = 1,
    .max_operands = CLI_MANY,
    .summary = "Settle the trading day, and open the next",
    .details =
        "It marks to the prices, expires working orders, and turns today's lots into yesterday's. NEXT_DAY is the\n"
        "calendar's next unless it is named. It is refused, and leaves nothing behind, if an instrument that is held\n"
        "has no price, or an order is working in a market that is still open.",
    .example = "tickwire admin settle cluster.ini --prices settlement.csv --dry-run",
    .options =
        (const cli_option[]){
            {"prices", "FILE", "a table of the official settlement prices", false},
            {.name = "at-last", .help = "use the last price where none is given"},
            {.name = "force", .help = "allow an unlikely day, a price outside the limits, or a day that is not over"},
            {.name = "amend", .help = "correct the prices or the day of the last settlement"},
            CLI_DRY_RUN_OPTION,
            CLI_PARTITION_OPTION,
            CLI_OPERATOR_OPTIONS,
            {0}},
    .run = run,
};
