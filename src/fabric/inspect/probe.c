#include "fabric/inspect/probe.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/log.h"
#include "base/percentiles.h"
#include "msg/url.h"

enum { WARM_UP_TRIPS = 5, CALLERS_MAX = 64 };

/* A slow path gets fewer trips, so that it cannot hold up the inspection. */
#define PROBE_NS (500 * NS_PER_MS)

static int time_trip(tw_link *link, uint64_t number, double *out_ns)
{
    const uint64_t message[PROBE_BYTES / sizeof(uint64_t)] = {number};
    tw_msg echo;
    int64_t start_ns = clock_now_ns();
    TRY(tw_send(link, message, sizeof message, TW_WAIT));
    TRY(tw_recv(link, &echo, TW_WAIT));
    *out_ns = (double)(clock_now_ns() - start_ns);
    if (echo.len != sizeof message || memcmp(echo.data, message, sizeof message) != 0)
        return error_set(-EBADMSG, "what answers is not 'tickwire inspect --listen'");
    return 0;
}

static int time_trips(tw_link *link, probe_result *out)
{
    double trips_ns[PROBE_TRIPS_MAX];
    int64_t transport;
    uint64_t number = 0;
    int count = 0;
    while (number < WARM_UP_TRIPS)
        TRY(time_trip(link, ++number, &trips_ns[0]));
    int64_t end_ns = clock_now_ns() + PROBE_NS;
    while (count < PROBE_TRIPS_MIN || (count < PROBE_TRIPS_MAX && clock_now_ns() < end_ns))
        TRY(time_trip(link, ++number, &trips_ns[count++]));
    TRY(tw_stat(link, "transport", &transport));
    *out = (probe_result){.transport = url_scheme((int)transport),
                          .trips = count,
                          .p50_ns = (int64_t)samples_percentile(trips_ns, (size_t)count, 50),
                          .p99_ns = (int64_t)samples_percentile(trips_ns, (size_t)count, 99),
                          .max_ns = (int64_t)samples_percentile(trips_ns, (size_t)count, 100)};
    return 0;
}

int probe_measure(const char *url, int64_t timeout_ns, probe_result *out)
{
    char options[128];
    tw_ctx *ctx;
    tw_link *link;
    /* The connection gives up first, because its sentence says why. */
    snprintf(options, sizeof options, "max_msg=1K&linger=100ms&connect_timeout=%lldns&timeout=%lldns",
             (long long)(timeout_ns - timeout_ns / 10), (long long)timeout_ns);
    TRY(tw_open(options, &ctx));
    int result = tw_connect(ctx, url, &link);
    if (result == 0)
        result = time_trips(link, out);
    tw_destroy(ctx);
    return result == -EAGAIN ? error_set(-ETIMEDOUT, "nothing came back in time") : result;
}

typedef struct {
    tw_link *listener, *callers[CALLERS_MAX];
    size_t accepted;
} responder;

/* An idle RDMA link never learns that its peer's host has gone, so a new caller takes the place of the oldest. */
static void accept_caller(responder *self)
{
    tw_link *link;
    int result = tw_accept(self->listener, &link, 0);
    if (result == 0) {
        size_t slot = self->accepted++ % CALLERS_MAX;
        tw_close(self->callers[slot]);
        self->callers[slot] = link;
        result = tw_watch(link, TW_READ, slot);
    }
    if (result < 0 && result != -EAGAIN)
        log_line("%s", error_text());
}

/* A probe has one message under way, so a caller whose ring is full is not one, and is dropped. */
static void answer_caller(tw_link **link)
{
    tw_msg message;
    int result = tw_recv(*link, &message, 0);
    if (result == -EAGAIN || (result == 0 && tw_send(*link, message.data, message.len, 0) == 0))
        return;
    tw_close(*link);
    *link = NULL;
}

static int answer_all(tw_ctx *ctx, const char *url)
{
    responder self = {0};
    int64_t port = 0;
    TRY(tw_listen(ctx, url, &self.listener));
    TRY(tw_watch(self.listener, TW_READ, CALLERS_MAX));
    if (tw_stat(self.listener, "port", &port) == 0 && port)
        log_line("answering probes on port %lld", (long long)port);
    else
        log_line("answering probes");
    for (;;) {
        tw_event event;
        int count = tw_poll(ctx, &event, 1, -1);
        TRY(count);
        if (count && event.tag == CALLERS_MAX)
            accept_caller(&self);
        else if (count)
            answer_caller(&self.callers[event.tag]);
    }
}

int probe_serve(const char *url)
{
    tw_ctx *ctx;
    TRY(tw_open("max_msg=1K&linger=0", &ctx));
    int result = answer_all(ctx, url);
    tw_destroy(ctx);
    return result;
}
