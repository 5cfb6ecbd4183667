/* A partition loses the tail of its log, and must find its way back to what the exchange knows. */
#include <string.h>

#include "base/clock.h"
#include "rig.h"
#include "trade/schema/plugin_message.h"
#include "trade/state/venue/machine.h"

enum { SEEDS = 100 };

static int resume(rig *desk)
{
    return rig_submit(desk, PRODUCER_PRIMARY, RECORD_RESUME, &(record_target){""}, sizeof(record_target));
}

static core_status status_of(const rig *desk)
{
    core_status status;
    core_get_status(partition_core(desk->state), &status);
    return status;
}

static void lose_some(rig *desk)
{
    size_t least = desk->setup_count;
    rig_lose_power(desk, least + random_below(&desk->random, desk->count - least + 1));
}

static void any_lost_tail_is_reconciled(void **unused)
{
    (void)unused;
    recovery_findings all = {0};
    for (uint64_t seed = 1; seed <= SEEDS; seed++) {
        rig *desk = rig_open((rig_options){.seed = seed, .disorder_percent = seed % 2 ? 25 : 0});
        for (int round = 0; round < 2; round++) {
            size_t safe = desk->count;
            rig_trade(desk, 80);
            desk->is_mute = random_percent(&desk->random, 50);
            rig_trade(desk, 10);
            desk->setup_count = safe;
            lose_some(desk);
            /* The power may fail again, in the middle of the recovery. */
            for (; random_percent(&desk->random, 30); lose_some(desk))
                for (uint64_t polls = random_below(&desk->random, 60); polls > 0; polls--)
                    rig_poll(desk);
            while (partition_recovery(desk->state)->outcome == RECOVERY_WORKING && random_percent(&desk->random, 80))
                rig_trade(desk, 1);
            const recovery_findings *found = rig_recover(desk);
            assert_int_equal(found->outcome, RECOVERY_COMPLETE);
            assert_true(status_of(desk).halted);
            all.adopted += found->adopted;
            all.fills += found->fills;
            all.released += found->released;
            rig_reconcile(desk);
            assert_ok(resume(desk));
        }
        rig_trade(desk, 30);
        rig_reconcile(desk);
        rig_check_replay(desk, 1 + random_below(&desk->random, desk->count));
        rig_close(desk);
    }
    assert_true(all.adopted > SEEDS && all.fills > SEEDS && all.released > SEEDS / 10);
}

static void the_findings_count_what_was_lost(void **unused)
{
    (void)unused;
    rig *desk = rig_open((rig_options){0});
    rig_quote(desk, "ru1901", 100, 2);
    desk->is_mute = true;
    rig_order(desk, 0, "m1901", TW_BUY, TW_OPEN, 1, 90);
    size_t kept = desk->count;
    desk->is_mute = false;
    uint64_t lost = rig_order(desk, 1, "ru1901", TW_BUY, TW_OPEN, 5, 105);
    while (exchange_read_record(desk->exchange).order_count == 0)
        rig_poll(desk);
    exchange_release(desk->exchange, clock_wall_ns());
    rig_lose_power(desk, kept);
    assert_int_equal(resume(desk), -EBUSY);
    assert_non_null(strstr(partition_result(desk->state), "waiting for SHFE, DCE to log on"));
    record_settle settle = {20181015, SETTLE_AT_LAST_PRICE};
    assert_int_equal(rig_submit(desk, PRODUCER_PRIMARY, RECORD_SETTLE, &settle, sizeof settle), -EBUSY);

    const recovery_findings *found = rig_recover(desk);
    assert_true(found->kept_records == kept && found->adopted == 1 && found->released == 1);
    assert_true(found->fills == 1 && found->lots == 2);
    assert_int_equal(core_funds(partition_core(desk->state), 0).frozen, 0);
    assert_ok(resume(desk));
    assert_true(rig_order(desk, 1, "ru1901", TW_SELL, TW_CLOSE_TODAY, 2, 120) > lost);
    rig_reconcile(desk);
    assert_int_equal(exchange_read_record(desk->exchange).order_count, 2);
    rig_close(desk);
}

static void a_log_that_lost_even_its_set_up_is_rebuilt(void **unused)
{
    (void)unused;
    rig *desk = rig_open((rig_options){.seed = 7});
    rig_trade(desk, 200);
    rig_lose_power(desk, 0);
    assert_int_equal(resume(desk), -EBUSY);
    assert_int_equal(rig_recover(desk)->outcome, RECOVERY_COMPLETE);
    rig_reconcile(desk);
    assert_true(status_of(desk).totals.fills > 0);
    rig_close(desk);
}

