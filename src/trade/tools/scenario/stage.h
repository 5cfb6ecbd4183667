/* Where a scenario plays: a core behind a one-member log in a temporary folder, and what its reports have said. */
#pragma once

#include <limits.h>

#include "bus/bus.h"
#include "trade/state/counter/core.h"
#include "trade/tools/scenario/scenario.h"
#include "trade/tools/scenario/script.h"

/* Each day of a scenario starts at 09:30, when every product trades. */
#define STAGE_OPENING_NS ((9 * 60 + 30) * INT64_C(60000000000))

typedef struct {
    uint32_t account;
    uint64_t request;
    /* The rest comes from the core, so a restart clears it and the journal must bring it back. */
    uint64_t venue_id;
    tw_report last;
    uint8_t exchange;
} staged_order;

typedef struct {
    const scenario_options *options;
    scenario_result *result;
    core_capacity capacity;
    char folder[PATH_MAX];
    bus *log;
    core *counter;
    int64_t time_ns;
    int64_t line; /* of the step being played */
    bool replaying;
    int applied;          /* what the core said of the last record */
    staged_order *orders; /* capacity.orders of them */
    uint32_t order_count;
    struct json_t *by_ref, *by_request; /* objects whose values are indexes into `orders` */
} stage;

/* Fill in `options`, `result` and `capacity` first. Close it after a failure too. */
int stage_open(stage *self);
int stage_close(stage *self);
/* Drops the core and rebuilds it from the journal. */
int stage_restart(stage *self);

/* These journal a record and apply it. One that the core refuses is an error, with the core's sentence. */
int stage_submit(stage *self, record_type type, const void *data, size_t length);
int stage_request(stage *self, uint32_t account, record_type type, const void *data, size_t length);
#define STAGE_SUBMIT(self, type, record) stage_submit(self, type, &(record), sizeof(record))

/* Names the account's next request. */
int stage_add_order(stage *self, const char *ref, uint32_t account);
/* The next two set a sentence if the name is not known. */
staged_order *stage_order(const stage *self, const char *ref);
int stage_account(const stage *self, const char *id);

/* steps.c */
int stage_play(stage *self, const step *action);

/* expect.c */
int expect_order(stage *self, const step *action);
int expect_account(stage *self, const step *action);
int expect_position(stage *self, const step *action);
int expect_alarms(stage *self, const step *action);
