/* Operators' acts at the counter: settlements and their amendments, changes of reference data, and the room in the
 * tables. */
#include <stdio.h>
#include <stdlib.h>

#include "desk.h"
#include "trade/schema/names.h"

static _Alignas(8) char members[1 << 16];
static size_t members_size;

static void add(unsigned type, const void *record, size_t size)
{
    record_member member = {(uint16_t)type, (uint16_t)size, 0};
    memcpy(mempcpy(members + members_size, &member, sizeof member), record, size);
    members_size += sizeof member + size;
}

#define ADD(type, record_struct, ...) add(type, &(record_struct){__VA_ARGS__}, sizeof(record_struct))
#define GIVE(symbol, yuan) ADD(RECORD_SETTLE_PRICE, record_settle_price, symbol, PRICE(yuan))

static core_act take_members(record_act head)
{
    core_act act = {head, members, members_size};
    members_size = 0;
    return act;
}

static int settle(uint32_t next_day, uint32_t flags)
{
    core_act act = take_members((record_act){.next_trading_day = next_day, .flags = flags});
    core_stamp stamp = {.time_ns = desk.time_ns, .epoch = 1, .version = RECORD_VERSION};
    TRY(core_check_settlement(desk.counter, &stamp, &act));
    return core_make_settlement(desk.counter, &stamp, &act);
}

static int change(void)
{
    core_act act = take_members((record_act){0});
    core_stamp stamp = {.time_ns = desk.time_ns, .epoch = 1, .version = RECORD_VERSION};
    TRY(core_check_change(desk.counter, &stamp, &act));
    return core_make_change(desk.counter, &stamp, &act);
}

static void hold_m_and_ap(void)
{
    desk_mark("m", PRICE(3000), PRICE(2800), PRICE(3200));
    desk_mark("AP", PRICE(9000), 0, 0);
    desk_trade(A, TW_BUY, TW_OPEN, "m", 10, PRICE(3000));
    desk_trade(A, TW_SELL, TW_OPEN, "AP", 1, PRICE(9000));
}

static void a_refused_settlement_leaves_no_price_behind(void **state)
{
    (void)state;
    hold_m_and_ap();
    GIVE("m", 2900);
    REFUSED(settle(20181015, 0), "AP is held and has no settlement price");
    GIVE("AP", 9000);
    REFUSED(settle(20181015, 0), "m is held and has no settlement price");
    GIVE("m", 2900), GIVE("m", 2901);
    REFUSED(settle(20181015, ACT_AT_LAST_PRICE), "two prices");
}

static void an_unlikely_price_or_day_needs_force(void **state)
{
    (void)state;
    hold_m_and_ap();
    GIVE("m", 300);
    REFUSED(settle(0, ACT_AT_LAST_PRICE), "outside the day's range of 2800 to 3200");
    GIVE("AP", 900);
    REFUSED(settle(0, ACT_AT_LAST_PRICE), "outside the day's range of 8100 to 9900");
    REFUSED(settle(20181013, ACT_AT_LAST_PRICE), "is 20181015, not 20181013");
    REFUSED(settle(20281016, ACT_AT_LAST_PRICE), "is 20181015, not 20281016");
    GIVE("m", 300);
    MUST(settle(20281016, ACT_AT_LAST_PRICE | ACT_FORCE));
    REFUSED(settle(0, ACT_AT_LAST_PRICE), "has not begun");
    REFUSED(settle(20181012, ACT_AMEND), "cannot follow");
    GIVE("m", 3000);
    MUST(settle(20181015, ACT_AMEND));
    assert_true(desk_status().trading_day == 20181015 && core_funds(desk.counter, A).balance == FEN(1000000 - 20));
}

static void a_day_is_settled_only_once_its_market_has_shut(void **state)
{
    (void)state;
    MUST(APPLY(RECORD_SETTINGS, record_settings, .check_hours = 1, .day_source = DAYS_BY_WALL));
    hold_m_and_ap();
    REFUSED(settle(20181015, ACT_AT_LAST_PRICE), "still open in trading day 20181012");
    ticket order = desk_order(A, TW_BUY, TW_OPEN, "m", 100, PRICE(2900));
    desk.time_ns = calendar_moment(20181012, 12 * NS_PER_HOUR);
    REFUSED(settle(20181015, ACT_AT_LAST_PRICE | ACT_FORCE), "A has a working order in m");
    desk.time_ns = calendar_moment(20181012, 19 * NS_PER_HOUR);
    uint64_t commands = desk.commands;
    MUST(settle(0, ACT_AT_LAST_PRICE));
    assert_int_equal(desk.commands, commands);
    REFUSED(settle(0, ACT_AT_LAST_PRICE), "still open in trading day 20181015");

    desk_reload();
    desk_fill(order, 100, PRICE(2900), "held up");
    assert_true(desk.alarm.kind == ALARM_SETTLED_FILL && desk.report.position.long_today == 100);
}

