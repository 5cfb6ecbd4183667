/* Whether the books can be trusted: alarms that wait for an operator, and what the time and the prices give away. */
#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "base/number.h"
#include "trade/market/instruments.h"
#include "trade/state/partition/state.h"

#define SILENCE_NS (30 * NS_PER_S)
#define CLOCK_ALARM_NS NS_PER_MINUTE

#define SAY(problem, ...) snprintf(out->texts[PROBLEM_##problem], PROBLEM_TEXT_SIZE, __VA_ARGS__)

uint64_t partition_alarm_count(const partition_state *self)
{
    core_status counter;
    core_get_brief_status(self->core, &counter);
    uint64_t count = counter.alarms + self->notes.clock_alarms;
    for (unsigned exchange = 0; exchange < EXCHANGE_COUNT; exchange++)
        count += self->venues[exchange].connection.alarms;
    return count;
}

void partition_doubt(partition_state *self, const char *sentence)
{
    partition_notes *notes = &self->notes;
    if (!partition_has_rules(self, RULES_0_2))
        return;
    notes->doubts++;
    notes->last_doubt_at = partition_alarm_count(self);
    memset(notes->last_doubt, 0, sizeof notes->last_doubt);
    memcpy(notes->last_doubt, sentence, strnlen(sentence, sizeof notes->last_doubt - 1));
}

int partition_acknowledge(partition_state *self, const record_acknowledge *record)
{
    partition_notes *notes = &self->notes;
    if (!record->reason[0])
        return partition_refuse(self, error_set(-EINVAL, "an acknowledgement needs a reason"));
    if (notes->doubts && record->alarms < notes->last_doubt_at)
        return partition_refuse(
            self, error_set(-EAGAIN, "another alarm has just come, so none was acknowledged: %s", notes->last_doubt));
    snprintf(self->own_result, sizeof self->own_result, "alarms acknowledged: %llu",
             (unsigned long long)notes->doubts + (notes->stepped_at_ns != 0));
    self->result = self->own_result;
    notes->doubts = 0;
    notes->stepped_at_ns = 0;
    return 0;
}

static void say_silence(uint32_t exchanges, problem_list *out)
{
    char names[64] = "";
    for (unsigned i = 0; i < EXCHANGE_COUNT; i++)
        if (exchanges >> i & 1)
            snprintf(names + strlen(names), sizeof names - strlen(names), "%s%s", names[0] ? ", " : "",
                     exchange_name(i));
    SAY(FEED_SILENT,
        "no tick has come from %s for %d s of trading hours, so open profit and price checks are stale: look at the "
        "feed's log",
        names, (int)(SILENCE_NS / NS_PER_S));
}

static void say_health(const partition_state *self, const partition_surroundings *around, problem_list *out)
{
    core_status counter;
    core_health health;
    core_get_brief_status(self->core, &counter);
    bool is_live = counter.settings.day_source == DAYS_BY_WALL;
    bool expects_ticks = is_live && around->has_feed && around->listening_ns >= SILENCE_NS;
    int64_t time_ns = self->follows_wall ? around->wall_ns : self->now.trading_ns;
    core_get_health(self->core, time_ns, expects_ticks ? time_ns - SILENCE_NS : time_ns, &health);
    if (health.overdue_day)
        SAY(STALE_DAY,
            "the trading day is %u and the calendar's is %u, so opens are refused: run 'tickwire admin settle', or "
            "for a holiday add it to the holidays file and run 'tickwire admin apply'",
            counter.trading_day, health.overdue_day);
    if (health.silent_exchanges)
        say_silence(health.silent_exchanges, out);
    if (health.has_no_price && !around->has_feed)
        SAY(NO_PRICES,
            "no contract has a price, so opens are refused: add a [feed], or give the instruments file a pre_settle "
            "column and run 'tickwire admin apply'");
    char settled[DECIMAL_TEXT_MAX], official[DECIMAL_TEXT_MAX];
    decimal_format(settled, health.settled_price, PRICE_DECIMALS, 0);
    decimal_format(official, health.official_price, PRICE_DECIMALS, 0);
    if (health.missettled && is_live)
        SAY(SETTLEMENT,
            "%s was settled at %s, and the exchange's ticks say %s: run 'tickwire admin settle CLUSTER.ini --amend "
            "%s=%s'",
            health.missettled->symbol, settled, official, health.missettled->symbol, official);
    if (health.expired)
        SAY(EXPIRED_HELD, "%s is held past its last trading day: book its delivery with 'tickwire admin trade'",
            health.expired->symbol);
}

void partition_find_problems(const partition_state *self, const partition_surroundings *around, problem_list *out)
{
    const partition_notes *notes = &self->notes;
    for (unsigned problem = 0; problem < PROBLEM_COUNT; problem++)
        out->texts[problem][0] = '\0';
    if (notes->doubts)
        SAY(ALARM,
            "the books may differ from the exchange's (alarms: %llu, the last being %s): compare them, mend them with "
            "'tickwire admin trade', 'bust' or 'adjust', and run 'tickwire admin acknowledge'",
            (unsigned long long)notes->doubts, notes->last_doubt);
    if (notes->stepped_at_ns && notes->stepped_at_ns > around->wall_ns - CLOCK_ALARM_NS)
        SAY(CLOCK,
            "the primary's wall clock stepped by %+lld s in the last minute, and trading hours follow it: check the "
            "host's time service",
            (long long)(notes->step_ns / NS_PER_S));
    say_health(self, around, out);
    inquiry_find_problems(self, around->wall_ns, out);
}
