/* Records that say what there is: rules, capacities, settings, holidays and opening positions. */
#include "trade/schema/names.h"
#include "trade/state/counter/fills.h"
#include "trade/state/counter/rates.h"

ledger *core_named_account(core *self, const char id[ACCOUNT_ID_SIZE])
{
    char shown[ACCOUNT_ID_SIZE + 1];
    ledger *account = ledger_find(self, id);
    if (account && !(account->kept.barred & BARRED_RETIRED))
        return account;
    core_say(self, "there is no account '%s'", name_printable(shown, id, ACCOUNT_ID_SIZE));
    return NULL;
}

listing *core_named_listing(core *self, const char symbol[TW_SYMBOL_SIZE])
{
    char shown[TW_SYMBOL_SIZE + 1];
    listing *contract = listing_find(self, symbol);
    if (!contract)
        core_say(self, "there is no instrument '%s'", name_printable(shown, symbol, TW_SYMBOL_SIZE));
    return contract;
}

/* It takes nothing from a field that a snapshot under the old rules lacks, so a replica that loaded one agrees. */
int core_define_rules(core *self, const core_stamp *stamp, const record_rules *record)
{
    (void)stamp;
    if (record->rules > RULES_NEWEST)
        return core_refuse(self, -EPROTONOSUPPORT, "the log is under rules %u: it needs a later release",
                           record->rules);
    if (record->rules < self->kept.rules)
        return core_refuse(self, -EINVAL, "a log cannot go back to earlier rules");
    core_say(self, "the log is under rules %u", record->rules);
    if (record->rules == self->kept.rules)
        return 0;
    self->kept.rules = record->rules;
    for (uint32_t i = 0; i < self->tables.listing_count; i++) {
        listing_kept *prices = &self->tables.listings[i].kept;
        prices->reference = prices->last ? prices->last : prices->last_fill ? prices->last_fill : prices->pre_settle;
        prices->settle = 0;
    }
    for (uint32_t i = 0; i < self->tables.holding_count; i++)
        self->tables.holdings[i].messages = (message_tally){0};
    core_forget_seconds(self);
    self->tables.needs_repack = true; /* It groups the products anew, and works out the bounds. */
    return 0;
}

static int tables_grow(core *self, core_capacity sizes)
{
    const core_capacity *now = &self->tables.capacity;
    TRY(core_complete_capacity(self, &sizes));
    sizes = (core_capacity){MAX(sizes.accounts, now->accounts), MAX(sizes.instruments, now->instruments),
                            MAX(sizes.holdings, now->holdings), MAX(sizes.orders, now->orders),
                            MAX(sizes.fills, now->fills),       0};
    return memcmp(&sizes, now, sizeof sizes) == 0 ? 0 : core_repack(self, sizes, REPACK_ALL);
}

int core_take_holding(core *self, const ledger *account, const listing *contract, holding **out)
{
    core_tables *tables = &self->tables;
    core_capacity sizes = tables->capacity;
    uint32_t account_index = account->index, contract_index = contract->index;
    if ((*out = holding_find(self, account, contract)))
        return 0;
    if (tables->holding_count == sizes.holdings && core_has_rules(self, RULES_0_2)) {
        sizes.holdings = MIN(2 * sizes.holdings, HOLDINGS_MAX);
        TRY(tables_grow(self, sizes));
    }
    *out = core_add_holding(self, &tables->accounts[account_index], &tables->listings[contract_index]);
    return *out ? 0 : core_refuse(self, -ENOSPC, "the table of holdings is full at %u", sizes.holdings);
}

int core_define_capacity(core *self, const core_stamp *stamp, const core_capacity *capacity)
{
    (void)stamp;
    bool is_empty = !self->tables.account_count && !self->tables.listing_count;
    if (!is_empty && !core_has_rules(self, RULES_0_2))
        return core_refuse(self, -EBUSY, "capacities must come before any account or instrument");
    TRY(is_empty ? core_size_tables(self, capacity) : tables_grow(self, *capacity));
    core_watch_moments(self);
    const core_capacity *sizes = &self->tables.capacity;
    core_say(self, "there is room for %u accounts, %u instruments, %u holdings, %u orders and %u fills",
             sizes->accounts, sizes->instruments, sizes->holdings, sizes->orders, sizes->fills);
    return 0;
}

