/* Records that say what there is: capacities, settings, holidays, instruments, accounts and opening positions. */
#include "trade/schema/names.h"
#include "trade/state/counter/ledger.h"

ledger *core_named_account(core *self, const char id[ACCOUNT_ID_SIZE])
{
    char shown[ACCOUNT_ID_SIZE + 1];
    ledger *account = ledger_find(self, id);
    if (!account)
        core_say(self, "there is no account '%s'", name_printable(shown, id, ACCOUNT_ID_SIZE));
    return account;
}

listing *core_named_listing(core *self, const char symbol[TW_SYMBOL_SIZE])
{
    char shown[TW_SYMBOL_SIZE + 1];
    listing *contract = listing_find(self, symbol);
    if (!contract)
        core_say(self, "there is no instrument '%s'", name_printable(shown, symbol, TW_SYMBOL_SIZE));
    return contract;
}

int core_define_capacity(core *self, const core_stamp *stamp, const core_capacity *capacity)
{
    (void)stamp;
    if (self->tables.account_count || self->tables.listing_count)
        return core_refuse(self, -EBUSY, "capacities must come before any account or instrument");
    TRY(core_size_tables(self, capacity));
    const core_capacity *sizes = &self->tables.capacity;
    core_say(self, "there is room for %u accounts, %u instruments, %u holdings, %u orders and %u fills",
             sizes->accounts, sizes->instruments, sizes->holdings, sizes->orders, sizes->fills);
    return 0;
}

int core_define_settings(core *self, const core_stamp *stamp, const record_settings *settings)
{
    (void)stamp;
    static const uint8_t zeros[sizeof settings->reserved];
    unsigned flags = settings->check_hours | settings->spend_open_profit | settings->count_fak_cancels |
                     settings->cancel_on_disconnect;
    if (flags > 1 || settings->margin_basis >= MARGIN_BASES || settings->freeze_basis >= FREEZE_BASES ||
        memcmp(settings->reserved, zeros, sizeof zeros) != 0)
        return core_refuse(self, -EINVAL, "a setting has a value that this version does not know");
    self->kept.settings = *settings;
    for (uint32_t i = 0; i < self->tables.listing_count; i++)
        core_revalue_holders(self, &self->tables.listings[i]);
    for (uint32_t i = 0; i < self->tables.account_count; i++)
        core_sum_funds(self, &self->tables.accounts[i]);
    core_say(self, "the settings are in force");
    return 0;
}

int core_define_holidays(core *self, const core_stamp *stamp, const holiday_list *holidays)
{
    (void)stamp;
    if (holidays->count > HOLIDAYS_MAX)
        return core_refuse(self, -EINVAL, "%u holidays are more than %d", holidays->count, HOLIDAYS_MAX);
    for (uint32_t i = 0; i < holidays->count; i++)
        if (!calendar_is_date(holidays->dates[i]) || (i > 0 && holidays->dates[i] <= holidays->dates[i - 1]))
            return core_refuse(self, -EINVAL, "the holiday %u is no date, or is out of order", holidays->dates[i]);
    memset(&self->holidays, 0, sizeof self->holidays);
    self->holidays.count = holidays->count;
    memcpy(self->holidays.dates, holidays->dates, holidays->count * sizeof holidays->dates[0]);
    for (uint32_t i = 0; i < self->tables.listing_count; i++)
        self->tables.listings[i].hours_until_ns = INT64_MIN;
    core_say(self, "the calendar has %u holidays", holidays->count);
    return 0;
}

static bool rate_is_valid(int64_t rate)
{
    return rate >= 0 && rate <= RATE_SCALE;
}

/* The first thing that is wrong with the terms, or NULL. */
static const char *instrument_fault(const instrument *terms)
{
    if (!name_is_valid(terms->symbol, sizeof terms->symbol))
        return "a symbol is 1 to 15 letters, digits or \"_.-\"";
    if (terms->exchange >= EXCHANGE_COUNT || terms->day_hours >= DAY_HOURS_COUNT || terms->night_end_minute > 12 * 60)
        return "there is no such exchange or trading hours";
    if (terms->large_side_margin > 1 || terms->close_today_first > 1 || terms->max_order_lots < 0)
        return "a flag or the order size is out of range";
    if (terms->multiplier < 1 || terms->price_tick < 1 || terms->price_tick > LOT_VALUE_MAX / terms->multiplier)
        return "the multiplier and the tick must be above 0, and a lot worth at most 50,000,000";
    if (!rate_is_valid(terms->long_margin) || !rate_is_valid(terms->short_margin))
        return "a margin rate must be from 0 to 1";
    for (int kind = 0; kind < FEE_KINDS; kind++)
        if (!rate_is_valid(terms->fees[kind].by_value) || terms->fees[kind].by_lot < 0 ||
            terms->fees[kind].by_lot > FEE_BY_LOT_MAX)
            return "a fee must be from 0 to 1 by value, and from 0 to 1,000,000 by lot";
    return NULL;
}

static bool instrument_is_same_contract(const instrument *a, const instrument *b)
{
    return a->exchange == b->exchange && a->multiplier == b->multiplier && a->price_tick == b->price_tick &&
           a->large_side_margin == b->large_side_margin && strncmp(a->product, b->product, sizeof a->product) == 0;
}

