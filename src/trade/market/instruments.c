#include "trade/market/instruments.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/log.h"
#include "trade/market/calendar.h"
#include "trade/market/charge_columns.h"
#include "trade/market/prices.h"
#include "trade/market/products.h"
#include "trade/market/stamp.h"

enum {
    DEFAULT_MAX_ORDER_LOTS = 500,
    MULTIPLIER_MAX = 1000000,
    ORDER_LOTS_MAX = 1000000,
    REPEATS_MAX = 4 * INSTRUMENTS_MAX
};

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
    LONG_MARGIN_BY_LOT,
    SHORT_MARGIN_BY_LOT,
    PRE_SETTLE,
    UPPER_LIMIT,
    LOWER_LIMIT,
    EXPIRE_DATE,
    IS_TRADING,
};

/* CTP's names, then those of vn.py, TqSdk, RiceQuant, WonderTrader and the brokers' fee tables. */
static const table_column columns[] = {
    [SYMBOL] = {"symbol", SYMBOL_NAMES, true},
    [EXCHANGE] = {"exchange", EXCHANGE_NAMES, false},
    [PRODUCT] = {"product", PRODUCT_NAMES, false},
    [CLASS] = {"class", "ProductClass|ins_class|产品类型|合约类型", false},
    [MULTIPLIER] = {"multiplier", "VolumeMultiple|size|volscale|contract_multiplier|合约乘数|合约数量乘数|交易单位",
                    true},
    [PRICE_TICK] = {"price_tick", "tick_size|tick|最小变动价位|最小变动价|最小跳动|最小变动单位", true},
    [MAX_ORDER_LOTS] = {"max_order_lots", "MaxLimitOrderVolume|max_volume|maxlimitqty|限价单最大下单量", false},
    MARGIN_COLUMNS(LONG_MARGIN, true),
    [LARGE_SIDE] = {"large_side_margin", "MaxMarginSideAlgorithm|大额单边|是否使用大额单边保证金算法", false},
    FEE_COLUMNS(OPEN_BY_VALUE),
    [NIGHT_END] = {"night_end", "夜盘结束时间", false},
    [DAY_HOURS] = {"day_hours", NULL, false},
    [CLOSE_TODAY_FIRST] = {"close_today_first", "优先平今", false},
    MARGIN_BY_LOT_COLUMNS(LONG_MARGIN_BY_LOT),
    [PRE_SETTLE] = {"pre_settle", PRE_SETTLE_NAMES, false},
    [UPPER_LIMIT] = {"upper_limit", UPPER_LIMIT_NAMES, false},
    [LOWER_LIMIT] = {"lower_limit", LOWER_LIMIT_NAMES, false},
    [EXPIRE_DATE] = {"expire_date",
                     "expiry|expiry_date|expiration_date|last_trading_day|last_trade_date|de_listed_date|delist_date|"
                     "maturity_date|到期日|最后交易日",
                     false},
    [IS_TRADING] = {"is_trading", "当前是否交易|是否交易", false},
};

/* The 1手 columns of a fee table are worked out from its rates. */
static const table_unread_rules unread_rules = {
    .harmless = "name|InstrumentName|ExchangeInstID|DeliveryYear|DeliveryMonth|MaxMarketOrderVolume|"
                "MinMarketOrderVolume|MinLimitOrderVolume|CreateDate|OpenDate|StartDelivDate|EndDelivDate|"
                "InstLifePhase|PositionType|PositionDateType|UnderlyingInstrID|StrikePrice|OptionsType|"
                "UnderlyingMultiple|CombinationType|minlimitqty|名称|合约名称|品种名称|限价单最小下单量|上日收盘价|"
                "最新价|成交量|持仓量|更新时间|1手开仓费用|1手平仓费用|1手平今费用|做多1手保证金|做空1手保证金|1手市值",
    .weighty = "fee|commission|margin|ratioby|limit|费|佣|保证金|限仓|限额|涨停|跌停",
};

