#include "fuzz/support/desk.h"

#include "bus/log/stream.h"
#include "fuzz/support/fix_text.h"
#include "trade/market/instruments.h"
#include "trade/schema/plugin_message.h"

static const core_capacity small = {.accounts = 4, .instruments = 4, .holdings = 8, .orders = 8, .fills = 32};

/* The usual tables are larger than the sandbox allows. */
int __real_core_create(const core_capacity *capacity, const core_sink *sink, core **out);
int __wrap_core_create(const core_capacity *capacity, const core_sink *sink, core **out)
{
    return __real_core_create(capacity ? capacity : &small, sink, out);
}

static void on_report(void *context, uint32_t account, const tw_report *report)
{
    (void)context, (void)account;
    REQUIRE(report->number > 0);
}

static void on_alarm(void *context, const core_alarm *alarm)
{
    (void)context;
    char text[320];
    REQUIRE(*alarm_explain(NULL, alarm, text, sizeof text));
}

partition_state *desk_open(void)
{
    partition_state *state;
    REQUIRE_OK(partition_create(&(partition_hooks){.report = on_report, .core_alarm = on_alarm}, &state));
    return state;
}

int desk_apply(partition_state *state, const bus_record *record)
{
    fuzz_check_json(partition_record_describe(record));
    int result = partition_apply(state, record);
    REQUIRE(result == 0 || *partition_result(state));
    problem_list problems;
    if (record_is_operators(record->type) && !partition_fault(state))
        partition_find_problems(state, &(partition_surroundings){record->time_ns, true, NS_PER_HOUR}, &problems);
    return result;
}

static int write_file(void *file, void *data, size_t size)
{
    return fwrite(data, 1, size, file) == size ? 0 : -EIO;
}

static int read_input(void *input, void *data, size_t size)
{
    if (size > ((fuzz_input *)input)->size)
        return error_set(-EBADMSG, "the snapshot is cut short");
    fuzz_fill(input, data, size);
    return 0;
}

static bus_stream stream;

fuzz_input desk_save(const partition_state *state)
{
    char *bytes;
    size_t size, kept = 0;
    FILE *file = open_memstream(&bytes, &size);
    stream_start(&stream, write_file, file);
    REQUIRE_OK(partition_save(state, &stream));
    REQUIRE_OK(stream_finish_writing(&stream));
    fclose(file);
    for (size_t at = 0; at < size;) {
        uint32_t head[2]; /* the checksum and the size */
        memcpy(head, bytes + at, sizeof head);
        memmove(bytes + kept, bytes + at + sizeof head, head[1]);
        kept += head[1];
        at += sizeof head + head[1];
    }
    return (fuzz_input){(uint8_t *)bytes, kept};
}

int desk_load(partition_state *state, fuzz_input bytes)
{
    char *blocks;
    size_t size;
    FILE *file = open_memstream(&blocks, &size);
    stream_start(&stream, write_file, file);
    REQUIRE_OK(bus_stream_write(&stream, bytes.data, bytes.size));
    REQUIRE_OK(stream_finish_writing(&stream));
    fclose(file);
    stream_start(&stream, read_input, &(fuzz_input){(uint8_t *)blocks, size});
    int result = partition_load(state, &stream);
    free(blocks);
    return result;
}

#define WRITE(producer, type, record, ...) write(context, producer, type, &(record){__VA_ARGS__}, sizeof(record))
#define PRICE(yuan) ((yuan)*TW_PRICE_SCALE)

enum { A = PRODUCER_ACCOUNTS, B, SHFE = PRODUCER_VENUES + EXCHANGE_SHFE, DCE = PRODUCER_VENUES + EXCHANGE_DCE };
#define FIRST_ID (UINT64_C(1) << VENUE_ID_COUNTER_BITS | 1)

static void write_fix(desk_writer *write, void *context, const char *line)
{
    size_t size;
    char *message = fuzz_fix_message((fuzz_input){(const uint8_t *)line, strlen(line)}, false,
                                     "49=SHFE|56=TW0|52=" FUZZ_FIX_TIME "|", &size);
    write(context, SHFE, RECORD_VENUE_MESSAGE, message, size);
    free(message);
}

