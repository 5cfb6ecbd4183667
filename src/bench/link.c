/* Sets up the two ends of the link benchmark, on one host or on two. */
#include "bench/link.h"

#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/child.h"
#include "base/cpu.h"
#include "base/error.h"
#include "base/log.h"
#include "base/text/json.h"

enum { URL_SIZE = 1024 };

/* The server gives the driver its port through a pipe, so that it needs no link before the fork. */
static int serve(const char *url, link_bench_end end, int port_pipe)
{
    tw_ctx *ctx;
    tw_link *listener;
    int64_t port = 0;
    TRY(tw_open(NULL, &ctx));
    int result = tw_listen(ctx, url, &listener);
    if (result == 0 && port_pipe >= 0 && (result = tw_stat(listener, "port", &port)) == 0 &&
        write(port_pipe, &port, sizeof port) != sizeof port)
        result = error_errno("cannot reach the benchmark's driver");
    if (result == 0 && (result = tw_accept(listener, &end.link, TW_WAIT)) == 0) {
        tw_close(listener);
        result = link_bench_serve(&end);
    }
    tw_destroy(ctx);
    return result;
}

static int drive(link_bench *self, const char *url, link_bench_end end)
{
    tw_ctx *ctx;
    TRY(tw_open(NULL, &ctx));
    int result = tw_connect(ctx, url, &end.link);
    if (result == 0)
        result = link_bench_drive(self, &end);
    tw_destroy(ctx);
    return result;
}

int link_bench_listen(const char *url)
{
    return serve(url, (link_bench_end){0}, -1);
}

int link_bench_connect(link_bench *self, const char *url)
{
    self->cores[0] = self->cores[1] = -1;
    return drive(self, url, (link_bench_end){0});
}

static const char *url_format(char url[URL_SIZE], const char *place, int64_t port, const char *query)
{
    if (strncmp(place, "shm:", 4) == 0)
        snprintf(url, URL_SIZE, "%s?%s", place, query);
    else
        snprintf(url, URL_SIZE, "%s:%d?%s", place, (int)port, query);
    return url;
}

static link_bench_end end_with_rings(char *rings, int side)
{
    return rings ? (link_bench_end){.out.memory = rings + side * PLAIN_RING_BYTES,
                                    .in.memory = rings + !side * PLAIN_RING_BYTES}
                 : (link_bench_end){0};
}

static int run_pair(link_bench *self, const char *place, const char *query, char *rings)
{
    char url[URL_SIZE];
    int ports[2];
    if (pipe(ports) != 0)
        return error_errno("cannot create a pipe");
    pid_t server = child_fork("the benchmark's other end", SIGKILL);
    TRY(server);
    if (server == 0) {
        bool failed = cpu_pin(self->cores[1]) < 0 ||
                      serve(url_format(url, place, 0, query), end_with_rings(rings, 1), ports[1]) < 0;
        if (failed)
            log_line("%s", error_text());
        _exit(failed);
    }
    int64_t port;
    close(ports[1]);
    int result = read(ports[0], &port, sizeof port) == sizeof port
                     ? cpu_pin(self->cores[0])
                     : error_set(-ECHILD, "the benchmark's other end did not start");
    close(ports[0]);
    if (result == 0)
        result = drive(self, url_format(url, place, port, query), end_with_rings(rings, 0));
    child_kill(&server);
    return result;
}

int link_bench_here(link_bench *self, const char *place, const char *query)
{
    int count = cpu_allowed(self->cores, 2);
    TRY(count);
    if (count < 2)
        return error_set(-EINVAL,
                         "two cores are needed, and only one is allowed; --listen and --connect need one each");
    char *rings = NULL;
    if (strncmp(place, "shm:", 4) == 0 &&
        (rings = mmap(NULL, 2 * PLAIN_RING_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS | MAP_POPULATE, -1,
                      0)) == MAP_FAILED)
        return error_errno("cannot map the plain ring");
    int result = run_pair(self, place, query, rings);
    if (rings)
        munmap(rings, 2 * PLAIN_RING_BYTES);
    return result;
}

static json_t *pair_json(link_bench_pair pair, int decimals, double scale)
{
    if (pair.p50 == 0)
        return json_null();
    return json_pack("{soso}", "p50", json_decimal((int64_t)(pair.p50 * scale + 0.5), decimals), "p99",
                     json_decimal((int64_t)(pair.p99 * scale + 0.5), decimals));
}

json_t *link_bench_rows_json(const link_bench *bench)
{
    json_t *rows = json_array();
    for (const link_bench_row *row = bench->rows; row < bench->rows + bench->row_count; row++)
        json_array_append_new(rows, json_pack("{sIsosososI}", "bytes", (json_int_t)row->size, "round_trip_ns",
                                              pair_json(row->link_ns, 0, 1), "plain_ring_ns",
                                              pair_json(row->ring_ns, 0, 1), "ratio", pair_json(row->ratio, 3, 1000),
                                              "messages_per_s", (json_int_t)row->messages_per_s));
    return rows;
}
