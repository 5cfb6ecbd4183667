/* What all the accounts hold: summed for each contract, or as a file with a row for each position. */
#include <stdlib.h>

#include "base/text/csv_write.h"
#include "trade/market/instruments.h"
#include "trade/tools/console/views.h"

typedef struct {
    json_int_t long_lots, short_lots, accounts, at_risk;
    int64_t open_profit;
} contract_sum;

static void add_up(const mirror *copy, contract_sum *sums)
{
    const core *counter = mirror_counter(copy);
    core_holding held;
    for (uint32_t index = 0; index < MIN(core_account_count(counter), copy->row_count); index++)
        for (uint32_t cursor = 0; core_next_position(counter, index, &cursor, &held);) {
            int contract = core_find_instrument(counter, held.contract->symbol);
            if (contract < 0)
                continue;
            contract_sum *sum = &sums[contract];
            sum->long_lots += held.lots.long_today + held.lots.long_yesterday;
            sum->short_lots += held.lots.short_today + held.lots.short_yesterday;
            sum->accounts++;
            sum->at_risk += copy->rows[index].risk.level != RISK_OK;
            sum->open_profit += held.open_profit;
        }
}

static json_t *contract_json(const core *counter, uint32_t index, const contract_sum *sum)
{
    const instrument *terms = core_instrument(counter, index);
    contract_prices prices;
    core_get_prices(counter, index, &prices);
    return json_pack("{so ss so so so so sI sI sI sI so}", "symbol", json_text(terms->symbol), "exchange",
                     exchange_name(terms->exchange), "last", price_json(prices.last), "pre_settle",
                     price_json(prices.pre_settle), "upper_limit", price_json(prices.upper_limit), "lower_limit",
                     price_json(prices.lower_limit), "long_lots", sum->long_lots, "short_lots", sum->short_lots,
                     "accounts", sum->accounts, "at_risk", sum->at_risk, "open_profit", money_json(sum->open_profit));
}

/* A contract comes once for each partition that holds it. */
void view_contracts(desk *self, const desk_user *user, web_request *request)
{
    json_t *list = json_array();
    for (uint32_t i = 0; i < self->books.count && list; i++) {
        const mirror *copy = &self->books.partitions[i].copy;
        core_status status;
        core_get_brief_status(mirror_counter(copy), &status);
        contract_sum *sums = calloc(status.instruments + 1, sizeof *sums);
        if (!sums) {
            json_decref(list);
            return;
        }
        add_up(copy, sums);
        for (uint32_t index = 0; index < status.instruments; index++)
            if (sums[index].accounts)
                json_array_append_new(list, contract_json(mirror_counter(copy), index, &sums[index]));
        free(sums);
    }
    (void)user;
    web_answer_json(request, MHD_HTTP_OK, json_pack("{so}", "contracts", list));
}

static void write_account(csv_writer *csv, const core *counter, uint32_t index, const char *id)
{
    core_holding held;
    for (uint32_t cursor = 0; core_next_position(counter, index, &cursor, &held);) {
        const int32_t lots[] = {held.lots.long_today, held.lots.long_yesterday, held.lots.short_today,
                                held.lots.short_yesterday};
        const int64_t money[] = {held.long_margin, held.short_margin, held.open_profit};
        csv_put_text(csv, id);
        csv_put_text(csv, held.contract->symbol);
        for (size_t i = 0; i < COUNT_OF(lots); i++)
            csv_put_integer(csv, lots[i]);
        if (held.last == TW_NO_PRICE)
            csv_put_text(csv, "");
        else
            csv_put_decimal(csv, held.last, PRICE_DECIMALS, 0);
        for (size_t i = 0; i < COUNT_OF(money); i++)
            csv_put_decimal(csv, money[i], MONEY_DECIMALS, MONEY_DECIMALS);
        csv_end_row(csv);
    }
}

static int write_positions(desk *self, const web_request *request, FILE *out)
{
    csv_writer csv = {.out = out};
    (void)request;
    fputs("account,symbol,long_today,long_yesterday,short_today,short_yesterday,last,long_margin,short_margin,"
          "open_profit\n",
          out);
    for (uint32_t i = 0; i < self->books.count; i++) {
        const mirror *copy = &self->books.partitions[i].copy;
        for (uint32_t index = 0; index < core_account_count(mirror_counter(copy)); index++) {
            core_account account;
            core_get_account(mirror_counter(copy), index, &account);
            write_account(&csv, mirror_counter(copy), index, account.id);
        }
    }
    return 0;
}

void view_positions_csv(desk *self, const desk_user *user, web_request *request)
{
    (void)user;
    answer_books_csv(self, request, write_positions);
}
