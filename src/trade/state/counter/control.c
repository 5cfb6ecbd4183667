/* What an operator, or the platform, does to accounts that are trading: limits, halts, cancel-all and deposits. */
#include "base/number.h"
#include "trade/schema/names.h"
#include "trade/schema/rules.h"
#include "trade/state/counter/orders.h"
#include "trade/state/counter/rates.h"

void core_inherit_limits(core *self, tally *counts, const int64_t defaults[LIMIT_COUNT])
{
    counts->limited = false;
    for (int limit = 0; limit < LIMIT_COUNT; limit++) {
        int64_t own = counts->own_limits[limit];
        counts->limits[limit] = own == LIMIT_INHERIT ? defaults[limit] : own;
        counts->limited |= counts->limits[limit] != LIMIT_OFF;
    }
    counts->order_places = counts->limits[LIMIT_ORDERS_PER_SECOND] - counts->armed;
    core_fit_windows(self, counts);
}

static tally *limit_target(core *self, const record_limit *record)
{
    char *owner = record->scope == SCOPE_GROUP ? *name_slot(&self->tables.group_ids, record->id) : NULL;
    if (owner)
        return &CONTAINER_OF(owner, owner_group, id)->tally;
    ledger *account = ledger_find(self, record->id);
    if (account && !(account->kept.barred & BARRED_RETIRED))
        return record->scope == SCOPE_GROUP ? &account->group->tally : &account->tally;
    char shown[ACCOUNT_ID_SIZE + 1];
    core_say(self, "there is no %s '%s'", record->scope == SCOPE_GROUP ? "owner group or account" : "account",
             name_printable(shown, record->id, ACCOUNT_ID_SIZE));
    return NULL;
}

int core_set_limit(core *self, const core_stamp *stamp, const record_limit *record)
{
    (void)stamp;
    static const char *const scopes[SCOPE_COUNT] = {"account ", "the group of ", "accounts by default",
                                                    "groups by default"};
    core_tables *tables = &self->tables;
    bool named = record->scope == SCOPE_ACCOUNT || record->scope == SCOPE_GROUP;
    if (record->scope >= SCOPE_COUNT || record->limit >= LIMIT_COUNT || record->value < LIMIT_INHERIT ||
        (!named && record->id[0]))
        return core_refuse(self, -EINVAL, "there is no such limit or scope, or the value is negative");
    bool of_group = record->scope == SCOPE_GROUP || record->scope == SCOPE_GROUP_DEFAULT;
    int64_t *defaults = of_group ? self->kept.group_limits : self->kept.account_limits;
    int64_t value = record->value == LIMIT_INHERIT ? LIMIT_OFF : record->value;
    if (named) {
        tally *counts = limit_target(self, record);
        if (!counts)
            return -ENOENT;
        counts->own_limits[record->limit] = record->value;
        core_inherit_limits(self, counts, defaults);
        value = counts->limits[record->limit];
    } else {
        defaults[record->limit] = value;
        for (uint32_t i = 0; i < (of_group ? tables->group_count : tables->account_count); i++)
            core_inherit_limits(self, of_group ? &tables->groups[i].tally : &tables->accounts[i].tally, defaults);
    }
    char number[DECIMAL_TEXT_MAX];
    char *owner = record->scope == SCOPE_GROUP ? *name_slot(&tables->group_ids, record->id) : NULL;
    core_say(self, "%s is now %s for %s%s", limit_name(record->limit),
             value == LIMIT_OFF ? "off" : decimal_format(number, value, 0, 0), scopes[record->scope],
             owner ? CONTAINER_OF(owner, owner_group, id)->name : record->id);
    return 0;
}

static void halt_partition(core *self, unsigned type)
{
    self->kept.halted = type == RECORD_HALT ? HALTED_WHOLLY : type == RECORD_CLOSE_ONLY ? HALTED_CLOSE_ONLY : 0;
    core_say(self, type == RECORD_HALT         ? "trading is halted; cancels still go through"
                   : type == RECORD_CLOSE_ONLY ? "trading is close-only; opens that are working stay"
                                               : "trading is resumed");
}

