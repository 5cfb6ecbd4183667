#include "trade/market/instruments.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/text/table.h"
#include "trade/market/calendar.h"
#include "trade/market/products.h"
#include "trade/market/stamp.h"

enum { DEFAULT_MAX_ORDER_LOTS = 500, MULTIPLIER_MAX = 1000000, ORDER_LOTS_MAX = 1000000 };

enum {
    SYMBOL,
    EXCHANGE,
    PRODUCT,
    CLASS,
    MULTIPLIER,
    PRICE_TICK,
    MAX_ORDER_LOTS,
    LONG_MARGIN,
    SHORT_MARGIN,
    LARGE_SIDE,
    OPEN_BY_VALUE,
    OPEN_BY_LOT,
    CLOSE_BY_VALUE,
    CLOSE_BY_LOT,
    CLOSE_TODAY_BY_VALUE,
    CLOSE_TODAY_BY_LOT,
    NIGHT_END,
    DAY_HOURS,
    CLOSE_TODAY_FIRST,
};

static const table_column columns[] = {
    [SYMBOL] = {"symbol", "InstrumentID|code|contract|instrument|合约代码|合约|代码", true},
    [EXCHANGE] = {"exchange", "ExchangeID|exchg|交易所|交易所代码", false},
    [PRODUCT] = {"product", "ProductID|品种代码|产品代码", false},
    [CLASS] = {"class", "ProductClass|ins_class|产品类型|合约类型", false},
    [MULTIPLIER] = {"multiplier", "VolumeMultiple|size|volscale|合约乘数|合约数量乘数|交易单位", true},
    [PRICE_TICK] = {"price_tick", "tick_size|tick|最小变动价位|最小变动价", true},
    [MAX_ORDER_LOTS] = {"max_order_lots", "MaxLimitOrderVolume|max_volume|maxlimitqty|限价单最大下单量", false},
    [LONG_MARGIN] = {"long_margin", "LongMarginRatio|LongMarginRatioByMoney|多头保证金率|margin|margin_rate|保证金率",
                     true},
    [SHORT_MARGIN] = {"short_margin", "ShortMarginRatio|ShortMarginRatioByMoney|空头保证金率", false},
    [LARGE_SIDE] = {"large_side_margin", "MaxMarginSideAlgorithm|大额单边|是否使用大额单边保证金算法", false},
    [OPEN_BY_VALUE] = {"open_fee_rate", "OpenRatioByMoney|开仓手续费率", false},
    [OPEN_BY_LOT] = {"open_fee", "OpenRatioByVolume|开仓手续费", false},
    [CLOSE_BY_VALUE] = {"close_fee_rate", "CloseRatioByMoney|平仓手续费率", false},
    [CLOSE_BY_LOT] = {"close_fee", "CloseRatioByVolume|平仓手续费", false},
    [CLOSE_TODAY_BY_VALUE] = {"close_today_fee_rate", "CloseTodayRatioByMoney|平今手续费率", false},
    [CLOSE_TODAY_BY_LOT] = {"close_today_fee", "CloseTodayRatioByVolume|平今手续费", false},
    [NIGHT_END] = {"night_end", "夜盘结束时间", false},
    [DAY_HOURS] = {"day_hours", NULL, false},
    [CLOSE_TODAY_FIRST] = {"close_today_first", "优先平今", false},
};

/* Options and spreads are told by their class or, in a file with none, by their symbol. */
static int is_future(const table *rows)
{
    static const char *const others[] = {"option", "spread", "combin", "spot", "index", "cont", "期权", "组合"};
    const char *class = table_text(rows, CLASS), *symbol = table_text(rows, SYMBOL);
    if (table_is_absent(rows, CLASS))
        return !(strchr(symbol, ' ') && strchr(symbol, '&')) && !strcasestr(symbol, "-C-") &&
               !strcasestr(symbol, "-P-");
    if (class[1] == '\0' || strcmp(class + 1, ".0") == 0) /* CTP's one-character codes */
        return class[0] == '1';
    for (size_t i = 0; i < COUNT_OF(others); i++)
        if (strcasestr(class, others[i]))
            return false;
    if (strncasecmp(class, "future", strlen("future")) == 0 || strcmp(class, "期货") == 0)
        return true;
    return table_error(rows, CLASS, "'%.40s' is not future, option or spread", class);
}

