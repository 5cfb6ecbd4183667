/* Accounts' risk and liquidation plans, as text and as JSON. */
#include <inttypes.h>

#include "base/number.h"
#include "base/text/json.h"
#include "trade/schema/names.h"
#include "trade/schema/rules.h"
#include "trade/tools/admin/risk.h"

enum { LINE_SIZE = 320 };

typedef struct {
    char text[DECIMAL_TEXT_MAX + 1];
} figure;

static figure money(int64_t fen)
{
    figure out;
    decimal_format(out.text, fen, MONEY_DECIMALS, MONEY_DECIMALS);
    return out;
}

static json_t *json_money(int64_t fen)
{
    return json_decimal(fen, MONEY_DECIMALS);
}

static json_t *json_name(const char field[TW_SYMBOL_SIZE])
{
    char text[TW_SYMBOL_SIZE + 1];
    return field[0] ? json_string(name_printable(text, field, TW_SYMBOL_SIZE)) : json_null();
}

static const char *state_of(const account_risk *account)
{
    return account->is_closed        ? "closed"
           : account->is_liquidating ? "liquidating"
           : account->is_halted      ? "halted"
           : account->is_close_only  ? "close_only"
                                     : "trading";
}

static const char *placer_of(uint64_t order)
{
    unsigned login = login_of_request(order);
    return login == LIQUIDATION_LOGIN ? "liquidation" : login == OPERATOR_LOGIN ? "operator" : "strategy";
}

static json_t *add_all(json_t *object, json_t *more)
{
    json_object_update_new(object, more);
    return object;
}

json_t *risk_account_json(const account_risk *account)
{
    return json_pack(
        "{so so so so so ss}", "balance", json_money(account->balance), "available", json_money(account->available),
        "margin", json_money(account->margin), "open_profit", json_money(account->open_profit), "risk_ratio",
        account->ratio == RISK_RATIO_NONE ? json_null() : json_decimal(account->ratio, RISK_RATIO_DECIMALS + 2),
        "level", risk_level_name(account->level));
}

static json_t *use_json(const limit_use *use)
{
    return json_pack("{ss sb so sI sI sb}", "limit", limit_use_name(use), "group", use->of_group, "symbol",
                     json_name(use->symbol), "used", (json_int_t)use->used, "allowed", (json_int_t)use->allowed, "near",
                     use->is_near);
}

static json_t *named_account_json(const account_risk *account)
{
    return add_all(json_pack("{so ss sb sb sI}", "account", json_name(account->id), "state", state_of(account),
                             "halted", account->is_halted, "close_only", account->is_close_only, "working_orders",
                             (json_int_t)account->working_orders),
                   risk_account_json(account));
}

json_t *risk_row_json(const risk_row *row)
{
    return add_all(named_account_json(&row->account),
                   json_pack("{so}", "near_limit", row->nearest.is_near ? use_json(&row->nearest) : json_null()));
}

static json_t *terms_json(const order_request *terms)
{
    return json_pack("{so ss ss si so}", "symbol", json_name(terms->symbol), "side", side_name(terms->side), "offset",
                     offset_name(terms->offset), "lots", terms->lots, "price",
                     json_decimal(terms->price, PRICE_DECIMALS));
}

static json_t *orders_json(const working_order *orders, uint32_t count)
{
    json_t *list = json_array();
    for (const working_order *each = orders; each < orders + count; each++)
        json_array_append_new(
            list, add_all(json_pack("{sI ss}", "order", (json_int_t)each->order, "placed_by", placer_of(each->order)),
                          terms_json(&each->terms)));
    return list;
}

json_t *risk_sheet_json(const account_sheet *sheet)
{
    const risk_sheet *first = &sheet->first;
    json_t *limits = json_array(), *messages = json_array();
    for (uint32_t i = 0; i < first->use_count; i++)
        json_array_append_new(limits, use_json(&first->uses[i]));
    for (const message_count *each = sheet->messages; each < sheet->messages + first->message_count; each++)
        json_array_append_new(messages, json_pack("{so sI sI so}", "symbol", json_name(each->symbol), "messages",
                                                  (json_int_t)each->messages, "traded_orders",
                                                  (json_int_t)each->traded_orders, "fee", json_money(each->fee)));
    return add_all(named_account_json(&first->account),
                   json_pack("{si so so so so}", "partition", (int)sheet->partition, "message_fees",
                             json_money(first->message_fees), "limits", limits, "messages", messages, "orders",
                             orders_json(sheet->orders, first->order_count)));
}

