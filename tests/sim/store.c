/* A membership store whose requests are slow, are lost, lose their answers, or land after they timed out. */
#include "sim/world.h"

static bool execute(sim *world, const store_request *request)
{
    if (!request->swaps || memcmp(&world->stored, &request->base, sizeof(view)) != 0)
        return false;
    world->stored = request->next;
    const uint64_t *set = world->stored.in_sync;
    sim_note(world, "store: epoch %u, primary %u, incarnations %lu %lu %lu %lu %lu", world->stored.epoch,
             world->stored.primary, set[0], set[1], set[2], set[3], set[4]);
    check_eligible_hold_commits(world);
    return true;
}

void store_ask(void *context, const view *base, const view *next)
{
    node *self = context;
    if (self->request.pending || self->answer_due)
        sim_fail(self->world, "member %u asked the store twice at once", self->id);
    self->request =
        (store_request){*base, next ? *next : *base, next, true, sim_later(self->world, self->world->store_delay_ns)};
}

void store_orphan(node *self)
{
    sim *world = self->world;
    if (self->request.pending && self->request.swaps && sim_chance(world, 70)) {
        store_request *ghost = &world->ghosts[sim_below(world, GHOSTS_MAX)];
        *ghost = self->request;
        ghost->due_ns = sim_later(world, SIM_TIMEOUT_NS / 2);
    }
    self->request.pending = self->answer_due = false;
}

static void serve(node *self)
{
    sim *world = self->world;
    bool trouble =
        world->now_ns < self->store_cut_until_ns || (!world->healed && sim_chance(world, world->store_trouble_percent));
    if (trouble && sim_chance(world, 70))
        store_orphan(self);
    else
        execute(world, &self->request);
    self->request.pending = false;
    self->answer = world->stored;
    self->answer_due = true;
    self->answer_lost = trouble;
    self->answer_ns = sim_later(world, world->store_delay_ns);
}

void store_tick(sim *world)
{
    FOR_EACH_NODE (world, each)
        if (each->request.pending && world->now_ns >= each->request.due_ns)
            serve(each);
    for (store_request *ghost = world->ghosts; ghost < world->ghosts + GHOSTS_MAX; ghost++)
        if (ghost->pending && world->now_ns >= ghost->due_ns) {
            ghost->pending = false;
            world->result->late_swaps += execute(world, ghost);
        }
}

void store_turn(node *self)
{
    if (!self->answer_due || self->world->now_ns < self->answer_ns)
        return;
    self->answer_due = false;
    replica_on_store(&self->replica, self->answer_lost ? NULL : &self->answer);
}
