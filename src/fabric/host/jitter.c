/* Measures how long each trading core is taken from a thread that only reads the clock. */
#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/cpu.h"
#include "base/error.h"
#include "fabric/host/checks.h"

enum { STALL_NS = 5000, LONGEST_STALL_NS = 50000 };

static void *measure(void *context)
{
    core_jitter *out = context, own = *out; /* a copy, because the results share cache lines */
    own.result = cpu_pin((int)own.core);
    for (int64_t last = clock_now_ns(), end = last + own.duration_ns; own.result == 0 && last < end;) {
        int64_t gap = clock_now_ns() - last;
        own.max_ns = MAX(own.max_ns, gap);
        own.stalls += gap >= STALL_NS;
        own.stalled_ns += gap >= STALL_NS ? gap : 0;
        last += gap;
    }
    *out = own;
    return NULL;
}

void jitter_judge(const core_jitter *measured, findings *found)
{
    char subject[32];
    snprintf(subject, sizeof subject, "core %zu", measured->core);
    if (measured->result < 0)
        findings_add(found, "jitter_unknown", SEVERITY_WARNING, subject, "run it where its cpuset allows that core",
                     "No thread could be pinned there (%s), so its stalls are unknown.", strerror(-measured->result));
    else if (measured->max_ns > LONGEST_STALL_NS)
        findings_add(
            found, "jitter", SEVERITY_WARNING, subject,
            "stop what else runs there and fix the other findings; rtla osnoise names what is left",
            "%" PRId64
            " stalls in %g s, the longest %.1f us, where %d is the limit. An order that meets one waits as long.",
            measured->stalls, (double)measured->duration_ns / 1e9, (double)measured->max_ns / 1e3,
            LONGEST_STALL_NS / 1000);
}

int host_check_jitter(host *self)
{
    cpu_set_t cores = self->trading;
    if (!self->request.jitter_ns)
        return 0;
    if (!CPU_COUNT(&cores) && sched_getaffinity(0, sizeof cores, &cores) < 0)
        return error_errno("sched_getaffinity");
    self->jitter = calloc(CPU_SETSIZE, sizeof *self->jitter);
    if (!self->jitter)
        return error_set(-ENOMEM, "not enough memory to measure jitter");
    pthread_t threads[CPU_SETSIZE];
    size_t count = 0;
    int failure = 0;
    for (size_t core = 0; core < CPU_SETSIZE && !failure; core++)
        if (CPU_ISSET(core, &cores)) {
            self->jitter[count] = (core_jitter){.core = core, .duration_ns = self->request.jitter_ns};
            failure = pthread_create(&threads[count], NULL, measure, &self->jitter[count]);
            count += !failure;
        }
    for (size_t i = 0; i < count; i++) {
        pthread_join(threads[i], NULL);
        jitter_judge(&self->jitter[i], self->found);
    }
    self->jitter_count = count;
    return failure ? error_set(-failure, "cannot start a thread to measure jitter: %s", strerror(failure)) : 0;
}
