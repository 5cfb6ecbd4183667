/* The XDP program that takes our flows for our sockets, and passes all else to the kernel. */
#pragma once

#include <stdatomic.h>

#include "net/stack/device.h"

typedef struct {
    int sockets, table, program, link; /* descriptors, or -1. The program leaves the interface with the last. */
    _Atomic uint64_t *flows;           /* DEVICE_FLOWS_MAX of them, which the program reads as they change */
} xdp_filter;

/* `sockets` is then a map for that many queues. Call filter_close whatever the result. */
int filter_open(xdp_filter *self, int interface, unsigned queues, bool is_generic);
void filter_close(xdp_filter *self);
