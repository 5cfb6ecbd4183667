/* Putting trades right: busts and corrections, from the venue or from an operator. */
#include "base/number.h"
#include "trade/schema/names.h"
#include "trade/schema/rules.h"
#include "trade/state/counter/fills.h"

enum { LOTS_ENTRIES_MAX = 3 }; /* that one correction adds to the table of today's prices */

bool core_has_room_for_lots(const core *self, const ledger *account, int32_t lots)
{
    const core_tables *tables = &self->tables;
    return tables->reserved_fills + tables->open_lots_count + LOTS_ENTRIES_MAX <= tables->capacity.fills &&
           account->lots + (int64_t)lots <= ACCOUNT_LOTS_MAX && money_within(account->kept.closed_profit, SUM_MAX) &&
           account->kept.fees <= SUM_MAX;
}

/* Lots that have been closed since are made up from others, as if those were closed at the trade's price for no fee. */
static void undo_open(core *self, holding *held, unsigned side, const trade_kept *trade)
{
    const position_side *position = &held->sides[side];
    int32_t others = trade->lots - core_take_lots_at(self, held, side, trade->lots, trade->price);
    int32_t today = MIN(others, position->today);
    int64_t gain = (trade->price * others - core_take_lots(self, held, side, today, others - today)) *
                   held->listing->terms.multiplier;
    held->account->kept.closed_profit += money_profit(side == SIDE_LONG ? gain : -gain);
    int64_t opened = MIN(trade->lots, held->usage.kept.opened);
    held->usage.kept.opened -= opened;
    held->book->usage.kept.opened -= opened;
}

/* At the ticks either side of their average, since closing lots at a price between would round to another fen. */
static void restore_today(core *self, holding *held, unsigned side, int32_t lots, int64_t cost)
{
    int64_t tick = held->listing->terms.price_tick, ticks = cost / tick;
    int32_t dearer = cost % tick == 0 && ticks >= lots ? (int32_t)(ticks % lots) : 0;
    int64_t dearer_cost = dearer * (ticks / lots + 1) * tick;
    if (dearer > 0)
        core_restore_today(self, held, side, dearer, dearer_cost);
    core_restore_today(self, held, side, lots - dearer, cost - dearer_cost);
}

static void undo_close(core *self, holding *held, unsigned side, const trade_kept *trade)
{
    int32_t yesterday = trade->lots - trade->today_lots;
    int64_t price = held->sides[side].yesterday ? held->sides[side].yesterday_price : held->carried[side].price;
    if (trade->today_lots > 0)
        restore_today(self, held, side, trade->today_lots, trade->today_cost);
    if (yesterday > 0)
        core_add_yesterday(held, side, yesterday, price);
    int64_t gain =
        (trade->price * trade->lots - trade->today_cost - price * yesterday) * held->listing->terms.multiplier;
    held->account->kept.closed_profit -= money_profit(side == SIDE_LONG ? gain : -gain);
}

static void trade_undo(core *self, const core_order *order, const trade_kept *trade)
{
    holding *held = order->holding;
    ledger_kept *money = &held->account->kept;
    (order->kept.offset == TW_OPEN ? undo_open : undo_close)(self, held, order_position_side(order), trade);
    money->fees -= MIN(trade->fee, money->fees);
    money->totals.fills--;
    money->totals.lots -= (uint64_t)trade->lots;
    core_revalue(self, held);
}

void core_cancel_uncovered_closes(core *self, const core_stamp *stamp, const holding *held)
{
    list_node *working = &held->account->working;
    for (list_node *link = working->next; link != working; link = link->next) {
        core_order *order = order_of_link(link);
        const position_side *position = &held->sides[order_position_side(order)];
        bool is_short =
            position->frozen > side_lots(position) || position->frozen_today > position->today ||
            (held->listing->splits_today && position->frozen - position->frozen_today > position->yesterday);
        if (order->holding == held && order->kept.offset != TW_OPEN && is_short)
            core_cancel_unasked(self, stamp, order);
    }
}

/* Whether the trade can be made one of `lots`, which are 0 in a bust. */
static alarm_kind replacement_check(const core *self, const core_order *order, const trade_kept *trade, int32_t lots)
{
    const position_side *position = &order->holding->sides[order_position_side(order)];
    int32_t more = lots - trade->lots;
    if (!(trade->flags & TRADE_CAN_BE_UNDONE) || trade->day != self->kept.days_settled)
        return ALARM_NOT_UNDONE;
    if (more > order->kept.lots - order->kept.filled + order->undone)
        return ALARM_OVERFILL;
    if (!core_has_room_for_lots(self, order->holding->account, MAX(lots, trade->lots)))
        return ALARM_NO_ROOM;
    if (order->kept.offset == TW_OPEN)
        return side_lots(position) + more < 0 ? ALARM_NOT_UNDONE : 0;
    int32_t today = position->today + trade->today_lots,
            yesterday = position->yesterday + trade->lots - trade->today_lots;
    return core_split_close(self, order, lots, today, yesterday) < 0 ? ALARM_OVERFILL : 0;
}

/* The venue is taken not to put busted lots back into the order. If it does, their fill is still booked. */
static void order_recount(core *self, core_order *order, int32_t more)
{
    int32_t regained = MIN(more, order->undone);
    order->undone -= regained;
    if (more > regained) {
        core_expect_lots(self, order, more - regained);
        core_count_filled(self, order, more - regained);
    } else if (order->kept.filled == order->kept.lots) {
        order->kept.state = order->undone ? TW_CANCELLED : TW_FILLED;
    }
}

