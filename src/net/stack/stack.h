/* What the parts of a module share. */
#pragma once

#include "base/clock.h"
#include "net/stack/device.h"
#include "net/stack/route.h"

/* A module is built with hidden symbols. */
#define EXPORTED __attribute__((visibility("default")))

typedef struct {
    device *device;
    interface_facts facts;
    char name[NET_NAME_SIZE];
    uint64_t dropped, damaged; /* by the stack, since the log last heard of it */
    uint64_t dropped_by_device;
} port;

typedef struct {
    net_group base;
    uint64_t flow; /* 0 in a free slot */
    port *port;
    uint8_t *queue; /* of datagrams that came while another was being read, each after its size */
    size_t room, first, end, count;
} group;

typedef enum { TCP_FREE, TCP_RESOLVING, TCP_DIALING, TCP_OPEN, TCP_ENDED, TCP_CLOSING } connection_state;

enum { CONNECTION_INPUT = 1 << 17 };

typedef struct {
    net_connection base;
    uint64_t flow; /* 0 in a free slot */
    connection_state state;
    int error;           /* with TCP_ENDED; it comes after the input */
    struct tcp_pcb *pcb; /* NULL before it dials, and once lwIP has let go or we have */
    port *port;
    tcp_frame head; /* what all its segments have in common */
    size_t input_start, input_end;
    route way;
    int reservation; /* a socket that keeps the kernel off the local port */
    uint32_t session;
    bool has_seen_damage;
    int64_t due_ns; /* to ask for the next hop again, or to stop closing */
    uint8_t *input;
} connection;

typedef struct {
    net_stack base;
    void (*log)(const char *format, ...);
    bool is_open, sends_decoys;
    bool is_on_tap; /* the kernel is the far end of the wire */
    bool has_news;  /* a group or a connection has something that its reader may not have seen */
    bool has_sent;  /* since the last net_warm */
    unsigned port_count, group_count, connection_count; /* the slots past these are free */
    int64_t check_due_ns, warm_due_ns;
    port ports[NET_INTERFACES_MAX];
    group groups[NET_GROUPS_MAX];
    connection connections[NET_CONNECTIONS_MAX];
} stack;

extern stack the_stack;
extern const net_module tickwire_net_module;

/* Takes in what has come. It stops at a datagram for `reader`, which may be NULL, and gives its size in `buffer`. */
size_t stack_poll(port *from, const group *reader, void *buffer);

int group_join(net_stack *base, const char *interface, const struct sockaddr_in *address, size_t room, net_group **out);
size_t group_receive(net_group *base, void *buffer);
void group_leave(net_group *base);
/* Each gives whether the frame is ours. */
bool groups_take(port *from, uint64_t flow, const udp_frame *frame, size_t size, const group *reader, void *buffer,
                 size_t *given);
bool connections_take(uint64_t flow, const tcp_frame *frame, size_t size);

int connections_start(void);
/* Gives whether one is still delivering. */
bool connections_are_closing(void);
void connections_stop(void);
void connections_chores(int64_t now_ns);
int64_t connections_due_ns(void);
void connections_warm(void);

int connection_check_route(net_stack *base, const struct sockaddr_in *peer);
int connection_open(net_stack *base, const struct sockaddr_in *peer, uint32_t session, net_connection **out);
int connection_is_connected(net_connection *base, bool is_late);
int connection_read(net_connection *base, void *data, size_t size);
int connection_write(net_connection *base, const void *data, size_t size);
void connection_hang_up(net_connection *base);
unsigned connection_lend(net_connection *base, size_t size, tcp_frame *head);
void connection_pass_frame(net_connection *base, const void *frame, size_t size);
int connection_adopt(net_connection *base, const void *data, size_t size);
