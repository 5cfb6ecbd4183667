/*
 * Plans a liquidation: which orders are cancelled, what can be closed and at what price, and how the account would then
 * stand. A plan changes nothing. Forced closes that are working count as filled, so planning again closes nothing
 * twice.
 */
#include "trade/state/counter/liquidation.h"

#include <stdlib.h>

#include "trade/state/counter/exposure.h"
#include "trade/state/counter/fills.h"
#include "trade/state/counter/risk.h"

/* What the account's own orders in a contract mean for closing one side of it. */
typedef struct {
    bool meets_forced;    /* a forced close of the other side is working */
    bool meets_cancelled; /* another order on that side of the book is, and is to be cancelled */
    bool is_frozen;
} side_orders;

typedef struct {
    obstacle_kind obstacle;
    side_orders sides[SIDES];
    product_margin pool;
} position_notes;

typedef struct {
    trial_account trial;
    position_notes *notes; /* one for each position */
    ledger *account;
    const liquidation_query *query;
    liquidation_plan *plan;
    int64_t time_ns;
    unsigned exchanges;
} planner;

static unsigned closing_side(unsigned side)
{
    return side == SIDE_LONG ? TW_SELL : TW_BUY;
}

static obstacle_kind find_obstacle(const planner *self, listing *contract)
{
    core_find_gate(self->trial.counter, contract, self->time_ns);
    if (contract->gate && contract->gate != RULE_STALE_DAY)
        return contract->gate == RULE_HOURS ? OBSTACLE_SHUT : OBSTACLE_NOT_TRADING;
    if (!(self->exchanges >> contract->terms.exchange & 1))
        return OBSTACLE_NO_SESSION;
    return listing_forced_price(contract, TW_BUY, 0) ? 0 : OBSTACLE_NO_PRICE;
}

static void add_position(planner *self, const holding *held)
{
    size_t index = self->trial.count++, first = 0;
    trial_position *position = &self->trial.positions[index];
    listing *contract = held->listing;
    position->held = held;
    position->is_marked_by_fills = listing_is_marked_by_fills(contract, self->time_ns);
    while (self->trial.positions[first].held->product != held->product)
        first++;
    position->pool = contract->terms.large_side_margin ? &self->notes[first].pool : NULL;
    self->notes[index].obstacle = find_obstacle(self, contract);
    for (unsigned side = 0; side < SIDES; side++) {
        const position_side *lots = &held->sides[side];
        int32_t today = contract->splits_today ? lots->today : 0;
        position->prices[side] = position->fee_prices[side] =
            listing_forced_price(contract, closing_side(side), self->query->ticks);
        position->legs[side][LEG_ANY] =
            (trial_leg){position, side_lots(lots) - today, 0,
                        0,        (uint8_t)side,           contract->splits_today ? TW_CLOSE_YESTERDAY : TW_CLOSE};
        position->legs[side][LEG_TODAY] = (trial_leg){position, today, 0, 0, (uint8_t)side, TW_CLOSE_TODAY};
    }
}

static void list_cancel(liquidation_plan *plan, const core_order *order)
{
    const order_kept *kept = &order->kept;
    if (!order_is_resting(order) || kept->cancelling || plan->cancel_count++ >= PLAN_LIST_MAX)
        return;
    working_order *cancel = &plan->cancels[plan->cancel_count - 1];
    *cancel = (working_order){
        kept->request,
        {.price = kept->price, .lots = kept->open, .side = kept->side, .offset = kept->offset, .flags = kept->flags}};
    memcpy(cancel->terms.symbol, order->holding->listing->terms.symbol, TW_SYMBOL_SIZE);
}

