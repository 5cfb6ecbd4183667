/* The inside of a gateway. */
#pragma once

#include "trade/agent/agent.h"
#include "trade/agent/upstream.h"
#include "trade/roles/gateway/decoy.h"
#include "trade/roles/gateway/doorbell.h"
#include "trade/roles/gateway/driver.h"
#include "trade/wire/outbox.h"
#include "trade/wire/tick_reader.h"

enum { STAMPS_MAX = 64 };

typedef struct {
    venue_driver *driver;
    uint64_t generation; /* 0: no connection */
    uint64_t last_output;
    unsigned failures; /* in a row */
    bool has_ended, is_resumed;
    bool is_kernels, rings; /* its connection is a socket of the kernel's; and the doorbell has that socket */
    bool is_drained;        /* it has nothing to do until the doorbell rings */
    outbox inputs;
    venue_settings settings; /* that the driver was opened with */
    uint32_t rescues;
    venue_sync_frame sync; /* that the core waits to have answered, unless its number is 0 */
} gateway_venue;

typedef struct {
    agent agent;
    upstream core;
    trace_ring *trace;
    bool was_busy;
    int held_event; /* from upstream_poll */
    tw_msg held_message;
    uint32_t partition;
    unsigned unflushed;              /* a bit for each venue */
    unsigned expected, round, polls; /* the venue written to last, and the one whose turn it is to be read */
    bool has_sent;
    int64_t read_at_ns, eager_until_ns, decoy_at_ns;
    doorbell bell;
    decoy decoy;
    gateway_venue venues[EXCHANGE_COUNT];
    unsigned stamp_count;
    struct {
        uint64_t key, arrived;
    } stamps[STAMPS_MAX];
    bool has_triggers, lacks_ticks;
    bool is_stepped, is_live; /* a replay that takes turns; live ticks */
    unsigned armed_venues;    /* a bit for each */
    tick_reader ticks;
    int64_t told_of_age_ns;
    const gateway_section *role;
    tw_ctx *ctx;
    const cluster *cluster;
    struct net_stack *net;
    uint64_t sent_before, received, disconnects; /* sent_before counts the outputs of earlier connections */
    int64_t gives_way_ns;                        /* when it hangs up for want of a primary, or 0 */
} gateway;

/* triggers.c */
/* Once a driver has a trigger. */
void triggers_start(gateway *self) __attribute__((cold));
/* The next two only while `has_triggers`. The first returns whether it did anything. */
bool triggers_poll(gateway *self, const agent_turn *turn);
void triggers_prepare_wait(gateway *self, waiter *wait);
void triggers_revoke_all(gateway *self);
