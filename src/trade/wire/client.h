/*
 * Frames between a strategy and its partition's core. The front answers the login itself, and passes the rest on.
 * The link is named after the account (msg/named.h), so its handshake has already proved the secret, both ways.
 *
 *     strategy              front                 core
 *     LOGIN         ->
 *                   <-      WELCOME or REFUSED
 *                   <-      CORE_READY                          whenever that changes; `detail` 0 is "not now"
 *     ATTACH        ------------------------->
 *                   <-------------------------    ATTACHED      the strategy sends again what the log lacks
 *     ORDER, CANCEL, QUERY ------------------>                  `number` counts the account's requests
 *                   <-------------------------    REPORT
 *                   <------------------------>    DETACH        from the front, or from the core with a reason
 *
 * An ORDER whose `number` is REHEARSAL warms the links and the code on its way, and has no other effect.
 *
 * Between front and core, `key` is the front's route to the strategy. In a request it is the account's index, and
 * `detail` is the low half of the route. The front sets both, whatever the strategy wrote.
 */
#pragma once

#include "trade/schema/records.h"
#include "trade/wire/frame.h"

/* The `detail` of REFUSED, and of a DETACH from the core. */
typedef enum {
    REFUSAL_PROTOCOL = 2,
    REFUSAL_UNKNOWN,   /* the front knows the account, and the core does not */
    REFUSAL_REPLACED,  /* by a later login */
    REFUSAL_BEHIND,    /* not final: attach again */
    REFUSAL_FULL,      /* the front has all the strategies that it takes */
    REFUSAL_RECOVERED, /* the session is from before the partition lost its last records */
    REFUSAL_SECRET,    /* the one that was proved is no longer in force, or the account is closed */
} refusal;

/* `number` is the last report that the strategy has. */
typedef struct {
    frame_head head;
    char account[ACCOUNT_ID_SIZE];
    uint64_t session;     /* random, and the same for as long as the strategy runs */
    uint32_t attempt;     /* rises, so that one which a paused front delivers late is ignored */
    uint32_t is_new;      /* this session has never been attached: it replaces the account's last one */
    uint64_t secret_mark; /* of the secret that was proved to the front, which fills it in */
} attach_frame;
ASSERT_SIZE(attach_frame, 56);

/* `number` is the account's last request that is committed. */
typedef struct {
    frame_head head;
    uint64_t last_report; /* those after it follow */
    uint32_t account, partition, attempt, reserved;
} attached_frame;
ASSERT_SIZE(attached_frame, 40);

/* With the ring's own header, an order fills one cache line. */
typedef struct {
    frame_head head;
    int64_t wall_ns; /* when the strategy made it, to a few milliseconds */
    union {
        order_request order;
        cancel_request cancel;
        record_query query;
    };
} request_frame;
ASSERT_SIZE(request_frame, 56);

typedef struct {
    frame_head head;
    tw_report report;
} report_frame;
ASSERT_SIZE(report_frame, 224);
