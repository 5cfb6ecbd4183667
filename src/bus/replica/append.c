/* The order path: taking a record into the journal, and applying committed ones. */
#include "base/error.h"
#include "base/warm_code.h"
#include "bus/replica/internal.h"

COLD static void become_ready(replica *self, const bus_record *record)
{
    if (self->leading && record->epoch == self->view.epoch) {
        self->ready = true;
        replica_review_now(self);
    }
}

void replica_apply(replica *self)
{
    if (self->applying)
        return;
    self->direct = false;
    self->applying = true;
    for (unsigned budget = APPLY_BATCH; self->machine.applied.position < self->commit; budget--) {
        if (UNLIKELY(budget == 0)) {
            replica_review_now(self);
            break;
        }
        const bus_record *record = journal_at(&self->journal, self->machine.applied.position);
        if (UNLIKELY(record->type == BUS_TYPE_EPOCH))
            become_ready(self, record);
        machine_apply(&self->machine, record);
    }
    self->direct = self->alone && crc32c_has_instruction && self->machine.applied.position == self->end.position;
    self->applying = false;
}

static void append(replica *self, uint64_t kind, uint64_t number, const void *data, int64_t time_ns)
{
    size_t length = (uint16_t)kind;
    record_fields head = {self->end.epoch, kind, ++self->end.sequence, time_ns, number};
    self->end.crc = record_write(journal_at(&self->journal, self->end.position), head, data, length, self->end.crc);
    self->end.position += record_size_for(length);
    self->end_time_ns = time_ns;
    replica_publish_end(self);
}

void replica_append_epoch(replica *self)
{
    bus_epoch body = {.flags = self->end.epoch < self->view.recovered ? BUS_EPOCH_RECOVERED : 0};
    memcpy(body.primary, self->config.members->names[self->config.me], sizeof body.primary);
    self->end.epoch = self->view.epoch;
    append(self, record_kind(sizeof body, 0, BUS_TYPE_EPOCH, 1), 0, &body, self->io.wall_ns(self->io.context));
}

void replica_measure_room(replica *self)
{
    self->filling = self->end.position >= replica_room(self, RING_FILLING);
    self->pressure = self->filling || self->outside_alarms & (BUS_ALARM_DISK_LOW | BUS_ALARM_DISK_FAILING);
    FOR_EACH_PEER (self, peer)
        if (self->view.in_sync[peer] && self->peers[peer].state.head.flags & (FRAME_DISK_TROUBLE | FRAME_FILLING))
            self->pressure = true;
}

/* Looks at all that submit's one comparison stands for. */
COLD static int admit(replica *self, size_t size)
{
    if (!self->ready || self->successor >= 0)
        return BUS_NOT_PRIMARY;
    replica_measure_room(self);
    replica_review_now(self);
    uint64_t limit =
        MIN(replica_room(self, RING_FULL), self->alone ? UINT64_MAX : self->commit + self->config.window_bytes);
    /* Come back after a sixteenth of the ring, so that pressure rises on time even if nobody polls. */
    self->submit_limit = MIN(limit, self->end.position + journal_capacity(&self->journal) / 16);
    return self->end.position + size <= limit ? 0 : BUS_FULL;
}

COLD static int refuse_arguments(const replica *self, uint32_t producer, uint16_t type, size_t length)
{
    return error_set(-EINVAL,
                     "a record of producer %u, type %u and %zu bytes: producers are below %u, types from 1 to %d, "
                     "and data at most %d bytes",
                     producer, type, length, self->producers, BUS_TYPE_APP_MAX, BUS_DATA_MAX);
}

COLD static int refuse_number(const replica *self, uint32_t producer, uint64_t number)
{
    if (!self->ready)
        return BUS_NOT_PRIMARY;
    return producer && number <= replica_accepted(self, producer) ? BUS_DUPLICATE : BUS_GAP;
}

/* A member with nothing in flight gets the record at once. For the others it joins the next batch. */
static void replicate(replica *self, uint64_t position, int64_t before_ns)
{
    bool waits = false;
    FOR_EACH_PEER (self, peer) {
        const replica_supply *supply = &self->peers[peer].supply;
        if (supply->state == SUPPLY_LOG && supply->acked == position)
            supply_send_newest(self, peer, position, before_ns);
        else
            waits |= supply->state == SUPPLY_LOG;
    }
    if (waits || self->config.sync_to_disk || view_size(&self->view) == 1)
        replica_review_now(self);
}

__attribute__((noinline)) static int submit_anyhow(replica *self, uint64_t kind, uint64_t number, const void *data,
                                                   int64_t time_ns)
{
    uint64_t position = self->end.position;
    int64_t before_ns = self->end_time_ns;
    size_t size = record_size_for((uint16_t)kind);
    if (UNLIKELY(position + size > self->submit_limit))
        TRY(admit(self, size));
    append(self, kind, number, data, time_ns);
    self->machine.producers[journal_at(&self->journal, position)->producer].accepted = number;
    if (self->alone) {
        replica_publish_commit(self, self->end.position);
        replica_apply(self);
    } else {
        replicate(self, position, before_ns);
    }
    return 0;
}

KEPT_WARM int replica_submit(replica *self, uint32_t producer, uint64_t number, uint16_t type, uint16_t version,
                             const void *data, size_t length, int64_t time_ns)
{
    if (UNLIKELY(producer >= self->producers || type - 1u >= BUS_TYPE_APP_MAX || length > BUS_DATA_MAX))
        return refuse_arguments(self, producer, type, length);
    if (UNLIKELY(number != replica_accepted(self, producer) + (producer != 0)))
        return refuse_number(self, producer, number);
    uint64_t kind = record_kind(length, producer, type, version);
    uint64_t start = self->end.position, end = start + record_size_for(length);
    if (UNLIKELY(!self->direct || end > self->submit_limit))
        return submit_anyhow(self, kind, number, data, time_ns);

    /* The same steps for a lone member with nothing waiting, in one straight line. */
    self->machine.producers[producer].applied = number;
    bus_record *record = journal_at(&self->journal, start);
    record_fields head = {self->end.epoch, kind, self->end.sequence + 1, time_ns, number};
    self->end.sequence = self->machine.applied.sequence = head.sequence;
    self->end.position = self->machine.applied.position = self->commit = end;
    self->end.crc = self->machine.applied.crc = record_write_quickly(record, head, data, length, self->end.crc);
    journal_header *header = self->journal.header;
    atomic_store_explicit(&header->end, end, memory_order_release);
    atomic_store_explicit(&header->commit, end, memory_order_release);
    self->direct = false;
    self->applying = true;
    self->machine.app.apply(self->machine.app.context, record);
    self->direct = true;
    self->applying = false;
    if (UNLIKELY(self->machine.applied.position != self->commit))
        replica_apply(self);
    return 0;
}
