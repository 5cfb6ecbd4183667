/* The venue machine, the FIX driver and the exchange simulator, joined over loopback. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/random.h"
#include "floor.h"

static trading_floor market;
static desk *const first = &market.desks[0], *const second = &market.desks[1];

static void open_one(exchange_options options, venue_protocol protocol)
{
    venue_settings settings = venue_settings_default(7, EXCHANGE_SHFE);
    settings.protocol = protocol;
    options.sessions = &settings;
    options.session_count = 1;
    floor_open(&market, options, NULL);
}

static void open_two(bool hold, exchange_id other)
{
    venue_settings sessions[] = {venue_settings_default(0, EXCHANGE_SHFE), venue_settings_default(1, other)};
    floor_open(&market, (exchange_options){.sessions = sessions, .session_count = 2, .hold = hold}, NULL);
}

static int reconcile_and_close(void **state)
{
    (void)state;
    floor_reconcile(&market);
    floor_close(&market);
    return 0;
}

static uint64_t send_and_settle(desk *from, uint8_t side, int32_t lots, int64_t price, uint8_t flags)
{
    from->story[0] = '\0';
    uint64_t id =
        desk_send(from, from->settings.exchange == EXCHANGE_DCE ? "m1901" : "ru1901", side, lots, price, flags);
    floor_settle(&market);
    return id;
}

static void matches_by_price_then_time_and_both_sides_share_the_trade_id(void **state)
{
    (void)state;
    open_two(false, EXCHANGE_SHFE);
    const desk_order *worse = &first->orders[send_and_settle(first, TW_BUY, 2, 100, 0)];
    const desk_order *earlier = &first->orders[send_and_settle(first, TW_BUY, 2, 105, 0)];
    const desk_order *later = &first->orders[send_and_settle(first, TW_BUY, 2, 105, 0)];
    const desk_order *seller = &second->orders[send_and_settle(second, TW_SELL, 3, 100, 0)];
    assert_true(worse->filled_lots == 0 && earlier->filled_lots == 2 && later->filled_lots == 1);
    assert_int_equal(seller->value, 3 * 105 * TW_PRICE_SCALE);
    assert_string_equal(seller->trades[0], earlier->trades[0]);
    assert_string_equal(second->story, "ff"); /* a fill with no acknowledgement before it */
}

static void quotes_fill_resting_orders_as_far_as_their_size_goes(void **state)
{
    (void)state;
    open_one((exchange_options){0}, VENUE_FIX44);
    floor_quote(&market, "ru1901", 100, 110, 3);
    const desk_order *order = &first->orders[send_and_settle(first, TW_BUY, 9, 105, 0)];
    floor_quote(&market, "ru1901", 95, 100, 3);
    floor_settle(&market);
    assert_int_equal(order->value, 3 * 105 * TW_PRICE_SCALE);

    tw_tick tick = {.symbol = "ru1901",
                    .bid = TW_NO_PRICE,
                    .ask = TW_NO_PRICE,
                    .last = 105 * TW_PRICE_SCALE,
                    .volume = 10,
                    .upper_limit = TW_NO_PRICE,
                    .lower_limit = TW_NO_PRICE};
    exchange_quote(market.exchange, &tick, clock_wall_ns());
    tick.last = 100 * TW_PRICE_SCALE;
    tick.volume = 12;
    exchange_quote(market.exchange, &tick, clock_wall_ns());
    tick.volume = 100;
    tick.flags = TW_TICK_STALE;
    exchange_quote(market.exchange, &tick, clock_wall_ns());
    floor_settle(&market);
    assert_int_equal(order->filled_lots, 5); /* only the two lots that traded below its price */
}

static void each_exchange_reports_in_its_own_order(void **state)
{
    (void)state;
    open_two(false, EXCHANGE_DCE);
    floor_quote(&market, "ru1901", 100, 105, 3);
    floor_quote(&market, "m1901", 100, 105, 3);
    send_and_settle(first, TW_BUY, 5, 105, TW_FOK);
    assert_string_equal(first->story, "c");
    assert_int_equal(first->orders[send_and_settle(first, TW_BUY, 5, 105, TW_FAK)].cancelled_at_lots, 3);
    assert_string_equal(first->story, "cf");
    send_and_settle(second, TW_BUY, 5, 105, TW_FAK);
    assert_string_equal(second->story, "fc");

    send_and_settle(first, TW_SELL, 3, 100, TW_FOK);
    send_and_settle(second, TW_SELL, 3, 100, TW_FOK);
    assert_int_equal(venue_count(first->machine).received, 5);
    assert_int_equal(venue_count(second->machine).received, 3); /* DCE sends no "filled" status. */
}

