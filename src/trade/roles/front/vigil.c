/* Tells every core whether it has strategies here, and tells those whether orders are expected: see AWAKE in peer.h. */
#include "trade/roles/front/state.h"

void front_keep_vigil(front *self)
{
    uint64_t in_use = 0; /* a bit for each partition */
    self->agent.expects_orders = false;
    for (unsigned i = 0; i < self->client_count; i++) {
        front_client *client = self->active[i];
        if (client->stage < CLIENT_LOGGED_IN)
            continue;
        in_use |= UINT64_C(1) << client->partition;
        bool is_awake = self->cores[client->partition].is_awake;
        self->agent.expects_orders |= is_awake;
        if (client->is_awake != is_awake)
            channel_post_head(&client->channel, frame_make(FRAME_AWAKE, is_awake, 0, 0));
        client->is_awake = is_awake;
    }
    for (uint32_t partition = 0; partition < self->partitions; partition++)
        upstream_tell_strategies(&self->cores[partition], in_use >> partition & 1);
}
