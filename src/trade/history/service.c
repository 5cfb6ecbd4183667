#include "trade/history/service.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/thread.h"
#include "bus/worker.h"
#include "trade/history/answers.h"
#include "trade/history/scribe.h"

enum { NICENESS = 10 };
#define ROUND_NS (250 * NS_PER_MS)
#define ASKED_ROUND_NS (5 * NS_PER_MS)
#define LOOK_NS NS_PER_S
#define RETRY_NS (5 * NS_PER_S)
#define PATIENCE_NS (10 * NS_PER_S) /* of a question, while nothing moves */

/* The asker moves a ticket from FREE to ASKED, and from ANSWERED or ASKED on. The thread makes the other moves. */
typedef enum { TICKET_FREE, TICKET_ASKED, TICKET_ANSWERED, TICKET_ABANDONED } ticket_state;

typedef struct {
    _Atomic ticket_state state; /* each store releases the question or the page to the load that acquires it */
    history_question question;
    int64_t waiting_since_ns; /* the thread's own; 0 before it has seen the question */
    history_page page;
} ticket_slot;

struct history_service {
    char folder[PATH_MAX];
    history_duty duty;
    pthread_t thread;
    mailbox wake;
    atomic_bool stop;
    atomic_int failure;    /* why it cannot be written, or 0 */
    _Atomic uint64_t read; /* the last record in the tables; UINT64_MAX while nobody has asked for a history */

    /* The asker's own: a record that the history had not reached, and since when. */
    uint64_t awaited;
    int64_t awaited_since_ns;

    /* The thread's own. */
    int lock; /* negative while another process writes, or nobody */
    sql db;
    scribe *writer;
    bool is_failing;
    int64_t retry_ns, moved_ns;
    uint64_t last_sequence;
    kept_statement statement;

    ticket_slot tickets[HISTORY_TICKETS];
};

static void close_history(history_service *self)
{
    scribe_close(self->writer);
    self->writer = NULL;
    sql_close(&self->db);
}

static void unlock(history_service *self)
{
    if (self->lock >= 0)
        close(self->lock);
    self->lock = -1;
}

/* Gives 1 if there is more to do at once. */
static int write_some(history_service *self)
{
    if (self->lock < 0 && (self->lock = store_lock(self->folder)) < 0)
        return self->lock == -EBUSY ? 0 : self->lock;
    if (!self->writer) {
        bus_follower *probe;
        TRY(bus_follower_open(self->folder, &(bus_app){0}, &probe)); /* No file is made where there is no journal. */
        bus_follower_close(probe);
        sql_close(&self->db);
        TRY(store_open_to_write(self->folder, &self->db));
        TRY(scribe_open(self->folder, &self->db, true, &self->writer));
    }
    return scribe_step(self->writer);
}

static bool follow(history_service *self)
{
    if (self->db.db && store_has_moved(&self->db)) {
        close_history(self);
        unlock(self);
    }
    if (self->duty != HISTORY_FOLLOWS || clock_now_ns() < self->retry_ns)
        return false;
    int result = write_some(self);
    bool awaits_journal = result == -ENOENT && !self->writer;
    if (result < 0 && !self->is_failing && !awaits_journal)
        log_line("alarm: the history is not being written: %s", error_text());
    else if (result == 0 && self->is_failing)
        log_line("the history is being written again");
    self->is_failing = result > 0 ? self->is_failing : result < 0 && !awaits_journal;
    if (result < 0 || !self->is_failing)
        atomic_store_explicit(&self->failure, self->is_failing ? result : 0, memory_order_relaxed);
    if (result > 0)
        self->moved_ns = clock_now_ns();
    if (result >= 0)
        return result;
    bool is_damaged = result == -EBADMSG && scribe_blames_store(self->writer);
    close_history(self);
    if (is_damaged)
        store_set_aside(self->folder);
    unlock(self);
    self->retry_ns = self->is_failing && !is_damaged ? clock_now_ns() + RETRY_NS : 0;
    return false;
}

static int try_answer(history_service *self, ticket_slot *ticket)
{
    if (self->writer && !scribe_has_reached(self->writer, 0))
        return -EAGAIN;
    if (!self->db.db && store_open_to_read(self->folder, &self->db) < 0) {
        sql_close(&self->db);
        return -EAGAIN;
    }
    int result = history_answer(&self->db, &ticket->question, &self->statement, &ticket->page);
    if (ticket->page.sequence > self->last_sequence)
        self->moved_ns = clock_now_ns();
    self->last_sequence = ticket->page.sequence;
    if (result < 0 && result != -EAGAIN && result != -ENODATA)
        log_line("the history cannot answer for %s: %s", ticket->question.account, error_text());
    return result;
}

/* Gives whether it still waits. */
static bool serve_ticket(history_service *self, ticket_slot *ticket)
{
    ticket_state state = atomic_load_explicit(&ticket->state, memory_order_acquire);
    if (state == TICKET_ASKED) {
        int64_t now_ns = clock_now_ns();
        ticket->waiting_since_ns = ticket->waiting_since_ns ? ticket->waiting_since_ns : now_ns;
        int result = try_answer(self, ticket);
        if (result == -EAGAIN && now_ns - MAX(ticket->waiting_since_ns, self->moved_ns) < PATIENCE_NS)
            return true;
        ticket->page.result = result == -EAGAIN ? -ETIMEDOUT : result;
        if (result < 0)
            ticket->page.count = 0;
        ticket->waiting_since_ns = 0;
        atomic_compare_exchange_strong(&ticket->state, &state, TICKET_ANSWERED);
    }
    if (state == TICKET_ABANDONED) {
        ticket->waiting_since_ns = 0;
        atomic_store_explicit(&ticket->state, TICKET_FREE, memory_order_release);
    }
    return false;
}

