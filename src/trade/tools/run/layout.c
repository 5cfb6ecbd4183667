/* Makes a cluster for this machine: its processes, their cores, the URLs between them, keys and accounts. */
#include <arpa/inet.h>
#include <fcntl.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <sched.h>
#include <signal.h>
#include <sodium.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "base/address.h"
#include "base/child.h"
#include "base/cpu.h"
#include "base/error.h"
#include "base/file.h"
#include "base/number.h"
#include "tickwire/msg.h"
#include "trade/cluster/random_hex.h"
#include "trade/tools/broker/setup.h"
#include "trade/tools/run/taps.h"

enum { STARTING_CASH = 5000000 };

/* After the first failure every step does nothing, so that the layout reads as a plain list. */
typedef struct {
    run_plan *plan;
    const run_request *request;
    section *current;
    int result;
    const char *scheme;
    char host[128], tag[RANDOM_HEX_SIZE];
    int cores[CPU_SETSIZE], core_count;
    unsigned exchange_port, ports_given, tap_count;
    bool has_taps;
} builder;

PRINTF_LIKE(3, 4) static void add(builder *self, section_kind kind, const char *format, ...)
{
    char name[BUS_NAME_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(name, sizeof name, format, arguments);
    va_end(arguments);
    if (self->result == 0)
        self->result = cluster_add(&self->plan->layout, kind, name, &self->current);
}

static void set_text(builder *self, const char *key, const char *value)
{
    if (self->result == 0 && value)
        self->result = cluster_set(&self->plan->layout, self->current, key, value, self->plan->dir);
}

/* A mistake is laid at the option that the user typed, and not at the key that it became. */
static void set_from_option(builder *self, const char *key, const char *option, const char *value)
{
    int before = self->result;
    set_text(self, key, value);
    if (self->result != before)
        error_write("--%s%s", option, error_text() + strlen(key));
}

PRINTF_LIKE(3, 4) static void set(builder *self, const char *key, const char *format, ...)
{
    char value[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(value, sizeof value, format, arguments);
    va_end(arguments);
    set_text(self, key, value);
}

static int reserve_address(builder *self, socket_address *out)
{
    if (self->plan->port_count == PLAN_PORTS_MAX)
        return error_set(-EMFILE, "a run has at most %d ports", PLAN_PORTS_MAX);
    bool is_here = inet_pton(AF_INET, self->host, &(struct in_addr){0}) == 1 && self->current->kind != SECTION_EXCHANGE;
    TRY(address_resolve_host(is_here ? self->host : "127.0.0.1", out));
    int fd = address_reserve(out);
    TRY(fd);
    self->plan->ports[self->plan->port_count++] = fd;
    return 0;
}

static unsigned reserve_port(builder *self)
{
    socket_address address = {0};
    if (self->result == 0)
        self->result = reserve_address(self, &address);
    return address_port(&address.storage);
}

static unsigned take_port(builder *self)
{
    return self->request->first_port ? self->request->first_port + self->ports_given++ : reserve_port(self);
}

static bool spans_hosts(const builder *self)
{
    return self->request->hosts.count > 1;
}

/* The sections that follow are on this replica's host. */
static void move_to_host(builder *self, unsigned replica)
{
    if (replica < self->request->hosts.count)
        snprintf(self->host, sizeof self->host, "%s", self->request->hosts.items[replica]);
}

static void set_host_and_port(builder *self, const char *key, const char *scheme, const char *host, unsigned port)
{
    set(self, key, "%s%s%s", scheme, scheme[0] ? "://" : "", address_join(host, port).text);
}

static void set_shm(builder *self, const char *key)
{
    if (self->result == 0)
        set(self, key, "shm://%.8s-%s-%s", self->tag, self->current->name, key);
}

static void set_link(builder *self, const char *key)
{
    if (strcmp(self->scheme, "shm") == 0)
        set_shm(self, key);
    else if (self->result == 0)
        set_host_and_port(self, key, self->scheme, self->host, take_port(self));
}

static int listen_once(const char *host)
{
    char url[sizeof "rdma://" + sizeof(address_text)];
    snprintf(url, sizeof url, "rdma://%s", address_join(host, 0).text);
    tw_ctx *ctx;
    tw_link *listener;
    TRY(tw_open(NULL, &ctx));
    int result = tw_listen(ctx, url, &listener);
    tw_destroy(ctx);
    return result;
}

/* In a child, since a process that has opened an RDMA device can fork no role that uses one (see nursery.h). */
static int try_rdma_address(const char *host)
{
    int ends[2];
    char refusal[512] = "";
    if (pipe2(ends, O_CLOEXEC) != 0)
        return error_errno("cannot try RDMA on %s", host);
    pid_t pid = child_fork("a trial of RDMA", SIGKILL);
    if (pid == 0)
        _exit(listen_once(host) < 0 && write(ends[1], error_text(), strlen(error_text())) != 0);
    int result = MIN(pid, 0);
    close(ends[1]);
    if (read(ends[0], refusal, sizeof refusal - 1) > 0)
        result = error_set(-ENODEV, "%s", refusal);
    close(ends[0]);
    if (pid > 0)
        child_wait(pid);
    return result;
}

/* Takes the first address of this host that belongs to an RDMA device. */
static int find_rdma_address(builder *self)
{
    struct ifaddrs *all;
    if (getifaddrs(&all) != 0)
        return error_errno("cannot list this host's addresses");
    int result = error_set(-ENODEV, "this host has no RDMA device with an IPv4 address");
    for (const struct ifaddrs *each = all; each && result < 0; each = each->ifa_next)
        if (each->ifa_addr && each->ifa_addr->sa_family == AF_INET && !(each->ifa_flags & IFF_LOOPBACK) &&
            inet_ntop(AF_INET, &((const struct sockaddr_in *)(const void *)each->ifa_addr)->sin_addr, self->host,
                      sizeof self->host))
            result = try_rdma_address(self->host);
    freeifaddrs(all);
    return result;
}

static int choose_transport(builder *self)
{
    static const char *const schemes[] = {"shm", "tcp", "rdma"};
    const run_request *request = self->request;
    for (size_t i = 0; i < COUNT_OF(schemes); i++)
        if (strcasecmp(request->transport ? request->transport : "shm", schemes[i]) == 0)
            self->scheme = schemes[i];
    if (!self->scheme)
        return error_set(-EINVAL, "--transport: '%s' is not shm, rdma or tcp", request->transport);
    bool uses_address = request->address && strcmp(self->scheme, "shm") != 0;
    snprintf(self->host, sizeof self->host, "%s", uses_address ? request->address : "127.0.0.1");
    if (request->hosts.count > 0 && strcmp(self->scheme, "shm") == 0)
        return error_set(-EINVAL, "--host needs --transport tcp or rdma, since shm has no addresses");
    if (strcmp(self->scheme, "rdma") != 0 || request->hosts.count > 0)
        return 0;
    return request->address ? try_rdma_address(self->host) : find_rdma_address(self);
}

static void write_private(builder *self, const char *key, const char *name, const char *text)
{
    char path[PATH_MAX];
    if (self->result == 0 && (self->result = path_format(path, "%s/%s", self->plan->dir, name)) == 0)
        self->result = file_create(path, text, strlen(text), 0600);
    set_text(self, key, name);
}

/* The secrets are for strategies, and have nothing to do with the broker's passwords. */
static void add_brokers_files(builder *self, const broker_setup *broker)
{
    char key[RANDOM_HEX_SIZE], cash[DECIMAL_TEXT_MAX], *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    for (size_t i = 0; out && i < broker->books.account_count; i++) {
        const broker_account *login = &broker->books.accounts[i];
        fputs(i ? "" : "id,cash,secret,owner\n", out);
        /* The exchange sees one client in the accounts of a login, so they are checked together. */
        for (size_t member = 0; member < login->member_count; member++) {
            random_hex(key);
            fprintf(out, "%s,%s,%s,%s\n", login->members[member],
                    decimal_format(cash, broker_opening_cash(login, member), 2, 2), key,
                    login->member_count > 1 ? login->id : "");
        }
    }
    if ((!out || fclose(out) != 0) && self->result == 0)
        self->result = error_errno("cannot list the accounts");
    write_private(self, "accounts", "accounts.csv", text ? text : "");
    free(text);
    set_text(self, "instruments", "instruments.csv");
    set_text(self, "positions", broker->has_positions ? "positions.csv" : NULL);
    set_text(self, "rates", broker->has_rates ? BROKER_RATES_FILE : NULL);
}

static void add_settings(builder *self, unsigned partitions)
{
    char key[RANDOM_HEX_SIZE], accounts[64 * 80] = "id,cash,secret,partition\n";
    add(self, SECTION_CLUSTER, "cluster");
    set(self, "name", self->request->first_port ? "desk-%.8s" : "run-%.8s", self->tag);
    set_text(self, "dir", self->request->journal_dir ? self->request->journal_dir : self->plan->dir);
    random_hex(key);
    write_private(self, "key_file", "cluster.key", key);
    random_hex(key);
    write_private(self, "admin_key_file", "admin.key", key);
    for (unsigned i = 0; i < partitions; i++) {
        size_t used = strlen(accounts);
        random_hex(key);
        snprintf(accounts + used, sizeof accounts - used, "A%u,%d,%s,%u\n", i + 1, STARTING_CASH, key, i);
    }
    if (self->request->broker)
        add_brokers_files(self, self->request->broker);
    else
        write_private(self, "accounts", "accounts.csv", accounts);
    set_text(self, "clock", self->request->is_paper || self->request->broker ? "wall" : NULL);
    set_from_option(self, "etcd", "etcd", self->request->etcd);
}

/* `rank` counts down from the last core, since the first is where interrupts and other programs gather. */
static void pin(builder *self, int rank, bool is_shared)
{
    if (rank != UNSET && self->core_count > 1)
        set(self, "cpu", "%d", self->cores[self->core_count - 1 - MIN(rank, self->core_count - 1)]);
    if (is_shared)
        set_text(self, "spin", "0");
    set_from_option(self, "wait", "wait", self->request->wait);
}

/* With no `process` to share, the role has its own, so that it can fail alone. */
static void add_role(builder *self, section_kind kind, const char *process, const char *name)
{
    if (!process || !cluster_find(&self->plan->layout, SECTION_PROCESS, process)) {
        add(self, SECTION_PROCESS, "%s", process ? process : name);
        pin(self, UNSET, !spans_hosts(self));
        if (spans_hosts(self) && strcmp(self->host, self->request->hosts.items[0]) != 0)
            set(self, "launcher", "ssh %s", self->host);
    }
    add(self, kind, "%s", name);
    set_text(self, "process", process ? process : name);
}

/* On a host of its own, a replica shares a process with its front and its gateway, which saves an order two hops. */
static void add_replicas_role(builder *self, section_kind kind, const char *process, const char *name, unsigned replica)
{
    char engine[BUS_NAME_MAX];
    snprintf(engine, sizeof engine, "engine-%c", 'a' + replica);
    move_to_host(self, replica);
    add_role(self, kind, spans_hosts(self) && self->request->partitions <= 1 ? engine : process, name);
}

/* For the gateway that has just been added. */
static void add_trigger(builder *self)
{
    char tap[NET_NAME_SIZE];
    set_from_option(self, "trigger", "trigger", self->request->trigger);
    if (self->result < 0 || !self->has_taps)
        return;
    self->current = cluster_find(&self->plan->layout, SECTION_PROCESS, self->current->process);
    if (section_has(self->current, "network") || (self->result = taps_add(self->tap_count++, tap)) < 0)
        return;
    set_text(self, "network", "tap");
    set_text(self, "interface", tap);
}

static void add_platform(builder *self, const char *process, unsigned partitions, unsigned replicas)
{
    unsigned standbys = MIN(replicas, 2);
    char name[BUS_NAME_MAX];
    for (unsigned i = 0; i < standbys; i++) {
        snprintf(name, sizeof name, standbys > 1 ? "front-%c" : "front", 'a' + i);
        add_replicas_role(self, SECTION_FRONT, process, name, i);
        set_link(self, "listen");
    }
    for (unsigned partition = 0; partition < partitions; partition++) {
        for (unsigned i = 0; i < replicas; i++) {
            snprintf(name, sizeof name, replicas > 1 ? "core%u-%c" : "core%u", partition, 'a' + i);
            add_replicas_role(self, SECTION_CORE, process, name, i);
            set(self, "partition", "%u", partition);
            set_link(self, "listen");
            if (spans_hosts(self))
                set_host_and_port(self, "admin", "tcp", self->host, take_port(self));
            else
                set_shm(self, "admin");
            if (replicas > 1)
                set_link(self, "replicate");
        }
        for (unsigned i = 0; i < standbys; i++) {
            snprintf(name, sizeof name, standbys > 1 ? "gateway%u-%c" : "gateway%u", partition, 'a' + i);
            add_replicas_role(self, SECTION_GATEWAY, process, name, i);
            set(self, "partition", "%u", partition);
            add_trigger(self);
        }
    }
}

/* A gateway on another host must reach it too. */
static void set_simulator_address(builder *self, const char *key)
{
    set_host_and_port(self, key, "",
                      spans_hosts(self) ? self->request->hosts.items[0]
                      : self->has_taps  ? TAPS_KERNEL_ADDRESS
                                        : "127.0.0.1",
                      self->exchange_port);
}

static void set_ctp(builder *self, const broker_setup *broker, const char *address, const char *library)
{
    set_text(self, "plugin", "ctp");
    set_text(self, "address", address);
    set_text(self, "library", library);
    set_text(self, "logins", broker->logins);
    set_text(self, "plugin_options", broker->request.options);
}

static void add_broker(builder *self, const broker_setup *broker)
{
    add(self, SECTION_SOURCE, broker->request.market_front ? "broker" : "ticks");
    if (broker->request.market_front)
        set_ctp(self, broker, broker->request.market_front, broker->market_library);
    else
        set_text(self, "pipe", "ticks.pipe");
    add(self, SECTION_VENUE, "broker");
    set_text(self, "protocol", "plugin");
    set_ctp(self, broker, broker->request.front, broker->library);
    set_text(self, "contracts", broker->request.contracts ? broker->request.contracts : "all");
}

static void add_market(builder *self, const char *process)
{
    add_role(self, SECTION_FEED, process, "feed");
    if (self->request->feed)
        set_from_option(self, "publish", "feed", self->request->feed);
    else
        set_shm(self, "publish");
    if (self->request->broker) {
        add_broker(self, self->request->broker);
        return;
    }
    if (self->request->is_paper) {
        add(self, SECTION_SOURCE, "ticks");
        set_text(self, "pipe", "ticks.pipe");
    } else {
        set_shm(self, "control");
    }

    add_role(self, SECTION_EXCHANGE, process, "exchange");
    self->exchange_port = self->result == 0 ? take_port(self) : 0;
    set_simulator_address(self, "listen");
    set_shm(self, "control");
    set_from_option(self, "disorder", "disorder", self->request->disorder);
    set_from_option(self, "nonsense", "nonsense", self->request->nonsense);
}

static void add_strategy(builder *self, const char *name, bool is_apart, int rank, bool is_alone)
{
    if (is_apart) {
        add(self, SECTION_PROCESS, "%s", name);
        pin(self, rank, self->core_count < 3 || !is_alone || rank == UNSET);
    }
    add_role(self, SECTION_STRATEGY, is_apart ? name : "market", name);
}

/* The engine has a core to itself, then the strategy if there are three. The market takes what is left. */
static void add_engine_and_market(builder *self, unsigned partitions, unsigned replicas, bool strategy_is_apart)
{
    bool is_spread = replicas > 1;
    const char *engine = is_spread ? NULL : self->core_count > 1 ? "engine" : "market";
    if (engine && self->core_count > 1) {
        add(self, SECTION_PROCESS, "engine");
        pin(self, 0, false);
    }
    add(self, SECTION_PROCESS, "market");
    pin(self, is_spread ? UNSET : 2, is_spread || (strategy_is_apart && self->core_count < 3));
    add_platform(self, engine, partitions, replicas);
    add_market(self, "market");
}

static int start_building(builder *self)
{
    if (sodium_init() < 0)
        return error_set(-EIO, "libsodium cannot start");
    random_hex(self->tag);
    self->core_count = cpu_allowed(self->cores, CPU_SETSIZE);
    return self->core_count < 0 ? self->core_count : choose_transport(self);
}

int plan_make_layout(run_plan *plan, const run_request *request)
{
    builder self = {.plan = plan, .request = request};
    unsigned partitions = MAX(request->partitions, 1), replicas = MAX(request->replicas, 1);
    self.has_taps = request->trigger && strcasecmp(request->trigger, "rtl") == 0;
    TRY(self.has_taps ? taps_begin(request) : 0);
    TRY(start_building(&self));
    bool strategy_is_apart = request->strategy || (self.core_count > 2 && replicas == 1);
    add_settings(&self, partitions);
    add_engine_and_market(&self, partitions, replicas, strategy_is_apart);
    /* The built-in quoter must never trade with real money. */
    if (request->broker && !request->strategy)
        return self.result;
    if (!request->broker) {
        add(&self, SECTION_VENUE, "simulator");
        set_simulator_address(&self, "address");
    }
    for (unsigned i = 0; i < partitions; i++) {
        char name[BUS_NAME_MAX];
        snprintf(name, sizeof name, partitions > 1 ? "strategy%u" : "strategy", i);
        add_strategy(&self, name, strategy_is_apart, replicas > 1 ? UNSET : 1, partitions == 1);
        if (request->broker)
            set_text(&self, "account", request->broker->books.accounts[0].id);
        else
            set(&self, "account", "A%u", i + 1);
        set_from_option(&self, "command", "strategy", request->strategy);
        set_text(&self, "arms", request->trigger && !request->strategy ? "yes" : NULL);
    }
    return self.result;
}

/* The texts stay the original's, which must outlive the copy. */
static void copy_keys(builder *self, section *to, const section *from, const char *const *keys)
{
    for (; *keys && self->result == 0 && from; keys++)
        section_copy_key(to, from, *keys);
}

int plan_make_twin_layout(run_plan *plan, const cluster *original)
{
    static const char *const of_cluster[] = {
        "accounts", "instruments", "instrument_columns", "positions",       "holidays",   "rules",
        "clock",    "order_age",   "max_accounts",       "max_instruments", "max_orders", NULL};
    static const char *const of_feed[] = {"ticks", "columns", "date", "limit", "seed", NULL};
    static const char *const of_exchange[] = {"queue", "seed", "disorder", "nonsense", NULL};
    static const char *const of_venue[] = {"exchanges", "partition", "sender",      "target",
                                           "pace",      "order_age", "reset_daily", NULL};
    static const char *const of_strategy[] = {"account", "command", "plugin", "plugin_options", "arms", NULL};
    builder self = {.plan = plan, .request = &(run_request){0}};
    TRY(start_building(&self));
    bool any_command = false;
    FOR_EACH_OF (strategy_section, each, original)
        any_command |= each->command != NULL;

    add_settings(&self, 1);
    copy_keys(&self, self.current, &original->settings->head, of_cluster);
    add_engine_and_market(&self, original->partitions, 1, any_command);
    copy_keys(&self, cluster_next(&plan->layout, SECTION_FEED, NULL), cluster_next(original, SECTION_FEED, NULL),
              of_feed);
    copy_keys(&self, self.current, cluster_next(original, SECTION_EXCHANGE, NULL), of_exchange);
    FOR_EACH_SECTION (each, original, SECTION_VENUE) {
        add(&self, SECTION_VENUE, "%s", each->name);
        copy_keys(&self, self.current, each, of_venue);
        set_simulator_address(&self, "address");
    }
    unsigned count = 0;
    FOR_EACH_OF (strategy_section, each, original) {
        char name[BUS_NAME_MAX];
        snprintf(name, sizeof name, "strategy%u", count++);
        add_strategy(&self, name, each->command, 1, false);
        copy_keys(&self, self.current, &each->head, of_strategy);
    }
    return self.result;
}
