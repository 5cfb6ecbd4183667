/* The network of `bench wire`: on one host, two namespaces with a veth pair for each lane. */
#pragma once

#include <sys/types.h>

#include "bench/wire/paths.h"

/* Makes the lane's pair, with its other end in that process's namespace. */
int network_add_pair(unsigned path, pid_t far);
/* Sets the lane's two addresses, and brings up this end of its pair. */
int network_bring_up(wire_lane *lane, bool is_far);

/* Sets `interface` to the one that has this address. */
int network_find_interface(struct in_addr address, char interface[IF_NAMESIZE]);
