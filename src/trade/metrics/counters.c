#include "trade/metrics/counters.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/error.h"
#include "base/random.h"
#include "msg/shm/rendezvous.h"

enum { READ_TRIES = 1000 };

uint64_t counters_cluster_id(const char *url)
{
    uint64_t hash = 0;
    for (; *url && *url != '?'; url++)
        hash = random_mix(hash + (uint8_t)*url);
    return hash;
}

static int open_trace(counters_file *self, size_t stamps)
{
    if ((self->trace = trace_inherited(&self->trace_fd)))
        return 0;
    TRY(self->trace_fd = trace_create_short(stamps));
    self->owns_trace = (self->trace = trace_map(self->trace_fd)) != NULL;
    int result = self->trace ? 0 : error_errno("cannot map a ring for time stamps");
    if (result < 0)
        close(self->trace_fd);
    return result;
}

static int announce(counters_file *self, counters_page *page, uint64_t cluster_id)
{
    char name[80];
    snprintf(name, sizeof name, "%" PRIx64 "/%d/%d/%" PRId64, cluster_id, getpid(), self->page_fd, page->started_ns);
    TRY(self->socket = rendezvous_listen(COUNTERS_SPACE, name));
    self->page = page;
    return 0;
}

int counters_open(counters_file *self, uint64_t cluster_id, const char *name, const char *cluster_file, size_t stamps)
{
    *self = (counters_file){0};
    TRY(open_trace(self, stamps));
    counters_page *page = MAP_FAILED;
    int fd = self->page_fd = memfd_create(COUNTERS_FILE_NAME, MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (fd >= 0 && ftruncate(fd, sizeof *page) == 0 && fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW) == 0)
        page = mmap(NULL, sizeof *page, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE, fd, 0);
    int result = page == MAP_FAILED ? error_errno("cannot share memory for the counters") : 0;
    if (page != MAP_FAILED) {
        page->magic = COUNTERS_MAGIC;
        page->version = COUNTERS_VERSION;
        page->size = sizeof *page;
        page->started_ns = clock_wall_ns();
        page->trace_fd = self->trace_fd;
        snprintf(page->name, sizeof page->name, "%s", name);
        snprintf(page->cluster_file, sizeof page->cluster_file, "%s", cluster_file);
        atomic_store(&page->alive_ns, clock_now_ns());
        if ((result = announce(self, page, cluster_id)) < 0)
            munmap(page, sizeof *page);
    }
    if (result < 0 && fd >= 0)
        close(fd);
    return result;
}

void counters_close(counters_file *self)
{
    if (self->page) {
        close(self->socket);
        munmap(self->page, sizeof *self->page);
        close(self->page_fd);
    }
    if (self->owns_trace) {
        trace_unmap(self->trace);
        close(self->trace_fd);
    }
    *self = (counters_file){0};
}

void counters_add_role(counters_page *page, counted_kind kind, const char *name, uint32_t partition)
{
    for (counters_snapshot *each = page->snapshots; each < page->snapshots + 2; each++) {
        role_counters *role = &each->roles[each->role_count];
        role->kind = kind;
        role->partition = partition;
        snprintf(role->name, sizeof role->name, "%s", name);
        __atomic_store_n(&each->role_count, each->role_count + 1, __ATOMIC_RELEASE); /* See copy_snapshot. */
    }
}

void counters_publish(counters_page *page, counters_stage stage)
{
    counters_draft(page)->stage = stage;
    /* The partners are in counters_read. The fence keeps the next draft's stores after this one. */
    uint64_t published = atomic_load_explicit(&page->published, memory_order_relaxed);
    atomic_store_explicit(&page->published, published + 1, memory_order_release);
    __atomic_thread_fence(__ATOMIC_RELEASE);
}

static void copy_snapshot(const counters_snapshot *from, counters_snapshot *out)
{
    out->stage = from->stage;
    out->role_count = __atomic_load_n(&from->role_count, __ATOMIC_ACQUIRE);
    memcpy(out->roles, from->roles, MIN(out->role_count, COUNTERS_ROLES_MAX) * sizeof *out->roles);
}

static bool make_safe(counters_snapshot *snapshot)
{
    if (snapshot->stage > COUNTERS_STOPPED || snapshot->role_count > COUNTERS_ROLES_MAX)
        return false;
    for (role_counters *role = snapshot->roles; role < snapshot->roles + snapshot->role_count; role++) {
        if (role->kind >= COUNTED_KINDS)
            return false;
        role->name[sizeof role->name - 1] = role->last_alarm[sizeof role->last_alarm - 1] = '\0';
        for (unsigned i = 0; i < COUNTERS_MEMBERS; i++)
            role->members[i].name[COUNTERS_NAME_SIZE - 1] = '\0';
    }
    return true;
}

bool counters_read(const counters_page *page, counters_snapshot *out)
{
    bool is_ours = page->magic == COUNTERS_MAGIC && page->version == COUNTERS_VERSION;
    for (int tries = 0; is_ours && tries < READ_TRIES; tries++) {
        uint64_t published = atomic_load_explicit(&page->published, memory_order_acquire);
        copy_snapshot(&page->snapshots[published % 2], out);
        __atomic_thread_fence(__ATOMIC_ACQUIRE);
        if (atomic_load_explicit(&page->published, memory_order_relaxed) != published)
            continue;
        if (make_safe(out))
            return true;
        break;
    }
    out->role_count = 0;
    return false;
}

/* In a decade from 100 to 1000, the tops are 2 apart up to 200, 5 apart up to 500, and then 10. */
unsigned duration_bucket(uint64_t ns)
{
    if (ns <= DURATION_EXACT)
        return (unsigned)ns;
    unsigned first = DURATION_EXACT + 1;
    uint64_t below = ns - 1;
    for (; below >= 1000; below /= 10)
        first += DURATION_DECADE_BUCKETS;
    unsigned digits = (unsigned)below;
    unsigned step = digits < 200 ? (digits - 100) / 2 : digits < 500 ? 10 + digits / 5 : 60 + digits / 10;
    return MIN(first + step, DURATION_BUCKETS - 1);
}

uint64_t duration_bucket_top(unsigned bucket)
{
    if (bucket <= DURATION_EXACT)
        return bucket;
    unsigned above = MIN(bucket, DURATION_BUCKETS - 2) - DURATION_EXACT - 1, step = above % DURATION_DECADE_BUCKETS + 1;
    uint64_t top = step <= 50 ? 100 + 2 * step : step <= 110 ? 5 * (step - 10) : 10 * (step - 60);
    for (unsigned decade = above / DURATION_DECADE_BUCKETS; decade > 0; decade--)
        top *= 10;
    return top;
}

static void raise_by(_Atomic uint64_t *word, uint64_t more)
{
    atomic_store_explicit(word, atomic_load_explicit(word, memory_order_relaxed) + more, memory_order_relaxed);
}

void durations_add(shared_durations *self, uint64_t from_cycles, uint64_t to_cycles, double ns_per_cycle)
{
    double exact = to_cycles > from_cycles ? (double)(to_cycles - from_cycles) * ns_per_cycle + 0.5 : 0;
    uint64_t ns = (uint64_t)MIN(exact, 1e15);
    raise_by(&self->buckets[duration_bucket(ns)], 1);
    raise_by(&self->sum_ns, ns);
}
