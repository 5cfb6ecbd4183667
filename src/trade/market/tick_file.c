#include "trade/market/tick_file.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

#include "trade/market/prices.h"
#include "trade/market/products.h"

#define COUNT_MAX INT64_C(1000000000000)
#define NIGHT_FROM_NS (18 * NS_PER_HOUR)
#define NIGHT_UNTIL_NS (6 * NS_PER_HOUR)

enum { STAND_IN_DAY = 20000105 };

enum {
    SYMBOL,
    EXCHANGE,
    TRADING_DAY,
    ACTION_DAY,
    DATE,
    TIME,
    MILLISECONDS,
    LAST,
    BID,
    BID_LOTS,
    ASK,
    ASK_LOTS,
    VOLUME,
    TURNOVER,
    OPEN_INTEREST,
    UPPER_LIMIT,
    LOWER_LIMIT,
    PRE_SETTLE,
    SETTLE,
    OPEN,
    HIGH,
    LOW,
    RECEIVED,
    STALE,
    DEEPER, /* then, for each level, four in the order of BID to ASK_LOTS */
};

/* clang-format off */
#define LEVEL_COLUMNS(n, chinese) \
    {"bid" n, "BidPrice" n "|bid" n "_price|b" n "|b" n "_p|bp" n "|bid_p" n "|buy" n "|申买价" chinese "|申买价" n \
              "|买价" chinese "|买价" n "|买" chinese "价|买" n "价", false}, \
    {"bid_lots" n, "BidVolume" n "|bid" n "_volume|bid_vol" n "|bid_size" n "|bsize" n "|b" n "_v|bv" n "|bid_v" n "|bc" n \
                   "|申买量" chinese "|申买量" n "|买量" chinese "|买量" n "|买" chinese "量|买" n "量", false}, \
    {"ask" n, "AskPrice" n "|ask" n "_price|a" n "|a" n "_p|ap" n "|sp" n "|ask_p" n "|sale" n "|sell" n \
              "|申卖价" chinese "|申卖价" n "|卖价" chinese "|卖价" n "|卖" chinese "价|卖" n "价", false}, \
    {"ask_lots" n, "AskVolume" n "|ask" n "_volume|ask_vol" n "|ask_size" n "|asize" n "|a" n "_v|av" n "|sv" n "|ask_v" n \
                   "|sc" n "|申卖量" chinese "|申卖量" n "|卖量" chinese "|卖量" n "|卖" chinese "量|卖" n "量", false}
/* clang-format on */

/*
 * The names of CTP, vn.py, TqSdk, WonderTrader, RiceQuant, JoinQuant, MyQuant and Wind, and Chinese ones. Some
 * recorders mistranslate turnover as 换手率.
 */
