/* A member's process: starting from its disk, taking its turn, and dying. */
#include <stdio.h>

#include "sim/world.h"

uint64_t node_draw_id(void *context)
{
    return ++((node *)context)->world->last_id;
}

static int64_t wall_ns(void *context)
{
    const node *self = context;
    const sim *world = self->world;
    return world->app->wall_ns ? world->app->wall_ns(world->outside, self->id) : world->now_ns;
}

static void apply(void *context, const bus_record *record)
{
    node *self = context;
    check_applied(self, record);
    self->state.apply(self->state.context, record);
}

static void reset(void *context)
{
    const node *self = context;
    self->state.reset(self->state.context);
}

static int save(void *context, bus_stream *out)
{
    const node *self = context;
    return self->state.save(self->state.context, out);
}

static int load(void *context, bus_stream *in)
{
    const node *self = context;
    return self->state.load(self->state.context, in);
}

void node_start(node *self)
{
    sim *world = self->world;
    sim_note(world, "member %u starts as incarnation %lu", self->id, self->live.header->incarnation);
    self->state = world->app->open_state(world->outside, (int)self->id);
    memset(self->producers, 0, sizeof self->producers);
    machine state = {
        {self, apply, reset, save, load, NULL, NULL}, .producers = self->producers, .producer_slots = SIM_PRODUCERS};
    disk_restore_state(self, &state);
    self->archived = self->archive_end.position;
    static const roster members = {.names = {"member0", "member1", "member2", "member3", "member4"}};
    replica_config config = {
        .me = self->id,
        .member_count = world->node_count,
        .min_insync = world->min_insync,
        .producers = SIM_PRODUCERS,
        .sync_to_disk = world->sync_to_disk,
        .timeout_ns = SIM_TIMEOUT_NS,
        .frame_bytes = world->frame_bytes,
        .chunk_bytes = 3 * world->frame_bytes,
        .window_bytes = world->capacity / 4,
        .buffers = self->buffers,
        .members = &members,
        .archived = &self->archived,
    };
    replica_io io = {self,       network_send,       store_ask,    disk_start_job,
                     disk_hurry, disk_load_snapshot, node_draw_id, wall_ns};
    replica_start(&self->replica, &config, &io, &self->live, &state, world->now_ns);
    self->checked_end = (log_mark){0};
    self->up = true;
}

void node_kill(node *self)
{
    if (!self->up)
        return;
    self->up = false;
    self->led_epoch = 0;
    disk_abandon_jobs(self);
    store_orphan(self);
    FOR_EACH_NODE (self->world, other)
        network_close(self, other->id, true, true);
    self->world->app->close_state(&self->state);
    self->state.context = NULL;
}

/* Events come in any order, and the review runs only when the replica asked for it, so a forgotten timer stalls. */
void node_turn(node *self)
{
    static void (*const parts[])(node *) = {network_turn, store_turn, disk_turn};
    sim *world = self->world;
    replica_set_time(&self->replica, world->now_ns);
    for (size_t at = 0, first = sim_below(world, COUNT_OF(parts)); at < COUNT_OF(parts); at++)
        parts[(first + at) % COUNT_OF(parts)](self);
    check_node(self);
    if (world->now_ns >= self->replica.due_ns)
        replica_review(&self->replica);
    world->app->serve(world->outside, self->id, world->healed);
    check_node(self);
}
