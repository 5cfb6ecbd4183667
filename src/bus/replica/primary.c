/* The primary's decisions: what is committed, who is in the in-sync set, and handing over. */
#include "base/error.h"
#include "bus/replica/internal.h"

/* Counts, or stops counting, the numbers in the part of the log that is not yet applied. */
static void mark_tail_accepted(replica *self, bool accepted)
{
    for (uint64_t position = self->machine.applied.position; position < self->end.position;) {
        const bus_record *record = journal_at(&self->journal, position);
        self->machine.producers[record->producer].accepted = accepted ? record->number : 0;
        position += record_size(record);
    }
}

void primary_begin(replica *self)
{
    self->leading = true;
    self->alone = self->config.member_count == 1 && !self->config.sync_to_disk;
    mark_tail_accepted(self, true);
    replica_append_epoch(self);
    self->epoch_end = self->end.position;
    FOR_EACH_PEER (self, peer)
        self->peers[peer].progress_ns = self->peers[peer].heard_ns;
}

void primary_end(replica *self)
{
    if (!self->leading)
        return;
    mark_tail_accepted(self, false);
    self->leading = self->ready = self->alone = self->direct = false;
    self->submit_limit = self->sync_wanted = 0;
    self->successor = -1;
    FOR_EACH_PEER (self, peer)
        self->peers[peer].supply = (replica_supply){0};
}

/* How much `peer` holds as the member that a view lists. A member that is not listed holds nobody up. */
static uint64_t held_by(const replica_supply *supply, uint64_t incarnation)
{
    if (!incarnation)
        return UINT64_MAX;
    return supply->incarnation == incarnation || BROKEN(RULE_INCARNATION) ? supply->acked : 0;
}

void primary_commit(replica *self)
{
    uint64_t held = MIN(self->end.position, self->durable);
    unsigned members = 1;
    FOR_EACH_PEER (self, peer) {
        const replica_supply *supply = &self->peers[peer].supply;
        uint64_t listed = self->view.in_sync[peer];
        members += listed != 0;
        /* Rules 3 and 4: the old set, the proposed set and the joiners all count. */
        if (UNLIKELY(self->proposing)) {
            if (BROKEN(RULE_WAIT_FOR_REMOVAL) && !self->proposal.in_sync[peer])
                continue;
            if (!BROKEN(RULE_WAIT_FOR_JOINER))
                held = MIN(held, held_by(supply, self->proposal.in_sync[peer]));
        }
        if (UNLIKELY(supply->awaited) && !BROKEN(RULE_WAIT_FOR_JOINER))
            held = MIN(held, supply->acked);
        held = MIN(held, held_by(supply, listed));
    }
    /* Rule 2: the inherited tail is committed only together with this epoch's first record. */
    if (held <= self->commit || held < self->epoch_end || members < self->config.min_insync)
        return;
    replica_publish_commit(self, held);
    if (self->config.member_count > 1)
        replica_review_by(self, self->now_ns + REPLICA_SOON_NS);
}

static bool has_disk_trouble(const replica_peer *other)
{
    return other->state.head.flags & FRAME_DISK_TROUBLE;
}

/* Dead, silent, or alive but taking no records. */
static bool is_stuck(const replica *self, const replica_peer *other)
{
    return other->dead || self->now_ns >= other->progress_ns + self->config.timeout_ns;
}

static bool is_lost(const replica *self, unsigned peer)
{
    const replica_peer *other = &self->peers[peer];
    uint64_t heard = other->state.incarnation;
    return is_stuck(self, other) || (heard && heard != self->view.in_sync[peer]);
}

bool primary_lacks_members(const replica *self)
{
    /* A member that has just started has had no time to link up. */
    if (!self->leading && self->now_ns < self->started_ns + self->config.timeout_ns)
        return false;
    unsigned count = 1;
    FOR_EACH_PEER (self, peer)
        count += self->leading ? self->view.in_sync[peer] && !is_lost(self, peer) : replica_reaches(self, peer);
    return count < self->config.min_insync;
}

