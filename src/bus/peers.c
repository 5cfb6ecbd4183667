#include "bus/peers.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/log.h"
#include "bus/disk/storage.h"

#define GREETING_MAGIC UINT64_C(0x5355424b43495454) /* "TTICKBUS" */
#define COMPLAINT_GAP_NS (5 * NS_PER_S)
#define RETRY_NS (5 * NS_PER_MS)

enum { PROTOCOL = 2, FRAMES_PER_POLL = 16, SILENT_TIMEOUTS = 8 };

/* Every release starts it with the magic and the versions. Members of two releases may apply one record differently. */
typedef struct {
    uint64_t magic;
    uint16_t protocol_min, protocol_max, sender, durability;
    lifeline_address lifeline;
    roster roster;
} greeting;
ASSERT_SIZE(greeting, 232);

static void complain(peers *self, const char *who, int64_t now_ns)
{
    if (now_ns - self->complained_ns < COMPLAINT_GAP_NS)
        return;
    self->complained_ns = now_ns;
    log_line("closed the link to %s: %s", who, error_text());
}

static void adopt_link(const peers *self, peer_link *slot, tw_link *link, int64_t now_ns)
{
    *slot = (peer_link){.link = link, .deadline_ns = now_ns + SILENT_TIMEOUTS * self->timeout_ns};
    tw_watch(link, TW_READ | TW_WRITE, BUS_WATCH_TAG);
}

static void close_link(peer_link *slot, int64_t redial_ns)
{
    tw_close(slot->link);
    *slot = (peer_link){.deadline_ns = redial_ns};
}

static void disconnect(peers *self, unsigned peer, bool dead, int64_t redial_ns)
{
    bool greeted = self->members[peer].greeted;
    close_link(&self->members[peer], redial_ns);
    if (greeted || dead)
        replica_on_disconnect(self->replica, peer, dead);
    self->due_ns = 0;
}

void peers_reject(peers *self, unsigned peer, int64_t now_ns)
{
    complain(self, self->roster.names[peer], now_ns);
    disconnect(self, peer, false, now_ns + self->timeout_ns);
}

static int send_greeting(const peers *self, peer_link *slot)
{
    if (slot->greeting_sent)
        return 0;
    greeting own = {
        GREETING_MAGIC,         PROTOCOL,    PROTOCOL, (uint16_t)self->me, self->replica->config.sync_to_disk,
        self->lifeline.address, self->roster};
    TRY(tw_send(slot->link, &own, sizeof own, 0));
    slot->greeting_sent = true;
    return tw_watch(slot->link, TW_READ, BUS_WATCH_TAG);
}

static int check_greeting(const peers *self, tw_link *link, const tw_msg *message)
{
    const greeting *heard = message->data;
    int64_t max_message = INT64_MAX;
    tw_stat(link, "max_msg", &max_message);
    bool has_versions = message->len >= offsetof(greeting, sender) && heard->magic == GREETING_MAGIC;
    if (has_versions && (heard->protocol_min > PROTOCOL || heard->protocol_max < PROTOCOL))
        return error_set(-EPROTO,
                         "it is of %s release of Tickwire (it replicates in version %u, and this member in %d): run "
                         "the same release everywhere",
                         heard->protocol_max < PROTOCOL ? "an earlier" : "a later", heard->protocol_max, PROTOCOL);
    if (!has_versions || message->len < sizeof *heard)
        return error_set(-EPROTO, "it is not a member of a partition");
    if (memcmp(&heard->roster, &self->roster, sizeof self->roster) != 0 || heard->sender >= self->roster.count)
        return error_set(-EPROTO, "its cluster, partition or list of members differs from this member's");
    if (heard->durability != self->replica->config.sync_to_disk)
        return error_set(-EPROTO, "its durability differs from this member's");
    if (max_message < (int64_t)(PEERS_FRAME_BYTES + sizeof(piece_frame)))
        return error_set(-EPROTO, "the link's max_msg must be at least %zu", PEERS_FRAME_BYTES + sizeof(piece_frame));
    return 0;
}

