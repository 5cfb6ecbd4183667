/* Merges tick files by time, and words what had to be assumed about each. */
#include "trade/market/ticks.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "trade/market/generator.h"
#include "trade/market/tick_folder.h"
#include "trade/market/tick_stream.h"

static const char *const note_texts[NOTE_KINDS] = {
    [NOTE_LOST_HOUR] = "the times have minutes and seconds but no hour, which a spreadsheet drops when it saves them. "
                       "These ticks are stale: export them again, or format the column as hh:mm:ss.000",
    [NOTE_NO_DATE] = "there are rows with no date, so 2000-01-05 stands in. Give the trading day with --date, or put "
                     "it in the file's name",
    [NOTE_DATE_FROM_NAME] = "there are rows with no date, so the trading day is taken from the file's name",
    [NOTE_SYMBOL_FROM_NAME] = "there is no symbol column, so the symbol is taken from the file's name",
    [NOTE_OUT_OF_ORDER] = "the rows are not in time order, and a tick that is older than an earlier one of its symbol "
                          "is stale. If the date column holds trading days, say --columns trading_day=HEADER",
    [NOTE_NO_ROWS] = "there is a header but no tick",
    [NOTE_NO_QUOTES] =
        "the file gives no quotes, so the built-in strategy sends nothing and the simulator fills nothing "
        "against it. If it has them, say --columns bid=HEADER,bid_lots=HEADER,ask=HEADER,ask_lots=HEADER",
    [NOTE_NO_QUOTE_LOTS] = "the quotes have no lots, so the simulator fills any size against them. If the file has "
                           "them, say --columns bid_lots=HEADER,ask_lots=HEADER",
    [NOTE_NIGHT_BEARS_TRADING_DAY] =
        "each night comes before the day session of the same date, so that date is read as "
        "the trading day",
    [NOTE_OUT_OF_HOURS] =
        "over a fifth of the rows are outside trading hours, and so stale. Times are read as Beijing's, "
        "on the 24-hour clock, unless they name a zone or say PM; and the hours are the product's",
    [NOTE_VOLUME_PER_ROW] = "the volume falls too often to be the day's total, so it is read as each row's own, and "
                            "added up",
    [NOTE_TURNOVER_PER_ROW] =
        "the turnover falls too often to be the day's total, so it is read as each row's own, and "
        "added up",
    [NOTE_TOTAL_DIPS] = "the day's volume falls for one row, which is given the totals of the row before",
    [NOTE_TOTAL_RESTARTS] =
        "the volume starts again within a trading day, so it is added to what came before. If a new "
        "trading day starts here, check the dates",
};

struct tick_source {
    tick_options options;
    tick_paths paths;
    tick_generator *generator;
    tick_symbols *symbols;
    uint32_t swept_day;
    char *notes[TICK_FILES_MAX * NOTE_KINDS];
    size_t note_count, stream_count;
    tick_stream streams[TICK_FILES_MAX];
};

static int make_notes(tick_source *self, tick_stream *from)
{
    for (unsigned kind = 0; kind < NOTE_KINDS && from->notes_made != from->file.notes; kind++) {
        if (!(from->file.notes & ~from->notes_made & 1U << kind))
            continue;
        char line[24] = "";
        if (from->note_lines[kind])
            snprintf(line, sizeof line, ":%" PRId64, from->note_lines[kind]);
        if (asprintf(&self->notes[self->note_count], "%s%s: %s", from->file.path, line, note_texts[kind]) < 0)
            return error_set(-ENOMEM, "no memory to read %s", from->file.path);
        self->note_count++;
        from->notes_made |= 1U << kind;
    }
    return 0;
}

static int open_generator(tick_source *self)
{
    instrument_list builtin = {0};
    const instrument_list *instruments = self->options.instruments;
    if (!instruments || instruments->count == 0) {
        TRY(instruments_builtin(&builtin));
        instruments = &builtin;
    }
    self->generator = tick_generator_create(&self->options, instruments);
    instruments_free(&builtin);
    return self->generator ? 0 : -ENOMEM;
}

static int open_files(tick_source *self)
{
    if (!(self->symbols = tick_symbols_create(self->options.instruments)))
        return -ENOMEM;
    for (size_t i = 0; i < self->options.path_count; i++)
        TRY(tick_paths_add(&self->paths, self->options.paths[i]));
    while (self->stream_count < self->paths.count) {
        const char *path = self->paths.items[self->stream_count];
        tick_stream *opened = &self->streams[self->stream_count++];
        TRY(tick_stream_open(opened, path, &self->options, self->symbols));
        TRY(make_notes(self, opened));
    }
    return 0;
}

int ticks_open(const tick_options *options, tick_source **out)
{
    if (options->path_count > TICK_FILES_MAX)
        return error_set(-E2BIG, "%zu tick files are more than the %d that can be merged", options->path_count,
                         TICK_FILES_MAX);
    if (options->date && !calendar_is_date(options->date))
        return error_set(-EINVAL, "%u is not a date, such as 20181012", options->date);
    tick_source *self = calloc(1, sizeof *self);
    if (!self)
        return error_set(-ENOMEM, "no memory to read ticks");
    self->options = *options;
    int result = options->path_count ? open_files(self) : open_generator(self);
    if (result < 0) {
        ticks_close(self);
        return result;
    }
    *out = self;
    return 0;
}

/* Finds the stream whose next row is earliest, if any has one. */
static int choose_stream(tick_source *self, tick_stream **out)
{
    int64_t earliest_ns = INT64_MAX;
    for (tick_stream *at = self->streams; at < self->streams + self->stream_count; at++) {
        int has_row = tick_stream_prepare(at);
        TRY(has_row);
        TRY(make_notes(self, at));
        if (has_row && at->order_ns < earliest_ns) {
            earliest_ns = at->order_ns;
            *out = at;
        }
    }
    return 0;
}

int ticks_next(tick_source *self, tw_tick *tick)
{
    if (self->generator)
        return tick_generator_next(self->generator, tick);
    tick_stream *from = NULL;
    TRY(choose_stream(self, &from));
    if (!from)
        return 0;
    TRY(tick_stream_take(from, tick));
    TRY(make_notes(self, from));
    return 1;
}

int64_t ticks_settlement_price(tick_source *self, uint32_t day, const instrument *contract, const settlement *totals)
{
    for (size_t i = 0; i < self->stream_count && self->swept_day != day; i++)
        tick_official_sweep(&self->streams[i], day);
    self->swept_day = day;
    const tick_symbol *symbol = self->symbols ? tick_symbols_find(self->symbols, contract->symbol) : NULL;
    for (size_t i = 0; i < self->stream_count && symbol; i++)
        tick_official_scout(&self->streams[i], symbol, day);
    int64_t official = symbol ? tick_official_price(symbol, day) : TW_NO_PRICE;
    return official != TW_NO_PRICE || totals->trading_day != day ? official : settlement_price(totals, contract);
}

const char *ticks_note(const tick_source *self, size_t index)
{
    return index < self->note_count ? self->notes[index] : NULL;
}

void ticks_close(tick_source *self)
{
    if (!self)
        return;
    for (size_t i = 0; i < self->stream_count; i++)
        tick_stream_close(&self->streams[i]);
    for (size_t i = 0; i < self->note_count; i++)
        free(self->notes[i]);
    tick_symbols_destroy(self->symbols);
    tick_paths_free(&self->paths);
    free(self->generator);
    free(self);
}
