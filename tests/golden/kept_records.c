#include "golden/kept_records.h"

#include <stdio.h>

#include "bus/fixture.h"
#include "trade/fix/wire.h"
#include "trade/schema/operators.h"
#include "trade/schema/plugin_message.h"
#include "trade/state/partition/partition.h"

#define MORNING_NS INT64_C(1539306000000000000)
#define YUAN(amount) ((amount)*TW_PRICE_SCALE)
#define FIRST_ORDER_ID (UINT64_C(1) << VENUE_ID_COUNTER_BITS | 1)

enum {
    VENUE = PRODUCER_VENUES + EXCHANGE_SHFE,
    TRADER = PRODUCER_ACCOUNTS,
    FIX_VENUE = PRODUCER_VENUES + EXCHANGE_DCE
};

static bus *log_written;
static int64_t time_ns;
static uint64_t last_armed, refusals;

static void note_output(void *context, uint8_t venue, uint64_t generation, uint64_t number, const venue_output *output)
{
    (void)context, (void)venue, (void)generation, (void)number;
    last_armed = output->stamp.type == ARMED_LOAD ? output->command.order_id : last_armed;
}

static void note_report(void *context, uint32_t account, const tw_report *report)
{
    (void)context, (void)account;
    refusals += report->rule != 0;
}

static void apply(void *partition, const bus_record *record)
{
    refusals += partition_apply(partition, record) < 0;
}

/* The wait puts records into several segments. */
static void submit(unsigned producer, unsigned type, const void *data, size_t length)
{
    uint64_t number = producer ? bus_accepted(log_written, producer) + 1 : 0;
    assert_ok(bus_submit(log_written, producer, number, (uint16_t)type, RECORD_VERSION, data, length, ++time_ns));
    bus_status status;
    POLL_UNTIL((bus_poll(log_written, clock_now_ns()), bus_get_status(log_written, &status)),
               status.archived == status.sequence);
}

#define SUBMIT(producer, type, kind, ...) submit((producer), (type), &(kind){__VA_ARGS__}, sizeof(kind))

static void set_up(void)
{
    SUBMIT(0, RECORD_CAPACITY, core_capacity, .accounts = 4, .instruments = 5, .holdings = 16, .orders = 64,
           .fills = 256);
    SUBMIT(0, RECORD_CLOCK_SOURCE, record_clock_source, .is_wall = 0);
    SUBMIT(0, RECORD_SETTINGS, record_settings, .spend_open_profit = 1, .margin_basis = MARGIN_AT_LAST);
    SUBMIT(0, RECORD_HOLIDAYS, holiday_list, 2, {20181231, 20190101});
    SUBMIT(0, RECORD_TRADING_DAY, record_trading_day, .trading_day = 20181011);
    SUBMIT(0, RECORD_INSTRUMENT, instrument, "ru1901", "ru", EXCHANGE_SHFE, .large_side_margin = 1,
           .night_end_minute = 120, .multiplier = 10, .max_order_lots = 500, .price_tick = YUAN(5),
           .long_margin = RATE_SCALE / 10, .short_margin = RATE_SCALE / 8,
           .fees = {{450000, YUAN(1)}, {460000, YUAN(2)}, {0, YUAN(3)}});
    SUBMIT(0, RECORD_VENUE, venue_settings, "TW0", "SHFE", .heartbeat_s = 30, .pace_per_s = 4, .max_waiting = 16,
           .max_working = 64, .exchange = EXCHANGE_SHFE, .protocol = VENUE_PLUGIN);
    SUBMIT(0, RECORD_ACCOUNT, record_account, "A1", "desk", .cash = 100000000);
    SUBMIT(0, RECORD_SETTLE_PRICE, record_settle_price, "ru1901", YUAN(12240));
    SUBMIT(0, RECORD_SETTLE, record_settle, .next_trading_day = 20181012);
    SUBMIT(0, RECORD_MARK, record_mark, "ru1901", YUAN(12250), YUAN(13000), YUAN(11500), YUAN(12240), 20181012, 0);
    SUBMIT(0, RECORD_POSITION, record_position, "A1", "ru1901", YUAN(12240), .lots = 6, .side = TW_SELL);
}