static void write_set_up(desk_writer *write, void *context)
{
    instrument_list instruments;
    REQUIRE_OK(instruments_builtin(&instruments));
    WRITE(0, RECORD_TRADING_DAY, record_trading_day, .trading_day = 20181012);
    for (unsigned i = 0; i < 2; i++) {
        venue_settings venue = venue_settings_default(0, instruments.items[i].exchange);
        venue.max_waiting = venue.max_working = small.orders;
        venue.pace_per_s = 4;
        venue.protocol = i ? VENUE_PLUGIN : VENUE_FIX44;
        write(context, 0, RECORD_INSTRUMENT, &instruments.items[i], sizeof(instrument));
        write(context, 0, RECORD_VENUE, &venue, sizeof venue);
        write(context, PRODUCER_VENUES + venue.exchange, RECORD_VENUE_GRANT, "", 0);
        write(context, PRODUCER_VENUES + venue.exchange, RECORD_VENUE_CONNECTED, "", 0);
    }
    instruments_free(&instruments);
    WRITE(0, RECORD_ACCOUNT, record_account, "A", "G", .cash = 100000000);
    WRITE(0, RECORD_ACCOUNT, record_account, "B", "G", .cash = 100000000, .flags = ACCOUNT_CANCEL_ON_DISCONNECT);
    WRITE(PRODUCER_FEED, RECORD_TICK, record_tick, FUZZ_FIX_TIME_NS,
          {"rb2505", PRICE(3500), PRICE(3700), PRICE(3300), PRICE(3490), 20181012, 0});
    WRITE(0, RECORD_POSITION, record_position, "B", "m2505", PRICE(3000), .lots = 2, .side = TW_BUY);
    write_fix(write, context, "35=A|34=1|98=0|108=30|");
    WRITE(DCE, RECORD_VENUE_MESSAGE, plugin_message, .version = PLUGIN_MESSAGE_VERSION, .kind = PLUGIN_UP);
}

static void write_the_rest(desk_writer *write, void *context)
{
    struct {
        record_member member;
        record_deposit deposit;
    } group = {{RECORD_DEPOSIT, sizeof group.deposit, 0}, {"A", -100}};
    write(context, 0, RECORD_GROUP, &group, sizeof group);
    write(context, 0, RECORD_CAPACITY, &small, sizeof small);
    WRITE(0, RECORD_SETTINGS, record_settings, .check_hours = 1, .margin_basis = MARGIN_AT_LAST);
    WRITE(0, RECORD_LIMIT, record_limit, "A", .value = 1, .limit = LIMIT_ORDERS_PER_SECOND);
    WRITE(0, RECORD_CLOCK_SOURCE, record_clock_source, .is_wall = 1);
    WRITE(0, RECORD_CLOCK, record_clock, FUZZ_FIX_TIME_NS);
    WRITE(0, RECORD_PRESSURE, record_pressure, .full = 0);
    WRITE(A, RECORD_QUERY, record_query, .flags = QUERY_ORDERS);
    WRITE(A, RECORD_LATE_ORDER, order_request, .symbol = "rb2505", .price = PRICE(3500), .lots = 1, .side = TW_BUY);
    WRITE(0, RECORD_VENUE_REPORT, venue_report, .order_id = FIRST_ID, .kind = VENUE_CANCEL_REJECTED);
    WRITE(0, RECORD_VENUE_TIMER, record_venue_timer, .exchange = EXCHANGE_SHFE);
    WRITE(0, RECORD_SESSION_END, record_session_end, .account = 1);
    WRITE(0, RECORD_CANCEL_ALL, record_target, "A");
    WRITE(0, RECORD_HALT, record_target, "A");
    WRITE(0, BUS_TYPE_EPOCH, bus_epoch, "core", .flags = BUS_EPOCH_RECOVERED);
    write(context, SHFE, RECORD_VENUE_CONNECTED, "", 0);
    write_fix(write, context, "35=A|34=4|98=0|108=30|");
    write_fix(write, context,
              "35=8|34=5|11=00000000010000000009|150=0|39=0|1=A|55=rb2505|54=1|38=1|44=3400|77=O|526=9|");
    write_fix(write, context, "35=8|34=6|11=00000000010000000001|150=I|39=1|14=1|790=1|");
    write(context, DCE, RECORD_VENUE_DISCONNECTED, "", 0);
    write(context, 0, RECORD_RECOVERY_ACCEPTED, "", 0);
    WRITE(0, RECORD_RESUME, record_target, "");
    WRITE(0, RECORD_SETTLE_PRICE, record_settle_price, "m2505", PRICE(3010));
    WRITE(0, RECORD_SETTLE, record_settle, .flags = SETTLE_AT_LAST_PRICE);
}