/* The same day and a half, settled at `first`, amended to `last` at the end. */
static void trade_across_a_settlement(double first, double last, core_account *out)
{
    desk_setup_newest(NULL);
    hold_m_and_ap();
    GIVE("m", first);
    MUST(settle(0, ACT_AT_LAST_PRICE));
    desk.time_ns = calendar_moment(20181015, 10 * NS_PER_HOUR);
    desk_mark("m", PRICE(3050), 0, 0);
    desk_trade(A, TW_SELL, TW_CLOSE, "m", 4, PRICE(3060));
    desk_reload();
    if (first != last) {
        GIVE("m", last);
        MUST(settle(0, ACT_AMEND));
    }
    core_get_account(desk.counter, A, out);
}

static void an_amended_settlement_gives_what_the_right_one_would_have(void **state)
{
    (void)state;
    core_account right, amended;
    trade_across_a_settlement(3010, 3010, &right);
    trade_across_a_settlement(3100, 3010, &amended);
    assert_memory_equal(&amended.funds, &right.funds, sizeof right.funds);
    assert_int_equal(amended.previous_balance, right.previous_balance);
    assert_int_equal(right.funds.closed_profit, FEN(4 * 50 * 10));
}

static void an_amendment_moves_no_balance_that_was_put_right_by_hand(void **state)
{
    (void)state;
    hold_m_and_ap();
    GIVE("m", 3100), GIVE("AP", 9000);
    MUST(settle(0, 0));
    desk_mark("m", PRICE(3050), 0, 0);
    MUST(APPLY(RECORD_ADJUST, record_adjust, "A", "m", TW_NO_PRICE, .yesterday = {4}));
    int64_t balance = core_funds(desk.counter, A).balance;
    GIVE("m", 3010);
    MUST(settle(0, ACT_AMEND));
    assert_int_equal(core_funds(desk.counter, A).balance, balance);
}

static void the_next_days_ticks_give_a_wrong_settlement_away(void **state)
{
    (void)state;
    core_health health;
    hold_m_and_ap();
    GIVE("m", 3100);
    MUST(settle(0, ACT_AT_LAST_PRICE));
    MUST(APPLY(RECORD_MARK, record_mark, "m", PRICE(3020), .pre_settle = PRICE(3010)));
    core_get_health(desk.counter, desk.time_ns, desk.time_ns, &health);
    assert_true(health.missettled && health.settled_price == PRICE(3100) && health.official_price == PRICE(3010));
    GIVE("m", 3010);
    MUST(settle(0, ACT_AMEND));
    core_get_health(desk.counter, desk.time_ns, desk.time_ns, &health);
    assert_null(health.missettled);
}

static record_account_terms terms_of(const char *id, const char *owner)
{
    record_account_terms terms = {.flags = 0};
    name_pad(terms.id, sizeof terms.id, id);
    name_pad(terms.owner, sizeof terms.owner, owner);
    for (int limit = 0; limit < LIMIT_COUNT; limit++)
        terms.limits[limit] = LIMIT_INHERIT;
    return terms;
}

static void a_new_owner_holds_at_once_for_working_orders_and_the_days_counts(void **state)
{
    (void)state;
    hold_m_and_ap();
    desk_order(A, TW_SELL, TW_OPEN, "m", 1, PRICE(3100));
    record_account_terms a = terms_of("A", "上海某某资产管理有限公司"), c = terms_of("C", a.owner);
    add(RECORD_ACCOUNT_TERMS, &a, sizeof a);
    add(RECORD_ACCOUNT_TERMS, &c, sizeof c);
    MUST(change());
    desk_order(C, TW_BUY, TW_OPEN, "m", 1, PRICE(3100));
    assert_int_equal(desk.report.rule, RULE_SELF_TRADE);
    assert_sent(desk_order(B, TW_BUY, TW_OPEN, "m", 1, PRICE(3100)));
    desk_limit(SCOPE_GROUP, "C", LIMIT_OPEN_LOTS, 11);
    desk_reload();
    desk_order(C, TW_BUY, TW_OPEN, "m", 1, PRICE(3000));
    assert_refusal(RULE_OPEN_LOTS | RULE_OF_GROUP, 12, 11);
    core_account account;
    core_get_account(desk.counter, C, &account);
    assert_string_equal(account.owner, a.owner);
}

