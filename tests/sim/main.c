/*
 * simulate APP SEEDS [FIRST]    runs that many seeds; a single seed tells its story
 * simulate_broken APP SEEDS     breaks each of the bus's rules (tally) or the books' (trade) in turn, and passes only
 * if every break is caught
 */
#include <stdio.h>
#include <stdlib.h>

#include "bus/replica/internal.h"
#include "sim/broken_books.h"
#include "sim/sim.h"

static const sim_app *const apps[] = {&sim_tally_app, &sim_trade_app};

#ifdef BUS_SABOTAGE
replica_rule replica_broken_rule;

static bool is_caught(const sim_app *app, uint64_t first, uint64_t count, const char *name)
{
    sim_result result = {0};
    uint64_t seed = first;
    while (!result.failure[0] && seed < first + count)
        sim_run(app, seed++, false, &result);
    printf("%s\n    seed %lu: %s\n", name, seed - 1, result.failure[0] ? result.failure : "NOT CAUGHT");
    return result.failure[0];
}

static int run(const sim_app *app, uint64_t first, uint64_t count)
{
    static const char *const breaks[] = {
        [RULE_INCARNATION] = "rule 1: a member that lost its journal stays eligible",
        [RULE_FENCE_OLD_EPOCH] = "rule 2: an older epoch is still acknowledged",
        [RULE_RESTART_TAKES_EPOCH] = "rule 2: a restarted primary keeps its epoch",
        [RULE_WAIT_FOR_REMOVAL] = "rule 3: a member is not waited for once its removal is asked",
        [RULE_WAIT_WHILE_UNKNOWN] = "rule 3: a swap that timed out is taken to have failed",
        [RULE_TRUNCATE] = "rule 4: a joiner keeps its own tail",
        [RULE_WAIT_FOR_JOINER] = "rule 4: a joiner is swapped in without being waited for",
    };
    int missed = 0;
    if (app == &sim_trade_app)
        for (books_broken = 1; books_broken < books_break_count; books_broken++)
            missed += !is_caught(app, first, count, books_breaks[books_broken]);
    else
        for (replica_broken_rule = 1; replica_broken_rule < COUNT_OF(breaks); replica_broken_rule++)
            missed += !is_caught(app, first, count, breaks[replica_broken_rule]);
    return missed > 0;
}
#else
static void add(sim_result *total, const sim_result *one)
{
    total->records += one->records;
    total->epochs += one->epochs;
    total->faults += one->faults;
    total->snapshots_sent += one->snapshots_sent;
    total->archive_reads += one->archive_reads;
    total->truncations += one->truncations;
    total->late_swaps += one->late_swaps;
    total->halts += one->halts;
    for (unsigned event = 0; event < SIM_EVENTS_MAX; event++)
        total->events[event] += one->events[event];
}

static int run(const sim_app *app, uint64_t first, uint64_t count)
{
    sim_result total = {0}, result, again;
    for (uint64_t seed = first; seed < first + count; seed++) {
        sim_run(app, seed, count == 1, &result);
        if (!result.failure[0] && seed % 100 == 0 && (sim_run(app, seed, false, &again), again.trace != result.trace))
            snprintf(result.failure, sizeof result.failure, "a second run went differently");
        if (result.failure[0]) {
            printf("seed %lu fails: %s\nTo see why: simulate %s 1 %lu\n", seed, result.failure, app->name, seed);
            return 1;
        }
        add(&total, &result);
    }
    printf("%lu seeds passed: %lu records, %lu faults, %lu epochs, %lu truncations, %lu archive reads, %lu snapshots "
           "sent, "
           "%lu swaps that landed late, %lu runs that rightly halted\n",
           count, total.records, total.faults, total.epochs, total.truncations, total.archive_reads,
           total.snapshots_sent, total.late_swaps, total.halts);
    bool covered = total.truncations && total.archive_reads && total.snapshots_sent && total.late_swaps &&
                   total.halts < count / 10;
    for (unsigned event = 0; app->events && app->events[event]; event++) {
        printf("%10lu %s\n", total.events[event], app->events[event]);
        covered &= total.events[event] > 0;
    }
    if (count >= 200 && !covered)
        puts("The runs miss a path that they should take, or too many halt.");
    return count >= 200 && !covered;
}
#endif

int main(int argc, char **argv)
{
    uint64_t count = argc > 2 ? strtoull(argv[2], NULL, 10) : 0, first = argc > 3 ? strtoull(argv[3], NULL, 10) : 1;
    for (size_t at = 0; count > 0 && at < COUNT_OF(apps); at++)
        if (strcmp(argv[1], apps[at]->name) == 0)
            return run(apps[at], first, count);
    fprintf(stderr, "usage: %s tally|trade SEEDS [FIRST]\n", argv[0]);
    return 2;
}
