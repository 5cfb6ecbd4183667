/*
 * What the two drop-in objects share: the library's thread, the requests that wait for it, the callbacks that it makes,
 * and CTP's cycle of connecting, logging in and being cut off.
 *
 * `lock` guards everything below it here, and all that a kind adds. No callback is made while it is held.
 */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>

#include "base/clock.h"
#include "ctp/table/table.h"
#include "ctp/table/words.h"
#include "tickwire/trader.h"

enum { CTP_REQUESTS_MAX = 256, CTP_OPTIONS_SIZE = 2048 };

typedef struct ctp_dropin ctp_dropin;

typedef struct {
    enum ctp_slot count, release, init, join, get_trading_day, register_front, register_name_server, register_fens,
        register_spi, log_in, log_out;
    enum ctp_slot on_connected, on_disconnected, on_login, on_logout, on_error;
    size_t size;
    /* On the library's thread, with the lock. Does a little, and returns false if there was nothing to do. */
    bool (*step)(ctp_dropin *self);
    /* The same, without the lock: sleeps until there may be, or `wake_fd` is readable. */
    void (*wait)(ctp_dropin *self);
    /* With the lock: everything that was queued has been delivered. It may be NULL. */
    void (*delivered)(ctp_dropin *self);
    void (*close)(ctp_dropin *self);
    bool waits_in_poll; /* so a wake must end tw_trader_poll too */
} ctp_dropin_kind;

typedef struct {
    enum ctp_slot slot;
    int id;
    struct ctp_packed record;
} ctp_request;

typedef enum { CALL_PLAIN, CALL_REASON, CALL_RESPONSE, CALL_RETURN, CALL_ERROR_RETURN, CALL_ERROR } ctp_call_form;

typedef struct {
    enum ctp_slot slot;
    ctp_call_form form;
    int request_id;
    bool is_last, has_record;
    struct ctp_rsp_info error;
    struct ctp_packed record;
} ctp_call;

typedef struct {
    ctp_call *calls;
    size_t count, capacity;
} ctp_calls;

/* As the client has been told. */
typedef enum { STAGE_DOWN, STAGE_CONNECTED, STAGE_LOGGED_IN } ctp_stage;

struct ctp_dropin {
    const ctp_function *methods; /* first, as in a C++ object */
    enum ctp_version version;
    const ctp_dropin_kind *kind;
    _Atomic(void *) spi;
    int wake_fd;
    ctp_calls delivering; /* the thread's own */
    char success[8];      /* in GBK */

    pthread_mutex_t lock;
    pthread_cond_t ended;
    pthread_t thread;
    bool has_thread, is_released, has_ended;
    unsigned holders; /* the client, and each thread in Join */
    ctp_stage stage;
    tw_trader *trader;
    int64_t connects_ns, lost_ns, gives_up_ns; /* the last two are 0 unless the link is lost, or a login is under way */
    char options[CTP_OPTIONS_SIZE], first_front[TW_URL_SIZE];
    const char *options_error;
    struct ctp_req_user_login user;
    char trading_day[9];
    ctp_calls waiting;
    unsigned first_request, request_count;
    ctp_request requests[CTP_REQUESTS_MAX];
    ctp_function functions[CTP_SLOTS_MAX];
};

/* Every slot that the kind does not bind afterwards answers "not supported". NULL if there is no memory. */
ctp_dropin *ctp_dropin_create(const ctp_dropin_kind *kind, enum ctp_version version);
#define CTP_DROPIN_BIND(self, slot, function)                                                                          \
    ctp_bind((self)->functions, (self)->version, slot, (ctp_function)(function))

/* These two take the lock. The first queues a request for the thread, and returns what a Req function does. */
int ctp_dropin_ask(ctp_dropin *self, enum ctp_slot slot, enum ctp_record record, const void *packed, int request_id);
void ctp_dropin_sleep(ctp_dropin *self);

/* The rest need it held. */
void ctp_dropin_wake(ctp_dropin *self);
/* Whether a request can be taken: 0, or what its Req function returns. */
int ctp_dropin_admit(const ctp_dropin *self);
/* The oldest that waits, or NULL. It stays until it is finished, or the client is cut off. */
ctp_request *ctp_dropin_request(ctp_dropin *self);
void ctp_dropin_finish(ctp_dropin *self);

/* Each queues a callback, which the caller may still change. `plain` may be NULL. */
ctp_call *ctp_dropin_respond(ctp_dropin *self, enum ctp_slot slot, enum ctp_record record, const void *plain,
                             int request_id);
ctp_call *ctp_dropin_return(ctp_dropin *self, enum ctp_slot slot, enum ctp_record record, const void *plain);
ctp_call *ctp_dropin_complain(ctp_dropin *self, int request_id);
/* Gives it an error: CTP's words for the id, and then `detail`, which may be NULL. */
void ctp_call_fail(ctp_call *call, enum ctp_error id, const char *detail);

/* session.c */
/* Tells the client that it is connected or cut off, when that is due. */
void ctp_session_mind(ctp_dropin *self);
void ctp_session_cut(ctp_dropin *self);
void ctp_session_close_trader(ctp_dropin *self);
/* Begins a ReqUserLogin or goes on with it. False if it has been refused or has taken too long, and is over. */
bool ctp_session_admit(ctp_dropin *self, const ctp_request *request);
/* Then: opens the trader with these options added, and logs in. 1 once it has, 0 meanwhile, -1 if the request is over.
 */
int ctp_session_log_in(ctp_dropin *self, const char *options);
/* Ends the request with the library's last error. */
void ctp_session_refuse(ctp_dropin *self, enum ctp_error id);
void ctp_session_welcome(ctp_dropin *self, int front_id, int session_id);
void ctp_session_log_out(ctp_dropin *self);
void ctp_session_add_front(ctp_dropin *self, const char *address);
