/*
 * The trigger's slots, as the log knows them. A grant goes to one connection, once. Its order stays frozen until that
 * gateway says that it has taken the grant back, or else until the exchange says whether it has the order.
 */
#include "trade/schema/rules.h"
#include "trade/state/venue/machine.h"

static void tell_trigger(venue_machine *self, uint8_t type, const armed_slot *slot, const tw_condition *when)
{
    venue_output output = {.stamp = {.seq = self->session.state.next_out, .type = type}, .command = {0}};
    if (type == ARMED_LOAD)
        output.command = slot->order;
    else
        output.grant =
            (armed_grant){.slot = (uint32_t)(slot - self->slots), .when = when ? *when : (tw_condition){.price = 0}};
    self->hooks.output(self->hooks.context, &output);
}

static int find_index(const venue_machine *self, uint64_t order_id)
{
    FOR_EACH_BIT (index, self->arms.used)
        if (self->slots[index].order.order_id == order_id)
            return (int)index;
    return -1;
}

static armed_slot *find(venue_machine *self, uint64_t order_id)
{
    int index = find_index(self, order_id);
    return index < 0 ? NULL : &self->slots[index];
}

bool arms_hold(const venue_machine *self, uint64_t order_id)
{
    return find_index(self, order_id) >= 0;
}

static bool is_live(const armed_slot *slot)
{
    return slot->state <= SLOT_REVOKING;
}

static void move(venue_machine *self, armed_slot *slot, slot_state state)
{
    self->arms.live -= is_live(slot) && state > SLOT_REVOKING;
    slot->state = state;
}

static void release(venue_machine *self, const armed_slot *slot)
{
    self->arms.live -= is_live(slot);
    self->arms.used &= ~slot_bit((uint64_t)(slot - self->slots));
}

unsigned venue_find_grant_bar(const venue_machine *self, venue_clocks now, int64_t *wanted, int64_t *allowed)
{
    uint32_t pace = self->settings.pace_per_s;
    if (venue_is_plugin(self) || !venue_is_caught_up(self))
        return RULE_NO_TRIGGER;
    if (self->arms.used == UINT64_MAX) {
        *wanted = ARMED_SLOTS + 1;
        *allowed = ARMED_SLOTS;
        return RULE_SLOTS;
    }
    /* One place is always left, or no cancel could leave. */
    if (!pace || (self->arms.live + 1 < pace && now.trading_ns >= venue_pace_free_ns(self)))
        return RULE_NONE;
    *wanted = self->arms.live + 1;
    *allowed = self->arms.live;
    return RULE_PACE;
}

void venue_grant(venue_machine *self, const venue_command *order, const tw_condition *when)
{
    int index = __builtin_ctzll(~self->arms.used);
    armed_slot *slot = &self->slots[index];
    *slot = (armed_slot){.order = *order, .expires_ns = when->expires_ns, .state = SLOT_GRANTED};
    self->arms.expires_ns = self->arms.live ? MIN(self->arms.expires_ns, when->expires_ns) : when->expires_ns;
    self->arms.used |= slot_bit((uint64_t)index);
    self->arms.live++;
    self->arms.granted++;
    tell_trigger(self, ARMED_LOAD, slot, NULL);
    tell_trigger(self, ARMED_GRANT, slot, when);
}

/* Whatever takes a grant away also stops the order that was to replace it. */
static void revoke_slot(venue_machine *self, armed_slot *slot, unsigned reason)
{
    slot->next.is_forestalled = true;
    if (slot->state != SLOT_GRANTED)
        return;
    slot->state = SLOT_REVOKING;
    slot->reason = reason;
    tell_trigger(self, ARMED_REVOKE, slot, NULL);
}

bool venue_revoke(venue_machine *self, uint64_t order_id, const armed_successor *next)
{
    armed_slot *slot = find(self, order_id);
    if (!slot || slot->state != SLOT_GRANTED)
        return false;
    revoke_slot(self, slot, TW_REASON_NONE);
    if (next)
        slot->next = *next;
    return true;
}

