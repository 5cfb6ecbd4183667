#include "trade/run/run.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/error.h"

/* Each wake-up takes a core from a role for some microseconds, so they are few. */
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
        result = watch(&run, actor, shows_progress);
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
