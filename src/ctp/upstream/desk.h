/*
 * The inside of the CTP venue plug-in. The gateway opens a session for each exchange, and they share one desk, which
 * has a seat for each login at the broker. A seat's own thread keeps it logged in, and the desk's thread minds the
 * time. Orders leave on the gateway's thread, and reports on the library's.
 *
 * All of it is under the desk's lock, which is never held across a call of the library.
 */
#pragma once

#include "base/hash_map.h"
#include "ctp/upstream/book.h"
#include "ctp/upstream/line.h"

enum { CTP_SESSIONS_MAX = 8, CTP_QUEUE_SIZE = 1 << 13, CTP_WHY_SIZE = 248 };

typedef struct ctp_desk ctp_desk;

typedef struct {
    ctp_desk *desk;
    const tw_venue_gateway *gateway;
    uint64_t connection; /* 0 once it has ended */
    uint64_t serial;     /* names that connection among all the desk's */
    tw_venue_log log;
    bool is_up;
    int64_t since_ns;             /* of `join`, and then of `up` */
    size_t swept[CTP_LOGINS_MAX]; /* the trades of each seat that have been looked at */
    uint32_t outside_trades;
} ctp_session;

/* A request that the flow control holds up. */
typedef struct {
    ctp_book_order *order;
    uint64_t serial;
    int64_t expires_ns;
    bool is_cancel;
} ctp_turn;

typedef enum { SEAT_TRYING, SEAT_READY, SEAT_UNREACHABLE, SEAT_REFUSED } ctp_seat_state;

typedef struct {
    ctp_line line; /* first, since a callback is given this */
    ctp_desk *desk;
    ctp_login login;
    pthread_t thread;
    bool has_thread;

    ctp_seat_state state;
    char why[CTP_WHY_SIZE];
    bool must_hang_up, must_refresh;
    bool is_barred, has_told_barred, has_told_overflow; /* barred: its password is not sent until the file changes */
    uint32_t trading_day;
    int front_id, session_id, last_action_ref;
    uint64_t last_ref;
    ctp_book book;

    bool is_sending; /* a thread is in the library with a request of the queue */
    int64_t paused_until_ns;
    uint32_t queue_head, queue_count;
    ctp_turn queue[CTP_QUEUE_SIZE];
    ctp_book_order *actions[CTP_QUEUE_SIZE]; /* by OrderActionRef */
} ctp_seat;

struct ctp_desk {
    ctp_desk *next;
    uint32_t partition;
    char *address, *library_path, *logins_path;
    ctp_library library;
    ctp_seat *seats;
    size_t seat_count;
    hash_map accounts; /* to seat * CTP_LOGIN_ACCOUNTS_MAX + the account's place in its login */
    pthread_t thread;
    bool has_thread;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    bool is_closing;
    int64_t wanted_until_ns; /* A standby gateway gives its logins back, since the broker counts them. */
    uint64_t last_serial;
    ctp_session *sessions[CTP_SESSIONS_MAX];
};

#define FOR_EACH_LOGIN(seat, desk)                                                                                     \
    for (ctp_seat * (seat) = (desk)->seats; (seat) < (desk)->seats + (desk)->seat_count; (seat)++)

/* venue.c: tells each session what the seats' states now mean for it. */
void ctp_desk_review(ctp_desk *self);
/* The session that is up on that connection, or NULL. */
ctp_session *ctp_desk_session(const ctp_desk *self, uint64_t serial);

/* seat.c */
int ctp_seat_open(ctp_seat *self, ctp_desk *desk, const ctp_login *login);
/* Its thread. */
void *ctp_seat_keep(void *seat);

/* requests.c. The first two may let go of the lock meanwhile. */
void ctp_session_request(ctp_session *self, const tw_venue_request *request);
void ctp_seat_pump(ctp_seat *self);
/* Queues the order's cancel, once the order can be named. */
void ctp_seat_queue_cancel(ctp_seat *self, ctp_book_order *order);
void ctp_seat_take_cancel_refusal(ctp_seat *self, int action_ref, const ctp_failure *failure);

/* reports.c */
/* Reports what is new about the order, if a connection follows it. */
void ctp_seat_tell(ctp_seat *self, ctp_book_order *order);
/* From now on this connection follows the order, and has been told nothing of it. */
void ctp_session_follow(const ctp_session *self, ctp_book_order *order, uint64_t id);
void ctp_session_report(const ctp_session *self, const tw_venue_report *report, const tw_venue_details *details);
void ctp_seat_refuse_cancel(ctp_seat *self, ctp_book_order *order, const char *why);
/* Just before `up`. */
void ctp_session_tell_lost_orders(ctp_session *self);
/* Raises alarms for trades that came before `before_ns` and that no order of the log accounts for. */
void ctp_session_sweep(ctp_session *self, int64_t before_ns);
