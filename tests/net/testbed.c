#include "testbed.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"

enum { CLOCK_SPEED = 10, SKIPPED = 77 };

net_stack *bed_stack;
net_config bed_config;
static int namespaces[3];
static int64_t opened_ns;

static void enter(place where)
{
    assert_int_equal(setns(namespaces[where], CLONE_NEWNET), 0);
}

bool bed_try(place where, const char *command)
{
    enter(where);
    int status = system(command);
    enter(NEAR);
    return status == 0;
}

static void skip_all(const char *why)
{
    printf("Skipped: %s\n", why);
    exit(SKIPPED);
}

static void build(bool has_tap)
{
    char command[1024];
    snprintf(command, sizeof command,
             "ip link add to-near type veth peer name %s netns /proc/%d/fd/%d && "
             "ip link add to-far type veth peer name far netns /proc/%d/fd/%d && "
             "ip address add " ROUTER_IP "/24 dev to-near && ip address add 10.88.2.1/24 dev to-far && "
             "ip link set to-near up && ip link set to-far up && ethtool -K to-near tx off >/dev/null && "
             "ip route add 239.0.0.0/8 dev to-near && echo 1 >/proc/sys/net/ipv4/ip_forward",
             has_tap ? "card" : "near", getpid(), namespaces[NEAR], getpid(), namespaces[FAR]);
    bed_run(ROUTER, command);
    bed_run(FAR, "ip address add " FAR_IP "/24 dev far && ip link set far up && ethtool -K far tx off >/dev/null && "
                 "ip route add default via 10.88.2.1 rto_min 5ms quickack 1");
    if (has_tap) /* The kernel must not hear the card, as it would not hear a real one. */
        bed_run(NEAR, "ip tuntap add near mode tap && ip link set card up && nft 'add table netdev t; add chain netdev "
                      "t c { type filter hook ingress device card priority 0; policy drop; }'");
    bed_run(NEAR, "ip link set lo up && ip address add " NEAR_IP "/24 dev near && ip link set near up && "
                  "ip route add default via " ROUTER_IP);
}

void bed_open(const char *kind)
{
    const net_module *module;
    bed_config =
        (net_config){.kind = strcmp(kind, "dpdk") == 0 ? NET_DPDK : NET_XDP,
                     .interfaces = {{"near"}, 1},
                     .is_generic = strcmp(kind, "generic") == 0,
                     .dpdk_arguments = "--no-huge --no-pci -m 64 --vdev=net_af_packet0,iface=card,framecnt=4096",
                     .module_folder = MODULE_FOLDER};
    if (net_load(bed_config.kind, bed_config.module_folder, &module) < 0)
        skip_all(error_text());
    for (int where = FAR; where >= NEAR; where--) {
        if (unshare(CLONE_NEWNET) != 0)
            skip_all("network namespaces and BPF need root");
        namespaces[where] = open("/proc/thread-self/ns/net", O_RDONLY | O_CLOEXEC);
    }
    build(bed_config.kind == NET_DPDK);
    int result = net_open(&bed_config, &bed_stack);
    if (result == -EPERM)
        skip_all(error_text());
    if (result < 0)
        fprintf(stderr, "%s\n", error_text());
    assert_ok(result);
    opened_ns = clock_now_ns();
}

void bed_close(void)
{
    net_close(bed_stack);
    bed_stack = NULL;
}

int bed_socket(place where, int type)
{
    enter(where);
    int fd = socket(AF_INET, type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    enter(NEAR);
    assert_ok(fd);
    return fd;
}

struct sockaddr_in bed_address(const char *ip, int port)
{
    return (struct sockaddr_in){.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {inet_addr(ip)}};
}

int bed_listen(place where, const char *ip, struct sockaddr_in *address)
{
    static int port = 7000;
    int fd = bed_socket(where, SOCK_STREAM);
    *address = bed_address(ip, ++port);
    assert_ok(setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)));
    assert_ok(bind(fd, (struct sockaddr *)address, sizeof *address));
    assert_ok(listen(fd, 8));
    return fd;
}

void bed_turn(void)
{
    assert_ok(net_chores(bed_stack, opened_ns + (clock_now_ns() - opened_ns) * CLOCK_SPEED));
}

void bed_wait(int64_t *since_ns)
{
    int64_t now_ns = clock_now_ns();
    *since_ns = *since_ns ? *since_ns : now_ns;
    assert_true(now_ns - *since_ns < 60 * NS_PER_S);
    if (now_ns - *since_ns > 50 * NS_PER_US)
        clock_sleep_ns(200 * NS_PER_US);
    bed_turn();
}

int bed_connect(int listener, const struct sockaddr_in *address, uint32_t session, net_connection **out)
{
    int result, fd;
    do {
        assert_ok(net_connect(bed_stack, address, session, out));
        BED_UNTIL((result = net_is_connected(*out, false)) != 0);
        if (result == -ETIMEDOUT)
            net_hang_up(*out);
    } while (result == -ETIMEDOUT);
    assert_ok(result);
    BED_UNTIL((fd = accept4(listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC)) >= 0);
    return fd;
}
