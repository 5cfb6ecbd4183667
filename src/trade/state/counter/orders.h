/* An order's life in the tables: its slot, its indexes, and what it holds frozen. Inline parts are the order path. */
#pragma once

#include "trade/state/counter/ledger.h"

/* The side of the position that an order opens or closes. */
static inline unsigned position_side_of(unsigned side, unsigned offset)
{
    return (side == TW_SELL) == (offset == TW_OPEN) ? SIDE_SHORT : SIDE_LONG;
}

/* The exchange may still match it. A cancelled order is not resting, though its fills can be on their way. */
static inline bool order_is_resting(const core_order *order)
{
    return order->kept.state <= TW_PART_FILLED;
}

/* It is not known to have fired. */
static inline bool order_is_armed(const core_order *order)
{
    return order->kept.flags & TW_ARMED && order_is_resting(order);
}

static inline void order_count_armed(const core_order *order, int change)
{
    tally *both[] = {&order->holding->account->tally, &order->holding->account->group->tally};
    for (size_t i = 0; i < COUNT_OF(both); i++) {
        both[i]->armed = (uint16_t)(both[i]->armed + change);
        both[i]->order_places = both[i]->limits[LIMIT_ORDERS_PER_SECOND] - both[i]->armed;
    }
}

/* A liquidation placed it. */
static inline bool order_is_forced(const core_order *order)
{
    return login_of_request(order->kept.request) == LIQUIDATION_LOGIN;
}

static inline core_order *order_of_link(const list_node *link)
{
    return CONTAINER_OF(link, core_order, link);
}

/* Ids and request numbers rise by one, so their low bits spread them, and neighbours share cache lines. */
static inline core_order **order_id_bucket(const core_tables *tables, uint64_t id)
{
    return &tables->orders_by_id[id & tables->order_mask];
}

static inline core_order **order_request_bucket(const core_tables *tables, const ledger *account, uint64_t request)
{
    return &tables->orders_by_request[(request + account->request_salt) & tables->order_mask];
}

static inline core_order *order_find(const core_tables *tables, uint64_t id)
{
    core_order *order = *order_id_bucket(tables, id);
    while (order && order->kept.id != id)
        order = order->next_by_id;
    return order;
}

static inline core_order *order_find_request(const core_tables *tables, const ledger *account, uint64_t request)
{
    core_order *order = *order_request_bucket(tables, account, request);
    while (order && (order->kept.request != request || order->holding->account != account))
        order = order->next_by_request;
    return order;
}

static inline uint64_t id_next(const core *self, uint32_t epoch)
{
    return (uint64_t)epoch << VENUE_ID_COUNTER_BITS | venue_id_counter(self->kept.last_id + 1);
}

ALWAYS_INLINE void command_fill(venue_command *command, const holding *held, const order_kept *order, int64_t time_ns)
{
    command->order_id = order->id;
    command->cancel_id = 0;
    command->request = order->request;
    command->time_ns = time_ns;
    command->price = order->price;
    memcpy(command->symbol, held->listing->terms.symbol, sizeof command->symbol);
    memcpy(command->account, held->account->id, sizeof command->account);
    command->lots = order->lots;
    command->account_index = held->account->index;
    command->kind = VENUE_NEW;
    command->exchange = held->listing->terms.exchange;
    command->side = order->side;
    command->offset = order->offset;
    command->flags = order->flags;
    memset(command->reserved, 0, sizeof command->reserved);
}

/* A sale can fill at any price above its own, so it freezes at no less than the market's. */
static inline int64_t open_freeze_price(const core *self, const listing *contract, const order_kept *order)
{
    unsigned basis = self->kept.settings.freeze_basis;
    int64_t price = order->price;
    if (UNLIKELY(basis != FREEZE_AT_ORDER)) {
        int64_t chosen = basis == FREEZE_AT_PRE_SETTLE ? contract->kept.pre_settle : contract->kept.upper_limit;
        price = chosen ? chosen : price;
    }
    return order->side == TW_SELL ? MAX(price, contract->kept.reference) : price;
}

