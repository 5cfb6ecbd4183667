/* What every role does: taking events, heartbeats, syncing, and the review that looks at each timer. */
#include "base/error.h"
#include "bus/replica/internal.h"

enum { HEARTBEATS_PER_TIMEOUT = 5 };

void replica_start(replica *self, const replica_config *config, const replica_io *io, const journal *live,
                   const machine *state, int64_t now_ns)
{
    *self = (replica){.journal = *live, .machine = *state, .io = *io, .config = *config, .successor = -1};
    self->producers = config->producers;
    self->now_ns = self->started_ns = now_ns;
    self->end = state->applied;
    self->oldest = self->hurried = state->applied.position;
    self->durable = config->sync_to_disk ? state->applied.position : UINT64_MAX;
    journal_scan(live, &self->end, live->header->end);
    replica_publish_commit(self, MAX(live->header->commit, state->applied.position));
    for (unsigned member = 0; member < config->member_count; member++)
        self->peers[member].heard_ns = now_ns;
    while (self->machine.applied.position < self->commit)
        replica_apply(self);
}

/* Time in which this member did not run says nothing about the others. */
void replica_excuse_pause(replica *self, int64_t now_ns)
{
    int64_t pause_ns = now_ns - self->now_ns - self->config.timeout_ns / 2;
    self->primary_heard_ns += pause_ns;
    FOR_EACH_PEER (self, peer) {
        self->peers[peer].heard_ns += pause_ns;
        self->peers[peer].progress_ns += pause_ns;
    }
}

void replica_announce(replica *self)
{
    FOR_EACH_PEER (self, peer)
        self->peers[peer].state_due = true;
    replica_review_now(self);
}

bool replica_reaches(const replica *self, unsigned peer)
{
    return self->hears >> peer & 1 && self->peers[peer].state.hears >> self->config.me & 1;
}

void replica_start_job(replica *self, unsigned slot, disk_job job)
{
    self->jobs[slot] = job;
    self->job_busy[slot] = true;
    self->io.start_job(self->io.context, slot);
}

static void review_hearing(replica *self)
{
    uint32_t hears = 0;
    FOR_EACH_PEER (self, peer) {
        const replica_peer *other = &self->peers[peer];
        if (other->state.incarnation && !replica_reached(self, other->heard_ns + self->config.timeout_ns))
            hears |= 1u << peer;
    }
    if (hears != self->hears)
        replica_announce(self);
    self->hears = hears;
}

static void send_states(replica *self)
{
    bool disk_trouble = self->outside_alarms & (BUS_ALARM_DISK_LOW | BUS_ALARM_DISK_FAILING);
    uint16_t flags = (uint16_t)((self->leading ? FRAME_LEADING : 0) | (disk_trouble ? FRAME_DISK_TROUBLE : 0) |
                                (self->filling ? FRAME_FILLING : 0));
    bool to_all = flags != self->flags || self->now_ns >= self->heartbeat_ns;
    self->flags = flags;
    if (to_all)
        self->heartbeat_ns = self->now_ns + self->config.timeout_ns / HEARTBEATS_PER_TIMEOUT;
    state_frame frame = {replica_head(self, FRAME_STATE), replica_incarnation(self), self->end.sequence, self->hears,
                         .view = self->view};
    frame.head.flags = flags;
    frame.archived = atomic_load_explicit(self->config.archived, memory_order_relaxed);
    frame.sync_wanted = self->sync_wanted;
    FOR_EACH_PEER (self, peer)
        frame.refuses |= (uint32_t)(self->peers[peer].supply.state == SUPPLY_REFUSED) << peer;
    FOR_EACH_PEER (self, peer) {
        replica_peer *other = &self->peers[peer];
        if (other->connected && (to_all || other->state_due))
            other->state_due = !replica_send(self, peer, &frame, sizeof frame, NULL, 0);
        replica_review_by(self, self->heartbeat_ns);
    }
}

