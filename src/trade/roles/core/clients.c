/* The strategies' sessions at the core: attaching, taking their requests into the log, and sending their reports. */
#include "base/error.h"
#include "trade/roles/core/state.h"

enum { REPORTS_PER_POLL = 64, LISTED_SIZE = BUS_PRODUCERS_MAX };

static void list_for_sending(server *self, uint32_t account)
{
    server_client *client = &self->clients[account];
    if (!client->is_listed)
        self->listed[self->listed_end++ % LISTED_SIZE] = account;
    client->is_listed = true;
}

void clients_on_report(void *context, uint32_t account, const tw_report *report)
{
    server *self = context;
    server_client *client = &self->clients[account];
    if (UNLIKELY(report->state == TW_REJECTED) && report->kind == TW_REPORT_ORDER)
        self->rejections[report->reason % COUNTERS_REASONS]++;
    client->newest_report = report_log_add(&self->reports, client->newest_report, report);
    if (client->front && !client->logging_in && !client->next_report) {
        client->next_report = client->newest_report;
        list_for_sending(self, account);
    }
}

/* A strategy has this long to come back through another front before it counts as disconnected. */
static void start_grace(server *self, server_client *client)
{
    client->ends_ns = self->turn.now_ns + 4 * self->failure_timeout_ns;
    self->next_session_end_ns = MIN(self->next_session_end_ns, client->ends_ns);
}

static void detach(server *self, server_client *client)
{
    client->front = NULL;
    client->next_report = 0;
    start_grace(self, client);
}

static void refuse(server_peer *front, uint32_t route, refusal why)
{
    channel_post_head(&front->channel, frame_make(FRAME_DETACH, (uint16_t)why, route, 0));
}

/* Reports go on after `last_report`, or from now if those are no longer held. The strategy sees the difference. */
static void confirm_attachment(server *self, uint32_t account, uint64_t last_report)
{
    server_client *client = &self->clients[account];
    uint64_t newest = core_last_report(partition_core(self->state), account);
    client->next_report =
        last_report < newest ? report_log_find(&self->reports, client->newest_report, last_report + 1) : 0;
    client->ends_ns = 0;
    if (client->next_report)
        list_for_sending(self, account);
    uint64_t last_request = bus_committed(self->log, PRODUCER_ACCOUNTS + account) + partition_request_base(self->state);
    attached_frame frame = {.head = frame_make(FRAME_ATTACHED, 0, client->route, last_request),
                            .last_report = client->next_report ? last_report : newest,
                            .account = account,
                            .partition = self->partition_index,
                            .attempt = client->attempt};
    channel_post(&client->front->channel, &frame, sizeof frame);
}

/* Its slot may go to another account, which must not be able to ask for this one's reports. */
void clients_on_logout(void *context, uint32_t account)
{
    server *self = context;
    server_client *client = &self->clients[account];
    if (client->front)
        refuse(client->front, client->route, REFUSAL_SECRET);
    *client = (server_client){.is_listed = client->is_listed};
}

void clients_on_login(server *self, const record_login *login)
{
    server_client *client = login->account < SERVER_ACCOUNTS_MAX ? &self->clients[login->account] : NULL;
    if (!client || !client->logging_in || client->session != login->session)
        return;
    client->logging_in = false;
    if (client->front)
        confirm_attachment(self, login->account, UINT64_MAX);
}

/* The login goes through the log, so that every later primary refuses the session that it replaces. */
static int log_in(server *self, uint32_t account, server_peer *front, const attach_frame *frame)
{
    server_client *client = &self->clients[account], before = *client;
    client->front = front;
    client->route = frame->head.key;
    client->session = frame->session;
    client->attempt = frame->attempt;
    client->logging_in = true;
    client->next_report = 0;
    record_login login = {.session = frame->session, .account = account};
    int result = server_submit(self, PRODUCER_PRIMARY, 0, RECORD_LOGIN, &login, sizeof login);
    if (result < 0)
        *client = before;
    else if (before.front)
        refuse(before.front, before.route, REFUSAL_REPLACED);
    return result;
}

