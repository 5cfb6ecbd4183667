#include "trade/state/counter/ledger.h"

static void holding_gain(holding *held, unsigned side, int32_t lots)
{
    holding_commit(held, side, lots);
    if (held->among_holders)
        return;
    held->among_holders = true;
    held->next_holder = held->listing->holders;
    held->listing->holders = held;
}

static open_lots *lots_create(core_tables *tables, int64_t price, int32_t lots)
{
    open_lots *added = tables->free_open_lots;
    if (added)
        tables->free_open_lots = added->next;
    else
        added = &tables->open_lots[tables->open_lots_used++];
    tables->open_lots_count++;
    *added = (open_lots){.price = price, .lots = lots};
    return added;
}

/* Takes it out of its list, in which `link` points to it. */
static void lots_free(core_tables *tables, open_lots **link)
{
    open_lots *freed = *link;
    *link = freed->next;
    freed->next = tables->free_open_lots;
    tables->free_open_lots = freed;
    tables->open_lots_count--;
}

void core_add_today(core *self, holding *held, unsigned side, int32_t lots, int64_t price)
{
    position_side *position = &held->sides[side];
    holding_gain(held, side, lots);
    position->today += lots;
    position->today_cost += price * lots;
    if (position->oldest && position->newest->price == price) {
        position->newest->lots += lots;
        return;
    }
    open_lots *added = lots_create(&self->tables, price, lots);
    *(position->oldest ? &position->newest->next : &position->oldest) = added;
    position->newest = added;
}

void core_add_yesterday(holding *held, unsigned side, int32_t lots, int64_t price)
{
    holding_gain(held, side, lots);
    held->sides[side].yesterday += lots;
    held->sides[side].yesterday_price = price;
}

int64_t core_take_lots(core *self, holding *held, unsigned side, int32_t today, int32_t yesterday)
{
    core_tables *tables = &self->tables;
    position_side *position = &held->sides[side];
    holding_commit(held, side, -(today + yesterday));
    int64_t cost = position->yesterday_price * yesterday;
    position->yesterday -= yesterday;
    if (position->yesterday == 0)
        position->yesterday_price = 0;
    position->today -= today;
    while (today > 0) {
        open_lots *oldest = position->oldest;
        int32_t taken = MIN(today, oldest->lots);
        today -= taken;
        oldest->lots -= taken;
        cost += oldest->price * taken;
        position->today_cost -= oldest->price * taken;
        if (oldest->lots == 0)
            lots_free(tables, &position->oldest);
    }
    return cost;
}

static void lots_prepend(core_tables *tables, position_side *position, int64_t price, int32_t lots)
{
    if (lots == 0)
        return;
    if (position->oldest && position->oldest->price == price) {
        position->oldest->lots += lots;
        return;
    }
    open_lots *added = lots_create(tables, price, lots);
    added->next = position->oldest;
    if (!position->oldest)
        position->newest = added;
    position->oldest = added;
}

/* They come back at their average price, rounded down for some and up for the rest so that the sum is exact. */
void core_restore_today(core *self, holding *held, unsigned side, int32_t lots, int64_t cost)
{
    position_side *position = &held->sides[side];
    int32_t dearer = (int32_t)(cost % lots);
    holding_gain(held, side, lots);
    position->today += lots;
    position->today_cost += cost;
    lots_prepend(&self->tables, position, cost / lots + 1, dearer);
    lots_prepend(&self->tables, position, cost / lots, lots - dearer);
}

int32_t core_take_lots_at(core *self, holding *held, unsigned side, int32_t lots, int64_t price)
{
    position_side *position = &held->sides[side];
    int32_t left = lots;
    position->newest = NULL;
    for (open_lots **link = &position->oldest; *link;) {
        open_lots *each = *link;
        int32_t taken = each->price == price ? MIN(left, each->lots) : 0;
        left -= taken;
        each->lots -= taken;
        if (each->lots > 0 && position->newest && position->newest->price == each->price) {
            position->newest->lots += each->lots;
            each->lots = 0;
        }
        if (each->lots == 0) {
            lots_free(&self->tables, link);
            continue;
        }
        position->newest = each;
        link = &each->next;
    }
    holding_commit(held, side, left - lots);
    position->today -= lots - left;
    position->today_cost -= price * (lots - left);
    return lots - left;
}