/* Each of the three replaces the others. */
int core_set_halt(core *self, const core_stamp *stamp, const record_target *target)
{
    if (!target->account[0]) {
        halt_partition(self, stamp->type);
        return 0;
    }
    ledger *account = core_named_account(self, target->account);
    if (!account)
        return -ENOENT;
    uint32_t bar = stamp->type == RECORD_HALT         ? BARRED_HALTED
                   : stamp->type == RECORD_CLOSE_ONLY ? BARRED_CLOSE_ONLY
                                                      : 0;
    account->kept.barred &= ~(uint32_t)(BARRED_HALTED | BARRED_CLOSE_ONLY | (bar ? 0 : BARRED_LIQUIDATING));
    account->kept.barred |= bar;
    const char *others = self->kept.halted == HALTED_WHOLLY ? ", but all trading is still halted"
                         : self->kept.halted && !bar        ? ", but all trading is still close-only"
                                                            : "";
    if (bar == BARRED_HALTED)
        core_say(self, "%s is halted; its cancels still go through", account->id);
    else
        core_say(self, "%s %s%s", account->id, bar ? "may only close, and its working opens stay" : "is resumed",
                 others);
    return 0;
}

unsigned core_find_bar(const core *self, const ledger *account, unsigned offset, int64_t time_ns)
{
    uint32_t barred = account->kept.barred;
    bool is_close_only = self->kept.halted == HALTED_CLOSE_ONLY || barred & BARRED_CLOSE_ONLY;
    return self->kept.halted == HALTED_WHOLLY                                     ? RULE_HALT
           : barred & BARRED_CLOSED                                               ? RULE_ACCOUNT_CLOSED
           : barred & BARRED_HALTED                                               ? RULE_ACCOUNT_HALT
           : barred & BARRED_LIQUIDATING && time_ns < account->kept.held_until_ns ? RULE_LIQUIDATING
           : is_close_only && offset == TW_OPEN                                   ? RULE_CLOSE_ONLY
                                                                                  : RULE_NONE;
}

int core_set_pressure(core *self, const core_stamp *stamp, const record_pressure *record)
{
    (void)stamp;
    if (record->full > 1)
        return core_refuse(self, -EINVAL, "pressure is 0 or 1, not %u", record->full);
    self->kept.full = record->full;
    return 0;
}

int core_cancel_target(core *self, const core_stamp *stamp, const record_target *target)
{
    uint32_t sent = 0;
    if (target->account[0]) {
        ledger *account = core_named_account(self, target->account);
        if (!account)
            return -ENOENT;
        sent = core_cancel_all(self, stamp, account);
    } else {
        for (uint32_t i = 0; i < self->tables.account_count; i++)
            sent += core_cancel_all(self, stamp, &self->tables.accounts[i]);
    }
    core_say(self, "%u %s sent", sent, sent == 1 ? "cancel was" : "cancels were");
    return 0;
}

int core_end_session(core *self, const core_stamp *stamp, const record_session_end *record)
{
    if (record->account >= self->tables.account_count)
        return core_refuse(self, -ENOENT, "there is no account number %u", record->account);
    ledger *account = &self->tables.accounts[record->account];
    if (!self->kept.settings.cancel_on_disconnect && !(account->kept.flags & ACCOUNT_CANCEL_ON_DISCONNECT))
        return 0;
    for (list_node *link = account->working.next; link != &account->working; link = link->next)
        if (login_of_request(order_of_link(link)->kept.request) == record->login)
            core_cancel_unasked(self, stamp, order_of_link(link));
    return 0;
}

int core_deposit(core *self, const core_stamp *stamp, const record_deposit *record)
{
    ledger *account = core_named_account(self, record->account);
    if (!account)
        return -ENOENT;
    char text[DECIMAL_TEXT_MAX];
    const tw_funds *funds = ledger_funds(self, account);
    int64_t amount = record->amount;
    if (amount == 0 || !money_within(amount, CASH_MAX))
        return core_refuse(self, -ERANGE, "an amount must be from 0.01 to 9999999999999.99");
    if (!money_within(account->kept.deposits + amount, SUM_MAX))
        return core_refuse(self, -EOVERFLOW, "the day's deposits of %s would be too large to count", account->id);
    /* Open profit can be gone by tomorrow, so it may be spendable but is never paid out. Nor are fees that are due. */
    int64_t payable = funds->balance - funds->margin - funds->frozen - MAX(funds->open_profit, 0) -
                      ledger_message_fees(self, account);
    if (amount < 0 && -amount > payable)
        return core_refuse(self, -ERANGE, "%s can withdraw at most %s", account->id,
                           decimal_format(text, MAX(payable, 0), MONEY_DECIMALS, MONEY_DECIMALS));
    account->kept.deposits += amount;
    core_sum_funds(self, account);
    core_report_account(self, account, NULL, stamp->time_ns, 0);
    core_say(self, "%s now has %s available", account->id,
             decimal_format(text, account->funds.available, MONEY_DECIMALS, MONEY_DECIMALS));
    return 0;
}
