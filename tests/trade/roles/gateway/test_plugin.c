/* The plug-in driver: with the example plug-in against the simulator, and with one that misbehaves. */
#include <glob.h>
#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/cpu.h"
#include "floor.h"

static trading_floor market;
static desk *const first = &market.desks[0];

static venue_settings plugin_settings(void)
{
    venue_settings settings = venue_settings_default(3, EXCHANGE_SHFE);
    settings.protocol = VENUE_PLUGIN;
    return settings;
}

static void open_market(exchange_options options)
{
    venue_settings settings = plugin_settings();
    options.sessions = &settings;
    options.session_count = 1;
    floor_open(&market, options, EXAMPLE_PLUGIN);
}

static void the_example_trades_a_day_in_step(void **state)
{
    (void)state;
    open_market((exchange_options){.hold = true, .password = "a secret", .seed = 1, .disorder_percent = 20});
    floor_trade(&market, 300, 1, 0);
    floor_reconcile(&market);
    assert_true(exchange_read_record(market.exchange).fill_count > 100);
    assert_int_equal(first->alarms, 0);
    floor_close(&market);
}

static void failovers_lose_no_fill_and_double_no_order(void **state)
{
    (void)state;
    open_market((exchange_options){.hold = true});
    floor_trade(&market, 400, 2, 3);
    floor_reconcile(&market);
    assert_int_equal(first->alarms + first->senseless, 0);
    floor_close(&market);
}

static void after_a_failover_a_lost_order_expires_and_a_lost_cancel_goes_again(void **state)
{
    (void)state;
    open_market((exchange_options){.hold = true});
    uint64_t arrived = desk_send(first, "ru1901", TW_BUY, 1, 100, 0);
    floor_deliver(&market);
    first->mute = true;
    uint64_t lost = desk_send(first, "ru1901", TW_BUY, 1, 100, 0);
    desk_cancel(first, arrived);
    venue_driver *paused = first->driver; /* Its connection stays open. */
    first->driver = NULL;
    desk_fail_over(first, &market.driver);
    floor_settle(&market);
    driver_close(paused);
    assert_int_equal(first->orders[lost].expiries, 1);
    assert_int_equal(first->orders[arrived].cancels, 1);
    floor_reconcile(&market);
    assert_int_equal(exchange_read_record(market.exchange).order_count, 1);
    floor_close(&market);
}

static void a_flood_from_many_threads_loses_no_report(void **state)
{
    (void)state;
    venue_settings settings = plugin_settings();
    desk_open(first, &settings, &(driver_options){.plugin = FLOOD_PLUGIN, .plugin_options = "200000"});
    for (int64_t start_ns = 0; venue_count(first->machine).received < 200000; desk_be_patient(&start_ns)) {
        waiter sleep = {.deadline_ns = INT64_MAX};
        driver_wait(first->driver, &sleep);
        assert_true(sleep.deadline_ns == 0 || poll(sleep.fds, sleep.count, 60000) == 1);
        desk_poll(first);
    }
    assert_int_equal(first->senseless, 200000); /* Each reached the desk once, and none from an ended connection. */
    assert_int_equal(first->alarms, 0);
    desk_close(first);
}

static void its_threads_are_not_tied_to_a_pinned_gateways_core(void **state)
{
    (void)state;
    cpu_set_t before, cores;
    assert_ok(sched_getaffinity(0, sizeof before, &before) | sched_getaffinity(getppid(), sizeof cores, &cores));
    if (CPU_COUNT(&cores) < 2)
        skip();
    assert_ok(cpu_pin(sched_getcpu()));
    open_market((exchange_options){0});
    glob_t threads;
    assert_int_equal(glob("/proc/self/task/*", 0, NULL, &threads), 0);
    for (size_t i = 0; i < threads.gl_pathc; i++) {
        pid_t thread = (pid_t)strtol(strrchr(threads.gl_pathv[i], '/') + 1, NULL, 10);
        if (sched_getaffinity(thread, sizeof cores, &cores) == 0)
            assert_int_equal(CPU_COUNT(&cores) == 1, thread == getpid());
    }
    assert_true(threads.gl_pathc > 1);
    globfree(&threads);
    floor_close(&market);
    assert_ok(sched_setaffinity(0, sizeof before, &before));
}

static void what_cannot_be_loaded_is_named(void **state)
{
    (void)state;
    const struct {
        driver_options options;
        const char *error;
    } cases[] = {
        {{0}, "names no plug-in"},
        {{.plugin = "/nowhere/venue.so"}, "/nowhere/venue.so"},
        {{.plugin = test_file("text.so", "not a library", 13)}, "text.so"},
        {{.plugin = "libm.so.6"}, "does not define tw_venue_entry"},
        {{.plugin = FUTURE_PLUGIN}, "version 99 of venue.h"},
        {{.plugin = EXAMPLE_PLUGIN, .address = "no port"}, "did not open: it needs an address"},
    };
    venue_settings settings = plugin_settings();
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        venue_driver *driver;
        assert_true(driver_open(&settings, &cases[i].options, &driver) < 0);
        assert_error_has(cases[i].error);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_example_trades_a_day_in_step),
        cmocka_unit_test(failovers_lose_no_fill_and_double_no_order),
        cmocka_unit_test(after_a_failover_a_lost_order_expires_and_a_lost_cancel_goes_again),
        cmocka_unit_test(a_flood_from_many_threads_loses_no_report),
        cmocka_unit_test(its_threads_are_not_tied_to_a_pinned_gateways_core),
        cmocka_unit_test(what_cannot_be_loaded_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
