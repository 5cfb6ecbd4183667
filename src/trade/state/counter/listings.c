/* Listing, changing and delisting contracts. */
#include "trade/schema/names.h"
#include "trade/state/counter/orders.h"

static bool rate_is_valid(int64_t rate)
{
    return rate >= 0 && rate <= RATE_SCALE;
}

const char *instrument_fault(const instrument *terms)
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

/* Whether lots and orders under the one set of terms mean the same under the other. */
static bool instrument_is_same_contract(const instrument *a, const instrument *b)
{
    return a->exchange == b->exchange && a->multiplier == b->multiplier && a->price_tick == b->price_tick &&
           a->large_side_margin == b->large_side_margin && strncmp(a->product, b->product, sizeof a->product) == 0;
}

bool listing_is_held(const listing *contract)
{
    for (const holding *held = contract->holders; held; held = held->next_holder)
        if (holding_has_lots(held))
            return true;
    return false;
}

static listing *listing_add(core *self, const instrument *terms)
{
    core_tables *tables = &self->tables;
    listing *contract = &tables->listings[tables->listing_count];
    contract->index = contract->product = tables->listing_count++;
    contract->terms = *terms;
    contract->kept.listed = (instrument_listing){TW_NO_PRICE, TW_NO_PRICE, TW_NO_PRICE, 0, 0, {0}};
    *name_slot(&tables->symbols, terms->symbol) = contract->terms.symbol;
    if (!terms->product[0])
        return contract;
    contract->product_key[0] = (char)terms->exchange;
    memcpy(contract->product_key + 1, terms->product, margin_product_length(self, terms));
    char **first = name_slot(&tables->product_keys, contract->product_key);
    if (!*first)
        *first = contract->product_key;
    contract->product = CONTAINER_OF(*first, listing, product_key)->index;
    return contract;
}

static void price_keep_if_taken(const listing *contract, int64_t *price)
{
    if (!listing_takes_price(contract, *price))
        *price = 0;
}

static void listing_set_terms(core *self, listing *contract, const instrument *terms)
{
    listing_kept *kept = &contract->kept;
    self->tables.needs_repack |= !instrument_is_same_contract(&contract->terms, terms);
    self->tables.needs_recharge |= contract->holding_count > 0 && memcmp(&contract->terms, terms, sizeof *terms) != 0;
    contract->terms = *terms;
    contract->splits_today = terms->exchange == EXCHANGE_SHFE || terms->exchange == EXCHANGE_INE;
    contract->max_price = money_highest_price(terms->multiplier, terms->price_tick);
    contract->max_lots = terms->max_order_lots ? MIN(terms->max_order_lots, ORDER_LOTS_MAX) : ORDER_LOTS_MAX;
    contract->gate_until_ns = INT64_MIN;
    int64_t *prices[] = {&kept->upper_limit, &kept->lower_limit, &kept->last,      &kept->pre_settle,
                         &kept->last_fill,   &kept->settle,      &kept->reference, &kept->settled.price};
    for (size_t i = 0; i < COUNT_OF(prices); i++)
        price_keep_if_taken(contract, prices[i]);
    core_bound_prices(self, contract);
}

static int terms_check(core *self, const instrument *terms)
{
    char shown[TW_SYMBOL_SIZE + 1];
    const char *fault = instrument_fault(terms);
    return fault ? core_refuse(self, -EINVAL, "instrument '%s': %s",
                               name_printable(shown, terms->symbol, TW_SYMBOL_SIZE), fault)
                 : 0;
}

static int listings_reserve(core *self, const char *symbol)
{
    core_capacity sizes = self->tables.capacity;
    if (self->tables.listing_count < sizes.instruments)
        return 0;
    if (!core_has_rules(self, RULES_0_2) || sizes.instruments == CORE_INSTRUMENTS_MAX)
        return core_refuse(self, -ENOSPC, "there is no room for %s: the table holds %u instruments", symbol,
                           sizes.instruments);
    sizes.instruments = MIN(2 * sizes.instruments, CORE_INSTRUMENTS_MAX);
    return core_repack(self, sizes, REPACK_ALL);
}

int core_define_instrument(core *self, const core_stamp *stamp, const instrument *terms)
{
    (void)stamp;
    TRY(terms_check(self, terms));
    listing *contract = listing_find(self, terms->symbol);
    if (contract && !instrument_is_same_contract(&contract->terms, terms))
        return core_refuse(self, -EEXIST,
                           "the exchange, product, multiplier, tick and margin method of %s cannot change",
                           terms->symbol);
    TRY(contract ? 0 : listings_reserve(self, terms->symbol));
    core_say(self, "%s is %s", terms->symbol, contract ? "updated" : "listed");
    if (!contract)
        contract = listing_add(self, terms);
    listing_set_terms(self, contract, terms);
    core_revalue_holders(self, contract);
    return 0;
}

