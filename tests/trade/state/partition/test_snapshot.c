/* A partition's snapshot, followed by the rest of the log, must give the same state as the whole log. */
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "bus/bus.h"
#include "rig.h"
#include "trade/tools/journal/journals.h"

static void a_snapshot_at_any_record_leads_to_the_same_state(void **unused)
{
    (void)unused;
    for (uint64_t seed = 1; seed <= 4; seed++) {
        rig *desk = rig_open((rig_options){.seed = seed, .disorder_percent = 20, .nonsense_percent = 2});
        record_login login = {.session = seed, .account = 1};
        record_settle settle = {.next_trading_day = 20181015, .flags = SETTLE_AT_LAST_PRICE};
        record_tick tick = {.time_ns = 1, .mark = {.symbol = "ru1901", .last = 1000000, .trading_day = 20181012}};
        assert_ok(rig_submit(desk, PRODUCER_FEED, RECORD_TICK, &tick, sizeof tick));
        assert_ok(rig_submit(desk, PRODUCER_PRIMARY, RECORD_LOGIN, &login, sizeof login));
        rig_trade(desk, 60);
        assert_ok(rig_submit(desk, PRODUCER_PRIMARY, RECORD_SETTLE, &settle, sizeof settle));
        rig_trade(desk, 40);
        rig_lose_power(desk, desk->count - 20);
        rig_recover(desk);
        assert_ok(rig_submit(desk, PRODUCER_PRIMARY, RECORD_LOGIN, &login, sizeof login));
        for (size_t count = desk->setup_count + seed % 2; count <= desk->count; count += 2)
            rig_check_replay(desk, count);
        rig_close(desk);
    }
}

static int submit_named(rig *desk, uint64_t number, uint64_t tag)
{
    struct {
        record_named_request head;
        tagged_order data;
    } record = {{number, 1, 16, RECORD_ORDER}, {{"ru1901", 1000000, 1, TW_BUY, TW_OPEN, 0, 0}, tag}};
    return rig_submit(desk, PRODUCER_PRIMARY, RECORD_NAMED_ORDER, &record, sizeof record);
}

static void a_snapshot_keeps_named_logins_and_what_orders_are_called(void **unused)
{
    (void)unused;
    rig *desk = rig_open((rig_options){.seed = 5});
    record_tick tick = {.time_ns = 1, .mark = {.symbol = "ru1901", .last = 1000000, .trading_day = 20181012}};
    record_named_login login = {.session = 7, .account = 1, .login = 16, .name = "trend"};
    record_named_read read = {core_last_report(partition_core(desk->state), 1) + 1, 1, 16};
    assert_ok(rig_submit(desk, PRODUCER_PRIMARY, RECORD_RULES, &(record_rules){RULES_0_2, 0}, sizeof(record_rules)));
    assert_ok(rig_submit(desk, PRODUCER_FEED, RECORD_TICK, &tick, sizeof tick));
    assert_ok(rig_submit(desk, PRODUCER_PRIMARY, RECORD_NAMED_LOGIN, &login, sizeof login));
    assert_ok(submit_named(desk, 1, 42));
    assert_ok(rig_submit(desk, PRODUCER_PRIMARY, RECORD_NAMED_READ, &read, sizeof read));
    rig_settle(desk);
    for (size_t count = desk->setup_count; count <= desk->count; count++)
        rig_check_replay(desk, count);

    rig_snapshot whole = rig_save(desk->state);
    assert_ok(rig_load(desk->state, whole));
    named_login expected = {"trend", 7, 1, read.last_report};
    assert_memory_equal(partition_named_login(desk->state, 1, 16), &expected, sizeof expected);
    assert_int_equal(submit_named(desk, 1, 43), -EINVAL);
    assert_int_equal(submit_named(desk, 3, 43), -EINVAL);
    uint32_t cursor = 0;
    tw_report order;
    assert_true(core_next_order(partition_core(desk->state), 1, &cursor, &order));
    assert_int_equal(order.order, login_base(16) + 1);
    assert_int_equal(order.tag, 42);
    assert_string_equal(order.venue_order_id, "1");
    assert_false(core_next_order(partition_core(desk->state), 1, &cursor, &order));
    free(whole.bytes);
    rig_close(desk);
}

static void a_snapshot_that_is_cut_short_is_refused(void **unused)
{
    (void)unused;
    rig *desk = rig_open((rig_options){.seed = 1});
    rig_trade(desk, 50);
    rig_snapshot whole = rig_save(desk->state);
    assert_int_equal(rig_load(desk->state, (rig_snapshot){whole.bytes, whole.size / 2}), -EBADMSG);
    assert_ok(rig_load(desk->state, whole));
    rig_check_replay(desk, desk->setup_count);
    free(whole.bytes);
    rig_close(desk);
}

static core_totals totals_of(const rig *desk)
{
    core_status status;
    core_get_status(partition_core(desk->state), &status);
    return status.totals;
}

