/* A lone core's journal, written by seeded trading with no exchange: the venue's reports go straight into the log. */
#pragma once

#include "base/random.h"
#include "bus/bus.h"
#include "trade/state/partition/partition.h"

enum { MARKET_DAY = 20181012 };

typedef struct {
    void (*watch)(uint32_t account, const tw_report *report); /* or NULL */
    uint32_t accounts;                                        /* A0 and so on */
    bool corrects;                                            /* some trades are busted or corrected */

    bus *log;
    partition_state *state;
    random_source random;
    int64_t time_ns;
    uint64_t trades;
} market;

/* Set the first three members first. */
int market_open(market *self, const char *folder);
int market_close(market *self);
/* One order's whole life. Most are cancelled, some fill, and some are refused. */
int market_trade(market *self);