static const table_column columns[] = {
    [SYMBOL] = {"symbol", "InstrumentID|code|vt_symbol|instrument|contract|order_book_id|合约代码|合约|代码", false},
    [EXCHANGE] = {"exchange", "ExchangeID|exchg|交易所代码|交易所", false},
    [TRADING_DAY] = {"trading_day", "trading_date|trade_date|交易日", false},
    [ACTION_DAY] = {"action_day", "action_date|业务日期", false},
    [DATE] = {"date", "日期|自然日", false},
    [TIME] =
        {"time",
         "UpdateTime|action_time|datetime|datetime_nano|timestamp|created_at|trade_time|最后修改时间|更新时间|时间",
         true},
    [MILLISECONDS] = {"milliseconds", "UpdateMillisec|millisec|最后修改毫秒|更新毫秒|毫秒", false},
    [LAST] = {"last", "LastPrice|price|current|最新价|最新|成交价", true},
    [BID] = {"bid",
             "bid_price_0|BidPrice1|bid_price|bid1|bid1_price|b1|b1_p|bp1|bid_p|bid_p1|buy1|best_bid|申买价一|申买价1|"
             "买价一|买价1|买一价|买1价|买价",
             false},
    [BID_LOTS] = {"bid_lots",
                  "BidVolume1|bid_qty|bid_qty_0|bid_volume|bid1_volume|bid_vol|bid_vol1|bid_size|bid_size1|"
                  "bsize1|b1_v|bv1|bid_v|bid_v1|bc1|申买量一|申买量1|买量一|买量1|买一量|买1量|买量",
                  false},
    [ASK] = {"ask",
             "ask_price_0|AskPrice1|ask_price|ask1|ask1_price|a1|a1_p|ap1|sp1|ask_p|ask_p1|sale1|sell1|best_ask|"
             "申卖价一|申卖价1|卖价一|卖价1|卖一价|卖1价|卖价",
             false},
    [ASK_LOTS] = {"ask_lots",
                  "AskVolume1|ask_qty|ask_qty_0|ask_volume|ask1_volume|ask_vol|ask_vol1|ask_size|ask_size1|"
                  "asize1|a1_v|av1|sv1|ask_v|ask_v1|sc1|申卖量一|申卖量1|卖量一|卖量1|卖一量|卖1量|卖量",
                  false},
    [VOLUME] = {"total_volume", "cum_volume|acc_volume|volume|vol|总成交量|累计成交量|总量|成交量|数量", false},
    [TURNOVER] = {"total_turnover", "cum_amount|turnover|amount|amt|money|总成交额|成交金额|成交额|换手率", false},
    [OPEN_INTEREST] = {"open_interest", "open_int|oi|cum_position|position|持仓量|持仓", false},
    [UPPER_LIMIT] = {"upper_limit", UPPER_LIMIT_NAMES, false},
    [LOWER_LIMIT] = {"lower_limit", LOWER_LIMIT_NAMES, false},
    [PRE_SETTLE] = {"pre_settle", PRE_SETTLE_NAMES, false},
    [SETTLE] = {"settlement", SETTLE_NAMES, false},
    [OPEN] = {"open", "OpenPrice|今开盘|开盘价|今开", false},
    [HIGH] = {"high", "HighestPrice|high_price|highest|最高价|最高", false},
    [LOW] = {"low", "LowestPrice|low_price|lowest|最低价|最低", false},
    [RECEIVED] = {"received", "received_ns|localtime|recv_time|receive_time|本地时间|接收时间", false},
    [STALE] = {"stale", NULL, false},
    [DEEPER] = LEVEL_COLUMNS("2", "二"),
    LEVEL_COLUMNS("3", "三"),
    LEVEL_COLUMNS("4", "四"),
    LEVEL_COLUMNS("5", "五"),
};

/* TqSdk has the symbol in its column names, as in SHFE.cu1909.last_price. Failing that, the file's name may. */
static int find_only_symbol(tick_file *self, const char *file_name)
{
    const char *header = table_header(self->rows, LAST), *dot = strrchr(header, '.');
    if (dot) {
        const char *at_sign = memchr(header, '@', (size_t)(dot - header)), *start = at_sign ? at_sign + 1 : header;
        char symbol[2 * TW_SYMBOL_SIZE];
        snprintf(symbol, sizeof symbol, "%.*s", (int)(dot - start), start);
        self->only_symbol = tick_symbols_get(self->symbols, symbol, "");
    }
    if (self->only_symbol)
        return 0;
    char symbol[TW_SYMBOL_SIZE];
    int found = tick_symbol_in_name(file_name, symbol);
    if (found < 0)
        return error_wrap(found, "%s has no symbol column", self->path);
    if (found == 0)
        return table_missing(self->rows, SYMBOL);
    self->notes |= 1U << NOTE_SYMBOL_FROM_NAME;
    return (self->only_symbol = tick_symbols_get(self->symbols, symbol, "")) ? 0
                                                                             : error_wrap(-EINVAL, "%s", self->path);
}

static int study_header(tick_file *self, const char *name)
{
    /* WonderTrader counts its levels from 0, so that under our names each would be one too near. */
    const char *best_bid = table_header(self->rows, BID);
    self->has_deeper = table_has(self->rows, DEEPER) && best_bid[strlen(best_bid) - 1] != '0';
    self->is_recording = table_has(self->rows, STALE) && table_has(self->rows, RECEIVED);
    self->has_pre_settle = table_has(self->rows, PRE_SETTLE);
    /* WonderTrader's 00:01:30.000 is 130000, which must not be read as 13:00:00. */
    self->habits.packed_ms = strncasecmp(table_header(self->rows, TIME), "action", 6) == 0;
    return table_has(self->rows, SYMBOL) ? 0 : find_only_symbol(self, name);
}

