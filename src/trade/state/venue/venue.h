/*
 * The venue machine: one partition's session with one exchange, as a pure function of the log.
 *
 * It makes no system call, reads no clock and allocates only when it is opened or reconfigured. A callback must not
 * call the machine that called it, except for the functions that take it as const, and for venue_submit
 * with the cancels that a bust or a correction causes.
 */
#pragma once

#include "trade/schema/partition_records.h"

/* The two clocks of a log record. Ages and pacing follow trading time, and all else follows the wall. */
typedef struct {
    int64_t wall_ns, trading_ns;
} venue_clocks;

/* What the machine may ask of the books that it trades for. */
typedef struct {
    rules_id (*rules)(void *context);
    bool (*look_up)(void *context, uint64_t order_id, order_standing *out);
    /* Whether a late answer is no cause for a question, as in a replay, which must not depend on the wall clock. */
    bool (*is_patient)(void *context);
    /* Just before a report on the order: the exchange's own id for it, and its text. Either may be empty. */
    void (*hear)(void *context, uint64_t order_id, const char *id, size_t id_size, const char *text, size_t text_size);
    /* The id that `hear` gave, or nothing. */
    void (*recall_id)(void *context, uint64_t order_id, char out[TW_VENUE_ID_SIZE]);
    /* The counter of the last id that the log has, or that it had as a recovery began. Returns whether one is on. */
    bool (*last_counter)(void *context, uint64_t *out);

    /* These are only for books that arm orders, and are as in the counter. `succeed` may call venue_grant. */
    bool (*fire)(void *context, uint64_t order_id);
    void (*lapse)(void *context, uint64_t order_id, unsigned reason);
    unsigned (*bar)(void *context, uint64_t order_id);
    void (*succeed)(void *context, const armed_successor *next, bool may_arm);
} venue_books;

/* The pointers that a callback gets are valid until it returns. */
typedef struct {
    void *context;
    void (*output)(void *context, const venue_output *output);
    void (*report)(void *context, const venue_execution *execution);
    /* `is_doubt`: the books may now differ from the exchange's. */
    void (*alarm)(void *context, const char *sentence, bool is_doubt);
    const venue_books *books; /* With NULL it follows the newest rules, and asks about no order of its own accord. */
} venue_hooks;

typedef struct {
    uint64_t sent;     /* orders and cancels sent, each counted once, less those that proved never to have arrived */
    uint64_t received; /* application messages taken in sequence */
    uint64_t waiting;  /* orders and cancels not sent yet */
} venue_counters;

typedef struct venue_machine venue_machine;

/* FIX.4.4 with no pacing, from "TW<partition>" to the exchange's name ("SHFE"). */
venue_settings venue_settings_default(uint16_t partition, uint8_t exchange);
int venue_settings_check(const venue_settings *settings);
fix_identity venue_identity(const venue_settings *settings);

int venue_open(const venue_settings *settings, const venue_hooks *hooks, venue_machine **out);
void venue_close(venue_machine *self);

/* Whether the exchange would see one session under both. */
bool venue_is_same_session(const venue_settings *a, const venue_settings *b);
/*
 * Replaces the machine with one that has these settings, and goes on where it was. Another session starts afresh, so no
 * order may be working. That, or another heartbeat, ends the connection. After a failure nothing has changed.
 */
int venue_reconfigure(venue_machine **self, const venue_settings *settings, venue_clocks now);
/* The clocks have stepped by this much: moves every moment that is remembered, so that no duration changes. */
void venue_shift_time(venue_machine *self, venue_clocks step);

/* From when on the wall it will log on: later after refusals, and INT64_MAX once it has stopped. */
int64_t venue_connect_at(const venue_machine *self);
/* A new connection ends the one before it, if that was still open. One that comes too soon is hung up. */
void venue_connected(venue_machine *self, venue_clocks now);
/* Harmless if it is down already, as it is from the moment that it gives VENUE_HANG_UP. */
void venue_disconnected(venue_machine *self);
/* One message, as the driver's poll gave it. Any bytes are safe. */
void venue_receive(venue_machine *self, const void *data, size_t size, venue_clocks now);

/*
 * Sends the command, or queues it. The ids of new orders must rise. It never calls `report`, so the core may call it
 * from the middle of a change. Returns true if it has an answer ready (a cancel caught its order in the queue, or there
 * was no room): call venue_advance once the core has finished with this record.
 * A rehearsal goes to `output` if a real one would, and changes nothing.
 */
bool venue_submit(venue_machine *self, const venue_command *command, venue_clocks now);

/* A timer fired, or trading time moved on. Cheap and harmless when nothing is due. */
void venue_advance(venue_machine *self, venue_clocks now);
/* venue_advance has work once either clock reaches its value here. INT64_MAX is never. */
venue_clocks venue_next_due(const venue_machine *self);

/* Call it as the core begins to settle. Waiting orders get VENUE_EXPIRED, and nothing of the old day is sent again. */
void venue_roll_day(venue_machine *self, venue_clocks now);

/*
 * The log has lost its tail. Ends the connection, and forgets every command that waits or is in flight, since none may
 * be sent again: the caller asks about each order instead. The next Logon leaps over the numbers that were lost.
 */
