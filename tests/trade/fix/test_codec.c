/* Framing, parsing and encoding, against the C library and against messages written out in full. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/number.h"
#include "base/random.h"
#include "trade/fix/order.h"
#include "wire.h"

#define MORNING_NS (1539306000 * NS_PER_S + 123456789)

static fix_message message;

static fix_text text_of(const char *text)
{
    return (fix_text){text, strlen(text)};
}

static bool parse(const char *text)
{
    static char data[WIRE_MAX];
    return fix_parse(&message, data, wire_compose(data, text, MORNING_NS));
}

static void numbers_prices_and_times_agree_with_the_c_library(void **state)
{
    (void)state;
    random_source random = {1};
    for (int i = 0; i < 200000; i++) {
        char ours[FIX_WRITE_SLACK], theirs[64];
        uint64_t value = i == 0 ? UINT64_MAX : random_next(&random) >> random_below(&random, 64), number;
        *fix_put_number(ours, value) = '\0';
        snprintf(theirs, sizeof theirs, "%" PRIu64, value);
        assert_string_equal(ours, theirs);
        assert_true(fix_read_u64(text_of(ours), &number) && number == value);

        int64_t price = (int64_t)(value >> 1) * (i % 2 ? -1 : 1), back;
        *fix_put_price(ours, price) = '\0';
        assert_string_equal(ours, decimal_format(theirs, price, 4, 0));
        assert_true(fix_read_decimal(text_of(ours), 4, &back) && back == price);

        struct tm parts;
        int64_t time_ns = (int64_t)random_below(&random, 9000000000000) * NS_PER_MS;
        size_t size =
            strftime(theirs, sizeof theirs, "%Y%m%d-%H:%M:%S", gmtime_r(&(time_t){time_ns / NS_PER_S}, &parts));
        snprintf(theirs + size, sizeof theirs - size, ".%03d", (int)(time_ns / NS_PER_MS % 1000));
        *fix_put_time(ours, time_ns) = '\0';
        assert_string_equal(ours, theirs);
        assert_true(fix_read_time(text_of(ours), &back) && back == time_ns);

        fix_text id = {ours, fix_put_client_id(ours, (uint16_t)i, value) - ours};
        snprintf(theirs, sizeof theirs, "%04X%016" PRIX64, (uint16_t)i, value);
        assert_true(fix_text_is(id, theirs) && fix_read_client_id(id, (uint16_t)i) == value);
        assert_int_equal(fix_read_client_id(id, (uint16_t)(i + 1)), 0);
    }
}

static void malformed_values_are_refused(void **state)
{
    (void)state;
    int64_t value;
    uint64_t number;
    int32_t lots;
    const char *times[] = {"",
                           "20181012",
                           "20181312-09:00:00",
                           "20181012-24:00:00",
                           "20181012 09:00:00",
                           "20181012-09:00:00.",
                           "20181012-09:00:00.12x",
                           "2018101x-09:00:00",
                           "20181012-09-00-00"};
    for (size_t i = 0; i < COUNT_OF(times); i++)
        assert_false(fix_read_time(text_of(times[i]), &value));
    const char *prices[] = {"", ".", "-", "1.00001", "12a", "1.2.3", "99999999999999999999"};
    for (size_t i = 0; i < COUNT_OF(prices); i++)
        assert_false(fix_read_decimal(text_of(prices[i]), 4, &value));
    assert_true(fix_read_decimal(text_of("0012910.5000000"), 4, &value) && value == 129105000);
    assert_true(fix_read_lots(text_of("5.00"), &lots) && lots == 5);
    assert_false(fix_read_lots(text_of("5.5"), &lots) || fix_read_lots(text_of("-1"), &lots) ||
                 fix_read_lots(text_of("2147483648"), &lots) || fix_read_u64(text_of("18446744073709551616"), &number));
    assert_int_equal(fix_read_client_id(text_of("0000000000000000000G"), 0), 0);
}

static void an_order_and_a_cancel_come_out_as_documented(void **state)
{
    (void)state;
    fix_writer writer;
    char out[FIX_WRITE_MAX];
    fix_writer_init(&writer, &(fix_identity){"TW7", "SHFE", false});
    venue_command command = {.order_id = UINT64_C(3) << 40 | 26,
                             .cancel_id = 27,
                             .request = 9,
                             .price = 992150,
                             .symbol = "TF1706",
                             .account = "a\001b=c67890123456",
                             .lots = 12,
                             .side = TW_SELL,
                             .offset = TW_CLOSE_TODAY,
                             .flags = TW_FAK | TW_HEDGE};
    fix_stamp stamp = {.time_ns = MORNING_NS, .seq = 80, .type = FIX_NEW_ORDER};
    assert_contains(
        wire_show(out, fix_write_command(&writer, out, &stamp, 7, &command)),
        "|35=D|49=TW7|56=SHFE|52=20181012-01:00:00.123|34=80|11=0007000003000000001A|526=9|"
        "1=a?b=c67890123456|55=TF1706|54=2|38=12|40=2|59=3|77=C|58=33|44=99.215|60=20181012-01:00:00.123|10=");
    stamp = (fix_stamp){MORNING_NS + 86400 * NS_PER_S, MORNING_NS, 81, FIX_CANCEL, .poss_dup = true};
    command.account[0] = '\0';
    assert_contains(
        wire_show(out, fix_write_command(&writer, out, &stamp, 7, &command)),
        "|35=F|49=TW7|56=SHFE|52=20181013-01:00:00.123|34=81|43=Y|122=20181012-01:00:00.123|"
        "11=0007000000000000001B|41=0007000003000000001A|526=9|55=TF1706|54=2|38=12|60=20181012-01:00:00.123|");
}

static void any_command_has_the_right_length_checksum_and_values(void **state)
{
    (void)state;
    fix_writer writers[2];
    fix_writer_init(&writers[0], &(fix_identity){"A", "B", false});
    fix_writer_init(&writers[1], &(fix_identity){"A-LONG-NAME-FOR-A-SENDER", "AND-ONE-FOR-A-TARGET", true});
    random_source random = {3};
    fix_stamp stamp = {.time_ns = MORNING_NS};
    for (int i = 0; i < 100000; i++) {
        venue_command command = {.order_id = random_next(&random),
                                 .request = random_next(&random) >> random_below(&random, 64),
                                 .price = (int64_t)random_next(&random) >> random_below(&random, 64),
                                 .lots = INT32_MAX >> random_below(&random, 32),
                                 .side = TW_BUY + i % 2,
                                 .offset = TW_OPEN + random_below(&random, 4),
                                 .flags = random_below(&random, 3) | random_below(&random, 3) * TW_HEDGE};
        for (size_t k = 0; k < sizeof command.symbol; k++) {
            command.symbol[k] = "ab\xff"[random_below(&random, 4)];
            command.account[k] = (char)random_below(&random, 12);
        }
        stamp.time_ns += (int64_t)(random_next(&random) >> (30 + random_below(&random, 30)));
        stamp.seq = UINT32_MAX >> random_below(&random, 32);
        stamp.type = i % 3 ? FIX_NEW_ORDER : FIX_CANCEL;
        stamp.poss_dup = i % 7 == 0;
        char out[FIX_WRITE_MAX];
        size_t size = fix_write_command(&writers[i / 100 % 2], out, &stamp, (uint16_t)i, &command);
        wire_show(out, size);
        assert_true(fix_parse(&message, out, size));

        venue_command read = {0};
        int64_t time_ns;
        assert_true(fix_read_time(fix_get(&message, TAG_SENDING_TIME), &time_ns) &&
                    time_ns / NS_PER_MS == stamp.time_ns / NS_PER_MS);
        assert_true(fix_read_u64(fix_get(&message, TAG_SECONDARY_CL_ORD_ID), &read.request) &&
                    read.request == command.request);
        assert_true(fix_read_lots(fix_get(&message, TAG_ORDER_QTY), &read.lots) && read.lots == command.lots);
        assert_int_equal(fix_get(&message, TAG_SYMBOL).size, strnlen(command.symbol, sizeof command.symbol));
        if (stamp.type == FIX_CANCEL)
            continue;
        fix_read_terms(&message, &read.side, &read.offset, &read.flags);
        assert_true(read.side == command.side && read.offset == command.offset && read.flags == command.flags);
        assert_true(fix_read_decimal(fix_get(&message, TAG_PRICE), 4, &read.price) && read.price == command.price);
        assert_int_equal(fix_read_client_id(fix_get(&message, TAG_CL_ORD_ID), (uint16_t)i), command.order_id);
    }
}

static void every_length_gets_the_right_header_and_parses_back(void **state)
{
    (void)state;
    static char out[FIX_WRITE_MAX], filler[FIX_MESSAGE_MAX];
    const char name[] = "A-COMP-ID-OF-THE-GREATEST-SIZE!";
    fix_identity identities[2] = {{"A", "B", false}, {.fixt = true}};
    memcpy(identities[1].sender, name, sizeof name);
    memcpy(identities[1].target, name, sizeof name);
    memset(filler, 0xfe, sizeof filler);
    for (size_t length = 1; length < 3900; length++) {
        fix_writer writer;
        fix_writer_init(&writer, &identities[length / 200 % 2]);
        char *at = fix_begin(&writer, out, &(fix_stamp){.time_ns = MORNING_NS, .seq = 1, .type = 'B'});
        size_t size = fix_finish(&writer, out, fix_add_text(at, 20001, (fix_text){filler, length}));
        assert_contains(wire_show(out, size), "|52=20181012-01:00:00.123|34=1|20001=");
        assert_true(fix_parse(&message, out, size));
        assert_int_equal(fix_get(&message, 20001).size, length);
    }
}

static void fields_of_an_earlier_message_do_not_show_through(void **state)
{
    (void)state;
    assert_true(parse("8=FIX.4.4|35=8|41=old|"));
    assert_true(parse("8=FIX.4.4|35=AE|11=new|354=9|355=a|41=b|c||58=after|"));
    assert_null(fix_get(&message, TAG_ORIG_CL_ORD_ID).data);
    assert_true(fix_text_is(fix_get(&message, 355), "a\00141=b\001c\001"));
    assert_true(fix_text_is(fix_get(&message, TAG_TEXT), "after"));
    assert_int_equal(message.type, 0);
}

static void a_stream_gives_the_same_messages_however_it_is_cut(void **state)
{
    (void)state;
    char stream[3 * WIRE_MAX] = "noise 8=FI 8=FIX\0019=x";
    size_t size = strlen(stream);
    for (int i = 0; i < 2; i++)
        size += wire_compose(stream + size, "8=FIX.4.4|35=0|95=8|96=|10=000||58=x|", 0);
    for (size_t step = 1; step <= size; step++) {
        size_t start = 0, found = 0, skipped;
        for (size_t end = 0; end < size;) {
            end = MIN(end + step, size);
            for (int length = 1; length > 0; start += skipped + length) {
                length = fix_frame(stream + start, end - start, &skipped);
                found += length > 0 && fix_parse(&message, stream + start + skipped, length);
            }
        }
        assert_true(found == 2 && start == size);
    }
    assert_int_equal(fix_frame("8=FIX.4.4\0019=5000\001", 17, &size), -EMSGSIZE);
}

/* Each copy has exactly its own size, so that AddressSanitizer sees a read past the end. */
static void damage_is_noticed_and_never_read_past(void **state)
{
    (void)state;
    char good[WIRE_MAX];
    size_t size =
        wire_compose(good, "8=FIX.4.4|35=8|34=2|52=<TIME>|11=00000000000000000001|150=F|17=7|32=1|31=5|95=1|96=x|", 0);
    random_source random = {2};
    for (int round = 0; round < 100000; round++) {
        size_t kept = random_percent(&random, 80) ? size : 1 + random_below(&random, size), skipped, changes = 0;
        char *copy = malloc(kept);
        assert_non_null(copy);
        memcpy(copy, good, kept);
        for (uint64_t i = random_below(&random, 4); i > 0; i--)
            copy[random_below(&random, kept)] = "\001=-0189\xff"[random_below(&random, 9)];
        for (size_t i = 0; i < kept; i++)
            changes += copy[i] != good[i];
        int length = fix_frame(copy, kept, &skipped);
        assert_true(skipped + MAX(length, 0) <= kept);
        bool parsed = fix_parse(&message, copy, kept);
        assert_true(changes > 1 || parsed == (changes == 0 && kept == size));
        free(copy);
    }
}