int tick_file_open(tick_file *self, const char *path, const tick_options *options, tick_symbols *symbols)
{
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    *self = (tick_file){.path = path, .options = options, .symbols = symbols, .first_day = options->date};
    if (!self->first_day && (self->first_day = stamp_find_date(name, NULL)))
        self->undated_notes = 1U << NOTE_DATE_FROM_NAME;
    if (!self->first_day) {
        self->first_day = STAND_IN_DAY;
        self->undated_notes = 1U << NOTE_NO_DATE;
    }
    TRY(table_open(path, columns, COUNT_OF(columns), options->columns, &self->rows));
    table_allow_any_length(self->rows);
    struct stat file;
    self->can_reread = stat(path, &file) == 0 && S_ISREG(file.st_mode);
    return study_header(self, name);
}

int tick_file_open_stream(tick_file *self, const char *path, const tick_options *options, tick_symbols *symbols,
                          const char *first_line)
{
    *self =
        (tick_file){.path = path, .options = options, .symbols = symbols, .first_day = STAND_IN_DAY, .is_live = true};
    TRY(table_open_stream(path, first_line, columns, COUNT_OF(columns), options->columns, &self->rows));
    return study_header(self, basename(path));
}

void tick_file_close(tick_file *self)
{
    table_close(self->rows);
    self->rows = NULL;
}

typedef struct {
    uint32_t trading_day, action_day, date; /* 0 where the row has none */
} row_dates;

static bool is_night(int64_t time_ns)
{
    return time_ns >= NIGHT_FROM_NS || time_ns < NIGHT_UNTIL_NS;
}

static uint32_t date_in_trading_day(const tick_file *self, uint32_t day, int64_t time_ns)
{
    if (!is_night(time_ns))
        return day;
    return calendar_add_days(calendar_previous_trading_day(self->options->holidays, day), time_ns < NIGHT_UNTIL_NS);
}

static bool is_czce(const instrument *contract)
{
    return contract->exchange == EXCHANGE_CZCE ||
           (contract->exchange == EXCHANGE_COUNT && isupper((unsigned char)contract->symbol[0]));
}

static bool is_shanghai(const instrument *contract)
{
    return contract->exchange == EXCHANGE_SHFE || contract->exchange == EXCHANGE_INE;
}

/* The date that true_date takes for the calendar's in the evening, unless a later trading day beside it bears that out.
 */
static uint32_t doubtful_date(const instrument *contract, row_dates row)
{
    uint32_t date = row.date;
    if (!date && (is_czce(contract) || is_shanghai(contract)))
        date = row.action_day || is_shanghai(contract) ? row.action_day : row.trading_day;
    return row.trading_day > date ? 0 : date;
}

/*
 * On a Friday night SHFE and INE say TradingDay Monday and ActionDay Friday, DCE says Monday for both, and CZCE says
 * Friday for both. Returns 0 if the row has no date.
 */
static uint32_t true_date(const tick_file *self, const instrument *contract, row_dates row, int64_t time_ns)
{
    uint32_t stated = row.action_day ? row.action_day : row.trading_day;
    if (row.date || !stated)
        return row.date;
    if (!is_night(time_ns) || (is_czce(contract) && time_ns >= NIGHT_FROM_NS))
        return stated;
    if (time_ns < NIGHT_UNTIL_NS && row.trading_day)
        return date_in_trading_day(self, row.trading_day, time_ns);
    if (row.action_day && (is_shanghai(contract) || row.action_day < row.trading_day))
        return row.action_day;
    return date_in_trading_day(self, stated, time_ns);
}

static bool bears_trading_day(tick_file *self, const tick_row *row, int64_t time_ns)
{
    size_t exchange = row->symbol->contract.exchange;
    if (!row->doubtful_date || !is_night(time_ns))
        return false;
    if (self->nights[exchange] == NIGHT_NOT_KNOWN && time_ns >= NIGHT_FROM_NS &&
        row->doubtful_date == self->daytime_date)
        self->nights[exchange] = NIGHT_BEARS_CALENDAR_DATE;
    if (self->nights[exchange] == NIGHT_NOT_KNOWN)
        tick_file_survey_nights(self, exchange);
    if (self->nights[exchange] != NIGHT_BEARS_TRADING_DAY)
        return false;
    self->notes |= 1U << NOTE_NIGHT_BEARS_TRADING_DAY;
    return true;
}

