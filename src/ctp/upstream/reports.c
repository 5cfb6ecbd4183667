/* From the book to the gateway: an order's reports, orders that the log has lost, and trades made elsewhere. */
#include <stdio.h>
#include <time.h>

#include "base/number.h"
#include "ctp/upstream/desk.h"

enum { PRICE_DECIMALS = 4, POSITIONS_PER_DAY = 100000, SECONDS_PER_DAY = 86400 };

void ctp_session_report(const ctp_session *self, const tw_venue_report *report, const tw_venue_details *details)
{
    self->gateway->report_details(self->gateway, self->connection, report, details);
}

void ctp_session_follow(const ctp_session *self, ctp_book_order *order, uint64_t id)
{
    if (order->serial != self->serial)
        order->cancelling = CANCEL_NONE;
    order->id = id;
    order->serial = self->serial;
    order->told_accepted = order->told_end = false;
    for (ctp_book_trade *trade = order->trades; trade; trade = trade->next)
        trade->is_told = false;
    CTP_PUT(order->exchange, self->gateway->exchange);
}

static void tell_trade(const ctp_session *session, uint64_t order_id, ctp_book_trade *trade)
{
    tw_venue_report fill = {
        .id = order_id, .order_id = order_id, .price = trade->price, .lots = trade->lots, .kind = TW_VENUE_FILL};
    CTP_PUT(fill.trade_id, trade->id);
    trade->is_told = true;
    ctp_session_report(session, &fill, NULL);
}

void ctp_seat_refuse_cancel(ctp_seat *self, ctp_book_order *order, const char *why)
{
    const ctp_session *session = ctp_desk_session(self->desk, order->serial);
    tw_venue_report report = {.id = order->cancel_id, .order_id = order->id, .kind = TW_VENUE_CANCEL_REJECTED};
    if (session && order->cancelling)
        ctp_session_report(session, &report, &(tw_venue_details){.text = why});
    order->cancelling = CANCEL_NONE;
}

/* With `terms`, the first report has them, and there is one whatever the order's state. */
static void tell(const ctp_session *session, ctp_book_order *order, const tw_venue_request *terms)
{
    tw_venue_report report = {.id = order->id, .order_id = order->id, .kind = TW_VENUE_ACK};
    tw_venue_details details = {.venue_order_id = order->name, .terms = terms};
    if (!order->told_accepted && !order->is_rejected && (terms || order->is_accepted || order->trades)) {
        ctp_session_report(session, &report, &details);
        order->told_accepted = order->name[0];
        details.terms = NULL;
    }
    for (ctp_book_trade *trade = order->trades; trade; trade = trade->next)
        if (!trade->is_told)
            tell_trade(session, order->id, trade);
    if (order->told_end || !(order->is_cancelled || order->is_rejected))
        return;
    order->told_end = true;
    report.kind = order->is_rejected ? TW_VENUE_REJECTED : TW_VENUE_CANCELLED;
    report.lots = order->traded_lots;
    details.text = order->text;
    if (order->is_cancelled && order->cancelling) {
        report.id = order->cancel_id;
        order->cancelling = CANCEL_NONE;
    }
    ctp_session_report(session, &report, &details);
}

void ctp_seat_tell(ctp_seat *self, ctp_book_order *order)
{
    const ctp_session *session = order ? ctp_desk_session(self->desk, order->serial) : NULL;
    if (!session)
        return;
    tell(session, order, NULL);
    /* The last status comes before its trade, and a strategy should hear of the trade first. */
    if (ctp_order_is_over(order) && order->lots_in_trades >= order->traded_lots)
        ctp_seat_refuse_cancel(self, order, "the order has ended");
    else if (order->cancelling == CANCEL_HELD)
        ctp_seat_queue_cancel(self, order);
}

static bool serves(const ctp_session *self, const ctp_book_order *order)
{
    return strcmp(order->exchange, self->gateway->exchange) == 0;
}

static bool is_ours(const ctp_session *self, const ctp_book_order *order)
{
    if (order->id && order->mark)
        return ctp_marks_agree(order->mark, ctp_mark_make(self->log.identity, 0, 0));
    return order->has_tail && ctp_mark_is_ours(self->log.identity, order->ref, order->mark);
}

