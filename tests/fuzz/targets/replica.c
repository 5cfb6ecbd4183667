/*
 * Three real replicas, whose frames the input may change, replace or cut off. While it only submits, waits and cuts,
 * they must apply the same records. Whatever it does, each applies only intact records, in order.
 */
#include "bus/replica/replica.h"
#include "base/clock.h"
#include "fuzz/support/fuzz.h"

/* A step's first byte names a member, and in its high half a peer of it. */
typedef enum {
    STEP_SUBMIT,
    STEP_TURNS, /* as many as its size */
    STEP_CUT,   /* or mend */
    STEP_HAND_OVER,
    STEP_FRAME,  /* its bytes, as if from the peer */
    STEP_TAMPER, /* a kind of frame, an offset, and bytes to add to the next such frame that the member gets */
    STEP_KINDS,
} step_kind;

enum { MEMBERS = 3, RING_BYTES = 4096, FRAME_BYTES = 512, QUEUE_MAX = 64, PRODUCERS = 4, HISTORY_MAX = 4096 };
#define TIMEOUT_NS (40 * NS_PER_MS)

typedef struct {
    unsigned from;
    size_t size;
    uint8_t *bytes;
} queued_frame;

typedef struct {
    replica replica;
    producer_numbers producers[BUS_PRODUCERS_MAX];
    uint8_t buffers[MEMBERS * FRAME_BYTES];
    _Atomic uint64_t archived;
    log_mark checked;
    bool is_linked[MEMBERS], has_asked;
    queued_frame queue[QUEUE_MAX];
    size_t queued;
    uint8_t tamper[32];
} member;

static member members[MEMBERS];
static struct {
    int64_t now_ns;
    uint64_t last_id;
    view stored;
    bool is_tampered;
    uint32_t history[HISTORY_MAX]; /* each record's checksum, from whoever applied it first */
} world;

static void apply(void *context, const bus_record *record)
{
    member *self = context;
    REQUIRE(record_follows(record, RECORD_SIZE_MAX, &self->checked));
    mark_advance(&self->checked, record);
    if (world.is_tampered || record->sequence >= HISTORY_MAX)
        return;
    REQUIRE(!world.history[record->sequence] || world.history[record->sequence] == record->crc);
    world.history[record->sequence] = record->crc;
}

static bool send_frame(void *context, unsigned peer, const void *head, size_t head_size, const void *body, size_t size)
{
    member *from = context, *to = &members[peer];
    REQUIRE(peer < MEMBERS && to != from);
    if (!from->is_linked[peer] || to->queued == QUEUE_MAX)
        return false;
    uint8_t *bytes = malloc(head_size + size);
    REQUIRE(bytes);
    memcpy(bytes, head, head_size);
    if (size)
        memcpy(bytes + head_size, body, size);
    to->queue[to->queued++] = (queued_frame){from->replica.config.me, head_size + size, bytes};
    return true;
}

static void ask_store(void *context, const view *base, const view *next)
{
    ((member *)context)->has_asked = true;
    if (next && memcmp(base, &world.stored, sizeof *base) == 0)
        world.stored = *next;
}

static void start_job(void *context, unsigned slot)
{
    (void)context;
    REQUIRE(slot < JOB_SLOTS);
}

static void hurry_archive(void *context)
{
    (void)context;
}

static int load_snapshot(void *context, machine *into, const log_mark *mark)
{
    (void)into;
    ((member *)context)->checked = *mark;
    return 0;
}

static uint64_t draw_id(void *context)
{
    (void)context;
    return ++world.last_id;
}

static int64_t wall_ns(void *context)
{
    (void)context;
    return world.now_ns;
}

static void set_link(unsigned a, unsigned b, bool is_up)
{
    for (unsigned side = 0, me = a, peer = b; side < 2 && a != b; side++, me = b, peer = a) {
        member *self = &members[me];
        self->is_linked[peer] = is_up;
        for (size_t i = 0; i < self->queued; i++)
            self->queue[i].size *= self->queue[i].from != peer;
        if (is_up)
            replica_on_connect(&self->replica, peer);
        else
            replica_on_disconnect(&self->replica, peer, false);
    }
}

