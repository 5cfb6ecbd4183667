#include "trade/node/stopwatch.h"

#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "bus/worker.h"
#include "trade/metrics/joiner.h"

enum { PEERS_MAX = 256, STAMPS_PER_READ = 1024, STAMPS_PER_ROUND = 1 << 16, ROUNDS_AFTER_WORK = 30 };
#define ROUND_NS (100 * NS_PER_MS)
#define SEARCH_WHEN_BUSY_NS (500 * NS_PER_MS)
#define SEARCH_WHEN_IDLE_NS (5 * NS_PER_S) /* only to let go of the rings of processes that have ended */

typedef struct {
    page_address address;
    trace_reader reader;
    bool is_listed;
} peer_ring;

struct stopwatch {
    pthread_t thread;
    mailbox stop;
    counters_page *page;
    cluster_ids ids;
    clock_pair opened;
    trace_reader own;
    bool needs_peers;
    int64_t searched_ns;
    unsigned peer_count, busy_rounds;
    peer_ring peers[PEERS_MAX];
    joiner orders;
};

static void take_address(void *context, const page_address *address)
{
    stopwatch *self = context;
    if (address->user != geteuid() || address->pid == getpid() || !cluster_ids_have(&self->ids, address->cluster_id))
        return;
    peer_ring *peer = self->peers;
    while (peer < self->peers + self->peer_count && !page_address_equal(&peer->address, address))
        peer++;
    if (peer == self->peers + self->peer_count) {
        if (self->peer_count == PEERS_MAX || !finder_open_trace(address, &peer->reader))
            return;
        peer->address = *address;
        self->peer_count++;
    }
    peer->is_listed = true;
}

static void search(stopwatch *self)
{
    self->searched_ns = clock_now_ns();
    for (unsigned i = 0; i < self->peer_count; i++)
        self->peers[i].is_listed = false;
    finder_each(take_address, self);
}

static void drop_unlisted(stopwatch *self)
{
    for (unsigned i = self->peer_count; i-- > 0;)
        if (!self->peers[i].is_listed && !(self->peers[i].is_listed = finder_is_there(&self->peers[i].address))) {
            close(self->peers[i].reader.fd);
            self->peers[i] = self->peers[--self->peer_count];
        }
}

static void read_ring(stopwatch *self, trace_reader *reader)
{
    trace_stamp stamps[STAMPS_PER_READ];
    for (size_t count; (count = trace_read(reader, stamps, COUNT_OF(stamps))) > 0;)
        joiner_take(&self->orders, stamps, count, reader == &self->own);
}

/* A stamp is written after its order has moved on, so the others' rings are read for a while after ours falls quiet. */
static void do_round(stopwatch *self)
{
    if (trace_reader_advance(&self->own, STAMPS_PER_ROUND))
        self->busy_rounds = ROUNDS_AFTER_WORK;
    bool is_busy = self->busy_rounds > 0;
    self->busy_rounds -= is_busy;
    self->orders.round++;
    if (is_busy)
        self->orders.ns_per_cycle = clock_ns_per_cycle_since(self->opened);
    int64_t since_ns = clock_now_ns() - self->searched_ns;
    if (is_busy ? self->needs_peers && since_ns >= SEARCH_WHEN_BUSY_NS
                : self->peer_count > 0 && since_ns >= SEARCH_WHEN_IDLE_NS)
        search(self);
    for (unsigned i = 0; is_busy && i < self->peer_count; i++)
        if (trace_reader_advance(&self->peers[i].reader, STAMPS_PER_ROUND))
            read_ring(self, &self->peers[i].reader);
    drop_unlisted(self);
    read_ring(self, &self->own);
    atomic_store_explicit(&self->page->untimed, self->own.lost + self->orders.lost, memory_order_relaxed);
}

static void *run(void *argument)
{
    stopwatch *self = argument;
    while (!mailbox_wait(&self->stop, ROUND_NS))
        do_round(self);
    do_round(self);
    return NULL;
}

static bool has_role(const agent_setup *setup, section_kind first, section_kind last)
{
    for (section_kind kind = first; kind <= last; kind++)
        if (process_has_role(setup->cluster, setup->process, kind))
            return true;
    return false;
}

int stopwatch_open(const agent_setup *setup, const cluster_ids *ids, const counters_file *file, stopwatch **out)
{
    if (!has_role(setup, SECTION_STRATEGY, SECTION_GATEWAY))
        return 0;
    cpu_set_t cores;
    TRY(worker_choose_cores(setup->spare_cores, setup->spare_core_count, &cores));
    stopwatch *self = memory_map(sizeof *self, "the stopwatch");
    if (!self)
        return -ENOMEM;
    self->page = file->page;
    self->orders.spans = file->page->spans;
    self->ids = *ids;
    self->opened = clock_read_pair(CLOCK_MONOTONIC);
    self->needs_peers = has_role(setup, SECTION_FRONT, SECTION_GATEWAY);
    /* After a restart the ring still holds the last process's stamps. */
    trace_reader_open(&self->own, file->trace_fd);
    self->own.next = file->trace->count;
    int result = mailbox_open(&self->stop);
    if (result == 0)
        result = worker_start(&self->thread, "stopwatch", &cores, run, self);
    if (result < 0) {
        mailbox_close(&self->stop);
        memory_unmap(self, sizeof *self);
        return result;
    }
    *out = self;
    return 0;
}

void stopwatch_close(stopwatch *self)
{
    if (!self)
        return;
    mailbox_post(&self->stop, 1);
    pthread_join(self->thread, NULL);
    mailbox_close(&self->stop);
    for (unsigned i = 0; i < self->peer_count; i++)
        close(self->peers[i].reader.fd);
    memory_unmap(self, sizeof *self);
}