static void trade(void)
{
    SUBMIT(PRODUCER_FEED, RECORD_CLOCK, record_clock, MORNING_NS);
    submit(VENUE, RECORD_VENUE_GRANT, "", 0);
    submit(VENUE, RECORD_VENUE_CONNECTED, "", 0);
    SUBMIT(VENUE, RECORD_VENUE_MESSAGE, plugin_message, .version = PLUGIN_MESSAGE_VERSION, .kind = PLUGIN_UP);
    SUBMIT(TRADER, RECORD_ORDER, order_request, "ru1901", YUAN(12255), 5, TW_BUY, TW_OPEN, TW_HEDGE, 0);
    SUBMIT(VENUE, RECORD_VENUE_MESSAGE, plugin_message, PLUGIN_MESSAGE_VERSION, PLUGIN_REPORT, .position = 1,
           .answered_id = FIRST_ORDER_ID, .report = {FIRST_ORDER_ID, YUAN(12250), 2, VENUE_FILL, .trade_id = "T-1"});
    SUBMIT(0, RECORD_VENUE_REPORT, venue_report, FIRST_ORDER_ID, YUAN(12255), 1, VENUE_FILL, .trade_id = "T-2");
    SUBMIT(TRADER, RECORD_LATE_ORDER, order_request, "ru1901", YUAN(12000), 1, TW_BUY, TW_OPEN, 0, 0);
    SUBMIT(0, RECORD_PRESSURE, record_pressure, .full = 1);
    SUBMIT(TRADER, RECORD_ORDER, order_request, "ru1901", YUAN(12000), 1, TW_BUY, TW_OPEN, 0, 0);
    SUBMIT(0, RECORD_PRESSURE, record_pressure, .full = 0);
    SUBMIT(TRADER, RECORD_ORDER, order_request, "ru1901", YUAN(12100), 2, TW_BUY, TW_CLOSE_YESTERDAY, 0, 0);
    SUBMIT(0, RECORD_VENUE_TIMER, record_venue_timer, .exchange = EXCHANGE_SHFE);
    SUBMIT(0, RECORD_SESSION_END, record_session_end, .account = 0);
    submit(VENUE, RECORD_VENUE_DISCONNECTED, "", 0);
    SUBMIT(TRADER, RECORD_CANCEL, cancel_request, 1);
    submit(0, RECORD_RECOVERY_ACCEPTED, "", 0);
}

static void add_member(char **end, unsigned type, const void *data, size_t length)
{
    record_member member = {(uint16_t)type, (uint16_t)length, 0};
    *end = mempcpy(mempcpy(*end, &member, sizeof member), data, length);
}

