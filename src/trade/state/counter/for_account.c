/* Orders and cancels that an operator sends for an account: one at a time, or as the steps of a liquidation. */
#include "base/number.h"
#include "base/random.h"
#include "trade/state/counter/exposure.h"
#include "trade/state/counter/risk.h"

/* Long enough for the cancels to be answered. It lapses, so that a liquidation which is given up bars nobody. */
#define LIQUIDATION_HOLD_NS (30 * NS_PER_S)

enum { RULE_TEXT_SIZE = 256 };

/* Stands in for a holding that the account does not have, so that a refusal adds none. */
typedef struct {
    holding held;
    group_book book;
} flat_holding;

static holding *holding_or_flat(const core *self, ledger *account, listing *contract, flat_holding *flat)
{
    holding *held = holding_find(self, account, contract);
    if (held)
        return held;
    group_book *book = pair_find(&self->tables.book_index, pair_key(account->group->index, contract->index))->value;
    *flat = (flat_holding){.held = {.book = book ? book : &flat->book,
                                    .account = account,
                                    .listing = contract,
                                    .pays = core_find_charges(self, account, contract)}};
    return &flat->held;
}

static bool check_open(core *self, core_order *order, int64_t time_ns, refusal *why)
{
    const holding *held = order->holding;
    const tally *own = &held->account->tally, *shared = &held->account->group->tally;
    if (!risk_check_limits(self, own, &held->usage, 0, order, time_ns, why) ||
        !risk_check_limits(self, shared, &held->book->usage, RULE_OF_GROUP, order, time_ns, why))
        return false;
    ledger_funds(self, held->account);
    order->kept.freeze_price = open_freeze_price(self, held->listing, &order->kept);
    order->frozen = order_money(held, &order->kept);
    return risk_check_open(held->account, order->kept.lots, order->frozen, why);
}

/* Halts and limits are there to stop an account from adding risk, so they hold up no close. It writes the spare order.
 */
static bool check(core *self, ledger *account, const order_request *request, int64_t time_ns, flat_holding *flat,
                  refusal *why)
{
    listing *contract = listing_find(self, request->symbol);
    int32_t ticks;
    REFUSE_IF(RULE_FIELDS, !request_is_valid(request), 0, 0);
    unsigned bar = request->offset == TW_OPEN ? core_find_bar(self, account, TW_OPEN, time_ns) : RULE_NONE;
    REFUSE_IF(bar, bar, 0, 0);
    REFUSE_IF(RULE_SYMBOL, !contract, 0, 0);
    REFUSE_IF(RULE_PRESSURE, self->kept.full, 0, 0);
    core_find_gate(self, contract, time_ns);
    if ((contract->gate && !risk_check_day(self, contract, request, time_ns, why)) ||
        !risk_check_terms(contract, request, &ticks, why))
        return false;
    core_order *order = self->tables.spare;
    order_begin(self, order, 0, 0, request, ticks);
    const holding *held = order->holding = holding_or_flat(self, account, contract, flat);
    const core_tables *tables = &self->tables;
    REFUSE_IF(RULE_HOLDING_TABLE, held == &flat->held && tables->holding_count == tables->capacity.holdings,
              tables->holding_count + 1, tables->capacity.holdings);
    return (request->offset == TW_OPEN ? check_open(self, order, time_ns, why)
                                       : risk_check_close(held, &order->kept, why)) &&
           risk_check_self_trade(self, held, &order->kept, why) && risk_check_room(self, &order->kept, why);
}

static int refuse(core *self, const refusal *why)
{
    char text[RULE_TEXT_SIZE];
    return core_refuse(self, -EPERM, "the order is refused by %s",
                       rule_explain(why->rule, why->wanted, why->allowed, text, sizeof text));
}

