/* What a core knows of the operators who may link to it, and of those who have. */
#pragma once

#include "msg/named.h"
#include "trade/cluster/operators.h"

/* All zero until its first frame. */
typedef struct {
    record_signature signature; /* of its next act */
    bool is_known, is_in_audit;
    int64_t check_at_ns, key_changed_ns;
} operator_link;

enum { VISITS_WAITING_MAX = 32 };

typedef struct {
    link_keyring keyring;
    const cluster *layout; /* the process's, or `edited` */
    cluster *edited;
    const char *path;
    int64_t changed_ns;
    operator_secret shared, offered;

    record_visit visits[VISITS_WAITING_MAX]; /* that are not in the log yet, oldest first */
    unsigned visit_count;
    unsigned refusals; /* since `refusals_since_ns` */
    int64_t refusals_since_ns;
} operator_roster;