static void reports_are_read_by_kind(void **state)
{
    (void)state;
    const struct {
        const char *fields;
        fix_report_result result;
        venue_report report;
    } cases[] = {
        {"8|150=0", FIX_REPORT_NEWS, {5, .kind = VENUE_ACK}},
        {"8|150=I|39=0", FIX_REPORT_NEWS, {5, .kind = VENUE_ACK}},
        {"8|150=F|17=e|32=2|31=1.5", FIX_REPORT_NEWS, {5, 15000, 2, VENUE_FILL, .trade_id = "e"}},
        {"8|150=2|17=e|527=t|32=0|31=1", FIX_REPORT_NEWS, {5, 10000, 0, VENUE_FILL, .trade_id = "t"}},
        {"8|150=4|41=00000000000000000004|14=3", FIX_REPORT_NEWS, {4, 0, 3, .kind = VENUE_CANCELLED}},
        {"8|150=C|14=0", FIX_REPORT_NEWS, {5, .kind = VENUE_CANCELLED}},
        {"8|150=8|103=99", FIX_REPORT_NEWS, {5, .kind = VENUE_REJECTED}},
        {"9|41=theirs", FIX_REPORT_NEWS, {5, .kind = VENUE_CANCEL_REJECTED}},
        {"8|150=I|39=2|17=e|32=2|31=1", .result = FIX_REPORT_NOTHING},
        {"8|150=6", .result = FIX_REPORT_NOTHING},
        {"8|150=F|17=e|32=2.5|31=1", .result = FIX_REPORT_UNREADABLE},
        {"8|150=F|32=2|31=1", .result = FIX_REPORT_UNREADABLE},
        {"8|150=4", .result = FIX_REPORT_UNREADABLE},
        {"8|150=H", .result = FIX_REPORT_UNREADABLE},
        {"8|150=8|103=6", .result = FIX_REPORT_UNREADABLE},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char text[256];
        venue_execution read;
        uint64_t id;
        snprintf(text, sizeof text, "8=FIX.4.4|35=%s|11=00000000000000000005|", cases[i].fields);
        assert_true(parse(text));
        assert_int_equal(fix_read_report(&message, 0, RULES_NEWEST, &read, &id), cases[i].result);
        assert_int_equal(id, 5);
        if (cases[i].result == FIX_REPORT_NEWS)
            assert_memory_equal(&read.report, &cases[i].report, sizeof read.report);
    }
}

