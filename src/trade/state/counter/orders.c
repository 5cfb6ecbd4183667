#include "trade/state/counter/orders.h"

#include "base/random.h"

static booked_trade **trade_bucket(const core *self, const core_order *order, const char id[TW_TRADE_ID_SIZE])
{
    uint64_t words[3];
    memcpy(words, id, sizeof words);
    uint64_t hash = random_mix(words[0] + order->kept.day * HASH_MULTIPLIER);
    hash = random_mix(random_mix(hash ^ words[1]) ^ words[2]);
    return &self->tables.trade_buckets[hash & self->tables.trade_mask];
}

booked_trade *core_find_trade(const core *self, const core_order *order, const char id[TW_TRADE_ID_SIZE])
{
    for (booked_trade *trade = *trade_bucket(self, order, id); trade; trade = trade->next_in_bucket) {
        const core_order *other = trade->order;
        if (memcmp(trade->kept.id, id, TW_TRADE_ID_SIZE) == 0 && other->kept.side == order->kept.side &&
            other->kept.day == order->kept.day &&
            other->holding->listing->terms.exchange == order->holding->listing->terms.exchange)
            return trade;
    }
    return NULL;
}

static void trades_forget(core *self, core_order *order)
{
    while (order->trades) {
        booked_trade *trade = order->trades;
        booked_trade **link = trade_bucket(self, order, trade->kept.id);
        while (*link != trade)
            link = &(*link)->next_in_bucket;
        *link = trade->next_in_bucket;
        order->trades = trade->next_of_order;
        trade->next_of_order = self->tables.free_trades;
        self->tables.free_trades = trade;
    }
}

/* Frees the oldest finished order, with its trades. */
static void order_forget(core *self)
{
    core_tables *tables = &self->tables;
    core_order *order = order_of_link(tables->finished.next);
    list_unlink(&order->link);
    core_order **link = order_id_bucket(tables, order->kept.id);
    while (*link != order)
        link = &(*link)->next_by_id;
    *link = order->next_by_id;
    link = order_request_bucket(tables, order->holding->account, order->kept.request);
    while (*link != order)
        link = &(*link)->next_by_request;
    *link = order->next_by_request;
    trades_forget(self, order);
    order->next_by_id = tables->free_orders;
    tables->free_orders = order;
    tables->finished_count--;
}

booked_trade *core_add_trade(core *self, core_order *order, const trade_kept *kept)
{
    core_tables *tables = &self->tables;
    while (!tables->free_trades && tables->trades_used == tables->capacity.fills)
        order_forget(self);
    booked_trade *trade = tables->free_trades;
    if (trade)
        tables->free_trades = trade->next_of_order;
    else
        trade = &tables->trades[tables->trades_used++];
    booked_trade **bucket = trade_bucket(self, order, kept->id);
    *trade = (booked_trade){.kept = *kept, .order = order, .next_in_bucket = *bucket, .next_of_order = order->trades};
    *bucket = order->trades = trade;
    return trade;
}

static void order_finish(core *self, core_order *order)
{
    ledger *account = order->holding->account;
    list_unlink(&order->link);
    /* Making room here keeps that work off the order path. */
    if (self->tables.finished_count == finished_room(&self->tables.capacity))
        order_forget(self);
    list_append(&self->tables.finished, &order->link);
    self->tables.finished_count++;
    account->tally.working--;
    account->group->tally.working--;
    self->tables.working_orders--;
    self->tables.reserved_fills -= order->kept.lots;
}

void core_move_order(core *self, core_order *order, unsigned state, int32_t open)
{
    order_kept *kept = &order->kept;
    if (order_is_resting(order) && state > TW_PART_FILLED) {
        price_heap_remove(&self->tables.prices, &order->holding->book->resting[kept->side - TW_BUY],
                          order_heap_key(kept->side, kept->ticks));
        kept->cancelling = 0;
        if (UNLIKELY(kept->flags & TW_ARMED))
            order_count_armed(order, -1);
        order->holding->account->forced_orders -= order_is_forced(order);
    }
    int32_t before = kept->open;
    kept->state = (uint8_t)state;
    kept->open = open;
    order_freeze(order, open - before, open ? order_money(order->holding, kept) : 0);
    if (before > 0 && open == 0) {
        order_finish(self, order);
    } else if (before == 0 && open > 0) {
        list_unlink(&order->link);
        self->tables.finished_count--;
        order_enlist(self, order);
    }
}

void core_report_order(core *self, const core_order *order, unsigned kind, int64_t time_ns, uint64_t request)
{
    tw_report report;
    order_describe(self, order, kind, time_ns, &report);
    report.request = request;
    report_send(self, order->holding->account, &report);
}
