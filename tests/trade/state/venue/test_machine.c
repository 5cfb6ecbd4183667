/* The venue machine alone, on a fake clock, with the exchange's side written out. */
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "desk.h"
#include "trade/fix/wire.h"

static desk us;
static char said[4096];

/* Notes each output as TYPE SEQ, with * for PossDup, then the id, or the number that a session message carries. */
static void note_output(desk *self, const venue_output *output)
{
    (void)self;
    const fix_stamp *stamp = &output->stamp;
    size_t used = strlen(said);
    unsigned detail = stamp->type == FIX_NEW_ORDER || stamp->type == FIX_CANCEL ? (unsigned)output->command.order_id
                      : stamp->type == FIX_LOGON                                ? output->admin.reset
                                                                                : output->admin.number;
    if (stamp->type == VENUE_HANG_UP)
        snprintf(said + used, sizeof said - used, "bye ");
    else
        snprintf(said + used, sizeof said - used, "%c/%u%s:%u ", stamp->type, stamp->seq, stamp->poss_dup ? "*" : "",
                 detail);
}

#define assert_said(expected) (assert_string_equal(said, expected), said[0] = '\0')

static void hear(unsigned seq, char type, const char *fields)
{
    char text[512], data[WIRE_MAX];
    snprintf(text, sizeof text, "8=FIX.4.4|35=%c|49=SHFE|56=TW0|34=%u|52=<TIME>|%s", type, seq, fields);
    venue_receive(us.machine, data, wire_compose(data, text, us.now.wall_ns), us.now);
}

#define ORDER_1 "11=00000000000000000001|"
#define FILL ORDER_1 "150=F|17=t1|32=1|31=100|"
#define AGAIN "43=Y|122=<TIME-1>|"

static void log_on(unsigned seq)
{
    venue_connected(us.machine, us.now);
    hear(seq, FIX_LOGON, "98=0|108=30|");
    assert_true(venue_logged_on(us.machine));
}

static void start(venue_settings settings)
{
    desk_open(&us, &settings, NULL);
    us.on_output = note_output;
    log_on(1);
    assert_said("A/1:0 ");
}

static venue_settings defaults(void)
{
    return venue_settings_default(0, EXCHANGE_SHFE);
}

static int finish(void **state)
{
    (void)state;
    said[0] = '\0';
    desk_fail_over(&us, NULL);
    desk_close(&us);
    return 0;
}

static uint64_t buy(void)
{
    return desk_send(&us, "ru1901", TW_BUY, 2, 100, 0);
}

static void pass_trading_ms(int64_t ms)
{
    us.now.trading_ns += ms * NS_PER_MS;
    venue_advance(us.machine, us.now);
}

static void a_logout_with_a_gap_hides_no_fill(void **state)
{
    (void)state;
    start(defaults());
    buy();
    hear(3, FIX_LOGOUT, "58=maintenance|");
    assert_said("D/2:1 5/3:0 bye ");
    assert_contains(us.alarm, "logged out: maintenance");
    log_on(4);
    assert_said("A/4:0 2/5:2 ");
    hear(2, FIX_EXECUTION_REPORT, AGAIN FILL);
    hear(3, FIX_SEQUENCE_RESET, AGAIN "123=Y|36=4|");
    hear(2, FIX_EXECUTION_REPORT, AGAIN FILL);
    hear(5, FIX_HEARTBEAT, "");
    assert_string_equal(us.story, "f");
    assert_said("");
}

static void no_number_is_skipped_after_a_gap_fill(void **state)
{
    (void)state;
    start(defaults());
    for (unsigned seq = 2; seq <= 78; seq++)
        hear(seq, FIX_TEST_REQUEST, "112=x|");
    said[0] = '\0';
    log_on(79);
    hear(80, FIX_RESEND_REQUEST, "7=78|16=0|");
    buy();
    assert_said("A/79:0 4/78*:80 D/80:1 ");
}

static void an_unsent_order_past_its_age_is_released(void **state)
{
    (void)state;
    start(defaults());
    venue_disconnected(us.machine);
    buy();
    assert_int_equal(venue_next_due(us.machine).trading_ns, us.now.trading_ns + 5 * NS_PER_S + 1);
    pass_trading_ms(5000);
    buy();
    assert_string_equal(us.story, "");
    us.now.trading_ns++;
    log_on(2);
    assert_int_equal(us.orders[1].expiries, 1);
    assert_said("A/2:0 D/3:2 ");
}

