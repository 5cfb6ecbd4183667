/* Decides whether orders may come: a front has a strategy, and a market is open. The primary tells the other roles. */
#include "trade/market/calendar.h"
#include "trade/roles/core/state.h"

/* A sleeping core looks once a second, and everybody must be warm for the opening tick. */
#define WAKE_EARLY_NS (5 * NS_PER_S)

bool vigil_take(server_peer *front, const tw_msg *message)
{
    frame_head head = frame_head_of(message);
    if (head.kind == FRAME_AWAKE)
        front->has_strategies = head.detail != 0;
    return head.kind == FRAME_AWAKE;
}

/* It walks the instruments, so the answer is kept for as long as it holds. */
COLD static void ask_calendar(server *self)
{
    const core *counter = partition_core(self->state);
    int64_t wall_ns = self->turn.wall_ns, shuts_ns = 0, opens_ns = INT64_MAX;
    core_status status;
    core_get_brief_status(counter, &status);
    for (uint32_t i = 0; i < status.instruments; i++) {
        const instrument *contract = core_instrument(counter, i);
        if (!contract->symbol[0])
            continue;
        market_state market = calendar_market_with_grace(core_holidays(counter), contract, wall_ns);
        if (market.open || market.until_ns - WAKE_EARLY_NS <= wall_ns)
            shuts_ns = MAX(shuts_ns, market.until_ns);
        else
            opens_ns = MIN(opens_ns, market.until_ns - WAKE_EARLY_NS);
    }
    self->markets.are_open = shuts_ns != 0;
    self->markets.from_ns = wall_ns - NS_PER_S;
    self->markets.until_ns = shuts_ns ? shuts_ns : opens_ns;
    self->markets.revision = partition_revision(self->state);
}

static bool has_open_market(server *self)
{
    if (!partition_follows_wall(self->state))
        return true;
    if (self->turn.wall_ns < self->markets.from_ns || self->turn.wall_ns >= self->markets.until_ns ||
        self->markets.revision != partition_revision(self->state))
        ask_calendar(self);
    return self->markets.are_open;
}

void vigil_chores(server *self)
{
    bool has_strategies = false;
    for (unsigned i = 0; i < self->front_count; i++)
        has_strategies |= self->active[i]->has_strategies;
    self->agent.expects_orders = has_strategies && has_open_market(self);

    bool is_serving = self->stage == SERVER_SERVING;
    uint32_t epoch = is_serving && self->agent.expects_orders ? self->epoch : 0;
    for (unsigned i = 0; i < self->peer_count; i++) {
        server_peer *peer = self->active[i];
        if (peer->awake_epoch == epoch || peer->kind == PEER_UNKNOWN || peer->kind == PEER_ADMIN)
            continue;
        peer->awake_epoch = epoch;
        if (is_serving)
            channel_post_head(&peer->channel, frame_make(FRAME_AWAKE, epoch != 0, 0, 0));
    }
}