/* The money of an order that is to be cancelled counts as free even if the exchange has yet to answer. */
static void take_order(planner *self, const core_order *order, size_t index)
{
    const order_kept *kept = &order->kept;
    trial_position *position = &self->trial.positions[index];
    position_notes *notes = &self->notes[index];
    bool is_resting = order_is_resting(order);
    bool is_asked = !self->query->has_cancelled && !order_outlasts_cancels(order, self->query->ticks);
    bool goes = is_resting && (is_asked || kept->cancelling) && !notes->obstacle;
    bool counts = order_is_forced(order) && !goes;
    if (is_asked)
        list_cancel(self->plan, order);
    self->plan->awaited_orders += (kept->cancelling || !is_resting) && !notes->obstacle;
    self->trial.frozen += is_resting || counts ? 0 : order->frozen;
    side_orders *facing = &notes->sides[kept->side == TW_BUY ? SIDE_LONG : SIDE_SHORT];
    facing->meets_forced |= counts && is_resting;
    facing->meets_cancelled |= goes;
    if (kept->offset == TW_OPEN || goes)
        return;

    unsigned side = order_position_side(order);
    trial_leg *leg = &position->legs[side][order->holding->listing->splits_today && kept->offset == TW_CLOSE_TODAY];
    int32_t lots = MIN(kept->open, leg->closable);
    leg->closable -= lots;
    notes->sides[side].is_frozen |= !counts;
    if (!counts)
        return;
    leg->forced += lots;
    position->forced_values[side] += kept->price * lots;
    position->fee_prices[side] = MAX(position->fee_prices[side], kept->price);
    self->plan->working_lots += lots;
}

static int by_holding(const void *held, const void *position)
{
    const holding *other = ((const trial_position *)position)->held;
    return (const holding *)held == other ? 0 : (const holding *)held > other ? -1 : 1;
}

/* An account's holdings are listed from the last slot to the first. */
static void take_orders(planner *self)
{
    const list_node *working = &self->account->working;
    for (const list_node *link = working->next; link != working; link = link->next) {
        const core_order *order = order_of_link(link);
        const trial_position *position =
            bsearch(order->holding, self->trial.positions, self->trial.count, sizeof *position, by_holding);
        take_order(self, order, (size_t)(position - self->trial.positions));
    }
}

static obstacle_kind find_side_obstacle(const planner *self, size_t index, unsigned side)
{
    const trial_position *position = &self->trial.positions[index];
    const position_notes *notes = &self->notes[index];
    if (notes->obstacle || notes->sides[side].meets_forced || notes->sides[side].meets_cancelled)
        return notes->obstacle;
    int64_t price = position->prices[side];
    order_kept close = {.price = price,
                        .ticks = (int32_t)(price / position->held->listing->terms.price_tick),
                        .side = (uint8_t)closing_side(side)};
    refusal why;
    return risk_check_self_trade(self->trial.counter, position->held, &close, &why) ? 0 : OBSTACLE_SELF_TRADE;
}

static void mind_obstacles(planner *self, size_t index)
{
    trial_position *position = &self->trial.positions[index];
    obstacle_kind told = 0;
    for (unsigned side = 0; side < SIDES; side++) {
        if (side_lots(&position->held->sides[side]) == 0)
            continue;
        obstacle_kind obstacle = find_side_obstacle(self, index, side);
        if (obstacle)
            position->legs[side][LEG_ANY].closable = position->legs[side][LEG_TODAY].closable = 0;
        told = obstacle ? obstacle : !told && self->notes[index].sides[side].is_frozen ? OBSTACLE_FROZEN : told;
    }
    if (!told || self->plan->obstacle_count++ >= PLAN_LIST_MAX)
        return;
    plan_obstacle *listed = &self->plan->obstacles[self->plan->obstacle_count - 1];
    memcpy(listed->symbol, position->held->listing->terms.symbol, sizeof listed->symbol);
    listed->kind = told;
}

static void list_closes(planner *self, size_t index)
{
    const trial_position *position = &self->trial.positions[index];
    const listing *contract = position->held->listing;
    const listing_kept *prices = &contract->kept;
    bool sends_other_side = false;
    for (unsigned side = 0; side < SIDES; side++) {
        bool waits = sends_other_side || self->notes[index].sides[side].meets_forced;
        for (const trial_leg *leg = position->legs[side]; leg < position->legs[side] + LEGS; leg++) {
            if (leg->closing == 0)
                continue;
            planned_close *close = &self->plan->closes[self->plan->close_count++];
            *close = (planned_close){.terms = {.price = position->prices[side],
                                               .lots = leg->closing,
                                               .side = (uint8_t)closing_side(side),
                                               .offset = leg->offset},
                                     .orders = (leg->closing + contract->max_lots - 1) / contract->max_lots,
                                     .is_at_limit = prices->reference ==
                                                    (side == SIDE_LONG ? prices->lower_limit : prices->upper_limit),
                                     .waits = waits};
            memcpy(close->terms.symbol, contract->terms.symbol, TW_SYMBOL_SIZE);
            sends_other_side |= !waits;
        }
    }
}

