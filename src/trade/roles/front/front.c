/* The front: it copies each request, stamps it with the account that logged in, and routes it to that account's core.
 */
#include <stdlib.h>

#include "base/error.h"
#include "base/memory.h"
#include "base/warm_code.h"
#include "msg/link.h"
#include "trade/roles/front/state.h"

enum { REPORTS_PER_POLL = 8 };
#define LOGIN_TIMEOUT_NS (30 * NS_PER_S)

static bool must_wait(const front *self, const front_client *client)
{
    return pace_due_ns(&client->pace, client->request.head.kind) > self->now_ns;
}

static void detach(front *self, front_client *client)
{
    channel *primary = self->cores[client->partition].primary;
    if (client->stage >= CLIENT_ATTACHING && primary) {
        attach_frame frame = {.head = frame_make(FRAME_DETACH, 0, client->route, 0)};
        memcpy(frame.account, client->account, sizeof frame.account);
        channel_post(primary, &frame, sizeof frame);
    }
    client->stage = MIN(client->stage, CLIENT_LOGGED_IN);
    client->holds_request = false;
}

static void drop_client(front *self, unsigned at)
{
    front_client *client = self->active[at];
    detach(self, client);
    channel_close(&client->channel);
    *client = (front_client){.stage = CLIENT_NEW};
    self->active[at] = self->active[--self->client_count];
}

static int take_attach(front *self, front_client *client, const tw_msg *message)
{
    attach_frame frame;
    if (!frame_read(message, &frame, sizeof frame))
        return -EPROTO;
    channel *primary = self->cores[client->partition].primary;
    if (!primary)
        return 0; /* The client hears CORE_READY when its partition has a primary. */
    client->route = ++self->attachments << FRONT_SLOT_BITS | (uint32_t)(client - self->slots);
    client->stage = CLIENT_ATTACHING;
    frame.head = frame_make(FRAME_ATTACH, 0, client->route, frame.head.number);
    frame.secret_mark = client->secret_mark;
    strncpy(frame.address, client->was_attached ? "" : link_peer(client->channel.link), sizeof frame.address - 1);
    memcpy(frame.account, client->account, sizeof frame.account);
    channel_post(primary, &frame, sizeof frame);
    return 0;
}

/* A link that has ended counts as full: the upstream finds the ending, and the client sends the request again. */
static bool forward_request(front *self, front_client *client)
{
    channel *primary = self->cores[client->partition].primary;
    client->holds_request = UNLIKELY(must_wait(self, client)) || !channel_clear(primary) ||
                            tw_send(primary->link, &client->request, client->request_size, 0) != 0;
    if (LIKELY(!client->holds_request))
        pace_note_request(&client->pace, client->request.head, self->now_ns);
    return !client->holds_request;
}

static int take_frame(front *self, front_client *client, const tw_msg *message)
{
    uint64_t arrived = trace_now(self->trace);
    frame_head head = frame_head_of(message);
    if (UNLIKELY(client->stage < CLIENT_LOGGED_IN))
        return front_login_take(self, client, message);
    if (UNLIKELY(head.kind == FRAME_ATTACH))
        return take_attach(self, client, message);
    if (UNLIKELY(head.kind < FRAME_ORDER || head.kind > FRAME_DISARM || head.kind == FRAME_REPORT ||
                 !frame_read(message, &client->request, UNTAGGED_REQUEST_SIZE)))
        return -EPROTO;
    client->request_size = UNTAGGED_REQUEST_SIZE;
    if (message->len >= sizeof client->request) {
        client->request.tag = ((const request_frame *)message->data)->tag;
        client->request_size = sizeof client->request;
    }
    if (UNLIKELY(head.kind == FRAME_ARM)) {
        if (!frame_read(message, &client->arming, sizeof client->arming))
            return -EPROTO;
        client->request_size = sizeof client->arming;
    }
    if (UNLIKELY(client->stage != CLIENT_ATTACHED))
        return 0; /* Dropped: the client repeats it after the next ATTACHED. */

    client->request.head = frame_make(head.kind, (uint16_t)client->route, client->seat, head.number);
    forward_request(self, client);
    if (is_rehearsal(head.number))
        link_warm(self->cores[client->partition].primary->link, sizeof client->request);
    else if (head.kind == FRAME_ORDER)
        trace_add(self->trace, TRACE_FRONT_IN, trace_key(client->partition, client->account_index, head.number),
                  arrived);
    return 0;
}

