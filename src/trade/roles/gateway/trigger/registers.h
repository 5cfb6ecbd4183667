/* Software's side of the hardware trigger's registers. docs/hardware.md explains each. */
#pragma once

#include "net/stack/packet.h"
#include "trade/roles/gateway/trigger/trigger.h"

enum { CARD_VERSION = 0x54570001, CARD_FRAME_MAX = sizeof(tcp_frame) + FIX_PREPARED_MAX, CARD_DECIDING_WORD = 13 };

typedef enum {
    REG_VERSION,
    REG_GROUP,
    REG_PORT,
    REG_HEAD = 4,
    REG_SEQ = 8,
    REG_ACK,
    REG_WINDOW,
    REG_NUMBER_HIGH,
    REG_NUMBER,
    REG_CREDIT,
    REG_CYCLES_PER_MS,
    REG_DATE,
    REG_MILLISECOND,
    REG_SECOND,
    REG_NEXT_FIRING,
    REG_STATUS,
    REG_FIRING,
    REG_FIRING_SECOND,
} card_register;

enum { STATUS_BUSY = 1, STATUS_WAITING = 2 };

/* However the card is reached. */
typedef struct {
    void *context;
    void (*write)(void *context, unsigned address, uint32_t value);
    uint32_t (*read)(void *context, unsigned address);
} card_bus;

void card_listen(const card_bus *bus, const struct sockaddr_in *group);
void card_set_clock(const card_bus *bus, int64_t wall_ns);

/* `head` is a segment of the connection, of which only the addresses, the ports and the flags are used. */
void card_grant(const card_bus *bus, const trigger *slots, uint64_t slot, const tcp_frame *head);
/* It may have fired meanwhile, which the next card_next_firing shows. */
void card_revoke(const card_bus *bus, uint64_t slot);

/* Lets the card send up to `orders` segments, the first with the TCP numbers of `head` and this FIX number. */
void card_lend(const card_bus *bus, const tcp_frame *head, uint32_t number, unsigned orders);
/* Takes the connection back. Once it returns, the card sends nothing until the next card_lend. */
void card_hold(const card_bus *bus);

/* Takes the oldest firing, if there is one. `day_ns` is any time of the day that the card's clock is in. */
bool card_next_firing(const card_bus *bus, int64_t day_ns, uint64_t *slot, int64_t *time_ns);
