/* Reading and swapping the membership, and deciding when to take over. */
#include "base/error.h"
#include "bus/replica/internal.h"

static uint64_t history_of(const replica *self)
{
    return atomic_load_explicit(&self->journal.header->history, memory_order_relaxed);
}

bool election_foreign(const replica *self)
{
    return self->view.version && self->view.history != history_of(self);
}

/* The store has lost its value, or was restored from a backup: following it could use an epoch twice. */
static bool store_forgot(const replica *self)
{
    return self->view_read && !election_foreign(self) && self->view.epoch < self->end.epoch;
}

/* Rule 1. */
bool election_eligible(const replica *self)
{
    uint64_t listed = self->view.in_sync[self->config.me];
    return (BROKEN(RULE_INCARNATION) ? listed != 0 : listed == replica_incarnation(self)) && !election_foreign(self) &&
           !store_forgot(self);
}

bool election_halted(const replica *self)
{
    if (store_forgot(self))
        return true;
    if (!self->view.version || election_eligible(self) || election_foreign(self))
        return false;
    FOR_EACH_PEER (self, peer) {
        uint64_t listed = self->view.in_sync[peer], heard = self->peers[peer].state.incarnation;
        if (listed && (!heard || heard == listed))
            return false;
    }
    return true;
}

static bool epoch_record_fits(const replica *self)
{
    return self->end.position + record_size_for(sizeof(bus_epoch)) <= replica_room(self, RING_WHOLE);
}

void election_adopt(replica *self, const view *next)
{
    if (!view_newer(next, &self->view))
        return;
    bool new_epoch = next->epoch != self->view.epoch;
    /* Whatever was proposed had the old view as its base, so it has landed or never will. */
    bool won = new_epoch && next->primary == self->config.me &&
               ((self->proposing && next->epoch == self->proposal.epoch) || BROKEN(RULE_RESTART_TAKES_EPOCH));
    self->proposing = false;
    if (next->recovered != self->view.recovered)
        self->commit_at_recovery = self->commit;
    self->view = *next;
    if (self->end.sequence == 0)
        atomic_store_explicit(&self->journal.header->history, next->history, memory_order_relaxed);
    if (new_epoch) {
        primary_end(self);
        self->following = self->invited = false;
        self->primary_heard_ns = self->now_ns;
    }
    if (won && election_eligible(self) && epoch_record_fits(self))
        primary_begin(self);
    replica_announce(self);
}

void election_stand_down(replica *self)
{
    atomic_store_explicit(&self->journal.header->incarnation, self->io.draw_id(self->io.context), memory_order_relaxed);
    primary_end(self);
    replica_announce(self);
}

static void ask_store(replica *self)
{
    self->store_busy = true;
    self->asked_at = self->view;
    self->io.ask_store(self->io.context, &self->view, self->proposing ? &self->proposal : NULL);
}

void election_propose(replica *self, const view *next)
{
    self->proposal = *next;
    self->proposal.version = self->view.version + 1;
    self->proposing = true;
    if (!self->store_busy && !self->store_failing)
        ask_store(self);
}

void replica_on_store(replica *self, const view *stored)
{
    self->store_busy = false;
    self->store_failing = !stored;
    self->store_ns = self->now_ns;
    replica_review_now(self);
    if (stored) {
        self->view_read = true;
        self->store_behind = view_newer(&self->asked_at, stored) ||
                             (self->asked_at.version && stored->history != self->asked_at.history);
        if (!self->store_behind)
            election_adopt(self, stored);
        return;
    }
    /*
     * Rule 3: the swap may still land, so a primary repeats it until the store answers. A takeover can be dropped if
     * its reason has gone: should it land after all, this member finds itself named and takes the next epoch.
     */
    bool recovery = self->proposal.recovered > self->view.recovered;
    if (self->leading ? BROKEN(RULE_WAIT_WHILE_UNKNOWN) : !recovery)
        self->proposing = false;
}

static view view_led_by_me(const replica *self)
{
    view next = self->view;
    next.epoch = MAX(self->view.epoch, self->end.epoch) + 1;
    next.primary = self->config.me;
    next.in_sync[self->config.me] = replica_incarnation(self);
    return next;
}

/* A member that is cut off could only depose a working primary and then commit nothing. */
static bool reaches_enough(const replica *self)
{
    unsigned count = 1;
    FOR_EACH_PEER (self, peer)
        count += replica_reaches(self, peer);
    return count >= self->config.min_insync;
}

/* Candidates go one after another, so that a takeover is usually one swap with no rival. */
static int64_t candidate_delay_ns(const replica *self)
{
    int64_t rank = 0;
    for (unsigned member = 0; member < self->config.me; member++)
        rank += member != self->view.primary && self->view.in_sync[member] && replica_reaches(self, member);
    return rank * self->config.timeout_ns / 8;
}

