/* The core's counters. The accounts are added up a few at a time, so that no order waits for ten thousand of them. */
#include "base/log.h"
#include "trade/roles/core/state.h"

enum { ACCOUNTS_PER_CALL = 32 };

_Static_assert((int)BUS_MEMBERS_MAX <= COUNTERS_MEMBERS && (int)BUS_NAME_MAX == COUNTERS_NAME_SIZE &&
                   (int)EXCHANGE_COUNT <= COUNTERS_VENUES && (int)TW_REASON_INVALID < COUNTERS_REASONS,
               "the counters have room");

static void count_log(const server *self, role_counters *out)
{
    bus_status log;
    bus_get_status(self->log, &log);
    out->values[CORE_ROLE] = log.role;
    out->values[CORE_BUS_ALARMS] = log.alarms;
    out->values[CORE_SERVING] = self->stage == SERVER_SERVING;
    out->values[CORE_EPOCH] = log.epoch;
    out->values[CORE_COMMITTED] = log.commit;
    out->values[CORE_ARCHIVED] = log.archived;
    memset(out->members, 0, sizeof out->members);
    for (unsigned i = 0; log.role == BUS_ROLE_PRIMARY && i < log.member_count; i++) {
        memcpy(out->members[i].name, log.members[i].name, BUS_NAME_MAX);
        out->members[i].lag = log.members[i].lag;
        out->members[i].in_sync = log.members[i].in_sync;
    }
}

static void count_venues(const server *self, role_counters *out)
{
    for (unsigned i = 0; i < EXCHANGE_COUNT; i++) {
        const venue_machine *venue = partition_venue(self->state, (uint8_t)i);
        out->venues[i].exists = venue != NULL;
        if (!venue)
            continue;
        out->venues[i].logged_on = venue_logged_on(venue);
        out->venues[i].waiting = venue_count(venue).waiting;
    }
}

void server_find_problems(const server *self, problem_list *out)
{
    partition_surroundings around = {self->turn.wall_ns, self->has_feed, self->turn.now_ns - self->serving_since_ns};
    if (self->stage == SERVER_SERVING)
        partition_find_problems(self->state, &around, out);
    for (unsigned problem = 0; self->stage != SERVER_SERVING && problem < PROBLEM_COUNT; problem++)
        out->texts[problem][0] = '\0';
    bus_status log;
    bus_get_status(self->log, &log);
    history_find_trouble(self->history, log.commit, self->turn.now_ns, out->texts[PROBLEM_HISTORY], PROBLEM_TEXT_SIZE);
    risk_summary_explain_calls(&self->risk.summary, out->texts[PROBLEM_MARGIN_CALL], PROBLEM_TEXT_SIZE);
}

/* It walks the instruments, so it is done once a second. A problem goes to the process's log as it arises. */
static uint64_t count_problems(server *self)
{
    if (self->stage != SERVER_SERVING)
        self->problems &= 1u << PROBLEM_HISTORY; /* The one that a backup can have. */
    if (self->turn.now_ns < self->next_problem_check_ns)
        return self->problems;
    self->next_problem_check_ns = self->turn.now_ns + NS_PER_S;
    problem_list found;
    server_find_problems(self, &found);
    uint64_t logged =
        self->problems | 1u << PROBLEM_ALARM | 1u << PROBLEM_CLOCK | 1u << PROBLEM_MARGIN_CALL; /* as alarms */
    for (unsigned problem = 0; problem < PROBLEM_COUNT; problem++)
        if (found.texts[problem][0] && !(logged >> problem & 1))
            log_line("alarm: %s", found.texts[problem]);
    return self->problems = problem_bits(&found);
}

/* A settlement moves the totals of the accounts that it retires, so the sums begin again after one. */
bool server_tally(const server *self, account_tally *tally, bool counts_strategies)
{
    const core *counter = partition_core(self->state);
    if (tally->next == 0 || tally->counter.trading_day != core_trading_day(counter)) {
        *tally = (account_tally){0};
        core_get_brief_status(counter, &tally->counter);
    }
    uint32_t count = core_account_count(counter), end = MIN(tally->next + ACCOUNTS_PER_CALL, count);
    core_add_accounts(counter, tally->next, end, &tally->counter);
    for (uint32_t account = tally->next; counts_strategies && account < end; account++)
        for (const server_client *each = &self->clients[account]; each; each = seat_next(self, each))
            tally->strategies += each->front != NULL;
    tally->next = end < count ? end : 0;
    return tally->next == 0;
}

bool server_count(agent *base, role_counters *out)
{
    server *self = (server *)base;
    if ((self->tally.next == 0 && !risk_watch_step(self)) || !server_tally(self, &self->tally, false))
        return false;
    const core_status *tally = &self->tally.counter;
    out->values[CORE_HALTED] = tally->halted;
    out->values[CORE_FULL] = tally->full;
    out->values[CORE_HALTED_ACCOUNTS] = tally->halted_accounts;
    out->values[CORE_WORKING_ORDERS] = tally->working_orders;
    out->values[CORE_ORDERS] = tally->totals.orders;
    out->values[CORE_REJECTED] = tally->totals.rejected;
    out->values[CORE_CANCELS] = tally->totals.cancels;
    out->values[CORE_FILLS] = tally->totals.fills;
    out->values[CORE_ALARMS] = partition_alarm_count(self->state);
    out->values[CORE_REVISION] = partition_revision(self->state);
    out->values[CORE_PROBLEMS] = count_problems(self);
    out->values[CORE_CLOSE_ONLY] = tally->close_only;
    risk_count(self, out);
    count_log(self, out);
    count_venues(self, out);
    memcpy(out->rejections, self->rejections, sizeof out->rejections);
    memcpy(out->last_alarm, self->last_alarm, sizeof out->last_alarm - 1);
    return true;
}
