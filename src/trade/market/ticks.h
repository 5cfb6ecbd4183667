/* A stream of ticks in time order, in constant memory: from files, or from a seeded generator. */
#pragma once

#include "trade/market/calendar.h"
#include "trade/market/instruments.h"
#include "trade/market/settlement.h"

enum { TICK_FILES_MAX = 256, TICK_SYMBOLS_MAX = 16384 };

typedef struct tick_source tick_source;

/* What these point to must outlive the source. */
typedef struct {
    const char *const *paths; /* files or folders, merged by time; with none, the generator stands in */
    size_t path_count;
    const instrument_list *instruments; /* may be NULL. Files: for hours and exchanges. Generator: what to quote. */
    const holiday_list *holidays;       /* may be NULL */
    const char *columns;                /* the user's --columns, or NULL */
    uint32_t date;                      /* the trading day of the generator, or of a file that has no dates; or 0 */
    uint64_t seed;                      /* the generator's */
} tick_options;

/* The generator gives one trading day of about 20,000 ticks, for the built-in instruments if none are given. */
int ticks_open(const tick_options *options, tick_source **out);

/*
 * Returns 1 with a tick, 0 at the end, or an error that names the file and line. Every data row yields one tick.
 * Those without TW_TICK_STALE never go back in time, or in a day's volume, within a symbol. A stale one's stamp and
 * trading day may be anything, so it must move no clock.
 */
int ticks_next(tick_source *self, tw_tick *tick);

/*
 * The price at which a day settles: the exchange's own, from that day's rows or the next's, or else the estimate from
 * `totals`, or TW_NO_PRICE. Ask when the ticks end or that day has, before the contract's next day does.
 */
int64_t ticks_settlement_price(tick_source *self, uint32_t day, const instrument *contract, const settlement *totals);

/* The `index`th warning so far, such as "FILE: the times have no hour...", or NULL. Show them all to the user. */
const char *ticks_note(const tick_source *self, size_t index);

/* NULL is ignored. */
void ticks_close(tick_source *self);
