/* A partition against an exchange whose side is written out: corrections, sessions in trouble, orders of unknown fate.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "rig.h"
#include "trade/fix/wire.h"
#include "trade/schema/plugin_message.h"

enum { VENUE = PRODUCER_VENUES + EXCHANGE_SHFE, CASH = 1000000000 };

#define ID(n) "0000000001000000000" #n
#define ORDER(n) "11=" ID(n) "|"
#define AGAIN "43=Y|122=<TIME-1>|"
#define UNKNOWN "150=I|39=8|103=5|"

/* The twin is loaded from a snapshot after every record, so nothing may live outside one. */
static partition_state *state, *twin;
static int64_t now_ns;
static uint64_t sequence, requests;
static unsigned their_seq, busts;
static char said[8192];

/* Notes each output as its type, with the counter of its order's id, or * for a Logon that resets. */
static void note_output(void *context, uint8_t exchange, uint64_t generation, uint64_t number,
                        const venue_output *output)
{
    (void)context, (void)exchange, (void)generation, (void)number;
    size_t used = strlen(said);
    uint8_t type = output->stamp.type;
    if (type == FIX_NEW_ORDER || type == FIX_CANCEL || type == FIX_STATUS_REQUEST)
        snprintf(said + used, sizeof said - used, "%c%u ", type, (unsigned)venue_id_counter(output->command.order_id));
    else if (type == VENUE_HANG_UP)
        snprintf(said + used, sizeof said - used, "bye ");
    else
        snprintf(said + used, sizeof said - used, "%c%s ", type, type == FIX_LOGON && output->admin.reset ? "*" : "");
}

static void note_report(void *context, uint32_t account, const tw_report *report)
{
    (void)context, (void)account;
    busts += report->kind == TW_REPORT_BUST;
}

#define assert_said(expected) (assert_string_equal(said, expected), said[0] = '\0')

static int submit(unsigned producer, unsigned type, const void *data, size_t length)
{
    struct {
        bus_record head;
        char data[WIRE_MAX];
    } record = {.head = {.epoch = 1 + (type == BUS_TYPE_EPOCH),
                         .length = (uint16_t)length,
                         .producer = (uint16_t)producer,
                         .type = (uint16_t)type,
                         .version = RECORD_VERSION,
                         .sequence = sequence + 1,
                         .time_ns = now_ns,
                         .number = producer == PRODUCER_ACCOUNTS ? ++requests : sequence + 1}};
    sequence++;
    memcpy(record.data, data, length);
    int result = partition_apply(state, &record.head);
    assert_int_equal(partition_apply(twin, &record.head), result);
    rig_snapshot ours = rig_save(state), its = rig_save(twin);
    assert_int_equal(ours.size, its.size);
    assert_memory_equal(ours.bytes, its.bytes, ours.size);
    assert_ok(rig_load(twin, ours));
    free(ours.bytes);
    free(its.bytes);
    return result;
}

#define SUBMIT(type, record) assert_ok(submit(PRODUCER_PRIMARY, type, &(record), sizeof(record)))

static const venue_machine *machine(void)
{
    return partition_venue(state, EXCHANGE_SHFE);
}

static void hear(char type, const char *fields)
{
    char text[512], data[WIRE_MAX];
    snprintf(text, sizeof text, "8=FIX.4.4|35=%c|49=SHFE|56=TW0|34=%u|52=<TIME>|%s", type, their_seq++, fields);
    assert_ok(submit(VENUE, RECORD_VENUE_MESSAGE, data, wire_compose(data, text, now_ns)));
}

static void reconnect(void)
{
    assert_ok(submit(VENUE, RECORD_VENUE_GRANT, "", 0));
    assert_ok(submit(VENUE, RECORD_VENUE_CONNECTED, "", 0));
}

static void log_on(unsigned seq, bool resets)
{
    reconnect();
    their_seq = seq;
    hear(FIX_LOGON, resets ? "98=0|108=30|141=Y|" : "98=0|108=30|");
}

/* Fires each timer when it is due, as a primary does. */
static void pass_ms(int64_t ms)
{
    int64_t end_ns = now_ns + ms * NS_PER_MS;
    record_venue_timer timer = {.exchange = EXCHANGE_SHFE};
    for (int64_t due_ns; (due_ns = venue_next_due(machine()).wall_ns) <= end_ns;) {
        now_ns = MAX(now_ns, due_ns);
        SUBMIT(RECORD_VENUE_TIMER, timer);
        assert_true(venue_next_due(machine()).wall_ns > now_ns);
    }
    now_ns = end_ns;
}

