/* The gateways at the core: which one holds each exchange's connection, its inputs to the log, and its outputs. */
#include "base/warm_code.h"
#include "msg/link.h"
#include "trade/roles/core/state.h"

#define FIRST_BACKOFF_NS NS_PER_MS
#define LONGEST_BACKOFF_NS NS_PER_S
/* How long a new primary with no gateway assumes that one is about to link up, with its connection still open. */
#define GATEWAY_GRACE_NS (2 * NS_PER_S)

static frame_head venue_head(frame_kind kind, uint8_t exchange, uint64_t generation, uint64_t number)
{
    return frame_make(kind, exchange, (uint32_t)generation, number);
}

/* A lone order has passed every check and is in the log, so it need not wait for the bookkeeping that follows. */
static void hurry_gateway(server *self)
{
    if (self->may_hurry && *self->gateway) {
        self->may_hurry = false;
        (*self->gateway)->hurry(*self->gateway);
    }
}

/* Every replica keeps the outputs, so that whichever takes over can send those that the gateway lacks. */
KEPT_WARM void gateways_on_output(void *context, uint8_t exchange, uint64_t generation, uint64_t number,
                                  const venue_output *output)
{
    server *self = context;
    server_venue *venue = &self->venues[exchange];
    outbox *outputs = &venue->outputs;
    venue_output_frame frame = {venue_head(FRAME_VENUE_OUTPUT, exchange, generation, number), *output};
    bool is_clear = LIKELY(venue->is_sending) && channel_clear(&venue->gateway->channel);
    bool is_next = (number == outputs->last + 1) | self->forwards_rehearsal;
    bool has_gone = LIKELY(is_clear && is_next && outbox_unsent(outputs) == 0) &&
                    tw_send(venue->gateway->channel.link, &frame, sizeof frame, 0) == 0;
    if (LIKELY(has_gone))
        hurry_gateway(self);
    if (is_rehearsal(number)) {
        link_warm(has_gone ? venue->gateway->channel.link : NULL, sizeof frame);
        return;
    }

    self->gave_output = true;
    if (UNLIKELY(number != outputs->last + 1))
        outbox_restart(outputs, number - 1);
    *(venue_output_frame *)outbox_push(outputs, sizeof frame) = frame;
    if (LIKELY(has_gone))
        outputs->sent++;
    else if (is_clear)
        outbox_send(outputs, venue->gateway->channel.link);

    cpu_prefetch_range(outbox_slot(outputs, number + 2), outputs->slot_size);
}

static void release(server *self, server_venue *venue, int64_t wait_ns)
{
    venue->gateway = NULL;
    venue->is_sending = false;
    venue->trigger_sync.is_asked = false;
    venue->grant_at_ns = self->turn.now_ns + wait_ns;
}

static void revoke_grant(server_peer *gateway, uint8_t exchange, uint64_t generation)
{
    channel_post_head(&gateway->channel, venue_head(FRAME_VENUE_REVOKE, exchange, generation, 0));
}

void gateways_on_record(server *self, const bus_record *record)
{
    if (record->type == RECORD_VENUE_TIMER) {
        self->venues[((const record_venue_timer *)bus_record_data(record))->exchange].timer_is_pending = false;
        return;
    }
    uint8_t exchange = (uint8_t)(record->producer - PRODUCER_VENUES);
    server_venue *venue = &self->venues[exchange];
    outbox_restart(&venue->outputs, 0);
    if (!venue->gateway || venue->generation != record->number)
        return;
    const venue_machine *machine = partition_venue(self->state, exchange);
    venue_grant_frame frame = {.head = venue_head(FRAME_VENUE_GRANT, exchange, record->number, record->number),
                               .settings = *venue_settings_of(machine),
                               .rescues = venue_get_session(machine).rescues};
    channel_post(&venue->gateway->channel, &frame, sizeof frame);
    venue->is_sending = true;
}

static int take_state(server *self, server_peer *gateway, const tw_msg *message)
{
    venue_state_frame frame;
    if (!frame_read(message, &frame, sizeof frame))
        return -EPROTO;
    gateways_gone(self, gateway);
    gateway->has_told_state = true;
    for (unsigned i = 0; i < EXCHANGE_COUNT; i++) {
        uint8_t exchange = (uint8_t)i;
        server_venue *venue = &self->venues[exchange];
        uint64_t generation = frame.venues[exchange].generation;
        if (generation == 0)
            continue;
        if (generation != venue->generation || !partition_connection(self->state, exchange).is_live ||
            !outbox_rewind(&venue->outputs, frame.venues[exchange].last_output)) {
            revoke_grant(gateway, exchange, generation);
            continue;
        }
        venue->gateway = gateway;
        venue->is_sending = true;
        channel_post_head(&gateway->channel, venue_head(FRAME_VENUE_RESUME, exchange, generation,
                                                        bus_accepted(self->log, PRODUCER_VENUES + exchange)));
    }
    return FRAME_TAKEN;
}