int core_check_contract(core *self, const record_contract *record)
{
    const instrument *terms = &record->terms;
    const instrument_listing *listed = &record->listing;
    TRY(terms_check(self, terms));
    int64_t highest = money_highest_price(terms->multiplier, terms->price_tick);
    const int64_t prices[] = {listed->pre_settle, listed->upper_limit, listed->lower_limit};
    for (size_t i = 0; i < COUNT_OF(prices); i++)
        if (prices[i] != TW_NO_PRICE && (prices[i] < 1 || prices[i] > highest))
            return core_refuse(self, -ERANGE, "a price of %s is not above 0, or a lot is worth over 50,000,000",
                               terms->symbol);
    if (listed->upper_limit != TW_NO_PRICE && listed->lower_limit > listed->upper_limit)
        return core_refuse(self, -EINVAL, "the lower limit of %s is above its upper one", terms->symbol);
    if ((listed->expire_date && !calendar_is_date(listed->expire_date)) || listed->is_suspended > 1 ||
        record->flags > CONTRACT_AT_SETTLEMENT)
        return core_refuse(self, -EINVAL, "the expiry of %s is no date, or a flag is not known", terms->symbol);
    const listing *contract = listing_find(self, terms->symbol);
    if (contract && listing_is_held(contract) && contract->kept.reference > highest)
        return core_refuse(self, -ERANGE, "%s is held, and a lot would be worth over 50,000,000", terms->symbol);
    return 0;
}

bool core_contract_waits(const core *self, const record_contract *record)
{
    const listing *contract = listing_find(self, record->terms.symbol);
    if (!contract || memcmp(&contract->terms, &record->terms, sizeof record->terms) == 0)
        return false;
    return record->flags & CONTRACT_AT_SETTLEMENT ||
           (contract->holding_count > 0 && !instrument_is_same_contract(&contract->terms, &record->terms));
}

int core_define_contract(core *self, const core_stamp *stamp, const record_contract *record)
{
    const instrument *terms = &record->terms;
    TRY(core_check_contract(self, record));
    if (!listing_find(self, terms->symbol))
        TRY(core_define_instrument(self, stamp, terms));
    listing *contract = listing_find(self, terms->symbol);
    bool waits = core_contract_waits(self, record);
    contract->kept.pending = waits ? *terms : (instrument){.exchange = 0};
    contract->kept.is_delisted = false;
    contract->gate_until_ns = INT64_MIN;
    if (!waits)
        listing_set_terms(self, contract, terms);
    bool is_repriced = memcmp(&contract->kept.listed, &record->listing, offsetof(instrument_listing, expire_date)) != 0;
    contract->kept.listed = record->listing;
    if (is_repriced)
        core_take_listed_prices(self, contract);
    core_revalue_holders(self, contract);
    core_say(self, "%s has these terms %s", terms->symbol, waits ? "from the next settlement" : "now");
    return 0;
}

void core_take_pending_terms(core *self, listing *contract)
{
    instrument terms = contract->kept.pending;
    if (!terms.symbol[0] || (listing_is_held(contract) &&
                             contract->kept.pre_settle > money_highest_price(terms.multiplier, terms.price_tick)))
        return;
    /* Orders that have just expired were under the old terms, so they cannot be remembered. */
    bool is_same = instrument_is_same_contract(&contract->terms, &terms);
    for (uint32_t i = 0; i < self->tables.holding_count && !is_same; i++)
        if (self->tables.holdings[i].listing == contract)
            self->tables.holdings[i].forgets_orders = true;
    contract->kept.pending = (instrument){.exchange = 0};
    listing_set_terms(self, contract, &terms);
}

int core_check_delisting(core *self, const record_symbol *record)
{
    const listing *contract = core_named_listing(self, record->symbol);
    if (!contract)
        return -ENOENT;
    for (uint32_t i = 0; i < self->tables.holding_count && contract->holding_count; i++) {
        const holding *held = &self->tables.holdings[i];
        if (held->listing == contract && held->usage.committed[SIDE_LONG] + held->usage.committed[SIDE_SHORT] > 0)
            return core_refuse(self, -EBUSY, "%s cannot be delisted, since %s has lots or orders in it",
                               contract->terms.symbol, held->account->id);
    }
    return 0;
}

int core_delist(core *self, const core_stamp *stamp, const record_symbol *record)
{
    (void)stamp;
    TRY(core_check_delisting(self, record));
    listing *contract = listing_find(self, record->symbol);
    contract->kept.is_delisted = true;
    contract->gate_until_ns = INT64_MIN;
    core_say(self, "%s is delisted", contract->terms.symbol);
    return 0;
}