static venue_settings defaults(void)
{
    venue_settings settings = venue_settings_default(0, EXCHANGE_SHFE);
    settings.heartbeat_s = 3600;
    settings.max_working = settings.max_waiting = 64;
    return settings;
}

static void set_up(rules_id rules, venue_settings settings, bool follows_wall)
{
    partition_reset(state);
    partition_reset(twin);
    now_ns = 1539306000 * NS_PER_S;
    sequence = requests = busts = 0;
    core_capacity capacity = {.accounts = 1, .instruments = 1, .holdings = 4, .orders = 64, .fills = 256};
    record_clock_source clock = {.is_wall = follows_wall};
    record_rules newer = {.rules = rules};
    instrument rubber = {.symbol = "ru1901", .exchange = EXCHANGE_SHFE, .multiplier = 10, .price_tick = TW_PRICE_SCALE};
    record_account account = {.id = "A", .cash = CASH};
    record_mark mark = {"ru1901", 100 * TW_PRICE_SCALE, 110 * TW_PRICE_SCALE, 90 * TW_PRICE_SCALE,
                        .pre_settle = 100 * TW_PRICE_SCALE};
    SUBMIT(RECORD_CAPACITY, capacity);
    SUBMIT(RECORD_CLOCK_SOURCE, clock);
    SUBMIT(RECORD_VENUE, settings);
    SUBMIT(RECORD_INSTRUMENT, rubber);
    SUBMIT(RECORD_ACCOUNT, account);
    SUBMIT(RECORD_MARK, mark);
    if (rules != RULES_0_1)
        SUBMIT(RECORD_RULES, newer);
    said[0] = '\0';
}

static void start_under(rules_id rules)
{
    set_up(rules, defaults(), true);
    log_on(1, false);
    assert_said("A ");
}

static void start(void)
{
    start_under(RULES_NEWEST);
}

static void place(uint8_t side, uint8_t offset, int32_t lots, int64_t price)
{
    order_request order = {
        .symbol = "ru1901", .price = price * TW_PRICE_SCALE, .lots = lots, .side = side, .offset = offset};
    assert_ok(submit(PRODUCER_ACCOUNTS, RECORD_ORDER, &order, sizeof order));
}

static void buy(void)
{
    place(TW_BUY, TW_OPEN, 10, 100);
}

static void cancel(uint64_t request)
{
    assert_ok(submit(PRODUCER_ACCOUNTS, RECORD_CANCEL, &(cancel_request){request}, sizeof(cancel_request)));
}

static void start_with_a_resting_order(void)
{
    start();
    buy();
    hear('8', ORDER(1) "150=0|");
    assert_said("D1 ");
}

static int rescue(record_venue_session record)
{
    record.exchange = EXCHANGE_SHFE;
    return submit(PRODUCER_PRIMARY, RECORD_VENUE_SESSION, &record, sizeof record);
}

static tw_report order(uint64_t counter)
{
    tw_report report;
    assert_true(core_find_order(partition_core(state), UINT64_C(1) << VENUE_ID_COUNTER_BITS | counter, &report));
    return report;
}

static int32_t held(void)
{
    return core_position(partition_core(state), 0, "ru1901").long_today;
}

static const char *problem(problem_id id)
{
    static problem_list list;
    partition_find_problems(state, &(partition_surroundings){.wall_ns = now_ns}, &list);
    return list.texts[id];
}

static void assert_well(void)
{
    assert_string_equal(problem(PROBLEM_ALARM), "");
    assert_string_equal(problem(PROBLEM_SESSION), "");
    assert_string_equal(problem(PROBLEM_ORDERS_IN_DOUBT), "");
}

