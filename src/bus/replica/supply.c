/* The primary's sending to one member: from the ring, from the archive if it is far behind, or else a snapshot. */
#include "base/error.h"
#include "bus/replica/internal.h"

enum { FRAMES_PER_PUMP = 16 };

static uint8_t *chunk_of(const replica *self, unsigned peer)
{
    return self->config.buffers + peer * self->config.chunk_bytes;
}

static bool send_records(replica *self, unsigned peer, const void *records, size_t size)
{
    append_frame frame = {replica_head(self, FRAME_APPEND), self->commit};
    if (!replica_send(self, peer, &frame, sizeof frame, records, size))
        return false;
    self->peers[peer].supply.commit_sent = self->commit;
    self->peers[peer].supply.has_sent |= size > 0;
    return true;
}

static void start_read(replica *self, unsigned peer, job_kind kind, size_t size)
{
    replica_supply *supply = &self->peers[peer].supply;
    if (self->job_busy[peer] || !replica_reached(self, self->retry_ns))
        return;
    supply->reading = true;
    disk_job job = {.kind = kind, .mark = supply->sent, .offset = supply->snapshot_offset, .size = size};
    job.data = chunk_of(self, peer);
    replica_start_job(self, peer, job);
}

static bool send_from_chunk(replica *self, unsigned peer)
{
    replica_supply *supply = &self->peers[peer].supply;
    const uint8_t *records = chunk_of(self, peer) + supply->chunk_at;
    log_mark after = supply->sent;
    size_t size = 0;
    while (supply->chunk_at + size < supply->chunk_size) {
        const bus_record *record = (const void *)(records + size);
        if (size + record_size(record) > self->config.frame_bytes ||
            after.position + record_size(record) > supply->room)
            break;
        mark_advance(&after, record);
        size += record_size(record);
    }
    if (size == 0 || !send_records(self, peer, records, size))
        return false;
    supply->sent = after;
    supply->chunk_at += size;
    return true;
}

static bool send_batch(replica *self, unsigned peer)
{
    replica_supply *supply = &self->peers[peer].supply;
    if (UNLIKELY(supply->chunk_at < supply->chunk_size))
        return send_from_chunk(self, peer);
    if (UNLIKELY(supply->sent.position < replica_oldest(self))) {
        start_read(self, peer, JOB_READ_LOG, self->config.chunk_bytes);
        return false;
    }
    log_mark after = supply->sent;
    size_t size =
        journal_take_run(&self->journal, &after, MIN(self->end.position, supply->room), self->config.frame_bytes);
    if (size == 0 || !send_records(self, peer, journal_at(&self->journal, supply->sent.position), size))
        return false;
    supply->sent = after;
    return true;
}

void supply_pump(replica *self, unsigned peer)
{
    const replica_supply *supply = &self->peers[peer].supply;
    for (unsigned frames = 0; supply->state == SUPPLY_LOG && supply->sent.position < self->end.position; frames++) {
        if (frames == FRAMES_PER_PUMP)
            replica_review_now(self);
        if (frames == FRAMES_PER_PUMP || !send_batch(self, peer))
            return;
    }
}

static bool send_alone(replica *self, unsigned peer, const bus_record *record, int64_t before_ns)
{
    uint64_t after_ns = (uint64_t)record->time_ns - (uint64_t)before_ns;
    if (LIKELY(self->peers[peer].supply.has_sent && after_ns <= UINT32_MAX && record->version < BRIEF_VERSIONS)) {
        brief_frame frame = {(uint16_t)(FRAME_BRIEF | record->version << BRIEF_TYPE_BITS | record->type),
                             record->producer, record->crc, (uint32_t)record->number, (uint32_t)after_ns};
        return replica_send(self, peer, &frame, sizeof frame, bus_record_data(record), record->length);
    }
    record_frame frame = {FRAME_RECORD, record->producer,         record->type,   record->version,
                          record->crc,  (uint32_t)record->number, record->time_ns};
    return replica_send(self, peer, &frame, sizeof frame, bus_record_data(record), record->length);
}

void supply_send_newest(replica *self, unsigned peer, uint64_t position, int64_t before_ns)
{
    replica_supply *supply = &self->peers[peer].supply;
    const bus_record *record = journal_at(&self->journal, position);
    if (self->commit != position || self->end.position > supply->room || record->number > UINT32_MAX) {
        supply_pump(self, peer);
        return;
    }
    if (LIKELY(send_alone(self, peer, record, before_ns))) {
        supply->has_sent = true;
        supply->sent = self->end;
        supply->commit_sent = position;
    }
}