const tagged_order *venue_forestall(venue_machine *self, uint32_t account, uint64_t request)
{
    FOR_EACH_BIT (index, self->arms.used) {
        armed_successor *next = &self->slots[index].next;
        if (request && next->request == request && next->account == account) {
            next->is_forestalled = true;
            return &next->order.terms;
        }
    }
    return NULL;
}

bool arms_keep_cancel(venue_machine *self, const venue_command *cancel)
{
    armed_slot *slot = find(self, cancel->order_id);
    if (!slot || slot->state >= SLOT_FIRED)
        return false;
    revoke_slot(self, slot, TW_REASON_NONE);
    slot->cancel_id = cancel->cancel_id;
    slot->cancel_request = cancel->request;
    return true;
}

void venue_review_grants(venue_machine *self, unsigned reason)
{
    FOR_EACH_BIT (index, self->arms.used) {
        armed_slot *slot = &self->slots[index];
        unsigned bar = reason ? reason : self->hooks.books->bar(self->hooks.context, slot->order.order_id);
        if (bar)
            revoke_slot(self, slot, bar);
    }
}

static void refuse_successor(venue_machine *self, armed_slot *slot)
{
    armed_successor next = slot->next;
    slot->next.request = 0;
    if (next.request)
        self->hooks.books->succeed(self->hooks.context, &next, false);
}

static void send_kept_cancel(venue_machine *self, armed_slot *slot)
{
    venue_command cancel = slot->order;
    cancel.kind = VENUE_CANCEL;
    cancel.cancel_id = slot->cancel_id;
    cancel.request = slot->cancel_request;
    slot->cancel_id = 0;
    if (cancel.cancel_id)
        venue_queue_cancel(self, &cancel);
}

static void book_firing(venue_machine *self, armed_slot *slot)
{
    move(self, slot, SLOT_FIRED);
    self->arms.fired++;
    self->state.sent++;
    venue_count_pace(self);
    if (!self->hooks.books->fire(self->hooks.context, slot->order.order_id))
        venue_raise_doubt(self, "%s fired as the books ended it", order_name_of(&slot->order, 0).text);
    refuse_successor(self, slot);
    send_kept_cancel(self, slot);
}

static void book_lapse(venue_machine *self, const armed_slot *slot)
{
    armed_slot ended = *slot;
    bool was_asked_for = slot->state == SLOT_REVOKING;
    release(self, slot);
    self->hooks.books->lapse(self->hooks.context, ended.order.order_id, was_asked_for ? ended.reason : TW_REASON_VENUE);
    if (ended.next.request)
        self->hooks.books->succeed(self->hooks.context, &ended.next, !ended.next.is_forestalled);
}

/* The firing took `seq`, and the gateway has sent all that the log numbered from there on with the next number up. */
static void renumber(venue_machine *self, uint32_t seq)
{
    uint32_t *numbers[] = {&self->session.state.next_out, &self->state.resent_seq, &self->watch.questioned_seq};
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        *numbers[i] += *numbers[i] >= seq;
    const command_ring *in_flight = &self->rings[RING_IN_FLIGHT];
    for (uint32_t i = in_flight->count; i-- > 0 && ring_at(in_flight, i)->stamp.seq >= seq;)
        ring_at(in_flight, i)->stamp.seq++;
    for (uint32_t i = 0; i < self->rings[RING_QUESTIONS].count; i++)
        question_at(self, i)->seq += question_at(self, i)->seq >= seq;
    /* Its answer will bear the old number. */
    if (self->state.probe_seq >= seq)
        self->state.probe_seq = 0;
}

void venue_take_armed_news(venue_machine *self, const armed_news *news, venue_clocks now)
{
    armed_slot *slot = find(self, news->order_id);
    self->now = now;
    if (!slot || !is_live(slot))
        return;
    if (news->seq) {
        renumber(self, news->seq);
        tell_trigger(self, ARMED_COUNTED, slot, NULL);
        self->arms.cycles_max = MAX(self->arms.cycles_max, news->cycles);
        questions_add_fired(self, &slot->order, news->seq);
        book_firing(self, slot);
    } else {
        book_lapse(self, slot);
    }
    venue_advance(self, now);
}

