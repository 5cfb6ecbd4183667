/* Puts committed records on every in-sync member's disk on request, ahead of the archiver's next round. */
#include "bus/replica/internal.h"

static uint64_t archived_here(const replica *self)
{
    return atomic_load_explicit(self->config.archived, memory_order_acquire);
}

uint64_t replica_sync_request(replica *self)
{
    if (self->leading && !self->config.sync_to_disk) {
        self->sync_wanted = self->commit;
        replica_announce(self);
    }
    return self->commit;
}

bool replica_synced(const replica *self, uint64_t ticket)
{
    if (!self->leading || self->config.sync_to_disk)
        return self->leading;
    FOR_EACH_PEER (self, peer) {
        const state_frame *state = &self->peers[peer].state;
        if (self->view.in_sync[peer] && (state->incarnation != self->view.in_sync[peer] || state->archived < ticket))
            return false;
    }
    return archived_here(self) >= ticket;
}

/* A backup may hear the wish before the commit. It is reviewed again when that comes. */
void sync_review(replica *self)
{
    replica_peer *primary = &self->peers[self->view.primary];
    uint64_t wanted = self->leading ? self->sync_wanted : self->following ? primary->state.sync_wanted : 0;
    if (wanted == self->sync_answered || wanted > self->commit)
        return;
    if (archived_here(self) >= wanted) {
        self->sync_answered = wanted;
        primary->state_due |= !self->leading;
        return;
    }
    if (self->hurried < wanted) {
        self->hurried = self->commit;
        self->io.hurry_archive(self->io.context);
    }
    /* The archiver posts no news of a round. Where the disk fails, heartbeats are often enough. */
    if (!self->leading && !(self->outside_alarms & BUS_ALARM_DISK_FAILING))
        replica_review_by(self, self->now_ns + REPLICA_SOON_NS);
}
