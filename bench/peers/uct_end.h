/* One end of a connection in UCT, the low layer of UCX, set up as ucx_perftest's am_lat sets it up. */
#pragma once

#include <uct/api/uct.h>

#include "bench/peers/race.h"

#define UCX_MUST(call) RACE_CHECK((call) == UCS_OK)

enum { UCT_END_MESSAGE_ID = 1, UCT_END_ADDRESS_MAX = 512 };

typedef struct {
    char device[UCT_END_ADDRESS_MAX], iface[UCT_END_ADDRESS_MAX], endpoint[UCT_END_ADDRESS_MAX];
} uct_end_address;

typedef struct {
    uct_worker_h worker;
    uct_iface_h iface;
    uct_ep_h endpoint;
    uct_iface_attr_t limits;
    uct_end_address address;
} uct_end;

/* `settings` holds environment variables and their values in turn, and ends with NULL. Each message that arrives goes
 * to race_read. */
void uct_end_open(uct_end *self, const char *transport, const char *const *settings);
void uct_end_connect(uct_end *self, const uct_end_address *peer);

RACE_INLINE void uct_end_send_short(const uct_end *self, const void *data, size_t size)
{
    uint64_t header;
    ucs_status_t status;
    memcpy(&header, data, sizeof header);
    while ((status = uct_ep_am_short(self->endpoint, UCT_END_MESSAGE_ID, header, (const char *)data + sizeof header,
                                     (unsigned)(size - sizeof header))) == UCS_ERR_NO_RESOURCE)
        uct_iface_progress(self->iface);
    UCX_MUST(status);
}

RACE_INLINE void uct_end_receive(const uct_end *self, uint64_t number)
{
    while (race_expected <= number)
        uct_iface_progress(self->iface);
}