/* An open is booked anew before it is undone, and a close after, so that the position never lacks the lots. */
static void trade_replace(core *self, const core_stamp *stamp, booked_trade *booked, int32_t lots, int64_t price)
{
    core_order *order = booked->order;
    trade_kept *trade = &booked->kept, old = *trade;
    bool is_open = order->kept.offset == TW_OPEN;
    trade->flags |= lots ? TRADE_CORRECTED : TRADE_BUSTED;
    if (lots) {
        trade->lots = lots;
        trade->price = price;
    }
    order_recount(self, order, lots - old.lots);
    if (lots && is_open)
        core_move_position(self, order, trade);
    trade_undo(self, order, &old);
    if (lots && !is_open)
        core_move_position(self, order, trade);
    core_report_trade(self, order, TW_REPORT_BUST, &old, stamp->time_ns);
    if (lots)
        core_report_trade(self, order, TW_REPORT_FILL, trade, stamp->time_ns);
    core_cancel_uncovered_closes(self, stamp, order->holding);
}

static booked_trade *find_referred(const core_order *order, const venue_execution *execution)
{
    booked_trade *by_id = NULL;
    for (booked_trade *trade = order->trades; trade; trade = trade->next_of_order) {
        if (execution->refers_to &&
            (trade->kept.key == execution->refers_to || trade->kept.correction_key == execution->refers_to))
            return trade;
        if (execution->key && trade->kept.correction_key == execution->key)
            return trade;
        if (strncmp(trade->kept.id, execution->report.trade_id, TW_TRADE_ID_SIZE) == 0)
            by_id = trade;
    }
    return by_id;
}

alarm_kind core_take_correction(core *self, core_order *order, const venue_execution *execution, int64_t time_ns)
{
    const venue_report *report = &execution->report;
    int32_t lots = report->kind == VENUE_BUST ? 0 : report->lots;
    if (lots < 0 || (lots > 0 && !listing_takes_price(order->holding->listing, report->price)))
        return ALARM_BAD_REPORT;
    booked_trade *booked = find_referred(order, execution);
    if (!booked)
        return ALARM_NOT_UNDONE;
    trade_kept *trade = &booked->kept;
    bool is_repeat = execution->key && trade->correction_key == execution->key;
    if (trade->flags & TRADE_BUSTED)
        return lots == 0 || is_repeat ? 0 : ALARM_CONTRADICTION;
    alarm_kind fault = 0;
    if (lots != trade->lots || report->price != trade->price)
        fault = replacement_check(self, order, trade, lots);
    else
        is_repeat = true;
    if (fault)
        return fault;
    if (lots > 0)
        trade->correction_key = execution->key;
    /* A cancel that this causes needs an epoch for its id. The order's own will do, as the counter in an id never
     * repeats. */
    core_stamp stamp = {.time_ns = time_ns, .epoch = (uint32_t)(order->kept.id >> VENUE_ID_COUNTER_BITS)};
    if (!is_repeat || lots == 0)
        trade_replace(self, &stamp, booked, lots, report->price);
    return 0;
}

/* Both sides of a trade share its id, and each exchange has its own ids. Returns how many trades fit. */
static unsigned find_named(const core *self, const ledger *account, const record_bust *record, booked_trade **out)
{
    const list_node *lists[] = {&account->working, &self->tables.finished};
    unsigned found = 0;
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        for (const list_node *link = lists[i]->next; link != lists[i]; link = link->next) {
            const core_order *order = order_of_link(link);
            if (order->holding->account != account || (record->side && record->side != order->kept.side) ||
                (record->symbol[0] &&
                 memcmp(record->symbol, order->holding->listing->terms.symbol, TW_SYMBOL_SIZE) != 0))
                continue;
            for (booked_trade *trade = order->trades; trade; trade = trade->next_of_order)
                if (trade->kept.day == self->kept.days_settled &&
                    memcmp(trade->kept.id, record->trade_id, TW_TRADE_ID_SIZE) == 0) {
                    *out = trade;
                    found++;
                }
        }
    return found;
}

int core_bust_by_hand(core *self, const core_stamp *stamp, const record_bust *record)
{
    const ledger *account = core_named_account(self, record->account);
    if (!account)
        return -ENOENT;
    char id[TW_TRADE_ID_SIZE + 1], price[DECIMAL_TEXT_MAX];
    name_printable(id, record->trade_id, sizeof record->trade_id);
    booked_trade *booked = NULL;
    unsigned found = find_named(self, account, record, &booked);
    if (found == 0)
        return core_refuse(self, -ENOENT,
                           "%s has no trade '%s' of today that the counter remembers; 'admin adjust' sets lots by hand",
                           account->id, id);
    if (found > 1)
        return core_refuse(self, -EINVAL, "%s has %u trades '%s': name the symbol and the side", account->id, found,
                           id);
    if (booked->kept.flags & TRADE_BUSTED)
        return core_refuse(self, -EALREADY, "trade '%s' has been undone already", id);
    if (replacement_check(self, booked->order, &booked->kept, 0))
        return core_refuse(self, -EBUSY,
                           "trade '%s' cannot be undone: if its lots have been closed, undo that close first", id);
    trade_replace(self, stamp, booked, 0, 0);
    const core_order *order = booked->order;
    core_say(self, "trade '%s' of %s is undone: %s %s %d %s at %s", id, account->id, side_name(order->kept.side),
             offset_name(order->kept.offset), booked->kept.lots, order->holding->listing->terms.symbol,
             decimal_format(price, booked->kept.price, PRICE_DECIMALS, 0));
    return 0;
}
