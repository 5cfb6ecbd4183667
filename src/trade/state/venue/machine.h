/* The inside of the venue machine, shared by its queues, its two protocols and its snapshots. */
#pragma once

#include "trade/fix/session.h"
#include "trade/state/venue/venue.h"

/*
 * A ring of commands. An entry whose stamp has type 0 was taken out of the middle, and is never at the front.
 * An empty ring starts again from its first slot, so a large one stays in the cache and mostly unmapped.
 */
typedef struct {
    venue_output *items;
    uint32_t capacity, head, count;
} command_ring;

typedef enum {
    RING_IN_FLIGHT, /* sent, and not known to have arrived; by sequence number */
    RING_ORDERS,    /* waiting, by id. In this ring and the next, stamp.time_ns counts arrivals. */
    RING_CANCELS,
    RING_ANSWERS, /* reports that venue_submit could not give; stamp.type is their kind */
    RING_COUNT,
} ring_name;

/* Snapshots store this struct as it is. */
typedef struct {
    uint64_t sent, received, arrivals;
    uint64_t position;    /* a plug-in's last report */
    uint32_t arrived_seq; /* the venue is known to have taken all up to here */
    uint32_t logon_seq;   /* what is below it went out on earlier connections */
    uint32_t resent_seq;  /* the highest number resent on this connection */
    uint32_t probe_seq;   /* the TestRequest that awaits an answer, or 0 */
    uint32_t pace_at;     /* the oldest of `pace_ns` */
    uint32_t reconciling; /* a plug-in is up, and has been asked about all that was in flight */
    uint32_t leap;        /* after a recovery: the numbers to skip before the next Logon, until one is accepted */
    uint32_t losses;      /* for venue_take_losses */
    int64_t wake_ns;
} venue_state;
ASSERT_SIZE(venue_state, 72);

struct venue_machine {
    venue_hooks hooks;
    command_ring rings[RING_COUNT];
    int64_t *pace_ns; /* for each of the last pace_per_s messages, when it stops counting */
    venue_state state;
    venue_settings settings;
    venue_clocks now;
    fix_session session; /* with a plug-in, only its phase and next_out are used */
};

static inline venue_output *ring_at(const command_ring *self, uint32_t index)
{
    uint32_t slot = self->head + index;
    return &self->items[slot < self->capacity ? slot : slot - self->capacity];
}

/* There must be room. */
static inline venue_output *ring_push(command_ring *self)
{
    return ring_at(self, self->count++);
}

/* Drops the first `count` entries, and the holes behind them. */
void ring_drop(command_ring *self, uint32_t count);

static inline uint64_t command_id(const venue_command *command)
{
    return command->kind == VENUE_CANCEL ? command->cancel_id : command->order_id;
}

void venue_alarm(venue_machine *self, const char *format, ...) PRINTF_LIKE(2, 3) __attribute__((cold));
void venue_tell(venue_machine *self, venue_report_kind kind, uint64_t order_id);
void venue_hang_up(venue_machine *self);
bool venue_is_too_old(const venue_machine *self, const venue_command *order);
void venue_count_pace(venue_machine *self);
/* The venue has the command with this id, and so all before it. */
void venue_note_arrival(venue_machine *self, uint64_t id);
/* Takes back an entry in flight that provably never arrived: an order expires, and a cancel waits for another turn. */
void venue_take_back(venue_machine *self, venue_output *entry, bool drop_cancel);

void venue_leap(venue_machine *self);

void venue_fix_init(venue_machine *self);
void venue_fix_probe(venue_machine *self);

void venue_plugin_connected(venue_machine *self);
void venue_plugin_receive(venue_machine *self, const void *data, size_t size);
