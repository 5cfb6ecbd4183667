#include "ctp/dropin/api.h"

#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>

#include "base/array.h"
#include "base/error.h"
#include "base/thread.h"

enum { CALLS_WAITING_MAX = 1 << 16, LONGEST_SLEEP_MS = 100 };

static ctp_call *queue_call(ctp_dropin *self, enum ctp_slot slot, ctp_call_form form)
{
    static _Thread_local ctp_call lost;
    ctp_calls *queue = &self->waiting;
    bool has_room = array_reserve(&queue->calls, &queue->capacity, queue->count + 1, sizeof *queue->calls) == 0;
    ctp_call *call = has_room ? &queue->calls[queue->count++] : &lost;
    memset(call, 0, offsetof(ctp_call, record));
    call->slot = slot;
    call->form = form;
    call->is_last = true;
    CTP_PUT(call->error.ErrorMsg, self->success);
    return call;
}

ctp_call *ctp_dropin_return(ctp_dropin *self, enum ctp_slot slot, enum ctp_record record, const void *plain)
{
    ctp_call *call = queue_call(self, slot, CALL_RETURN);
    call->has_record = plain;
    if (plain)
        ctp_pack(self->version, record, plain, &call->record);
    return call;
}

ctp_call *ctp_dropin_respond(ctp_dropin *self, enum ctp_slot slot, enum ctp_record record, const void *plain,
                             int request_id)
{
    ctp_call *call = ctp_dropin_return(self, slot, record, plain);
    call->form = CALL_RESPONSE;
    call->request_id = request_id;
    return call;
}

ctp_call *ctp_dropin_complain(ctp_dropin *self, int request_id)
{
    ctp_call *call = queue_call(self, self->kind->on_error, CALL_ERROR);
    call->request_id = request_id;
    return call;
}

void ctp_call_fail(ctp_call *call, enum ctp_error id, const char *detail)
{
    char text[ERROR_TEXT_MAX];
    snprintf(text, sizeof text, "%s%s%s", ctp_error_words(id), detail ? ": " : "", detail ? detail : "");
    call->error.ErrorID = (int)id;
    ctp_text_to_gbk(text, call->error.ErrorMsg, sizeof call->error.ErrorMsg);
}

/* The error is never null, since many clients read it without looking. */
static void make_call(const ctp_dropin *self, void *spi, ctp_call *call)
{
    struct ctp_packed error;
    ctp_pack(self->version, CTP_RspInfoField, &call->error, &error);
    ctp_function method = ctp_method(spi, self->version, call->slot);
    void *record = call->has_record ? &call->record : NULL;
    if (call->form == CALL_PLAIN)
        ((void (*)(void *))method)(spi);
    else if (call->form == CALL_REASON)
        ((void (*)(void *, int))method)(spi, CTP_READ_FAILED);
    else if (call->form == CALL_RESPONSE)
        ((ctp_response_function)method)(spi, record, &error, call->request_id, call->is_last);
    else if (call->form == CALL_RETURN)
        ((ctp_return_function)method)(spi, record);
    else if (call->form == CALL_ERROR_RETURN)
        ((ctp_error_return_function)method)(spi, record, &error);
    else
        ((void (*)(void *, void *, int, bool))method)(spi, &error, call->request_id, true);
}

/* Lets go of the lock meanwhile. Returns whether the client has had them all. */
static bool deliver(ctp_dropin *self)
{
    ctp_calls taken = self->waiting;
    self->waiting = self->delivering;
    pthread_mutex_unlock(&self->lock);
    size_t made = 0;
    for (void *spi; made < taken.count && (spi = atomic_load(&self->spi)); made++)
        make_call(self, spi, &taken.calls[made]);
    self->delivering = (ctp_calls){taken.calls, 0, taken.capacity};
    pthread_mutex_lock(&self->lock);
    return made == taken.count;
}

