/* The core's wall clock. Records are stamped from the monotonic one, so a step reaches them only after the log knows of
 * it. */
#include <stdlib.h>

#include "trade/roles/core/state.h"

#define LEAST_STEP_NS NS_PER_MS

/* Whether a strategy's clock took the same step is not known, so its orders count as the older of the two ages. */
static void note_step(server *self, int64_t step_ns)
{
    self->wall_offset_ns += step_ns;
    self->stepped_ns += step_ns;
    FOR_EACH_SEAT (self, seat)
        self->clients[seat].skew_ns += MIN(step_ns, 0);
}

void server_follow_clock(server *self, const agent_turn *turn)
{
    record_clock_step step = {turn->wall_ns - turn->now_ns - self->wall_offset_ns};
    if (LIKELY(llabs(step.step_ns) < LEAST_STEP_NS))
        return;
    self->turn = *turn;
    if (self->stage != SERVER_SERVING ||
        server_submit(self, PRODUCER_PRIMARY, 0, RECORD_CLOCK_STEP, &step, sizeof step) == FRAME_TAKEN)
        note_step(self, step.step_ns);
}

/* 0 is none. Tick time says nothing of when a strategy made its call. */
static int64_t age_limit_ns(const server *self, uint8_t exchange)
{
    const venue_machine *venue = partition_venue(self->state, exchange);
    return venue && partition_follows_wall(self->state) ? venue_settings_of(venue)->order_age_ns : 0;
}

void server_take_age_limits(server *self)
{
    self->usual_age_span_ns = UINT64_MAX;
    for (unsigned exchange = 0; exchange < EXCHANGE_COUNT; exchange++) {
        uint64_t limit_ns = (uint64_t)age_limit_ns(self, (uint8_t)exchange);
        if (limit_ns)
            self->usual_age_span_ns = MIN(self->usual_age_span_ns, limit_ns + CLOCKS_AGREE_NS);
    }
}

/* The strategy's clock is ours, or ours without its steps, or ahead of both. An order that is fresh by one shows which.
 */
bool server_finds_late(server *self, server_client *client, const request_frame *request)
{
    const core *counter = partition_core(self->state);
    char symbol[TW_SYMBOL_SIZE + 1] = "";
    memcpy(symbol, request->order.symbol, TW_SYMBOL_SIZE);
    int contract = core_find_instrument(counter, symbol);
    int64_t age_ns,
        late_ns = contract < 0 ? 0 : age_limit_ns(self, core_instrument(counter, (uint32_t)contract)->exchange);
    if (late_ns == 0)
        return false;
    if (__builtin_sub_overflow(self->turn.wall_ns, request->wall_ns, &age_ns) || age_ns < INT64_MIN / 4 ||
        age_ns > INT64_MAX / 4)
        return true;
    if (llabs(age_ns) < MIN(CLOCKS_AGREE_NS, late_ns))
        client->skew_ns = 0;
    else if (llabs(age_ns - self->stepped_ns) < MIN(CLOCKS_AGREE_NS, late_ns))
        client->skew_ns = self->stepped_ns;
    else if (age_ns < client->skew_ns)
        client->skew_ns = age_ns;
    return age_ns - client->skew_ns > late_ns;
}
