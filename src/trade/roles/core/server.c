/* The core role: follows the log, and while it is the primary, serves the other roles. */
#include <stdlib.h>

#include "base/error.h"
#include "base/file.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/warm_code.h"
#include "trade/agent/upstream.h"
#include "trade/roles/core/state.h"

/* A resend can repeat every message in flight, each with a gap fill before it, and then send as many that waited. */
enum { VENUE_OUTPUTS_KEPT = 4 * VENUE_IN_FLIGHT_MAX, SETUP_RECORDS_PER_POLL = 64 };
#define ALARM_CHECK_NS (10 * NS_PER_MS)
#define REHEARSAL_GAP_NS (200 * NS_PER_US) /* however many strategies send them */
#define RETRY_NS (200 * NS_PER_US)

static void on_core_alarm(void *context, const core_alarm *alarm)
{
    server *self = context;
    alarm_explain(partition_core(self->state), alarm, self->last_alarm, sizeof self->last_alarm);
    self->alarms_raised++;
}

static void on_venue_alarm(void *context, uint8_t exchange, const char *sentence)
{
    server *self = context;
    snprintf(self->last_alarm, sizeof self->last_alarm, "%s: %s", exchange_name(exchange), sentence);
    self->alarms_raised++;
}

static void on_clock_alarm(void *context, const char *sentence)
{
    server *self = context;
    snprintf(self->last_alarm, sizeof self->last_alarm, "%s", sentence);
    self->alarms_raised++;
}

static void stop_serving(server *self)
{
    bool was_serving = self->stage == SERVER_SERVING;
    self->stage = SERVER_FOLLOWING;
    self->syncing = NULL;
    clients_stop(self);
    gateways_stop(self);
    confirm_chores(self);
    admin_stop(self);
    if (was_serving)
        peers_announce(self);
}

COLD static void note_refused_record(server *self, const bus_record *record)
{
    bool is_setup = self->stage == SERVER_SETTING_UP && record->type >= RECORD_CAPACITY;
    bool is_fatal = partition_fault(self->state) || (is_setup && self->setup.is_new);
    if (is_setup && !is_fatal)
        log_line("the cluster's files have something that the journal does not take: %s",
                 partition_result(self->state));
    if (self->failure || !is_fatal)
        return;
    self->failure = -EINVAL;
    snprintf(self->failure_text, sizeof self->failure_text, "%s%s",
             is_setup ? "the cluster's files cannot start a journal: " : "", partition_result(self->state));
}

KEPT_WARM static void apply(void *context, const bus_record *record)
{
    server *self = context;
    /* Nothing that another primary wrote may leave through what this one set up. */
    if (UNLIKELY(record->epoch != self->epoch) && self->stage != SERVER_FOLLOWING)
        stop_serving(self);
    int result = partition_apply(self->state, record);
    if (UNLIKELY(result < 0))
        note_refused_record(self, record);
    if (record->type == RECORD_ORDER && result == 0) {
        self->last_order = *(const order_request *)bus_record_data(record);
        self->last_account = (uint32_t)(record->producer - PRODUCER_ACCOUNTS);
    }
    if (record->type == RECORD_NAMED_ORDER && result == 0 &&
        record->length >= sizeof(record_named_request) + sizeof(order_request)) {
        const record_named_request *named = bus_record_data(record);
        memcpy(&self->last_order, named + 1, sizeof self->last_order);
        self->last_account = named->account;
    }
    if (LIKELY(record->type < RECORD_LIMIT))
        return;
    if (record->type == RECORD_APPLY) {
        peers_tell_secrets(self);
        server_take_age_limits(self);
    }
    if (record_is_operators(record->type))
        admin_on_record(self, record, result);
    else if (result == 0 && (record->type == RECORD_LOGIN || record->type == RECORD_NAMED_LOGIN))
        clients_on_login(self, record);
    else if (result == 0 && (record->type == RECORD_VENUE_GRANT || record->type == RECORD_VENUE_TIMER))
        gateways_on_record(self, record);
}

