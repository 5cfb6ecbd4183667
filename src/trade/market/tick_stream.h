/* One tick file with the rows that have been read ahead, which show what a row alone cannot. */
#pragma once

#include "trade/market/tick_file.h"

enum { LOOK_AHEAD_ROWS = 4096 };

typedef struct {
    tick_file file;
    tick_row *rows; /* a ring */
    size_t first, count;
    bool judged;       /* the first row has been compared with those after it */
    int64_t order_ns;  /* and this is its place in the merge */
    int ending;        /* 1 while there may be more rows, then 0 or an error */
    char *sentence;    /* the error's, which waits until the rows before it are out */
    int64_t newest_ns; /* of the live ticks given out */
    unsigned notes_made;
    int64_t note_lines[NOTE_KINDS]; /* the first row that earned each, or 0 */

    int64_t in_hours, backward, first_backward_line; /* of the rows given out */
    bool volume_is_per_row, turnover_is_per_row;
    int64_t volume_changes, volume_falls;

    tick_file scout;      /* a second reading, which runs further ahead than the ring */
    uint32_t scouted_day; /* the trading day that it has reached */
} tick_stream;

/* tick_stream.c. Close the stream even if opening fails. */
int tick_stream_open(tick_stream *self, const char *path, const tick_options *options, tick_symbols *symbols);
void tick_stream_close(tick_stream *self);
/* The row `ahead` places after the next one, or NULL. */
tick_row *tick_stream_peek(tick_stream *self, size_t ahead);
/* Returns 1 if there is a next row, and sets order_ns. 0 is the end. */
int tick_stream_prepare(tick_stream *self);
/* Takes that row. */
int tick_stream_take(tick_stream *self, tw_tick *tick);
void tick_stream_note(tick_stream *self, tick_note kind, int64_t line);

/* tick_totals.c: makes volume and turnover the day's totals, which never fall. */
int tick_totals_probe(tick_stream *self);
/* Whether the next row opens a day with the totals of the day before. */
bool tick_totals_are_left_over(tick_stream *self, const tick_row *row);
/* For the next row, before its symbol has taken note of it. */
int tick_totals_mend(tick_stream *self, tick_row *row);

/* tick_official.c: finds the exchange's own settlement prices. */
void tick_official_take(const holiday_list *holidays, const tick_row *row);
/* Takes `day`'s prices from the next day's rows in the ring. */
void tick_official_sweep(tick_stream *self, uint32_t day);
/* Reads on beyond the ring, until `wanted` has a price for `day` or the next day's rows end. */
void tick_official_scout(tick_stream *self, const tick_symbol *wanted, uint32_t day);
/* TW_NO_PRICE if no row has given it. */
int64_t tick_official_price(const tick_symbol *symbol, uint32_t day);
