/* Keeps one login up while the gateway wants it, and brings what the broker says into its book. */
#include <stdio.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/file.h"
#include "ctp/upstream/desk.h"

#define CONNECT_WAIT_NS (3 * NS_PER_S)
#define FIRST_PAUSE_NS (100 * NS_PER_MS)
#define LONGEST_PAUSE_NS (15 * NS_PER_S)
#define FILE_LOOK_NS (200 * NS_PER_MS)
#define REFRESH_GAP_NS (10 * NS_PER_S)

static void lock(ctp_seat *self)
{
    pthread_mutex_lock(&self->desk->lock);
}

static void unlock(ctp_seat *self)
{
    pthread_mutex_unlock(&self->desk->lock);
}

/* The library's thread sends nothing, so that it is never inside the library twice. */
static void unlock_after_news(ctp_seat *self)
{
    if (self->queue_count > 0 || self->must_hang_up)
        pthread_cond_broadcast(&self->desk->changed);
    unlock(self);
}

static int take_order(void *context, const void *row)
{
    ctp_seat *self = context;
    lock(self);
    ctp_seat_tell(self, ctp_book_take_order(&self->book, row));
    unlock_after_news(self);
    return 0;
}

static int take_trade(void *context, const void *row)
{
    ctp_seat *self = context;
    lock(self);
    ctp_seat_tell(self, ctp_book_take_trade(&self->book, row, clock_now_ns(), self->state != SEAT_READY));
    unlock_after_news(self);
    return 0;
}

static void on_order(ctp_seat *self, const void *record)
{
    struct ctp_order row;
    ctp_unpack(self->desk->library.version, CTP_OrderField, record, &row);
    if (record)
        take_order(self, &row);
}

static void on_trade(ctp_seat *self, const void *record)
{
    struct ctp_trade row;
    ctp_unpack(self->desk->library.version, CTP_TradeField, record, &row);
    if (record)
        take_trade(self, &row);
}

/* Both OnRspOrderInsert and OnErrRtnOrderInsert. Only the second is given again to a later session. */
static void on_order_refused(ctp_seat *self, const void *record, const void *info)
{
    struct ctp_input_order row;
    ctp_failure failure = ctp_api_failure(&self->line.api, info);
    if (!record || !failure.id)
        return;
    ctp_unpack(self->desk->library.version, CTP_InputOrderField, record, &row);
    lock(self);
    ctp_book_order *order = ctp_book_take_refusal(&self->book, &row, failure.text);
    /* The counter reads OrderRef in some narrower way, and will refuse all the rest of this session's. */
    self->must_hang_up |= failure.id == CTP_ERROR_REPEATED_REF && order && self->state == SEAT_READY &&
                          order->sending == SENDING_LEFT && order->session_id == self->session_id;
    ctp_seat_tell(self, order);
    unlock_after_news(self);
}

static void take_cancel_refusal(ctp_seat *self, int action_ref, const void *info)
{
    ctp_failure failure = ctp_api_failure(&self->line.api, info);
    lock(self);
    if (failure.id)
        ctp_seat_take_cancel_refusal(self, action_ref, &failure);
    unlock_after_news(self);
}

static void on_cancel_refused(ctp_seat *self, const void *record, const void *info)
{
    struct ctp_input_order_action row;
    ctp_unpack(self->desk->library.version, CTP_InputOrderActionField, record, &row);
    take_cancel_refusal(self, row.OrderActionRef, info);
}

static void on_cancel_failed(ctp_seat *self, const void *record, const void *info)
{
    struct ctp_order_action row;
    ctp_unpack(self->desk->library.version, CTP_OrderActionField, record, &row);
    take_cancel_refusal(self, row.OrderActionRef, info);
}

/* With the lock held. Orders that wait are rejected before any session hears that it is down. */
static void set_state(ctp_seat *self, ctp_seat_state state, const char *why)
{
    self->state = state;
    snprintf(self->why, sizeof self->why, "%s: %.200s", self->login.user, why);
    if (state != SEAT_READY)
        ctp_seat_pump(self);
    ctp_desk_review(self->desk);
    pthread_cond_broadcast(&self->desk->changed);
}

static void on_lost(void *context)
{
    ctp_seat *self = context;
    lock(self);
    self->must_hang_up = true;
    if (self->state == SEAT_READY)
        set_state(self, SEAT_TRYING, "the connection to the broker's front ended");
    unlock(self);
}