static void reset(void *context)
{
    server *self = context;
    stop_serving(self);
    for (uint32_t account = 0; account < core_account_count(partition_core(self->state)); account++)
        report_log_forget(&self->reports, account);
    for (unsigned i = 0; i < EXCHANGE_COUNT; i++)
        outbox_restart(&self->venues[i].outputs, 0);
    memset(self->rejections, 0, sizeof self->rejections);
    self->tally.next = 0;
    partition_reset(self->state);
}

static int load(void *context, bus_stream *in)
{
    return partition_load(((server *)context)->state, in);
}

static void start_serving(server *self)
{
    server_take_age_limits(self);
    core_status counter;
    core_get_status(partition_core(self->state), &counter);
    self->is_full = counter.full;
    self->stage = SERVER_SERVING;
    self->serving_since_ns = self->turn.now_ns;
    clients_start(self);
    gateways_start(self);
    peers_announce(self);
    if (self->epoch > 1)
        log_line("primary of partition %u in epoch %u", self->partition_index, self->epoch);
}

static int continue_setup(server *self)
{
    setup_record record;
    int needed = 0, submitted = 0;
    for (; submitted < SETUP_RECORDS_PER_POLL && (needed = setup_next(&self->setup, self->state, &record)) > 0;
         submitted++) {
        if (server_submit(self, PRODUCER_PRIMARY, 0, record.type, record.data, record.length) != FRAME_TAKEN)
            return submitted;
        self->setup.step++;
    }
    TRY(needed);
    bus_status log;
    bus_get_status(self->log, &log);
    if (needed > 0 || log.commit < log.sequence || self->failure)
        return submitted;
    start_serving(self);
    return 1;
}

/*
 * A primary that is cut off from its backups may never hear of its successor. It steps back, or the fronts on its side
 * of the cut would keep their strategies waiting.
 */
static bool can_commit(const server *self)
{
    if (!self->is_replicated || (self->stage == SERVER_SERVING && !self->turn.chores))
        return true;
    bus_status log;
    bus_get_status(self->log, &log);
    return !(log.alarms & BUS_ALARM_TOO_FEW);
}

static int follow_role(server *self)
{
    bool leads = bus_ready(self->log) && can_commit(self);
    if (self->stage != SERVER_FOLLOWING && (!leads || bus_current_epoch(self->log) != self->epoch))
        stop_serving(self);
    if (self->stage == SERVER_FOLLOWING && leads) {
        self->stage = SERVER_SETTING_UP;
        self->epoch = bus_current_epoch(self->log);
        setup_begin(&self->setup, self->state, self->turn.wall_ns);
    }
    return self->stage == SERVER_SETTING_UP ? continue_setup(self) : 0;
}

static void follow_pressure(server *self)
{
    record_pressure pressure = {.full = bus_pressure(self->log)};
    if (pressure.full != self->is_full &&
        server_submit(self, PRODUCER_PRIMARY, 0, RECORD_PRESSURE, &pressure, sizeof pressure) == FRAME_TAKEN) {
        self->is_full = pressure.full;
        log_line(pressure.full ? "alarm: the journal is not reaching the disk, so new orders are refused"
                               : "the journal has room again, and new orders are taken");
    }
}

static void log_alarms(server *self)
{
    self->next_alarm_check_ns = self->turn.now_ns + ALARM_CHECK_NS;
    bus_status log;
    bus_get_status(self->log, &log);
    for (uint32_t alarm = 1; alarm <= BUS_ALARM_LAST; alarm *= 2)
        if (log.alarms & alarm & ~self->bus_alarms_logged)
            log_line("alarm: %s", bus_alarm_name(alarm));
    self->bus_alarms_logged = log.alarms;
    uint64_t fresh = self->alarms_raised - self->alarms_logged;
    if (fresh == 1 && self->stage == SERVER_SERVING)
        log_line("alarm: %s", self->last_alarm);
    else if (fresh > 1 && self->stage == SERVER_SERVING)
        log_line("%llu alarms, the last being: %s", (unsigned long long)fresh, self->last_alarm);
    self->alarms_logged = self->alarms_raised;
}

