/* What an operator books that no venue reported: trades made outside the platform, and lots set outright. */
#include <stdio.h>

#include "base/number.h"
#include "trade/schema/names.h"
#include "trade/state/counter/fills.h"
#include "trade/state/counter/risk.h"

static int outside_trade_check(core *self, const record_trade *record, const ledger *account, const listing *contract)
{
    const order_request *terms = &record->terms;
    if (!request_is_valid(terms) || terms->lots < 1 || terms->lots > ORDER_LOTS_MAX ||
        !listing_takes_price(contract, terms->price) || terms->price % contract->terms.price_tick != 0)
        return core_refuse(self, -EINVAL, "a trade needs a side, an offset, 1 to %d lots, and a price on the tick",
                           ORDER_LOTS_MAX);
    char price[DECIMAL_TEXT_MAX];
    decimal_format(price, terms->price, PRICE_DECIMALS, 0);
    bool is_outside = terms->price < contract->bounds.lowest || terms->price > contract->bounds.highest;
    if (is_outside && contract->kept.reference && !(record->flags & TRADE_ANY_PRICE))
        return core_refuse(self, -ERANGE, "%s is outside the day's range for %s; --force allows that", price,
                           contract->terms.symbol);
    holding flat = {.listing = (listing *)contract}, *held = holding_find(self, account, contract);
    core_order order = {
        .kept = {.lots = terms->lots, .side = terms->side, .offset = terms->offset, .day = self->kept.days_settled},
        .holding = held ? held : &flat};
    const position_side *position = &order.holding->sides[order_position_side(&order)];
    if (terms->offset != TW_OPEN &&
        core_split_close(self, &order, terms->lots, position->today, position->yesterday) < 0)
        return core_refuse(
            self, -ERANGE, "%s holds %d of today's and %d of yesterday's lots on that side of %s, too few for this %s",
            account->id, position->today, position->yesterday, contract->terms.symbol, offset_name(terms->offset));
    char shown[TW_TRADE_ID_SIZE + 1], id[TW_TRADE_ID_SIZE];
    bool id_fits = name_pad(id, sizeof id, record->trade_id);
    if (id[0] && core_find_trade(self, &order, id))
        return core_refuse(self, -EALREADY, "trade '%s' has been booked already",
                           name_printable(shown, record->trade_id, TW_TRADE_ID_SIZE));
    refusal why;
    if (!id_fits || !core_has_room_for_lots(self, account, terms->lots) || !risk_check_room(self, &order.kept, &why))
        return core_refuse(self, -ENOSPC, "the trade's id, its lots or a sum would be too large, or a table is full");
    return 0;
}

/* It is booked as an order with the number 0 that filled at once, so it can be undone like any other. */
int core_book_outside_trade(core *self, const core_stamp *stamp, const record_trade *record)
{
    const order_request *terms = &record->terms;
    const ledger *account = core_named_account(self, record->account);
    const listing *contract = account ? core_named_listing(self, terms->symbol) : NULL;
    if (!contract)
        return -ENOENT;
    holding *held;
    TRY(outside_trade_check(self, record, account, contract));
    TRY(core_take_holding(self, account, contract, &held));
    venue_command command = {.order_id = id_next(self, stamp->epoch),
                             .price = terms->price,
                             .lots = terms->lots,
                             .exchange = held->listing->terms.exchange,
                             .side = terms->side,
                             .offset = terms->offset};
    memcpy(command.symbol, terms->symbol, sizeof command.symbol);
    memcpy(command.account, record->account, sizeof command.account);
    core_draft_fact(self, &command); /* The checks above cover its own. */
    core_order *order = self->tables.spare;
    order->kept.state = TW_CANCELLED; /* It never rests. */
    self->kept.last_id++;
    order_adopt(self, order);
    order_freeze(order, terms->lots, 0);
    order_enlist(self, order);

    venue_execution fill = {.report = {.order_id = command.order_id, .price = terms->price, .lots = terms->lots}};
    char *id = fill.report.trade_id, shown[TW_TRADE_ID_SIZE + 1];
    name_pad(id, TW_TRADE_ID_SIZE, record->trade_id);
    for (uint64_t number = self->kept.last_id; !id[0] || core_find_trade(self, order, id); number++)
        snprintf(id, TW_TRADE_ID_SIZE, "outside-%llu", (unsigned long long)venue_id_counter(number));
    core_take_fill(self, order, &fill, stamp->time_ns);
    core_cancel_uncovered_closes(self, stamp, order->holding);
    core_say(self, "booked for %s as trade '%s'", held->account->id, name_printable(shown, id, TW_TRADE_ID_SIZE));
    return 0;
}

