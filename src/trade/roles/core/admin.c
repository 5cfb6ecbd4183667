/* Operators at the core: status, and actions, which go through the log like any other input. */
#include <stdio.h>

#include "base/error.h"
#include "trade/roles/core/state.h"

static int answer(server_peer *admin, admin_outcome outcome, bool is_repeat, const char *text)
{
    admin_result_frame frame = {.head = frame_make(FRAME_ADMIN_RESULT, (uint16_t)outcome, is_repeat, 0)};
    memcpy(frame.text, text, strnlen(text, sizeof frame.text - 1));
    channel_post(&admin->channel, &frame, sizeof frame);
    admin->awaits_record = 0;
    return FRAME_TAKEN;
}

int admin_answer(server_peer *admin, admin_outcome outcome, const char *text)
{
    return answer(admin, outcome, false, text);
}

int admin_answer_repeat(server_peer *admin, const char *text)
{
    return answer(admin, ADMIN_DONE, true, text);
}

static void describe_log(const server *self, admin_status_frame *frame)
{
    bus_status log;
    bus_get_status(self->log, &log);
    frame->role = log.role;
    frame->epoch = log.epoch;
    frame->bus_alarms = log.alarms;
    frame->sequence = log.sequence;
    frame->commit = log.commit;
    frame->archived = log.archived;
    frame->snapshot = log.snapshot;
    frame->member_count = log.member_count;
    for (unsigned i = 0; i < log.member_count; i++) {
        memcpy(frame->members[i].name, log.members[i].name, BUS_NAME_MAX);
        frame->members[i].lag = log.members[i].lag;
        frame->members[i].in_sync = log.members[i].in_sync;
        frame->members[i].connected = log.members[i].connected;
    }
}

static void describe_trading(const server *self, const account_tally *sums, admin_status_frame *frame)
{
    core_status counter;
    core_get_brief_status(partition_core(self->state), &counter);
    frame->trading_ns = partition_trading_time(self->state);
    frame->trading_day = counter.trading_day;
    frame->halted = counter.halted;
    frame->close_only = counter.close_only;
    frame->full = counter.full;
    frame->accounts = counter.accounts;
    frame->halted_accounts = sums->counter.halted_accounts;
    frame->working_orders = counter.working_orders;
    frame->orders = sums->counter.totals.orders;
    frame->rejected = sums->counter.totals.rejected;
    frame->cancels = sums->counter.totals.cancels;
    frame->fills = sums->counter.totals.fills;
    frame->alarms = partition_alarm_count(self->state);
    frame->revision = partition_revision(self->state);
    server_find_problems(self, &frame->problems);
    frame->recovery = *partition_recovery(self->state);
    frame->strategies = sums->strategies;
    for (unsigned i = 0; i < EXCHANGE_COUNT; i++) {
        const venue_machine *venue = partition_venue(self->state, (uint8_t)i);
        if (!venue)
            continue;
        venue_counters counters = venue_count(venue);
        frame->venues[i].exists = 1;
        frame->venues[i].logged_on = venue_logged_on(venue);
        frame->venues[i].sent = counters.sent;
        frame->venues[i].received = counters.received;
        frame->venues[i].waiting = counters.waiting;
    }
}

static int tell_status(const server *self, server_peer *admin, operator_role role, bool is_brief)
{
    if (is_brief)
        admin->tally = (account_tally){0};
    else if (!server_tally(self, &admin->tally, true))
        return FRAME_LATER;
    admin_status_frame frame = {.head = frame_make(FRAME_ADMIN_STATUS, (uint16_t)role, 0, 0),
                                .is_serving = self->stage == SERVER_SERVING,
                                .fronts = self->front_count};
    describe_log(self, &frame);
    describe_trading(self, &admin->tally, &frame);
    for (unsigned i = 0; i < self->peer_count; i++)
        frame.gateways += self->active[i]->kind == PEER_GATEWAY;
    memcpy(frame.last_alarm, self->last_alarm, sizeof frame.last_alarm);
    channel_post(&admin->channel, &frame, sizeof frame);
    return FRAME_TAKEN;
}

int admin_submit(server *self, server_peer *admin, unsigned type, const void *data, size_t length)
{
    record_signature *signature = operators_signature(self, admin);
    signature->type = (uint16_t)type;
    TRY(server_submit(self, PRODUCER_PRIMARY, 0, RECORD_SIGNATURE, signature, sizeof *signature));
    bus_status log;
    bus_get_status(self->log, &log);
    admin->awaits_record = log.sequence + 1;
    int result = server_submit(self, PRODUCER_PRIMARY, 0, type, data, length);
    if (result != FRAME_TAKEN)
        admin->awaits_record = 0;
    else
        memset(signature->id, 0, sizeof signature->id);
    return result;
}

