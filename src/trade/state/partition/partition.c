/* Applies each record to the core or a venue machine, and carries what one says to the other. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "trade/state/partition/findings_text.h"
#include "trade/state/partition/state.h"

static void on_command(void *context, const venue_command *command)
{
    partition_state *self = context;
    venue_machine *machine = self->venues[command->exchange].machine;
    if (UNLIKELY(!machine))
        return;
    if (UNLIKELY(venue_submit(machine, command, self->now)))
        self->answers_ready |= 1u << command->exchange;
    if (UNLIKELY(!venue_has_room(machine)))
        self->queue_may_be_full = true;
}

static void on_report(void *context, uint32_t account, const tw_report *report)
{
    partition_state *self = context;
    if (self->hooks.report)
        self->hooks.report(self->hooks.context, account, report);
}

static void on_core_alarm(void *context, const core_alarm *alarm)
{
    partition_state *self = context;
    char sentence[sizeof self->notes.last_doubt];
    recovery_note_alarm(self, alarm);
    inquiry_take_alarm(self, alarm);
    if (alarm->kind != ALARM_LATE_FILL)
        partition_doubt(self, alarm_explain(partition_core(self), alarm, sentence, sizeof sentence));
    if (self->hooks.core_alarm)
        self->hooks.core_alarm(self->hooks.context, alarm);
}

static void on_logout(void *context, uint32_t account)
{
    partition_state *self = context;
    self->sessions[account] = 0;
    logins_forget_names(self, account);
    if (self->hooks.logout)
        self->hooks.logout(self->hooks.context, account);
}

/* Settling expires every order, so the core needs no word of those that the venue machines still hold. */
static void on_day_ends(void *context)
{
    partition_state *self = context;
    self->recovery.adopts_until_ns = 0;
    inquiry_mind_settlement(self, false);
    self->rolling_day = true;
    for (unsigned exchange = 0; exchange < EXCHANGE_COUNT; exchange++)
        if (self->venues[exchange].machine)
            venue_roll_day(self->venues[exchange].machine, self->now);
    self->rolling_day = false;
    if (self->hooks.day_ends)
        self->hooks.day_ends(self->hooks.context);
}

static void on_day_settled(void *context)
{
    const partition_hooks *hooks = &((partition_state *)context)->hooks;
    inquiry_mind_settlement(context, true);
    if (hooks->day_settled)
        hooks->day_settled(hooks->context);
}

static void on_output(void *context, const venue_output *output)
{
    partition_venue_state *venue = context;
    const partition_hooks *hooks = &venue->owner->hooks;
    uint64_t is_real = !is_rehearsal(venue_output_order(output));
    venue->connection.outputs += is_real;
    if (hooks->output)
        hooks->output(hooks->context, venue->exchange, venue->connection.generation,
                      is_real ? venue->connection.outputs : REHEARSAL, output);
}

static void on_venue_report(void *context, const venue_execution *execution)
{
    partition_state *self = ((partition_venue_state *)context)->owner;
    if (UNLIKELY(self->rolling_day))
        return;
    if (UNLIKELY(self->now.wall_ns < self->recovery.adopts_until_ns))
        recovery_take_report(self, execution);
    else if (LIKELY(execution->report.kind != VENUE_STATUS && execution->report.kind != VENUE_NOT_FOUND))
        core_apply_execution(self->core, self->now.trading_ns, execution);
}

static void on_venue_alarm(void *context, const char *sentence, bool is_doubt)
{
    partition_venue_state *venue = context;
    const partition_hooks *hooks = &venue->owner->hooks;
    venue->connection.alarms++;
    if (is_doubt)
        partition_doubt(venue->owner, sentence);
    if (hooks->venue_alarm)
        hooks->venue_alarm(hooks->context, venue->exchange, sentence);
}

venue_hooks partition_venue_hooks(partition_venue_state *venue)
{
    return (venue_hooks){venue, on_output, on_venue_report, on_venue_alarm, &inquiry_books};
}