void desk_write_day(desk_writer *write, void *context, bool whole)
{
    write_set_up(write, context);
    WRITE(0, RECORD_LOGIN, record_login, .session = 7);
    WRITE(A, RECORD_ORDER, order_request, .symbol = "rb2505", .price = PRICE(3500), .lots = 3, .side = TW_BUY,
          .offset = TW_OPEN);
    WRITE(B, RECORD_ORDER, order_request, .symbol = "m2505", .price = PRICE(3001), .lots = 2, .side = TW_SELL,
          .offset = TW_CLOSE);
    write_fix(write, context, "35=8|34=2|11=00000000010000000001|150=0|39=0|");
    write_fix(write, context, "35=8|34=3|11=00000000010000000001|150=F|39=1|17=T1|32=1|31=3500|14=1|");
    WRITE(DCE, RECORD_VENUE_MESSAGE, plugin_message, PLUGIN_MESSAGE_VERSION, PLUGIN_REPORT, .position = 1,
          .answered_id = FIRST_ID + 1,
          .report = {FIRST_ID + 1, PRICE(3001), 2, VENUE_FILL, EXCHANGE_DCE, .trade_id = "T2"});
    WRITE(A, RECORD_CANCEL, cancel_request, 1);
    if (whole)
        write_the_rest(write, context);
}

static struct {
    record_act head;
    _Alignas(8) char members[1024];
    size_t size;
} act;

static void add_member(unsigned type, const void *data, size_t length)
{
    record_member member = {(uint16_t)type, (uint16_t)length, 0};
    memcpy(mempcpy(act.members + act.size, &member, sizeof member), data, length);
    act.size += sizeof member + length;
}

#define ADD(type, record, ...) add_member(type, &(record){__VA_ARGS__}, sizeof(record))

static void write_act(desk_writer *write, void *context, unsigned type, record_act head)
{
    act.head = head;
    write(context, 0, type, &act, sizeof head + act.size);
    act.size = 0;
}

void desk_write_upgrade(desk_writer *write, void *context)
{
    WRITE(0, RECORD_RULES, record_rules, .rules = RULES_NEWEST);
    WRITE(0, RECORD_CLOCK_SOURCE, record_clock_source, .is_wall = 1);
    WRITE(0, RECORD_LIMIT, record_limit, "A", .value = 2, .limit = LIMIT_ORDERS_PER_SECOND);
    WRITE(0, RECORD_VENUE_REPORT, venue_report, FIRST_ID, .lots = 1, .kind = VENUE_CANCELLED);
    ADD(RECORD_SETTLE_PRICE, record_settle_price, "rb2505", PRICE(3510));
    write_act(write, context, RECORD_SETTLEMENT, (record_act){.next_trading_day = 20181015});
    WRITE(A, RECORD_ORDER, order_request, "rb2505", PRICE(3500), .lots = 3, .side = TW_BUY, .offset = TW_OPEN);
    WRITE(0, RECORD_EXECUTION, venue_execution, {FIRST_ID + 3, PRICE(3500), 2, VENUE_FILL, .trade_id = "T3"}, .key = 3);
    WRITE(0, RECORD_TRADE, record_trade, "A", {"rb2505", PRICE(3520), 1, TW_SELL, TW_CLOSE, 0, 0}, .trade_id = "P1");
    ADD(RECORD_SETTINGS, record_settings, .margin_basis = MARGIN_AT_LAST, .day_source = DAYS_BY_WALL);
    write_act(write, context, RECORD_PART, (record_act){0});
}