static void a_change_is_whole_or_not_at_all(void **state)
{
    (void)state;
    hold_m_and_ap();
    record_contract dearer = desk_contract("AP");
    dearer.terms.short_margin *= 2;
    add(RECORD_CONTRACT, &dearer, sizeof dearer);
    ADD(RECORD_DELIST, record_symbol, "m");
    REFUSED(change(), "m cannot be delisted, since A has lots");
    add(RECORD_CONTRACT, &dearer, sizeof dearer);
    ADD(RECORD_CLOSE_ACCOUNT, record_target, "A");
    REFUSED(change(), "A cannot be closed");
    ADD(RECORD_ACCOUNT, record_account, .id = "D");
    ADD(RECORD_POSITION, record_position, "D", "zz", PRICE(1), .lots = 1, .side = TW_BUY);
    REFUSED(change(), "D cannot open with that position");
}

static void terms_wait_for_the_settlement_if_they_must_or_are_asked_to(void **state)
{
    (void)state;
    hold_m_and_ap();
    record_contract dearer = desk_contract("AP"), smaller = desk_contract("m");
    dearer.terms.short_margin *= 2;
    dearer.flags = CONTRACT_AT_SETTLEMENT;
    smaller.terms.multiplier = 5;
    add(RECORD_CONTRACT, &dearer, sizeof dearer);
    add(RECORD_CONTRACT, &smaller, sizeof smaller);
    MUST(change());
    assert_contains(core_result(desk.counter), "wait for the next settlement: 2");
    desk_reload();
    assert_int_equal(core_funds(desk.counter, A).margin, FEN(24000 + 8100));
    GIVE("m", 3100);
    MUST(settle(0, ACT_AT_LAST_PRICE));
    assert_int_equal(core_funds(desk.counter, A).margin, FEN(12400 + 16200));
    assert_int_equal(core_funds(desk.counter, A).balance, FEN(1000000 - 20 + 10000));
}

static void a_closed_account_keeps_its_money_and_then_gives_its_slot_back(void **state)
{
    (void)state;
    desk_mark("m", PRICE(3000), 0, 0);
    MUST(APPLY(RECORD_CLOSE_ACCOUNT, record_target, "B"));
    desk_order(B, TW_BUY, TW_OPEN, "m", 1, PRICE(3000));
    assert_refusal(RULE_ACCOUNT_CLOSED, 0, 0);
    MUST(settle(20181015, 0));
    MUST(APPLY(RECORD_DEPOSIT, record_deposit, "B", FEN(-1000000)));
    MUST(settle(20181016, 0));
    assert_int_equal(core_find_account(desk.counter, "B"), -ENOENT);
    for (int i = 0; i < 7; i++) {
        record_account account = {.id = {'N', (char)('0' + i)}, .cash = FEN(5000)};
        MUST(desk_apply(RECORD_ACCOUNT, 0, &account, sizeof account));
        assert_int_equal(desk_status().capacity.accounts, i < 6 ? 8 : 16);
    }
    assert_int_equal(core_find_account(desk.counter, "N5"), B);
    assert_sent(desk_order(B, TW_BUY, TW_OPEN, "m", 1, PRICE(3000)));
    assert_true(desk.report.funds.balance == FEN(5000) && desk_status().totals.rejected == 1);
    desk_reload();
}

static void cffex_compares_the_sides_across_its_index_futures_from_the_newest_rules_on(void **state)
{
    (void)state;
    record_contract index = desk_contract("IF"), bond = index;
    strcpy(index.terms.symbol, "IC"), strcpy(index.terms.product, "IC");
    strcpy(bond.terms.symbol, "TF"), strcpy(bond.terms.product, "TF");
    MUST(desk_apply(RECORD_INSTRUMENT, 0, &index.terms, sizeof index.terms));
    MUST(desk_apply(RECORD_INSTRUMENT, 0, &bond.terms, sizeof bond.terms));
    desk_trade(A, TW_BUY, TW_OPEN, "IF", 1, PRICE(4000));
    desk_trade(A, TW_SELL, TW_OPEN, "IC", 1, PRICE(3000));
    desk_trade(A, TW_SELL, TW_OPEN, "TF", 1, PRICE(100));
    assert_int_equal(desk.report.funds.margin, FEN(144000 + 117000 + 3900));
    MUST(APPLY(RECORD_RULES, record_rules, .rules = RULES_NEWEST));
    assert_int_equal(core_funds(desk.counter, A).margin, FEN(144000 + 3900));
}

