/* Record bytes that cannot be trusted, and everything that the core puts into words. */
#include <stdlib.h>

#include "base/random.h"
#include "base/text/json.h"
#include "desk.h"
#include "trade/tools/journal/statement.h"

static void a_refused_record_says_why_and_changes_nothing(void **state)
{
    (void)state;
    REFUSED(APPLY(RECORD_ACCOUNT, record_account, .id = "A"), "already an account A");
    REFUSED(APPLY(RECORD_ACCOUNT, record_account, .id = "a\001b"), "letters, digits");
    REFUSED(APPLY(RECORD_ACCOUNT, record_account, .id = "D", .cash = -1), "cash of D");
    REFUSED(APPLY(RECORD_HALT, record_target, "no\nbody"), "there is no account 'no?body'");
    REFUSED(APPLY(RECORD_LIMIT, record_limit, .id = "G", .scope = SCOPE_ACCOUNT), "there is no account 'G'");
    REFUSED(APPLY(RECORD_LIMIT, record_limit, .id = "A", .value = -2), "negative");
    REFUSED(APPLY(RECORD_POSITION, record_position, "A", "m", TW_NO_PRICE, 1, TW_BUY, {0}), "previous settlement");
    REFUSED(APPLY(RECORD_SETTLE_PRICE, record_settle_price, "m", 0), "m cannot settle at 0");
    REFUSED(APPLY(RECORD_TRADING_DAY, record_trading_day, .trading_day = 20181015), "only settling");
    REFUSED(APPLY(RECORD_HOLIDAYS, holiday_list, 2, {20181002, 20181001}), "out of order");
    REFUSED(APPLY(RECORD_SETTINGS, record_settings, .margin_basis = 3), "a setting");
    REFUSED(APPLY(RECORD_INSTRUMENT, instrument, .symbol = "y", .multiplier = 1), "tick must be above 0");
    REFUSED(desk_apply(RECORD_HALT, 0, "A", 2), "2 bytes");
    REFUSED(desk_apply(99, 0, "", 0), "type 99");
    REFUSED(desk_apply(RECORD_QUERY, 3, &(record_query){0}, 8), "no account number 3");
    MUST(desk_apply(RECORD_CANCEL, A, "", 1));
    assert_true(desk.report.request == desk.requests && desk.report.reason == TW_REASON_INVALID);
    desk.requests--;
    REFUSED(APPLY(RECORD_QUERY, record_query, 0), "already made request");
}

static void explain_each(uint32_t account, const tw_report *report)
{
    (void)account;
    char text[320];
    assert_in_range(tw_report_explain(report, text, sizeof text), 10, sizeof text - 1);
    for (const char *at = text; *at; at++)
        assert_in_range(*at, ' ', '~');
}