static void refuses_bad_orders_and_late_cancels(void **state)
{
    (void)state;
    open_one((exchange_options){.password = "a secret"}, VENUE_FIXT11);
    floor_quote(&market, "ru1901", 100, 105, 3);
    desk_send(first, "m1901", TW_BUY, 1, 100, 0);
    desk_send(first, "nothing", TW_BUY, 1, 100, 0);
    desk_send(first, "ru1901", TW_BUY, 501, 100, 0);
    desk_send(first, "ru1901", TW_BUY, 1, 101, 0);
    desk_send(first, "ru1901", TW_BUY, 1, 205, 0);
    desk_cancel(first, desk_send(first, "ru1901", TW_BUY, 1, 105, 0));
    desk_cancel(first, desk_send(first, "ru1901", TW_BUY, 1, 95, 0));
    floor_settle(&market);
    assert_string_equal(first->story, "rrrrrfnac");
}

static void hold_mode_releases_one_session_at_a_time(void **state)
{
    (void)state;
    open_two(true, EXCHANGE_DCE);
    desk_send(second, "m1901", TW_BUY, 1, 100, 0);
    floor_deliver(&market);
    desk_send(first, "ru1901", TW_BUY, 1, 100, 0);
    floor_deliver(&market);
    assert_true(!first->story[0] && !second->story[0]);
    assert_true(exchange_release(market.exchange, clock_wall_ns()));
    floor_deliver(&market);
    assert_true(first->story[0] && !second->story[0]);
    assert_false(exchange_release(market.exchange, clock_wall_ns()));
    floor_deliver(&market);
    assert_string_equal(second->story, "a");
}

/* Polls a rival gateway until the exchange refuses it or lets it in. */
static bool rival_gets_in(desk *rival)
{
    rival->alarms = 0;
    for (int64_t start_ns = 0; !venue_logged_on(rival->machine) && rival->alarms == 0; desk_be_patient(&start_ns)) {
        exchange_poll(market.exchange, clock_wall_ns());
        desk_poll(rival);
    }
    return rival->alarms == 0;
}

static void only_a_valid_logon_replaces_a_connection(void **state)
{
    (void)state;
    open_one((exchange_options){.password = "right"}, VENUE_FIX44);
    send_and_settle(first, TW_BUY, 1, 100, 0);
    static desk stranger;
    desk_open(&stranger, &first->settings, &market.driver);
    assert_false(rival_gets_in(&stranger));
    assert_contains(stranger.alarm, "MsgSeqNum too low, expecting 3");
    desk_close(&stranger);
    venue_settings unknown = venue_settings_default(8, EXCHANGE_SHFE);
    desk_open(&stranger, &unknown, &market.driver);
    assert_false(rival_gets_in(&stranger));
    assert_contains(stranger.alarm, "no session has these comp ids");
    desk_close(&stranger);
    send_and_settle(first, TW_BUY, 1, 100, 0);

    venue_driver *paused = first->driver;
    first->driver = NULL;
    desk_fail_over(first, &(driver_options){.address = market.address, .password = "wrong"});
    assert_false(rival_gets_in(first));
    assert_contains(first->alarm, "wrong password");
    driver_message message;
    assert_int_equal(driver_poll(paused, &message), DRIVER_IDLE);
    assert_ok(venue_rescue(first->machine, &(record_venue_session){0}, first->now));
    desk_fail_over(first, &market.driver);
    assert_true(rival_gets_in(first));
    for (int64_t start_ns = 0; driver_poll(paused, &message) != DRIVER_DISCONNECTED;)
        desk_be_patient(&start_ns);
    assert_error_has("closed the connection");
    driver_close(paused);
}

static uint64_t digest_of_a_day(uint64_t seed, uint64_t fault_seed, unsigned disorder_percent)
{
    open_one((exchange_options){.hold = true, .seed = seed, .disorder_percent = disorder_percent}, VENUE_FIX44);
    floor_trade(&market, 400, seed, fault_seed);
    floor_reconcile(&market);
    exchange_record record = exchange_read_record(market.exchange);
    assert_true(record.fill_count > 100);
    assert_int_equal(first->alarms + first->senseless, 0);
    uint64_t digest = record.order_count;
    for (const exchange_fill *fill = record.fills; fill < record.fills + record.fill_count; fill++)
        digest = random_mix(digest + fill->order * 1000003 + (uint64_t)(fill->price + fill->lots + fill->trade_id[0]));
    floor_close(&market);
    return digest;
}

static void failovers_and_disorder_change_no_fill(void **state)
{
    (void)state;
    for (uint64_t seed = 1; seed <= 3; seed++) {
        uint64_t calm = digest_of_a_day(seed, 0, 0);
        assert_int_equal(digest_of_a_day(seed, seed, 0), calm);
        assert_int_equal(digest_of_a_day(seed, seed + 10, 40), calm);
    }
}

