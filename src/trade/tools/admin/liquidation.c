#include "trade/tools/admin/liquidation.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/number.h"

#define LOOK_GAP_NS (10 * NS_PER_MS)
#define FILL_PATIENCE_NS (2 * NS_PER_S)

/* Beyond the plan that was shown, since prices move and orders are refused; and for steps that the core refuses. */
enum { TOP_UPS_MAX = 3, REFUSALS_MAX = 5 };

typedef struct {
    console *link;
    const liquidation_request *request;
    liquidation_outcome *out;
    liquidation_query query;
    uint32_t partition;
    unsigned top_ups, refusals;
    bool holds_account, has_withdrawn;
    int64_t stepped_ns;
} liquidation;

/* A record sends at most LIQUIDATE_ORDERS_MAX orders, and the next plan has the rest. */
static int64_t fit_closes(record_liquidate *record, const liquidation_plan *plan)
{
    int64_t lots = 0;
    int32_t room = LIQUIDATE_ORDERS_MAX;
    uint16_t count = 0;
    for (const planned_close *each = plan->closes; count < record->close_count && room > 0; each++) {
        if (each->waits)
            continue;
        order_request *terms = &record->closes[count++];
        if (each->orders > room)
            terms->lots = terms->lots / each->orders * room;
        room -= each->orders;
        lots += terms->lots;
    }
    record->close_count = count;
    return lots;
}

static int too_many_lots(const liquidation *self)
{
    return error_set(-EPERM, "it would take %lld lots in all, and --at-most allows %lld; lots sent: %lld",
                     (long long)(self->out->sent_lots + plan_lots(&self->out->last)),
                     (long long)self->request->most_lots, (long long)self->out->sent_lots);
}

/* After a refusal. Returns 1 if the account had changed since the plan, which is then made again. */
static int retry_if_stale(liquidation *self, const record_liquidate *record)
{
    saved_error refusal = error_save(-EPERM);
    TRY(risk_fetch_plan(self->link, self->partition, &self->query, &self->out->last));
    return self->out->last.guard != record->guard ? 1 : error_restore(&refusal);
}

/* Returns 1 to go on, and 0 if no more may be sent. */
static int take_step(liquidation *self, record_liquidate *record)
{
    liquidation_outcome *out = self->out;
    int64_t lots = fit_closes(record, &out->last);
    bool is_top_up =
        lots > 0 && out->sent_lots + plan_lots(&out->last) > plan_lots(&out->first) && !out->first.is_partial;
    if (lots > 0 && out->sent_lots + plan_lots(&out->last) > self->request->most_lots)
        return too_many_lots(self);
    if (is_top_up && self->top_ups++ == TOP_UPS_MAX)
        return 0;
    char answer[ADMIN_TEXT_SIZE];
    int result = console_submit(self->link, self->partition, RECORD_LIQUIDATE, record, sizeof *record, answer);
    if (result < 0)
        return result == -EPERM && ++self->refusals < REFUSALS_MAX ? retry_if_stale(self, record) : result;
    if (self->link->was_repeat)
        return error_set(
            -EPERM, "an earlier command with this id began a liquidation, so this one sent nothing. Then: %s", answer);
    if (self->request->progress && is_top_up)
        risk_print_plan(&out->last, self->request->progress);
    if (self->request->progress)
        fprintf(self->request->progress, "%s\n", answer);
    out->sent_lots += lots;
    self->query.has_cancelled = true;
    self->holds_account = record->step == LIQUIDATE_CANCEL;
    self->has_withdrawn = record->step == LIQUIDATE_WITHDRAW;
    self->stepped_ns = clock_now_ns();
    return 1;
}

/* Returns 1 to go on, and 0 if there is nothing more to wait for. */
static int wait_for_exchange(const liquidation *self)
{
    const liquidation_plan *plan = &self->out->last;
    int64_t waited_ns = clock_now_ns() - self->stepped_ns, timeout_ns = self->link->timeout_ns;
    if (plan->awaited_orders && waited_ns >= timeout_ns)
        return error_set(-ETIMEDOUT,
                         "the exchange has yet to answer about %u orders, so nothing more was closed; lots sent: %lld. "
                         "Repeat this once it has",
                         plan->awaited_orders, (long long)self->out->sent_lots);
    if (!plan->awaited_orders && (!plan->working_lots || waited_ns >= MIN(timeout_ns, FILL_PATIENCE_NS)))
        return 0;
    clock_sleep_ns(LOOK_GAP_NS);
    return 1;
}

