/* What the parts of the replica share. */
#pragma once

#include "base/clock.h"
#include "bus/replica/replica.h"

/* The simulator builds these files with BUS_SABOTAGE, to show that it notices when a rule is not kept. */
typedef enum {
    RULE_INCARNATION = 1,
    RULE_FENCE_OLD_EPOCH,
    RULE_RESTART_TAKES_EPOCH,
    RULE_WAIT_FOR_REMOVAL,
    RULE_WAIT_WHILE_UNKNOWN,
    RULE_TRUNCATE,
    RULE_WAIT_FOR_JOINER,
} replica_rule;

#ifdef BUS_SABOTAGE
extern replica_rule replica_broken_rule;
#define BROKEN(rule) (replica_broken_rule == (rule))
#else
#define BROKEN(rule) false
#endif

/* How long a commit notice, or a frame that did not fit its link, waits. */
#define REPLICA_SOON_NS NS_PER_MS

enum { APPLY_BATCH = 1024 };

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is the name in a declaration
#define FOR_EACH_PEER(self, peer)                                                                                      \
    for (unsigned peer = 0; (peer) < (self)->config.member_count; (peer)++)                                            \
        if ((peer) != (self)->config.me)
// NOLINTEND(bugprone-macro-parentheses)

static inline void replica_review_by(replica *self, int64_t due_ns)
{
    self->due_ns = MIN(self->due_ns, due_ns);
}

static inline void replica_review_now(replica *self)
{
    self->due_ns = 0;
}

/* Whether `deadline_ns` has come. If not, there will be a review when it does. */
static inline bool replica_reached(replica *self, int64_t deadline_ns)
{
    if (self->now_ns < deadline_ns)
        replica_review_by(self, deadline_ns);
    return self->now_ns >= deadline_ns;
}

static inline uint64_t replica_incarnation(const replica *self)
{
    return atomic_load_explicit(&self->journal.header->incarnation, memory_order_relaxed);
}

/* The position up to which the ring can be filled, with `sixteenths` of it in use. */
static inline uint64_t replica_room(const replica *self, unsigned sixteenths)
{
    /* Pairs with the archiver's release, after which it no longer reads those bytes. */
    uint64_t archived = atomic_load_explicit(self->config.archived, memory_order_acquire);
    return MIN(archived, self->machine.applied.position) + journal_capacity(&self->journal) / 16 * sixteenths;
}

/* The last sixteenth is kept for EPOCH records. */
enum { RING_FILLING = 8, RING_FULL = 15, RING_WHOLE = 16 };

static inline uint64_t replica_oldest(const replica *self)
{
    uint64_t capacity = journal_capacity(&self->journal);
    return self->end.position > self->oldest + capacity ? self->end.position - capacity : self->oldest;
}

static inline void replica_publish_end(replica *self)
{
    atomic_store_explicit(&self->journal.header->end, self->end.position, memory_order_release);
}

/* Pairs with the acquire of the archiver and of offline readers. */
static inline void replica_publish_commit(replica *self, uint64_t commit)
{
    self->commit = commit;
    atomic_store_explicit(&self->journal.header->commit, commit, memory_order_release);
}

static inline bool replica_send(replica *self, unsigned peer, const void *head, size_t head_size, const void *body,
                                size_t body_size)
{
    if (LIKELY(self->io.send(self->io.context, peer, head, head_size, body, body_size)))
        return true;
    replica_review_by(self, self->now_ns + REPLICA_SOON_NS);
    return false;
}

static inline frame_head replica_head(const replica *self, frame_kind kind)
{
    return (frame_head){.kind = (uint16_t)kind, .epoch = self->view.epoch};
}

/* replica.c */
void replica_start_job(replica *self, unsigned slot, disk_job job);
void replica_announce(replica *self);
/* Each has lately heard the other. */
bool replica_reaches(const replica *self, unsigned peer);

/* sync.c */
void sync_review(replica *self);

/* append.c */
void replica_apply(replica *self);
void replica_append_epoch(replica *self);
void replica_measure_room(replica *self);

/* election.c */
bool election_eligible(const replica *self);
bool election_foreign(const replica *self);
bool election_halted(const replica *self);
void election_adopt(replica *self, const view *next);
void election_propose(replica *self, const view *next);
/* This member has found that it lacks committed records, so it stops being the one that the view lists. */
void election_stand_down(replica *self);
void election_review(replica *self);

/* primary.c */
void primary_begin(replica *self);
void primary_end(replica *self);
void primary_commit(replica *self);
bool primary_lacks_members(const replica *self);
void primary_review(replica *self);

/* supply.c */
void supply_pump(replica *self, unsigned peer);
/* Sends the newest record, at `position`, to a member that has acknowledged all before it, the last of `before_ns`. */
void supply_send_newest(replica *self, unsigned peer, uint64_t position, int64_t before_ns);
void supply_review(replica *self, unsigned peer);
void supply_on_job(replica *self, unsigned peer);
int supply_on_follow(replica *self, unsigned peer, const void *frame, size_t size);
int supply_on_ack(replica *self, unsigned peer, const void *frame, size_t size);
int supply_on_next_piece(replica *self, unsigned peer, const void *frame, size_t size);

/* backup.c */
void backup_review(replica *self);
int backup_on_job(replica *self);
int backup_on_append(replica *self, unsigned peer, const void *frame, size_t size);
int backup_on_record(replica *self, unsigned peer, const void *bytes, size_t size);
int backup_on_brief(replica *self, const void *bytes, size_t size);
int backup_on_piece(replica *self, unsigned peer, const void *frame, size_t size);
int backup_on_handover(replica *self, unsigned peer, const void *frame, size_t size);
