/*
 * Nothing queues in front of an order. The front, the core and the gateway run on this thread, on a clock that only the
 * test moves, so it counts the work of each turn and times nothing.
 */
#include "bench/rig.h"
#include "support/test.h"
#include "trade/roles/core/state.h"

enum { OTHER = 1, HOLDERS = 200 };
#define TURN_NS (20 * NS_PER_US)

static rig *bed;
static tw_trader *other;

static struct {
    uint64_t most_in_a_turn; /* reports that the counter has made */
    uint64_t answered;       /* the other trader's last request */
    unsigned positions, working;
} seen;

static const core *counter(void)
{
    return partition_core(((const server *)bed->processes[0].agents[1])->state);
}

static void turn(void)
{
    uint64_t before = core_last_report(counter(), OTHER);
    rig_pass_time(bed, TURN_NS);
    assert_ok(rig_poll(bed));
    seen.most_in_a_turn = MAX(seen.most_in_a_turn, core_last_report(counter(), OTHER) - before);
}

static void turn_and_read(void)
{
    turn();
    tw_trader_event event;
    while (tw_trader_poll(other, &event, 0) > 0) {
        const tw_report *report = event.report;
        assert_true(report->request == 0 || report->request > seen.answered);
        seen.answered = MAX(seen.answered, report->request);
        seen.positions += report->kind == TW_REPORT_ACCOUNT && report->symbol[0];
        seen.working += report->state == TW_QUEUED;
    }
}

static void await_answer(int64_t request)
{
    assert_true(request > 0);
    while (seen.answered < (uint64_t)request)
        turn_and_read();
}

static int log_in_other(void **state)
{
    (void)state;
    memset(&seen, 0, sizeof seen);
    assert_ok(rig_open_trader(bed, &other));
    while (tw_trader_login(other, RIG_OTHER_ACCOUNT, bed->secret, 0) == -EAGAIN)
        turn();
    await_answer(tw_trader_refresh(other));
    return 0;
}

static int log_out_other(void **state)
{
    (void)state;
    tw_trader_close(other);
    return 0;
}

static void assert_order_leaves_in_one_turn(void)
{
    uint64_t cursor = bed->trace->count;
    assert_ok(rig_send_order(bed));
    assert_true(rig_poll_process(bed, &bed->processes[0]) > 0);
    assert_true(rig_wire_cycles(bed, bed->order, &cursor) > 0);
    while (bed->order)
        turn_and_read();
}

static int64_t refused_order(void)
{
    return tw_trader_order(other, "none", TW_BUY, TW_OPEN, 1, RIG_PRICE, 0);
}

static int64_t refused_cancel(void)
{
    return tw_trader_cancel(other, UINT32_MAX);
}

static int64_t refresh(void)
{
    return tw_trader_refresh(other);
}

/* Gives how many of them are answered in 20 ms, once the flood has been going for as long. */
static uint64_t flood(int64_t (*request)(void), int64_t *last)
{
    enum { TURNS = 20 * NS_PER_MS / TURN_NS };
    uint64_t first = 0;
    for (int i = 0; i < 2 * TURNS; i++) {
        for (int64_t number; (number = request()) > 0;)
            *last = number;
        if (i == TURNS) {
            first = seen.answered;
            seen.most_in_a_turn = 0;
        }
        turn_and_read();
    }
    uint64_t answered = seen.answered - first;
    assert_order_leaves_in_one_turn();
    return answered;
}

static void assert_paced_until_it_stops(int64_t (*request)(void))
{
    int64_t last = 0;
    assert_in_range(flood(request, &last), 80, 101);
    assert_int_equal(seen.most_in_a_turn, 1);
    await_answer(last);
    rig_pass_time(bed, 30 * NS_PER_MS);
    for (int i = 0; i < 40; i++)
        last = request();
    for (int i = 0; i < 10; i++)
        turn_and_read();
    assert_int_equal(seen.answered, last);
}

static void a_flood_of_refused_orders_holds_up_only_its_sender(void **state)
{
    (void)state;
    assert_paced_until_it_stops(refused_order);
}

static void a_flood_of_refused_cancels_holds_up_only_its_sender(void **state)
{
    (void)state;
    assert_paced_until_it_stops(refused_cancel);
}

static void a_flood_of_refreshes_holds_up_only_its_sender(void **state)
{
    (void)state;
    int64_t last;
    assert_in_range(flood(refresh, &last), 2, 5);
    assert_in_range(seen.most_in_a_turn, 1, POSITIONS_PER_PAGE + 1);
}

