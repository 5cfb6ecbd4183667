/* A module's entry: it opens the interfaces, and hands each frame to a group, a connection or the kernel. */
#include "net/stack/stack.h"

#include <inttypes.h>

enum { FRAMES_PER_POLL = 32 };
#define CHECK_INTERVAL_NS NS_PER_S
#define WARM_INTERVAL_NS (400 * NS_PER_US)
#define CLOSE_WAIT_NS NS_PER_S

stack the_stack;

size_t stack_poll(port *from, const group *reader, void *buffer)
{
    size_t size, given = 0;
    for (int i = 0; i < FRAMES_PER_POLL && !given; i++) {
        const void *frame = device_receive(from->device, &size);
        if (!frame)
            break;
        uint64_t flow = flow_of_frame(frame, size);
        if (!flow ||
            !(groups_take(from, flow, frame, size, reader, buffer, &given) || connections_take(flow, frame, size)))
            device_decline(from->device);
    }
    return given;
}

COLD static int check_port(port *self)
{
    uint64_t by_device;
    int result = device_check(self->device, &by_device);
    if (result < 0)
        return error_wrap(result, "%s", self->name);
    uint64_t dropped = self->dropped + by_device - self->dropped_by_device;
    if (dropped)
        the_stack.log("%s: %" PRIu64 " frames were dropped, because they were not read in time", self->name, dropped);
    if (self->damaged)
        the_stack.log("%s: %" PRIu64 " datagrams were dropped for a wrong checksum or size; on veth, turn the other "
                      "end's offload off with ethtool -K NAME tx off",
                      self->name, self->damaged);
    self->dropped = self->damaged = 0;
    self->dropped_by_device = by_device;
    return 0;
}

static int chores(net_stack *base, int64_t now_ns)
{
    (void)base;
    stack *self = &the_stack;
    for (port *each = self->ports; each < self->ports + self->port_count; each++) {
        stack_poll(each, NULL, NULL);
        device_chores(each->device, now_ns);
    }
    connections_chores(now_ns);
    if (LIKELY(now_ns < self->check_due_ns))
        return 0;
    self->check_due_ns = now_ns + CHECK_INTERVAL_NS;
    for (unsigned i = 0; i < self->port_count; i++)
        TRY(check_port(&self->ports[i]));
    return 0;
}

/* An order that comes meanwhile waits for it, so it is left out while real orders keep the path warm. */
static void warm(net_stack *base, int64_t now_ns)
{
    (void)base;
    stack *self = &the_stack;
    if (!self->has_sent && now_ns < self->warm_due_ns)
        return;
    if (!self->has_sent)
        connections_warm();
    self->has_sent = false;
    self->warm_due_ns = now_ns + WARM_INTERVAL_NS;
}

static void arm(net_stack *base, waiter *wait)
{
    (void)base;
    stack *self = &the_stack;
    for (unsigned i = 0; i < self->port_count; i++)
        device_arm(self->ports[i].device, wait);
    waiter_wake_by(wait, self->has_news ? 0 : connections_due_ns());
    self->has_news = false;
}

static void close_stack(net_stack *base)
{
    stack *self = &the_stack;
    for (int64_t end_ns = clock_now_ns() + CLOSE_WAIT_NS; connections_are_closing() && clock_now_ns() < end_ns;) {
        if (chores(base, clock_now_ns()) < 0)
            break;
        clock_sleep_ns(200 * NS_PER_US);
    }
    connections_stop();
    for (unsigned i = 0; i < self->port_count; i++)
        device_close(self->ports[i].device);
    *self = (stack){0};
}

static int open_port(stack *self, const net_config *config, const char *name)
{
    port *added = &self->ports[self->port_count];
    memcpy(added->name, name, sizeof added->name);
    int result = device_open(config, name, &added->device);
    self->port_count += added->device != NULL;
    if (result < 0 || (result = interface_read(name, &added->facts)) < 0)
        return error_wrap(result, "%s", name);
    if (device_describe(added->device))
        self->log("%s: %s", name, device_describe(added->device));
    return 0;
}

static int open_stack(const net_config *config, void (*log)(const char *format, ...), net_stack **out)
{
    stack *self = &the_stack;
    if (self->is_open)
        return error_set(-EBUSY, "this process already bypasses the kernel");
    *self = (stack){.base = {&tickwire_net_module},
                    .log = log,
                    .is_open = true,
                    .is_on_tap = config->kind == NET_TAP,
                    .sends_decoys = config->sends_decoys};
    int result = 0;
    for (unsigned i = 0; i < config->interfaces.count && result == 0; i++)
        result = open_port(self, config, config->interfaces.names[i]);
    saved_error failure = error_save(result < 0 ? result : connections_start());
    if (failure.code < 0)
        close_stack(&self->base);
    else
        *out = &self->base;
    return error_restore(&failure);
}

EXPORTED const net_module tickwire_net_module = {
    .version = TICKWIRE_VERSION,
    .error_text = error_text,
    .open = open_stack,
    .close = close_stack,
    .chores = chores,
    .warm = warm,
    .arm = arm,
    .join = group_join,
    .receive = group_receive,
    .leave = group_leave,
    .check_route = connection_check_route,
    .connect = connection_open,
    .is_connected = connection_is_connected,
    .read = connection_read,
    .write = connection_write,
    .hang_up = connection_hang_up,
    .lend = connection_lend,
    .pass_frame = connection_pass_frame,
    .adopt = connection_adopt,
    .frames = {device_open, device_close, device_receive, device_decline, device_claim, device_send, device_chores},
};
