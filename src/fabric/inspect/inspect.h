/* The whole inspection as a function. docs/monitoring.md describes its checks and its report. */
#pragma once

#include "base/text/json.h"
#include "fabric/baseline/baseline.h"
#include "fabric/host/host.h"
#include "fabric/topology/check.h"

enum { INSPECT_PEERS_MAX = 256, INSPECT_ACCEPTED_MAX = 64, PEER_NAME_MAX = 64 };

typedef struct {
    char name[PEER_NAME_MAX + 1];
    const char *url;
} inspect_peer;

/* The texts must outlive it. */
typedef struct {
    host_request host;
    fabric_check_request fabric;
    const char *master, *standby; /* two subnet managers' configurations, or both NULL */
    const char *state_folder;     /* or NULL, which leaves counters out */

    inspect_peer peers[INSPECT_PEERS_MAX];
    size_t peer_count;
    int64_t timeout_ns, tolerance_percent;
    const char *store; /* of baselines */
    bool records;      /* the probes become baselines of `record_kind` */
    baseline_kind record_kind;

    const char *accepted[INSPECT_ACCEPTED_MAX]; /* ids whose warnings count as info */
    size_t accepted_count;
    unsigned skipped; /* set by inspect_skip */
} inspect_request;

/* `text` is NAME=URL. */
int inspect_add_peer(inspect_request *self, const char *text);
int inspect_skip(inspect_request *self, const char *check);

/* Gives a new report. What goes wrong within a check is a finding, and the other checks still run. */
int inspect_run(const inspect_request *request, json_t **out);
