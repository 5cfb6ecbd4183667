/* [process]: one thread that polls roles. */
#pragma once

#include "net/net.h"
#include "trade/cluster/section.h"

enum { WAITING_AUTO, WAITING_SPIN };

typedef struct {
    section head;
    int64_t cpu, wait, spin_ns;
    const char *launcher;
    bool takes_turns;                  /* no key: others that are pinned to its core are stopped while it runs */
    int64_t network, xdp_mode, decoys; /* the first is a net_kind */
    const char *interface, *dpdk;
} process_section;

int process_net_config(const process_section *self, net_config *out);
