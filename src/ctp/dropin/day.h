/*
 * The account's orders and trades of one trading day, and what of them the client has yet to be told. Reports and the
 * rows of fetched lists merge into it in any order.
 */
#pragma once

#include "base/hash_map.h"
#include "ctp/dropin/identity.h"

#define DAY_NONE UINT32_MAX

typedef struct {
    tw_report last; /* its `state` is 0 until the counter has answered */
    ctp_identity identity;
    int64_t placed_ns;
    char exchange[TW_NAME_SIZE], sys_id[CTP_ID_SIZE];
    uint32_t first_trade, last_trade;
    bool is_listed, is_cancelling;
    /* What only the session that placed it knows. */
    bool is_own;
    int request_id, row_request_id, min_volume;
    char memo[CTP_REF_SIZE];
} day_order;

typedef struct {
    uint64_t number;
    int64_t time_ns, price, fee, closed_profit;
    int32_t lots;
    uint32_t order, next; /* the second is of the same order */
    char id[TW_TRADE_ID_SIZE];
    bool is_news, is_undone;
} day_trade;

/* All zero is empty. */
typedef struct {
    day_order *orders;
    day_trade *trades; /* by number */
    uint32_t *listed;  /* the orders that are news, or have a trade that is */
    size_t order_count, trade_count, listed_count, first_listed;
    size_t order_room, trade_room, listed_room;
    hash_map by_id, by_ref, by_sys_id, sessions;
    tw_funds funds; /* after the newest trade or bust */
} ctp_day;

void ctp_day_free(ctp_day *self);
/* Starts a new day, with only the orders that have had no answer. */
int ctp_day_renew(ctp_day *self);

/* Each of these pointers is valid until the next change. */
int ctp_day_add(ctp_day *self, const day_order *order);
day_order *ctp_day_find(const ctp_day *self, uint64_t id);
day_order *ctp_day_find_ref(const ctp_day *self, int front_id, int session_id, const char *ref);
day_order *ctp_day_find_sys_id(const ctp_day *self, const char *exchange, const char *sys_id);
bool ctp_day_has_session(const ctp_day *self, int session_id);

/* What a report numbered up to `told` brings is not news. */
int ctp_day_take(ctp_day *self, const tw_report *report, const char *exchange, uint64_t told);
/* Before the trades of a fetched list, which has only those that stand. */
void ctp_day_doubt_trades(ctp_day *self);
/* The next order to tell of, or NULL. */
day_order *ctp_day_next_news(ctp_day *self);

/* By the counter, which CTP does not count as an order. */
static inline bool day_order_is_refused(const day_order *order)
{
    return order->last.state == TW_REJECTED && order->last.rule;
}
