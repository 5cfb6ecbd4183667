/* The venue machine behind a plug-in: each order leaves at most once, and a new connection begins by reconciling. */
#include "trade/schema/plugin_message.h"
#include "trade/state/venue/machine.h"

static void put_out(venue_machine *self, uint8_t type, int64_t wall_ns, const void *body, size_t size)
{
    venue_output output;
    memset(&output, 0, sizeof output);
    output.stamp = (fix_stamp){.time_ns = wall_ns, .type = type};
    memcpy(&output.command, body, size);
    self->hooks.output(self->hooks.context, &output);
}

void venue_plugin_connected(venue_machine *self)
{
    self->session.state.phase = FIX_AWAITING_LOGON;
    self->session.state.phase_ns = self->now.wall_ns;
    if (!self->watch.born_ns && venue_rules(self) != RULES_0_1)
        self->watch.born_ns = self->now.wall_ns;
    plugin_logon logon = {.position = self->state.position,
                          .identity = (uint64_t)self->watch.born_ns,
                          .order_age_ns = self->settings.order_age_ns};
    logon.is_recovering =
        self->hooks.books && self->hooks.books->last_counter(self->hooks.context, &logon.last_counter);
    put_out(self, FIX_LOGON, self->now.wall_ns, &logon, sizeof logon);
}

void venue_plugin_name_order(venue_machine *self, uint64_t order_id, int64_t wall_ns)
{
    plugin_naming naming = {.order_id = order_id};
    if (self->hooks.books)
        self->hooks.books->recall_id(self->hooks.context, order_id, naming.venue_id);
    if (naming.venue_id[0])
        put_out(self, PLUGIN_NAMING, wall_ns, &naming, sizeof naming);
}

/*
 * This plug-in cannot settle what was in flight, so trading does not wait for that. It is as after a reset: the books
 * repeat their cancels, and every order is asked about until the answer agrees with them.
 */
static void join(venue_machine *self)
{
    ring_drop(&self->rings[RING_QUESTIONS], self->rings[RING_QUESTIONS].count);
    venue_forget_sent(self);
    self->session.state.phase = FIX_ACTIVE;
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

static bool is_new(venue_machine *self, const plugin_message *message)
{
    if (message->position != 0 && message->position <= self->state.position)
        return false;
    self->state.position = MAX(self->state.position, message->position);
    return true;
}

static void book_report(venue_machine *self, const venue_report *report, const plugin_details *details)
{
    if (self->hooks.books && (details->venue_id[0] || details->text[0]))
        self->hooks.books->hear(self->hooks.context, report->order_id, details->venue_id, strlen(details->venue_id),
                                details->text, strlen(details->text));
    self->terms = details->terms.kind == VENUE_NEW ? &details->terms : NULL;
    self->hooks.report(self->hooks.context, &(venue_execution){.report = *report});
    self->terms = NULL;
    if (report->kind == VENUE_CANCEL_REJECTED || (report->kind == VENUE_CANCELLED && report->lots))
        questions_follow_report(self, report, false);
}

static void take_answer(venue_machine *self, plugin_message *message, const plugin_details *details)
{
    bool is_missing = message->kind == PLUGIN_MISSING;
    bool has_state = message->kind == PLUGIN_ARRIVED && message->state != 0;
    int32_t lots = has_state ? message->report.lots : 0;
    self->state.received += message->position != 0 || message->kind == PLUGIN_REPORT;
    message->report.exchange = self->settings.exchange;
    /* A recovery waits for its answers with its timer set. */
    if (message->kind != PLUGIN_REPORT && venue_logged_on(self) && self->state.wake_ns) {
        venue_report answer = {.order_id = message->answered_id,
                               .lots = lots,
                               .kind = is_missing ? VENUE_NOT_FOUND : VENUE_STATUS,
                               .exchange = self->settings.exchange};
        self->hooks.report(self->hooks.context, &(venue_execution){.report = answer});
    }
    if (is_missing || !venue_logged_on(self))
        settle(self, message->answered_id, is_missing);
    else
        venue_note_arrival(self, message->answered_id);
    if (message->kind == PLUGIN_REPORT)
        book_report(self, &message->report, details);
    else
        questions_take_answer(self, &(venue_answer){.id = message->answered_id,
                                                    .is_known = !is_missing,
                                                    .has_lots = has_state,
                                                    .is_over = has_state && message->state >= TW_FILLED,
                                                    .lots = lots});
}

static bool read_message(const void *data, size_t size, plugin_full_message *out)
{
    memset(out, 0, sizeof *out);
    if (size < sizeof out->head || size > sizeof *out)
        return false;
    memcpy(out, data, size);
    plugin_details *details = &out->details;
    details->venue_id[sizeof details->venue_id - 1] = details->text[sizeof details->text - 1] = '\0';
    details->terms.symbol[TW_SYMBOL_SIZE - 1] = details->terms.account[sizeof details->terms.account - 1] = '\0';
    for (char *at = details->text; *at; at++)
        *at = (char)((unsigned char)*at < ' ' ? ' ' : *at);
    return out->head.version == PLUGIN_MESSAGE_VERSION && out->head.kind >= PLUGIN_UP &&
           out->head.kind <= PLUGIN_ALARM && size == sizeof out->head + out->head.details_size;
}

static void take_up(venue_machine *self, bool joins)
{
    if (venue_logged_on(self) || self->state.reconciling)
        return;
    self->watch.has_joined = joins;
    (joins ? join : ask_about_in_flight)(self);
}

void venue_plugin_receive(venue_machine *self, const void *data, size_t size)
{
    plugin_full_message message;
    if (self->session.state.phase == FIX_DOWN)
        return;
    uint8_t kind = read_message(data, size, &message) ? message.head.kind : 0;
    if (kind == 0) {
        venue_raise_doubt(self, "the plug-in gave a report of no known kind");
    } else if (kind == PLUGIN_UP || kind == PLUGIN_JOINED) {
        take_up(self, kind == PLUGIN_JOINED);
    } else if (kind == PLUGIN_REFUSED) {
        venue_back_off_refused(self, message.details.text);
    } else if (!is_new(self, &message.head)) {
        return;
    } else if (kind == PLUGIN_ALARM) {
        self->state.losses++;
        venue_raise_doubt(self, "%s", message.details.text);
    } else {
        take_answer(self, &message.head, &message.details);
    }

    if (self->state.reconciling && self->rings[RING_IN_FLIGHT].count == 0) {
        self->state.reconciling = false;
        self->session.state.phase = FIX_ACTIVE;
    }
}
