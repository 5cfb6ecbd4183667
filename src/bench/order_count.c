/*
 * A child hosts every role on one thread, with its clock stopped. It first finds which processes an order wakes, hop by
 * hop. It then gives just those a turn for some more orders, while the parent steps it and notes the cycle counter at
 * each instruction. The order's own time stamps say which of those count.
 */
#include "bench/order_count.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/child.h"
#include "base/error.h"
#include "bench/rig.h"

const path_name path_names[COUNTED_PATHS] = {
    [PATH_LONE] = {"one_core", "one core"},
    [PATH_REPLICATED] = {"three_cores", "three cores"},
    [PATH_SPREAD] = {"three_cores_spread", "three, and each role apart"},
};

static const rig_shape shapes[COUNTED_PATHS] = {
    [PATH_LONE] = {.cores = 1, .is_hosted = true},
    [PATH_REPLICATED] = {.cores = 3, .is_hosted = true},
    [PATH_SPREAD] = {.cores = 3, .is_spread = true, .is_hosted = true},
};

/* Links keep house by the real clock, which on a busy host hits every second stepped order. So the least counts. */
enum { HOPS_MAX = 16, WARM_UP = 50, SAMPLES = 12, STEPS_MAX = 1 << 20 };
#define REST_NS (3 * NS_PER_MS)

typedef struct {
    saved_error outcome;
    unsigned hops;
    volatile bool is_stepping;
    struct {
        uint64_t called, left;
    } samples[SAMPLES];
} child_notes;

typedef struct {
    rig *bed;
    child_notes *notes;
    unsigned woken[HOPS_MAX]; /* a bit for each process */
} counting;

/* Afterwards nothing is on its way, and nothing is due while the clock stands still. */
static int come_to_rest(rig *bed)
{
    bed->is_frozen = false;
    TRY(rig_await_order(bed));
    for (int64_t until_ns = clock_now_ns() + REST_NS; clock_now_ns() < until_ns;)
        TRY(rig_poll(bed));
    TRY(rig_poll(bed));
    bed->is_frozen = true;
    for (int i = 0; i < HOPS_MAX; i++)
        TRY(rig_poll(bed));
    return 0;
}

static int take_hop(rig *bed, unsigned woken)
{
    for (; woken; woken &= woken - 1)
        TRY(rig_poll_process(bed, &bed->processes[__builtin_ctz(woken)]));
    return 0;
}

static int find_hops(counting *self)
{
    rig *bed = self->bed;
    uint64_t cursor = bed->trace->count;
    TRY(rig_send_order(bed));
    for (unsigned *hop = &self->notes->hops; !rig_wire_cycles(bed, bed->order, &cursor); ++*hop) {
        if (*hop == HOPS_MAX)
            return error_set(-ECHILD, "an order has not left after %d hops", HOPS_MAX);
        for (unsigned i = 0; i < bed->process_count; i++)
            self->woken[*hop] |= (unsigned)(tw_poll(bed->processes[i].ctx, &(tw_event){0}, 1, 0) > 0) << i;
        TRY(take_hop(bed, self->woken[*hop]));
    }
    return 0;
}

static int take_sample(counting *self, unsigned sample)
{
    rig *bed = self->bed;
    uint64_t cursor = bed->trace->count;
    self->notes->is_stepping = true;
    raise(SIGSTOP);
    int result = rig_send_order(bed);
    for (unsigned hop = 0; hop < self->notes->hops && result == 0; hop++)
        result = take_hop(bed, self->woken[hop]);
    self->notes->is_stepping = false;
    self->notes->samples[sample].called = bed->called_cycles;
    self->notes->samples[sample].left = rig_wire_cycles(bed, bed->order, &cursor);
    return result;
}

static int run_child(counting *self, const rig_shape *shape)
{
    TRY(rig_open(shape, &self->bed));
    for (int i = 0; i < WARM_UP; i++) {
        TRY(rig_send_order(self->bed));
        TRY(rig_await_order(self->bed));
    }
    TRY(come_to_rest(self->bed));
    TRY(find_hops(self));
    if (ptrace(PTRACE_TRACEME, 0, NULL, NULL) != 0)
        return 0;
    for (unsigned sample = 0; sample < SAMPLES; sample++) {
        TRY(come_to_rest(self->bed));
        TRY(take_sample(self, sample));
    }
    return 0;
}

/* Returns how many steps it has noted. The stop and the steps' traps are ours, and any other signal is passed on. */
static size_t step_child(pid_t child, const child_notes *notes, uint64_t *cycles)
{
    size_t steps = 0;
    for (int status; waitpid(child, &status, 0) == child && WIFSTOPPED(status);) {
        intptr_t passed = WSTOPSIG(status) == SIGSTOP || WSTOPSIG(status) == SIGTRAP ? 0 : WSTOPSIG(status);
        bool goes_by_step = notes->is_stepping && steps < STEPS_MAX;
        if (goes_by_step)
            cycles[steps++] = clock_cycles();
        if (!goes_by_step || ptrace(PTRACE_SINGLESTEP, child, NULL, passed) != 0)
            ptrace(PTRACE_CONT, child, NULL, passed);
    }
    return steps;
}

static uint64_t least_count(const child_notes *notes, const uint64_t *cycles, size_t steps)
{
    uint64_t least = 0;
    for (unsigned sample = 0; sample < SAMPLES; sample++) {
        uint64_t count = 0, called = notes->samples[sample].called, left = notes->samples[sample].left;
        for (size_t step = 0; step < steps && left < cycles[steps - 1]; step++)
            count += cycles[step] > called && cycles[step] < left;
        least = count && (!least || count < least) ? count : least;
    }
    return least;
}

static int count_in_child(const rig_shape *shape, child_notes *notes, uint64_t *cycles, path_count *out)
{
    notes->outcome = error_save(error_set(-ECHILD, "the process that counts an order has died"));
    pid_t child = child_fork("counting an order", SIGTERM);
    TRY(child);
    if (child == 0) {
        counting self = {.notes = notes};
        notes->outcome = error_save(run_child(&self, shape));
        rig_close(self.bed);
        _exit(0);
    }
    size_t steps = step_child(child, notes, cycles);
    *out = (path_count){notes->hops, least_count(notes, cycles, steps)};
    return error_restore(&notes->outcome);
}

int order_count_run(counted_path path, path_count *out)
{
    child_notes *notes = mmap(NULL, sizeof *notes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (notes == MAP_FAILED)
        return error_errno("cannot share memory with a child");
    uint64_t *cycles = malloc(STEPS_MAX * sizeof *cycles);
    int result = cycles ? count_in_child(&shapes[path], notes, cycles, out) : error_set(-ENOMEM, "not enough memory");
    free(cycles);
    munmap(notes, sizeof *notes);
    return result;
}
