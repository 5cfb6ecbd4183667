/* Orders and cancels. This is the latency path: the checks, then the venue's command, and only then the books. */
#include "trade/core/risk.h"

static uint64_t id_next(const core *self, uint32_t epoch)
{
    const uint64_t counter_mask = (UINT64_C(1) << VENUE_ID_COUNTER_BITS) - 1;
    return (uint64_t)epoch << VENUE_ID_COUNTER_BITS | ((self->kept.last_id + 1) & counter_mask);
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

static void report_refusal(tw_report *report, const refusal *why)
{
    report->reason = (uint8_t)rule_reason((int)why->rule);
    report->rule = (uint16_t)why->rule;
    report->wanted = why->wanted;
    report->allowed = why->allowed;
}

COLD static void order_refuse(core *self, const core_stamp *stamp, const order_request *request, const refusal *why)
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
                        .funds = ledger_funds(self, account)};
    memcpy(report.symbol, request->symbol, strnlen(request->symbol, sizeof report.symbol - 1));
    report.position = core_position(self, account->index, report.symbol);
    report_refusal(&report, why);
    account->kept.totals.rejected++;
    report_send(self, account, &report);
}

/* The answer is kept until the calendar says that it may change. */
__attribute__((noinline)) static void listing_check_hours(const core *self, listing *contract, int64_t time_ns)
{
    const int64_t year_2200_ns = INT64_C(7258118400) * NS_PER_S;
    market_state market = {.open = false, .until_ns = time_ns};
    if (time_ns >= 0 && time_ns < year_2200_ns)
        market = calendar_market(&self->holidays, &contract->terms, time_ns);
    contract->open = market.open;
    contract->hours_from_ns = time_ns;
    contract->hours_until_ns = market.until_ns;
}

static int64_t open_freeze_price(const core *self, const listing *contract, int64_t price)
{
    unsigned basis = self->kept.settings.freeze_basis;
    if (LIKELY(basis == FREEZE_AT_ORDER))
        return price;
    int64_t chosen = basis == FREEZE_AT_PRE_SETTLE ? contract->kept.pre_settle : contract->kept.upper_limit;
    return chosen ? chosen : price;
}

/* What the checks work out, and the books then need. */
typedef struct {
    order_kept order;
    holding *held;
    int64_t money, repeats;
    uint64_t terms;
} order_plan;

ALWAYS_INLINE bool plan_check(const core *self, int64_t time_ns, order_plan *plan, refusal *why)
{
    const holding *held = plan->held;
    const ledger *account = held->account;
    order_kept *order = &plan->order;
    if (!risk_check_limits(&account->tally, &held->usage, 0, order, plan->repeats, time_ns, why) ||
        !risk_check_limits(&account->group->tally, &held->book->usage, RULE_OF_GROUP, order, plan->repeats, time_ns,
                           why))
        return false;
    if (order->offset == TW_OPEN) {
        order->freeze_price = open_freeze_price(self, held->listing, order->price);
        plan->money = order_money(held->listing, order);
        if (!risk_check_open(self, account, order->lots, plan->money, why))
            return false;
    } else if (!risk_check_close(held, order, why)) {
        return false;
    }
    return risk_check_self_trade(self, held, order, why) && risk_check_room(self, order, why);
}

/* A rehearsal stops where the real thing would write. */
ALWAYS_INLINE bool plan_make(core *self, const core_stamp *stamp, const order_request *request, bool rehearsal,
                             order_plan *plan, refusal *why)
{
    ledger *account = &self->tables.accounts[stamp->account];
    listing *contract = listing_find(self, request->symbol);
    int64_t time_ns = stamp->time_ns;
    if (self->kept.settings.check_hours && contract &&
        UNLIKELY(time_ns < contract->hours_from_ns || time_ns >= contract->hours_until_ns) && !rehearsal)
        listing_check_hours(self, contract, time_ns);
    if (!risk_check_gates(self, account, contract, request, stamp->refusal, why) ||
        !risk_check_terms(contract, request, why))
        return false;
    plan->held = holding_find(self, account, contract);
    if (UNLIKELY(!plan->held)) {
        plan->held = rehearsal ? NULL : core_add_holding(self, account, contract);
        REFUSE_IF(RULE_HOLDING_TABLE, !plan->held, self->tables.holding_count + 1, self->tables.capacity.holdings);
    }
    plan->order = (order_kept){.id = id_next(self, stamp->epoch),
                               .request = stamp->request,
                               .price = request->price,
                               .freeze_price = request->price,
                               .lots = request->lots,
                               .open = request->lots,
                               .day = self->kept.days_settled,
                               .ticks = (int32_t)(request->price / contract->terms.price_tick),
                               .side = request->side,
                               .offset = request->offset,
                               .flags = request->flags,
                               .state = TW_SENT};
    plan->money = 0;
    plan->terms = repeat_terms(contract, request);
    plan->repeats = repeat_count(account, plan->terms, request->price);
    return plan_check(self, time_ns, plan, why);
}

