/* The venue machine and the FIX driver trade a day with an acceptor built on QuickFIX. */
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/random.h"
#include "trade/support/desk.h"

static struct {
    pid_t pid;
    int input;
    FILE *output;
    char address[32], totals[256];
    driver_options driver;
} peer;

static desk us;

static void wait_for_logon(void)
{
    for (int64_t start_ns = 0; !venue_logged_on(us.machine); desk_be_patient(&start_ns))
        desk_poll(&us);
}

static void start(venue_protocol protocol, const char *cut_every)
{
    const char *arguments[] = {QUICKFIX_ACCEPTOR,
                               test_shared("data/fix44/FIX44.xml"),
                               test_folder(),
                               protocol == VENUE_FIXT11 ? "FIXT.1.1" : "FIX.4.4",
                               cut_every,
                               "TW0:SHFE",
                               NULL};
    int in[2], out[2];
    assert_ok(pipe2(in, O_CLOEXEC) | pipe2(out, O_CLOEXEC));
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, in[0], STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, out[1], STDOUT_FILENO);
    assert_int_equal(posix_spawn(&peer.pid, arguments[0], &actions, NULL, (char **)arguments, environ), 0);
    posix_spawn_file_actions_destroy(&actions);
    close(in[0]);
    close(out[1]);
    peer.input = in[1];
    peer.output = fdopen(out[0], "r");
    char port[16];
    assert_non_null(fgets(port, sizeof port, peer.output));
    snprintf(peer.address, sizeof peer.address, "127.0.0.1:%ld", strtol(port, NULL, 10));
    peer.driver = (driver_options){.address = peer.address, .username = "member", .password = "a secret"};

    venue_settings settings = venue_settings_default(0, EXCHANGE_SHFE);
    settings.protocol = protocol;
    desk_open(&us, &settings, &peer.driver);
    wait_for_logon();
}

static long total(const char *name)
{
    const char *found = strstr(peer.totals, name);
    assert_non_null(found);
    return strtol(strchr(found, ':') + 1, NULL, 10);
}

static bool is_answered(const desk_order *order)
{
    return order->command.kind != VENUE_NEW || order->acks > 0 || order->expiries > 0;
}

static void wait_for_each_order(bool (*is_done)(const desk_order *))
{
    for (uint64_t id = 1; id < us.next_id; id++)
        for (int64_t start_ns = 0; !is_done(&us.orders[id]); desk_be_patient(&start_ns))
            desk_poll(&us);
}

/* Cancels what rests, stops the acceptor, and compares its totals with ours. */
static void finish(void)
{
    wait_for_each_order(is_answered);
    for (uint64_t id = 1, end = us.next_id; id < end; id++)
        if (!desk_is_finished(&us.orders[id]))
            desk_cancel(&us, id);
    wait_for_each_order(desk_is_finished);
    long orders = 0, fills = 0, lots = 0;
    for (const desk_order *order = us.orders; order < us.orders + us.next_id; order++) {
        assert_int_equal(order->value, order->filled_lots * order->command.price);
        assert_int_equal(order->acks + order->expiries, order->command.kind == VENUE_NEW);
        orders += order->acks;
        fills += order->trade_count;
        lots += order->filled_lots;
    }
    assert_string_equal(us.alarm, "");
    assert_int_equal(us.senseless, 0);
    desk_close(&us);

    int status;
    close(peer.input);
    assert_non_null(fgets(peer.totals, sizeof peer.totals, peer.output));
    fclose(peer.output);
    assert_true(waitpid(peer.pid, &status, 0) == peer.pid && status == 0);
    assert_int_equal(total("orders"), orders);
    assert_int_equal(total("fills"), fills);
    assert_int_equal(total("lots"), lots);
    assert_int_equal(total("rejects") + total("duplicates"), 0);
}

static void trade_a_day(venue_protocol protocol, int bursts)
{
    static const uint8_t flags[] = {0, 0, TW_HEDGE, TW_FAK, TW_FOK};
    random_source random = {protocol};
    start(protocol, "397");
    for (int burst = 1; burst <= bursts; burst++) {
        wait_for_logon();
        for (int i = 0; i < 20; i++) {
            us.mute |= burst % 25 == 0 && i == 10;
            uint64_t id = desk_send(&us, "ru1901", i % 2 ? TW_BUY : TW_SELL, 1 + (int32_t)random_below(&random, 5),
                                    12000 + 5 * (int64_t)random_below(&random, 50), flags[i % COUNT_OF(flags)]);
            if (random_percent(&random, 20))
                desk_cancel(&us, id);
        }
        if (us.mute)
            desk_fail_over(&us, &peer.driver);
        wait_for_each_order(is_answered);
    }
    finish();
    assert_true(total("cuts") > 0 && total("resent") > 0 && total("orders") == 20L * bursts);
}

static void trades_a_day_through_disconnects_with_fills_in_flight(void **state)
{
    (void)state;
    trade_a_day(VENUE_FIX44, 250);
}

static void logs_on_and_trades_over_fixt(void **state)
{
    (void)state;
    trade_a_day(VENUE_FIXT11, 50);
}

static void an_old_order_that_never_arrived_is_skipped(void **state)
{
    (void)state;
    start(VENUE_FIX44, "0");
    us.mute = true;
    uint64_t old = desk_send(&us, "ru1901", TW_BUY, 1, 100, 0);
    us.now.trading_ns += 60 * NS_PER_S;
    desk_send(&us, "ru1901", TW_BUY, 1, 100, 0);
    desk_cut(&us);
    wait_for_each_order(is_answered);
    assert_int_equal(us.orders[old].expiries, 1);
    finish();
    assert_true(total("orders") == 1 && total("resent") == 1);
}

/* This shows that the validation which the other tests pass is really on. */
static void the_peer_rejects_what_breaks_its_dictionary(void **state)
{
    (void)state;
    start(VENUE_FIX44, "0");
    uint64_t id = desk_send(&us, "", TW_BUY, 1, 100, 0);
    wait_for_each_order(desk_is_finished);
    assert_int_equal(us.orders[id].rejects, 1);
    assert_contains(us.alarm, "without a value");
    /* Only the dictionary knows that SessionRejectReason has no such value. */
    driver_encode(us.driver, &(venue_output){.stamp = {clock_wall_ns(), .seq = 3, .type = FIX_REJECT},
                                             .admin = {1, .reason = 77}});
    for (int64_t start_ns = 0; us.alarms < 2; desk_be_patient(&start_ns))
        desk_poll(&us);
    assert_contains(us.alarm, "out of range");
    desk_close(&us);
    close(peer.input);
    assert_int_equal(waitpid(peer.pid, NULL, 0), peer.pid);
    fclose(peer.output);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(trades_a_day_through_disconnects_with_fills_in_flight),
        cmocka_unit_test(logs_on_and_trades_over_fixt),
        cmocka_unit_test(an_old_order_that_never_arrived_is_skipped),
        cmocka_unit_test(the_peer_rejects_what_breaks_its_dictionary),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
