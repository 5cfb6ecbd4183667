/* Frames on a tap. It bypasses nothing: it is a wire to this host's own kernel, for a card that is simulated. */
#include "net/stack/device.h"

#include <fcntl.h>
#include <linux/if_tun.h>
#include <net/if.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "net/stack/route.h"

struct device {
    int fd;
    uint8_t in[FRAME_MAX], out[FRAME_MAX];
};

int device_open(const net_config *config, const char *interface, device **out)
{
    (void)config;
    interface_facts facts;
    TRY(interface_read(interface, &facts));
    device *self = *out = calloc(1, sizeof *self);
    if (!self)
        return error_set(-ENOMEM, "not enough memory");
    struct ifreq request = {.ifr_flags = IFF_TAP | IFF_NO_PI};
    snprintf(request.ifr_name, sizeof request.ifr_name, "%s", interface);
    self->fd = open("/dev/net/tun", O_RDWR | O_NONBLOCK | O_CLOEXEC);
    return self->fd >= 0 && ioctl(self->fd, TUNSETIFF, &request) == 0 ? 0 : error_errno("cannot open it as a tap");
}

void device_close(device *self)
{
    if (self->fd >= 0)
        close(self->fd);
    free(self);
}

const char *device_describe(const device *self)
{
    (void)self;
    return NULL;
}

const void *device_receive(device *self, size_t *size)
{
    ssize_t got = read(self->fd, self->in, sizeof self->in);
    *size = (size_t)MAX(got, 0);
    return got > 0 ? self->in : NULL;
}

void *device_claim(device *self)
{
    return self->out;
}

/* A frame that the kernel refuses is lost, as on any wire. */
void device_send(device *self, size_t size)
{
    while (write(self->fd, self->out, size) < 0 && errno == EINTR)
        continue;
}

int device_check(device *self, uint64_t *dropped)
{
    struct ifreq request;
    *dropped = 0;
    return ioctl(self->fd, TUNGETIFF, &request) == 0 ? 0 : error_errno("the tap is gone");
}

void device_arm(device *self, waiter *wait)
{
    waiter_add(wait, self->fd, POLLIN);
}

/* Every frame comes here anyway, and nobody else wants one. */

void device_steer(device *self, unsigned slot, uint64_t flow)
{
    (void)self, (void)slot, (void)flow;
}

void device_decline(device *self)
{
    (void)self;
}

void device_warm(device *self)
{
    (void)self;
}

void device_chores(device *self, int64_t now_ns)
{
    (void)self, (void)now_ns;
}
