#include "trade/roles/feed/sieve.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "base/crc32c.h"
#include "base/memory.h"
#include "base/random.h"
#include "trade/market/tick_symbols.h"
#include "trade/market/ticks.h"
#include "trade/schema/tick.h"

/* CZCE's stamps have no milliseconds, so several ticks share one. */
enum { TICKS_PER_STAMP = 8, SHORTCUTS = 1 << 15 };

/* No holiday is longer. An older stamp is history that somebody is playing, and no login's snapshot. */
#define SNAPSHOT_AGE_MAX_NS (15 * NS_PER_DAY)
#define LATEST_STAMP_NS (230 * 365 * NS_PER_DAY)

/* The newest stamp that has passed. */
typedef struct {
    int64_t time_ns, volume;
    unsigned source, count; /* of the last tick with that stamp, and how many had it */
    bool is_off_clock, has_leapt;
    uint32_t whole;                 /* the checksum of that tick */
    uint32_t tops[TICKS_PER_STAMP]; /* those of the parts that every source has */
} newest_stamp;

/* All that a tick reads before it leaves is in the first two cache lines. */
typedef struct {
    _Alignas(2 * CACHE_LINE) char symbol[TW_SYMBOL_SIZE];
    const tick_symbol *known;
    bool is_listed;
    uint8_t exchange;
    uint32_t trading_day, told_day;
    int64_t open_from_ns, open_until_ns; /* stamps between these are in hours, and on `trading_day` */
    int64_t told_upper, told_lower;      /* with `told_day`, what was last news to the cores */
    newest_stamp newest[2];              /* in hours, and out of them */
    int64_t off_clock_at_ns;             /* when such a tick last passed */
} contract_state;

/* What may be a login's snapshot. */
typedef struct {
    int64_t at_ns; /* when it came, or 0 */
    unsigned source;
    tw_tick tick;
} kept_tick;

struct sieve {
    sieve_options options;
    tick_symbols *symbols;
    kept_tick *kept;                       /* by contract */
    _Atomic uint16_t shortcuts[SHORTCUTS]; /* from a symbol's hash to the contract that last had it */
    contract_state contracts[TICK_SYMBOLS_MAX];
};

static contract_state *look_up(sieve *self, const char *symbol)
{
    tick_symbol *known = tick_symbols_get(self->symbols, symbol, "");
    if (!known)
        return NULL;
    contract_state *contract = &self->contracts[known->index];
    contract->known = known;
    contract->exchange = known->contract.exchange;
    memcpy(contract->symbol, known->contract.symbol, TW_SYMBOL_SIZE);
    return contract;
}

int sieve_relist(sieve *self)
{
    const instrument_list *list = self->options.instruments;
    for (contract_state *each = self->contracts; each < self->contracts + TICK_SYMBOLS_MAX && each->known; each++) {
        each->is_listed = false;
        each->open_until_ns = 0;
    }
    for (const instrument *item = list->items; item < list->items + list->count; item++) {
        tick_symbol *known = tick_symbols_get(self->symbols, item->symbol, "");
        if (!known)
            return -ENOSPC;
        known->contract = *item;
        known->hours_known = true;
        contract_state *contract = look_up(self, item->symbol);
        if (!contract)
            return -ENOSPC;
        contract->is_listed = true;
    }
    return 0;
}

int sieve_open(const sieve_options *options, sieve **out)
{
    sieve *self = *out = memory_map(sizeof *self, "the feed's contracts");
    if (!self || !(self->kept = calloc(TICK_SYMBOLS_MAX, sizeof *self->kept)))
        return error_set(-ENOMEM, "not enough memory");
    self->options = *options;
    self->symbols = tick_symbols_create(options->instruments);
    return self->symbols ? sieve_relist(self) : -ENOMEM;
}

void sieve_close(sieve *self)
{
    if (!self)
        return;
    tick_symbols_destroy(self->symbols);
    free(self->kept);
    memory_unmap(self, sizeof *self);
}

static _Atomic uint16_t *shortcut_of(sieve *self, const char symbol[TW_SYMBOL_SIZE])
{
    uint64_t words[2];
    memcpy(words, symbol, sizeof words);
    return &self->shortcuts[random_mix(words[0] + 31 * words[1]) % SHORTCUTS];
}

void sieve_prefetch(sieve *self, const char symbol[TW_SYMBOL_SIZE])
{
    const char *contract =
        (const char *)&self->contracts[atomic_load_explicit(shortcut_of(self, symbol), memory_order_relaxed)];
    __builtin_prefetch(contract);
    __builtin_prefetch(contract + CACHE_LINE);
    __builtin_prefetch(&self->options.sink);
}

