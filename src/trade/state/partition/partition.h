/*
 * One partition's replicated state: the core, a venue machine for each exchange, and who is logged in.
 * It is a pure function of the log, so every replica, and whoever reads the journal later, gets the same.
 */
#pragma once

#include "bus/app.h"
#include "trade/schema/exposure.h"
#include "trade/schema/findings.h"
#include "trade/schema/operators.h"
#include "trade/schema/problems.h"
#include "trade/state/counter/core.h"
#include "trade/state/venue/venue.h"

typedef struct partition_state partition_state;

/* Called from inside partition_apply, on every replica. Any may be NULL. They must not apply anything, and `output`
 * must not query either. */
typedef struct {
    void *context;
    void (*report)(void *context, uint32_t account, const tw_report *report);
    /* `number` counts the outputs of `generation` from 1, or is REHEARSAL. */
    void (*output)(void *context, uint8_t exchange, uint64_t generation, uint64_t number, const venue_output *output);
    void (*core_alarm)(void *context, const core_alarm *alarm);
    void (*venue_alarm)(void *context, uint8_t exchange, const char *sentence);
    void (*clock_alarm)(void *context, const char *sentence);
    /* The account's session has ended, since its secret has changed or it has been closed. */
    void (*logout)(void *context, uint32_t account);
    /* As in core_sink. */
    void (*day_ends)(void *context);
    void (*day_settled)(void *context);
} partition_hooks;

/* One exchange's connection, as the log has it. */
typedef struct {
    uint64_t generation; /* 0 before the first grant */
    uint64_t outputs;
    uint32_t is_live; /* granted, and not yet ended */
    uint32_t alarms;
} venue_connection;

/* `hooks` may be NULL. */
int partition_create(const partition_hooks *hooks, partition_state **out);
void partition_destroy(partition_state *self);
void partition_reset(partition_state *self);

/* Returns 0, or a negative value if the record changed nothing. partition_result then says why. */
int partition_apply(partition_state *self, const bus_record *record);
/* Takes an order along the real path as far as the output hook, to keep that in the caches. It changes nothing. */
void partition_rehearse(partition_state *self, uint32_t account, const order_request *order, int64_t wall_ns);
/* What applying this act at that time would return, with its sentence. It changes nothing. */
int partition_check_act(partition_state *self, unsigned type, const core_act *act, int64_t wall_ns);
/* The same for an operator's order. */
int partition_check_order(partition_state *self, const record_operator_order *order, int64_t wall_ns);
/* It changes nothing. After a failure partition_result says why. */
int partition_plan_liquidation(partition_state *self, const liquidation_query *query, int64_t wall_ns,
                               liquidation_plan *out);
/* The sentence of the last record that was refused or came from an operator. */
const char *partition_result(const partition_state *self);
/*
 * 0, or the error that stopped this state from following the log, with its sentence set: memory ran out, or a record
 * is from a later release. Nothing is applied after it.
 */
int partition_fault(const partition_state *self);

/* What applying an act gives if its id is among those of the last that were carried out. The sentence is the first's.
 */
enum { ACT_IS_REPEAT = -ENOTUNIQ, ACTS_REMEMBERED = 4096 };
/* The sentence of the act of this type that had this id, or NULL. */
const char *partition_done_act(const partition_state *self, const char id[ACT_ID_SIZE], unsigned type);
/* Of the record that was applied last, or NULL. */
const record_signature *partition_signature(const partition_state *self, const bus_record *record);

int partition_save(const partition_state *self, bus_stream *out);
int partition_load(partition_state *self, bus_stream *in);

/* The state as a bus application, with twins for snapshots. */
bus_app partition_app(partition_state *self);

const core *partition_core(const partition_state *self);
/* NULL if the partition has no session with that exchange. */
const venue_machine *partition_venue(const partition_state *self, uint8_t exchange);
venue_connection partition_connection(const partition_state *self, uint8_t exchange);
/* The account's current session, or 0. */
uint64_t partition_session(const partition_state *self, uint32_t account);

/* Snapshots store this struct as it is. A place keeps its count of requests when it goes to another name. */
typedef struct {
    char name[LOGIN_NAME_SIZE]; /* empty if the place is free */
    uint64_t session;
    uint64_t last_request; /* its record's number */
    uint64_t last_read;    /* the last report that the strategy was done with */
} named_login;
ASSERT_SIZE(named_login, 40);

/* `login` is from 1 to NAMED_LOGINS_MAX. Never NULL. */
const named_login *partition_named_login(const partition_state *self, uint32_t account, unsigned login);
/*
 * A strategy's number for a request is the record's number plus this. The log takes only consecutive numbers, and a
 * recovery must leap over those that it lost, so it raises the base.
 */
uint64_t partition_request_base(const partition_state *self);
static inline uint64_t partition_base_after_recovery(uint32_t epoch)
{
    return (uint64_t)epoch << 32;
}
/* Of the last recovery. */
const recovery_findings *partition_recovery(const partition_state *self);
bool partition_follows_wall(const partition_state *self);
int64_t partition_trading_time(const partition_state *self);
/* It rises whenever the reference data may have changed. */
uint64_t partition_revision(const partition_state *self);
/* When an operator last applied the files, on the wall clock; or 0. */
int64_t partition_applied_time(const partition_state *self);
/* Of the counter, the venues and the clock together. */
uint64_t partition_alarm_count(const partition_state *self);

/* What the log cannot know. */
typedef struct {
    int64_t wall_ns;
    bool has_feed;
    int64_t listening_ns; /* for how long this primary could have had ticks */
} partition_surroundings;

/* All but PROBLEM_FILES. It walks the instruments. */
void partition_find_problems(const partition_state *self, const partition_surroundings *around, problem_list *out);

/* For `journal dump`: the type's name, and the record's fields as a new JSON object. */
const char *partition_record_name(unsigned type);
struct json_t *partition_record_describe(const bus_record *record);
struct json_t *partition_member_describe(unsigned version, const record_member *member);