static void change_terms(const partition_state *state)
{
    SUBMIT(0, RECORD_RULES, record_rules, .rules = RULES_0_2);
    SUBMIT(0, RECORD_VENUE, venue_settings, "TW0", "DCE", .heartbeat_s = 30, .max_waiting = 16, .max_working = 64,
           .exchange = EXCHANGE_DCE, .protocol = VENUE_FIX44);
    record_contract meal = {{"m1901", "m", EXCHANGE_DCE, .multiplier = 10, .max_order_lots = 1000,
                             .price_tick = YUAN(1), .long_margin = RATE_SCALE / 10, .short_margin = RATE_SCALE / 10,
                             .fees = {{0, YUAN(2)}, {0, YUAN(2)}, {0, YUAN(1)}}},
                            {YUAN(3400), YUAN(3500), YUAN(3300), .expire_date = 20190115},
                            .flags = 0};
    submit(0, RECORD_CONTRACT, &meal, sizeof meal);

    /* One change in two records. */
    struct {
        record_act head;
        char members[256];
    } act = {.head.revision = partition_revision(state)};
    char *end = act.members;
    memcpy(meal.terms.symbol, "m1905", sizeof "m1905");
    add_member(&end, RECORD_CONTRACT, &meal, sizeof meal);
    submit(0, RECORD_PART, &act, (size_t)(end - (char *)&act));
    act.head.staged_bytes = (uint64_t)(end - act.members);
    end = act.members;
    add_member(&end, RECORD_ACCOUNT, &(record_account){"A2", .cash = 50000000}, sizeof(record_account));
    submit(0, RECORD_APPLY, &act, (size_t)(end - (char *)&act));
    SUBMIT(0, RECORD_DELIST, record_symbol, "m1905");

    record_account_terms terms = {"A2", "张三", .secret_mark = UINT64_C(7) << 48 | 1};
    for (unsigned limit = 0; limit < LIMIT_COUNT; limit++)
        terms.limits[limit] = limit == LIMIT_ORDERS_PER_SECOND ? 20 : LIMIT_INHERIT;
    submit(0, RECORD_ACCOUNT_TERMS, &terms, sizeof terms);
    SUBMIT(0, RECORD_ACCOUNT, record_account, "A3", .cash = 100);
    SUBMIT(0, RECORD_CLOSE_ACCOUNT, record_target, "A3");
    SUBMIT(0, RECORD_RATES, record_rates, "m", "A2", {.margins = {RATE_SCALE / 50}}, .given = 1, .is_relative = 1);
    SUBMIT(0, RECORD_MESSAGE_FEES, record_message_fees, "DCE", 1, 200, {{2, YUAN(1), YUAN(5)}});
}

static void hear(unsigned seq, char type, const char *fields)
{
    char text[256], data[WIRE_MAX];
    snprintf(text, sizeof text, "8=FIX.4.4|35=%c|49=DCE|56=TW0|34=%u|52=<TIME>|%s", type, seq, fields);
    submit(FIX_VENUE, RECORD_VENUE_MESSAGE, data, wire_compose(data, text, time_ns));
}

static void operate(partition_state *state)
{
    submit(FIX_VENUE, RECORD_VENUE_GRANT, "", 0);
    SUBMIT(0, RECORD_VENUE_SESSION, record_venue_session, EXCHANGE_DCE, .next_out = 5);
    submit(FIX_VENUE, RECORD_VENUE_CONNECTED, "", 0);
    hear(1, FIX_LOGON, "98=0|108=30|");
    SUBMIT(0, RECORD_VISIT, record_visit, {"li", "pid 7", .role = ROLE_ADMIN}, .kind = VISIT_OPERATOR_LOGIN);
    SUBMIT(0, RECORD_SIGNATURE, record_signature, "li", "pid 7", "192.0.2.7:40112", "once", "电话成交", RECORD_TRADE,
           .role = ROLE_ADMIN);
    SUBMIT(0, RECORD_TRADE, record_trade, "A2", {"m1901", YUAN(3401), 9, TW_BUY, TW_OPEN, 0, 0}, .trade_id = "P-1");
    SUBMIT(0, RECORD_TRADE, record_trade, "A2", {"m1901", YUAN(3402), 1, TW_BUY, TW_OPEN, 0, 0}, .trade_id = "P-2");
    SUBMIT(0, RECORD_BUST, record_bust, "A2", .trade_id = "P-2");
    SUBMIT(0, RECORD_ADJUST, record_adjust, "A2", "m1901", YUAN(3400), {ADJUST_KEEP, ADJUST_KEEP}, {2, ADJUST_KEEP});
    SUBMIT(0, RECORD_EXECUTION, venue_execution,
           .report = {FIRST_ORDER_ID, YUAN(12255), 1, VENUE_FILL, .trade_id = "T-3"}, .key = 3);
    SUBMIT(0, RECORD_CLOSE_ONLY, record_target, "A1");
    SUBMIT(0, RECORD_OPERATOR_ORDER, record_operator_order, "A2", {"m1901", YUAN(3490), 1, TW_SELL, TW_CLOSE, 0, 0});
    SUBMIT(TRADER + 1, RECORD_ORDER, tagged_order, {"m1901", YUAN(3310), 1, TW_BUY, TW_OPEN, 0, 0}, .tag = 77);
    SUBMIT(0, RECORD_OPERATOR_CANCEL, record_operator_cancel, "A2", 1);
    liquidation_plan plan;
    assert_ok(partition_plan_liquidation(state, &(liquidation_query){"A2", .ticks = 1}, time_ns, &plan));
    SUBMIT(0, RECORD_LIQUIDATE, record_liquidate, "A2", plan.guard, 1, LIQUIDATE_CLOSE, 1,
           {{"m1901", YUAN(3480), 2, TW_SELL, TW_CLOSE, 0, 0}});
    hear(2, FIX_EXECUTION_REPORT, "11=00000000000000000001|150=F|17=x|32=1|31=3400|");
    SUBMIT(0, RECORD_ACKNOWLEDGE, record_acknowledge, partition_alarm_count(state), "not ours");
    SUBMIT(0, RECORD_CLOCK_STEP, record_clock_step, NS_PER_S);
}

