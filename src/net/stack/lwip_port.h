/* The system's lwIP, fitted to one thread that must not wait. */
#pragma once

#include <lwip/netif.h>
#include <lwip/priv/tcp_priv.h>
#include <lwip/tcp.h>

#include "net/stack/packet.h"

/* Every packet that lwIP sends goes to `output`. It may be called again, with another MTU. */
int lwip_port_start(netif_output_fn output, unsigned mtu);
/* Gives lwIP the frame's segment. */
void lwip_port_input(const tcp_frame *frame, size_t size);
/* The control block that still works on that local port, in network order, or NULL. It ends one in TIME-WAIT. */
struct tcp_pcb *lwip_port_find(uint16_t local_port);
