#include "trade/roles/feed/lookout.h"

#include "base/log.h"

#define COMPLAIN_EVERY_NS (10 * NS_PER_S)
#define MENTION_CLOCK_EVERY_NS (10 * NS_PER_MINUTE)

/* An auction gives no ticks until it ends. */
static bool has_been_trading(const source_setup *source, int64_t from_ns, int64_t wall_ns)
{
    const instrument_list *list = source->instruments;
    for (const instrument *each = list->items; each < list->items + list->count; each++) {
        if (!source_serves(source, each))
            continue;
        market_state state = calendar_market(source->holidays, each, from_ns);
        if (state.open && !state.auction && state.until_ns > wall_ns)
            return true;
    }
    return false;
}

static void check_silence(lookout *self, const source_setup *source, const agent_turn *turn)
{
    const hub_source *counts = &source->hub->sources[source->index];
    const char *name = source->config.head.name;
    int64_t limit_ns = source->config.silence_ns;
    uint64_t heard = counts->verdicts[SIEVE_PASSED] + counts->verdicts[SIEVE_REPEAT];
    if (heard != self->heard) {
        if (self->is_silent)
            log_line("source %s gives ticks again", name);
        self->is_silent = false;
        self->heard = heard;
        self->heard_at_ns = turn->now_ns;
    } else if (turn->now_ns - self->heard_at_ns >= limit_ns && turn->now_ns >= self->calendar_at_ns) {
        bool was_silent = self->is_silent;
        self->calendar_at_ns = turn->now_ns + NS_PER_S;
        self->is_silent = has_been_trading(source, turn->wall_ns - limit_ns, turn->wall_ns);
        if (self->is_silent && !was_silent)
            log_line("ALARM: source %s is silent: it has given no tick for %.1f s, and its market is open", name,
                     (double)(turn->now_ns - self->heard_at_ns) / 1e9);
    }
}

void lookout_check(lookout *self, const source_setup *source, const agent_turn *turn)
{
    hub_source *counts = &source->hub->sources[source->index];
    const char *name = source->config.head.name;
    check_silence(self, source, turn);
    if (counts->verdicts[SIEVE_BAD] != self->bad && turn->now_ns >= self->bad_at_ns) {
        char complaint[sizeof counts->complaint];
        pthread_mutex_lock(&source->hub->lock);
        memcpy(complaint, counts->complaint, sizeof complaint);
        self->bad = counts->verdicts[SIEVE_BAD];
        pthread_mutex_unlock(&source->hub->lock);
        self->bad_at_ns = turn->now_ns + COMPLAIN_EVERY_NS;
        log_line("source %s: dropped %llu so far, and last: %s", name, (unsigned long long)self->bad, complaint);
    }
    if (counts->off_clock != self->off_clock && turn->now_ns >= self->off_clock_at_ns) {
        self->off_clock = counts->off_clock;
        self->off_clock_at_ns = turn->now_ns + MENTION_CLOCK_EVERY_NS;
        log_line("ALARM: source %s gives stamps that are over a minute from this host's clock. With a real venue such "
                 "ticks go out as stale",
                 name);
    }
}
