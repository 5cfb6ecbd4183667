/* Runs one partition and two in turn, each in a process that is pinned to its core, and compares their rates. */
#include "bench/partitions.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/child.h"
#include "base/clock.h"
#include "base/cpu.h"
#include "base/error.h"
#include "base/file.h"
#include "base/percentiles.h"

/* A child sends one when it is ready, and one when it has finished. The parent answers each with the time to stop at.
 */
typedef struct {
    int result;
    int64_t now_ns, cpu_ns, orders;
    char text[512];
} child_news;

typedef struct {
    pid_t pid;
    int fd;
    char folder[PATH_MAX];
} child;

static bool tell_parent(int fd, int result, int64_t orders, int64_t *until_ns)
{
    child_news news = {result, clock_now_ns(), clock_read_ns(CLOCK_PROCESS_CPUTIME_ID), orders, ""};
    snprintf(news.text, sizeof news.text, "%s", result < 0 ? error_text() : "");
    return send(fd, &news, sizeof news, MSG_NOSIGNAL) > 0 && recv(fd, until_ns, sizeof *until_ns, 0) > 0 && result == 0;
}

/* Ignores Ctrl-C, so that it can remove its files, which take up memory, once its parent has gone. */
static void run_child(const char *folder, uint32_t index, int core, int fd)
{
    partitions_load *load = NULL;
    signal(SIGINT, SIG_IGN);
    int result = cpu_pin(core);
    if (result == 0)
        result = partitions_load_open(folder, index, core, &load);
    int64_t orders = 0, until_ns;
    if (tell_parent(fd, result, orders, &until_ns)) {
        result = partitions_load_run(load, until_ns, &orders);
        tell_parent(fd, result, orders, &until_ns);
    }
    partitions_load_close(load);
    folder_remove(folder);
    _exit(0);
}

static int start_child(const partitions_bench *bench, child *children, uint32_t index, int core)
{
    child *self = &children[index];
    int fds[2];
    TRY(path_format(self->folder, "%s/tickwire-bench-XXXXXX", bench->parent));
    if (!mkdtemp(self->folder))
        return error_errno("cannot create a folder in %s", bench->parent);
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, fds) < 0)
        return error_errno("cannot create a socket");
    self->fd = fds[0];
    /* No signal ends it: it sees its socket close, and removes its folder first. */
    self->pid = child_fork("a partition", 0);
    if (self->pid == 0) {
        for (uint32_t i = 0; i <= index; i++)
            close(children[i].fd);
        run_child(self->folder, index, core, fds[1]);
    }
    close(fds[1]);
    return MIN(self->pid, 0);
}

/* Gives the latest time, and the sums of the rest. */
static int hear_all(const child *children, unsigned count, child_news *all)
{
    *all = (child_news){0};
    for (unsigned i = 0; i < count; i++) {
        child_news news;
        if (recv(children[i].fd, &news, sizeof news, 0) != sizeof news)
            return error_set(-ECHILD, "partition %u died", i);
        if (news.result < 0)
            return error_set(news.result, "partition %u: %s", i, news.text);
        all->now_ns = MAX(all->now_ns, news.now_ns);
        all->cpu_ns += news.cpu_ns;
        all->orders += news.orders;
    }
    return 0;
}

/* The partitions start together and stop together, so none is ever measured alone. */
static int time_children(const partitions_bench *bench, child *children, const int *cores, unsigned count,
                         double *per_s, double *cpu_share)
{
    child_news before, after;
    for (unsigned i = 0; i < count; i++)
        TRY(start_child(bench, children, i, cores[i]));
    TRY(hear_all(children, count, &before));
    int64_t start_ns = clock_now_ns(), until_ns = start_ns + bench->duration_ns;
    for (unsigned i = 0; i < count; i++)
        send(children[i].fd, &until_ns, sizeof until_ns, MSG_NOSIGNAL);
    TRY(hear_all(children, count, &after));
    double elapsed_ns = (double)(after.now_ns - start_ns);
    *per_s = (double)after.orders * NS_PER_S / elapsed_ns;
    *cpu_share = (double)(after.cpu_ns - before.cpu_ns) / elapsed_ns / count;
    return 0;
}

static int measure(const partitions_bench *bench, const int *cores, unsigned count, double *per_s, double *cpu_share)
{
    child children[2] = {{.fd = -1}, {.fd = -1}};
    int result = time_children(bench, children, cores, count, per_s, cpu_share);
    for (unsigned i = 0; i < count; i++) {
        if (children[i].fd >= 0)
            close(children[i].fd);
        if (children[i].pid > 0)
            child_wait(children[i].pid);
    }
    return result;
}

/* Leaves the rounds in their order, in which they are reported. */
static double median_of(const double *rounds, int count)
{
    double sorted[PARTITIONS_ROUNDS_MAX];
    memcpy(sorted, rounds, (size_t)count * sizeof *rounds);
    return samples_median(sorted, (size_t)count);
}

int partitions_bench_run(partitions_bench *self)
{
    double ratios[PARTITIONS_ROUNDS_MAX], shares[PARTITIONS_ROUNDS_MAX], lone_share;
    if (cpu_allowed(self->cores, 2) < 2)
        return error_set(-ENOTSUP, "two partitions need two cores, and this process may use only one");
    for (int round = 0; round < self->rounds; round++) {
        /* The lone partition takes each core in turn, in case they differ. */
        TRY(measure(self, &self->cores[round % 2], 1, &self->one_per_s[round], &lone_share));
        TRY(measure(self, self->cores, 2, &self->two_per_s[round], &shares[round]));
        ratios[round] = self->two_per_s[round] / self->one_per_s[round];
    }
    self->one_median_per_s = median_of(self->one_per_s, self->rounds);
    self->two_median_per_s = median_of(self->two_per_s, self->rounds);
    self->cpu_share = median_of(shares, self->rounds);
    self->ratio = median_of(ratios, self->rounds);
    return 0;
}
