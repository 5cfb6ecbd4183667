/* The CTP venue plug-in as the gateway sees it: a session for each exchange, which is up while a login is. */
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/thread.h"
#include "ctp/upstream/desk.h"
#include "ctp/upstream/plugins.h"

/* The gateway gives a connection ten seconds. A login that takes longer goes on, and serves the next. */
#define JOIN_WAIT_NS (6 * NS_PER_S)
#define LINGER_NS (70 * NS_PER_S)
/* The log's questions come first, and may show a trade to be its own. */
#define SWEEP_DELAY_NS (2 * NS_PER_S)
#define ROUND_NS (250 * NS_PER_MS)

static pthread_mutex_t desks_lock = PTHREAD_MUTEX_INITIALIZER;
static ctp_desk *desks;

ctp_session *ctp_desk_session(const ctp_desk *self, uint64_t serial)
{
    for (size_t i = 0; i < CTP_SESSIONS_MAX; i++)
        if (self->sessions[i] && self->sessions[i]->serial == serial)
            return self->sessions[i]->connection && self->sessions[i]->is_up ? self->sessions[i] : NULL;
    return NULL;
}

static void go_up(ctp_session *self)
{
    ctp_session_tell_lost_orders(self);
    if (self->log.is_recovering)
        ctp_session_sweep(self, INT64_MAX);
    self->is_up = true;
    self->since_ns = clock_now_ns();
    self->gateway->up(self->gateway, self->connection);
}

static void go_down(ctp_session *self, const ctp_seat *cause)
{
    (cause->state == SEAT_REFUSED ? self->gateway->refused : self->gateway->down)(self->gateway, self->connection,
                                                                                  cause->why);
    self->connection = 0;
}

/* One account's wrong password must not stop the others. A recovery, though, needs to see every login's orders. */
static void review(ctp_session *self)
{
    size_t ready = 0, trying = 0, refused = 0, count = self->desk->seat_count;
    const ctp_seat *worst = self->desk->seats;
    FOR_EACH_LOGIN (seat, self->desk) {
        ready += seat->state == SEAT_READY;
        trying += seat->state == SEAT_TRYING;
        refused += seat->state == SEAT_REFUSED;
        if (worst->state == SEAT_READY || seat->state == SEAT_REFUSED)
            worst = seat;
    }
    bool is_late = clock_now_ns() - self->since_ns > JOIN_WAIT_NS;
    if (self->is_up) {
        if (!ready)
            go_down(self, worst);
    } else if (ready == count || (ready && !self->log.is_recovering && (!trying || is_late))) {
        go_up(self);
    } else if (is_late || refused == count) {
        go_down(self, worst);
    }
}

void ctp_desk_review(ctp_desk *self)
{
    for (size_t i = 0; i < CTP_SESSIONS_MAX; i++)
        if (self->sessions[i] && self->sessions[i]->connection)
            review(self->sessions[i]);
}

static void raise_alarm(const ctp_session *session, bool *is_told, const char *text)
{
    if (!*is_told)
        ctp_session_report(session, &(tw_venue_report){.kind = TW_VENUE_ALARM}, &(tw_venue_details){.text = text});
    *is_told = true;
}

static void watch(ctp_session *self, int64_t now_ns)
{
    if (now_ns - self->since_ns > SWEEP_DELAY_NS)
        ctp_session_sweep(self, now_ns - SWEEP_DELAY_NS);
    FOR_EACH_LOGIN (seat, self->desk) {
        if (seat->is_barred && seat->state == SEAT_REFUSED)
            raise_alarm(self, &seat->has_told_barred, seat->why);
        if (seat->book.has_overflowed)
            raise_alarm(self, &seat->has_told_overflow,
                        "a login has more orders or trades today than the gateway can follow, so reports may be lost");
    }
}