/* Ids start again each day, at the exchanges too. */
static int take_login(void *context, const void *row)
{
    const struct ctp_rsp_user_login *answer = row;
    ctp_seat *self = context;
    uint32_t day = ctp_day_read(answer->TradingDay);
    lock(self);
    if (self->trading_day && day != self->trading_day) {
        ctp_book_clear(&self->book);
        memset(self->actions, 0, sizeof self->actions);
        for (size_t i = 0; i < CTP_SESSIONS_MAX; i++)
            if (self->desk->sessions[i])
                self->desk->sessions[i]->swept[self - self->desk->seats] = 0;
        self->has_told_overflow = false;
    }
    self->trading_day = day;
    self->front_id = answer->FrontID;
    self->session_id = answer->SessionID;
    self->last_ref = ctp_ref_read(answer->MaxOrderRef);
    /* Refusals of other sessions' cancels come here too, and are told from ours by this number. */
    self->last_action_ref = (1 << 29) + (int)(clock_wall_ns() / NS_PER_US % (1 << 29));
    unlock(self);
    return 0;
}

int ctp_seat_open(ctp_seat *self, ctp_desk *desk, const ctp_login *login)
{
    ctp_api *api = &self->line.api;
    ctp_line_init(&self->line, &desk->library);
    self->line.on_lost = on_lost;
    self->line.context = self;
    self->desk = desk;
    self->login = *login;
    snprintf(self->why, sizeof self->why, "%s: the broker has not answered yet", login->user);
    ctp_api_hear(api, CTP_OnRtnOrder, on_order);
    ctp_api_hear(api, CTP_OnRtnTrade, on_trade);
    ctp_api_hear(api, CTP_OnRspOrderInsert, on_order_refused);
    ctp_api_hear(api, CTP_OnErrRtnOrderInsert, on_order_refused);
    ctp_api_hear(api, CTP_OnRspOrderAction, on_cancel_refused);
    ctp_api_hear(api, CTP_OnErrRtnOrderAction, on_cancel_failed);
    return ctp_book_open(&self->book);
}

static bool lacks_trades(ctp_seat *self)
{
    bool lacks = false;
    lock(self);
    for (size_t i = 0; i < self->book.order_count; i++)
        lacks |= self->book.orders[i].lots_in_trades < self->book.orders[i].traded_lots;
    unlock(self);
    return lacks;
}

/* Nothing marks the end of the reports that a login is given again. These answers cover them, whenever they come. */
static int refresh(ctp_seat *self)
{
    struct ctp_qry_order orders = {0};
    struct ctp_qry_trade trades = {0};
    CTP_PUT(orders.BrokerID, self->login.broker);
    CTP_PUT(orders.InvestorID, self->login.investor);
    CTP_PUT(trades.BrokerID, self->login.broker);
    CTP_PUT(trades.InvestorID, self->login.investor);
    TRY(ctp_line_ask(&self->line, &ctp_ask_orders, &orders, take_order, self));
    return lacks_trades(self) ? ctp_line_ask(&self->line, &ctp_ask_trades, &trades, take_trade, self) : 0;
}

/* A new password needs no restart. If the file cannot be read just now, the old one stays. */
static int read_secrets(ctp_seat *self)
{
    ctp_logins logins;
    int result = ctp_logins_load(self->desk->logins_path, &logins);
    const ctp_login *fresh = result == 0 ? ctp_logins_find(&logins, &self->login) : NULL;
    if (fresh) {
        CTP_PUT(self->login.password, fresh->password);
        CTP_PUT(self->login.app_id, fresh->app_id);
        CTP_PUT(self->login.auth_code, fresh->auth_code);
    } else if (result == 0) {
        result = error_set(-ENOENT, "%s no longer has this login: restart the gateway", self->desk->logins_path);
    }
    ctp_logins_free(&logins);
    return result;
}

static int log_in(ctp_seat *self, int64_t *file_ns)
{
    TRY(ctp_line_connect(&self->line, self->login.front[0] ? self->login.front : self->desk->address, CONNECT_WAIT_NS));
    *file_ns = file_changed_ns(self->desk->logins_path);
    if (read_secrets(self) < 0 && self->is_barred)
        return -EACCES;
    TRY(ctp_line_log_in(&self->line, &self->login, take_login, self));
    int result = ctp_line_confirm(&self->line, &self->login);
    TRY(result == -EREMOTEIO ? -EAGAIN : result);
    result = refresh(self);
    return result == -EREMOTEIO ? -EAGAIN : result;
}

