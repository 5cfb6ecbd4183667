/* Risk levels, close-only, an operator's orders, and liquidations, whose plans the real books are held to. */
#include <stdio.h>

#include "base/random.h"
#include "desk.h"
#include "trade/state/counter/exposure.h"

enum { SEEDS = 1500 };

static const liquidation_query usual = {"C", LIQUIDATION_USUAL_TICKS, 0};

static account_risk risk(void)
{
    account_risk found;
    core_get_risk(desk.counter, C, &found);
    return found;
}

static liquidation_plan plan_with(unsigned exchanges, const liquidation_query *query)
{
    liquidation_plan plan;
    desk_bytes before = desk_save();
    MUST(core_plan_liquidation(desk.counter, desk.time_ns, exchanges, query, &plan));
    desk_assert_state(before);
    return plan;
}

static int take_step(const liquidation_plan *plan)
{
    record_liquidate step;
    assert_true(liquidation_next_step(plan, &usual, &step));
    return desk_apply(RECORD_LIQUIDATE, 0, &step, sizeof step);
}

/* 400 lots bear 960,000 of margin, and each yuan of the price is 4,000 of equity. */
static void hold_m(void)
{
    desk_mark("m", PRICE(3000), PRICE(2500), PRICE(3500));
    desk_trade(C, TW_BUY, TW_OPEN, "m", 400, PRICE(3000));
    MUST(APPLY(RECORD_DEPOSIT, record_deposit, "C", FEN(600)));
}

static void move_m(int yuan)
{
    desk_mark("m", PRICE(yuan), PRICE(2500), PRICE(3500));
}

static void the_level_follows_the_price(void **state)
{
    (void)state;
    hold_m();
    const struct {
        int yuan, level;
    } cases[] = {{3050, RISK_OK},          {3049, RISK_WARNING},     {2990, RISK_WARNING},
                 {2989, RISK_MARGIN_CALL}, {2750, RISK_MARGIN_CALL}, {2749, RISK_DEFICIT}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        move_m(cases[i].yuan);
        assert_int_equal(risk().level, cases[i].level);
    }
    assert_true(risk().balance == FEN(-4000) && risk().ratio == RISK_RATIO_NONE);
}

static void a_limit_warns_before_it_refuses(void **state)
{
    (void)state;
    hold_m();
    limit_use uses[LIMIT_USES_MAX];
    desk_limit(SCOPE_ACCOUNT, "C", LIMIT_POSITION, 501);
    assert_null(limit_uses_nearest(uses, core_get_limit_uses(desk.counter, C, desk.time_ns, uses)));
    assert_sent(desk_order(C, TW_BUY, TW_OPEN, "m", 1, PRICE(2900)));
    const limit_use *near = limit_uses_nearest(uses, core_get_limit_uses(desk.counter, C, desk.time_ns, uses));
    assert_true(near && near->used == 401 && near->allowed == 501 && strcmp(near->symbol, "m") == 0);
}

static void close_only_stops_opens_alone(void **state)
{
    (void)state;
    hold_m();
    const record_target targets[] = {{"C"}, {""}};
    for (size_t i = 0; i < COUNT_OF(targets); i++) {
        MUST(desk_apply(RECORD_CLOSE_ONLY, 0, &targets[i], sizeof *targets));
        desk_reload();
        desk_order(C, TW_BUY, TW_OPEN, "m", 1, PRICE(3000));
        assert_refusal(RULE_CLOSE_ONLY, 0, 0);
        desk_trade(C, TW_SELL, TW_CLOSE, "m", 1, PRICE(3000));
        MUST(desk_apply(RECORD_RESUME, 0, &targets[i], sizeof *targets));
        desk_trade(C, TW_BUY, TW_OPEN, "m", 1, PRICE(3000));
    }
}

#define ORDER(lots, side, offset)                                                                                      \
    APPLY(RECORD_OPERATOR_ORDER, record_operator_order, "C", {"m", PRICE(3000), lots, side, offset, 0, 0})

