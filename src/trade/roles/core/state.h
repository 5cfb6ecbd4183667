/*
 * The inside of the core role: the bus member, the partition's state, and the links to the roles around them.
 * All that is here and not in the partition is forgotten when this core stops being the primary.
 */
#pragma once

#include "base/warm_code.h"
#include "bus/bus.h"
#include "trade/agent/agent.h"
#include "trade/history/service.h"
#include "trade/roles/core/operators.h"
#include "trade/roles/core/report_log.h"
#include "trade/roles/core/risk_watch.h"
#include "trade/roles/core/setup.h"
#include "trade/wire/admin.h"
#include "trade/wire/channel.h"
#include "trade/wire/client.h"
#include "trade/wire/outbox.h"
#include "trade/wire/peer.h"

enum { SERVER_PEERS_MAX = 256, SERVER_ACCOUNTS_MAX = BUS_PRODUCERS_MAX - PRODUCER_ACCOUNTS };

/* What a frame's handler returns. Any other negative value ends the peer's link. */
enum { FRAME_TAKEN = 0, FRAME_LATER = -EAGAIN };

/* Sums over the accounts, while they are being added up. */
typedef struct {
    core_status counter;
    uint32_t next; /* account; 0 begins anew */
    uint32_t strategies;
} account_tally;

typedef struct {
    channel channel;
    peer_kind kind;
    bool is_near;       /* in this process */
    bool holds_message; /* the log had no room for it */
    tw_msg message;
    bool has_strategies;    /* of a front */
    uint32_t awake_epoch;   /* in which it was last told AWAKE, if that stands; or 0 */
    bool has_told_state;    /* of a gateway: it has sent VENUE_STATE to this primary */
    uint64_t awaits_record; /* of an operator: the number of the record that holds its action */
    struct {
        char *members;
        size_t size, capacity;
        size_t submitted; /* bytes that are in the log */
    } act;                /* of an operator: the parts that have come */
    account_tally tally;  /* of an operator who has asked for the status */
} server_peer;

/* An operator's action that has taken effect, and is confirmed once it is on disk. */
typedef struct {
    uint64_t sequence, ticket; /* it counts while the operator awaits this record */
    int64_t since_ns;
    bool is_repeat;
    char text[ADMIN_TEXT_SIZE];
} held_answer;

/*
 * A login. The one that has no name sits at its account's index, and named ones take seats after all of those, which
 * they keep for as long as this core is the primary.
 */
typedef struct {
    server_peer *front; /* NULL unless one is attached, or its login is on its way into the log */
    report_cursor next_report;
    uint64_t session;
    int64_t ends_ns; /* when a detached session counts as disconnected, or 0 */
    int64_t skew_ns; /* how far our wall clock is taken to be ahead of the strategy's */
    uint32_t route, attempt;
    uint32_t next_seat; /* of the same account, or 0 */
    bool logging_in, is_listed;
    bool has_query;                   /* among the paged ones */
    bool is_recalling, cannot_recall; /* its next reports from the history */
    uint8_t login;                    /* its place among the account's names, or 0 */
    bool lost_place;                  /* its name may have had a place before, which has gone to another */

    /* Only of a named one. */
    uint32_t account;
    uint64_t last_submitted;         /* request */
    uint64_t last_read, logged_read; /* reports */
    char name[LOGIN_NAME_SIZE];
} server_client;

/* A question to the history, for as long as the attachment that asked it lasts. */
typedef struct {
    const server_peer *front;
    uint32_t seat, route;
    uint64_t question; /* the strategy's number for it, or 0 if it is for reports that were missed */
    int ticket;
    uint32_t sent; /* rows of the answer */
} server_recall;

/* A query whose account has many positions. It goes into the log after the pages that state most of them. */
typedef struct {
    const server_peer *front;
    uint32_t seat, route;
    uint64_t number;
    uint32_t from; /* as in record_positions */
} paged_query;

enum { QUERIES_MAX = 256, FOLLOWED_MAX = 1024 };

typedef struct {
    uint64_t priced_at; /* core_price_moves when the last round of the followed seats began */
    uint32_t to_visit, followed_count, query_count, query_turn;
    paged_query queries[QUERIES_MAX];
    uint32_t followed[FOLLOWED_MAX]; /* seats that are attached, or have been until lately */
} server_positions;

