/*
 * Times a trader from the tick's packet to the order's packet, by the stamps of a far end that speaks only UDP and FIX.
 *
 * Each path has a lane: a group, a port and a process that trades on them. Those processes take turns on one core,
 * because a machine's speed drifts within seconds, and each is stopped while another has its turn.
 */
#pragma once

#include "base/histogram.h"
#include "bench/wire/paths.h"

enum { WIRE_ROUNDS_MAX = 10000, WIRE_CONTROL_PORT = 7300 };
#define WIRE_GROUP "239.255.73.1"

typedef struct {
    unsigned paths; /* a bit for each of wire_paths that must run; 0 for all that this host can */
    unsigned rounds;
    int64_t gap_ns, quiet_ns; /* between busy ticks; before a quiet one, or 0 for none */
    const char *far;          /* the host:port of wire_serve; NULL for a network namespace on this host */
} wire_request;

typedef enum { WIRE_BUSY, WIRE_QUIET, WIRE_PACES } wire_pace;

typedef enum {
    WIRE_TO_WIRE,
    WIRE_ORDER_CALL,   /* from the strategy's call, or the bare send(), to the order's stamp; only on one host */
    WIRE_CALL_TO_CALL, /* from before the far end's send until its read returns */
    WIRE_SPANS,
} wire_span;

typedef struct {
    bool has_run;
    char why_not[256]; /* if it was left out though nobody asked for that */
    uint64_t unarmed;  /* as in control_answer */
    histogram ns[WIRE_SPANS][WIRE_PACES];
} wire_row;

typedef struct {
    wire_row rows[WIRE_PATHS_MAX];
    bool has_hardware_stamps;
    int core;
} wire_result;

/* With no far host, this process moves to a new network namespace. -ECHILD: a trader failed. -EINTR: a signal came. */
int wire_measure(const wire_request *request, wire_result *out);

/* Is the far end for one wire_measure on another host. `listen` has this host's address on the link between them. */
int wire_serve(const char *listen, const char *group, bool uses_hardware);
