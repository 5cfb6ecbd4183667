/* Armed orders in the books: checked and frozen as any order, but counted as sent only once they have fired. */
#include "trade/state/counter/risk.h"

static bool check_condition(const core *self, const tw_condition *when, int64_t time_ns, refusal *why)
{
    const listing *watched = listing_find(self, when->symbol);
    bool is_sound = watched && listing_takes_price(watched, when->price) && when->watched >= TW_LAST &&
                    when->watched <= TW_ASK && (when->comparison == TW_AT_MOST || when->comparison == TW_AT_LEAST) &&
                    when->least_lots >= 0 && when->least_lots <= ARMED_LEAST_LOTS_MAX;
    REFUSE_IF(RULE_CONDITION, !is_sound, 0, ARMED_LEAST_LOTS_MAX);
    REFUSE_IF(RULE_EXPIRES, when->expires_ns <= time_ns, 0, 0);
    return true;
}

static bool check_trigger(const core *self, const core_order *order, refusal *why)
{
    const core_triggers *triggers = self->sink.triggers;
    REFUSE_IF(RULE_NO_TRIGGER, !triggers || !core_has_rules(self, RULES_0_2), 0, 0);
    *why = (refusal){RULE_NONE, 0, 0};
    why->rule =
        triggers->find_bar(self->sink.context, order->holding->listing->terms.exchange, &why->wanted, &why->allowed);
    return why->rule == RULE_NONE;
}

/* A rejected one has the flag too, since it never left. */
static void refuse(core *self, const core_stamp *stamp, const arm_request *request, refusal why)
{
    order_request terms = request->terms.order;
    terms.flags |= TW_ARMED;
    self->tag = request->terms.tag;
    core_refuse_order(self, stamp, &terms, why);
    self->tag = 0;
}

/* No grant outlives the calendar's trading day, though nobody may settle it. */
static int64_t day_ends_ns(const core *self, int64_t time_ns)
{
    return time_ns > 0 ? calendar_moment(calendar_trading_day(&self->holidays, time_ns), 18 * NS_PER_HOUR) : TW_NEVER;
}

static void arm(core *self, const core_stamp *stamp, const arm_request *request)
{
    core_order *order = self->tables.spare;
    refusal why;
    if (!core_check_order(self, stamp, &request->terms.order, &why) ||
        !check_condition(self, &request->when, stamp->time_ns, &why) || !check_trigger(self, order, &why)) {
        refuse(self, stamp, request, why);
        return;
    }
    venue_command command;
    command_fill(&command, order->holding, &order->kept, stamp->time_ns);
    tw_condition when = request->when;
    when.expires_ns = MIN(when.expires_ns, day_ends_ns(self, stamp->time_ns));
    self->sink.triggers->grant(self->sink.context, &command, &when);
    ledger_funds(self, order->holding->account);
    order_book(self, order, order_money(order->holding, &order->kept));
    order->labels.tag = request->terms.tag;
    order->kept.flags |= TW_ARMED;
    order_count_armed(order, 1);
    core_report_order(self, order, TW_REPORT_ORDER, stamp->time_ns, stamp->request);
}

static core_order *find_named(core *self, const core_stamp *stamp, uint64_t request)
{
    return order_find_request(&self->tables, &self->tables.accounts[stamp->account], request);
}

static bool begin_disarming(core *self, const core_stamp *stamp, const core_order *order, const armed_successor *next)
{
    if (!order || !order_is_armed(order) || !self->sink.triggers ||
        !self->sink.triggers->revoke(self->sink.context, order->holding->listing->terms.exchange, order->kept.id, next))
        return false;
    core_report_order(self, order, TW_REPORT_CANCEL_SENT, stamp->time_ns, stamp->request);
    return true;
}

int core_arm(core *self, const core_stamp *stamp, const arm_request *request)
{
    armed_successor next = {.request = stamp->request, .account = stamp->account, .order = *request};
    if (!request->replaces)
        arm(self, stamp, request);
    else if (!begin_disarming(self, stamp, find_named(self, stamp, request->replaces), &next))
        refuse(self, stamp, request, (refusal){RULE_NOT_ARMED, 0, 0});
    return 0;
}

