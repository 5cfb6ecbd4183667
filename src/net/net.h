/*
 * Kernel bypass: multicast datagrams in, and TCP connections out, as frames on AF_XDP or DPDK. An interface keeps its
 * addresses, routes and neighbours in the kernel, which also gets every frame that is not ours.
 *
 * Each kind is a module that is loaded when asked for, so that nothing else needs its libraries. lwIP's state is
 * global: a process has one stack at a time, which belongs to one thread. No call blocks, except to open and close it.
 */
#pragma once

#include <netinet/in.h>

#include "base/error.h"
#include "base/waiter.h"

typedef enum { NET_SOCKETS, NET_XDP, NET_DPDK, NET_TAP } net_kind;

enum { NET_INTERFACES_MAX = 4, NET_NAME_SIZE = 16, NET_QUEUES_MAX = 16, NET_MTU_MAX = 1500 };
enum { NET_GROUPS_MAX = 32, NET_CONNECTIONS_MAX = 32 };

typedef struct {
    char names[NET_INTERFACES_MAX][NET_NAME_SIZE];
    unsigned count;
} net_interfaces;

typedef struct {
    net_kind kind;
    net_interfaces interfaces;  /* with DPDK, the one tap through which the kernel shares the card */
    bool is_generic;            /* AF_XDP after the driver, for one that has no XDP of its own */
    bool sends_decoys;          /* net_warm sends a frame to the interface's own MAC address */
    const char *dpdk_arguments; /* for its EAL; they must leave one port */
    const char *module_folder;  /* NULL for the one that belongs to this program */
} net_config;

typedef struct net_stack net_stack;
typedef struct net_group net_group;
typedef struct net_connection net_connection;
struct tcp_frame;

/* An interface's bare frames, with no stack over them, for a benchmark's far end. stack/device.h explains each. */
struct device;
typedef struct {
    int (*open)(const net_config *config, const char *interface, struct device **out);
    void (*close)(struct device *self);
    const void *(*receive)(struct device *self, size_t *size);
    void (*decline)(struct device *self);
    void *(*claim)(struct device *self);
    void (*send)(struct device *self, size_t size);
    void (*chores)(struct device *self, int64_t now_ns);
} net_frames;

/* A module has its own copy of base/, so the calls below fetch its sentences. */
typedef struct {
    const char *version;
    const char *(*error_text)(void);
    int (*open)(const net_config *config, void (*log)(const char *format, ...), net_stack **out);
    void (*close)(net_stack *self);
    int (*chores)(net_stack *self, int64_t now_ns);
    void (*warm)(net_stack *self, int64_t now_ns);
    void (*arm)(net_stack *self, waiter *wait);
    int (*join)(net_stack *self, const char *interface, const struct sockaddr_in *group, size_t room, net_group **out);
    size_t (*receive)(net_group *self, void *buffer);
    void (*leave)(net_group *self);
    int (*check_route)(net_stack *self, const struct sockaddr_in *peer);
    int (*connect)(net_stack *self, const struct sockaddr_in *peer, uint32_t session, net_connection **out);
    int (*is_connected)(net_connection *self, bool is_late);
    int (*read)(net_connection *self, void *data, size_t size);
    int (*write)(net_connection *self, const void *data, size_t size);
    void (*hang_up)(net_connection *self);
    unsigned (*lend)(net_connection *self, size_t size, struct tcp_frame *head);
    void (*pass_frame)(net_connection *self, const void *frame, size_t size);
    int (*adopt)(net_connection *self, const void *data, size_t size);
    net_frames frames;
} net_module;

struct net_stack {
    const net_module *module;
};

struct net_group {
    const net_module *module;
};

struct net_connection {
    const net_module *module;
};

const char *net_kind_name(net_kind kind);
/* Reads a list such as "eth1, eth2". */
int net_parse_interfaces(const char *list, net_interfaces *out);