static inline void order_send_cancel(core *self, const core_order *order, uint32_t epoch, int64_t time_ns,
                                     uint64_t request)
{
    venue_command command;
    command_fill(&command, order->holding, &order->kept, time_ns);
    command.kind = VENUE_CANCEL;
    command.cancel_id = id_next(self, epoch);
    command.request = request;
    self->sink.command(self->sink.context, &command);
    self->kept.last_id++;
}

static inline int32_t order_heap_key(unsigned side, int32_t ticks)
{
    return side == TW_BUY ? -ticks : ticks;
}

/* Writes a new order's terms, before its checks. */
ALWAYS_INLINE void order_begin(const core *self, core_order *order, uint64_t id, uint64_t number,
                               const order_request *terms, int32_t ticks)
{
    order->kept = (order_kept){.id = id,
                               .request = number,
                               .price = terms->price,
                               .freeze_price = terms->price,
                               .lots = terms->lots,
                               .open = terms->lots,
                               .day = self->kept.days_settled,
                               .ticks = ticks,
                               .side = terms->side,
                               .offset = terms->offset,
                               .flags = terms->flags,
                               .state = TW_SENT};
}

/* The money that the order's open lots freeze. */
ALWAYS_INLINE int64_t order_money(const holding *held, const order_kept *order)
{
    const instrument *terms = &held->listing->terms;
    int64_t lot_value = order->freeze_price * terms->multiplier;
    if (order->offset == TW_OPEN)
        return money_margin(lot_value * order->open, held->pays.margins[(size_t)order->side - TW_BUY]) +
               money_round(money_fee(&held->pays.fees[FEE_OPEN], lot_value, order->open));
    /* The lots that the exchange takes first are the ones that have filled. */
    int32_t today = terms->close_today_first ? order->today_lots - order->filled
                                             : order->today_lots - (order->lots - order->filled - order->open);
    today = MIN(MAX(today, 0), order->open);
    return money_close_fee(held->pays.fees, lot_value, today, order->open - today);
}

/* Accounts for `lots` more open lots, or fewer, and for `money` as all that the order now freezes. */
ALWAYS_INLINE void order_freeze(core_order *order, int32_t lots, int64_t money)
{
    holding *held = order->holding;
    tw_funds *funds = &held->account->funds;
    funds->frozen += money - order->frozen;
    funds->available -= money - order->frozen;
    order->frozen = money;
    unsigned side = position_side_of(order->kept.side, order->kept.offset);
    if (order->kept.offset == TW_OPEN) {
        holding_commit(held, side, lots);
        held->usage.opening += lots;
        held->book->usage.opening += lots;
        return;
    }
    held->sides[side].frozen += lots;
    if (held->listing->splits_today && order->kept.offset == TW_CLOSE_TODAY)
        held->sides[side].frozen_today += lots;
}

/* Indexes the spare order, whose `kept` and `holding` are filled in, and finds the next spare. */
ALWAYS_INLINE void order_adopt(core *self, core_order *order)
{
    core_tables *tables = &self->tables;
    core_order **by_id = order_id_bucket(tables, order->kept.id);
    core_order **by_request = order_request_bucket(tables, order->holding->account, order->kept.request);
    order->frozen = 0;
    order->undone = 0;
    order->labels = (order_labels){.tag = self->tag};
    order->trades = NULL;
    order->next_by_id = *by_id;
    order->next_by_request = *by_request;
    *by_id = *by_request = order;

    core_order *spare = tables->free_orders;
    if (spare)
        tables->free_orders = spare->next_by_id;
    else
        spare = &tables->orders[++tables->orders_used];
    tables->spare = spare;
    __builtin_prefetch(&spare->kept, 1);
    __builtin_prefetch(&spare->link, 1);
    __builtin_prefetch(&spare->labels, 1);
}