enum { NAMED_SEATS_MAX = 16384, SEATS_MAX = SERVER_ACCOUNTS_MAX + NAMED_SEATS_MAX, LISTED_SIZE = 1 << 17 };
_Static_assert(SEATS_MAX <= LISTED_SIZE, "every seat can have reports to send");

typedef struct {
    server_peer *gateway; /* that holds the connection */
    bool is_sending;      /* that gateway has had a GRANT or RESUME, so outputs may go to it */
    bool timer_is_pending;
    uint64_t generation; /* the last one granted, which the log may not have committed yet */
    outbox outputs;
    int64_t grant_at_ns, backoff_ns;
    unsigned turn;    /* so that grants go round the gateways */
    bool has_standby; /* the last grant went to a near gateway, and there is another */
    bool is_standbys_turn;
    struct {
        bool is_asked, is_answered;
        uint64_t number, outputs, inputs; /* of the question, that came before it, and that came before its answer */
    } trigger_sync;                       /* for the feed's current SYNC */
} server_venue;

typedef enum { SERVER_FOLLOWING, SERVER_SETTING_UP, SERVER_SERVING } server_stage;

typedef struct {
    agent agent;
    bus *log;
    partition_state *state;
    trace_ring *trace;
    agent *const *gateway; /* see agent_setup */
    agent_turn turn;
    server_stage stage;
    bool was_busy, may_hurry, is_replicated, is_full;
    bool gave_output; /* in this poll: a stream of orders shares its writes, and one that follows a question does not */
    uint32_t partition_index, epoch;
    uint64_t usual_age_span_ns; /* from CLOCKS_AGREE_NS in the future to the least age limit of a session */
    int64_t failure_timeout_ns, serving_since_ns;
    int64_t wall_offset_ns; /* from the monotonic clock to the wall, as the log has been told it */
    int64_t stepped_ns;     /* the sum of its steps since this process began */
    int failure;            /* ends the process */

    unsigned front_count, peer_count;
    server_peer *active[SERVER_PEERS_MAX]; /* fronts first */

    order_request last_order; /* for rehearsals */
    uint32_t last_account;
    bool forwards_rehearsal; /* a strategy's goes on to the gateway, and an idle core's own does not */
    int64_t rehearsed_ns;
    server_client *clients; /* by seat */
    uint32_t named_seats, recall_count;
    server_recall recalls[HISTORY_TICKETS];
    uint64_t told_revision;
    int64_t reads_due_ns; /* when the log is next told how far named logins have read, or 0 */
    report_log reports;
    uint32_t *listed; /* a ring of the seats that have reports to send */
    uint64_t listed_first, listed_end;
    int64_t next_session_end_ns;
    struct {
        uint32_t seat;      /* 0 unless a search for sessions that have ended is under way */
        int64_t soonest_ns; /* of those that it has passed */
    } sweep;
    server_venue venues[EXCHANGE_COUNT];

    server_peer *syncing; /* the feed, while it waits for `sync` */
    sync_frame sync;

    server_peer *acting; /* the operator whose act is on its way into the log, in parts */
    struct {
        bool are_open;
        int64_t from_ns, until_ns; /* the wall times for which that holds */
        uint64_t revision;
    } markets;
    bool has_feed;
    uint64_t problems; /* as last counted */
    int64_t next_problem_check_ns;

    uint64_t rejections[COUNTERS_REASONS];
    account_tally tally; /* for the counters */

    uint64_t alarms_logged, alarms_raised;
    uint32_t bus_alarms_logged;
    int64_t next_alarm_check_ns;
    char last_alarm[ADMIN_TEXT_SIZE];
    char failure_text[ADMIN_TEXT_SIZE];

    server_positions positions;
    tw_link *listener, *near_listener, *admin_listener;
    partition_setup setup;
    server_peer slots[SERVER_PEERS_MAX];
    held_answer held[SERVER_PEERS_MAX]; /* one for each slot */
    bool holds_answers;
    history_service *history;
    operator_roster operators;
    operator_link operator_links[SERVER_PEERS_MAX]; /* one for each slot */
    risk_watch risk;
} server;

