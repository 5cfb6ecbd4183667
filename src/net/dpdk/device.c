/*
 * Frames on DPDK, which takes a card away from the kernel. A tap stands in for it there: it has the card's MAC address,
 * and every frame that is not ours crosses between the two, in moments that are kept for chores.
 */
#include "net/stack/device.h"

#include <fcntl.h>
#include <linux/if_tun.h>
#include <net/if.h>
#include <net/if_arp.h>
#include <rte_eal.h>
#include <rte_errno.h>
#include <rte_ethdev.h>
#include <rte_mbuf.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <unistd.h>

#undef NS_PER_S /* DPDK has it too. */
#include "base/clock.h"
#include "net/stack/packet.h"

enum { BURST = 32, RECEIVE_DESCRIPTORS = 4096, SEND_DESCRIPTORS = 1024, BUFFERS = 8191, BUFFERS_CACHED = 128 };
enum { FOR_KERNEL_MAX = 256, TAP_FRAMES_PER_CHORE = 4, ARGUMENTS_MAX = 64 };

/* Reading the tap is a system call, which an order would wait for. */
#define TAP_INTERVAL_NS (250 * NS_PER_US)
/* A port has nothing to sleep on. */
#define NAP_NS (200 * NS_PER_US)

struct device {
    uint16_t port, taken, count;
    struct rte_mbuf *lent, *spare, *burst[BURST];
    struct rte_mempool *pool;
    int tap;
    bool is_started;
    int64_t tap_due_ns;
    unsigned kernel_first, kernel_end;
    struct rte_mbuf *for_kernel[FOR_KERNEL_MAX];
    char description[160];
};

const void *device_receive(device *self, size_t *size)
{
    rte_pktmbuf_free(self->lent);
    self->lent = NULL;
    if (self->taken == self->count) {
        self->taken = 0;
        if ((self->count = rte_eth_rx_burst(self->port, 0, self->burst, BURST)) == 0)
            return NULL;
    }
    self->lent = self->burst[self->taken++];
    *size = self->lent->data_len;
    return rte_pktmbuf_mtod(self->lent, void *);
}

void device_decline(device *self)
{
    if (self->kernel_end - self->kernel_first == FOR_KERNEL_MAX)
        return;
    self->for_kernel[self->kernel_end++ % FOR_KERNEL_MAX] = self->lent;
    self->lent = NULL;
}

/* Every frame comes to us anyway. */
void device_steer(device *self, unsigned slot, uint64_t flow)
{
    (void)self, (void)slot, (void)flow;
}

void *device_claim(device *self)
{
    if (UNLIKELY(!self->spare) && !(self->spare = rte_pktmbuf_alloc(self->pool)))
        return NULL;
    return rte_pktmbuf_mtod(self->spare, void *);
}

void device_send(device *self, size_t size)
{
    self->spare->pkt_len = self->spare->data_len = (uint16_t)size;
    if (LIKELY(rte_eth_tx_burst(self->port, 0, &self->spare, 1) == 1))
        self->spare = rte_pktmbuf_alloc(self->pool);
}

void device_warm(device *self)
{
    rte_eth_tx_burst(self->port, 0, &self->spare, 0);
}

static void give_to_kernel(device *self)
{
    for (int i = 0; i < TAP_FRAMES_PER_CHORE && self->kernel_first != self->kernel_end; i++) {
        struct rte_mbuf *frame = self->for_kernel[self->kernel_first++ % FOR_KERNEL_MAX];
        if (write(self->tap, rte_pktmbuf_mtod(frame, void *), frame->data_len) > 0)
            self->tap_due_ns = 0; /* It may have answered. */
        rte_pktmbuf_free(frame);
    }
}

static bool take_from_kernel(device *self)
{
    void *room = device_claim(self);
    ssize_t size = room ? read(self->tap, room, FRAME_MAX) : 0;
    if (size > 0)
        device_send(self, (size_t)size);
    return size > 0;
}

void device_chores(device *self, int64_t now_ns)
{
    give_to_kernel(self);
    if (now_ns < self->tap_due_ns)
        return;
    for (int i = 0; i < TAP_FRAMES_PER_CHORE; i++)
        if (!take_from_kernel(self)) {
            self->tap_due_ns = now_ns + TAP_INTERVAL_NS;
            return;
        }
}

int device_check(device *self, uint64_t *dropped)
{
    struct rte_eth_stats counts = {0};
    struct ifreq request;
    rte_eth_stats_get(self->port, &counts);
    *dropped = counts.imissed + counts.rx_nombuf;
    return ioctl(self->tap, TUNGETIFF, &request) < 0 ? error_set(-ENODEV, "the tap has been removed") : 0;
}

void device_arm(device *self, waiter *wait)
{
    bool has_more = self->taken < self->count || self->kernel_first != self->kernel_end;
    self->tap_due_ns = 0;
    waiter_add(wait, self->tap, POLLIN);
    waiter_wake_by(wait, has_more ? 0 : clock_now_ns() + NAP_NS);
}