static int carry_out(liquidation *self)
{
    liquidation_plan *plan = &self->out->last;
    for (int goes_on = 1; goes_on && !self->has_withdrawn;) {
        record_liquidate record;
        goes_on =
            liquidation_next_step(plan, &self->query, &record) ? take_step(self, &record) : wait_for_exchange(self);
        TRY(goes_on);
        TRY(goes_on ? risk_fetch_plan(self->link, self->partition, &self->query, plan) : 0);
    }
    return 0;
}

static int release_account(const liquidation *self)
{
    record_liquidate record = {.step = LIQUIDATE_CLOSE};
    char answer[ADMIN_TEXT_SIZE];
    memcpy(record.account, self->query.account, sizeof record.account);
    return console_submit(self->link, self->partition, RECORD_LIQUIDATE, &record, sizeof record, answer);
}

#define SAY(...) (snprintf(self->out->message, sizeof self->out->message, __VA_ARGS__), 0)

static int conclude(const liquidation *self)
{
    const liquidation_plan *plan = &self->out->last;
    const char *id = self->query.account;
    bool is_dry_run = self->request->is_dry_run;
    char now[DECIMAL_TEXT_MAX], then[DECIMAL_TEXT_MAX];
    decimal_format(now, plan->before.available, MONEY_DECIMALS, MONEY_DECIMALS);
    decimal_format(then, plan->after.available, MONEY_DECIMALS, MONEY_DECIMALS);
    long long sent = self->out->sent_lots, left = plan_lots(plan);
    if (self->out->first.is_over)
        return SAY("%s has %s available, so nothing needs closing", id, now);
    if (plan->is_over)
        return SAY("%s now has %s available; lots sent to be closed: %lld", id, now, sent);
    if (plan->after.available < 0 && plan->obstacle_count)
        return error_set(-EPERM, "%s %s with %s available, since %.15s cannot be closed: %s; lots %s: %lld", id,
                         is_dry_run ? "would stay short" : "stays short", then, plan->obstacles[0].symbol,
                         obstacle_explain(plan->obstacles[0].kind), is_dry_run ? "to close" : "sent",
                         is_dry_run ? left : sent);
    if (is_dry_run)
        return SAY("%s would have %s available%s; lots to close: %lld; orders to cancel: %u", id, then,
                   plan->after.available < 0 && !plan->is_partial ? ", as closing can free no more" : "", left,
                   plan->cancel_count);
    if (left > 0 || (plan->after.available >= 0 && !plan->working_lots))
        return error_set(-EPERM,
                         "%s is still short, with %s available; lots sent: %lld; lots left to close: %lld. See how "
                         "its orders ended in 'tickwire orders', and repeat this",
                         id, now, sent, left);
    if (plan->working_lots)
        return SAY("%s has %s available, and will have %s once its forced closes fill; lots working: %d. A repeat "
                   "prices them anew if the market has moved away",
                   id, now, then, plan->working_lots);
    return SAY("%s still has %s available, and closing can free no more: the client owes that; lots sent: %lld", id,
               now, sent);
}

int liquidation_run(console *link, const liquidation_request *request, liquidation_outcome *out)
{
    liquidation self = {
        .link = link, .request = request, .out = out, .query = request->query, .stepped_ns = clock_now_ns()};
    *out = (liquidation_outcome){0};
    TRY(risk_find_account(link, self.query.account, &self.partition));
    TRY(risk_fetch_plan(link, self.partition, &self.query, &out->first));
    out->has_plan = true;
    out->last = out->first;
    if (request->progress) {
        risk_print_plan(&out->first, request->progress);
        fflush(request->progress);
    }
    if (plan_lots(&out->first) > request->most_lots)
        return too_many_lots(&self);
    saved_error failure = error_save(request->is_dry_run ? 0 : carry_out(&self));
    int released = self.holds_account ? release_account(&self) : 0;
    TRY(error_restore(&failure));
    TRY(released);
    return conclude(&self);
}
