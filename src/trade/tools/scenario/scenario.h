/* Runs a script of orders, venue reports and expectations against the real core and journal. See docs/counter.md. */
#pragma once

#include "trade/market/instruments.h"

typedef enum { SCENARIO_FAILURE, SCENARIO_ALARM } scenario_note;

typedef struct {
    const char *path;
    const instrument_list *instruments;
    /* Told of each expectation that does not hold, and of each alarm that a step raises. */
    void (*note)(void *context, scenario_note kind, int64_t line, const char *text);
    void *context;
} scenario_options;

/* Counts of `expect` steps. */
typedef struct {
    int64_t checked, failed;
} scenario_result;

/* A step that cannot be read or carried out is an error, whose sentence gives the file and line. */
int scenario_run(const scenario_options *options, scenario_result *result);