static void long_trade_ids_stay_apart(void **state)
{
    (void)state;
    venue_execution one, other;
    uint64_t id;
    assert_true(parse("8=FIX.4.4|35=8|150=F|32=1|31=1|17=20181012-SHFE-ru1901-0000-A-0000000001|"));
    assert_int_equal(fix_read_report(&message, 0, RULES_NEWEST, &one, &id), FIX_REPORT_NEWS);
    assert_true(parse("8=FIX.4.4|35=8|150=F|32=1|31=1|17=20181012-SHFE-ru1901-0000-B-0000000001|"));
    assert_int_equal(fix_read_report(&message, 0, RULES_NEWEST, &other, &id), FIX_REPORT_NEWS);
    assert_int_equal(strnlen(one.report.trade_id, TW_TRADE_ID_SIZE), TW_TRADE_ID_SIZE - 1);
    assert_string_not_equal(one.report.trade_id, other.report.trade_id);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_prices_and_times_agree_with_the_c_library),
        cmocka_unit_test(malformed_values_are_refused),
        cmocka_unit_test(an_order_and_a_cancel_come_out_as_documented),
        cmocka_unit_test(any_command_has_the_right_length_checksum_and_values),
        cmocka_unit_test(every_length_gets_the_right_header_and_parses_back),
        cmocka_unit_test(fields_of_an_earlier_message_do_not_show_through),
        cmocka_unit_test(a_stream_gives_the_same_messages_however_it_is_cut),
        cmocka_unit_test(damage_is_noticed_and_never_read_past),
        cmocka_unit_test(reports_are_read_by_kind),
        cmocka_unit_test(long_trade_ids_stay_apart),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
