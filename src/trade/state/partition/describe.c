/* Any record of a partition's log, in words and as JSON. */
#include <string.h>

#include "base/text/json.h"
#include "trade/market/instruments.h"
#include "trade/state/partition/state.h"

const char *partition_record_name(unsigned type)
{
    static const char *const names[] = {"clock_source",
                                        "clock",
                                        "tick",
                                        "login",
                                        "late_order",
                                        "venue",
                                        "venue_timer",
                                        "venue_grant",
                                        "venue_connected",
                                        "venue_message",
                                        "venue_disconnected",
                                        "group",
                                        "recovery_accepted",
                                        "clock_step",
                                        "acknowledge",
                                        "part",
                                        "apply",
                                        "settle",
                                        "session",
                                        "trigger"};
    static const char *const named[] = {"order", "cancel", "query", "login", "read"};
    if (type == BUS_TYPE_EPOCH)
        return "epoch";
    if (record_is_for_audit(type))
        return type == RECORD_VISIT ? "visit" : "signature";
    if (record_is_named(type))
        return named[type - RECORD_NAMED_ORDER];
    if (type <= RECORD_TYPE_CORE_MAX)
        return record_name(type);
    return type - RECORD_CLOCK_SOURCE < COUNT_OF(names) ? names[type - RECORD_CLOCK_SOURCE] : NULL;
}

static json_t *exchange_json(unsigned exchange)
{
    return exchange < EXCHANGE_COUNT ? json_string(exchange_name(exchange)) : json_integer(exchange);
}

/* FIX's separator becomes '|', and any other byte that is not printable ASCII becomes '?'. */
static json_t *printable(const void *data, size_t length)
{
    char text[BUS_DATA_MAX];
    length = MIN(length, sizeof text);
    for (size_t i = 0; i < length; i++) {
        unsigned char byte = ((const unsigned char *)data)[i];
        text[i] = (char)(byte == 1 ? '|' : byte < ' ' || byte > '~' ? '?' : byte);
    }
    return json_stringn(text, length);
}

static json_t *field_json(const char *field, size_t size)
{
    return printable(field, strnlen(field, size));
}

static json_t *time_json(int64_t time_ns)
{
    char text[MOMENT_TEXT_MAX];
    return json_string(calendar_format(text, time_ns));
}

static json_t *describe_tick(const record_tick *tick)
{
    json_t *fields = record_describe(RECORD_MARK, RECORD_VERSION, &tick->mark, sizeof tick->mark);
    json_object_set_new(fields, "tick_time", time_json(tick->time_ns));
    return fields;
}

static json_t *describe_venue(const venue_settings *venue)
{
    json_t *fields = json_pack("{so si so so si sI si}", "exchange", exchange_json(venue->exchange), "protocol",
                               venue->protocol, "sender", field_json(venue->sender, sizeof venue->sender), "target",
                               field_json(venue->target, sizeof venue->target), "heartbeat_s", (int)venue->heartbeat_s,
                               "order_age_ns", (json_int_t)venue->order_age_ns, "pace", (int)venue->pace_per_s);
    if (venue->reset_daily)
        json_object_set_new(fields, "reset_daily", json_true());
    if (venue->reset_on_logon)
        json_object_set_new(fields, "reset_on_logon", json_true());
    return fields;
}

static json_t *describe_session(const record_venue_session *record)
{
    return json_pack("{so sb sb sI sI}", "exchange", exchange_json(record->exchange), "reset",
                     record->flags & SESSION_RESET, "release", record->flags & SESSION_RELEASE, "next_in",
                     (json_int_t)record->next_in, "next_out", (json_int_t)record->next_out);
}

static json_t *describe_trigger(const bus_record *record)
{
    const armed_news *news = bus_record_data(record);
    return json_pack("{so sI si sb sI si}", "exchange", exchange_json((unsigned)(record->producer - PRODUCER_VENUES)),
                     "order_id", (json_int_t)news->order_id, "slot", news->slot, "fired", news->seq != 0, "seq",
                     (json_int_t)news->seq, "cycles", news->cycles);
}

static json_t *describe_clock_source(const record_clock_source *source)
{
    return json_pack("{ss}", "clock", source->is_wall ? "wall" : "ticks");
}

json_t *partition_member_describe(unsigned version, const record_member *member)
{
    const void *data = member + 1;
    if (member->type == RECORD_VENUE && member->length == sizeof(venue_settings))
        return describe_venue(data);
    if (member->type == RECORD_CLOCK_SOURCE && member->length == sizeof(record_clock_source))
        return describe_clock_source(data);
    return record_describe(member->type, version, data, member->length);
}

/* The members start `offset` bytes into the record's data. */
static json_t *describe_members(const bus_record *record, size_t offset)
{
    json_t *members = json_array();
    for (const record_member *member; (member = record_group_next(bus_record_data(record), record->length, &offset));)
        json_array_append_new(members, json_pack("{ss? so}", "type", partition_record_name(member->type), "fields",
                                                 partition_member_describe(record->version, member)));
    return members;
}