/* FRAME_TAKEN also for a number that is repeated or too far ahead: its producer sends again from where it is told. */
KEPT_WARM static inline int server_submit(server *self, uint32_t producer, uint64_t number, unsigned type,
                                          const void *data, size_t length)
{
    int result =
        bus_submit(self->log, producer, number, (uint16_t)type, RECORD_VERSION, data, length, self->turn.wall_ns);
    if (LIKELY(result == 0) || result == BUS_DUPLICATE || result == BUS_GAP)
        return FRAME_TAKEN;
    return result == BUS_FULL || result == BUS_NOT_PRIMARY ? FRAME_LATER : result;
}

/* log.c: opens the bus member that the cluster file describes. */
int server_open_log(const agent_setup *setup, const bus_app *app, bus **out);
int server_open_history(const agent_setup *setup, history_service **out);

/* server.c: takes a strategy's rehearsal through the checks and on to the gateway. */
void server_rehearse(server *self);

/* clock.c: before anything else in a turn with chores. */
void server_follow_clock(server *self, const agent_turn *turn);
/* After a change of the clock's source or of a session's settings. */
void server_take_age_limits(server *self);
/* For an order whose age is out of the ordinary. It may learn the strategy's skew from it. */
bool server_finds_late(server *self, server_client *client, const request_frame *request) __attribute__((cold));
#define CLOCKS_AGREE_NS NS_PER_S

/* vigil.c. The first returns whether the frame was its own. */
bool vigil_take(server_peer *front, const tw_msg *message);
void vigil_chores(server *self);

/* count.c */
void server_find_problems(const server *self, problem_list *out);
/* Adds a few more accounts, and returns whether those were the last. */
bool server_tally(const server *self, account_tally *tally, bool counts_strategies);
bool server_count(agent *base, role_counters *out);

/* peers.c */
int peers_poll_fronts(server *self);
int peers_poll_others(server *self);
int peers_accept(server *self);
void peers_announce(server *self);
/* After a change of the reference data. */
void peers_tell_secrets(server *self);
void peers_drop(server *self, unsigned at);

/* clients.c */
int clients_take(server *self, server_peer *front, const tw_msg *message);
void clients_on_report(void *context, uint32_t account, const tw_report *report);
void clients_on_logout(void *context, uint32_t account);
void clients_on_login(server *self, const bus_record *record);
void clients_list_for_sending(server *self, server_client *client);
int clients_send_reports(server *self);
void clients_chores(server *self);
void clients_front_gone(server *self, const server_peer *front);
void clients_start(server *self);
void clients_stop(server *self);

/* seats.c */
/* Goes from 0 through every seat that is in use. SEATS_MAX is the end. */
uint32_t seat_from(const server *self, uint32_t seat);
#define FOR_EACH_SEAT(self, seat)                                                                                      \
    for (uint32_t seat = seat_from(self, 0); (seat) < SEATS_MAX; (seat) = seat_from(self, (seat) + 1))

static inline uint32_t seat_of(const server *self, const server_client *client)
{
    return (uint32_t)(client - self->clients);
}

static inline uint32_t account_of(const server *self, const server_client *client)
{
    return client->login ? client->account : seat_of(self, client);
}

/* The account's next one after this, or NULL. */
static inline server_client *seat_next(const server *self, const server_client *client)
{
    return client->next_seat ? &self->clients[client->next_seat] : NULL;
}

/* The seat that has this name, which is empty for the account's own; or NULL. */
server_client *seat_named(const server *self, uint32_t account, const char name[LOGIN_NAME_SIZE]);
/* One for a new name, which may have been another's that is idle; or NULL. */
server_client *seat_for_newcomer(server *self, uint32_t account);
/* For each name that the log has. */
void seats_restore(server *self);
/* The session that may send requests, or 0. */
uint64_t seat_session(const server *self, const server_client *client);
/* Submits a request, unless it is a repeat or too far ahead. `number` is the strategy's. */
int seat_submit(server *self, server_client *client, uint64_t number, unsigned type, const void *data, size_t length);
/* The last that is committed, by the strategy's number. */
uint64_t seat_last_request(const server *self, const server_client *client);
void seat_note_read(server *self, server_client *client, uint64_t last_report);
/* Once `reads_due_ns` has come. */
void seats_log_reads(server *self);

