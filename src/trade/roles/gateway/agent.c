/* The gateway role: it encodes and sends what the primary gives it, and passes on what the exchanges answer. */
#include <stdlib.h>

#include "base/error.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/warm_code.h"
#include "trade/market/instruments.h"
#include "trade/roles/gateway/state.h"

/* Reading stops when half the outbox is unsent. The other half holds sent inputs, which a new primary may ask for. */
enum { INPUTS_KEPT = 1024, INPUTS_PER_POLL = 64, FAILURES_TO_LOG = 11 };

/*
 * Reading a socket is a system call, and an order that arrives during one waits for it. So the gateway reads only when
 * the doorbell rings. Where there is none, it reads often while the answer to what it has sent is due, and otherwise
 * less.
 */
#define EAGER_READ_INTERVAL_NS NS_PER_US
#define QUIET_READ_INTERVAL_NS (8 * NS_PER_US)
#define ANSWER_DUE_NS NS_PER_MS
/* An order that arrives during a decoy waits for it too, so they take only a hundredth or two of the time. */
#define DECOY_INTERVAL_NS (500 * NS_PER_US)

static int open_driver(const gateway *self, const venue_settings *settings, venue_driver **out)
{
    const venue_section *config = cluster_venue(self->cluster, self->partition, settings->exchange);
    if (!config)
        return error_set(-ENOENT, "%s: no [venue] serves %s", self->cluster->path, exchange_name(settings->exchange));
    char *password;
    int result = password_load(config->password_file, &password);
    tls_options tls = {config->tls_name, config->tls_ca_file, config->tls_cert_file, config->tls_key_file};
    driver_options options = {config->address,
                              config->username,
                              password,
                              config->plugin,
                              config->plugin_options,
                              config->tls ? &tls : NULL,
                              config->library,
                              config->logins,
                              self->net,
                              self->role->trigger == TRIGGER_RTL};
    if (result == 0)
        result = driver_open(settings, &options, out);
    free(password);
    return result < 0 ? error_wrap(result, "[venue %s]", config->head.name) : 0;
}

/*
 * A driver is made for one protocol and pair of comp ids. An operator's rescue renews a FIX driver too, so that a new
 * password needs no restart. If that cannot be read, the gateway's other sessions must not suffer for it.
 */
static int renew_driver(gateway *self, gateway_venue *venue, const venue_grant_frame *grant)
{
    bool is_same = venue->driver && venue_is_same_session(&venue->settings, &grant->settings);
    if (is_same && (venue->rescues == grant->rescues || grant->settings.protocol == VENUE_PLUGIN))
        return 0;
    if (!venue->driver)
        TRY(outbox_open(&venue->inputs, INPUTS_KEPT, sizeof(venue_input_frame) + VENUE_INBOUND_MAX));
    venue_driver *fresh = NULL;
    venue->rescues = grant->rescues;
    int result = open_driver(self, &grant->settings, &fresh);
    if (result < 0 && is_same)
        log_line("going on as before: %s", error_text());
    if (!fresh)
        return is_same ? 0 : result;
    fresh->sent_beside_outputs = venue->driver ? venue->driver->sent_beside_outputs : 0;
    driver_close(venue->driver);
    venue->driver = fresh;
    venue->settings = grant->settings;
    return 0;
}

static int take_grant(gateway *self, gateway_venue *venue, const tw_msg *message)
{
    venue_grant_frame frame;
    if (!frame_read(message, &frame, sizeof frame))
        return error_set(-EPROTO, "the core sent a grant that is too short");
    TRY(renew_driver(self, venue, &frame));
    venue->generation = frame.head.number;
    self->sent_before += venue->last_output;
    venue->last_output = 0;
    venue->has_ended = venue->is_kernels = venue->rings = venue->is_drained = false;
    venue->is_resumed = true;
    venue->sync.head.number = 0;
    outbox_restart(&venue->inputs, venue->generation);
    driver_connect(venue->driver);
    return 0;
}

static void hang_up(gateway_venue *venue)
{
    driver_disconnect(venue->driver);
    venue->generation = 0;
    venue->is_resumed = false;
}

