/* Raises the alarms about margin and limits. It looks at a few accounts a turn, so that no order waits for all. */
#include "base/log.h"
#include "trade/roles/core/state.h"

enum { STEPS_PER_TURN = 8, LINES_PER_PASS = 8, LINE_SIZE = 320 };
#define LEAST_PASS_GAP_NS (90 * NS_PER_MS)
#define PASS_GAP_PER_ACCOUNT_NS (50 * NS_PER_US) /* A pass takes the order path's lines out of the cache. */
#define ALARM_REPEAT_NS NS_PER_MINUTE            /* for an account that keeps crossing a level */

_Static_assert(2 * (USE_FREE_MESSAGES + 1) <= 24, "risk_told has a bit for each use");

static void tell_news(risk_watch *watch, risk_told *told, const account_risk *account, const limit_use *uses,
                      unsigned count)
{
    static const char *const leads[RISK_LEVELS] = {"", "warning: margin", "alarm: margin call", "alarm: margin call"};
    char line[LINE_SIZE];
    if (account->level > told->level && watch->news++ < LINES_PER_PASS)
        log_line("%s: %s", leads[account->level], account_risk_explain(account, line, sizeof line));
    uint32_t near_limits = 0;
    for (const limit_use *use = uses; use < uses + count; use++) {
        uint32_t bit = (uint32_t)use->is_near << (2 * use->limit + use->of_group);
        if (bit & ~(uint32_t)told->near_limits && watch->news++ < LINES_PER_PASS)
            log_line("warning: limit: %s", limit_use_explain(account->id, use, line, sizeof line));
        near_limits |= bit;
    }
    if (watch->forgets)
        *told = (risk_told){0};
    told->near_limits |= near_limits & 0xffffff;
    told->level = (uint8_t)MAX((uint8_t)told->level, account->level);
}

static void look_at(server *self, uint32_t index)
{
    const core *counter = partition_core(self->state);
    account_risk account;
    limit_use uses[LIMIT_USES_MAX];
    core_get_risk(counter, index, &account);
    unsigned count = core_get_limit_uses(counter, index, risk_time(self), uses);
    risk_summary_add(&self->risk.pass, &account, limit_uses_nearest(uses, count));
    tell_news(&self->risk, &self->risk.told[index], &account, uses, count);
}

/* With no new record, only the use of a limit on a second can have changed. */
static bool begin_pass(server *self)
{
    risk_watch *watch = &self->risk;
    int64_t now_ns = self->turn.now_ns;
    bus_status log;
    bus_get_status(self->log, &log);
    if (now_ns < watch->next_pass_ns || (log.commit == watch->commit && !watch->summary.near_limits))
        return false;
    watch->commit = log.commit;
    watch->next_pass_ns =
        now_ns + MAX(LEAST_PASS_GAP_NS, core_account_count(partition_core(self->state)) * PASS_GAP_PER_ACCOUNT_NS);
    if ((watch->forgets = now_ns >= watch->next_forgetting_ns))
        watch->next_forgetting_ns = now_ns + ALARM_REPEAT_NS;
    watch->pass = (risk_summary){0};
    watch->next_account = watch->news = 0;
    return watch->is_passing = true;
}

static bool has_calls(const risk_summary *summary)
{
    return summary->accounts[RISK_MARGIN_CALL] || summary->accounts[RISK_DEFICIT];
}

static void end_pass(server *self)
{
    risk_watch *watch = &self->risk;
    if (watch->news > LINES_PER_PASS)
        log_line("alarm: %u more about margin and limits, which 'tickwire admin risk' lists",
                 watch->news - LINES_PER_PASS);
    if (has_calls(&watch->pass) != has_calls(&watch->summary))
        self->next_problem_check_ns = 0;
    watch->summary = watch->pass;
    watch->is_passing = false;
}

bool risk_watch_step(server *self)
{
    risk_watch *watch = &self->risk;
    const core *counter = partition_core(self->state);
    if (self->stage != SERVER_SERVING) {
        watch->summary = (risk_summary){0};
        watch->is_passing = false;
        watch->commit = 0;
        return true;
    }
    if (!watch->is_passing && !begin_pass(self))
        return true;
    for (uint32_t steps = 0; watch->next_account < core_account_count(counter); watch->next_account++) {
        uint32_t cost = 1 + core_holding_count(counter, watch->next_account);
        if (steps > 0 && steps + cost > STEPS_PER_TURN)
            return false;
        steps += cost;
        look_at(self, watch->next_account);
    }
    end_pass(self);
    return true;
}

void risk_count(const server *self, role_counters *out)
{
    const risk_summary *summary = &self->risk.summary;
    out->values[CORE_MARGIN_WARNINGS] = summary->accounts[RISK_WARNING];
    out->values[CORE_MARGIN_CALLS] = summary->accounts[RISK_MARGIN_CALL] + summary->accounts[RISK_DEFICIT];
    out->values[CORE_DEFICITS] = summary->accounts[RISK_DEFICIT];
    out->values[CORE_LIMIT_WARNINGS] = summary->near_limits;
    out->values[CORE_CLOSE_ONLY_ACCOUNTS] = summary->close_only;
}