static void a_sent_order_stays_frozen_until_its_fate_is_known(void **state)
{
    (void)state;
    start(defaults());
    uint64_t arrived = buy(), lost = buy();
    desk_cancel(&us, arrived);
    desk_cancel(&us, lost);
    buy();
    pass_trading_ms(4000);
    buy();
    venue_disconnected(us.machine);
    pass_trading_ms(4000);
    log_on(2);
    assert_said("D/2:1 D/3:2 F/4:1 F/5:2 D/6:5 D/7:6 A/8:0 ");
    assert_string_equal(us.story, "");

    /* One gap fill covers both old orders and the cancels between them. The cancel that still matters goes anew. */
    hear(3, FIX_RESEND_REQUEST, "7=3|16=0|");
    assert_said("4/3*:7 D/7*:6 4/8*:9 F/9:1 ");
    assert_true(us.orders[arrived].expiries == 0 && us.orders[lost].expiries == 1 && us.orders[5].expiries == 1);
    assert_int_equal(venue_count(us.machine).sent, 3);

    /* Order 6 may be in the venue's hands by now, so a second request proves nothing about it. */
    pass_trading_ms(9000);
    hear(4, FIX_RESEND_REQUEST, "7=3|16=7|");
    assert_said("4/3*:7 D/7*:6 ");
    assert_string_equal(us.story, "ee");
}

static void an_answered_order_is_neither_resent_nor_expired(void **state)
{
    (void)state;
    start(defaults());
    buy();
    buy();
    hear(2, FIX_EXECUTION_REPORT, FILL);
    pass_trading_ms(9000);
    log_on(3);
    hear(4, FIX_RESEND_REQUEST, "7=2|16=0|");
    assert_said("D/2:1 D/3:2 A/4:0 4/2*:3 D/3*:2 4/4*:5 ");
    assert_contains(us.alarm, "asks again for message 2");
    hear(5, FIX_REJECT, "45=3|58=seen it|");
    assert_string_equal(us.story, "f");
}

static void the_pace_holds_in_every_second_and_cancels_go_first(void **state)
{
    (void)state;
    venue_settings settings = defaults();
    settings.pace_per_s = 2;
    start(settings);
    buy();
    pass_trading_ms(900);
    buy();
    buy();
    buy();
    desk_cancel(&us, 1);
    assert_said("D/2:1 D/3:2 ");
    assert_int_equal(venue_next_due(us.machine).trading_ns, us.now.trading_ns + 100 * NS_PER_MS);
    desk_fail_over(&us, NULL);
    pass_trading_ms(100);
    assert_said("F/4:1 ");
    pass_trading_ms(899);
    assert_said("");
    pass_trading_ms(101);
    assert_said("D/5:3 D/6:4 ");
    assert_int_equal(venue_next_due(us.machine).trading_ns, INT64_MAX);
}

static void a_full_queue_refuses_orders_and_takes_cancels(void **state)
{
    (void)state;
    venue_settings settings = defaults();
    settings.max_waiting = 3;
    start(settings);
    buy();
    venue_disconnected(us.machine);
    for (int i = 0; i < 3; i++)
        buy();
    assert_false(venue_has_room(us.machine));
    assert_int_equal(us.orders[buy()].expiries, 1);
    desk_cancel(&us, 1);
    desk_cancel(&us, 3); /* It never left, so it is cancelled here. */
    assert_string_equal(us.story, "ec");
    assert_int_equal(venue_count(us.machine).waiting, 3);
    log_on(2);
    assert_said("D/2:1 A/3:0 D/4:2 D/5:4 F/6:1 ");
}

static void a_rejected_message_releases_only_its_own_order(void **state)
{
    (void)state;
    start(defaults());
    buy();
    buy();
    desk_cancel(&us, 1);
    hear(2, FIX_REJECT, "45=3|58=no such account|");
    assert_contains(us.alarm, "TW0 to SHFE: the exchange rejected our message 3: no such account");
    hear(3, FIX_BUSINESS_REJECT, "379=00000000000000000003|372=F|380=0|");
    assert_true(us.orders[2].rejects == 1 && us.orders[1].rejects == 0 && us.orders[1].cancel_rejects == 1);
}

static void a_fill_with_a_bad_time_is_asked_for_again(void **state)
{
    (void)state;
    start(defaults());
    buy();
    hear(2, FIX_EXECUTION_REPORT, "52=<TIME-200>|" FILL);
    hear(3, FIX_LOGOUT, "");
    log_on(4);
    assert_said("D/2:1 5/3:0 bye A/4:0 2/5:2 ");
    hear(2, FIX_EXECUTION_REPORT, AGAIN FILL);
    assert_string_equal(us.story, "f");
}

