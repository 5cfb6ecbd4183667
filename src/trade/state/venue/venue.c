/* The venue machine's inputs, and what is the same for every protocol: queues, pacing and order ages. */
#include "trade/state/venue/machine.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/clock.h"

/* Reports mostly answer the oldest command in flight. A TestRequest settles whatever this search misses. */
enum { ARRIVAL_SEARCH_MAX = 64 };

void ring_drop(command_ring *self, uint32_t count)
{
    while (count < self->count && ring_at(self, count)->stamp.type == 0)
        count++;
    self->count -= count;
    self->head = self->count ? (uint32_t)(ring_at(self, count) - self->items) : 0;
}

static bool ring_is_full(const command_ring *self)
{
    return self->count == self->capacity;
}

PRINTF_LIKE(3, 0) static void raise_alarm(venue_machine *self, bool is_doubt, const char *format, va_list arguments)
{
    char sentence[384];
    int used = snprintf(sentence, sizeof sentence, "%s to %s: ", self->settings.sender, self->settings.target);
    vsnprintf(sentence + used, sizeof sentence - (size_t)used, format, arguments);
    self->hooks.alarm(self->hooks.context, sentence, is_doubt);
}

void venue_alarm(venue_machine *self, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    raise_alarm(self, false, format, arguments);
    va_end(arguments);
}

void venue_raise_doubt(venue_machine *self, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    raise_alarm(self, true, format, arguments);
    va_end(arguments);
}

void venue_tell(venue_machine *self, venue_report_kind kind, uint64_t order_id)
{
    venue_report report = {.order_id = order_id,
                           .kind = (uint8_t)kind,
                           .exchange = self->settings.exchange,
                           .never_left = kind == VENUE_CANCELLED};
    self->hooks.report(self->hooks.context, &(venue_execution){.report = report});
}

void venue_hang_up(venue_machine *self)
{
    venue_disconnected(self);
    self->hooks.output(self->hooks.context, &(venue_output){.stamp = {self->now.wall_ns, .type = VENUE_HANG_UP}});
}

static int64_t expiry_ns(const venue_machine *self, const venue_command *order)
{
    int64_t last_ns;
    if (self->settings.order_age_ns == 0 ||
        __builtin_add_overflow(order->time_ns, self->settings.order_age_ns, &last_ns))
        return INT64_MAX;
    return last_ns + (last_ns < INT64_MAX);
}

bool venue_is_too_old(const venue_machine *self, const venue_command *order)
{
    return self->now.trading_ns >= expiry_ns(self, order);
}

static inline void count_pace(venue_machine *self, int64_t trading_ns)
{
    if (!self->pace_ns)
        return;
    self->pace_ns[self->state.pace_at++] = MIN(trading_ns, INT64_MAX - NS_PER_S) + NS_PER_S;
    if (self->state.pace_at == self->settings.pace_per_s)
        self->state.pace_at = 0;
}

void venue_count_pace(venue_machine *self)
{
    count_pace(self, self->now.trading_ns);
}

inline int64_t venue_pace_free_ns(const venue_machine *self)
{
    if (!self->pace_ns)
        return INT64_MIN;
    uint32_t at = self->state.pace_at + self->arms.live, pace = self->settings.pace_per_s;
    return UNLIKELY(self->arms.live >= pace) ? INT64_MAX : self->pace_ns[at < pace ? at : at - pace];
}

/* The trading time from which the next command may go, or INT64_MAX if time alone will not let it. */
static inline int64_t next_turn_ns(const venue_machine *self)
{
    if (UNLIKELY(self->session.state.phase != FIX_ACTIVE || self->rings[RING_IN_FLIGHT].count == VENUE_IN_FLIGHT_MAX))
        return INT64_MAX;
    return venue_pace_free_ns(self);
}

static inline bool needs_probe(const venue_machine *self)
{
    return self->rings[RING_IN_FLIGHT].count >= VENUE_IN_FLIGHT_MAX / 2 && !venue_is_plugin(self);
}

