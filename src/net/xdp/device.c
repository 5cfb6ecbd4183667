/* Frames on AF_XDP: a socket on each receive queue, since the card chooses among them. The first one also sends. */
#include "net/stack/device.h"

#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <xdp/xsk.h>

#include "base/clock.h"
#include "base/memory.h"
#include "net/stack/route.h"
#include "net/xdp/filter.h"

/* The buffers for receiving ride out a pause of 40 ms at 100,000 frames a second. */
enum { BUFFER_SIZE = 2048, RECEIVE_BUFFERS = 4096, SEND_BUFFERS = 1024, BIND_TRIES = 100 };
enum { MEMORY_SIZE = (RECEIVE_BUFFERS + SEND_BUFFERS) * BUFFER_SIZE };

typedef struct {
    struct xsk_ring_cons arrivals, completions;
    struct xsk_ring_prod fills, sends;
    char *memory;
    int fd;
    struct xsk_socket *socket;
    struct xsk_umem *umem;
} queue;

struct device {
    queue *lender; /* of the frame that was received last, or NULL */
    uint64_t lent;
    unsigned queue_count, turn, free_count;
    bool is_zero_copy;
    queue queues[NET_QUEUES_MAX];
    uint32_t free_buffers[SEND_BUFFERS]; /* a stack, so that a lone order finds its buffer in the cache */
    xdp_filter filter;
    char description[96];
};

static void take_back(device *self)
{
    queue *lender = self->lender;
    uint32_t at = 0;
    xsk_ring_cons__release(&lender->arrivals, 1);
    xsk_ring_prod__reserve(&lender->fills, 1, &at); /* It has a place for every buffer. */
    *xsk_ring_prod__fill_addr(&lender->fills, at) = self->lent;
    xsk_ring_prod__submit(&lender->fills, 1);
    self->lender = NULL;
}

const void *device_receive(device *self, size_t *size)
{
    if (self->lender)
        take_back(self);
    for (unsigned i = 0; i < self->queue_count; i++) {
        queue *from = &self->queues[self->turn];
        self->turn = self->turn + 1 < self->queue_count ? self->turn + 1 : 0;
        uint32_t at;
        if (xsk_ring_cons__peek(&from->arrivals, 1, &at) == 0)
            continue;
        const struct xdp_desc *arrived = xsk_ring_cons__rx_desc(&from->arrivals, at);
        self->lender = from;
        self->lent = arrived->addr;
        *size = arrived->len;
        return from->memory + arrived->addr;
    }
    return NULL;
}

/* The filter gives us only our flows, so it belongs to one that has just ended. */
void device_decline(device *self)
{
    (void)self;
}

void device_steer(device *self, unsigned slot, uint64_t flow)
{
    atomic_store(&self->filter.flows[slot], flow);
}

static void collect_sent(device *self)
{
    struct xsk_ring_cons *done = &self->queues[0].completions;
    uint32_t at = 0, count = xsk_ring_cons__peek(done, SEND_BUFFERS, &at);
    for (uint32_t i = 0; i < count; i++)
        self->free_buffers[self->free_count++] = (uint32_t)*xsk_ring_cons__comp_addr(done, at + i);
    if (count)
        xsk_ring_cons__release(done, count);
}

void *device_claim(device *self)
{
    if (UNLIKELY(self->free_count == 0))
        collect_sent(self);
    return LIKELY(self->free_count) ? self->queues[0].memory + self->free_buffers[self->free_count - 1] : NULL;
}

static void kick(const device *self)
{
    sendto(self->queues[0].fd, NULL, 0, MSG_DONTWAIT, NULL, 0);
}

void device_send(device *self, size_t size)
{
    struct xsk_ring_prod *sends = &self->queues[0].sends;
    uint32_t at = 0;
    xsk_ring_prod__reserve(sends, 1, &at); /* It has a place for every buffer. */
    *xsk_ring_prod__tx_desc(sends, at) =
        (struct xdp_desc){.addr = self->free_buffers[--self->free_count], .len = (uint32_t)size};
    xsk_ring_prod__submit(sends, 1);
    if (xsk_ring_prod__needs_wakeup(sends))
        kick(self);
    collect_sent(self);
}

void device_warm(device *self)
{
    kick(self);
}

/* The kernel leaves frames in the ring when the interface is busy or down, until it is asked again. */
static bool has_unsent(const device *self)
{
    const struct xsk_ring_prod *sends = &self->queues[0].sends;
    return self->free_count < SEND_BUFFERS && __atomic_load_n(sends->consumer, __ATOMIC_RELAXED) != *sends->producer;
}

void device_chores(device *self, int64_t now_ns)
{
    (void)now_ns;
    if (UNLIKELY(has_unsent(self)))
        kick(self);
    if (self->free_count < SEND_BUFFERS)
        collect_sent(self);
    /* A driver that ran out of buffers waits to be told that there are some again. */
    for (unsigned i = 0; self->is_zero_copy && i < self->queue_count; i++)
        if (xsk_ring_prod__needs_wakeup(&self->queues[i].fills))
            recvfrom(self->queues[i].fd, NULL, 0, MSG_DONTWAIT, NULL, NULL);
}

int device_check(device *self, uint64_t *dropped)
{
    *dropped = 0;
    for (unsigned i = 0; i < self->queue_count; i++) {
        struct xdp_statistics counts = {0};
        getsockopt(self->queues[i].fd, SOL_XDP, XDP_STATISTICS, &counts, &(socklen_t){sizeof counts});
        *dropped += counts.rx_dropped + counts.rx_ring_full;
    }
    if (sendto(self->queues[0].fd, NULL, 0, MSG_DONTWAIT, NULL, 0) < 0 && errno == ENXIO)
        return error_set(-ENODEV, "the interface has been removed");
    return 0;
}

