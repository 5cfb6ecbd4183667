#include "bench/failover_etcd.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/address.h"
#include "base/child.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/file.h"
#include "bus/bus.h"

enum { URL_SIZE = sizeof((private_etcd *)0)->url };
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

/* It gets none of our environment but PATH, so that no ETCD_ or proxy setting reaches it. */
static pid_t start_etcd(const private_etcd *self, const char *peer_url)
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
    const char *words[2 * COUNT_OF(arguments)];
    memcpy(words, arguments, sizeof words);
    int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
    if (nowhere < 0)
        return error_errno("/dev/null");
    pid_t pid = child_start(&(child_program){
        .words = words, .drops_environment = true, .has_own_group = true, .output = nowhere, .errors = nowhere});
    close(nowhere);
    return pid == -ENOENT
               ? error_set(pid, "etcd is not in PATH (Debian's package is etcd-server): install it, or give --etcd")
               : pid;
}

static int await_first_swap(private_etcd *self)
{
    int64_t deadline_ns = clock_now_ns() + START_PATIENCE_NS, swap_ns;
    for (int result; (result = bus_time_swap(&(bus_membership){.etcd_endpoints = self->url}, 1, &swap_ns));) {
        if (waitpid(self->pid, NULL, WNOHANG) == self->pid) {
            self->pid = 0;
            return error_set(-ECHILD, "etcd ended as it started: give --etcd to use one that is running");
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
    pid_t pid = start_etcd(self, peer_url);
    TRY(pid);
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
    child_kill(&self->pid);
    if (self->folder[0])
        folder_remove(self->folder);
    *self = (private_etcd){0};
}