static void a_refused_logon_leaps_further(void **unused)
{
    (void)unused;
    rig *desk = rig_open((rig_options){.seed = 3});
    size_t kept = desk->count;
    for (int i = 0; i < 3; i++) {
        rig_trade(desk, 40);
        rig_lose_power(desk, kept);
        assert_int_equal(rig_recover(desk)->outcome, RECOVERY_COMPLETE);
        assert_ok(resume(desk));
    }
    assert_true(partition_venue(desk->state, EXCHANGE_SHFE)->session.state.next_out > 20 << 16);
    rig_reconcile(desk);
    rig_close(desk);
}

static void many_working_orders_are_confirmed_in_batches(void **unused)
{
    (void)unused;
    rig *desk = rig_open((rig_options){0});
    desk->is_mute = true;
    for (int i = 0; i < 2500; i++)
        rig_order(desk, 0, "ru1901", TW_BUY, TW_OPEN, 1, 90);
    rig_lose_power(desk, desk->count);
    assert_int_equal(rig_recover(desk)->released, 2500);
    assert_int_equal(exchange_read_record(desk->exchange).order_count, 0);
    rig_close(desk);
}

static void the_questions_keep_to_the_pace(void **unused)
{
    (void)unused;
    rig *desk = rig_open((rig_options){.pace_per_s = 2});
    desk->is_mute = true;
    for (int i = 0; i < 9; i++)
        rig_order(desk, 0, "ru1901", TW_BUY, TW_OPEN, 1, 90);
    rig_lose_power(desk, desk->count);
    int64_t start_ns = desk->records[desk->count - 1]->time_ns;
    assert_int_equal(rig_recover(desk)->released, 9);
    assert_true(desk->records[desk->count - 1]->time_ns - start_ns >= 4 * NS_PER_S);
    rig_close(desk);
}

static void a_cancel_that_never_left_is_sent_again(void **unused)
{
    (void)unused;
    rig *desk = rig_open((rig_options){0});
    cancel_request cancel = {rig_order(desk, 0, "ru1901", TW_BUY, TW_OPEN, 1, 90)};
    rig_settle(desk);
    desk->is_mute = true;
    assert_ok(rig_submit(desk, PRODUCER_ACCOUNTS, RECORD_CANCEL, &cancel, sizeof cancel));
    rig_lose_power(desk, desk->count);
    rig_recover(desk);
    rig_reconcile(desk);
    assert_int_equal(exchange_read_record(desk->exchange).orders[0].state, TW_CANCELLED);
    assert_int_equal(status_of(desk).totals.cancels, 1);
    rig_close(desk);
}

static bool any_rests(const rig *desk)
{
    return exchange_read_record(desk->exchange).orders[0].state == TW_QUEUED;
}

static void cancel_on_disconnect_covers_adopted_orders(void **unused)
{
    (void)unused;
    rig *desk = rig_open((rig_options){.account_flags = ACCOUNT_CANCEL_ON_DISCONNECT});
    record_login login = {.session = 5};
    assert_ok(rig_submit(desk, PRODUCER_PRIMARY, RECORD_LOGIN, &login, sizeof login));
    size_t kept = desk->count;
    rig_order(desk, 0, "ru1901", TW_BUY, TW_OPEN, 1, 90);
    rig_settle(desk);
    assert_true(any_rests(desk));
    rig_lose_power(desk, kept);
    assert_int_equal(partition_session(desk->state, 0), 0);
    rig_recover(desk);
    assert_int_equal(status_of(desk).totals.cancels, 1);
    while (any_rests(desk))
        rig_settle(desk);
    rig_reconcile(desk);
    rig_close(desk);
}

static void what_cannot_be_booked_holds_trading_until_it_is_accepted(void **unused)
{
    (void)unused;
    rig *desk = rig_open((rig_options){.seed = 5, .nonsense_percent = 30});
    size_t kept = desk->count;
    assert_int_equal(rig_submit(desk, PRODUCER_PRIMARY, RECORD_RECOVERY_ACCEPTED, "", 0), -EALREADY);
    rig_trade(desk, 100);
    rig_lose_power(desk, kept);
    const recovery_findings *found = rig_recover(desk);
    assert_int_equal(found->outcome, RECOVERY_BLOCKED);
    assert_int_equal(resume(desk), -EBUSY);
    assert_non_null(strstr(partition_result(desk->state), "could not be booked"));
    assert_ok(rig_submit(desk, PRODUCER_PRIMARY, RECORD_RECOVERY_ACCEPTED, "", 0));
    assert_true(found->outcome == RECOVERY_ACCEPTED && status_of(desk).halted);
    assert_ok(resume(desk));
    rig_close(desk);
}