static listing *listing_add(core_tables *tables, const instrument *terms)
{
    listing *contract = &tables->listings[tables->listing_count];
    contract->index = contract->product = tables->listing_count++;
    contract->terms = *terms;
    *name_slot(&tables->symbols, terms->symbol) = contract->terms.symbol;
    contract->splits_today = terms->exchange == EXCHANGE_SHFE || terms->exchange == EXCHANGE_INE;
    contract->max_price = money_highest_price(terms->multiplier, terms->price_tick);
    if (!terms->product[0])
        return contract;
    contract->product_key[0] = (char)terms->exchange;
    memcpy(contract->product_key + 1, terms->product, strnlen(terms->product, sizeof terms->product));
    char **first = name_slot(&tables->product_keys, contract->product_key);
    if (!*first)
        *first = contract->product_key;
    contract->product = CONTAINER_OF(*first, listing, product_key)->index;
    return contract;
}

int core_define_instrument(core *self, const core_stamp *stamp, const instrument *terms)
{
    (void)stamp;
    char shown[TW_SYMBOL_SIZE + 1];
    const char *fault = instrument_fault(terms);
    if (fault)
        return core_refuse(self, -EINVAL, "instrument '%s': %s", name_printable(shown, terms->symbol, TW_SYMBOL_SIZE),
                           fault);
    listing *contract = listing_find(self, terms->symbol);
    if (contract && !instrument_is_same_contract(&contract->terms, terms))
        return core_refuse(self, -EEXIST,
                           "the exchange, product, multiplier, tick and margin method of %s cannot change",
                           terms->symbol);
    if (!contract && self->tables.listing_count == self->tables.capacity.instruments)
        return core_refuse(self, -ENOSPC, "there is no room for %s: the table holds %u instruments", terms->symbol,
                           self->tables.capacity.instruments);
    core_say(self, "%s is %s", terms->symbol, contract ? "updated" : "listed");
    if (!contract)
        contract = listing_add(&self->tables, terms);
    contract->terms = *terms;
    contract->max_lots = terms->max_order_lots ? MIN(terms->max_order_lots, ORDER_LOTS_MAX) : ORDER_LOTS_MAX;
    contract->hours_until_ns = INT64_MIN;
    core_revalue_holders(self, contract);
    return 0;
}

static void tally_start(tally *counts, const int64_t defaults[LIMIT_COUNT])
{
    for (int limit = 0; limit < LIMIT_COUNT; limit++)
        counts->own_limits[limit] = LIMIT_INHERIT;
    core_inherit_limits(counts, defaults);
}

static owner_group *group_join(core *self, const char owner[ACCOUNT_ID_SIZE])
{
    core_tables *tables = &self->tables;
    char **slot = owner[0] ? name_slot(&tables->group_ids, owner) : NULL;
    if (slot && *slot)
        return CONTAINER_OF(*slot, owner_group, id);
    owner_group *group = &tables->groups[tables->group_count];
    group->index = tables->group_count++;
    tally_start(&group->tally, self->kept.group_limits);
    if (slot) {
        memcpy(group->id, owner, sizeof group->id);
        *slot = group->id;
    }
    return group;
}

int core_define_account(core *self, const core_stamp *stamp, const record_account *record)
{
    (void)stamp;
    core_tables *tables = &self->tables;
    if (!name_is_valid(record->id, sizeof record->id) ||
        (record->owner[0] && !name_is_valid(record->owner, sizeof record->owner)))
        return core_refuse(self, -EINVAL, "the id of an account or owner is 1 to 15 letters, digits or \"_.-\"");
    if (record->cash < 0 || record->cash > CASH_MAX || record->flags > ACCOUNT_CANCEL_ON_DISCONNECT)
        return core_refuse(self, -ERANGE, "the cash of %s must be from 0 to 9999999999999.99, and its flags known ones",
                           record->id);
    if (ledger_find(self, record->id))
        return core_refuse(self, -EEXIST, "there is already an account %s", record->id);
    if (tables->account_count == tables->capacity.accounts)
        return core_refuse(self, -ENOSPC, "there is no room for %s: the table holds %u accounts", record->id,
                           tables->capacity.accounts);
    ledger *account = &tables->accounts[tables->account_count];
    account->index = tables->account_count++;
    memcpy(account->id, record->id, sizeof account->id);
    *name_slot(&tables->account_ids, account->id) = account->id;
    account->group = group_join(self, record->owner);
    account->kept.previous_balance = record->cash;
    account->kept.flags = record->flags;
    account->request_salt = account->index * HASH_MULTIPLIER >> 37;
    core_sum_funds(self, account);
    list_init(&account->working);
    tally_start(&account->tally, self->kept.account_limits);
    core_say(self, "account %s is open", account->id);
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
    if (!held)
        held = core_add_holding(self, account, contract);
    if (!held)
        return core_refuse(self, -ENOSPC, "the table of holdings is full at %u", self->tables.capacity.holdings);
    if (!contract->kept.pre_settle) {
        contract->kept.pre_settle = price;
        core_revalue_holders(self, contract);
    }
    core_add_yesterday(held, side, record->lots, price);
    core_revalue(self, held);
    core_report_account(self, account, held, stamp->time_ns, 0);
    core_say(self, "%s is %s %d lots of %s from yesterday", account->id, side == SIDE_LONG ? "long" : "short",
             held->sides[side].yesterday, symbol);
    return 0;
}
