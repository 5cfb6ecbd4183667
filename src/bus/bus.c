/* Joins the replica to the real world: the folder, the background threads and the links. */
#include "bus/bus.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/cpu.h"
#include "base/error.h"
#include "base/warm_code.h"
#include "bus/config.h"
#include "bus/disk/archiver.h"
#include "bus/disk/snapshot.h"
#include "bus/membership/store.h"
#include "bus/peers.h"

enum {
    NEWS_STORE = ARCHIVER_NEWS_ALARMS << 1,
    NEWS_DEATH = NEWS_STORE << 1,
    CHUNK_BYTES = 1 << 20,
    WINDOW_BYTES = 256 << 10,
};

/* How long bus_open waits for a lone member's first commit, if its disk and its store show no fault. */
#define READY_WAIT_NS (30 * NS_PER_S)

struct bus {
    replica replica;
    _Alignas(2 * CACHE_LINE) mailbox news;
    int64_t idle_until_ns; /* INT64_MAX if there are no links to read */
    _Alignas(2 * CACHE_LINE) peers peers;
    roster roster;
    uint8_t *buffers;
    store store;
    storage storage;
    archiver archiver;
};

static bool io_send(void *context, unsigned peer, const void *head, size_t head_size, const void *body,
                    size_t body_size)
{
    return peers_send(&((bus *)context)->peers, peer, head, head_size, body, body_size);
}

static void io_ask_store(void *context, const view *base, const view *next)
{
    store_ask(&((bus *)context)->store, base, next);
}

static void io_start_job(void *context, unsigned slot)
{
    archiver_post_job(&((bus *)context)->archiver, slot);
}

static void io_hurry_archive(void *context)
{
    archiver_hurry(&((bus *)context)->archiver);
}

static int io_load_snapshot(void *context, machine *into, const log_mark *mark)
{
    if (!into->app.load)
        return error_set(-ENOTSUP, "this program cannot load its snapshot");
    return snapshot_load(&((bus *)context)->archiver.installed, NULL, mark, into);
}

static uint64_t io_draw_id(void *context)
{
    (void)context;
    return storage_draw_id();
}

static int64_t io_wall_ns(void *context)
{
    (void)context;
    return clock_wall_ns();
}

static bool has_peers(const bus *self)
{
    return self->idle_until_ns == 0;
}

static void take_news(bus *self, int64_t now_ns)
{
    replica *core = &self->replica;
    unsigned news = mailbox_take(&self->news);
    if (news & NEWS_DEATH)
        peers_bury_dead(&self->peers, now_ns);
    if (news & NEWS_STORE) {
        view answer = self->store.answer;
        replica_on_store(core, self->store.result == 0 ? &answer : NULL);
    }
    for (unsigned slot = 0; slot < JOB_SLOTS; slot++)
        if (news >> slot & 1 && replica_on_job(core, slot) < 0)
            peers_reject(&self->peers, core->view.primary, now_ns);
    if (news & ARCHIVER_NEWS_ALARMS)
        replica_on_alarms(core, atomic_load(&self->archiver.alarms));
}

__attribute__((noinline)) static int poll_everything(bus *self, int64_t now_ns)
{
    replica *core = &self->replica;
    uint64_t applied = core->machine.applied.position;
    int work = 0;
    if (UNLIKELY(core->applying))
        return 0;
    replica_set_time(core, now_ns);
    if (has_peers(self))
        work = peers_poll(&self->peers, now_ns);
    if (UNLIKELY(mailbox_has_news(&self->news))) {
        take_news(self, now_ns);
        work++;
    }
    if (UNLIKELY(now_ns >= core->due_ns))
        replica_review(core);
    return work + (core->machine.applied.position != applied || core->due_ns <= now_ns);
}

int bus_poll(bus *self, int64_t now_ns)
{
    const replica *core = &self->replica;
    /* The next record's lines were last read by the archiver, a lap ago. Fetching them now spares the order path. */
    const char *next = (const char *)journal_at(&core->journal, core->end.position);
    cpu_prefetch_write(next + CACHE_LINE);
    cpu_prefetch_write(next + 2 * CACHE_LINE);
    cpu_prefetch_write(next + 3 * CACHE_LINE);
    if (now_ns < MIN(core->due_ns, self->idle_until_ns) && !mailbox_has_news(&self->news))
        return 0;
    return poll_everything(self, now_ns);
}

void bus_prepare_wait(bus *self, waiter *wait)
{
    waiter_add(wait, self->news.fd, POLLIN);
    waiter_wake_by(wait, mailbox_arm(&self->news) ? self->replica.due_ns : 0);
    if (has_peers(self))
        peers_prepare_wait(&self->peers, wait);
}

