#include <float.h>
#include <math.h>

#include "ctp/table/table.h"
#include "ctp/table/words.h"
#include "support/test.h"
#include "tickwire/trader.h"

static void no_field_overlaps_another_or_leaves_its_record(void **state)
{
    (void)state;
#define RECORD(name, Name, ...) {CTP_##Name##Field, 0},
#define FIELD(record, name, type, ...) {CTP_##record##_##name, sizeof(type)},
#define TEXT(record, name, size, ...) {CTP_##record##_##name, size},
    static const struct {
        int index, size;
    } rows[] = {
#include "ctp/table/records.inc"
    };
    for (int version = 0; version < CTP_VERSIONS; version++) {
        bool is_used[CTP_RECORD_MAX] = {false};
        int size = 0;
        for (size_t i = 0; i < COUNT_OF(rows); i++) {
            if (rows[i].size == 0) {
                size = ctp_sizes[rows[i].index][version];
                assert_true(size <= CTP_RECORD_MAX);
                memset(is_used, 0, sizeof is_used);
                continue;
            }
            int offset = ctp_offsets[rows[i].index][version];
            for (int at = offset; offset >= 0 && at < offset + rows[i].size; at++) {
                assert_true(at < size && !is_used[at]);
                is_used[at] = true;
            }
        }
        assert_true(ctp_slots[CTP_TRADER_SPI_SLOTS][version] <= CTP_SLOTS_MAX);
    }
}

static void a_record_comes_back_less_the_fields_that_its_version_lacks(void **state)
{
    (void)state;
    struct ctp_order sent = {.OrderSysID = "       12345", .LimitPrice = 3.5, .SessionID = -7, .OrderMemo = "memo"};
    memset(sent.InstrumentID, 'x', sizeof sent.InstrumentID);
    for (enum ctp_version version = 0; version < CTP_VERSIONS; version++) {
        struct ctp_packed packed;
        struct ctp_order back;
        ctp_unpack(version, CTP_OrderField, ctp_pack(version, CTP_OrderField, &sent, &packed), &back);
        assert_string_equal(back.OrderSysID, "       12345");
        assert_true(back.LimitPrice == 3.5 && back.SessionID == -7);
        assert_int_equal(strlen(back.InstrumentID), 30);
        assert_string_equal(back.OrderMemo, version >= CTP_6_7_8 ? "memo" : "");
    }
}

static void versions_are_found_in_what_a_library_calls_itself(void **state)
{
    (void)state;
    assert_int_equal(ctp_version_find("v6.3.15_20190220  9:39:53"), CTP_6_3_15);
    assert_int_equal(ctp_version_find("v6.7.11_20250617 16:22:00.10369"), CTP_6_7_11);
    assert_int_equal(ctp_version_find("6.7.7"), CTP_6_7_8);
    assert_int_equal(ctp_version_find("v6.7.1_20230613"), -1);
    assert_int_equal(ctp_version_find(""), -1);
}

static void values_convert_both_ways(void **state)
{
    (void)state;
    assert_true(ctp_price_of(TW_NO_PRICE) == DBL_MAX);
    assert_true(ctp_price_read(DBL_MAX) == TW_NO_PRICE && ctp_price_read(NAN) == TW_NO_PRICE);
    assert_int_equal(ctp_price_read(97.145), 971450);
    char date[9], time[9], text[6], back[16];
    ctp_time_write(INT64_C(1546360261500000000), date, time);
    assert_string_equal(date, "20190102");
    assert_string_equal(time, "00:31:01");
    assert_int_equal(ctp_day_read(date), 20190102);
    assert_int_equal(ctp_day_read("201901"), 0);
    assert_int_equal(ctp_text_to_gbk("资金不足", text, sizeof text), 4);
    assert_string_equal(text, "\xd7\xca\xbd\xf0");
    ctp_text_from_gbk("\xd7\xca\xff!", back, sizeof back);
    assert_string_equal(back, "资?!");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_field_overlaps_another_or_leaves_its_record),
        cmocka_unit_test(a_record_comes_back_less_the_fields_that_its_version_lacks),
        cmocka_unit_test(versions_are_found_in_what_a_library_calls_itself),
        cmocka_unit_test(values_convert_both_ways),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