static void an_operators_close_passes_halts_and_limits_and_an_open_does_not(void **state)
{
    (void)state;
    hold_m();
    REFUSED(ORDER(100, TW_BUY, TW_OPEN), "rule funds");
    desk_limit(SCOPE_ACCOUNT, "C", LIMIT_ORDERS, 1);
    REFUSED(ORDER(1, TW_BUY, TW_OPEN), "max_orders");
    MUST(APPLY(RECORD_HALT, record_target, ""));
    REFUSED(ORDER(1, TW_BUY, TW_OPEN), "rule halt");
    REFUSED(ORDER(401, TW_SELL, TW_CLOSE), "rule closable");
    MUST(ORDER(400, TW_SELL, TW_CLOSE));
    ticket sent = desk.command;
    desk_reload();
    MUST(APPLY(RECORD_OPERATOR_CANCEL, record_operator_cancel, "C", sent.request));
    REFUSED(APPLY(RECORD_OPERATOR_CANCEL, record_operator_cancel, "C", sent.request), "already on its way");
    REFUSED(APPLY(RECORD_OPERATOR_CANCEL, record_operator_cancel, "A", sent.request), "A has no order");
    desk_venue(sent, VENUE_CANCELLED, 0);
    assert_int_equal(core_position(desk.counter, C, "m").long_frozen, 0);
}

static void it_cancels_first_and_closes_nothing_twice(void **state)
{
    (void)state;
    hold_m();
    ticket working = desk_order(C, TW_SELL, TW_CLOSE, "m", 400, PRICE(3400));
    move_m(2900);
    liquidation_plan plan = plan_with(~0u, &usual);
    assert_true(plan.cancel_count == 1 && plan.close_count == 1 && plan.closes[0].terms.price == PRICE(2895));
    MUST(take_step(&plan));
    desk_order(C, TW_SELL, TW_CLOSE, "m", 1, PRICE(3400));
    assert_refusal(RULE_LIQUIDATING, 0, 0);
    plan = plan_with(~0u, &usual);
    assert_false(liquidation_next_step(&plan, &usual, &(record_liquidate){.step = 0}));
    desk_venue(working, VENUE_CANCELLED, 0);

    /* 360,000 is lacking, and a lot frees 2,400 less 50 of price and 0.75 of fee. */
    plan = plan_with(~0u, &usual);
    MUST(take_step(&plan));
    ticket forced = desk.command;
    assert_int_equal(forced.lots, 154);
    REFUSED(take_step(&plan), "has changed since the plan");
    desk_reload();
    assert_true(risk().is_liquidating && plan_with(~0u, &usual).close_count == 0);
    desk_cancel(forced);
    assert_refusal(RULE_FORCED_CLOSE, 0, 0);
    desk_fill(forced, forced.lots, forced.price, "1");
    assert_true(risk().available >= 0 && !risk().is_liquidating && plan_with(~0u, &usual).is_over);
}

static void a_forced_close_follows_the_market_and_goes_once_it_is_not_needed(void **state)
{
    (void)state;
    hold_m();
    move_m(2900);
    liquidation_plan plan = plan_with(~0u, &usual);
    MUST(take_step(&plan));
    move_m(2500);
    plan = plan_with(~0u, &usual);
    assert_true(plan.cancel_count == 1 && plan.closes[0].is_at_limit && plan.closes[0].terms.lots == 400);
    move_m(3000);
    plan = plan_with(~0u, &usual);
    assert_true(plan.is_over && plan.cancel_count == 1);
    MUST(take_step(&plan));
    assert_contains(core_result(desk.counter), "cancels sent: 1");
}

static void what_cannot_be_closed_is_named_and_an_abandoned_hold_lapses(void **state)
{
    (void)state;
    hold_m();
    move_m(2900);
    liquidation_plan plan = plan_with(0, &usual);
    assert_true(plan.close_count == 0 && plan.obstacle_count == 1 && plan.obstacles[0].kind == OBSTACLE_NO_SESSION);
    MUST(APPLY(RECORD_LIQUIDATE, record_liquidate, "C", .step = LIQUIDATE_CANCEL));
    desk.time_ns += 30 * NS_PER_S;
    assert_sent(desk_order(C, TW_SELL, TW_CLOSE, "m", 1, PRICE(3400)));
}

static random_source dice;

static int pick(int bound)
{
    return (int)random_below(&dice, (uint64_t)bound);
}

static int64_t usual_price(int contract)
{
    return PRICE(desk_contracts[contract].multiplier == 10 ? 4000 : 300);
}