/* An exchange takes one connection for a session. A gateway that is cut off from the cores frees it for a standby. */
COLD static void give_way(gateway *self, int64_t now_ns)
{
    if (!self->gives_way_ns) {
        bool has_standby = cluster_count(self->cluster, SECTION_GATEWAY, self->partition) > 1;
        self->gives_way_ns = has_standby ? now_ns + 4 * self->cluster->settings->failure_timeout_ns : INT64_MAX;
    }
    if (now_ns < self->gives_way_ns)
        return;
    self->gives_way_ns = INT64_MAX;
    for (gateway_venue *venue = self->venues; venue < self->venues + EXCHANGE_COUNT; venue++)
        if (venue->generation)
            hang_up(venue);
}

static void tell_state(gateway *self)
{
    self->gives_way_ns = 0;
    triggers_revoke_all(self);
    venue_state_frame frame = {.head = frame_make(FRAME_VENUE_STATE, 0, 0, 0)};
    for (unsigned i = 0; i < EXCHANGE_COUNT; i++) {
        self->venues[i].is_resumed = false;
        self->venues[i].sync.head.number = 0;
        frame.venues[i].generation = self->venues[i].generation;
        frame.venues[i].last_output = self->venues[i].last_output;
    }
    if (self->core.primary)
        channel_post(self->core.primary, &frame, sizeof frame);
}

static void take_output(gateway *self, frame_head head, const tw_msg *message)
{
    uint64_t arrived = trace_now(self->trace);
    gateway_venue *venue = &self->venues[head.detail];
    const venue_output *output = frame_body(message);
    if (UNLIKELY(message->len < sizeof(venue_output_frame)))
        return;
    if (UNLIKELY(head.number != venue->last_output + 1)) {
        if (is_rehearsal(head.number))
            driver_rehearse(venue->driver, output);
        return;
    }
    venue->last_output = head.number;
    driver_encode(venue->driver, output);
    self->unflushed |= 1u << head.detail;
    self->expected = head.detail;
    if (self->trace && output->stamp.type == FIX_NEW_ORDER && self->stamp_count < STAMPS_MAX) {
        self->stamps[self->stamp_count].key =
            trace_key(self->partition, output->command.account_index, output->command.request);
        self->stamps[self->stamp_count++].arrived = arrived;
    }
}

KEPT_WARM static int take_frame(gateway *self, const tw_msg *message)
{
    frame_head head = frame_head_of(message);
    if (UNLIKELY(head.detail >= EXCHANGE_COUNT))
        return 0;
    gateway_venue *venue = &self->venues[head.detail];
    if (UNLIKELY(head.kind == FRAME_VENUE_GRANT))
        return take_grant(self, venue, message);
    if (UNLIKELY(!venue->generation || head.key != (uint32_t)venue->generation))
        return 0;
    if (LIKELY(head.kind == FRAME_VENUE_OUTPUT)) {
        take_output(self, head, message);
    } else if (head.kind == FRAME_VENUE_REVOKE) {
        hang_up(venue);
    } else if (head.kind == FRAME_VENUE_SYNC && frame_read(message, &venue->sync, sizeof venue->sync)) {
        triggers_start(self);
    } else if (head.kind == FRAME_VENUE_RESUME) {
        venue->is_resumed = outbox_rewind(&venue->inputs, head.number);
        /* The log lacks inputs that are no longer held. The exchange sends them again on a new connection. */
        if (!venue->is_resumed) {
            hang_up(venue);
            tell_state(self);
        }
    }
    return 0;
}

/* The descriptor whose input is all that the driver waits for, or -1. */
static int awaited_input(venue_driver *driver)
{
    waiter wait;
    wait.count = 0;
    wait.deadline_ns = INT64_MAX;
    driver_wait(driver, &wait);
    return wait.count == 1 && wait.fds[0].events == POLLIN && wait.deadline_ns == INT64_MAX ? wait.fds[0].fd : -1;
}