void venue_recover(venue_machine *self);
/* Logged on, with no message of the exchange's known to be missing. */
bool venue_is_caught_up(const venue_machine *self);
/* While logged on. The answer is a report of kind VENUE_STATUS or VENUE_NOT_FOUND, after any news that it brings. */
void venue_ask(venue_machine *self, const venue_command *order, venue_clocks now);
/* Starts a round trip behind all that was sent. A gap fill or a disconnect ends it too. */
void venue_confirm(venue_machine *self, venue_clocks now);
bool venue_is_confirmed(const venue_machine *self);
/* Adds the caller's own moment to venue_next_due, until it is replaced. 0 is none. */
void venue_wake_at(venue_machine *self, int64_t wall_ns);
/* Since the last call: reports that could not be read, and ranges of messages that the exchange gave up. */
uint32_t venue_take_losses(venue_machine *self);
/* Inside `report`, for the exchange's news: the order's terms, but for its id, if the message repeats them all. */
bool venue_read_terms(const venue_machine *self, venue_command *out);
/* In the same place: whether it has the codes that tell a close of today's lots from one of yesterday's. */
bool venue_report_has_codes(const venue_machine *self);

/* Rescuing a session, and orders of unknown fate. None of this happens under RULES_0_1. */

typedef enum { STOP_NONE, STOP_THEIRS_LOW, STOP_OURS_LOW, STOP_PASSWORD } venue_stop;

typedef struct {
    venue_stop stop;
    bool is_refused; /* its last Logon was */
    const char *why; /* of either */
    uint32_t next_in, next_out;
    int64_t gap_ns;   /* since when message `next_in` has held up later ones, or 0 */
    uint32_t rescues; /* how often an operator has had it try again */
} venue_session;

venue_session venue_get_session(const venue_machine *self);
/* Lets it try again at once. Changing a number ends the connection, and nothing in flight is ever sent again. */
int venue_rescue(venue_machine *self, const record_venue_session *record, venue_clocks now);

/* Each is true once: when working orders' cancels have been dropped, and when every working order is to be questioned.
 */
bool venue_take_lost_cancels(venue_machine *self);
bool venue_take_all_in_doubt(venue_machine *self);
void venue_doubt_all(venue_machine *self);
/* The books could not take a report about this order. A callback may call it. */
void venue_doubt_order(venue_machine *self, uint64_t order_id, venue_clocks now);
/* The books have ended orders whose last reports may be still to come. A reset would lose those, and nobody would ask.
 */
void venue_note_unseen_end(venue_machine *self);
/* The lowest id of an order that waits or is in flight, or UINT64_MAX. Those are watched already. */
uint64_t venue_first_pending(const venue_machine *self);
/* Has the exchange asked about this order until its answer agrees with the books. */
void venue_question_order(venue_machine *self, const venue_command *order, venue_clocks now);

typedef enum {
    DOUBT_NONE,
    DOUBT_ASKING, /* messages may have been lost, and the answer has yet to come */
    DOUBT_SILENCE,
    DOUBT_DENIED, /* the exchange took the order, and now does not know it */
    DOUBT_LOTS,   /* it has counted other lots than the books */
} doubt_kind;

typedef struct {
    doubt_kind kind;
    order_standing order;
    int32_t their_lots;
    bool may_be_working; /* at the exchange, by its own word */
} venue_doubt;

/* Start with *cursor = 0, and call until false. */
bool venue_next_doubt(const venue_machine *self, uint32_t *cursor, venue_doubt *out);
/* Stops asking about those that are past DOUBT_ASKING. */
void venue_drop_doubts(venue_machine *self);

/* Armed orders. The first four are as in core_triggers, and call nothing but `output`. */

unsigned venue_find_grant_bar(const venue_machine *self, venue_clocks now, int64_t *wanted, int64_t *allowed);
void venue_grant(venue_machine *self, const venue_command *order, const tw_condition *when);
bool venue_revoke(venue_machine *self, uint64_t order_id, const armed_successor *next);
const tagged_order *venue_forestall(venue_machine *self, uint32_t account, uint64_t request);
/* Takes away each grant that the books now bar, or with a reason all of them. */
void venue_review_grants(venue_machine *self, unsigned reason);
/* Any bytes are safe. */
void venue_take_armed_news(venue_machine *self, const armed_news *news, venue_clocks now);

typedef struct {
    uint32_t live;     /* may fire now */
    uint32_t in_doubt; /* are being revoked, or only the exchange can say whether it has them */
    uint64_t granted, fired;
    uint32_t cycles_max;
} venue_arms;

venue_arms venue_count_arms(const venue_machine *self);

bool venue_logged_on(const venue_machine *self);
/* For a new order. Cancels always fit. */
bool venue_has_room(const venue_machine *self);
venue_counters venue_count(const venue_machine *self);
const venue_settings *venue_settings_of(const venue_machine *self);

/* Snapshots. Equal histories give equal bytes, which begin with a version and hold the settings. */
size_t venue_save_size(const venue_machine *self);
void venue_save(const venue_machine *self, void *out);
/* Opens a machine from exactly the bytes that venue_save wrote. */
int venue_load(const void *data, size_t size, const venue_hooks *hooks, venue_machine **out);