/* It gives the tick the symbol as the instruments file spells it. */
static contract_state *find_contract(sieve *self, tw_tick *tick)
{
    _Atomic uint16_t *shortcut = shortcut_of(self, tick->symbol);
    contract_state *contract = &self->contracts[atomic_load_explicit(shortcut, memory_order_relaxed)];
    if (LIKELY(memcmp(contract->symbol, tick->symbol, TW_SYMBOL_SIZE) == 0 && contract->known))
        return contract;
    if (!memchr(tick->symbol, 0, TW_SYMBOL_SIZE) || !tick->symbol[0]) {
        error_write("a symbol has 1 to %d characters", TW_SYMBOL_SIZE - 1);
        return NULL;
    }
    if ((contract = look_up(self, tick->symbol))) {
        *shortcut = (uint16_t)contract->known->index;
        memcpy(tick->symbol, contract->symbol, TW_SYMBOL_SIZE);
    }
    return contract;
}

static int64_t since_midnight_ns(int64_t time_ns)
{
    return (time_ns + 8 * NS_PER_HOUR) % NS_PER_DAY;
}

/*
 * A time of day gets the date that puts it nearest to now. So does a stamp that is whole days ahead, since at night DCE
 * gives the trading day for the date.
 */
static int64_t true_moment(int64_t stamp_ns, int64_t wall_ns)
{
    bool has_date = stamp_ns >= NS_PER_DAY;
    if (LIKELY(has_date && (stamp_ns - wall_ns < NS_PER_DAY / 2 || stamp_ns - wall_ns > SNAPSHOT_AGE_MAX_NS)))
        return stamp_ns;
    int64_t ahead_ns = (has_date ? since_midnight_ns(stamp_ns) : stamp_ns) - since_midnight_ns(wall_ns);
    ahead_ns += ahead_ns > NS_PER_DAY / 2 ? -NS_PER_DAY : ahead_ns < -NS_PER_DAY / 2 ? NS_PER_DAY : 0;
    return has_date && llabs(ahead_ns) > SIEVE_TOLERANCE_NS ? stamp_ns : wall_ns + ahead_ns;
}

/* No break is as short as the minute for which the answer is remembered. */
static void ask_calendar(const sieve *self, contract_state *contract, tw_tick *tick)
{
    const holiday_list *holidays = self->options.holidays;
    const instrument *hours = contract->known->hours_known ? &contract->known->contract : NULL;
    int64_t later_ns = tick->time_ns + NS_PER_MINUTE;
    tick->trading_day = calendar_trading_day(holidays, tick->time_ns);
    if (!calendar_tick_in_hours(holidays, hours, tick->time_ns)) {
        tick->flags |= TW_TICK_STALE;
    } else if (calendar_tick_in_hours(holidays, hours, later_ns) &&
               calendar_trading_day(holidays, later_ns) == tick->trading_day) {
        contract->trading_day = tick->trading_day;
        contract->open_from_ns = tick->time_ns;
        contract->open_until_ns = later_ns;
    }
}

static uint32_t top_checksum(const tw_tick *tick)
{
    const int64_t parts[] = {tick->last, tick->bid, tick->ask, tick->bid_lots, tick->ask_lots, tick->volume};
    return crc32c(0, parts, sizeof parts);
}

static uint32_t whole_checksum(const tw_tick *tick)
{
    return crc32c(crc32c(0, tick, offsetof(tw_tick, received_ns)), tick->deeper, sizeof tick->deeper);
}

static bool is_repeat(const newest_stamp *newest, unsigned source, const tw_tick *tick, bool is_off_clock)
{
    if (LIKELY(tick->time_ns > newest->time_ns)) {
        /* Two sources may give one tick different milliseconds, and then only its volume shows which is behind. */
        return source != newest->source && tick->time_ns - newest->time_ns < NS_PER_S && tick->volume < newest->volume;
    }
    if (tick->time_ns < newest->time_ns) {
        /* One wrong stamp in the future must not make all the true ones look old. */
        bool is_contradicted = !is_off_clock || (newest->has_leapt && source == newest->source &&
                                                 newest->time_ns - tick->time_ns > NS_PER_HOUR);
        return !(newest->is_off_clock && is_contradicted);
    }
    if (source == newest->source)
        return whole_checksum(tick) == newest->whole;
    uint32_t top = top_checksum(tick);
    for (unsigned i = 0; i < MIN(newest->count, (unsigned)TICKS_PER_STAMP); i++)
        if (newest->tops[i] == top)
            return true;
    return tick->volume < newest->volume;
}

static newest_stamp *newest_like(contract_state *contract, const tw_tick *tick)
{
    return &contract->newest[(tick->flags & TW_TICK_STALE) != 0];
}