/* Its number has the epoch in it, as a strategy's has after a recovery, so that it never repeats. */
static uint64_t send_checked(core *self, const core_stamp *stamp, unsigned login, const flat_holding *flat)
{
    core_order *order = self->tables.spare;
    if (order->holding == &flat->held)
        order->holding = core_add_holding(self, flat->held.account, flat->held.listing);
    order->kept.id = id_next(self, stamp->epoch);
    order->kept.request = login_base(login) + ((uint64_t)stamp->epoch << 32 | (uint32_t)order->kept.id);
    order->holding->account->forced_orders += order_is_forced(order);
    core_send_order(self, order, stamp->time_ns);
    return order->kept.request;
}

#define TERMS_FORMAT "%s %s %d %.15s at %s"
#define TERMS(terms, text)                                                                                             \
    side_name((terms)->side), offset_name((terms)->offset), (terms)->lots, (terms)->symbol,                            \
        decimal_format(text, (terms)->price, PRICE_DECIMALS, 0)

int core_check_operator_order(core *self, int64_t time_ns, const record_operator_order *record)
{
    ledger *account = core_named_account(self, record->account);
    if (!account)
        return -ENOENT;
    flat_holding flat;
    refusal why;
    if (!check(self, account, &record->terms, time_ns, &flat, &why))
        return refuse(self, &why);
    char price[DECIMAL_TEXT_MAX], frozen[DECIMAL_TEXT_MAX], available[DECIMAL_TEXT_MAX];
    const core_order *order = self->tables.spare;
    core_say(self, "would " TERMS_FORMAT " for %s, which freezes %s; it has %s available", TERMS(&record->terms, price),
             account->id,
             decimal_format(frozen, order_money(order->holding, &order->kept), MONEY_DECIMALS, MONEY_DECIMALS),
             decimal_format(available, ledger_funds(self, account)->available, MONEY_DECIMALS, MONEY_DECIMALS));
    return 0;
}

int core_place_for_account(core *self, const core_stamp *stamp, const record_operator_order *record)
{
    ledger *account = core_named_account(self, record->account);
    if (!account)
        return -ENOENT;
    flat_holding flat;
    refusal why;
    if (!check(self, account, &record->terms, stamp->time_ns, &flat, &why))
        return refuse(self, &why);
    char price[DECIMAL_TEXT_MAX];
    uint64_t number = send_checked(self, stamp, OPERATOR_LOGIN, &flat);
    core_say(self, "order %llu of %s is sent: " TERMS_FORMAT, (unsigned long long)number, account->id,
             TERMS(&record->terms, price));
    return 0;
}

int core_cancel_for_account(core *self, const core_stamp *stamp, const record_operator_cancel *record)
{
    const ledger *account = core_named_account(self, record->account);
    if (!account)
        return -ENOENT;
    core_order *order = record->order ? order_find_request(&self->tables, account, record->order) : NULL;
    unsigned long long number = record->order;
    if (!order)
        return core_refuse(self, -ENOENT, "%s has no order %llu: 'tickwire admin risk' lists those that are working",
                           account->id, number);
    if (!order_is_resting(order))
        return core_refuse(self, -EALREADY, "order %llu of %s has already ended: it is %s", number, account->id,
                           order_state_name(order->kept.state));
    if (!core_cancel_unasked(self, stamp, order))
        return core_refuse(self, -EALREADY, "a cancel of order %llu of %s is already on its way", number, account->id);
    core_say(self, "a cancel of order %llu of %s is sent", number, account->id);
    return 0;
}

uint64_t ledger_guard(const core *self, const ledger *account)
{
    const ledger_kept *kept = &account->kept;
    const uint64_t parts[] = {kept->totals.orders,     kept->totals.fills,      (uint64_t)kept->deposits,
                              (uint64_t)account->lots, self->kept.days_settled, (uint64_t)kept->previous_balance};
    uint64_t guard = 0;
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        guard = random_mix(guard + parts[i]);
    return guard;
}

int64_t listing_forced_price(const listing *contract, unsigned side, int32_t ticks)
{
    int64_t tick = contract->terms.price_tick, reference = contract->kept.reference;
    int64_t lowest = MAX((contract->bounds.lowest + tick - 1) / tick, 1);
    int64_t highest = MIN(contract->bounds.highest, contract->max_price) / tick;
    int64_t wanted = side == TW_SELL ? reference / tick - ticks : (reference + tick - 1) / tick + ticks;
    return reference && lowest <= highest ? MIN(MAX(wanted, lowest), highest) * tick : 0;
}

