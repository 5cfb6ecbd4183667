/* An account's risk ratio and level, and how near it is to its limits. */
#include "trade/state/counter/exposure.h"

#include "trade/state/counter/rates.h"

void core_grade_risk(const core *self, account_risk *account)
{
    const __int128 whole = 10000;
    alarm_levels levels = settings_levels(&self->kept.settings);
    int64_t equity = account->balance;
    if (equity > 0)
        account->ratio = (int64_t)MIN((account->margin * whole + equity - 1) / equity, RISK_RATIO_NONE - 1);
    else
        account->ratio = equity == 0 && account->margin == 0 ? 0 : RISK_RATIO_NONE;
    account->level = equity < 0                                       ? RISK_DEFICIT
                     : account->ratio > levels.call * INT64_C(100)    ? RISK_MARGIN_CALL
                     : account->ratio > levels.warning * INT64_C(100) ? RISK_WARNING
                                                                      : RISK_OK;
}

void core_get_risk(const core *self, uint32_t account, account_risk *out)
{
    ledger *found = &self->tables.accounts[account];
    const tw_funds *funds = ledger_funds(self, found);
    uint32_t barred = found->kept.barred;
    *out = (account_risk){.balance = funds->balance,
                          .available = funds->available,
                          .margin = funds->margin,
                          .open_profit = funds->open_profit,
                          .lots = found->lots,
                          .working_orders = found->tally.working,
                          .is_halted = (barred & BARRED_HALTED) != 0,
                          .is_close_only = (barred & BARRED_CLOSE_ONLY) != 0,
                          .is_liquidating = found->forced_orders > 0,
                          .is_closed = (barred & BARRED_CLOSED) != 0,
                          .is_retired = (barred & BARRED_RETIRED) != 0};
    memcpy(out->id, found->id, sizeof out->id);
    core_grade_risk(self, out);
}

static int64_t price_or_none(int64_t price)
{
    return price ? price : TW_NO_PRICE;
}

void core_get_prices(const core *self, uint32_t index, contract_prices *out)
{
    const listing_kept *kept = &self->tables.listings[index].kept;
    *out = (contract_prices){price_or_none(kept->last), price_or_none(kept->reference), price_or_none(kept->pre_settle),
                             price_or_none(kept->upper_limit), price_or_none(kept->lower_limit)};
}

static int64_t count_last_second(const rate_window *window, int64_t time_ns)
{
    if (!window->newest || moment_has_passed(window->newest, time_ns))
        return 0;
    int64_t count = window->count;
    for (const rate_moment *moment = window->newest->next; moment_has_passed(moment, time_ns); moment = moment->next)
        count -= moment->count;
    return count;
}

static void take_most(limit_use *use, const holding *held, int64_t used)
{
    if (used <= use->used)
        return;
    use->used = used;
    memcpy(use->symbol, held->listing->terms.symbol, sizeof use->symbol);
}

static unsigned add_tally_uses(const ledger *account, bool of_group, int64_t time_ns, limit_use *out)
{
    const tally *counts = of_group ? &account->group->tally : &account->tally;
    if (!counts->limited)
        return 0;
    limit_use uses[LIMIT_COUNT] = {
        [LIMIT_ORDERS].used = counts->kept.orders,
        [LIMIT_CANCELS].used = counts->kept.cancels,
        [LIMIT_ORDERS_PER_SECOND].used = count_last_second(&counts->windows[RATE_ORDERS], time_ns),
        [LIMIT_CANCELS_PER_SECOND].used = count_last_second(&counts->windows[RATE_CANCELS], time_ns),
        [LIMIT_REPEATS].used = account->kept.repeats > 1 ? account->kept.repeats : 0,
        [LIMIT_WORKING_ORDERS].used = counts->working};
    for (const holding *held = account->holdings; held; held = held->next_of_account) {
        const usage *used = of_group ? &held->book->usage : &held->usage;
        take_most(&uses[LIMIT_POSITION], held, MAX(used->committed[SIDE_LONG], used->committed[SIDE_SHORT]));
        take_most(&uses[LIMIT_OPEN_LOTS], held, used->kept.opened + used->opening);
        take_most(&uses[LIMIT_INSTRUMENT_CANCELS], held, used->kept.cancels);
    }
    unsigned count = 0;
    for (unsigned limit = 0; limit < LIMIT_COUNT; limit++)
        if (counts->limits[limit] != LIMIT_OFF) {
            uses[limit].allowed = counts->limits[limit];
            uses[limit].limit = (uint8_t)limit;
            uses[limit].of_group = of_group;
            out[count++] = uses[limit];
        }
    return count;
}

static bool is_fuller(int64_t used, int64_t allowed, const limit_use *other)
{
    return (__int128)used * other->allowed > (__int128)other->used * allowed;
}

static unsigned add_message_use(const core *self, const ledger *account, limit_use *out)
{
    *out = (limit_use){.allowed = 1, .limit = USE_FREE_MESSAGES};
    for (const holding *held = self->message_fees.count ? account->holdings : NULL; held;
         held = held->next_of_account) {
        int64_t free = holding_free_messages(self, held);
        if (free == LIMIT_OFF || free == 0 || !is_fuller(held->messages.sent, free, out))
            continue;
        out->used = held->messages.sent;
        out->allowed = free;
        memcpy(out->symbol, held->listing->terms.symbol, sizeof out->symbol);
    }
    return out->used > 0;
}

unsigned core_get_limit_uses(const core *self, uint32_t account, int64_t time_ns, limit_use out[LIMIT_USES_MAX])
{
    const ledger *found = &self->tables.accounts[account];
    unsigned count = add_tally_uses(found, false, time_ns, out);
    count += add_tally_uses(found, true, time_ns, out + count);
    count += add_message_use(self, found, out + count);
    unsigned percent = settings_levels(&self->kept.settings).limit;
    for (limit_use *use = out; use < out + count; use++)
        use->is_near = use->used > 0 && (__int128)use->used * 100 >= (__int128)use->allowed * percent;
    return count;
}

const limit_use *limit_uses_nearest(const limit_use *uses, unsigned count)
{
    const limit_use *nearest = NULL;
    for (const limit_use *use = uses; use < uses + count; use++)
        if (use->is_near && (!nearest || is_fuller(use->used, use->allowed, nearest)))
            nearest = use;
    return nearest;
}

int account_risk_compare(const void *a, const void *b)
{
    const account_risk *left = a, *right = b;
    if (left->ratio != right->ratio)
        return left->ratio > right->ratio ? -1 : 1;
    if (left->ratio == RISK_RATIO_NONE && left->balance != right->balance)
        return left->balance < right->balance ? -1 : 1;
    return memcmp(left->id, right->id, sizeof left->id);
}

void risk_summary_add(risk_summary *self, const account_risk *account, const limit_use *nearest)
{
    if (account->is_retired)
        return;
    unsigned level = MIN(account->level, RISK_DEFICIT);
    if (self->accounts[level]++ == 0 || account_risk_compare(account, &self->worst[level]) < 0)
        self->worst[level] = *account;
    self->close_only += account->is_close_only;
    if (nearest && (self->near_limits++ == 0 || is_fuller(nearest->used, nearest->allowed, &self->nearest))) {
        self->nearest = *nearest;
        memcpy(self->nearest_id, account->id, sizeof self->nearest_id);
    }
}
