/* Reconciliation passes records that agree, and fails on any one fact that is missing, repeated or changed. */
#include "support/test.h"
#include "trade/tools/run/reconcile.h"

#define FACT(of_kind, ...)                                                                                             \
    {                                                                                                                  \
        .account = "A1", .symbol = "ru1901", .kind = of_kind, __VA_ARGS__                                              \
    }

/* Three lots are bought in two trades, one is closed, and the counter refuses a third order. */
static const audit_entry facts[] = {
    FACT(AUDIT_ORDER, .order = 1, .price = 100, .lots = 3, .side = TW_BUY, .offset = TW_OPEN),
    FACT(AUDIT_FILL, .order = 1, .price = 100, .lots = 1, .trade_id = "T1"),
    FACT(AUDIT_FILL, .order = 1, .price = 95, .lots = 2, .trade_id = "T2"),
    FACT(AUDIT_ORDER_END, .order = 1, .lots = 3),
    FACT(AUDIT_ORDER, .order = 2, .price = 105, .lots = 2, .side = TW_SELL, .offset = TW_CLOSE_TODAY),
    FACT(AUDIT_FILL, .order = 2, .price = 105, .lots = 1, .trade_id = "T3"),
    FACT(AUDIT_ORDER_END, .order = 2, .lots = 1),
    FACT(AUDIT_ORDER, .order = 3, .price = 101, .lots = 1, .side = TW_BUY, .offset = TW_OPEN),
    FACT(AUDIT_ORDER_END, .order = 3, .refused = 1),
    FACT(AUDIT_POSITION, .side = TW_BUY, .lots = 2),
};

enum { STRATEGY, CORE, EXCHANGE, SIDES };
static const size_t known_to[SIDES] = {COUNT_OF(facts), COUNT_OF(facts), 7};

static void fill(audit_list lists[SIDES])
{
    for (int side = 0; side < SIDES; side++) {
        lists[side] = (audit_list){0};
        assert_ok(audit_add(&lists[side], facts, known_to[side]));
    }
    assert_ok(audit_add(&lists[STRATEGY], &(audit_entry){.account = "A1", .kind = AUDIT_PRESENT}, 1));
}

static reconciliation finish(audit_list lists[SIDES])
{
    reconciliation result;
    assert_ok(reconcile(&lists[STRATEGY], &lists[CORE], &lists[EXCHANGE], &result));
    for (int side = 0; side < SIDES; side++)
        audit_free(&lists[side]);
    return result;
}

static void records_that_agree_pass_in_any_order(void **state)
{
    (void)state;
    audit_list lists[SIDES];
    fill(lists);
    for (size_t i = 0; i < COUNT_OF(facts); i++)
        lists[CORE].entries[i] = facts[COUNT_OF(facts) - 1 - i];
    reconciliation result = finish(lists);
    assert_int_equal(result.differences + result.lost + result.duplicated, 0);
}

enum { DROP, LOTS, PRICE, SYMBOL, TRADE_ID, REPEAT, HARMS };

static void any_one_change_on_any_side_is_found(void **state)
{
    (void)state;
    for (int side = 0; side < SIDES; side++)
        for (size_t index = 0; index < known_to[side]; index++)
            for (int harm = 0; harm < HARMS; harm++) {
                if (harm == REPEAT && facts[index].kind == AUDIT_ORDER_END)
                    continue; /* A late fill ends an order a second time. */
                audit_list lists[SIDES];
                fill(lists);
                audit_entry *entry = &lists[side].entries[index];
                entry->lots += harm == LOTS;
                entry->price += harm == PRICE;
                entry->symbol[5] = harm == SYMBOL ? '5' : '1';
                entry->trade_id[2] = harm == TRADE_ID ? 'x' : '\0';
                if (harm == DROP)
                    *entry = lists[side].entries[--lists[side].count];
                if (harm == REPEAT)
                    assert_ok(audit_add(&lists[side], &facts[index], 1));
                if (finish(lists).differences == 0)
                    fail_msg("harm %d to fact %zu of side %d was not found", harm, index, side);
            }
}

static void a_lost_order_and_a_doubled_one_are_counted(void **state)
{
    (void)state;
    audit_list lists[SIDES];
    fill(lists);
    lists[EXCHANGE].count = 4;
    assert_ok(audit_add(&lists[EXCHANGE], &(audit_entry){.kind = AUDIT_DUPLICATES, .order = 2}, 1));
    reconciliation result = finish(lists);
    assert_int_equal(result.lost, 1);
    assert_int_equal(result.duplicated, 2);
    assert_contains(result.shown[0], "A1 ru1901: the core has a position of 2 lots long, and the exchange does not");
}

static void a_refused_order_must_not_reach_the_exchange(void **state)
{
    (void)state;
    audit_list lists[SIDES];
    fill(lists);
    assert_ok(audit_add(&lists[EXCHANGE], &facts[7], 1));
    assert_contains(finish(lists).shown[0], "the exchange has order 3");
}

static void a_strategy_that_recorded_nothing_differs(void **state)
{
    (void)state;
    audit_list lists[SIDES];
    fill(lists);
    lists[STRATEGY].entries[0] = lists[STRATEGY].entries[COUNT_OF(facts)];
    lists[STRATEGY].count = 1;
    assert_int_equal(finish(lists).differences, COUNT_OF(facts));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(records_that_agree_pass_in_any_order),
        cmocka_unit_test(any_one_change_on_any_side_is_found),
        cmocka_unit_test(a_lost_order_and_a_doubled_one_are_counted),
        cmocka_unit_test(a_refused_order_must_not_reach_the_exchange),
        cmocka_unit_test(a_strategy_that_recorded_nothing_differs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
