/* The strategies' sessions at the core: attaching, taking their requests into the log, and sending their reports. */
#include "base/error.h"
#include "base/warm_code.h"
#include "trade/roles/core/state.h"
#include "trade/schema/names.h"

/* An order that comes during a poll waits for its reports, so they go in numbers only under a stream of requests. */
enum { REPORTS_PER_POLL = 8, REPORTS_PER_BUSY_POLL = 64, SEATS_PER_CHORE = 64 };

void clients_list_for_sending(server *self, server_client *client)
{
    if (!client->is_listed)
        self->listed[self->listed_end++ % LISTED_SIZE] = seat_of(self, client);
    client->is_listed = true;
}

void clients_on_report(void *context, uint32_t account, const tw_report *report)
{
    server *self = context;
    if (UNLIKELY(report->state == TW_REJECTED) && report->kind == TW_REPORT_ORDER)
        self->rejections[report->reason % COUNTERS_REASONS]++;
    report_cursor added = report_log_add(&self->reports, account, report);
    for (server_client *client = &self->clients[account]; client; client = seat_next(self, client))
        if (client->front && !client->logging_in && !client->next_report.number) {
            client->next_report = added;
            clients_list_for_sending(self, client);
        }
}

/* A strategy has this long to come back through another front before it counts as disconnected. */
static void start_grace(server *self, server_client *client)
{
    client->ends_ns = self->turn.now_ns + 4 * self->failure_timeout_ns;
    self->next_session_end_ns = MIN(self->next_session_end_ns, client->ends_ns);
    self->sweep.soonest_ns = MIN(self->sweep.soonest_ns, client->ends_ns);
}

static void detach(server *self, server_client *client)
{
    client->front = NULL;
    client->next_report.number = 0;
    start_grace(self, client);
}

static void refuse(server_peer *front, uint32_t route, refusal why)
{
    channel_post_head(&front->channel, frame_make(FRAME_DETACH, (uint16_t)why, route, 0));
}

/* Reports go on after `last_report`, or from now if those cannot be had. The strategy sees the difference. */
static void confirm_attachment(server *self, server_client *client, uint64_t last_report)
{
    uint32_t account = account_of(self, client);
    uint64_t newest = core_last_report(partition_core(self->state), account);
    client->next_report =
        last_report < newest ? report_log_find(&self->reports, account, last_report + 1) : (report_cursor){0};
    if (!client->next_report.number && last_report < newest && client->login && !client->cannot_recall)
        client->next_report.number = last_report + 1;
    client->is_recalling = client->cannot_recall = false;
    client->ends_ns = 0;
    positions_follow_seat(self, client);
    if (client->next_report.number)
        clients_list_for_sending(self, client);
    attached_frame frame = {.head = frame_make(FRAME_ATTACHED, 0, client->route, seat_last_request(self, client)),
                            .last_report = client->next_report.number ? last_report : newest,
                            .account = account,
                            .partition = self->partition_index,
                            .attempt = client->attempt,
                            .seat = seat_of(self, client),
                            .last_read = client->lost_place ? PLACE_UNKNOWN : client->last_read,
                            .revision = partition_revision(self->state)};
    channel_post(&client->front->channel, &frame, sizeof frame);
}

/* Its slot may go to another account, which must not be able to ask for this one's reports. */
void clients_on_logout(void *context, uint32_t account)
{
    server *self = context;
    report_log_forget(&self->reports, account);
    for (server_client *client = &self->clients[account]; client; client = seat_next(self, client)) {
        if (client->front)
            refuse(client->front, client->route, REFUSAL_SECRET);
        *client = (server_client){.is_listed = client->is_listed,
                                  .has_query = client->has_query,
                                  .next_seat = client->next_seat,
                                  .login = client->login,
                                  .account = client->account,
                                  .last_submitted = client->last_submitted};
    }
}