/* Returns how many frames it took, or less than 0 if the client has to go. */
static int poll_client(front *self, front_client *client, int batch)
{
    int taken = 0;
    while (taken < batch && (LIKELY(!client->holds_request) || forward_request(self, client))) {
        tw_msg message;
        int result = channel_recv(&client->channel, &message);
        if (LIKELY(result == -EAGAIN))
            break;
        TRY(result);
        TRY(take_frame(self, client, &message));
        taken++;
    }
    return taken;
}

/* A slow client never holds up the others. It is detached, and gets its reports again once it has caught up. */
static void pass_report(front *self, front_client *client, const tw_msg *message)
{
    const report_frame *frame = message->data;
    if (message->len >= sizeof frame->head + WORDLESS_REPORT_SIZE)
        pace_note_report(&client->pace, &frame->report, client->login, self->client_count > 1 || self->has_other_fronts,
                         self->now_ns);
    if (channel_clear(&client->channel) && tw_send(client->channel.link, message->data, message->len, 0) == 0)
        return;
    self->slow_clients++;
    detach(self, client);
    channel_post_head(&client->channel, frame_make(FRAME_DETACH, REFUSAL_BEHIND, 0, 0));
}

static void take_core_frame(front *self, uint32_t partition, const tw_msg *message)
{
    frame_head head = frame_head_of(message);
    front_client *client = &self->slots[head.key % FRONT_CLIENTS_MAX];
    attached_frame attached;
    if (UNLIKELY(head.kind == FRAME_SECRETS)) {
        front_take_secrets(self, partition, head.number);
        return;
    }
    if (UNLIKELY(head.kind == FRAME_REVISION)) {
        for (unsigned i = 0; i < self->client_count; i++)
            if (self->active[i]->stage == CLIENT_ATTACHED && self->active[i]->partition == partition)
                channel_post_head(&self->active[i]->channel, head);
        return;
    }
    if (client->stage < CLIENT_ATTACHING || client->route != head.key || client->partition != partition)
        return;
    if (head.kind == FRAME_REPORT) {
        pass_report(self, client, message);
    } else if (head.kind == FRAME_TERMS || head.kind == FRAME_DAY) {
        channel_post(&client->channel, message->data, message->len);
    } else if (head.kind == FRAME_ATTACHED && frame_read(message, &attached, sizeof attached)) {
        client->stage = CLIENT_ATTACHED;
        client->was_attached = true;
        client->account_index = attached.account;
        client->seat = attached.seat;
        client->login = (uint8_t)login_of_request(attached.head.number);
        channel_post(&client->channel, message->data, message->len);
    } else if (head.kind == FRAME_DETACH) {
        client->stage = CLIENT_LOGGED_IN;
        client->holds_request = false;
        channel_post(&client->channel, message->data, message->len);
    }
}

static int poll_core(front *self, uint32_t partition, bool chores)
{
    int taken = 0;
    for (; taken < REPORTS_PER_POLL; taken++) {
        tw_msg message = {0};
        int event = upstream_poll(&self->cores[partition], chores && taken == 0, &message);
        TRY(event);
        if (event == UPSTREAM_IDLE)
            break;
        if (event == UPSTREAM_MESSAGE) {
            take_core_frame(self, partition, &message);
            continue;
        }
        for (unsigned i = 0; i < self->client_count; i++)
            if (self->active[i]->stage >= CLIENT_LOGGED_IN && self->active[i]->partition == partition)
                front_tell_core_state(self, self->active[i]);
    }
    return taken;
}

/* When every slot is taken, the client that has been logging in the longest makes way. */
static front_client *free_slot(front *self)
{
    unsigned oldest = FRONT_CLIENTS_MAX;
    for (unsigned i = 0; self->client_count == FRONT_CLIENTS_MAX && i < FRONT_CLIENTS_MAX; i++)
        if (self->active[i]->stage < CLIENT_LOGGED_IN &&
            (oldest == FRONT_CLIENTS_MAX ||
             self->active[i]->login_deadline_ns < self->active[oldest]->login_deadline_ns))
            oldest = i;
    if (oldest < FRONT_CLIENTS_MAX)
        drop_client(self, oldest);
    for (front_client *slot = self->slots; slot < self->slots + FRONT_CLIENTS_MAX; slot++)
        if (!slot->channel.link)
            return slot;
    return NULL;
}

