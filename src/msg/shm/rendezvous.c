#include "msg/shm/rendezvous.h"

#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/error.h"

typedef union {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(sizeof(int))];
} one_descriptor;

/* The leading zero byte selects the abstract namespace. */
static socklen_t address_of(const char *space, const char *name, struct sockaddr_un *address)
{
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    snprintf(address->sun_path + 1, sizeof address->sun_path - 1, "tickwire/%u/%s/%s", geteuid(), space, name);
    return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + strlen(address->sun_path + 1));
}

static int socket_open(void)
{
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    return fd < 0 ? error_errno("cannot open a Unix socket") : fd;
}

static bool is_own_user(int fd)
{
    struct ucred peer;
    socklen_t size = sizeof peer;
    return getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.uid == geteuid();
}

int rendezvous_listen(const char *space, const char *name)
{
    struct sockaddr_un address;
    socklen_t size = address_of(space, name, &address);
    int fd = socket_open();
    if (fd < 0 || (bind(fd, (struct sockaddr *)&address, size) == 0 && listen(fd, SOMAXCONN) == 0))
        return fd;
    int result = error_errno("cannot take the name");
    close(fd);
    return result;
}

int rendezvous_connect(const char *space, const char *name)
{
    struct sockaddr_un address;
    socklen_t size = address_of(space, name, &address);
    int fd = socket_open(), result = 0;
    TRY(fd);
    if (connect(fd, (struct sockaddr *)&address, size) != 0)
        result = error_set(-ECONNREFUSED, "no process of this user is listening");
    else if (!is_own_user(fd))
        result = error_set(-EACCES, "another user's process holds the name");
    if (result == 0)
        return fd;
    close(fd);
    return result;
}

int rendezvous_accept(int listener)
{
    int fd = accept4(listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (fd < 0)
        return errno == EAGAIN || errno == ECONNABORTED ? -EAGAIN : error_errno("cannot accept a connection");
    if (is_own_user(fd))
        return fd;
    close(fd);
    return -EAGAIN;
}

static struct msghdr message_of(struct iovec *part, one_descriptor *control)
{
    memset(control, 0, sizeof *control);
    return (struct msghdr){
        .msg_iov = part, .msg_iovlen = 1, .msg_control = control, .msg_controllen = CMSG_LEN(sizeof(int))};
}

int rendezvous_send(int socket, int fd, const void *data, size_t size)
{
    one_descriptor control;
    struct iovec part = {.iov_base = (void *)data, .iov_len = size};
    struct msghdr message = message_of(&part, &control);
    control.header.cmsg_len = CMSG_LEN(sizeof fd);
    control.header.cmsg_level = SOL_SOCKET;
    control.header.cmsg_type = SCM_RIGHTS;
    memcpy(CMSG_DATA(&control.header), &fd, sizeof fd);
    if (sendmsg(socket, &message, MSG_NOSIGNAL) != (ssize_t)size)
        return error_errno("cannot pass the shared memory to the peer");
    return 0;
}

int rendezvous_receive(int socket, void *data, size_t size)
{
    one_descriptor control;
    struct iovec part = {.iov_base = data, .iov_len = size};
    struct msghdr message = message_of(&part, &control);
    ssize_t got = recvmsg(socket, &message, MSG_CMSG_CLOEXEC);
    if (got < 0 && errno == EAGAIN)
        return -EAGAIN;
    if (got <= 0)
        return error_set(-ECONNRESET, "the peer hung up");
    int fd = -1;
    if (message.msg_controllen >= CMSG_LEN(sizeof fd) && control.header.cmsg_type == SCM_RIGHTS)
        memcpy(&fd, CMSG_DATA(&control.header), sizeof fd);
    if (fd >= 0 && (size_t)got == size)
        return fd;
    if (fd >= 0)
        close(fd);
    return error_set(-EPROTO, "the peer's shared memory did not arrive%s",
                     message.msg_flags & MSG_CTRUNC ? "; this process may be at its limit of open files" : "");
}
