/*
 * Orders of unknown fate. Each has a question, which comes round until the books or the exchange's answer settle it.
 * Nothing is noted as an order leaves: a command becomes a question only once it is overtaken, or has aged in flight.
 */
#include "base/clock.h"
#include "trade/state/venue/machine.h"

#define ANSWER_WAIT_NS (5 * NS_PER_S)
#define ROUND_GAP_NS (100 * NS_PER_MS)

enum {
    ROUND_QUESTIONS_MAX = 256,
    ROUND_LOOKS_MAX = 2048,
    EAGER_ROUNDS = 3, /* After these a question goes out only in every so many. */
    QUIET_ROUNDS = 12,
    REPEAT_SEARCH_MAX = 64,
};

static bool asks_questions(const venue_machine *self)
{
    return self->hooks.books && venue_rules(self) != RULES_0_1;
}

static bool is_patient(const venue_machine *self)
{
    return self->hooks.books->is_patient(self->hooks.context);
}

static bool look_up(const venue_machine *self, uint64_t order_id, order_standing *out)
{
    return self->hooks.books && self->hooks.books->look_up(self->hooks.context, order_id, out);
}

static int64_t later_ns(int64_t time_ns)
{
    return clock_shifted(time_ns, ANSWER_WAIT_NS);
}

/* One that is due goes to the front. */
order_name venue_name_order(const venue_machine *self, uint64_t order_id)
{
    order_standing order;
    return order_name_of(look_up(self, order_id, &order) ? &order.terms : NULL, order_id);
}

static void add(venue_machine *self, venue_question question)
{
    command_ring *ring = &self->rings[RING_QUESTIONS];
    question.type = FIX_STATUS_REQUEST;
    if (ring->count == ring->capacity) {
        self->watch.all_in_doubt |= question.state != QUESTION_UNCONFIRMED;
        if (question.state == QUESTION_UNCONFIRMED)
            venue_raise_doubt(self, "too many orders are in doubt to ask about %s",
                              venue_name_order(self, question.command.order_id).text);
        return;
    }
    bool goes_first = ring->count > 0 && question.due_ns <= self->now.wall_ns;
    if (goes_first)
        ring->head = (ring->head ? ring->head : ring->capacity) - 1;
    ring->count++;
    *question_at(self, goes_first ? 0 : ring->count - 1) = question;
}

void questions_add_unanswered(venue_machine *self, const venue_output *sent)
{
    if (sent->stamp.type == 0 || sent->stamp.seq <= self->watch.questioned_seq || !asks_questions(self))
        return;
    add(self, (venue_question){.due_ns = later_ns(sent->stamp.time_ns),
                               .seq = sent->stamp.seq,
                               .poss_dup = sent->stamp.poss_dup,
                               .command = sent->command});
}

void questions_add_fired(venue_machine *self, const venue_command *order, uint32_t seq)
{
    add(self, (venue_question){.due_ns = later_ns(self->now.wall_ns), .seq = seq, .command = *order});
}

/* It is due whatever the time, which is not known as a connection ends. */
void questions_add_unconfirmed(venue_machine *self, const venue_command *order)
{
    add(self, (venue_question){.state = QUESTION_UNCONFIRMED, .command = *order});
}

/* The exchange would not know an order that is still armed, and that must not release it. */
void venue_question_order(venue_machine *self, const venue_command *order, venue_clocks now)
{
    self->now = now;
    if (!arms_hold(self, order->order_id))
        add(self, (venue_question){.due_ns = now.wall_ns, .state = QUESTION_UNCONFIRMED, .command = *order});
}

static bool is_about_command(const venue_question *question)
{
    return question->state == QUESTION_UNANSWERED || question->state == QUESTION_PENDING;
}

void questions_add_order(venue_machine *self, uint64_t order_id)
{
    order_standing order;
    if (!asks_questions(self) || order_id >= venue_first_pending(self) || !look_up(self, order_id, &order))
        return;
    /* A strategy may try its cancel again and again. */
    uint32_t count = self->rings[RING_QUESTIONS].count;
    for (uint32_t i = 0; i < MIN(count, REPEAT_SEARCH_MAX); i++) {
        const venue_question *known = question_at(self, i);
        if (known->type && known->command.order_id == order_id && !is_about_command(known))
            return;
    }
    venue_question_order(self, &order.terms, self->now);
}

