/* A partition whose log is a list that a test can cut short, joined to the exchange simulator over loopback. */
#pragma once

#include "base/random.h"
#include "support/test.h"
#include "trade/roles/exchange/exchange.h"
#include "trade/roles/gateway/driver.h"
#include "trade/state/partition/partition.h"

enum { RIG_ACCOUNTS = 3, RIG_RECORDS_MAX = 1 << 16, RIG_VENUES = 2 };

typedef struct {
    uint64_t seed;
    unsigned disorder_percent, nonsense_percent;
    uint32_t pace_per_s, account_flags, max_orders;
    bool reset_daily;
} rig_options;

typedef struct {
    rig_options options;
    random_source random;
    partition_state *state;
    exchange_simulator *exchange;
    venue_settings settings[RIG_VENUES];
    venue_driver *drivers[RIG_VENUES];
    bool is_linked[RIG_VENUES];
    bool is_mute; /* outputs never reach the exchange */
    bool is_replaying;
    int64_t skew_ns; /* the log's clock runs ahead of the wall, so that no test waits for a timer */
    uint32_t epoch;
    size_t count, setup_count;
    unsigned rehearsals; /* Each order is rehearsed first. These got as far as a driver. */
    bus_record *records[RIG_RECORDS_MAX];
    uint64_t numbers[PRODUCER_ACCOUNTS + RIG_ACCOUNTS];
} rig;

/* Accounts A0 to A2 trade ru1901 on SHFE and m1901 on DCE. Both sessions are logged on. */
rig *rig_open(rig_options options);
void rig_close(rig *self);

int rig_submit(rig *self, unsigned producer, unsigned type, const void *data, size_t length);
/* Returns the request's number. The price is in yuan. */
uint64_t rig_order(rig *self, uint32_t account, const char *symbol, int side, int offset, int32_t lots, int64_t price);
void rig_quote(rig *self, const char *symbol, int64_t bid, int32_t lots);
/* Seeded orders, cancels, quotes and broken connections. Some messages are still on their way at the end. */
void rig_trade(rig *self, unsigned steps);

/* Connects what is down, and moves messages once. Returns whether anything happened. */
bool rig_poll(rig *self);
/* Until both sides are logged on and have had all that the other sent. */
void rig_settle(rig *self);
/* Keeps the first `count` records, and starts a recovered epoch on them. */
void rig_lose_power(rig *self, size_t count);
/* Runs until the recovery no longer waits for an exchange. */
const recovery_findings *rig_recover(rig *self);
/* Checks every order and position against the exchange's own record. */
void rig_reconcile(rig *self);

typedef struct {
    char *bytes;
    size_t size;
} rig_snapshot;

rig_snapshot rig_save(const partition_state *state);
int rig_load(partition_state *state, rig_snapshot snapshot);
/* A snapshot after `count` records, and the records after it, must give the running state byte for byte. */
void rig_check_replay(const rig *self, size_t count);
