#include "trade/roles/feed/hub.h"

#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/cpu.h"
#include "base/memory.h"
#include "base/warm_code.h"
#include "msg/link.h"
#include "trade/agent/tick_links.h"
#include "trade/schema/tick.h"

/* Each visit holds the lock for a system call. On shm there is nothing to repair, so they can be few. */
#define SERVICE_MULTICAST_NS (200 * NS_PER_US)
#define SERVICE_SHM_NS (5 * NS_PER_MS)
#define RETRY_NS (50 * NS_PER_US)

/* Its address tells the threads apart. pthread_self is a call to a page that goes cold, which costs a tick 0.5 us. */
static _Thread_local char thread_mark;

static bool is_own_thread(const hub *self)
{
    return self->owner == &thread_mark;
}

/* Only the holder of the lock writes these, so no locked instruction is needed. */
static void count_up(_Atomic uint64_t *count)
{
    atomic_store_explicit(count, atomic_load_explicit(count, memory_order_relaxed) + 1, memory_order_release);
}

static bool may_publish(const hub *self, uint64_t index, sieve_facts facts)
{
    return LIKELY(!facts.is_news && !self->holds_all) || index < self->released;
}

/* Not by tw_send, which does the context's housekeeping whenever calls are rare. hub_poll sees to that. */
static bool publish(hub *self, tick_frame *frame)
{
    frame->sent_cycles = clock_cycles();
    int result = self->publisher->ops->send(self->publisher, frame, sizeof *frame, 0);
    if (UNLIKELY(result != 0 && result != -EAGAIN))
        self->failure = result;
    return result == 0;
}

static void publish_waiting(hub *self)
{
    for (uint64_t next; (next = self->published) < self->written; count_up(&self->published)) {
        hub_entry *entry = &self->ring[next % HUB_RING];
        tick_frame frame = entry->frame; /* The feed's thread may be reading the entry. */
        if (!may_publish(self, next, entry->facts) || !publish(self, &frame))
            return;
    }
}

KEPT_WARM static void take_passed(void *context, const tw_tick *tick, sieve_facts facts)
{
    hub *self = context;
    uint64_t index = self->written;
    bool may_go = LIKELY(self->published == index) && may_publish(self, index, facts);
    if (self->gateway && may_go && is_own_thread(self) && UNLIKELY(self->gateway->heed))
        self->gateway->heed(self->gateway, tick, self->wall_ns);
    tick_frame frame = {frame_make(FRAME_TICK, 0, self->host, index + 1), 0, *tick};
    bool has_gone = may_go && publish(self, &frame);
    self->ring[index % HUB_RING] = (hub_entry){frame, facts};
    count_up(&self->written);
    if (has_gone)
        count_up(&self->published);
    if (UNLIKELY(facts.is_off_clock))
        count_up(&self->current->off_clock);
}

static void note_complaint(hub_source *source)
{
    snprintf(source->complaint, sizeof source->complaint, "%s", error_text());
}

void hub_complain(hub *self, unsigned source)
{
    pthread_mutex_lock(&self->lock);
    note_complaint(&self->sources[source]);
    count_up(&self->sources[source].verdicts[SIEVE_BAD]);
    pthread_mutex_unlock(&self->lock);
}

/* With the lock held. Returns false if there will be none. */
COLD static bool await_room(hub *self)
{
    while (!hub_has_room(self) && !self->is_closing && !is_own_thread(self)) {
        pthread_mutex_unlock(&self->lock);
        clock_sleep_ns(RETRY_NS);
        pthread_mutex_lock(&self->lock);
    }
    error_write("a tick was dropped, since %d are waiting", HUB_RING);
    return hub_has_room(self);
}

