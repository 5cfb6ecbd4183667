/* The checks of a fabric. Each is a pure function, and reports only what no other explains. */
#pragma once

#include "fabric/plan/expected.h"
#include "fabric/topology/faults.h"

typedef struct {
    int width;
    lane_speed speed;
    bool is_held_back; /* an older switch keeps it below the fabric's usual speed */
} link_rate;

typedef struct {
    const topology *fabric;
    const expected_fabric *plan; /* or NULL */
    const topo_port *master;     /* or NULL */
    const link_rate *due_rates;  /* what each cable should run at, by either end's index */
} check_input;

typedef void check_function(const check_input *input, fault_list *out);

check_function check_discovery, check_identities, check_managers, check_states, check_counters;
check_function check_rates, check_loopbacks, check_mtu, check_leaves;
check_function check_cables, check_partitions, check_qos;

/* A new array for `due_rates`, or NULL if memory ran out. */
link_rate *due_rates_create(const topology *fabric, const expected_fabric *plan);

enum { TABLE_TEXT_BYTES = 160 };

/* As OpenSM's files spell them, cut short if need be. They return `out`. */
const char *pkeys_text(const pkey_set *pkeys, char out[TABLE_TEXT_BYTES]);
const char *sl2vl_text(const qos_tables *qos, char out[TABLE_TEXT_BYTES]);
const char *arbitration_text(const qos_tables *qos, char out[TABLE_TEXT_BYTES]);

bool pkeys_equal(const pkey_set *a, const pkey_set *b);
bool sl2vl_equal(const qos_tables *a, const qos_tables *b);
bool arbitration_equal(const qos_tables *a, const qos_tables *b);