static void *mind_time(void *desk)
{
    ctp_desk *self = desk;
    pthread_mutex_lock(&self->lock);
    while (!self->is_closing) {
        FOR_EACH_LOGIN (seat, self)
            ctp_seat_pump(seat);
        int64_t now_ns = clock_now_ns(), next_ns = now_ns + ROUND_NS;
        ctp_desk_review(self);
        for (size_t i = 0; i < CTP_SESSIONS_MAX; i++)
            if (self->sessions[i] && self->sessions[i]->connection && self->sessions[i]->is_up)
                watch(self->sessions[i], now_ns);
        FOR_EACH_LOGIN (seat, self)
            if (seat->queue_count > 0 && !seat->is_sending)
                next_ns = MIN(next_ns, seat->paused_until_ns);
        if (!self->is_closing)
            ctp_condition_wait(&self->changed, &self->lock, next_ns);
    }
    pthread_mutex_unlock(&self->lock);
    return NULL;
}

static void close_desk(ctp_desk *self)
{
    pthread_mutex_lock(&self->lock);
    self->is_closing = true;
    pthread_cond_broadcast(&self->changed);
    pthread_mutex_unlock(&self->lock);
    FOR_EACH_LOGIN (seat, self)
        ctp_line_abandon(&seat->line);
    if (self->has_thread)
        pthread_join(self->thread, NULL);
    FOR_EACH_LOGIN (seat, self)
        if (seat->has_thread)
            pthread_join(seat->thread, NULL);
    FOR_EACH_LOGIN (seat, self) {
        ctp_line_destroy(&seat->line);
        ctp_book_close(&seat->book);
        explicit_bzero(&seat->login, sizeof seat->login);
    }
    hash_map_free(&self->accounts);
    pthread_cond_destroy(&self->changed);
    pthread_mutex_destroy(&self->lock);
    free(self->seats);
    free(self->address);
    free(self->library_path);
    free(self->logins_path);
    free(self);
}

static int add_seats(ctp_desk *self, const ctp_logins *logins)
{
    if (!(self->seats = calloc(logins->count, sizeof *self->seats)))
        return error_set(-ENOMEM, "not enough memory");
    for (size_t i = 0; i < logins->count; i++) {
        const ctp_login *login = &logins->items[i];
        TRY(login->front[0] ? 0 : ctp_fronts_check(self->address));
        TRY(ctp_seat_open(&self->seats[self->seat_count++], self, login));
        for (unsigned k = 0; k < login->account_count; k++)
            TRY(hash_map_put_index(&self->accounts, hash_text(login->accounts[k]), i * CTP_LOGIN_ACCOUNTS_MAX + k));
    }
    return 0;
}

static int start_desk(ctp_desk *self, const tw_venue_gateway *gateway)
{
    self->partition = gateway->partition;
    if (!(self->address = strdup(gateway->address)) || !(self->library_path = strdup(gateway->library)) ||
        !(self->logins_path = strdup(gateway->logins)))
        return error_set(-ENOMEM, "not enough memory");
    TRY(ctp_library_load(&self->library, gateway->library, false, gateway->options));
    ctp_logins logins;
    int result = ctp_logins_load(gateway->logins, &logins);
    if (result == 0)
        result = add_seats(self, &logins);
    ctp_logins_free(&logins);
    TRY(result);
    cpu_set_t cores;
    TRY(worker_choose_cores(NULL, 0, &cores));
    TRY(worker_start(&self->thread, "ctp-desk", &cores, mind_time, self));
    self->has_thread = true;
    FOR_EACH_LOGIN (seat, self) {
        TRY(worker_start(&seat->thread, "ctp-login", &cores, ctp_seat_keep, seat));
        seat->has_thread = true;
    }
    return 0;
}