static void review_disk(replica *self)
{
    if (self->durable < self->end.position && !self->job_busy[JOB_SLOT_SYNC] && replica_reached(self, self->retry_ns)) {
        self->sync_valid = self->end.position;
        replica_start_job(self, JOB_SLOT_SYNC,
                          (disk_job){.kind = JOB_SYNC, .offset = self->durable, .total = self->end.position});
    }
    uint64_t archived = atomic_load_explicit(self->config.archived, memory_order_relaxed);
    uint64_t batch = journal_capacity(&self->journal) / 8;
    if (self->commit >= MAX(archived, self->hurried) + batch) {
        self->hurried = self->commit;
        self->io.hurry_archive(self->io.context);
    }
    replica_measure_room(self);
    if (self->filling)
        replica_review_by(self, self->now_ns + REPLICA_SOON_NS);
}

void replica_review(replica *self)
{
    self->due_ns = INT64_MAX;
    review_hearing(self);
    election_review(self);
    if (self->leading)
        primary_review(self);
    else
        backup_review(self);
    replica_apply(self);
    review_disk(self);
    sync_review(self);
    send_states(self);
}

static void forget_connection(replica *self, unsigned peer)
{
    replica_peer *other = &self->peers[peer];
    other->supply = (replica_supply){0};
    other->state = (state_frame){0};
    if (peer == self->view.primary)
        self->following = false;
    replica_review_now(self);
}

void replica_on_connect(replica *self, unsigned peer)
{
    forget_connection(self, peer);
    self->peers[peer].connected = self->peers[peer].state_due = true;
    self->peers[peer].dead = false;
}

void replica_on_disconnect(replica *self, unsigned peer, bool dead)
{
    forget_connection(self, peer);
    self->peers[peer].connected = false;
    self->peers[peer].dead |= dead;
}

static int on_state(replica *self, unsigned peer, const void *frame, size_t size)
{
    (void)size;
    replica_peer *other = &self->peers[peer];
    other->state = *(const state_frame *)frame;
    const state_frame *state = &other->state;
    if (state->view.primary >= self->config.member_count)
        return error_set(-EPROTO, "it names an unknown primary");
    other->sequence = state->sequence;
    /* A view that a peer has seen was in the store, so this saves a read. Only the store can give the first. */
    if (self->view.version && state->view.history == self->view.history)
        election_adopt(self, &state->view);
    else if (!self->view.version && state->view.version)
        self->store_ns = MIN(self->store_ns, self->now_ns - self->config.timeout_ns);
    if (state->hears >> self->config.me & 1) {
        if (peer == self->view.primary && state->head.epoch == self->view.epoch && state->head.flags & FRAME_LEADING)
            self->primary_heard_ns = self->now_ns;
        if (other->supply.acked == self->end.position)
            other->progress_ns = self->now_ns;
    }
    replica_review_now(self);
    return 0;
}

static const struct {
    size_t size;
    enum { TO_ANYONE, TO_PRIMARY, FROM_PRIMARY } direction;
    int (*take)(replica *self, unsigned peer, const void *frame, size_t size);
} frame_rules[FRAME_KINDS] = {
    [FRAME_STATE] = {sizeof(state_frame), TO_ANYONE, on_state},
    [FRAME_FOLLOW] = {sizeof(follow_frame), TO_PRIMARY, supply_on_follow},
    [FRAME_APPEND] = {sizeof(append_frame), FROM_PRIMARY, backup_on_append},
    [FRAME_ACK] = {sizeof(ack_frame), TO_PRIMARY, supply_on_ack},
    [FRAME_PIECE] = {sizeof(piece_frame), FROM_PRIMARY, backup_on_piece},
    [FRAME_NEXT_PIECE] = {sizeof(frame_head), TO_PRIMARY, supply_on_next_piece},
    [FRAME_HANDOVER] = {sizeof(frame_head), FROM_PRIMARY, backup_on_handover},
    [FRAME_RECORD] = {sizeof(record_frame), FROM_PRIMARY, backup_on_record},
};

/* Only the simulator's broken build does this: it tells a deposed primary that its records are held. */
static void acknowledge_old_epoch(replica *self, unsigned peer, const frame_head *head, size_t size)
{
    ack_frame ack = self->last_ack;
    if (head->kind != FRAME_APPEND || head->epoch != ack.head.epoch)
        return;
    self->last_ack.position = ack.position += size - sizeof(append_frame);
    replica_send(self, peer, &ack, sizeof ack, NULL, 0);
}