static void send_piece(replica *self, unsigned peer)
{
    replica_supply *supply = &self->peers[peer].supply;
    const disk_job *job = &self->jobs[peer];
    piece_frame frame = {replica_head(self, FRAME_PIECE), job->offset, job->total, job->mark};
    if (replica_send(self, peer, &frame, sizeof frame, job->data, supply->chunk_size)) {
        supply->snapshot_offset += supply->chunk_size;
        supply->chunk_size = 0;
    }
}

void supply_review(replica *self, unsigned peer)
{
    const replica_supply *supply = &self->peers[peer].supply;
    if (supply->state == SUPPLY_LOG && supply->commit_sent < self->commit)
        send_records(self, peer, NULL, 0);
    else if (supply->state == SUPPLY_SNAPSHOT && supply->chunk_size)
        send_piece(self, peer);
    else if (supply->state == SUPPLY_SNAPSHOT && supply->wants_read)
        start_read(self, peer, JOB_READ_PIECE, self->config.frame_bytes);
}

static void refuse(replica *self, unsigned peer)
{
    self->peers[peer].supply.state = SUPPLY_REFUSED;
    replica_announce(self);
}

void supply_on_job(replica *self, unsigned peer)
{
    replica_supply *supply = &self->peers[peer].supply;
    const disk_job *job = &self->jobs[peer];
    if (!supply->reading)
        return;
    supply->reading = false;
    supply->chunk_at = 0;
    supply->chunk_size = job->result == 0 ? job->size : 0;
    if (job->result == 0) {
        supply->wants_read = false;
    } else if (job->kind == JOB_READ_LOG && job->result == -ENOENT) {
        supply->state = SUPPLY_SNAPSHOT;
        supply->wants_read = true;
    } else if (job->kind == JOB_READ_LOG && job->result == -EBADMSG) {
        refuse(self, peer);
    } else {
        self->retry_ns = self->now_ns + self->config.timeout_ns / 4;
    }
}

/* A mark below the ring is checked when the archive is read. */
static bool ring_contradicts(const replica *self, const log_mark *mark)
{
    if (mark->position >= self->end.position || mark->position % sizeof(record_word))
        return !mark_equal(mark, &self->end);
    return mark->position >= replica_oldest(self) &&
           !record_follows(journal_at(&self->journal, mark->position), self->end.position - mark->position, mark);
}

int supply_on_follow(replica *self, unsigned peer, const void *frame, size_t size)
{
    (void)size;
    const follow_frame *follow = frame;
    self->peers[peer].supply =
        (replica_supply){.state = SUPPLY_LOG, .sent = follow->from, .incarnation = follow->incarnation};
    /* What a member of the set has committed is the partition's history. A primary that lacks it has gone back in time.
     */
    if (ring_contradicts(self, &follow->from) && follow->incarnation && follow->incarnation == self->view.in_sync[peer])
        election_stand_down(self);
    else if (ring_contradicts(self, &follow->from))
        refuse(self, peer);
    replica_review_now(self);
    return 0;
}

int supply_on_ack(replica *self, unsigned peer, const void *frame, size_t size)
{
    (void)size;
    const ack_frame *ack = frame;
    replica_peer *other = &self->peers[peer];
    replica_supply *supply = &other->supply;
    if (UNLIKELY(supply->state != SUPPLY_LOG))
        return 0;
    if (UNLIKELY(ack->position > supply->sent.position))
        return error_set(-EPROTO, "it acknowledged records that were not sent");
    if (ack->position > supply->acked) {
        supply->acked = ack->position;
        other->progress_ns = self->now_ns;
    }
    supply->room = ack->room;
    other->sequence = ack->sequence;
    primary_commit(self);
    replica_apply(self);
    if (supply->sent.position < self->end.position)
        supply_pump(self, peer);
    if (UNLIKELY(supply->incarnation != self->view.in_sync[peer] || self->successor >= 0))
        replica_review_now(self);
    return 0;
}

int supply_on_next_piece(replica *self, unsigned peer, const void *frame, size_t size)
{
    (void)frame, (void)size;
    self->peers[peer].supply.wants_read = true;
    replica_review_now(self);
    return 0;
}
