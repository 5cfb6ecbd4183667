/*
 * Keeps the kernel's TCP send path in this core's caches, with bytes that never leave the host: it writes to a socket
 * on loopback that is connected to itself. No other program can reach that socket, since it does not listen.
 */
#pragma once

#include "base/common.h"

typedef struct {
    int fd; /* -1 if the kernel would not make one */
    bool is_unread;
} decoy;

int decoy_open(decoy *self);
void decoy_close(decoy *self);

/* It also writes no bytes to `real_fd`, unless that is -1, which fetches that connection's state and makes no packet.
 */
void decoy_send(decoy *self, int real_fd);
/*
 * Reads and acknowledges what was sent. A thread's sends share one page, which the kernel uses again from its start
 * only while nothing refers to it. Otherwise one order in 170 waits for a new page to be cleared.
 * It is a call of its own so that an order is never caught behind both.
 */
void decoy_discard(decoy *self);

/* Whether the kernel itself carries a connection on this descriptor. Onload and VMA only pretend that it does. */
bool socket_is_kernels(int fd);
