/* The inside of the venue machine, shared by its queues, its two protocols and its snapshots. */
#pragma once

#include "trade/fix/session.h"
#include "trade/schema/order_name.h"
#include "trade/state/venue/venue.h"

/*
 * A ring of commands. An entry whose stamp has type 0 was taken out of the middle, and is never at the front.
 * An empty ring starts again from its first slot, so a large one stays in the cache and mostly unmapped.
 */
typedef struct {
    venue_output *items;
    uint32_t capacity, head, count;
} command_ring;

typedef enum {
    RING_IN_FLIGHT, /* sent, and not known to have arrived; by sequence number */
    RING_ORDERS,    /* waiting, by id. In this ring and the next, stamp.time_ns counts arrivals. */
    RING_CANCELS,
    RING_ANSWERS,   /* reports that venue_submit could not give; stamp.type is their kind */
    RING_QUESTIONS, /* each is a venue_question; roughly by when it is due */
    RING_COUNT,
} ring_name;

/* Snapshots store this struct as it is. */
typedef struct {
    uint64_t sent, received, arrivals;
    uint64_t position;    /* a plug-in's last report */
    uint32_t arrived_seq; /* the venue is known to have taken all up to here */
    uint32_t logon_seq;   /* what is below it went out on earlier connections */
    uint32_t resent_seq;  /* the highest number resent on this connection */
    uint32_t probe_seq;   /* the TestRequest that awaits an answer, or 0 */
    uint32_t pace_at;     /* the oldest of `pace_ns` */
    uint32_t reconciling; /* a plug-in is up, and has been asked about all that was in flight */
    uint32_t leap;        /* after a recovery: the numbers to skip before the next Logon, until one is accepted */
    uint32_t losses;      /* for venue_take_losses */
    int64_t wake_ns;
} venue_state;
ASSERT_SIZE(venue_state, 72);

/* From RULES_0_2, and all zero until then. Snapshots store this struct as it is. */
typedef struct {
    int64_t connect_ns; /* no Logon goes before this */
    int64_t round_ns;   /* nor any question */
    int64_t gap_ns;     /* since when the session has waited for `gap_seq`, with later messages in sight */
    uint32_t gap_seq;
    uint32_t report_seq;     /* of the day's last report */
    uint32_t proof_seq;      /* a recovery asks for that one again, to see that the exchange does resend reports */
    uint32_t questioned_seq; /* what is in flight up to here is among the questions too */
    uint32_t failed_logons;  /* in a row */
    uint32_t rescues;
    uint8_t stop;
    uint8_t is_logging_on, is_refused;
    uint8_t took_first;   /* the exchange has accepted our message 1 */
    uint8_t went_back;    /* its numbers did, and ours have not been changed to suit */
    uint8_t lost_cancels; /* these two are for venue_take_lost_cancels and venue_take_all_in_doubt */
    uint8_t all_in_doubt;
    uint8_t ended_unseen; /* since venue_note_unseen_end, it has not caught up */
    int64_t born_ns;      /* when a plug-in was first told to connect, which tells this log's orders from another's */
    uint8_t has_joined;   /* the plug-in's last connection began with PLUGIN_JOINED */
    char why[127];
} venue_watch;
ASSERT_SIZE(venue_watch, 192);

typedef enum {
    QUESTION_UNANSWERED,  /* a command that has had no report */
    QUESTION_PENDING,     /* the same, but the exchange has said that it has it */
    QUESTION_UNCONFIRMED, /* an order whose reports may have been lost */
    QUESTION_OWED,        /* an order whose fills have been counted, and are on the way */
    QUESTION_DENIED,
    QUESTION_LOTS,
} question_state;

/* It takes the place of a venue_output, in the ring and in snapshots. */
typedef struct __attribute__((may_alias)) {
    int64_t due_ns;
    int32_t their_lots;
    uint32_t rounds; /* how often it has come due since its last answer */
    uint32_t seq;    /* of the command, or 0 */
    uint8_t type, poss_dup;
    uint8_t state, may_be_working;
    venue_command command;
} venue_question;
_Static_assert(sizeof(venue_question) == sizeof(venue_output) &&
                   offsetof(venue_question, type) == offsetof(venue_output, stamp.type),
               "a ring holds either");

typedef enum {
    SLOT_GRANTED,
    SLOT_REVOKING,
    SLOT_UNKNOWN, /* its connection has ended, and it may have fired */
    SLOT_FIRED,   /* the exchange has yet to speak of it */
    SLOT_LOST,    /* the same, and its connection has ended */
} slot_state;

/* Snapshots store these two structs as they are. */
typedef struct {
    venue_command order;
    int64_t expires_ns;
    uint64_t cancel_id, cancel_request; /* of a cancel that goes out if the order fires; or 0 */
    uint32_t state, reason;             /* the second is why the grant is being taken away */
    armed_successor next;
} armed_slot;
ASSERT_SIZE(armed_slot, 224);

typedef struct {
    uint64_t used; /* a bit for each slot */
    uint64_t granted, fired;
    int64_t expires_ns; /* no grant does before this */
    uint32_t live;      /* slots that are granted, or are being revoked: each holds a place in the pace */
    uint32_t cycles_max;
} armed_totals;
ASSERT_SIZE(armed_totals, 40);

struct venue_machine {
    venue_hooks hooks;
    command_ring rings[RING_COUNT];
    int64_t *pace_ns; /* for each of the last pace_per_s messages, when it stops counting */
    venue_state state;
    armed_totals arms;
    venue_settings settings;
    venue_clocks now;
    venue_watch watch;
    const venue_command *terms; /* while a plug-in's report that has them is being booked */
    fix_session session;        /* with a plug-in, only its phase and next_out are used */
    armed_slot slots[ARMED_SLOTS];
};

