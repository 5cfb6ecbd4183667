/* A process's way past the kernel, if its section asks for one. */
#pragma once

#include "net/net.h"
#include "trade/cluster/cluster.h"

/* Gives NULL for kernel sockets. Otherwise this thread's udp:// readers use it from now on. */
int network_open(const cluster *layout, const process_section *process, net_stack **out);
/* After all that used it. NULL is ignored. */
void network_close(net_stack *self);
