/* A TCP connection's life: its route, its port, its next hop, its handshake, its timers and its end. */
#include "net/stack/connection.h"

#include <arpa/inet.h>
#include <net/if.h>
#include <unistd.h>

#include "base/memory.h"

/*
 * lwIP counts time in ticks that it takes for 500 ms, and sends again after three at the least. These are shorter: a
 * lost order goes again in 50 to 75 ms, which is just past the 40 ms for which Linux may delay an ACK.
 */
#define TICK_NS (25 * NS_PER_MS)
#define ACK_DELAY_NS (500 * NS_PER_US)
#define RESOLVE_INTERVAL_NS NS_PER_MS
#define RECHECK_INTERVAL_NS (200 * NS_PER_MS)
#define CLOSING_MAX_NS (5 * NS_PER_S)

/* Above the ports that Linux hands out by default. */
enum { LOCAL_PORT_FIRST = 61000, LOCAL_PORTS = 4500, LOCAL_PORT_TRIES = 64, FIRST_WINDOW_SEGMENTS = 10 };

static int64_t tick_due_ns, ack_due_ns, resolve_due_ns;
static bool owes_ack;

void connection_end(connection *self, int error)
{
    if (self->state != TCP_ENDED)
        self->error = error;
    self->state = TCP_ENDED;
    the_stack.has_news = true;
}

void connections_owe_ack(void)
{
    owes_ack = true;
}

static void on_error(void *argument, err_t error)
{
    connection *self = argument;
    self->pcb = NULL;
    connection_end(self, error != ERR_RST ? -ETIMEDOUT : self->state == TCP_DIALING ? -ECONNREFUSED : -ECONNRESET);
}

static err_t on_acknowledged(void *argument, struct tcp_pcb *pcb, u16_t size)
{
    (void)argument, (void)pcb, (void)size;
    the_stack.has_news = true; /* A writer may be waiting for room. */
    return ERR_OK;
}

static err_t on_connected(void *argument, struct tcp_pcb *pcb, err_t error)
{
    (void)error;
    ((connection *)argument)->state = TCP_OPEN;
    pcb->cwnd = MAX(pcb->cwnd, (tcpwnd_size_t)pcb->mss * FIRST_WINDOW_SEGMENTS); /* RFC 6928, as in Linux */
    the_stack.has_news = true;
    return ERR_OK;
}

static void dial(connection *self)
{
    ip_addr_t local = IPADDR4_INIT(self->head.ip.from), peer = IPADDR4_INIT(self->head.ip.to);
    struct tcp_pcb *pcb = tcp_new();
    self->state = TCP_DIALING;
    if (!pcb) {
        connection_end(self, -ENOMEM);
        return;
    }
    self->pcb = pcb;
    tcp_nagle_disable(pcb);
    tcp_setprio(pcb, TCP_PRIO_MAX);
    tcp_arg(pcb, self);
    tcp_err(pcb, on_error);
    tcp_recv(pcb, segments_input);
    tcp_sent(pcb, on_acknowledged);
    if (tcp_bind(pcb, &local, ntohs(self->head.from_port)) != ERR_OK ||
        tcp_connect(pcb, &peer, ntohs(self->head.to_port), on_connected) != ERR_OK) {
        connection_end(self, -EADDRINUSE);
        tcp_abort(pcb);
    }
}

static void resolve(connection *self)
{
    int result = 1;
    if (the_stack.is_on_tap)
        memcpy(self->head.ethernet.to, self->port->facts.mac, MAC_SIZE);
    else
        result = route_find_neighbour(&self->way, self->port->name, self->head.ethernet.to);
    if (result < 0)
        connection_end(self, result);
    else if (result > 0)
        dial(self);
}

/* Silence may mean that another router has taken over. */
static void recheck_next_hop(connection *self, int64_t now_ns)
{
    route way;
    self->due_ns = now_ns + RECHECK_INTERVAL_NS;
    if (route_find(self->head.ip.to, &way) == 0 && way.interface == self->way.interface)
        self->way.next_hop = way.next_hop;
    route_find_neighbour(&self->way, self->port->name, self->head.ethernet.to);
}

static void release(connection *self)
{
    struct tcp_pcb *pcb = lwip_port_find(self->head.from_port);
    if (pcb)
        tcp_abort(pcb);
    for (unsigned i = 0; i < the_stack.port_count; i++)
        device_steer(the_stack.ports[i].device, NET_GROUPS_MAX + (unsigned)(self - the_stack.connections), 0);
    close(self->reservation);
    *self = (connection){.input = self->input};
}

