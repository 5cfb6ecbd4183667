/* A stand-in for the core: a venue machine, with or without a driver, and a plain book of what it was told. */
#pragma once

#include "support/test.h"
#include "trade/roles/exchange/exchange.h"
#include "trade/roles/gateway/driver.h"

enum { DESK_IDS = 1 << 14, DESK_TRADES = 16 };

typedef struct {
    venue_command command;
    int32_t filled_lots, cancelled_at_lots;
    int64_t value;
    unsigned acks, cancels, rejects, cancel_rejects, expiries, trade_count;
    char trades[DESK_TRADES][TW_TRADE_ID_SIZE];
} desk_order;

typedef struct desk {
    venue_settings settings;
    venue_machine *machine;
    venue_driver *driver;
    void (*on_output)(struct desk *self, const venue_output *output); /* where there is no driver */
    venue_clocks now; /* with a driver, the wall clock is the real one */
    bool connected;
    bool mute; /* outputs are lost, as when the gateway has died */
    uint64_t next_id;
    unsigned alarms, senseless;
    char alarm[512];
    char story[256];    /* one letter for each of the first reports: ack, fill, cancelled, rejected, no, expired */
    desk_order *orders; /* by id */
} desk;

/* `options` is NULL for no driver. */
void desk_open(desk *self, const venue_settings *settings, const driver_options *options);
void desk_close(desk *self);
/* Replaces the machine by one loaded from its snapshot, and the driver, if there is one, by a new one. */
void desk_fail_over(desk *self, const driver_options *options);

/* Prices are in yuan. */
uint64_t desk_send(desk *self, const char *symbol, uint8_t side, int32_t lots, int64_t price, uint8_t flags);
void desk_cancel(desk *self, uint64_t order_id);

/* Moves what there is between driver and machine, and reconnects. */
void desk_poll(desk *self);
/* Cuts the connection, with whatever is on its way. */
void desk_cut(desk *self);
/* Fails the test if its current wait has lasted a minute. `*start_ns` begins as 0. */
void desk_be_patient(int64_t *start_ns);

bool desk_is_finished(const desk_order *order);