/* Good records with a few bytes changed get much further into the handlers than noise would. */
static void damaged_records_are_survived_and_described(void **state)
{
    (void)state;
#define SAMPLE(type, record_struct, ...)                                                                               \
    {                                                                                                                  \
        RECORD_##type, &(record_struct){__VA_ARGS__}, sizeof(record_struct)                                            \
    }
    const struct {
        unsigned type;
        const void *data;
        size_t length;
    } samples[] = {
        SAMPLE(ORDER, order_request, "m", PRICE(100), 2, TW_BUY, TW_OPEN, 0, 0),
        SAMPLE(ORDER, order_request, "m", PRICE(200), 1, TW_SELL, TW_CLOSE, 0, 0),
        SAMPLE(CANCEL, cancel_request, 1),
        SAMPLE(QUERY, record_query, QUERY_ORDERS, 0),
        SAMPLE(VENUE_REPORT, venue_report, 0, PRICE(100), 1, VENUE_FILL, EXCHANGE_DCE, 0, 0, "T"),
        SAMPLE(MARK, record_mark, "m", PRICE(100), PRICE(300), PRICE(50), PRICE(100), 0, 0),
        SAMPLE(SESSION_END, record_session_end, 0),
        SAMPLE(PRESSURE, record_pressure, 0),
        SAMPLE(CAPACITY, core_capacity, 0),
        SAMPLE(SETTINGS, record_settings, .check_hours = 1),
        SAMPLE(HOLIDAYS, holiday_list, 1, {20181016}),
        SAMPLE(TRADING_DAY, record_trading_day, 20181012, 0),
        {RECORD_INSTRUMENT, &desk_contracts[3], sizeof(instrument)},
        SAMPLE(ACCOUNT, record_account, "D", "G", 1, 0, 0),
        SAMPLE(POSITION, record_position, "A", "m", PRICE(100), 1, TW_BUY, {0}),
        SAMPLE(LIMIT, record_limit, "A", 1000, 0, 0, {0}),
        SAMPLE(HALT, record_target, "B"),
        SAMPLE(RESUME, record_target, ""),
        SAMPLE(CANCEL_ALL, record_target, ""),
        SAMPLE(DEPOSIT, record_deposit, "A", 100),
        SAMPLE(CLOSE_ONLY, record_target, "C"),
        SAMPLE(OPERATOR_ORDER, record_operator_order, "A", {"m", PRICE(100), 1, TW_BUY, TW_OPEN, 0, 0}),
        SAMPLE(OPERATOR_CANCEL, record_operator_cancel, "A", 1),
        SAMPLE(LIQUIDATE, record_liquidate, "A", .step = LIQUIDATE_CANCEL),
        SAMPLE(RATES, record_rates, "m", "A", .rates.margins = {RATE_SCALE / 2}, .given = 1),
        SAMPLE(MESSAGE_FEES, record_message_fees, "DCE", 1, 200, {{1, PRICE(1), PRICE(2)}}),
        SAMPLE(SETTLE_PRICE, record_settle_price, "m", PRICE(100)),
        SAMPLE(SETTLE, record_settle, 0, SETTLE_AT_LAST_PRICE),
    };
    random_source random = {1};
    int refused = 0, fills = 0;
    for (int round = 0; round < 12000; round++) {
        if (round % 400 == 0) {
            fills += (int)desk_status().totals.fills;
            desk_reload();
            desk_setup(state);
            desk.watch = explain_each;
        }
        size_t pick = random_below(&random, random_percent(&random, 50) ? 6 : COUNT_OF(samples));
        unsigned type = samples[pick].type;
        size_t length = samples[pick].length - random_percent(&random, 3);
        unsigned char *block = malloc(length + 1), *bytes = block + 1; /* unaligned, and ending with its block */
        assert_non_null(block);
        memcpy(bytes, samples[pick].data, length);
        if (type == RECORD_VENUE_REPORT)
            memcpy(bytes, &desk.command.order_id, sizeof desk.command.order_id);
        while (random_percent(&random, 55))
            bytes[random_below(&random, length)] = (unsigned char)random_next(&random);
        int64_t time_ns = desk.time_ns;
        if (random_percent(&random, 5))
            desk.time_ns = (int64_t)random_next(&random);
        desk_bytes before = desk_save();
        if (desk_apply(type, A, bytes, length) < 0) {
            refused++;
            desk_assert_state(before);
        } else {
            free(before.data);
        }
        desk.time_ns = time_ns;
        json_t *description = record_describe(type, RECORD_VERSION, bytes, length);
        assert_true(json_object_size(description) > 0 && record_name(type));
        assert_int_equal(json_object_get(description, "error") != NULL, length != samples[pick].length);
        json_decref(description);
        free(block);
    }
    assert_true(refused > 1000 && fills > 20);
}

static void a_record_is_described_in_the_users_units(void **state)
{
    (void)state;
    order_request order = {"IF", PRICE(3000.2), 2, TW_SELL, TW_CLOSE_TODAY, TW_FAK, 0};
    json_t *description = record_describe(RECORD_ORDER, RECORD_VERSION, &order, sizeof order);
    char *text = json_dumps(description, JSON_COMPACT | JSON_REAL_PRECISION(15));
    assert_string_equal(text,
                        "{\"symbol\":\"IF\",\"side\":\"sell\",\"offset\":\"close_today\",\"lots\":2,\"price\":3000.2,"
                        "\"time_in_force\":\"fak\",\"hedge\":\"speculation\"}");
    free(text);
    json_decref(description);
    assert_null(record_name(RECORD_DISARM + 1));
}

static void a_rejection_gives_the_rule_and_the_numbers(void **state)
{
    (void)state;
    char text[256], little[8];
    desk_order(A, TW_BUY, TW_OPEN, "IF", 10, PRICE(3000.2));
    int length = tw_report_explain(&desk.report, text, sizeof text);
    assert_string_equal(text,
                        "order 1, buy open 10 IF at 3000.2: rejected (funds) by rule funds: margin and fee come to "
                        "1080279.01, and 1000000.00 is available");
    assert_int_equal(tw_report_explain(&desk.report, little, sizeof little), length);
    assert_string_equal(little, "order 1");
    assert_int_equal(tw_report_explain(&desk.report, NULL, 0), length);
    desk_limit(SCOPE_GROUP, "G", LIMIT_ORDERS, 0);
    desk_order(A, TW_BUY, TW_OPEN, "m", 1, PRICE(100));
    tw_report_explain(&desk.report, text, sizeof text);
    assert_contains(text, "(order_limit) by the owner group's rule max_orders: order 1 of the day, and the limit is 0");
    assert_string_equal(tw_reason_name(-1), "unknown");
}