/* The tables say it, whichever process writes them. */
static void publish_place(history_service *self)
{
    store_place place = {0};
    if (self->duty == HISTORY_ON_DEMAND)
        return;
    if ((!self->db.db && store_open_to_read(self->folder, &self->db) < 0) || store_get_place(&self->db, &place) < 0)
        close_history(self);
    atomic_store_explicit(&self->read, place.mark.sequence, memory_order_relaxed);
}

static int64_t idle_wait_ns(history_duty duty)
{
    return duty == HISTORY_FOLLOWS ? ROUND_NS : duty == HISTORY_READS ? LOOK_NS : -1;
}

static void *run(void *argument)
{
    history_service *self = argument;
    setpriority(PRIO_PROCESS, (id_t)thread_id(), NICENESS);
    /* The first round waits too, which keeps it out of the way of a core that is starting. */
    for (int64_t wait_ns = idle_wait_ns(self->duty);;) {
        bool is_asked = mailbox_wait(&self->wake, wait_ns), is_waited_for = false;
        if (atomic_load(&self->stop))
            break;
        if (is_asked && self->duty == HISTORY_ON_DEMAND)
            self->duty = HISTORY_FOLLOWS;
        bool has_more = follow(self);
        publish_place(self);
        for (ticket_slot *ticket = self->tickets; ticket < self->tickets + HISTORY_TICKETS; ticket++)
            is_waited_for |= serve_ticket(self, ticket);
        wait_ns = has_more ? 0 : is_waited_for ? ASKED_ROUND_NS : idle_wait_ns(self->duty);
    }
    close_history(self);
    unlock(self);
    return NULL;
}

static int start(history_service *self, const char *folder, const int *cores, unsigned core_count)
{
    cpu_set_t allowed;
    TRY(path_format(self->folder, "%s", folder));
    TRY(worker_choose_cores(cores, core_count, &allowed));
    TRY(mailbox_open(&self->wake));
    int result = worker_start(&self->thread, "history", &allowed, run, self);
    if (result < 0)
        mailbox_close(&self->wake);
    return result;
}

int history_service_open(const char *folder, history_duty duty, const int *cores, unsigned core_count,
                         history_service **out)
{
    history_service *self = calloc(1, sizeof *self);
    if (!self)
        return error_set(-ENOMEM, "not enough memory for the history");
    self->duty = duty;
    self->lock = -1;
    self->read = duty == HISTORY_ON_DEMAND ? UINT64_MAX : 0;
    int result = start(self, folder, cores, core_count);
    if (result < 0)
        free(self);
    else
        *out = self;
    return result;
}

void history_service_close(history_service *self)
{
    if (!self)
        return;
    atomic_store(&self->stop, true);
    mailbox_post(&self->wake, 1);
    pthread_join(self->thread, NULL);
    mailbox_close(&self->wake);
    free(self->statement.text);
    free(self);
}

int history_ask(history_service *self, const history_question *question)
{
    for (int number = 0; number < HISTORY_TICKETS; number++) {
        ticket_slot *ticket = &self->tickets[number];
        if (atomic_load_explicit(&ticket->state, memory_order_acquire) != TICKET_FREE)
            continue;
        ticket->question = *question;
        ticket->question.account[ACCOUNT_ID_SIZE - 1] = 0;
        atomic_store_explicit(&ticket->state, TICKET_ASKED, memory_order_release);
        mailbox_post(&self->wake, 1);
        return number;
    }
    return -EAGAIN;
}

const history_page *history_poll(history_service *self, int ticket)
{
    const ticket_slot *slot = &self->tickets[ticket];
    return atomic_load_explicit(&slot->state, memory_order_acquire) == TICKET_ANSWERED ? &slot->page : NULL;
}

void history_release(history_service *self, int ticket)
{
    ticket_state state = TICKET_ASKED;
    if (!atomic_compare_exchange_strong(&self->tickets[ticket].state, &state, TICKET_ABANDONED))
        atomic_store_explicit(&self->tickets[ticket].state, TICKET_FREE, memory_order_release);
}

void history_find_trouble(history_service *self, uint64_t committed, int64_t now_ns, char *out, size_t size)
{
    int failure = atomic_load_explicit(&self->failure, memory_order_relaxed);
    uint64_t read = atomic_load_explicit(&self->read, memory_order_relaxed);
    if (read >= self->awaited || committed < self->awaited) {
        self->awaited = committed;
        self->awaited_since_ns = now_ns;
    }
    out[0] = '\0';
    if (failure)
        snprintf(out, size,
                 "the history in %.300s is not being written (%s), so queries go stale and the journal cannot be "
                 "trimmed: the core's log has the cause",
                 self->folder, strerror(-failure));
    else if (now_ns - self->awaited_since_ns >= HISTORY_LAG_NS)
        snprintf(out, size,
                 "the history in %.300s is %llu records and at least %lld s behind the log, so queries are stale and "
                 "the journal cannot be trimmed: see that whatever writes it runs, and has a CPU and room on disk",
                 self->folder, (unsigned long long)(committed - read),
                 (long long)((now_ns - self->awaited_since_ns) / NS_PER_S));
}
