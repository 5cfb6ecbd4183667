#include "trade/tools/run/run.h"

#include <inttypes.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/cpu.h"
#include "base/error.h"
#include "trade/cluster/placement.h"

/* With no spare core, each wake-up takes one from a role for tens of microseconds, so they are few. */
#define WAKE_INTERVAL_NS (100 * NS_PER_MS)

static int watch(supervisor *run, const run_actor *actor, bool shows_progress)
{
    bool is_terminal = isatty(STDERR_FILENO);
    int64_t show_every_ns = is_terminal ? 2 * WAKE_INTERVAL_NS : 5 * NS_PER_S, shown_ns = clock_now_ns();
    int result;
    while ((result = supervisor_wait(run, actor ? actor->interval_ns : WAKE_INTERVAL_NS)) == 0) {
        if (actor && (result = actor->act(actor->context, run)) < 0)
            break;
        if (shows_progress && clock_now_ns() - shown_ns >= show_every_ns) {
            shown_ns = clock_now_ns();
            fprintf(stderr, "Replayed %" PRIu64 " ticks%s", atomic_load(&run->progress->ticks),
                    is_terminal ? "\r" : "\n");
        }
    }
    if (shows_progress)
        fprintf(stderr, "Replayed %" PRIu64 " ticks\n", atomic_load(&run->progress->ticks));
    return result;
}

/* It takes no actor, because the processes that one restarts would inherit the spare cores. */
static int watch_from_spare_cores(supervisor *run, bool shows_progress)
{
    int allowed[CPU_SETSIZE], spare[CPU_SETSIZE], found = cpu_allowed(allowed, CPU_SETSIZE);
    unsigned count = (unsigned)MAX(found, 0);
    memcpy(spare, allowed, count * sizeof *spare);
    bool has_moved = cpu_confine(spare, cluster_spare_cores(&run->plan->layout, spare, count)) == 0;
    int result = watch(run, NULL, shows_progress);
    if (has_moved)
        TRY(cpu_confine(allowed, count));
    return result;
}

static int explain_early_end(const supervisor *run, int result, const char *cause)
{
    const run_plan *plan = run->plan;
    return error_set(result == -ECHILD && run->input_was_bad ? -EINVAL : result,
                     "%s. The run stopped after %" PRIu64 " ticks, and every process has ended.%s%s", cause,
                     run->progress ? atomic_load(&run->progress->ticks) : 0,
                     plan->dir_is_temporary ? "" : " The journal so far is in ",
                     plan->dir_is_temporary ? "" : plan->dir);
}

int run_replay(const run_plan *plan, const run_actor *actor, bool shows_progress, run_outcome **out)
{
    if (!(*out = calloc(1, sizeof **out)))
        return error_set(-ENOMEM, "not enough memory");
    supervisor run;
    int64_t started_ns = clock_now_ns();
    int result = supervisor_open(&run, plan, actor ? actor->first_stop : 0);
    if (result == 0)
        result = actor ? watch(&run, actor, shows_progress) : watch_from_spare_cores(&run, shows_progress);
    (*out)->elapsed_ns = clock_now_ns() - started_ns;
    saved_error cause = error_save(result);
    int stopped = supervisor_stop(&run);
    if (result < 0)
        result = explain_early_end(&run, result, cause.text);
    else
        result = stopped < 0 ? stopped : outcome_gather(*out, &run);
    supervisor_close(&run);
    return result;
}