static int take_input(server *self, server_peer *gateway, const tw_msg *message)
{
    venue_input_frame frame;
    if (!frame_read(message, &frame, sizeof frame) || frame.head.detail >= EXCHANGE_COUNT ||
        frame.kind < VENUE_INPUT_CONNECTED || frame.kind > VENUE_INPUT_TRIGGER)
        return -EPROTO;
    uint8_t exchange = (uint8_t)frame.head.detail;
    server_venue *venue = &self->venues[exchange];
    if (venue->gateway != gateway || frame.head.key != (uint32_t)venue->generation)
        return FRAME_TAKEN;
    bool was_logged_on = venue_logged_on(partition_venue(self->state, exchange));
    TRY(server_submit(self, PRODUCER_VENUES + exchange, frame.head.number,
                      frame.kind == VENUE_INPUT_TRIGGER ? RECORD_VENUE_TRIGGER
                                                        : RECORD_VENUE_CONNECTED + frame.kind - VENUE_INPUT_CONNECTED,
                      (const char *)message->data + sizeof frame, message->len - sizeof frame));
    if (was_logged_on)
        venue->backoff_ns = 0;
    if (frame.kind == VENUE_INPUT_DISCONNECTED) {
        venue->backoff_ns = MIN(MAX(2 * venue->backoff_ns, FIRST_BACKOFF_NS), LONGEST_BACKOFF_NS);
        venue->is_standbys_turn = venue->has_standby && !was_logged_on;
        release(self, venue, venue->is_standbys_turn ? 0 : venue->backoff_ns);
        venue->turn += !venue->has_standby;
    }
    return FRAME_TAKEN;
}

int gateways_take(server *self, server_peer *gateway, const tw_msg *message)
{
    frame_kind kind = frame_head_of(message).kind;
    if (kind == FRAME_VENUE_INPUT)
        return take_input(self, gateway, message);
    if (kind == FRAME_VENUE_SYNC)
        return marks_take_trigger_sync(self, gateway, message);
    return kind == FRAME_VENUE_STATE ? take_state(self, gateway, message) : -EPROTO;
}

/* Fills `gateways` with those that are linked. Returns -1 while one has yet to say which connections it holds. */
static int list_gateways(const server *self, server_peer **gateways)
{
    int count = 0;
    for (unsigned i = self->front_count; i < self->peer_count; i++) {
        server_peer *peer = self->active[i];
        if (peer->kind == PEER_GATEWAY && !peer->has_told_state)
            return -1;
        if (peer->kind == PEER_GATEWAY)
            gateways[count++] = peer;
    }
    return count;
}

/*
 * One in this process saves every order a hop. Its own path may be what is broken, so another tries straight after each
 * of its failures. The long wait comes before its own try, so that it is the one to find an exchange that has just
 * opened.
 */
static server_peer *choose_gateway(server_venue *venue, server_peer **gateways, int count)
{
    unsigned far = 0;
    server_peer *near = NULL;
    for (int i = 0; i < count; i++)
        if (gateways[i]->is_near && !near)
            near = gateways[i];
        else
            gateways[far++] = gateways[i];
    venue->has_standby = near && far > 0 && !venue->is_standbys_turn;
    return near && (venue->has_standby || far == 0) ? near : gateways[venue->turn % far];
}

static bool find_gateway(server *self, uint8_t exchange)
{
    server_venue *venue = &self->venues[exchange];
    server_peer *gateways[SERVER_PEERS_MAX];
    int count = list_gateways(self, gateways);
    uint32_t producer = PRODUCER_VENUES + exchange;
    uint64_t number = bus_accepted(self->log, producer) + 1;
    if (count <= 0) {
        /* With no gateway linked, the log must still say that the session is down, so that its orders queue and expire.
         */
        bool is_orphaned = count == 0 && partition_connection(self->state, exchange).is_live &&
                           number == bus_committed(self->log, producer) + 1 &&
                           (venue->grant_at_ns || self->turn.now_ns > self->serving_since_ns + GATEWAY_GRACE_NS);
        if (!is_orphaned || server_submit(self, producer, number, RECORD_VENUE_DISCONNECTED, "", 0) != FRAME_TAKEN)
            return false;
        venue->generation = 0;
        return true;
    }
    if (self->turn.wall_ns < venue_connect_at(partition_venue(self->state, exchange)))
        return false;
    uint64_t generation_before = venue->generation;
    venue->gateway = choose_gateway(venue, gateways, count);
    venue->generation = number;
    if (server_submit(self, producer, number, RECORD_VENUE_GRANT, "", 0) == FRAME_TAKEN)
        return true;
    venue->gateway = NULL;
    venue->generation = generation_before;
    return false;
}

