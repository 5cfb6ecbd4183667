/* A member's disk: the archive, snapshots with retention, the synced copy of the ring, and what a power cut leaves. */
#include <stdlib.h>

#include "base/error.h"
#include "bus/log/stream.h"
#include "sim/world.h"

#define JOB_DELAY_NS (200 * NS_PER_US)

static int blob_write(void *context, void *data, size_t size)
{
    blob *self = context;
    uint8_t *grown = realloc(self->bytes, self->size + size + 1);
    if (!grown)
        abort();
    self->bytes = grown;
    memcpy(self->bytes + self->size, data, size);
    self->size += size;
    return 0;
}

static int blob_read(void *context, void *data, size_t size)
{
    blob *self = context;
    if (size > self->size - self->at)
        return error_set(-EBADMSG, "the snapshot ends too early");
    memcpy(data, self->bytes + self->at, size);
    self->at += size;
    return 0;
}

static void blob_copy(blob *self, const blob *source)
{
    self->size = 0;
    self->mark = source->mark;
    blob_write(self, source->bytes, source->size);
}

void blob_save(sim *world, blob *self, const machine *state)
{
    bus_stream stream;
    self->size = 0;
    self->mark = state->applied;
    stream_start(&stream, blob_write, self);
    if (machine_save(state, &stream) < 0)
        sim_fail(world, "a snapshot was not saved: %s", error_text());
}

int disk_load_snapshot(void *context, machine *into, const log_mark *mark)
{
    node *self = context;
    bus_stream stream;
    self->snapshot.at = 0;
    stream_start(&stream, blob_read, &self->snapshot);
    if (machine_load(into, mark, &stream) < 0)
        sim_fail(self->world, "member %u could not load its snapshot: %s", self->id, error_text());
    return 0;
}

static const bus_record *archived_after(const node *self, const log_mark *mark)
{
    const bus_record *record = (const void *)(self->archive + mark->position);
    return record_follows(record, self->archive_end.position - mark->position, mark) ? record : NULL;
}

void disk_restore_state(node *self, machine *state)
{
    if (self->snapshot.mark.sequence)
        disk_load_snapshot(self, state, &self->snapshot.mark);
    while (state->applied.position < self->archive_end.position) {
        const bus_record *record = archived_after(self, &state->applied);
        if (!record)
            sim_fail(self->world, "the archive of member %u does not continue its snapshot", self->id);
        machine_apply(state, record);
    }
}

static void reset_ring(journal *ring, uint64_t history, uint64_t incarnation, uint64_t position)
{
    *ring->header =
        (journal_header){.history = history, .incarnation = incarnation, .end = position, .commit = position};
    memset(ring->ring, 0, journal_capacity(ring));
}

void disk_wipe(node *self)
{
    self->archive_start = self->archive_end = self->snapshot.mark = (log_mark){0};
    reset_ring(&self->live, 0, node_draw_id(self), 0);
    reset_ring(&self->mirror, 0, self->live.header->incarnation, 0);
}

void disk_lose_power(node *self)
{
    log_mark end = self->archive_end;
    if (!self->world->sync_to_disk) {
        reset_ring(&self->live, end.sequence ? self->live.header->history : 0, node_draw_id(self), end.position);
        return;
    }
    memcpy(self->live.header, self->mirror.header, journal_bytes(self->world->capacity));
    journal_scan(&self->live, &end, JOURNAL_OPEN_ENDED);
    self->live.header->end = end.position;
    self->live.header->commit = self->archive_end.position;
}

static void take_snapshot(node *self)
{
    sim *world = self->world;
    producer_numbers producers[SIM_PRODUCERS] = {0};
    world->twin = world->app->open_state(world->outside, SIM_TWIN);
    machine twin = {.app = world->twin, .producers = producers, .producer_slots = SIM_PRODUCERS};
    disk_restore_state(self, &twin);
    blob_save(world, &self->snapshot, &twin);
    world->app->close_state(&world->twin);
    world->twin.context = NULL;
    if (world->retains)
        self->archive_start = self->snapshot.mark;
}

static void archive_committed(node *self)
{
    while (self->archive_end.position < self->live.header->commit) {
        const bus_record *record = journal_at(&self->live, self->archive_end.position);
        if (!record_follows(record, RECORD_SIZE_MAX, &self->archive_end))
            sim_fail(self->world, "member %u spoiled record %lu before it was archived", self->id,
                     self->archive_end.sequence + 1);
        memcpy(self->archive + self->archive_end.position, record, record_size(record));
        mark_advance(&self->archive_end, record);
    }
    self->archived = self->archive_end.position;
    if (self->archive_end.sequence > self->snapshot.mark.sequence + 40 && sim_chance(self->world, 20))
        take_snapshot(self);
}