static int class_is_future(const table *rows)
{
    static const char *const others[] = {"option", "spread", "combin", "spot", "index", "cont", "期权", "组合"};
    const char *class = table_text(rows, CLASS);
    if (class[1] == '\0' || strcmp(class + 1, ".0") == 0) /* CTP's one-character codes */
        return class[0] == '1';
    for (size_t i = 0; i < COUNT_OF(others); i++)
        if (strcasestr(class, others[i]))
            return false;
    if (strncasecmp(class, "future", strlen("future")) == 0 || strcmp(class, "期货") == 0)
        return true;
    return table_error(rows, CLASS, "'%.40s' is not future, option or spread", class);
}

/* Options and spreads are told by their class or, in a file with none, by their symbol. */
static int is_future(const table *rows)
{
    const char *symbol = table_text(rows, SYMBOL);
    int future = table_is_absent(rows, CLASS) ? symbol_is_future(symbol) : class_is_future(rows);
    if (future > 0 && symbol_option_length(symbol))
        return table_error(rows, CLASS, "%.40s is the name of an option, and options are not traded", symbol);
    return future;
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

static int read_margins(table *rows, instrument *out)
{
    TRY(need(rows, LONG_MARGIN, margin_read(rows, LONG_MARGIN, LONG_MARGIN_BY_LOT, &out->long_margin)));
    out->short_margin = out->long_margin;
    return margin_read(rows, SHORT_MARGIN, SHORT_MARGIN_BY_LOT, &out->short_margin);
}

/*
 * Where a file has no column for closing, that costs what opening does; likewise close-today and close.
 * Returns 1 if every fee is known.
 */
static int read_fees(table *rows, instrument *out)
{
    bool all_known = true;
    for (size_t kind = 0; kind < FEE_KINDS; kind++) {
        size_t by_value = OPEN_BY_VALUE + 2 * kind, by_lot = by_value + 1;
        if (kind > 0 && !table_has(rows, by_value) && !table_has(rows, by_lot)) {
            out->fees[kind] = out->fees[kind - 1];
            continue;
        }
        int known = fee_read(rows, by_value, &out->fees[kind]);
        TRY(known);
        all_known &= known;
    }
    return all_known;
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

typedef struct {
    table *rows;
    instrument_list *list;
    stamp_habits habits;
    size_t repeats, without_fees;
    int64_t first_line_without_fees;
} reading;

static int read_listing(reading *self, instrument_listing *out)
{
    table *rows = self->rows;
    int64_t *const prices[] = {&out->pre_settle, &out->upper_limit, &out->lower_limit};
    for (size_t i = 0; i < COUNT_OF(prices); i++) {
        TRY(price_read(rows, PRE_SETTLE + i, prices[i]));
        if (*prices[i] != TW_NO_PRICE && *prices[i] < 0)
            return table_error(rows, PRE_SETTLE + i, "a price cannot be below 0");
    }
    int64_t upper = out->upper_limit == TW_NO_PRICE ? INT64_MAX : out->upper_limit;
    if (out->lower_limit > upper)
        return table_error(rows, LOWER_LIMIT, "the lower limit is above the upper limit");
    if (out->pre_settle != TW_NO_PRICE && (out->pre_settle > upper || out->pre_settle < out->lower_limit))
        return table_error(rows, PRE_SETTLE, "the previous settlement price is outside the day's limits");
    bool is_trading = true;
    TRY(table_flag(rows, IS_TRADING, &is_trading));
    out->is_suspended = !is_trading;
    return stamp_read_date(rows, EXPIRE_DATE, &self->habits, &out->expire_date);
}

static int add_row(reading *self)
{
    table *rows = self->rows;
    instrument_list *list = self->list;
    TRY(table_check_whole(rows));
    int future = is_future(rows);
    list->skipped += future == 0;
    if (future <= 0)
        return future;
    instrument contract;
    instrument_listing listing = {0};
    TRY(read_names(rows, &contract));
    TRY(read_sizes(rows, &contract));
    TRY(read_margins(rows, &contract));
    int has_fees = read_fees(rows, &contract);
    TRY(has_fees);
    TRY(read_rules(rows, &contract));
    TRY(read_listing(self, &listing));
    const instrument *earlier = instruments_find(list, contract.symbol);
    if (earlier && (memcmp(earlier, &contract, sizeof contract) != 0 ||
                    memcmp(&list->listings[earlier - list->items], &listing, sizeof listing) != 0))
        return table_error(rows, SYMBOL, "%s is listed twice, with different terms", contract.symbol);
    if (earlier)
        return ++self->repeats <= REPEATS_MAX
                   ? 0
                   : table_error(rows, SYMBOL, "more than %d rows repeat an earlier one", REPEATS_MAX);
    if (list->count == INSTRUMENTS_MAX)
        return table_error(rows, SYMBOL, "there are more than %d futures", INSTRUMENTS_MAX);
    if (!has_fees && self->without_fees++ == 0)
        self->first_line_without_fees = table_line(rows);
    list->listings[list->count] = listing;
    list->items[list->count++] = contract;
    return 0;
}

static int list_create(instrument_list *list, size_t capacity)
{
    list->items = calloc(capacity, sizeof *list->items);
    list->listings = calloc(capacity, sizeof *list->listings);
    if (list->items && list->listings)
        return 0;
    instruments_free(list);
    return error_set(-ENOMEM, "no memory for the instruments");
}

static int read_rows(reading *self, const char *path)
{
    instrument_list *list = self->list;
    TRY(table_check_unread(self->rows, &unread_rules, list->unread));
    TRY(list_create(list, INSTRUMENTS_MAX));
    int result;
    while ((result = table_next(self->rows)) > 0)
        TRY(add_row(self));
    TRY(result);
    if (self->without_fees)
        snprintf(list->unknown_fees, sizeof list->unknown_fees,
                 "%s:%" PRId64 ": fees are not given for %zu of the %zu contracts, so they trade for a fee of 0. Fill "
                 "in open_fee or open_fee_rate, and any columns for closing: 0 says that there is no fee",
                 path, self->first_line_without_fees, self->without_fees, list->count);
    return list->count > 0 ? 0 : error_set(-EINVAL, "%s lists no futures", path);
}

int instruments_load(const char *path, const char *mapping, instrument_list *out)
{
    return instruments_load_as(path, "--columns", mapping, out);
}

int instruments_load_as(const char *path, const char *option, const char *mapping, instrument_list *out)
{
    *out = (instrument_list){0};
    reading self = {.list = out};
    TRY(table_open_as(path, columns, COUNT_OF(columns), option, mapping, &self.rows));
    int result = read_rows(&self, path);
    table_close(self.rows);
    if (result < 0)
        instruments_free(out);
    return result;
}

void instruments_warn(const instrument_list *list)
{
    if (list->unread[0])
        log_line("warning: %s", list->unread);
    if (list->unknown_fees[0])
        log_line("warning: %s", list->unknown_fees);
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
    *out = (instrument_list){0};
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
        out->listings[out->count] =
            (instrument_listing){.pre_settle = TW_NO_PRICE, .upper_limit = TW_NO_PRICE, .lower_limit = TW_NO_PRICE};
    }
    return 0;
}

void instruments_free(instrument_list *list)
{
    free(list->items);
    free(list->listings);
    *list = (instrument_list){0};
}

const instrument *instruments_find(const instrument_list *list, const char *symbol)
{
    for (size_t i = 0; i < list->count; i++)
        if (strncmp(list->items[i].symbol, symbol, TW_SYMBOL_SIZE) == 0)
            return &list->items[i];
    return NULL;
}

const instrument *instruments_match(const instrument_list *list, const char *text)
{
    instrument named;
    if (product_describe(text, -1, &named) < 0)
        return NULL;
    const instrument *alike = NULL;
    size_t alike_count = 0;
    for (const instrument *each = list->items; each < list->items + list->count; each++) {
        if (strcasecmp(each->symbol, named.symbol) == 0)
            return each;
        if (symbol_is_same(each->symbol, named.symbol) && alike_count++ == 0)
            alike = each;
    }
    return alike_count == 1 ? alike : NULL;
}
