/* The invariants. They judge by the journals' bytes and the store's value, not by what a replica believes. */
#include <stdlib.h>

#include "sim/world.h"

bool check_eligible(const node *self)
{
    return self->world->stored.in_sync[self->id] == self->live.header->incarnation;
}

static bool holds_last_commit(const node *self)
{
    const sim *world = self->world;
    const log_mark *last = &world->reference.applied;
    if (last->position <= self->archive_end.position)
        return true;
    return last->position <= self->live.header->end &&
           memcmp(journal_at(&self->live, world->last_committed), world->history + world->last_committed,
                  last->position - world->last_committed) == 0;
}

/* The last record stands for all, since its checksum covers those before it. */
void check_eligible_hold_commits(sim *world)
{
    FOR_EACH_NODE (world, each)
        if (check_eligible(each) && !holds_last_commit(each))
            sim_fail(world, "member %u is eligible but lacks committed record %lu", each->id,
                     world->reference.applied.sequence);
}

/* Applying is what causes output, so from here on the record counts as committed. */
static void extend_history(node *self, const bus_record *record)
{
    sim *world = self->world;
    machine *reference = &world->reference;
    if (!record_follows(record, RECORD_SIZE_MAX, &reference->applied))
        sim_fail(world, "member %u applied a record %lu that does not continue the log", self->id, record->sequence);
    if (record->producer && record->number != reference->producers[record->producer].applied + 1)
        sim_fail(world, "request %lu of producer %u was applied out of turn", record->number, record->producer);
    if (reference->applied.position + 2 * RECORD_SIZE_MAX > LOG_BYTES_MAX)
        sim_fail(world, "the log grows without end");
    world->last_committed = reference->applied.position;
    memcpy(world->history + world->last_committed, record, record_size(record));
    world->crc_by_sequence[record->sequence] = record->crc;
    machine_apply(reference, record);
    unsigned holders = view_size(&world->stored);
    if (holders < world->min_insync && record->epoch == world->stored.epoch)
        sim_fail(world, "record %lu was committed with %u members in sync", record->sequence, holders);
    check_eligible_hold_commits(world);
}

void check_applied(node *self, const bus_record *record)
{
    sim *world = self->world;
    if (record->sequence > world->reference.applied.sequence) {
        extend_history(self, record);
        return;
    }
    if (world->crc_by_sequence[record->sequence] != record->crc)
        sim_fail(world, "member %u applied another record %lu than the committed one", self->id, record->sequence);
}

static void check_prefix(node *self, const bus_record *record)
{
    sim *world = self->world;
    if (record->epoch >= EPOCHS_MAX)
        sim_fail(world, "the epochs never stop");
    epoch_memory *epoch = &world->epochs[record->epoch];
    if (epoch->count == 0)
        epoch->first = record->sequence;
    uint64_t at = record->sequence - epoch->first;
    if (at < epoch->count && epoch->crcs[at] == record->crc)
        return;
    if (at != epoch->count)
        sim_fail(world, "record %lu of epoch %u has two different prefixes", record->sequence, record->epoch);
    if (epoch->count % 256 == 0) {
        uint32_t *grown = realloc(epoch->crcs, (epoch->count + 256) * sizeof *grown);
        if (!grown)
            abort();
        epoch->crcs = grown;
    }
    epoch->crcs[epoch->count++] = record->crc;
}

static void check_new_records(node *self)
{
    const replica *core = &self->replica;
    log_mark mark = self->checked_end;
    bool in_ring = mark.position >= self->archive_end.position;
    if (!in_ring || mark.position >= core->end.position ||
        !record_follows(journal_at(&self->live, mark.position), RECORD_SIZE_MAX, &mark)) {
        self->world->result->truncations += in_ring && mark.position > 0;
        mark = self->archive_end;
    }
    while (mark.position < core->end.position) {
        const bus_record *record = journal_at(&self->live, mark.position);
        if (!record_follows(record, RECORD_SIZE_MAX, &mark))
            sim_fail(self->world, "the log of member %u is broken after record %lu", self->id, mark.sequence);
        check_prefix(self, record);
        mark_advance(&mark, record);
    }
    self->checked_end = core->end;
    self->world->result->trace = random_mix(self->world->result->trace + core->end.crc + (uint64_t)self->world->now_ns);
}

void check_node(node *self)
{
    sim *world = self->world;
    const replica *core = &self->replica;
    if (core->leading && self->led_epoch != core->view.epoch) {
        sim_note(world, "member %u leads epoch %u from record %lu", self->id, core->view.epoch, core->end.sequence);
        if (core->view.epoch >= EPOCHS_MAX || world->epochs[core->view.epoch].led)
            sim_fail(world, "epoch %u has a second primary, member %u", core->view.epoch, self->id);
        world->epochs[core->view.epoch].led = true;
    }
    self->led_epoch = core->leading ? core->view.epoch : 0;
    if (!mark_equal(&core->end, &self->checked_end)) {
        check_new_records(self);
        check_eligible_hold_commits(world);
    }
}

/* Most members got here by way of a snapshot, and the reference by the log alone. */
void check_equal_states(sim *world)
{
    blob *expected = &world->nodes[0].pieces[0], *found = &world->nodes[0].pieces[1];
    blob_save(world, expected, &world->reference);
    FOR_EACH_NODE (world, each) {
        blob_save(world, found, &each->replica.machine);
        if (found->size != expected->size || memcmp(found->bytes, expected->bytes, found->size) != 0)
            sim_fail(world, "the state of member %u differs from a replay of the whole log", each->id);
    }
}