static inline void tally_count_order(tally *counts, int64_t time_ns)
{
    tally_now(counts, time_ns)->second_orders++;
    counts->kept.orders++;
}

ALWAYS_INLINE void plan_book(core *self, const order_plan *plan, int64_t time_ns)
{
    holding *held = plan->held;
    ledger *account = held->account;
    self->kept.last_id++;
    core_order *order = order_create(self, held, &plan->order);
    order_freeze(order, order->kept.lots,
                 order->kept.offset == TW_OPEN ? plan->money : order_money(held->listing, &order->kept));
    order_enlist(self, order);
    order_rest(self, order);
    tally_count_order(&account->tally, time_ns);
    tally_count_order(&account->group->tally, time_ns);
    account->kept.repeat_terms = plan->terms;
    account->kept.repeat_price = order->kept.price;
    account->kept.repeats = plan->repeats;
    account->kept.totals.orders++;

    tw_report report;
    order_describe(self, order, TW_REPORT_ORDER, time_ns, &report);
    report.request = order->kept.request;
    report_send(self, account, &report);
}

/* One copy serves orders and rehearsals, or a rehearsal would warm the wrong instructions and branches. */
#if __has_attribute(noclone)
__attribute__((noclone))
#endif
__attribute__((noinline)) static int
order_run(core *self, const core_stamp *stamp, const order_request *request, bool rehearsal)
{
    order_plan plan;
    refusal why;
    if (UNLIKELY(!plan_make(self, stamp, request, rehearsal, &plan, &why))) {
        if (!rehearsal)
            order_refuse(self, stamp, request, &why);
        return 0;
    }
    if (UNLIKELY(rehearsal))
        return 0;
    venue_command command;
    command_fill(&command, plan.held, &plan.order, stamp->time_ns);
    self->sink.command(self->sink.context, &command);
    plan_book(self, &plan, stamp->time_ns);
    return 0;
}

int core_place(core *self, const core_stamp *stamp, const order_request *request)
{
    return order_run(self, stamp, request, false);
}

void core_warm(const core *self, uint32_t account, const order_request *order, int64_t time_ns)
{
    const core_tables *tables = &self->tables;
    if (account >= tables->account_count)
        return;
    order_run((core *)self, &(core_stamp){.time_ns = time_ns, .account = account}, order, true);
    const ledger *owner = &tables->accounts[account];
    const core_order *next = tables->orders_used < tables->capacity.orders ? &tables->orders[tables->orders_used]
                                                                           : order_of_link(tables->finished.next);
    __builtin_prefetch(&next->kept, 1);
    __builtin_prefetch(&next->link, 1);
    __builtin_prefetch(order_id_bucket(tables, self->kept.last_id + 1), 1);
    __builtin_prefetch(order_request_bucket(tables, owner, owner->kept.last_request + 1), 1);
}

static void cancel_send(core *self, const core_stamp *stamp, core_order *order, uint64_t request)
{
    venue_command command;
    command_fill(&command, order->holding, &order->kept, stamp->time_ns);
    command.kind = VENUE_CANCEL;
    command.cancel_id = id_next(self, stamp->epoch);
    command.request = request;
    self->sink.command(self->sink.context, &command);

    ledger *account = order->holding->account;
    self->kept.last_id++;
    order->kept.cancelling = 1;
    order_count_cancel(order);
    tally_now(&account->tally, stamp->time_ns)->second_cancels++;
    tally_now(&account->group->tally, stamp->time_ns)->second_cancels++;
    account->kept.totals.cancels++;
    core_report_order(self, order, TW_REPORT_CANCEL_SENT, stamp->time_ns, request);
}

int core_cancel(core *self, const core_stamp *stamp, const cancel_request *request)
{
    ledger *account = &self->tables.accounts[stamp->account];
    core_order *order = *order_request_bucket(&self->tables, account, request->order);
    while (order && (order->kept.request != request->order || order->holding->account != account))
        order = order->next_by_request;
    refusal why;
    if (LIKELY(risk_check_cancel(order, stamp->time_ns, &why))) {
        cancel_send(self, stamp, order, stamp->request);
        return 0;
    }
    tw_report report = {.order = request->order,
                        .time_ns = stamp->time_ns,
                        .kind = TW_REPORT_CANCEL_REJECTED,
                        .funds = ledger_funds(self, account)};
    if (order)
        order_describe(self, order, TW_REPORT_CANCEL_REJECTED, stamp->time_ns, &report);
    report.request = stamp->request;
    report_refusal(&report, &why);
    report_send(self, account, &report);
    return 0;
}

uint32_t core_cancel_all(core *self, const core_stamp *stamp, ledger *account)
{
    uint32_t sent = 0;
    for (list_link *link = account->working.next; link != &account->working; link = link->next) {
        core_order *order = order_of_link(link);
        if (order_is_resting(order) && !order->kept.cancelling) {
            cancel_send(self, stamp, order, 0);
            sent++;
        }
    }
    return sent;
}