static void busts_and_corrections_are_booked_in_every_spelling(void **unused)
{
    (void)unused;
    const struct {
        const char *fill, *then;
        int32_t lots;
    } cases[] = {
        {"150=F|17=e1|", "150=H|17=e2|19=e1|", 0},
        {"150=F|17=e1|527=t|", "150=H|17=e2|19=e1|", 0},
        {"150=F|17=e1|527=t|", "150=H|17=e2|527=t|32=10|31=100|", 0},
        {"150=F|17=e1|527=t|", "150=H|17=e2|19=e1|527=u|", 0},
        {"150=F|17=e1|", "150=H|17=e1|", 0},
        {"150=2|20=0|17=e1|", "150=2|20=1|17=e2|19=e1|32=10|31=100|", 0},
        {"150=2|17=e1|", "150=1|20=1|17=e2|19=e1|32=10|31=100|", 0},
        {"150=F|17=e1|", "150=F|20=1|17=e2|19=e1|32=0|31=0|", 0},
        {"150=2|17=e1|", "150=0|20=1|17=e2|19=e1|32=10|31=100|", 0},
        {"150=F|17=e1|", "150=G|17=e2|19=e1|32=7|31=99|", 7},
        {"150=F|17=e1|527=t|", "150=G|17=e2|527=t|32=7|31=99|", 7},
        {"150=2|17=e1|", "150=1|20=2|17=e2|19=e1|32=7|31=99|", 7},
        {"150=2|17=e1|", "150=2|20=2|17=e2|19=e1|32=10|31=99|", 10},
        {"150=F|17=e1|", "150=F|20=2|17=e1|32=7|31=99|", 7},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char fill[128], then[128];
        snprintf(fill, sizeof fill, ORDER(1) "%s32=10|31=100|", cases[i].fill);
        snprintf(then, sizeof then, ORDER(1) "%s", cases[i].then);
        start();
        buy();
        for (int copy = 0; copy < 2; copy++) {
            hear('8', fill);
            hear('8', then);
        }
        assert_int_equal(held(), cases[i].lots);
        assert_int_equal(busts, 1);
        assert_well();
    }
}

static void corrections_follow_one_another(void **unused)
{
    (void)unused;
    start();
    buy();
    hear('8', ORDER(1) "150=F|17=e1|32=10|31=100|");
    hear('8', ORDER(1) "150=G|17=e1|32=9|31=100|");
    hear('8', ORDER(1) "150=G|17=e1|32=8|31=100|");
    assert_int_equal(held(), 8);
    hear('8', ORDER(1) "150=G|17=e2|19=e1|32=6|31=100|");
    hear('8', ORDER(1) "150=2|20=3|17=e9|39=2|14=6|32=6|31=100|");
    assert_int_equal(held(), 6);
    hear('8', ORDER(1) "150=H|17=e3|19=e2|");
    assert_int_equal(held(), 0);
    assert_well();
    hear('8', ORDER(1) "150=H|17=e4|19=never|");
    assert_contains(problem(PROBLEM_ALARM), "may differ");
}

static void a_bust_cancels_the_close_that_it_uncovers(void **unused)
{
    (void)unused;
    start();
    buy();
    hear('8', ORDER(1) "150=F|17=e1|32=10|31=100|");
    place(TW_SELL, TW_CLOSE_TODAY, 10, 105);
    hear('8', ORDER(1) "150=H|17=e2|19=e1|");
    assert_said("D1 D2 F2 ");
}

static void a_recovery_books_the_bust_that_it_missed(void **unused)
{
    (void)unused;
    start_with_a_resting_order();
    bus_epoch epoch = {.flags = BUS_EPOCH_RECOVERED};
    SUBMIT(BUS_TYPE_EPOCH, epoch);
    log_on(5, false);
    their_seq = 2;
    hear('8', AGAIN ORDER(1) "150=0|");
    hear('8', AGAIN ORDER(1) "150=F|17=e1|527=t|32=4|31=100|");
    assert_int_equal(held(), 4);
    hear('8', AGAIN ORDER(1) "150=H|17=e2|19=e1|");
    assert_int_equal(held(), 0);
    assert_int_equal(partition_recovery(state)->unbooked, 0);
}

static void start_a_recovery(void)
{
    start_with_a_resting_order();
    bus_epoch epoch = {.flags = BUS_EPOCH_RECOVERED};
    SUBMIT(BUS_TYPE_EPOCH, epoch);
    log_on(4, false);
    their_seq = 2;
}

static void a_recovery_notices_that_reports_are_not_resent(void **unused)
{
    (void)unused;
    start_a_recovery();
    hear('4', AGAIN "123=Y|36=5|");
    assert_int_equal(partition_recovery(state)->unbooked, 1);
    assert_contains(problem(PROBLEM_ALARM), "does not send its reports again");
    assert_ok(submit(PRODUCER_PRIMARY, RECORD_RECOVERY_ACCEPTED, "", 0));
    pass_ms(6000);
    assert_contains(problem(PROBLEM_ORDERS_IN_DOUBT), "does not answer");
}

