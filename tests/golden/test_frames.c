/*
 * The bytes between the platform's roles. The strategy's side is the real library, against a front that is played by
 * hand. layouts.txt pins each field, and test_program.py plays the operator's frames to a real core.
 */
#include "golden/golden.h"
#include "msg/support/links.h"
#include "trade/wire/admin.h"
#include "trade/wire/login.h"
#include "trade/wire/replay.h"

#define SECRET "the secret of A1"
#define MORNING_NS INT64_C(1539306000000000000)

static tw_trader *trader;
static tw_link *front;

static void turn(void)
{
    int result = tw_trader_login(trader, "A1", SECRET, 0);
    assert_true(result == 0 || result == -EAGAIN);
}

static void hear(void *frame, size_t size)
{
    tw_msg heard = {0};
    WHILE_PATIENT(tw_recv(front, &heard, 0) != 0)
    {
        turn();
    }
    assert_int_equal(heard.len, size);
    memcpy(frame, heard.data, size);
}

static void say(tw_msg frame)
{
    assert_ok(tw_send(front, frame.data, frame.len, 0));
}

static void hear_request(const char *name)
{
    request_frame request;
    hear(&request, sizeof request);
    assert_true(request.wall_ns > MORNING_NS);
    request.wall_ns = 0;
    golden_value(name, request);
}

static tw_ctx *connect_trader(void)
{
    char url[256], options[300];
    tw_ctx *ctx;
    assert_ok(tw_open("linger=0", &ctx));
    tw_link *listener = listen_anywhere(ctx, TW_SHM, "linger=0", url);
    snprintf(options, sizeof options, "front=%s", url);
    assert_ok(tw_trader_open(options, &trader));
    WHILE_PATIENT(tw_accept(listener, &front, 0) != 0)
    {
        turn();
    }
    return ctx;
}

/* The strategy's nonce is random, so the golden proofs are those of a fixed one. */
static void log_in(void)
{
    uint8_t key[LOGIN_KEY_SIZE];
    login_exchange real = {.account = "A1"};
    login_frame login;
    assert_ok(login_key(SECRET, key));
    hear(&login, sizeof login);
    memcpy(real.strategy_nonce, login.nonce, sizeof login.nonce);
    memset(real.front_nonce, 0xf0, sizeof real.front_nonce);
    login_exchange fixed = real;
    memset(fixed.strategy_nonce, 0x50, sizeof fixed.strategy_nonce);
    memcpy(login.nonce, fixed.strategy_nonce, sizeof login.nonce);
    golden_value("login", login);

    proof_frame frame = {.head = frame_make(FRAME_CHALLENGE, 0, 0, 0)};
    memcpy(frame.bytes, real.front_nonce, sizeof frame.bytes);
    say(golden_value("challenge", frame));
    hear(&frame, sizeof frame);
    assert_true(login_verify(key, LOGIN_BY_STRATEGY, &real, frame.bytes));
    login_prove(key, LOGIN_BY_STRATEGY, &fixed, frame.bytes);
    golden_value("proof", frame);

    frame.head = frame_make(FRAME_WELCOME, 0, 0, 0);
    login_prove(key, LOGIN_BY_FRONT, &fixed, frame.bytes);
    frame = *(const proof_frame *)golden_value("welcome", frame).data;
    login_prove(key, LOGIN_BY_FRONT, &real, frame.bytes);
    say((tw_msg){.data = &frame, .len = sizeof frame});
}

static void attach(void)
{
    frame_head ready = frame_make(FRAME_CORE_READY, 1, 0, 0);
    say(golden_value("core_ready", ready));
    attach_frame asked;
    hear(&asked, sizeof asked);
    assert_int_not_equal(asked.session, 0);
    asked.session = 0; /* It is random. */
    golden_value("attach", asked);
    attached_frame attached = {frame_make(FRAME_ATTACHED, 0, 6, 40), 70, .account = 3, .partition = 2, .attempt = 1};
    say(golden_value("attached", attached));
    hear_request("query");
    hear_request("query_orders");
    report_frame funds = {frame_make(FRAME_REPORT, 0, 6, 0),
                          {71, .request = 41, .kind = TW_REPORT_ACCOUNT, .funds = {11, 12, 13, 14, 15, 16, 17}}};
    say(golden_value("account_report", funds));
    assert_ok(tw_trader_login(trader, "A1", SECRET, PATIENCE_NS));
    assert_int_equal(tw_trader_funds(trader)->open_profit, 17);
}

