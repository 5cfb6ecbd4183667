/* What each of a role's counters is called and means. JSON, Prometheus and the screen all go by this table. */
#pragma once

#include "trade/metrics/counters.h"

typedef enum { FIELD_COUNTER, FIELD_GAUGE, FIELD_FLAG } field_type;

typedef struct {
    counted_kind kind;
    unsigned place;
    field_type type;
    const char *key, *help;
} counter_field;

extern const counter_field counter_fields[];
extern const size_t counter_field_count;

/* What a core is to its partition: "primary", "backup" and so on. */
const char *core_state_name(const role_counters *role);

static inline bool role_has_partition(const role_counters *role)
{
    return role->kind == COUNTED_CORE || role->kind == COUNTED_GATEWAY;
}
