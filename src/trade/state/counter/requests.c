/* Orders and cancels. This is the latency path: the checks, then the venue's command, and only then the books. */
#include "trade/state/counter/risk.h"

static void report_refusal(tw_report *report, const refusal *why)
{
    report->reason = (uint8_t)rule_reason((int)why->rule);
    report->rule = (uint16_t)why->rule;
    report->wanted = why->wanted;
    report->allowed = why->allowed;
}

void core_refuse_order(core *self, const core_stamp *stamp, const order_request *request, refusal why)
{
    ledger *account = &self->tables.accounts[stamp->account];
    tw_report report = {.request = stamp->request,
                        .order = stamp->request,
                        .time_ns = stamp->time_ns,
                        .kind = TW_REPORT_ORDER,
                        .state = TW_REJECTED,
                        .side = request->side,
                        .offset = request->offset,
                        .flags = request->flags,
                        .price = request->price,
                        .lots = request->lots,
                        .funds = *ledger_funds(self, account),
                        .tag = self->tag};
    memcpy(report.symbol, request->symbol, strnlen(request->symbol, sizeof report.symbol - 1));
    report.position = core_position(self, account->index, report.symbol);
    report_refusal(&report, &why);
    account->kept.totals.rejected++;
    report_send(self, account, &report);
}

/* Checks what the request says, and writes it into the spare order. */
ALWAYS_INLINE bool order_draft(core *self, const core_stamp *stamp, const order_request *request, core_order *order,
                               refusal *why)
{
    ledger *account = &self->tables.accounts[stamp->account];
    listing *contract = listing_find(self, request->symbol);
    int32_t ticks;
    if (!risk_check_gates(self, account, contract, request, stamp, why))
        return false;
    if (UNLIKELY(stamp->time_ns < contract->gate_from_ns || stamp->time_ns >= contract->gate_until_ns))
        core_find_gate(self, contract, stamp->time_ns);
    if (UNLIKELY(contract->gate) && !risk_check_day(self, contract, request, stamp->time_ns, why))
        return false;
    if (!risk_check_terms(contract, request, &ticks, why))
        return false;
    uint64_t id = is_rehearsal(stamp->request) ? REHEARSAL : id_next(self, stamp->epoch);
    order_begin(self, order, id, stamp->request, request, ticks);
    order->holding = holding_find(self, account, contract);
    if (UNLIKELY(!order->holding)) {
        order->holding = is_rehearsal(stamp->request) ? NULL : core_add_holding(self, account, contract);
        REFUSE_IF(RULE_HOLDING_TABLE, !order->holding, self->tables.holding_count + 1, self->tables.capacity.holdings);
    }
    return true;
}

/* Checks the order against the books. It leaves the money that an open would freeze in `frozen`. */
ALWAYS_INLINE bool order_check(core *self, core_order *order, int64_t time_ns, refusal *why)
{
    const holding *held = order->holding;
    const tally *own = &held->account->tally, *shared = &held->account->group->tally;
    order_kept *kept = &order->kept;
    if ((own->limited && !risk_check_limits(self, own, &held->usage, 0, order, time_ns, why)) ||
        (shared->limited && !risk_check_limits(self, shared, &held->book->usage, RULE_OF_GROUP, order, time_ns, why)))
        return false;
    REFUSE_IF(RULE_RATE_TABLE, UNLIKELY(self->tables.rates_need_care) && !core_can_count_order(self, order, time_ns),
              self->tables.moments_taken + MOMENTS_PER_REQUEST, self->tables.moment_room);
    if (kept->offset == TW_OPEN) {
        ledger_funds(self, held->account);
        kept->freeze_price = open_freeze_price(self, held->listing, kept);
        order->frozen = order_money(held, kept);
        if (!risk_check_open(held->account, kept->lots, order->frozen, why))
            return false;
    } else if (!risk_check_close(held, kept, why)) {
        return false;
    }
    return risk_check_self_trade(self, held, kept, why) && risk_check_room(self, kept, why);
}