static int read_names(table *rows, instrument *out)
{
    int exchange = -1;
    if (!table_is_absent(rows, EXCHANGE) && (exchange = exchange_parse(table_text(rows, EXCHANGE))) < 0)
        return table_blame(rows, EXCHANGE), -EINVAL;
    if (product_describe(table_text(rows, SYMBOL), exchange, out) < 0)
        return table_blame(rows, SYMBOL), -EINVAL;
    if (out->exchange == EXCHANGE_COUNT)
        return table_error(rows, EXCHANGE, "%s is not of a known product, so its exchange must be given", out->symbol);
    const char *product = table_text(rows, PRODUCT);
    if (strlen(product) >= sizeof out->product)
        return table_error(rows, PRODUCT, "'%.40s' is longer than %zu bytes", product, sizeof out->product - 1);
    if (!table_is_absent(rows, PRODUCT) && strcasecmp(product, out->product) != 0)
        strncpy(out->product, product, sizeof out->product - 1);
    return 0;
}

static int need(table *rows, size_t column, int found)
{
    return found == 0 ? table_error(rows, column, "a value is needed") : found;
}

static int read_sizes(table *rows, instrument *out)
{
    int64_t multiplier = 0, max_order_lots = 0, fine_tick = 0;
    TRY(need(rows, MULTIPLIER, table_integer(rows, MULTIPLIER, 1, MULTIPLIER_MAX, &multiplier)));
    TRY(table_integer(rows, MAX_ORDER_LOTS, 0, ORDER_LOTS_MAX, &max_order_lots));
    TRY(need(rows, PRICE_TICK, table_decimal(rows, PRICE_TICK, PRICE_DECIMALS + 2, &fine_tick)));
    if (fine_tick <= 0 || fine_tick % 100 != 0 || fine_tick > 1000000 * TW_PRICE_SCALE)
        return table_error(rows, PRICE_TICK, "'%s' is not a tick from 0.0001 to 10000, with at most four decimals",
                           table_text(rows, PRICE_TICK));
    out->multiplier = (int32_t)multiplier;
    out->max_order_lots = max_order_lots ? (int32_t)max_order_lots : DEFAULT_MAX_ORDER_LOTS;
    out->price_tick = fine_tick / 100;
    return 0;
}

/* Returns 0, and leaves `out` alone, if the cell is empty. */
static int read_rate(table *rows, size_t column, int64_t *out)
{
    int found = table_decimal(rows, column, RATE_DECIMALS, out);
    if (found > 0 && (*out < 0 || *out > RATE_SCALE))
        return table_error(rows, column, "'%s' is not a fraction from 0 to 1: write nine per cent as 0.09 or 9%%",
                           table_text(rows, column));
    return found;
}

/* Where a file has no column for closing, that costs what opening does; likewise close-today and close. */
static int read_money(table *rows, instrument *out)
{
    for (size_t column = OPEN_BY_VALUE; column <= CLOSE_TODAY_BY_LOT; column++)
        if (table_text(rows, column)[0] && table_is_absent(rows, column))
            return table_error(rows, column, "the fee is not known: write 0, or nothing, if there is none");
    TRY(need(rows, LONG_MARGIN, read_rate(rows, LONG_MARGIN, &out->long_margin)));
    out->short_margin = out->long_margin;
    TRY(read_rate(rows, SHORT_MARGIN, &out->short_margin));
    for (size_t kind = 0; kind < FEE_KINDS; kind++) {
        size_t by_value = OPEN_BY_VALUE + 2 * kind, by_lot = by_value + 1;
        fee_rate *fee = &out->fees[kind];
        if (kind > 0 && !table_has(rows, by_value) && !table_has(rows, by_lot))
            *fee = fee[-1];
        TRY(read_rate(rows, by_value, &fee->by_value));
        TRY(table_decimal(rows, by_lot, PRICE_DECIMALS, &fee->by_lot));
        if (fee->by_lot < 0 || fee->by_lot > 1000000 * TW_PRICE_SCALE)
            return table_error(rows, by_lot, "'%s' is not a fee from 0 to 1000000 yuan", table_text(rows, by_lot));
    }
    return 0;
}

static int read_night_end(table *rows, instrument *out)
{
    const char *text = table_text(rows, NIGHT_END);
    stamp end = {0};
    if (strcasecmp(text, "none") == 0 || strcmp(text, "0") == 0 || strcmp(text, "无") == 0) {
        out->night_end_minute = 0;
        return 0;
    }
    if (table_is_absent(rows, NIGHT_END))
        return 0;
    bool read = strchr(text, ':') && stamp_parse_time(text, &(stamp_habits){0}, &end) == 0;
    int64_t minutes = (end.time_ns + 3 * NS_PER_HOUR) % NS_PER_DAY / NS_PER_MINUTE;
    if (!read || minutes > 330)
        return table_error(rows, NIGHT_END, "'%.40s' is not a time from 21:00 to 02:30, or 'none'", text);
    out->night_end_minute = (uint16_t)minutes;
    return 0;
}

