/* The simplest application: producers that send numbered records to any member that claims to be primary. */
#include <stdlib.h>

#include "bus/tally.h"
#include "sim/sim.h"

enum { PRODUCERS = 4, IN_FLIGHT = 12 };

typedef struct {
    sim *world;
    unsigned load_percent;
    uint32_t answer_epoch; /* the newest that gave an answer */
    uint64_t made[PRODUCERS], answered[PRODUCERS];
    uint64_t sent[BUS_MEMBERS_MAX][PRODUCERS];
} clients;

static void *begin(sim *world)
{
    clients *self = calloc(1, sizeof *self);
    if (!self)
        abort();
    self->world = world;
    self->load_percent = 5u << random_below(sim_random(world), 4);
    tally_ballast = 400;
    return self;
}

static bus_app open_state(void *outside, int node)
{
    (void)outside, (void)node;
    return tally_app(calloc(1, sizeof(tally)));
}

static void close_state(bus_app *state)
{
    free(state->context);
}

/* Like a real producer, it knows only which requests were answered, and so repeats some and skips ahead of others. */
static void send_next(clients *self, replica *member, uint64_t *sent, uint32_t producer)
{
    uint8_t data[TALLY_DATA_MAX];
    uint64_t number = MAX(*sent, self->answered[producer]) + 1;
    if (number > self->made[producer])
        number = self->answered[producer] + 1;
    int result = replica_submit(member, producer, number, TALLY_TYPE, 1, data, tally_data(producer, number, data), 0);
    if (result == 0 || result == BUS_DUPLICATE)
        *sent = MAX(*sent, number);
    else if (result == BUS_GAP)
        *sent = 0;
    else if (result != BUS_FULL && result != BUS_NOT_PRIMARY)
        sim_fail(self->world, "submit gave %d", result);
}

static void serve(void *outside, unsigned node, bool healed)
{
    clients *self = outside;
    replica *member = sim_replica(self->world, node);
    random_source *random = sim_random(self->world);
    if (!member->ready)
        return;
    for (uint32_t producer = 1; producer < PRODUCERS; producer++) {
        uint64_t applied = member->machine.producers[producer].applied;
        if (applied < self->answered[producer] && member->view.epoch >= self->answer_epoch)
            sim_fail(self->world, "a new primary has forgotten an answered request of producer %u", producer);
        if (applied > self->answered[producer]) {
            self->answered[producer] = applied;
            self->answer_epoch = MAX(self->answer_epoch, member->view.epoch);
        }
        if (!healed && self->made[producer] < self->answered[producer] + IN_FLIGHT &&
            random_percent(random, self->load_percent))
            self->made[producer] += 1 + random_below(random, 3);
        for (uint64_t burst = random_below(random, 4); burst > 0 && self->made[producer] > self->answered[producer];
             burst--)
            send_next(self, member, &self->sent[node][producer], producer);
    }
    if (!healed && random_percent(random, 2))
        replica_submit(member, 0, 0, TALLY_TYPE, 1, NULL, 0, sim_now_ns(self->world));
}

static bool finished(void *outside, const bus_app *reference)
{
    const clients *self = outside;
    const tally *state = reference->context;
    if (state->faults)
        sim_fail(self->world, "a request was applied twice, out of order or with other bytes");
    for (uint32_t producer = 1; producer < PRODUCERS; producer++)
        if (state->numbers[producer] != self->made[producer])
            return false;
    return true;
}

const sim_app sim_tally_app = {"tally",     TALLY_DATA_MAX, begin,    free, open_state,
                               close_state, serve,          finished, NULL, NULL};
