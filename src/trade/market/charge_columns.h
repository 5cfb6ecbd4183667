/* The margin and fee columns, which the instruments file and the clients' rates share. */
#pragma once

#include "base/text/table.h"
#include "trade/schema/instrument.h"

/* clang-format off */
#define SYMBOL_NAMES "InstrumentID|code|contract|instrument|order_book_id|合约代码|合约|代码"
#define EXCHANGE_NAMES "ExchangeID|exchg|交易所|交易所代码"
#define PRODUCT_NAMES "ProductID|品种代码|产品代码"

/* Each is the rows of a table_column array, from `first` on: long, then short. */
#define MARGIN_COLUMNS(first, is_required)                                                                             \
    [first] = {"long_margin",                                                                                          \
               "LongMarginRatio|LongMarginRatioByMoney|long_margin_rate|多头保证金率|做多保证金率|"                    \
               "做多保证金率(按金额)|买保证金率|margin|margin_rate|margin_ratio|保证金率|保证金比例", is_required},    \
    {"short_margin",                                                                                                   \
     "ShortMarginRatio|ShortMarginRatioByMoney|short_margin_rate|空头保证金率|做空保证金率|"                           \
     "做空保证金率(按金额)|卖保证金率", false}

#define MARGIN_BY_LOT_COLUMNS(first)                                                                                   \
    [first] = {"LongMarginRatioByVolume", "做多保证金/手|做多保证金(按手)|多头保证金费", false},                       \
    {"ShortMarginRatioByVolume", "做空保证金/手|做空保证金(按手)|空头保证金费", false}

/* By value and then by lot, for each fee_kind. */
#define FEE_COLUMNS(first)                                                                                             \
    [first] = {"open_fee_rate",                                                                                        \
               "OpenRatioByMoney|开仓手续费率|开仓费率|开仓费率(按金额)|开仓手续费(按金额)|fee_rate|"                  \
               "commission_rate|手续费率", false},                                                                     \
    {"open_fee",                                                                                                       \
     "OpenRatioByVolume|open_fee_per_lot|开仓手续费|开仓费用/手|开仓费用(按手)|开仓手续费(按手数)|"                    \
     "fee_per_lot|每手手续费", false},                                                                                 \
    {"close_fee_rate", "CloseRatioByMoney|平仓手续费率|平仓费率|平仓费率(按金额)|平仓手续费(按金额)", false},          \
    {"close_fee",                                                                                                      \
     "CloseRatioByVolume|close_fee_per_lot|平仓手续费|平仓费用/手|平仓费用(按手)|平仓手续费(按手数)", false},          \
    {"close_today_fee_rate",                                                                                           \
     "CloseTodayRatioByMoney|平今手续费率|平今费率|平今费率(按金额)|平今手续费(按金额)", false},                       \
    {"close_today_fee",                                                                                                \
     "CloseTodayRatioByVolume|close_today_fee_per_lot|平今手续费|平今费用/手|平今费用(按手)|"                          \
     "平今手续费(按手数)", false}
/* clang-format on */

/* Returns 0, and leaves `out` alone, if the cell is empty. The margin by lot must be empty or 0. */
int margin_read(table *rows, size_t column, size_t by_lot, int64_t *out);
/* From the column `by_value` and the next. Returns 1 if either part is given. */
int fee_read(table *rows, size_t by_value, fee_rate *fee);