static inline venue_output *ring_at(const command_ring *self, uint32_t index)
{
    uint32_t slot = self->head + index;
    return &self->items[slot < self->capacity ? slot : slot - self->capacity];
}

/* There must be room. */
static inline venue_output *ring_push(command_ring *self)
{
    return ring_at(self, self->count++);
}

/* Drops the first `count` entries, and the holes behind them. */
void ring_drop(command_ring *self, uint32_t count);

static inline uint64_t command_id(const venue_command *command)
{
    return command->kind == VENUE_CANCEL ? command->cancel_id : command->order_id;
}

static inline venue_question *question_at(const venue_machine *self, uint32_t index)
{
    return (venue_question *)ring_at(&self->rings[RING_QUESTIONS], index);
}

static inline rules_id venue_rules(const venue_machine *self)
{
    return self->hooks.books ? self->hooks.books->rules(self->hooks.context) : RULES_NEWEST;
}

static inline bool venue_is_plugin(const venue_machine *self)
{
    return self->settings.protocol == VENUE_PLUGIN;
}

/* The index of the first entry in flight whose number is at least `seq`. */
uint32_t venue_find_seq(const venue_machine *self, uint32_t seq);
/* The trading time from which the pace allows another message. */
int64_t venue_pace_free_ns(const venue_machine *self);

void venue_alarm(venue_machine *self, const char *format, ...) PRINTF_LIKE(2, 3) __attribute__((cold));
order_name venue_name_order(const venue_machine *self, uint64_t order_id);
/* An alarm after which the books may differ from the exchange's. */
void venue_raise_doubt(venue_machine *self, const char *format, ...) PRINTF_LIKE(2, 3) __attribute__((cold));
void venue_tell(venue_machine *self, venue_report_kind kind, uint64_t order_id);
void venue_hang_up(venue_machine *self);
bool venue_is_too_old(const venue_machine *self, const venue_command *order);
void venue_count_pace(venue_machine *self);
/* The venue has answered the command with this id, and so has all before it. Returns its order's id, if known, or 0. */
uint64_t venue_note_arrival(venue_machine *self, uint64_t id);
/* The venue has the first `count` entries in flight, but has not answered them. */
void venue_pass_in_flight(venue_machine *self, uint32_t count);
/* Takes back an entry in flight that provably never arrived: an order expires, and a cancel waits for another turn. */
void venue_take_back(venue_machine *self, venue_output *entry, bool drop_cancel);

void venue_leap(venue_machine *self);

/* Sends it at the next venue_advance. */
void venue_queue_cancel(venue_machine *self, const venue_command *command);

/* armed.c: but for the first, each only while `arms.used` is not 0. */
bool arms_hold(const venue_machine *self, uint64_t order_id);
/* Keeps a cancel until its order is known to have left. Returns false if that is known already. */
bool arms_keep_cancel(venue_machine *self, const venue_command *cancel);
/* Before a report on the order, or the answer that the exchange does not know it, is acted on. */
void arms_hear(venue_machine *self, uint64_t order_id, bool is_known);
/* Takes away the grants that have expired, and lets go of orders that the books have ended. */
void arms_advance(venue_machine *self);
void arms_lose_connection(venue_machine *self);
/* Adds a question about each order that is in doubt. */
void arms_question(venue_machine *self);

/* logon.c */
/* Each is called as that happens. The first returns false if no Logon may go. */
bool venue_logon_begins(venue_machine *self);
void venue_logon_fails(venue_machine *self);
void venue_logon_succeeds(venue_machine *self);
void venue_logon_is_refused(venue_machine *self, const char *text);
void venue_back_off_refused(venue_machine *self, const char *why);
void venue_stop_session(venue_machine *self, venue_stop stop, const char *why);
void venue_note_gap(venue_machine *self);
/* A reset is coming, which mends a session that has stopped over its numbers. */
void venue_expect_reset(venue_machine *self);
/* The numbers of all that was sent mean nothing any more. */
void venue_forget_sent(venue_machine *self);

/* questions.c */
typedef struct {
    uint64_t id; /* the order's; from a plug-in, the command's */
    bool is_known, has_lots, may_be_unasked;
    bool is_resting, is_over; /* neither, if it is pending or the answer does not say */
    int32_t lots;
} venue_answer;

void questions_add_unanswered(venue_machine *self, const venue_output *sent);
void questions_add_fired(venue_machine *self, const venue_command *order, uint32_t seq);
void questions_add_unconfirmed(venue_machine *self, const venue_command *order);
/* Ends the question about a command, if it is among the first `within`. Returns its order's id, or 0. */
uint64_t questions_drop(venue_machine *self, uint64_t id, uint32_t within);
/* After a cancellation, a refused cancel or what the exchange calls an order's last fill has been booked. */
void questions_follow_report(venue_machine *self, const venue_report *report, bool is_denied);
/* A message about this order could not be acted on. */
void questions_add_order(venue_machine *self, uint64_t order_id);
void questions_take_answer(venue_machine *self, const venue_answer *answer);
int64_t questions_due_ns(const venue_machine *self);
void questions_advance(venue_machine *self);
void questions_end_day(venue_machine *self);

void venue_fix_init(venue_machine *self);
void venue_fix_probe(venue_machine *self);

void venue_plugin_connected(venue_machine *self);
void venue_plugin_name_order(venue_machine *self, uint64_t order_id, int64_t wall_ns);
void venue_plugin_receive(venue_machine *self, const void *data, size_t size);