/* Counts an order that is in no list as working. */
ALWAYS_INLINE void order_enlist(core *self, core_order *order)
{
    ledger *account = order->holding->account;
    list_append(&account->working, &order->link);
    account->tally.working++;
    account->group->tally.working++;
    self->tables.working_orders++;
    self->tables.reserved_fills += order->kept.lots;
}

ALWAYS_INLINE void order_rest(core *self, core_order *order)
{
    price_heap_add(&self->tables.prices, &order->holding->book->resting[order->kept.side - TW_BUY],
                   order_heap_key(order->kept.side, order->kept.ticks));
}

/* Moves the order to a state, with `open` lots that may still fill, and frees or freezes the difference. */
void core_move_order(core *self, core_order *order, unsigned state, int32_t open);

/* The order never left, and so neither did a cancel of it. `counted` is 1 if it was counted as a message. */
static inline void order_uncount_messages(const core_order *order, int counted)
{
    message_tally *counts = &order->holding->messages;
    counts->sent = MAX(counts->sent - counted - order->kept.cancelling, 0);
}

/* Counts a cancel towards the day's limits. */
static inline void order_count_cancel(const core_order *order)
{
    holding *held = order->holding;
    held->usage.kept.cancels++;
    held->book->usage.kept.cancels++;
    held->account->tally.kept.cancels++;
    held->account->group->tally.kept.cancels++;
}

/* A trade is known by its exchange, trading day, side and id. */
booked_trade *core_find_trade(const core *self, const core_order *order, const char id[TW_TRADE_ID_SIZE]);
/* The order is working, which reserves the room. It may make a finished order give up its slot. */
booked_trade *core_add_trade(core *self, core_order *order, const trade_kept *kept);

/* As order_describe, for a caller that has brought the account to the latest prices. */
ALWAYS_INLINE void order_describe_priced(const core_order *order, unsigned kind, int64_t time_ns, tw_report *report)
{
    const order_kept *kept = &order->kept;
    const holding *held = order->holding;
    /* Field by field: a struct this large would be cleared first, with a slow string instruction. */
    report->number = report->request = 0;
    report->order = kept->request;
    report->time_ns = time_ns;
    memcpy(report->symbol, held->listing->terms.symbol, sizeof report->symbol);
    _Static_assert(offsetof(tw_report, flags) - offsetof(tw_report, kind) ==
                       offsetof(order_kept, flags) - offsetof(order_kept, cancelling),
                   "one word holds the enums, and a rule of 0");
    memcpy((char *)report + offsetof(tw_report, kind), (const char *)kept + offsetof(order_kept, cancelling),
           sizeof(uint64_t));
    report->kind = (uint8_t)kind;
    report->price = kept->price;
    report->lots = kept->lots;
    report->filled_lots = kept->filled - order->undone;
    report->open_lots = kept->open;
    report->fill_lots = 0;
    report->fill_price = 0;
    memset(report->trade_id, 0, sizeof report->trade_id);
    report->wanted = report->allowed = 0;
    report->funds = held->account->funds;
    report->position = holding_lots(held);
    report->tag = order->labels.tag;
    memcpy(report->venue_order_id, order->labels.venue_id, sizeof report->venue_order_id);
    report->age_ms = 0;
    report->holding = kind == TW_REPORT_FILL || kind == TW_REPORT_BUST ? holding_worth(held) : (tw_holding){0};
    memset(report->venue_text, 0, sizeof report->venue_text);
}

/* Fills in a report on the order as it stands, but for its number. */
ALWAYS_INLINE void order_describe(const core *self, const core_order *order, unsigned kind, int64_t time_ns,
                                  tw_report *report)
{
    ledger_funds(self, order->holding->account);
    order_describe_priced(order, kind, time_ns, report);
}

static inline void report_send(core *self, ledger *account, tw_report *report)
{
    report->number = ++account->kept.last_report;
    report->trading_day = self->kept.trading_day;
    self->sink.report(self->sink.context, account->index, report);
}

void core_report_order(core *self, const core_order *order, unsigned kind, int64_t time_ns, uint64_t request);
