/*
 * Runs a race:  PROGRAM OUTPUT trips|stream|load BYTES ROUNDS CORE CORE CONTENDER...
 * For each round and each contender, in the order given, OUTPUT gets a 32-bit count and that many floats, in ns.
 */
#include "bench/peers/race.h"

#include <sched.h>
#include <signal.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "bench/link_ring.h"

enum { ARG_OUTPUT = 1, ARG_MODE, ARG_SIZE, ARG_ROUNDS, ARG_CORES, ARG_CONTENDERS = ARG_CORES + 2 };
enum { CONTENDERS_MAX = 8, WARM_ROUNDS = 4, TRIPS_MIN = 110, SAMPLES_MAX = 2200, STREAM_MAX = 1000000 };
/* A round's messages fit the plain ring, which has no flow control. */
enum { LOAD_COUNT = 1100, LOAD_INTERVAL_NS = 5000, LOAD_LEAD_NS = 20000 };

#define ROUND_NS (3.0 * NS_PER_MS)

typedef struct {
    char rings[2 * PLAIN_RING_BYTES];
    alignas(2 * CACHE_LINE) _Atomic uint64_t arrivals;
    alignas(2 * CACHE_LINE) race_round round;
    char notes[2][RACE_NOTE_MAX];
    float cycles[CONTENDERS_MAX][SAMPLES_MAX];
} shared_state;

uint64_t race_expected;
alignas(4096) char race_message[RACE_SIZE_MAX];

static shared_state *shared;
static int side, id;
static double ns_per_cycle;

static void meet(void)
{
    static uint64_t awaited;
    awaited += 2;
    atomic_fetch_add(&shared->arrivals, 1);
    for (unsigned spins = 1; atomic_load(&shared->arrivals) < awaited; spins++)
        if (spins % 4096 == 0)
            sched_yield(); /* A library's own thread may still have work. */
}

const void *race_swap(const void *note, size_t size)
{
    RACE_CHECK(size <= RACE_NOTE_MAX);
    meet();
    memcpy(shared->notes[side], note, size);
    meet();
    return shared->notes[!side];
}

int race_id(void)
{
    return id;
}

char *race_ring_memory(void)
{
    return shared->rings;
}

static const race_contender *contender_named(const char *name)
{
    const race_contender *tables[] = {race_own, race_peers};
    for (size_t table = 0; table < COUNT_OF(tables); table++)
        for (const race_contender *row = tables[table]; row->name; row++)
            if (strcmp(row->name, name) == 0)
                return row;
    errx(2, "there is no contender '%s'", name);
}

static race_mode mode_named(const char *name)
{
    static const char *const names[] = {[RACE_TRIPS] = "trips", [RACE_STREAM] = "stream", [RACE_LOAD] = "load"};
    for (size_t mode = 0; mode < COUNT_OF(names); mode++)
        if (strcmp(names[mode], name) == 0)
            return (race_mode)mode;
    errx(2, "there is no mode '%s'", name);
}

static size_t number_from(const char *text, size_t least, size_t most)
{
    char *end;
    size_t number = strtoul(text, &end, 10);
    if (end == text || *end || number < least || number > most)
        errx(2, "'%s' is not a number from %zu to %zu", text, least, most);
    return number;
}

static void pin(size_t core)
{
    cpu_set_t set;
    CPU_ZERO(&set);
    CPU_SET(core, &set);
    RACE_CHECK(sched_setaffinity(0, sizeof set, &set) == 0);
}

/* Plays one round, and gives the count that would fill the next. */
static uint64_t play(const race_contender *contender, race_round round)
{
    race_expected = 0;
    meet();
    if (side == 0) {
        round.start_cycles = clock_cycles() + (round.mode == RACE_LOAD ? (uint64_t)(LOAD_LEAD_NS / ns_per_cycle) : 0);
        shared->round = round;
    }
    meet();
    round = shared->round;
    round.side = side;
    contender->play(&round);
    meet();
    double spent_ns = (double)(clock_cycles() - round.start_cycles) * ns_per_cycle;
    uint64_t count = MAX((uint64_t)((double)round.count * ROUND_NS / spent_ns), TRIPS_MIN);
    return round.mode == RACE_LOAD ? LOAD_COUNT : MIN(count, round.mode == RACE_STREAM ? STREAM_MAX : SAMPLES_MAX);
}

