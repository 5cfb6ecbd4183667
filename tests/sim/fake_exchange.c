#include "sim/fake_exchange.h"

#include <stdlib.h>

#include "sim/trade_events.h"
#include "trade/state/venue/venue.h"

static uint32_t below(fake_exchange *self, uint32_t bound)
{
    return (uint32_t)random_below(sim_random(self->world), bound);
}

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

/* `tag` has its equals sign, and whatever starts the value. */
static char *put(char *at, const char *tag, uint64_t value)
{
    return FIX_PUT_LITERAL(fix_put_number(stpcpy(at, tag), value), "\001");
}

/* The last field, which is private, counts the reports. */
static void send_report(fake_exchange *self, const fake_report *report, const fix_stamp *stamp)
{
    uint64_t number = (uint64_t)(report - self->reports) + 1;
    char *out = claim(self, &self->down), *at = fix_begin(&self->writer, out, stamp);
    at = fix_put_client_id(FIX_PUT_LITERAL(at, "11="), 0, report->id);
    if (report->id != report->order_id)
        at = fix_put_client_id(FIX_PUT_LITERAL(at, "\00141="), 0, report->order_id);
    at = fix_add_char(FIX_PUT_LITERAL(at, "\001"), TAG_ORD_STATUS, report->status);
    if (report->event) {
        at = put(fix_add_char(at, TAG_EXEC_TYPE, report->event), "14=", (uint64_t)report->traded);
        at = report->event == 'F' ? put(at, "17=T", report->trade) : put(at, "17=E", number);
    } else {
        at = put(put(at, "434=", 1), "102=", !report->order);
    }
    if (report->event == 'G' || report->event == 'H')
        at = put(at, "19=T", report->trade);
    if (report->lots)
        at = put(put(at, "32=", (uint64_t)report->lots), "31=", (uint64_t)report->price);
    if (report->question)
        at = put(report->order ? at : put(at, "103=", 5), "790=", report->question);
    self->down.end += fix_finish(&self->writer, out, put(at, "9999=", number));
}

static void tell(fake_exchange *self, fake_report news)
{
    if (self->report_count == SIM_REPORTS_MAX)
        sim_fail(self->world, "the exchange never stops answering");
    fake_report *report = &self->reports[self->report_count++];
    *report = news;
    report->order_id = news.order ? news.order->id : news.order_id;
    report->id = news.id ? news.id : report->order_id;
    report->status = (char)(news.order ? news.order->status : '8');
    report->traded = news.order ? news.order->traded : 0;
    report->stamp =
        fix_session_stamp(&self->session, news.event ? FIX_EXECUTION_REPORT : FIX_CANCEL_REJECT, self->now_ns);
    sim_note(self->world, "report %u, message %u: order %#lx, event %c, status %c, trade %u of %d lots",
             self->report_count, report->stamp.seq, report->order_id, news.event ? news.event : '9', report->status,
             news.trade, news.lots);
    if (self->session.state.phase == FIX_ACTIVE)
        send_report(self, report, &report->stamp);
}

void fake_exchange_note_heard(fake_exchange *self, const char *message, size_t size)
{
    const char *field = memmem(message, size, "\0019999=", 6);
    uint32_t number = field ? (uint32_t)strtoul(field + 6, NULL, 10) : 0;
    self->heard = MAX(self->heard, number);
}

static fake_order *find_order(fake_exchange *self, uint64_t id)
{
    for (uint32_t at = self->order_count; at-- > 0;)
        if (self->orders[at].id == id)
            return &self->orders[at];
    return NULL;
}

static void end_order(fake_order *order, char status)
{
    order->open = 0;
    order->status = status;
}

fake_trade *fake_exchange_add_trade(fake_exchange *self)
{
    if (self->trade_count == SIM_TRADES_MAX)
        sim_fail(self->world, "the exchange never stops trading");
    self->trades[self->trade_count] = (fake_trade){.day = self->truth->day};
    return &self->trades[self->trade_count++];
}

static void tell_trade(fake_exchange *self, const fake_trade *trade, char event, const deal *terms)
{
    const uint64_t nobodys_order = 1;
    tell(self, (fake_report){.order_id = nobodys_order,
                             .order = trade->order,
                             .event = event,
                             .trade = (uint32_t)(trade - self->trades),
                             .lots = terms->lots,
                             .price = terms->price});
}

