/* What the kernel knows of an interface, and of the way to a peer. */
#pragma once

#include "net/stack/packet.h"

typedef struct {
    int index;
    unsigned mtu;
    uint8_t mac[MAC_SIZE];
} interface_facts;

/* Addresses are in network order. */
typedef struct {
    int interface;
    uint32_t source, next_hop;
} route;

/* Fails unless it is an Ethernet interface whose frames fit. */
int interface_read(const char *name, interface_facts *out);
int route_find(uint32_t peer, route *out);
/* From the far end of a tap, whose address is the one after the tap's own. */
int route_across_tap(const char *name, route *out);
/* Has the kernel look for the next hop, or check it again. Gives 1 with its address, 0 if none is known, or an error.
 */
int route_find_neighbour(const route *way, const char *interface, uint8_t mac[MAC_SIZE]);