KEPT_WARM static void flush(gateway *self)
{
    uint64_t finished = trace_now(self->trace);
    bool has_output = self->unflushed != 0;
    for (unsigned left = self->unflushed; left; left &= left - 1)
        driver_flush(self->venues[__builtin_ctz(left)].driver);
    uint64_t written = trace_now(self->trace);
    for (; self->unflushed; self->unflushed &= self->unflushed - 1) {
        gateway_venue *venue = &self->venues[__builtin_ctz(self->unflushed)];
        venue->is_drained = venue->is_drained && awaited_input(venue->driver) >= 0;
        if (UNLIKELY(venue->driver->trigger) && !self->has_triggers)
            triggers_start(self);
    }
    for (unsigned i = 0; i < self->stamp_count; i++) {
        trace_add(self->trace, TRACE_GATEWAY_IN, self->stamps[i].key, self->stamps[i].arrived);
        trace_add(self->trace, TRACE_ON_WIRE, self->stamps[i].key, finished);
        trace_add(self->trace, TRACE_WRITTEN, self->stamps[i].key, written);
    }
    self->stamp_count = 0;
    self->has_sent |= has_output;
}

/* Anything but an output is left for the next poll, because the core that calls this is in the middle of a record. */
KEPT_WARM static void hurry(agent *base)
{
    gateway *self = (gateway *)base;
    if (UNLIKELY(self->held_event != UPSTREAM_IDLE))
        return;
    self->held_event = upstream_poll(&self->core, false, &self->held_message);
    if (LIKELY(self->held_event == UPSTREAM_MESSAGE && frame_head_of(&self->held_message).kind == FRAME_VENUE_OUTPUT)) {
        self->held_event = UPSTREAM_IDLE;
        take_frame(self, &self->held_message);
        flush(self);
    }
}

static int poll_core(gateway *self, bool chores)
{
    int taken = 0;
    for (int batch = agent_batch(self->was_busy); taken < batch; taken++) {
        tw_msg message = self->held_message;
        int event = self->held_event != UPSTREAM_IDLE ? self->held_event
                                                      : upstream_poll(&self->core, chores && taken == 0, &message);
        self->held_event = UPSTREAM_IDLE;
        TRY(event);
        if (event == UPSTREAM_IDLE)
            break;
        if (LIKELY(event == UPSTREAM_MESSAGE))
            TRY(take_frame(self, &message));
        else
            tell_state(self);
    }
    if (self->unflushed)
        flush(self);
    return taken;
}

/* The first attempts, which are milliseconds apart, often fail while a cluster starts. */
static void log_connection(gateway_venue *venue, unsigned exchange, driver_event event)
{
    if (event == DRIVER_DISCONNECTED && ++venue->failures == FAILURES_TO_LOG)
        log_line("no connection to %s, and trying again: %s", exchange_name(exchange), error_text());
    if (event == DRIVER_MESSAGE && venue->last_output > 1) {
        if (venue->failures >= FAILURES_TO_LOG)
            log_line("connected to %s", exchange_name(exchange));
        venue->failures = 0;
    }
}

static bool can_read(const gateway_venue *venue)
{
    return venue->generation && !venue->has_ended && outbox_unsent(&venue->inputs) < INPUTS_KEPT / 2;
}

COLD static void watch_connection(gateway *self, gateway_venue *venue)
{
    int fd = venue->settings.protocol == VENUE_PLUGIN ? -1 : awaited_input(venue->driver);
    venue->is_kernels = fd >= 0 && socket_is_kernels(fd);
    venue->rings = venue->is_kernels && doorbell_add(&self->bell, fd);
}

static void answer_bell(gateway *self)
{
    bool works = !doorbell_has_rung(&self->bell) || doorbell_answer(&self->bell);
    for (gateway_venue *venue = self->venues; venue < self->venues + EXCHANGE_COUNT; venue++) {
        venue->is_drained = false;
        venue->rings &= works;
    }
}