int replica_on_frame(replica *self, unsigned peer, const void *frame, size_t size)
{
    const frame_head *head = frame;
    if (size >= sizeof(brief_frame) && head->kind >= FRAME_BRIEF) {
        self->peers[peer].heard_ns = self->now_ns;
        return self->following && peer == self->view.primary ? backup_on_brief(self, frame, size) : 0;
    }
    if (UNLIKELY(size < sizeof *head || head->kind - 1u >= FRAME_KINDS - 1 || size < frame_rules[head->kind].size))
        return error_set(-EPROTO, "it sent a frame of an unknown kind or size");
    self->peers[peer].heard_ns = self->now_ns;
    /*
     * Rule 2: nothing of another epoch is taken, so nothing of it is acknowledged. A record or brief frame names no
     * epoch, but a primary sends none in a new epoch before it is followed there, and its older ones precede that
     * epoch's state frame.
     */
    bool current = head->kind == FRAME_RECORD || head->epoch == self->view.epoch;
    if (BROKEN(RULE_FENCE_OLD_EPOCH) && !current)
        acknowledge_old_epoch(self, peer, head, size);
    if (frame_rules[head->kind].direction == TO_PRIMARY && !(current && self->leading))
        return 0;
    if (frame_rules[head->kind].direction == FROM_PRIMARY &&
        !(current && self->following && peer == self->view.primary))
        return 0;
    return frame_rules[head->kind].take(self, peer, frame, size);
}

int replica_on_job(replica *self, unsigned slot)
{
    self->job_busy[slot] = false;
    replica_review_now(self);
    if (slot == JOB_SLOT_INSTALL)
        return backup_on_job(self);
    if (slot != JOB_SLOT_SYNC)
        supply_on_job(self, slot);
    else if (self->jobs[slot].result == 0)
        self->durable = MAX(self->durable, self->sync_valid);
    else
        self->retry_ns = self->now_ns + self->config.timeout_ns / 4;
    return 0;
}

void replica_on_alarms(replica *self, uint32_t alarms)
{
    self->outside_alarms = alarms;
    replica_review_now(self);
}

static bus_role role_of(const replica *self)
{
    if (self->leading)
        return BUS_ROLE_PRIMARY;
    if (election_halted(self))
        return BUS_ROLE_HALTED;
    if (!self->view.version)
        return BUS_ROLE_STARTING;
    return election_eligible(self) ? BUS_ROLE_BACKUP : BUS_ROLE_JOINING;
}

static uint32_t alarms_of(const replica *self)
{
    bool refused = self->following && self->peers[self->view.primary].state.refuses >> self->config.me & 1;
    return self->outside_alarms | (self->filling ? BUS_ALARM_JOURNAL_FILLING : 0u) |
           (self->store_failing || self->store_behind ? BUS_ALARM_MEMBERSHIP : 0u) |
           (primary_lacks_members(self) ? BUS_ALARM_TOO_FEW : 0u) | (self->broken ? BUS_ALARM_SNAPSHOT : 0u) |
           (refused || self->may_have_forked || election_foreign(self) ? BUS_ALARM_FOREIGN : 0u);
}

void replica_get_status(const replica *self, bus_status *out)
{
    *out = (bus_status){.role = role_of(self),
                        .ready = self->ready,
                        .epoch = self->view.epoch,
                        .alarms = alarms_of(self),
                        .sequence = self->end.sequence,
                        .commit = self->machine.applied.sequence,
                        .member_count = self->config.member_count};
    for (unsigned member = 0; member < self->config.member_count; member++) {
        const replica_peer *other = &self->peers[member];
        bool me = member == self->config.me;
        uint64_t incarnation = me ? replica_incarnation(self) : other->state.incarnation;
        uint64_t listed = self->view.in_sync[member];
        out->members[member] = (bus_member_status){
            .primary = self->view.version && member == self->view.primary,
            .in_sync = listed && (!incarnation || incarnation == listed),
            .connected = me || replica_reaches(self, member),
            .lag = me ? 0 : self->end.sequence - MIN(self->end.sequence, other->sequence),
        };
    }
}
