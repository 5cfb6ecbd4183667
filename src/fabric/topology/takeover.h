/* Watches a standby subnet manager take over, times it, and compares the tables before and after. */
#pragma once

#include "fabric/plan/expected.h"
#include "fabric/topology/asker.h"
#include "fabric/topology/faults.h"

/* How the line on standard error begins, which says that the master may now be stopped. */
#define TAKEOVER_WATCHING "Watching the master on"

typedef struct {
    local_port port;
    const expected_fabric *plan; /* or NULL */
    int64_t wait_ns;             /* for the operator and the takeover together */
    int64_t limit_ns;            /* a slower takeover is a warning */
} takeover_request;

typedef struct {
    topology before, after;
    const topo_port *old_master, *new_master; /* in `before`; the second is NULL if none took over */
    /* From the old master's last answer until the new one calls itself master, and until it answers path queries. */
    int64_t elected_ns, serving_ns;
    size_t ports_compared;
    fault_list faults;
    findings found;
} takeover_report;

/* `out` starts all zero, and the caller frees it whatever the result. */
int takeover_watch(const takeover_request *request, takeover_report *out);
void takeover_report_free(takeover_report *self);

/* Adds a fault for each thing that differs, and returns the number of ports whose tables it compared. */
size_t takeover_compare(const topology *before, const topology *after, fault_list *out);

/*
 * Runs the plan's master and standby on ibsim, and `watcher` on the standby's host. Kills the master when the watcher
 * says TAKEOVER_WATCHING, and returns its exit status.
 */
int takeover_rehearse(const expected_fabric *plan, const char *const *watcher);