/* Fails, and says what is missing, if this build or this host lacks the module or its libraries. */
int net_load(net_kind kind, const char *module_folder, const net_module **out);
int net_open(const net_config *config, net_stack **out);
/* Its groups and connections must be closed. It waits a moment for what they have yet to deliver. NULL is ignored. */
void net_close(net_stack *self);

static inline int net_result(const net_module *module, int result)
{
    return LIKELY(result >= 0) ? result : error_set(result, "%s", module->error_text());
}

/* Call it every few microseconds, and after a sleep. It fails once an interface is gone. */
static inline int net_chores(net_stack *self, int64_t now_ns)
{
    return net_result(self->module, self->module->chores(self, now_ns));
}

/* For idle moments: runs the sending code with no effect on any connection. */
static inline void net_warm(net_stack *self, int64_t now_ns)
{
    self->module->warm(self, now_ns);
}

/* The last call before a sleep, since a read of one group or connection may fetch the frames of another. */
static inline void net_arm(net_stack *self, waiter *wait)
{
    self->module->arm(self, wait);
}

/*
 * Takes the group's datagrams away from the kernel, where the caller must join it too, so that switches send them.
 * Up to `room` bytes of them wait to be read.
 */
static inline int net_join(net_stack *self, const char *interface, const struct sockaddr_in *group, size_t room,
                           net_group **out)
{
    return net_result(self->module, self->module->join(self, interface, group, room, out));
}

/* Copies the next datagram to `buffer`, which holds NET_MTU_MAX bytes. Gives its size, or 0 if there is none. */
static inline size_t net_receive(net_group *self, void *buffer)
{
    return self->module->receive(self, buffer);
}

static inline void net_leave(net_group *self)
{
    self->module->leave(self);
}

/* Fails if the kernel's route to the peer leaves by an interface that is not the stack's. Having none is no failure. */
static inline int net_check_route(net_stack *self, const struct sockaddr_in *peer)
{
    return net_result(self->module, self->module->check_route(self, peer));
}

/*
 * Starts to connect. The same `session` gets the same local port each time. A killed process cannot tell its peers
 * that it has gone, so that is how its successor ends the connection that they still hold.
 */
static inline int net_connect(net_stack *self, const struct sockaddr_in *peer, uint32_t session, net_connection **out)
{
    return net_result(self->module, self->module->connect(self, peer, session, out));
}

/* Gives 1, 0 while it is still trying, or an error. `is_late` turns that 0 into an error that says how far it got. */
static inline int net_is_connected(net_connection *self, bool is_late)
{
    return net_result(self->module, self->module->is_connected(self, is_late));
}

/* These two give how many bytes they moved, which may be 0, or an error. A clean end is -EPIPE. */
static inline int net_read(net_connection *self, void *data, size_t size)
{
    return net_result(self->module, self->module->read(self, data, size));
}

static inline int net_write(net_connection *self, const void *data, size_t size)
{
    return net_result(self->module, self->module->write(self, data, size));
}

/* As closing a socket: what was written is still delivered. */
static inline void net_hang_up(net_connection *self)
{
    self->module->hang_up(self);
}

/*
 * For hardware that sends on a connection. Gives the headers of the next segment, and how many of `size` bytes may go
 * now. Before any other call on the stack, the bytes of each that went must be given to net_adopt, in order.
 */
static inline unsigned net_lend(net_connection *self, size_t size, struct tcp_frame *head)
{
    return self->module->lend(self, size, head);
}

/* Puts a frame on the connection's interface as it is, for hardware that is only simulated. It may be lost. */
static inline void net_pass_frame(net_connection *self, const void *frame, size_t size)
{
    self->module->pass_frame(self, frame, size);
}

/* Takes the bytes as sent, and sends them again unless they are acknowledged. A failure ends the connection. */
static inline int net_adopt(net_connection *self, const void *data, size_t size)
{
    return net_result(self->module, self->module->adopt(self, data, size));
}
