/* Flags the ticks that only their neighbours show to be stale, and refuses a file in which many are. */
#include "trade/market/tick_stream.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { WITNESSES = 3, MANY_ROWS = 1000 };

/* Two fronts that feed one recorder disagree by less than this. */
#define JITTER_NS (3 * NS_PER_S)

int tick_stream_open(tick_stream *self, const char *path, const tick_options *options, tick_symbols *symbols)
{
    *self = (tick_stream){.rows = calloc(LOOK_AHEAD_ROWS, sizeof(tick_row)), .ending = 1};
    if (!self->rows)
        return error_set(-ENOMEM, "no memory to read %s", path);
    TRY(tick_file_open(&self->file, path, options, symbols));
    if (!tick_stream_peek(self, 0))
        TRY(self->ending);
    return self->file.is_recording ? 0 : tick_totals_probe(self);
}

void tick_stream_close(tick_stream *self)
{
    tick_file_close(&self->file);
    tick_file_close(&self->scout);
    free(self->rows);
    free(self->sentence);
}

void tick_stream_note(tick_stream *self, tick_note kind, int64_t line)
{
    self->file.notes |= 1U << kind;
    if (!self->note_lines[kind])
        self->note_lines[kind] = line;
}

tick_row *tick_stream_peek(tick_stream *self, size_t ahead)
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
static int64_t contradicted_at(tick_stream *self, const tick_row *row)
{
    int64_t newest_ns = row->symbol->newest_ns, leap_ns = row->tick.time_ns - NS_PER_HOUR, first_ns = 0, others_ns = 0;
    const tick_row *later;
    for (size_t ahead = 1, seen = 0; leap_ns > newest_ns && seen < WITNESSES && (later = tick_stream_peek(self, ahead));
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
static int64_t stale_order_ns(tick_stream *self, int64_t time_ns)
{
    if (self->order_ns)
        return self->order_ns;
    const tick_row *later = tick_stream_peek(self, 1);
    for (size_t ahead = 2; later && later->tick.flags & TW_TICK_STALE; ahead++)
        later = tick_stream_peek(self, ahead);
    return later ? MIN(time_ns, later->tick.time_ns) : time_ns;
}

static void judge_first_row(tick_stream *self, tick_row *row)
{
    tw_tick *tick = &row->tick;
    bool is_in_hours = !(tick->flags & TW_TICK_STALE);
    int64_t before_ns = is_in_hours ? contradicted_at(self, row) : 0;
    self->in_hours += is_in_hours;
    if (is_in_hours && !self->file.is_recording && tick_totals_are_left_over(self, row))
        tick->flags |= TW_TICK_STALE;
    if (before_ns) {
        tick->flags |= TW_TICK_STALE;
        tick->time_ns -= ((tick->time_ns - before_ns) / NS_PER_DAY + 1) * NS_PER_DAY;
        tick->trading_day = calendar_trading_day(self->file.options->holidays, tick->time_ns);
    }
    self->order_ns = tick->flags & TW_TICK_STALE ? stale_order_ns(self, tick->time_ns) : tick->time_ns;
    self->judged = true;
}

static int check_order(const tick_stream *self, bool has_ended)
{
    bool many = self->backward >= MANY_ROWS && self->backward * 10 > self->in_hours;
    if (!many && !(has_ended && self->backward >= 3 && self->backward * 3 > self->in_hours))
        return 0;
    return error_set(-EINVAL,
                     "%s:%" PRId64 ": time runs backwards here, as it does in %" PRId64 " of %" PRId64
                     " rows in trading hours. Sort the rows oldest first, with a night before the day that it belongs "
                     "to. If they are in that order, a date is misread: say which kind it is with --columns "
                     "date=HEADER or --columns trading_day=HEADER%s",
                     self->file.path, self->first_backward_line, self->backward, self->in_hours,
                     self->file.can_reread ? "" : ", or give a file, which can be read twice, in place of a pipe");
}

int tick_stream_prepare(tick_stream *self)
{
    tick_row *row = tick_stream_peek(self, 0);
    if (!row && self->ending < 0)
        return error_set(self->ending, "%s", self->sentence ? self->sentence : "no memory to read ticks");
    TRY(check_order(self, !row));
    if (row && !self->judged)
        judge_first_row(self, row);
    return row != NULL;
}

static void compare_with_earlier(tick_stream *self, tick_row *row)
{
    int64_t time_ns = row->tick.time_ns, newest_ns = row->symbol->newest_ns;
    if (time_ns < newest_ns - NS_PER_MINUTE || (time_ns < self->newest_ns - NS_PER_HOUR && newest_ns))
        tick_stream_note(self, NOTE_OUT_OF_ORDER, row->line);
    if (time_ns < newest_ns - JITTER_NS && self->backward++ == 0)
        self->first_backward_line = row->line;
    if (time_ns < newest_ns)
        row->tick.flags |= TW_TICK_STALE;
    self->newest_ns = MAX(self->newest_ns, time_ns);
}

int tick_stream_take(tick_stream *self, tw_tick *tick)
{
    tick_row *row = &self->rows[self->first];
    if (!(row->tick.flags & TW_TICK_STALE))
        compare_with_earlier(self, row);
    TRY(self->file.is_recording ? 0 : tick_totals_mend(self, row));
    if (!(row->tick.flags & TW_TICK_STALE)) {
        row->symbol->newest_ns = row->tick.time_ns;
        row->symbol->trading_day = row->tick.trading_day;
    }
    tick_official_take(self->file.options->holidays, row);
    *tick = row->tick;
    self->first = (self->first + 1) % LOOK_AHEAD_ROWS;
    self->count--;
    self->judged = false;
    return 0;
}