void hub_offer(hub *self, unsigned source, const tw_tick *tick, size_t size)
{
    sieve_prefetch(self->sieve, tick->symbol);
    tw_tick copy;
    tick_copy(&copy, tick, size);
    int64_t wall_ns = clock_wall_ns();
    pthread_mutex_lock(&self->lock);
    bool has_room = LIKELY(hub_has_room(self)) || await_room(self);
    self->wall_ns = wall_ns;
    hub_source *from = self->current = &self->sources[source];
    sieve_verdict verdict = has_room ? sieve_take(self->sieve, source, from->exchanges, &copy, wall_ns) : SIEVE_BAD;
    if (UNLIKELY(verdict == SIEVE_BAD))
        note_complaint(from);
    count_up(&from->verdicts[verdict]);
    /* hub_prepare_wait sets this under the lock, so one of us sees what the other did. */
    bool must_wake = verdict == SIEVE_PASSED && atomic_load_explicit(&self->is_asleep, memory_order_relaxed);
    if (must_wake)
        self->is_asleep = false;
    pthread_mutex_unlock(&self->lock);
    if (must_wake)
        eventfd_write(self->wake_fd, 1);
}

void hub_release(hub *self, uint64_t count)
{
    if (self->published >= count)
        return;
    pthread_mutex_lock(&self->lock);
    self->released = count;
    publish_waiting(self);
    pthread_mutex_unlock(&self->lock);
}

void hub_warm(hub *self, const char symbol[TW_SYMBOL_SIZE])
{
    if (pthread_mutex_trylock(&self->lock) != 0)
        return;
    sieve_prefetch(self->sieve, symbol);
    link_warm(self->publisher, sizeof(tick_frame));
    cpu_prefetch_range(hub_entry_at(self, self->written), sizeof(hub_entry));
    cpu_prefetch_range(self, offsetof(hub, sources[0].complaint));
    pthread_mutex_unlock(&self->lock);
}

int hub_poll(hub *self, const agent_turn *turn)
{
    if (turn->after_sleep)
        self->is_asleep = false;
    else if (LIKELY(turn->now_ns < self->service_at_ns))
        return 0;
    tw_event unused;
    pthread_mutex_lock(&self->lock);
    tw_poll(self->ctx, &unused, 1, 0);
    publish_waiting(self);
    int failure = self->failure;
    self->service_at_ns = turn->now_ns + (self->published < self->released ? RETRY_NS : self->service_every_ns);
    pthread_mutex_unlock(&self->lock);
    return failure ? error_set(failure, "cannot publish ticks: %s", strerror(-failure)) : 0;
}

void hub_prepare_wait(hub *self, const agent_turn *turn, uint64_t seen, waiter *wait)
{
    eventfd_t unused;
    eventfd_read(self->wake_fd, &unused);
    pthread_mutex_lock(&self->lock);
    self->is_asleep = true;
    if (self->written != seen || tw_arm(self->ctx) != 0)
        waiter_wake_by(wait, 0);
    if (self->published < self->released)
        waiter_wake_by(wait, turn->now_ns + RETRY_NS);
    waiter_add(wait, tw_fd(self->ctx), POLLIN);
    pthread_mutex_unlock(&self->lock);
    waiter_add(wait, self->wake_fd, POLLIN);
}

int hub_open(hub *self, const feed_section *config, sieve_options options, bool holds_all)
{
    *self = (hub){.lock = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP,
                  .host = trace_host(),
                  .holds_all = holds_all,
                  .owner = &thread_mark,
                  .wake_fd = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC)};
    if (self->wake_fd < 0)
        return error_errno("cannot create an eventfd");
    if (!(self->ring = memory_map(HUB_RING * sizeof *self->ring, "the feed's ticks")))
        return -ENOMEM;
    options.sink = take_passed;
    options.context = self;
    TRY(sieve_open(&options, &self->sieve));
    TRY(tw_open(NULL, &self->ctx));
    TRY(ticks_publish(self->ctx, config, &self->publisher));
    int64_t transport = 0;
    tw_stat(self->publisher, "transport", &transport);
    self->service_every_ns = transport == TW_SHM ? SERVICE_SHM_NS : SERVICE_MULTICAST_NS;
    return 0;
}

void hub_close(hub *self)
{
    tw_destroy(self->ctx);
    sieve_close(self->sieve);
    memory_unmap(self->ring, HUB_RING * sizeof *self->ring);
    if (self->wake_fd >= 0)
        close(self->wake_fd);
}
