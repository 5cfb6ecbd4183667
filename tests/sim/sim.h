/*
 * A deterministic simulator: real replicas on a fake clock, network, disk and membership store. One seed decides the
 * cluster's shape, the load and every fault. This header is what an application needs to be run in it.
 */
#pragma once

#include "base/random.h"
#include "bus/replica/replica.h"

typedef struct sim sim;

enum { SIM_PRODUCERS = 72, SIM_EVENTS_MAX = 32, SIM_TWIN = -1, SIM_REFERENCE = -2 };

typedef struct {
    const char *name;
    size_t data_max; /* of its largest record */
    /* The world outside the bus: clients, an exchange. */
    void *(*begin)(sim *world);
    void (*end)(void *outside);
    /* A new state for the member `node`, a twin with no outside effect, or the reference, which is given each
     * committed record once, before any member. `open_twin` is not used. */
    bus_app (*open_state)(void *outside, int node);
    void (*close_state)(bus_app *state);
    /* A running member's turn to take input. Once `healed`, no new work should start. */
    void (*serve)(void *outside, unsigned node, bool healed);
    /* After the faults have healed: whether all work is done. It checks the outcome if so. */
    bool (*finished)(void *outside, const bus_app *reference);
    /* These may be NULL: a member's wall clock, and the names of what sim_count counts, up to a NULL. */
    int64_t (*wall_ns)(void *outside, unsigned node);
    const char *const *events;
} sim_app;

extern const sim_app sim_tally_app, sim_trade_app;

typedef struct {
    char failure[512]; /* empty if the seed passed */
    uint64_t trace;    /* a digest of all that happened */
    uint64_t records, epochs, faults, snapshots_sent, archive_reads, truncations, late_swaps, halts;
    uint64_t events[SIM_EVENTS_MAX];
} sim_result;

void sim_run(const sim_app *app, uint64_t seed, bool verbose, sim_result *out);

random_source *sim_random(sim *world);
int64_t sim_now_ns(const sim *world);
/* The producer's last number that any member has applied. */
uint64_t sim_committed(const sim *world, uint32_t producer);
/* NULL while the member is down. */
replica *sim_replica(sim *world, unsigned id);
void sim_count(sim *world, unsigned event);
/* Ends the run. */
_Noreturn void sim_fail(sim *world, const char *format, ...) PRINTF_LIKE(2, 3);
/* Prints a line of the story, if the run is verbose. */
void sim_note(const sim *world, const char *format, ...) PRINTF_LIKE(2, 3);
