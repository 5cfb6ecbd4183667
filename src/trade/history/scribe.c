#include "trade/history/scribe.h"

#include <stdlib.h>

#include "base/log.h"
#include "base/memory.h"
#include "trade/history/audit.h"
#include "trade/history/equity.h"
#include "trade/history/lots.h"
#include "trade/history/rows.h"
#include "trade/history/sheets.h"
#include "trade/state/partition/partition.h"

enum { STEP_RECORDS = 32768 };

struct scribe {
    const char *folder;
    sql *db;
    bool owns_folder, blames_store;
    bus_follower *log;
    bus_extent extent;
    uint64_t bookmark;
    partition_state *state;
    store_place place; /* as committed */
    bool has_sought;
    bool is_writing; /* the counter has come as far as the rows, by way of the same records */
    history_rows rows;
    sheet_list settled; /* gathered during this record */
    bool has_settled;
    saved_error failure; /* of a callback */
};

static bool writes(const scribe *self)
{
    return self->is_writing && self->failure.code == 0;
}

static void note(scribe *self, int result)
{
    if (result < 0 && self->failure.code == 0)
        self->failure = error_save(result);
}

static void on_report(void *context, uint32_t account, const tw_report *report)
{
    scribe *self = context;
    if (writes(self))
        note(self, rows_take(&self->rows, partition_core(self->state), account, report));
}

static void on_day_ends(void *context)
{
    scribe *self = context;
    if (writes(self))
        note(self, settled_contracts_store(self->db, partition_core(self->state)));
}

static void on_day_settled(void *context)
{
    scribe *self = context;
    self->has_settled = writes(self);
    if (self->has_settled)
        note(self, sheets_gather(&self->settled, partition_core(self->state)));
}

static int close_day(scribe *self, uint64_t sequence)
{
    self->has_settled = false;
    TRY(sheets_store_settled(&self->settled, self->db, sequence, partition_core(self->state)));
    sheets_free(&self->settled);
    return sql_change(self->db, "UPDATE days SET settled = ? WHERE settled = 0", SQL_VALUES(sql_count(sequence)));
}

static int store_record(scribe *self, const bus_record *record, int result, int64_t before_ns)
{
    const core *counter = partition_core(self->state);
    TRY(audit_store(self->db, self->rows.day, self->state, record, result));
    TRY(equity_sample(self->db, self->rows.day, self->state, record->sequence, before_ns, self->has_settled));
    if (record->type == RECORD_SETTLEMENT && result == 0 &&
        ((const record_act *)bus_record_data(record))->flags & ACT_AMEND)
        TRY(sheets_store_amended(self->db, record->sequence, counter));
    if (core_trading_day(counter) == self->rows.day && record->type != RECORD_APPLY)
        return 0;
    TRY(rows_flush(&self->rows));
    if (self->has_settled)
        TRY(close_day(self, record->sequence));
    self->rows.day = core_trading_day(counter);
    return store_name_day(self->db, self->rows.day);
}

static void apply(void *context, const bus_record *record)
{
    scribe *self = context;
    self->rows.sequence = record->sequence;
    self->rows.is_query =
        record->type == RECORD_QUERY || record->type == RECORD_QUERY_ORDERS || record->type == RECORD_NAMED_QUERY;
    int64_t before_ns = partition_trading_time(self->state);
    int result = partition_apply(self->state, record);
    if (writes(self) && (result == 0 || !partition_fault(self->state)))
        note(self, store_record(self, record, result, before_ns));
}

static void reset(void *context)
{
    partition_reset(((scribe *)context)->state);
}

static int load(void *context, bus_stream *in)
{
    return partition_load(((scribe *)context)->state, in);
}

int scribe_open(const char *folder, sql *db, bool owns_folder, scribe **out)
{
    scribe *self = *out = calloc(1, sizeof *self);
    if (!self)
        return error_set(-ENOMEM, "not enough memory for the history");
    *self = (scribe){.folder = folder, .db = db, .owns_folder = owns_folder, .rows.db = db};
    memory_take_lazily();
    int result = store_get_place(db, &self->place);
    self->blames_store = result < 0;
    TRY(result);
    TRY(partition_create(
        &(partition_hooks){
            .context = self, .report = on_report, .day_ends = on_day_ends, .day_settled = on_day_settled},
        &self->state));
    return bus_follower_open(folder, &(bus_app){.context = self, .apply = apply, .reset = reset, .load = load},
                             &self->log);
}

void scribe_close(scribe *self)
{
    if (!self)
        return;
    bus_follower_close(self->log);
    partition_destroy(self->state);
    rows_free(&self->rows);
    sheets_free(&self->settled);
    free(self);
}

static int commit(scribe *self)
{
    store_place place = self->place;
    place.log = self->extent.history;
    place.mark = bus_follower_mark(self->log);
    place.day = self->rows.day;
    TRY(rows_flush(&self->rows));
    TRY(store_set_place(self->db, &place));
    TRY(sql_script(self->db, "COMMIT"));
    self->place = place;
    return 0;
}