static void start_replica(bus *self, const bus_config *config, machine state)
{
    replica_config settings = {
        .me = (unsigned)roster_find(&self->roster, config->node),
        .member_count = config->member_count,
        .min_insync = config->min_insync,
        .producers = config->producers,
        .sync_to_disk = config->durability == BUS_DURABILITY_DISK,
        .timeout_ns = config->failure_timeout_ns,
        .frame_bytes = PEERS_FRAME_BYTES,
        .chunk_bytes = CHUNK_BYTES,
        .window_bytes = WINDOW_BYTES,
        .buffers = self->buffers,
        .members = &self->roster,
        .archived = &self->archiver.archived,
    };
    replica_io io = {self,       io_send,   io_ask_store, io_start_job, io_hurry_archive, io_load_snapshot,
                     io_draw_id, io_wall_ns};
    replica_start(&self->replica, &settings, &io, &self->storage.live, &state, clock_now_ns());
}

static int start_archiver(bus *self, const bus_config *config, const cpu_set_t *cores)
{
    archiver *worker = &self->archiver;
    worker->storage = &self->storage;
    worker->jobs = self->replica.jobs;
    worker->member = &self->news;
    worker->app = config->app;
    worker->cores = *cores;
    worker->members = &self->roster;
    worker->interval_ns = config->archive_interval_ns;
    worker->snapshot_records = config->snapshot_records;
    worker->reserve_bytes = config->disk_reserve_bytes;
    return archiver_start(worker);
}

/* A file that cannot be read will not mend itself, whereas etcd may only be starting. */
static int open_store(bus *self, const bus_config *config, const cpu_set_t *cores)
{
    char own_file[PATH_MAX];
    bus_membership membership = config->membership;
    TRY(path_format(own_file, "%s/membership", config->folder));
    if (config->member_count == 1 && (!membership.file || !*membership.file))
        membership.file = own_file;
    TRY(store_open(&self->store, &membership, &self->roster));
    if (!membership.etcd_endpoints || !*membership.etcd_endpoints) {
        view stored;
        int result = store_exchange(&self->store, &(view){0}, NULL, &stored);
        if (result < 0 && result != -ETIMEDOUT)
            return error_wrap(result, "%s", membership.file);
    }
    return store_start(&self->store, cores, &self->news, NEWS_STORE);
}

static void wait_until_ready(bus *self)
{
    for (int64_t deadline_ns = clock_now_ns() + READY_WAIT_NS; clock_now_ns() < deadline_ns;) {
        bus_status status;
        bus_poll(self, clock_now_ns());
        bus_get_status(self, &status);
        if (status.ready || status.role == BUS_ROLE_HALTED ||
            status.alarms & (BUS_ALARM_MEMBERSHIP | BUS_ALARM_FOREIGN | BUS_ALARM_DISK_FAILING))
            return;
        if (self->replica.due_ns > clock_now_ns() && mailbox_arm(&self->news))
            poll(&(struct pollfd){.fd = self->news.fd, .events = POLLIN}, 1, 10);
    }
}

static int open_parts(bus *self, bus_config *config)
{
    cpu_set_t cores;
    TRY(config_complete(config, &self->roster));
    TRY(worker_choose_cores(config->control_cores, config->control_core_count, &cores));
    TRY(mailbox_open(&self->news));
    self->idle_until_ns = config->member_count == 1 ? INT64_MAX : 0;
    if (has_peers(self) && !(self->buffers = malloc((size_t)config->member_count * CHUNK_BYTES)))
        return error_set(-ENOMEM, "not enough memory for the members' buffers");
    TRY(machine_open(&self->replica.machine, &config->app));
    self->replica.producers = config->producers;
    /* Writing these pages now keeps their page faults off the order path. */
    memset(self->replica.machine.producers, 0, config->producers * sizeof(producer_numbers));
    TRY(storage_claim(&self->storage, config));
    TRY(open_store(self, config, &cores));
    TRY(storage_open(&self->storage, config, &self->replica.machine));
    start_replica(self, config, self->replica.machine);
    TRY(start_archiver(self, config, &cores));
    if (has_peers(self))
        return peers_open(&self->peers, config, &self->roster, &cores, &self->replica, &self->news, NEWS_DEATH);
    wait_until_ready(self);
    return 0;
}