__attribute__((noinline)) int core_send_order(core *self, core_order *order, int64_t time_ns)
{
    venue_command command;
    command_fill(&command, order->holding, &order->kept, time_ns);
    self->sink.command(self->sink.context, &command);
    if (UNLIKELY(is_rehearsal(order->kept.id)))
        return 0;

    /* The checks of a close need no money, so it has left before any is worked out. */
    ledger *account = order->holding->account;
    int64_t money = order->frozen;
    if (order->kept.offset != TW_OPEN) {
        ledger_funds(self, account);
        money = order_money(order->holding, &order->kept);
    }
    order_book(self, order, money);
    order_count_sent(self, order, time_ns);

    tw_report report;
    order_describe_priced(order, TW_REPORT_ORDER, time_ns, &report);
    report.request = order->kept.request;
    report_send(self, account, &report);
    return 0;
}

/*
 * Orders and rehearsals share this one copy, or a rehearsal would warm the wrong instructions and branches. A rehearsal
 * writes only to the spare order and to the remembered gate, and neither is state.
 */
__attribute__((noinline)) int core_place(core *self, const core_stamp *stamp, const order_request *request)
{
    core_order *order = self->tables.spare;
    refusal why;
    if (UNLIKELY(!order_draft(self, stamp, request, order, &why) || !order_check(self, order, stamp->time_ns, &why))) {
        if (!is_rehearsal(stamp->request))
            core_refuse_order(self, stamp, request, why);
        return 0;
    }
    return core_send_order(self, order, stamp->time_ns);
}

bool core_check_order(core *self, const core_stamp *stamp, const order_request *request, refusal *why)
{
    core_order *order = self->tables.spare;
    return order_draft(self, stamp, request, order, why) && order_check(self, order, stamp->time_ns, why);
}

void core_warm(const core *self, uint32_t account)
{
    const core_tables *tables = &self->tables;
    if (account >= tables->account_count)
        return;
    const ledger *owner = &tables->accounts[account];
    __builtin_prefetch(order_id_bucket(tables, self->kept.last_id + 1), 1);
    __builtin_prefetch(order_request_bucket(tables, owner, owner->kept.last_request + 1), 1);
}

static void cancel_send(core *self, const core_stamp *stamp, core_order *order, uint64_t request)
{
    order_send_cancel(self, order, stamp->epoch, stamp->time_ns, request);
    ledger *account = order->holding->account;
    order->kept.cancelling = 1;
    order->holding->messages.sent++;
    order_count_cancel(order);
    rates_count(self, account, RATE_CANCELS, stamp->time_ns);
    account->kept.totals.cancels++;
    core_report_order(self, order, TW_REPORT_CANCEL_SENT, stamp->time_ns, request);
}

void core_refuse_cancel(core *self, const core_stamp *stamp, const core_order *order, uint64_t named, refusal why)
{
    ledger *account = &self->tables.accounts[stamp->account];
    tw_report report = {.order = named,
                        .time_ns = stamp->time_ns,
                        .kind = TW_REPORT_CANCEL_REJECTED,
                        .funds = *ledger_funds(self, account)};
    if (order)
        order_describe(self, order, TW_REPORT_CANCEL_REJECTED, stamp->time_ns, &report);
    report.request = stamp->request;
    report_refusal(&report, &why);
    report_send(self, account, &report);
}

int core_cancel(core *self, const core_stamp *stamp, const cancel_request *request)
{
    core_order *order = order_find_request(&self->tables, &self->tables.accounts[stamp->account], request->order);
    refusal why;
    if (LIKELY(risk_check_cancel(self, order, stamp->time_ns, &why)))
        cancel_send(self, stamp, order, stamp->request);
    else if (order || !core_forestall(self, stamp, request->order))
        core_refuse_cancel(self, stamp, order, request->order, why);
    return 0;
}

bool core_cancel_unasked(core *self, const core_stamp *stamp, core_order *order)
{
    if (!order_is_resting(order) || order->kept.cancelling)
        return false;
    cancel_send(self, stamp, order, 0);
    return true;
}

uint32_t core_cancel_all(core *self, const core_stamp *stamp, ledger *account)
{
    uint32_t sent = 0;
    for (list_node *link = account->working.next; link != &account->working; link = link->next)
        sent += core_cancel_unasked(self, stamp, order_of_link(link));
    return sent;
}