static void open_some(void)
{
    for (int i = 0, count = 1 + pick(6); i < count; i++) {
        int contract = pick(DESK_CONTRACTS);
        char id[TW_TRADE_ID_SIZE];
        desk_mark(desk_contracts[contract].symbol, usual_price(contract), 0, 0);
        ticket order = desk_order(C, TW_BUY + pick(2), TW_OPEN, desk_contracts[contract].symbol, 1 + pick(120),
                                  usual_price(contract));
        snprintf(id, sizeof id, "t%llu", (unsigned long long)order.request);
        if (order.order_id)
            desk_fill(order, order.lots, order.price, id);
    }
}

/* Lots of yesterday and today on both sides, with all spare money withdrawn before the market moves. */
static void get_into_trouble(uint64_t seed)
{
    dice.state = seed;
    desk_setup_newest(NULL);
    MUST(APPLY(RECORD_SETTINGS, record_settings, .margin_basis = (uint8_t)pick(MARGIN_BASES),
               .spend_open_profit = (uint8_t)pick(2)));
    MUST(APPLY(RECORD_RATES, record_rates, "", "C", .rates.margins = {RATE_SCALE / 50}, .given = 1, .is_relative = 1));
    open_some();
    MUST(APPLY(RECORD_SETTLE, record_settle, .flags = SETTLE_AT_LAST_PRICE));
    open_some();
    if (risk().available > 0)
        MUST(APPLY(RECORD_DEPOSIT, record_deposit, "C", -risk().available));
    for (int contract = 0; contract < DESK_CONTRACTS; contract++)
        desk_mark(desk_contracts[contract].symbol, usual_price(contract) / 100 * (95 + pick(11)), 0, 0);
}

/* Books the plan's closes at their prices, less one lot of the close `spared`, and gives the funds that are then
 * available. */
static int64_t carry_out(const liquidation_plan *plan, uint32_t spared)
{
    for (uint32_t i = 0; i < plan->close_count; i++) {
        record_operator_order order = {"C", plan->closes[i].terms};
        char id[TW_TRADE_ID_SIZE];
        if ((order.terms.lots -= i == spared) == 0)
            continue;
        MUST(desk_apply(RECORD_OPERATOR_ORDER, 0, &order, sizeof order));
        snprintf(id, sizeof id, "f%u", i);
        desk_fill(desk.command, order.terms.lots, order.terms.price, id);
    }
    return risk().available;
}

/* A plan rounds each lot's fee up, so it may expect up to a fen a lot less than the books then have. */
static void plans_are_enough_and_no_lot_can_be_spared(void **state)
{
    (void)state;
    unsigned enough = 0, several = 0;
    for (uint64_t seed = 1; seed <= SEEDS; seed++) {
        get_into_trouble(seed);
        int64_t rounding = risk().lots;
        liquidation_plan plan = plan_with(~0u, &usual);
        int64_t available = carry_out(&plan, UINT32_MAX);
        if (available < plan.after.available || available > plan.after.available + rounding)
            fail_msg("seed %d: planned %lld, booked %lld", (int)seed, (long long)plan.after.available,
                     (long long)available);
        if (available < 0 && risk().balance - MAX(risk().open_profit, 0) >= 0 && risk().margin > 0)
            fail_msg("seed %d: it stopped short, with margin left to free", (int)seed);
        enough += plan.close_count > 0 && available >= 0;
        several += plan.close_count > 1;
        for (uint32_t spared = 0; spared < plan.close_count && available >= 0; spared++) {
            get_into_trouble(seed);
            if (carry_out(&plan, spared) >= rounding)
                fail_msg("seed %d: a lot of close %u is needless", (int)seed, spared);
        }
    }
    assert_true(enough > SEEDS / 4 && several > SEEDS / 20);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        NEWEST_TEST(the_level_follows_the_price),
        NEWEST_TEST(a_limit_warns_before_it_refuses),
        NEWEST_TEST(close_only_stops_opens_alone),
        NEWEST_TEST(an_operators_close_passes_halts_and_limits_and_an_open_does_not),
        NEWEST_TEST(it_cancels_first_and_closes_nothing_twice),
        NEWEST_TEST(a_forced_close_follows_the_market_and_goes_once_it_is_not_needed),
        NEWEST_TEST(what_cannot_be_closed_is_named_and_an_abandoned_hold_lapses),
        NEWEST_TEST(plans_are_enough_and_no_lot_can_be_spared),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