/* Rule 4: once a joiner has been sent everything, commits wait for it; once it holds them all, it may be swapped in. */
static bool review_joiner(replica *self, unsigned peer)
{
    replica_peer *other = &self->peers[peer];
    replica_supply *supply = &other->supply;
    bool unwanted = has_disk_trouble(other) && !primary_lacks_members(self);
    if (supply->state != SUPPLY_LOG || supply->incarnation == self->view.in_sync[peer] || is_stuck(self, other) ||
        unwanted) {
        supply->awaited = false;
        return false;
    }
    /* With no store the swap cannot happen, and waiting would only slow the others. */
    bool near =
        supply->sent.position == self->end.position && supply->acked + self->config.window_bytes >= self->commit;
    supply->awaited = !self->store_failing && (supply->awaited || near);
    return supply->awaited && supply->acked >= MAX(self->commit, self->epoch_end);
}

static void review_members(replica *self)
{
    view next = self->view;
    uint32_t joining = 0;
    FOR_EACH_PEER (self, peer) {
        if (review_joiner(self, peer)) {
            next.in_sync[peer] = self->peers[peer].supply.incarnation;
            joining |= 1u << peer;
        }
        if (self->view.in_sync[peer] || self->peers[peer].supply.awaited)
            replica_reached(self, self->peers[peer].progress_ns + self->config.timeout_ns);
    }
    /* The set never shrinks below the minimum: a member that stays listed can still take over when it returns. */
    for (int lost_only = 1; lost_only >= 0; lost_only--)
        FOR_EACH_PEER (self, peer) {
            bool unfit = lost_only ? is_lost(self, peer) : has_disk_trouble(&self->peers[peer]);
            if (unfit && !(joining >> peer & 1) && view_size(&next) > self->config.min_insync)
                next.in_sync[peer] = 0;
        }
    if (!self->proposing && memcmp(next.in_sync, self->view.in_sync, sizeof next.in_sync) != 0)
        election_propose(self, &next);
}

static bool can_succeed(const replica *self, unsigned peer)
{
    return self->view.in_sync[peer] && !is_lost(self, peer) && self->peers[peer].supply.state == SUPPLY_LOG;
}

int replica_handover(replica *self, unsigned successor)
{
    if (!self->leading)
        return error_set(-EPERM, "this member is not the primary");
    if (successor == self->config.me)
        return 0;
    if (!can_succeed(self, successor))
        return error_set(-EAGAIN, "that member is not in sync, or does not answer");
    self->successor = (int)successor;
    self->handover_due = true;
    self->handover_ns = self->now_ns + 4 * self->config.timeout_ns;
    self->submit_limit = 0;
    replica_review_now(self);
    return 0;
}

/* With a bad disk, and enough sound members to do without this one, let one of them lead. */
static void consider_stepping_aside(replica *self)
{
    unsigned sound = 0, successor = 0;
    FOR_EACH_PEER (self, peer)
        if (can_succeed(self, peer) && !has_disk_trouble(&self->peers[peer]) && sound++ == 0)
            successor = peer;
    if (sound >= self->config.min_insync && !self->store_failing)
        replica_handover(self, successor);
}

static void review_handover(replica *self)
{
    if (self->successor < 0) {
        /* A handover refuses records while it lasts, so one that came to nothing is not tried again at once. */
        if (self->flags & FRAME_DISK_TROUBLE &&
            (!self->handover_ns || replica_reached(self, self->handover_ns + 40 * self->config.timeout_ns)))
            consider_stepping_aside(self);
        return;
    }
    unsigned peer = (unsigned)self->successor;
    const replica_supply *supply = &self->peers[peer].supply;
    frame_head head = replica_head(self, FRAME_HANDOVER);
    /* The link is ordered, so the successor has every record by the time it reads this. */
    if (self->handover_due && supply->state == SUPPLY_LOG && supply->sent.position == self->end.position)
        self->handover_due = !replica_send(self, peer, &head, sizeof head, NULL, 0);
    if (replica_reached(self, self->handover_ns))
        self->successor = -1;
}

void primary_review(replica *self)
{
    FOR_EACH_PEER (self, peer)
        supply_pump(self, peer);
    review_members(self);
    primary_commit(self);
    FOR_EACH_PEER (self, peer)
        supply_review(self, peer);
    review_handover(self);
}

void replica_say_goodbye(replica *self)
{
    FOR_EACH_PEER (self, peer) {
        supply_pump(self, peer);
        if (self->peers[peer].supply.state == SUPPLY_LOG)
            supply_review(self, peer);
    }
}
