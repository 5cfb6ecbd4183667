/* The latency probe: small messages that a peer sends straight back, one at a time. */
#pragma once

#include "base/common.h"

enum { PROBE_BYTES = 32, PROBE_TRIPS_MIN = 30, PROBE_TRIPS_MAX = 2000 };

typedef struct {
    const char *transport; /* the one that carried the messages, which alt= can make another than the URL's */
    int trips;
    int64_t p50_ns, p99_ns, max_ns; /* whole round trips */
} probe_result;

/* `timeout_ns` bounds the connection and each answer. */
int probe_measure(const char *url, int64_t timeout_ns, probe_result *out);
/* Answers probes, many at a time, and returns only if it cannot go on. */
int probe_serve(const char *url);