/* Lets go of the lock for good. */
static void let_go(ctp_dropin *self)
{
    bool is_last = --self->holders == 0;
    pthread_mutex_unlock(&self->lock);
    if (!is_last)
        return;
    self->kind->close(self);
    close(self->wake_fd);
    free(self->waiting.calls);
    free(self->delivering.calls);
    pthread_cond_destroy(&self->ended);
    pthread_mutex_destroy(&self->lock);
    explicit_bzero(&self->user, sizeof self->user);
    free(self);
}

static void *run(void *argument)
{
    ctp_dropin *self = argument;
    pthread_mutex_lock(&self->lock);
    for (bool is_heard = true; !self->is_released;) {
        ctp_session_mind(self);
        bool is_busy = self->kind->step(self) || self->waiting.count;
        is_heard &= deliver(self);
        if (is_heard && self->waiting.count == 0 && self->kind->delivered)
            self->kind->delivered(self);
        if (is_busy)
            continue;
        pthread_mutex_unlock(&self->lock);
        self->kind->wait(self);
        pthread_mutex_lock(&self->lock);
    }
    ctp_session_close_trader(self);
    self->has_ended = true;
    pthread_cond_broadcast(&self->ended);
    let_go(self);
    return NULL;
}

void ctp_dropin_sleep(ctp_dropin *self)
{
    struct pollfd watched[] = {{self->wake_fd, POLLIN, 0}, {-1, POLLIN, 0}};
    pthread_mutex_lock(&self->lock);
    bool may_sleep = !self->trader || tw_trader_arm(self->trader) == 0;
    watched[1].fd = self->trader ? tw_trader_fd(self->trader) : -1;
    pthread_mutex_unlock(&self->lock);
    eventfd_t count;
    if (may_sleep && poll(watched, COUNT_OF(watched), LONGEST_SLEEP_MS) > 0 && watched[0].revents)
        eventfd_read(self->wake_fd, &count);
}

void ctp_dropin_wake(ctp_dropin *self)
{
    eventfd_write(self->wake_fd, 1);
    if (self->kind->waits_in_poll && self->trader)
        tw_trader_wake(self->trader);
}

int ctp_dropin_admit(const ctp_dropin *self)
{
    return self->stage == STAGE_DOWN                  ? CTP_NO_LINK
           : self->waiting.count >= CALLS_WAITING_MAX ? CTP_TOO_MANY_OUTSTANDING
                                                      : 0;
}

int ctp_dropin_ask(ctp_dropin *self, enum ctp_slot slot, enum ctp_record record, const void *packed, int request_id)
{
    pthread_mutex_lock(&self->lock);
    int result = self->request_count == CTP_REQUESTS_MAX ? CTP_TOO_MANY_OUTSTANDING : ctp_dropin_admit(self);
    if (result == 0) {
        ctp_request *request = &self->requests[(self->first_request + self->request_count++) % CTP_REQUESTS_MAX];
        *request = (ctp_request){.slot = slot, .id = request_id};
        if (packed)
            memcpy(&request->record, packed, (size_t)ctp_sizes[record][self->version]);
        ctp_dropin_wake(self);
    }
    pthread_mutex_unlock(&self->lock);
    return result;
}

ctp_request *ctp_dropin_request(ctp_dropin *self)
{
    return self->request_count ? &self->requests[self->first_request] : NULL;
}

void ctp_dropin_finish(ctp_dropin *self)
{
    explicit_bzero(&self->requests[self->first_request], sizeof *self->requests); /* It may hold a password. */
    self->first_request = (self->first_request + 1) % CTP_REQUESTS_MAX;
    self->request_count--;
    self->gives_up_ns = 0;
}

/* The thread stays on its caller's cores, as the vendor's does. Any other may be the engine's. */
static void init(ctp_dropin *self)
{
    pthread_mutex_lock(&self->lock);
    if (!self->has_thread) {
        self->has_thread = worker_start(&self->thread, "tickwire-ctp", NULL, run, self) == 0;
        self->holders += self->has_thread;
    }
    if (!self->has_thread)
        fprintf(stderr, "tickwire: %s\n", error_text());
    pthread_mutex_unlock(&self->lock);
}