static int take_record(server *self, server_peer *admin, unsigned type, const tw_msg *message)
{
    if (!record_is_operators(type) || record_is_act(type) || frame_body_size(message) > BUS_DATA_MAX ||
        admin->awaits_record)
        return admin_answer(admin, ADMIN_REFUSED, "this core does not take that action");
    if (self->stage != SERVER_SERVING)
        return admin_answer(admin, ADMIN_NOT_PRIMARY, "");
    operator_role needed = record_least_role(type, frame_body(message), frame_body_size(message));
    if (!admin->holds_message && operators_allow(self, admin, VISIT_ACT, type, needed) < 0)
        return admin_answer(admin, ADMIN_REFUSED, error_text());
    return admin_submit(self, admin, type, frame_body(message), frame_body_size(message));
}

static int take_handover(server *self, server_peer *admin, const tw_msg *message)
{
    char name[BUS_NAME_MAX] = "";
    memcpy(name, frame_body(message), MIN(frame_body_size(message), sizeof name - 1));
    if (self->stage != SERVER_SERVING)
        return admin_answer(admin, ADMIN_NOT_PRIMARY, "");
    if (operators_allow(self, admin, VISIT_HANDOVER, 0, ROLE_ADMIN) < 0)
        return admin_answer(admin, ADMIN_REFUSED, error_text());
    /* The log takes nothing once a handover has begun. */
    char text[ADMIN_TEXT_SIZE];
    snprintf(text, sizeof text, "asked that %s be the primary", name);
    operators_note(self, admin, VISIT_HANDOVER, false, text);
    if (bus_handover(self->log, name) >= 0)
        return admin_answer(admin, ADMIN_DONE, "");
    snprintf(text, sizeof text, "%s", error_text());
    operators_note(self, admin, VISIT_HANDOVER, true, text);
    return admin_answer(admin, ADMIN_REFUSED, text);
}

/* The audit hears of it once this core serves. */
static int take_recover(server *self, server_peer *admin)
{
    if (operators_allow(self, admin, VISIT_RECOVER, 0, ROLE_ADMIN) < 0 || bus_recover(self->log) < 0)
        return admin_answer(admin, ADMIN_REFUSED, error_text());
    operators_note(self, admin, VISIT_RECOVER, false, "began a recovery");
    return admin_answer(admin, ADMIN_DONE, "");
}

int admin_take(server *self, server_peer *admin, const tw_msg *message)
{
    frame_head head = frame_head_of(message);
    if (head.kind == FRAME_ADMIN_SIGN)
        return operators_take_signature(self, admin, message);
    operator_role role = operators_role(self, admin, false);
    bool is_act = head.kind == FRAME_ADMIN_RECORD || head.kind == FRAME_ADMIN_ACT;
    if (role == ROLE_NONE && !is_act)
        return -EACCES;
    switch (head.kind) {
    case FRAME_ADMIN_STATUS:
        return tell_status(self, admin, role, head.key);
    case FRAME_ADMIN_RECORD:
        return take_record(self, admin, head.detail, message);
    case FRAME_ADMIN_PART:
        return role > ROLE_VIEW ? acts_take_part(admin, message) : FRAME_TAKEN; /* Its act will be refused. */
    case FRAME_ADMIN_ACT:
        return acts_take(self, admin, message);
    case FRAME_ADMIN_REFERENCE:
        return reference_take(self, admin, head);
    case FRAME_ADMIN_RISK:
        return risk_take(self, admin, message);
    case FRAME_ADMIN_HANDOVER:
        return take_handover(self, admin, message);
    case FRAME_ADMIN_RECOVER:
        return take_recover(self, admin);
    default:
        return -EPROTO;
    }
}

/* After a failover, the record with the awaited number may be another primary's, and not our operator's action. */
void admin_on_record(server *self, const bus_record *record, int result)
{
    for (unsigned i = self->front_count; i < self->peer_count; i++) {
        if (self->active[i]->awaits_record != record->sequence || record->epoch != self->epoch)
            continue;
        if (result < 0 && result != ACT_IS_REPEAT)
            admin_answer(self->active[i], ADMIN_REFUSED, partition_result(self->state));
        else
            confirm_once_on_disk(self, self->active[i], partition_result(self->state), result == ACT_IS_REPEAT);
    }
}

void admin_stop(server *self)
{
    self->acting = NULL;
    for (unsigned i = self->front_count; i < self->peer_count; i++)
        if (self->active[i]->awaits_record)
            admin_answer(self->active[i], ADMIN_UNKNOWN_OUTCOME, "");
}