void clients_on_login(server *self, const bus_record *record)
{
    const record_login *plain = bus_record_data(record);
    const record_named_login *named = record->type == RECORD_NAMED_LOGIN ? bus_record_data(record) : NULL;
    uint32_t account = named ? named->account : plain->account, login = named ? named->login : 0;
    uint64_t session = named ? named->session : plain->session;
    server_client *client = &self->clients[account];
    while (client && client->login != login)
        client = seat_next(self, client);
    if (!client || !client->logging_in || client->session != session)
        return;
    client->logging_in = false;
    if (login)
        client->last_read = MAX(client->last_read, partition_named_login(self->state, account, login)->last_read);
    if (client->front)
        confirm_attachment(self, client, UINT64_MAX);
}

static int submit_login(server *self, const server_client *client)
{
    record_login plain = {.session = client->session, .account = account_of(self, client)};
    record_named_login named = {.session = client->session, .account = client->account, .login = client->login};
    memcpy(named.name, client->name, sizeof named.name);
    return client->login ? server_submit(self, PRODUCER_PRIMARY, 0, RECORD_NAMED_LOGIN, &named, sizeof named)
                         : server_submit(self, PRODUCER_PRIMARY, 0, RECORD_LOGIN, &plain, sizeof plain);
}

/* The login goes through the log, so that every later primary refuses the session that it replaces. */
static int log_in(server *self, server_client *client, server_peer *front, const attach_frame *frame)
{
    server_client before = *client;
    bool is_newcomer = memcmp(client->name, frame->name, sizeof client->name) != 0;
    client->lost_place =
        is_newcomer && (client->name[0] || seat_last_request(self, client) >
                                               partition_request_base(self->state) + login_base(client->login));
    memcpy(client->name, frame->name, sizeof client->name);
    client->front = front;
    client->route = frame->head.key;
    client->session = frame->session;
    client->attempt = frame->attempt;
    client->logging_in = true;
    client->next_report.number = 0;
    int result = submit_login(self, client);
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
    server_client *client = seat_named(self, account, frame->name);
    uint64_t session = client ? seat_session(self, client) : 0;
    bool is_stranger = !client || frame->session != session;
    bool is_ahead = frame->head.number > core_last_report(partition_core(self->state), account);
    bool is_admitted = core_admits(partition_core(self->state), account, frame->secret_mark);
    if (front->awaits_record || !is_admitted || !client || (!frame->is_new && (is_stranger || is_ahead)))
        TRY(prove_primacy(self, front));
    if (!is_admitted) {
        refuse(front, frame->head.key, REFUSAL_SECRET);
    } else if (is_stranger && !frame->is_new) {
        refuse(front, frame->head.key, session || !client ? REFUSAL_REPLACED : REFUSAL_RECOVERED);
    } else if (is_stranger && client && frame->is_new > TAKES_ANY &&
               (client->front || (client->ends_ns && frame->is_new == TAKES_ENDED))) {
        refuse(front, frame->head.key, REFUSAL_IN_USE);
    } else if (is_stranger) {
        client = client ? client : seat_for_newcomer(self, account);
        TRY(client ? operators_note_account_login(self, frame) : 0);
        if (client)
            return log_in(self, client, front, frame);
        refuse(front, frame->head.key, REFUSAL_NAMES);
    } else if (frame->attempt > client->attempt) {
        if (!frame->is_new && frame->address[0])
            operators_note_account_login(self, frame); /* With no room in the log, it must still get its reports. */
        client->front = front;
        client->route = frame->head.key;
        client->session = frame->session;
        client->attempt = frame->attempt;
        if (!client->logging_in)
            confirm_attachment(self, client, frame->is_new ? UINT64_MAX : frame->head.number);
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
    if (frame.head.kind == FRAME_DETACH) {
        for (server_client *each = account < 0 ? NULL : &self->clients[account]; each; each = seat_next(self, each))
            if (each->front == front && each->route == frame.head.key)
                detach(self, each);
        return FRAME_TAKEN;
    }
    static const char no_name[LOGIN_NAME_SIZE];
    bool is_sound = frame.session != 0 &&
                    (memcmp(frame.name, no_name, sizeof no_name) == 0 || name_is_valid(frame.name, sizeof frame.name));
    if (account >= 0 && is_sound)
        return take_attach(self, front, &frame, (uint32_t)account);
    refuse(front, frame.head.key, account < 0 ? REFUSAL_UNKNOWN : REFUSAL_PROTOCOL);
    return FRAME_TAKEN;
}

static int take_other_request(server *self, server_client *client, frame_head head, const tw_msg *message)
{
    const request_frame *request = message->data;
    switch (head.kind) {
    case FRAME_ARM:
        if (message->len < sizeof(arm_frame))
            return -EPROTO;
        return seat_submit(self, client, head.number, RECORD_ARM, frame_body(message), sizeof(arm_request));
    case FRAME_DISARM:
        return seat_submit(self, client, head.number, RECORD_DISARM, &request->cancel, sizeof request->cancel);
    case FRAME_CANCEL:
        return seat_submit(self, client, head.number, RECORD_CANCEL, &request->cancel, sizeof request->cancel);
    case FRAME_QUERY:
        /* All the working orders in one answer would hold up everyone, so they are asked for by the page. */
        return positions_take_query(self, client, head.number);
    case FRAME_QUERY_ORDERS:
        return seat_submit(self, client, head.number, RECORD_QUERY_ORDERS, &request->query_orders,
                           sizeof request->query_orders);
    case FRAME_TERMS:
        terms_answer(self, client, head.number);
        return FRAME_TAKEN;
    case FRAME_DAY:
        if (request->day.list == DAY_QUOTES)
            quotes_answer(self, client, head.number, request);
        else
            recall_day(self, client, head.number, request);
        return FRAME_TAKEN;
    case FRAME_READ:
        seat_note_read(self, client, head.number);
        return FRAME_TAKEN;
    default:
        return -EPROTO;
    }
}

KEPT_WARM int clients_take(server *self, server_peer *front, const tw_msg *message)
{
    uint64_t arrived = trace_now(self->trace);
    frame_head head = frame_head_of(message);
    if (UNLIKELY(head.kind < FRAME_ORDER || head.kind > FRAME_DISARM))
        return vigil_take(front, message) ? FRAME_TAKEN : take_session_frame(self, front, message);
    if (UNLIKELY(message->len < UNTAGGED_REQUEST_SIZE || head.key >= SEATS_MAX))
        return -EPROTO;
    server_client *client = &self->clients[head.key];
    if (UNLIKELY(client->front != front || (uint16_t)client->route != head.detail || client->logging_in))
        return FRAME_TAKEN;

    if (is_rehearsal(head.number)) {
        server_rehearse(self);
        return FRAME_TAKEN;
    }
    if (UNLIKELY(client->has_query) && head.kind != FRAME_READ && head.kind != FRAME_TERMS && head.kind != FRAME_DAY)
        TRY(positions_end_query(self, client));
    const request_frame *request = message->data;
    if (head.kind != FRAME_ORDER)
        return take_other_request(self, client, head, message);
    if (UNLIKELY(request->order.flags & TW_MARKET))
        return quotes_submit_order(self, client, message);
    uint64_t age_ns = (uint64_t)self->turn.wall_ns - (uint64_t)request->wall_ns - (uint64_t)client->skew_ns;
    bool late =
        UNLIKELY(age_ns + CLOCKS_AGREE_NS > self->usual_age_span_ns) && server_finds_late(self, client, request);
    _Static_assert(offsetof(request_frame, tag) - offsetof(request_frame, order) == offsetof(tagged_order, tag),
                   "a request ends as a tagged order does");
    int result = seat_submit(self, client, head.number, late ? RECORD_LATE_ORDER : RECORD_ORDER,
                             (const char *)request + offsetof(request_frame, order),
                             message->len < sizeof *request ? sizeof(order_request) : sizeof(tagged_order));
    trace_add(self->trace, TRACE_CORE_IN, trace_key(self->partition_index, account_of(self, client), head.number),
              arrived);
    return result;
}

/* Returns how many it sent. */
static int send_reports(server *self, server_client *client, int most)
{
    int sent = 0;
    for (; client->next_report.number && !client->is_recalling && sent < most; sent++) {
        report_frame *frame = report_log_at(&self->reports, account_of(self, client), client->next_report);
        if (!frame && client->login && !client->cannot_recall) {
            recall_reports(self, client);
            break;
        }
        if (!frame) {
            refuse(client->front, client->route, REFUSAL_BEHIND);
            detach(self, client);
            return sent + 1;
        }
        channel *to = &client->front->channel;
        frame->head = frame_make(FRAME_REPORT, 0, client->route, 0);
        size_t size = frame->report.venue_text[0] ? sizeof *frame : sizeof frame->head + WORDLESS_REPORT_SIZE;
        if (!channel_clear(to) || tw_send(to->link, frame, size, 0) != 0)
            break;
        client->next_report = report_log_next(&self->reports, client->next_report);
    }
    return sent;
}

int clients_send_reports(server *self)
{
    terms_announce(self);
    int sent = 0, most = self->was_busy ? REPORTS_PER_BUSY_POLL : REPORTS_PER_POLL;
    for (uint64_t end = self->listed_end; self->listed_first < end && sent < most;) {
        server_client *client = &self->clients[self->listed[self->listed_first++ % LISTED_SIZE]];
        client->is_listed = false;
        sent += send_reports(self, client, most - sent);
        if (client->next_report.number && !client->is_recalling)
            clients_list_for_sending(self, client);
    }
    return sent;
}

/* The core knows whether the account wants its orders cancelled. */
static bool end_session(server *self, const server_client *client)
{
    uint32_t cursor = 0;
    tw_report order;
    record_session_end end = {account_of(self, client), client->login};
    return !core_next_order(partition_core(self->state), end.account, &cursor, &order) ||
           server_submit(self, PRODUCER_PRIMARY, 0, RECORD_SESSION_END, &end, sizeof end) == FRAME_TAKEN;
}

/* A few seats at a time. `next_session_end_ns` stays due until it has seen them all. */
static void sweep_sessions(server *self)
{
    if (self->sweep.seat == 0)
        self->sweep.soonest_ns = INT64_MAX;
    uint32_t seat = seat_from(self, self->sweep.seat);
    for (int seen = 0; seen < SEATS_PER_CHORE && seat < SEATS_MAX; seen++, seat = seat_from(self, seat + 1)) {
        server_client *client = &self->clients[seat];
        if (client->ends_ns && client->ends_ns <= self->turn.now_ns && end_session(self, client))
            client->ends_ns = 0;
        if (client->ends_ns)
            self->sweep.soonest_ns = MIN(self->sweep.soonest_ns, client->ends_ns);
    }
    self->sweep.seat = seat % SEATS_MAX;
    if (seat == SEATS_MAX)
        self->next_session_end_ns = self->sweep.soonest_ns;
}

void clients_chores(server *self)
{
    terms_announce(self);
    if (self->reads_due_ns && self->turn.now_ns >= self->reads_due_ns)
        seats_log_reads(self);
    if (self->turn.now_ns >= self->next_session_end_ns)
        sweep_sessions(self);
}

void clients_front_gone(server *self, const server_peer *front)
{
    FOR_EACH_SEAT (self, seat)
        if (self->clients[seat].front == front)
            detach(self, &self->clients[seat]);
}

void clients_start(server *self)
{
    self->next_session_end_ns = INT64_MAX;
    seats_restore(self);
    FOR_EACH_SEAT (self, seat)
        if (seat_session(self, &self->clients[seat]))
            start_grace(self, &self->clients[seat]);
}

void clients_stop(server *self)
{
    FOR_EACH_SEAT (self, seat)
        self->clients[seat] = (server_client){0};
    recall_stop(self);
    self->named_seats = self->sweep.seat = 0;
    self->positions.query_count = self->positions.followed_count = self->positions.to_visit = 0;
    self->reads_due_ns = 0;
    self->listed_first = self->listed_end = 0;
    for (unsigned i = 0; i < self->front_count; i++)
        self->active[i]->awaits_record = 0;
}