/* Whether the books leave it open. */
static bool is_open(const venue_machine *self, const venue_question *question, order_standing *order)
{
    if (question->type == 0 || !look_up(self, question->command.order_id, order))
        return false;
    if (is_about_command(question))
        return question->command.kind == VENUE_CANCEL ? order->is_cancelling : order->state == TW_SENT;
    if (question->state == QUESTION_OWED)
        return order->filled_lots < question->their_lots;
    return question->state != QUESTION_LOTS || order->filled_lots != question->their_lots;
}

/* Most questions are settled long before they are due, and this keeps the ring short and in the cache. */
static void drop_settled(venue_machine *self)
{
    order_standing order;
    for (int i = 0; i < 2 && self->rings[RING_QUESTIONS].count && !is_open(self, question_at(self, 0), &order); i++)
        ring_drop(&self->rings[RING_QUESTIONS], 1);
}

/* Exchanges often count a fill just before they report it. */
static void await_fills(venue_machine *self, const order_standing *order, int32_t their_lots, bool may_be_working)
{
    drop_settled(self);
    add(self, (venue_question){.due_ns = later_ns(self->now.wall_ns),
                               .their_lots = their_lots,
                               .state = QUESTION_OWED,
                               .may_be_working = may_be_working,
                               .command = order->terms});
}

void questions_follow_report(venue_machine *self, const venue_report *report, bool is_denied)
{
    order_standing order;
    if (!asks_questions(self) || !look_up(self, report->order_id, &order))
        return;
    if (report->kind == VENUE_CANCELLED)
        await_fills(self, &order, report->lots, false);
    else if (report->kind == VENUE_FILL)
        await_fills(self, &order, order.terms.lots, false);
    else if (is_denied || (order.state == TW_SENT && !is_patient(self)))
        questions_add_order(self, report->order_id);
}

uint64_t questions_drop(venue_machine *self, uint64_t id, uint32_t within)
{
    command_ring *ring = &self->rings[RING_QUESTIONS];
    for (uint32_t i = 0; i < MIN(ring->count, within); i++) {
        venue_question *question = question_at(self, i);
        if (question->type && is_about_command(question) && command_id(&question->command) == id) {
            question->type = 0;
            ring_drop(ring, 0);
            return question->command.order_id;
        }
    }
    return 0;
}

static void take_denial(venue_machine *self, venue_question *question, const order_standing *order)
{
    if (venue_is_plugin(self) && question->command.kind == VENUE_CANCEL) {
        question->type = 0;
        venue_tell(self, VENUE_CANCEL_REJECTED, order->terms.order_id);
    } else if (order->state == TW_SENT) {
        question->type = 0;
        venue_alarm(self, "the exchange does not know %s, so it is released", order_name_of(&order->terms, 0).text);
        venue_tell(self, VENUE_EXPIRED, order->terms.order_id);
    } else {
        question->state = QUESTION_DENIED;
        question->may_be_working = false;
    }
}

static void take_standing(venue_machine *self, venue_question *question, const order_standing *order,
                          const venue_answer *answer)
{
    if (answer->has_lots && answer->lots != order->filled_lots) {
        question->state = QUESTION_LOTS;
        question->their_lots = answer->lots;
        question->may_be_working = !answer->is_over;
    } else if (question->command.kind == VENUE_CANCEL && is_about_command(question) && answer->is_resting) {
        question->type = 0;
        venue_tell(self, VENUE_CANCEL_REJECTED, order->terms.order_id);
    } else if (is_about_command(question)) {
        question->state = QUESTION_PENDING; /* It is kept for the sake of a reject, which names only a number. */
    } else if (answer->has_lots || question->state == QUESTION_UNCONFIRMED || question->state == QUESTION_DENIED) {
        question->type = 0;
    }
}

/* The exchange takes messages in turn, so it has passed the command by, and that must never be sent again. */
static void pass_command(venue_machine *self, const venue_question *question)
{
    if (question->seq == 0 || venue_is_plugin(self))
        return;
    self->state.arrived_seq = MAX(self->state.arrived_seq, question->seq);
    venue_pass_in_flight(self, venue_find_seq(self, question->seq + 1));
}