/* A row with no date is in the trading day of the row before, unless that would take it hours back. */
static int64_t undated_moment(tick_file *self, int64_t time_ns)
{
    const holiday_list *holidays = self->options->holidays;
    uint32_t day = self->previous_ns ? calendar_trading_day(holidays, self->previous_ns) : self->first_day;
    if (calendar_moment(date_in_trading_day(self, day, time_ns), time_ns) < self->previous_ns - 3 * NS_PER_HOUR)
        day = calendar_next_trading_day(holidays, day);
    self->notes |= self->undated_notes;
    return calendar_moment(date_in_trading_day(self, day, time_ns), time_ns);
}

/* The hour is unknown, so the stamps start at midnight, and only keep their order and spacing. */
static int64_t hourless_moment(tick_file *self, uint32_t date, int64_t time_ns)
{
    int64_t hour_ns =
        self->previous_ns ? self->previous_ns - self->previous_ns % NS_PER_HOUR : calendar_moment(date, 0);
    self->notes |= 1U << NOTE_LOST_HOUR;
    return hour_ns + time_ns + (hour_ns + time_ns < self->previous_ns - NS_PER_MINUTE ? NS_PER_HOUR : 0);
}

static int read_moment(tick_file *self, tick_row *row)
{
    stamp time;
    row_dates dates = {0};
    int64_t milliseconds = 0;
    if (stamp_parse_time(table_text(self->rows, TIME), &self->habits, &time) < 0)
        return table_blame(self->rows, TIME), -EINVAL;
    TRY(table_integer(self->rows, MILLISECONDS, 0, 999, &milliseconds));
    if (time.time_ns % NS_PER_S == 0)
        time.time_ns += milliseconds * NS_PER_MS;
    TRY(stamp_read_date(self->rows, TRADING_DAY, &self->habits, &dates.trading_day));
    TRY(stamp_read_date(self->rows, ACTION_DAY, &self->habits, &dates.action_day));
    TRY(stamp_read_date(self->rows, DATE, &self->habits, &dates.date));

    const instrument *contract = &row->symbol->contract;
    tw_tick *tick = &row->tick;
    dates.date = time.date ? time.date : dates.date;
    row->doubtful_date = time.lost_hour ? 0 : doubtful_date(contract, dates);
    uint32_t date = bears_trading_day(self, row, time.time_ns)
                        ? date_in_trading_day(self, row->doubtful_date, time.time_ns)
                        : true_date(self, contract, dates, time.time_ns);
    if (self->is_live && !time.lost_hour) {
        tick->time_ns = date ? calendar_moment(date, time.time_ns) : time.time_ns;
        return 0;
    }
    if (time.lost_hour)
        tick->time_ns = hourless_moment(self, date ? date : self->first_day, time.time_ns);
    else
        tick->time_ns = date ? calendar_moment(date, time.time_ns) : undated_moment(self, time.time_ns);
    self->previous_ns = tick->time_ns;
    tick->trading_day = calendar_trading_day(self->options->holidays, tick->time_ns);
    if (time.lost_hour ||
        !calendar_tick_in_hours(self->options->holidays, row->symbol->hours_known ? contract : NULL, tick->time_ns))
        tick->flags |= TW_TICK_STALE;
    else if (!is_night(time.time_ns))
        self->daytime_date = date;
    return 0;
}

static int read_quote(table *rows, size_t price_column, size_t lots_column, int64_t *price, int32_t *out_lots)
{
    int64_t lots = 0;
    TRY(price_read(rows, price_column, price));
    TRY(table_integer(rows, lots_column, 0, INT32_MAX, &lots));
    *out_lots = *price == TW_NO_PRICE ? 0 : (int32_t)lots;
    return 0;
}

static int read_values(table *rows, tick_row *row)
{
    tw_tick *tick = &row->tick;
    row->has_volume = !table_is_absent(rows, VOLUME);
    row->has_turnover = !table_is_absent(rows, TURNOVER);
    TRY(price_read(rows, SETTLE, &tick->settle));
    TRY(price_read(rows, OPEN, &tick->open));
    TRY(price_read(rows, HIGH, &tick->high));
    TRY(price_read(rows, LOW, &tick->low));
    TRY(price_read(rows, LAST, &tick->last));
    TRY(read_quote(rows, BID, BID_LOTS, &tick->bid, &tick->bid_lots));
    TRY(read_quote(rows, ASK, ASK_LOTS, &tick->ask, &tick->ask_lots));
    TRY(table_integer(rows, VOLUME, 0, COUNT_MAX, &tick->volume));
    TRY(table_decimal(rows, TURNOVER, MONEY_DECIMALS, &tick->turnover));
    TRY(table_integer(rows, OPEN_INTEREST, 0, COUNT_MAX, &tick->open_interest));
    TRY(price_read(rows, UPPER_LIMIT, &tick->upper_limit));
    TRY(price_read(rows, LOWER_LIMIT, &tick->lower_limit));
    return price_read(rows, PRE_SETTLE, &tick->pre_settle);
}