void partition_reset(partition_state *self)
{
    for (unsigned exchange = 0; exchange < EXCHANGE_COUNT; exchange++) {
        if (self->venues[exchange].machine)
            venue_close(self->venues[exchange].machine);
        self->venues[exchange] = (partition_venue_state){.owner = self, .exchange = (uint8_t)exchange};
    }
    if (self->core) {
        memset(self->sessions, 0, core_account_count(self->core) * sizeof *self->sessions);
        core_reset(self->core);
    }
    logins_free(self);
    signatures_free(self);
    self->now = (venue_clocks){0};
    self->recovery = (recovery_state){0};
    partition_drop_parts(self);
    self->notes = (partition_notes){0};
    self->request_base = 0;
    self->follows_wall = false;
    self->queue_may_be_full = true; /* A snapshot may come next. */
    self->fault = 0;
    self->result = "";
}

int partition_create(const partition_hooks *hooks, partition_state **out)
{
    partition_state *self = calloc(1, sizeof *self);
    if (!self)
        return error_set(-ENOMEM, "not enough memory for a partition");
    if (hooks)
        self->hooks = *hooks;
    partition_reset(self);
    int result = core_create(NULL,
                             &(core_sink){self, on_command, on_report, on_core_alarm, on_logout, on_day_ends,
                                          on_day_settled, &armed_triggers},
                             &self->core);
    if (result < 0) {
        free(self);
        return result;
    }
    *out = self;
    return 0;
}

void partition_destroy(partition_state *self)
{
    if (!self)
        return;
    core_destroy(self->core);
    self->core = NULL;
    partition_reset(self);
    free(self);
}

int partition_refuse(partition_state *self, int code)
{
    snprintf(self->own_result, sizeof self->own_result, "%s", error_text());
    self->result = self->own_result;
    if (code == -ENOMEM || code == -EPROTONOSUPPORT)
        self->fault = code;
    return code;
}

COLD static bool finds_queue_full(partition_state *self, const bus_record *record)
{
    unsigned full = 0;
    for (unsigned exchange = 0; exchange < EXCHANGE_COUNT; exchange++)
        if (self->venues[exchange].machine && !venue_has_room(self->venues[exchange].machine))
            full |= 1u << exchange;
    self->queue_may_be_full = full != 0;
    if (!full || record->type != RECORD_ORDER || record->length < sizeof(order_request))
        return false;
    char symbol[TW_SYMBOL_SIZE + 1] = "";
    memcpy(symbol, ((const order_request *)bus_record_data(record))->symbol, TW_SYMBOL_SIZE);
    int index = core_find_instrument(self->core, symbol);
    return index >= 0 && full & 1u << core_instrument(self->core, (uint32_t)index)->exchange;
}

inline core_stamp partition_stamp(const partition_state *self, const bus_record *record, uint16_t type)
{
    return (core_stamp){.time_ns = self->now.trading_ns,
                        .request = record->number + self->request_base,
                        .account = (uint32_t)(record->producer - PRODUCER_ACCOUNTS),
                        .epoch = record->epoch,
                        .type = type,
                        .version = record->version,
                        .refusal = record->type == RECORD_LATE_ORDER ? TW_REASON_EXPIRED : 0};
}

inline int partition_after_core(partition_state *self, int result)
{
    self->result = NULL;
    for (; UNLIKELY(self->answers_ready); self->answers_ready &= self->answers_ready - 1)
        venue_advance(self->venues[__builtin_ctz(self->answers_ready)].machine, self->now);
    bool is_fault = result == -ENOMEM || result == -EPROTONOSUPPORT;
    return UNLIKELY(result < 0 && is_fault) ? partition_refuse(self, error_set(result, "%s", core_result(self->core)))
                                            : result;
}

static int apply_to_core(partition_state *self, const bus_record *record, uint16_t type, const void *data,
                         size_t length)
{
    core_stamp stamp = partition_stamp(self, record, type);
    if (UNLIKELY(self->queue_may_be_full) && finds_queue_full(self, record))
        stamp.refusal = TW_REASON_CAPACITY;
    return partition_after_core(self, core_apply(self->core, &stamp, data, length));
}

static void move_tick_time(partition_state *self, int64_t time_ns)
{
    if (!self->follows_wall)
        self->now.trading_ns = MAX(self->now.trading_ns, time_ns);
    for (unsigned exchange = 0; exchange < EXCHANGE_COUNT; exchange++)
        if (self->venues[exchange].machine)
            venue_advance(self->venues[exchange].machine, self->now);
}