static int close_parts(bus *self)
{
    peers_close(&self->peers);
    store_stop(&self->store);
    archiver_stop(&self->archiver);
    int result = self->replica.journal.header ? storage_put_away(&self->storage) : 0;
    storage_release(&self->storage);
    machine_close(&self->replica.machine);
    mailbox_close(&self->news);
    free(self->buffers);
    free(self);
    return result;
}

int bus_open(const bus_config *config, bus **out)
{
    bus *self = aligned_alloc(_Alignof(bus), sizeof *self);
    if (!self)
        return error_set(-ENOMEM, "not enough memory for the bus");
    memset(self, 0, sizeof *self);
    self->news.fd = self->storage.mirror.fd = self->storage.archive.fd = self->storage.archive.folder.fd = -1;
    self->replica.successor = -1;
    /* Callbacks run while the journal is replayed, and may ask about the member. */
    *out = self;
    bus_config completed = *config;
    int result = open_parts(self, &completed);
    if (result < 0) {
        saved_error failure = error_save(result);
        close_parts(self);
        *out = NULL;
        return error_restore(&failure);
    }
    return 0;
}

int bus_close(bus *self)
{
    if (!self)
        return 0;
    replica_say_goodbye(&self->replica);
    int result = close_parts(self);
    return result < 0 ? error_wrap(result, "the live journal stays in memory") : 0;
}

KEPT_WARM int bus_submit(bus *self, uint32_t producer, uint64_t number, uint16_t type, uint16_t version,
                         const void *data, size_t length, int64_t time_ns)
{
    return replica_submit(&self->replica, producer, number, type, version, data, length, time_ns);
}

void bus_warm(const bus *self, uint32_t producer)
{
    const replica *core = &self->replica;
    cpu_prefetch_range(core, offsetof(replica, view));
    cpu_prefetch_write(&core->machine.producers[producer]);
    cpu_prefetch_write(&core->journal.header->end);
    cpu_prefetch_write(journal_at(&core->journal, core->end.position));
}

uint64_t bus_accepted(const bus *self, uint32_t producer)
{
    return producer < BUS_PRODUCERS_MAX ? replica_accepted(&self->replica, producer) : 0;
}

uint64_t bus_committed(const bus *self, uint32_t producer)
{
    return producer < BUS_PRODUCERS_MAX ? self->replica.machine.producers[producer].applied : 0;
}

bool bus_ready(const bus *self)
{
    return self->replica.ready;
}

bool bus_pressure(const bus *self)
{
    return self->replica.pressure;
}

uint64_t bus_sync_request(bus *self)
{
    return replica_sync_request(&self->replica);
}

bool bus_synced(const bus *self, uint64_t ticket)
{
    return replica_synced(&self->replica, ticket);
}

uint32_t bus_current_epoch(const bus *self)
{
    return self->replica.view.epoch;
}

int bus_primary(const bus *self)
{
    return self->replica.view.version ? (int)self->replica.view.primary : -1;
}

void bus_get_status(const bus *self, bus_status *out)
{
    replica_get_status(&self->replica, out);
    out->archived = self->archiver.archived_sequence;
    out->snapshot = self->archiver.snapshot_sequence;
    if (self->replica.now_ns < self->peers.foreign_until_ns)
        out->alarms |= BUS_ALARM_FOREIGN;
    if (atomic_load_explicit(&self->store.inspector.is_at_risk, memory_order_relaxed))
        out->alarms |= BUS_ALARM_ETCD;
    for (unsigned member = 0; member < out->member_count; member++)
        memcpy(out->members[member].name, self->roster.names[member], BUS_NAME_MAX);
}

const char *bus_role_name(bus_role role)
{
    static const char *const names[] = {"starting", "joining", "backup", "primary", "halted"};
    return (size_t)role < COUNT_OF(names) ? names[role] : "unknown";
}

const char *bus_alarm_name(uint32_t alarm)
{
    static const char *const names[] = {"disk_low",        "disk_failing", "journal_filling", "membership",
                                        "too_few_members", "snapshot",     "foreign",         "etcd"};
    return alarm && alarm <= BUS_ALARM_LAST ? names[__builtin_ctz(alarm)] : "unknown";
}

int bus_handover(bus *self, const char *name)
{
    int successor = roster_find(&self->roster, name);
    if (successor < 0)
        return error_set(-ENOENT, "'%.80s' is not a member of partition %u", name, self->roster.partition);
    int result = replica_handover(&self->replica, (unsigned)successor);
    return result < 0 ? error_wrap(result, "cannot hand over to %s", name) : 0;
}

int bus_recover(bus *self)
{
    return replica_recover(&self->replica);
}