/* The EAL keeps pointers into its arguments, starts once, and pins the thread that starts it. */
static int start_eal(const char *arguments)
{
    static char text[4096], *words[ARGUMENTS_MAX + 1];
    cpu_set_t own;
    if (words[0])
        return error_set(-EBUSY, "DPDK starts only once in a process");
    if (snprintf(text, sizeof text, "tickwire --lcores=0@%d --no-shconf --no-telemetry --log-level=*:warning %s",
                 sched_getcpu(), arguments) >= (int)sizeof text)
        return error_set(-E2BIG, "'dpdk' is too long");
    int count = 0;
    for (char *rest = NULL, *word = strtok_r(text, " \t", &rest); word; word = strtok_r(NULL, " \t", &rest)) {
        if (count == ARGUMENTS_MAX)
            return error_set(-E2BIG, "'dpdk' has too many words");
        words[count++] = word;
    }
    if (sched_getaffinity(0, sizeof own, &own) != 0)
        return error_errno("cannot read this thread's cores");
    /* It prints its usage and its progress on standard output, which may be somebody's JSON. */
    rte_openlog_stream(stderr);
    int used = rte_eal_init(count, words);
    sched_setaffinity(0, sizeof own, &own);
    if (used < 0)
        return error_set(-EINVAL, "DPDK does not start with '%s': %s", arguments, rte_strerror(rte_errno));
    return used + 1 < count ? error_set(-EINVAL, "DPDK does not understand '%s'", words[count - 1]) : 0;
}

static int start_port(device *self)
{
    if (rte_eth_dev_count_avail() != 1)
        return error_set(-ENODEV, "DPDK finds %u ports, and 'dpdk' must leave it one, as with -a 0000:3b:00.0",
                         rte_eth_dev_count_avail());
    self->port = rte_eth_find_next(0);
    int node = MAX(rte_eth_dev_socket_id(self->port), SOCKET_ID_ANY);
    self->pool = rte_pktmbuf_pool_create("frames", BUFFERS, BUFFERS_CACHED, 0, RTE_MBUF_DEFAULT_BUF_SIZE, node);
    if (!self->pool)
        return error_set(-ENOMEM, "DPDK has no memory for frames: %s", rte_strerror(rte_errno));
    uint16_t receives = RECEIVE_DESCRIPTORS, sends = SEND_DESCRIPTORS;
    int result = rte_eth_dev_configure(self->port, 1, 1, &(struct rte_eth_conf){0});
    if (result < 0 || (result = rte_eth_dev_adjust_nb_rx_tx_desc(self->port, &receives, &sends)) < 0 ||
        (result = rte_eth_rx_queue_setup(self->port, 0, receives, (unsigned)node, NULL, self->pool)) < 0 ||
        (result = rte_eth_tx_queue_setup(self->port, 0, sends, (unsigned)node, NULL)) < 0 ||
        (result = rte_eth_dev_start(self->port)) < 0)
        return error_set(-EIO, "DPDK cannot start its port: %s", rte_strerror(-result));
    self->is_started = true;
    /* Groups are joined on the tap, so the card never hears of them. A port with no filter says ENOTSUP. */
    result = rte_eth_allmulticast_enable(self->port);
    if (result < 0 && result != -ENOTSUP)
        return error_set(-EIO, "DPDK's port refuses multicast: %s", rte_strerror(-result));
    struct rte_eth_dev_info info;
    char name[RTE_ETH_NAME_MAX_LEN] = "";
    rte_eth_dev_get_name_by_port(self->port, name);
    snprintf(self->description, sizeof self->description, "DPDK, on %s with the driver %s", name,
             rte_eth_dev_info_get(self->port, &info) == 0 ? info.driver_name : "unknown");
    return 0;
}

static int open_tap(device *self, struct ifreq *request)
{
    if (!if_nametoindex(request->ifr_name))
        return error_set(-ENODEV, "this host has no such tap: ip tuntap add %s mode tap, and give it the address",
                         request->ifr_name);
    if ((self->tap = open("/dev/net/tun", O_RDWR | O_NONBLOCK | O_CLOEXEC)) < 0)
        return error_errno("cannot open /dev/net/tun");
    request->ifr_flags = IFF_TAP | IFF_NO_PI;
    if (ioctl(self->tap, TUNSETIFF, request) == 0)
        return 0;
    return errno == EINVAL  ? error_set(-EINVAL, "with DPDK, 'interface' is a tap, and 'dpdk' names the card")
           : errno == EBUSY ? error_set(-EBUSY, "another process has this tap: an interface serves one process")
                            : error_errno("cannot open the tap");
}

int device_open(const net_config *config, const char *interface, device **out)
{
    struct ifreq request = {0};
    struct rte_ether_addr mac = {0};
    device *self = *out = calloc(1, sizeof *self);
    if (!self)
        return error_set(-ENOMEM, "not enough memory");
    self->tap = -1;
    snprintf(request.ifr_name, sizeof request.ifr_name, "%s", interface);
    TRY(open_tap(self, &request));
    TRY(start_eal(config->dpdk_arguments ? config->dpdk_arguments : ""));
    TRY(start_port(self));
    rte_eth_macaddr_get(self->port, &mac);
    request.ifr_hwaddr.sa_family = ARPHRD_ETHER;
    memcpy(request.ifr_hwaddr.sa_data, &mac, MAC_SIZE);
    if (ioctl(self->tap, SIOCSIFHWADDR, &request) != 0)
        return error_errno("cannot give the tap the card's MAC address");
    return 0;
}

const char *device_describe(const device *self)
{
    return self->description;
}

/* The EAL's memory goes with the process. */
void device_close(device *self)
{
    if (self->is_started && rte_eth_dev_stop(self->port) == 0)
        rte_eth_dev_close(self->port);
    if (self->tap >= 0)
        close(self->tap);
    free(self);
}