/* The rest runs with the lock held, but for the calls that wait for the library. */

static bool is_wanted(const ctp_seat *self)
{
    return !self->desk->is_closing && clock_now_ns() < self->desk->wanted_until_ns;
}

static void wait_until(ctp_seat *self, int64_t until_ns)
{
    ctp_condition_wait(&self->desk->changed, &self->desk->lock, MIN(until_ns, clock_now_ns() + NS_PER_S));
}

static void serve(ctp_seat *self)
{
    int64_t refresh_ns = clock_now_ns() + REFRESH_GAP_NS / 4;
    self->is_barred = self->has_told_barred = self->must_refresh = false;
    self->state = SEAT_READY;
    /* Cancels may have come while it was down. */
    for (size_t i = 0; i < self->book.order_count; i++)
        if (self->book.orders[i].cancelling)
            ctp_seat_tell(self, &self->book.orders[i]);
    set_state(self, SEAT_READY, "it is logged in");
    while (is_wanted(self) && !self->must_hang_up) {
        if (!self->must_refresh || clock_now_ns() < refresh_ns) {
            wait_until(self, self->must_refresh ? refresh_ns : INT64_MAX);
            continue;
        }
        self->must_refresh = false;
        unlock(self);
        int result = refresh(self);
        lock(self);
        /* A front that has gone silent is noticed only after two minutes otherwise. */
        self->must_hang_up |= result == -ETIMEDOUT;
        refresh_ns = clock_now_ns() + REFRESH_GAP_NS;
    }
    if (self->state == SEAT_READY)
        set_state(self, SEAT_TRYING, "it is logging in again");
}

static void hang_up(ctp_seat *self)
{
    while (self->is_sending)
        wait_until(self, INT64_MAX);
    ctp_seat_pump(self);
    unlock(self);
    ctp_line_hang_up(&self->line);
    lock(self);
    self->must_hang_up = false;
}

/* Each try with a wrong password counts towards locking the account. */
static void await_new_file(ctp_seat *self, int64_t file_ns)
{
    while (!self->desk->is_closing) {
        unlock(self);
        bool has_changed = file_changed_ns(self->desk->logins_path) != file_ns;
        lock(self);
        if (has_changed)
            break;
        for (int64_t until_ns = clock_now_ns() + FILE_LOOK_NS; !self->desk->is_closing && clock_now_ns() < until_ns;)
            wait_until(self, until_ns);
    }
    self->state = SEAT_TRYING;
}

static void note_failure(ctp_seat *self, int result)
{
    char why[CTP_WHY_SIZE];
    self->is_barred |= result == -EACCES;
    snprintf(why, sizeof why, "%s%.180s", result == -EACCES ? "waits for a change of the logins file, as " : "",
             error_text());
    set_state(self, result == -EACCES || result == -EAGAIN ? SEAT_REFUSED : SEAT_UNREACHABLE, why);
}

void *ctp_seat_keep(void *seat)
{
    ctp_seat *self = seat;
    int64_t pause_ns = FIRST_PAUSE_NS, file_ns = 0;
    lock(self);
    while (!self->desk->is_closing) {
        if (!is_wanted(self)) {
            hang_up(self);
            self->state = SEAT_TRYING;
            while (!is_wanted(self) && !self->desk->is_closing)
                wait_until(self, INT64_MAX);
            continue;
        }
        unlock(self);
        int result = log_in(self, &file_ns);
        lock(self);
        int64_t began_ns = clock_now_ns();
        if (result == 0 && !self->must_hang_up)
            serve(self);
        else if (result < 0)
            note_failure(self, result);
        /* The library goes on trying to connect. */
        if (result == -EHOSTUNREACH)
            continue;
        hang_up(self);
        if (result == -EACCES)
            await_new_file(self, file_ns);
        pause_ns = result == -EACCES || clock_now_ns() - began_ns > NS_PER_S ? FIRST_PAUSE_NS
                   : result == 0                                             ? MIN(2 * pause_ns, NS_PER_S)
                                                                             : MIN(2 * pause_ns, LONGEST_PAUSE_NS);
        for (int64_t until_ns = clock_now_ns() + pause_ns; !self->desk->is_closing && clock_now_ns() < until_ns;)
            wait_until(self, until_ns);
    }
    hang_up(self);
    unlock(self);
    return NULL;
}
