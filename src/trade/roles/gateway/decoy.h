/*
 * Keeps the kernel's TCP send path in this core's caches, with bytes that never leave the host: it writes to a socket
 * on loopback that is connected to itself. No other program can reach that socket, since it does not listen.
 */
#pragma once

#include "base/common.h"

typedef struct {
    int fd; /* -1 if the kernel would not make one */
    unsigned unread;
} decoy;

int decoy_open(decoy *self);
void decoy_close(decoy *self);

/*
 * Takes a few microseconds. Now and then it discards what was sent, in place of sending more. It also writes no bytes
 * to `real_fd`, unless that is -1, which fetches that connection's state and makes no packet.
 */
void decoy_send(decoy *self, int real_fd);

/* Whether the kernel itself carries a connection on this descriptor. Onload and VMA only pretend that it does. */
bool socket_is_kernels(int fd);
