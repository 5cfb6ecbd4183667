/* What the broker charges: each client's margins and fees, and the fee for messages. */
#include "desk.h"
#include "trade/state/counter/exposure.h"

#define PERCENT(count) (RATE_SCALE / 100 * (count))

enum { LONG_MARGIN = 1, OPEN_FEE = 1 << CHARGE_FIRST_FEE };

static int set_margin(const char *account, const char *covers, int percent, bool is_relative)
{
    record_rates row = {
        .rates.margins = {PERCENT(percent)}, .given = percent ? LONG_MARGIN : 0, .is_relative = is_relative};
    memcpy(row.account, account, strlen(account));
    memcpy(row.covers, covers, strlen(covers));
    return desk_apply(RECORD_RATES, 0, &row, sizeof row);
}

static int64_t margin_of(uint32_t account)
{
    return core_funds(desk.counter, account).margin;
}

static void hold_rb2(void)
{
    desk_mark("rb2", PRICE(1000), 0, 0);
    desk_trade(A, TW_BUY, TW_OPEN, "rb2", 1, PRICE(1000));
    desk_trade(C, TW_BUY, TW_OPEN, "rb2", 1, PRICE(1000));
}

static void the_narrowest_row_counts_and_an_accounts_own_comes_first(void **state)
{
    (void)state;
    hold_rb2();
    const char *const covers[] = {"", "SHFE", "rb", "rb2"};
    for (int i = 0; i < 4; i++) {
        MUST(set_margin("", covers[i], 20 + i, false));
        assert_int_equal(margin_of(A), FEN(2000 + 100 * i));
    }
    MUST(set_margin("A", "", 15, false));
    MUST(set_margin("A", "DCE", 50, false));
    desk_reload();
    assert_true(margin_of(A) == FEN(1500) && margin_of(C) == FEN(2300));
    MUST(set_margin("A", "", 0, false));
    assert_int_equal(margin_of(A), FEN(2300));
    for (int i = 0; i < 4; i++)
        MUST(set_margin("", covers[i], 0, false));
    assert_true(margin_of(A) == FEN(777) && core_rate_count(desk.counter) == 1);
}

static void a_margin_is_never_below_the_contracts_and_a_relative_one_follows_it(void **state)
{
    (void)state;
    hold_rb2();
    MUST(set_margin("A", "rb", 5, false));
    MUST(set_margin("C", "rb", 3, true));
    assert_true(margin_of(A) == FEN(777) && margin_of(C) == FEN(1077));
    record_contract raised = desk_contract("rb2");
    raised.terms.long_margin = PERCENT(20);
    MUST(desk_apply(RECORD_CONTRACT, 0, &raised, sizeof raised));
    assert_true(margin_of(A) == FEN(2000) && margin_of(C) == FEN(2300));
    REFUSED(set_margin("A", "rb", 101, false), "rates from 0 to 1");
}

static void an_order_freezes_and_pays_its_own_accounts_rates(void **state)
{
    (void)state;
    MUST(APPLY(RECORD_RATES, record_rates, "m", "C", {{PERCENT(50)}, {{0, PRICE(9)}}}, LONG_MARGIN | OPEN_FEE, 0, {0}));
    desk_mark("m", PRICE(3000), 0, 0);
    desk_order(C, TW_BUY, TW_OPEN, "m", 67, PRICE(3000));
    assert_refusal(RULE_FUNDS, FEN(67 * 15009), FEN(1000000));
    ticket order = desk_order(C, TW_BUY, TW_OPEN, "m", 2, PRICE(3000));
    assert_int_equal(desk.report.funds.frozen, FEN(30018));
    MUST(set_margin("C", "m", 0, false));
    desk_fill(order, 2, PRICE(3000), "1");
    assert_true(desk.report.funds.frozen == 0 && desk.report.funds.margin == FEN(4800));
    assert_int_equal(desk.report.funds.fees, FEN(3));
}