static void senseless_reports_reach_the_core_and_stay_out_of_the_record(void **state)
{
    (void)state;
    open_one((exchange_options){.seed = 5, .disorder_percent = 30, .nonsense_percent = 20}, VENUE_FIX44);
    floor_trade(&market, 200, 5, 6);
    assert_true(first->senseless > 20);
}

static void a_burst_beyond_the_window_arrives_whole(void **state)
{
    (void)state;
    open_one((exchange_options){.hold = true}, VENUE_FIX44);
    for (int i = 0; i < 3 * VENUE_IN_FLIGHT_MAX; i++)
        desk_send(first, "ru1901", TW_BUY, 1, 100, 0);
    floor_deliver(&market);
    assert_int_equal(exchange_read_record(market.exchange).order_count, 3 * VENUE_IN_FLIGHT_MAX);
    exchange_release(market.exchange, clock_wall_ns());
    desk_cut(first);
}

static void serves_sixty_four_sessions(void **state)
{
    (void)state;
    venue_settings sessions[FLOOR_DESKS_MAX];
    for (size_t i = 0; i < FLOOR_DESKS_MAX; i++) {
        sessions[i] = venue_settings_default(i, EXCHANGE_SHFE);
        sessions[i].max_working = 16;
    }
    floor_open(&market, (exchange_options){.sessions = sessions, .session_count = FLOOR_DESKS_MAX, .hold = true}, NULL);
    for (size_t i = 0; i < FLOOR_DESKS_MAX; i++)
        desk_send(&market.desks[i], "ru1901", i % 2 ? TW_BUY : TW_SELL, 1, 100, 0);
    floor_settle(&market);
    assert_int_equal(exchange_read_record(market.exchange).fill_count, FLOOR_DESKS_MAX);
}

static void counts_orders_that_come_twice(void **state)
{
    (void)state;
    open_one((exchange_options){0}, VENUE_FIX44);
    venue_command again = first->orders[send_and_settle(first, TW_BUY, 1, 100, 0)].command;
    venue_submit(first->machine, &again, first->now);
    again.order_id = first->next_id++;
    venue_submit(first->machine, &again, first->now);
    floor_settle(&market);
    assert_int_equal(exchange_read_record(market.exchange).duplicates, 2);
    assert_int_equal(first->orders[1].rejects, 0); /* The refusal of the copy does not release the original. */
    assert_int_equal(first->alarms, 1);
    floor_close(&market);
}

static void roll_the_day(void)
{
    exchange_end_day(market.exchange, clock_wall_ns());
    exchange_start_day(market.exchange);
    floor_settle(&market);
}

static void keeps_two_days_and_resends_the_one_that_just_ended(void **state)
{
    (void)state;
    open_one((exchange_options){0}, VENUE_FIX44);
    uint64_t oldest = 0;
    for (int day = 0; day < 5; day++) {
        floor_quote(&market, "ru1901", 100, 105, 0);
        uint64_t traded = send_and_settle(first, TW_BUY, 2, 105, 0);
        uint64_t cancelled = send_and_settle(first, TW_BUY, 1, 100, 0);
        uint64_t resting = send_and_settle(first, TW_BUY, 1, 95, 0);
        desk_cancel(first, cancelled);
        floor_settle(&market);
        exchange_record record = exchange_read_record(market.exchange);
        assert_int_equal(record.order_count, day ? 6 : 3);
        assert_int_equal(record.fills[record.fill_count - 1].order, record.order_count - 3);
        desk_cut(first);
        roll_the_day();
        assert_int_equal(first->orders[traded].filled_lots, 2);
        assert_int_equal(first->orders[cancelled].cancels + first->orders[resting].cancels, 2);
        oldest = day ? oldest : resting;
    }
    desk_cancel(first, oldest);
    floor_settle(&market);
    assert_int_equal(first->orders[oldest].cancel_rejects, 1);
    floor_close(&market);
}

static void rejects_orders_past_the_days_bound(void **state)
{
    (void)state;
    open_one((exchange_options){.orders_per_day = 2}, VENUE_FIX44);
    for (int day = 0; day < 3; day++) {
        for (unsigned count = 1; count <= 20; count++)
            assert_int_equal(first->orders[send_and_settle(first, TW_BUY, 1, 100, 0)].rejects, count > 2);
        roll_the_day();
        assert_int_equal(exchange_read_record(market.exchange).order_count, 2);
    }
    floor_close(&market);
}

