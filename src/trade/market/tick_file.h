/* Turns the rows of one tick file into ticks, in the file's order, each with its true date. */
#pragma once

#include "base/text/table.h"
#include "trade/market/stamp.h"
#include "trade/market/tick_symbols.h"
#include "trade/market/ticks.h"

/* What the user should know of a file that could still be read. */
typedef enum {
    NOTE_LOST_HOUR,
    NOTE_NO_DATE,
    NOTE_DATE_FROM_NAME,
    NOTE_SYMBOL_FROM_NAME,
    NOTE_OUT_OF_ORDER,
    NOTE_NO_ROWS,
    NOTE_KINDS,
} tick_note;

typedef struct {
    tw_tick tick;
    tick_symbol *symbol;
} tick_row;

typedef struct {
    const tick_options *options;
    tick_symbols *symbols;
    table *rows;
    tick_symbol *only_symbol; /* for a file with no symbol column */
    uint32_t first_day;       /* the trading day that rows with no date start on */
    unsigned undated_notes;   /* the notes that such rows earn */
    stamp_habits habits;
    int64_t previous_ns; /* the last row's stamp, or 0 */
    unsigned notes;      /* a bit for each tick_note */
} tick_file;

/* Close the file even if this fails. */
int tick_file_open(tick_file *self, const char *path, const tick_options *options, tick_symbols *symbols);
/* Returns 1 with a row, or 0 at the end. It is flagged stale only for what the row itself shows. */
int tick_file_next(tick_file *self, tick_row *out);
void tick_file_close(tick_file *self);
