/*
 * Durations follow elapsed time, and only the calendar follows the wall. Both are read off one clock: when that steps,
 * every moment that the state remembers moves with it. So the order path pays nothing for the difference.
 */
#include <stdio.h>

#include "trade/state/partition/state.h"

#define ALARMING_STEP_NS NS_PER_S

static void shift_moments(partition_state *self, venue_clocks step)
{
    recovery_state *recovery = &self->recovery;
    self->now.wall_ns = clock_shifted(self->now.wall_ns, step.wall_ns);
    self->now.trading_ns = clock_shifted(self->now.trading_ns, step.trading_ns);
    core_shift_time(self->core, step.trading_ns);
    if (recovery->adopts_until_ns != 0 && recovery->adopts_until_ns != INT64_MAX)
        recovery->adopts_until_ns = clock_shifted(recovery->adopts_until_ns, step.wall_ns);
    if (self->notes.stepped_at_ns)
        self->notes.stepped_at_ns = clock_shifted(self->notes.stepped_at_ns, step.wall_ns);
    for (unsigned exchange = 0; exchange < EXCHANGE_COUNT; exchange++) {
        if (recovery->inquiries[exchange].due_ns)
            recovery->inquiries[exchange].due_ns = clock_shifted(recovery->inquiries[exchange].due_ns, step.wall_ns);
        if (self->venues[exchange].machine)
            venue_shift_time(self->venues[exchange].machine, step);
    }
}

static void take_step(partition_state *self, int64_t step_ns, int64_t wall_ns)
{
    shift_moments(self, (venue_clocks){step_ns, self->follows_wall ? step_ns : 0});
    if (step_ns > -ALARMING_STEP_NS && step_ns < ALARMING_STEP_NS)
        return;
    self->notes.clock_alarms++;
    self->notes.stepped_at_ns = wall_ns;
    self->notes.step_ns = step_ns;
    char sentence[128];
    snprintf(sentence, sizeof sentence, "clock: the primary's wall clock stepped by %+lld s",
             (long long)(step_ns / NS_PER_S));
    if (self->hooks.clock_alarm)
        self->hooks.clock_alarm(self->hooks.context, sentence);
}

static int64_t difference(int64_t to_ns, int64_t from_ns)
{
    int64_t step_ns;
    return __builtin_sub_overflow(to_ns, from_ns, &step_ns) ? 0 : step_ns;
}

/* A new primary whose clock is behind the last one's has no step to tell of, so time that goes back is one too. */
void partition_mind_clock(partition_state *self, const bus_record *record)
{
    bool changes_nothing = record->type == RECORD_ORDER && is_rehearsal(record->number + self->request_base);
    if (changes_nothing || !partition_has_rules(self, RULES_0_2))
        return;
    if (record->type == RECORD_CLOCK_STEP && record->length == sizeof(record_clock_step))
        take_step(self, ((const record_clock_step *)bus_record_data(record))->step_ns, record->time_ns);
    if (record->time_ns < self->now.wall_ns)
        take_step(self, difference(record->time_ns, self->now.wall_ns), record->time_ns);
}

void partition_set_clock_source(partition_state *self, bool is_wall)
{
    bool moves = is_wall || self->follows_wall;
    self->follows_wall = is_wall;
    if (moves && partition_has_rules(self, RULES_0_2))
        shift_moments(self, (venue_clocks){0, difference(is_wall ? self->now.wall_ns : 0, self->now.trading_ns)});
}