static int read_rules(table *rows, instrument *out)
{
    static const char *const hours[DAY_HOURS_COUNT] = {"commodity", "index", "bond", "always"};
    bool large_side = false, today_first = out->close_today_first;
    TRY(table_flag(rows, LARGE_SIDE, &large_side));
    TRY(table_flag(rows, CLOSE_TODAY_FIRST, &today_first));
    out->large_side_margin = large_side;
    out->close_today_first = today_first;
    TRY(read_night_end(rows, out));
    if (table_is_absent(rows, DAY_HOURS))
        return 0;
    for (out->day_hours = 0; out->day_hours < DAY_HOURS_COUNT; out->day_hours++)
        if (strcasecmp(table_text(rows, DAY_HOURS), hours[out->day_hours]) == 0)
            return 0;
    return table_error(rows, DAY_HOURS, "'%.40s' is not commodity, index, bond or always", table_text(rows, DAY_HOURS));
}

static int add_row(table *rows, instrument_list *list)
{
    TRY(table_check_whole(rows));
    int future = is_future(rows);
    list->skipped += future == 0;
    if (future <= 0)
        return future;
    instrument contract;
    TRY(read_names(rows, &contract));
    TRY(read_sizes(rows, &contract));
    TRY(read_money(rows, &contract));
    TRY(read_rules(rows, &contract));
    const instrument *earlier = instruments_find(list, contract.symbol);
    if (earlier && memcmp(earlier, &contract, sizeof contract) != 0)
        return table_error(rows, SYMBOL, "%s is listed twice, with different terms", contract.symbol);
    if (!earlier && list->count == INSTRUMENTS_MAX)
        return table_error(rows, SYMBOL, "there are more than %d futures", INSTRUMENTS_MAX);
    if (!earlier)
        list->items[list->count++] = contract;
    return 0;
}

static int list_create(instrument_list *list, size_t capacity)
{
    *list = (instrument_list){.items = calloc(capacity, sizeof *list->items)};
    return list->items ? 0 : error_set(-ENOMEM, "no memory for the instruments");
}

int instruments_load(const char *path, const char *mapping, instrument_list *out)
{
    table *rows = NULL;
    TRY(table_open(path, columns, COUNT_OF(columns), mapping, &rows));
    int result = list_create(out, INSTRUMENTS_MAX);
    while (result == 0 && (result = table_next(rows)) > 0)
        result = add_row(rows, out);
    for (size_t column = OPEN_BY_VALUE; column <= CLOSE_TODAY_BY_LOT; column++)
        out->has_fees |= table_has(rows, column);
    table_close(rows);
    if (result == 0 && out->count == 0)
        result = error_set(-EINVAL, "%s lists no futures", path);
    if (result < 0)
        instruments_free(out);
    return result;
}

int instruments_builtin(instrument_list *out)
{
    static const struct {
        const char *symbol;
        int32_t multiplier, max_order_lots;
        int64_t price_tick, margin_percent;
        fee_rate fee, close_today_fee;
    } terms[] = {
        {"rb2505", 10, 500, TW_PRICE_SCALE, 7, {.by_value = 1000000}, {.by_value = 1000000}},
        {"m2505", 10, 1000, TW_PRICE_SCALE, 7, {.by_lot = 15000}, {.by_lot = 15000}},
        {"MA505", 10, 1000, TW_PRICE_SCALE, 8, {.by_lot = 20000}, {.by_lot = 60000}},
        {"IF2503", 300, 20, TW_PRICE_SCALE / 5, 12, {.by_value = 230000}, {.by_value = 2300000}},
    };
    TRY(list_create(out, COUNT_OF(terms)));
    for (; out->count < COUNT_OF(terms); out->count++) {
        instrument *contract = &out->items[out->count];
        product_describe(terms[out->count].symbol, -1, contract);
        contract->multiplier = terms[out->count].multiplier;
        contract->max_order_lots = terms[out->count].max_order_lots;
        contract->price_tick = terms[out->count].price_tick;
        contract->long_margin = contract->short_margin = terms[out->count].margin_percent * RATE_SCALE / 100;
        contract->large_side_margin = contract->exchange == EXCHANGE_SHFE || contract->exchange == EXCHANGE_CFFEX;
        contract->fees[FEE_OPEN] = contract->fees[FEE_CLOSE] = terms[out->count].fee;
        contract->fees[FEE_CLOSE_TODAY] = terms[out->count].close_today_fee;
    }
    out->has_fees = true;
    return 0;
}

void instruments_free(instrument_list *list)
{
    free(list->items);
    *list = (instrument_list){0};
}

const instrument *instruments_find(const instrument_list *list, const char *symbol)
{
    for (size_t i = 0; i < list->count; i++)
        if (strncmp(list->items[i].symbol, symbol, TW_SYMBOL_SIZE) == 0)
            return &list->items[i];
    return NULL;
}
