#include "trade/roles/gateway/trigger/trigger.h"

void trigger_start(trigger *self, fix_writer *writer, uint16_t partition)
{
    memset(self, 0, offsetof(trigger, conditions));
    self->writer = writer;
    self->partition = partition;
}

static uint32_t renumber(const trigger *self, uint32_t number)
{
    for (unsigned i = 0; i < self->uncounted_count; i++)
        number += number >= self->uncounted[i];
    return number;
}

static void take_grant(trigger *self, uint64_t slot, const tw_condition *when)
{
    trigger_condition *condition = &self->conditions[slot];
    bool wants_below = when->comparison == TW_AT_MOST;
    *condition = (trigger_condition){.threshold = (uint64_t)when->price + wants_below,
                                     .expiry = (uint64_t)MAX(when->expires_ns, 0) >> TRIGGER_TIME_SHIFT,
                                     .least_lots = (uint16_t)when->least_lots,
                                     .watched = when->watched,
                                     .wants_below = wants_below,
                                     .sizes_ask = when->watched == TW_LAST ? self->loaded.side == TW_BUY
                                                                           : when->watched == TW_ASK};
    memcpy(condition->symbol, when->symbol, sizeof condition->symbol);
    self->order_ids[slot] = self->loaded.order_id;
    fix_prepare(self->writer, self->partition, &self->loaded, &self->orders[slot]);
    self->granted |= slot_bit(slot);
}

static void take_own(trigger *self, const venue_output *output)
{
    uint64_t slot = output->grant.slot % ARMED_SLOTS;
    if (output->stamp.type == ARMED_LOAD) {
        self->loaded = output->command;
    } else if (output->stamp.type == ARMED_GRANT) {
        self->next_number = renumber(self, output->stamp.seq);
        take_grant(self, slot, &output->grant.when);
    } else if (output->stamp.type == ARMED_REVOKE) {
        self->revoked |= slot_bit(slot) & (self->live | self->granted);
    } else if (self->uncounted_count > 0) {
        memmove(self->uncounted, self->uncounted + 1, --self->uncounted_count * sizeof *self->uncounted);
    }
}

bool trigger_take(trigger *self, const venue_output *output, venue_output *renumbered)
{
    uint8_t type = output->stamp.type;
    if (venue_output_is_for_trigger(output)) {
        take_own(self, output);
        return false;
    }
    *renumbered = *output;
    renumbered->stamp.seq = renumber(self, output->stamp.seq);
    if (type == FIX_SEQUENCE_RESET)
        renumbered->admin.number = renumber(self, output->admin.number);
    if (type == FIX_LOGON || type == FIX_LOGOUT || type == VENUE_HANG_UP)
        trigger_revoke_all(self);
    else if (!output->stamp.poss_dup && !is_rehearsal(venue_output_order(output)))
        self->next_number = renumbered->stamp.seq + 1;
    return true;
}

static void end_grant(trigger *self, uint64_t slot, uint32_t seq, unsigned cycles)
{
    self->live &= ~slot_bit(slot);
    self->granted &= ~slot_bit(slot);
    self->revoked &= ~slot_bit(slot);
    self->news[(self->news_first + self->news_count++) % ARMED_SLOTS] =
        (armed_news){self->order_ids[slot], seq, (uint16_t)slot, (uint16_t)cycles};
}

void trigger_revoke(trigger *self)
{
    FOR_EACH_BIT (slot, self->revoked)
        end_grant(self, slot, 0, 0);
}

void trigger_settle(trigger *self)
{
    trigger_revoke(self);
    self->live |= self->granted;
    self->granted = 0;
}

void trigger_revoke_all(trigger *self)
{
    self->revoked = self->live | self->granted;
    trigger_revoke(self);
}

static bool is_met(const trigger_condition *when, const tw_tick *tick)
{
    if (memcmp(when->symbol, tick->symbol, TW_SYMBOL_SIZE) != 0)
        return false;
    uint64_t price = (uint64_t)(when->watched == TW_ASK ? tick->ask : when->watched == TW_BID ? tick->bid : tick->last);
    return price != 0 && price >> TRIGGER_PRICE_BITS == 0 && (price < when->threshold) == when->wants_below &&
           MAX(when->sizes_ask ? tick->ask_lots : tick->bid_lots, 0) >= when->least_lots &&
           (uint64_t)tick->time_ns >> TRIGGER_TIME_SHIFT < when->expiry;
}

uint64_t trigger_match(const trigger *self, const tw_tick *tick)
{
    uint64_t met = 0;
    FOR_EACH_BIT (slot, tick->flags & TW_TICK_STALE ? 0 : self->live)
        met |= (uint64_t)is_met(&self->conditions[slot], tick) << slot;
    return met;
}

void trigger_spend(trigger *self, uint64_t slot, unsigned cycles)
{
    self->uncounted[self->uncounted_count++ % ARMED_SLOTS] = self->next_number;
    end_grant(self, slot, self->next_number++, cycles);
}

const armed_news *trigger_next_news(trigger *self)
{
    if (self->news_count == 0)
        return NULL;
    self->news_count--;
    return &self->news[self->news_first++ % ARMED_SLOTS];
}
