/* Following a primary: matching its log, acknowledging, and taking a snapshot in place of records that are gone. */
#include "base/error.h"
#include "bus/replica/internal.h"

static void truncate_log(replica *self, const log_mark *mark)
{
    self->oldest = replica_oldest(self);
    self->end = *mark;
    replica_publish_end(self);
    /* A process killed while it overwrites the old tail must not find that tail below `end`. */
    atomic_signal_fence(memory_order_seq_cst);
    if (self->config.sync_to_disk) {
        self->durable = MIN(self->durable, mark->position);
        self->sync_valid = MIN(self->sync_valid, mark->position);
    }
}

static void acknowledge(replica *self)
{
    ack_frame ack = {replica_head(self, FRAME_ACK), MIN(self->matched.position, self->durable),
                     replica_room(self, RING_FULL), self->matched.sequence};
    /* Room alone is news only once the primary may be running short of it. */
    bool short_of_room = self->last_ack.room < self->matched.position + journal_capacity(&self->journal) / 2;
    if (ack.position == self->last_ack.position && !(short_of_room && ack.room > self->last_ack.room))
        return;
    if (replica_send(self, self->view.primary, &ack, sizeof ack, NULL, 0))
        self->last_ack = ack;
}

static void follow_commit(replica *self)
{
    uint64_t commit = MIN(self->commit_heard, MIN(self->matched.position, self->durable));
    if (commit > self->commit)
        replica_publish_commit(self, commit);
}

/*
 * Rule 4. The primary starts from this member's last committed record. What is already here stays, since it may be
 * committed too; the first record that differs ends the common prefix.
 */
static int take_record(replica *self, const bus_record *record)
{
    bus_record *slot = journal_at(&self->journal, self->matched.position);
    self->matched_time_ns = record->time_ns;
    if (UNLIKELY(self->matched.position < self->end.position)) {
        if ((slot->epoch == record->epoch && slot->crc == record->crc) || BROKEN(RULE_TRUNCATE)) {
            mark_advance(&self->matched, record);
            return 0;
        }
        truncate_log(self, &self->matched);
    }
    if (UNLIKELY(self->end.position + record_size(record) > self->last_ack.room))
        return error_set(-EPROTO, "it sent more than there is room for");
    memcpy(slot, record, record_size(record));
    mark_advance(&self->matched, record);
    self->end = self->matched;
    replica_publish_end(self);
    return 0;
}

static void finish_append(replica *self, uint64_t commit)
{
    acknowledge(self);
    self->primary_heard_ns = self->now_ns;
    self->commit_heard = commit;
    follow_commit(self);
    replica_apply(self);
    replica_review_by(self, self->config.sync_to_disk ? 0 : self->now_ns + REPLICA_SOON_NS);
}

static int take_alone(replica *self, const record_frame *frame, const void *data, size_t length)
{
    log_mark start = self->matched;
    if (UNLIKELY(length > BUS_DATA_MAX || start.position != self->end.position || self->job_busy[JOB_SLOT_INSTALL] ||
                 start.position + record_size_for(length) > self->last_ack.room))
        return error_set(-EPROTO, "it sent a record out of turn");
    bus_record *record = journal_at(&self->journal, start.position);
    record_fields head = {self->view.epoch, record_kind(length, frame->producer, frame->type, frame->version),
                          start.sequence + 1, frame->time_ns, frame->number};
    if (UNLIKELY(record_write(record, head, data, length, start.crc) != frame->crc))
        return error_set(-EPROTO, "its record %llu is damaged", (unsigned long long)head.sequence);
    self->end = self->matched =
        (log_mark){head.sequence, start.position + record_size_for(length), frame->crc, head.epoch};
    replica_publish_end(self);
    self->matched_time_ns = frame->time_ns;
    finish_append(self, start.position);
    return 0;
}

int backup_on_record(replica *self, unsigned peer, const void *bytes, size_t size)
{
    (void)peer;
    const record_frame *frame = bytes;
    return take_alone(self, frame, frame + 1, size - sizeof *frame);
}

int backup_on_brief(replica *self, const void *bytes, size_t size)
{
    const brief_frame *brief = bytes;
    record_frame frame = {.producer = brief->producer,
                          .type = brief->kind % (1 << BRIEF_TYPE_BITS),
                          .version = (brief->kind >> BRIEF_TYPE_BITS) % BRIEF_VERSIONS,
                          .crc = brief->crc,
                          .number = brief->number,
                          .time_ns = (int64_t)((uint64_t)self->matched_time_ns + brief->after_ns)};
    return take_alone(self, &frame, brief + 1, size - sizeof *brief);
}