int partition_set_venue(partition_state *self, const venue_settings *settings)
{
    int result = venue_settings_check(settings);
    if (result < 0)
        return partition_refuse(self, result);
    partition_venue_state *venue = &self->venues[settings->exchange];
    if (venue->machine && !partition_has_rules(self, RULES_0_2))
        return partition_refuse(self, error_set(-EEXIST, "that exchange has a session already"));
    if (venue->machine) {
        result = venue_reconfigure(&venue->machine, settings, self->now);
        return result < 0 ? partition_refuse(self, result) : 0;
    }
    venue_hooks hooks = partition_venue_hooks(venue);
    result = venue_open(settings, &hooks, &venue->machine);
    if (result < 0)
        return partition_refuse(self, result);
    if (recovery_holds_trading(&self->recovery.found))
        recovery_begin_venue(self, settings->exchange);
    return 0;
}

static int apply_to_venue(partition_state *self, const bus_record *record, unsigned exchange)
{
    partition_venue_state *venue = exchange < EXCHANGE_COUNT ? &self->venues[exchange] : NULL;
    if (!venue || !venue->machine)
        return partition_refuse(self, error_set(-ENOENT, "there is no session with exchange %u", exchange));
    switch (record->type) {
    case RECORD_VENUE_TIMER:
        venue_advance(venue->machine, self->now);
        break;
    case RECORD_VENUE_GRANT:
        venue_disconnected(venue->machine);
        venue->connection = (venue_connection){record->number, 0, true, venue->connection.alarms};
        break;
    case RECORD_VENUE_CONNECTED:
        venue_connected(venue->machine, self->now);
        break;
    case RECORD_VENUE_MESSAGE:
        venue_receive(venue->machine, bus_record_data(record), record->length, self->now);
        break;
    case RECORD_VENUE_TRIGGER:
        armed_take_news(self, record, venue->machine);
        break;
    default:
        venue_disconnected(venue->machine);
        venue->connection.is_live = false;
    }
    inquiry_advance(self, record, exchange);
    if (UNLIKELY(recovery_holds_trading(&self->recovery.found)))
        recovery_advance(self, record);
    return 0;
}

void partition_end_session(partition_state *self, const bus_record *record, uint32_t account, unsigned login)
{
    apply_to_core(self, record, RECORD_SESSION_END, &(record_session_end){account, login}, sizeof(record_session_end));
}

int partition_apply_request(partition_state *self, const bus_record *record)
{
    uint16_t type = record->type == RECORD_LATE_ORDER ? RECORD_ORDER : record->type;
    return apply_to_core(self, record, type, bus_record_data(record), record->length);
}

static int accept_recovery(partition_state *self, const bus_record *record)
{
    if (!recovery_holds_trading(&self->recovery.found))
        return partition_refuse(self, error_set(-EALREADY, "there is no unfinished recovery to accept"));
    recovery_accept(self, record);
    self->result = recovery_explain(&self->recovery.found, self->own_result);
    return 0;
}

static int apply_login(partition_state *self, const bus_record *record, const record_login *login)
{
    if (login->account >= core_account_count(self->core))
        return partition_refuse(self, error_set(-ENOENT, "there is no account %u", login->account));
    if (!core_admits(self->core, login->account, 0))
        return partition_refuse(self, error_set(-EACCES, "account %u is closed", login->account));
    if (self->sessions[login->account])
        partition_end_session(self, record, login->account, 0);
    self->sessions[login->account] = login->session;
    return 0;
}

static int apply_group(partition_state *self, const bus_record *record)
{
    const record_member *member;
    for (size_t offset = 0; (member = record_group_next(bus_record_data(record), record->length, &offset));)
        TRY(apply_to_core(self, record, member->type, member + 1, member->length));
    return 0;
}

