/* Desks joined to the exchange simulator over loopback. */
#pragma once

#include "desk.h"

enum { FLOOR_DESKS_MAX = 64 };

typedef struct {
    exchange_simulator *exchange;
    char address[32];
    driver_options driver;
    size_t desk_count;
    desk desks[FLOOR_DESKS_MAX];
} trading_floor;

/* Lists ru1901 on SHFE and m1901 on DCE, each with a tick of 5, and returns once every desk is logged on. */
void floor_open(trading_floor *self, exchange_options options, const char *plugin);
void floor_close(trading_floor *self);

void floor_poll(trading_floor *self);
/* Waits until each side has taken all that the other has sent. */
void floor_deliver(trading_floor *self);
/* Delivers and releases until nothing is left. */
void floor_settle(trading_floor *self);
/* Prices are in yuan. The day's limits are 50 and 200. */
void floor_quote(trading_floor *self, const char *symbol, int64_t bid, int64_t ask, int32_t lots);
/* Ends the day, and checks every desk's book against the exchange's record. */
void floor_reconcile(trading_floor *self);

/* Seeded orders, cancels and quotes for the first desk, with faults from a second seed if that is not 0. */
void floor_trade(trading_floor *self, unsigned steps, uint64_t seed, uint64_t fault_seed);