/*
 * A deposed primary may not know it yet, and its state is stale. So before an answer that ends a strategy, the front's
 * frame is held until a record that changes nothing has committed, which only the true primary can bring about.
 */
static int prove_primacy(server *self, server_peer *front)
{
    bus_status log;
    bus_get_status(self->log, &log);
    if (!front->awaits_record) {
        record_pressure unchanged = {.full = self->is_full};
        TRY(server_submit(self, PRODUCER_PRIMARY, 0, RECORD_PRESSURE, &unchanged, sizeof unchanged));
        front->awaits_record = log.sequence + 1;
    }
    if (log.commit < front->awaits_record)
        return FRAME_LATER;
    front->awaits_record = 0;
    return FRAME_TAKEN;
}

static int take_attach(server *self, server_peer *front, const attach_frame *frame, uint32_t account)
{
    server_client *client = &self->clients[account];
    bool is_stranger = frame->session != (client->session ? client->session : partition_session(self->state, account));
    bool is_ahead = frame->head.number > core_last_report(partition_core(self->state), account);
    bool is_admitted = core_admits(partition_core(self->state), account, frame->secret_mark);
    if (front->awaits_record || !is_admitted || (!frame->is_new && (is_stranger || is_ahead)))
        TRY(prove_primacy(self, front));
    if (!is_admitted) {
        refuse(front, frame->head.key, REFUSAL_SECRET);
    } else if (is_stranger) {
        if (frame->is_new)
            return log_in(self, account, front, frame);
        bool has_login = client->session || partition_session(self->state, account);
        refuse(front, frame->head.key, has_login ? REFUSAL_REPLACED : REFUSAL_RECOVERED);
    } else if (frame->attempt > client->attempt) {
        client->front = front;
        client->route = frame->head.key;
        client->session = frame->session;
        client->attempt = frame->attempt;
        if (!client->logging_in)
            confirm_attachment(self, account, frame->is_new ? UINT64_MAX : frame->head.number);
    }
    return FRAME_TAKEN;
}

COLD static int take_session_frame(server *self, server_peer *front, const tw_msg *message)
{
    attach_frame frame;
    if (!frame_read(message, &frame, sizeof frame) ||
        (frame.head.kind != FRAME_ATTACH && frame.head.kind != FRAME_DETACH))
        return -EPROTO;
    frame.account[sizeof frame.account - 1] = '\0';
    int account = core_find_account(partition_core(self->state), frame.account);
    if (frame.head.kind == FRAME_ATTACH && (account < 0 || frame.session == 0))
        refuse(front, frame.head.key, account < 0 ? REFUSAL_UNKNOWN : REFUSAL_PROTOCOL);
    else if (frame.head.kind == FRAME_ATTACH)
        return take_attach(self, front, &frame, (uint32_t)account);
    else if (account >= 0 && self->clients[account].front == front && self->clients[account].route == frame.head.key)
        detach(self, &self->clients[account]);
    return FRAME_TAKEN;
}