static int apply_own(partition_state *self, const bus_record *record)
{
    static const uint16_t sizes[] = {
        [RECORD_CLOCK_SOURCE] = sizeof(record_clock_source),
        [RECORD_CLOCK] = sizeof(record_clock),
        [RECORD_TICK] = sizeof(record_tick),
        [RECORD_LOGIN] = sizeof(record_login),
        [RECORD_VENUE] = sizeof(venue_settings),
        [RECORD_VENUE_TIMER] = sizeof(record_venue_timer),
        [RECORD_CLOCK_STEP] = sizeof(record_clock_step),
        [RECORD_ACKNOWLEDGE] = sizeof(record_acknowledge),
        [RECORD_VENUE_SESSION] = sizeof(record_venue_session),
        [RECORD_VENUE_TRIGGER] = sizeof(armed_news),
    };
    const void *data = bus_record_data(record);
    if (record->type < COUNT_OF(sizes) && sizes[record->type] && sizes[record->type] != record->length)
        return partition_refuse(
            self, error_set(-EINVAL, "a record of type %u cannot have %u bytes", record->type, record->length));
    self->result = "";
    switch (record->type) {
    case RECORD_CLOCK_SOURCE:
        partition_set_clock_source(self, ((const record_clock_source *)data)->is_wall);
        return 0;
    case RECORD_CLOCK_STEP:
        return 0; /* partition_mind_clock has taken it. */
    case RECORD_SIGNATURE:
    case RECORD_VISIT:
        return signatures_take(self, record);
    case RECORD_ACKNOWLEDGE:
        return partition_acknowledge(self, data);
    case RECORD_VENUE_SESSION:
        return inquiry_rescue(self, record);
    case RECORD_PART:
        return partition_stage_part(self, record);
    case RECORD_APPLY:
    case RECORD_SETTLEMENT:
        return partition_apply_act(self, record);
    case RECORD_CLOCK:
        move_tick_time(self, ((const record_clock *)data)->time_ns);
        return 0;
    case RECORD_TICK:
        move_tick_time(self, ((const record_tick *)data)->time_ns);
        return apply_to_core(self, record, RECORD_MARK, &((const record_tick *)data)->mark, sizeof(record_mark));
    case RECORD_LOGIN:
        return apply_login(self, record, data);
    case RECORD_GROUP:
        return apply_group(self, record);
    case RECORD_RECOVERY_ACCEPTED:
        return accept_recovery(self, record);
    case RECORD_LATE_ORDER:
        return partition_apply_request(self, record);
    case RECORD_VENUE:
        return partition_set_venue(self, data);
    case RECORD_VENUE_TIMER:
        return apply_to_venue(self, record, ((const record_venue_timer *)data)->exchange);
    default:
        return apply_to_venue(self, record, (unsigned)(record->producer - PRODUCER_VENUES));
    }
}

/* Orders that the lost records held may be working at the exchange, so nothing trades until an operator says so. */
static int apply_epoch(partition_state *self, const bus_record *record)
{
    const bus_epoch *epoch = bus_record_data(record);
    partition_drop_parts(self);
    armed_review(self, TW_REASON_VENUE);
    if (record->length < sizeof *epoch || !(epoch->flags & BUS_EPOCH_RECOVERED))
        return 0;
    bus_record halt = {.epoch = record->epoch, .version = RECORD_VERSION};
    recovery_begin(self, record);
    int result = apply_to_core(self, &halt, RECORD_HALT, &(record_target){""}, sizeof(record_target));
    recovery_advance(self, record);
    return result;
}

/* Resuming would trade on wrong books, and settling would close the day on them. */
static int check_recovery(partition_state *self, const bus_record *record)
{
    bool resumes_all = (record->type == RECORD_RESUME || record->type == RECORD_CLOSE_ONLY) && record->length > 0 &&
                       !*(const char *)bus_record_data(record);
    bool trades = record->type == RECORD_OPERATOR_ORDER || record->type == RECORD_LIQUIDATE;
    if (!resumes_all && !trades && record->type != RECORD_SETTLE)
        return 0;
    char text[RECOVERY_TEXT_SIZE];
    return partition_refuse(
        self, error_set(-EBUSY, "%s: see 'tickwire recover'", recovery_explain(&self->recovery.found, text)));
}

/* Skipping a record that we cannot read would give a state that the log never had. */
static bool is_readable(const bus_record *record)
{
    return record->version == RECORD_VERSION && partition_record_name(record->type);
}

static bool changes_reference(unsigned type)
{
    return (type >= RECORD_CAPACITY && type <= RECORD_ACCOUNT) ||
           (type >= RECORD_SETTLE && type <= RECORD_CLOSE_ACCOUNT) || type == RECORD_RATES ||
           type == RECORD_MESSAGE_FEES || type == RECORD_CLOCK_SOURCE || type == RECORD_VENUE || type == RECORD_GROUP ||
           record_is_act(type);
}