static int do_chores(server *self)
{
    int work = peers_accept(self);
    vigil_chores(self);
    if (self->stage == SERVER_SERVING) {
        follow_pressure(self);
        clients_chores(self);
        if (self->positions.query_count)
            work |= positions_chores(self);
        if (self->recall_count)
            work |= recall_chores(self);
        work |= gateways_chores(self);
    }
    if (self->operators.visit_count)
        operators_flush_visits(self);
    if (self->holds_answers)
        work |= confirm_chores(self);
    if (self->turn.now_ns >= self->next_alarm_check_ns)
        log_alarms(self);
    return work;
}

static int poll_server(agent *base, const agent_turn *turn)
{
    server *self = (server *)base;
    if (UNLIKELY(turn->chores))
        server_follow_clock(self, turn);
    self->turn = *turn;
    self->turn.wall_ns = turn->now_ns + self->wall_offset_ns;
    self->may_hurry = !(self->was_busy && self->gave_output);
    self->gave_output = false;
    int work = peers_poll_fronts(self);
    /* A lone order goes on to the gateway before anything else is done, its own report included. */
    bool lone = work && !self->was_busy;
    self->was_busy = work;
    if (lone && !self->is_replicated)
        return 1;

    int polled = bus_poll(self->log, turn->now_ns);
    TRY(polled);
    work |= polled;
    if (UNLIKELY(polled || turn->chores || self->stage != SERVER_SERVING)) {
        int changed = follow_role(self);
        TRY(changed);
        work |= changed;
    }
    if (UNLIKELY(self->failure))
        return error_set(self->failure, "%s", self->failure_text);
    work |= peers_poll_others(self);
    if (self->listed_first != self->listed_end)
        work |= clients_send_reports(self);
    if (self->positions.to_visit || self->positions.priced_at != core_price_moves(partition_core(self->state)))
        work |= positions_follow_prices(self);
    if (self->syncing)
        work |= marks_answer_sync(self);
    return turn->chores ? work | do_chores(self) : work;
}

static void rehearse(agent *base, const agent_turn *turn)
{
    server *self = (server *)base;
    order_request order = self->last_order;
    order.offset = TW_OPEN; /* The lots that the last order closed are gone, and a refusal rehearses too little. */
    partition_rehearse(self->state, self->last_account, &order, turn->wall_ns);
    bus_warm(self->log, PRODUCER_ACCOUNTS + self->last_account);
    __builtin_prefetch(&self->clients[self->last_account]);
}

void server_rehearse(server *self)
{
    if (self->turn.now_ns - self->rehearsed_ns < REHEARSAL_GAP_NS)
        return;
    self->rehearsed_ns = self->turn.now_ns;
    self->forwards_rehearsal = true;
    rehearse(&self->agent, &self->turn);
    self->forwards_rehearsal = false;
}

static void prepare_wait(agent *base, const agent_turn *turn, waiter *wait)
{
    server *self = (server *)base;
    bool retries = self->listed_first != self->listed_end || self->stage == SERVER_SETTING_UP;
    for (unsigned i = 0; i < self->peer_count; i++) {
        server_peer *peer = self->active[i];
        retries |= peer->holds_message;
        if (peer->holds_message)
            tw_watch(peer->channel.link, 0, 0);
        else
            channel_prepare_wait(&peer->channel, false);
    }
    if (retries || self->holds_answers || self->recall_count || self->positions.query_count)
        waiter_wake_by(wait, turn->now_ns + RETRY_NS);
    if (self->alarms_logged != self->alarms_raised)
        waiter_wake_by(wait, self->next_alarm_check_ns);
    if (self->stage == SERVER_SERVING) {
        waiter_wake_by(wait, self->next_session_end_ns);
        if (self->reads_due_ns)
            waiter_wake_by(wait, self->reads_due_ns);
        gateways_prepare_wait(self, wait);
    }
    bus_prepare_wait(self->log, wait);
}

