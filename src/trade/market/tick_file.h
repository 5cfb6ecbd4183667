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
    NOTE_NO_QUOTES,
    NOTE_NO_QUOTE_LOTS,
    NOTE_NIGHT_BEARS_TRADING_DAY,
    NOTE_OUT_OF_HOURS,
    NOTE_VOLUME_PER_ROW,
    NOTE_TURNOVER_PER_ROW,
    NOTE_TOTAL_DIPS,
    NOTE_TOTAL_RESTARTS,
    NOTE_KINDS,
} tick_note;

typedef struct {
    tw_tick tick;
    tick_symbol *symbol;
    int64_t line;
    uint32_t doubtful_date; /* taken for the calendar's date, though at night it could be the trading day; or 0 */
    bool has_volume, has_turnover;
} tick_row;

/* What the doubtful dates of one exchange's night rows are. */
typedef enum { NIGHT_NOT_KNOWN, NIGHT_BEARS_CALENDAR_DATE, NIGHT_BEARS_TRADING_DAY } night_dating;

typedef struct {
    const char *path;
    const tick_options *options;
    tick_symbols *symbols;
    table *rows;
    tick_symbol *only_symbol; /* for a file with no symbol column */
    uint32_t first_day;       /* the trading day that rows with no date start on */
    unsigned undated_notes;   /* the notes that such rows earn */
    stamp_habits habits, receipt_habits;
    night_dating nights[EXCHANGE_COUNT + 1];
    uint32_t daytime_date; /* of the last row in a day session */
    bool can_reread;       /* it is not a pipe */
    bool has_pre_settle, has_deeper;
    bool is_recording; /* of `tickwire record`, so that its totals need no mending */
    bool is_live;
    int64_t previous_ns; /* the last row's stamp, or 0 */
    struct {
        int64_t all, out_of_hours, quoted, with_lots;
    } counts;       /* of rows */
    unsigned notes; /* a bit for each tick_note */
} tick_file;

/* Close the file even if this fails. */
int tick_file_open(tick_file *self, const char *path, const tick_options *options, tick_symbols *symbols);
/*
 * For a live feed, which gives each line to `rows` with table_push_line. A row with no date has only its time of day,
 * and it is left to the feed to find the trading day and whether the market is open.
 */
int tick_file_open_stream(tick_file *self, const char *path, const tick_options *options, tick_symbols *symbols,
                          const char *first_line);
/* Returns 1 with a row, or 0 at the end. It is flagged stale only for what the row itself shows. */
int tick_file_next(tick_file *self, tick_row *out);
void tick_file_close(tick_file *self);

/* The symbol that a file's name holds, taken whole: SR601C5600 is not SR601. Returns 1, 0 if there is none, or an
 * error. */
int tick_symbol_in_name(const char *name, char symbol[TW_SYMBOL_SIZE]);

/* Reads the file again from its start, until the order of its rows shows how that exchange's nights are dated. */
void tick_file_survey_nights(tick_file *self, size_t exchange);

/* Whether the moment lies from 06:00 to 18:00. */
bool tick_is_daytime(int64_t time_ns);