/* Makes the rows stand where the counter does, which is before them if `cuts`, and may be after. */
static int realign(scribe *self, bool cuts)
{
    const core *counter = partition_core(self->state);
    store_place *place = &self->place;
    uint64_t sequence = bus_follower_mark(self->log).sequence;
    TRY(rows_start(&self->rows, counter));
    self->rows.sequence = sequence;
    TRY(sql_script(self->db, "BEGIN"));
    if (cuts)
        TRY(store_cut(self->db, MIN(sequence, place->mark.sequence)));
    if (place->missing_until > sequence)
        place->missing_until = place->missing_until_day = 0;
    if (sequence > place->mark.sequence) {
        if (self->owns_folder)
            log_line("warning: %s no longer holds records %llu to %llu, so its history lacks them", self->folder,
                     (unsigned long long)place->mark.sequence + 1, (unsigned long long)sequence);
        place->missing_until = sequence;
        place->missing_until_day = self->rows.day;
        TRY(sql_change(self->db, "UPDATE days SET settled = ? WHERE settled = 0 AND day != ?",
                       SQL_VALUES(sql_count(sequence), sql_int(self->rows.day))));
    }
    TRY(store_name_day(self->db, self->rows.day));
    TRY(rows_mend(&self->rows, counter));
    return commit(self);
}

static int blame_store(scribe *self, int result)
{
    self->blames_store = result < 0;
    return result;
}

static int start_writing(scribe *self, bool cuts)
{
    self->is_writing = true;
    bool is_aligned =
        !cuts && self->place.mark.sequence && bus_follower_mark(self->log).sequence == self->place.mark.sequence;
    return is_aligned ? rows_start(&self->rows, partition_core(self->state)) : blame_store(self, realign(self, cuts));
}

static int seek(scribe *self)
{
    store_place *place = &self->place;
    bool is_foreign = place->log && self->extent.history && place->log != self->extent.history;
    if (is_foreign)
        *place = (store_place){0};
    self->is_writing = false;
    TRY(bus_follower_seek(self->log, place->mark.sequence));
    self->has_sought = true;
    uint64_t sequence = bus_follower_mark(self->log).sequence;
    self->bookmark = bus_follower_bookmark(self->log);
    if (self->owns_folder && self->bookmark > sequence) {
        TRY(bus_follower_hold_all(self->log));
        self->bookmark = 0;
    }
    return is_foreign || sequence > place->mark.sequence ? start_writing(self, is_foreign) : 0;
}

/*
 * The counter goes over the records that have rows already. If the log has lost or replaced some of those, the rows go
 * back to the bookmark, up to which they were checked against records on disk.
 */
static int retrace(scribe *self)
{
    const log_mark *wanted = &self->place.mark;
    uint64_t left = wanted->sequence - bus_follower_mark(self->log).sequence;
    int count = left ? bus_follower_read(self->log, (int)MIN(left, 8 * STEP_RECORDS)) : 0;
    TRY(count);
    TRY(partition_fault(self->state));
    log_mark reached = bus_follower_mark(self->log);
    if (mark_equal(&reached, wanted))
        return start_writing(self, false);
    if (count > 0 && reached.sequence < wanted->sequence)
        return 0;
    TRY(bus_follower_seek(self->log, self->bookmark));
    return start_writing(self, true);
}

/* Retention will remove what these rows were made from, so they go to the disk first. */
static int release_journal(scribe *self)
{
    if (!self->owns_folder || self->extent.snapshot <= self->bookmark ||
        self->extent.snapshot > self->place.mark.sequence)
        return 0;
    TRY(sql_script(self->db, "PRAGMA synchronous = FULL; BEGIN"));
    TRY(commit(self));
    TRY(sql_script(self->db, "PRAGMA synchronous = NORMAL"));
    int result = bus_follower_release(self->log);
    if (result < 0)
        log_line("warning: retention cannot remove journal: %s", error_text());
    self->bookmark = self->extent.snapshot;
    return 0;
}

static int write_step(scribe *self)
{
    if (self->place.mark.position >= self->extent.end)
        return release_journal(self);
    TRY(blame_store(self, sql_script(self->db, "BEGIN")));
    saved_error read = error_save(bus_follower_read(self->log, STEP_RECORDS));
    TRY(partition_fault(self->state));
    TRY(blame_store(self, error_restore(&self->failure)));
    TRY(blame_store(self, commit(self)));
    TRY(error_restore(&read));
    TRY(release_journal(self));
    return read.code > 0 && self->place.mark.position < self->extent.end;
}

int scribe_step(scribe *self)
{
    TRY(bus_follower_look(self->log, &self->extent));
    if (!self->has_sought)
        TRY(seek(self));
    bool was_writing = self->is_writing;
    int result = was_writing ? write_step(self) : retrace(self);
    if (result == -ESTALE)
        self->has_sought = self->is_writing = false;
    return result == -ESTALE || (result == 0 && !was_writing) ? 1 : result;
}

bool scribe_has_reached(const scribe *self, uint64_t position)
{
    return self->is_writing && self->place.mark.position >= position;
}

bool scribe_blames_store(const scribe *self)
{
    return self && self->blames_store;
}