/* A close whose lots have gone meanwhile is cancelled. */
static void fill(fake_exchange *self, fake_order *order)
{
    deal terms = order->terms;
    terms.lots = 1 + (int32_t)below(self, (uint32_t)order->open);
    terms.price += (terms.buys ? -5 : 5) * (int64_t)below(self, 2);
    if (!model_trade(self->truth, &terms)) {
        end_order(order, '4');
        tell(self, (fake_report){.order = order, .event = '4'});
        return;
    }
    fake_trade *trade = fake_exchange_add_trade(self);
    *trade = (fake_trade){terms, order->day, order};
    order->open -= terms.lots;
    order->traded += terms.lots;
    order->status = (char)(order->open ? '1' : order->traded == order->terms.lots ? '2' : '4');
    tell_trade(self, trade, 'F', &terms);
    sim_count(self->world, EVENT_FILL);
}

/* NULL unless it has been committed. */
static fake_request *find_request(fake_exchange *self, unsigned account, uint64_t number)
{
    for (uint32_t at = 0; at < self->forced_count; at++)
        if (self->forced[at].account == account && self->forced[at].number == number)
            return &self->forced[at].request;
    bool is_committed = number && number <= sim_committed(self->world, PRODUCER_ACCOUNTS + account);
    return is_committed ? &self->requests[account][number] : NULL;
}

void fake_exchange_expect_forced(fake_exchange *self, unsigned account, uint64_t number)
{
    if (self->forced_count == SIM_FORCED_MAX || find_request(self, account, number))
        sim_fail(self->world, "operators' orders never stop, or the number %lu is used again", number);
    self->forced[self->forced_count++] = (__typeof__(*self->forced)){account, number, {.day = self->truth->day}};
}

static void take_order(fake_exchange *self, const fix_message *message, uint64_t id)
{
    venue_command sent = {0};
    unsigned account = fix_read_echo(message, &sent) ? model_find_account(sent.account) : MODEL_ACCOUNTS;
    if (account >= MODEL_ACCOUNTS || find_order(self, id))
        sim_fail(self->world, "the exchange got an order that nobody made, or a ClOrdID for the second time");
    fake_request *known = find_request(self, account, sent.request);
    if (!known)
        sim_fail(self->world, "request %lu of account %u reached the exchange before it was committed", sent.request,
                 account);
    if (known->has_arrived)
        sim_fail(self->world, "request %lu of account %u reached the exchange twice", sent.request, account);
    if (known->is_said_unfired)
        sim_fail(self->world, "request %lu of account %u was said never to have fired", sent.request, account);
    if (known->replaces && !self->requests[account][known->replaces].is_said_unfired)
        sim_fail(self->world, "request %lu of account %u left, and so may the one that it replaced", sent.request,
                 account);
    known->has_arrived = true;
    order_request request = {.price = sent.price, .lots = sent.lots, .side = sent.side, .offset = sent.offset};
    memcpy(request.symbol, sent.symbol, sizeof request.symbol);
    fake_order *order = &self->orders[self->order_count++];
    *order = (fake_order){id, deal_from_request(sent.account, &request), known->day, sent.lots, .status = '0'};
    if (order->day != self->truth->day || below(self, 20) == 0) {
        end_order(order, '8');
        tell(self, (fake_report){.order = order, .event = '8'});
    } else if (below(self, 2)) {
        fill(self, order);
    } else {
        tell(self, (fake_report){.order = order, .event = '0'});
    }
}

static void take_cancel(fake_exchange *self, const fix_message *message, uint64_t id)
{
    uint64_t order_id = fix_read_client_id(fix_get(message, TAG_ORIG_CL_ORD_ID), 0);
    fake_order *order = find_order(self, order_id);
    if (!order && !self->orders_can_expire && self->is_ordinary && self->truth->day == MODEL_FIRST_DAY)
        sim_fail(self->world, "a cancel reached the exchange before its order");
    bool cancels = order && order->open;
    if (cancels)
        end_order(order, '4');
    tell(self, (fake_report){.id = id, .order_id = order_id, .order = order, .event = cancels ? '4' : 0});
}

static bool deliver(void *context, const fix_message *message)
{
    fake_exchange *self = context;
    uint64_t id = fix_read_client_id(fix_get(message, TAG_CL_ORD_ID), 0);
    uint32_t question;
    if (message->type == FIX_NEW_ORDER)
        take_order(self, message, id);
    else if (message->type == FIX_CANCEL)
        take_cancel(self, message, id);
    else if (message->type == FIX_STATUS_REQUEST && fix_read_u32(fix_get(message, TAG_ORD_STATUS_REQ_ID), &question))
        tell(self, (fake_report){.order_id = id, .order = find_order(self, id), .event = 'I', .question = question});
    else
        return false;
    return true;
}

static void resend(void *context, uint32_t first, uint32_t last)
{
    fake_exchange *self = context;
    for (const fake_report *report = self->reports + self->first_kept; report < self->reports + self->report_count;
         report++) {
        if (report->stamp.seq < first || report->stamp.seq > last)
            continue;
        fix_stamp stamp = fix_session_restamp(&self->session, &report->stamp);
        fix_session_gap_fill(&self->session, first, stamp.seq);
        send_report(self, report, &stamp);
        first = stamp.seq + 1;
    }
    fix_session_gap_fill(&self->session, first, last + 1);
}

