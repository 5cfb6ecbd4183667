/* A scratch copy of one account's positions, on which closes are tried out until its available funds reach 0. */
#pragma once

#include "trade/state/counter/orders.h"

typedef struct trial_position trial_position;

/* Lots that one offset closes. Only where the exchange splits today from yesterday does a side have two such legs. */
typedef struct {
    trial_position *position;
    int32_t closable;
    int32_t forced;  /* lots of working forced closes, which count as filled */
    int32_t closing; /* the plan's */
    uint8_t side, offset;
} trial_leg;

enum { LEG_ANY, LEG_TODAY, LEGS };

struct trial_position {
    const holding *held;
    product_margin *pool; /* NULL unless only the larger side is charged */
    trial_leg legs[SIDES][LEGS];
    int64_t prices[SIDES];        /* of the plan's closes */
    int64_t forced_values[SIDES]; /* the sum of price x lots */
    int64_t fee_prices[SIDES];    /* the highest of any close */
    bool is_marked_by_fills;

    /* After its closes. */
    int64_t margins[SIDES], open_profit, cash;
};

typedef struct {
    const core *counter;
    trial_position *positions;
    size_t count;
    int64_t cash, margin, open_profit, frozen; /* `cash` is the balance less the open profit */
} trial_account;

static inline int64_t trial_available(const trial_account *self)
{
    int64_t unspendable = self->counter->kept.settings.spend_open_profit ? 0 : MAX(self->open_profit, 0);
    return self->cash + self->open_profit - self->margin - self->frozen - unspendable;
}

/* Adds a position to the account's sums, or brings them up to date after a change to it. */
void trial_revalue(trial_account *self, trial_position *position);
/* Sets each leg's `closing`, in at most `most_legs` legs. Returns false if that bound stopped it. */
bool trial_choose_closes(trial_account *self, unsigned most_legs);
