/*
 * One connection's armed orders: its slots, which of them a tick fires, and the session's numbers. It does no I/O.
 *
 * A firing takes the session's next number, which the log may have given to a message that is still on its way here.
 * So until the log says that it has counted the firing, all that it numbers from there on goes out one number up.
 */
#pragma once

#include "trade/fix/prepared.h"
#include "trade/schema/venue.h"

/* Hardware compares 40 bits of a price, and a time without its last 20, which are about a millisecond. */
enum { TRIGGER_PRICE_BITS = 40, TRIGGER_TIME_SHIFT = 20 };

typedef struct {
    char symbol[TW_SYMBOL_SIZE];
    uint64_t threshold; /* the price is to be below this, or else not below it */
    uint64_t expiry;
    uint16_t least_lots;
    uint8_t watched;
    bool wants_below, sizes_ask;
} trigger_condition;

typedef struct trigger {
    fix_writer *writer;
    uint16_t partition;
    uint32_t next_number;
    uint64_t live;             /* these three are sets of slots */
    uint64_t granted, revoked; /* and have yet to take effect */
    unsigned uncounted_count, news_first, news_count;
    trigger_condition conditions[ARMED_SLOTS];
    uint64_t order_ids[ARMED_SLOTS];
    uint32_t uncounted[ARMED_SLOTS]; /* the firings' numbers, oldest first */
    armed_news news[ARMED_SLOTS];    /* a ring. The log grants no slot again before it has heard. */
    venue_command loaded;
    fix_prepared orders[ARMED_SLOTS];
} trigger;

/* For each new connection. */
void trigger_start(trigger *self, fix_writer *writer, uint16_t partition);

/* Takes each of the log's outputs. Returns false if it is the trigger's own, and otherwise gives it as it must leave.
 */
bool trigger_take(trigger *self, const venue_output *output, venue_output *renumbered);
/* Lets the revocations take effect. */
void trigger_revoke(trigger *self);
/* And the grants too. No tick that came before them may be waiting. */
void trigger_settle(trigger *self);
void trigger_revoke_all(trigger *self);

/* The slots that the tick fires. */
uint64_t trigger_match(const trigger *self, const tw_tick *tick);

/* The bytes that the slot would send now. `out` has room for FIX_PREPARED_MAX. */
static inline size_t trigger_write(const trigger *self, uint64_t slot, int64_t wall_ns, char *out)
{
    return fix_complete(self->writer, &self->orders[slot], self->next_number, wall_ns, out);
}

/* Those bytes have left, or may have. */
void trigger_spend(trigger *self, uint64_t slot, unsigned cycles);

/* What the log has to hear next, or NULL. It is valid until the next call of any kind. */
const armed_news *trigger_next_news(trigger *self);