/* Those that were asked last are at the back. */
static venue_question *find_asked(const venue_machine *self, uint64_t id, uint32_t within)
{
    uint32_t count = self->rings[RING_QUESTIONS].count;
    venue_question *answered = NULL;
    for (uint32_t i = count; i-- > 0 && count - i <= within;) {
        venue_question *question = question_at(self, i);
        if (!question->type || !question->rounds ||
            id != (venue_is_plugin(self) ? command_id(&question->command) : question->command.order_id))
            continue;
        if (question->state == QUESTION_UNANSWERED || question->state == QUESTION_UNCONFIRMED)
            return question;
        answered = answered ? answered : question;
    }
    return answered;
}

void questions_take_answer(venue_machine *self, const venue_answer *answer)
{
    order_standing order;
    venue_question *question = find_asked(self, answer->id, answer->may_be_unasked ? ROUND_QUESTIONS_MAX : UINT32_MAX);
    if (!question) {
        if (!answer->has_lots || !asks_questions(self) || !look_up(self, answer->id, &order))
            return;
        if (!answer->is_known && !is_patient(self))
            questions_add_order(self, answer->id);
        else if (answer->lots > order.filled_lots)
            await_fills(self, &order, answer->lots, !answer->is_over);
        return;
    }
    pass_command(self, question);
    if (!look_up(self, question->command.order_id, &order))
        question->type = 0;
    else if (answer->is_known)
        take_standing(self, question, &order, answer);
    else
        take_denial(self, question, &order);
    ring_drop(&self->rings[RING_QUESTIONS], 0);
}

/* The oldest command in flight that is no question yet, or NULL. */
static const venue_output *first_unquestioned(const venue_machine *self)
{
    const command_ring *in_flight = &self->rings[RING_IN_FLIGHT];
    uint32_t seq = self->watch.questioned_seq;
    if (in_flight->count == 0 || ring_at(in_flight, in_flight->count - 1)->stamp.seq <= seq)
        return NULL;
    return ring_at(in_flight, venue_find_seq(self, seq + 1));
}

int64_t questions_due_ns(const venue_machine *self)
{
    const venue_output *sent = first_unquestioned(self);
    int64_t due_ns = self->rings[RING_QUESTIONS].count ? question_at(self, 0)->due_ns : INT64_MAX;
    if (sent && later_ns(sent->stamp.time_ns) < due_ns && asks_questions(self) && !is_patient(self))
        due_ns = later_ns(sent->stamp.time_ns);
    return due_ns != INT64_MAX && venue_is_caught_up(self) ? MAX(due_ns, self->watch.round_ns) : INT64_MAX;
}

static void question_aged(venue_machine *self)
{
    const command_ring *in_flight = &self->rings[RING_IN_FLIGHT];
    for (uint32_t i = venue_find_seq(self, self->watch.questioned_seq + 1); i < in_flight->count; i++) {
        const venue_output *sent = ring_at(in_flight, i);
        if (later_ns(sent->stamp.time_ns) > self->now.wall_ns)
            break;
        questions_add_unanswered(self, sent);
        self->watch.questioned_seq = sent->stamp.seq;
    }
}

/* Returns whether it was sent. */
static bool come_round(venue_machine *self, venue_question *question)
{
    if ((is_about_command(question) || question->state == QUESTION_OWED) && is_patient(self))
        return false;
    if (question->state == QUESTION_OWED)
        question->state = QUESTION_LOTS;
    if (++question->rounds > EAGER_ROUNDS && question->rounds % QUIET_ROUNDS != 0)
        return false;
    venue_ask(self, &question->command, self->now);
    venue_count_pace(self);
    return true;
}

/* Questions take at most half of a pace, and leave orders the rest. */
void questions_advance(venue_machine *self)
{
    command_ring *ring = &self->rings[RING_QUESTIONS];
    uint32_t pace = self->settings.pace_per_s, left = MIN(pace ? (pace + 1) / 2 : UINT32_MAX, ROUND_QUESTIONS_MAX);
    int64_t now_ns = self->now.wall_ns;
    if (!asks_questions(self)) {
        ring_drop(ring, ring->count);
        return;
    }
    if (!is_patient(self))
        question_aged(self);
    self->watch.round_ns = clock_shifted(now_ns, pace ? NS_PER_S : ROUND_GAP_NS);
    for (uint32_t looks = MIN(ring->count, ROUND_LOOKS_MAX); looks > 0 && left > 0 && ring->count > 0; looks--) {
        venue_question question = *question_at(self, 0);
        order_standing order;
        bool stays = is_open(self, &question, &order);
        if (question.due_ns > now_ns || (stays && self->now.trading_ns < venue_pace_free_ns(self)))
            break;
        ring_drop(ring, 1);
        if (!stays)
            continue;
        left -= come_round(self, &question);
        question.due_ns = later_ns(now_ns);
        add(self, question);
    }
}

