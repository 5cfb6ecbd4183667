/* The books: price and time priority, among the orders and against the replayed quote. */
#include <stdio.h>

#include "trade/roles/exchange/simulator.h"

enum { BIDS, OFFERS };

/* A quote that gives a price and no size has as much as anyone wants. */
#define ENDLESS_LOTS INT64_MAX
#define UNSEEN_LOTS INT64_MAX

static exchange_order *order_at(const exchange_simulator *self, size_t order)
{
    return &self->orders.items[order];
}

static simulator_session *session_of(const exchange_simulator *self, size_t order)
{
    return &self->sessions[order_at(self, order)->session];
}

static order_book *book_of(const exchange_simulator *self, size_t order)
{
    return &self->books[self->details.items[order].book];
}

static int side_of(const exchange_order *order)
{
    return order->side == TW_BUY ? BIDS : OFFERS;
}

static int32_t lots_left(const exchange_order *order)
{
    return order->lots - order->filled_lots;
}

/* Whether an order on this side at `price` would trade at `other`, which is also "ranks no lower than". */
static bool reaches(int side, int64_t price, int64_t other)
{
    return side == BIDS ? price >= other : price <= other;
}

static uint64_t next_trade(exchange_simulator *self, const order_book *book)
{
    return ++self->trades[book->terms.exchange % EXCHANGE_COUNT];
}

static void fill(exchange_simulator *self, size_t index, uint64_t trade, int32_t lots, int64_t price)
{
    exchange_order *order = order_at(self, index);
    exchange_fill *record = LIST_ADD(self->fills);
    *record = (exchange_fill){.order = index, .price = price, .lots = lots};
    snprintf(record->trade_id, sizeof record->trade_id, "%llu", (unsigned long long)trade);
    order->filled_lots += lots;
    order->state = lots_left(order) == 0 ? TW_FILLED : TW_PART_FILLED;
    self->details.items[index].value += (double)price * lots;

    simulator_report report = report_about(self, index, EXEC_TRADE);
    report.lots = lots;
    report.price = price;
    memcpy(report.trade_id, record->trade_id, sizeof report.trade_id);
    report_add(session_of(self, index), report);
    if (order->state == TW_FILLED && book_of(self, index)->terms.exchange != EXCHANGE_DCE)
        report_add(session_of(self, index), report_about(self, index, EXEC_STATUS));
}

/* How many of its lots a new order would get now. */
static int32_t lots_on_offer(const exchange_simulator *self, const order_book *book, const exchange_order *order)
{
    int side = side_of(order);
    const order_list *resting = &book->resting[!side];
    const quoted_side *quoted = &book->quoted[!side];
    int64_t lots = quoted->lots > 0 && reaches(side, order->price, quoted->price) ? MIN(quoted->lots, order->lots) : 0;
    for (size_t i = resting->count; i-- > 0 && lots < order->lots;) {
        const exchange_order *other = order_at(self, resting->items[i]);
        if (!reaches(side, order->price, other->price))
            break;
        lots += lots_left(other);
    }
    return (int32_t)MIN(lots, order->lots);
}

/* Trades `lots`, which are on offer. At one price, resting orders come before the quote. */
static void take_liquidity(exchange_simulator *self, order_book *book, size_t index, int32_t lots)
{
    int other_side = !side_of(order_at(self, index));
    order_list *resting = &book->resting[other_side];
    quoted_side *quoted = &book->quoted[other_side];
    while (lots > 0) {
        size_t best = resting->count ? resting->items[resting->count - 1] : HASH_ABSENT;
        const exchange_order *other = resting->count ? order_at(self, best) : NULL;
        uint64_t trade = next_trade(self, book);
        int32_t traded;
        if (other && (quoted->lots == 0 || reaches(other_side, other->price, quoted->price))) {
            traded = MIN(lots, lots_left(other));
            fill(self, best, trade, traded, other->price);
            fill(self, index, trade, traded, other->price);
            resting->count -= lots_left(other) == 0;
        } else {
            traded = (int32_t)MIN(lots, quoted->lots);
            quoted->lots -= traded;
            quoted->taken += traded;
            fill(self, index, trade, traded, quoted->price);
        }
        lots -= traded;
    }
}

