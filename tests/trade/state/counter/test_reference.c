/*
 * Seeded order flow through a venue that delays, repeats and reorders its reports and adds nonsense. The core hears all
 * of it, and the reference ledger each true event once. They must agree after every step.
 */
#include <stdio.h>
#include <stdlib.h>

#include "base/random.h"
#include "reference.h"

enum { SEEDS = 40, DAYS = 3, STEPS_PER_DAY = 700 };

typedef struct {
    int order, kind, lots;
    int64_t price;
    bool heard;
} venue_event;

typedef struct {
    random_source random;
    reference books;
    ticket tickets[REFERENCE_ITEMS];
    venue_event events[REFERENCE_ITEMS];
    int event_count;
    uint64_t numbers[REFERENCE_ACCOUNTS], digest, nonsense;
    uint64_t reasons[TW_REASON_INVALID + 1];
} flow_state;

static flow_state flow;

static int pick(int bound)
{
    return (int)random_below(&flow.random, (uint64_t)bound);
}

static int64_t some_price(int contract)
{
    return PRICE(desk_contracts[contract].multiplier == 10 ? 4000 : 300) +
           (pick(41) - 20) * desk_contracts[contract].price_tick;
}

static void watch(uint32_t account, const tw_report *report)
{
    assert_int_equal(report->number, ++flow.numbers[account]);
    uint64_t words[sizeof *report / sizeof(uint64_t)];
    memcpy(words, report, sizeof words);
    for (size_t i = 0; i < COUNT_OF(words); i++)
        flow.digest = random_mix(flow.digest ^ words[i]);
}

static void plan_event(int order, int kind, int lots, int64_t price)
{
    flow.events[flow.event_count++] = (venue_event){order, kind, lots, price, false};
}

/* What really happens to the order. Some of it goes unsaid, as DCE's "filled" and many an acknowledgement do. */
static void plan_fate(int index, const reference_order *order)
{
    if (pick(12) == 0) {
        plan_event(index, VENUE_REJECTED, 0, 0);
        return;
    }
    if (pick(4))
        plan_event(index, VENUE_ACK, 0, 0);
    int traded = pick(2) ? order->lots : pick(order->lots);
    for (int left = traded, lots; left > 0; left -= lots) {
        int64_t better = pick(3) * desk_contracts[order->contract].price_tick;
        lots = 1 + pick(left);
        plan_event(index, VENUE_FILL, lots, order->side == TW_BUY ? order->price - better : order->price + better);
    }
    if (traded < order->lots && pick(8))
        plan_event(index, VENUE_CANCELLED, traded, 0);
}

static void step_order(void)
{
    reference_order order = {0};
    order.account = pick(REFERENCE_ACCOUNTS);
    order.contract = pick(DESK_CONTRACTS);
    order.side = TW_BUY + pick(2);
    order.offset = pick(5) < 2 ? TW_OPEN : TW_CLOSE + pick(3);
    order.lots = 1 + pick(order.offset == TW_OPEN ? 8 : 4);
    order.price = some_price(order.contract);
    order.price += pick(50) == 0;
    int reason = reference_place(&flow.books, order);
    ticket sent = desk_order((uint32_t)order.account, order.side, order.offset, desk_contracts[order.contract].symbol,
                             order.lots, order.price);
    assert_string_equal(tw_reason_name(desk.report.reason), tw_reason_name(reason));
    flow.reasons[reason]++;
    if (reason)
        return;
    flow.tickets[flow.books.order_count - 1] = sent;
    plan_fate(flow.books.order_count - 1, &order);
}

static void deliver(int index)
{
    venue_event *event = &flow.events[index];
    reference_order *order = &flow.books.orders[event->order];
    char id[16];
    snprintf(id, sizeof id, "%d", index);
    uint64_t reports = desk.reports;
    if (event->kind == VENUE_FILL)
        desk_fill(flow.tickets[event->order], event->lots, event->price, id);
    else
        desk_venue(flow.tickets[event->order], event->kind, event->lots);
    if (event->heard) {
        assert_int_equal(desk.reports, reports);
        return;
    }
    event->heard = true;
    int before = order->state;
    if (event->kind == VENUE_FILL)
        reference_fill(&flow.books, order, event->lots, event->price);
    else if (event->kind == VENUE_ACK)
        reference_ack(order);
    else
        reference_end(order, event->kind == VENUE_REJECTED ? TW_REJECTED : TW_CANCELLED, event->lots);
    assert_int_equal(desk.reports - reports, event->kind != VENUE_ACK || before == TW_SENT);
    if (desk.reports > reports)
        assert_true(desk.report.state == order->state && desk.report.filled_lots == order->filled);
}

static void step_nonsense(void)
{
    int index = pick(flow.books.order_count), kind = pick(4);
    const reference_order *order = &flow.books.orders[index];
    ticket target = flow.tickets[index];
    target.order_id += kind == 0 ? 1 << 20 : 0;
    if (kind == 3)
        desk_venue(target, VENUE_CANCELLED, order->lots + 1);
    else
        desk_fill(target, kind == 0 ? 1 : kind == 1 ? 0 : order->lots - order->filled + 1, order->price, "nonsense");
    flow.nonsense++;
}