static void a_full_venue_queue_refuses_its_orders_also_after_a_snapshot(void **unused)
{
    (void)unused;
    rig *desk = rig_open((rig_options){.seed = 3, .max_orders = 32768});
    record_deposit plenty = {.account = "A0", .amount = 100000000000};
    assert_ok(rig_submit(desk, PRODUCER_PRIMARY, RECORD_DEPOSIT, &plenty, sizeof plenty));
    desk->is_mute = true;
    uint64_t room = VENUE_IN_FLIGHT_MAX + desk->settings[0].max_waiting, last = 0;
    for (uint64_t i = 0; i < room; i++)
        last = rig_order(desk, 0, "ru1901", TW_BUY, TW_OPEN, 1, 100);
    size_t when_full = desk->count;
    rig_order(desk, 0, "ru1901", TW_BUY, TW_OPEN, 1, 100);
    assert_int_equal(totals_of(desk).orders, room);
    assert_int_equal(totals_of(desk).rejected, 1);
    rig_order(desk, 0, "m1901", TW_BUY, TW_OPEN, 1, 100);
    assert_int_equal(totals_of(desk).orders, room + 1);

    for (uint64_t order = last - desk->settings[0].max_waiting + 1; order <= last; order++)
        assert_ok(rig_submit(desk, PRODUCER_ACCOUNTS, RECORD_CANCEL, &(cancel_request){.order = order},
                             sizeof(cancel_request)));
    rig_order(desk, 0, "ru1901", TW_BUY, TW_OPEN, 1, 100);
    assert_int_equal(totals_of(desk).orders, room + 2);
    rig_check_replay(desk, when_full);
    rig_close(desk);
}

static void assert_same_state(const partition_state *left, const partition_state *right)
{
    rig_snapshot one = rig_save(left), other = rig_save(right);
    assert_int_equal(one.size, other.size);
    assert_memory_equal(one.bytes, other.bytes, one.size);
    free(one.bytes);
    free(other.bytes);
}

static void a_rehearsal_reaches_the_driver_and_changes_nothing(void **unused)
{
    (void)unused;
    for (uint32_t pace = 0; pace <= 5; pace += 5) {
        rig *desk = rig_open((rig_options){.seed = 3, .pace_per_s = pace});
        partition_state *before;
        assert_ok(partition_create(NULL, &before));
        rig_trade(desk, 100);
        assert_true(desk->rehearsals > 0);
        rig_snapshot saved = rig_save(desk->state);
        assert_ok(rig_load(before, saved));
        for (uint32_t account = 0; account <= RIG_ACCOUNTS; account++)
            for (int32_t lots = 0; lots < 3; lots++)
                partition_rehearse(desk->state, account,
                                   &(order_request){"ru1901", 100 * TW_PRICE_SCALE, lots, TW_BUY, TW_OPEN, 0, 0}, 1);
        assert_same_state(before, desk->state);
        rig_check_replay(desk, desk->setup_count);
        free(saved.bytes);
        partition_destroy(before);
        rig_close(desk);
    }
}

static bool has_first_file(const char *folder)
{
    char path[PATH_MAX];
    assert_ok(path_format(path, "%s/journal-%020d.log", folder, 1));
    return access(path, F_OK) == 0;
}

static void after_retention_a_reader_and_a_restart_have_the_same_state(void **unused)
{
    (void)unused;
    rig *desk = rig_open((rig_options){.seed = 2});
    rig_trade(desk, 400);
    journal_place place = {.folder = ""};
    partition_state *running, *other;
    assert_ok(folder_create_temporary(place.folder, "retention"));
    assert_ok(partition_create(NULL, &running));
    assert_ok(partition_create(NULL, &other));
    bus_config config = {.folder = place.folder,
                         .journal_bytes = 1 << 20,
                         .archive_interval_ns = NS_PER_MS,
                         .snapshot_records = desk->count / 2,
                         .segment_bytes = 8192,
                         .retain_bytes = 8192,
                         .app = partition_app(running)};
    bus *log;
    assert_ok(bus_open(&config, &log));
    for (size_t i = 0; i < desk->count; i++) {
        const bus_record *record = desk->records[i];
        assert_ok(bus_submit(log, record->producer, record->number, record->type, record->version,
                             bus_record_data(record), record->length, record->time_ns));
    }
    bus_status status;
    for (bus_get_status(log, &status); !status.snapshot || has_first_file(place.folder); bus_get_status(log, &status))
        clock_sleep_ns(NS_PER_MS);
    assert_ok(bus_close(log));
    assert_same_state(running, desk->state);

    assert_ok(journal_replay(&place, BUS_READ_STATE, other, NULL, NULL));
    assert_same_state(other, desk->state);
    partition_reset(other);
    config.app = partition_app(other);
    assert_ok(bus_open(&config, &log));
    /* The new epoch's record has moved the wall clock, so one more record gives both the same time. */
    record_clock clock = {0};
    assert_ok(rig_submit(desk, PRODUCER_PRIMARY, RECORD_CLOCK, &clock, sizeof clock));
    assert_ok(bus_submit(log, PRODUCER_PRIMARY, 0, RECORD_CLOCK, RECORD_VERSION, &clock, sizeof clock,
                         desk->records[desk->count - 1]->time_ns));
    assert_same_state(other, desk->state);
    assert_ok(bus_close(log));
    partition_destroy(running);
    partition_destroy(other);
    assert_ok(folder_remove(place.folder));
    rig_close(desk);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_snapshot_at_any_record_leads_to_the_same_state),
        cmocka_unit_test(a_rehearsal_reaches_the_driver_and_changes_nothing),
        cmocka_unit_test(a_snapshot_keeps_named_logins_and_what_orders_are_called),
        cmocka_unit_test(a_snapshot_that_is_cut_short_is_refused),
        cmocka_unit_test(a_full_venue_queue_refuses_its_orders_also_after_a_snapshot),
        cmocka_unit_test(after_retention_a_reader_and_a_restart_have_the_same_state),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
