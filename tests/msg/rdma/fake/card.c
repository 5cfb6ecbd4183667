/* The fake card: a thread that moves packets between queue pairs, whatever the program is doing. */
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "model.h"

enum { SOCKETS_MAX = 8192, HEADER_SIZE = offsetof(fake_packet, payload) };

static int epoll_fd = -1, kick_fd = -1;
static bool kicked, input_waits[SOCKETS_MAX];

static bool transmit(const fake_id *id, const fake_packet *header, const void *payload, size_t size)
{
    struct iovec parts[] = {{(void *)header, HEADER_SIZE}, {(void *)payload, size}};
    struct msghdr message = {.msg_iov = parts, .msg_iovlen = COUNT_OF(parts)};
    return sendmsg(id->socket, &message, MSG_DONTWAIT | MSG_NOSIGNAL) >= 0;
}

bool card_transmit(const fake_id *id, packet_kind kind, uint32_t word, const void *payload, size_t size)
{
    return transmit(id, &(fake_packet){.kind = kind, .word = word}, payload, size);
}

static packet_kind kind_of(const fake_send *send)
{
    static const packet_kind kinds[] = {[IBV_WR_SEND] = SEND,
                                        [IBV_WR_SEND_WITH_IMM] = SEND_IMMEDIATE,
                                        [IBV_WR_RDMA_WRITE] = WRITE,
                                        [IBV_WR_RDMA_WRITE_WITH_IMM] = WRITE_IMMEDIATE};
    return kinds[send->request.opcode];
}

static bool transmit_request(const fake_id *id, const fake_send *send)
{
    const struct ibv_send_wr *request = &send->request;
    fake_packet header = {kind_of(send), request->imm_data, request->wr.rdma.remote_addr, request->wr.rdma.rkey, ""};
    return transmit(id, &header, (void *)(uintptr_t)send->buffer.addr, send->buffer.length);
}

static void multicast(const fake_id *sender, const fake_send *send)
{
    const struct ibv_ah_attr *path = &((const fake_ah *)send->request.wr.ud.ah)->path;
    REQUIRE(send->buffer.length <= FAKE_MTU, "a datagram fits the MTU");
    REQUIRE(send->request.wr.ud.remote_qpn == MULTICAST_QP && send->request.wr.ud.remote_qkey == FAKE_QKEY,
            "a datagram goes to the pair and key that the join gave");
    world.counts.multicast_class = path->grh.traffic_class;
    LIST_EACH(node, &world.ids)
    {
        const fake_id *id = CONTAINER_OF(node, fake_id, node);
        if (sender->member && id->member && id->group == path->grh.dgid.global.interface_id && !world.cut)
            qp_deliver((fake_qp *)id->base.qp, (void *)(uintptr_t)send->buffer.addr, send->buffer.length, GRH_SIZE,
                       kind_of(send) == SEND ? NULL : &send->request.imm_data);
    }
}

static void give_up(fake_qp *qp)
{
    if (qp->sends_done != qp->sends_posted)
        qp_finish_send(qp, IBV_WC_RETRY_EXC_ERR);
    qp_fail(qp);
}

static void card_send(fake_id *id)
{
    fake_qp *qp = (fake_qp *)id->base.qp;
    while (qp && qp->sends_transmitted != qp->sends_posted) {
        const fake_send *send = &qp->sends[qp->sends_transmitted % qp->limits.max_send_wr];
        if (qp->base.qp_type == IBV_QPT_UD) {
            qp->sends_transmitted++;
            qp_finish_send(qp, IBV_WC_SUCCESS);
            multicast(id, send);
        } else if (world.cut) {
            give_up(qp);
        } else if (transmit_request(id, send)) {
            qp->sends_transmitted++;
        } else {
            break;
        }
    }
    if (id->arrivals != id->arrivals_acknowledged && card_transmit(id, ACK, id->arrivals, NULL, 0))
        id->arrivals_acknowledged = id->arrivals;
}

