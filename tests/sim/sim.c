/* One run: shape a cluster, inject faults for a while, heal them, and wait for all work to finish. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "sim/world.h"

#define TICK_NS (200 * NS_PER_US)
#define CHAOS_NS (25 * SIM_TIMEOUT_NS)
#define HEALING_NS (200 * SIM_TIMEOUT_NS)

random_source *sim_random(sim *world)
{
    return &world->random;
}

int64_t sim_now_ns(const sim *world)
{
    return world->now_ns;
}

uint64_t sim_committed(const sim *world, uint32_t producer)
{
    return world->reference_producers[producer].applied;
}

replica *sim_replica(sim *world, unsigned id)
{
    return world->nodes[id].up ? &world->nodes[id].replica : NULL;
}

void sim_count(sim *world, unsigned event)
{
    world->result->events[event]++;
}

void sim_fail(sim *world, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(world->result->failure, sizeof world->result->failure, format, arguments);
    va_end(arguments);
    longjmp(world->escape, 1);
}

void sim_note(const sim *world, const char *format, ...)
{
    if (!world->verbose)
        return;
    va_list arguments;
    va_start(arguments, format);
    printf("%9.3f ms, commit %4lu: ", (double)(world->now_ns - NS_PER_S) / 1e6, world->reference.applied.sequence);
    vprintf(format, arguments);
    putchar('\n');
    va_end(arguments);
}

static void *allocate(size_t size)
{
    void *memory = calloc(1, size);
    if (!memory)
        abort();
    return memory;
}

static void choose_shape(sim *world)
{
    static const unsigned node_counts[] = {1, 2, 2, 3, 3, 3, 3, 3, 4, 5};
    world->node_count = node_counts[sim_below(world, COUNT_OF(node_counts))];
    world->min_insync =
        sim_chance(world, 50) ? (world->node_count + 1) / 2 : 1 + (unsigned)sim_below(world, world->node_count);
    world->sync_to_disk = sim_chance(world, 30);
    world->retains = sim_chance(world, 50);
    world->frame_bytes = record_size_for(world->app->data_max) * (1 + sim_below(world, 4));
    world->queue_frames = 2 + (unsigned)sim_below(world, QUEUE_FRAMES - 1);
    for (world->capacity = 1024; world->capacity < 16 * record_size_for(world->app->data_max);)
        world->capacity *= 2;
    world->capacity <<= sim_below(world, 3);
    world->fault_kinds = (unsigned)random_next(&world->random) | 1u << sim_below(world, 8);
    world->fault_gap_ns = SIM_TIMEOUT_NS / 2 << sim_below(world, 4);
    world->network_delay_ns = 50 * NS_PER_US << sim_below(world, 4);
    world->store_delay_ns = 100 * NS_PER_US << sim_below(world, 5);
    world->store_trouble_percent = 20 * (unsigned)sim_below(world, 3);
    sim_note(world, "%u members, min_insync %u, durability %s, a ring of %zu bytes", world->node_count,
             world->min_insync, world->sync_to_disk ? "disk" : "memory", world->capacity);
}

/* The large arrays are written before they are read, so the runs can share them. */
static void build(sim *world)
{
    static _Alignas(8) uint8_t logs[NODES_MAX + 1][LOG_BYTES_MAX];
    static uint32_t crcs[LOG_BYTES_MAX / sizeof(bus_record)];
    world->history = logs[NODES_MAX];
    world->crc_by_sequence = crcs;
    world->outside = world->app->begin(world);
    world->reference = (machine){world->app->open_state(world->outside, SIM_REFERENCE),
                                 .producers = world->reference_producers, .producer_slots = SIM_PRODUCERS};
    FOR_EACH_NODE (world, each) {
        each->world = world;
        each->id = (unsigned)(each - world->nodes);
        each->archive = logs[each->id];
        each->buffers = allocate(NODES_MAX * 3 * world->frame_bytes);
        each->live = journal_over(allocate(journal_bytes(world->capacity)), world->capacity);
        each->mirror = journal_over(allocate(journal_bytes(world->capacity)), world->capacity);
        disk_wipe(each);
        for (unsigned peer = 0; peer < world->node_count; peer++)
            world->wires[each->id][peer].frames = allocate(QUEUE_FRAMES * (world->frame_bytes + sizeof(state_frame)));
    }
}

