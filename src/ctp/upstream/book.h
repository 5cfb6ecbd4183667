/*
 * One login's orders and trades of the trading day, merged from reports and answers that repeat and come in any order.
 * It takes no lock and, once open, allocates nothing.
 */
#pragma once

#include "ctp/table/table.h"
#include "ctp/upstream/marks.h"

enum { CTP_BOOK_ORDERS = 1 << 20, CTP_BOOK_TRADES = 1 << 21 };

typedef struct {
    char symbol[TW_SYMBOL_SIZE];
    int64_t price;
    int32_t lots; /* 0 while only a trade has told of the order */
    uint8_t side, offset, flags;
} ctp_terms;

typedef enum {
    SENDING_NOT_OURS, /* not by this process, anyway */
    SENDING_WAITS,
    SENDING_LEFT,
    SENDING_NEVER, /* it did not leave, and now will not */
} ctp_sending;

typedef enum { CANCEL_NONE, CANCEL_HELD, CANCEL_WAITS, CANCEL_LEFT } ctp_cancelling;

typedef struct ctp_book_trade {
    struct ctp_book_trade *next; /* of the order */
    struct ctp_book_order *order;
    int64_t price, came_ns;
    int32_t lots;
    uint8_t offset;
    bool is_told;
    bool is_replayed; /* it came while its login was catching up */
    char id[CTP_ID_SIZE];
} ctp_book_trade;

typedef struct ctp_book_order {
    struct ctp_book_order *next_by_tail, *next_by_name;
    ctp_terms terms;
    char exchange[9];
    uint32_t tail, mark;
    bool has_tail;

    /* What the broker says. `name` is OrderSysID, padded as it came. */
    bool is_seen, is_accepted, is_cancelled, is_rejected;
    char name[CTP_ID_SIZE], local_id[13];
    uint64_t ref;
    int front_id, session_id;
    int32_t traded_lots, lots_in_trades;
    ctp_book_trade *trades, *last_trade;
    char text[TW_VENUE_TEXT_SIZE];

    /* What the gateway knows. Reports go out only on the connection that sent the order or has asked about it. */
    uint64_t id, request, serial, cancel_id;
    uint8_t sending, cancelling;
    bool told_accepted, told_end;
    int action_ref;
} ctp_book_order;

typedef struct {
    ctp_book_order *orders, **by_tail, **by_name;
    ctp_book_trade *trades;
    size_t order_count, trade_count;
    size_t unnamed; /* orders that the counter has taken and the exchange has not answered */
    bool has_overflowed;
} ctp_book;

int ctp_book_open(ctp_book *self);
void ctp_book_close(ctp_book *self);
void ctp_book_clear(ctp_book *self);

/* Each of these gives NULL if the book is full. */
ctp_book_order *ctp_book_add(ctp_book *self, const tw_venue_request *request, uint32_t mark);
/* The order that a cancel or a query is about. If the broker has not shown it, an entry that waits for it. */
ctp_book_order *ctp_book_find(ctp_book *self, const tw_venue_request *request, uint32_t mark);
/* These give the order that has changed, and NULL also for what cannot matter. */
ctp_book_order *ctp_book_take_order(ctp_book *self, const struct ctp_order *row);
ctp_book_order *ctp_book_take_refusal(ctp_book *self, const struct ctp_input_order *row, const char *why);
ctp_book_order *ctp_book_take_trade(ctp_book *self, const struct ctp_trade *row, int64_t now_ns, bool is_replayed);

static inline bool ctp_order_is_over(const ctp_book_order *order)
{
    return order->is_cancelled || order->is_rejected || (order->is_seen && order->traded_lots >= order->terms.lots);
}

/* Copies UTF-8 up to a character's end. */
void ctp_order_set_text(ctp_book_order *order, const char *text);
