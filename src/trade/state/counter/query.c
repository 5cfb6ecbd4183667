/* Reading the state: for the caller directly, and for a strategy through reports. */
#include "trade/schema/names.h"
#include "trade/state/counter/orders.h"

/* NULL if a settlement has removed it. That has stated every position anew. */
static const holding *holding_at(const core *self, const ledger *account, uint32_t from)
{
    return from ? pair_find(&self->tables.holding_index, pair_key(account->index, from - 1))->value : account->holdings;
}

static void positions_state(core *self, ledger *account, uint32_t from, uint32_t until, int64_t time_ns)
{
    for (const holding *held = holding_at(self, account, from); held && held->listing->index + 1 != until;
         held = held->next_of_account)
        if (holding_has_lots(held))
            core_report_account(self, account, held, time_ns, 0);
}

uint32_t core_end_of_page(const core *self, uint32_t account, uint32_t from)
{
    const holding *held = holding_at(self, &self->tables.accounts[account], from);
    for (int count = 0; held && count < POSITIONS_PER_PAGE; count++)
        held = held->next_of_account;
    return held ? held->listing->index + 1 : 0;
}

int core_state_positions(core *self, const core_stamp *stamp, const record_positions *page)
{
    if (page->account >= self->tables.account_count)
        return core_refuse(self, -ENOENT, "there is no account number %u", page->account);
    positions_state(self, &self->tables.accounts[page->account], page->from, page->until, stamp->time_ns);
    return 0;
}

int core_answer_query(core *self, const core_stamp *stamp, const record_query *query)
{
    ledger *account = &self->tables.accounts[stamp->account];
    if (query->flags & QUERY_ORDERS)
        for (const list_node *link = account->working.next; link != &account->working; link = link->next)
            core_report_order(self, order_of_link(link), TW_REPORT_ORDER, stamp->time_ns, 0);
    positions_state(self, account, core_has_rules(self, RULES_0_2) ? query->from : 0, 0, stamp->time_ns);
    core_report_account(self, account, NULL, stamp->time_ns, stamp->request);
    return 0;
}

int core_answer_query_orders(core *self, const core_stamp *stamp, const record_query_orders *query)
{
    ledger *account = &self->tables.accounts[stamp->account];
    const core_order *first = order_find_request(&self->tables, account, query->first_order);
    const list_node *link = first && first->kept.open > 0 ? &first->link : account->working.next;
    for (unsigned count = 0; count < ORDERS_PER_PAGE && link != &account->working; count++, link = link->next)
        core_report_order(self, order_of_link(link), TW_REPORT_ORDER, stamp->time_ns, 0);
    tw_report end = {.request = stamp->request,
                     .time_ns = stamp->time_ns,
                     .kind = TW_REPORT_ACCOUNT,
                     .wanted = link == &account->working ? 0 : (int64_t)order_of_link(link)->kept.request,
                     .funds = *ledger_funds(self, account)};
    report_send(self, account, &end);
    return 0;
}

int core_find_account(const core *self, const char *id)
{
    char field[ACCOUNT_ID_SIZE];
    name_pad(field, sizeof field, id);
    const ledger *account = ledger_find(self, field);
    return account && !(account->kept.barred & BARRED_RETIRED) ? (int)account->index : -ENOENT;
}

int core_find_instrument(const core *self, const char *symbol)
{
    char field[TW_SYMBOL_SIZE];
    name_pad(field, sizeof field, symbol);
    const listing *contract = listing_find(self, field);
    return contract ? (int)contract->index : -ENOENT;
}

void core_get_account(const core *self, uint32_t account, core_account *out)
{
    const ledger *found = &self->tables.accounts[account];
    *out = (core_account){.funds = core_funds(self, account),
                          .previous_balance = found->kept.previous_balance,
                          .deposits = found->kept.deposits,
                          .message_fees = ledger_message_fees(self, found),
                          .close_only = found->kept.barred & BARRED_CLOSE_ONLY,
                          .totals = found->kept.totals,
                          .last_report = found->kept.last_report,
                          .working_orders = found->tally.working,
                          .halted = found->kept.barred & BARRED_HALTED,
                          .is_closed = found->kept.barred & BARRED_CLOSED,
                          .is_retired = found->kept.barred & BARRED_RETIRED};
    memcpy(out->id, found->id, sizeof out->id);
    memcpy(out->owner, found->group->name, sizeof out->owner);
    memcpy(out->limits, found->tally.limits, sizeof out->limits);
    memcpy(out->group_limits, found->group->tally.limits, sizeof out->group_limits);
}

void core_get_account_terms(const core *self, uint32_t account, core_account_terms *out)
{
    const ledger *found = &self->tables.accounts[account];
    *out = (core_account_terms){.filed = {.secret_mark = found->kept.secret_mark, .flags = found->kept.flags},
                                .is_closed = found->kept.barred & BARRED_CLOSED,
                                .is_retired = found->kept.barred & BARRED_RETIRED};
    memcpy(out->filed.id, found->id, sizeof out->filed.id);
    memcpy(out->filed.owner, found->group->name, sizeof out->filed.owner);
    memcpy(out->filed.limits, found->kept.filed_limits, sizeof out->filed.limits);
    memcpy(out->own_limits, found->tally.own_limits, sizeof out->own_limits);
}

bool core_admits(const core *self, uint32_t account, uint64_t secret_mark)
{
    const ledger_kept *kept = &self->tables.accounts[account].kept;
    return !(kept->barred & BARRED_CLOSED) && !secret_marks_conflict(kept->secret_mark, secret_mark);
}

