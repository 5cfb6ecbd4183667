/*
 * A process's counters and latency histograms, in a page of shared memory that it alone writes.
 *
 * The page is a sealed memfd, so nothing is left after a crash and no reader can be cut short. A socket in the abstract
 * namespace, which nobody connects to, gives its whereabouts by its name. A reader opens it through /proc, so a frozen
 * process can be read too, and a strategy needs no thread.
 */
#pragma once

#include <stdatomic.h>

#include "trade/metrics/spans.h"

#define COUNTERS_MAGIC UINT64_C(0x53544e554f435754) /* "TWCOUNTS" */
#define COUNTERS_FILE_NAME "tickwire-counters"
#define COUNTERS_SPACE "counters" /* the socket is tickwire/UID/counters/CLUSTER/PID/FD/STARTED_NS */
#define COUNTERS_WAITING INT64_MAX

enum {
    COUNTERS_VERSION = 1,
    COUNTERS_ROLES_MAX = 64,
    COUNTERS_NAME_SIZE = 32,
    COUNTERS_VALUES = 32,
    COUNTERS_REASONS = 32,
    COUNTERS_MEMBERS = 8,
    COUNTERS_VENUES = 8,
};

/* All these numbers are stored: add at the end of a list. */
typedef enum {
    COUNTED_STRATEGY,
    COUNTED_FRONT,
    COUNTED_CORE,
    COUNTED_GATEWAY,
    COUNTED_FEED,
    COUNTED_EXCHANGE,
    COUNTED_HISTORY,
    COUNTED_KINDS,
} counted_kind;

/* Places in `values`, for each kind of role. watch/fields.c says what each means. */
enum {
    STRATEGY_CONNECTED,
    STRATEGY_TICKS,
    STRATEGY_REQUESTS,
    STRATEGY_REPORTS,
    STRATEGY_FEED_GAPS,
    STRATEGY_LOST_TICKS,
    STRATEGY_FEED_RESTARTS,
};
enum { FRONT_CONNECTED, FRONT_STRATEGIES, FRONT_REFUSED_LOGINS, FRONT_SLOW_CLIENTS };
enum {
    CORE_ROLE, /* a bus_role */
    CORE_BUS_ALARMS,
    CORE_SERVING,
    CORE_EPOCH,
    CORE_COMMITTED,
    CORE_ARCHIVED,
    CORE_HALTED,
    CORE_FULL,
    CORE_HALTED_ACCOUNTS,
    CORE_WORKING_ORDERS,
    CORE_ORDERS,
    CORE_REJECTED,
    CORE_CANCELS,
    CORE_FILLS,
    CORE_ALARMS,
    CORE_PROBLEMS, /* a bit for each problem_id */
    CORE_REVISION,
    CORE_CLOSE_ONLY,
    CORE_CLOSE_ONLY_ACCOUNTS,
    CORE_MARGIN_WARNINGS,
    CORE_MARGIN_CALLS,
    CORE_DEFICITS,
    CORE_LIMIT_WARNINGS,
};
enum { GATEWAY_CONNECTED, GATEWAY_SENT, GATEWAY_RECEIVED, GATEWAY_DISCONNECTS };
enum { FEED_TICKS, FEED_REPEATS, FEED_SNAPSHOTS, FEED_BAD, FEED_OFF_CLOCK, FEED_READERS, FEED_SKIPPED };
enum { SIMULATOR_ORDERS, SIMULATOR_FILLS, SIMULATOR_DUPLICATES };

typedef struct {
    uint32_t kind, partition;
    char name[COUNTERS_NAME_SIZE];
    uint64_t values[COUNTERS_VALUES];

    /* The rest is a core's. */
    uint64_t rejections[COUNTERS_REASONS]; /* by tw_reason */
    union {
        struct {
            char name[COUNTERS_NAME_SIZE]; /* empty past the last, and unless this core is the primary */
            uint64_t lag;
            uint32_t in_sync, reserved;
        } members[COUNTERS_MEMBERS];
        struct {
            char name[COUNTERS_NAME_SIZE]; /* empty past the last */
            uint64_t first_ticks;
            uint32_t is_silent, reserved;
        } sources[COUNTERS_MEMBERS]; /* a live feed's */
    };
    struct {
        uint32_t exists, logged_on;
        uint64_t waiting;
    } venues[COUNTERS_VENUES]; /* by exchange */
    char last_alarm[216];
} role_counters;
ASSERT_SIZE(role_counters, 1280);