static void pages_of_rates_start_anywhere(void **state)
{
    (void)state;
    const char *const accounts[] = {"", "A", "B"}, *const covers[] = {"IF", "m", "rb"};
    for (int i = 8; i >= 0; i--)
        MUST(set_margin(accounts[i / 3], covers[i % 3], 20 + i, false));
    for (uint32_t first = 0; first < 9; first++) {
        uint64_t cursor = core_seek_rates(desk.counter, first);
        for (uint32_t i = first; i < 9; i++)
            assert_int_equal(core_next_rates(desk.counter, &cursor)->rates.margins[0], PERCENT(20 + i));
        assert_null(core_next_rates(desk.counter, &cursor));
    }
}

static message_count messages_of(uint32_t account)
{
    message_count count = {0};
    core_next_messages(desk.counter, account, &(uint32_t){0}, &count);
    return count;
}

static ticket send_fak(void)
{
    return desk_send(C, &(order_request){"rb2", PRICE(1000), 2, TW_BUY, TW_OPEN, TW_FAK, 0});
}

static void messages_are_those_that_the_exchange_sees(void **state)
{
    (void)state;
    desk_mark("rb2", PRICE(1000), 0, 0);
    desk_order(C, TW_BUY, TW_OPEN, "rb2", 0, PRICE(1000));
    desk_venue(desk_order(C, TW_BUY, TW_OPEN, "rb2", 1, PRICE(1000)), VENUE_EXPIRED, 0);
    assert_int_equal(messages_of(C).messages, 0);
    desk_cancel(desk_order(C, TW_BUY, TW_OPEN, "rb2", 1, PRICE(1000)));
    assert_int_equal(messages_of(C).messages, 2);
    ticket whole = send_fak(), part = send_fak();
    desk_fill(whole, 1, PRICE(1000), "1");
    desk_fill(whole, 1, PRICE(1000), "2");
    desk_venue(part, VENUE_CANCELLED, 1);
    desk_venue(part, VENUE_CANCELLED, 1);
    desk_fill(part, 1, PRICE(1000), "3");
    desk_reload();
    assert_true(messages_of(C).messages == 5 && messages_of(C).traded_orders == 2);
}

/* SHFE's 2022 table for its group A, and a case that was published with it. */
static void unfilled_messages_cost_what_the_table_says_at_the_settlement(void **state)
{
    (void)state;
    MUST(APPLY(RECORD_MESSAGE_FEES, record_message_fees, "rb", 3, 200,
               {{4000, PRICE(0.25), PRICE(0.5)}, {8000, PRICE(1.25), PRICE(2.5)}, {40000, PRICE(25), PRICE(50)}}));
    MUST(APPLY(RECORD_DEPOSIT, record_deposit, "C", FEN(4000000)));
    desk_mark("rb2", PRICE(1000), 0, 0);
    for (int i = 0; i < 119200 / 2; i++)
        desk_venue(send_fak(), VENUE_CANCELLED, 0);
    assert_int_equal(messages_of(C).fee, FEN(4042000));
    REFUSED(APPLY(RECORD_DEPOSIT, record_deposit, "C", FEN(-958000.01)), "at most 958000.00");
    desk_settle("rb2", PRICE(1000));
    assert_true(core_funds(desk.counter, C).balance == FEN(958000) && messages_of(C).messages == 0);
}

static void orders_that_trade_earn_the_lower_fee(void **state)
{
    (void)state;
    MUST(APPLY(RECORD_MESSAGE_FEES, record_message_fees, "", 1, 200, {{1, PRICE(1), PRICE(10)}}));
    hold_rb2();
    desk_venue(send_fak(), VENUE_CANCELLED, 0);
    assert_int_equal(messages_of(C).fee, FEN(2));
    send_fak();
    assert_int_equal(messages_of(C).fee, FEN(30));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        NEWEST_TEST(the_narrowest_row_counts_and_an_accounts_own_comes_first),
        NEWEST_TEST(a_margin_is_never_below_the_contracts_and_a_relative_one_follows_it),
        NEWEST_TEST(an_order_freezes_and_pays_its_own_accounts_rates),
        NEWEST_TEST(pages_of_rates_start_anywhere),
        NEWEST_TEST(messages_are_those_that_the_exchange_sees),
        NEWEST_TEST(unfilled_messages_cost_what_the_table_says_at_the_settlement),
        NEWEST_TEST(orders_that_trade_earn_the_lower_fee),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