static void close_state(const sim *world, bus_app *state)
{
    if (state->context)
        world->app->close_state(state);
}

static void demolish(sim *world)
{
    FOR_EACH_NODE (world, each) {
        close_state(world, &each->state);
        free(each->buffers);
        free(each->live.header);
        free(each->mirror.header);
        free(each->snapshot.bytes);
        for (unsigned slot = 0; slot < JOB_SLOTS; slot++)
            free(each->pieces[slot].bytes);
        for (unsigned peer = 0; peer < world->node_count; peer++)
            free(world->wires[each->id][peer].frames);
    }
    for (unsigned epoch = 0; epoch < EPOCHS_MAX; epoch++)
        free(world->epochs[epoch].crcs);
    close_state(world, &world->twin);
    close_state(world, &world->reference.app);
    world->app->end(world->outside);
    free(world);
}

static void tick(sim *world)
{
    world->now_ns += 1 + (int64_t)sim_below(world, 2 * TICK_NS);
    store_tick(world);
    for (unsigned at = 0, first = (unsigned)sim_below(world, world->node_count); at < world->node_count; at++) {
        node *each = &world->nodes[(first + at) % world->node_count];
        if (world->now_ns < each->resumes_ns || sim_chance(world, 15))
            continue;
        if (!each->up)
            node_start(each);
        node_turn(each);
    }
}

static bus_status status_of(const node *self)
{
    bus_status status = {0};
    if (self->up)
        replica_get_status(&self->replica, &status);
    return status;
}

static bool converged(sim *world)
{
    FOR_EACH_NODE (world, each) {
        bus_status status = status_of(each);
        bool serves = each->id == world->stored.primary ? status.ready : status.role == BUS_ROLE_BACKUP;
        if (!serves || status.alarms || !check_eligible(each) ||
            !mark_equal(&each->replica.end, &world->reference.applied) || status.commit != status.sequence)
            return false;
    }
    return world->app->finished(world->outside, &world->reference.app);
}

/* The right outcome only if the faults destroyed every copy that was known to be whole. */
static bool rightly_halted(sim *world)
{
    FOR_EACH_NODE (world, each)
        if (check_eligible(each) || status_of(each).role != BUS_ROLE_HALTED)
            return false;
    for (const store_request *ghost = world->ghosts; ghost < world->ghosts + GHOSTS_MAX; ghost++)
        if (ghost->pending)
            return false;
    return true;
}

static void play(sim *world)
{
    for (int64_t end_ns = world->now_ns + CHAOS_NS; world->now_ns < end_ns; tick(world))
        faults_tick(world);
    faults_heal(world);
    for (int64_t end_ns = world->now_ns + HEALING_NS; world->now_ns < end_ns; tick(world)) {
        if (converged(world)) {
            check_equal_states(world);
            return;
        }
        if ((world->result->halts = rightly_halted(world)))
            return;
    }
    FOR_EACH_NODE (world, each) {
        bus_status status = status_of(each);
        sim_note(world, "member %u: role %d, epoch %u, sequence %lu, commit %lu, alarms %#x", each->id, status.role,
                 status.epoch, status.sequence, status.commit, status.alarms);
    }
    sim_fail(world, "no progress after the faults healed");
}

void sim_run(const sim_app *app, uint64_t seed, bool verbose, sim_result *out)
{
    *out = (sim_result){0};
    sim *const world = allocate(sizeof *world);
    world->app = app;
    world->result = out;
    world->verbose = verbose;
    world->random.state = random_mix(seed);
    world->now_ns = NS_PER_S;
    if (setjmp(world->escape) == 0) {
        choose_shape(world);
        build(world);
        play(world);
    }
    out->records = world->reference.applied.sequence;
    out->epochs = world->stored.epoch;
    demolish(world);
}
