/*
 * The plug-in interface, through which a broker adds an exchange's own library. A plug-in is a shared object that
 * defines `tw_venue_entry`. It links nothing of Tickwire's, and needs to keep nothing on disk.
 *
 * The gateway calls a plug-in from one thread. Apart from `open` and `close`, those calls should return at once.
 * The plug-in may call the gateway from any thread at any time, also from inside such a call, until `close` returns.
 * A later version may add fields at the end of a struct: each side reads only what the other's version has.
 */
#ifndef TICKWIRE_VENUE_H
#define TICKWIRE_VENUE_H

#include <stddef.h>
#include <stdint.h>

#include <tickwire/trader.h>

#ifdef __cplusplus
extern "C" {
#endif

#define TW_VENUE_VERSION 2

enum tw_venue_request_kind {
    TW_VENUE_NEW = 1,
    TW_VENUE_CANCEL,
    /*
     * The fate of the request with this `id` is unknown: it was in flight when a connection ended, or has had no report
     * for seconds. Answer TW_VENUE_ARRIVED or TW_VENUE_MISSING. A plug-in that has `join` may also say nothing: the
     * order then stays frozen, and is asked about again.
     */
    TW_VENUE_QUERY,
};

/* A cancel and a query repeat the order's terms. Requests must reach the exchange in the order given. */
typedef struct tw_venue_request {
    uint64_t id;       /* of this order or cancel; it never repeats within a partition */
    uint64_t order_id; /* in a new order, the same as `id` */
    uint64_t request;  /* the strategy's own number for it, or 0 */
    int64_t price;     /* in TW_PRICE_SCALE */
    char symbol[TW_SYMBOL_SIZE];
    char account[24];
    int32_t lots;
    uint8_t kind, side, offset, flags;
    char venue_order_id[TW_VENUE_ID_SIZE]; /* in a query to a plug-in that has `join`: what the log has, if any */
} tw_venue_request;

enum tw_venue_report_kind {
    TW_VENUE_ACK = 1,
    TW_VENUE_FILL,
    TW_VENUE_CANCELLED,
    TW_VENUE_REJECTED,
    TW_VENUE_CANCEL_REJECTED,
    TW_VENUE_ARRIVED,    /* the exchange has request `id`, and there is no more to say */
    TW_VENUE_MISSING,    /* the exchange never received request `id`, and now never will */
    TW_VENUE_BUST,       /* the order's trade with this `trade_id` is undone */
    TW_VENUE_CORRECTION, /* that trade's lots and price are now these */
    TW_VENUE_ALARM,      /* the books may be wrong, as the details' text explains; an operator must acknowledge it */
};

/* Reports may repeat and come in any order. Every request needs at least one that carries its `id`. */
typedef struct tw_venue_report {
    uint64_t position; /* rises along the exchange's flow of reports; 0 for one that is no part of that flow */
    uint64_t id;       /* the request that this answers, or 0 */
    uint64_t order_id;
    int64_t price; /* of the fill */
    int32_t lots;  /* of the fill; in TW_VENUE_CANCELLED, all that have traded */
    uint32_t kind;
    char trade_id[TW_TRADE_ID_SIZE];
} tw_venue_report;

/* What a report may add. Any pointer may be NULL, and none is kept. */
typedef struct tw_venue_details {
    const char *venue_order_id;    /* the exchange's own id for the order */
    const char *text;              /* why it refused. Strategies get the first 79 bytes. */
    const tw_venue_request *terms; /* the order's, with which a recovery adopts one that the log has lost */
    /* In TW_VENUE_ARRIVED: the order's tw_order_state, and then the report's `lots` are all that have traded. Or 0. */
    uint32_t state;
} tw_venue_details;

/* An id's low bits count a partition's orders and cancels. The bits above them change at a failover. */
enum { TW_VENUE_COUNTER_BITS = 40 };

/* What the log knows as a connection begins. */
typedef struct tw_venue_log {
    uint64_t position;      /* the highest that a report has had */
    uint64_t identity;      /* of this session in this log. A new log uses the same ids again, and has another. */
    uint64_t last_counter;  /* an order of this session whose counter is higher has been lost from the log */
    int64_t order_age_ns;   /* an order that the plug-in has held up for this long must not leave; 0 is no limit */
    uint32_t is_recovering; /* `up` must wait until all such lost orders have been reported, with their terms */
} tw_venue_log;

/* It stays valid until `close` returns. No text is NULL. Calls that name an ended connection are ignored. */
typedef struct tw_venue_gateway {
    uint32_t version;
    uint32_t partition;
    const char *exchange, *address, *sender, *target, *username, *password, *options;

    /* Logged in, and ready for requests. */
    void (*up)(const struct tw_venue_gateway *gateway, uint64_t connection);
    /* The connection ended, or could not be made. The gateway will call `disconnect`, and later `connect`. */
    void (*down)(const struct tw_venue_gateway *gateway, uint64_t connection, const char *why);
    void (*report)(const struct tw_venue_gateway *gateway, uint64_t connection, const tw_venue_report *report);

    /* From version 2. */
    const char *library, *logins; /* the paths that those keys of the [venue] give */
    void (*report_details)(const struct tw_venue_gateway *gateway, uint64_t connection, const tw_venue_report *report,
                           const tw_venue_details *details);
    /* As `down`, for a login that was refused. `admin status` shows why, and the next tries come more slowly. */
    void (*refused)(const struct tw_venue_gateway *gateway, uint64_t connection, const char *why);
} tw_venue_gateway;

typedef struct tw_venue_plugin {
    uint32_t version; /* TW_VENUE_VERSION */
    /* Returns the `self` of the other calls, or NULL with a sentence in `error`. There is one for each session. */
    void *(*open)(const tw_venue_gateway *gateway, char *error, size_t error_size);
    /* Ends the plug-in's threads. */
    void (*close)(void *self);
    /* Starts to log in. The plug-in must then give every report after `position`, and may give earlier ones too. */
    void (*connect)(void *self, uint64_t connection, uint64_t position);
    /* Follows each `connect` once. Requests that have not left must now never leave. */
    void (*disconnect)(void *self);
    /* Only after `up`. If the request cannot be sent, report it rejected, or call `down`. */
    void (*send)(void *self, const tw_venue_request *request);
    /*
     * From version 2, in place of `connect`: for a library that cannot resume at a position, or cannot prove that an
     * order is missing. After `up` the gateway repeats the unanswered cancels under new ids, and sends a query for
     * every order that may still trade. The plug-in then gives all the reports on that order again, before its answer.
     */
    void (*join)(void *self, uint64_t connection, const tw_venue_log *log);
} tw_venue_plugin;

__attribute__((visibility("default"))) extern const tw_venue_plugin tw_venue_entry;

#ifdef __cplusplus
}
#endif
#endif
