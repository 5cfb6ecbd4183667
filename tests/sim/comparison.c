/* Sets the books beside the model, through the queries that a statement uses. */
#include <stdlib.h>

#include "sim/audit.h"
#include "sim/trade_events.h"

typedef struct {
    model_lots lots[MODEL_CONTRACTS];
    int64_t marks[MODEL_CONTRACTS];
    bool is_unpriced;
} statement;

static statement read_statement(const core *counter, unsigned account)
{
    statement out = {.is_unpriced = false};
    core_holding held;
    for (uint32_t cursor = 0; core_next_position(counter, account, &cursor, &held);) {
        unsigned contract = model_find_contract(held.contract->symbol);
        const tw_position *lots = &held.lots;
        out.lots[contract] =
            (model_lots){{lots->long_today, lots->short_today}, {lots->long_yesterday, lots->short_yesterday}};
        out.marks[contract] = held.last == TW_NO_PRICE ? 0 : held.last / TW_PRICE_SCALE;
        out.is_unpriced |= held.last == TW_NO_PRICE;
    }
    return out;
}

bool audit_is_quiet(const audit *self)
{
    const venue_machine *venue = partition_venue(self->books, EXCHANGE_SHFE);
    return venue && venue_is_caught_up(venue) && fake_exchange_is_heard(self->exchange);
}

difference audit_compare(const audit *self)
{
    const core *counter = partition_core(self->books);
    for (unsigned account = 0; account < MODEL_ACCOUNTS; account++) {
        statement found = read_statement(counter, account);
        for (unsigned contract = 0; contract < MODEL_CONTRACTS; contract++)
            if (memcmp(&found.lots[contract], &self->truth->lots[account][contract], sizeof(model_lots)) != 0)
                return (difference){BOOKS_OTHER_LOTS, account, contract, 0};
        int64_t missing = model_equity(self->truth, account, found.marks) - core_funds(counter, account).balance;
        if (found.is_unpriced || missing)
            return (difference){found.is_unpriced ? BOOKS_UNPRICED : BOOKS_OTHER_MONEY, account, 0, missing};
    }
    return (difference){.kind = BOOKS_EQUAL};
}

uint64_t audit_problems(const audit *self)
{
    problem_list problems;
    partition_surroundings around = {.wall_ns = partition_trading_time(self->books), .has_feed = true};
    partition_find_problems(self->books, &around, &problems);
    return problem_bits(&problems);
}

/* The others make the status 1 too, but would send an operator to look elsewhere. */
bool problems_doubt_books(uint64_t problems)
{
    return problems & ~(uint64_t)(1 << PROBLEM_STALE_DAY | 1 << PROBLEM_SETTLEMENT | 1 << PROBLEM_EXPIRED_HELD |
                                  1 << PROBLEM_CLOCK);
}

static void check_margin(const audit *self, unsigned account)
{
    const core *counter = partition_core(self->books);
    statement found = read_statement(counter, account);
    int64_t margin = 0;
    for (unsigned contract = 0; contract < MODEL_CONTRACTS; contract++) {
        const model_lots *lots = &found.lots[contract];
        int32_t yesterday = lots->yesterday[0] + lots->yesterday[1];
        if (yesterday && !self->settled[contract].price)
            return;
        margin +=
            ((lots->today[0] + lots->today[1]) * found.marks[contract] + yesterday * self->settled[contract].price) *
            MODEL_MULTIPLIER * self->truth->contracts[contract].margin_percent;
    }
    if (margin != core_funds(counter, account).margin)
        sim_fail(self->world, "account %u has a margin of %ld, and should have %ld", account,
                 core_funds(counter, account).margin, margin);
}

/* A wrong settlement price can show only once a tick has brought the right one. */
static void check_carried(const audit *self, unsigned account)
{
    core_account found;
    core_get_account(partition_core(self->books), account, &found);
    if (found.previous_balance == self->accounts[account].carried)
        return;
    bool is_missettled = false;
    for (unsigned contract = 0; contract < MODEL_CONTRACTS; contract++) {
        if (!self->settled[contract].was_held[account] ||
            self->settled[contract].price == self->truth->contracts[contract].official)
            continue;
        if (!self->settled[contract].has_ticked)
            return;
        is_missettled = true;
    }
    if (!is_missettled || !(audit_problems(self) & (1 << PROBLEM_SETTLEMENT | 1 << PROBLEM_STALE_DAY)))
        sim_fail(self->world, "account %u carried %ld into today and should have carried %ld, and no problem says so",
                 account, found.previous_balance, self->accounts[account].carried);
    sim_count(self->world, EVENT_TOLD_SETTLEMENT);
}

void audit_check_books(audit *self)
{
    if (core_account_count(partition_core(self->books)) < MODEL_ACCOUNTS || !audit_is_quiet(self))
        return;
    self->is_excused |= self->exchange->lost_unasked_news;
    self->exchange->lost_unasked_news = false;
    self->exchange->booked = self->exchange->heard;
    difference found = audit_compare(self);
    if (found.kind == BOOKS_UNPRICED || (found.kind != BOOKS_EQUAL && self->is_excused))
        return;
    if (found.kind != BOOKS_EQUAL) {
        if (!problems_doubt_books(audit_problems(self)))
            sim_fail(self->world,
                     "account %u has %s than the exchange says (contract %u, %ld fen), and the status is 0",
                     found.account, found.kind == BOOKS_OTHER_LOTS ? "other lots" : "another balance", found.contract,
                     found.missing);
        sim_count(self->world, EVENT_TOLD_DIFFERENCE);
        return;
    }
    for (unsigned account = 0; account < MODEL_ACCOUNTS; account++) {
        if (self->margins_follow_last && !self->accounts[account].is_adjusted)
            check_margin(self, account);
        if (self->accounts[account].knows_carried)
            check_carried(self, account);
    }
    sim_count(self->world, EVENT_COMPARISON);
}

bool audit_orders_agree(const audit *self)
{
    const core *counter = partition_core(self->books);
    const fake_exchange *exchange = self->exchange;
    uint32_t working = 0;
    for (const fake_order *order = exchange->orders; order < exchange->orders + exchange->order_count; order++) {
        tw_report known = {0};
        core_find_order(counter, order->id, &known);
        working += known.open_lots > 0;
        if (known.open_lots != order->open && !order->is_obscure) {
            sim_note(self->world, "order %#lx has %d lots open, and %d in the books", order->id, order->open,
                     known.open_lots);
            return false;
        }
    }
    return working == core_count_working(counter, EXCHANGE_SHFE);
}

static int add_to_digest(void *digest, const void *data, size_t size)
{
    for (size_t at = 0; at < size; at += sizeof(uint64_t)) {
        uint64_t word = 0;
        memcpy(&word, (const char *)data + at, MIN(sizeof word, size - at));
        *(uint64_t *)digest = random_mix(*(uint64_t *)digest + word);
    }
    return 0;
}

uint64_t books_digest(const partition_state *books)
{
    const venue_machine *venue = partition_venue(books, EXCHANGE_SHFE);
    uint64_t digest = partition_revision(books) ^ (uint64_t)partition_applied_time(books);
    void *bytes = malloc(venue_save_size(venue));
    if (!bytes || core_save(partition_core(books), add_to_digest, &digest) < 0)
        abort();
    venue_save(venue, bytes);
    add_to_digest(&digest, bytes, venue_save_size(venue));
    free(bytes);
    return digest;
}
