#include "trade/state/counter/rates.h"

static int64_t second_of(int64_t time_ns)
{
    return (int64_t)((uint64_t)time_ns / NS_PER_S);
}

/* RULES_0_1 counts by the clock's second, and a clock that steps back a little stays in the one that it had reached. */
static bool tally_in_second(const tally *counts, int64_t time_ns)
{
    const uint64_t slack_s = 60;
    return (uint64_t)counts->kept.second - (uint64_t)second_of(time_ns) <= slack_s;
}

static void tally_count_in_second(tally *counts, rate_id rate, int64_t time_ns)
{
    if (!tally_in_second(counts, time_ns)) {
        counts->kept.second = second_of(time_ns);
        memset(counts->kept.in_second, 0, sizeof counts->kept.in_second);
    }
    counts->kept.in_second[rate]++;
}

/* An armed order may fire at any moment, so it holds a place in every second until it has. */
static int64_t place_beside_armed(const tally *counts, int64_t time_ns)
{
    const rate_window *window = &counts->windows[RATE_ORDERS];
    int64_t sent = window->count;
    for (const rate_moment *moment = window->newest;
         sent > 0 && sent + counts->armed >= rate_limit(counts, RATE_ORDERS) &&
         moment_has_passed(moment->next, time_ns);
         moment = moment->next)
        sent -= moment->next->count;
    return sent + counts->armed + 1;
}

int64_t core_rate_place(const core *self, const tally *counts, rate_id rate, int64_t time_ns)
{
    const rate_window *window = &counts->windows[rate];
    if (UNLIKELY(!core_has_rules(self, RULES_0_2)))
        return tally_in_second(counts, time_ns) ? counts->kept.in_second[rate] + 1 : 1;
    if (UNLIKELY(counts->armed) && rate == RATE_ORDERS)
        return place_beside_armed(counts, time_ns);
    return window->count + !(window->newest && moment_has_passed(window->newest->next, time_ns));
}

bool core_can_count_order(core *self, const core_order *order, int64_t time_ns)
{
    const ledger *account = order->holding->account;
    if (!core_has_rules(self, RULES_0_2) || (rate_limit(&account->tally, RATE_ORDERS) == LIMIT_OFF &&
                                             rate_limit(&account->group->tally, RATE_ORDERS) == LIMIT_OFF))
        return true;
    if (!is_rehearsal(order->kept.id))
        core_sweep_windows(self, time_ns);
    return !self->tables.rates_need_care;
}

bool core_count_rate_with_care(core *self, ledger *account, rate_id rate, int64_t time_ns)
{
    if (core_has_rules(self, RULES_0_2)) {
        core_sweep_windows(self, time_ns);
        return false;
    }
    tally_count_in_second(&account->tally, rate, time_ns);
    tally_count_in_second(&account->group->tally, rate, time_ns);
    return true;
}

void core_watch_moments(core *self)
{
    core_tables *tables = &self->tables;
    tables->rates_need_care =
        !core_has_rules(self, RULES_0_2) || tables->moments_taken + MOMENTS_PER_REQUEST > tables->moment_room;
}

static void window_drop_oldest(core_tables *tables, rate_window *window)
{
    rate_moment *oldest = window->newest->next;
    window->newest->next = oldest->next;
    window->count -= oldest->count;
    if (oldest == window->newest)
        window->newest = NULL;
    oldest->next = tables->free_moments;
    tables->free_moments = oldest;
    tables->moments_taken--;
}

/* Only the last `limit` requests can decide anything. */
static void window_trim(core_tables *tables, rate_window *window, int64_t limit)
{
    while (window->newest && window->count - window->newest->next->count >= limit)
        window_drop_oldest(tables, window);
    if (window->newest && window->count > limit) {
        window->newest->next->count -= window->count - limit;
        window->count = limit;
    }
}

void core_add_moment(core *self, rate_window *window, int64_t time_ns, int64_t count)
{
    core_tables *tables = &self->tables;
    rate_moment *added = tables->free_moments;
    if (LIKELY(added))
        tables->free_moments = added->next;
    else if (tables->moments_used < tables->moment_room)
        added = &tables->moments[tables->moments_used++];
    else
        return;
    *added = (rate_moment){window->newest ? window->newest->next : added, time_ns, count};
    if (window->newest)
        window->newest->next = added;
    window->newest = added;
    window->count += count;
    if (UNLIKELY(++tables->moments_taken + MOMENTS_PER_REQUEST > tables->moment_room))
        tables->rates_need_care = true;
}

void core_count_in_window(core *self, rate_window *window, int64_t limit, int64_t time_ns)
{
    core_add_moment(self, window, time_ns, 1);
    if (LIKELY(window->count <= limit))
        return;
    window_trim(&self->tables, window, limit);
    core_watch_moments(self);
}

void core_fit_windows(core *self, tally *counts)
{
    for (rate_id rate = 0; rate < RATES; rate++) {
        int64_t limit = rate_limit(counts, rate);
        if (!core_has_rules(self, RULES_0_2)) {
            counts->windows[rate].count =
                limit == LIMIT_OFF ? 0 : limit; /* So that each request asks core_rate_place. */
            continue;
        }
        if (limit != LIMIT_OFF && counts->kept.in_second[rate] > 0) {
            core_add_moment(self, &counts->windows[rate], counts->kept.second, counts->kept.in_second[rate]);
            counts->kept.in_second[rate] = 0;
        }
        window_trim(&self->tables, &counts->windows[rate], limit == LIMIT_OFF ? 0 : limit);
    }
    core_watch_moments(self);
}

/* The accounts' tallies, and then the groups'. */
static tally *tally_at(const core_tables *tables, uint32_t index)
{
    return index < tables->account_count                         ? &tables->accounts[index].tally
           : index - tables->account_count < tables->group_count ? &tables->groups[index - tables->account_count].tally
                                                                 : NULL;
}

void core_sweep_windows(core *self, int64_t time_ns)
{
    tally *counts;
    for (uint32_t i = 0; (counts = tally_at(&self->tables, i)); i++)
        for (rate_window *window = counts->windows; window < counts->windows + RATES; window++)
            while (window->newest && moment_has_passed(window->newest->next, time_ns))
                window_drop_oldest(&self->tables, window);
    core_watch_moments(self);
}

void core_forget_seconds(core *self)
{
    tally *counts;
    for (uint32_t i = 0; (counts = tally_at(&self->tables, i)); i++) {
        counts->kept = (tally_counts){.orders = counts->kept.orders, .cancels = counts->kept.cancels};
        memset(counts->windows, 0, sizeof counts->windows);
    }
}

void core_shift_time(core *self, int64_t step_ns)
{
    core_tables *tables = &self->tables;
    tally *counts;
    for (uint32_t i = 0; (counts = tally_at(tables, i)); i++)
        if (counts->kept.second)
            counts->kept.second = clock_shifted(counts->kept.second, step_ns);
    for (ledger *account = tables->accounts; account < tables->accounts + tables->account_count; account++)
        if (account->kept.barred & BARRED_LIQUIDATING)
            account->kept.held_until_ns = clock_shifted(account->kept.held_until_ns, step_ns);
    for (uint32_t i = 0; i < tables->moments_used; i++)
        tables->moments[i].time_ns = clock_shifted(tables->moments[i].time_ns, step_ns);
    for (uint32_t i = 0; i < tables->listing_count; i++)
        if (tables->listings[i].kept.tick_ns)
            tables->listings[i].kept.tick_ns = clock_shifted(tables->listings[i].kept.tick_ns, step_ns);
}
