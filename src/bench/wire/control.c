#include "bench/wire/control.h"

#include <sys/socket.h>

#include "base/error.h"

int control_read(int fd, void *message, size_t size)
{
    for (size_t have = 0; have < size;) {
        ssize_t got = recv(fd, (char *)message + have, size - have, 0);
        if (got < 0 && errno == EINTR)
            return error_set(-EINTR, "stopped by a signal");
        if (got <= 0)
            return error_set(-EPIPE, "the other end of the benchmark has gone");
        have += (size_t)got;
        if (*(const uint8_t *)message != CONTROL_VERSION)
            return error_set(-EPROTO, "the other end is not 'tickwire bench wire' of this release");
    }
    return 0;
}

int control_write(int fd, const void *message, size_t size)
{
    return send(fd, message, size, MSG_NOSIGNAL) == (ssize_t)size
               ? 0
               : error_set(-EPIPE, "the other end of the benchmark has gone");
}
