/* The inside of a CThostFtdcTraderApi, shared by the files that serve it. All needs the api's lock, unless it says. */
#pragma once

#include <limits.h>

#include "ctp/dropin/api.h"
#include "ctp/dropin/day.h"

/* A cancel that the counter has not answered. */
typedef struct {
    uint64_t request;
    int request_id;
    struct ctp_input_order_action asked;
} pending_cancel;

/* How far the day is known. Live reports are set aside until it is whole. */
typedef enum { DAY_WANTS_TRADES, DAY_WANTS_ORDERS, DAY_WHOLE } day_progress;

typedef struct {
    tw_report *reports;
    size_t count, capacity;
} report_list;

/* The request that is being answered. Its rows go out a few at a time, so that no order waits long for the lock. */
typedef struct {
    const struct query_kind *kind; /* NULL between two */
    int id;
    union {
        struct ctp_qry_order order;
        struct ctp_qry_trade trade;
        struct ctp_qry_investor_position position;
        struct ctp_qry_investor_position_detail detail;
        struct ctp_qry_instrument instrument;
        struct ctp_qry_classified_instrument classified;
        struct ctp_qry_instrument_margin_rate margin;
        struct ctp_qry_instrument_commission_rate fee;
        struct ctp_qry_exchange exchange;
        struct ctp_qry_product product;
        struct ctp_qry_depth_market_data depth;
        struct ctp_qry_settlement_info statement;
        struct ctp_req_authenticate authenticate;
    } asked;
    uint64_t refresh; /* the request whose answer it waits for */
    size_t index;
    bool is_refreshed, is_ready, has_row;
    struct ctp_packed row; /* held back until it is known whether it is the last */
    char *text;
    size_t text_size;
} ctp_query;

typedef struct {
    ctp_dropin api;
    int session_id;
    int64_t last_ref; /* -1 before the session's first */
    ctp_day day;
    day_progress progress;
    uint32_t trading_day; /* of `day` */
    report_list fetched_trades, set_aside;
    bool is_trader_new;
    uint64_t polled; /* the last report's number */
    pending_cancel *cancels;
    size_t cancel_count, cancel_room;
    hash_map reported; /* the symbols that have had a fill or a position, and the rows that have been given for them */

    enum ctp_resume private_topic, public_topic;
    char flow_path[PATH_MAX];
    struct resume_file *resume;
    struct {
        char account[16];
        uint32_t trading_day;
        uint64_t number;
    } told; /* the client has had all up to this report */

    ctp_query query;
    struct ctp_settlement_info_confirm confirmed;
    uint32_t confirmed_day;
    int64_t statuses_due_ns, statuses_last_ns; /* the second: for how long those that were told hold */
    size_t next_status;
    hash_map statuses;
    char status_words[TW_REJECTED + 1][24]; /* in GBK */
} trader_api;

#define CTP_ADDRESS(self, row)                                                                                         \
    (CTP_PUT((row).BrokerID, (self)->api.user.BrokerID), CTP_PUT((row).InvestorID, (self)->api.user.UserID))

/* orders.c. These two are the slots, and take the lock. */
int ctp_order_insert(trader_api *self, const char *packed, int request_id);
int ctp_order_cancel(trader_api *self, const void *packed, int request_id);
void ctp_refuse_order(trader_api *self, const struct ctp_input_order *row, int request_id, enum ctp_error id,
                      const char *detail);
void ctp_take_cancel_answer(trader_api *self, const tw_report *report);

/* news.c */
void ctp_news_open(trader_api *self);
/* Tells of one order, and returns false if none is news. */
bool ctp_news_tell(trader_api *self);
void ctp_news_tell_bust(trader_api *self, const tw_report *report);
void ctp_order_write(const trader_api *self, const day_order *order, struct ctp_order *out);
void ctp_trade_write(const trader_api *self, const day_trade *trade, struct ctp_trade *out);
/* CTP's id for a refusal, and in `detail` its rule and numbers. */
enum { CTP_DETAIL_SIZE = 256 };
enum ctp_error ctp_refusal_read(const tw_report *report, char detail[CTP_DETAIL_SIZE]);
/* Goes on telling the markets' states, and gives 1 or -EAGAIN. */
int ctp_statuses_tell(trader_api *self);

/* queries.c */
void ctp_queries_bind(trader_api *self);
/* Goes on with the oldest request, and returns whether it got anywhere. */
bool ctp_query_step(trader_api *self, const ctp_request *request);
void ctp_query_drop(trader_api *self);
void ctp_query_give(trader_api *self, const void *plain);
/* Whether a query's field, which may be empty, lets a value through. */
bool ctp_query_allows(const char *asked, const char *value);
/* -EAGAIN until it has come. */
int ctp_query_quote(trader_api *self, const char *symbol, tw_quote *out);

/* positions.c: each gives the rows of one contract. */
int ctp_positions_give(trader_api *self, const tw_contract *contract);
int ctp_position_details_give(trader_api *self, const tw_contract *contract);

/* resume.c: the number of the last report that any run was told that day, or 0. */
uint64_t ctp_resume_open(trader_api *self);
void ctp_resume_save(trader_api *self);
void ctp_resume_close(trader_api *self);