bool core_forestall(core *self, const core_stamp *stamp, uint64_t order)
{
    const tagged_order *terms =
        self->sink.triggers ? self->sink.triggers->forestall(self->sink.context, stamp->account, order) : NULL;
    if (!terms)
        return false;
    ledger *account = &self->tables.accounts[stamp->account];
    tw_report report = {.request = stamp->request,
                        .order = order,
                        .time_ns = stamp->time_ns,
                        .kind = TW_REPORT_CANCEL_SENT,
                        .state = TW_SENT,
                        .side = terms->order.side,
                        .offset = terms->order.offset,
                        .flags = terms->order.flags | TW_ARMED,
                        .price = terms->order.price,
                        .lots = terms->order.lots,
                        .funds = *ledger_funds(self, account),
                        .tag = terms->tag};
    memcpy(report.symbol, terms->order.symbol, strnlen(terms->order.symbol, sizeof report.symbol - 1));
    report.position = core_position(self, account->index, report.symbol);
    report_send(self, account, &report);
    return true;
}

int core_disarm(core *self, const core_stamp *stamp, const cancel_request *request)
{
    const core_order *order = find_named(self, stamp, request->order);
    if (order ? !begin_disarming(self, stamp, order, NULL) : !core_forestall(self, stamp, request->order))
        core_refuse_cancel(self, stamp, order, request->order, (refusal){order ? RULE_NOT_ARMED : RULE_NO_ORDER, 0, 0});
    return 0;
}

void core_take_successor(core *self, const armed_successor *next, bool may_arm, uint32_t epoch, int64_t time_ns)
{
    core_stamp stamp = {.time_ns = time_ns, .request = next->request, .account = next->account, .epoch = epoch};
    if (next->account >= self->tables.account_count)
        return;
    if (may_arm)
        arm(self, &stamp, &next->order);
    else
        refuse(self, &stamp, &next->order, (refusal){RULE_NOT_ARMED, 0, 0});
}

bool core_fire_order(core *self, uint64_t id, int64_t time_ns)
{
    core_order *order = order_find(&self->tables, id);
    if (!order || !order_is_armed(order))
        return false;
    order->kept.flags &= (uint8_t)~TW_ARMED;
    order_count_armed(order, -1);
    order_count_sent(self, order, time_ns);
    core_report_order(self, order, TW_REPORT_ORDER, time_ns, 0);
    return true;
}

void core_lapse_order(core *self, uint64_t id, unsigned reason, int64_t time_ns)
{
    core_order *order = order_find(&self->tables, id);
    if (!order || !order_is_armed(order))
        return;
    ledger *account = order->holding->account;
    account->tally.kept.orders -= account->tally.kept.orders > 0;
    account->group->tally.kept.orders -= account->group->tally.kept.orders > 0;
    order_uncount_messages(order, 0);
    order->kept.reason = (uint8_t)reason;
    core_move_order(self, order, TW_CANCELLED, 0);
    core_report_order(self, order, TW_REPORT_ORDER, time_ns, 0);
}

/* An operator has lowered the limit below the places that are held. */
static bool is_over_rate(const core *self, const tally *counts, int64_t time_ns)
{
    return core_rate_place(self, counts, RATE_ORDERS, time_ns) - 1 > rate_limit(counts, RATE_ORDERS);
}

unsigned core_bar_armed_order(const core *self, uint64_t id, int64_t time_ns)
{
    const core_order *order = order_find(&self->tables, id);
    if (!order || !order_is_armed(order))
        return TW_REASON_NONE;
    const ledger *account = order->holding->account;
    const listing_kept *contract = &order->holding->listing->kept;
    if (core_find_bar(self, account, order->kept.offset, time_ns) != RULE_NONE)
        return TW_REASON_HALTED;
    if (contract->is_delisted || contract->listed.is_suspended)
        return TW_REASON_SYMBOL;
    bool is_too_fast =
        is_over_rate(self, &account->tally, time_ns) || is_over_rate(self, &account->group->tally, time_ns);
    return is_too_fast ? TW_REASON_RATE : TW_REASON_NONE;
}