static void give_frame(member *self, unsigned peer, const void *frame, size_t size)
{
    if (self->is_linked[peer] && !SUCCEEDS(replica_on_frame(&self->replica, peer, frame, size), "it"))
        set_link(self->replica.config.me, peer, false);
}

static void deliver(member *self)
{
    for (queued_frame *frame = self->queue; frame < self->queue + self->queued; frame++) {
        if (frame->size && frame->bytes[0] == self->tamper[0]) {
            for (size_t i = 2, at = self->tamper[1]; i < sizeof self->tamper && at < frame->size; i++)
                frame->bytes[at++] += self->tamper[i];
            self->tamper[0] = 0;
        }
        if (frame->size)
            give_frame(self, frame->from, frame->bytes, frame->size);
        free(frame->bytes);
    }
    self->queued = 0;
}

/* The archive keeps no records, so a member that falls behind the ring gets a snapshot, in two pieces. */
static void do_job(member *self, unsigned slot)
{
    replica *core = &self->replica;
    disk_job *job = &core->jobs[slot];
    static log_mark taken[MEMBERS];
    job->result = job->kind == JOB_READ_LOG ? -ENOENT : 0;
    if (job->kind == JOB_READ_PIECE) {
        job->mark = taken[slot] = job->offset ? taken[slot] : self->checked;
        job->total = 16;
        job->size = job->offset < job->total ? 8 : 0;
    }
    if (job->kind == JOB_WRITE_PIECE)
        fuzz_touch(job->data, job->size);
    if (!SUCCEEDS(replica_on_job(core, slot), ""))
        set_link(core->config.me, core->view.primary, false);
}

static void take_turn(void)
{
    world.now_ns += TIMEOUT_NS / 4;
    for (member *self = members; self < members + MEMBERS; self++) {
        replica *core = &self->replica;
        replica_set_time(core, world.now_ns);
        deliver(self);
        if (self->has_asked) {
            self->has_asked = false;
            replica_on_store(core, &world.stored);
        }
        for (unsigned slot = 0; slot < JOB_SLOTS; slot++)
            if (core->job_busy[slot])
                do_job(self, slot);
        self->archived = self->checked.position;
        if (world.now_ns >= core->due_ns)
            replica_review(core);
        replica_get_status(core, &(bus_status){0});
    }
}

static void take_step(const fuzz_step *step)
{
    fuzz_input bytes = {step->data, step->size};
    uint8_t names = fuzz_byte(&bytes);
    unsigned me = (names & 15) % MEMBERS, peer = (me + 1 + (names >> 4) % (MEMBERS - 1)) % MEMBERS;
    member *self = &members[me];
    uint8_t *frame;
    switch ((step_kind)(step->kind % STEP_KINDS)) {
    case STEP_SUBMIT:
        for (unsigned i = 0; i <= step->kind / STEP_KINDS; i++)
            replica_submit(&self->replica, 1, replica_accepted(&self->replica, 1) + 1, 1, 1, bytes.data,
                           MIN(bytes.size, FRAME_BYTES / 2), world.now_ns);
        return;
    case STEP_TURNS:
        for (size_t i = 0; i < MIN(step->size, 16); i++)
            take_turn();
        return;
    case STEP_CUT:
        return set_link(me, peer, !self->is_linked[peer]);
    case STEP_HAND_OVER:
        SUCCEEDS(replica_handover(&self->replica, peer), "");
        return;
    case STEP_FRAME:
        world.is_tampered = true;
        REQUIRE(frame = malloc(bytes.size + 1));
        give_frame(self, peer, memcpy(frame, bytes.data, bytes.size), bytes.size);
        return free(frame);
    default:
        world.is_tampered = true;
        fuzz_fill(&bytes, self->tamper, sizeof self->tamper);
    }
}

