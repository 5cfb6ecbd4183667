#include "msg/feed/sides.h"

#include <netinet/in.h>
#include <sodium.h>

#include "base/error.h"

static bool is_group(const url_address *address)
{
    const void *socket = &address->socket;
    if (address->socket.ss_family == AF_INET6)
        return IN6_IS_ADDR_MULTICAST(&((const struct sockaddr_in6 *)socket)->sin6_addr);
    return address->socket.ss_family == AF_INET &&
           IN_MULTICAST(ntohl(((const struct sockaddr_in *)socket)->sin_addr.s_addr));
}

static int open_side(tw_ctx *ctx, const datagram_config *config, datagram_port **out)
{
    const url_address *group = config->group;
    if (group->transport != TW_UDP && group->transport != TW_RDMA)
        return error_set(-EINVAL, "a feed's second side is rdma:// or udp://");
    if (!is_group(group) || address_port(&group->socket) == 0)
        return error_set(-EINVAL, "a feed needs a multicast group and a port, such as 239.1.2.3:7000");
    if (config->from->transport && config->from->socket.ss_family != group->socket.ss_family)
        return error_set(-EINVAL, "the group and the local address must both be IPv4, or both IPv6");
    return (group->transport == TW_UDP ? udp_port_open : rdma_port_open)(ctx, config, out);
}

int sides_open(feed_sides *self, tw_link *link, bool publisher, void (*notified)(ctx_task *task))
{
    const msg_options *options = &link->url.options;
    const datagram_config configs[] = {
        {&link->url.address, &options->from, options, publisher},
        {&options->alt, options->alt_from.transport ? &options->alt_from : &options->from, options, publisher},
    };
    if (options->alt_from.transport && !options->alt.transport)
        return error_set(-EINVAL, "alt_from= needs alt=");
    for (size_t sides = options->alt.transport ? 2 : 1; self->count < sides; self->count++) {
        datagram_port **port = &self->ports[self->count];
        int result = open_side(link->ctx, &configs[self->count], port);
        if (result < 0)
            return self->count == 0 ? result : error_wrap(result, "alt=%s", options->alt.text);
        (*port)->owner = link;
        (*port)->task.run = notified;
        datagram_notify(*port);
    }
    return 0;
}

void sides_close(feed_sides *self)
{
    while (self->count > 0) {
        datagram_port *port = self->ports[--self->count];
        ctx_task_cancel(&port->task);
        port->task.run = NULL;
        port->ops->close(port);
    }
}

/* A side that is stuck must not hold up the other, so one that takes the datagram is enough. */
static int transmit(void *context, const void *datagram, size_t size)
{
    feed_sides *self = context;
    bool taken = false, may_wait = false;
    for (size_t i = 0; i < self->count; i++) {
        datagram_port *port = self->ports[i];
        int result = port->error ? port->error : port->ops->send(port, datagram, size);
        taken |= result == 0;
        may_wait |= result == -EAGAIN;
        self->send_errors += result < 0 && result != -EAGAIN;
    }
    return !taken && may_wait ? -EAGAIN : 0;
}

feed_wire sides_wire(feed_sides *self, const msg_url *url)
{
    feed_wire wire = {.transmit = transmit,
                      .context = self,
                      .channel = address_port(&url->address.socket),
                      .keyed = url->options.keyed};
    if (wire.keyed)
        crypto_kdf_derive_from_key(wire.key, sizeof wire.key, 1, "tw-feeds", url->options.key);
    return wire;
}

void sides_arm(feed_sides *self)
{
    for (size_t i = 0; i < self->count; i++)
        self->ports[i]->ops->arm(self->ports[i]);
}

size_t sides_max_datagram(const feed_sides *self)
{
    size_t size = DATAGRAM_MAX;
    bool up = false;
    for (size_t i = 0; i < self->count; i++) {
        up |= self->ports[i]->up;
        if (self->ports[i]->max_size)
            size = MIN(size, self->ports[i]->max_size);
    }
    return up ? size : 0;
}

int sides_error(const feed_sides *self, const tw_link *link)
{
    const datagram_port *first = self->ports[0];
    if (LIKELY(!first->error) || !self->ports[self->count - 1]->error)
        return 0;
    return error_set(first->error, "%s: %s", link->url.address.text, first->sentence);
}

int sides_stat(const feed_sides *self, const char *key, int64_t *value)
{
    link_stat rows[] = {{"sides_up", 0}, {"rejoins", 0}, {"send_errors", self->send_errors}};
    for (size_t i = 0; i < self->count; i++) {
        rows[0].value += self->ports[i]->up;
        rows[1].value += self->ports[i]->rejoins;
    }
    return link_stat_find(rows, COUNT_OF(rows), key, value);
}