void arms_hear(venue_machine *self, uint64_t order_id, bool is_known)
{
    armed_slot *slot = find(self, order_id);
    if (!slot || is_live(slot))
        return;
    if (slot->state == SLOT_UNKNOWN && !is_known) {
        book_lapse(self, slot);
        return;
    }
    if (slot->state == SLOT_UNKNOWN)
        book_firing(self, slot);
    self->state.sent -= !is_known;
    release(self, slot);
}

void arms_advance(venue_machine *self)
{
    self->arms.expires_ns = INT64_MAX;
    FOR_EACH_BIT (index, self->arms.used) {
        armed_slot *slot = &self->slots[index];
        order_standing order;
        bool has_ended = !self->hooks.books->look_up(self->hooks.context, slot->order.order_id, &order);
        if (has_ended && !is_live(slot)) {
            if (slot->state == SLOT_UNKNOWN)
                venue_raise_doubt(self, "the books ended %s, which may have fired",
                                  order_name_of(&slot->order, 0).text);
            send_kept_cancel(self, slot);
            release(self, slot);
        } else if (slot->state == SLOT_GRANTED && (has_ended || self->now.trading_ns >= slot->expires_ns)) {
            revoke_slot(self, slot, TW_REASON_EXPIRED);
        } else if (slot->state == SLOT_GRANTED) {
            self->arms.expires_ns = MIN(self->arms.expires_ns, slot->expires_ns);
        }
    }
}

/*
 * Each grant may have taken a number that the log never heard of, so the next Logon leaps over as many. What is in
 * flight left with its logged number or a higher one. It can still be sent again if the exchange asks for that number,
 * but a Reject no longer says which message it means, and a resend may begin just after one that was lost. That one is
 * asked about, unless it cancels an order that a settlement has taken out of the books. Such a cancel goes anew.
 */
static void allow_for_unheard_firings(venue_machine *self)
{
    self->session.state.next_out += self->arms.live;
    command_ring *in_flight = &self->rings[RING_IN_FLIGHT];
    for (uint32_t i = 0; i < in_flight->count; i++) {
        venue_output *sent = ring_at(in_flight, i);
        order_standing order;
        sent->stamp.poss_dup = true;
        if (sent->stamp.type == FIX_CANCEL &&
            !self->hooks.books->look_up(self->hooks.context, sent->command.order_id, &order)) {
            sent->stamp.type = 0;
            venue_queue_cancel(self, &sent->command);
        }
    }
    ring_drop(in_flight, 0);
    for (uint32_t i = 0; i < self->rings[RING_QUESTIONS].count; i++)
        question_at(self, i)->poss_dup = true;
}

void arms_lose_connection(venue_machine *self)
{
    if (self->arms.live)
        allow_for_unheard_firings(self);
    FOR_EACH_BIT (index, self->arms.used) {
        armed_slot *slot = &self->slots[index];
        if (slot->state == SLOT_UNKNOWN || slot->state == SLOT_LOST)
            continue;
        move(self, slot, is_live(slot) ? SLOT_UNKNOWN : SLOT_LOST);
        refuse_successor(self, slot);
        questions_add_unconfirmed(self, &slot->order);
    }
}

void arms_question(venue_machine *self)
{
    FOR_EACH_BIT (index, self->arms.used)
        if (!is_live(&self->slots[index]))
            questions_add_unconfirmed(self, &self->slots[index].order);
}

venue_arms venue_count_arms(const venue_machine *self)
{
    const armed_totals *totals = &self->arms;
    venue_arms arms = {totals->live, 0, totals->granted, totals->fired, totals->cycles_max};
    FOR_EACH_BIT (index, self->arms.used)
        arms.in_doubt += self->slots[index].state != SLOT_GRANTED && self->slots[index].state != SLOT_FIRED;
    return arms;
}