static inline void transmit(venue_machine *self, const venue_command *command, venue_clocks now)
{
    command_ring *in_flight = &self->rings[RING_IN_FLIGHT];
    venue_output *entry = ring_at(in_flight, in_flight->count);
    uint8_t type = command->kind == VENUE_NEW ? FIX_NEW_ORDER : FIX_CANCEL;
    entry->stamp = fix_session_next_stamp(&self->session, type, now.wall_ns);
    entry->command = *command;
    self->hooks.output(self->hooks.context, entry);
    if (UNLIKELY(is_rehearsal(venue_output_order(entry))))
        return;
    in_flight->count++;
    fix_session_stamp(&self->session, type, now.wall_ns);
    self->state.sent++;
    count_pace(self, now.trading_ns);
    if (UNLIKELY(needs_probe(self))) {
        self->now = now;
        venue_fix_probe(self);
    }
}

static void enqueue(venue_machine *self, ring_name ring, uint8_t type, const venue_command *command)
{
    *ring_push(&self->rings[ring]) =
        (venue_output){.stamp = {.time_ns = (int64_t)self->state.arrivals++, .type = type}, .command = *command};
}

/* The ring has room for a report about every order that the core can hold, unless venue_advance is never called. */
static void answer_later(venue_machine *self, venue_report_kind kind, const venue_command *command)
{
    if (ring_is_full(&self->rings[RING_ANSWERS]))
        venue_raise_doubt(self, "more commands than max_working allows: %s stays frozen",
                          venue_name_order(self, command->order_id).text);
    else
        enqueue(self, RING_ANSWERS, (uint8_t)kind, command);
}

/* Takes an order out of the queue, if it is there. */
static bool withdraw(venue_machine *self, uint64_t order_id)
{
    command_ring *orders = &self->rings[RING_ORDERS];
    uint32_t low = 0, high = orders->count;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (ring_at(orders, middle)->command.order_id < order_id)
            low = middle + 1;
        else
            high = middle;
    }
    venue_output *entry = low < orders->count ? ring_at(orders, low) : NULL;
    if (!entry || entry->command.order_id != order_id || entry->stamp.type == 0)
        return false;
    entry->stamp.type = 0;
    ring_drop(orders, 0);
    return true;
}

void venue_queue_cancel(venue_machine *self, const venue_command *command)
{
    if (withdraw(self, command->order_id))
        answer_later(self, VENUE_CANCELLED, command);
    else if (ring_is_full(&self->rings[RING_CANCELS]))
        answer_later(self, VENUE_CANCEL_REJECTED, command);
    else
        enqueue(self, RING_CANCELS, FIX_CANCEL, command);
}

__attribute__((noinline)) static bool submit_later(venue_machine *self, const venue_command *command, venue_clocks now)
{
    if (is_rehearsal(command->order_id) || (command->flags & TW_ARMED && arms_keep_cancel(self, command)))
        return false;
    if (command->kind == VENUE_CANCEL)
        venue_queue_cancel(self, command);
    else if (venue_has_room(self))
        enqueue(self, RING_ORDERS, FIX_NEW_ORDER, command);
    else
        answer_later(self, VENUE_EXPIRED, command);
    return venue_next_due(self).trading_ns <= now.trading_ns;
}

bool venue_submit(venue_machine *self, const venue_command *command, venue_clocks now)
{
    if (UNLIKELY((self->rings[RING_ORDERS].count | self->rings[RING_CANCELS].count | (command->flags & TW_ARMED)) !=
                     0 ||
                 now.trading_ns < next_turn_ns(self)))
        return submit_later(self, command, now);
    transmit(self, command, now);
    return false;
}

uint32_t venue_find_seq(const venue_machine *self, uint32_t seq)
{
    const command_ring *in_flight = &self->rings[RING_IN_FLIGHT];
    uint32_t index = 0;
    while (index < in_flight->count && ring_at(in_flight, index)->stamp.seq < seq)
        index++;
    return index;
}

void venue_pass_in_flight(venue_machine *self, uint32_t count)
{
    command_ring *in_flight = &self->rings[RING_IN_FLIGHT];
    for (uint32_t i = 0; i < count; i++)
        questions_add_unanswered(self, ring_at(in_flight, i));
    ring_drop(in_flight, count);
}