static int apply_other(partition_state *self, const bus_record *record)
{
    if (record->type == BUS_TYPE_EPOCH)
        return apply_epoch(self, record);
    if (!is_readable(record))
        return partition_refuse(self, error_set(-EPROTONOSUPPORT,
                                                "record %llu has type %u, version %u: it needs a later release",
                                                (unsigned long long)record->sequence, record->type, record->version));
    if (record_is_named(record->type))
        return logins_apply(self, record);
    if (record->type > RECORD_TYPE_CORE_MAX)
        return apply_own(self, record);
    if (UNLIKELY(recovery_holds_trading(&self->recovery.found)))
        TRY(check_recovery(self, record));
    TRY(apply_to_core(self, record, record->type, bus_record_data(record), record->length));
    /* The old rules may have left trading time stuck in the future. */
    if (record->type == RECORD_RULES && self->follows_wall)
        partition_set_clock_source(self, true);
    return 0;
}

__attribute__((noinline)) int partition_apply(partition_state *self, const bus_record *record)
{
    if (UNLIKELY(self->fault))
        return self->fault;
    bool is_order = record->type == RECORD_ORDER && record->version == RECORD_VERSION;
    if (UNLIKELY(record->time_ns < self->now.wall_ns || record->type == RECORD_CLOCK_STEP))
        partition_mind_clock(self, record);
    self->now.wall_ns = record->time_ns;
    if (self->follows_wall)
        self->now.trading_ns = MAX(self->now.trading_ns, record->time_ns);
    if (LIKELY(is_order))
        return apply_to_core(self, record, RECORD_ORDER, bus_record_data(record), record->length);
    bool is_signed = UNLIKELY(record->sequence == self->signatures.act_sequence);
    TRY(is_signed ? signatures_check(self, record) : 0);
    TRY(apply_other(self, record));
    TRY(is_signed ? signatures_keep(self, record) : 0);
    if (UNLIKELY(record_is_operators(record->type)))
        armed_review(self, TW_REASON_NONE);
    if (UNLIKELY(changes_reference(record->type)) && partition_has_rules(self, RULES_0_2))
        self->notes.revision++;
    return 0;
}

void partition_rehearse(partition_state *self, uint32_t account, const order_request *order, int64_t wall_ns)
{
    if (account >= core_account_count(self->core))
        return;
    struct {
        bus_record head;
        order_request order;
    } record = {{.type = RECORD_ORDER,
                 .version = RECORD_VERSION,
                 .length = sizeof *order,
                 .producer = (uint16_t)(PRODUCER_ACCOUNTS + account),
                 .number = REHEARSAL - self->request_base,
                 .time_ns = wall_ns},
                *order};
    venue_clocks now = self->now;
    const char *result = self->result;
    partition_apply(self, &record.head);
    self->result = result;
    self->now = now;
    core_warm(self->core, account);
}

const char *partition_result(const partition_state *self)
{
    return self->result ? self->result : core_result(self->core);
}

int partition_fault(const partition_state *self)
{
    return self->fault ? error_set(self->fault, "%s", self->own_result) : 0;
}

const core *partition_core(const partition_state *self)
{
    return self->core;
}

const venue_machine *partition_venue(const partition_state *self, uint8_t exchange)
{
    return self->venues[exchange].machine;
}

venue_connection partition_connection(const partition_state *self, uint8_t exchange)
{
    return self->venues[exchange].connection;
}

uint64_t partition_session(const partition_state *self, uint32_t account)
{
    return self->sessions[account];
}

uint64_t partition_request_base(const partition_state *self)
{
    return self->request_base;
}

const recovery_findings *partition_recovery(const partition_state *self)
{
    return &self->recovery.found;
}

bool partition_follows_wall(const partition_state *self)
{
    return self->follows_wall;
}

int64_t partition_trading_time(const partition_state *self)
{
    return self->now.trading_ns;
}

uint64_t partition_revision(const partition_state *self)
{
    return self->notes.revision;
}

int64_t partition_applied_time(const partition_state *self)
{
    return self->notes.applied_ns;
}