void desk_write_acts(desk_writer *write, void *context)
{
    instrument_list instruments;
    REQUIRE_OK(instruments_builtin(&instruments));
    record_contract changed = {instruments.items[0],
                               .listing = {PRICE(3510), PRICE(3700), PRICE(3300), 20181016, 0, {0}}};
    venue_settings venue = venue_settings_default(0, EXCHANGE_SHFE);
    instruments_free(&instruments);
    changed.terms.multiplier *= 2;
    venue.max_waiting = venue.max_working = 2 * small.orders;
    ADD(RECORD_DELIST, record_symbol, "m2505");
    add_member(RECORD_CONTRACT, &changed, sizeof changed);
    ADD(RECORD_CLOSE_ACCOUNT, record_target, "B");
    ADD(RECORD_ACCOUNT, record_account, .id = "C");
    ADD(RECORD_ACCOUNT_TERMS, record_account_terms, "C", "G", .secret_mark = UINT64_MAX);
    ADD(RECORD_POSITION, record_position, "C", "rb2505", PRICE(3510), .lots = 1, .side = TW_SELL);
    add_member(RECORD_VENUE, &venue, sizeof venue);
    write_act(write, context, RECORD_APPLY,
              (record_act){.staged_bytes = sizeof(record_member) + sizeof(record_settings), .revision = 3});
    ADD(RECORD_SETTLE_PRICE, record_settle_price, "rb2505", PRICE(3515));
    write_act(write, context, RECORD_SETTLEMENT, (record_act){.flags = ACT_AMEND});
    WRITE(0, RECORD_CLOCK_STEP, record_clock_step, -2 * NS_PER_S);
    WRITE(0, RECORD_EXECUTION, venue_execution, {FIRST_ID + 3, PRICE(3499), 3, .kind = VENUE_CORRECTION}, 4, 3);
    write_fix(write, context, "35=8|34=4|11=00000000010000000004|150=H|39=0|17=T4|19=T3|32=3|31=3499|14=0|");
    WRITE(0, RECORD_BUST, record_bust, "A", .trade_id = "P1");
    WRITE(0, RECORD_ADJUST, record_adjust, "C", "rb2505", TW_NO_PRICE, {2, ADJUST_KEEP}, {ADJUST_KEEP, 0});
    WRITE(0, RECORD_RATES, record_rates, "rb", "C", .rates.margins = {RATE_SCALE / 2}, .given = 1);
    WRITE(0, RECORD_MESSAGE_FEES, record_message_fees, "SHFE", 1, 200, {{1, PRICE(1), PRICE(2)}});
    WRITE(0, RECORD_CLOSE_ONLY, record_target, "C");
    WRITE(0, RECORD_OPERATOR_ORDER, record_operator_order, "C",
          {"rb2505", PRICE(3520), 1, TW_SELL, TW_CLOSE_TODAY, 0, 0});
    WRITE(0, RECORD_OPERATOR_CANCEL, record_operator_cancel, "C", login_base(OPERATOR_LOGIN) + (UINT64_C(1) << 32 | 6));
    WRITE(0, RECORD_LIQUIDATE, record_liquidate, "C", .step = LIQUIDATE_CANCEL);
    WRITE(0, RECORD_VENUE_REPORT, venue_report, FIRST_ID + 5, .kind = VENUE_CANCELLED);
    WRITE(0, RECORD_VENUE_SESSION, record_venue_session, .flags = SESSION_RESET | SESSION_RELEASE);
    WRITE(0, RECORD_ACKNOWLEDGE, record_acknowledge, 9, "compared");
    WRITE(0, RECORD_CAPACITY, core_capacity, 4, 4, 16, 16, 32, 0);
    WRITE(0, RECORD_ACCOUNT, record_account, .id = "D");
    WRITE(0, RECORD_CLOSE_ACCOUNT, record_target, "D");
    write_act(write, context, RECORD_SETTLEMENT, (record_act){.flags = ACT_AT_LAST_PRICE | ACT_FORCE});
    WRITE(0, RECORD_ACCOUNT, record_account, .id = "E");
    WRITE(0, RECORD_ACCOUNT, record_account, .id = "F");
}