static void forget_reports(fake_exchange *self)
{
    for (const fake_report *report = self->reports + self->first_kept; report < self->reports + self->report_count;
         report++) {
        if (report->order && report >= self->reports + self->booked)
            report->order->is_obscure = true;
        self->lost_unasked_news |= self->resets_daily && report >= self->reports + self->booked && report->lots &&
                                   (report->event != 'F' || !report->order);
    }
    /* The cancels that a settlement sent may be among what is lost. A later fill of such an order is an alarm. */
    for (fake_order *order = self->orders; order < self->orders + self->order_count; order++)
        order->is_obscure |= order->day != self->truth->day;
    self->first_kept = self->report_count;
    self->owes_report = true;
    self->is_ordinary = false;
}

/* No fault here garbles a message or loses a committed one, so only a restart gives the session cause to complain. */
static void take_event(void *context, fix_event event, const char *sentence)
{
    fake_exchange *self = context;
    if (event == FIX_EVENT_TROUBLE && !self->has_restarted)
        sim_fail(self->world, "the exchange complains: %s", sentence);
    if (event == FIX_EVENT_RESET) {
        forget_reports(self);
        sim_count(self->world, EVENT_SEQUENCE_RESET);
    }
    self->hung_up |= event == FIX_EVENT_HANG_UP;
}

void fake_exchange_start(fake_exchange *self, sim *world, model *truth, const venue_settings *settings)
{
    memset(self, 0, offsetof(fake_exchange, session));
    self->up.start = self->up.end = self->down.start = self->down.end = 0;
    self->world = world;
    self->truth = truth;
    self->is_ordinary = true;
    self->resets_daily = settings->reset_daily;
    self->orders_can_expire = settings->order_age_ns;
    fix_identity gateway = venue_identity(settings), own = gateway;
    memcpy(own.sender, gateway.target, sizeof own.sender);
    memcpy(own.target, gateway.sender, sizeof own.target);
    fix_writer_init(&self->gateway_writer, &gateway);
    fix_writer_init(&self->writer, &own);
    trigger_start(&self->trigger, &self->gateway_writer, 0);
    fix_session_init(&self->session, &own, 0, &(fix_hooks){self, send_admin, deliver, resend, take_event});
}

void fake_exchange_connect(fake_exchange *self)
{
    self->up.start = self->up.end = self->down.start = self->down.end = 0;
    self->hung_up = false;
    trigger_start(&self->trigger, &self->gateway_writer, 0);
    fix_session_connected(&self->session, self->now_ns);
}

void fake_exchange_tick(fake_exchange *self)
{
    tw_tick tick = {.time_ns = self->now_ns, .last = (980 + 5 * (int64_t)below(self, 9)) * TW_PRICE_SCALE};
    memcpy(tick.symbol, model_symbol(below(self, 2)), sizeof tick.symbol);
    FOR_EACH_BIT(slot, self->hung_up ? 0 : trigger_match(&self->trigger, &tick))
    {
        self->up.end += trigger_write(&self->trigger, slot, self->now_ns, claim(self, &self->up));
        sim_note(self->world, "order %#lx fires as message %u", self->trigger.order_ids[slot],
                 self->trigger.next_number);
        trigger_spend(&self->trigger, slot, 0);
        sim_count(self->world, EVENT_FIRING);
    }
}

const armed_news *fake_exchange_peek_news(const fake_exchange *self)
{
    return self->trigger.news_count ? &self->trigger.news[self->trigger.news_first % ARMED_SLOTS] : NULL;
}

void fake_exchange_write(fake_exchange *self, const venue_output *logged)
{
    venue_output renumbered, *output = &renumbered;
    if (!trigger_take(&self->trigger, logged, output))
        return;
    if (output->stamp.seq != logged->stamp.seq)
        sim_count(self->world, EVENT_RENUMBERING);
    uint8_t type = output->stamp.type;
    char *out = claim(self, &self->up);
    if (type == VENUE_HANG_UP)
        self->hung_up = true;
    else if (type == FIX_NEW_ORDER || type == FIX_CANCEL)
        self->up.end += fix_write_command(&self->gateway_writer, out, &output->stamp, 0, &output->command);
    else if (type == FIX_STATUS_REQUEST)
        self->up.end += fix_write_status_request(&self->gateway_writer, out, &output->stamp, 0, &output->command);
    else
        self->up.end += fix_write_admin(&self->gateway_writer, out, &output->stamp, &output->admin, NULL);
}