bool venue_take_lost_cancels(venue_machine *self)
{
    bool were_lost = self->watch.lost_cancels;
    self->watch.lost_cancels = false;
    return were_lost;
}

bool venue_take_all_in_doubt(venue_machine *self)
{
    if (!self->watch.all_in_doubt || !venue_is_caught_up(self))
        return false;
    self->watch.all_in_doubt = false;
    for (uint32_t i = 0; i < self->rings[RING_QUESTIONS].count; i++)
        if (question_at(self, i)->seq == 0 || !is_about_command(question_at(self, i)))
            question_at(self, i)->type = 0;
    ring_drop(&self->rings[RING_QUESTIONS], 0);
    arms_question(self);
    return true;
}

void venue_doubt_order(venue_machine *self, uint64_t order_id, venue_clocks now)
{
    self->now = now;
    if (asks_questions(self) && !is_patient(self))
        questions_add_order(self, order_id);
}

void venue_doubt_all(venue_machine *self)
{
    self->watch.all_in_doubt = asks_questions(self);
}

uint64_t venue_first_pending(const venue_machine *self)
{
    for (ring_name name = RING_IN_FLIGHT; name <= RING_ORDERS; name++)
        for (uint32_t i = 0; i < self->rings[name].count; i++)
            if (ring_at(&self->rings[name], i)->stamp.type == FIX_NEW_ORDER)
                return ring_at(&self->rings[name], i)->command.order_id;
    return UINT64_MAX;
}

static doubt_kind doubt_of(const venue_question *question)
{
    switch (question->state) {
    case QUESTION_UNANSWERED:
        return question->rounds > 1 ? DOUBT_SILENCE : DOUBT_NONE;
    case QUESTION_UNCONFIRMED:
        return question->rounds > 1 ? DOUBT_SILENCE : DOUBT_ASKING;
    case QUESTION_DENIED:
        return DOUBT_DENIED;
    case QUESTION_LOTS:
        return DOUBT_LOTS;
    default:
        return DOUBT_NONE;
    }
}

bool venue_next_doubt(const venue_machine *self, uint32_t *cursor, venue_doubt *out)
{
    while (*cursor < self->rings[RING_QUESTIONS].count) {
        const venue_question *question = question_at(self, (*cursor)++);
        out->kind = doubt_of(question);
        out->their_lots = question->their_lots;
        out->may_be_working = question->may_be_working;
        if (out->kind != DOUBT_NONE && is_open(self, question, &out->order))
            return true;
    }
    return false;
}

void venue_drop_doubts(venue_machine *self)
{
    command_ring *in_flight = &self->rings[RING_IN_FLIGHT];
    for (uint32_t i = 0; i < self->rings[RING_QUESTIONS].count; i++) {
        venue_question *question = question_at(self, i);
        if (question->type == 0 || doubt_of(question) <= DOUBT_ASKING)
            continue;
        question->type = 0;
        /* An order that is released must not go out with a resend. */
        uint32_t at = venue_find_seq(self, question->seq);
        if (question->seq && at < in_flight->count && ring_at(in_flight, at)->stamp.seq == question->seq)
            ring_at(in_flight, at)->stamp.type = 0;
    }
    ring_drop(in_flight, 0);
    ring_drop(&self->rings[RING_QUESTIONS], 0);
}

/* The orders end with the day, and what was in doubt about them must not end unseen. */
void questions_end_day(venue_machine *self)
{
    venue_doubt doubt;
    uint32_t cursor = 0;
    if (venue_next_doubt(self, &cursor, &doubt))
        venue_raise_doubt(self, "the day ended with orders in doubt, such as %s in %.16s",
                          order_name_of(&doubt.order.terms, 0).text, doubt.order.terms.symbol);
    ring_drop(&self->rings[RING_QUESTIONS], self->rings[RING_QUESTIONS].count);
}