/* `dialled` is the member that should answer, or -1 for an accepted link. */
static int exchange_greetings(peers *self, peer_link *slot, int dialled, int64_t now_ns)
{
    tw_msg message;
    TRY(send_greeting(self, slot));
    TRY(tw_recv(slot->link, &message, 0));
    TRY(check_greeting(self, slot->link, &message));
    const greeting *heard = message.data;
    unsigned peer = heard->sender;
    if (dialled >= 0 ? peer != (unsigned)dialled : peer <= self->me)
        return error_set(-EPROTO, "it says that it is %s", self->roster.names[peer]);
    if (!lifeline_watch_is_for(self->watches[peer], &heard->lifeline)) {
        lifeline_watch_stop(self->watches[peer]);
        self->watches[peer] = lifeline_watch_start(&heard->lifeline, &self->cores, self->member, self->news_bit);
    }
    if (dialled < 0) {
        tw_close(self->members[peer].link);
        self->members[peer] = *slot;
        *slot = (peer_link){0};
    }
    self->members[peer].greeted = true;
    self->members[peer].deadline_ns = now_ns + SILENT_TIMEOUTS * self->timeout_ns;
    replica_on_connect(self->replica, peer);
    return 0;
}

static void greet(peers *self, peer_link *slot, int dialled, int64_t now_ns)
{
    int result = exchange_greetings(self, slot, dialled, now_ns);
    if (result == 0 || (result == -EAGAIN && now_ns < slot->deadline_ns))
        return;
    bool refused = result == -EPROTO || result == -EACCES;
    if (refused) {
        complain(self, dialled < 0 ? "a caller" : self->roster.names[dialled], now_ns);
        self->foreign_until_ns = now_ns + SILENT_TIMEOUTS * self->timeout_ns;
    }
    close_link(slot, now_ns + (refused ? self->timeout_ns : RETRY_NS));
}

static void accept_strangers(peers *self, int64_t now_ns)
{
    tw_link *link;
    for (unsigned tries = 0; self->listener && tries < PEERS_STRANGERS && tw_accept(self->listener, &link, 0) == 0;
         tries++) {
        peer_link *oldest = self->strangers;
        for (peer_link *slot = self->strangers; slot < self->strangers + PEERS_STRANGERS; slot++)
            if (oldest->link && (!slot->link || slot->deadline_ns < oldest->deadline_ns))
                oldest = slot;
        close_link(oldest, 0);
        adopt_link(self, oldest, link, now_ns);
    }
}

static int dial(peers *self, unsigned peer, int64_t now_ns)
{
    tw_link *link;
    int result = tw_connect(self->ctx, self->urls[peer], &link);
    if (result == 0)
        adopt_link(self, &self->members[peer], link, now_ns);
    else
        self->members[peer].deadline_ns = now_ns + self->timeout_ns;
    return result;
}

COLD static void tend_links(peers *self, int64_t now_ns)
{
    /* Accepting costs a system call, so it is done less often while every peer is connected. */
    bool whole = true;
    accept_strangers(self, now_ns);
    for (peer_link *slot = self->strangers; slot < self->strangers + PEERS_STRANGERS; slot++)
        if (slot->link) {
            greet(self, slot, -1, now_ns);
            whole = false;
        }
    for (unsigned peer = 0; peer < self->roster.count; peer++) {
        peer_link *slot = &self->members[peer];
        if (slot->greeted) {
            int64_t heard_ns = self->replica->peers[peer].heard_ns;
            if (now_ns > MAX(slot->deadline_ns, heard_ns + SILENT_TIMEOUTS * self->timeout_ns))
                disconnect(self, peer, false, now_ns);
        } else if (slot->link) {
            greet(self, slot, (int)peer, now_ns);
        } else if (peer < self->me && now_ns >= slot->deadline_ns && dial(self, peer, now_ns) < 0) {
            complain(self, self->roster.names[peer], now_ns);
        }
        whole &= peer == self->me || slot->greeted;
    }
    self->due_ns = now_ns + (whole ? self->timeout_ns : RETRY_NS);
    self->accept_ns = now_ns + (whole ? self->timeout_ns : 4 * RETRY_NS);
}