static int do_chores(front *self, int64_t now_ns)
{
    for (unsigned i = self->client_count; i-- > 0;)
        if (self->active[i]->stage < CLIENT_LOGGED_IN && now_ns > self->active[i]->login_deadline_ns)
            drop_client(self, i);
    front_keep_vigil(self);
    if (self->unmatched)
        front_look_at_accounts(self, now_ns);
    tw_link *link;
    if (tw_accept(self->listener, &link, 0) != 0)
        return 0;
    front_client *client = free_slot(self);
    if (!client) {
        frame_head refused = frame_make(FRAME_REFUSED, REFUSAL_FULL, 0, 0);
        tw_send(link, &refused, sizeof refused, 0);
        tw_close(link);
        return 1;
    }
    channel_open(&client->channel, link);
    client->login_deadline_ns = now_ns + LOGIN_TIMEOUT_NS;
    self->active[self->client_count++] = client;
    return 1;
}

KEPT_WARM static int poll_front(agent *base, const agent_turn *turn)
{
    front *self = (front *)base;
    int work = 0, batch = agent_batch(self->was_busy);
    self->now_ns = turn->now_ns;
    for (unsigned i = self->client_count; i-- > 0;) {
        int taken = poll_client(self, self->active[i], batch);
        if (UNLIKELY(taken < 0))
            drop_client(self, i);
        work |= taken != 0;
    }
    /* A lone request goes on to the core before any report comes back. */
    bool lone = work && !self->was_busy;
    self->was_busy = work;
    if (lone)
        return 1;
    for (uint32_t partition = 0; partition < self->partitions; partition++) {
        int taken = poll_core(self, partition, turn->chores);
        TRY(taken);
        work |= taken;
    }
    return turn->chores ? work | do_chores(self, turn->now_ns) : work;
}

static void prepare_wait(agent *base, const agent_turn *turn, waiter *wait)
{
    (void)turn;
    front *self = (front *)base;
    if (self->unmatched)
        waiter_wake_by(wait, self->next_look_ns);
    uint64_t blocked = 0; /* a bit for each partition */
    for (unsigned i = 0; i < self->client_count; i++) {
        front_client *client = self->active[i];
        if (client->holds_request && must_wait(self, client))
            waiter_wake_by(wait, pace_due_ns(&client->pace, client->request.head.kind));
        else
            blocked |= (uint64_t)client->holds_request << client->partition;
        if (client->holds_request)
            tw_watch(client->channel.link, 0, 0);
        else
            channel_prepare_wait(&client->channel, false);
    }
    for (uint32_t partition = 0; partition < self->partitions; partition++)
        upstream_prepare_wait(&self->cores[partition], blocked >> partition & 1, wait);
}

static bool count_front(agent *base, role_counters *out)
{
    const front *self = (front *)base;
    uint64_t strategies = 0, reached = 0;
    for (unsigned i = 0; i < self->client_count; i++)
        strategies += self->active[i]->stage >= CLIENT_LOGGED_IN;
    for (uint32_t partition = 0; partition < self->partitions; partition++)
        reached += self->cores[partition].primary != NULL;
    out->values[FRONT_CONNECTED] = reached == self->partitions;
    out->values[FRONT_STRATEGIES] = strategies;
    out->values[FRONT_REFUSED_LOGINS] = self->refused_logins;
    out->values[FRONT_SLOW_CLIENTS] = self->slow_clients;
    return true;
}

static int close_front(agent *base)
{
    front *self = (front *)base;
    while (self->client_count > 0)
        drop_client(self, 0);
    for (uint32_t partition = 0; partition < self->partitions; partition++)
        upstream_close(&self->cores[partition]);
    tw_close(self->listener);
    accounts_free(&self->accounts);
    free(self->cores);
    memory_unmap(self, sizeof *self);
    return 0;
}

int front_agent_open(const agent_setup *setup, agent **out)
{
    const cluster *layout = setup->cluster;
    front *self = memory_map(sizeof *self, "a front");
    if (!self)
        return -ENOMEM;
    self->agent = (agent){.poll = poll_front, .prepare_wait = prepare_wait, .close = close_front, .count = count_front};
    self->trace = setup->trace;
    *out = &self->agent;

    self->cluster = layout;
    self->has_other_fronts = cluster_count(layout, SECTION_FRONT, UNSET) > 1;
    TRY(front_load_accounts(self));
    if (!(self->cores = calloc(layout->partitions, sizeof *self->cores)))
        return error_set(-ENOMEM, "not enough memory");
    while (self->partitions < layout->partitions) {
        uint32_t partition = self->partitions++;
        TRY(upstream_open(&self->cores[partition], setup->ctx, layout, setup->process, partition, PEER_FRONT));
    }
    char url[CLUSTER_URL_MAX];
    snprintf(url, sizeof url, "%s", SECTION_AS(front_section, setup->role)->listen);
    TRY(url_add_option(url, "class", "order"));
    TRY(front_listen(self, setup->ctx, url));
    return tw_watch(self->listener, TW_READ, 0);
}
