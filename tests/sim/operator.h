/*
 * An operator, who does one thing at a time: he looks at the books, and some time later his records go to whichever
 * member is primary then. He blunders too. While the status doubts the books, he compares them, mends and acknowledges.
 */
#pragma once

#include "sim/audit.h"

enum { SIM_DATA_MAX = sizeof(record_liquidate), OPERATOR_RECORDS_MAX = 16 };

typedef struct {
    uint32_t producer;
    uint16_t type, length;
    _Alignas(8) char data[SIM_DATA_MAX];
} operator_record;

typedef struct {
    audit *check;
    host_clocks *clocks;
    venue_settings venue;
    partition_state *primary; /* for dry runs */
    int64_t wall_ns;
    unsigned sent, count;
    operator_record records[OPERATOR_RECORDS_MAX];
    size_t size;
    _Alignas(8) char members[ACT_BYTES];
} sim_operator;

/* Each needs `primary` to have applied all that is committed, with nothing more on its way. They fill `records`. */
void operator_do_something(sim_operator *self);
/* Returns false if nothing needs putting right. */
bool operator_put_right(sim_operator *self);

instrument operator_terms(unsigned contract);
