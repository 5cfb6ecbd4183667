#include "trade/history/audit.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/text/json.h"

typedef struct {
    const record_signature *by;
    const char *act, *account, *result;
    act_outcome outcome;
    bool is_login, is_operators;
    json_t *details;
} audit_row;

static const char *text_in(const json_t *fields, const char *key)
{
    const char *text = json_string_value(json_object_get(fields, key));
    return text ? text : "";
}

static int store(sql *db, uint32_t day, const bus_record *record, const audit_row *row)
{
    const record_signature *by = row->by;
    char name[OPERATOR_NAME_SIZE + 1], address[2 * PEER_ADDRESS_SIZE + 8], reason[REASON_SIZE + 1];
    snprintf(name, sizeof name, "%.*s", row->is_operators ? OPERATOR_NAME_SIZE : 0, by->name);
    snprintf(address, sizeof address, "%.*s%s%.*s", PEER_ADDRESS_SIZE, by->origin, by->origin[0] ? " via " : "",
             PEER_ADDRESS_SIZE, by->address);
    snprintf(reason, sizeof reason, "%.*s", REASON_SIZE, by->reason[0] ? by->reason : text_in(row->details, "reason"));
    char *details = json_dumps(row->details, JSON_COMPACT | JSON_REAL_PRECISION(15));
    if (!details)
        return error_set(-ENOMEM, "not enough memory for the audit");
    int result = sql_change(db, "REPLACE INTO acts VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                            SQL_VALUES(sql_count(record->sequence), sql_int(day), sql_int(record->time_ns),
                                       sql_int(row->is_login), sql_text(name), sql_text(row->act),
                                       sql_text(row->account), sql_int(row->outcome), sql_text(address),
                                       sql_text(reason), sql_text(row->result), sql_text(details)));
    free(details);
    return result;
}

static audit_row row_of_visit(const record_visit *visit, json_t *fields)
{
    return (audit_row){.by = &visit->by,
                       .act = text_in(fields, "act"),
                       .account = text_in(fields, "account"),
                       .result = text_in(fields, "text"),
                       .outcome = visit->is_refused ? OUTCOME_REFUSED : OUTCOME_DONE,
                       .is_login = visit_is_login(visit->kind),
                       .is_operators = visit->kind != VISIT_ACCOUNT_LOGIN,
                       .details = fields};
}

/* What the cluster's files or a replay put in the log has no signature, and nor has an act of release 0.1. */
static audit_row row_of_act(const partition_state *state, const bus_record *record, int result, json_t *fields)
{
    static const record_signature nobody;
    const record_signature *by = partition_signature(state, record);
    return (audit_row){.by = by ? by : &nobody,
                       .act = partition_record_name(record->type),
                       .account = text_in(fields, record->type == RECORD_LIMIT ? "id" : "account"),
                       .result = partition_result(state),
                       .outcome = result == 0               ? OUTCOME_DONE
                                  : result == ACT_IS_REPEAT ? OUTCOME_REPEAT
                                                            : OUTCOME_REFUSED,
                       .is_operators = true,
                       .details = fields};
}

int audit_store(sql *db, uint32_t day, const partition_state *state, const bus_record *record, int result)
{
    bool is_visit = record->type == RECORD_VISIT && result == 0;
    if (!is_visit && !record_is_operators(record->type) && record->type != RECORD_SETTLE)
        return 0;
    json_t *fields = partition_record_describe(record);
    audit_row row =
        is_visit ? row_of_visit(bus_record_data(record), fields) : row_of_act(state, record, result, fields);
    result = store(db, day, record, &row);
    json_decref(fields);
    return result;
}
