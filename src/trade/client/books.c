/* The funds and positions that the reports state, with the open profit moved on by the ticks since. */
#include "trade/client/state.h"

static void set_holding(tw_trader *trader, symbol_entry *entry, const tw_holding *holding)
{
    const tw_position *lots = &entry->position;
    bool is_held = lots->long_today || lots->long_yesterday || lots->short_today || lots->short_yesterday;
    const tw_contract *contract = is_held ? tw_trader_contract(trader, entry->symbol) : NULL;
    trader->held_count -= entry->multiplier != 0;
    entry->multiplier = contract ? contract->multiplier : 0;
    trader->held_count += entry->multiplier != 0;
    trader->open_profit += holding->open_profit - entry->holding.open_profit;
    entry->holding = *holding;
}

void books_take_report(tw_trader *trader, const tw_report *report)
{
    static const tw_position flat;
    if (report->number <= trader->stated)
        return; /* One that an earlier login missed. */
    trader->stated = report->number;
    trader->funds = report->funds;
    trader->trading_day = report->trading_day ? report->trading_day : trader->trading_day;
    if (!report->symbol[0])
        return;
    symbol_entry *entry = memcmp(&report->position, &flat, sizeof flat) == 0 ? symbol_find(trader, report->symbol)
                                                                             : symbol_add(trader, report->symbol);
    if (!entry)
        return;
    entry->position = report->position;
    if (report->kind == TW_REPORT_FILL || report->kind == TW_REPORT_BUST || report->kind == TW_REPORT_ACCOUNT)
        set_holding(trader, entry, &report->holding);
}

static int64_t unspendable(const tw_trader *trader, int64_t open_profit)
{
    return trader->terms.spends_open_profit ? 0 : MAX(open_profit, 0);
}

void books_take_tick(tw_trader *trader, symbol_entry *entry, const tw_tick *tick)
{
    const int64_t per_fen = TW_PRICE_SCALE / TW_MONEY_SCALE;
    if (tick->flags & TW_TICK_STALE || tick->last <= 0 ||
        (tick->trading_day && tick->trading_day < trader->trading_day))
        return;
    const tw_position *lots = &entry->position;
    int64_t net = (int64_t)lots->long_today + lots->long_yesterday - lots->short_today - lots->short_yesterday;
    __int128 gain =
        ((__int128)tick->last * net - entry->holding.long_cost + entry->holding.short_cost) * entry->multiplier;
    if (gain > INT64_MAX / 2 || gain < INT64_MIN / 2)
        return;
    /* Half goes away from zero, as at the counter. */
    int64_t profit = ((int64_t)gain + (gain < 0 ? -per_fen / 2 : per_fen / 2)) / per_fen;
    trader->open_profit += profit - entry->holding.open_profit;
    entry->holding.open_profit = profit;

    tw_funds *funds = &trader->funds;
    int64_t change = trader->open_profit - funds->open_profit;
    funds->balance += change;
    funds->available += change - unspendable(trader, trader->open_profit) + unspendable(trader, funds->open_profit);
    funds->open_profit = trader->open_profit;
}

void books_forget_positions(tw_trader *trader)
{
    for (symbol_entry *entry = trader->symbols; entry < trader->symbols + SYMBOL_SLOTS; entry++) {
        entry->position = (tw_position){0};
        set_holding(trader, entry, &(tw_holding){0});
    }
}

static const symbol_entry *entry_or_flat(const tw_trader *trader, const char *symbol)
{
    static const symbol_entry flat;
    char padded[TW_SYMBOL_SIZE];
    const symbol_entry *entry = symbol && symbol_pad(symbol, padded) ? symbol_find(trader, padded) : NULL;
    return entry ? entry : &flat;
}

const tw_funds *tw_trader_funds(const tw_trader *trader)
{
    return &trader->funds;
}

const tw_position *tw_trader_position(const tw_trader *trader, const char *symbol)
{
    return &entry_or_flat(trader, symbol)->position;
}

const tw_holding *tw_trader_holding(const tw_trader *trader, const char *symbol)
{
    return &entry_or_flat(trader, symbol)->holding;
}

uint32_t tw_trader_trading_day(const tw_trader *trader)
{
    return trader->trading_day;
}