static void the_library_trades_with_a_released_front(void **state)
{
    (void)state;
    golden_open("trader");
    tw_ctx *ctx = connect_trader();
    log_in();
    attach();
    assert_int_equal(tw_trader_order(trader, "ru1901", TW_SELL, TW_CLOSE_TODAY, 7, 122550000, TW_FAK | TW_HEDGE), 43);
    hear_request("order");
    assert_int_equal(tw_trader_cancel(trader, 43), 44);
    hear_request("cancel");

    tw_report fill = {72,
                      43,
                      43,
                      MORNING_NS,
                      "ru1901",
                      TW_REPORT_FILL,
                      TW_PART_FILLED,
                      TW_REASON_VENUE,
                      TW_SELL,
                      TW_CLOSE_TODAY,
                      TW_FAK,
                      9,
                      122550000,
                      7,
                      5,
                      2,
                      3,
                      122600000,
                      "T-1001",
                      31,
                      32,
                      {21, 22, 23, 24, 25, 26, 27},
                      {1, 2, 3, 4, 5, 6}};
    report_frame report = {frame_make(FRAME_REPORT, 0, 6, 0), fill};
    say(golden_value("fill_report", report));
    tw_trader_event event;
    do
        assert_int_equal(tw_trader_poll(trader, &event, PATIENCE_NS), 1);
    while (event.report->number != fill.number);
    assert_memory_equal(event.report, &fill, sizeof fill);

    frame_head refused = frame_make(FRAME_REFUSED, REFUSAL_REPLACED, 0, 0);
    say(golden_value("refused", refused));
    assert_int_equal(tw_trader_poll(trader, &event, PATIENCE_NS), -ECONNABORTED);
    tw_destroy(ctx);
    tw_trader_close(trader);
    golden_close();
}

static void a_later_front_is_refused(void **state)
{
    (void)state;
    tw_ctx *ctx = connect_trader();
    proof_frame challenge = {.head = {.version = 99, .kind = FRAME_CHALLENGE}};
    say((tw_msg){.data = &challenge, .len = sizeof challenge});
    assert_int_equal(tw_trader_login(trader, "A1", SECRET, PATIENCE_NS), -EPROTO);
    assert_error_has("sent a frame of version 99, newer than this program's");
    tw_destroy(ctx);
    tw_trader_close(trader);
}

static void check_frame(const char *name, const void *frame, size_t size)
{
    tw_msg kept = golden_bytes(name, frame, size);
    assert_int_equal(frame_head_of(&kept).kind, ((const frame_head *)frame)->kind);
    assert_ok(frame_check_version(&kept, name));
}

#define FRAME(name, type, ...) check_frame((name), &(type){__VA_ARGS__}, sizeof(type))
#define HEAD(name, ...) FRAME(name, bare_frame, frame_make(__VA_ARGS__))

typedef struct {
    frame_head head;
} bare_frame;

static void the_operators_frames(void **state)
{
    (void)state;
    typedef struct {
        frame_head head;
        record_deposit record;
    } deposit_frame;
    typedef struct {
        frame_head head;
        char name[BUS_NAME_MAX];
    } handover_frame;
    golden_open("admin");
    HEAD("status_request", FRAME_ADMIN_STATUS, 0, 0, 0);
    FRAME("deposit", deposit_frame, frame_make(FRAME_ADMIN_RECORD, RECORD_DEPOSIT, 0, 0), {"A2", 123456});
    FRAME("handover", handover_frame, frame_make(FRAME_ADMIN_HANDOVER, 0, 0, 0), "core-b");
    HEAD("recover", FRAME_ADMIN_RECOVER, 0, 0, 0);
    FRAME("result", admin_result_frame, frame_make(FRAME_ADMIN_RESULT, ADMIN_NOT_PRIMARY, 0, 0), "a sentence");
    FRAME("status", admin_status_frame, frame_make(FRAME_ADMIN_STATUS, 0, 0, 0), 3, 1, 5, 6, 7, 8, 9, 10, 11, 12, 13, 2,
          {{"core-a", 14, 1, 1}, {"core-b", 15, 0, 1}}, MORNING_NS, 20181012, 1, 0, 16, 17, 18, 19, 20, 21, 22, 23,
          {[EXCHANGE_DCE] = {1, 1, 24, 25, 26}}, "an alarm", {RECOVERY_BLOCKED, 4, 27, 28, 29, 30, 31, 32, 33, 2, 4});
    golden_close();
}

