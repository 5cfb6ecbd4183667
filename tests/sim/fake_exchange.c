#include "sim/fake_exchange.h"
#include "trade/state/venue/venue.h"

static char *claim(fake_exchange *self, fix_pipe *pipe)
{
    if (pipe->end + FIX_WRITE_MAX > FIX_PIPE_BYTES)
        sim_fail(self->world, "the FIX session never stops talking");
    return pipe->data + pipe->end;
}

size_t fix_pipe_peek(const fix_pipe *self)
{
    size_t skipped;
    int size = fix_frame(self->data + self->start, self->end - self->start, &skipped);
    return size > 0 ? (size_t)size : 0;
}

static void send_admin(void *context, const fix_stamp *stamp, const fix_admin *admin, const fix_message *cause)
{
    fake_exchange *self = context;
    self->down.end += fix_write_admin(&self->writer, claim(self, &self->down), stamp, admin, cause);
}

static void send_report(fake_exchange *self, const fake_report *report, const fix_stamp *stamp)
{
    char *out = claim(self, &self->down), *at = fix_begin(&self->writer, out, stamp);
    at = fix_put_client_id(FIX_PUT_LITERAL(at, "11="), 0, report->id);
    if (report->id != report->order_id)
        at = fix_put_client_id(FIX_PUT_LITERAL(at, "\00141="), 0, report->order_id);
    at = FIX_PUT_LITERAL(fix_put_bytes(FIX_PUT_LITERAL(at, "\001150="), &report->event, 1), "\001");
    if (report->event == 'F')
        at = fix_add_number(FIX_PUT_LITERAL(at, "32=1\001"), TAG_LAST_PX, SIM_PRICE);
    at = fix_add_number(at, TAG_CUM_QTY, report->event == 'F');
    self->down.end += fix_finish(&self->writer, out, fix_add_number(at, TAG_EXEC_ID, report->stamp.seq));
}

static void answer(fake_exchange *self, uint64_t id, uint64_t order_id, char event)
{
    fake_report *report = &self->reports[self->report_count++];
    *report = (fake_report){fix_session_stamp(&self->session, FIX_EXECUTION_REPORT, sim_now_ns(self->world)), id,
                            order_id, event};
    send_report(self, report, &report->stamp);
}

static fake_order *find_order(fake_exchange *self, uint64_t id)
{
    for (unsigned account = 0; account < SIM_ACCOUNTS; account++)
        for (fake_order *order = self->orders[account]; order <= &self->orders[account][SIM_REQUESTS_MAX]; order++)
            if (order->id == id)
                return order;
    return NULL;
}

static void take_order(fake_exchange *self, const fix_message *message, uint64_t id)
{
    uint64_t request = 0;
    unsigned account = (unsigned)(fix_get_char(message, TAG_ACCOUNT) - 'A');
    fix_read_u64(fix_get(message, TAG_SECONDARY_CL_ORD_ID), &request);
    if (account >= SIM_ACCOUNTS || request - 1 >= SIM_REQUESTS_MAX || find_order(self, id))
        sim_fail(self->world, "the exchange got an order that nobody made, or a ClOrdID for the second time");
    if (request > sim_committed(self->world, PRODUCER_ACCOUNTS + account))
        sim_fail(self->world, "request %lu of account %u reached the exchange before it was committed", request,
                 account);
    if (self->orders[account][request].id)
        sim_fail(self->world, "request %lu of account %u reached the exchange twice", request, account);
    bool fills = random_percent(sim_random(self->world), 50);
    self->orders[account][request] = (fake_order){id, fills ? FAKE_FILLED : FAKE_RESTING};
    answer(self, id, id, fills ? 'F' : '0');
}

static bool deliver(void *context, const fix_message *message)
{
    fake_exchange *self = context;
    if (message->type != FIX_NEW_ORDER && message->type != FIX_CANCEL)
        return false;
    self->received++;
    uint64_t id = fix_read_client_id(fix_get(message, TAG_CL_ORD_ID), 0);
    if (message->type == FIX_NEW_ORDER) {
        take_order(self, message, id);
        return true;
    }
    fake_order *order = find_order(self, fix_read_client_id(fix_get(message, TAG_ORIG_CL_ORD_ID), 0));
    if (!order || !order->id)
        sim_fail(self->world, "a cancel reached the exchange before its order");
    if (order->state == FAKE_RESTING) {
        order->state = FAKE_CANCELLED;
        answer(self, id, order->id, '4');
    }
    return true;
}

static void resend(void *context, uint32_t first, uint32_t last)
{
    fake_exchange *self = context;
    for (const fake_report *report = self->reports; report < self->reports + self->report_count; report++) {
        if (report->stamp.seq < first || report->stamp.seq > last)
            continue;
        fix_stamp stamp = fix_session_restamp(&self->session, &report->stamp);
        fix_session_gap_fill(&self->session, first, stamp.seq);
        send_report(self, report, &stamp);
        first = stamp.seq + 1;
    }
    fix_session_gap_fill(&self->session, first, last + 1);
}

/* No fault here garbles a message or loses a committed one, so the session has no cause to complain. */
static void take_event(void *context, fix_event event, const char *sentence)
{
    fake_exchange *self = context;
    if (event == FIX_EVENT_TROUBLE)
        sim_fail(self->world, "the exchange complains: %s", sentence);
    self->hung_up |= event == FIX_EVENT_HANG_UP;
}

void fake_exchange_start(fake_exchange *self, sim *world, const venue_settings *settings)
{
    memset(self, 0, offsetof(fake_exchange, up.data));
    self->down.start = self->down.end = 0;
    self->world = world;
    fix_identity gateway = venue_identity(settings), own = gateway;
    memcpy(own.sender, gateway.target, sizeof own.sender);
    memcpy(own.target, gateway.sender, sizeof own.target);
    fix_writer_init(&self->gateway_writer, &gateway);
    fix_writer_init(&self->writer, &own);
    fix_session_init(&self->session, &own, 0, &(fix_hooks){self, send_admin, deliver, resend, take_event});
}

void fake_exchange_connect(fake_exchange *self)
{
    self->up.start = self->up.end = self->down.start = self->down.end = 0;
    self->hung_up = false;
    fix_session_connected(&self->session, sim_now_ns(self->world));
}

void fake_exchange_write(fake_exchange *self, const venue_output *output)
{
    uint8_t type = output->stamp.type;
    char *out = claim(self, &self->up);
    if (type == VENUE_HANG_UP)
        self->hung_up = true;
    else if (type == FIX_NEW_ORDER || type == FIX_CANCEL)
        self->up.end += fix_write_command(&self->gateway_writer, out, &output->stamp, 0, &output->command);
    else
        self->up.end += fix_write_admin(&self->gateway_writer, out, &output->stamp, &output->admin, NULL);
}

void fake_exchange_turn(fake_exchange *self)
{
    size_t size;
    for (uint64_t count = random_below(sim_random(self->world), 3); count > 0 && (size = fix_pipe_peek(&self->up));
         count--) {
        self->up.start += size;
        fix_session_receive(&self->session, self->up.data + self->up.start - size, size, sim_now_ns(self->world));
    }
}
