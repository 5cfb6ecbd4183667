#include "desk.h"

#include <stdio.h>
#include <stdlib.h>

#include "trade/schema/names.h"

#define RATE(fraction) ((int64_t)((fraction)*1e10 + 0.5))
#define BY_VALUE(open, close, today)                                                                                   \
    {                                                                                                                  \
        {RATE(open), 0}, {RATE(close), 0},                                                                             \
        {                                                                                                              \
            RATE(today), 0                                                                                             \
        }                                                                                                              \
    }
#define BY_LOT(open, close, today)                                                                                     \
    {                                                                                                                  \
        {0, PRICE(open)}, {0, PRICE(close)},                                                                           \
        {                                                                                                              \
            0, PRICE(today)                                                                                            \
        }                                                                                                              \
    }
#define CONTRACT(name, family, place, lot, tick, margin)                                                               \
    .symbol = {name}, .product = {family}, .exchange = EXCHANGE_##place, .multiplier = (lot),                          \
    .price_tick = PRICE(tick), .max_order_lots = 500, .long_margin = RATE(margin),                                     \
    .short_margin = RATE((margin) + 0.01)

const instrument desk_contracts[DESK_CONTRACTS] = {
    {CONTRACT("rb", "rb", SHFE, 10, 5, 0.1), .large_side_margin = 1, .night_end_minute = 240,
     .fees = BY_VALUE(0.000045, 0.00005, 0.0001)},
    {CONTRACT("rb2", "rb", SHFE, 10, 1, 0.0777), .large_side_margin = 1, .fees = BY_VALUE(0.000045, 0.00005, 0)},
    {CONTRACT("sc", "sc", INE, 10, 1, 0.1),
     .fees = {{RATE(0.0000123), PRICE(0.013)}, {RATE(0.00002), PRICE(1)}, {0, 0}}},
    {CONTRACT("m", "m", DCE, 10, 1, 0.08), .fees = BY_LOT(1.5, 2, 0.75)},
    {CONTRACT("AP", "AP", CZCE, 10, 1, 0.08), .fees = BY_LOT(5, 5, 20)},
    {CONTRACT("IF", "IF", CFFEX, 300, 0.2, 0.12), .large_side_margin = 1, .close_today_first = 1,
     .day_hours = DAY_HOURS_INDEX, .fees = BY_VALUE(0.000023, 0.000023, 0.000345)},
    {CONTRACT("si", "si", GFEX, 10, 1, 0.09), .fees = BY_VALUE(0.0001, 0.0001, 0)},
};

desk_state desk;

static void on_command(void *context, const venue_command *command)
{
    (void)context;
    desk.command = *command;
    desk.commands++;
    desk.reports_at_command = desk.reports;
}

static void on_report(void *context, uint32_t account, const tw_report *report)
{
    (void)context;
    desk.report = *report;
    desk.reports++;
    if (desk.watch)
        desk.watch(account, report);
}

static void on_alarm(void *context, const core_alarm *alarm)
{
    (void)context;
    desk.alarm = *alarm;
    desk.alarms++;
}

static const core_sink sink = {.command = on_command, .report = on_report, .alarm = on_alarm};

void desk_open(const core_capacity *capacity)
{
    core_destroy(desk.counter);
    desk = (desk_state){.time_ns = calendar_moment(20181012, NS_PER_S * 60 * (9 * 60 + 30)), .epoch = 1};
    assert_ok(core_create(capacity, &sink, &desk.counter));
}

void desk_furnish(void)
{
    MUST(APPLY(RECORD_TRADING_DAY, record_trading_day, .trading_day = 20181012));
    for (int i = 0; i < DESK_CONTRACTS; i++)
        MUST(desk_apply(RECORD_INSTRUMENT, 0, &desk_contracts[i], sizeof(instrument)));
    MUST(APPLY(RECORD_ACCOUNT, record_account, .id = "A", .owner = "G", .cash = FEN(1000000)));
    MUST(APPLY(RECORD_ACCOUNT, record_account, .id = "B", .owner = "G", .cash = FEN(1000000)));
    MUST(APPLY(RECORD_ACCOUNT, record_account, .id = "C", .cash = FEN(1000000)));
}

int desk_setup(void **state)
{
    (void)state;
    desk_open(&(core_capacity){.accounts = 8, .instruments = 16, .holdings = 64, .orders = 256, .fills = 4096});
    desk_furnish();
    return 0;
}

int desk_setup_newest(void **state)
{
    desk_setup(state);
    MUST(APPLY(RECORD_RULES, record_rules, .rules = RULES_NEWEST));
    return 0;
}

int desk_teardown(void **state)
{
    (void)state;
    core_destroy(desk.counter);
    desk.counter = NULL;
    return 0;
}

int desk_apply(unsigned type, uint32_t account, const void *data, size_t length)
{
    core_stamp stamp = {.time_ns = desk.time_ns,
                        .request = type <= RECORD_QUERY ? ++desk.requests : 0,
                        .account = account,
                        .epoch = desk.epoch,
                        .type = (uint16_t)type,
                        .version = RECORD_VERSION,
                        .refusal = desk.refusal};
    return core_apply(desk.counter, &stamp, data, length);
}

