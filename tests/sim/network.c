/* Ordered connections with small queues, which delay, stall in one direction and break. */
#include "base/error.h"
#include "sim/world.h"

static uint8_t *slot_of(const sim *world, const wire *line, unsigned slot)
{
    return line->frames + slot * (world->frame_bytes + sizeof(state_frame));
}

bool network_send(void *context, unsigned peer, const void *head, size_t head_size, const void *body, size_t body_size)
{
    node *self = context;
    sim *world = self->world;
    wire *line = &world->wires[self->id][peer];
    if (body_size > world->frame_bytes)
        sim_fail(world, "member %u sent a frame of %zu bytes", self->id, body_size);
    if (!world->wires[peer][self->id].open || line->count >= world->queue_frames)
        return false;
    if (!line->open)
        return true;
    unsigned slot = (line->head + line->count++) % QUEUE_FRAMES;
    memcpy(slot_of(world, line, slot), head, head_size);
    if (body_size)
        memcpy(slot_of(world, line, slot) + head_size, body, body_size);
    line->sizes[slot] = head_size + body_size;
    line->arrives_ns[slot] = sim_later(world, world->network_delay_ns);
    return true;
}

void network_close(node *self, unsigned peer, bool dead, bool abrupt)
{
    sim *world = self->world;
    wire *in = &world->wires[peer][self->id], *out = &world->wires[self->id][peer];
    if (!in->open)
        return;
    in->open = false;
    in->count = 0;
    if (abrupt)
        out->count = (unsigned)sim_below(world, out->count + 1);
    out->ends_dead = dead;
    /* A host that has gone says nothing, and the peer gives up on its own. */
    out->ends_ns = sim_later(world, abrupt && sim_chance(world, 40) ? 2 * SIM_TIMEOUT_NS : world->network_delay_ns);
    if (self->up)
        replica_on_disconnect(&self->replica, peer, false);
}

static void try_connect(node *self, node *other)
{
    sim *world = self->world;
    wire *in = &world->wires[other->id][self->id], *out = &world->wires[self->id][other->id];
    if (out->open || !other->up ||
        world->now_ns < MAX(other->resumes_ns, MAX(in->blocked_until_ns, out->blocked_until_ns)))
        return;
    if (!sim_chance(world, 10))
        return;
    in->open = out->open = true;
    in->count = out->count = 0;
    in->ends_ns = out->ends_ns = INT64_MAX;
    replica_on_connect(&self->replica, other->id);
    replica_on_connect(&other->replica, self->id);
}

static void receive(node *self, unsigned peer)
{
    sim *world = self->world;
    wire *in = &world->wires[peer][self->id];
    if (world->now_ns < in->blocked_until_ns)
        return;
    while (in->count && in->arrives_ns[in->head] <= world->now_ns) {
        unsigned slot = in->head;
        in->head = (in->head + 1) % QUEUE_FRAMES;
        in->count--;
        if (replica_on_frame(&self->replica, peer, slot_of(world, in, slot), in->sizes[slot]) < 0)
            sim_fail(world, "member %u rejected a frame of member %u: %s", self->id, peer, error_text());
    }
    if (!in->count && world->now_ns >= in->ends_ns) {
        in->open = false;
        replica_on_disconnect(&self->replica, peer, in->ends_dead);
    }
}

void network_turn(node *self)
{
    FOR_EACH_NODE (self->world, other) {
        if (other != self && self->world->wires[other->id][self->id].open)
            receive(self, other->id);
        else if (other->id < self->id)
            try_connect(self, other);
    }
}