int clients_take(server *self, server_peer *front, const tw_msg *message)
{
    uint64_t arrived = trace_now(self->trace);
    frame_head head = frame_head_of(message);
    if (UNLIKELY(head.kind < FRAME_ORDER || head.kind > FRAME_QUERY))
        return take_session_frame(self, front, message);
    if (UNLIKELY(message->len < sizeof(request_frame) || head.key >= SERVER_ACCOUNTS_MAX))
        return -EPROTO;
    server_client *client = &self->clients[head.key];
    if (UNLIKELY(client->front != front || (uint16_t)client->route != head.detail || client->logging_in))
        return FRAME_TAKEN;

    if (is_rehearsal(head.number)) {
        server_rehearse(self);
        return FRAME_TAKEN;
    }
    const request_frame *request = message->data;
    uint32_t producer = PRODUCER_ACCOUNTS + head.key;
    uint64_t number = head.number - partition_request_base(self->state);
    if (head.kind == FRAME_CANCEL)
        return server_submit(self, producer, number, RECORD_CANCEL, &request->cancel, sizeof request->cancel);
    if (head.kind == FRAME_QUERY)
        return server_submit(self, producer, number, RECORD_QUERY, &request->query, sizeof request->query);
    uint64_t age_ns = (uint64_t)self->turn.wall_ns - (uint64_t)request->wall_ns - (uint64_t)client->skew_ns;
    bool late =
        UNLIKELY(age_ns + CLOCKS_AGREE_NS > self->usual_age_span_ns) && server_finds_late(self, client, request);
    int result = server_submit(self, producer, number, late ? RECORD_LATE_ORDER : RECORD_ORDER, &request->order,
                               sizeof request->order);
    trace_add(self->trace, TRACE_CORE_IN, trace_key(self->partition_index, head.key, head.number), arrived);
    return result;
}

/* Returns how many it sent. */
static int send_reports(server *self, server_client *client, int most)
{
    int sent = 0;
    for (; client->next_report && sent < most; sent++) {
        report_entry *entry = report_log_at(&self->reports, client->next_report);
        if (!entry) {
            refuse(client->front, client->route, REFUSAL_BEHIND);
            detach(self, client);
            return sent + 1;
        }
        channel *to = &client->front->channel;
        entry->frame.head = frame_make(FRAME_REPORT, 0, client->route, 0);
        if (!channel_clear(to) || tw_send(to->link, &entry->frame, sizeof entry->frame, 0) != 0)
            break;
        client->next_report = entry->next;
    }
    return sent;
}

int clients_send_reports(server *self)
{
    int sent = 0;
    for (uint64_t end = self->listed_end; self->listed_first < end && sent < REPORTS_PER_POLL;) {
        uint32_t account = self->listed[self->listed_first++ % LISTED_SIZE];
        server_client *client = &self->clients[account];
        client->is_listed = false;
        sent += send_reports(self, client, REPORTS_PER_POLL - sent);
        if (client->next_report)
            list_for_sending(self, account);
    }
    return sent;
}

static uint32_t account_count(const server *self)
{
    return core_account_count(partition_core(self->state));
}

/* The core knows whether the account wants its orders cancelled. */
static bool end_session(server *self, uint32_t account)
{
    uint32_t cursor = 0;
    tw_report order;
    record_session_end end = {.account = account};
    return !core_next_order(partition_core(self->state), account, &cursor, &order) ||
           server_submit(self, PRODUCER_PRIMARY, 0, RECORD_SESSION_END, &end, sizeof end) == FRAME_TAKEN;
}

void clients_chores(server *self)
{
    if (self->turn.now_ns < self->next_session_end_ns)
        return;
    self->next_session_end_ns = INT64_MAX;
    for (uint32_t account = 0; account < account_count(self); account++) {
        server_client *client = &self->clients[account];
        if (client->ends_ns && client->ends_ns <= self->turn.now_ns && end_session(self, account))
            client->ends_ns = 0;
        if (client->ends_ns)
            self->next_session_end_ns = MIN(self->next_session_end_ns, client->ends_ns);
    }
}

void clients_front_gone(server *self, const server_peer *front)
{
    for (uint32_t account = 0; account < account_count(self); account++)
        if (self->clients[account].front == front)
            detach(self, &self->clients[account]);
}

void clients_start(server *self)
{
    self->next_session_end_ns = INT64_MAX;
    for (uint32_t account = 0; account < account_count(self); account++)
        if (partition_session(self->state, account))
            start_grace(self, &self->clients[account]);
}

void clients_stop(server *self)
{
    for (uint32_t account = 0; account < account_count(self); account++)
        self->clients[account] = (server_client){.newest_report = self->clients[account].newest_report};
    self->listed_first = self->listed_end = 0;
    for (unsigned i = 0; i < self->front_count; i++)
        self->active[i]->awaits_record = 0;
}
