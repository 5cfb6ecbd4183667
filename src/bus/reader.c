#include "bus/reader.h"

#include "base/error.h"
#include "bus/disk/ring_file.h"
#include "bus/disk/snapshot.h"

typedef struct {
    folder folder;
    machine state;
    journal ring; /* the live journal, or else the tail file */
    char ring_path[PATH_MAX];
    log_mark mark; /* read so far; behind `state` while records that its snapshot covers are checked */
    bus_read_summary *summary;
} reading;

static void give(reading *self, const bus_record *record)
{
    mark_advance(&self->mark, record);
    if (record->sequence <= self->state.applied.sequence)
        return;
    machine_apply(&self->state, record);
    bus_read_summary *summary = self->summary;
    summary->first = summary->records++ ? summary->first : record->sequence;
    summary->last = record->sequence;
    summary->epoch = record->epoch;
}

static int check_snapshot(const reading *self)
{
    machine checker;
    TRY(machine_open(&checker, &(bus_app){0}));
    int result = snapshot_load(&self->folder, NULL, &self->folder.manifest.snapshot, &checker);
    machine_close(&checker);
    return result;
}

static int choose_start(reading *self, bus_read_mode mode)
{
    const manifest *files = &self->folder.manifest;
    bool loads = self->state.app.load && (mode == BUS_READ_STATE || files->start.sequence);
    if (loads)
        TRY(snapshot_load_newest(&self->folder, &self->state));
    else if (mode == BUS_READ_ALL && files->snapshot.sequence)
        TRY(check_snapshot(self));
    self->summary->snapshot = self->state.applied.sequence;
    self->summary->epoch = self->state.applied.epoch;
    self->mark = mode == BUS_READ_STATE && loads ? self->state.applied : files->start;
    return 0;
}

static int read_archive(reading *self)
{
    cursor records;
    const bus_record *record;
    int result = cursor_open(&records, &self->folder, &self->mark);
    while (result >= 0 && (result = cursor_next(&records, &record)) > 0)
        give(self, record);
    self->summary->segments = MAX(self->summary->segments, records.segments);
    self->summary->torn_bytes = records.torn_bytes;
    cursor_close(&records);
    return result;
}

/* Each record is copied before it is checked, since a running member may be overwriting it. */
static void read_ring(reading *self, uint64_t commit)
{
    union {
        bus_record record;
        uint8_t bytes[RECORD_SIZE_MAX];
    } copy;
    while (self->mark.position < commit) {
        const bus_record *record = journal_at(&self->ring, self->mark.position);
        size_t size = record_size(record);
        size = MIN(size, sizeof copy);
        memcpy(&copy, record, size);
        if (!record_follows(&copy.record, size, &self->mark))
            return;
        give(self, &copy.record);
        self->summary->torn_bytes = 0; /* The archive's was only a copy. */
    }
}

/* What the ring no longer holds has been archived meanwhile. Gives 1 if it reached `commit`. */
static int read_committed(reading *self, uint64_t commit)
{
    TRY(read_archive(self));
    for (;;) {
        read_ring(self, commit);
        uint64_t reached = self->mark.position;
        if (reached >= commit)
            return 1;
        TRY(read_archive(self));
        if (self->mark.position == reached)
            return 0;
    }
}

static int count_uncommitted(reading *self)
{
    log_mark end = self->mark;
    int result = ring_file_scan(&self->ring, self->ring_path, &end);
    self->summary->uncommitted = end.sequence - self->mark.sequence;
    if (folder_is_claimed_elsewhere(&self->folder)) {
        self->summary->torn_bytes = 0; /* It is being written. */
        return 0;
    }
    const bus_record *next = journal_at(&self->ring, end.position);
    if (result == 0 && self->summary->live && next->sequence == end.sequence + 1 && next->length <= BUS_DATA_MAX)
        self->summary->torn_bytes = record_size(next);
    return result;
}

static int map_ring(reading *self)
{
    TRY(live_path(&self->folder, self->ring_path));
    TRY(ring_file_map(self->ring_path, false, &self->ring));
    self->summary->live = self->ring.header;
    if (self->ring.header)
        return 0;
    TRY(tail_path(&self->folder, self->ring_path));
    TRY(ring_file_map(self->ring_path, false, &self->ring));
    self->summary->tail_lost = !self->ring.header && !folder_is_claimed_elsewhere(&self->folder);
    return 0;
}

static int read_folder(reading *self, const char *path, bus_read_mode mode)
{
    TRY(folder_open(&self->folder, path));
    memcpy(self->summary->cluster, self->folder.manifest.head.cluster, BUS_NAME_MAX);
    self->summary->partition = self->folder.manifest.head.partition;
    TRY(map_ring(self));
    /* A running member replaces its snapshot now and then, so look again if the one just named has gone. */
    for (int result; (result = choose_start(self, mode)) < 0;) {
        uint64_t named = self->folder.manifest.snapshot.sequence;
        if (folder_load_manifest(&self->folder) < 0 || self->folder.manifest.snapshot.sequence == named)
            return result;
    }
    if (!self->ring.header)
        return read_archive(self);
    int complete = read_committed(self, atomic_load_explicit(&self->ring.header->commit, memory_order_acquire));
    TRY(complete);
    return !complete && self->summary->torn_bytes && !self->summary->live ? 0 : count_uncommitted(self);
}

int bus_read(const char *path, bus_read_mode mode, const bus_app *app, bus_read_summary *summary)
{
    *summary = (bus_read_summary){0};
    reading self = {.summary = summary};
    TRY(machine_open(&self.state, app));
    int result = read_folder(&self, path, mode);
    ring_file_unmap(&self.ring);
    folder_close(&self.folder);
    machine_close(&self.state);
    return result;
}
