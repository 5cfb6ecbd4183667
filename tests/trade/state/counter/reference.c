#include "reference.h"

typedef __int128 wide; /* in 10^-14 yuan: a price times a rate */

static int64_t to_fen(wide amount)
{
    const wide per_fen = 1000000000000;
    return (int64_t)(amount / per_fen + (amount % per_fen * 2 >= per_fen));
}

static wide lot_fee(int contract, int kind, int64_t price)
{
    const instrument *terms = &desk_contracts[contract];
    return (wide)price * terms->multiplier * terms->fees[kind].by_value + (wide)terms->fees[kind].by_lot * 10000000000;
}

static wide lot_margin(int contract, bool is_long, int64_t price)
{
    const instrument *terms = &desk_contracts[contract];
    return (wide)price * terms->multiplier * (is_long ? terms->long_margin : terms->short_margin);
}

static int64_t lot_profit(const reference_lot *lot, int64_t price)
{
    return (lot->is_long ? price - lot->price : lot->price - price) * desk_contracts[lot->contract].multiplier / 100;
}

static bool splits(int contract)
{
    return desk_contracts[contract].exchange == EXCHANGE_SHFE || desk_contracts[contract].exchange == EXCHANGE_INE;
}

static bool touches_long(const reference_order *order)
{
    return order->offset == TW_OPEN ? order->side == TW_BUY : order->side == TW_SELL;
}

static bool is_live(const reference_order *order)
{
    return order->state == TW_SENT || order->state == TW_QUEUED || order->state == TW_PART_FILLED;
}

static int awaited(const reference_order *order)
{
    return (is_live(order) ? order->lots : order->promised) - order->filled;
}

static int64_t order_frozen(const reference_order *order)
{
    wide margin = 0, fee = 0;
    for (int lot = order->filled; lot < order->filled + awaited(order); lot++) {
        bool today = desk_contracts[order->contract].close_today_first ? lot < order->expected_today
                                                                       : lot >= order->lots - order->expected_today;
        if (order->offset == TW_OPEN)
            margin += lot_margin(order->contract, order->side == TW_BUY, order->freeze_price);
        fee += lot_fee(order->contract,
                       order->offset == TW_OPEN ? FEE_OPEN
                       : today                  ? FEE_CLOSE_TODAY
                                                : FEE_CLOSE,
                       order->freeze_price);
    }
    return to_fen(margin) + to_fen(fee);
}

static int64_t account_margin(const reference *self, int account)
{
    wide sides[DESK_CONTRACTS][2] = {{0}};
    for (const reference_lot *lot = self->lots; lot < self->lots + self->lot_count; lot++)
        if (lot->account == account)
            sides[lot->contract][lot->is_long] += lot_margin(lot->contract, lot->is_long, lot->price);
    int64_t products[DESK_CONTRACTS][2] = {{0}}, total = 0;
    for (int contract = 0; contract < DESK_CONTRACTS; contract++) {
        int first = 0;
        while (strcmp(desk_contracts[first].product, desk_contracts[contract].product) != 0)
            first++;
        products[first][0] += to_fen(sides[contract][0]);
        products[first][1] += to_fen(sides[contract][1]);
    }
    for (int i = 0; i < DESK_CONTRACTS; i++)
        total +=
            desk_contracts[i].large_side_margin ? MAX(products[i][0], products[i][1]) : products[i][0] + products[i][1];
    return total;
}

tw_funds reference_funds(const reference *self, int account)
{
    tw_funds funds = {.margin = account_margin(self, account),
                      .fees = self->fees[account],
                      .closed_profit = self->closed_profit[account]};
    for (const reference_lot *lot = self->lots; lot < self->lots + self->lot_count; lot++)
        if (lot->account == account && self->last[lot->contract])
            funds.open_profit += lot_profit(lot, self->last[lot->contract]);
    for (const reference_order *order = self->orders; order < self->orders + self->order_count; order++)
        if (order->account == account && awaited(order))
            funds.frozen += order_frozen(order);
    funds.balance = self->cash[account] + funds.closed_profit + funds.open_profit - funds.fees;
    funds.available = funds.balance - funds.margin - funds.frozen - (funds.open_profit > 0 ? funds.open_profit : 0);
    return funds;
}

tw_position reference_position(const reference *self, int account, int contract)
{
    tw_position held = {0};
    for (const reference_lot *lot = self->lots; lot < self->lots + self->lot_count; lot++)
        if (lot->account == account && lot->contract == contract)
            ++*(lot->is_long ? lot->today ? &held.long_today : &held.long_yesterday
                : lot->today ? &held.short_today
                             : &held.short_yesterday);
    for (const reference_order *order = self->orders; order < self->orders + self->order_count; order++)
        if (order->account == account && order->contract == contract && order->offset != TW_OPEN)
            *(touches_long(order) ? &held.long_frozen : &held.short_frozen) += awaited(order);
    return held;
}

static bool related(int a, int b)
{
    return (a == C) == (b == C);
}