static void start(member *self, unsigned me, bool sync_to_disk)
{
    memset(self->producers, 0, PRODUCERS * sizeof *self->producers);
    memset(self->buffers, 0, sizeof *self - offsetof(member, buffers));
    journal live = journal_over(calloc(1, journal_bytes(RING_BYTES)), RING_BYTES);
    REQUIRE(live.header);
    live.header->incarnation = draw_id(NULL);
    static const roster members = {.names = {"core", "core", "core"}};
    replica_config config = {me,         MEMBERS,        2,           PRODUCERS,      sync_to_disk,
                             TIMEOUT_NS, FRAME_BYTES,    FRAME_BYTES, RING_BYTES / 4, self->buffers,
                             &members,   &self->archived};
    replica_io io = {self, send_frame, ask_store, start_job, hurry_archive, load_snapshot, draw_id, wall_ns};
    machine state = {{self, .apply = apply}, .producers = self->producers, .producer_slots = BUS_PRODUCERS_MAX};
    replica_start(&self->replica, &config, &io, &live, &state, world.now_ns);
}

void fuzz_one(fuzz_input input)
{
    memset(&world, 0, sizeof world);
    world.now_ns = NS_PER_S;
    bool sync_to_disk = fuzz_byte(&input) & 1;
    for (unsigned me = 0; me < MEMBERS; me++)
        start(&members[me], me, sync_to_disk);
    for (unsigned me = 0; me < MEMBERS; me++)
        set_link(me, (me + 1) % MEMBERS, true);
    for (int turns = 0; !members[0].replica.ready; turns++) {
        REQUIRE(turns < 100);
        take_turn();
    }
    for (fuzz_step step = {0}; fuzz_next_step(&input, &step); take_turn())
        take_step(&step);
    for (member *self = members; self < members + MEMBERS; self++) {
        while (self->queued)
            free(self->queue[--self->queued].bytes);
        free(self->replica.journal.header);
    }
}

void fuzz_write_seeds(void)
{
    static const uint8_t zeros[64];
    for (uint8_t sync_to_disk = 0; sync_to_disk < 2; sync_to_disk++) {
        fuzz_seed(sync_to_disk ? "on-disk" : "in-memory");
        fuzz_seed_bytes(&sync_to_disk, 1);
        fuzz_seed_step(STEP_SUBMIT, zeros, 9);
        fuzz_seed_step(STEP_CUT, "\x10", 1);
        fuzz_seed_step(STEP_TURNS, zeros, 12);
        for (int i = 0; i < 8; i++)
            fuzz_seed_step(STEP_SUBMIT + 8 * STEP_KINDS, zeros, sizeof zeros);
        fuzz_seed_step(STEP_CUT, "\x10", 1);
        fuzz_seed_step(STEP_TURNS, zeros, 16);
        fuzz_seed_step(STEP_HAND_OVER, zeros, 1);
        fuzz_seed_step(STEP_TURNS, zeros, 8);
    }
    for (int kind = FRAME_STATE; kind < FRAME_KINDS; kind++) {
        bool is_for_primary = kind == FRAME_FOLLOW || kind == FRAME_ACK || kind == FRAME_NEXT_PIECE;
        uint8_t who = !is_for_primary * 0x11, frame[1 + sizeof(state_frame)] = {who, kind, [5] = 1};
        fuzz_seed((char[]){(char)('0' + kind), 0});
        fuzz_seed_bytes(zeros, 1);
        fuzz_seed_step(STEP_TAMPER, (uint8_t[]){who, kind, 8, 0, 0, 0, 0}, 7);
        fuzz_seed_step(STEP_SUBMIT, zeros, 9);
        fuzz_seed_step(STEP_FRAME, frame, sizeof frame);
        fuzz_seed_step(STEP_SUBMIT + STEP_KINDS, zeros, 9);
        fuzz_seed_step(STEP_TURNS, zeros, 6);
    }
}
