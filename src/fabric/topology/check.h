/* The whole of 'fabric check' as a function: read a fabric, and judge it alone or against a plan. */
#pragma once

#include "fabric/plan/expected.h"
#include "fabric/topology/asker.h"
#include "fabric/topology/faults.h"

typedef struct {
    const char *path;        /* saved ibnetdiscover output, or NULL for the live fabric */
    const char *plan_folder; /* or NULL */
    local_port port;         /* all zero for the first that is up */
} fabric_check_request;

typedef struct {
    topology fabric;
    fault_list faults;
    findings found;
} fabric_report;

/*
 * `out` starts all zero, and the caller frees it whatever the result. If the input cannot be read, or the host has no
 * port (-ENODEV), the call fails and `found` also has an error that says so.
 */
int fabric_check(const fabric_check_request *request, fabric_report *out);
void fabric_report_free(fabric_report *self);

/* Runs every check, with no input or output. `plan` may be NULL. */
void topology_check(const topology *fabric, const expected_fabric *plan, fault_list *out);
/* Draws the fabric, with each warning and error in its place. */
int topology_draw(const topology *fabric, const fault_list *faults, const char *svg_path);
