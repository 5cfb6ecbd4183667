/* The inside of a partition. */
#pragma once

#include "trade/state/partition/partition.h"

enum { PARTITION_ACCOUNTS_MAX = BUS_PRODUCERS_MAX - PRODUCER_ACCOUNTS };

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
    partition_venue_state venues[EXCHANGE_COUNT];
    const char *result;
    recovery_state recovery;
    char own_result[512];
    uint64_t sessions[PARTITION_ACCOUNTS_MAX];
};

venue_hooks partition_venue_hooks(partition_venue_state *venue);
void partition_end_session(partition_state *self, const bus_record *record, uint32_t account);

/* recovery.c */
void recovery_begin(partition_state *self, const bus_record *record);
void recovery_begin_venue(partition_state *self, unsigned exchange);
/* In place of core_apply_venue, until `adopts_until_ns`. */
void recovery_take_report(partition_state *self, const venue_report *report);
void recovery_note_alarm(partition_state *self, const core_alarm *alarm);
/* These two only while the recovery holds trading: the first after each input to a venue. */
void recovery_advance(partition_state *self, const bus_record *record);
void recovery_accept(partition_state *self, const bus_record *record);