uint64_t venue_note_arrival(venue_machine *self, uint64_t id)
{
    command_ring *in_flight = &self->rings[RING_IN_FLIGHT];
    uint64_t order_id = UNLIKELY(self->rings[RING_QUESTIONS].count) ? questions_drop(self, id, ARRIVAL_SEARCH_MAX) : 0;
    uint32_t searched = venue_is_plugin(self) ? in_flight->count : MIN(in_flight->count, ARRIVAL_SEARCH_MAX);
    for (uint32_t i = 0; i < searched; i++) {
        venue_output *entry = ring_at(in_flight, i);
        if (command_id(&entry->command) == id && entry->stamp.type != 0) {
            self->state.arrived_seq = entry->stamp.seq;
            entry->stamp.type = 0;
            venue_pass_in_flight(self, i);
            return entry->command.order_id;
        }
    }
    return order_id;
}

void venue_take_back(venue_machine *self, venue_output *entry, bool drop_cancel)
{
    entry->stamp.type = 0;
    self->state.sent--;
    questions_drop(self, command_id(&entry->command), UINT32_MAX);
    if (entry->command.kind == VENUE_NEW)
        venue_tell(self, VENUE_EXPIRED, entry->command.order_id);
    else if (!drop_cancel)
        venue_queue_cancel(self, &entry->command);
}

/* Under a pace, cancels go first. With none, all leave together, so they keep the order that they came in. */
static command_ring *next_queue(venue_machine *self)
{
    command_ring *orders = &self->rings[RING_ORDERS], *cancels = &self->rings[RING_CANCELS];
    if (orders->count == 0 || cancels->count == 0)
        return orders->count ? orders : cancels->count ? cancels : NULL;
    return self->pace_ns || ring_at(cancels, 0)->stamp.time_ns < ring_at(orders, 0)->stamp.time_ns ? cancels : orders;
}

static void expire_first_order(venue_machine *self)
{
    uint64_t order_id = ring_at(&self->rings[RING_ORDERS], 0)->command.order_id;
    ring_drop(&self->rings[RING_ORDERS], 1);
    venue_tell(self, VENUE_EXPIRED, order_id);
}

static void run_queues(venue_machine *self)
{
    command_ring *answers = &self->rings[RING_ANSWERS], *orders = &self->rings[RING_ORDERS];
    for (; answers->count > 0; ring_drop(answers, 1))
        venue_tell(self, ring_at(answers, 0)->stamp.type, ring_at(answers, 0)->command.order_id);
    while (orders->count > 0 && venue_is_too_old(self, &ring_at(orders, 0)->command))
        expire_first_order(self);
    for (command_ring *queue; (queue = next_queue(self)) && self->now.trading_ns >= next_turn_ns(self);) {
        transmit(self, &ring_at(queue, 0)->command, self->now);
        ring_drop(queue, 1);
    }
    if (needs_probe(self))
        venue_fix_probe(self);
}

void venue_connected(venue_machine *self, venue_clocks now)
{
    self->now = now;
    venue_disconnected(self);
    if (!venue_logon_begins(self)) {
        venue_hang_up(self);
        return;
    }
    if (venue_is_plugin(self)) {
        venue_plugin_connected(self);
        return;
    }
    venue_leap(self);
    fix_session_connected(&self->session, now.wall_ns);
    self->state.logon_seq = self->session.state.next_out - 1;
}

void venue_disconnected(venue_machine *self)
{
    fix_session_disconnected(&self->session);
    if (self->watch.is_logging_on)
        venue_logon_fails(self);
    self->state.resent_seq = self->state.probe_seq = self->state.reconciling = 0;
    if (self->arms.used)
        arms_lose_connection(self);
}

