/*
 * An exchange on the real FIX session layer and a fake connection. It keeps its own record of what arrived, and trades
 * in the model. It also busts and corrects trades, reports some that were made by phone, and forgets its session.
 */
#pragma once

#include "sim/model.h"
#include "sim/sim.h"
#include "trade/fix/order.h"
#include "trade/fix/session.h"
#include "trade/roles/gateway/trigger/trigger.h"
#include "trade/schema/partition_records.h"

enum {
    SIM_REQUESTS_MAX = 400,
    SIM_FORCED_MAX = 64,
    SIM_TRADES_MAX = 4096,
    SIM_REPORTS_MAX = 8192,
    FIX_PIPE_BYTES = 1 << 20
};

typedef struct {
    size_t start, end;
    char data[FIX_PIPE_BYTES];
} fix_pipe;

typedef struct {
    uint64_t id;
    deal terms;
    int32_t day, open, traded; /* the last leaves out what was busted */
    char status;               /* an OrdStatus */
    bool is_obscure;           /* a message about it was lost for good */
} fake_order;

/* Its id is "T" and its index. */
typedef struct {
    deal terms; /* with no lots once it is busted, or until it is made */
    int32_t day;
    fake_order *order; /* NULL if it was made by phone */
} fake_trade;

typedef struct {
    fix_stamp stamp;
    uint64_t id, order_id; /* of the request that it answers, and of the order */
    fake_order *order;
    char event, status; /* an ExecType, or 0 to reject a cancel; an OrdStatus */
    uint32_t question;  /* an OrdStatusReqID, or 0 */
    uint32_t trade;
    int32_t lots, traded;
    int64_t price;
} fake_report;

/* What the counter has said of an order. */
typedef struct {
    int32_t day; /* on which it took it */
    bool has_arrived, is_said_unfired;
    uint64_t replaces;
} fake_request;

typedef struct {
    sim *world;
    model *truth;
    int64_t now_ns;
    bool hung_up, has_restarted, orders_can_expire, resets_daily;
    bool lost_unasked_news; /* at a daily reset: a bust, or a trade by phone, which nothing would make a platform expect
                             */
    bool is_ordinary;       /* it has done nothing that could rightly raise an alarm */
    bool owes_report; /* one that shows, once it is in the log, that the platform has heard all that it ever will */
    uint32_t order_count, trade_count, report_count;
    uint32_t first_kept, heard; /* reports before these are forgotten, and in the log */
    uint32_t booked;            /* and those before this were all taken */
    fake_request requests[MODEL_ACCOUNTS][SIM_REQUESTS_MAX + 1];
    uint32_t forced_count;
    struct {
        unsigned account;
        uint64_t number;
        fake_request request;
    } forced[SIM_FORCED_MAX]; /* operators' orders, once they are committed */
    fix_session session;
    fix_writer writer, gateway_writer;
    trigger trigger; /* the gateway's */
    fake_order orders[MODEL_ACCOUNTS * SIM_REQUESTS_MAX + SIM_FORCED_MAX];
    fake_trade trades[SIM_TRADES_MAX];
    fake_report reports[SIM_REPORTS_MAX];
    fix_pipe up, down;
} fake_exchange;

/* `self` may hold anything. */
void fake_exchange_start(fake_exchange *self, sim *world, model *truth, const venue_settings *settings);
/* An operator's order has been committed. */
void fake_exchange_expect_forced(fake_exchange *self, unsigned account, uint64_t number);
/* A new connection; what was on its way is lost. */
void fake_exchange_connect(fake_exchange *self);
/* Encodes an output as the gateway does, and puts it on its way. */
void fake_exchange_write(fake_exchange *self, const venue_output *logged);
/* Gives the gateway's trigger a tick, and puts what that fires on its way. */
void fake_exchange_tick(fake_exchange *self);
/* What trigger_next_news would give. */
const armed_news *fake_exchange_peek_news(const fake_exchange *self);
/* Takes a few messages, and answers them. */
void fake_exchange_turn(fake_exchange *self);
/* The size of the first message in the pipe, or 0. */
size_t fix_pipe_peek(const fix_pipe *self);

/* What it does unasked. Each does nothing if its draw finds nothing to do it to. */
void fake_exchange_fill(fake_exchange *self);
void fake_exchange_correct(fake_exchange *self);
void fake_exchange_report_phone_trade(fake_exchange *self);
void fake_exchange_restart(fake_exchange *self);

/* Before the model's day ends. Today's orders rest on until they are cancelled, as at a venue that is still open. */
void fake_exchange_end_day(fake_exchange *self);
/* An open, or a close of lots that are there. */
deal fake_exchange_draw_deal(fake_exchange *self);
/* One of the last few, if it is today's and stands; or NULL. */
fake_trade *fake_exchange_draw_trade(fake_exchange *self);
fake_trade *fake_exchange_add_trade(fake_exchange *self);
/* Returns false, and changes nothing, if the lots are not there. */
bool fake_exchange_change_trade(fake_exchange *self, fake_trade *trade, int32_t lots, int64_t price);

/* For each of its messages, as a session that is logged on takes it. */
void fake_exchange_note_heard(fake_exchange *self, const char *message, size_t size);
static inline bool fake_exchange_is_heard(const fake_exchange *self)
{
    return self->heard == self->report_count && !self->owes_report;
}

static inline order_request deal_to_request(const deal *terms)
{
    static const uint8_t offsets[DEAL_KINDS] = {TW_OPEN, TW_CLOSE_YESTERDAY, TW_CLOSE_TODAY};
    order_request request = {.price = terms->price * TW_PRICE_SCALE,
                             .lots = terms->lots,
                             .side = terms->buys ? TW_BUY : TW_SELL,
                             .offset = offsets[terms->kind]};
    memcpy(request.symbol, model_symbol(terms->contract), sizeof request.symbol);
    return request;
}

static inline deal deal_from_request(const char *account, const order_request *request)
{
    deal_kind kind = request->offset == TW_OPEN          ? DEAL_OPEN
                     : request->offset == TW_CLOSE_TODAY ? DEAL_CLOSE_TODAY
                                                         : DEAL_CLOSE_YESTERDAY;
    return (deal){model_find_account(account),
                  model_find_contract(request->symbol),
                  kind,
                  request->side == TW_BUY,
                  request->lots,
                  request->price / TW_PRICE_SCALE};
}
