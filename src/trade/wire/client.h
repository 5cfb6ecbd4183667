/*
 * Frames between a strategy and its partition's core. The front answers the login itself, and passes the rest on.
 * The link is named after the account (msg/named.h), so its handshake has already proved the secret, both ways.
 *
 *     strategy              front                 core
 *     LOGIN         ->
 *                   <-      WELCOME or REFUSED                  the first ends with the feed's URL, if there is one
 *                   <-      CORE_READY                          whenever that changes; `detail` is a core_reach
 *     ATTACH        ------------------------->
 *                   <-------------------------    ATTACHED      the strategy sends again what the log lacks
 *     TERMS         <------------------------>    TERMS         a page of contracts, from the index in `number`
 *                   <-------------------------    REVISION      of the terms, in `number`, whenever they change
 *     ORDER, CANCEL, QUERY, QUERY_ORDERS ---->                  `number` counts the login's requests
 *     ARM, DISARM   ------------------------->                  and so it does in these
 *                   <-------------------------    REPORT
 *     DAY           <------------------------>    DAY           a page of a day_list; `number` names the question
 *     READ          ------------------------->                  a named login is done with reports up to `number`
 *                   <------------------------>    DETACH        from the front, or from the core with a reason
 *
 * An ORDER whose `number` is REHEARSAL warms the links and the code on its way, and has no other effect.
 *
 * Between front and core, `key` is the front's route to the strategy. In a request it is the login's seat, and
 * `detail` is the low half of the route. The front sets both, whatever the strategy wrote.
 */
#pragma once

#include "trade/schema/records.h"
#include "trade/wire/frame.h"

/* A near primary is in the front's own process, which saves an order a hop. */
typedef enum { REACH_NONE, REACH_FAR, REACH_NEAR } core_reach;

/* The `detail` of REFUSED, and of a DETACH from the core. */
typedef enum {
    REFUSAL_PROTOCOL = 2,
    REFUSAL_UNKNOWN,   /* the front knows the account, and the core does not */
    REFUSAL_REPLACED,  /* by a later login */
    REFUSAL_BEHIND,    /* not final: attach again */
    REFUSAL_FULL,      /* the front has all the strategies that it takes */
    REFUSAL_RECOVERED, /* the session is from before the partition lost its last records */
    REFUSAL_SECRET,    /* the one that was proved is no longer in force, or the account is closed */
    REFUSAL_NAMES,     /* the account, or the core, has all the named logins that it takes */
    REFUSAL_IN_USE,    /* not final: another program has that name */
} refusal;

/* An ATTACH's `is_new`: whether the name may be taken from a session that is attached, or is still expected back. */
typedef enum { TAKES_ANY = 1, TAKES_ENDED, TAKES_DETACHED } name_taking;

/* The lists that follow those of trader.h. The first one's rows are tw_quotes, and the second's are text. */
enum day_list { DAY_QUOTES = TW_DAY_TRADES + 1, DAY_STATEMENT };

/* `number` is the last report that the strategy has. */
typedef struct {
    frame_head head;
    char account[ACCOUNT_ID_SIZE];
    uint64_t session;     /* random, and the same for as long as the strategy runs */
    uint32_t attempt;     /* rises, so that one which a paused front delivers late is ignored */
    uint32_t is_new;      /* this session has never been attached: it replaces the account's last one */
    uint64_t secret_mark; /* of the secret that was proved to the front, which fills it in */
    char name[LOGIN_NAME_SIZE];
    char address[64]; /* of the strategy, which the front gives until the link has once been attached */
} attach_frame;
ASSERT_SIZE(attach_frame, 136);

/* `number` is the login's last request that is committed. */
typedef struct {
    frame_head head;
    uint64_t last_report; /* those after it follow */
    uint32_t account, partition, attempt, seat;
    uint64_t last_read; /* by this name, or PLACE_UNKNOWN */
    uint64_t revision;
} attached_frame;
ASSERT_SIZE(attached_frame, 56);
#define PLACE_UNKNOWN UINT64_MAX

/* With the ring's own header, an order fills one cache line. The frame ends before a tag that is 0. */
typedef struct {
    frame_head head;
    int64_t wall_ns; /* when the strategy made it, to a few milliseconds */
    union {
        order_request order;
        cancel_request cancel;
        record_query query;
        record_query_orders query_orders;
        struct {
            uint64_t after;
            uint32_t list, trading_day;
            char symbol[TW_SYMBOL_SIZE]; /* of one quote */
        } day;
    };
    uint64_t tag;
} request_frame;
ASSERT_SIZE(request_frame, 64);
#define UNTAGGED_REQUEST_SIZE offsetof(request_frame, tag)

typedef struct {
    frame_head head;
    arm_request arm;
} arm_frame;
ASSERT_SIZE(arm_frame, 104);

/* The frame ends before a `venue_text` that is empty. */
typedef struct {
    frame_head head;
    tw_report report;
} report_frame;
ASSERT_SIZE(report_frame, 384);
#define WORDLESS_REPORT_SIZE offsetof(tw_report, venue_text)

enum { DAY_ROWS_PER_FRAME = 8 };
typedef enum { DAY_GOES_ON, DAY_PAGE_ENDS, DAY_LIST_ENDS, DAY_BUSY, DAY_FAILED } day_progress;

/* `detail` is a day_progress. The frame ends with its last row. */
typedef struct {
    frame_head head;
    uint64_t next; /* what the next page comes after */
    tw_report rows[DAY_ROWS_PER_FRAME];
} day_frame;

enum { CONTRACTS_PER_PAGE = 24 };

/* `number` is the revision. The page covers the core's indexes from `first` to `end`, and ends with its last contract.
 */
typedef struct {
    frame_head head;
    uint32_t first, end, total;
    uint8_t follows_wall, spends_open_profit, reserved[2];
    int64_t previous_balance;
    uint32_t settled_day, unused;
    tw_contract contracts[CONTRACTS_PER_PAGE];
} terms_frame;
ASSERT_SIZE(terms_frame, 48 + 120 * CONTRACTS_PER_PAGE);