/* One that already has the price that it would get keeps its place in the exchange's queue. */
bool order_outlasts_cancels(const core_order *order, int32_t ticks)
{
    int64_t price = listing_forced_price(order->holding->listing, order->kept.side, ticks);
    return order_is_forced(order) &&
           (order->kept.side == TW_SELL ? order->kept.price <= price : order->kept.price >= price);
}

static void cancel_for_liquidation(core *self, const core_stamp *stamp, ledger *account, const record_liquidate *record)
{
    bool is_withdrawal = record->step == LIQUIDATE_WITHDRAW;
    uint32_t sent = 0;
    for (list_node *link = account->working.next; link != &account->working; link = link->next) {
        core_order *order = order_of_link(link);
        if (is_withdrawal ? order_is_forced(order) : !order_outlasts_cancels(order, record->ticks))
            sent += core_cancel_unasked(self, stamp, order);
    }
    core_say(self, "%s of %s; cancels sent: %u", is_withdrawal ? "the end of a liquidation" : "a liquidation",
             account->id, sent);
}

/* It stops at the first order that is refused. That is an error only if none was sent before it. */
static int send_closes(core *self, const core_stamp *stamp, ledger *account, const record_liquidate *record)
{
    if (record->close_count > 0 && record->guard != ledger_guard(self, account))
        return core_refuse(self, -ESTALE, "%s has changed since the plan was made, so nothing was sent", account->id);
    refusal why = {RULE_NONE, 0, 0};
    uint32_t orders = 0;
    int64_t lots = 0;
    for (const order_request *each = record->closes; each < record->closes + record->close_count && !why.rule; each++) {
        const listing *contract = listing_find(self, each->symbol);
        order_request terms = *each;
        flat_holding flat;
        for (int32_t left = each->lots; left > 0 && orders < LIQUIDATE_ORDERS_MAX; left -= terms.lots) {
            terms.lots = contract ? MIN(left, contract->max_lots) : left;
            if (!check(self, account, &terms, stamp->time_ns, &flat, &why))
                break;
            send_checked(self, stamp, LIQUIDATION_LOGIN, &flat);
            orders++;
            lots += terms.lots;
        }
    }
    if (why.rule && orders == 0)
        return refuse(self, &why);
    char text[RULE_TEXT_SIZE];
    core_say(self, "a liquidation of %s; lots sent to be closed: %lld, in orders: %u%s%s", account->id, (long long)lots,
             orders, why.rule ? "; the rest are refused by " : "",
             why.rule ? rule_explain(why.rule, why.wanted, why.allowed, text, sizeof text) : "");
    return 0;
}

int core_liquidate(core *self, const core_stamp *stamp, const record_liquidate *record)
{
    ledger *account = core_named_account(self, record->account);
    if (!account)
        return -ENOENT;
    bool is_sound = record->step >= LIQUIDATE_CANCEL && record->step <= LIQUIDATE_WITHDRAW && record->ticks >= 0 &&
                    record->close_count <= LIQUIDATE_CLOSES_MAX;
    for (unsigned i = 0; is_sound && i < record->close_count; i++)
        is_sound = record->closes[i].offset != TW_OPEN;
    if (!is_sound)
        return core_refuse(self, -EINVAL, "a liquidation has no such step, and only closes");
    if (record->step == LIQUIDATE_CLOSE)
        TRY(send_closes(self, stamp, account, record));
    else
        cancel_for_liquidation(self, stamp, account, record);
    bool holds = record->step == LIQUIDATE_CANCEL;
    account->kept.barred = (account->kept.barred & ~(uint32_t)BARRED_LIQUIDATING) | (holds ? BARRED_LIQUIDATING : 0);
    account->kept.held_until_ns = holds ? clock_shifted(stamp->time_ns, LIQUIDATION_HOLD_NS) : 0;
    return 0;
}