/* It takes each message at the time that the message bears, so that a wrong clock does not stop the trading. */
void fake_exchange_turn(fake_exchange *self)
{
    size_t size;
    if (self->trigger.granted | self->trigger.revoked && below(self, 4) == 0)
        trigger_settle(&self->trigger);
    for (uint32_t count = below(self, 3); count > 0 && (size = fix_pipe_peek(&self->up)); count--) {
        const char *message = self->up.data + self->up.start;
        const char *stamp = (const char *)memmem(message, size, "\00152=", 4) + 4;
        int64_t sent_ns = 0;
        (void)fix_read_time((fix_text){stamp, FIX_TIME_SIZE}, &sent_ns);
        self->up.start += size;
        fix_session_receive(&self->session, message, size, sent_ns);
    }
    if (self->owes_report && self->session.state.phase == FIX_ACTIVE) {
        self->owes_report = false;
        tell(self, (fake_report){.order_id = 1, .event = 'A'});
    }
}

void fake_exchange_fill(fake_exchange *self)
{
    fake_order *order = self->order_count ? &self->orders[self->order_count - 1] : NULL;
    if (order && (order -= below(self, MIN(self->order_count, 12)))->open)
        fill(self, order);
}

fake_trade *fake_exchange_draw_trade(fake_exchange *self)
{
    if (self->trade_count == 0)
        return NULL;
    fake_trade *trade = &self->trades[self->trade_count - 1 - below(self, MIN(self->trade_count, 8))];
    return trade->terms.lots && trade->day == self->truth->day ? trade : NULL;
}

bool fake_exchange_change_trade(fake_exchange *self, fake_trade *trade, int32_t lots, int64_t price)
{
    model changed = *self->truth;
    deal undone = trade->terms, anew = trade->terms;
    undone.lots = -undone.lots;
    anew.lots = lots;
    anew.price = price;
    bool opens = anew.kind == DEAL_OPEN;
    if (!model_trade(&changed, opens ? &anew : &undone) || !model_trade(&changed, opens ? &undone : &anew))
        return false;
    *self->truth = changed;
    if (trade->order)
        trade->order->traded += lots + undone.lots;
    if (trade->order && trade->order->status == '2' && lots < trade->terms.lots)
        trade->order->status = '4';
    trade->terms = anew;
    return true;
}

void fake_exchange_correct(fake_exchange *self)
{
    fake_trade *trade = fake_exchange_draw_trade(self);
    if (!trade || !trade->order)
        return;
    deal old = trade->terms;
    int32_t lots = (int32_t)below(self, (uint32_t)old.lots + 1);
    if (!fake_exchange_change_trade(self, trade, lots, old.price + 5 * (int64_t)below(self, 3) - 5))
        return;
    self->is_ordinary = false;
    tell_trade(self, trade, lots ? 'G' : 'H', lots ? &trade->terms : &old);
}

deal fake_exchange_draw_deal(fake_exchange *self)
{
    deal terms = {.account = below(self, MODEL_ACCOUNTS), .contract = below(self, MODEL_CONTRACTS)};
    for (int tries = 0; tries < 3 && !self->truth->contracts[terms.contract].is_trading; tries++)
        terms.contract = below(self, MODEL_CONTRACTS);
    terms.kind = below(self, DEAL_KINDS);
    terms.buys = below(self, 2);
    terms.lots = 1 + (int32_t)below(self, 3);
    terms.price = self->truth->contracts[terms.contract].market + (terms.buys ? -5 : 5) * (int64_t)below(self, 4);
    if (model_held(self->truth, &terms) < terms.lots)
        terms.kind = DEAL_OPEN;
    return terms;
}

void fake_exchange_report_phone_trade(fake_exchange *self)
{
    fake_trade *trade = fake_exchange_add_trade(self);
    deal terms = fake_exchange_draw_deal(self);
    model_trade(self->truth, &terms);
    self->is_ordinary = false;
    tell_trade(self, trade, 'F', &terms);
}

/* Both numbers begin again at 1, and no flag says so. Nothing could show that before the first report is heard. */
void fake_exchange_restart(fake_exchange *self)
{
    if (self->heard <= self->first_kept)
        return;
    sim_note(self->world, "the exchange restarts");
    fix_session_disconnected(&self->session);
    self->session.state.next_in = self->session.state.next_out = 1;
    self->up.start = self->up.end = self->down.start = self->down.end = 0;
    self->hung_up = self->has_restarted = true;
    forget_reports(self);
}

void fake_exchange_end_day(fake_exchange *self)
{
    for (fake_order *order = self->orders; order < self->orders + self->order_count; order++)
        if (order->open && order->day != self->truth->day)
            end_order(order, '4');
}