/* Returns whether the venue had anything. */
static bool read_venue(gateway *self, unsigned exchange)
{
    gateway_venue *venue = &self->venues[exchange];
    int taken = 0;
    for (; taken < INPUTS_PER_POLL && can_read(venue) && !venue->is_drained; taken++) {
        driver_message message = {"", 0};
        driver_event event = driver_poll(venue->driver, &message);
        if (event == DRIVER_IDLE) {
            venue->is_drained = venue->rings && awaited_input(venue->driver) >= 0;
            break;
        }
        if (UNLIKELY(event == DRIVER_CONNECTED))
            watch_connection(self, venue);
        size_t size = event == DRIVER_MESSAGE || event == DRIVER_ARMED_NEWS ? message.size : 0;
        venue_input_frame *frame = outbox_push(&venue->inputs, sizeof *frame + size);
        *frame = (venue_input_frame){
            .head = frame_make(FRAME_VENUE_INPUT, (uint16_t)exchange, (uint32_t)venue->generation, venue->inputs.last),
            .kind = event == DRIVER_MESSAGE      ? VENUE_INPUT_MESSAGE
                    : event == DRIVER_CONNECTED  ? VENUE_INPUT_CONNECTED
                    : event == DRIVER_ARMED_NEWS ? VENUE_INPUT_TRIGGER
                                                 : VENUE_INPUT_DISCONNECTED};
        memcpy(frame + 1, message.data, size);
        venue->has_ended = event == DRIVER_DISCONNECTED;
        self->received += event == DRIVER_MESSAGE;
        self->disconnects += venue->has_ended;
        log_connection(venue, exchange, event);
    }
    return taken > 0;
}

static bool has_inputs_to_send(const gateway_venue *venue)
{
    return venue->is_resumed && outbox_unsent(&venue->inputs) > 0;
}

/* Every second read is of the venue that was written to last, since that is where an answer is due. */
static unsigned next_to_read(gateway *self)
{
    if (++self->polls % 2)
        return self->expected;
    for (unsigned i = 0; i < EXCHANGE_COUNT; i++) {
        self->round = (self->round + 1) % EXCHANGE_COUNT;
        if (can_read(&self->venues[self->round]) && !self->venues[self->round].is_drained)
            break;
    }
    return self->round;
}

static int poll_venues(gateway *self, const agent_turn *turn)
{
    bool work = false, has_rung = doorbell_has_rung(&self->bell) || turn->after_sleep;
    if (has_rung)
        answer_bell(self);
    if (has_rung || self->was_busy)
        for (unsigned exchange = 0; exchange < EXCHANGE_COUNT; exchange++)
            work |= read_venue(self, exchange);
    else
        work = read_venue(self, next_to_read(self));
    for (gateway_venue *venue = self->venues; venue < self->venues + EXCHANGE_COUNT; venue++) {
        uint64_t sent = venue->inputs.sent;
        if (has_inputs_to_send(venue) && channel_clear(self->core.primary))
            outbox_send(&venue->inputs, self->core.primary->link);
        work |= venue->inputs.sent != sent;
    }
    if (work)
        self->eager_until_ns = 0;
    self->read_at_ns =
        turn->now_ns + (work || turn->now_ns < self->eager_until_ns ? EAGER_READ_INTERVAL_NS : QUIET_READ_INTERVAL_NS);
    return work;
}

static int poll_gateway(agent *base, const agent_turn *turn)
{
    gateway *self = (gateway *)base;
    int taken = poll_core(self, turn->chores);
    TRY(taken);
    bool has_armed_work = UNLIKELY(self->has_triggers) && triggers_poll(self, turn);
    if (self->has_sent) {
        self->has_sent = false;
        self->decoy_at_ns = turn->now_ns + DECOY_INTERVAL_NS;
        self->eager_until_ns = turn->now_ns + ANSWER_DUE_NS;
        self->read_at_ns = MIN(self->read_at_ns, turn->now_ns + EAGER_READ_INTERVAL_NS);
    }
    if (UNLIKELY(!self->core.primary))
        give_way(self, turn->now_ns);
    self->agent.expects_orders = self->core.is_awake;
    self->was_busy &= taken > 0;
    bool is_due = turn->now_ns >= self->read_at_ns || turn->after_sleep || doorbell_has_rung(&self->bell);
    int work = is_due ? poll_venues(self, turn) : 0;
    self->was_busy = taken > 0;
    return work | taken | has_armed_work;
}