/* positions.c */
int positions_take_query(server *self, server_client *client, uint64_t number);
/* Requests go into the log in order, so call this before the next of a client that `has_query`. */
int positions_end_query(server *self, server_client *client);
/* A chore, while `query_count` is not 0. Returns whether it did anything. */
bool positions_chores(server *self);
/* From now on, and while it is attached, its account's funds are kept near the latest prices. */
void positions_follow_seat(server *self, server_client *client);
/* A step of that, while `to_visit` is not 0 or `priced_at` is behind. Returns whether more are due. */
bool positions_follow_prices(server *self);

/* recall.c */
void recall_day(server *self, const server_client *client, uint64_t question, const request_frame *request);
/* Starts to send the reports from `next_report` on, and sets `is_recalling`, unless the history is busy. */
void recall_reports(server *self, server_client *client);
/* A chore, while `recall_count` is not 0. Returns whether it sent anything. */
bool recall_chores(server *self);
void recall_stop(server *self);

/* terms.c */
void terms_answer(const server *self, const server_client *client, uint64_t first);
/* If they have changed. It comes before the reports of the change. */
void terms_announce(server *self);

/* quotes.c */
void quotes_answer(const server *self, const server_client *client, uint64_t question, const request_frame *request);
/* Takes an order that has TW_MARKET. */
int quotes_submit_order(server *self, server_client *client, const tw_msg *message);

/* gateways.c */
int gateways_take(server *self, server_peer *gateway, const tw_msg *message);
void gateways_on_output(void *context, uint8_t exchange, uint64_t generation, uint64_t number,
                        const venue_output *output);
void gateways_on_record(server *self, const bus_record *record);
int gateways_chores(server *self);
void gateways_prepare_wait(server *self, waiter *wait);
void gateways_gone(server *self, const server_peer *gateway);
void gateways_start(server *self);
void gateways_stop(server *self);

/* confirm.c */
void confirm_once_on_disk(server *self, const server_peer *admin, const char *text, bool is_repeat);
/* Returns true if it answered anyone. */
bool confirm_chores(server *self);

/* marks.c */
int marks_take(server *self, server_peer *feed, const tw_msg *message);
int marks_take_trigger_sync(server *self, const server_peer *gateway, const tw_msg *message);
int marks_answer_sync(server *self);

/* risk.c */
int risk_take(server *self, server_peer *admin, const tw_msg *message);
/* Now, on the clock that the limits follow. */
int64_t risk_time(const server *self);

/* risk_watch.c: does a little of a pass over the accounts, if one is due. Returns false while one is under way. */
bool risk_watch_step(server *self);
void risk_count(const server *self, role_counters *out);

/* reference.c */
int reference_take(const server *self, server_peer *admin, frame_head head);

/* operators.c */
int operators_listen(server *self, const agent_setup *setup, const char *url);
void operators_close(server *self);
void operators_forget(server *self, const server_peer *admin);
/* For an act it is as the files have it now, and otherwise as they had it within the last second. */
operator_role operators_role(server *self, const server_peer *admin, bool is_act);
/* -EPERM comes with a sentence, and goes into the audit. `type` is that of a VISIT_ACT's record. */
int operators_allow(server *self, const server_peer *admin, visit_kind kind, unsigned type, operator_role needed);
int operators_take_signature(server *self, const server_peer *admin, const tw_msg *message);
record_signature *operators_signature(server *self, const server_peer *admin);
void operators_note(server *self, const server_peer *admin, visit_kind kind, bool is_refused, const char *text);
int operators_note_account_login(server *self, const attach_frame *frame);
/* While visits wait for the log. */
void operators_flush_visits(server *self);

/* acts.c */
int acts_take_part(server_peer *admin, const tw_msg *message);
int acts_take(server *self, server_peer *admin, const tw_msg *message);
void acts_forget(server *self, server_peer *admin);

/* admin.c */
int admin_answer(server_peer *admin, admin_outcome outcome, const char *text);
/* For an act whose id has been carried out. */
int admin_answer_repeat(server_peer *admin, const char *text);
/* Submits an operator's record behind its signature. It is answered once it has been applied. */
int admin_submit(server *self, server_peer *admin, unsigned type, const void *data, size_t length);
int admin_take(server *self, server_peer *admin, const tw_msg *message);
void admin_on_record(server *self, const bus_record *record, int result);
void admin_stop(server *self);