static json_t *describe_act(const bus_record *record)
{
    const record_act *act = bus_record_data(record);
    json_t *members = describe_members(record, sizeof *act);
    if (record->type != RECORD_SETTLEMENT)
        return json_pack("{so}", "records", members);
    return json_pack("{sI sb sb sb so}", "next_trading_day", (json_int_t)act->next_trading_day, "at_last_price",
                     act->flags & ACT_AT_LAST_PRICE, "force", act->flags & ACT_FORCE, "amend", act->flags & ACT_AMEND,
                     "records", members);
}

static json_t *describe_acknowledge(const record_acknowledge *record)
{
    char reason[REASON_SIZE + 1] = "";
    memcpy(reason, record->reason, sizeof record->reason);
    return json_pack("{so}", "reason", json_text(reason));
}

static json_t *describe_named_request(const bus_record *record)
{
    const record_named_request *named = bus_record_data(record);
    bool is_late = named->type == RECORD_LATE_ORDER;
    json_t *fields = record_describe(is_late ? RECORD_ORDER : named->type, record->version, named + 1,
                                     record->length - sizeof *named);
    json_object_set_new(fields, "login", json_integer(named->login));
    json_object_set_new(fields, "login_request", json_integer((json_int_t)named->number));
    if (is_late)
        json_object_set_new(fields, "late", json_true());
    return fields;
}

static json_t *describe_named_login(const record_named_login *login)
{
    return json_pack("{sI sI so}", "account_index", (json_int_t)login->account, "login", (json_int_t)login->login,
                     "name", field_json(login->name, sizeof login->name));
}

static json_t *describe_named_read(const record_named_read *read)
{
    return json_pack("{sI sI sI}", "account_index", (json_int_t)read->account, "login", (json_int_t)read->login,
                     "last_report", (json_int_t)read->last_report);
}

json_t *partition_record_describe(const bus_record *record)
{
    const void *data = bus_record_data(record);
    size_t length = record->length;
    unsigned type = record->type;
    if (type <= RECORD_TYPE_CORE_MAX || type == RECORD_LATE_ORDER)
        return record_describe(type == RECORD_LATE_ORDER ? RECORD_ORDER : type, record->version, data, length);
    if (record_is_named_request(type) && length >= sizeof(record_named_request))
        return describe_named_request(record);
    if (type == RECORD_NAMED_LOGIN && length == sizeof(record_named_login))
        return describe_named_login(data);
    if (type == RECORD_NAMED_READ && length == sizeof(record_named_read))
        return describe_named_read(data);
    if (record_is_for_audit(type))
        return signatures_describe(record);
    if (type == RECORD_RECOVERY_ACCEPTED)
        return json_object();
    if (type == RECORD_GROUP)
        return json_pack("{so}", "records", describe_members(record, 0));
    if ((type == RECORD_PART || record_is_act(type)) && length >= sizeof(record_act))
        return describe_act(record);
    if (type == RECORD_ACKNOWLEDGE && length == sizeof(record_acknowledge))
        return describe_acknowledge(data);
    if (type == RECORD_VENUE_SESSION && length == sizeof(record_venue_session))
        return describe_session(data);
    if (type == RECORD_VENUE_TRIGGER && length == sizeof(armed_news))
        return describe_trigger(record);
    if (type == RECORD_CLOCK_STEP && length == sizeof(record_clock_step))
        return json_pack("{sI}", "step_ns", (json_int_t)((const record_clock_step *)data)->step_ns);
    if (type == BUS_TYPE_EPOCH && length == sizeof(bus_epoch))
        return json_pack("{so sb}", "primary", field_json(((const bus_epoch *)data)->primary, BUS_NAME_MAX),
                         "recovered", ((const bus_epoch *)data)->flags & BUS_EPOCH_RECOVERED);
    if (type == RECORD_CLOCK_SOURCE && length == sizeof(record_clock_source))
        return describe_clock_source(data);
    if (type == RECORD_CLOCK && length == sizeof(record_clock))
        return json_pack("{so}", "tick_time", time_json(((const record_clock *)data)->time_ns));
    if (type == RECORD_TICK && length == sizeof(record_tick))
        return describe_tick(data);
    if (type == RECORD_LOGIN && length == sizeof(record_login))
        return json_pack("{sI}", "account_index", (json_int_t)((const record_login *)data)->account);
    if (type == RECORD_VENUE && length == sizeof(venue_settings))
        return describe_venue(data);
    if (type == RECORD_VENUE_TIMER && length == sizeof(record_venue_timer))
        return json_pack("{so}", "exchange", exchange_json(((const record_venue_timer *)data)->exchange));
    if (type >= RECORD_VENUE_GRANT && type <= RECORD_VENUE_DISCONNECTED)
        return json_pack("{so so*}", "exchange", exchange_json((unsigned)(record->producer - PRODUCER_VENUES)),
                         "message", length ? printable(data, length) : NULL);
    return json_pack("{ss}", "error", "this release cannot read it");
}
