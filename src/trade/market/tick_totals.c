/* A tick carries the day's totals. Some vendors give each row's own volume under the same name. */
#include <inttypes.h>
#include <stdlib.h>

#include "trade/market/tick_stream.h"

enum { FALLS_MAX = 16 };

/* Between the night and the morning, where some recorders start their totals again. */
#define NIGHT_GAP_NS (6 * NS_PER_HOUR)

typedef struct {
    int64_t changes, falls;
} tally;

static void tally_add(tally *self, int64_t before, int64_t after)
{
    self->changes += after != before;
    self->falls += after < before;
}

/* Amounts that stand alone fall about as often as they rise. */
static bool is_per_row(tally seen)
{
    return seen.falls > 1 ? seen.falls * 4 >= seen.changes : seen.falls == 1 && seen.changes <= 2;
}

int tick_totals_probe(tick_stream *self)
{
    struct {
        const tick_row *row;
    } *previous = calloc(TICK_SYMBOLS_MAX, sizeof *previous);
    if (!previous)
        return error_set(-ENOMEM, "no memory to read %s", self->file.path);
    tally volume = {0}, turnover = {0};
    const tick_row *row;
    for (size_t ahead = 0; (row = tick_stream_peek(self, ahead)); ahead++) {
        const tick_row *before = previous[row->symbol->index].row;
        if (row->tick.flags & TW_TICK_STALE || !row->has_volume)
            continue;
        previous[row->symbol->index].row = row;
        if (!before || before->tick.trading_day != row->tick.trading_day || row->tick.time_ns <= before->tick.time_ns ||
            row->tick.time_ns > before->tick.time_ns + NIGHT_GAP_NS)
            continue;
        tally_add(&volume, before->tick.volume, row->tick.volume);
        if (row->has_turnover && before->has_turnover)
            tally_add(&turnover, before->tick.turnover, row->tick.turnover);
    }
    free(previous);
    self->volume_is_per_row = is_per_row(volume);
    self->turnover_is_per_row = is_per_row(turnover);
    /* In a short file, chance can make one of the two rise throughout. */
    if (volume.changes < FALLS_MAX && turnover.changes < FALLS_MAX)
        self->turnover_is_per_row |= self->volume_is_per_row && turnover.falls > 0;
    if (self->volume_is_per_row || self->turnover_is_per_row)
        tick_stream_note(self, self->volume_is_per_row ? NOTE_VOLUME_PER_ROW : NOTE_TURNOVER_PER_ROW, 0);
    return 0;
}

/* Whether the next `count` rows of this symbol and day that have a volume are there, and all below `volume`. */
static bool stays_below(tick_stream *self, const tick_row *row, int64_t volume, int count)
{
    const tick_row *later;
    for (size_t ahead = 1; count > 0 && (later = tick_stream_peek(self, ahead)); ahead++) {
        if (later->symbol != row->symbol || later->tick.flags & TW_TICK_STALE || later->tick.volume == 0 ||
            later->tick.time_ns < row->tick.time_ns)
            continue;
        if (later->tick.trading_day != row->tick.trading_day || later->tick.volume >= volume)
            return false;
        count--;
    }
    return count == 0;
}

bool tick_totals_are_left_over(tick_stream *self, const tick_row *row)
{
    return !self->volume_is_per_row && row->tick.trading_day > row->symbol->trading_day && row->tick.volume > 0 &&
           stays_below(self, row, row->tick.volume, 2);
}

static int64_t add(int64_t a, int64_t b)
{
    int64_t sum;
    return __builtin_add_overflow(a, b, &sum) ? a : sum;
}

/* One low row is an older snapshot. If the next is low too, the file's totals have started again. */
static int mend_fall(tick_stream *self, const tick_row *row)
{
    tick_symbol *symbol = row->symbol;
    if (row->tick.time_ns == symbol->newest_ns)
        return 0;
    if (++self->volume_falls > FALLS_MAX && self->volume_falls * 8 > self->volume_changes)
        return error_set(-EINVAL,
                         "%s:%" PRId64 ": the volume keeps falling, though the first rows gave the day's total: "
                         "give totals throughout, or each row's own volume throughout",
                         self->file.path, row->line);
    bool restarts = stays_below(self, row, symbol->totals.volume - symbol->carried.volume, 1);
    if (restarts)
        symbol->carried = symbol->totals;
    tick_stream_note(self, restarts ? NOTE_TOTAL_RESTARTS : NOTE_TOTAL_DIPS, row->line);
    return 0;
}

int tick_totals_mend(tick_stream *self, tick_row *row)
{
    tick_symbol *symbol = row->symbol;
    tw_tick *tick = &row->tick;
    if (tick->flags & TW_TICK_STALE) {
        tick->volume = self->volume_is_per_row ? 0 : tick->volume;
        tick->turnover = self->turnover_is_per_row ? 0 : tick->turnover;
        return 0;
    }
    if (tick->trading_day != symbol->trading_day)
        symbol->totals = symbol->carried = (tick_totals){0};
    tick_totals *totals = &symbol->totals;
    if (!self->volume_is_per_row && tick->volume > 0) {
        self->volume_changes += add(symbol->carried.volume, tick->volume) != totals->volume;
        if (add(symbol->carried.volume, tick->volume) < totals->volume)
            TRY(mend_fall(self, row));
    }
    tick_totals now = {add(self->volume_is_per_row ? totals->volume : symbol->carried.volume, tick->volume),
                       add(self->turnover_is_per_row ? totals->turnover : symbol->carried.turnover, tick->turnover)};
    if (now.volume >= totals->volume)
        *totals = now;
    tick->volume = totals->volume;
    tick->turnover = totals->turnover;
    return 0;
}
