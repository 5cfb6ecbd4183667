/* The inside of the simulator. Requests flow from connections.c to requests.c to matching.c, and back by reports.c. */
#pragma once

#include "base/error.h"
#include "base/random.h"
#include "trade/agent/fix_stream.h"
#include "trade/fix/session.h"
#include "trade/roles/exchange/exchange.h"
#include "trade/roles/exchange/store.h"

/* An ExecutionReport or an OrderCancelReject, with all that is needed to encode it again. */
typedef struct {
    fix_stamp stamp;
    size_t order; /* or HASH_ABSENT */
    char client_id[EXCHANGE_ID_SIZE], original_id[EXCHANGE_ID_SIZE];
    char trade_id[TW_TRADE_ID_SIZE];
    const char *text;        /* a literal, or NULL */
    uint64_t number;         /* ExecID */
    uint64_t status_request; /* the OrdStatusReqID that this answers, or 0 */
    int64_t price, average_price;
    int32_t lots, filled_lots;
    char event, status;
    uint8_t reason;
} simulator_report;

/* A held order, or a cancel. */
typedef struct {
    size_t order; /* or HASH_ABSENT, in a cancel for an order that never came */
    bool is_cancel;
    char client_id[EXCHANGE_ID_SIZE], original_id[EXCHANGE_ID_SIZE];
} simulator_request;

typedef LIST_OF(simulator_report) report_list;
typedef LIST_OF(size_t) order_list;

typedef struct simulator_connection simulator_connection;

typedef struct {
    exchange_simulator *owner;
    simulator_connection *connection; /* or NULL */
    uint16_t partition;
    uint8_t exchange;
    exchange_counters counters;
    random_source random;
    LIST_OF(simulator_request) held;
    report_list late, ready, sent;
    struct {
        size_t sent; /* how many of `sent` are in the file */
        bool sent_shrank;
        uint32_t next_in, next_out;
    } kept;
    fix_writer writer;
    fix_session fix;
} simulator_session;

struct simulator_connection {
    simulator_session *session; /* NULL before the logon */
    bool ended;
    int64_t opened_ns;
    fix_stream stream;
};

/* One side of a quote. The market never saw our orders, so what they took stays taken while its price stands. */
typedef struct {
    int64_t price;
    int64_t lots, taken;
} quoted_side;

typedef struct {
    instrument terms;
    order_list resting[2]; /* bids, then offers; each with its best last */
    quoted_side quoted[2];
    tw_level levels[1 + TW_DEEPER_LEVELS]; /* of the last tick */
    int64_t upper_limit, lower_limit, volume;
} order_book;

/* What the simulator keeps about an order beside its public record. */
typedef struct {
    size_t book;    /* or HASH_ABSENT */
    double value;   /* of its fills, for AvgPx alone */
    int64_t ahead;  /* the market's lots that are before it in the queue */
    bool malformed; /* it has no price or quantity that can be read exactly */
} order_detail;

struct exchange_simulator {
    exchange_options options; /* with no pointer */
    char *password;
    int64_t now_ns, sweep_ns, late_ns;
    int listener, epoll;
    uint16_t port;
    simulator_session *sessions;
    order_book *books;
    LIST_OF(simulator_connection *) connections;
    LIST_OF(exchange_order) orders;
    LIST_OF(order_detail) details;
    LIST_OF(exchange_fill) fills;
    size_t forgotten;                           /* orders; an order's number is its index plus this */
    size_t yesterdays_orders, yesterdays_fills; /* at the start of their lists */
    uint64_t yesterdays_last_report;
    bool is_full; /* today */
    hash_map by_symbol;
    store_recent by_client_id, by_cancel_id, by_request; /* the first gives orders' numbers */
    uint64_t duplicates, reports, trades[EXCHANGE_COUNT];
    uint32_t trading_day;
    struct {
        char *path; /* NULL if nothing is kept */
        int fd;
        size_t orders;      /* how many are in the file */
        order_list changed; /* those that have moved up their queues since */
        LIST_OF(char) batch;
        saved_error fault;
    } kept;
    fix_message logon;
};

extern const fix_dictionary simulator_dictionary;

int connections_listen(exchange_simulator *self, const char *text);
void connections_close(exchange_simulator *self);
bool connections_read(exchange_simulator *self);
/* Writes what waits, and frees the connections that have ended. */
void connections_write(exchange_simulator *self);
bool connections_have_output(const exchange_simulator *self);
void connections_sweep(exchange_simulator *self);
fix_hooks connections_hooks(simulator_session *session);
/* Room for one message, whose size then goes to `stream.output_end`. NULL if the session has no connection. */
char *connection_claim(simulator_session *session);

/* The session's `deliver` hook. */
bool requests_take(void *context, const fix_message *message);
void requests_run_held(simulator_session *session);

void matching_add(exchange_simulator *self, size_t index);
void matching_cancel(exchange_simulator *self, size_t index, const char *cancel_id);
void matching_quote(exchange_simulator *self, order_book *book, const tw_tick *tick);
/* Puts an order that was resting back in its book, behind those that are there. */
void matching_restore(exchange_simulator *self, size_t index);
void matching_end_day(exchange_simulator *self, order_book *book);

/* An ExecutionReport that shows the order as it stands. */
simulator_report report_about(const exchange_simulator *self, size_t index, char event);
/* Makes the report ready, or by the seed late, doubled or out of turn. */
void report_add(simulator_session *session, simulator_report report);
/* Sends it at once, uncounted, and never again. */
void report_send_once(simulator_session *session, simulator_report report);
void reports_stop_being_late(exchange_simulator *self);
void reports_send_ready(simulator_session *session);
/* Drops yesterday's reports, and any about the first `orders` orders. A resend gap-fills what is gone. */
void reports_forget(simulator_session *session, size_t orders);
/* The session's `resend` hook. */
void reports_resend(void *context, uint32_t first, uint32_t last);

/* keep.c: the file. The last two do nothing if there is none, and a failure stays in `kept.fault`. */
int keep_open(exchange_simulator *self, const char *path);
int keep_load(exchange_simulator *self, const char *path);
void keep_close(exchange_simulator *self);
void keep_changes(exchange_simulator *self);
void keep_afresh(exchange_simulator *self);

static inline bool order_is_resting(const exchange_order *order)
{
    return order->state == TW_QUEUED || order->state == TW_PART_FILLED;
}