static void mark(int contract)
{
    flow.books.last[contract] = some_price(contract);
    flow.books.has_ticked[contract] = true;
    desk_mark(desk_contracts[contract].symbol, flow.books.last[contract], 0, 0);
}

static void step_any(void)
{
    int choice = pick(100);
    if (choice < 35 || flow.event_count == 0) {
        step_order();
    } else if (choice < 80) {
        deliver(flow.event_count - 1 - pick(pick(5) ? MIN(flow.event_count, 12) : flow.event_count));
    } else if (choice < 88) {
        mark(pick(DESK_CONTRACTS));
    } else if (choice < 94) {
        desk_cancel(flow.tickets[pick(flow.books.order_count)]);
    } else if (choice < 96) {
        desk_venue(flow.tickets[pick(flow.books.order_count)], VENUE_CANCEL_REJECTED, 0);
    } else if (choice < 97) {
        int64_t amount = 1 + pick(1000000);
        flow.books.cash[C] += amount;
        MUST(APPLY(RECORD_DEPOSIT, record_deposit, "C", amount));
    } else {
        step_nonsense();
    }
}

static void compare(void)
{
    for (int account = 0; account < REFERENCE_ACCOUNTS; account++) {
        tw_funds funds = core_funds(desk.counter, (uint32_t)account), expected = reference_funds(&flow.books, account);
        assert_memory_equal(&funds, &expected, sizeof funds);
        int contract = pick(DESK_CONTRACTS);
        tw_position held = core_position(desk.counter, (uint32_t)account, desk_contracts[contract].symbol);
        tw_position due = reference_position(&flow.books, account, contract);
        assert_memory_equal(&held, &due, sizeof held);
    }
    assert_int_equal(desk.alarms, flow.nonsense);
}

static void day_end(void)
{
    for (int i = 0; i < flow.event_count; i++)
        deliver(i);
    compare();
    int64_t prices[DESK_CONTRACTS];
    for (int contract = 0; contract < DESK_CONTRACTS; contract++) {
        record_settle_price record = {.price = prices[contract] = some_price(contract)};
        memcpy(record.symbol, desk_contracts[contract].symbol, sizeof record.symbol);
        MUST(desk_apply(RECORD_SETTLE_PRICE, 0, &record, sizeof record));
    }
    MUST(APPLY(RECORD_SETTLE, record_settle, 0));
    reference_settle(&flow.books, prices);
    flow.event_count = 0;
}

/* The tables hold one day but not three, so slots are used again. */
static void flow_run(uint64_t seed, bool reloading)
{
    memset(&flow, 0, sizeof flow);
    flow.random.state = seed;
    desk_open(&(core_capacity){3, DESK_CONTRACTS, 3 * DESK_CONTRACTS, 500, 1000, 0});
    desk_furnish();
    flow.books.has_references = seed % 4 != 0;
    if (flow.books.has_references)
        MUST(APPLY(RECORD_RULES, record_rules, .rules = RULES_NEWEST));
    for (int contract = 0; contract < DESK_CONTRACTS && flow.books.has_references; contract++)
        mark(contract);
    desk.watch = watch;
    flow.books.max_position = 20;
    desk_limit(SCOPE_GROUP, "G", LIMIT_POSITION, flow.books.max_position);
    flow.books.cash[A] = flow.books.cash[B] = FEN(1000000);
    flow.books.cash[C] = FEN(300000);
    MUST(APPLY(RECORD_DEPOSIT, record_deposit, "C", FEN(-700000)));
    for (int step = 1; step <= DAYS * STEPS_PER_DAY; step++) {
        if (step % STEPS_PER_DAY)
            step_any();
        else
            day_end();
        if (reloading && step % 97 == 0)
            desk_reload();
        compare();
    }
}

static uint64_t current_seed;

static void hostile_flow_agrees_with_the_reference_through_snapshots(void **state)
{
    (void)state;
    uint64_t reasons[COUNT_OF(flow.reasons)] = {0}, fills = 0;
    for (current_seed = 1; current_seed <= SEEDS; current_seed++) {
        flow_run(current_seed, false);
        desk_bytes straight = desk_save();
        uint64_t digest = flow.digest;
        flow_run(current_seed, true);
        assert_int_equal(flow.digest, digest);
        desk_assert_state(straight);
        fills += desk_status().totals.fills;
        for (size_t i = 0; i < COUNT_OF(reasons); i++)
            reasons[i] += flow.reasons[i];
    }
    const int met[] = {TW_REASON_NONE,     TW_REASON_TICK,           TW_REASON_FUNDS,
                       TW_REASON_POSITION, TW_REASON_POSITION_LIMIT, TW_REASON_SELF_TRADE};
    for (size_t i = 0; i < COUNT_OF(met); i++)
        assert_true(reasons[met[i]] > 100);
    assert_true(fills > 100 * SEEDS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {DESK_TEST(hostile_flow_agrees_with_the_reference_through_snapshots)};
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    if (failed)
        printf("The seed was %llu.\n", (unsigned long long)current_seed);
    return failed;
}