static int close_server(agent *base)
{
    server *self = (server *)base;
    while (self->peer_count > 0)
        peers_drop(self, 0);
    tw_close(self->listener);
    tw_close(self->near_listener);
    tw_close(self->admin_listener);
    operators_close(self);
    history_service_close(self->history);
    int result = self->log ? bus_close(self->log) : 0;
    partition_destroy(self->state);
    setup_close(&self->setup);
    report_log_close(&self->reports);
    for (unsigned i = 0; i < EXCHANGE_COUNT; i++)
        outbox_close(&self->venues[i].outputs);
    free(self->clients);
    free(self->listed);
    memory_unmap(self, sizeof *self);
    return result;
}

static int open_state(server *self)
{
    self->clients = calloc(SEATS_MAX, sizeof *self->clients);
    self->listed = malloc(LISTED_SIZE * sizeof *self->listed);
    if (!self->clients || !self->listed)
        return error_set(-ENOMEM, "not enough memory for the sessions");
    explicit_bzero(self->listed, LISTED_SIZE * sizeof *self->listed);
    TRY(report_log_open(&self->reports));
    for (unsigned i = 0; i < EXCHANGE_COUNT; i++)
        TRY(outbox_open(&self->venues[i].outputs, VENUE_OUTPUTS_KEPT, sizeof(venue_output_frame)));
    partition_hooks hooks = {self,
                             clients_on_report,
                             gateways_on_output,
                             on_core_alarm,
                             on_venue_alarm,
                             on_clock_alarm,
                             clients_on_logout,
                             NULL,
                             NULL};
    return partition_create(&hooks, &self->state);
}

static int listen_at(tw_ctx *ctx, const char *url, tw_link **out)
{
    TRY(tw_listen(ctx, url, out));
    return tw_watch(*out, TW_READ, 0);
}

static int open_listeners(server *self, const agent_setup *setup)
{
    const core_section *role = SECTION_AS(core_section, setup->role);
    char url[CLUSTER_URL_MAX];
    TRY(upstream_url(setup->cluster, role, url));
    TRY(listen_at(setup->ctx, url, &self->listener));
    int is_needed = upstream_near_url(setup->cluster, role, url);
    TRY(is_needed > 0 ? listen_at(setup->ctx, url, &self->near_listener) : is_needed);
    if (!role->admin)
        return 0;
    snprintf(url, sizeof url, "%s", role->admin);
    TRY(url_add_option(url, "class", "bulk"));
    return operators_listen(self, setup, url);
}

int core_agent_open(const agent_setup *setup, agent **out)
{
    const cluster_section *settings = setup->cluster->settings;
    const section *role = setup->role;
    server *self = memory_map(sizeof *self, "a core");
    if (!self)
        return -ENOMEM;
    self->agent = (agent){.poll = poll_server,
                          .prepare_wait = prepare_wait,
                          .close = close_server,
                          .rehearse = rehearse,
                          .count = server_count};
    self->trace = setup->trace;
    self->gateway = setup->gateway;
    self->partition_index = (uint32_t)role->partition;
    self->is_replicated = cluster_count(setup->cluster, SECTION_CORE, role->partition) > 1;
    self->failure_timeout_ns = settings->failure_timeout_ns;
    *out = &self->agent;

    self->has_feed = CLUSTER_FIRST(feed_section, setup->cluster);
    self->wall_offset_ns = clock_wall_offset_ns();
    saved_error unread = error_save(setup_open(&self->setup, setup->cluster, self->partition_index));
    TRY(open_state(self));
    bus_app app = partition_app(self->state);
    app = (bus_app){self, apply, reset, NULL, load, app.open_twin, app.close_twin};
    TRY(server_open_log(setup, &app, &self->log));
    TRY(partition_fault(self->state));
    if (error_restore(&unread) < 0 && core_account_count(partition_core(self->state)) == 0)
        return unread.code;
    if (unread.code < 0)
        log_line("going on with what the journal has, since the files cannot be used: %s", error_text());
    self->alarms_logged = self->alarms_raised;
    TRY(server_open_history(setup, &self->history));
    return open_listeners(self, setup);
}
