/* Runs one partition and two in turn, each in a process that is pinned to its core, and compares their rates. */
#include "bench/partitions.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/cpu.h"
#include "base/error.h"
#include "base/file.h"

/* A child sends one when it is ready, and one when it has finished. The parent answers each with a byte. */
typedef struct {
    int result;
    int64_t now_ns;
    char text[512];
} child_news;

typedef struct {
    pid_t pid;
    int fd;
    char folder[PATH_MAX];
} child;

static bool tell_parent(int fd, int result)
{
    child_news news = {.result = result, .now_ns = clock_now_ns()};
    char go;
    snprintf(news.text, sizeof news.text, "%s", result < 0 ? error_text() : "");
    return send(fd, &news, sizeof news, MSG_NOSIGNAL) > 0 && recv(fd, &go, 1, 0) == 1 && result == 0;
}

/* It outlives an interrupted parent for just long enough to remove its files, which are in memory. */
static void run_child(const partitions_bench *bench, const char *folder, uint32_t index, int core, int fd)
{
    partitions_load *load = NULL;
    signal(SIGINT, SIG_IGN);
    int result = cpu_pin(core);
    if (result == 0)
        result = partitions_load_open(folder, index, core, &load);
    if (tell_parent(fd, result))
        tell_parent(fd, partitions_load_run(load, bench->orders));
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
    self->pid = fork();
    if (self->pid == 0) {
        for (uint32_t i = 0; i <= index; i++)
            close(children[i].fd);
        run_child(bench, self->folder, index, core, fds[1]);
    }
    close(fds[1]);
    return self->pid < 0 ? error_errno("cannot start a partition") : 0;
}

/* Gives the time of the latest news. */
static int hear_all(const child *children, unsigned count, int64_t *last_ns)
{
    *last_ns = 0;
    for (unsigned i = 0; i < count; i++) {
        child_news news;
        if (recv(children[i].fd, &news, sizeof news, 0) != sizeof news)
            return error_set(-ECHILD, "partition %u died", i);
        if (news.result < 0)
            return error_set(news.result, "partition %u: %s", i, news.text);
        *last_ns = MAX(*last_ns, news.now_ns);
    }
    return 0;
}

/* The time runs from the common start until the slower partition has finished. */
static int time_children(const partitions_bench *bench, child *children, const int *cores, unsigned count,
                         double *per_s)
{
    int64_t end_ns;
    for (unsigned i = 0; i < count; i++)
        TRY(start_child(bench, children, i, cores[i]));
    TRY(hear_all(children, count, &end_ns));
    int64_t start_ns = clock_now_ns();
    for (unsigned i = 0; i < count; i++)
        send(children[i].fd, "", 1, MSG_NOSIGNAL);
    TRY(hear_all(children, count, &end_ns));
    *per_s = (double)bench->orders * count * NS_PER_S / (double)(end_ns - start_ns);
    return 0;
}

static int measure(const partitions_bench *bench, const int *cores, unsigned count, double *per_s)
{
    child children[2] = {{.fd = -1}, {.fd = -1}};
    int result = time_children(bench, children, cores, count, per_s);
    for (unsigned i = 0; i < count; i++) {
        if (children[i].fd >= 0)
            close(children[i].fd);
        if (children[i].pid > 0)
            waitpid(children[i].pid, NULL, 0);
    }
    return result;
}

static int by_value(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median_of(const double *values, int count)
{
    double sorted[PARTITIONS_ROUNDS_MAX];
    for (int i = 0; i < count; i++)
        sorted[i] = values[i];
    qsort(sorted, (size_t)count, sizeof *sorted, by_value);
    return (sorted[(count - 1) / 2] + sorted[count / 2]) / 2;
}

int partitions_bench_run(partitions_bench *self)
{
    double ratios[PARTITIONS_ROUNDS_MAX];
    if (cpu_allowed(self->cores, 2) < 2)
        return error_set(-ENOTSUP, "two partitions need two cores, and this process may use only one");
    for (int round = 0; round < self->rounds; round++) {
        /* The lone partition takes each core in turn, in case they differ. */
        TRY(measure(self, &self->cores[round % 2], 1, &self->one_per_s[round]));
        TRY(measure(self, self->cores, 2, &self->two_per_s[round]));
        ratios[round] = self->two_per_s[round] / self->one_per_s[round];
    }
    self->one_median_per_s = median_of(self->one_per_s, self->rounds);
    self->two_median_per_s = median_of(self->two_per_s, self->rounds);
    self->ratio = median_of(ratios, self->rounds);
    return 0;
}