static void rehearse(agent *base, const agent_turn *turn)
{
    gateway *self = (gateway *)base;
    venue_output order = {
        .stamp = {.time_ns = turn->wall_ns, .type = FIX_NEW_ORDER},
        .command = {.order_id = REHEARSAL, .symbol = "none", .account = "none", .lots = 1, .price = TW_PRICE_SCALE}};
    const gateway_venue *venue = &self->venues[self->expected];
    if (!venue->generation)
        return;
    decoy_discard(&self->decoy);
    if (turn->is_awake && venue->is_kernels && turn->now_ns >= self->decoy_at_ns) {
        self->decoy_at_ns = turn->now_ns + DECOY_INTERVAL_NS;
        decoy_send(&self->decoy, awaited_input(venue->driver));
    }
    driver_rehearse(venue->driver, &order);
}

static void prepare_wait(agent *base, const agent_turn *turn, waiter *wait)
{
    (void)turn;
    gateway *self = (gateway *)base;
    bool has_more = false;
    if (self->has_triggers)
        triggers_prepare_wait(self, wait);
    for (gateway_venue *venue = self->venues; venue < self->venues + EXCHANGE_COUNT; venue++) {
        has_more |= has_inputs_to_send(venue);
        if (can_read(venue))
            driver_wait(venue->driver, wait);
    }
    if (self->gives_way_ns)
        waiter_wake_by(wait, self->gives_way_ns);
    upstream_prepare_wait(&self->core, has_more, wait);
}

static bool count_gateway(agent *base, role_counters *out)
{
    const gateway *self = (gateway *)base;
    uint64_t sent = self->sent_before;
    for (const gateway_venue *venue = self->venues; venue < self->venues + EXCHANGE_COUNT; venue++)
        sent += venue->last_output + (venue->driver ? (uint64_t)venue->driver->sent_beside_outputs : 0);
    out->values[GATEWAY_CONNECTED] = self->core.primary != NULL;
    out->values[GATEWAY_SENT] = sent;
    out->values[GATEWAY_RECEIVED] = self->received;
    out->values[GATEWAY_DISCONNECTS] = self->disconnects;
    return true;
}

static int close_gateway(agent *base)
{
    gateway *self = (gateway *)base;
    for (gateway_venue *venue = self->venues; venue < self->venues + EXCHANGE_COUNT; venue++) {
        driver_close(venue->driver);
        outbox_close(&venue->inputs);
    }
    tick_reader_close(&self->ticks);
    upstream_close(&self->core);
    doorbell_close(&self->bell);
    decoy_close(&self->decoy);
    memory_unmap(self, sizeof *self);
    return 0;
}

int gateway_agent_open(const agent_setup *setup, agent **out)
{
    gateway *self = memory_map(sizeof *self, "a gateway");
    if (!self)
        return -ENOMEM;
    self->agent = (agent){.poll = poll_gateway,
                          .prepare_wait = prepare_wait,
                          .close = close_gateway,
                          .rehearse = rehearse,
                          .hurry = hurry,
                          .count = count_gateway};
    self->trace = setup->trace;
    self->cluster = setup->cluster;
    self->role = SECTION_AS(gateway_section, setup->role);
    self->ctx = setup->ctx;
    self->net = setup->net;
    self->partition = (uint32_t)setup->role->partition;
    *out = &self->agent;
    bool spins = setup->process->cpu != UNSET || setup->process->wait == WAITING_SPIN;
    bool tells = spins && !cluster_replays(setup->cluster);
    self->decoy.fd = -1;
    self->bell = DOORBELL_SILENT;
    if ((spins || setup->process->spin_ns > 0) && doorbell_open(&self->bell) < 0 && tells)
        log_line("reading the exchanges' sockets by the clock, which can delay an order by 0.3 us: %s", error_text());
    if (spins && decoy_open(&self->decoy) < 0 && tells)
        log_line("the kernel's send path will go cold between orders: %s", error_text());
    return upstream_open(&self->core, setup->ctx, setup->cluster, setup->process, self->partition, PEER_GATEWAY);
}