static void silence_brings_a_heartbeat_a_test_and_a_hang_up(void **state)
{
    (void)state;
    start(defaults());
    const int64_t start_ns = us.now.wall_ns, due_s[] = {30, 36, 72};
    for (size_t i = 0; i < COUNT_OF(due_s); i++) {
        us.now.wall_ns = venue_next_due(us.machine).wall_ns;
        assert_int_equal(us.now.wall_ns - start_ns, due_s[i] * NS_PER_S);
        venue_advance(us.machine, us.now);
    }
    assert_said("0/2:0 1/3:0 bye ");
    assert_int_equal(venue_next_due(us.machine).wall_ns, INT64_MAX);
}

static void a_gap_that_stays_open_is_asked_for_again(void **state)
{
    (void)state;
    start(defaults());
    hear(3, FIX_HEARTBEAT, "");
    us.now.wall_ns += 30 * NS_PER_S;
    hear(4, FIX_HEARTBEAT, "");
    venue_advance(us.machine, us.now);
    assert_said("2/2:2 2/3:2 ");
}

static void the_day_roll_ends_what_waits_and_may_reset_the_numbers(void **state)
{
    (void)state;
    venue_settings settings = defaults();
    settings.reset_daily = true;
    settings.pace_per_s = 1;
    start(settings);
    buy();
    buy();
    venue_roll_day(us.machine, us.now);
    hear(2, FIX_LOGOUT, "");
    assert_int_equal(us.orders[2].expiries, 1);
    venue_connected(us.machine, us.now); /* This Logon is lost. */
    venue_connected(us.machine, us.now);
    hear(1, FIX_LOGON, "98=0|108=30|141=Y|");
    pass_trading_ms(1000);
    buy();
    log_on(2);
    assert_said("D/2:1 5/3:0 bye A/1:1 A/1:1 D/2:3 A/3:0 ");
    assert_int_equal(us.alarms, 0);
}

static void a_refused_logon_says_why(void **state)
{
    (void)state;
    start(defaults());
    venue_connected(us.machine, us.now);
    hear(1, FIX_LOGON, "98=0|108=30|");
    assert_contains(us.alarm, "MsgSeqNum too low, expecting 2 but received 1");
    assert_ok(venue_rescue(us.machine, &(record_venue_session){0}, us.now));
    venue_connected(us.machine, us.now);
    hear(2, FIX_LOGOUT, "58=wrong password|");
    assert_contains(us.alarm, "wrong password");
    assert_ok(venue_rescue(us.machine, &(record_venue_session){0}, us.now));
    venue_connected(us.machine, us.now);
    us.now.wall_ns += 10 * NS_PER_S;
    venue_advance(us.machine, us.now);
    assert_contains(us.alarm, "no Logon came");
    assert_said("A/2:0 5/3:0 bye A/4:0 bye A/5:0 bye ");
    log_on(2); /* The refusal did not use up its number. */
}

static void bad_settings_and_snapshots_are_refused(void **state)
{
    (void)state;
    venue_settings settings = defaults();
    settings.sender[1] = '\001';
    assert_int_equal(venue_settings_check(&settings), -EINVAL);
    assert_error_has("sender's comp id");
    settings = defaults();
    settings.pace_per_s = VENUE_PACE_MAX + 1;
    assert_int_equal(venue_settings_check(&settings), -EINVAL);
    assert_error_has("from 0 to 100000, not 100001");

    start(defaults());
    buy();
    hear(5, FIX_HEARTBEAT, "");
    char bytes[1024];
    size_t size = venue_save_size(us.machine);
    assert_true(size <= sizeof bytes);
    venue_save(us.machine, bytes);
    venue_machine *loaded;
    for (size_t cut = 0; cut < size; cut++)
        assert_int_equal(venue_load(bytes, cut, &(venue_hooks){0}, &loaded), -EBADMSG);
    bytes[0] = 3;
    assert_int_equal(venue_load(bytes, size, &(venue_hooks){0}, &loaded), -EPROTO);
    assert_error_has("version 3");
}

#define CASE(test) cmocka_unit_test_teardown(test, finish)

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(a_logout_with_a_gap_hides_no_fill),
        CASE(no_number_is_skipped_after_a_gap_fill),
        CASE(an_unsent_order_past_its_age_is_released),
        CASE(a_sent_order_stays_frozen_until_its_fate_is_known),
        CASE(an_answered_order_is_neither_resent_nor_expired),
        CASE(the_pace_holds_in_every_second_and_cancels_go_first),
        CASE(a_full_queue_refuses_orders_and_takes_cancels),
        CASE(a_rejected_message_releases_only_its_own_order),
        CASE(a_fill_with_a_bad_time_is_asked_for_again),
        CASE(silence_brings_a_heartbeat_a_test_and_a_hang_up),
        CASE(a_gap_that_stays_open_is_asked_for_again),
        CASE(the_day_roll_ends_what_waits_and_may_reset_the_numbers),
        CASE(a_refused_logon_says_why),
        CASE(bad_settings_and_snapshots_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
