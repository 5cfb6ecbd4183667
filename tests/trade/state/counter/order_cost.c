/*
 * The load whose instructions test_core_cost.py counts under callgrind:
 *   core_order_cost ACCOUNTS INSTRUMENTS WORKING_ORDERS LIMITS(0|1)
 * With that many orders left working, it sends rounds of an order and then a cancel or a fill, and last some marks,
 * each through a function of its own for callgrind to report.
 */
#include <stdio.h>
#include <stdlib.h>
#include <valgrind/callgrind.h>

#include "base/random.h"
#include "desk.h"

enum { ROUNDS = 20000, MARKS = 1000, SPARE_ORDERS = 4096, INSTRUMENTS_PER_ACCOUNT = 10 };

static struct {
    uint32_t accounts, instruments;
    instrument *contracts;
    uint64_t *requests;
    uint64_t order_id, commands, reports;
    random_source random;
} load;

static void on_command(void *context, const venue_command *command)
{
    (void)context;
    load.order_id = command->order_id;
    load.commands++;
}

static void on_report(void *context, uint32_t account, const tw_report *report)
{
    (void)context, (void)account, (void)report;
    load.reports++;
}

/* The constant keeps the compiler from folding them into one, and the sum from making the call a jump. */
#define COUNTED(name, constant)                                                                                        \
    __attribute__((noinline)) int name(const core_stamp *stamp, const void *data, size_t length)                       \
    {                                                                                                                  \
        return core_apply(desk.counter, stamp, data, length) + (constant);                                             \
    }
COUNTED(counted_order, 1)
COUNTED(counted_cancel, 2)
COUNTED(counted_fill, 3)
COUNTED(counted_mark, 4)

static core_stamp stamp_for(uint16_t type, uint32_t account)
{
    desk.time_ns += 2 * NS_PER_MS; /* Too far apart to share a moment of a rate limit, which costs less. */
    return (core_stamp){desk.time_ns, ++load.requests[account], account, 1, type, RECORD_VERSION, 0};
}

/* Buys rest below 4000 and sells above it, over 200 prices each. */
static uint32_t place(void)
{
    uint32_t account = (uint32_t)random_below(&load.random, load.accounts);
    uint32_t contract =
        (account / 4 * 7 + (uint32_t)random_below(&load.random, INSTRUMENTS_PER_ACCOUNT)) % load.instruments;
    bool buy = random_percent(&load.random, 50);
    int64_t away = PRICE(5) * (int64_t)(1 + random_below(&load.random, 200));
    order_request order = {
        .price = PRICE(4000) + (buy ? -away : away), .lots = 1, .side = buy ? TW_BUY : TW_SELL, .offset = TW_OPEN};
    memcpy(order.symbol, load.contracts[contract].symbol, sizeof order.symbol);
    core_stamp stamp = stamp_for(RECORD_ORDER, account);
    uint64_t commands = load.commands;
    counted_order(&stamp, &order, sizeof order);
    assert_int_equal(load.commands, commands + 1);
    return account;
}

static void round_run(int round)
{
    uint32_t account = place();
    venue_report report = {.order_id = load.order_id, .kind = VENUE_CANCELLED};
    if (round % 10) {
        cancel_request cancel = {load.requests[account]};
        core_stamp stamp = stamp_for(RECORD_CANCEL, account);
        counted_cancel(&stamp, &cancel, sizeof cancel);
        core_apply_venue(desk.counter, desk.time_ns, &report);
        return;
    }
    report = (venue_report){.order_id = load.order_id, .price = PRICE(4000), .lots = 1, .kind = VENUE_FILL};
    snprintf(report.trade_id, sizeof report.trade_id, "%d", round);
    core_stamp stamp = stamp_for(RECORD_VENUE_REPORT, account);
    counted_fill(&stamp, &report, sizeof report);
}

static void marks_run(void)
{
    for (uint32_t i = 0; i < MARKS; i++) {
        record_mark mark = {.last = PRICE(4001 + i)};
        memcpy(mark.symbol, load.contracts[i % load.instruments].symbol, sizeof mark.symbol);
        core_stamp stamp = stamp_for(RECORD_MARK, 0);
        assert_int_equal(counted_mark(&stamp, &mark, sizeof mark), 4);
    }
}

static void furnish(bool limits)
{
    MUST(APPLY(RECORD_RULES, record_rules, .rules = RULES_NEWEST));
    MUST(APPLY(RECORD_SETTINGS, record_settings, .check_hours = limits));
    for (limit_id limit = 0; limit < LIMIT_COUNT && limits; limit++) {
        desk_limit(SCOPE_DEFAULT, "", limit, 100000000);
        desk_limit(SCOPE_GROUP_DEFAULT, "", limit, 100000000);
    }
    for (uint32_t i = 0; i < load.instruments; i++) {
        load.contracts[i] = desk_contracts[0];
        snprintf(load.contracts[i].symbol, TW_SYMBOL_SIZE, "rb%u", 1000 + i);
        MUST(desk_apply(RECORD_INSTRUMENT, 0, &load.contracts[i], sizeof(instrument)));
        desk_mark(load.contracts[i].symbol, PRICE(4000), PRICE(2000), PRICE(6000));
    }
    for (uint32_t i = 0; i < load.accounts; i++) {
        record_account account = {.cash = FEN(1e12)};
        snprintf(account.id, sizeof account.id, "a%u", i);
        snprintf(account.owner, sizeof account.owner, "g%u", i / 4);
        MUST(desk_apply(RECORD_ACCOUNT, 0, &account, sizeof account));
    }
}

int main(int count, char **words)
{
    if (count != 5)
        return 2;
    load.accounts = (uint32_t)strtoul(words[1], NULL, 10);
    load.instruments = (uint32_t)strtoul(words[2], NULL, 10);
    uint32_t working = (uint32_t)strtoul(words[3], NULL, 10);
    load.contracts = calloc(load.instruments, sizeof *load.contracts);
    load.requests = calloc(load.accounts, sizeof *load.requests);
    core_capacity capacity = {load.accounts,          load.instruments,     load.accounts * INSTRUMENTS_PER_ACCOUNT,
                              working + SPARE_ORDERS, working + 2 * ROUNDS, 0};
    assert_ok(core_create(&capacity, &(core_sink){.command = on_command, .report = on_report}, &desk.counter));
    desk.time_ns = calendar_moment(20181012, NS_PER_S * 3600 * 10);
    furnish(words[4][0] == '1');
    for (uint32_t i = 0; i < working; i++)
        place();
    for (int round = -SPARE_ORDERS; round < 0; round++)
        round_run(round);
    CALLGRIND_START_INSTRUMENTATION;
    for (int round = 0; round < ROUNDS; round++)
        round_run(round);
    marks_run();
    CALLGRIND_STOP_INSTRUMENTATION;
    assert_int_equal(desk_status().working_orders, working);
    assert_int_equal(desk_status().totals.fills, (SPARE_ORDERS + ROUNDS) / 10);
    return 0;
}
