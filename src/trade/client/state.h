/* The inside of a tw_trader, shared by the files of this folder. */
#pragma once

#include <stdatomic.h>

#include "base/tenancy.h"
#include "msg/named.h"
#include "trade/client/replay.h"
#include "trade/metrics/counters.h"
#include "trade/metrics/trace.h"
#include "trade/wire/channel.h"
#include "trade/wire/client.h"
#include "trade/wire/outbox.h"
#include "trade/wire/tick_reader.h"

enum { TRADER_FRONTS_MAX = 8, TRADER_REPORTS_HELD = 4096, TRADER_SYMBOLS_MAX = 4096, TRADER_NAMES = 8 };

/* How far the link to a front has come. */
typedef enum { LINK_LOGGING_IN, LINK_WELCOMED } front_stage;

/* One link to each front, all logged in, so that a failover needs only an ATTACH. */
typedef struct {
    char *url;
    channel channel;
    front_stage stage;
    core_reach reach;
    bool is_awake; /* its last AWAKE */
} front_link;

typedef struct {
    char symbol[TW_SYMBOL_SIZE];
    tw_position position;
    tw_holding holding;
    int32_t multiplier; /* 0 unless lots are held */
    bool subscribed;
} symbol_entry;

/* The contracts as the core last stated them, and the next statement while its pages come. */
typedef struct {
    tw_contract *known, *coming; /* the first is in the order of the symbols, and NULL until the first statement ends */
    uint32_t known_count, coming_count, next_index, total;
    uint64_t revision;
    bool is_loading, follows_wall, spends_open_profit;
} terms_part;

typedef struct {
    int64_t tick_ns;     /* the newest stamp */
    int64_t next_due_ns; /* if there is any */
    unsigned count;
    uint64_t fired;
    struct {
        uint64_t id;
        int64_t at_ns;
    } set[TW_TIMERS_MAX]; /* in the order in which they were set */
} timers_part;

/* What `tickwire top` sees of a trader in a program of its own. */
typedef struct {
    counters_file file;
    int64_t due_ns;
    uint64_t shown;  /* a sum that changes whenever a counter does */
    uint64_t folded; /* stamps */
    clock_pair opened;
    double ns_per_cycle;
    bool is_calibrated;
} watched_part;

/* A list of orders, trades or quotes, while its pages come and afterwards. */
typedef struct {
    char *rows;
    size_t size, capacity, whole_size; /* the last counts the pages that have ended */
    char symbol[TW_SYMBOL_SIZE];
    int fetched; /* the list that `rows` holds whole, or 0 */
    uint64_t question, after;
    uint32_t trading_day;
    int list;    /* 0 unless one is being fetched */
    int outcome; /* -EINPROGRESS until the last page */
} day_part;

typedef struct {
    bool keeps_hours, is_awake; /* the option wait=hours, and whether that keeps it from sleeping now */
    uint32_t idle_polls;
    int64_t rehearsed_ns;
    tenancy core;
} vigil_part;

struct tw_trader {
    /* The order path. */
    front_link *attached; /* NULL while the core is out of reach */
    outbox requests;
    uint64_t answered; /* the last request that a report has answered */
    trace_ring *trace;
    uint64_t tick_sent_cycles, tick_seen_cycles; /* of the current event, or 0 if that is not a tick from this host */
    uint32_t account_index, partition;
    bool logged_in;
    bool rehearses;
    uint64_t least_number; /* of the next request: REHEARSAL while we make one, and otherwise 0 */
    int failure;           /* final */
    replay_part *replay;
    struct {
        uint64_t last_report, last_tick;
    } allowed; /* what the strategy may be given now: everything, unless a replay holds it back */

    tw_ctx *ctx;
    tick_reader feed;
    tick_frame tick;
    bool tick_waits, all_symbols;
    uint64_t last_tick; /* delivered or filtered out */
    uint32_t host, event_flags;
    uint64_t requests_made, reports_given;
    bool is_hosted;
    vigil_part vigil;
    watched_part watched;

    /* Reports that have arrived and not been delivered are numbers `delivered` + 1 to `received`. */
    tw_report *reports;
    uint64_t delivered, received;
    tw_funds funds;
    symbol_entry *symbols;
    unsigned symbol_count, held_count;
    int64_t open_profit; /* the sum over the symbols */
    uint32_t trading_day;
    uint64_t stated;     /* the last report whose funds and position have been taken */
    uint64_t page_query; /* the question about working orders that has no answer yet, or 0 */
    terms_part terms;
    atomic_bool is_woken;

    /* A login that has a name. */
    char name[LOGIN_NAME_SIZE];
    uint64_t resume_after, told_read;
    unsigned names_tried; /* with names=, from 1: the name ends in a digit, which goes round until one is free */

