#include "trade/node/network.h"

#include "base/address.h"
#include "base/log.h"
#include "msg/feed/datagram.h"
#include "trade/cluster/keys.h"

static bool is_reached_from(const cluster *layout, const process_section *process, const venue_section *venue)
{
    FOR_EACH_SECTION (gateway, layout, SECTION_GATEWAY)
        for (unsigned exchange = 0; exchange < EXCHANGE_COUNT; exchange++)
            if (cluster_process_of(layout, gateway) == process &&
                cluster_venue(layout, (uint32_t)gateway->partition, (uint8_t)exchange) == venue)
                return true;
    return false;
}

/* A standby gateway would otherwise find this out when it is needed. */
static int check_venue(net_stack *stack, const venue_section *venue)
{
    socket_address peer;
    if (venue->plugin) {
        log_line("[venue %s] goes through the kernel, because a plug-in makes its own connections", venue->head.name);
        return 0;
    }
    TRY(address_resolve(venue->address, &peer));
    if (peer.storage.ss_family != AF_INET)
        return error_set(-EAFNOSUPPORT, "only IPv4 can bypass the kernel");
    return net_check_route(stack, (const struct sockaddr_in *)&peer.storage);
}

int network_open(const cluster *layout, const process_section *process, net_stack **out)
{
    net_config config;
    *out = NULL;
    if (process->network == NET_SOCKETS)
        return 0;
    TRY(process_net_config(process, &config));
    TRY(section_blame(layout, &process->head, "network", net_open(&config, out)));
    udp_port_bypass(*out);
    FOR_EACH_OF (venue_section, venue, layout)
        if (is_reached_from(layout, process, venue))
            TRY(section_blame(layout, &venue->head, "address", check_venue(*out, venue)));
    return 0;
}

void network_close(net_stack *self)
{
    udp_port_bypass(NULL);
    net_close(self);
}
