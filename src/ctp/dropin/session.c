/*
 * CTP's cycle of connecting, logging in and being cut off. A front's link needs the account's secret, so the client is
 * told that it is connected before there is one, and that it is cut off if its login then finds nobody.
 */
#include <stdlib.h>
#include <string.h>

#include "base/common.h"
#include "ctp/dropin/api.h"

/* A failover is over well within the first, and the library sends again what it lost. */
#define GRACE_NS (2 * NS_PER_S)
#define LOGIN_PATIENCE_NS (15 * NS_PER_S)
#define RECONNECT_NS NS_PER_S

static void tell(ctp_dropin *self, enum ctp_slot slot, ctp_call_form form)
{
    ctp_dropin_return(self, slot, CTP_RspInfoField, NULL)->form = form;
}

void ctp_session_close_trader(ctp_dropin *self)
{
    tw_trader_close(self->trader);
    self->trader = NULL;
}

void ctp_session_cut(ctp_dropin *self)
{
    if (self->stage != STAGE_DOWN)
        tell(self, self->kind->on_disconnected, CALL_REASON);
    self->stage = STAGE_DOWN;
    self->lost_ns = 0;
    self->connects_ns = clock_now_ns() + RECONNECT_NS;
    while (ctp_dropin_request(self))
        ctp_dropin_finish(self);
}

void ctp_session_mind(ctp_dropin *self)
{
    bool is_up = !self->trader || tw_trader_status(self->trader)->is_connected;
    if (self->stage == STAGE_DOWN && is_up && clock_now_ns() >= self->connects_ns) {
        self->stage = STAGE_CONNECTED;
        tell(self, self->kind->on_connected, CALL_PLAIN);
    }
    if (self->stage != STAGE_LOGGED_IN || is_up)
        self->lost_ns = 0;
    else if (!self->lost_ns)
        self->lost_ns = clock_now_ns();
    else if (clock_now_ns() - self->lost_ns >= GRACE_NS)
        ctp_session_cut(self);
}

/* vn.py puts "tcp://" before any address that lacks it. */
void ctp_session_add_front(ctp_dropin *self, const char *address)
{
    if (strncmp(address, "tcp://", 6) == 0 && strstr(address + 6, "://"))
        address += 6;
    bool is_feed = strncmp(address, "feed=", 5) == 0;
    size_t used = strlen(self->options), room = sizeof self->options - used;
    if (strpbrk(address, " \t\r\n") || strlen(address) >= sizeof self->first_front)
        self->options_error = "the front's address is too long, or has a space";
    else if ((size_t)snprintf(self->options + used, room, "%s%s ", is_feed ? "" : "front=", address) >= room)
        self->options_error = "too many fronts are registered";
    else if (!self->first_front[0] && !is_feed)
        CTP_PUT(self->first_front, address);
}

static void refuse(ctp_dropin *self, enum ctp_error id, const char *why)
{
    struct ctp_rsp_user_login nobody = {0};
    ctp_call_fail(
        ctp_dropin_respond(self, self->kind->on_login, CTP_RspUserLoginField, &nobody, ctp_dropin_request(self)->id),
        id, why);
    ctp_dropin_finish(self);
}

/* An error's text has room for 80 bytes, which is often not the whole cause. */
void ctp_session_refuse(ctp_dropin *self, enum ctp_error id)
{
    fprintf(stderr, "tickwire: the login of %s failed: %s\n", self->user.UserID, tw_last_error());
    refuse(self, id, tw_last_error());
    ctp_session_close_trader(self);
}

bool ctp_session_admit(ctp_dropin *self, const ctp_request *request)
{
    if (self->gives_up_ns && clock_now_ns() >= self->gives_up_ns) {
        fprintf(stderr, "tickwire: no answer to the login of %s at %s\n", self->user.UserID, self->options);
        ctp_session_close_trader(self);
        ctp_session_cut(self);
        return false;
    }
    if (self->gives_up_ns)
        return true;
    const char *wrong = self->options[0] ? self->options_error : "no front is registered";
    if (self->stage == STAGE_LOGGED_IN || wrong) {
        refuse(self, wrong ? CTP_ERROR_LOGIN : CTP_ERROR_LOGGED_IN, wrong);
        return false;
    }
    struct ctp_req_user_login user;
    ctp_unpack(self->version, CTP_ReqUserLoginField, &request->record, &user);
    if (strcmp(user.UserID, self->user.UserID) != 0 || strcmp(user.Password, self->user.Password) != 0)
        ctp_session_close_trader(self);
    self->user = user;
    explicit_bzero(&user, sizeof user);
    self->gives_up_ns = clock_now_ns() + LOGIN_PATIENCE_NS;
    return true;
}

int ctp_session_log_in(ctp_dropin *self, const char *options)
{
    char all[2 * CTP_OPTIONS_SIZE];
    snprintf(all, sizeof all, "%s%s", self->options, options);
    int result = self->trader ? 0 : tw_trader_open(all, &self->trader);
    if (result == 0)
        result = tw_trader_login(self->trader, self->user.UserID, self->user.Password, 0);
    if (result == 0 || result == -EAGAIN)
        return result == 0;
    ctp_session_refuse(self, result == -EUSERS ? CTP_ERROR_SESSIONS : CTP_ERROR_LOGIN);
    return -1;
}

void ctp_session_welcome(ctp_dropin *self, int front_id, int session_id)
{
    struct ctp_rsp_user_login row = {
        .SystemName = "Tickwire", .FrontID = front_id, .SessionID = session_id, .MaxOrderRef = "0"};
    int64_t now_ns = tw_trader_now(self->trader);
    ctp_time_write(now_ns ? now_ns : clock_wall_ns(), row.TradingDay, row.LoginTime);
    char *times[] = {row.SHFETime, row.DCETime, row.CZCETime, row.FFEXTime, row.INETime, row.GFEXTime};
    for (size_t i = 0; i < COUNT_OF(times); i++)
        memcpy(times[i], row.LoginTime, sizeof row.LoginTime);
    if (self->trading_day[0])
        CTP_PUT(row.TradingDay, self->trading_day);
    CTP_PUT(row.BrokerID, self->user.BrokerID);
    CTP_PUT(row.UserID, self->user.UserID);
    ctp_dropin_respond(self, self->kind->on_login, CTP_RspUserLoginField, &row, ctp_dropin_request(self)->id);
    ctp_dropin_finish(self);
    self->stage = STAGE_LOGGED_IN;
}

/* A real front drops the connection after it, and the library connects again. */
void ctp_session_log_out(ctp_dropin *self)
{
    struct ctp_user_logout row = {0};
    CTP_PUT(row.BrokerID, self->user.BrokerID);
    CTP_PUT(row.UserID, self->user.UserID);
    ctp_call *call =
        ctp_dropin_respond(self, self->kind->on_logout, CTP_UserLogoutField, &row, ctp_dropin_request(self)->id);
    if (self->stage != STAGE_LOGGED_IN) {
        ctp_call_fail(call, CTP_ERROR_NOT_LOGGED_IN, NULL);
        ctp_dropin_finish(self);
        return;
    }
    ctp_session_close_trader(self);
    ctp_session_cut(self);
}