static bool may_close(const reference_order *order, const reference_lot *lot)
{
    return lot->account == order->account && lot->contract == order->contract && lot->is_long == touches_long(order) &&
           (!splits(order->contract) || lot->today == (order->offset == TW_CLOSE_TODAY));
}

/* The lots that the order could close, in the order in which the exchange would take them. */
static int closing_queue(const reference *self, const reference_order *order, int queue[REFERENCE_ITEMS])
{
    int count = 0;
    for (int pass = 0; pass < 2; pass++)
        for (int i = 0; i < self->lot_count; i++)
            if (may_close(order, &self->lots[i]) &&
                self->lots[i].today == (pass != desk_contracts[order->contract].close_today_first))
                queue[count++] = i;
    return count;
}

static bool close_fits(const reference *self, reference_order *order)
{
    int queue[REFERENCE_ITEMS], count = closing_queue(self, order, queue), taken = 0;
    for (const reference_order *other = self->orders; other < self->orders + self->order_count; other++)
        if (count > 0 && other->offset != TW_OPEN && may_close(other, &self->lots[queue[0]]))
            taken += awaited(other);
    for (int i = taken; i < taken + order->lots && i < count; i++)
        order->expected_today += self->lots[queue[i]].today;
    return taken + order->lots <= count;
}

static int64_t group_position(const reference *self, const reference_order *order)
{
    int64_t lots = 0;
    for (const reference_lot *lot = self->lots; lot < self->lots + self->lot_count; lot++)
        lots += related(lot->account, order->account) && lot->contract == order->contract &&
                lot->is_long == touches_long(order);
    for (const reference_order *other = self->orders; other < self->orders + self->order_count; other++)
        if (related(other->account, order->account) && other->contract == order->contract &&
            other->side == order->side && other->offset == TW_OPEN)
            lots += awaited(other);
    return lots;
}

int reference_place(reference *self, reference_order order)
{
    order.state = TW_SENT;
    bool can_fill_higher = self->has_references && order.side == TW_SELL && order.offset == TW_OPEN;
    order.freeze_price = can_fill_higher ? MAX(order.price, self->last[order.contract]) : order.price;
    if (order.price % desk_contracts[order.contract].price_tick)
        return TW_REASON_TICK;
    if (order.offset == TW_OPEN && order.account != C && group_position(self, &order) + order.lots > self->max_position)
        return TW_REASON_POSITION_LIMIT;
    if (order.offset == TW_OPEN && order_frozen(&order) > reference_funds(self, order.account).available)
        return TW_REASON_FUNDS;
    if (order.offset != TW_OPEN && !close_fits(self, &order))
        return TW_REASON_POSITION;
    for (const reference_order *other = self->orders; other < self->orders + self->order_count; other++)
        if (is_live(other) && related(other->account, order.account) && other->contract == order.contract &&
            other->side != order.side &&
            (order.side == TW_BUY ? order.price >= other->price : order.price <= other->price))
            return TW_REASON_SELF_TRADE;
    self->orders[self->order_count++] = order;
    return 0;
}

void reference_ack(reference_order *order)
{
    if (order->state == TW_SENT)
        order->state = TW_QUEUED;
}

void reference_end(reference_order *order, int state, int traded)
{
    order->state = state;
    order->promised = traded;
}

void reference_fill(reference *self, reference_order *order, int lots, int64_t price)
{
    wide fee = 0;
    if (self->has_references && !self->has_ticked[order->contract]) {
        self->last[order->contract] = price;
        self->has_ticked[order->contract] =
            true; /* The clock stands still, so yesterday's tick is under a minute old. */
    }
    for (int i = 0; i < lots; i++) {
        if (order->offset == TW_OPEN) {
            self->lots[self->lot_count++] =
                (reference_lot){order->account, order->contract, order->side == TW_BUY, true, price};
            fee += lot_fee(order->contract, FEE_OPEN, price);
            continue;
        }
        int queue[REFERENCE_ITEMS];
        assert_true(closing_queue(self, order, queue) > 0);
        reference_lot *lot = &self->lots[queue[0]];
        fee += lot_fee(order->contract, lot->today ? FEE_CLOSE_TODAY : FEE_CLOSE, price);
        self->closed_profit[order->account] += lot_profit(lot, price);
        memmove(lot, lot + 1, (size_t)(--self->lot_count - queue[0]) * sizeof *lot);
    }
    self->fees[order->account] += to_fen(fee);
    order->filled += lots;
    if (order->filled == order->lots)
        reference_end(order, TW_FILLED, order->lots);
    else if (is_live(order))
        order->state = TW_PART_FILLED;
}

void reference_settle(reference *self, const int64_t prices[DESK_CONTRACTS])
{
    memcpy(self->last, prices, sizeof self->last);
    memset(self->has_ticked, 0, sizeof self->has_ticked);
    self->order_count = 0;
    for (int account = 0; account < REFERENCE_ACCOUNTS; account++) {
        self->cash[account] = reference_funds(self, account).balance;
        self->closed_profit[account] = self->fees[account] = 0;
    }
    for (reference_lot *lot = self->lots; lot < self->lots + self->lot_count; lot++) {
        lot->price = prices[lot->contract];
        lot->today = false;
    }
}