static void pass(sieve *self, contract_state *contract, unsigned source, tw_tick *tick, bool is_off_clock)
{
    newest_stamp *newest = newest_like(contract, tick);
    uint32_t flags = tick->flags;
    if (UNLIKELY(is_off_clock) && !self->options.trusts_off_clock)
        tick->flags |= TW_TICK_STALE;
    bool is_news = contract->is_listed && !(tick->flags & TW_TICK_STALE) &&
                   (tick->trading_day != contract->told_day ||
                    (tick->upper_limit != contract->told_upper && tick->upper_limit != TW_NO_PRICE) ||
                    (tick->lower_limit != contract->told_lower && tick->lower_limit != TW_NO_PRICE));
    self->options.sink(
        self->options.context, tick,
        (sieve_facts){(uint32_t)(contract - self->contracts), contract->is_listed, is_off_clock, is_news});

    /* The bookkeeping comes after the tick has left. */
    tick->flags = flags;
    if (is_news) {
        contract->told_day = tick->trading_day;
        contract->told_upper = tick->upper_limit;
        contract->told_lower = tick->lower_limit;
    }
    newest->has_leapt = llabs(tick->time_ns - newest->time_ns) > NS_PER_HOUR;
    newest->count = tick->time_ns == newest->time_ns ? newest->count : 0;
    newest->tops[newest->count++ % TICKS_PER_STAMP] = top_checksum(tick);
    newest->whole = whole_checksum(tick);
    newest->time_ns = tick->time_ns;
    newest->volume = tick->volume;
    newest->source = source;
    newest->is_off_clock = is_off_clock;
}

/*
 * A login gives each contract's last tick once, with a stamp that is hours old or under the wrong date. A stream that
 * is late, or a clock of ours that is wrong, gives such ticks one after another. So the first waits for a second.
 */
static bool is_snapshot(sieve *self, contract_state *contract, unsigned source, const tw_tick *tick, int64_t wall_ns)
{
    if (llabs(tick->time_ns - wall_ns) > SNAPSHOT_AGE_MAX_NS ||
        llabs(wall_ns - contract->off_clock_at_ns) < NS_PER_MINUTE)
        return false;
    kept_tick *kept = &self->kept[contract - self->contracts];
    int64_t after_ns = tick->time_ns - kept->tick.time_ns;
    bool has_kept = llabs(wall_ns - kept->at_ns) < NS_PER_MINUTE;
    if (has_kept && source == kept->source && after_ns > 0 && after_ns < NS_PER_HOUR) {
        kept->at_ns = 0;
        if (!is_repeat(newest_like(contract, &kept->tick), source, &kept->tick, true))
            pass(self, contract, source, &kept->tick, true);
        return false;
    }
    if (!has_kept || after_ns != 0) {
        kept->tick = *tick;
        kept->at_ns = wall_ns;
        kept->source = source;
    }
    return true;
}

sieve_verdict sieve_take(sieve *self, unsigned source, unsigned exchanges, tw_tick *tick, int64_t wall_ns)
{
    contract_state *contract = find_contract(self, tick);
    if (UNLIKELY(!contract))
        return SIEVE_BAD;
    if (UNLIKELY(tick->time_ns < 0 || tick->time_ns > LATEST_STAMP_NS)) {
        error_write("%s has the time %lld, which is not in nanoseconds since 1970 or since midnight", tick->symbol,
                    (long long)tick->time_ns);
        return SIEVE_BAD;
    }
    if (exchanges && !(exchanges & 1u << contract->exchange))
        return SIEVE_FOREIGN;
    tick_tidy(tick);
    tick->flags &= TW_TICK_STALE;
    tick->time_ns = true_moment(tick->time_ns, wall_ns);
    tick->received_ns = tick->received_ns > 0 ? tick->received_ns : wall_ns;
    tick->trading_day = contract->trading_day;
    if (UNLIKELY(tick->time_ns < contract->open_from_ns || tick->time_ns >= contract->open_until_ns))
        ask_calendar(self, contract, tick);

    bool is_off_clock = llabs(tick->time_ns - wall_ns) > SIEVE_TOLERANCE_NS;
    if (is_repeat(newest_like(contract, tick), source, tick, is_off_clock))
        return SIEVE_REPEAT;
    if (UNLIKELY(is_off_clock)) {
        if (is_snapshot(self, contract, source, tick, wall_ns))
            return SIEVE_SNAPSHOT;
        contract->off_clock_at_ns = wall_ns;
    }
    pass(self, contract, source, tick, is_off_clock);
    return SIEVE_PASSED;
}