/* The price at which lots are added to one side: for yesterday's, that of those which are there. */
static int64_t adjust_price(const record_adjust *record, const listing *contract, const position_side *position,
                            bool is_today)
{
    if (!is_today && position->yesterday)
        return position->yesterday_price;
    if (record->price != TW_NO_PRICE)
        return record->price;
    return is_today || !contract->kept.pre_settle ? contract->kept.reference : contract->kept.pre_settle;
}

static int adjust_check(core *self, const record_adjust *record, const ledger *account, const listing *contract)
{
    const holding flat = {.account = NULL}, *held = holding_find(self, account, contract);
    int64_t added = 0;
    for (unsigned i = 0; i < 2 * SIDES; i++) {
        bool is_today = i < SIDES;
        const position_side *position = &(held ? held : &flat)->sides[i % SIDES];
        int64_t wanted = (is_today ? record->today : record->yesterday)[i % SIDES];
        int64_t more = wanted - (is_today ? position->today : position->yesterday);
        if (wanted < ADJUST_KEEP)
            return core_refuse(self, -ERANGE, "lots cannot be fewer than 0");
        if (more > 0 && !listing_takes_price(contract, adjust_price(record, contract, position, is_today)))
            return core_refuse(self, -ENODATA, "%s needs a usable price to hold the added lots at",
                               contract->terms.symbol);
        added += MAX(more, 0);
    }
    if (added > ACCOUNT_LOTS_MAX || !core_has_room_for_lots(self, account, (int32_t)added))
        return core_refuse(self, -ENOSPC, "an account holds at most %d lots, and the table of fills needs room",
                           ACCOUNT_LOTS_MAX);
    return 0;
}

int core_adjust(core *self, const core_stamp *stamp, const record_adjust *record)
{
    ledger *account = core_named_account(self, record->account);
    listing *contract = account ? core_named_listing(self, record->symbol) : NULL;
    if (!contract)
        return -ENOENT;
    TRY(adjust_check(self, record, account, contract));
    holding *held;
    TRY(core_take_holding(self, account, contract, &held));
    account = held->account;
    contract = held->listing;
    for (unsigned side = 0; side < SIDES; side++) {
        const position_side *position = &held->sides[side];
        int32_t today = record->today[side] == ADJUST_KEEP ? 0 : record->today[side] - position->today;
        int32_t yesterday = record->yesterday[side] == ADJUST_KEEP ? 0 : record->yesterday[side] - position->yesterday;
        core_take_lots(self, held, side, MAX(-today, 0), MAX(-yesterday, 0));
        if (today > 0)
            core_add_today(self, held, side, today, adjust_price(record, contract, position, true));
        if (yesterday > 0)
            core_add_yesterday(held, side, yesterday, adjust_price(record, contract, position, false));
    }
    if (!contract->kept.reference && listing_takes_price(contract, record->price)) {
        contract->kept.reference = record->price;
        core_bound_prices(self, contract);
    }
    core_revalue(self, held);
    core_report_account(self, account, held, stamp->time_ns, 0);
    core_cancel_uncovered_closes(self, stamp, held);
    tw_position lots = holding_lots(held);
    core_say(self, "%s now holds %s long %d today and %d yesterday, short %d today and %d yesterday", account->id,
             contract->terms.symbol, lots.long_today, lots.long_yesterday, lots.short_today, lots.short_yesterday);
    return 0;
}
