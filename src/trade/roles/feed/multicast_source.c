/* A source that reads a multicast group on the feed's own thread. A datagram is one tick, or a plug-in decodes it. */
#include <netinet/in.h>
#include <stdlib.h>

#include "base/address.h"
#include "base/cpu.h"
#include "base/warm_code.h"
#include "msg/feed/datagram.h"
#include "trade/roles/feed/source.h"

typedef struct {
    live_source source;
    const source_setup *setup;
    datagram_port *port;
    live_source *decoder; /* or NULL */
    _Alignas(CACHE_LINE) char datagram[DATAGRAM_MAX];
} multicast_source;

/* One datagram in a poll: another read would be a system call in front of the order that this one may cause. */
KEPT_WARM static int poll_source(live_source *base, const agent_turn *turn)
{
    multicast_source *self = (multicast_source *)base;
    const source_setup *setup = self->setup;
    if (UNLIKELY(turn && turn->chores))
        cpu_prefetch_range(self->datagram, sizeof(tw_tick));
    size_t size = LIKELY(hub_has_room(setup->hub)) ? self->port->ops->receive(self->port, self->datagram) : 0;
    if (size == 0)
        return UNLIKELY(self->port->error) ? error_set(self->port->error, "%s", self->port->sentence) : 0;
    if (self->decoder) {
        self->decoder->decode(self->decoder, self->datagram, size);
    } else if (LIKELY(size == sizeof(tw_tick))) {
        hub_offer(setup->hub, setup->index, (const tw_tick *)(const void *)self->datagram, size);
    } else {
        error_write("a datagram of %zu bytes came, and a tw_tick has %zu: any other format needs a 'plugin'", size,
                    sizeof(tw_tick));
        hub_complain(setup->hub, setup->index);
    }
    return 1;
}

/* The port wakes the context, and the next poll reads it anyway. */
static void prepare_wait(live_source *base, bool has_room, waiter *wait)
{
    multicast_source *self = (multicast_source *)base;
    if (!has_room)
        return;
    self->port->ops->arm(self->port);
    if (poll_source(base, NULL) != 0)
        waiter_wake_by(wait, 0);
}

static int relist(live_source *base)
{
    live_source *decoder = ((multicast_source *)base)->decoder;
    return decoder ? decoder->relist(decoder) : 0;
}

static void close_source(live_source *base)
{
    multicast_source *self = (multicast_source *)base;
    if (self->port)
        self->port->ops->close(self->port);
    if (self->decoder)
        self->decoder->close(self->decoder);
    free(self);
}

static bool is_group(const struct sockaddr_storage *address)
{
    if (address->ss_family == AF_INET6)
        return IN6_IS_ADDR_MULTICAST(&((const struct sockaddr_in6 *)(const void *)address)->sin6_addr);
    return IN_MULTICAST(ntohl(((const struct sockaddr_in *)(const void *)address)->sin_addr.s_addr));
}

static int join(multicast_source *self)
{
    msg_url url;
    TRY(url_parse(self->setup->config.multicast, USE_FEED, &options_default, &url));
    if (!is_group(&url.address.socket) || address_port(&url.address.socket) == 0)
        return error_set(-EINVAL, "'multicast' needs a group and a port, such as udp://239.1.2.3:7000");
    if (url.options.from.transport && url.options.from.socket.ss_family != url.address.socket.ss_family)
        return error_set(-EINVAL, "the group and the local address must both be IPv4, or both IPv6");
    if (url.options.alt.transport || url.options.keyed)
        return error_set(-EINVAL, "'multicast' takes no alt= or key_file=: give a second group a [source] of its own");
    datagram_config config = {.group = &url.address, .from = &url.options.from, .options = &url.options};
    return udp_port_open(self->setup->ctx, &config, &self->port);
}

int multicast_source_open(const source_setup *setup, live_source **out)
{
    multicast_source *self = aligned_alloc(CACHE_LINE, sizeof *self);
    if (!self)
        return error_set(-ENOMEM, "not enough memory");
    *self = (multicast_source){
        .source = {.poll = poll_source, .prepare_wait = prepare_wait, .relist = relist, .close = close_source},
        .setup = setup};
    *out = &self->source;
    if (setup->config.plugin)
        TRY(plugin_source_open(setup, &self->decoder));
    return join(self);
}
