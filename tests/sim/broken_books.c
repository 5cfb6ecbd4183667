/* Takes each of several fixes out of the real partition in turn. The linker puts these in the place of its functions.
 */
#include "sim/broken_books.h"

#include "trade/schema/rules.h"
#include "trade/state/counter/fills.h"
#include "trade/state/counter/rates.h"
#include "trade/state/partition/state.h"

enum {
    NO_DOUBT = 1,
    ANY_ACKNOWLEDGEMENT,
    NO_BUST,
    NO_SHIFT,
    NO_WINDOW,
    NO_CHECK,
    PRICES_STAY,
    NO_GATE,
    NO_TERMS,
    NO_HEALTH
};

const char *const books_breaks[] = {
    [NO_DOUBT] = "an alarm about money leaves the status at 0",
    [ANY_ACKNOWLEDGEMENT] = "an acknowledgement clears alarms that the operator has not seen",
    [NO_BUST] = "the exchange's busts and corrections are not booked",
    [NO_SHIFT] = "a clock step counts as elapsed time",
    [NO_WINDOW] = "a rate counts by the clock's second",
    [NO_CHECK] = "a change is not checked before it is made",
    [PRICES_STAY] = "a refused settlement leaves its prices behind",
    [NO_GATE] = "expired contracts and stale days trade",
    [NO_TERMS] = "terms that wait for the settlement never come",
    [NO_HEALTH] = "a wrong settlement price goes unnoticed",
};
const unsigned books_break_count = COUNT_OF(books_breaks);
unsigned books_broken;

#define WRAP(name) __typeof__(name) __real_##name, __wrap_##name

WRAP(partition_doubt);
void __wrap_partition_doubt(partition_state *self, const char *sentence)
{
    if (books_broken != NO_DOUBT)
        __real_partition_doubt(self, sentence);
}

WRAP(partition_acknowledge);
int __wrap_partition_acknowledge(partition_state *self, const record_acknowledge *record)
{
    record_acknowledge of_all = {UINT64_MAX, "all"};
    return __real_partition_acknowledge(self, books_broken == ANY_ACKNOWLEDGEMENT ? &of_all : record);
}

WRAP(core_take_correction);
alarm_kind __wrap_core_take_correction(core *self, core_order *order, const venue_execution *execution, int64_t time_ns)
{
    return books_broken == NO_BUST ? 0 : __real_core_take_correction(self, order, execution, time_ns);
}

WRAP(core_shift_time);
void __wrap_core_shift_time(core *self, int64_t step_ns)
{
    __real_core_shift_time(self, books_broken == NO_SHIFT ? 0 : step_ns);
}

WRAP(core_rate_place);
int64_t __wrap_core_rate_place(const core *self, const tally *counts, rate_id rate, int64_t time_ns)
{
    const rate_moment *newest = counts->windows[rate].newest;
    if (books_broken == NO_WINDOW && newest && newest->next->time_ns / NS_PER_S != time_ns / NS_PER_S)
        return 1;
    return __real_core_rate_place(self, counts, rate, time_ns);
}

WRAP(core_check_change);
int __wrap_core_check_change(core *self, const core_stamp *stamp, const core_act *act)
{
    return books_broken == NO_CHECK ? 0 : __real_core_check_change(self, stamp, act);
}

WRAP(core_check_settlement);
int __wrap_core_check_settlement(core *self, const core_stamp *stamp, const core_act *act)
{
    int result = __real_core_check_settlement(self, stamp, act);
    if (books_broken == PRICES_STAY && result < 0 && act->size)
        core_set_settle_price(self, stamp, (const void *)((const record_member *)act->members + 1));
    return result;
}

WRAP(core_find_gate);
void __wrap_core_find_gate(const core *self, listing *contract, int64_t time_ns)
{
    __real_core_find_gate(self, contract, time_ns);
    if (books_broken == NO_GATE && (contract->gate == RULE_EXPIRY || contract->gate == RULE_STALE_DAY))
        contract->gate = RULE_NONE;
}

WRAP(core_take_pending_terms);
void __wrap_core_take_pending_terms(core *self, listing *contract)
{
    if (books_broken != NO_TERMS)
        __real_core_take_pending_terms(self, contract);
}

WRAP(core_get_health);
void __wrap_core_get_health(const core *self, int64_t time_ns, int64_t quiet_since_ns, core_health *out)
{
    __real_core_get_health(self, time_ns, quiet_since_ns, out);
    if (books_broken == NO_HEALTH)
        out->missettled = NULL;
}