static void list_for_a_year(unsigned month, unsigned product, uint32_t day)
{
    record_contract contract = desk_contract("m");
    snprintf(contract.terms.symbol, TW_SYMBOL_SIZE, "p%u_%u", product, month);
    contract.listing.pre_settle = PRICE(100);
    contract.listing.expire_date = day / 100 * 100 + 10000 + 1;
    MUST(desk_apply(RECORD_CONTRACT, 0, &contract, sizeof contract));
}

/* 75 contracts are listed each month, and each day some account trades in and out of 20 that it has not met lately. */
static void ten_years_of_listings_and_settlements_fit_the_default_tables(void **state)
{
    (void)state;
    desk_open(NULL);
    MUST(APPLY(RECORD_RULES, record_rules, .rules = RULES_NEWEST));
    desk_furnish();
    core_capacity sizes = desk_status().capacity;
    size_t early = 0, bytes = 0;
    for (unsigned month = 0, days = 0; month < 120; month++) {
        uint32_t first = core_trading_day(desk.counter);
        for (unsigned product = 0; product < 75; product++)
            list_for_a_year(month, product, first);
        for (uint32_t day = first; day / 100 == first / 100; day = core_trading_day(desk.counter), days++) {
            desk.time_ns = calendar_moment(day, 10 * NS_PER_HOUR);
            for (unsigned i = 0; i < 20; i++) {
                char symbol[TW_SYMBOL_SIZE];
                snprintf(symbol, sizeof symbol, "p%u_%u", (days * 20 + i) % 75, month);
                desk_trade(days % 3, TW_BUY, TW_OPEN, symbol, 1, PRICE(100));
                desk_trade(days % 3, TW_SELL, TW_CLOSE, symbol, 1, PRICE(100));
            }
            MUST(settle(0, 0));
        }
        desk_bytes saved = desk_save();
        bytes = saved.size;
        early = month == 24 ? bytes : early;
        free(saved.data);
    }
    core_status last = desk_status();
    assert_memory_equal(&last.capacity, &sizes, sizeof sizes);
    assert_true(last.trading_day / 10000 == 2028 && last.instruments < 1000 && last.holdings == 0 && desk.alarms == 0);
    assert_true(bytes <= early + early / 10);
}

static void flat_holdings_give_their_room_back_at_the_settlement(void **state)
{
    (void)state;
    desk_open(&(core_capacity){.accounts = 3, .instruments = 8, .holdings = 2, .orders = 16, .fills = 64});
    MUST(APPLY(RECORD_RULES, record_rules, .rules = RULES_NEWEST));
    desk_furnish();
    hold_m_and_ap();
    desk_trade(A, TW_BUY, TW_CLOSE, "AP", 1, PRICE(9000));
    desk_order(C, TW_BUY, TW_OPEN, "m", 1, PRICE(3000));
    assert_refusal(RULE_HOLDING_TABLE, 3, 2);
    MUST(settle(0, ACT_AT_LAST_PRICE));
    assert_true(desk_status().holdings == 1 && desk_status().capacity.holdings == 4);
    assert_sent(desk_order(C, TW_BUY, TW_OPEN, "m", 1, PRICE(3000)));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        NEWEST_TEST(a_refused_settlement_leaves_no_price_behind),
        NEWEST_TEST(an_unlikely_price_or_day_needs_force),
        NEWEST_TEST(a_day_is_settled_only_once_its_market_has_shut),
        NEWEST_TEST(an_amended_settlement_gives_what_the_right_one_would_have),
        NEWEST_TEST(an_amendment_moves_no_balance_that_was_put_right_by_hand),
        NEWEST_TEST(the_next_days_ticks_give_a_wrong_settlement_away),
        NEWEST_TEST(a_new_owner_holds_at_once_for_working_orders_and_the_days_counts),
        NEWEST_TEST(a_change_is_whole_or_not_at_all),
        NEWEST_TEST(terms_wait_for_the_settlement_if_they_must_or_are_asked_to),
        NEWEST_TEST(a_closed_account_keeps_its_money_and_then_gives_its_slot_back),
        DESK_TEST(cffex_compares_the_sides_across_its_index_futures_from_the_newest_rules_on),
        NEWEST_TEST(ten_years_of_listings_and_settlements_fit_the_default_tables),
        NEWEST_TEST(flat_holdings_give_their_room_back_at_the_settlement),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