static void an_adopted_close_of_unknown_age_is_a_doubt(void **unused)
{
    (void)unused;
    for (int has_codes = 0; has_codes < 2; has_codes++) {
        start_a_recovery();
        hear('8', AGAIN ORDER(1) "150=0|");
        hear('8', has_codes ? AGAIN ORDER(2) "150=0|1=A|55=ru1901|54=2|38=1|44=100|77=C|58=11|"
                            : AGAIN ORDER(2) "150=0|1=A|55=ru1901|54=2|38=1|44=100|77=C|");
        assert_int_equal(partition_recovery(state)->adopted, 1);
        assert_int_equal(strstr(problem(PROBLEM_ALARM), "a close was adopted") == NULL, has_codes);
    }
}

static void fills_recovered_into_a_day_that_is_over_are_a_doubt(void **unused)
{
    (void)unused;
    start_with_a_resting_order();
    record_settings live = {.day_source = DAYS_BY_WALL};
    record_mark mark = {"ru1901", 100 * TW_PRICE_SCALE, TW_NO_PRICE, TW_NO_PRICE, TW_NO_PRICE, .trading_day = 20181012};
    SUBMIT(RECORD_MARK, mark);
    SUBMIT(RECORD_SETTINGS, live);
    now_ns += 13 * 3600 * NS_PER_S;
    bus_epoch epoch = {.flags = BUS_EPOCH_RECOVERED};
    SUBMIT(BUS_TYPE_EPOCH, epoch);
    log_on(4, false);
    their_seq = 2;
    hear('8', AGAIN ORDER(1) "150=0|");
    hear('8', AGAIN ORDER(1) "150=F|17=e1|32=10|31=100|");
    assert_ok(submit(PRODUCER_PRIMARY, RECORD_RECOVERY_ACCEPTED, "", 0));
    assert_contains(problem(PROBLEM_ALARM), "may be the next day's");
}

static void a_message_that_never_comes_is_a_problem(void **unused)
{
    (void)unused;
    start_with_a_resting_order();
    their_seq = 4;
    hear('8', ORDER(1) "150=F|17=e1|32=10|31=100|");
    pass_ms(9000);
    assert_well();
    log_on(5, false);
    pass_ms(2000);
    assert_contains(problem(PROBLEM_SESSION), "SHFE --next-in 4");
    assert_ok(rescue((record_venue_session){.next_in = 4}));
    assert_string_equal(problem(PROBLEM_SESSION), "");
    assert_contains(problem(PROBLEM_ALARM), "skipped the exchange's messages 3 to 3");
}

static void a_reset_after_a_settlement_loses_no_cancel_and_hides_no_loss(void **unused)
{
    (void)unused;
    for (int has_order = 0; has_order < 2; has_order++) {
        venue_settings settings = defaults();
        settings.reset_daily = true;
        set_up(RULES_NEWEST, settings, true);
        log_on(1, false);
        buy();
        hear('8', has_order ? ORDER(1) "150=0|" : ORDER(1) "150=C|14=0|");
        record_settle settle = {20181015, SETTLE_AT_LAST_PRICE};
        SUBMIT(RECORD_SETTLE, settle);
        log_on(1, true);
        assert_said(has_order ? "A D1 5 A* F1 " : "A D1 5 A* ");
        assert_int_equal(strstr(problem(PROBLEM_ALARM), "may have traded") != NULL, has_order);
    }
}

static void an_order_whose_fill_is_refused_is_asked_about(void **unused)
{
    (void)unused;
    start_with_a_resting_order();
    hear('8', ORDER(1) "150=F|17=e1|32=11|31=100|");
    pass_ms(1);
    assert_said("H1 ");
}

static void an_old_log_reads_as_it_did(void **unused)
{
    (void)unused;
    start_under(RULES_0_1);
    buy();
    buy();
    hear('8', ORDER(2) "150=F|17=e1|32=2|31=100|");
    hear('8', ORDER(2) "150=F|20=1|17=e2|19=e1|32=2|31=100|");
    hear('8', ORDER(2) "150=H|17=e3|19=e1|");
    hear('8', ORDER(2) "41=0|150=F|17=e4|32=1|31=100|");
    hear('j', "45=2|372=D|380=0|");
    pass_ms(20000);
    assert_int_equal(held(), 4);
    assert_int_equal(order(1).state, TW_SENT);
    log_on(1, false);
    reconnect();
    assert_said("D1 D2 A 5 bye A ");
    assert_well();
}