typedef enum { COUNTERS_STARTING, COUNTERS_RUNNING, COUNTERS_STOPPED } counters_stage;

typedef struct {
    uint32_t stage, role_count;
    role_counters roles[COUNTERS_ROLES_MAX];
} counters_snapshot;

/*
 * Durations up to 100 ns are exact. From there to 100 s a decade has 160 buckets, each at most 2.5% wide, and their
 * tops are round numbers, as Prometheus's bounds should be. The last bucket has no top.
 */
enum { DURATION_EXACT = 100, DURATION_DECADE_BUCKETS = 160, DURATION_BUCKETS = 102 + 9 * DURATION_DECADE_BUCKETS };

/* Each word only rises. A reader may see a sample in `sum_ns` before or after it sees it in its bucket. */
typedef struct {
    _Atomic uint64_t sum_ns, buckets[DURATION_BUCKETS];
} shared_durations;

typedef struct {
    /* Written before the page is announced, and never again. */
    uint64_t magic;
    uint32_t version, size;
    int64_t started_ns; /* wall time */
    int32_t trace_fd;   /* in the writer's process, or -1 */
    uint32_t reserved;
    char name[COUNTERS_NAME_SIZE]; /* of the process, or of a trader's account */
    char cluster_file[4096];       /* empty for a trader */

    _Alignas(CACHE_LINE) _Atomic int64_t alive_ns; /* monotonic: when its loop last turned; or COUNTERS_WAITING */
    _Atomic uint64_t published; /* snapshots[published % 2] is whole, so a writer that freezes spoils nothing */
    _Alignas(CACHE_LINE) counters_snapshot snapshots[2];

    _Alignas(CACHE_LINE) _Atomic uint64_t untimed; /* stamps that came too fast to be counted */
    shared_durations spans[LATENCY_SPANS];         /* those that end in this process */
} counters_page;
ASSERT_SIZE(counters_page, 279232);

/* The writer's end. All zero is closed. */
typedef struct {
    counters_page *page;
    trace_ring *trace;
    bool owns_trace;
    int page_fd, trace_fd, socket;
} counters_file;

/* A cluster is known by its fronts' URLs, less their options: those are all that a strategy knows of it. */
uint64_t counters_cluster_id(const char *url);

/*
 * Makes a page and announces it. `trace` is the inherited ring, or else a new one of `stamps`. After a failure `page`
 * is NULL, and `trace` may not be.
 */
int counters_open(counters_file *self, uint64_t cluster_id, const char *name, const char *cluster_file, size_t stamps);
void counters_close(counters_file *self);

/* The snapshot to write next. It holds what was published the time before last. */
static inline counters_snapshot *counters_draft(counters_page *page)
{
    return &page->snapshots[(atomic_load_explicit(&page->published, memory_order_relaxed) + 1) % 2];
}

void counters_publish(counters_page *page, counters_stage stage);
/* Before a role's first snapshot. */
void counters_add_role(counters_page *page, counted_kind kind, const char *name, uint32_t partition);

/*
 * Copies the newest snapshot, with every text ended and every count in range. Returns false if it makes no sense, or
 * keeps changing.
 */
bool counters_read(const counters_page *page, counters_snapshot *out);

unsigned duration_bucket(uint64_t ns);
/* The last bucket gives that of the one before it. */
uint64_t duration_bucket_top(unsigned bucket);
/* Adds the time between two stamps. One thread writes all of a page's histograms. */
void durations_add(shared_durations *self, uint64_t from_cycles, uint64_t to_cycles, double ns_per_cycle);
