/* Funds follow prices only when they are read. No report may show how late that was. */
#include <stdio.h>

#include "base/random.h"
#include "desk.h"

enum { SEEDS = 12, STEPS = 400 };

static random_source dice;
static uint64_t digest;

static uint32_t pick(uint32_t bound)
{
    return (uint32_t)random_below(&dice, bound);
}

static void take_in(const void *data, size_t size)
{
    for (size_t at = 0; at < size; at += sizeof(uint64_t)) {
        uint64_t word;
        memcpy(&word, (const char *)data + at, sizeof word);
        digest = random_mix(digest ^ word);
    }
}

static void watch(uint32_t account, const tw_report *report)
{
    (void)account;
    take_in(report, sizeof *report);
}

static int64_t some_price(const instrument *terms)
{
    return PRICE(terms->multiplier == 10 ? 4000 : 300) + ((int)pick(41) - 20) * terms->price_tick;
}

/* Some are off the tick, so that profits are rounded. */
static void mark(const instrument *terms)
{
    record_mark record = {.last = some_price(terms) + pick(7), .pre_settle = pick(4) ? TW_NO_PRICE : some_price(terms)};
    memcpy(record.symbol, terms->symbol, sizeof record.symbol);
    MUST(desk_apply(RECORD_MARK, 0, &record, sizeof record));
}

static void trade(uint32_t account, const instrument *terms)
{
    int side = TW_BUY + (int)pick(2), offset = pick(2) ? TW_OPEN : TW_CLOSE + (int)pick(2);
    int32_t lots = 1 + (int32_t)pick(3);
    int64_t price = some_price(terms);
    ticket order = desk_order(account, side, offset, terms->symbol, lots, price);
    if (!order.order_id)
        return;
    char id[TW_TRADE_ID_SIZE];
    snprintf(id, sizeof id, "%llu", (unsigned long long)order.request);
    mark(&desk_contracts[pick(DESK_CONTRACTS)]);
    if (pick(3) == 0)
        desk_cancel(order);
    mark(&desk_contracts[pick(DESK_CONTRACTS)]);
    desk_fill(order, lots, price, id);
}

static void read_books(uint32_t account)
{
    core_holding position;
    core_account whole;
    for (uint32_t cursor = 0; pick(2) && core_next_position(desk.counter, account, &cursor, &position);)
        take_in(&position.long_margin, 3 * sizeof(int64_t));
    core_get_account(desk.counter, account, &whole);
    take_in(&whole.funds, sizeof whole.funds);
}

/* Loading a snapshot values every holding from nothing, which is what the other run is held to. */
static uint64_t run(uint64_t seed, bool reloads)
{
    dice.state = seed;
    digest = 0;
    desk_open(&(core_capacity){3, DESK_CONTRACTS, 3 * DESK_CONTRACTS, 500, 2000, 0});
    desk_furnish();
    if (seed % 4)
        MUST(APPLY(RECORD_RULES, record_rules, .rules = RULES_NEWEST));
    MUST(APPLY(RECORD_SETTINGS, record_settings, .margin_basis = seed % MARGIN_BASES));
    MUST(APPLY(RECORD_DEPOSIT, record_deposit, "C", FEN(-900000)));
    desk.watch = watch;
    for (int step = 0; step < STEPS; step++) {
        uint32_t account = pick(3), choice = pick(40), steps = pick(4);
        for (uint32_t count = pick(60) ? pick(5) : 1500; count > 0; count--)
            mark(&desk_contracts[pick(DESK_CONTRACTS)]);
        if (reloads)
            desk_reload();
        if (choice < 16)
            trade(account, &desk_contracts[pick(DESK_CONTRACTS)]);
        else if (choice < 32)
            core_follow_prices(desk.counter, account, steps);
        else if (choice < 35)
            read_books(account);
        else if (choice < 37)
            MUST(desk_apply(RECORD_QUERY, account, &(record_query){0}, sizeof(record_query)));
        else if (choice < 39)
            APPLY(RECORD_DEPOSIT, record_deposit, "C",
                  pick(2) ? FEN(5000) : -core_funds(desk.counter, C).available - 1);
        else
            MUST(APPLY(RECORD_SETTLE, record_settle, 0, SETTLE_AT_LAST_PRICE));
    }
    assert_true(desk_status().totals.fills > STEPS / 10);
    return digest;
}

static void every_report_is_at_the_latest_prices(void **state)
{
    (void)state;
    for (uint64_t seed = 1; seed <= SEEDS; seed++)
        assert_int_equal(run(seed, false), run(seed, true));
}

static void a_loss_that_nobody_has_read_refuses_an_order_and_a_withdrawal(void **state)
{
    (void)state;
    desk_mark("m", PRICE(4000), PRICE(1000), PRICE(8000));
    desk_trade(C, TW_BUY, TW_OPEN, "m", 100, PRICE(4000));
    int64_t available = core_funds(desk.counter, C).available;
    desk_mark("m", PRICE(3400), 0, 0);
    desk_order(C, TW_BUY, TW_OPEN, "m", 100, PRICE(3400));
    assert_refusal(RULE_FUNDS, FEN(272150), available - FEN(600000));
    desk_mark("m", PRICE(3300), 0, 0);
    REFUSED(APPLY(RECORD_DEPOSIT, record_deposit, "C", FEN(-1)), "at most 0.00");
}

static void following_takes_the_fewer_of_the_moves_and_the_holdings(void **state)
{
    (void)state;
    static const char *const held[] = {"rb2", "sc", "m", "AP", "si"};
    for (size_t i = 0; i < COUNT_OF(held); i++) {
        desk_mark(held[i], PRICE(4000), 0, 0);
        desk_trade(A, TW_BUY, TW_OPEN, held[i], 1, PRICE(4000));
    }
    desk_mark("IF", PRICE(300), 0, 0);
    assert_true(core_follow_prices(desk.counter, A, 0));
    for (uint32_t moves = 1; moves <= 3000; moves += moves < 8 ? 1 : 997) {
        for (uint32_t i = 0; i < moves; i++)
            desk_mark("m", PRICE(4000) + moves * 3000 + i, 0, 0);
        assert_false(core_follow_prices(desk.counter, A, MIN(moves, (uint32_t)COUNT_OF(held)) - 1));
        assert_true(core_follow_prices(desk.counter, A, 1));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {DESK_TEST(every_report_is_at_the_latest_prices),
                                       NEWEST_TEST(a_loss_that_nobody_has_read_refuses_an_order_and_a_withdrawal),
                                       NEWEST_TEST(following_takes_the_fewer_of_the_moves_and_the_holdings)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
