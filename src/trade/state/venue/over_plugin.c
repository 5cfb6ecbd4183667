/* The venue machine behind a plug-in: each order leaves at most once, and a new connection begins by reconciling. */
#include "trade/schema/plugin_message.h"
#include "trade/state/venue/machine.h"

void venue_plugin_connected(venue_machine *self)
{
    self->session.state.phase = FIX_AWAITING_LOGON;
    self->session.state.phase_ns = self->now.wall_ns;
    venue_output logon;
    memset(&logon, 0, sizeof logon);
    logon.stamp = (fix_stamp){.time_ns = self->now.wall_ns, .type = FIX_LOGON};
    logon.position = self->state.position;
    self->hooks.output(self->hooks.context, &logon);
}

static void ask_about_in_flight(venue_machine *self)
{
    const command_ring *in_flight = &self->rings[RING_IN_FLIGHT];
    self->state.reconciling = true;
    for (uint32_t i = 0; i < in_flight->count; i++) {
        venue_output query = *ring_at(in_flight, i);
        if (query.stamp.type == 0)
            continue;
        query.stamp.type = FIX_STATUS_REQUEST;
        self->hooks.output(self->hooks.context, &query);
    }
}

/* Settles that one command. Answers to queries come in any order, so they say nothing about those before. */
static void settle(venue_machine *self, uint64_t id, bool missing)
{
    command_ring *in_flight = &self->rings[RING_IN_FLIGHT];
    for (uint32_t i = 0; i < in_flight->count; i++) {
        venue_output *entry = ring_at(in_flight, i);
        if (entry->stamp.type == 0 || command_id(&entry->command) != id)
            continue;
        if (missing)
            venue_take_back(self, entry, false);
        entry->stamp.type = 0;
        break;
    }
    ring_drop(in_flight, 0);
}

static void take_answer(venue_machine *self, plugin_message *message)
{
    if (message->position != 0 && message->position <= self->state.position)
        return;
    self->state.position = MAX(self->state.position, message->position);
    self->state.received += message->position != 0 || message->kind == PLUGIN_REPORT;
    /* A recovery waits for its answers with its timer set. */
    if (message->kind != PLUGIN_REPORT && venue_logged_on(self) && self->state.wake_ns)
        venue_tell(self, message->kind == PLUGIN_MISSING ? VENUE_NOT_FOUND : VENUE_STATUS, message->answered_id);
    if (message->kind == PLUGIN_MISSING || !venue_logged_on(self))
        settle(self, message->answered_id, message->kind == PLUGIN_MISSING);
    else
        venue_note_arrival(self, message->answered_id);
    message->report.exchange = self->settings.exchange;
    if (message->kind != PLUGIN_REPORT) {
        questions_take_answer(self,
                              &(venue_answer){.id = message->answered_id, .is_known = message->kind == PLUGIN_ARRIVED});
        return;
    }
    self->hooks.report(self->hooks.context, &(venue_execution){.report = message->report});
    if (message->report.kind == VENUE_CANCEL_REJECTED ||
        (message->report.kind == VENUE_CANCELLED && message->report.lots))
        questions_follow_report(self, &message->report, false);
}

void venue_plugin_receive(venue_machine *self, const void *data, size_t size)
{
    plugin_message message = {0};
    if (self->session.state.phase == FIX_DOWN)
        return;
    if (size == sizeof message)
        memcpy(&message, data, size);
    if (message.version != PLUGIN_MESSAGE_VERSION || message.kind < PLUGIN_UP || message.kind > PLUGIN_MISSING)
        venue_raise_doubt(self, "the plug-in gave a report of no known kind");
    else if (message.kind != PLUGIN_UP)
        take_answer(self, &message);
    else if (!venue_logged_on(self) && !self->state.reconciling)
        ask_about_in_flight(self);

    if (self->state.reconciling && self->rings[RING_IN_FLIGHT].count == 0) {
        self->state.reconciling = false;
        self->session.state.phase = FIX_ACTIVE;
    }
}