ticket desk_send(uint32_t account, const order_request *request)
{
    uint64_t commands = desk.commands, reports = desk.reports;
    MUST(desk_apply(RECORD_ORDER, account, request, sizeof *request));
    assert_int_equal(desk.reports, reports + 1);
    assert_int_equal(desk.report.request, desk.requests);
    assert_int_equal(desk.report.state, desk.commands > commands ? TW_SENT : TW_REJECTED);
    return desk.commands > commands ? desk.command : (ticket){.request = desk.requests, .account_index = account};
}

ticket desk_order(uint32_t account, int side, int offset, const char *symbol, int32_t lots, int64_t price)
{
    order_request request = {.price = price, .lots = lots, .side = (uint8_t)side, .offset = (uint8_t)offset};
    name_pad(request.symbol, sizeof request.symbol, symbol);
    return desk_send(account, &request);
}

void desk_cancel(ticket order)
{
    MUST(desk_apply(RECORD_CANCEL, order.account_index, &(cancel_request){order.request}, sizeof(cancel_request)));
    assert_int_equal(desk.report.request, desk.requests);
}

void desk_venue(ticket order, int kind, int32_t lots)
{
    MUST(APPLY(RECORD_VENUE_REPORT, venue_report, .order_id = order.order_id, .lots = lots, .kind = (uint8_t)kind,
               .exchange = order.exchange));
}

void desk_fill(ticket order, int32_t lots, int64_t price, const char *trade_id)
{
    venue_report report = {
        .order_id = order.order_id, .price = price, .lots = lots, .kind = VENUE_FILL, .exchange = order.exchange};
    name_pad(report.trade_id, sizeof report.trade_id, trade_id);
    core_apply_venue(desk.counter, desk.time_ns, &report);
}

void desk_trade(uint32_t account, int side, int offset, const char *symbol, int32_t lots, int64_t price)
{
    char id[TW_TRADE_ID_SIZE];
    ticket order = desk_order(account, side, offset, symbol, lots, price);
    assert_sent(order);
    snprintf(id, sizeof id, "t%llu", (unsigned long long)order.request);
    desk_fill(order, lots, price, id);
    assert_int_equal(desk.report.state, TW_FILLED);
}

void desk_mark(const char *symbol, int64_t last, int64_t lower, int64_t upper)
{
    record_mark mark = {.last = last, .upper_limit = upper, .lower_limit = lower, .pre_settle = TW_NO_PRICE};
    name_pad(mark.symbol, sizeof mark.symbol, symbol);
    MUST(desk_apply(RECORD_MARK, 0, &mark, sizeof mark));
}

record_contract desk_contract(const char *symbol)
{
    const instrument *terms = desk_contracts;
    while (strcmp(terms->symbol, symbol) != 0)
        assert_true(++terms < desk_contracts + DESK_CONTRACTS);
    return (record_contract){.terms = *terms, .listing = {TW_NO_PRICE, TW_NO_PRICE, TW_NO_PRICE, 0, 0, {0}}};
}

int desk_list(const char *symbol, instrument_listing listing)
{
    record_contract contract = desk_contract(symbol);
    contract.listing = listing;
    return desk_apply(RECORD_CONTRACT, 0, &contract, sizeof contract);
}

void desk_limit(limit_scope scope, const char *id, limit_id limit, int64_t value)
{
    record_limit record = {.value = value, .scope = (uint8_t)scope, .limit = (uint8_t)limit};
    name_pad(record.id, sizeof record.id, id);
    MUST(desk_apply(RECORD_LIMIT, 0, &record, sizeof record));
}

void desk_settle(const char *symbol, int64_t price)
{
    record_settle_price record = {.price = price};
    name_pad(record.symbol, sizeof record.symbol, symbol);
    MUST(desk_apply(RECORD_SETTLE_PRICE, 0, &record, sizeof record));
    MUST(APPLY(RECORD_SETTLE, record_settle, .flags = SETTLE_AT_LAST_PRICE));
}

core_status desk_status(void)
{
    core_status status;
    core_get_status(desk.counter, &status);
    return status;
}

static int write_bytes(void *stream, const void *data, size_t size)
{
    return fwrite(data, 1, size, stream) == size ? 0 : -EIO;
}

static int read_bytes(void *stream, void *data, size_t size)
{
    desk_bytes *bytes = stream;
    if (size > bytes->size - bytes->read)
        return error_set(-EBADMSG, "the snapshot is cut short");
    memcpy(data, bytes->data + bytes->read, size);
    bytes->read += size;
    return 0;
}

desk_bytes desk_save(void)
{
    desk_bytes bytes = {0};
    FILE *stream = open_memstream(&bytes.data, &bytes.size);
    assert_non_null(stream);
    assert_ok(core_save(desk.counter, write_bytes, stream));
    assert_int_equal(fclose(stream), 0);
    return bytes;
}

int desk_load(desk_bytes bytes)
{
    TRY(core_load(desk.counter, read_bytes, &bytes));
    assert_int_equal(bytes.read, bytes.size);
    return 0;
}

void desk_assert_state(desk_bytes expected)
{
    desk_bytes now = desk_save();
    assert_int_equal(now.size, expected.size);
    assert_true(memcmp(now.data, expected.data, now.size) == 0);
    free(now.data);
    free(expected.data);
}

void desk_reload(void)
{
    desk_bytes bytes = desk_save();
    core_destroy(desk.counter);
    assert_ok(core_create(&(core_capacity){1, 1, 1, 1, 1, 0}, &sink, &desk.counter));
    assert_ok(desk_load(bytes));
    desk_assert_state(bytes);
}