/* NULL if several share the login, and the counter has not given back the mark that says which. */
static const char *account_of(const ctp_seat *seat, const ctp_book_order *order)
{
    unsigned place = seat->login.account_count == 1 ? 0 : order->mark ? ctp_mark_account(order->mark) : UINT32_MAX;
    return place < seat->login.account_count ? seat->login.accounts[place] : NULL;
}

/* It is adopted under its bare counter, which any gateway can work out, so that no two adopt it under two ids. */
static void tell_lost(const ctp_session *self, const ctp_seat *seat, ctp_book_order *order, uint64_t counter)
{
    const ctp_terms *known = &order->terms;
    const char *account = account_of(seat, order);
    tw_venue_request terms = {.request = order->request,
                              .price = known->price,
                              .lots = known->lots,
                              .side = known->side,
                              .offset = known->offset,
                              .flags = known->flags};
    CTP_PUT(terms.symbol, known->symbol);
    CTP_PUT(terms.account, account ? account : "");
    ctp_session_follow(self, order, counter);
    tell(self, order, &terms);
}

void ctp_session_tell_lost_orders(ctp_session *self)
{
    FOR_EACH_LOGIN (seat, self->desk)
        for (ctp_book_order *order = seat->book.orders; order < seat->book.orders + seat->book.order_count; order++) {
            uint64_t counter = ctp_counter_near(order->tail, self->log.last_counter);
            /* With no mark it may be an earlier log's, which only a recovery has cause to doubt. */
            if (counter > self->log.last_counter && order->is_seen && (order->mark || self->log.is_recovering) &&
                serves(self, order) && is_ours(self, order))
                tell_lost(self, seat, order, counter);
        }
}

/* Alarms are numbered within the broker's day, so that the log drops those that an earlier connection raised. */
static uint64_t outside_position(uint32_t day, uint32_t count)
{
    struct tm date = {
        .tm_year = (int)(day / 10000) - 1900, .tm_mon = (int)(day / 100 % 100) - 1, .tm_mday = (int)(day % 100)};
    return (day ? (uint64_t)timegm(&date) / SECONDS_PER_DAY : 0) * POSITIONS_PER_DAY + count;
}

static void tell_outside(ctp_session *self, const ctp_seat *seat, const ctp_book_trade *trade, bool is_fresh)
{
    static const char *const offsets[] = {"", "open", "close", "close_today", "close_yesterday"};
    const ctp_terms *terms = &trade->order->terms;
    char text[CTP_WHY_SIZE], price[DECIMAL_TEXT_MAX];
    uint64_t position = outside_position(seat->trading_day, ++self->outside_trades);
    if (position <= self->log.position && !is_fresh)
        return;
    self->log.position = MAX(position, self->log.position + 1);
    snprintf(text, sizeof text,
             "the broker has a trade that no known order made. Unless the books have it, run 'tickwire admin trade "
             "CLUSTER.ini %s %s %s %s %d %s --id %s'",
             seat->login.account_count == 1 ? seat->login.accounts[0] : "ACCOUNT",
             terms->side == TW_BUY ? "buy" : "sell", offsets[trade->offset], terms->symbol, trade->lots,
             decimal_format(price, trade->price, PRICE_DECIMALS, 0), trade->id);
    ctp_session_report(self, &(tw_venue_report){.position = self->log.position, .kind = TW_VENUE_ALARM},
                       &(tw_venue_details){.text = text});
}

static void sweep_trade(ctp_session *self, const ctp_seat *seat, ctp_book_trade *trade)
{
    const ctp_book_order *order = trade->order;
    bool is_fresh = self->is_up && trade->came_ns > self->since_ns && !trade->is_replayed;
    if (trade->is_told || !serves(self, order))
        return;
    if (!is_ours(self, order))
        tell_outside(self, seat, trade, is_fresh);
    else if (is_fresh) /* The log has not asked about it, so it has given the order up. It books this, or complains. */
        tell_trade(self,
                   order->id ? order->id
                             : ctp_mark_guess_id(order->mark, ctp_counter_near(order->tail, self->log.last_counter)),
                   trade);
}

void ctp_session_sweep(ctp_session *self, int64_t before_ns)
{
    FOR_EACH_LOGIN (seat, self->desk) {
        size_t *swept = &self->swept[seat - self->desk->seats];
        for (; *swept < seat->book.trade_count && seat->book.trades[*swept].came_ns < before_ns; ++*swept)
            sweep_trade(self, seat, &seat->book.trades[*swept]);
    }
}