int backup_on_append(replica *self, unsigned peer, const void *frame, size_t size)
{
    (void)peer;
    if (UNLIKELY(self->job_busy[JOB_SLOT_INSTALL]))
        return error_set(-EPROTO, "it sent records in the middle of a snapshot");
    for (size_t at = sizeof(append_frame); at < size;) {
        const bus_record *record = (const void *)((const uint8_t *)frame + at);
        if (UNLIKELY(!record_follows(record, size - at, &self->matched)))
            return error_set(-EPROTO, "its record %llu is damaged", (unsigned long long)self->matched.sequence + 1);
        TRY(take_record(self, record));
        at += record_size(record);
    }
    finish_append(self, ((const append_frame *)frame)->commit);
    return 0;
}

int backup_on_piece(replica *self, unsigned peer, const void *frame, size_t size)
{
    (void)peer;
    const piece_frame *piece = frame;
    size -= sizeof *piece;
    if (self->job_busy[JOB_SLOT_INSTALL] || size > self->config.chunk_bytes || piece->mark.position <= self->commit)
        return error_set(-EPROTO, "it sent a piece of a snapshot out of turn");
    if (!mark_is_possible(&piece->mark))
        return error_set(-EPROTO, "its snapshot is from no possible place in a log");
    /* A snapshot replaces the archive, which may be the only copy of what a recovery went without. */
    self->may_have_forked =
        self->commit && self->commit == self->commit_at_recovery && self->end.epoch < self->view.recovered;
    if (self->may_have_forked)
        return error_set(-ESTALE, "its snapshot would replace a log from before a recovery: move this folder aside");
    if (piece->offset == 0) {
        /* Rule 1: the tail that goes here may hold records which this member once acknowledged. */
        atomic_store_explicit(&self->journal.header->incarnation, self->io.draw_id(self->io.context),
                              memory_order_relaxed);
        self->matched = self->machine.applied;
        self->commit_heard = 0;
        while (self->matched.position < self->commit)
            mark_advance(&self->matched, journal_at(&self->journal, self->matched.position));
        truncate_log(self, &self->matched);
        replica_announce(self);
    }
    disk_job job = {JOB_WRITE_PIECE, .mark = piece->mark, .offset = piece->offset, .total = piece->total, .size = size};
    job.data = memcpy(self->config.buffers + self->config.me * self->config.chunk_bytes, piece + 1, size);
    self->primary_heard_ns = self->now_ns;
    replica_start_job(self, JOB_SLOT_INSTALL, job);
    return 0;
}

int backup_on_job(replica *self)
{
    const disk_job *job = &self->jobs[JOB_SLOT_INSTALL];
    if (job->result < 0)
        return error_set(job->result, "its snapshot could not be stored");
    if (job->offset + job->size < job->total) {
        self->piece_wanted = true;
        return 0;
    }
    self->following = false;
    self->end = job->mark;
    self->oldest = job->mark.position;
    self->sync_valid = 0;
    if (self->config.sync_to_disk)
        self->durable = job->mark.position;
    replica_publish_end(self);
    replica_publish_commit(self, job->mark.position);
    int result = self->io.load_snapshot(self->io.context, &self->machine, &job->mark);
    self->machine.applied = job->mark;
    self->broken = result < 0;
    return result;
}

int backup_on_handover(replica *self, unsigned peer, const void *frame, size_t size)
{
    (void)peer, (void)frame, (void)size;
    self->invited = true;
    replica_review_now(self);
    return 0;
}

static void consider_following(replica *self)
{
    const state_frame *primary = &self->peers[self->view.primary].state;
    if (!self->view.version || primary->head.epoch != self->view.epoch || !(primary->head.flags & FRAME_LEADING))
        return;
    if (election_foreign(self) || self->view.epoch < self->end.epoch || self->broken || self->may_have_forked)
        return;
    if (self->job_busy[JOB_SLOT_INSTALL] || self->machine.applied.position < self->commit)
        return;
    follow_frame frame = {replica_head(self, FRAME_FOLLOW), replica_incarnation(self), self->machine.applied};
    self->following = replica_send(self, self->view.primary, &frame, sizeof frame, NULL, 0);
    self->matched = frame.from;
    self->commit_heard = 0;
    self->piece_wanted = false;
    self->last_ack = (ack_frame){0};
}

void backup_review(replica *self)
{
    replica_apply(self);
    if (!self->following)
        consider_following(self);
    if (!self->following)
        return;
    frame_head head = replica_head(self, FRAME_NEXT_PIECE);
    if (self->piece_wanted)
        self->piece_wanted = !replica_send(self, self->view.primary, &head, sizeof head, NULL, 0);
    acknowledge(self);
    follow_commit(self);
}
