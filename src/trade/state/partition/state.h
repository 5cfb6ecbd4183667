/* The inside of a partition. */
#pragma once

#include "trade/state/partition/partition.h"

enum { PARTITION_ACCOUNTS_MAX = BUS_PRODUCERS_MAX - PRODUCER_ACCOUNTS };
_Static_assert((int)CORE_ACCOUNTS_MAX <= PARTITION_ACCOUNTS_MAX, "each account has a producer");

typedef struct {
    venue_machine *machine;
    venue_connection connection;
    partition_state *owner;
    uint8_t exchange;
} partition_venue_state;

typedef enum {
    INQUIRY_DONE,
    INQUIRY_LOGGING_ON, /* or taking what it missed */
    INQUIRY_AWAITING,   /* the answers to a batch */
    INQUIRY_PACING,     /* between batches */
    INQUIRY_RESTING,    /* between passes */
} inquiry_stage;

/* A recovery's questions to one exchange. */
typedef struct {
    core_walk walk;
    int64_t due_ns;
    uint32_t stage;
    uint32_t asked, answered; /* in this batch */
    uint32_t doubts;          /* answers in this pass that disagree with the books */
    uint32_t unconfirmed;     /* by the last pass */
    uint32_t reserved;
} recovery_inquiry;

/* Snapshots store this struct as it is. */
typedef struct {
    recovery_findings found;
    uint64_t last_id;        /* the counter of the last id that the log kept */
    int64_t adopts_until_ns; /* on the wall */
    recovery_inquiry inquiries[EXCHANGE_COUNT];
} recovery_state;
ASSERT_SIZE(recovery_state, 88 + 48 * EXCHANGE_COUNT);

/* From RULES_0_2. Snapshots store this struct as it is. */
typedef struct {
    uint64_t revision;
    int64_t applied_ns;
    uint64_t doubts;        /* alarms that the books may differ from an exchange's, which nobody has acknowledged */
    uint64_t last_doubt_at; /* partition_alarm_count just after the last of those */
    uint64_t clock_alarms;
    int64_t stepped_at_ns,
        step_ns;           /* the last step of the wall clock that was an alarm; the first is 0 once acknowledged */
    uint64_t staged_bytes; /* of an act's parts, which follow this struct in a snapshot */
    char last_doubt[320];
} partition_notes;
ASSERT_SIZE(partition_notes, 384);

/* Snapshots store this struct as it is. */
typedef struct {
    uint64_t act_sequence; /* of the record that `last` stands for */
    uint64_t done_count;   /* of acts that had an id */
    uint32_t epoch, reserved;
    record_signature last;
} signature_notes;
ASSERT_SIZE(signature_notes, 480);

struct partition_state {
    core *core;
    partition_hooks hooks;
    venue_clocks now;
    uint64_t request_base;
    bool follows_wall;
    bool rolling_day;
    bool queue_may_be_full; /* false only if every venue has room for an order */
    unsigned answers_ready; /* a bit for each venue that wants venue_advance */
    int fault;
    uint32_t news_epoch; /* of the trigger's record that is being applied */
    partition_venue_state venues[EXCHANGE_COUNT];
    const char *result;
    recovery_state recovery;
    partition_notes notes;
    signature_notes signatures;
    struct done_acts *done; /* or NULL */
    char *staged;
    size_t staged_capacity;
    char own_result[512];
    uint64_t sessions[PARTITION_ACCOUNTS_MAX];
    named_login **names; /* NULL, or for each account NULL or its NAMED_LOGINS_MAX places */
};

venue_hooks partition_venue_hooks(partition_venue_state *venue);
void partition_end_session(partition_state *self, const bus_record *record, uint32_t account, unsigned login);
/* An order, a late order, a cancel or a query. */
int partition_apply_request(partition_state *self, const bus_record *record);
/* Keeps the current sentence as the result. */
int partition_refuse(partition_state *self, int code) __attribute__((cold));
core_stamp partition_stamp(const partition_state *self, const bus_record *record, uint16_t type);
/* After a call that may have given the venues commands. It returns `result`. */
int partition_after_core(partition_state *self, int result);
int partition_set_venue(partition_state *self, const venue_settings *settings);

static inline bool partition_has_rules(const partition_state *self, rules_id rules)
{
    return core_rules(self->core) >= rules;
}

/* logins.c */
int logins_apply(partition_state *self, const bus_record *record);
/* After a recovery. */
void logins_end_sessions(partition_state *self);
/* For an account whose secret has changed, or whose slot may go to another. */
void logins_forget_names(partition_state *self, uint32_t account);
void logins_free(partition_state *self);
int logins_save(const partition_state *self, bus_stream *out);
int logins_load(partition_state *self, bus_stream *in);

/* signatures.c */
int signatures_take(partition_state *self, const bus_record *record);
/* Before the record that follows a signature is applied, and after it has been carried out. */
int signatures_check(partition_state *self, const bus_record *record) __attribute__((cold));
int signatures_keep(partition_state *self, const bus_record *record) __attribute__((cold));
void signatures_free(partition_state *self);
int signatures_save(const partition_state *self, bus_stream *out);
int signatures_load(partition_state *self, bus_stream *in);
struct json_t *signatures_describe(const bus_record *record);

/* time.c */
/* Before a RECORD_CLOCK_STEP, or any record whose time has gone back. */
void partition_mind_clock(partition_state *self, const bus_record *record);
void partition_set_clock_source(partition_state *self, bool is_wall);

/* acts.c */
int partition_stage_part(partition_state *self, const bus_record *record);
int partition_apply_act(partition_state *self, const bus_record *record);
void partition_drop_parts(partition_state *self);

/* problems.c */
/* For an alarm that has just been counted, after which the books may differ from an exchange's. */
void partition_doubt(partition_state *self, const char *sentence);
int partition_acknowledge(partition_state *self, const record_acknowledge *record);

/* inquiry.c */
extern const venue_books inquiry_books;
/* After each input to a venue. */
void inquiry_advance(partition_state *self, const bus_record *record, unsigned exchange);
void inquiry_take_alarm(partition_state *self, const core_alarm *alarm);
/* As a settlement begins, and again once it has expired the orders. */
void inquiry_mind_settlement(partition_state *self, bool has_expired_orders);
int inquiry_rescue(partition_state *self, const bus_record *record);
void inquiry_find_problems(const partition_state *self, int64_t wall_ns, problem_list *out);

/* armed.c. The four after the first are for venue_books. */
extern const core_triggers armed_triggers;
bool armed_fire(void *venue, uint64_t order_id);
void armed_lapse(void *venue, uint64_t order_id, unsigned reason);
unsigned armed_bar(void *venue, uint64_t order_id);
void armed_succeed(void *venue, const armed_successor *next, bool may_arm);
void armed_take_news(partition_state *self, const bus_record *record, venue_machine *machine);
/* As venue_review_grants, at every exchange. */
void armed_review(partition_state *self, unsigned reason);

/* recovery.c */
void recovery_begin(partition_state *self, const bus_record *record);
void recovery_begin_venue(partition_state *self, unsigned exchange);
/* In place of core_apply_execution, until `adopts_until_ns`. */
void recovery_take_report(partition_state *self, const venue_execution *execution);
void recovery_note_alarm(partition_state *self, const core_alarm *alarm);
/* These two only while the recovery holds trading: the first after each input to a venue. */
void recovery_advance(partition_state *self, const bus_record *record);
void recovery_accept(partition_state *self, const bus_record *record);