static bool needs_ticks(const connection *self)
{
    const struct tcp_pcb *pcb = self->pcb;
    return self->state == TCP_CLOSING || (pcb && (pcb->unacked || pcb->unsent || pcb->flags & TF_ACK_NOW));
}

COLD static void tick(int64_t now_ns)
{
    tcp_fasttmr();
    tcp_slowtmr();
    FOR_EACH_CONNECTION (each)
        if (each->state == TCP_CLOSING && (!lwip_port_find(each->head.from_port) || now_ns >= each->due_ns))
            release(each);
        else if (each->pcb && each->pcb->nrtx >= 2 && now_ns >= each->due_ns && !the_stack.is_on_tap)
            recheck_next_hop(each, now_ns);
}

void connections_chores(int64_t now_ns)
{
    if (UNLIKELY(owes_ack) && !ack_due_ns)
        ack_due_ns = now_ns + ACK_DELAY_NS;
    if (UNLIKELY(ack_due_ns && now_ns >= ack_due_ns)) {
        owes_ack = false;
        ack_due_ns = 0;
        tcp_fasttmr();
    }
    if (UNLIKELY(resolve_due_ns && now_ns >= resolve_due_ns)) {
        resolve_due_ns = 0;
        FOR_EACH_CONNECTION (each)
            if (each->state == TCP_RESOLVING) {
                resolve(each);
                resolve_due_ns = now_ns + RESOLVE_INTERVAL_NS;
            }
    }
    if (LIKELY(now_ns < tick_due_ns))
        return;
    tick_due_ns = now_ns + TICK_NS;
    FOR_EACH_CONNECTION (each)
        if (needs_ticks(each)) {
            tick(now_ns);
            return;
        }
}

int64_t connections_due_ns(void)
{
    int64_t due_ns = MIN(owes_ack ? ack_due_ns : INT64_MAX, resolve_due_ns ? resolve_due_ns : INT64_MAX);
    FOR_EACH_CONNECTION (each)
        if (needs_ticks(each))
            return MIN(due_ns, tick_due_ns);
    return due_ns;
}

int connections_start(void)
{
    unsigned mtu = NET_MTU_MAX;
    for (unsigned i = 0; i < the_stack.port_count; i++)
        mtu = MIN(mtu, the_stack.ports[i].facts.mtu);
    return lwip_port_start(segments_output, mtu);
}

bool connections_are_closing(void)
{
    FOR_EACH_CONNECTION (each) {
        const struct tcp_pcb *pcb = each->state == TCP_CLOSING ? lwip_port_find(each->head.from_port) : NULL;
        if (pcb && pcb->state != FIN_WAIT_2)
            return true;
    }
    return false;
}

void connections_stop(void)
{
    FOR_EACH_CONNECTION (each) {
        struct tcp_pcb *pcb = each->flow ? lwip_port_find(each->head.from_port) : NULL;
        if (pcb && pcb->state == FIN_WAIT_2)
            tcp_abandon(pcb, false); /* All has arrived, and a reset could destroy what the peer has yet to read. */
        if (each->flow)
            release(each);
        memory_unmap(each->input, CONNECTION_INPUT);
    }
}

static int find_port(const struct sockaddr_in *peer, route *way, port **out)
{
    TRY(the_stack.is_on_tap ? route_across_tap(the_stack.ports->name, way) : route_find(peer->sin_addr.s_addr, way));
    for (*out = the_stack.ports; *out < the_stack.ports + the_stack.port_count; (*out)++)
        if ((*out)->facts.index == way->interface)
            return 0;
    char name[IF_NAMESIZE] = "?", address[INET_ADDRSTRLEN];
    if_indextoname((unsigned)way->interface, name);
    return error_set(-EXDEV, "the route to %s leaves by %s, which the process's 'interface' does not name",
                     inet_ntop(AF_INET, &peer->sin_addr, address, sizeof address), name);
}

int connection_check_route(net_stack *base, const struct sockaddr_in *peer)
{
    (void)base;
    route way;
    port *by;
    return find_port(peer, &way, &by) == -EXDEV ? -EXDEV : 0;
}

