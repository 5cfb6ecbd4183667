/* An exchange on the real FIX session layer and a fake connection. It keeps its own record of what arrived. */
#pragma once

#include "sim/sim.h"
#include "trade/fix/order.h"
#include "trade/fix/session.h"
#include "trade/schema/partition_records.h"

enum { SIM_ACCOUNTS = 2, SIM_REQUESTS_MAX = 400, SIM_PRICE = 100, FIX_PIPE_BYTES = 1 << 19 };

typedef struct {
    size_t start, end;
    char data[FIX_PIPE_BYTES];
} fix_pipe;

typedef struct {
    fix_stamp stamp;
    uint64_t id, order_id; /* of the request that it answers, and of the order */
    char event;            /* an ExecType */
} fake_report;

typedef struct {
    uint64_t id; /* 0 if no such order arrived */
    enum { FAKE_RESTING = 1, FAKE_FILLED, FAKE_CANCELLED } state;
} fake_order;

typedef struct {
    sim *world;
    fix_session session;
    fix_writer writer, gateway_writer;
    bool hung_up;
    uint64_t received, report_count;
    fake_order orders[SIM_ACCOUNTS][SIM_REQUESTS_MAX + 1]; /* by request number */
    fake_report reports[SIM_ACCOUNTS * SIM_REQUESTS_MAX];
    fix_pipe up, down;
} fake_exchange;

/* `self` may hold anything. */
void fake_exchange_start(fake_exchange *self, sim *world, const venue_settings *settings);
/* A new connection; what was on its way is lost. */
void fake_exchange_connect(fake_exchange *self);
/* Encodes an output as the gateway does, and puts it on its way. */
void fake_exchange_write(fake_exchange *self, const venue_output *output);
/* Takes a few messages, and answers them. */
void fake_exchange_turn(fake_exchange *self);
/* The size of the first message in the pipe, or 0. */
size_t fix_pipe_peek(const fix_pipe *self);