static int join(ctp_dropin *self)
{
    pthread_mutex_lock(&self->lock);
    self->holders++;
    while (self->has_thread && !self->has_ended)
        pthread_cond_wait(&self->ended, &self->lock);
    let_go(self);
    return 0;
}

/* No callback is under way once it returns, unless it was called from one. */
static void release(ctp_dropin *self)
{
    atomic_store(&self->spi, NULL);
    pthread_mutex_lock(&self->lock);
    self->is_released = true;
    self->stage = STAGE_DOWN;
    ctp_dropin_wake(self);
    pthread_t thread = self->thread;
    bool has_thread = self->has_thread;
    let_go(self);
    if (has_thread && pthread_equal(thread, pthread_self()))
        pthread_detach(thread);
    else if (has_thread)
        pthread_join(thread, NULL);
}

static const char *get_trading_day(ctp_dropin *self)
{
    return self->trading_day;
}

static void register_front(ctp_dropin *self, const char *address)
{
    pthread_mutex_lock(&self->lock);
    ctp_session_add_front(self, address ? address : "");
    pthread_mutex_unlock(&self->lock);
}

static void register_spi(ctp_dropin *self, void *spi)
{
    atomic_store(&self->spi, spi);
}

/* Every request that is not bound has this form. */
static int refuse_request(ctp_dropin *self, const void *record, int request_id)
{
    (void)record;
    pthread_mutex_lock(&self->lock);
    int result = ctp_dropin_admit(self);
    if (result == 0) {
        ctp_call_fail(ctp_dropin_complain(self, request_id), CTP_ERROR_UNSUPPORTED, "not supported by Tickwire");
        ctp_dropin_wake(self);
    }
    pthread_mutex_unlock(&self->lock);
    return result;
}

static void refuse_name_server(ctp_dropin *self)
{
    pthread_mutex_lock(&self->lock);
    ctp_call_fail(ctp_dropin_complain(self, 0), CTP_ERROR_UNSUPPORTED,
                  "name servers are not supported: use RegisterFront");
    ctp_dropin_wake(self);
    pthread_mutex_unlock(&self->lock);
}

static int log_in(ctp_dropin *self, const void *record, int request_id)
{
    return ctp_dropin_ask(self, self->kind->log_in, CTP_ReqUserLoginField, record, request_id);
}

static int log_out(ctp_dropin *self, const void *record, int request_id)
{
    return ctp_dropin_ask(self, self->kind->log_out, CTP_UserLogoutField, record, request_id);
}

ctp_dropin *ctp_dropin_create(const ctp_dropin_kind *kind, enum ctp_version version)
{
    ctp_dropin *self = calloc(1, kind->size);
    if (!self || (self->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) < 0) {
        free(self);
        return NULL;
    }
    self->methods = self->functions;
    self->version = version;
    self->kind = kind;
    self->holders = 1;
    ctp_text_to_gbk(ctp_error_words(0), self->success, sizeof self->success);
    pthread_mutex_init(&self->lock, NULL);
    pthread_cond_init(&self->ended, NULL);
    for (int slot = 0; slot < ctp_slots[kind->count][version]; slot++)
        self->functions[slot] = (ctp_function)refuse_request;
    CTP_DROPIN_BIND(self, kind->release, release);
    CTP_DROPIN_BIND(self, kind->init, init);
    CTP_DROPIN_BIND(self, kind->join, join);
    CTP_DROPIN_BIND(self, kind->get_trading_day, get_trading_day);
    CTP_DROPIN_BIND(self, kind->register_front, register_front);
    CTP_DROPIN_BIND(self, kind->register_name_server, refuse_name_server);
    CTP_DROPIN_BIND(self, kind->register_fens, refuse_name_server);
    CTP_DROPIN_BIND(self, kind->register_spi, register_spi);
    CTP_DROPIN_BIND(self, kind->log_in, log_in);
    CTP_DROPIN_BIND(self, kind->log_out, log_out);
    return self;
}