/* With `desks_lock` held. */
static int find_desk(const tw_venue_gateway *gateway, ctp_desk **out)
{
    for (*out = desks; *out; *out = (*out)->next)
        if ((*out)->partition == gateway->partition && strcmp((*out)->address, gateway->address) == 0 &&
            strcmp((*out)->library_path, gateway->library) == 0 && strcmp((*out)->logins_path, gateway->logins) == 0)
            return 0;
    ctp_desk *self = calloc(1, sizeof *self);
    if (!self)
        return error_set(-ENOMEM, "not enough memory");
    pthread_mutex_init(&self->lock, NULL);
    ctp_condition_init(&self->changed);
    saved_error started = error_save(start_desk(self, gateway));
    if (started.code < 0) {
        close_desk(self);
        return error_restore(&started);
    }
    self->next = desks;
    *out = desks = self;
    return 0;
}

/* Puts `to` in the place of `from`. Returns how many sessions the desk then has, or -ENOSPC. */
static int replace_session(ctp_desk *self, const ctp_session *from, ctp_session *to)
{
    int count = 0;
    bool is_done = false;
    pthread_mutex_lock(&self->lock);
    for (size_t i = 0; i < CTP_SESSIONS_MAX; i++) {
        if (!is_done && (is_done = self->sessions[i] == from))
            self->sessions[i] = to;
        count += self->sessions[i] != NULL;
    }
    pthread_mutex_unlock(&self->lock);
    return is_done ? count : error_set(-ENOSPC, "a login serves at most %d exchanges", CTP_SESSIONS_MAX);
}

static void *open_session(const tw_venue_gateway *gateway, char *error, size_t error_size)
{
    ctp_session *self = calloc(1, sizeof *self);
    pthread_mutex_lock(&desks_lock);
    int result = self ? find_desk(gateway, &self->desk) : error_set(-ENOMEM, "not enough memory");
    if (result == 0) {
        self->gateway = gateway;
        result = replace_session(self->desk, NULL, self);
    }
    pthread_mutex_unlock(&desks_lock);
    if (result >= 0)
        return self;
    snprintf(error, error_size, "%s", error_text());
    free(self);
    return NULL;
}

static void close_session(void *session)
{
    ctp_session *self = session;
    pthread_mutex_lock(&desks_lock);
    if (replace_session(self->desk, self, NULL) == 0) {
        ctp_desk **link = &desks;
        while (*link != self->desk)
            link = &(*link)->next;
        *link = self->desk->next;
        close_desk(self->desk);
    }
    pthread_mutex_unlock(&desks_lock);
    free(self);
}

static void join(void *session, uint64_t connection, const tw_venue_log *log)
{
    ctp_session *self = session;
    ctp_desk *desk = self->desk;
    pthread_mutex_lock(&desk->lock);
    *self = (ctp_session){.desk = desk,
                          .gateway = self->gateway,
                          .connection = connection,
                          .serial = ++desk->last_serial,
                          .log = *log,
                          .since_ns = clock_now_ns()};
    desk->wanted_until_ns = INT64_MAX;
    review(self);
    pthread_cond_broadcast(&desk->changed);
    pthread_mutex_unlock(&desk->lock);
}

static void disconnect(void *session)
{
    ctp_session *self = session;
    ctp_desk *desk = self->desk;
    pthread_mutex_lock(&desk->lock);
    self->connection = 0;
    desk->wanted_until_ns = clock_now_ns() + LINGER_NS;
    for (size_t i = 0; i < CTP_SESSIONS_MAX; i++)
        if (desk->sessions[i] && desk->sessions[i]->connection)
            desk->wanted_until_ns = INT64_MAX;
    pthread_mutex_unlock(&desk->lock);
}

static void send_request(void *session, const tw_venue_request *request)
{
    ctp_session *self = session;
    pthread_mutex_lock(&self->desk->lock);
    ctp_session_request(self, request);
    pthread_mutex_unlock(&self->desk->lock);
}

const tw_venue_plugin ctp_venue_plugin = {.version = TW_VENUE_VERSION,
                                          .open = open_session,
                                          .close = close_session,
                                          .disconnect = disconnect,
                                          .send = send_request,
                                          .join = join};
