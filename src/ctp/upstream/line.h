/*
 * One session with a CTP trading front, as calls that wait for their answers. A line that is lost stays lost until it
 * is hung up: the next one is a new Api, which gets the whole day again even if the counter has cleared its flows.
 */
#pragma once

#include <pthread.h>

#include "ctp/upstream/library.h"
#include "ctp/upstream/logins.h"

/* Takes one plain record of an answer, on the library's thread. A negative result fails the call that waits. */
typedef int (*ctp_row_taker)(void *context, const void *row);

/* A request, and the record that its answer has. */
typedef struct {
    enum ctp_slot slot;
    enum ctp_record asked, answered;
    const char *what; /* "the funds" */
} ctp_question;

extern const ctp_question ctp_ask_orders, ctp_ask_trades, ctp_ask_funds, ctp_ask_positions, ctp_ask_contracts,
    ctp_ask_margin, ctp_ask_fees;

typedef struct {
    ctp_api api; /* Its owner may hear the reports itself. */
    /* NULL, or called on the library's thread once the line is lost. */
    void (*on_lost)(void *context);
    void *context;

    pthread_mutex_t lock; /* over the rest */
    pthread_cond_t changed;
    bool is_connected, is_lost, is_abandoned;
    int last_request;
    struct {
        const ctp_question *question; /* NULL once it is answered */
        ctp_row_taker take;
        void *context;
        int result;
        unsigned rows;
        ctp_failure failure;
    } awaited;
} ctp_line;

void ctp_line_init(ctp_line *self, const ctp_library *library);
/* Hangs up too. */
void ctp_line_destroy(ctp_line *self);

/* Gives -EHOSTUNREACH if no front answers in that time. The library goes on trying, and the call may be repeated. */
int ctp_line_connect(ctp_line *self, const char *fronts, int64_t timeout_ns);
/*
 * Authenticates and logs in. `take` gets the struct ctp_rsp_user_login before any report comes. A refusal is -EAGAIN
 * if it will pass, and -EACCES if another try with the same password could lock the account.
 */
int ctp_line_log_in(ctp_line *self, const ctp_login *login, ctp_row_taker take, void *context);
/* Confirms the last settlement's statement, without which the counter takes no order. */
int ctp_line_confirm(ctp_line *self, const ctp_login *login);
/* It waits out the flow control. A refusal is -EREMOTEIO. */
int ctp_line_ask(ctp_line *self, const ctp_question *question, const void *request, ctp_row_taker take, void *context);
void ctp_line_hang_up(ctp_line *self);
/* From any thread: every call that waits, now or later, gives -ECANCELED. */
void ctp_line_abandon(ctp_line *self);

/* Waits on a condition that ctp_condition_init made, until a moment of clock_now_ns at the latest. */
void ctp_condition_init(pthread_cond_t *condition);
void ctp_condition_wait(pthread_cond_t *condition, pthread_mutex_t *lock, int64_t until_ns);