static void a_large_login_is_answered_a_few_reports_at_a_time(void **state)
{
    enum { WORKING = 300 };
    for (int i = 0; i < WORKING; i++)
        assert_true(tw_trader_order(other, bed->marks[1].mark.symbol, TW_BUY, TW_OPEN, 1, RIG_PRICE, 0) > 0);
    while (seen.working < WORKING)
        turn_and_read();
    log_out_other(state);
    log_in_other(state);
    while (seen.working < WORKING)
        turn_and_read();
    assert_in_range(seen.most_in_a_turn, POSITIONS_PER_PAGE, 32);
    for (unsigned contract = 0; contract < RIG_WIDE_POSITIONS; contract++)
        assert_int_equal(tw_trader_position(other, bed->marks[contract].mark.symbol)->long_yesterday, 2);
}

static void a_request_behind_a_paged_query_comes_after_its_whole_answer(void **state)
{
    (void)state;
    for (int turns = 0; turns < 45; turns += 4) {
        rig_pass_time(bed, 20 * NS_PER_MS);
        seen.positions = 0;
        int64_t asked = refresh();
        for (int i = 0; i < turns; i++)
            turn_and_read();
        int64_t next = refused_cancel();
        assert_int_equal(next, asked + 1);
        await_answer(next);
        assert_int_equal(seen.positions, RIG_WIDE_POSITIONS);
    }
}

static void an_order_behind_a_question_leaves_before_the_answer(void **state)
{
    (void)state;
    agent **roles = bed->processes[0].agents;
    rig_pass_time(bed, 20 * NS_PER_MS);
    while (rig_poll_process(bed, &bed->processes[0]) > 0)
        continue;
    int64_t asked = refresh();
    assert_true(rig_poll_process(bed, &bed->processes[0]) > 0);
    uint64_t cursor = bed->trace->count;
    assert_ok(rig_send_order(bed));
    for (int front_then_core = 0; front_then_core < 2; front_then_core++)
        assert_true(roles[front_then_core]->poll(roles[front_then_core], &bed->turn) > 0);
    assert_true(rig_wire_cycles(bed, bed->order, &cursor) > 0);
    await_answer(asked);
    while (bed->order)
        turn_and_read();
}

static void a_wide_account_that_is_logged_in_follows_the_ticks(void **state)
{
    (void)state;
    rig_write_marks(bed, RIG_CONTRACTS);
    turn();
    assert_order_leaves_in_one_turn();
    assert_ok(rig_await_marks(bed));
    for (int i = 0; i < RIG_WIDE_POSITIONS; i++)
        assert_true(rig_poll_process(bed, &bed->processes[0]) >= 0);
    assert_true(core_follow_prices(counter(), OTHER, 0));
    assert_int_equal(core_funds(counter(), OTHER).open_profit, TW_MONEY_SCALE * RIG_WIDE_POSITIONS * 2 * 10 * 2);
}

static void a_status_adds_up_the_accounts_a_few_at_a_time(void **state)
{
    (void)state;
    account_tally tally = {0};
    unsigned steps = 1;
    while (!server_tally((const server *)bed->processes[0].agents[1], &tally, true))
        steps++;
    core_status whole;
    core_get_status(counter(), &whole);
    assert_true(steps > HOLDERS / 64 && whole.totals.orders > 0);
    assert_memory_equal(&tally.counter.totals, &whole.totals, sizeof whole.totals);
    assert_int_equal(tally.strategies, 2);
}

static int open_rig(void **state)
{
    (void)state;
    assert_ok(rig_open(&(rig_shape){.cores = 1, .holders = HOLDERS, .is_hosted = true}, &bed));
    bed->is_frozen = true;
    return 0;
}

static int close_rig(void **state)
{
    (void)state;
    rig_close(bed);
    return 0;
}

#define WITH_OTHER(test) cmocka_unit_test_setup_teardown(test, log_in_other, log_out_other)

int main(void)
{
    const struct CMUnitTest tests[] = {WITH_OTHER(a_flood_of_refused_orders_holds_up_only_its_sender),
                                       WITH_OTHER(a_flood_of_refused_cancels_holds_up_only_its_sender),
                                       WITH_OTHER(a_flood_of_refreshes_holds_up_only_its_sender),
                                       WITH_OTHER(a_request_behind_a_paged_query_comes_after_its_whole_answer),
                                       WITH_OTHER(an_order_behind_a_question_leaves_before_the_answer),
                                       WITH_OTHER(a_status_adds_up_the_accounts_a_few_at_a_time),
                                       WITH_OTHER(a_wide_account_that_is_logged_in_follows_the_ticks),
                                       WITH_OTHER(a_large_login_is_answered_a_few_reports_at_a_time)};
    return cmocka_run_group_tests(tests, open_rig, close_rig);
}