/* The first eleventh of a round only brings the contender back into the caches. */
static void write_samples(FILE *output, const race_round *round)
{
    uint32_t count = round->mode == RACE_STREAM ? 1 : (uint32_t)(round->count - round->count / 11);
    float *samples = round->cycles + (round->mode == RACE_STREAM ? 0 : round->count - count);
    for (uint32_t i = 0; i < count; i++)
        samples[i] *= (float)ns_per_cycle;
    RACE_CHECK(fwrite(&count, sizeof count, 1, output) == 1 &&
               fwrite(samples, sizeof *samples, count, output) == count);
}

static void run(const race_contender **contenders, size_t count, race_round plan, size_t rounds, FILE *output)
{
    race_round played[CONTENDERS_MAX];
    uint64_t counts[CONTENDERS_MAX] = {0};
    for (size_t round = 0; round < WARM_ROUNDS + rounds; round++) {
        /* Each goes first in turn. */
        for (size_t turn = round; turn < round + count; turn++) {
            size_t at = turn % count;
            plan.count = MAX(counts[at], TRIPS_MIN);
            plan.cycles = shared->cycles[at];
            played[at] = plan;
            counts[at] = play(contenders[at], plan);
        }
        for (size_t at = 0; output && round >= WARM_ROUNDS && at < count; at++)
            write_samples(output, &played[at]);
    }
}

static void on_child_end(int signal_number)
{
    (void)signal_number;
    _exit(1);
}

static void split(void)
{
    shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    RACE_CHECK(shared != MAP_FAILED);
    id = getpid();
    ns_per_cycle = clock_ns_per_cycle();
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = on_child_end, .sa_flags = SA_NOCLDSTOP}, NULL);
    pid_t child = fork();
    RACE_CHECK(child >= 0);
    side = child == 0;
    if (side == 1)
        RACE_CHECK(prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == id);
}

int main(int argc, char **argv)
{
    if (argc <= ARG_CONTENDERS || argc > ARG_CONTENDERS + CONTENDERS_MAX)
        errx(2, "usage: OUTPUT trips|stream|load BYTES ROUNDS CORE CORE CONTENDER...");
    const race_contender *contenders[CONTENDERS_MAX];
    size_t count = (size_t)argc - ARG_CONTENDERS, rounds = number_from(argv[ARG_ROUNDS], 1, 100000);
    race_round plan = {.mode = mode_named(argv[ARG_MODE]), .size = number_from(argv[ARG_SIZE], 32, RACE_SIZE_MAX)};
    RACE_CHECK(plan.size % sizeof(uint64_t) == 0 && (plan.mode != RACE_STREAM || plan.size == RACE_STREAM_SIZE));
    for (size_t at = 0; at < count; at++)
        contenders[at] = contender_named(argv[ARG_CONTENDERS + at]);

    split();
    plan.interval_cycles = (uint64_t)(LOAD_INTERVAL_NS / ns_per_cycle);
    FILE *output = side == 0 ? fopen(argv[ARG_OUTPUT], "we") : NULL;
    RACE_CHECK(side == 1 || output);
    for (size_t at = 0; at < count; at++)
        contenders[at]->open(side, plan.size);
    pin(number_from(argv[ARG_CORES + side], 0, CPU_SETSIZE - 1));
    run(contenders, count, plan, rounds, output);

    RACE_CHECK(!output || fclose(output) == 0);
    signal(SIGCHLD, SIG_DFL);
    meet();
    for (size_t at = 0; at < count; at++)
        if (contenders[at]->close)
            contenders[at]->close();
    if (side == 0)
        wait(NULL);
    return 0;
}