static void plan_closes(planner *self)
{
    trial_account *trial = &self->trial;
    liquidation_plan *plan = self->plan;
    for (const holding *held = self->account->holdings; held; held = held->next_of_account)
        add_position(self, held);
    take_orders(self);
    for (size_t i = 0; i < trial->count; i++) {
        mind_obstacles(self, i);
        trial_revalue(trial, &trial->positions[i]);
    }
    plan->is_partial = !trial_choose_closes(trial, PLAN_CLOSES_MAX);
    for (size_t i = trial->count; i-- > 0;)
        list_closes(self, i);
    plan->after.balance = trial->cash + trial->open_profit;
    plan->after.available = trial_available(trial);
    plan->after.margin = trial->margin;
    plan->after.open_profit = trial->open_profit;
    core_grade_risk(trial->counter, &plan->after);
}

/* Its own forced closes are no reason to close more. */
static bool plan_nothing(const ledger *account, liquidation_plan *plan)
{
    const list_node *working = &account->working;
    int64_t available = plan->before.available;
    for (const list_node *link = working->next; link != working; link = link->next)
        available += order_is_forced(order_of_link(link)) ? order_of_link(link)->frozen : 0;
    if (available < 0)
        return false;
    plan->after.available = available;
    for (const list_node *link = working->next; link != working; link = link->next)
        if (order_is_forced(order_of_link(link)))
            list_cancel(plan, order_of_link(link));
    return true;
}

int core_plan_liquidation(core *self, int64_t time_ns, unsigned exchanges, const liquidation_query *query,
                          liquidation_plan *out)
{
    ledger *account = core_named_account(self, query->account);
    if (!account)
        return -ENOENT;
    if (query->ticks < 0 || !core_has_rules(self, RULES_0_2))
        return core_refuse(self, -EINVAL, "a liquidation needs 0 or more ticks, and a log under the newest rules");
    *out = (liquidation_plan){.guard = ledger_guard(self, account)};
    core_get_risk(self, account->index, &out->before);
    out->after = out->before;
    if ((out->is_over = plan_nothing(account, out)))
        return 0;
    planner work = {.trial = {.counter = self,
                              .positions = calloc(account->holding_count + 1, sizeof(trial_position)),
                              .cash = out->before.balance - out->before.open_profit},
                    .notes = calloc(account->holding_count + 1, sizeof(position_notes)),
                    .account = account,
                    .query = query,
                    .plan = out,
                    .time_ns = time_ns,
                    .exchanges = exchanges};
    bool has_memory = work.trial.positions && work.notes;
    if (has_memory)
        plan_closes(&work);
    free(work.trial.positions);
    free(work.notes);
    return has_memory ? 0 : core_refuse(self, -ENOMEM, "not enough memory for a plan");
}

bool liquidation_next_step(const liquidation_plan *plan, const liquidation_query *query, record_liquidate *out)
{
    *out = (record_liquidate){.guard = plan->guard, .ticks = query->ticks, .step = LIQUIDATE_CLOSE};
    memcpy(out->account, query->account, sizeof out->account);
    if (plan->cancel_count > 0) {
        out->step = plan->is_over ? LIQUIDATE_WITHDRAW : LIQUIDATE_CANCEL;
        return true;
    }
    for (uint32_t i = 0; i < plan->close_count && !plan->awaited_orders; i++)
        if (!plan->closes[i].waits && out->close_count < LIQUIDATE_CLOSES_MAX)
            out->closes[out->close_count++] = plan->closes[i].terms;
    return out->close_count > 0;
}