    char account[ACCOUNT_ID_SIZE];
    uint8_t key[KEY_SIZE];
    uint64_t session;
    bool was_attached;
    uint64_t login_query; /* 0 until the terms are known */
    uint32_t attempt;
    front_link *attaching;
    front_link fronts[TRADER_FRONTS_MAX];
    unsigned front_count;
    char failure_text[256];
    timers_part timers;
    day_part day;
    tw_status status;
};

/* fronts.c: the links to the fronts. */
int fronts_start(tw_trader *trader, const char *account, const char *secret);
/* Reads what has come. Returns whether there was anything. */
bool fronts_poll(tw_trader *trader);
void fronts_prepare_wait(tw_trader *trader);
/* Once funds and positions are known: asks for the reports that this name missed, and for the working orders. */
void fronts_catch_up(tw_trader *trader);
/* Tells the core that the strategy is done with all that was delivered, if it has a name and that is news. */
void fronts_tell_read(tw_trader *trader);
/* Makes the current sentence and `code` what every later call returns. */
void trader_fail(tw_trader *trader, int code);

/* requests.c */
/* The library's own questions, for which room is kept. Each returns its number. */
uint64_t request_funds(tw_trader *trader);
uint64_t request_orders(tw_trader *trader, uint64_t first_order);
/* Sends a frame that is no request: it has no answer in the reports, and is not sent again. */
void request_post(tw_trader *trader, frame_kind kind, uint64_t number);

/* vigil.c */
void vigil_open(tw_trader *trader);
void vigil_close(tw_trader *trader);
/* For a trader that `rehearses`: call it whenever there is nothing to do. Returns whether to go on with no wait. */
bool vigil_keep(tw_trader *trader, bool has_waited);
/* How soon that is due again, or -1 if only after a message. */
int64_t vigil_sleep_limit_ns(const tw_trader *trader);

/* symbols.c: a hash table of the symbols that are subscribed to or held. */
/* Pads a caller's text with zeros. Returns false if it is too long. */
bool symbol_pad(const char *text, char symbol[TW_SYMBOL_SIZE]);
symbol_entry *symbol_find(const tw_trader *trader, const char symbol[TW_SYMBOL_SIZE]);
/* NULL if the table is full. */
symbol_entry *symbol_add(tw_trader *trader, const char symbol[TW_SYMBOL_SIZE]);
enum { SYMBOL_SLOTS = 2 * TRADER_SYMBOLS_MAX };

/* books.c: funds and positions. */
void books_take_report(tw_trader *trader, const tw_report *report);
/* For a symbol that is held. */
void books_take_tick(tw_trader *trader, symbol_entry *entry, const tw_tick *tick);
void books_forget_positions(tw_trader *trader);

/* terms.c: the contracts. */
void terms_ask(tw_trader *trader);
int terms_take_page(tw_trader *trader, const tw_msg *message);
void terms_close(tw_trader *trader);
/* -ENOENT, with a sentence, if it is no contract. */
int terms_check_symbol(const tw_trader *trader, const char *symbol);

/* day.c: asks for the page that is next, if a list is being fetched. Call it after each attachment. */
void day_ask(tw_trader *trader);
void day_take(tw_trader *trader, const tw_msg *message);

/* events.c: one wait, for the fronts alone. Returns false once the time is up. `deadline_ns` starts as 0. */
bool trader_wait(tw_trader *trader, int64_t timeout_ns, int64_t *deadline_ns);

/* timers.c: removes the one that is due first, if any is due. Call it only while some are set. */
bool timers_fire(tw_trader *trader);

/* watched.c: the counters of a trader that is not hosted. */
void watched_open(tw_trader *trader);
void watched_close(tw_trader *trader);
/* These two need a page. The first is for when there is nothing else to do, and takes well under a microsecond. */
void watched_idle(tw_trader *trader);
void watched_publish(tw_trader *trader);

/* The program has come back to us, or is going to wait for as long as it likes. */
static inline void watched_set_waiting(tw_trader *trader, bool is_waiting)
{
    if (!trader->watched.file.page)
        return;
    int64_t now_ns = is_waiting ? COUNTERS_WAITING : clock_read_ns(CLOCK_MONOTONIC_COARSE);
    atomic_store_explicit(&trader->watched.file.page->alive_ns, now_ns, memory_order_relaxed);
}

/* A strategy that is never idle is counted all the same, now and then. */
static inline void watched_poll(tw_trader *trader)
{
    const counters_page *page = trader->watched.file.page;
    watched_set_waiting(trader, false);
    if (page && UNLIKELY(atomic_load_explicit(&page->alive_ns, memory_order_relaxed) >= trader->watched.due_ns))
        watched_publish(trader);
}
