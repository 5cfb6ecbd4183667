#include "trade/roles/gateway/decoy.h"

#include <linux/magic.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/error.h"

enum { ORDER_BYTES = 192 };

/* Never written. It has room for several, since the kernel may deliver one late. */
static char bytes[8 * ORDER_BYTES];

/* Onload gives out files of its own, and answers for them even in syscall(). VMA gives out unconnected sockets. */
bool socket_is_kernels(int fd)
{
    struct statfs kind;
    struct sockaddr_storage peer = {0};
    return fstatfs(fd, &kind) == 0 && kind.f_type == SOCKFS_MAGIC &&
           syscall(SYS_getpeername, fd, &peer, &(socklen_t){sizeof peer}) == 0 &&
           (peer.ss_family == AF_INET || peer.ss_family == AF_INET6);
}

int decoy_open(decoy *self)
{
    struct sockaddr_in own = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    *self = (decoy){.fd = fd};
    if (fd >= 0 && bind(fd, (struct sockaddr *)&own, sizeof own) == 0 &&
        getsockname(fd, (struct sockaddr *)&own, &(socklen_t){sizeof own}) == 0 &&
        setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)) == 0 &&
        setsockopt(fd, SOL_SOCKET, SO_LINGER, &(struct linger){.l_onoff = 1}, sizeof(struct linger)) == 0 &&
        (connect(fd, (struct sockaddr *)&own, sizeof own) == 0 || errno == EINPROGRESS))
        return 0;
    int result = error_errno("cannot connect a socket to itself on loopback");
    decoy_close(self);
    return result;
}

void decoy_close(decoy *self)
{
    if (self->fd >= 0)
        close(self->fd);
    self->fd = -1;
}

void decoy_send(decoy *self, int real_fd)
{
    if (real_fd >= 0)
        send(real_fd, bytes, 0, MSG_NOSIGNAL);
    self->is_unread = self->fd >= 0 && send(self->fd, bytes, ORDER_BYTES, MSG_NOSIGNAL) > 0;
}

void decoy_discard(decoy *self)
{
    if (!self->is_unread)
        return;
    self->is_unread = false;
    recv(self->fd, bytes, sizeof bytes, MSG_TRUNC);
    setsockopt(self->fd, IPPROTO_TCP, TCP_QUICKACK, &(int){1}, sizeof(int));
}
