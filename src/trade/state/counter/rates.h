/* Orders and cancels in any one second. A tally remembers when its last requests were made, as many as its limit. */
#pragma once

#include "base/clock.h"
#include "trade/state/counter/ledger.h"

enum { MOMENTS_PER_REQUEST = 2 }; /* the account's, and its group's */

static inline int64_t rate_limit(const tally *counts, rate_id rate)
{
    _Static_assert(LIMIT_ORDERS_PER_SECOND + RATE_CANCELS == LIMIT_CANCELS_PER_SECOND, "the two are neighbours");
    return counts->limits[LIMIT_ORDERS_PER_SECOND + rate];
}

static inline bool moment_has_passed(const rate_moment *moment, int64_t time_ns)
{
    return (uint64_t)time_ns - (uint64_t)moment->time_ns >= NS_PER_S;
}

/* A number that is above the limit if one more request would be, and then it is that request's place in its second. */
int64_t core_rate_place(const core *self, const tally *counts, rate_id rate, int64_t time_ns) __attribute__((pure));
/* While `rates_need_care`. An order that could not be remembered would let a later one through. */
bool core_can_count_order(core *self, const core_order *order, int64_t time_ns) __attribute__((cold));
/* Under RULES_0_1, counts the request and returns true. Otherwise it makes what room it can. */
bool core_count_rate_with_care(core *self, ledger *account, rate_id rate, int64_t time_ns) __attribute__((cold));
/* After a change of limits. */
void core_fit_windows(core *self, tally *counts);
/* Frees every moment that is a second old. It walks the accounts. */
void core_sweep_windows(core *self, int64_t time_ns);
/* On leaving RULES_0_1. */
void core_forget_seconds(core *self);
/* Works out `rates_need_care`. */
void core_watch_moments(core *self);

/* Adds a moment as the newest, if there is room for it. */
void core_add_moment(core *self, rate_window *window, int64_t time_ns, int64_t count);
/* For a request that needs a moment of its own, or that ignored the limit. */
void core_count_in_window(core *self, rate_window *window, int64_t limit, int64_t time_ns);

ALWAYS_INLINE void tally_count_rate(core *self, tally *counts, rate_id rate, int64_t time_ns)
{
    enum { MOMENT_BITS = 20 };
    rate_window *window = &counts->windows[rate];
    rate_moment *newest = window->newest;
    if (newest && moment_has_passed(newest->next, time_ns)) {
        /* In a steady flow the oldest moment has passed, and becomes the newest where it is. */
        window->newest = newest = newest->next;
        newest->time_ns = time_ns;
        if (UNLIKELY(newest->count > 1)) {
            window->count -= newest->count - 1;
            newest->count = 1;
        }
    } else if (rate_limit(counts, rate) == LIMIT_OFF) {
        if (UNLIKELY((uint64_t)time_ns - (uint64_t)counts->kept.second >= NS_PER_S)) {
            counts->kept.second = time_ns;
            memset(counts->kept.in_second, 0, sizeof counts->kept.in_second);
        }
        counts->kept.in_second[rate]++;
    } else if (newest && window->count < rate_limit(counts, rate) &&
               (uint64_t)(time_ns ^ newest->time_ns) >> MOMENT_BITS == 0) {
        newest->time_ns = time_ns;
        newest->count++;
        window->count++;
    } else {
        core_count_in_window(self, window, rate_limit(counts, rate), time_ns);
    }
}

ALWAYS_INLINE void rates_count(core *self, ledger *account, rate_id rate, int64_t time_ns)
{
    if (UNLIKELY(self->tables.rates_need_care) && core_count_rate_with_care(self, account, rate, time_ns))
        return;
    tally_count_rate(self, &account->tally, rate, time_ns);
    tally_count_rate(self, &account->group->tally, rate, time_ns);
}
