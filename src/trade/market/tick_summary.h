/* Counts what a tick source holds, by symbol and by trading day. */
#pragma once

#include "trade/market/settlement.h"
#include "trade/market/ticks.h"

/* Of live ticks only. */
typedef struct {
    int64_t ticks;
    settlement totals;
    int64_t settlement; /* TW_NO_PRICE if the contract's terms are not known */
} day_summary;

typedef struct {
    instrument contract;
    int64_t rows, stale, no_price;
    int64_t min_price, max_price; /* of every row's last price, or TW_NO_PRICE */
    int64_t first_ns, last_ns;    /* of live ticks, or 0 */
    day_summary *days;
    size_t day_count;
} symbol_summary;

typedef struct {
    int64_t rows, stale;
    symbol_summary *symbols; /* in the order met */
    size_t count;
} tick_summary;

/* Reads the source to its end. `instruments` may be NULL. Free the summary even if this fails. */
int tick_summary_read(tick_summary *self, tick_source *source, const instrument_list *instruments);
void tick_summary_free(tick_summary *self);
