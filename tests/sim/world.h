/* The simulator's own state, shared by its parts. */
#pragma once

#include <setjmp.h>

#include "base/clock.h"
#include "sim/sim.h"

#define SIM_TIMEOUT_NS (10 * NS_PER_MS)

enum { NODES_MAX = BUS_MEMBERS_MAX, LOG_BYTES_MAX = 8 << 20, QUEUE_FRAMES = 16, GHOSTS_MAX = 16, EPOCHS_MAX = 1024 };

typedef struct {
    uint8_t *bytes;
    size_t size, at;
    log_mark mark;
} blob;

/* One direction of a connection. */
typedef struct {
    uint8_t *frames; /* QUEUE_FRAMES slots */
    size_t sizes[QUEUE_FRAMES];
    int64_t arrives_ns[QUEUE_FRAMES];
    unsigned head, count;
    int64_t blocked_until_ns;
    bool open;      /* the receiver has its end */
    bool ends_dead; /* how the receiver will find it ended, once the sender has closed */
    int64_t ends_ns;
} wire;

typedef struct {
    view base, next;
    bool swaps, pending;
    int64_t due_ns;
} store_request;

typedef struct {
    sim *world;
    unsigned id;
    bool up;
    uint32_t led_epoch;
    int64_t resumes_ns; /* from a pause, or from being down */
    replica replica;
    bus_app state;
    producer_numbers producers[SIM_PRODUCERS];
    uint8_t *buffers;
    log_mark checked_end;

    journal live, mirror;
    uint8_t *archive; /* by position */
    log_mark archive_start, archive_end;
    _Atomic uint64_t archived;
    blob snapshot, pieces[JOB_SLOTS];
    int64_t job_due_ns[JOB_SLOTS], archive_due_ns, disk_fails_until_ns;

    store_request request;
    view answer;
    bool answer_due, answer_lost;
    int64_t answer_ns, store_cut_until_ns;
} node;

/* The checksum of every record that any member ever held in one epoch. */
typedef struct {
    bool led;
    uint64_t first, count;
    uint32_t *crcs;
} epoch_memory;

struct sim {
    const sim_app *app;
    void *outside;
    random_source random;
    sim_result *result;
    jmp_buf escape;
    bool verbose, healed;
    int64_t now_ns;
    uint64_t last_id;

    /* The shape of this run */
    unsigned node_count, min_insync, fault_kinds, queue_frames;
    bool sync_to_disk, retains;
    size_t capacity, frame_bytes;
    int64_t network_delay_ns, store_delay_ns, fault_gap_ns, fault_ns;
    unsigned store_trouble_percent;

    node nodes[NODES_MAX];
    wire wires[NODES_MAX][NODES_MAX]; /* [from][to] */
    view stored;
    store_request ghosts[GHOSTS_MAX]; /* swaps whose sender gave up or died */

    /* What the checks remember */
    uint8_t *history;  /* the committed log, by position */
    machine reference; /* has applied all of it, and never loaded a snapshot */
    producer_numbers reference_producers[SIM_PRODUCERS];
    uint64_t last_committed; /* the position where its last record starts */
    uint32_t *crc_by_sequence;
    epoch_memory epochs[EPOCHS_MAX];
    bus_app twin;
};

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is the name in a declaration
#define FOR_EACH_NODE(world, each)                                                                                     \
    for (node *each = (world)->nodes; (each) < (world)->nodes + (world)->node_count; (each)++)
// NOLINTEND(bugprone-macro-parentheses)

static inline uint64_t sim_below(sim *world, uint64_t bound)
{
    return random_below(&world->random, bound);
}

static inline bool sim_chance(sim *world, unsigned percent)
{
    return random_percent(&world->random, percent);
}

/* Mostly about `usual_ns` from now, but until the faults heal sometimes far more. */
static inline int64_t sim_later(sim *world, int64_t usual_ns)
{
    uint64_t spread = (uint64_t)usual_ns * (!world->healed && sim_chance(world, 2) ? 30 : 2);
    return world->now_ns + (int64_t)sim_below(world, spread);
}

/* node.c */
void node_start(node *self);
void node_kill(node *self);
void node_turn(node *self);
uint64_t node_draw_id(void *context);

/* network.c */
bool network_send(void *context, unsigned peer, const void *head, size_t head_size, const void *body, size_t body_size);
/* `self` closes its end. The peer learns of it after what was sent, or if `abrupt` perhaps in its place. */
void network_close(node *self, unsigned peer, bool dead, bool abrupt);
void network_turn(node *self);

/* store.c */
void store_ask(void *context, const view *base, const view *next);
void store_orphan(node *self);
void store_tick(sim *world);
void store_turn(node *self);

/* disk.c */
void disk_wipe(node *self);
void disk_lose_power(node *self);
void disk_restore_state(node *self, machine *state);
void disk_start_job(void *context, unsigned slot);
void disk_hurry(void *context);
int disk_load_snapshot(void *context, machine *into, const log_mark *mark);
void disk_turn(node *self);
void disk_abandon_jobs(node *self);
void blob_save(sim *world, blob *self, const machine *state);

/* faults.c */
void faults_tick(sim *world);
void faults_heal(sim *world);

/* checks.c */
bool check_eligible(const node *self);
void check_applied(node *self, const bus_record *record);
void check_eligible_hold_commits(sim *world);
void check_node(node *self);
void check_equal_states(sim *world);