static void what_may_have_lost_a_report_is_a_doubt(void **unused)
{
    (void)unused;
    const struct {
        char type;
        const char *fields, *cause;
    } cases[] = {
        {'8', ORDER(1) "150=F|17=e|32=x|31=100|", "cannot be booked"},
        {'8', ORDER(1) "150=G|17=e|19=d|", "cannot be booked"},
        {'4', "36=9|", "gave up its messages 3 to 8"},
        {'A', "98=0|108=30|141=Y|", "reset the sequence numbers"},
        {'2', "7=2|16=0|", "which it has answered"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        start_with_a_resting_order();
        their_seq = cases[i].type == FIX_LOGON ? 1 : their_seq;
        hear(cases[i].type, cases[i].fields);
        pass_ms(200);
        assert_contains(problem(PROBLEM_ALARM), cases[i].cause);
        assert_contains(said, "H1 ");
    }
}

static void an_orig_cl_ord_id_that_is_not_ours_is_ignored(void **unused)
{
    (void)unused;
    start();
    buy();
    hear('8', ORDER(1) "41=0|150=F|17=e1|32=3|31=100|");
    hear('8', ORDER(1) "41=NONE|150=F|17=e2|32=3|31=100|");
    assert_int_equal(held(), 6);
    cancel(1);
    hear('8', ORDER(2) "41=" ID(1) "|150=8|103=99|");
    assert_int_equal(order(1).open_lots, 4);
    cancel(1);
    hear('8', ORDER(3) "41=0|150=4|14=6|");
    assert_int_equal(order(1).state, TW_CANCELLED);
    assert_well();
}

static void a_peer_that_starts_again_stops_the_session(void **unused)
{
    (void)unused;
    start_with_a_resting_order();
    log_on(1, false);
    assert_said("A 5 bye ");
    pass_ms(100000);
    reconnect();
    assert_said("bye ");
    assert_contains(problem(PROBLEM_SESSION), "expecting 3 but received 1");
    assert_contains(problem(PROBLEM_SESSION), "admin session CLUSTER.ini SHFE --reset");

    /* An operator's tries use up its numbers, until they no longer show. */
    assert_ok(rescue((record_venue_session){0}));
    assert_contains(partition_result(state), "had stopped");
    log_on(3, false);
    hear('2', "7=2|16=0|");
    assert_said("A 5 ");
    assert_int_equal(venue_connect_at(machine()), INT64_MAX);

    assert_ok(rescue((record_venue_session){.flags = SESSION_RESET}));
    log_on(1, true);
    assert_contains(problem(PROBLEM_ORDERS_IN_DOUBT), "being asked");
    pass_ms(200);
    assert_said("bye A* H1 ");
    hear('8', ORDER(1) "790=2|150=I|39=0|14=0|");
    assert_string_equal(problem(PROBLEM_ORDERS_IN_DOUBT), "");
    assert_string_equal(problem(PROBLEM_SESSION), "");
    assert_contains(problem(PROBLEM_ALARM), "reports may be lost");
}

static void a_restart_that_the_peers_number_hides_is_noticed(void **unused)
{
    (void)unused;
    start_with_a_resting_order();
    log_on(3, false);
    hear('2', "7=1|16=0|");
    assert_contains(problem(PROBLEM_SESSION), "asks for our messages from 1");
    assert_ok(rescue((record_venue_session){.next_in = 1}));
    said[0] = '\0';
    log_on(2, false);
    their_seq = 1;
    hear('8', AGAIN ORDER(1) "150=F|17=e1|32=10|31=100|");
    their_seq = 3;
    hear('2', "7=1|16=0|");
    assert_said("A 2 4 ");
    assert_true(held() == 10 && venue_is_caught_up(machine()));
}

static void after_a_reset_no_order_goes_twice_and_cancels_do(void **unused)
{
    (void)unused;
    venue_settings settings = defaults();
    settings.reset_on_logon = true;
    set_up(RULES_NEWEST, settings, true);
    log_on(1, true);
    buy();
    hear('8', ORDER(1) "150=0|");
    buy();
    cancel(1);
    assert_ok(submit(VENUE, RECORD_VENUE_DISCONNECTED, "", 0));
    buy();
    assert_said("A* D1 D2 F1 ");
    log_on(1, true);
    assert_said("A* D4 F1 ");
    pass_ms(200);
    assert_true(strcmp(said, "H1 H2 ") == 0 || strcmp(said, "H2 H1 ") == 0);
    hear('8', ORDER(1) "150=I|39=4|14=0|");
    hear('8', ORDER(2) UNKNOWN);
    assert_true(order(1).state == TW_CANCELLED && order(2).state == TW_REJECTED && order(4).state == TW_SENT);
    assert_well();
    assert_int_equal(rescue((record_venue_session){.next_in = 5}), -EINVAL);
}

static void the_reset_on_logon_key_restores_a_stopped_session(void **unused)
{
    (void)unused;
    start_with_a_resting_order();
    log_on(1, false);
    venue_settings settings = defaults();
    settings.reset_on_logon = true;
    SUBMIT(RECORD_VENUE, settings);
    log_on(1, true);
    pass_ms(200);
    assert_said("A 5 bye A* H1 ");
}

static void a_fill_under_a_gap_fill_is_found_and_mended(void **unused)
{
    (void)unused;
    for (int resends = 0; resends < 2; resends++) {
        start_with_a_resting_order();
        log_on(4, false);
        their_seq = 3;
        hear('4', AGAIN "123=Y|36=5|");
        pass_ms(200);
        assert_said("A 2 H1 ");
        their_seq = 5;
        hear('8', ORDER(1) "150=I|39=2|14=10|");
        assert_contains(problem(PROBLEM_ORDERS_IN_DOUBT), "order 1 of A in ru1901, the exchange counts 10 lots");
        if (resends) {
            assert_ok(rescue((record_venue_session){.next_in = 3}));
            log_on(6, false);
            their_seq = 3;
            hear('8', AGAIN ORDER(1) "150=F|17=e1|32=10|31=100|");
        } else {
            assert_ok(rescue((record_venue_session){.flags = SESSION_RELEASE}));
            assert_contains(partition_result(state), "released: 1");
        }
        assert_true(held() == 10 * resends && order(1).open_lots == 0);
        assert_well();
    }
}

static void a_gap_fill_of_the_logon_alone_raises_no_question(void **unused)
{
    (void)unused;
    start_with_a_resting_order();
    log_on(4, false);
    their_seq = 3;
    hear('8', AGAIN ORDER(1) "150=F|17=e1|32=1|31=100|");
    hear('4', AGAIN "123=Y|36=5|");
    pass_ms(20000);
    assert_said("A 2 ");
}

static void a_reject_releases_its_order_however_late(void **unused)
{
    (void)unused;
    const char *const rejects[] = {"45=2|372=D|380=0|", "379=" ID(1) "|372=D|380=0|"};
    for (size_t i = 0; i < 2 * COUNT_OF(rejects); i++) {
        start();
        buy();
        buy();
        hear('8', ORDER(2) "150=0|");
        pass_ms(i / 2 * 100000);
        hear('j', rejects[i % 2]);
        assert_int_equal(order(1).state, TW_REJECTED);
        assert_int_equal(order(2).state, TW_QUEUED);
        assert_well();
    }
}

static void an_order_with_no_answer_is_asked_about(void **unused)
{
    (void)unused;
    start();
    buy();
    pass_ms(4999);
    assert_said("D1 ");
    pass_ms(1);
    assert_said("H1 ");
    assert_well();
    /* An exchange that takes no questions has not rejected the order. */
    hear('j', "379=" ID(1) "|372=H|380=3|");
    hear('j', "379=" ID(1) "|380=3|");
    pass_ms(50000);
    assert_said("H1 H1 ");
    assert_contains(problem(PROBLEM_ORDERS_IN_DOUBT), "does not answer");
    hear('8', ORDER(1) UNKNOWN);
    assert_int_equal(order(1).state, TW_REJECTED);
    assert_well();
    hear('2', "7=3|16=0|");
    assert_said("4 ");
}

static void a_cancel_with_no_answer_can_be_tried_again(void **unused)
{
    (void)unused;
    start_with_a_resting_order();
    cancel(1);
    pass_ms(5000);
    hear('8', ORDER(1) "150=I|39=0|14=0|");
    cancel(1);
    assert_said("F1 H1 F1 ");
}

static void a_cancel_refused_as_unknown_is_asked_about(void **unused)
{
    (void)unused;
    start_with_a_resting_order();
    cancel(1);
    hear('9', ORDER(2) "41=" ID(1) "|102=1|");
    pass_ms(1);
    assert_said("F1 H1 ");
    hear('8', ORDER(1) UNKNOWN);
    assert_int_equal(order(1).open_lots, 10);
    assert_contains(problem(PROBLEM_ORDERS_IN_DOUBT), "now does not know it");
    record_settle settle = {20181015, SETTLE_AT_LAST_PRICE};
    SUBMIT(RECORD_SETTLE, settle);
    assert_contains(problem(PROBLEM_ALARM), "the day ended with orders in doubt");
}

static void fills_that_the_exchange_has_counted_must_come(void **unused)
{
    (void)unused;
    for (int is_status = 0; is_status < 2; is_status++) {
        start_with_a_resting_order();
        hear('8', is_status ? ORDER(1) "150=I|39=1|14=3|" : ORDER(1) "150=4|14=3|");
        pass_ms(4999);
        assert_said("");
        assert_well();
        pass_ms(1);
        assert_contains(problem(PROBLEM_ORDERS_IN_DOUBT), "counts 3 lots");
        hear('8', ORDER(1) "150=F|17=e1|32=3|31=100|");
        assert_well();
        assert_int_equal(venue_count(machine()).received, 3);
    }
}

static void an_order_that_the_exchange_calls_filled_does_not_stay_frozen(void **unused)
{
    (void)unused;
    start_with_a_resting_order();
    hear('8', ORDER(1) "150=F|39=2|17=e2|32=7|31=100|");
    pass_ms(4999);
    assert_well();
    pass_ms(1);
    assert_said("H1 ");
    assert_contains(problem(PROBLEM_ORDERS_IN_DOUBT), "counts 10 lots as traded and the books have 7");
    assert_ok(rescue((record_venue_session){.flags = SESSION_RELEASE}));
    assert_int_equal(order(1).open_lots, 0);

    start_with_a_resting_order();
    hear('8', ORDER(1) "150=F|39=2|17=e2|32=7|31=100|");
    hear('8', ORDER(1) "150=F|39=1|17=e1|32=3|31=100|");
    pass_ms(6000);
    assert_said("");
    assert_well();
}

static void questions_keep_to_half_the_pace(void **unused)
{
    (void)unused;
    venue_settings settings = defaults();
    settings.pace_per_s = 4;
    set_up(RULES_NEWEST, settings, true);
    log_on(1, false);
    for (int i = 0; i < 4; i++)
        buy();
    said[0] = '\0';
    pass_ms(5999);
    assert_int_equal(strlen(said), 2 * strlen("H1 "));
    pass_ms(1);
    assert_int_equal(strlen(said), 4 * strlen("H1 "));
}

static void a_replay_asks_nothing_by_the_wall_clock(void **unused)
{
    (void)unused;
    set_up(RULES_NEWEST, defaults(), false);
    log_on(1, false);
    for (int i = 0; i < 3; i++)
        buy();
    hear('8', ORDER(2) "150=4|14=3|");
    pass_ms(30000);
    assert_said("A D1 D2 D3 ");
    assert_well();
}

static void a_clock_step_moves_no_question(void **unused)
{
    (void)unused;
    start();
    for (int i = 0; i < 3; i++)
        buy();
    hear('8', ORDER(2) "150=0|");
    record_clock_step step = {3000 * NS_PER_S};
    now_ns += step.step_ns;
    SUBMIT(RECORD_CLOCK_STEP, step);
    pass_ms(4999);
    assert_said("D1 D2 D3 ");
    pass_ms(1);
    assert_said("H3 H1 ");
}

static void refuse_logon(const char *fields)
{
    reconnect();
    their_seq = 1;
    hear(FIX_LOGOUT, fields);
}

static void refused_logons_back_off(void **unused)
{
    (void)unused;
    set_up(RULES_NEWEST, defaults(), true);
    for (int i = 0; i < 8; i++) {
        refuse_logon("58=the market is closed|");
        int64_t wait_ms = 1000 << MIN(i, 5);
        assert_int_equal(venue_connect_at(machine()), now_ns + wait_ms * NS_PER_MS);
        pass_ms(wait_ms - 1);
        reconnect();
        assert_said("A bye bye ");
        pass_ms(1);
    }
    assert_contains(problem(PROBLEM_SESSION), "refuses the logon (the market is closed)");
    log_on(1, false);
    assert_well();
    for (int i = 0; i < 5; i++)
        reconnect();
    assert_said("A A A A A bye ");
}

static void a_logon_that_must_not_be_repeated_stops(void **unused)
{
    (void)unused;
    const char *const cases[][2] = {
        {"58=Invalid Password|", "password_file"},
        {"1409=5|", "password_file"},
        {"58=用户名或密码错误|", "password_file"},
        {"58=\xc3\xdc\xc2\xeb\xb4\xed|", "password_file"},
        {"58=MsgSeqNum too low, expecting 30 but received 1|", "--next-out"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        set_up(RULES_NEWEST, defaults(), true);
        refuse_logon(cases[i][0]);
        assert_int_equal(venue_connect_at(machine()), INT64_MAX);
        assert_contains(problem(PROBLEM_SESSION), cases[i][1]);
        assert_ok(rescue((record_venue_session){.next_out = 30}));
        log_on(1, false);
        assert_true(venue_logged_on(machine()) && venue_get_session(machine()).next_out == 31);
        assert_string_equal(problem(PROBLEM_SESSION), "");
    }
}

static void from_plugin(plugin_message_kind kind, uint64_t counter, venue_report report)
{
    report.order_id = UINT64_C(1) << VENUE_ID_COUNTER_BITS | counter;
    plugin_message message = {PLUGIN_MESSAGE_VERSION, (uint8_t)kind, .answered_id = report.order_id, .report = report};
    assert_ok(submit(VENUE, RECORD_VENUE_MESSAGE, &message, sizeof message));
}

static void a_plugin_is_asked_too_and_can_bust(void **unused)
{
    (void)unused;
    venue_settings settings = defaults();
    settings.protocol = VENUE_PLUGIN;
    set_up(RULES_NEWEST, settings, true);
    reconnect();
    from_plugin(PLUGIN_UP, 0, (venue_report){0});
    for (int i = 0; i < 3; i++)
        buy();
    from_plugin(PLUGIN_REPORT, 2, (venue_report){0, 100 * TW_PRICE_SCALE, 10, VENUE_FILL, .trade_id = "t"});
    from_plugin(PLUGIN_REPORT, 2, (venue_report){.kind = VENUE_BUST, .trade_id = "t"});
    assert_true(held() == 0 && busts == 1);
    said[0] = '\0';
    pass_ms(5000);
    assert_said("H3 H1 ");
    from_plugin(PLUGIN_MISSING, 1, (venue_report){0});
    from_plugin(PLUGIN_ARRIVED, 3, (venue_report){0});
    pass_ms(20000);
    assert_true(order(1).state == TW_REJECTED && order(3).open_lots == 10);
    assert_well();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(busts_and_corrections_are_booked_in_every_spelling),
        cmocka_unit_test(corrections_follow_one_another),
        cmocka_unit_test(a_bust_cancels_the_close_that_it_uncovers),
        cmocka_unit_test(a_recovery_books_the_bust_that_it_missed),
        cmocka_unit_test(a_recovery_notices_that_reports_are_not_resent),
        cmocka_unit_test(an_adopted_close_of_unknown_age_is_a_doubt),
        cmocka_unit_test(fills_recovered_into_a_day_that_is_over_are_a_doubt),
        cmocka_unit_test(a_message_that_never_comes_is_a_problem),
        cmocka_unit_test(a_reset_after_a_settlement_loses_no_cancel_and_hides_no_loss),
        cmocka_unit_test(an_order_whose_fill_is_refused_is_asked_about),
        cmocka_unit_test(an_old_log_reads_as_it_did),
        cmocka_unit_test(what_may_have_lost_a_report_is_a_doubt),
        cmocka_unit_test(an_orig_cl_ord_id_that_is_not_ours_is_ignored),
        cmocka_unit_test(a_peer_that_starts_again_stops_the_session),
        cmocka_unit_test(a_restart_that_the_peers_number_hides_is_noticed),
        cmocka_unit_test(after_a_reset_no_order_goes_twice_and_cancels_do),
        cmocka_unit_test(the_reset_on_logon_key_restores_a_stopped_session),
        cmocka_unit_test(a_fill_under_a_gap_fill_is_found_and_mended),
        cmocka_unit_test(a_gap_fill_of_the_logon_alone_raises_no_question),
        cmocka_unit_test(a_reject_releases_its_order_however_late),
        cmocka_unit_test(an_order_with_no_answer_is_asked_about),
        cmocka_unit_test(a_cancel_with_no_answer_can_be_tried_again),
        cmocka_unit_test(a_cancel_refused_as_unknown_is_asked_about),
        cmocka_unit_test(fills_that_the_exchange_has_counted_must_come),
        cmocka_unit_test(an_order_that_the_exchange_calls_filled_does_not_stay_frozen),
        cmocka_unit_test(questions_keep_to_half_the_pace),
        cmocka_unit_test(a_replay_asks_nothing_by_the_wall_clock),
        cmocka_unit_test(a_clock_step_moves_no_question),
        cmocka_unit_test(refused_logons_back_off),
        cmocka_unit_test(a_logon_that_must_not_be_repeated_stops),
        cmocka_unit_test(a_plugin_is_asked_too_and_can_bust),
    };
    if (partition_create(&(partition_hooks){.report = note_report, .output = note_output}, &state) < 0 ||
        partition_create(NULL, &twin) < 0)
        return 1;
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    partition_destroy(state);
    partition_destroy(twin);
    return failed;
}
