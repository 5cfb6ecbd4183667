/* Frames in and out of one interface. Each module links one way to do this: xdp/, dpdk/ or tap/. */
#pragma once

#include "net/net.h"

enum { DEVICE_FLOWS_MAX = NET_GROUPS_MAX + NET_CONNECTIONS_MAX };

typedef struct device device;

/* It sets `out` as soon as there is something to close, even if it then fails. */
int device_open(const net_config *config, const char *interface, device **out);
void device_close(device *self);
/* How it works, for the log; or NULL. */
const char *device_describe(const device *self);

/* Asks for the frames of a flow (packet.h) in place of the slot's last one. 0 asks for none. */
void device_steer(device *self, unsigned slot, uint64_t flow);

/* The next frame, or NULL. It is valid until the next call. */
const void *device_receive(device *self, size_t *size);
/* Says that the frame just received is not ours. */
void device_decline(device *self);

/* Room for FRAME_MAX bytes, or NULL if the interface is behind. It is the same room until it is sent. */
void *device_claim(device *self);
void device_send(device *self, size_t size);
/* As much of device_send as can be done without sending. */
void device_warm(device *self);

void device_chores(device *self, int64_t now_ns);
/* Gives how many frames it has dropped for want of room, or fails if the interface is gone. It makes system calls. */
int device_check(device *self, uint64_t *dropped);
void device_arm(device *self, waiter *wait);