static void card_on_packet(fake_id *id, const fake_packet *packet, size_t size)
{
    fake_qp *qp = (fake_qp *)id->base.qp;
    if (packet->kind < SEND) {
        id_on_packet(id, packet, size);
    } else if (!qp || qp->failed) {
        if (packet->kind < ACK)
            card_transmit(id, NAK, id->arrivals, NULL, 0);
    } else if (packet->kind >= ACK) {
        while (qp->sends_done != packet->word)
            qp_finish_send(qp, IBV_WC_SUCCESS);
        if (packet->kind == NAK)
            give_up(qp);
    } else if (packet->kind >= WRITE && size && !qp_place(qp, packet->address, packet->key, packet->payload, size)) {
        card_transmit(id, NAK, id->arrivals, NULL, 0);
        qp_fail(qp);
    } else {
        REQUIRE(packet->kind == WRITE || qp_deliver(qp, packet->kind == WRITE_IMMEDIATE ? NULL : packet->payload,
                                                    (uint32_t)size, 0, packet->kind == SEND ? NULL : &packet->word),
                "a SEND never finds the receiver not ready");
        qp->may_send = true;
        id->arrivals++;
    }
}

static void card_receive(fake_id *id)
{
    for (int socket; id->listening && !id->deaf && (socket = accept4(id->socket, NULL, NULL, SOCK_CLOEXEC)) >= 0;) {
        fake_id *request = id_new(id->base.channel, id->base.context, RDMA_PS_TCP);
        request->listener = &id->base;
        card_watch(request, socket);
    }
    while (!id->listening) {
        if ((input_waits[id->socket] = world.unplaced.size))
            return;
        fake_packet packet;
        ssize_t size = recv(id->socket, &packet, sizeof packet, MSG_DONTWAIT);
        if (size > 0) {
            card_on_packet(id, &packet, (size_t)size - HEADER_SIZE);
        } else if (size == 0 || errno != ECONNRESET) { /* a reset is reported before the packets that precede it */
            if (size == 0)
                id_on_hang_up(id);
            return;
        }
    }
}

static void card_turn(const struct epoll_event *events, int count)
{
    LOCKED;
    eventfd_t kicks;
    if (kicked)
        eventfd_read(kick_fd, &kicks);
    kicked = false;
    for (int at = 0; at < count; at++)
        input_waits[events[at].data.fd] |= events[at].events != EPOLLOUT;
    for (list_node *node = world.ids.next, *next; node != &world.ids && !world.held && !world.unplaced.size;
         node = next) {
        fake_id *id = CONTAINER_OF(node, fake_id, node);
        next = node->next;
        card_send(id);
        if (id->socket >= 0 && input_waits[id->socket]) {
            input_waits[id->socket] = false;
            card_kick(); /* for the acknowledgements */
            card_receive(id);
        }
    }
}

static void *card_run(void *unused)
{
    for (;;) {
        struct epoll_event events[256];
        card_turn(events, epoll_wait(epoll_fd, events, COUNT_OF(events), -1));
    }
    return unused;
}

static void watch(int fd, uint32_t events)
{
    struct epoll_event wish = {.events = events, .data.fd = fd};
    REQUIRE(fd >= 0 && fd < SOCKETS_MAX && epoll_ctl(epoll_fd, EPOLL_CTL_ADD, fd, &wish) == 0, "there are descriptors");
}

/* The thread takes no signals, since a card does not. */
static void card_start(void)
{
    if (epoll_fd >= 0)
        return;
    epoll_fd = epoll_create1(EPOLL_CLOEXEC);
    kick_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    watch(kick_fd, EPOLLIN);
    pthread_t thread;
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    REQUIRE(pthread_create(&thread, NULL, card_run, NULL) == 0, "the card's thread can start");
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_detach(thread);
}

void card_watch(fake_id *id, int socket)
{
    card_start();
    id->socket = socket;
    watch(socket, EPOLLIN | EPOLLOUT | EPOLLET);
}

void card_kick(void)
{
    card_start();
    if (!kicked)
        eventfd_write(kick_fd, 1);
    kicked = true;
}

void card_forget(void)
{
    for (list_node *node; (node = list_pop(&world.ids));) {
        fake_id *id = CONTAINER_OF(node, fake_id, node);
        if (id->socket >= 0)
            close(id->socket);
        id->socket = -1;
    }
    if (epoll_fd >= 0) {
        close(epoll_fd);
        close(kick_fd);
    }
    epoll_fd = kick_fd = -1;
    kicked = false;
}
