/* What the checks of an inspection share. */
#pragma once

#include "fabric/inspect/inspect.h"

typedef struct {
    const inspect_request *request;
    host *host;
    int64_t time_s;
    json_t *peers, *counters; /* the report's arrays */
} inspection;

typedef struct {
    findings found;
    bool is_skipped;
    char summary[200];
} check_outcome;

/* A negative result becomes an error among the findings. */
typedef int inspect_check(const inspection *self, check_outcome *out);

inspect_check inspect_counters, inspect_peers;

void outcome_sum_up(check_outcome *self, const char *format, ...) PRINTF_LIKE(2, 3);
/* Returns 0. */
int outcome_skip(check_outcome *self, const char *reason);
/* Turns the warnings that the request accepts into info. */
void inspect_accept(const inspect_request *request, findings *found);
