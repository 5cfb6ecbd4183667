#include "sim/model.h"

#include <string.h>
#include <time.h>

#include "base/random.h"

enum { FEN = 100, DAY_S = 86400, HOUR_S = 3600, BEIJING_HOURS = 8 };
#define BILLION INT64_C(1000000000)

static const char symbols[MODEL_CONTRACTS][16] = {"ru1901", "ru1903", "ru1905", "ru1907", "ru1909"};
static const char account_ids[MODEL_ACCOUNTS][16] = {"A", "B"};

void model_start(model *self, uint64_t salt)
{
    *self = (model){.salt = salt, .day = MODEL_FIRST_DAY, .cash = {MODEL_CASH, MODEL_CASH}};
    for (unsigned contract = 0; contract < MODEL_CONTRACTS; contract++)
        self->contracts[contract].market = self->contracts[contract].official = 1000;
}

int64_t model_fee(deal_kind kind)
{
    return kind == DEAL_OPEN ? 300 : kind == DEAL_CLOSE_TODAY ? 710 : 120;
}

static bool is_short(const deal *terms)
{
    return terms->buys != (terms->kind == DEAL_OPEN);
}

int32_t model_held(const model *self, const deal *terms)
{
    const model_lots *lots = &self->lots[terms->account][terms->contract];
    return (terms->kind == DEAL_CLOSE_YESTERDAY ? lots->yesterday : lots->today)[is_short(terms)];
}

bool model_trade(model *self, const deal *terms)
{
    model_lots *lots = &self->lots[terms->account][terms->contract];
    int32_t left = model_held(self, terms) + (terms->kind == DEAL_OPEN ? terms->lots : -terms->lots);
    if (left < 0)
        return false;
    (terms->kind == DEAL_CLOSE_YESTERDAY ? lots->yesterday : lots->today)[is_short(terms)] = left;
    int64_t value = terms->price * MODEL_MULTIPLIER * FEN;
    self->cash[terms->account] += terms->lots * ((terms->buys ? -value : value) - model_fee(terms->kind));
    return true;
}

int32_t model_count_lots(const model_lots *lots)
{
    return lots->today[0] + lots->today[1] + lots->yesterday[0] + lots->yesterday[1];
}

int64_t model_equity(const model *self, unsigned account, const int64_t prices[MODEL_CONTRACTS])
{
    int64_t equity = self->cash[account];
    for (unsigned contract = 0; contract < MODEL_CONTRACTS; contract++) {
        const model_lots *lots = &self->lots[account][contract];
        equity += prices[contract] * MODEL_MULTIPLIER * FEN *
                  (lots->today[0] + lots->yesterday[0] - lots->today[1] - lots->yesterday[1]);
    }
    return equity;
}

int64_t model_closing_price(const model *self, unsigned contract)
{
    return 980 + (int64_t)(random_mix(self->salt + (uint64_t)self->day * MODEL_CONTRACTS + contract) % 40);
}

void model_end_day(model *self, int32_t next_day)
{
    for (unsigned contract = 0; contract < MODEL_CONTRACTS; contract++) {
        model_contract *each = &self->contracts[contract];
        each->official = model_closing_price(self, contract);
        each->margin_percent = each->next_margin_percent;
        for (unsigned account = 0; account < MODEL_ACCOUNTS; account++) {
            model_lots *lots = &self->lots[account][contract];
            *lots =
                (model_lots){.yesterday = {lots->today[0] + lots->yesterday[0], lots->today[1] + lots->yesterday[1]}};
        }
    }
    self->day = next_day;
}

int32_t model_weekday_from(int32_t day)
{
    while ((day + 3) % 7 > 4)
        day++;
    return day;
}

/* The evening's trading, from 18:00, is the next day's. */
int32_t model_trading_day(int64_t time_ns)
{
    return model_weekday_from((int32_t)((time_ns / BILLION + (int64_t)(BEIJING_HOURS + 6) * HOUR_S) / DAY_S));
}

uint32_t model_date(int32_t day)
{
    struct tm parts;
    gmtime_r(&(time_t){(time_t)day * DAY_S}, &parts);
    return (uint32_t)((parts.tm_year + 1900) * 10000 + (parts.tm_mon + 1) * 100 + parts.tm_mday);
}

int32_t model_day_of(uint32_t date)
{
    int number = (int)date;
    struct tm parts = {.tm_year = number / 10000 - 1900, .tm_mon = number / 100 % 100 - 1, .tm_mday = number % 100};
    return (int32_t)(timegm(&parts) / DAY_S);
}

int64_t model_moment(int32_t day, int hour)
{
    return ((int64_t)day * DAY_S + (int64_t)(hour - BEIJING_HOURS) * HOUR_S) * BILLION;
}

const char *model_symbol(unsigned contract)
{
    return symbols[contract];
}

const char *model_account_id(unsigned account)
{
    return account_ids[account];
}

static unsigned find(const char (*names)[16], unsigned count, const char *name)
{
    unsigned at = 0;
    while (at < count && strcmp(names[at], name) != 0)
        at++;
    return at;
}

unsigned model_find_contract(const char *symbol)
{
    return find(symbols, MODEL_CONTRACTS, symbol);
}

unsigned model_find_account(const char *id)
{
    return find(account_ids, MODEL_ACCOUNTS, id);
}
