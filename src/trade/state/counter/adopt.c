/* Putting the books right after the log has lost its tail: orders that only the venue remembers, and finding ours. */
#include "trade/state/counter/fills.h"
#include "trade/state/counter/risk.h"

uint64_t core_last_id(const core *self)
{
    return self->kept.last_id;
}

bool core_find_order(const core *self, uint64_t id, tw_report *out)
{
    const core_order *order = order_find(&self->tables, id);
    if (order)
        order_describe(self, order, TW_REPORT_ORDER, 0, out);
    return order;
}

/* A chain's own order is no part of the state, so it is walked by id. */
static const core_order *next_in_chain(const core_order *chain, uint64_t after_id)
{
    const core_order *next = NULL;
    for (; chain; chain = chain->next_by_id)
        if (chain->kept.id > after_id && (!next || chain->kept.id < next->kept.id))
            next = chain;
    return next;
}

bool core_next_working(const core *self, uint8_t exchange, core_walk *walk, venue_command *out)
{
    for (; walk->bucket <= self->tables.order_mask; walk->bucket++, walk->last_id = 0) {
        for (const core_order *order;
             (order = next_in_chain(self->tables.orders_by_id[walk->bucket], walk->last_id));) {
            walk->last_id = order->kept.id;
            if (order->kept.open > 0 && order->holding->listing->terms.exchange == exchange) {
                command_fill(out, order->holding, &order->kept, 0);
                return true;
            }
        }
    }
    return false;
}

bool core_get_standing(const core *self, uint64_t id, order_standing *out)
{
    const core_order *order = order_find(&self->tables, id);
    if (!order || order->kept.open == 0)
        return false;
    command_fill(&out->terms, order->holding, &order->kept, 0);
    out->filled_lots = order->kept.filled - order->undone;
    out->state = order->kept.state;
    out->is_cancelling = order->kept.cancelling && order_is_resting(order);
    return true;
}

void core_release_order(core *self, uint64_t id, int64_t time_ns)
{
    core_order *order = order_find(&self->tables, id);
    if (!order || order->kept.open == 0)
        return;
    core_move_order(self, order, TW_CANCELLED, 0);
    order->kept.flags &= (uint8_t)~TW_ARMED; /* Nobody can say that it never left. */
    core_report_order(self, order, TW_REPORT_ORDER, time_ns, 0);
}

void core_repeat_cancels(core *self, unsigned exchanges, uint32_t epoch, int64_t time_ns)
{
    for (uint32_t i = 0; i < self->tables.account_count; i++) {
        const list_node *working = &self->tables.accounts[i].working;
        for (const list_node *link = working->next; link != working; link = link->next)
            if (order_of_link(link)->kept.cancelling &&
                exchanges >> order_of_link(link)->holding->listing->terms.exchange & 1)
                order_send_cancel(self, order_of_link(link), epoch, time_ns, 0);
    }
}

bool core_draft_fact(core *self, const venue_command *terms)
{
    core_order *order = self->tables.spare;
    ledger *account = ledger_find(self, terms->account);
    listing *contract = listing_find(self, terms->symbol);
    order_request fields = {.side = terms->side, .offset = terms->offset, .flags = terms->flags};
    if (!account || account->kept.barred & BARRED_RETIRED || !contract || contract->terms.exchange != terms->exchange ||
        !request_is_valid(&fields) || terms->lots < 1 || terms->lots > ORDER_LOTS_MAX ||
        !listing_takes_price(contract, terms->price) || terms->price % contract->terms.price_tick != 0 ||
        (terms->offset == TW_OPEN && account->lots + terms->lots > ACCOUNT_LOTS_MAX))
        return false;
    order->kept = (order_kept){.id = terms->order_id,
                               .request = terms->request,
                               .price = terms->price,
                               .freeze_price = terms->price,
                               .lots = terms->lots,
                               .open = terms->lots,
                               .day = self->kept.days_settled,
                               .ticks = (int32_t)(terms->price / contract->terms.price_tick),
                               .side = terms->side,
                               .offset = terms->offset,
                               .flags = terms->flags,
                               .state = TW_SENT};
    refusal why;
    if (!risk_check_room(self, &order->kept, &why))
        return false;
    order->holding = holding_find(self, account, contract);
    if (!order->holding)
        order->holding = core_add_holding(self, account, contract);
    return order->holding;
}

bool core_adopt_order(core *self, const venue_command *terms, uint64_t spare_request)
{
    core_order *order = self->tables.spare;
    order_kept *kept = &order->kept;
    if (order_find(&self->tables, terms->order_id) || !core_draft_fact(self, terms))
        return false;
    holding *held = order->holding;
    ledger *account = held->account;
    unsigned login = login_of_request(kept->request);
    if (kept->request == 0 || login > LIQUIDATION_LOGIN || kept->request - login_base(login) > spare_request ||
        order_find_request(&self->tables, account, kept->request))
        kept->request = spare_request;
    /* Orders that never left may still freeze the lots that this one closes, so the check may fail. */
    refusal why;
    if (kept->offset != TW_OPEN && !risk_check_close(held, kept, &why) && kept->offset == TW_CLOSE_TODAY)
        kept->today_lots = kept->lots;
    if (kept->offset == TW_OPEN)
        kept->freeze_price = open_freeze_price(self, held->listing, kept);

    self->kept.last_id = MAX(self->kept.last_id, venue_id_counter(kept->id));
    order_adopt(self, order);
    order_freeze(order, kept->lots, order_money(held, kept));
    order_enlist(self, order);
    order_rest(self, order);
    held->messages.sent++;
    account->forced_orders += order_is_forced(order);
    account->tally.kept.orders++;
    account->group->tally.kept.orders++;
    account->kept.totals.orders++;
    core_report_order(self, order, TW_REPORT_ORDER, terms->time_ns, 0);
    return true;
}

void core_count_lost_cancel(core *self, uint64_t id)
{
    core_order *order = order_find(&self->tables, id);
    if (!order || !order_is_resting(order) || order->kept.cancelling)
        return;
    order->kept.cancelling = 1;
    order->holding->messages.sent++;
    order_count_cancel(order);
    order->holding->account->kept.totals.cancels++;
}