static void a_sleeping_thread_is_woken_by_either_side(void **state)
{
    (void)state;
    open_one((exchange_options){0}, VENUE_FIX44);
    desk_send(first, "ru1901", TW_BUY, 1, 100, 0);
    for (int side = 0; side < 2; side++) {
        waiter sleep = {.deadline_ns = INT64_MAX};
        if (side == 0)
            exchange_wait(market.exchange, &sleep);
        else
            driver_wait(first->driver, &sleep);
        assert_int_equal(poll(sleep.fds, sleep.count, 60000), 1);
        exchange_poll(market.exchange, clock_wall_ns());
    }
}

static void bad_addresses_and_settings_are_named(void **state)
{
    (void)state;
    venue_settings settings = venue_settings_default(0, EXCHANGE_SHFE);
    venue_driver *driver;
    assert_int_equal(driver_open(&settings, &(driver_options){.address = "127.0.0.1"}, &driver), -EINVAL);
    assert_error_has("'127.0.0.1' is not host:port");
    assert_int_equal(driver_open(&settings, &(driver_options){.address = "127.0.0.1:1", .password = "a\001b"}, &driver),
                     -EINVAL);
    assert_error_has("password");

    open_one((exchange_options){0}, VENUE_FIX44);
    exchange_simulator *other;
    assert_int_equal(exchange_open(&(exchange_options){.address = market.address}, &other), -EADDRINUSE);
    assert_error_has(market.address);
    venue_settings twice[] = {settings, settings};
    assert_int_equal(exchange_open(&(exchange_options){.sessions = twice, .session_count = 2}, &other), -EINVAL);
    assert_error_has("two sessions go from TW0 to SHFE");
}

static void reopen_on_paper(const char *path)
{
    static const instrument contract = {.symbol = "ru1901", .exchange = EXCHANGE_SHFE};
    exchange_close(market.exchange);
    exchange_options options = {.address = market.address,
                                .instruments = &contract,
                                .instrument_count = 1,
                                .sessions = &first->settings,
                                .session_count = 1,
                                .keep_path = path};
    assert_ok(exchange_open(&options, &market.exchange));
}

static void on_paper_each_day_ends_once_and_months_leave_the_file_small(void **state)
{
    (void)state;
    char path[512];
    snprintf(path, sizeof path, "%s/paper", test_folder());
    open_one((exchange_options){.keep_path = path}, VENUE_FIX44);
    for (uint32_t day = 1; day <= 90; day++) {
        exchange_follow_day(market.exchange, day, clock_wall_ns());
        const desk_order *order = &first->orders[desk_send(first, "ru1901", TW_BUY, 2, 100, 0)];
        for (int64_t start_ns = 0; !order->acks; desk_be_patient(&start_ns))
            floor_poll(&market);
        reopen_on_paper(path);
        exchange_follow_day(market.exchange, day, clock_wall_ns());
        floor_quote(&market, "ru1901", 95, 100, 1);
        reopen_on_paper(path); /* The fill has reached nobody, and must come from the file. */
        exchange_follow_day(market.exchange, day + 1, clock_wall_ns());
        for (int64_t start_ns = 0; !desk_is_finished(order); desk_be_patient(&start_ns))
            floor_poll(&market);
        assert_true(order->filled_lots == 1 && order->cancels == 1);
        assert_int_equal(strtoul(order->trades[0], NULL, 10), day);
    }
    struct stat file;
    assert_true(stat(path, &file) == 0 && file.st_size < 4096);
    assert_int_equal(first->senseless, 0);
    floor_close(&market);
}

#define RECONCILED(test) cmocka_unit_test_teardown(test, reconcile_and_close)

int main(void)
{
    const struct CMUnitTest tests[] = {
        RECONCILED(matches_by_price_then_time_and_both_sides_share_the_trade_id),
        RECONCILED(quotes_fill_resting_orders_as_far_as_their_size_goes),
        RECONCILED(each_exchange_reports_in_its_own_order),
        RECONCILED(refuses_bad_orders_and_late_cancels),
        RECONCILED(hold_mode_releases_one_session_at_a_time),
        RECONCILED(only_a_valid_logon_replaces_a_connection),
        cmocka_unit_test(failovers_and_disorder_change_no_fill),
        RECONCILED(senseless_reports_reach_the_core_and_stay_out_of_the_record),
        RECONCILED(a_burst_beyond_the_window_arrives_whole),
        RECONCILED(serves_sixty_four_sessions),
        cmocka_unit_test(counts_orders_that_come_twice),
        cmocka_unit_test(keeps_two_days_and_resends_the_one_that_just_ended),
        cmocka_unit_test(rejects_orders_past_the_days_bound),
        cmocka_unit_test(on_paper_each_day_ends_once_and_months_leave_the_file_small),
        RECONCILED(a_sleeping_thread_is_woken_by_either_side),
        RECONCILED(bad_addresses_and_settings_are_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
