/*
 * Datagrams to and from a multicast group, over an unreliable (UD) queue pair.
 *
 * Like UDP it may lose them, and every member hears its own. It joins again by itself after the subnet manager changes
 * or the queue pair fails, and what is sent meanwhile is refused with -EAGAIN.
 */
#pragma once

#include <sys/types.h>

#include "msg/context.h"

typedef struct multicast multicast;

/* `options->from` names the device. `notice` is deferred when a datagram arrives or a refused send can be made. */
int multicast_open(tw_ctx *ctx, const url_address *group, const msg_options *options, ctx_task *notice,
                   multicast **out);
void multicast_close(multicast *self);

/* The most that one datagram holds. */
size_t multicast_size_max(const multicast *self);
/* Copies the datagram and gives 0, or -EAGAIN. `size` is from 1 to multicast_size_max. */
int multicast_send(multicast *self, const void *data, size_t size);
/* Gives the next datagram's size, or 0. It is aligned to 8 bytes, and valid until the next call of this function. */
size_t multicast_receive(multicast *self, const void **data);
/* As link_ops.stat. */
int multicast_stat(const multicast *self, const char *key, int64_t *value);