void device_arm(device *self, waiter *wait)
{
    if (self->lender)
        take_back(self);
    for (unsigned i = 0; i < self->queue_count; i++)
        waiter_add(wait, self->queues[i].fd, POLLIN);
    if (has_unsent(self))
        waiter_wake_by(wait, clock_now_ns() + 200 * NS_PER_US);
}

/* A driver that cannot say has one. */
static unsigned count_queues(const char *interface)
{
    struct ethtool_channels channels = {.cmd = ETHTOOL_GCHANNELS};
    struct ifreq request = {.ifr_data = (void *)&channels};
    snprintf(request.ifr_name, sizeof request.ifr_name, "%s", interface);
    int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (fd >= 0) {
        ioctl(fd, SIOCETHTOOL, &request);
        close(fd);
    }
    return MAX(channels.combined_count + channels.rx_count, 1);
}

static int bind_queue(queue *self, const char *interface, unsigned index, bool is_generic)
{
    const struct xsk_umem_config rings = {
        .fill_size = RECEIVE_BUFFERS, .comp_size = SEND_BUFFERS, .frame_size = BUFFER_SIZE};
    const struct xsk_socket_config config = {.rx_size = RECEIVE_BUFFERS,
                                             .tx_size = SEND_BUFFERS,
                                             .libxdp_flags = XSK_LIBXDP_FLAGS__INHIBIT_PROG_LOAD,
                                             .bind_flags = XDP_USE_NEED_WAKEUP | (is_generic ? XDP_COPY : 0)};
    int result = xsk_umem__create(&self->umem, self->memory, MEMORY_SIZE, &self->fills, &self->completions, &rings);
    if (result == -ENOBUFS)
        return error_set(result, "cannot lock %d MiB for each queue: raise the memlock limit", MEMORY_SIZE >> 20);
    if (result == 0) {
        uint32_t at = 0;
        xsk_ring_prod__reserve(&self->fills, RECEIVE_BUFFERS, &at);
        for (uint32_t i = 0; i < RECEIVE_BUFFERS; i++)
            *xsk_ring_prod__fill_addr(&self->fills, at + i) = (uint64_t)i * BUFFER_SIZE;
        xsk_ring_prod__submit(&self->fills, RECEIVE_BUFFERS);
        result =
            xsk_socket__create(&self->socket, interface, index, self->umem, &self->arrivals, &self->sends, &config);
    }
    errno = -result;
    return result < 0 ? error_errno("cannot open an AF_XDP socket on queue %u", index) : 0;
}

/* The kernel frees a queue some time after the last process that had it has ended. */
static int open_queue(device *self, const char *interface, unsigned index, bool is_generic)
{
    queue *added = &self->queues[index];
    if (!(added->memory = memory_map(MEMORY_SIZE, "an interface's frames")))
        return -ENOMEM;
    int result = bind_queue(added, interface, index, is_generic);
    for (int i = 0; result == -EBUSY && i < BIND_TRIES; i++) {
        xsk_umem__delete(added->umem);
        *added = (queue){.memory = added->memory};
        clock_sleep_ns(20 * NS_PER_MS);
        result = bind_queue(added, interface, index, is_generic);
    }
    TRY(result);
    added->fd = xsk_socket__fd(added->socket);
    return xsk_socket__update_xskmap(added->socket, self->filter.sockets) < 0 ? error_errno("cannot fill a BPF map")
                                                                              : 0;
}

int device_open(const net_config *config, const char *interface, device **out)
{
    interface_facts facts;
    TRY(interface_read(interface, &facts));
    unsigned queues = count_queues(interface);
    if (queues > NET_QUEUES_MAX)
        return error_set(-E2BIG, "it has %u receive queues, and at most %d are polled: ethtool -L %s combined 2",
                         queues, NET_QUEUES_MAX, interface);
    device *self = *out = calloc(1, sizeof *self);
    if (!self)
        return error_set(-ENOMEM, "not enough memory");
    TRY(filter_open(&self->filter, facts.index, queues, config->is_generic));
    for (; self->queue_count < queues; self->queue_count++)
        TRY(open_queue(self, interface, self->queue_count, config->is_generic));
    for (; self->free_count < SEND_BUFFERS; self->free_count++)
        self->free_buffers[self->free_count] = (RECEIVE_BUFFERS + self->free_count) * BUFFER_SIZE;
    struct xdp_options options = {0};
    getsockopt(self->queues[0].fd, SOL_XDP, XDP_OPTIONS, &options, &(socklen_t){sizeof options});
    self->is_zero_copy = options.flags & XDP_OPTIONS_ZEROCOPY;
    snprintf(self->description, sizeof self->description, "AF_XDP, %s, %s, on %u queue%s",
             config->is_generic ? "generic" : "native", self->is_zero_copy ? "zero-copy" : "copying each frame", queues,
             queues > 1 ? "s" : "");
    return 0;
}

const char *device_describe(const device *self)
{
    return self->description;
}

void device_close(device *self)
{
    filter_close(&self->filter);
    for (queue *each = self->queues; each < self->queues + NET_QUEUES_MAX; each++) {
        xsk_socket__delete(each->socket);
        xsk_umem__delete(each->umem);
        memory_unmap(each->memory, MEMORY_SIZE);
    }
    free(self);
}
