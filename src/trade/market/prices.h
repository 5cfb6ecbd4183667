/* What the tables of ticks, instruments and settlement prices share: a price's cell, and its columns' names. */
#pragma once

#include "base/text/table.h"

#define PRE_SETTLE_NAMES                                                                                               \
    "PreSettlementPrice|pre_settlement|pre_settle_price|prev_settlement|prev_settle|previous_settlement|"              \
    "lastSettlementPrice|上次结算价|上日结算价|昨结算价|昨结算|昨结|前结算价|前结算|结算价(昨)"
#define SETTLE_NAMES                                                                                                   \
    "SettlementPrice|settle|settle_price|今结算价|今结算|本次结算价|当日结算价|今日结算价|结算价(今)|结算价"
#define UPPER_LIMIT_NAMES "UpperLimitPrice|limit_up|high_limit|up_limit|涨停板价|涨停价|涨停板"
#define LOWER_LIMIT_NAMES "LowerLimitPrice|limit_down|low_limit|down_limit|跌停板价|跌停价|跌停板"

/* Gives TW_NO_PRICE for a price that is absent, or 0 as CTP writes one. */
int price_read(table *rows, size_t column, int64_t *out);
