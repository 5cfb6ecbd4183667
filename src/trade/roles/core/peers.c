/* The links of fronts, gateways, the feed and operators to this core. */
#include "base/error.h"
#include "base/log.h"
#include "base/warm_code.h"
#include "trade/roles/core/state.h"

void peers_tell_secrets(server *self)
{
    if (self->stage != SERVER_SERVING)
        return;
    const core *counter = partition_core(self->state);
    uint64_t sum = 0;
    for (uint32_t account = 0; account < core_account_count(counter); account++) {
        core_account_terms found;
        core_get_account_terms(counter, account, &found);
        sum += found.is_closed ? 0 : account_digest(&found.filed);
    }
    for (unsigned i = 0; i < self->front_count; i++)
        channel_post_head(&self->active[i]->channel, frame_make(FRAME_SECRETS, 0, 0, sum));
}

static void announce(server *self, server_peer *peer)
{
    if (peer->kind != PEER_UNKNOWN && peer->kind != PEER_ADMIN)
        channel_post_head(&peer->channel,
                          frame_make(FRAME_PRIMARY, 0, 0, self->stage == SERVER_SERVING ? self->epoch : 0));
}

void peers_announce(server *self)
{
    for (unsigned i = 0; i < self->peer_count; i++)
        announce(self, self->active[i]);
    peers_tell_secrets(self);
}

static void swap(server *self, unsigned a, unsigned b)
{
    server_peer *peer = self->active[a];
    self->active[a] = self->active[b];
    self->active[b] = peer;
}

void peers_drop(server *self, unsigned at)
{
    server_peer *peer = self->active[at];
    if (peer->kind == PEER_FRONT) {
        clients_front_gone(self, peer);
        swap(self, at, --self->front_count);
        at = self->front_count;
    }
    gateways_gone(self, peer);
    acts_forget(self, peer);
    operators_forget(self, peer);
    if (self->syncing == peer)
        self->syncing = NULL;
    channel_close(&peer->channel);
    *peer = (server_peer){.kind = PEER_UNKNOWN};
    swap(self, at, --self->peer_count);
}

static int take_hello(server *self, unsigned at, const tw_msg *message)
{
    server_peer *peer = self->active[at];
    frame_head head = frame_head_of(message);
    if (head.kind != FRAME_HELLO || head.detail < PEER_FRONT || head.detail > PEER_FEED)
        return -EPROTO;
    peer->kind = head.detail;
    peer->is_near = head.key == 1;
    if (peer->kind == PEER_FRONT)
        swap(self, at, self->front_count++);
    if (self->stage == SERVER_SERVING)
        announce(self, peer);
    if (peer->kind == PEER_FRONT)
        peers_tell_secrets(self);
    return FRAME_TAKEN;
}

static int take(server *self, unsigned at, const tw_msg *message)
{
    server_peer *peer = self->active[at];
    if (LIKELY(peer->kind == PEER_FRONT && self->stage == SERVER_SERVING))
        return clients_take(self, peer, message);
    if (peer->kind == PEER_UNKNOWN)
        return take_hello(self, at, message);
    if (peer->kind == PEER_ADMIN)
        return admin_take(self, peer, message);
    if (vigil_take(peer, message) || self->stage != SERVER_SERVING)
        return FRAME_TAKEN; /* Dropped: its sender repeats it to the next primary. */
    return peer->kind == PEER_GATEWAY ? gateways_take(self, peer, message) : marks_take(self, peer, message);
}

/* A peer of another release gets a frame, whose first byte tells it why. */
COLD static void explain_drop(server_peer *peer, int error, bool was_received)
{
    if (error == -EPROTO && was_received && frame_check_version(&peer->message, "its peer") < 0) {
        log_line("dropped a link: %s", error_text());
        channel_post_head(&peer->channel, frame_make(FRAME_REFUSED, REFUSAL_PROTOCOL, 0, 0));
    } else if (error == -EPROTO || error == -EINVAL) {
        log_line("dropped a link that sent a frame which this core cannot read");
    }
}

/* Returns whether it did anything. The peer may be gone, or at another place in the list, afterwards. */
KEPT_WARM static bool poll_peer(server *self, unsigned at, int batch)
{
    server_peer *peer = self->active[at];
    for (int taken = 0; taken < batch; taken++) {
        int result = peer->holds_message ? 0 : channel_recv(&peer->channel, &peer->message);
        if (LIKELY(result == -EAGAIN))
            return taken > 0;
        bool was_received = result == 0;
        if (LIKELY(was_received))
            result = take(self, at, &peer->message);
        peer->holds_message = result == FRAME_LATER;
        if (peer->holds_message)
            return taken > 0;
        if (UNLIKELY(result < 0)) {
            explain_drop(peer, result, was_received);
            peers_drop(self, at);
            break;
        }
        if (UNLIKELY(self->active[at] != peer))
            break;
    }
    return true;
}

int peers_poll_fronts(server *self)
{
    bool work = false;
    int batch = agent_batch(self->was_busy);
    for (unsigned i = self->front_count; i-- > 0;)
        work |= poll_peer(self, i, batch);
    return work;
}

/* A few frames each, so that a burst of ticks keeps no order waiting. Operators are heard as a chore. */
int peers_poll_others(server *self)
{
    bool work = false;
    for (unsigned i = self->front_count; i < self->peer_count; i++) {
        peer_kind kind = self->active[i]->kind;
        if (kind == PEER_GATEWAY)
            work |= poll_peer(self, i, 4 * agent_batch(self->was_busy));
        else if (kind == PEER_FEED || self->turn.chores)
            work |= poll_peer(self, i, 2);
    }
    return work;
}

static bool accept_from(server *self, tw_link *listener, peer_kind kind)
{
    tw_link *link;
    if (!listener || tw_accept(listener, &link, 0) != 0)
        return false;
    for (server_peer *slot = self->slots; slot < self->slots + SERVER_PEERS_MAX; slot++)
        if (!slot->channel.link) {
            channel_open(&slot->channel, link);
            slot->kind = kind;
            self->active[self->peer_count++] = slot;
            return true;
        }
    log_line("refused a link: a core takes %d", SERVER_PEERS_MAX);
    tw_close(link);
    return true;
}

int peers_accept(server *self)
{
    return accept_from(self, self->listener, PEER_UNKNOWN) + accept_from(self, self->near_listener, PEER_UNKNOWN) +
           accept_from(self, self->admin_listener, PEER_ADMIN);
}