static void submit_named(unsigned type, uint64_t number, const void *data, size_t length)
{
    struct {
        record_named_request head;
        char body[sizeof(arm_request)];
    } record = {{number, .account = 1, .login = 1, .type = (uint16_t)type}, {0}};
    memcpy(record.body, data, length);
    submit(0, record_named_for(type), &record, sizeof record.head + length);
}

/* It leaves one order that has fired, one that is armed, and two that are being disarmed, of which one is replaced. */
static void arm_and_log_in(void)
{
    arm_request armed = {.terms.order = {"m1901", YUAN(3320), 1, TW_BUY, TW_OPEN, TW_FAK, 0},
                         .when = {"m1901", YUAN(3320), TW_NEVER, 5, .watched = TW_ASK, .comparison = TW_AT_MOST}};
    for (int i = 0; i < 4; i++)
        submit(TRADER + 1, RECORD_ARM, &armed, sizeof armed);
    SUBMIT(FIX_VENUE, RECORD_VENUE_TRIGGER, armed_news, last_armed, .seq = 10, .slot = 3, .cycles = 8);
    SUBMIT(TRADER + 1, RECORD_DISARM, cancel_request, 2);
    armed.replaces = 3;
    submit(TRADER + 1, RECORD_ARM, &armed, sizeof armed);
    SUBMIT(TRADER + 1, RECORD_QUERY_ORDERS, record_query_orders, 1);
    SUBMIT(0, RECORD_POSITIONS, record_positions, .account = 1);

    SUBMIT(0, RECORD_NAMED_LOGIN, record_named_login, 99, .account = 1, .login = 1, .name = "hedger");
    submit_named(RECORD_ORDER, 1, &armed.terms.order, sizeof armed.terms.order);
    submit_named(RECORD_CANCEL, 2, &(cancel_request){login_base(1) + 1}, sizeof(cancel_request));
    submit_named(RECORD_QUERY, 3, &(record_query){0}, sizeof(record_query));
    SUBMIT(0, RECORD_NAMED_READ, record_named_read, 3, .account = 1, .login = 1);
}

uint64_t kept_records_write(const char *path, uint64_t snapshot_records)
{
    partition_state *state;
    assert_ok(partition_create(&(partition_hooks){.report = note_report, .output = note_output}, &state));
    bus_config config = {.cluster = "golden",
                         .folder = path,
                         .journal_bytes = 1,
                         .segment_bytes = 1024,
                         .archive_interval_ns = NS_PER_MS,
                         .snapshot_records = snapshot_records,
                         .app = partition_app(state)};
    config.app.apply = apply;
    time_ns = MORNING_NS;
    assert_ok(bus_open(&config, &log_written));
    POLL_UNTIL(bus_poll(log_written, clock_now_ns()), bus_ready(log_written));
    set_up();
    trade();
    refusals = 0;
    change_terms(state);
    operate(state);
    arm_and_log_in();
    assert_int_equal(refusals, 0);
    bus_status status;
    POLL_UNTIL((bus_poll(log_written, clock_now_ns()), bus_get_status(log_written, &status)),
               status.snapshot == snapshot_records || status.sequence < snapshot_records);
    assert_ok(bus_close(log_written));
    partition_destroy(state);
    return status.sequence;
}