/* Where the order is, or belongs, in its side's list. Orders rank by price, then by when they were matched. */
static size_t first_at_price(const exchange_simulator *self, const order_list *resting, const exchange_order *order)
{
    size_t low = 0, high = resting->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (reaches(side_of(order), order_at(self, resting->items[middle])->price, order->price))
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

/* The market's lots at this price, or UNSEEN_LOTS if that lies beyond the levels that its last tick showed. */
static int64_t lots_shown(const order_book *book, int side, int64_t price)
{
    for (size_t i = 0; i < COUNT_OF(book->levels); i++) {
        const tw_level *level = &book->levels[i];
        int64_t shown = side == BIDS ? level->bid : level->ask;
        if (shown == TW_NO_PRICE)
            return i == 0 && book->volume >= 0 ? 0 : UNSEEN_LOTS;
        if (reaches(side, price, shown))
            return price != shown ? 0 : side == BIDS ? level->bid_lots : level->ask_lots;
    }
    return UNSEEN_LOTS;
}

void matching_restore(exchange_simulator *self, size_t index)
{
    order_book *book = book_of(self, index);
    order_list *resting = &book->resting[side_of(order_at(self, index))];
    size_t at = first_at_price(self, resting, order_at(self, index));
    (void)LIST_ADD(*resting);
    memmove(resting->items + at + 1, resting->items + at, (resting->count - 1 - at) * sizeof *resting->items);
    resting->items[at] = index;
}

/* NULL if the order is good. */
static const char *order_fault(const exchange_simulator *self, size_t index)
{
    const exchange_order *order = order_at(self, index);
    const order_detail *detail = &self->details.items[index];
    if (detail->book == HASH_ABSENT || book_of(self, index)->terms.exchange != session_of(self, index)->exchange)
        return "this exchange does not list the symbol";
    const order_book *book = book_of(self, index);
    if (detail->malformed || order->lots <= 0 ||
        (book->terms.max_order_lots > 0 && order->lots > book->terms.max_order_lots))
        return "the quantity or price is not allowed";
    if (book->terms.price_tick > 0 && order->price % book->terms.price_tick != 0)
        return "the price is not on a tick";
    if (order->price > book->upper_limit || order->price < book->lower_limit)
        return "the price is outside the day's limits";
    return NULL;
}

static void report_cancelled(exchange_simulator *self, size_t index, int32_t traded_lots, const char *cancel_id)
{
    simulator_report report = report_about(self, index, EXEC_CANCELLED);
    report.status = EXEC_CANCELLED;
    report.filled_lots = traded_lots;
    if (cancel_id) {
        memcpy(report.original_id, report.client_id, sizeof report.original_id);
        memcpy(report.client_id, cancel_id, sizeof report.client_id);
    }
    report_add(session_of(self, index), report);
}

/* SHFE, INE and CFFEX say that the rest is cancelled before they tell of the trade. */
static void fill_and_kill(exchange_simulator *self, order_book *book, size_t index, int32_t lots)
{
    uint8_t exchange = book->terms.exchange;
    bool cancel_first = exchange == EXCHANGE_SHFE || exchange == EXCHANGE_INE || exchange == EXCHANGE_CFFEX;
    if (cancel_first)
        report_cancelled(self, index, lots, NULL);
    take_liquidity(self, book, index, lots);
    if (!cancel_first)
        report_cancelled(self, index, lots, NULL);
    order_at(self, index)->state = TW_CANCELLED;
}

void matching_add(exchange_simulator *self, size_t index)
{
    exchange_order *order = order_at(self, index);
    const char *fault = order_fault(self, index);
    order->state = fault ? TW_REJECTED : TW_QUEUED;
    if (fault) {
        simulator_report report = report_about(self, index, EXEC_REJECTED);
        report.reason = self->details.items[index].book == HASH_ABSENT ? REJECT_UNKNOWN_SYMBOL : REJECT_OTHER;
        report.text = fault;
        report_add(session_of(self, index), report);
        return;
    }
    order_book *book = book_of(self, index);
    int32_t lots = lots_on_offer(self, book, order);
    if (lots == order->lots) {
        take_liquidity(self, book, index, lots); /* It never rests, so it gets no acknowledgement. */
    } else if (order->flags & (TW_FAK | TW_FOK)) {
        fill_and_kill(self, book, index, order->flags & TW_FOK ? 0 : lots);
    } else {
        report_add(session_of(self, index), report_about(self, index, EXEC_NEW));
        take_liquidity(self, book, index, lots);
        self->details.items[index].ahead = lots_shown(book, side_of(order), order->price);
        matching_restore(self, index);
    }
}

void matching_cancel(exchange_simulator *self, size_t index, const char *cancel_id)
{
    exchange_order *order = order_at(self, index);
    order_list *resting = &book_of(self, index)->resting[side_of(order)];
    size_t at = resting->items[resting->count - 1] == index ? resting->count - 1 : first_at_price(self, resting, order);
    while (resting->items[at] != index)
        at++;
    memmove(resting->items + at, resting->items + at + 1, (--resting->count - at) * sizeof *resting->items);
    order->state = TW_CANCELLED;
    report_cancelled(self, index, order->filled_lots, cancel_id);
}

/* Fills the best resting orders, each at its own price, while they reach `price` and `*lots` last. */
static void sweep(exchange_simulator *self, order_book *book, int side, int64_t price, int64_t *lots)
{
    order_list *resting = &book->resting[side];
    while (resting->count > 0 && *lots > 0) {
        size_t best = resting->items[resting->count - 1];
        const exchange_order *order = order_at(self, best);
        if (!reaches(side, order->price, price))
            return;
        int32_t traded = (int32_t)MIN(*lots, lots_left(order));
        *lots -= traded;
        fill(self, best, next_trade(self, book), traded, order->price);
        resting->count -= lots_left(order) == 0;
    }
}

static void requote(quoted_side *quoted, int64_t price, int32_t lots)
{
    int64_t shown = price == TW_NO_PRICE ? 0 : lots > 0 ? lots : ENDLESS_LOTS;
    int64_t taken = price == quoted->price ? MIN(quoted->taken, shown) : 0;
    *quoted = (quoted_side){price, shown - taken, taken};
}

/*
 * Lots that trade at an order's own price go first to those ahead of it. Nobody can get ahead of it later, so a queue
 * that shrinks below its place moves it up too.
 */
static void move_queues(exchange_simulator *self, order_book *book, int side, int64_t last, int64_t traded_lots)
{
    order_list *resting = &book->resting[side];
    int64_t ours = 0; /* of the traded lots, those that have gone to our earlier orders */
    for (size_t at = resting->count; at-- > 0;) {
        size_t index = resting->items[at];
        const exchange_order *order = order_at(self, index);
        int64_t *ahead = &self->details.items[index].ahead, before = *ahead;
        int64_t traded = order->price == last && before != UNSEEN_LOTS ? traded_lots : 0;
        int32_t lots = (int32_t)MIN(MAX(traded - MIN(before, traded) - ours, 0), lots_left(order));
        *ahead = MIN(MAX(before - traded, 0), lots_shown(book, side, order->price));
        if (*ahead != before && self->kept.path)
            *LIST_ADD(self->kept.changed) = index;
        if (lots == 0)
            continue;
        ours += lots;
        fill(self, index, next_trade(self, book), lots, order->price);
        if (lots_left(order) == 0)
            memmove(resting->items + at, resting->items + at + 1, (--resting->count - at) * sizeof *resting->items);
    }
}

void matching_quote(exchange_simulator *self, order_book *book, const tw_tick *tick)
{
    int64_t traded_lots = book->volume >= 0 && tick->volume > book->volume ? tick->volume - book->volume : 0;
    book->volume = tick->volume;
    requote(&book->quoted[BIDS], tick->bid, tick->bid_lots);
    requote(&book->quoted[OFFERS], tick->ask, tick->ask_lots);
    book->levels[0] = (tw_level){tick->bid, tick->ask, tick->bid_lots, tick->ask_lots};
    memcpy(book->levels + 1, tick->deeper, sizeof tick->deeper);
    if (tick->upper_limit != TW_NO_PRICE)
        book->upper_limit = tick->upper_limit;
    if (tick->lower_limit != TW_NO_PRICE)
        book->lower_limit = tick->lower_limit;
    for (int side = BIDS; side <= OFFERS; side++) {
        quoted_side *other = &book->quoted[!side];
        int64_t offered = other->lots;
        sweep(self, book, side, other->price, &other->lots);
        other->taken += offered - other->lots;
        /* A trade at an order's own price may have gone to others ahead of it. One beyond that price cannot have. */
        if (tick->last != TW_NO_PRICE && tick->last != INT64_MAX)
            sweep(self, book, side, side == BIDS ? tick->last + 1 : tick->last - 1, &traded_lots);
        if (self->options.queues)
            move_queues(self, book, side, tick->last, traded_lots);
    }
}

void matching_end_day(exchange_simulator *self, order_book *book)
{
    for (int side = BIDS; side <= OFFERS; side++) {
        const order_list *resting = &book->resting[side];
        while (resting->count > 0)
            matching_cancel(self, resting->items[resting->count - 1], NULL);
        book->quoted[side] = (quoted_side){.price = TW_NO_PRICE};
    }
    book->levels[0] = (tw_level){TW_NO_PRICE, TW_NO_PRICE, 0, 0};
    book->upper_limit = INT64_MAX;
    book->lower_limit = INT64_MIN;
    book->volume = -1;
}