static void a_lost_daily_reset_is_not_made_twice(void **unused)
{
    (void)unused;
    rig *desk = rig_open((rig_options){.seed = 9, .reset_daily = true});
    record_settle settle = {20181015, SETTLE_AT_LAST_PRICE};
    assert_ok(rig_submit(desk, PRODUCER_PRIMARY, RECORD_SETTLE, &settle, sizeof settle));
    size_t kept = desk->count;
    rig_settle(desk);
    rig_trade(desk, 100);
    rig_lose_power(desk, kept);
    const recovery_findings *found = rig_recover(desk);
    assert_true(found->outcome == RECOVERY_COMPLETE && found->fills > 0);
    rig_reconcile(desk);
    rig_close(desk);
}

static void from_plugin(rig *desk, plugin_message_kind kind, uint64_t id, venue_report report)
{
    plugin_message message = {PLUGIN_MESSAGE_VERSION, (uint8_t)kind, .answered_id = id, .report = report};
    assert_ok(rig_submit(desk, PRODUCER_VENUES + EXCHANGE_INE, RECORD_VENUE_MESSAGE, &message, sizeof message));
}

static void a_plugin_settles_known_orders_and_blocks_on_a_forgotten_one(void **unused)
{
    (void)unused;
    const uint64_t first_id = (UINT64_C(1) << VENUE_ID_COUNTER_BITS) + 1;
    for (int forgets = 0; forgets < 2; forgets++) {
        rig *desk = rig_open((rig_options){0});
        venue_settings venue = venue_settings_default(0, EXCHANGE_INE);
        venue.protocol = VENUE_PLUGIN;
        instrument oil = {.symbol = "sc1901", .exchange = EXCHANGE_INE, .multiplier = 1, .price_tick = TW_PRICE_SCALE};
        assert_ok(rig_submit(desk, PRODUCER_PRIMARY, RECORD_VENUE, &venue, sizeof venue));
        assert_ok(rig_submit(desk, PRODUCER_PRIMARY, RECORD_INSTRUMENT, &oil, sizeof oil));
        for (int i = 0; i < 2; i++)
            rig_order(desk, 0, "sc1901", TW_BUY, TW_OPEN, 1, 90);
        rig_lose_power(desk, desk->count);
        const recovery_findings *found = partition_recovery(desk->state);
        while ((found->down | found->inquiring) != 1u << EXCHANGE_INE)
            rig_poll(desk);

        assert_ok(rig_submit(desk, PRODUCER_VENUES + EXCHANGE_INE, RECORD_VENUE_CONNECTED, "", 0));
        if (forgets)
            from_plugin(desk, PLUGIN_REPORT, 0, (venue_report){.order_id = first_id + 2, .kind = VENUE_ACK});
        from_plugin(desk, PLUGIN_UP, 0, (venue_report){0});
        from_plugin(desk, PLUGIN_ARRIVED, first_id + 7, (venue_report){0}); /* of a cancel: it answers no question */
        from_plugin(desk, PLUGIN_ARRIVED, first_id, (venue_report){0});
        assert_int_equal(found->outcome, RECOVERY_WORKING);
        from_plugin(desk, PLUGIN_MISSING, first_id + 1, (venue_report){0});
        assert_int_equal(found->outcome, forgets ? RECOVERY_BLOCKED : RECOVERY_COMPLETE);
        assert_true(found->released == 1 && status_of(desk).working_orders == 1);
        rig_close(desk);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_findings_count_what_was_lost),
        cmocka_unit_test(a_log_that_lost_even_its_set_up_is_rebuilt),
        cmocka_unit_test(a_refused_logon_leaps_further),
        cmocka_unit_test(many_working_orders_are_confirmed_in_batches),
        cmocka_unit_test(the_questions_keep_to_the_pace),
        cmocka_unit_test(a_cancel_that_never_left_is_sent_again),
        cmocka_unit_test(cancel_on_disconnect_covers_adopted_orders),
        cmocka_unit_test(what_cannot_be_booked_holds_trading_until_it_is_accepted),
        cmocka_unit_test(a_lost_daily_reset_is_not_made_twice),
        cmocka_unit_test(a_plugin_settles_known_orders_and_blocks_on_a_forgotten_one),
        cmocka_unit_test(any_lost_tail_is_reconciled),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