void venue_receive(venue_machine *self, const void *data, size_t size, venue_clocks now)
{
    uint32_t next_out = self->session.state.next_out;
    self->now = now;
    if (venue_is_plugin(self))
        venue_plugin_receive(self, data, size);
    else
        fix_session_receive(&self->session, data, size, now.wall_ns);
    if (UNLIKELY(self->arms.used)) {
        /* After a reset, the trigger would fire with a number of the old sequence. */
        if (self->arms.live && self->session.state.next_out < next_out)
            venue_hang_up(self);
        arms_advance(self);
    }
    if (UNLIKELY(self->state.leap) && venue_logged_on(self))
        self->state.leap = 0;
    if (UNLIKELY(self->watch.ended_unseen) && venue_is_caught_up(self))
        self->watch.ended_unseen = false;
    if (UNLIKELY(self->session.state.gap_last))
        venue_note_gap(self);
    if (UNLIKELY(self->watch.is_logging_on) && venue_logged_on(self))
        venue_logon_succeeds(self);
    run_queues(self);
}

void venue_advance(venue_machine *self, venue_clocks now)
{
    self->now = now;
    if (UNLIKELY(self->arms.used))
        arms_advance(self);
    run_queues(self);
    if (UNLIKELY(now.wall_ns >= questions_due_ns(self)))
        questions_advance(self);
    if (now.wall_ns < fix_session_due_ns(&self->session))
        return;
    if (venue_is_plugin(self)) {
        venue_alarm(self, "the plug-in did not log in and answer every query within ten seconds");
        venue_hang_up(self);
    } else {
        fix_session_timer(&self->session, now.wall_ns);
    }
}

venue_clocks venue_next_due(const venue_machine *self)
{
    const command_ring *orders = &self->rings[RING_ORDERS];
    venue_clocks due = {fix_session_due_ns(&self->session), INT64_MAX};
    if (self->rings[RING_IN_FLIGHT].count | self->rings[RING_QUESTIONS].count) {
        int64_t question_ns = questions_due_ns(self);
        due.wall_ns = MIN(due.wall_ns, question_ns);
    }
    if (UNLIKELY(self->state.wake_ns))
        due.wall_ns = MIN(due.wall_ns, self->state.wake_ns);
    if (self->rings[RING_ANSWERS].count > 0)
        due.trading_ns = 0;
    else if (orders->count > 0)
        due.trading_ns = MIN(expiry_ns(self, &ring_at(orders, 0)->command), next_turn_ns(self));
    else if (self->rings[RING_CANCELS].count > 0)
        due.trading_ns = next_turn_ns(self);
    if (UNLIKELY(self->arms.live))
        due.trading_ns = MIN(due.trading_ns, self->arms.expires_ns);
    return due;
}

void venue_roll_day(venue_machine *self, venue_clocks now)
{
    self->now = now;
    questions_end_day(self);
    venue_review_grants(self, TW_REASON_EXPIRED);
    self->watch.report_seq = 0;
    while (self->rings[RING_ORDERS].count > 0)
        expire_first_order(self);
    ring_drop(&self->rings[RING_CANCELS], self->rings[RING_CANCELS].count);
    ring_drop(&self->rings[RING_IN_FLIGHT], self->rings[RING_IN_FLIGHT].count);
    run_queues(self);
    if (self->state.reconciling) {
        self->state.reconciling = false;
        self->session.state.phase = FIX_ACTIVE;
    }
    if (!self->settings.reset_daily)
        return;
    self->state.position = 0;
    self->session.state.want_reset = true;
    venue_expect_reset(self);
    if (!venue_is_plugin(self))
        fix_session_logout(&self->session, "End of the trading day", now.wall_ns);
    else if (self->session.state.phase != FIX_DOWN)
        venue_hang_up(self);
}

bool venue_logged_on(const venue_machine *self)
{
    return self->session.state.phase == FIX_ACTIVE;
}

bool venue_has_room(const venue_machine *self)
{
    return !ring_is_full(&self->rings[RING_ORDERS]);
}

venue_counters venue_count(const venue_machine *self)
{
    const command_ring *orders = &self->rings[RING_ORDERS];
    uint64_t waiting = self->rings[RING_CANCELS].count;
    for (uint32_t i = 0; i < orders->count; i++)
        waiting += ring_at(orders, i)->stamp.type != 0;
    return (venue_counters){.sent = self->state.sent, .received = self->state.received, .waiting = waiting};
}

const venue_settings *venue_settings_of(const venue_machine *self)
{
    return &self->settings;
}
