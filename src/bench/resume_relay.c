#include "bench/resume_relay.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/error.h"

/* Odd, so that frames are cut at every kind of place. */
enum { CHUNK_SIZE = 8191 };

static struct sockaddr_in loopback(uint16_t port)
{
    return (struct sockaddr_in){.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
}

int relay_open(relay *self, uint16_t target_port)
{
    *self =
        (relay){.listener = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0), .target_port = target_port};
    for (int i = 0; i < RELAY_PAIRS; i++)
        self->pairs[i].fds[0] = -1;
    struct sockaddr_in address = loopback(0);
    socklen_t size = sizeof address;
    if (self->listener < 0 || bind(self->listener, (struct sockaddr *)&address, size) != 0 ||
        listen(self->listener, RELAY_PAIRS) != 0 ||
        getsockname(self->listener, (struct sockaddr *)&address, &size) != 0) {
        int result = error_errno("cannot open a relay on loopback");
        relay_close(self);
        return result;
    }
    self->port = ntohs(address.sin_port);
    return 0;
}

static void pair_close(relay_pair *pair, bool reset)
{
    if (pair->fds[0] < 0)
        return;
    for (int side = 0; side < 2; side++) {
        setsockopt(pair->fds[side], SOL_SOCKET, SO_LINGER, &(struct linger){.l_onoff = reset}, sizeof(struct linger));
        close(pair->fds[side]);
    }
    pair->fds[0] = -1;
}

static void pair_open(relay *self, relay_pair *pair)
{
    int client = accept4(self->listener, NULL, NULL, SOCK_CLOEXEC);
    if (client < 0)
        return;
    *pair = (relay_pair){{client, socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)}, self->silent};
    for (int side = 0; side < 2; side++)
        setsockopt(pair->fds[side], IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    struct sockaddr_in target = loopback(self->target_port);
    if (!pair->silent && connect(pair->fds[1], (struct sockaddr *)&target, sizeof target) != 0)
        pair_close(pair, true);
}

/* Peeks, then takes only what the other side accepted, so that the relay holds nothing itself. */
static void pair_move(relay_pair *pair, int from)
{
    char chunk[CHUNK_SIZE];
    ssize_t size = recv(pair->fds[from], chunk, sizeof chunk, MSG_DONTWAIT | MSG_PEEK);
    if (size == 0 || (size < 0 && errno != EAGAIN))
        pair_close(pair, size < 0);
    else if (size > 0 && (size = send(pair->fds[!from], chunk, (size_t)size, MSG_DONTWAIT | MSG_NOSIGNAL)) > 0)
        recv(pair->fds[from], chunk, (size_t)size, MSG_DONTWAIT);
}

void relay_turn(relay *self)
{
    relay_pair *vacant = NULL;
    for (relay_pair *pair = self->pairs; pair < self->pairs + RELAY_PAIRS; pair++) {
        for (int from = 0; from < 2 && pair->fds[0] >= 0 && !pair->silent; from++)
            pair_move(pair, from);
        if (pair->fds[0] < 0)
            vacant = pair;
    }
    if (vacant)
        pair_open(self, vacant);
}

void relay_reset(relay *self)
{
    for (int i = 0; i < RELAY_PAIRS; i++)
        pair_close(&self->pairs[i], true);
}

void relay_silence(relay *self)
{
    self->silent = true;
    for (int i = 0; i < RELAY_PAIRS; i++)
        self->pairs[i].silent = true;
}

void relay_close(relay *self)
{
    relay_reset(self);
    if (self->listener >= 0)
        close(self->listener);
    self->listener = -1;
}