/* Every address is reserved, because the stack tells its connections apart by the port alone. */
static int reserve_port(uint32_t session, uint16_t *local_port)
{
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    for (uint32_t i = 0; fd >= 0 && i < LOCAL_PORT_TRIES; i++) {
        *local_port = htons((uint16_t)(LOCAL_PORT_FIRST + (session + i) % LOCAL_PORTS));
        struct sockaddr_in address = {.sin_family = AF_INET, .sin_port = *local_port};
        if (bind(fd, (struct sockaddr *)&address, sizeof address) == 0)
            return fd;
    }
    int result = error_errno("cannot reserve a local port");
    if (fd >= 0)
        close(fd);
    return result;
}

static int find_slot(uint32_t session, connection **out)
{
    FOR_EACH_CONNECTION (each)
        if (each->state == TCP_CLOSING && each->session == session)
            release(each);
    unsigned slot = 0;
    while (slot < NET_CONNECTIONS_MAX && the_stack.connections[slot].flow)
        slot++;
    if (slot == NET_CONNECTIONS_MAX)
        return error_set(-E2BIG, "a process has at most %d connections past the kernel", NET_CONNECTIONS_MAX);
    *out = &the_stack.connections[slot];
    if (!(*out)->input && !((*out)->input = memory_map(CONNECTION_INPUT, "a connection's input")))
        return -ENOMEM;
    the_stack.connection_count = MAX(the_stack.connection_count, slot + 1);
    return 0;
}

int connection_open(net_stack *base, const struct sockaddr_in *peer, uint32_t session, net_connection **out)
{
    route way;
    port *by;
    connection *self;
    uint16_t local_port = 0;
    TRY(find_port(peer, &way, &by));
    TRY(find_slot(session, &self));
    int reservation = reserve_port(session, &local_port);
    TRY(reservation);
    *self = (connection){.base = {base->module},
                         .flow = flow_of(IPPROTO_TCP, way.source, local_port),
                         .state = TCP_RESOLVING,
                         .port = by,
                         .head = {.ethernet.type = htons(ETHERNET_IPV4),
                                  .ip = {.version = IPV4_PLAIN,
                                         .ttl = TCP_TTL,
                                         .protocol = IPPROTO_TCP,
                                         .from = way.source,
                                         .to = peer->sin_addr.s_addr},
                                  .from_port = local_port,
                                  .to_port = peer->sin_port,
                                  .words = TCP_HLEN / 4 << 4,
                                  .flags = TCP_ACK | TCP_PSH},
                         .way = way,
                         .reservation = reservation,
                         .session = session,
                         .input = self->input};
    memcpy(self->head.ethernet.from, by->facts.mac, MAC_SIZE);
    /* The answers may come back by another interface, and the kernel would reset the connection. */
    for (unsigned i = 0; i < the_stack.port_count; i++)
        device_steer(the_stack.ports[i].device, NET_GROUPS_MAX + (unsigned)(self - the_stack.connections), self->flow);
    resolve(self);
    resolve_due_ns = clock_now_ns() + RESOLVE_INTERVAL_NS;
    *out = &self->base;
    return 0;
}

int connection_is_connected(net_connection *base, bool is_late)
{
    connection *self = (connection *)base;
    stack_poll(self->port, NULL, NULL);
    if (self->state == TCP_OPEN || self->error == -EPIPE || self->error == -ECONNRESET)
        return 1;
    if (self->state != TCP_ENDED && !is_late)
        return 0;
    char hop[INET_ADDRSTRLEN];
    if (self->state == TCP_RESOLVING)
        return error_set(-EHOSTUNREACH, "cannot connect: %s does not answer ARP on %s",
                         inet_ntop(AF_INET, &self->way.next_hop, hop, sizeof hop), self->port->name);
    if (self->has_seen_damage)
        return error_set(-EBADMSG, "cannot connect: its answers have wrong checksums; on veth, turn the other end's "
                                   "offload off with ethtool -K NAME tx off");
    errno = self->state == TCP_ENDED ? -self->error : ETIMEDOUT;
    return error_errno("cannot connect");
}

void connection_hang_up(net_connection *base)
{
    connection *self = (connection *)base;
    struct tcp_pcb *pcb = self->pcb;
    self->pcb = NULL;
    self->state = TCP_CLOSING;
    self->due_ns = clock_now_ns() + CLOSING_MAX_NS;
    if (pcb) {
        tcp_err(pcb, NULL);
        tcp_recv(pcb, NULL);
        tcp_sent(pcb, NULL);
    }
    if (!pcb || tcp_close(pcb) != ERR_OK || !lwip_port_find(self->head.from_port))
        release(self);
}
