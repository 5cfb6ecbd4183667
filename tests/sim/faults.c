/* The faults, as a table. Each run draws a subset, since a kind that is rare among all is common in some. */
#include "sim/world.h"

static int64_t fault_end(sim *world)
{
    return world->now_ns + (int64_t)sim_below(world, (uint64_t)SIM_TIMEOUT_NS << sim_below(world, 4));
}

static node *pick_node(sim *world)
{
    return &world->nodes[sim_chance(world, 35) ? world->stored.primary : sim_below(world, world->node_count)];
}

static void kill_process(node *victim)
{
    node_kill(victim);
    victim->resumes_ns = sim_chance(victim->world, 30) ? 0 : fault_end(victim->world);
}

/* Losing the last good copy halts the partition. A few runs may go that way. */
static bool may_lose_journal(node *victim)
{
    unsigned others = 0;
    FOR_EACH_NODE (victim->world, each)
        others += each != victim && check_eligible(each);
    return others > 0 || sim_chance(victim->world, 2);
}

static void cut_power(node *victim)
{
    if (!victim->world->sync_to_disk && !may_lose_journal(victim))
        return;
    kill_process(victim);
    disk_lose_power(victim);
}

static void cut_all_power(node *victim)
{
    FOR_EACH_NODE (victim->world, each)
        if (each->world->sync_to_disk)
            cut_power(each);
        else
            kill_process(each);
}

static void replace_disk(node *victim)
{
    if (!may_lose_journal(victim))
        return;
    kill_process(victim);
    disk_wipe(victim);
}

static void pause_process(node *victim)
{
    victim->resumes_ns = fault_end(victim->world);
}

static void break_connection(node *victim)
{
    network_close(victim, pick_node(victim->world)->id, sim_chance(victim->world, 50), true);
}

static void block_one_way(node *victim)
{
    victim->world->wires[victim->id][pick_node(victim->world)->id].blocked_until_ns = fault_end(victim->world);
}

static void isolate(node *victim)
{
    sim *world = victim->world;
    int64_t end_ns = fault_end(world);
    uint64_t directions = 1 + sim_below(world, 3);
    FOR_EACH_NODE (world, other) {
        if (directions & 1)
            world->wires[victim->id][other->id].blocked_until_ns = end_ns;
        if (directions & 2)
            world->wires[other->id][victim->id].blocked_until_ns = end_ns;
    }
}

static void cut_from_store(node *victim)
{
    victim->store_cut_until_ns = fault_end(victim->world);
}

static void fail_disk(node *victim)
{
    victim->disk_fails_until_ns = fault_end(victim->world);
}

static void hand_over(node *victim)
{
    if (victim->up && victim->replica.leading)
        replica_handover(&victim->replica, (unsigned)sim_below(victim->world, victim->world->node_count));
}

static const struct {
    const char *name;
    void (*inject)(node *victim);
} faults[] = {
    {"kill", kill_process},           {"power cut", cut_power}, {"all stop", cut_all_power},
    {"new disk", replace_disk},       {"pause", pause_process}, {"broken connection", break_connection},
    {"one-way block", block_one_way}, {"isolation", isolate},   {"store out of reach", cut_from_store},
    {"failing disk", fail_disk},      {"handover", hand_over},
};

void faults_tick(sim *world)
{
    if (world->now_ns < world->fault_ns)
        return;
    size_t kind = sim_below(world, COUNT_OF(faults));
    if (!(world->fault_kinds >> kind & 1))
        return;
    world->fault_ns = sim_later(world, sim_chance(world, 25) ? world->store_delay_ns : world->fault_gap_ns);
    node *victim = pick_node(world);
    sim_note(world, "fault at member %u: %s", victim->id, faults[kind].name);
    faults[kind].inject(victim);
    world->result->faults++;
    check_eligible_hold_commits(world);
}

void faults_heal(sim *world)
{
    sim_note(world, "all faults heal");
    world->healed = true;
    FOR_EACH_NODE (world, each) {
        each->resumes_ns = each->store_cut_until_ns = each->disk_fails_until_ns = 0;
        FOR_EACH_NODE (world, other)
            world->wires[each->id][other->id].blocked_until_ns = 0;
    }
}