static int read_log(node *self, disk_job *job)
{
    if (job->mark.position < self->archive_start.position)
        return -ENOENT;
    log_mark mark = job->mark;
    for (const bus_record *record; mark.position < self->archive_end.position &&
                                   (record = archived_after(self, &mark)) &&
                                   mark.position + record_size(record) - job->mark.position <= job->size;)
        mark_advance(&mark, record);
    job->size = mark.position - job->mark.position;
    memcpy(job->data, self->archive + job->mark.position, job->size);
    self->world->result->archive_reads++;
    return job->size ? 0 : -EBADMSG;
}

static void read_piece(node *self, blob *held, disk_job *job)
{
    if (job->offset == 0)
        blob_copy(held, &self->snapshot);
    job->mark = held->mark;
    job->total = held->size;
    job->size = MIN(job->size, held->size - job->offset);
    memcpy(job->data, held->bytes + job->offset, job->size);
}

static void sync_ring(node *self, uint64_t from, uint64_t to)
{
    self->mirror.header->history = self->live.header->history;
    self->mirror.header->incarnation = self->live.header->incarnation;
    size_t capacity = self->world->capacity, start = from % capacity;
    bool wraps = start + (to - from) > capacity;
    size_t spare = record_size_for(self->world->app->data_max);
    memcpy(self->mirror.ring + start, self->live.ring + start, wraps ? capacity + spare - start : to - from);
    memcpy(self->mirror.ring, self->live.ring, wraps ? to % capacity : 0);
}

static void write_piece(node *self, blob *draft, const disk_job *job)
{
    if (job->offset == 0)
        draft->size = 0;
    if (job->offset != draft->size)
        sim_fail(self->world, "member %u got a snapshot's pieces out of order", self->id);
    blob_write(draft, job->data, job->size);
    if (draft->size < job->total)
        return;
    sync_ring(self, 0, 0);
    draft->mark = self->archive_start = self->archive_end = job->mark;
    blob_copy(&self->snapshot, draft);
    self->archived = job->mark.position;
    self->world->result->snapshots_sent++;
}

static int do_job(node *self, unsigned slot)
{
    disk_job *job = &self->replica.jobs[slot];
    if (self->world->now_ns < self->disk_fails_until_ns)
        return -EIO;
    if (job->kind == JOB_READ_LOG)
        return read_log(self, job);
    if (job->kind == JOB_READ_PIECE)
        read_piece(self, &self->pieces[slot], job);
    else if (job->kind == JOB_WRITE_PIECE)
        write_piece(self, &self->pieces[slot], job);
    else
        sync_ring(self, job->offset, job->total);
    return 0;
}

void disk_start_job(void *context, unsigned slot)
{
    node *self = context;
    self->job_due_ns[slot] = sim_later(self->world, JOB_DELAY_NS);
}

void disk_hurry(void *context)
{
    node *self = context;
    self->archive_due_ns = MIN(self->archive_due_ns, self->world->now_ns + JOB_DELAY_NS);
}

/* A killed member's last jobs may have been done, though it never heard so. */
void disk_abandon_jobs(node *self)
{
    for (unsigned slot = JOB_SLOT_INSTALL; slot < JOB_SLOTS; slot++)
        if (self->replica.job_busy[slot] && sim_chance(self->world, 50))
            do_job(self, slot);
    if (self->live.header->end < self->archive_end.position)
        reset_ring(&self->live, self->live.header->history, self->live.header->incarnation, self->archive_end.position);
}

void disk_turn(node *self)
{
    sim *world = self->world;
    replica *core = &self->replica;
    for (unsigned slot = 0; slot < JOB_SLOTS; slot++) {
        if (!core->job_busy[slot] || world->now_ns < self->job_due_ns[slot])
            continue;
        core->jobs[slot].result = do_job(self, slot);
        if (replica_on_job(core, slot) < 0 && core->view.primary != self->id)
            network_close(self, core->view.primary, false, false);
    }
    if (world->now_ns < self->archive_due_ns)
        return;
    self->archive_due_ns = sim_later(world, SIM_TIMEOUT_NS / 2);
    uint32_t alarms = world->now_ns < self->disk_fails_until_ns ? BUS_ALARM_DISK_FAILING : 0;
    if (!alarms)
        archive_committed(self);
    if (alarms != core->outside_alarms)
        replica_on_alarms(core, alarms);
}