/* On the wall clock. */
static int64_t timer_due_ns(const server *self, uint8_t exchange)
{
    venue_clocks due = venue_next_due(partition_venue(self->state, exchange));
    if (self->venues[exchange].timer_is_pending)
        return INT64_MAX;
    return partition_follows_wall(self->state) ? MIN(due.wall_ns, due.trading_ns) : due.wall_ns;
}

static bool fire_timer(server *self, uint8_t exchange)
{
    record_venue_timer timer = {.exchange = exchange};
    self->venues[exchange].timer_is_pending = true;
    if (server_submit(self, PRODUCER_PRIMARY, 0, RECORD_VENUE_TIMER, &timer, sizeof timer) == FRAME_TAKEN)
        return true;
    self->venues[exchange].timer_is_pending = false;
    return false;
}

/* Outputs that were overwritten before they left cost the connection. FIX recovers them on the next. */
static bool send_backlog(server *self, uint8_t exchange)
{
    server_venue *venue = &self->venues[exchange];
    uint64_t unsent = outbox_unsent(&venue->outputs);
    if (channel_clear(&venue->gateway->channel) &&
        outbox_send(&venue->outputs, venue->gateway->channel.link) == -EOVERFLOW) {
        revoke_grant(venue->gateway, exchange, venue->generation);
        release(self, venue, 0);
    }
    return outbox_unsent(&venue->outputs) != unsent;
}

int gateways_chores(server *self)
{
    bool work = false;
    for (unsigned i = 0; i < EXCHANGE_COUNT; i++) {
        uint8_t exchange = (uint8_t)i;
        server_venue *venue = &self->venues[exchange];
        if (!partition_venue(self->state, exchange))
            continue;
        /* The gateway linked up again and resumed while the end of its connection was still on its way to commit. */
        if (venue->is_sending && !partition_connection(self->state, exchange).is_live)
            release(self, venue, 0);
        if (venue->is_sending && outbox_unsent(&venue->outputs))
            work |= send_backlog(self, exchange);
        if (!venue->gateway && self->turn.now_ns >= venue->grant_at_ns)
            work |= find_gateway(self, exchange);
        if (self->turn.wall_ns >= timer_due_ns(self, exchange))
            work |= fire_timer(self, exchange);
    }
    return work;
}

void gateways_prepare_wait(server *self, waiter *wait)
{
    for (unsigned i = 0; i < EXCHANGE_COUNT; i++) {
        server_venue *venue = &self->venues[i];
        if (!partition_venue(self->state, (uint8_t)i))
            continue;
        int64_t due_ns = timer_due_ns(self, (uint8_t)i);
        if (due_ns != INT64_MAX)
            waiter_wake_by(wait, self->turn.now_ns + MAX(due_ns - self->turn.wall_ns, 0));
        int64_t connect_ns = venue_connect_at(partition_venue(self->state, (uint8_t)i));
        if (!venue->gateway && connect_ns > self->turn.wall_ns && connect_ns != INT64_MAX)
            waiter_wake_by(wait, self->turn.now_ns + (connect_ns - self->turn.wall_ns));
        if (!venue->gateway && venue->grant_at_ns > self->turn.now_ns)
            waiter_wake_by(wait, venue->grant_at_ns);
        if (venue->is_sending && outbox_unsent(&venue->outputs))
            channel_prepare_wait(&venue->gateway->channel, true);
    }
}

void gateways_gone(server *self, const server_peer *gateway)
{
    for (server_venue *venue = self->venues; venue < self->venues + EXCHANGE_COUNT; venue++)
        if (venue->gateway == gateway)
            release(self, venue, 0);
}

void gateways_start(server *self)
{
    for (unsigned i = 0; i < EXCHANGE_COUNT; i++) {
        server_venue *venue = &self->venues[i];
        venue_connection connection = partition_connection(self->state, (uint8_t)i);
        venue->generation = connection.generation;
        if (venue->outputs.last != connection.outputs)
            outbox_restart(&venue->outputs, connection.outputs);
    }
}

void gateways_stop(server *self)
{
    for (server_venue *venue = self->venues; venue < self->venues + EXCHANGE_COUNT; venue++)
        *venue = (server_venue){.outputs = venue->outputs};
    for (unsigned i = 0; i < self->peer_count; i++)
        self->active[i]->has_told_state = false;
}
