/*
 * The hardware trigger under Verilator, on a connection past the kernel. Each tick is clocked into it as a frame, and
 * what it sends goes on the interface as it is. Its clock runs only during these calls.
 */
#pragma once

#include "trade/roles/gateway/trigger/pins.h"
#include "trade/roles/gateway/trigger/registers.h"

typedef struct simulated_card simulated_card;

/* Fails, and says what is missing, in a build without it. */
int simulated_card_load(const rtl_module **out);
int simulated_card_open(simulated_card **out);
/* NULL is ignored. */
void simulated_card_close(simulated_card *self);

/* For each new connection. */
void simulated_card_reset(simulated_card *self);
/*
 * Brings its slots up to date, gives it the tick unless that is NULL, and spends the slots that it fires.
 * With `may_send` false, or no room in TCP's window, those wait. An error has ended the connection.
 */
int simulated_card_run(simulated_card *self, trigger *slots, net_connection *wire, const tw_tick *tick, bool may_send);
/* Whether it has orders that wait. */
bool simulated_card_waits(const simulated_card *self);

/* The frame that a source would multicast. */
typedef struct __attribute__((packed)) {
    udp_frame head;
    tw_tick tick;
} tick_datagram;
ASSERT_SIZE(tick_datagram, 290); /* as tick_parser.sv has it */

void tick_datagram_make(tick_datagram *out, const struct sockaddr_in *group, const tw_tick *tick);
