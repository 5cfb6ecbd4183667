/* Operators' acts: gathers their parts, checks the whole against the state, and only then carries it out. */
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/error.h"
#include "trade/market/instruments.h"
#include "trade/state/counter/exposure.h"
#include "trade/state/partition/findings_text.h"
#include "trade/state/partition/state.h"

void partition_drop_parts(partition_state *self)
{
    free(self->staged);
    self->staged = NULL;
    self->staged_capacity = self->notes.staged_bytes = 0;
}

int partition_stage_part(partition_state *self, const bus_record *record)
{
    const record_act *head = bus_record_data(record);
    bool is_readable =
        record->length >= sizeof *head && record->length % 8 == 0 && partition_has_rules(self, RULES_0_2);
    if (!is_readable || head->staged_bytes == 0 || head->staged_bytes != self->notes.staged_bytes)
        partition_drop_parts(self);
    if (!is_readable || head->staged_bytes != self->notes.staged_bytes || head->staged_bytes > ACT_BYTES_MAX)
        return partition_refuse(self, error_set(-EBADMSG, "a part of the act is missing, so nothing was done"));
    size_t size = record->length - sizeof *head;
    if (array_reserve(&self->staged, &self->staged_capacity, head->staged_bytes + size + 1, 1) < 0)
        return partition_refuse(self, -ENOMEM);
    memcpy(self->staged + head->staged_bytes, head + 1, size);
    self->notes.staged_bytes += size;
    return 0;
}

static int check_venue(const partition_state *self, const venue_settings *settings)
{
    TRY(venue_settings_check(settings));
    const venue_machine *machine = self->venues[settings->exchange].machine;
    if (machine && !venue_is_same_session(venue_settings_of(machine), settings) &&
        core_count_working(self->core, settings->exchange))
        return error_set(-EBUSY,
                         "the protocol, sender and target for %s can change only while no order is working there",
                         exchange_name(settings->exchange));
    return 0;
}

static int check_own_members(const partition_state *self, const core_act *act)
{
    const record_member *member;
    for (size_t offset = 0; (member = record_group_next(act->members, act->size, &offset));) {
        if (member->type == RECORD_VENUE && member->length == sizeof(venue_settings))
            TRY(check_venue(self, (const venue_settings *)(const void *)(member + 1)));
        else if (member->type > RECORD_TYPE_CORE_MAX &&
                 (member->type != RECORD_CLOCK_SOURCE || member->length != sizeof(record_clock_source)))
            return error_set(-EBADMSG, "a change cannot hold a record of type %u and %u bytes", member->type,
                             member->length);
    }
    return 0;
}

static int check_at(partition_state *self, unsigned type, const core_act *act, const core_stamp *stamp)
{
    char text[RECOVERY_TEXT_SIZE];
    int result = 0;
    if (recovery_holds_trading(&self->recovery.found))
        result = error_set(-EBUSY, "%s: see 'tickwire recover'", recovery_explain(&self->recovery.found, text));
    else if (type == RECORD_APPLY && act->head.revision != self->notes.revision)
        result = error_set(-EAGAIN, "the log's reference data changed meanwhile, so nothing was done: try again");
    else if (type == RECORD_APPLY)
        result = check_own_members(self, act);
    if (result < 0)
        return partition_refuse(self, result);
    self->result = NULL;
    return (type == RECORD_APPLY ? core_check_change : core_check_settlement)(self->core, stamp, act);
}

int partition_check_act(partition_state *self, unsigned type, const core_act *act, int64_t wall_ns)
{
    core_stamp stamp = {.time_ns = self->follows_wall ? wall_ns : self->now.trading_ns};
    return check_at(self, type, act, &stamp);
}

static int check_may_trade(partition_state *self)
{
    char text[RECOVERY_TEXT_SIZE];
    self->result = NULL;
    if (!recovery_holds_trading(&self->recovery.found))
        return 0;
    return partition_refuse(
        self, error_set(-EBUSY, "%s: see 'tickwire recover'", recovery_explain(&self->recovery.found, text)));
}

int partition_check_order(partition_state *self, const record_operator_order *order, int64_t wall_ns)
{
    TRY(check_may_trade(self));
    return core_check_operator_order(self->core, self->follows_wall ? wall_ns : self->now.trading_ns, order);
}

int partition_plan_liquidation(partition_state *self, const liquidation_query *query, int64_t wall_ns,
                               liquidation_plan *out)
{
    TRY(check_may_trade(self));
    unsigned exchanges = 0;
    for (unsigned exchange = 0; exchange < EXCHANGE_COUNT; exchange++)
        if (self->venues[exchange].machine && venue_logged_on(self->venues[exchange].machine))
            exchanges |= 1u << exchange;
    return core_plan_liquidation(self->core, self->follows_wall ? wall_ns : self->now.trading_ns, exchanges, query,
                                 out);
}

static int make_change(partition_state *self, const core_act *act, const core_stamp *stamp)
{
    const record_member *member;
    for (size_t offset = 0; (member = record_group_next(act->members, act->size, &offset));)
        if (member->type == RECORD_VENUE)
            TRY(partition_set_venue(self, (const venue_settings *)(const void *)(member + 1)));
        else if (member->type == RECORD_CLOCK_SOURCE)
            partition_set_clock_source(self, ((const record_clock_source *)(const void *)(member + 1))->is_wall);
    core_stamp now = *stamp;
    now.time_ns = self->now.trading_ns;
    self->notes.applied_ns = self->now.wall_ns;
    return partition_after_core(self, core_make_change(self->core, &now, act));
}

int partition_apply_act(partition_state *self, const bus_record *record)
{
    TRY(partition_stage_part(self, record));
    core_act act = {*(const record_act *)bus_record_data(record), self->staged, self->notes.staged_bytes};
    core_stamp stamp = partition_stamp(self, record, record->type);
    int result = check_at(self, record->type, &act, &stamp);
    if (result == 0 && record->type == RECORD_APPLY)
        result = make_change(self, &act, &stamp);
    else if (result == 0)
        result = partition_after_core(self, core_make_settlement(self->core, &stamp, &act));
    partition_drop_parts(self);
    return result;
}
