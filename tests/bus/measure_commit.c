/*
 * A replicated commit between two pinned members on shm, beside a plain link round trip. The cores of a shared machine
 * drift between near and far, so the two take turns in short rounds, and the result is the median of the rounds'
 * ratios.
 */
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <tickwire/msg.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/cpu.h"
#include "base/error.h"
#include "base/file.h"
#include "bus/bus.h"

enum { ROUNDS = 101, SAMPLES = 2001 };
enum { PING, POLL_BUS, QUIT };

static tw_ctx *ctx;
static tw_link *side_link;
static bus *member;
static uint64_t applied;

static void count_record(void *context, const bus_record *record)
{
    (void)context;
    applied += record->type != BUS_TYPE_EPOCH;
}

static int open_member(const char *dir, pid_t run, const char *node, int core)
{
    char folder[PATH_MAX], file[PATH_MAX], url[PATH_MAX];
    TRY(path_format(folder, "%s/%s", dir, node));
    TRY(path_format(file, "%s/membership", dir));
    TRY(path_format(url, "shm://measure-commit-%d", run));
    TRY(cpu_pin(core));
    TRY(tw_open("wait=spin", &ctx));
    bus_config config = {.node = node,
                         .members = {{"a", url}, {"b", url}},
                         .member_count = 2,
                         .min_insync = 2,
                         .ctx = ctx,
                         .folder = folder,
                         .membership.file = file,
                         .failure_timeout_ns = 5 * NS_PER_S,
                         .app.apply = count_record};
    TRY(bus_open(&config, &member));
    TRY(path_format(url, "shm://measure-link-%d", run));
    if (*node == 'b')
        return tw_connect(ctx, url, &side_link);
    tw_link *listener;
    TRY(tw_listen(ctx, url, &listener));
    while (tw_accept(listener, &side_link, 0) < 0)
        bus_poll(member, clock_now_ns());
    return 0;
}

static void send_order(uint64_t order)
{
    uint64_t message[4] = {order};
    while (tw_send(side_link, message, sizeof message, 0) == -EAGAIN)
        continue;
}

/* Like a real loop, it reads the clock less often than it polls. */
static void serve(void)
{
    int64_t now_ns = 0;
    for (uint64_t order = POLL_BUS, turn = 0; order != QUIT; turn++) {
        if (order == POLL_BUS && turn % 256 != 0) {
            bus_poll(member, now_ns);
            continue;
        }
        tw_msg message;
        int result = tw_recv(side_link, &message, 0);
        if (result != -EAGAIN)
            order = result == 0 ? *(const uint64_t *)message.data : QUIT;
        if (result == 0 && order == PING)
            send_order(PING);
        if (order == POLL_BUS)
            now_ns = clock_now_ns();
    }
}

static void round_trip(int64_t now_ns)
{
    (void)now_ns;
    tw_msg message;
    send_order(PING);
    while (tw_recv(side_link, &message, 0) == -EAGAIN)
        continue;
}

static void commit(int64_t now_ns)
{
    static const uint64_t data[4];
    uint64_t number = applied + 1;
    if (bus_submit(member, 1, number, 1, 1, data, sizeof data, now_ns) < 0)
        abort();
    while (applied < number)
        bus_poll(member, now_ns);
}

static int compare(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median(double *values, size_t count)
{
    qsort(values, count, sizeof *values, compare);
    return values[count / 2];
}

static double median_cycles(void (*step)(int64_t now_ns))
{
    static double samples[SAMPLES];
    int64_t now_ns = clock_now_ns();
    for (size_t at = 0; at < SAMPLES; at++) {
        uint64_t start = clock_cycles_after_loads();
        step(now_ns);
        samples[at] = (double)(clock_cycles_after_loads() - start);
    }
    return median(samples, SAMPLES);
}

static void drive(void)
{
    double links[ROUNDS], commits[ROUNDS], ratios[ROUNDS], ns_per_cycle = clock_ns_per_cycle();
    while (!bus_ready(member))
        bus_poll(member, clock_now_ns());
    for (size_t round = 0; round < ROUNDS; round++) {
        links[round] = median_cycles(round_trip) * ns_per_cycle;
        send_order(POLL_BUS);
        commits[round] = median_cycles(commit) * ns_per_cycle;
        ratios[round] = commits[round] / links[round];
    }
    send_order(QUIT);
    printf("{\"link_round_trip_ns\": %.0f, \"commit_ns\": %.0f, \"ratio\": %.2f}\n", median(links, ROUNDS),
           median(commits, ROUNDS), median(ratios, ROUNDS));
}

int main(void)
{
    char dir[PATH_MAX];
    int cores[2];
    pid_t run = getpid();
    int result = cpu_allowed(cores, 2) == 2 ? folder_create_temporary(dir, "tickwire-commit")
                                            : error_set(-EINVAL, "this needs two cores");
    pid_t child = result == 0 ? fork() : -1;
    if (child >= 0)
        result = open_member(dir, run, child ? "a" : "b", cores[child == 0]);
    if (child >= 0 && result == 0)
        (child ? drive : serve)();
    if (result < 0)
        fprintf(stderr, "%s\n", error_text());
    bus_close(member);
    tw_destroy(ctx);
    if (child > 0) {
        waitpid(child, NULL, 0);
        folder_remove(dir);
    }
    return result < 0;
}
