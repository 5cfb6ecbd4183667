/* A venue machine whose log has lost its tail: logging on with unknown sequence numbers, and asking about orders. */
#include "trade/fix/order.h"
#include "trade/state/venue/machine.h"

/* Each leap is four times the last. Together they pass any live journal, and stay far below 2^31. */
enum { FIRST_LEAP = 1 << 16, LAST_LEAP = 1 << 26 };

void venue_recover(venue_machine *self)
{
    venue_disconnected(self);
    /* The lost records may have sent what waits, and taken back what is in flight. Only the exchange can say. */
    for (size_t i = 0; i < RING_COUNT; i++)
        ring_drop(&self->rings[i], self->rings[i].count);
    self->state.leap = FIRST_LEAP;
    self->state.losses = self->session.state.lost_input = 0;
    self->state.wake_ns = 0;
    self->watch = (venue_watch){
        .rescues = self->watch.rescues, .report_seq = self->watch.report_seq, .born_ns = self->watch.born_ns};
    /* They may also have made the daily reset and traded on, and another reset would throw those reports away. */
    if (self->session.state.want_reset) {
        self->session.state.want_reset = false;
        self->session.state.next_in = 1;
        self->watch.report_seq = 0;
    } else if (self->watch.report_seq) {
        /* A gap fill over reports looks like one over heartbeats, unless it covers what is known to be a report. */
        self->session.state.next_in = self->watch.proof_seq = self->watch.report_seq;
    }
}

/* A number that is too low is refused. One that is too high costs a gap fill, which also buries all that never came. */
void venue_leap(venue_machine *self)
{
    self->session.state.next_out += self->state.leap;
    self->state.leap = self->state.leap < LAST_LEAP ? 4 * self->state.leap : 0;
}

bool venue_is_caught_up(const venue_machine *self)
{
    return venue_logged_on(self) && self->session.state.gap_last == 0;
}

void venue_ask(venue_machine *self, const venue_command *order, venue_clocks now)
{
    if (self->watch.has_joined)
        venue_plugin_name_order(self, order->order_id, now.wall_ns);
    venue_output query = {.stamp = fix_session_stamp(&self->session, FIX_STATUS_REQUEST, now.wall_ns),
                          .command = *order};
    self->hooks.output(self->hooks.context, &query);
}

void venue_confirm(venue_machine *self, venue_clocks now)
{
    self->now = now;
    self->state.probe_seq = 0;
    if (self->settings.protocol != VENUE_PLUGIN)
        venue_fix_probe(self);
}

bool venue_is_confirmed(const venue_machine *self)
{
    return self->state.probe_seq == 0;
}

void venue_wake_at(venue_machine *self, int64_t wall_ns)
{
    self->state.wake_ns = wall_ns;
}

uint32_t venue_take_losses(venue_machine *self)
{
    uint32_t losses = self->state.losses + self->session.state.lost_input;
    self->state.losses = self->session.state.lost_input = 0;
    return losses;
}

bool venue_read_terms(const venue_machine *self, venue_command *out)
{
    *out = self->terms ? *self->terms : (venue_command){.kind = VENUE_NEW};
    out->exchange = self->settings.exchange;
    return venue_is_plugin(self) ? self->terms != NULL : fix_read_echo(&self->session.message, out);
}

bool venue_report_has_codes(const venue_machine *self)
{
    return venue_is_plugin(self) || fix_get(&self->session.message, TAG_TEXT).size == 2;
}
