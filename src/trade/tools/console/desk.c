#include "trade/tools/console/desk.h"

#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "base/cpu.h"
#include "base/error.h"
#include "base/thread.h"
#include "trade/cluster/placement.h"
#include "trade/tools/console/views.h"

enum { NICENESS = 5 };
#define FOLLOW_INTERVAL_NS (200 * NS_PER_MS)
#define CATCH_UP_PAUSE_NS (200 * NS_PER_US)
#define HEALTH_INTERVAL_NS NS_PER_S

static void view_health(desk *self, const desk_user *user, web_request *request)
{
    (void)user;
    web_answer_json(request, MHD_HTTP_OK, health_report(&self->health));
}

static void preview(desk *self, const desk_user *user, web_request *request)
{
    acts_preview(&self->acts, user, request);
}

static void confirm(desk *self, const desk_user *user, web_request *request)
{
    acts_confirm(&self->acts, user, request);
}

static void log_out(desk *self, const desk_user *user, web_request *request)
{
    (void)user;
    gate_log_out(&self->gate, request);
}

/* All of these need a login. */
static const struct {
    const char *path;
    desk_view *answer;
    bool is_post, reads_books;
} routes[] = {
    {"/api/overview", view_overview, .reads_books = true},
    {"/api/accounts", view_accounts, .reads_books = true},
    {"/api/account", view_account, .reads_books = true},
    {"/api/contracts", view_contracts, .reads_books = true},
    {"/api/alarms", view_alarms, .reads_books = true},
    {"/api/accounts.csv", view_accounts_csv, .reads_books = true},
    {"/api/positions.csv", view_positions_csv, .reads_books = true},
    {"/api/records", view_records, .reads_books = false},
    {"/api/records.csv", view_records_csv, .reads_books = false},
    {"/api/health", view_health, .reads_books = false},
    {"/api/preview", preview, .is_post = true},
    {"/api/confirm", confirm, .is_post = true},
    {"/api/logout", log_out, .is_post = true},
};

static void handle(void *context, web_request *request)
{
    desk *self = context;
    desk_user user;
    if (web_page_serve(&self->page, request))
        return;
    if (request->is_post && strcmp(request->path, "/api/login") == 0) {
        gate_log_in(&self->gate, request);
        return;
    }
    size_t at = 0;
    while (at < COUNT_OF(routes) &&
           (routes[at].is_post != request->is_post || strcmp(routes[at].path, request->path) != 0))
        at++;
    if (at == COUNT_OF(routes)) {
        error_write("there is no such page");
        web_refuse(request, MHD_HTTP_NOT_FOUND, "not_found");
    } else if (gate_admit(&self->gate, request, &user)) {
        if (routes[at].reads_books)
            pthread_mutex_lock(&self->books.lock);
        routes[at].answer(self, &user, request);
        if (routes[at].reads_books)
            pthread_mutex_unlock(&self->books.lock);
    }
}

typedef struct {
    desk *owner;
    atomic_bool stop;
} follower;

static void *follow_books(void *argument)
{
    follower *self = argument;
    while (!atomic_load(&self->stop))
        clock_sleep_ns(books_follow(&self->owner->books, &self->owner->health) ? CATCH_UP_PAUSE_NS
                                                                               : FOLLOW_INTERVAL_NS);
    return NULL;
}

static void watch_health(desk *self, const sigset_t *endings)
{
    for (int64_t due_ns = clock_now_ns() + HEALTH_INTERVAL_NS;;) {
        struct timespec wait = clock_timespec(MAX(due_ns - clock_now_ns(), 0));
        if (sigtimedwait(endings, NULL, &wait) > 0)
            return;
        due_ns = clock_now_ns() + HEALTH_INTERVAL_NS;
        health_look(&self->health);
    }
}

/* Every thread and command that it starts inherits this. */
static int keep_off_order_path(const cluster *layout)
{
    int cores[CPU_SETSIZE], count = cpu_allowed(cores, CPU_SETSIZE);
    TRY(count);
    setpriority(PRIO_PROCESS, 0, MAX(getpriority(PRIO_PROCESS, 0), NICENESS));
    return cpu_confine(cores, cluster_spare_cores(layout, cores, (unsigned)count));
}

static int run(desk *self, web_server *server)
{
    sigset_t endings;
    sigemptyset(&endings);
    sigaddset(&endings, SIGINT);
    sigaddset(&endings, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &endings, NULL);
    signal(SIGPIPE, SIG_IGN);
    health_look(&self->health);

    follower books = {.owner = self};
    pthread_t thread;
    if ((errno = pthread_create(&thread, NULL, follow_books, &books)) != 0)
        return error_errno("cannot start a thread");
    int result = web_start(server);
    if (result == 0)
        watch_health(self, &endings);
    atomic_store(&books.stop, true);
    pthread_join(thread, NULL);
    return result;
}

static int open_and_run(desk *self, const desk_setup *setup, web_server **server)
{
    TRY(cluster_load(setup->file, &self->layout));
    TRY(gate_open(&self->gate, setup->file));
    TRY(web_open(&(web_setup){setup->listen, setup->certificate_file, setup->key_file, handle, self}, server));
    TRY(web_page_load(&self->page));
    TRY(keep_off_order_path(&self->layout));
    TRY(health_open(&self->health, &self->layout, &setup->processes));
    TRY(books_open(&self->books, &self->layout));
    acts_open(&self->acts, setup->file, &self->books);
    return run(self, *server);
}

int desk_serve(const desk_setup *setup)
{
    desk *self = calloc(1, sizeof *self);
    web_server *server = NULL;
    if (!self)
        return error_set(-ENOMEM, "not enough memory");
    saved_error result = error_save(open_and_run(self, setup, &server));
    web_close(server);
    acts_close(&self->acts);
    books_close(&self->books);
    health_close(&self->health);
    web_page_free(&self->page);
    gate_close(&self->gate);
    cluster_free(&self->layout);
    free(self);
    return error_restore(&result);
}