static void names_that_people_type_are_read_or_explained(void **state)
{
    (void)state;
    record_settings settings = {0};
    int64_t value;
    char id[ACCOUNT_ID_SIZE];
    for (limit_id limit = 0; limit < LIMIT_COUNT; limit++)
        assert_int_equal(limit_parse(limit_name(limit)), limit);
    assert_true(limit_parse("max_postion") < 0);
    assert_error_has("the nearest is max_position");
    assert_true(limit_value_parse("OFF", &value) == 0 && value == LIMIT_OFF && limit_value_parse("-1", &value) < 0);
    assert_ok(settings_set(&settings, "check_hours", "True"));
    assert_ok(settings_set(&settings, "margin_basis", "last"));
    assert_true(settings.check_hours == 1 && settings.margin_basis == MARGIN_AT_LAST);
    assert_true(settings_set(&settings, "margin_basis", "1") < 0);
    assert_error_has("fill or pre_settle or last");
    assert_ok(record_set_id(id, "123456789012345"));
    assert_true(record_set_id(id, "1234567890123456") < 0 && record_set_id(id, "") < 0 && record_set_id(id, "a b") < 0);
}

static char *statement_of(statement_format format, const core *first, const core *second)
{
    char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    assert_ok(statement_print(out, format, (const core *[]){first, second}, 2));
    fclose(out);
    return text;
}

/* The same trading with other epochs, times and report numbers, and its partitions in the other order. */
static void a_statement_depends_on_the_trading_alone(void **state)
{
    char *texts[2][3];
    for (uint32_t run = 0; run < 2; run++) {
        desk_open(&(core_capacity){1, 1, 1, 1, 1, 0});
        MUST(APPLY(RECORD_ACCOUNT, record_account, .id = "-1", .cash = 5));
        core *other = desk.counter;
        desk.counter = NULL;
        desk_setup(state);
        desk.epoch += run;
        desk.time_ns += run * NS_PER_S;
        if (run)
            MUST(APPLY(RECORD_QUERY, record_query, 0));
        desk_trade(A, TW_BUY, TW_OPEN, run ? "m" : "AP", 2, PRICE(100));
        desk_trade(A, TW_BUY, TW_OPEN, run ? "AP" : "m", 2, PRICE(100));
        desk_mark("m", PRICE(101), 0, 0);
        for (statement_format format = 0; format < 3; format++)
            texts[run][format] = statement_of(format, run ? other : desk.counter, run ? desk.counter : other);
        core_destroy(other);
    }
    assert_contains(texts[0][STATEMENT_TEXT], "account A, owner G\n");
    assert_contains(texts[0][STATEMENT_TEXT], " 999667.00\n");
    assert_contains(texts[0][STATEMENT_CSV], "\n\"'-1\",,,,0.05,");
    assert_contains(texts[0][STATEMENT_CSV], "A,G,m,,,,,,,,,,,,,,,,,2,0,0,0,0,0,101,160.00,0.00,20.00");
    json_t *document = json_loads(texts[0][STATEMENT_JSON], 0, NULL);
    json_t *account = json_array_get(json_object_get(document, "accounts"), 1);
    assert_true(json_number_value(json_object_get(account, "balance")) == 1000007);
    assert_int_equal(json_array_size(json_object_get(account, "positions")), 2);
    json_decref(document);
    for (int format = 0; format < 3; format++) {
        assert_string_equal(texts[0][format], texts[1][format]);
        free(texts[0][format]);
        free(texts[1][format]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        DESK_TEST(a_refused_record_says_why_and_changes_nothing), DESK_TEST(damaged_records_are_survived_and_described),
        DESK_TEST(a_record_is_described_in_the_users_units),      DESK_TEST(a_rejection_gives_the_rule_and_the_numbers),
        DESK_TEST(names_that_people_type_are_read_or_explained),  DESK_TEST(a_statement_depends_on_the_trading_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