static void the_frames_of_gateways_and_feeds(void **state)
{
    (void)state;
    const fix_stamp order = {MORNING_NS, MORNING_NS - 1, 12, FIX_CANCEL, 1, {0}}, reject = {.type = FIX_REJECT};
    const venue_command cancel = {1, 2, 3, 4, 5, "m1901", "A1", 6, 7, VENUE_CANCEL, EXCHANGE_DCE, 1, 2, 4, {0}};
    golden_open("peers");
    HEAD("hello", FRAME_HELLO, PEER_GATEWAY, 0, 0);
    HEAD("primary", FRAME_PRIMARY, 0, 0, 3);
    HEAD("detach", FRAME_DETACH, REFUSAL_RECOVERED, 6, 0);
    FRAME("venue_state", venue_state_frame, frame_make(FRAME_VENUE_STATE, 0, 0, 0), {[EXCHANGE_DCE] = {8, 9}});
    FRAME("venue_grant", venue_grant_frame, frame_make(FRAME_VENUE_GRANT, EXCHANGE_DCE, 8, 8),
          {"TW2", "DCE", 5 * NS_PER_S, 30, 50, 60, 70, 2, EXCHANGE_DCE, VENUE_FIXT11, 1, {0}});
    HEAD("venue_resume", FRAME_VENUE_RESUME, EXCHANGE_DCE, 8, 19);
    HEAD("venue_revoke", FRAME_VENUE_REVOKE, EXCHANGE_DCE, 8, 0);
    FRAME("venue_command", venue_output_frame, frame_make(FRAME_VENUE_OUTPUT, EXCHANGE_DCE, 8, 10),
          {order, .command = cancel});
    FRAME("venue_admin", venue_output_frame, frame_make(FRAME_VENUE_OUTPUT, EXCHANGE_DCE, 8, 11),
          {reject, .admin = {21, 55, 5, 1, 0, "D", "a text"}});
    FRAME("venue_input", venue_input_frame, frame_make(FRAME_VENUE_INPUT, EXCHANGE_DCE, 8, 20), VENUE_INPUT_MESSAGE, 0);
    HEAD("feed_attach", FRAME_FEED_ATTACH, 0, 0, 0);
    HEAD("feed_resume", FRAME_FEED_RESUME, 0, 0, 500);
    HEAD("feed_record", FRAME_FEED_RECORD, RECORD_SETTLE, 0, 501);
    FRAME("sync", sync_frame, frame_make(FRAME_SYNC, SYNC_VENUES | SYNC_LOGONS, 0, 4), 501, 19, 2, 0, {3, 5});
    FRAME("synced", synced_frame, frame_make(FRAME_SYNCED, 0, 0, 4), 11, {72, 9});
    golden_close();
}

static void the_frames_of_a_replay(void **state)
{
    (void)state;
    typedef struct {
        frame_head head;
        audit_entry entry;
    } audit_frame;
    const tw_tick tick = {"ru1901", MORNING_NS, 20181012, TW_TICK_STALE, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, TW_NO_PRICE};
    golden_open("replay");
    FRAME("tick", tick_frame, frame_make(FRAME_TICK, 0, 0x11223344, 77), 0x5566778899, tick);
    FRAME("quote", tick_frame, frame_make(FRAME_QUOTE, 0, 0, 77), 0, tick);
    FRAME("join", join_frame, frame_make(FRAME_JOIN, 2, 3, 0), "A1");
    HEAD("start", FRAME_START, 1, 0, 0);
    FRAME("turn", turn_frame, frame_make(FRAME_TURN, 0, 0, 0), 72, 77);
    HEAD("idle", FRAME_IDLE, 0, 0, 44);
    FRAME("release", release_frame, frame_make(FRAME_RELEASE, RELEASE_END_DAY, 0, 0), {11, 12});
    FRAME("released", release_frame, frame_make(FRAME_RELEASED, RELEASED_MORE, 0, 0), {19, 20});
    FRAME("count", release_frame, frame_make(FRAME_COUNT, 0, 0, 0), {21, 22});
    HEAD("end", FRAME_END, 0, 0, 0);
    FRAME("audit", audit_frame, frame_make(FRAME_AUDIT, 0, 0, 0),
          {"A1", "ru1901", "T-1001", 43, 122600000, 3, AUDIT_FILL, TW_SELL, TW_CLOSE_TODAY, 1});
    HEAD("finished", FRAME_FINISHED, 0, 0, 0);
    golden_close();
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_library_trades_with_a_released_front),
        cmocka_unit_test(a_later_front_is_refused),
        cmocka_unit_test(the_operators_frames),
        cmocka_unit_test(the_frames_of_gateways_and_feeds),
        cmocka_unit_test(the_frames_of_a_replay),
    };
    return golden_main(argc, argv, tests, COUNT_OF(tests));
}