int core_check_settings(core *self, const record_settings *settings)
{
    static const uint8_t zeros[sizeof settings->reserved];
    unsigned flags = settings->check_hours | settings->spend_open_profit | settings->count_fak_cancels |
                     settings->cancel_on_disconnect;
    if (flags > 1 || settings->margin_basis >= MARGIN_BASES || settings->freeze_basis >= FREEZE_BASES ||
        settings->price_band > PRICE_BAND_MAX || settings->day_source >= DAY_SOURCES ||
        settings->warning_level > LEVEL_MAX || settings->call_level > LEVEL_MAX || settings->limit_warning > 100 ||
        memcmp(settings->reserved, zeros, sizeof zeros) != 0)
        return core_refuse(self, -EINVAL, "a setting has a value that this version does not know");
    return 0;
}

int core_define_settings(core *self, const core_stamp *stamp, const record_settings *settings)
{
    (void)stamp;
    TRY(core_check_settings(self, settings));
    self->kept.settings = *settings;
    core_forget_gates(self);
    for (uint32_t i = 0; i < self->tables.listing_count; i++) {
        core_bound_prices(self, &self->tables.listings[i]);
        core_revalue_holders(self, &self->tables.listings[i]);
    }
    for (uint32_t i = 0; i < self->tables.account_count; i++)
        core_sum_funds(self, &self->tables.accounts[i]);
    core_say(self, "the settings are in force");
    return 0;
}

int core_check_holidays(core *self, const holiday_list *holidays)
{
    if (holidays->count > HOLIDAYS_MAX)
        return core_refuse(self, -EINVAL, "%u holidays are more than %d", holidays->count, HOLIDAYS_MAX);
    for (uint32_t i = 0; i < holidays->count; i++)
        if (!calendar_is_date(holidays->dates[i]) || (i > 0 && holidays->dates[i] <= holidays->dates[i - 1]))
            return core_refuse(self, -EINVAL, "the holiday %u is no date, or is out of order", holidays->dates[i]);
    return 0;
}

int core_define_holidays(core *self, const core_stamp *stamp, const holiday_list *holidays)
{
    (void)stamp;
    TRY(core_check_holidays(self, holidays));
    memset(&self->holidays, 0, sizeof self->holidays);
    self->holidays.count = holidays->count;
    memcpy(self->holidays.dates, holidays->dates, holidays->count * sizeof holidays->dates[0]);
    core_forget_gates(self);
    core_say(self, "the calendar has %u holidays", holidays->count);
    return 0;
}

int core_define_position(core *self, const core_stamp *stamp, const record_position *record)
{
    ledger *account = core_named_account(self, record->account);
    listing *contract = account ? core_named_listing(self, record->symbol) : NULL;
    if (!contract)
        return -ENOENT;
    const char *symbol = contract->terms.symbol;
    if ((record->side != TW_BUY && record->side != TW_SELL) || record->lots < 1 ||
        record->lots > ACCOUNT_LOTS_MAX - account->lots)
        return core_refuse(self, -ERANGE,
                           "a position is long or short by at least 1 lot, and an account holds at most %d",
                           ACCOUNT_LOTS_MAX);
    int64_t price = record->price == TW_NO_PRICE ? contract->kept.pre_settle : record->price;
    if (!listing_takes_price(contract, price))
        return core_refuse(self, -ENODATA, "%s has no usable previous settlement price to hold the position at",
                           symbol);
    unsigned side = record->side - TW_BUY;
    holding *held = holding_find(self, account, contract);
    if (held && held->sides[side].yesterday && held->sides[side].yesterday_price != price)
        return core_refuse(self, -EINVAL, "%s already holds %s at another previous settlement", account->id, symbol);
    TRY(core_take_holding(self, account, contract, &held));
    account = held->account;
    contract = held->listing;
    if (!contract->kept.pre_settle) {
        contract->kept.pre_settle = price;
        core_revalue_holders(self, contract);
    }
    if (!contract->kept.reference && core_has_rules(self, RULES_0_2)) {
        contract->kept.reference = price;
        core_bound_prices(self, contract);
    }
    core_add_yesterday(held, side, record->lots, price);
    core_revalue(self, held);
    core_report_account(self, account, held, stamp->time_ns, 0);
    core_say(self, "%s is %s %d lots of %s from yesterday", account->id, side == SIDE_LONG ? "long" : "short",
             held->sides[side].yesterday, contract->terms.symbol);
    return 0;
}