int64_t holding_margin_at(const core *self, const holding *held, unsigned side, int64_t last)
{
    const listing *contract = held->listing;
    const position_side *position = &held->sides[side];
    unsigned basis = self->kept.settings.margin_basis;
    int64_t price = basis == MARGIN_AT_LAST ? last : basis == MARGIN_AT_PRE_SETTLE ? contract->kept.pre_settle : 0;
    int64_t cost =
        (price ? price * position->today : position->today_cost) + position->yesterday_price * position->yesterday;
    return money_margin(cost * contract->terms.multiplier, held->pays.margins[side]);
}

static int64_t side_gain(const position_side *position, int64_t price)
{
    return price * side_lots(position) - side_cost(position);
}

int64_t holding_profit_at(const holding *held, int64_t price)
{
    int64_t gain = side_gain(&held->sides[SIDE_LONG], price) - side_gain(&held->sides[SIDE_SHORT], price);
    return money_profit(gain * held->listing->terms.multiplier);
}

void core_sum_funds(const core *self, ledger *account)
{
    const ledger_kept *kept = &account->kept;
    tw_funds *funds = &account->funds;
    int64_t unspendable = self->kept.settings.spend_open_profit ? 0 : MAX(funds->open_profit, 0);
    funds->fees = kept->fees;
    funds->closed_profit = kept->closed_profit;
    funds->balance = kept->previous_balance + kept->deposits + kept->closed_profit + funds->open_profit - kept->fees;
    funds->available = funds->balance - funds->margin - funds->frozen - unspendable;
}

void holding_revalue_profit(holding *held)
{
    int64_t last = held->listing->kept.last, profit = last ? holding_profit_at(held, last) : 0;
    held->account->funds.open_profit += profit - held->open_profit;
    held->open_profit = profit;
}

void core_revalue(const core *self, holding *held)
{
    const listing *contract = held->listing;
    ledger *account = held->account;
    int64_t *product = held->product->margin;
    account->funds.margin -= MAX(product[SIDE_LONG], product[SIDE_SHORT]);
    for (unsigned side = 0; side < SIDES; side++) {
        position_side *position = &held->sides[side];
        int64_t margin = holding_margin_at(self, held, side, contract->kept.last);
        *(contract->terms.large_side_margin ? &product[side] : &account->funds.margin) += margin - position->margin;
        position->margin = margin;
    }
    account->funds.margin += MAX(product[SIDE_LONG], product[SIDE_SHORT]);
    holding_revalue_profit(held);
    core_sum_funds(self, account);
}

void core_revalue_holders(const core *self, listing *contract)
{
    for (holding **link = &contract->holders; *link;) {
        holding *held = *link;
        core_revalue(self, held);
        held->among_holders = holding_has_lots(held);
        if (held->among_holders)
            link = &held->next_holder;
        else
            *link = held->next_holder;
    }
}

void core_report_account(core *self, ledger *account, const holding *held, int64_t time_ns, uint64_t request)
{
    tw_report report = {.number = ++account->kept.last_report,
                        .request = request,
                        .time_ns = time_ns,
                        .kind = TW_REPORT_ACCOUNT,
                        .funds = *ledger_funds(self, account),
                        .trading_day = self->kept.trading_day};
    if (held) {
        memcpy(report.symbol, held->listing->terms.symbol, sizeof report.symbol);
        report.position = holding_lots(held);
        report.holding = holding_worth(held);
    }
    self->sink.report(self->sink.context, account->index, &report);
}

void core_report_positions(core *self, ledger *account, int64_t time_ns, uint64_t request)
{
    for (const holding *held = account->holdings; held; held = held->next_of_account)
        if (holding_has_lots(held))
            core_report_account(self, account, held, time_ns, 0);
    core_report_account(self, account, NULL, time_ns, request);
}
