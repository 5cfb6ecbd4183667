/* Bare non-blocking sockets on loopback: what the kernel costs. They can take turns in short rounds; sockperf cannot.
 */
#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <unistd.h>

#include "bench/peers/race.h"

static int out, in;

static struct sockaddr_in bind_and_swap(int fd, in_addr_t host)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(host)}};
    socklen_t size = sizeof address;
    RACE_CHECK(fd >= 0 && bind(fd, (void *)&address, size) == 0 && getsockname(fd, (void *)&address, &size) == 0);
    memcpy(&address, race_swap(&address, size), size);
    return address;
}

static void open_tcp(int side, size_t size)
{
    (void)size;
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    struct sockaddr_in peer = bind_and_swap(fd, INADDR_LOOPBACK);
    RACE_CHECK(side == 0 || listen(fd, 1) == 0);
    race_swap("", 0);
    RACE_CHECK(side == 1 || connect(fd, (void *)&peer, sizeof peer) == 0);
    in = out = side == 1 ? accept(fd, NULL, NULL) : fd;
    RACE_CHECK(out >= 0 && setsockopt(out, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)) == 0);
}

/* A group each way. Run it only in a network namespace of its own. */
static void open_multicast(int side, size_t size)
{
    (void)size;
    in_addr_t group = ntohl(inet_addr(side ? "239.77.1.1" : "239.77.1.2"));
    struct ip_mreq member = {{htonl(group)}, {htonl(INADDR_LOOPBACK)}};
    in = socket(AF_INET, SOCK_DGRAM, 0);
    out = socket(AF_INET, SOCK_DGRAM, 0);
    RACE_CHECK(in >= 0 && out >= 0);
    struct sockaddr_in peer = bind_and_swap(in, group);
    RACE_CHECK(setsockopt(in, IPPROTO_IP, IP_ADD_MEMBERSHIP, &member, sizeof member) == 0);
    RACE_CHECK(setsockopt(out, IPPROTO_IP, IP_MULTICAST_IF, &member.imr_interface, sizeof member.imr_interface) == 0);
    RACE_CHECK(setsockopt(out, IPPROTO_IP, IP_MULTICAST_LOOP, &(int){0}, sizeof(int)) == 0);
    RACE_CHECK(connect(out, (void *)&peer, sizeof peer) == 0);
}

RACE_INLINE void socket_send(const void *data, size_t size, bool more)
{
    (void)more;
    RACE_CHECK(send(out, data, size, 0) == (ssize_t)size);
}

RACE_INLINE void socket_receive(size_t size, uint64_t number)
{
    static char buffer[RACE_SIZE_MAX];
    (void)number;
    for (size_t done = 0; done < size;) {
        ssize_t got = recv(in, buffer + done, size - done, MSG_DONTWAIT);
        RACE_CHECK(got > 0 || (got < 0 && errno == EAGAIN));
        done += got > 0 ? (size_t)got : 0;
    }
    race_read(buffer, size);
}

static void socket_play(const race_round *round)
{
    race_play(round, socket_send, socket_receive);
}

const race_contender race_peers[] = {
    {"bare_tcp", open_tcp, socket_play, NULL},
    {"bare_udp", open_multicast, socket_play, NULL},
    {0},
};