static int read_deeper(const tick_file *self, tw_tick *tick)
{
    for (size_t i = 0; i < TW_DEEPER_LEVELS; i++) {
        tw_level *level = &tick->deeper[i];
        size_t first = DEEPER + 4 * i;
        *level = (tw_level){TW_NO_PRICE, TW_NO_PRICE, 0, 0};
        if (!self->has_deeper)
            continue;
        TRY(read_quote(self->rows, first, first + 1, &level->bid, &level->bid_lots));
        TRY(read_quote(self->rows, first + 2, first + 3, &level->ask, &level->ask_lots));
    }
    return 0;
}

/* Recorders write their own clocks in many ways, and a row is good without. With no date, it is nearest the stamp. */
static int64_t received_ns(tick_file *self, int64_t time_ns)
{
    stamp time;
    if (table_is_absent(self->rows, RECEIVED) ||
        stamp_parse_time(table_text(self->rows, RECEIVED), &self->receipt_habits, &time) < 0 || time.lost_hour)
        return 0;
    if (time.date)
        return calendar_moment(time.date, time.time_ns);
    int64_t moment_ns = calendar_moment(calendar_date(time_ns - time.time_ns + NS_PER_DAY / 2), time.time_ns);
    return time_ns < NS_PER_DAY ? 0 : moment_ns;
}

static void count_row(tick_file *self, const tw_tick *tick)
{
    self->counts.all++;
    self->counts.out_of_hours += (tick->flags & TW_TICK_STALE) != 0;
    self->counts.quoted += tick->bid != TW_NO_PRICE || tick->ask != TW_NO_PRICE;
    self->counts.with_lots += tick->bid_lots > 0 || tick->ask_lots > 0;
    if (!table_has(self->rows, BID) || !table_has(self->rows, ASK))
        self->notes |= 1U << NOTE_NO_QUOTES;
    else if (!table_has(self->rows, BID_LOTS) || !table_has(self->rows, ASK_LOTS))
        self->notes |= 1U << NOTE_NO_QUOTE_LOTS;
}

static void note_the_whole(tick_file *self)
{
    if (self->counts.all == 0)
        self->notes |= 1U << NOTE_NO_ROWS;
    else if (self->counts.quoted == 0)
        self->notes |= 1U << NOTE_NO_QUOTES;
    else if (self->counts.with_lots == 0)
        self->notes |= 1U << NOTE_NO_QUOTE_LOTS;
    if (self->counts.out_of_hours >= 3 && self->counts.out_of_hours * 5 > self->counts.all &&
        !(self->notes & 1U << NOTE_LOST_HOUR))
        self->notes |= 1U << NOTE_OUT_OF_HOURS;
}

int tick_file_next(tick_file *self, tick_row *out)
{
    int result = table_next(self->rows);
    if (result == 0)
        note_the_whole(self);
    if (result <= 0)
        return result;
    TRY(table_check_whole(self->rows));
    *out = (tick_row){.symbol = self->only_symbol, .line = table_line(self->rows)};
    if (!out->symbol)
        out->symbol = tick_symbols_get(self->symbols, table_text(self->rows, SYMBOL), table_text(self->rows, EXCHANGE));
    if (!out->symbol)
        return table_blame(self->rows, SYMBOL), -EINVAL;
    memcpy(out->tick.symbol, out->symbol->contract.symbol, TW_SYMBOL_SIZE);
    TRY(read_moment(self, out));
    TRY(read_values(self->rows, out));
    TRY(read_deeper(self, &out->tick));
    out->tick.received_ns = received_ns(self, out->tick.time_ns);
    bool is_stale = false;
    TRY(table_flag(self->rows, STALE, &is_stale));
    out->tick.flags |= is_stale ? TW_TICK_STALE : 0;
    count_row(self, &out->tick);
    return 1;
}
