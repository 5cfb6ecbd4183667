#include "bench/resume.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/percentiles.h"
#include "bench/resume_relay.h"

#define MESSAGE_INTERVAL_NS (50 * NS_PER_US)
#define STEADY_NS (30 * NS_PER_MS)
#define GIVE_UP_NS (10 * NS_PER_S)

typedef struct {
    resume_contender contender;
    relay relay;
    resume_result *result;
    uint64_t sent, received; /* the highest numbers */
    int64_t sent_ns;
    double pauses_ns[RESUME_RESETS_MAX];
} resume_run;

static int run_open(resume_run *self)
{
    uint16_t port;
    TRY(self->contender.listen(&self->contender, &port));
    TRY(relay_open(&self->relay, port));
    return self->contender.connect(&self->contender, self->relay.port);
}

static int run_send(resume_run *self, int64_t now_ns)
{
    int result = self->contender.send(&self->contender, self->sent + 1);
    self->sent += result == 0;
    self->sent_ns = now_ns;
    return result == -EAGAIN ? 0 : result;
}

/* Keeps the stream going until `until_ns` has passed and message `number` has arrived. */
static int run_until(resume_run *self, int64_t until_ns, uint64_t number)
{
    for (int64_t now_ns = clock_now_ns(); now_ns < until_ns || self->received < number; now_ns = clock_now_ns()) {
        if (now_ns > until_ns + GIVE_UP_NS)
            return error_set(-ETIMEDOUT, "the stream did not come back within 10 s");
        if (now_ns - self->sent_ns >= MESSAGE_INTERVAL_NS)
            TRY(run_send(self, now_ns));
        relay_turn(&self->relay);
        uint64_t got = 0;
        int result;
        while ((result = self->contender.receive(&self->contender, &got)) == 0) {
            self->result->lost += got > self->received ? (int64_t)(got - self->received - 1) : 0;
            self->result->repeated += got <= self->received;
            self->received = MAX(self->received, got);
        }
        TRY(result == -EAGAIN ? 0 : result);
    }
    return 0;
}

/* One message is in flight at the reset, as on any busy link. */
static int run_reset(resume_run *self, int index)
{
    TRY(run_until(self, clock_now_ns(), self->sent + 1));
    TRY(run_until(self, clock_now_ns() + STEADY_NS, 0));
    TRY(run_send(self, clock_now_ns()));
    int64_t reset_ns = clock_now_ns();
    relay_reset(&self->relay);
    TRY(run_until(self, reset_ns, self->sent + 1));
    self->pauses_ns[index] = (double)(clock_now_ns() - reset_ns);
    return 0;
}

static int take_turns(resume_bench *self, resume_run *runs, int count, int resets)
{
    double ratios[RESUME_RESETS_MAX];
    for (int i = 0; i < count; i++)
        TRY(run_open(&runs[i]));
    for (int reset = 0; reset < resets; reset++) {
        for (int i = 0; i < count; i++)
            TRY(run_reset(&runs[i], reset));
        ratios[reset] = runs[0].pauses_ns[reset] / runs[count - 1].pauses_ns[reset];
    }
    self->ratio = samples_median(ratios, (size_t)resets);
    for (int i = 0; i < count; i++) {
        runs[i].result->p50_ns = samples_median(runs[i].pauses_ns, (size_t)resets);
        runs[i].result->max_ns = samples_percentile(runs[i].pauses_ns, (size_t)resets, 100);
    }
    return 0;
}

int resume_bench_run(resume_bench *self, int resets)
{
    *self = (resume_bench){0};
    resume_run runs[] = {{.contender = resume_tickwire(), .result = &self->tickwire}, {.result = &self->zeromq}};
    self->has_zeromq = resume_zeromq(&runs[1].contender);
    int count = self->has_zeromq ? 2 : 1, result = take_turns(self, runs, count, resets);
    for (int i = 0; i < count; i++) {
        runs[i].contender.close(&runs[i].contender);
        if (runs[i].relay.port)
            relay_close(&runs[i].relay);
    }
    return result;
}