json_t *risk_plan_json(const liquidation_plan *plan)
{
    json_t *closes = json_array(), *obstacles = json_array();
    for (const planned_close *each = plan->closes; each < plan->closes + plan->close_count; each++)
        json_array_append_new(closes, add_all(terms_json(&each->terms), json_pack("{si sb}", "orders", each->orders,
                                                                                  "at_limit", each->is_at_limit)));
    for (uint32_t i = 0; i < MIN(plan->obstacle_count, PLAN_LIST_MAX); i++)
        json_array_append_new(obstacles, json_pack("{so ss ss}", "symbol", json_name(plan->obstacles[i].symbol),
                                                   "cause", obstacle_name(plan->obstacles[i].kind), "message",
                                                   obstacle_explain(plan->obstacles[i].kind)));
    return json_pack(
        "{so so sb sI so sI si so so}", "before", risk_account_json(&plan->before), "after",
        risk_account_json(&plan->after), "enough", plan->after.available >= 0, "lots", (json_int_t)plan_lots(plan),
        "cancels", orders_json(plan->cancels, MIN(plan->cancel_count, PLAN_LIST_MAX)), "cancel_count",
        (json_int_t)plan->cancel_count, "working_lots", plan->working_lots, "closes", closes, "obstacles", obstacles);
}

void risk_print_list(const risk_row *rows, size_t count, FILE *out)
{
    fprintf(out, "%-15s %10s %-11s %16s %16s %16s %7s  %s\n", "account", "risk", "level", "equity", "margin",
            "available", "orders", "state");
    char line[LINE_SIZE];
    for (const risk_row *row = rows; row < rows + count; row++) {
        const account_risk *account = &row->account;
        fprintf(out, "%-15.15s %10s %-11s %16s %16s %16s %7u  %s\n", account->id,
                risk_ratio_text(account->ratio, line, sizeof line), risk_level_name(account->level),
                money(account->balance).text, money(account->margin).text, money(account->available).text,
                account->working_orders, state_of(account));
    }
    for (const risk_row *row = rows; row < rows + count; row++)
        if (row->nearest.is_near)
            fprintf(out, "warning: %s\n", limit_use_explain(row->account.id, &row->nearest, line, sizeof line));
}

static void print_terms(const order_request *terms, FILE *out)
{
    char price[DECIMAL_TEXT_MAX];
    fprintf(out, "%s %s %d %.15s at %s", side_name(terms->side), offset_name(terms->offset), terms->lots, terms->symbol,
            decimal_format(price, terms->price, PRICE_DECIMALS, 0));
}

static void print_orders(const char *lead, const working_order *orders, uint32_t listed, uint32_t count, FILE *out)
{
    for (const working_order *each = orders; each < orders + listed; each++) {
        fprintf(out, "  %s %" PRIu64 ": ", lead, each->order);
        print_terms(&each->terms, out);
        if (login_of_request(each->order) >= OPERATOR_LOGIN)
            fprintf(out, " (%s)", placer_of(each->order));
        fputc('\n', out);
    }
    if (count > listed)
        fprintf(out, "  and %u more orders\n", count - listed);
}

void risk_print_sheet(const account_sheet *sheet, FILE *out)
{
    const risk_sheet *first = &sheet->first;
    char line[LINE_SIZE];
    fprintf(out, "%s\n  level %s, state %s\n", account_risk_explain(&first->account, line, sizeof line),
            risk_level_name(first->account.level), state_of(&first->account));
    for (const limit_use *use = first->uses; use < first->uses + first->use_count; use++)
        fprintf(out, "  %s: %s\n", use->is_near ? "warning" : "limit",
                limit_use_explain(first->account.id, use, line, sizeof line));
    for (const message_count *each = sheet->messages; each < sheet->messages + first->message_count; each++)
        fprintf(out, "  %.15s: messages %" PRId64 ", orders that traded %" PRId64 ", message fee %s\n", each->symbol,
                each->messages, each->traded_orders, money(each->fee).text);
    print_orders("order", sheet->orders, first->order_count, first->account.working_orders, out);
}

void risk_print_plan(const liquidation_plan *plan, FILE *out)
{
    char line[LINE_SIZE];
    fprintf(out, "%s\n", account_risk_explain(&plan->before, line, sizeof line));
    print_orders("cancel order", plan->cancels, MIN(plan->cancel_count, PLAN_LIST_MAX), plan->cancel_count, out);
    if (plan->working_lots)
        fprintf(out, "  lots that an earlier liquidation is closing: %d\n", plan->working_lots);
    for (const planned_close *each = plan->closes; each < plan->closes + plan->close_count; each++) {
        fputs("  ", out);
        print_terms(&each->terms, out);
        if (each->orders > 1)
            fprintf(out, ", in %d orders", each->orders);
        fprintf(out, "%s%s\n", each->waits ? ", once the other side has filled" : "",
                each->is_at_limit ? "; the market is at its limit, so this may not fill" : "");
    }
    if (plan->is_partial)
        fputs("  and more, once those are sent\n", out);
    for (uint32_t i = 0; i < MIN(plan->obstacle_count, PLAN_LIST_MAX); i++)
        fprintf(out, "  %.15s stays: %s\n", plan->obstacles[i].symbol, obstacle_explain(plan->obstacles[i].kind));
    if (!plan->is_over)
        fprintf(out, "then %s\n", account_risk_explain(&plan->after, line, sizeof line));
}
