/*
 * The truth, as an exchange and a bank would have it: lots, cash and terms. It includes nothing of the counter's, and
 * works another way: it matches no lots and knows no profit, only what each trade paid. Prices are whole yuan, money is
 * fen, and days count from 1970.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { MODEL_ACCOUNTS = 2, MODEL_CONTRACTS = 5, MODEL_MULTIPLIER = 10, MODEL_CASH = 1000000000 };
enum { MODEL_FIRST_DAY = 17814 }; /* Wednesday, 10 October 2018 */

typedef enum { DEAL_OPEN, DEAL_CLOSE_YESTERDAY, DEAL_CLOSE_TODAY, DEAL_KINDS } deal_kind;

typedef struct {
    unsigned account, contract;
    deal_kind kind;
    bool buys;
    int32_t lots; /* below 0 to undo it */
    int64_t price;
} deal;

/* Long, then short. */
typedef struct {
    int32_t today[2], yesterday[2];
} model_lots;

typedef struct {
    bool is_trading, has_price;
    uint32_t expire_date;
    int64_t margin_percent, next_margin_percent;
    int64_t market, official; /* the last price, and yesterday's settlement */
} model_contract;

typedef struct {
    uint64_t salt;
    int32_t day;
    int64_t cash[MODEL_ACCOUNTS];
    model_lots lots[MODEL_ACCOUNTS][MODEL_CONTRACTS];
    model_contract contracts[MODEL_CONTRACTS];
} model;

void model_start(model *self, uint64_t salt);

/* For each lot. */
int64_t model_fee(deal_kind kind);
/* The lots that the deal opens or closes. */
int32_t model_held(const model *self, const deal *terms);
/* Returns false, and changes nothing, if it would leave fewer than no lots. */
bool model_trade(model *self, const deal *terms);
int32_t model_count_lots(const model_lots *lots);
/* What an account would have if it closed everything at these prices, for no fee. */
int64_t model_equity(const model *self, unsigned account, const int64_t prices[MODEL_CONTRACTS]);

/* The price that today will settle at. */
int64_t model_closing_price(const model *self, unsigned contract);
void model_end_day(model *self, int32_t next_day);

/* A calendar with no holidays. */
int32_t model_weekday_from(int32_t day);
int32_t model_trading_day(int64_t time_ns);
uint32_t model_date(int32_t day);
int32_t model_day_of(uint32_t date);
/* That hour of the day in Beijing. */
int64_t model_moment(int32_t day, int hour);

/* Each is padded with zeros to 16 bytes. */
const char *model_symbol(unsigned contract);
const char *model_account_id(unsigned account);
/* MODEL_CONTRACTS or MODEL_ACCOUNTS for another name. */
unsigned model_find_contract(const char *symbol);
unsigned model_find_account(const char *id);