static int read_frames(peers *self, unsigned peer, int64_t now_ns)
{
    int frames = 0;
    for (tw_msg message; frames < FRAMES_PER_POLL; frames++) {
        int result = tw_recv(self->members[peer].link, &message, 0);
        if (LIKELY(result == -EAGAIN))
            break;
        /* A live peer may close its link on purpose, so only a reset counts as its death. */
        if (UNLIKELY(result < 0))
            disconnect(self, peer, result == -ECONNRESET, now_ns);
        else if (UNLIKELY((result = replica_on_frame(self->replica, peer, message.data, message.len)) < 0))
            peers_reject(self, peer, now_ns);
        /* With nothing left in flight, looking for another frame would only delay the caller by a cache miss. */
        if (UNLIKELY(result < 0) || (self->replica->ready && self->replica->commit == self->replica->end.position))
            return frames + 1;
    }
    return frames;
}

int peers_poll(peers *self, int64_t now_ns)
{
    int frames = 0;
    for (unsigned peer = 0; peer < self->roster.count; peer++)
        if (self->members[peer].greeted)
            frames += read_frames(self, peer, now_ns);
    if (UNLIKELY(now_ns >= self->due_ns))
        tend_links(self, now_ns);
    return frames;
}

void peers_bury_dead(peers *self, int64_t now_ns)
{
    for (unsigned peer = 0; peer < self->roster.count; peer++) {
        if (!lifeline_watch_fired(self->watches[peer]))
            continue;
        lifeline_watch_stop(self->watches[peer]);
        self->watches[peer] = NULL;
        /* Read what the dead peer had already sent, before its link is closed. */
        while (self->members[peer].greeted && read_frames(self, peer, now_ns) > 0)
            continue;
        disconnect(self, peer, true, now_ns + RETRY_NS);
    }
}

void peers_prepare_wait(peers *self, waiter *wait)
{
    /* A caller or a greeting wakes the thread, and must then be served at once or it would keep it awake. */
    waiter_wake_by(wait, self->accept_ns);
    self->due_ns = 0;
}

bool peers_send(peers *self, unsigned peer, const void *head, size_t head_size, const void *body, size_t body_size)
{
    const peer_link *slot = &self->members[peer];
    if (UNLIKELY(!slot->greeted))
        return false;
    if (body_size == 0)
        return tw_send(slot->link, head, head_size, 0) == 0;
    void *frame;
    if (UNLIKELY(tw_claim(slot->link, head_size + body_size, &frame, 0) < 0))
        return false;
    memcpy(frame, head, head_size);
    memcpy((char *)frame + head_size, body, body_size);
    return tw_commit(slot->link, head_size + body_size, 0) == 0;
}

int peers_open(peers *self, const bus_config *config, const roster *members, const cpu_set_t *cores, replica *owner,
               mailbox *member, unsigned news_bit)
{
    *self = (peers){.replica = owner,
                    .roster = *members,
                    .me = (unsigned)roster_find(members, config->node),
                    .ctx = config->ctx,
                    .cores = *cores,
                    .member = member,
                    .news_bit = news_bit,
                    .timeout_ns = config->failure_timeout_ns,
                    .complained_ns = -COMPLAINT_GAP_NS};
    TRY(lifeline_hold(&self->lifeline, storage_draw_id()));
    /* Each pair has one link, which the later member dials. So the last member needs no listener. */
    if (self->me + 1 < members->count) {
        TRY(tw_listen(self->ctx, config->members[self->me].url, &self->listener));
        TRY(tw_watch(self->listener, TW_READ, BUS_WATCH_TAG));
    }
    for (unsigned peer = 0; peer < self->me; peer++) {
        self->urls[peer] = strdup(config->members[peer].url);
        if (!self->urls[peer])
            return error_set(-ENOMEM, "not enough memory for a member's address");
        if (dial(self, peer, clock_now_ns()) == -EINVAL)
            return error_wrap(-EINVAL, "member %s", members->names[peer]);
    }
    return 0;
}

void peers_close(peers *self)
{
    for (unsigned peer = 0; peer < BUS_MEMBERS_MAX; peer++) {
        tw_close(self->members[peer].link);
        lifeline_watch_stop(self->watches[peer]);
        free(self->urls[peer]);
    }
    for (unsigned at = 0; at < PEERS_STRANGERS; at++)
        tw_close(self->strangers[at].link);
    tw_close(self->listener);
    lifeline_drop(&self->lifeline);
}
