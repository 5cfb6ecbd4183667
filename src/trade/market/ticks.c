/* Merges tick files by time, and flags the ticks that only their neighbours show to be stale. */
#include "trade/market/ticks.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "trade/market/generator.h"
#include "trade/market/tick_file.h"

enum { LOOK_AHEAD_ROWS = 4096, WITNESSES = 3 };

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
};

/* A file, and the rows that have been read ahead of the one to be given out next. */
typedef struct {
    const char *path;
    tick_file file;
    tick_row *rows; /* a ring */
    size_t first, count;
    bool judged;       /* the first row has been compared with those after it */
    int64_t order_ns;  /* and this is its place in the merge */
    int ending;        /* 1 while there may be more rows, then 0 or an error */
    char *sentence;    /* the error's, which waits until the rows before it are out */
    int64_t newest_ns; /* of the live ticks given out */
    unsigned notes_made;
} stream;

struct tick_source {
    tick_options options;
    tick_generator *generator;
    tick_symbols *symbols;
    char *notes[TICK_FILES_MAX * NOTE_KINDS];
    size_t note_count, stream_count;
    stream streams[];
};

/* The row `ahead` places after the next one, or NULL. */
static tick_row *stream_peek(stream *self, size_t ahead)
{
    if (self->count == 0)
        self->first = 0;
    while (self->count <= ahead && self->count < LOOK_AHEAD_ROWS && self->ending > 0) {
        self->ending = tick_file_next(&self->file, &self->rows[(self->first + self->count) % LOOK_AHEAD_ROWS]);
        self->count += self->ending > 0;
        if (self->ending < 0)
            self->sentence = strdup(error_text());
    }
    return ahead < self->count ? &self->rows[(self->first + ahead) % LOOK_AHEAD_ROWS] : NULL;
}

/*
 * Logging in delivers the last tick of the session before, often under today's date, which can put it hours into the
 * future. Believed, it would make the rest of the day look old. So a row that leaps ahead needs the next rows of its
 * symbol to agree; if they are all hours earlier, returns the stamp of the first. Otherwise 0.
 */
static int64_t contradicted_at(stream *self, const tick_row *row)
{
    int64_t newest_ns = row->symbol->newest_ns, leap_ns = row->tick.time_ns - NS_PER_HOUR, first_ns = 0, others_ns = 0;
    const tick_row *later;
    for (size_t ahead = 1, seen = 0; leap_ns > newest_ns && seen < WITNESSES && (later = stream_peek(self, ahead));
         ahead++) {
        if (later->tick.flags & TW_TICK_STALE)
            continue;
        others_ns = later->tick.time_ns;
        if (later->symbol != row->symbol || later->tick.time_ns < newest_ns)
            continue;
        if (later->tick.time_ns >= leap_ns)
            return 0;
        first_ns = seen++ ? first_ns : later->tick.time_ns;
    }
    /* A quiet contract may not tick again soon, and then the others bear witness. */
    return first_ns || newest_ns || others_ns >= leap_ns ? first_ns : others_ns;
}

/* A stale stamp may be anything, and must not hold up the live rows behind it. */
static int64_t stale_order_ns(stream *self, int64_t time_ns)
{
    if (self->order_ns)
        return self->order_ns;
    const tick_row *later = stream_peek(self, 1);
    for (size_t ahead = 2; later && later->tick.flags & TW_TICK_STALE; ahead++)
        later = stream_peek(self, ahead);
    return later ? MIN(time_ns, later->tick.time_ns) : time_ns;
}

static void judge_first_row(stream *self, tick_row *row)
{
    tw_tick *tick = &row->tick;
    int64_t before_ns = tick->flags & TW_TICK_STALE ? 0 : contradicted_at(self, row);
    if (before_ns) {
        tick->flags |= TW_TICK_STALE;
        tick->time_ns -= ((tick->time_ns - before_ns) / NS_PER_DAY + 1) * NS_PER_DAY;
        tick->trading_day = calendar_trading_day(self->file.options->holidays, tick->time_ns);
    }
    self->order_ns = tick->flags & TW_TICK_STALE ? stale_order_ns(self, tick->time_ns) : tick->time_ns;
    self->judged = true;
}

static int make_notes(tick_source *self, stream *from)
{
    for (unsigned kind = 0; kind < NOTE_KINDS && from->notes_made != from->file.notes; kind++) {
        if (!(from->file.notes & ~from->notes_made & 1U << kind))
            continue;
        if (asprintf(&self->notes[self->note_count], "%s: %s", from->path, note_texts[kind]) < 0)
            return error_set(-ENOMEM, "no memory to read %s", from->path);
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
    while (self->stream_count < self->options.path_count) {
        const char *path = self->options.paths[self->stream_count];
        stream *opened = &self->streams[self->stream_count++];
        *opened = (stream){.path = path, .rows = calloc(LOOK_AHEAD_ROWS, sizeof(tick_row)), .ending = 1};
        if (!opened->rows)
            return error_set(-ENOMEM, "no memory to read %s", path);
        TRY(tick_file_open(&opened->file, path, &self->options, self->symbols));
        if (!stream_peek(opened, 0))
            TRY(opened->ending);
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
    tick_source *self = calloc(1, sizeof *self + options->path_count * sizeof(stream));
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
static int choose_stream(tick_source *self, stream **out)
{
    int64_t earliest_ns = INT64_MAX;
    for (stream *at = self->streams; at < self->streams + self->stream_count; at++) {
        tick_row *row = stream_peek(at, 0);
        if (!row && at->ending < 0)
            return error_set(at->ending, "%s", at->sentence ? at->sentence : "no memory to read ticks");
        if (!row)
            continue;
        if (!at->judged)
            judge_first_row(at, row);
        if (at->order_ns < earliest_ns) {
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
    stream *from = NULL;
    TRY(choose_stream(self, &from));
    if (!from)
        return 0;
    const tick_row *row = &from->rows[from->first];
    from->first = (from->first + 1) % LOOK_AHEAD_ROWS;
    from->count--;
    from->judged = false;
    *tick = row->tick;
    if (!(tick->flags & TW_TICK_STALE)) {
        if (tick->time_ns < row->symbol->newest_ns - NS_PER_MINUTE ||
            (tick->time_ns < from->newest_ns - NS_PER_HOUR && row->symbol->newest_ns))
            from->file.notes |= 1U << NOTE_OUT_OF_ORDER;
        if (tick->time_ns < row->symbol->newest_ns)
            tick->flags |= TW_TICK_STALE;
        row->symbol->newest_ns = MAX(row->symbol->newest_ns, tick->time_ns);
        from->newest_ns = MAX(from->newest_ns, tick->time_ns);
    }
    TRY(make_notes(self, from));
    return 1;
}

const char *ticks_note(const tick_source *self, size_t index)
{
    return index < self->note_count ? self->notes[index] : NULL;
}

void ticks_close(tick_source *self)
{
    if (!self)
        return;
    for (size_t i = 0; i < self->stream_count; i++) {
        tick_file_close(&self->streams[i].file);
        free(self->streams[i].rows);
        free(self->streams[i].sentence);
    }
    for (size_t i = 0; i < self->note_count; i++)
        free(self->notes[i]);
    tick_symbols_destroy(self->symbols);
    free(self->generator);
    free(self);
}