static bool primary_has_failed(replica *self)
{
    const replica_peer *primary = &self->peers[self->view.primary];
    uint64_t heard = primary->state.incarnation;
    if (primary->dead || (heard && heard != self->view.in_sync[self->view.primary]))
        self->primary_heard_ns = MIN(self->primary_heard_ns, self->now_ns - self->config.timeout_ns);
    return replica_reached(self, self->primary_heard_ns + self->config.timeout_ns + candidate_delay_ns(self));
}

static void consider_founding(replica *self)
{
    if (!replica_reached(self, self->started_ns + self->config.me * self->config.timeout_ns * 2))
        return;
    view next = view_led_by_me(self);
    next.history = self->io.draw_id(self->io.context);
    election_propose(self, &next);
}

/* Rule 2. */
static void consider_takeover(replica *self)
{
    bool restarted = self->view.primary == self->config.me;
    bool failed = !restarted && primary_has_failed(self);
    if (!(restarted || failed || self->invited) || !reaches_enough(self))
        return;
    if (!epoch_record_fits(self))
        return;
    view next = view_led_by_me(self);
    if (failed && view_size(&next) > self->config.min_insync)
        next.in_sync[self->view.primary] = 0;
    election_propose(self, &next);
}

/* How long after one answer the store is asked again. Reading keeps the connection warm, and finds a missed epoch. */
static int64_t store_pause_ns(const replica *self)
{
    if (self->store_failing || self->store_behind)
        return self->config.timeout_ns / 8;
    if (self->proposing || !self->view_read)
        return -self->store_ns;
    return self->leading || self->following ? 4 * self->config.timeout_ns : self->config.timeout_ns;
}

void election_review(replica *self)
{
    if (self->view_read && !self->leading && !self->proposing && !self->broken) {
        if (!self->view.version && !store_forgot(self))
            consider_founding(self);
        else if (election_eligible(self))
            consider_takeover(self);
    }
    bool settled = self->config.member_count == 1 && self->leading && !self->proposing;
    if (!self->store_busy && !settled && replica_reached(self, self->store_ns + store_pause_ns(self)))
        ask_store(self);
}

/*
 * A backup brings an old membership with it, so nothing here knows which epochs were used since. The clock gives one
 * beyond them: its minutes pass any that restarts have reached, and its seconds order the recoveries of one day.
 */
static uint32_t epoch_after_recovery(const replica *self, uint32_t next)
{
    enum {
        START_OF_2026_S = 1767225600,
        DAY_S = 86400,
        TO_0400_IN_BEIJING_S = 4 * 3600,
        MARGIN = 1000,
        LEAP_MAX = 15 << 20
    };
    int64_t seconds = MAX(self->io.wall_ns(self->io.context) / NS_PER_S, 0), minutes = (seconds - START_OF_2026_S) / 60;
    if (minutes >= LEAP_MAX - 2 * DAY_S)
        minutes = 0;
    int64_t leapt = MAX(next, minutes) + MARGIN + (seconds + TO_0400_IN_BEIJING_S) % DAY_S;
    return leapt < LEAP_MAX ? (uint32_t)leapt : next;
}

int replica_recover(replica *self)
{
    if (!self->view_read || self->store_behind)
        return error_set(-EAGAIN, "the membership store has not given a usable answer");
    if (election_foreign(self))
        return error_set(-EINVAL, "this member's folder belongs to another history than the membership");
    if (election_eligible(self) || (!self->view.version && !store_forgot(self)))
        return error_set(-EALREADY, "this member has lost nothing, so there is nothing to recover");
    if (self->broken || self->job_busy[JOB_SLOT_INSTALL])
        return error_set(-EBUSY, "this member is in the middle of taking a snapshot from another");
    FOR_EACH_PEER (self, peer) {
        const state_frame *state = &self->peers[peer].state;
        const char *name = self->config.members->names[peer];
        if (!(self->hears >> peer & 1))
            continue;
        if (state->incarnation == self->view.in_sync[peer] && !store_forgot(self))
            return error_set(-EALREADY, "member %s is in sync and answers, so there is nothing to recover", name);
        if (state->sequence > self->end.sequence)
            return error_set(-ESTALE, "member %s holds %llu records and this one only %llu: recover that one", name,
                             (unsigned long long)state->sequence, (unsigned long long)self->end.sequence);
    }
    view next = view_led_by_me(self);
    next.history = history_of(self);
    next.recovered = next.epoch = epoch_after_recovery(self, next.epoch);
    FOR_EACH_PEER (self, peer)
        next.in_sync[peer] = 0;
    election_propose(self, &next);
    replica_review_now(self);
    return 0;
}
