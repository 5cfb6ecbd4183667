#include "bench/failover_etcd.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/address.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/file.h"
#include "bus/bus.h"

enum { STATUS_NOT_FOUND = 127, URL_SIZE = sizeof((private_etcd *)0)->url };
#define START_PATIENCE_NS (60 * NS_PER_S)

/* Returns a socket that keeps the port from everybody who does not ask for it by number. */
static int reserve_url(char url[URL_SIZE])
{
    socket_address address;
    TRY(address_resolve("127.0.0.1:0", &address));
    int fd = address_reserve(&address);
    snprintf(url, URL_SIZE, "http://127.0.0.1:%u", address_port(&address.storage));
    return fd < 0 ? error_wrap(fd, "a port for etcd") : fd;
}

/* The environment is empty, so that no ETCD_ or proxy setting reaches it. */
_Noreturn static void become_etcd(const private_etcd *self, const char *peer_url, pid_t parent)
{
    char members[URL_SIZE + sizeof "default="];
    snprintf(members, sizeof members, "default=%s", peer_url);
    const char *arguments[][2] = {
        {"etcd", "--logger=zap"},
        {"--data-dir", self->folder},
        {"--listen-client-urls", self->url},
        {"--advertise-client-urls", self->url},
        {"--listen-peer-urls", peer_url},
        {"--initial-advertise-peer-urls", peer_url},
        {"--initial-cluster", members},
        {NULL, NULL},
    };
    char *words[2 * COUNT_OF(arguments)];
    memcpy(words, arguments, sizeof words);
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
    if (getppid() == parent && nowhere >= 0 && dup2(nowhere, STDOUT_FILENO) >= 0 && dup2(nowhere, STDERR_FILENO) >= 0)
        execvpe(words[0], words, (char *[]){NULL});
    _exit(STATUS_NOT_FOUND);
}

static int await_first_swap(private_etcd *self)
{
    int64_t deadline_ns = clock_now_ns() + START_PATIENCE_NS, swap_ns;
    for (int result, status; (result = bus_time_swap(&(bus_membership){.etcd_endpoints = self->url}, 1, &swap_ns));) {
        if (waitpid(self->pid, &status, WNOHANG) == self->pid) {
            self->pid = 0;
            bool is_missing = WIFEXITED(status) && WEXITSTATUS(status) == STATUS_NOT_FOUND;
            return error_set(-ENOENT, "etcd %s (Debian's package is etcd-server): install it, or give --etcd",
                             is_missing ? "is not in PATH" : "ended as it started");
        }
        if (clock_now_ns() > deadline_ns)
            return error_wrap(result, "etcd has not started in a minute");
        clock_sleep_ns(20 * NS_PER_MS);
    }
    return 0;
}

static int launch(private_etcd *self, const char *peer_url)
{
    TRY(folder_create_temporary(self->folder, "tickwire-etcd"));
    pid_t parent = getpid(), pid = fork();
    if (pid == 0)
        become_etcd(self, peer_url, parent);
    if (pid < 0)
        return error_errno("cannot start etcd");
    self->pid = pid;
    return await_first_swap(self);
}

int private_etcd_start(private_etcd *self)
{
    char peer_url[URL_SIZE];
    int client = reserve_url(self->url);
    TRY(client);
    int peer = reserve_url(peer_url), result = peer < 0 ? peer : launch(self, peer_url);
    close(client);
    if (peer >= 0)
        close(peer);
    return result;
}

void private_etcd_stop(private_etcd *self)
{
    if (self->pid) {
        kill(self->pid, SIGKILL);
        waitpid(self->pid, NULL, 0);
    }
    if (self->folder[0])
        folder_remove(self->folder);
    *self = (private_etcd){0};
}