bool core_knows_account(const core *self, const char id[ACCOUNT_ID_SIZE])
{
    return ledger_find(self, id);
}

bool core_get_contract(const core *self, uint32_t index, record_contract *out)
{
    const listing *contract = &self->tables.listings[index];
    const listing_kept *kept = &contract->kept;
    *out = (record_contract){.terms = kept->pending.symbol[0] ? kept->pending : contract->terms,
                             .listing = kept->listed,
                             .flags = kept->pending.symbol[0] ? CONTRACT_AT_SETTLEMENT : 0};
    return !kept->is_delisted;
}

int64_t core_settled_price(const core *self, const char *symbol)
{
    int index = core_find_instrument(self, symbol);
    return index < 0 ? 0 : self->tables.listings[index].kept.settled.price;
}

const holiday_list *core_holidays(const core *self)
{
    return &self->holidays;
}

rules_id core_rules(const core *self)
{
    return (rules_id)self->kept.rules;
}

tw_funds core_funds(const core *self, uint32_t account)
{
    return *ledger_funds(self, &self->tables.accounts[account]);
}

uint64_t core_last_report(const core *self, uint32_t account)
{
    return self->tables.accounts[account].kept.last_report;
}

const instrument *core_instrument(const core *self, uint32_t index)
{
    return &self->tables.listings[index].terms;
}

bool core_splits_today(const core *self, uint32_t index)
{
    return self->tables.listings[index].splits_today;
}

tw_position core_position(const core *self, uint32_t account, const char *symbol)
{
    int index = core_find_instrument(self, symbol);
    const holding *held =
        index < 0 ? NULL : holding_find(self, &self->tables.accounts[account], &self->tables.listings[index]);
    return held ? holding_lots(held) : (tw_position){0};
}

bool core_next_position(const core *self, uint32_t account, uint32_t *cursor, core_holding *out)
{
    const core_tables *tables = &self->tables;
    const holding *held = *cursor ? tables->holdings[*cursor - 1].next_of_account : tables->accounts[account].holdings;
    while (held && !holding_has_lots(held))
        held = held->next_of_account;
    if (!held)
        return false;
    ledger_funds(self, held->account);
    *cursor = (uint32_t)(held - tables->holdings) + 1;
    *out = (core_holding){.contract = &held->listing->terms,
                          .product_length = margin_product_length(self, &held->listing->terms),
                          .lots = holding_lots(held),
                          .last = held->listing->kept.last ? held->listing->kept.last : TW_NO_PRICE,
                          .long_margin = held->sides[SIDE_LONG].margin,
                          .short_margin = held->sides[SIDE_SHORT].margin,
                          .open_profit = held->open_profit};
    return true;
}

bool core_next_order(const core *self, uint32_t account, uint32_t *cursor, tw_report *out)
{
    const core_tables *tables = &self->tables;
    const list_node *working = &tables->accounts[account].working;
    const list_node *link = *cursor ? tables->orders[*cursor - 1].link.next : working->next;
    if (link == working)
        return false;
    *cursor = (uint32_t)(order_of_link(link) - tables->orders) + 1;
    order_describe(self, order_of_link(link), TW_REPORT_ORDER, 0, out);
    return true;
}

void core_get_status(const core *self, core_status *out)
{
    core_get_brief_status(self, out);
    core_add_accounts(self, 0, UINT32_MAX, out);
}

void core_get_brief_status(const core *self, core_status *out)
{
    const core_tables *tables = &self->tables;
    *out = (core_status){.capacity = tables->capacity,
                         .settings = self->kept.settings,
                         .rules = self->kept.rules,
                         .settled_day = self->kept.settled_day,
                         .totals = self->kept.retired_totals,
                         .trading_day = self->kept.trading_day,
                         .accounts = tables->account_count,
                         .instruments = tables->listing_count,
                         .holdings = tables->holding_count,
                         .working_orders = tables->working_orders,
                         .halted = self->kept.halted == HALTED_WHOLLY,
                         .close_only = self->kept.halted == HALTED_CLOSE_ONLY,
                         .full = self->kept.full,
                         .alarms = self->kept.alarms,
                         .last_alarm = self->kept.last_alarm};
}

void core_add_accounts(const core *self, uint32_t first, uint32_t end, core_status *out)
{
    const core_tables *tables = &self->tables;
    for (uint32_t i = first; i < MIN(end, tables->account_count); i++) {
        const ledger_kept *kept = &tables->accounts[i].kept;
        out->halted_accounts += kept->barred & BARRED_HALTED;
        core_totals_add(&out->totals, &kept->totals);
    }
}

uint32_t core_trading_day(const core *self)
{
    return self->kept.trading_day;
}

uint32_t core_account_count(const core *self)
{
    return self->tables.account_count;
}

bool core_awaits_venue(const core *self)
{
    for (uint32_t i = 0; i < self->tables.account_count; i++) {
        const list_node *working = &self->tables.accounts[i].working;
        for (const list_node *link = working->next; link != working; link = link->next) {
            const core_order *order = order_of_link(link);
            if ((order->kept.state == TW_SENT && !order_is_armed(order)) || order->kept.cancelling ||
                !order_is_resting(order))
                return true;
        }
    }
    return false;
}

uint32_t core_count_working(const core *self, uint8_t exchange)
{
    uint32_t count = 0;
    for (uint32_t i = 0; i < self->tables.account_count; i++) {
        const list_node *working = &self->tables.accounts[i].working;
        for (const list_node *link = working->next; link != working; link = link->next)
            count += order_of_link(link)->holding->listing->terms.exchange == exchange;
    }
    return count;
}
