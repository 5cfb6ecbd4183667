#include "trade/roles/gateway/trigger/registers.h"

#include <stdio.h>

#include "trade/market/calendar.h"

enum { SLOTS_AT = 1 << 14, SLOT_WORDS = 256 };
enum {
    SLOT_SYMBOL,
    SLOT_PRICE = 4,
    SLOT_RULE,
    SLOT_EXPIRY,
    SLOT_EXPIRY_HIGH,
    SLOT_SUMS,
    SLOT_SIZE,
    SLOT_GRANT,
    SLOT_FRAME = 128
};
/* The highest digit of each, among those that a marker can stand for. */
enum { MARKER = 0x80, DIGIT_TIME = 16, DIGIT_NUMBER = 26, DIGIT_CHECKSUM = 29 };

static void put(const card_bus *bus, unsigned address, uint32_t value)
{
    bus->write(bus->context, address, value);
}

/* `data` has room up to a whole word. */
static void put_bytes(const card_bus *bus, unsigned address, const void *data, size_t size)
{
    for (size_t at = 0; at < size; at += sizeof(uint32_t)) {
        uint32_t word;
        memcpy(&word, (const char *)data + at, sizeof word);
        put(bus, address++, word);
    }
}

static unsigned slot_register(uint64_t slot, unsigned offset)
{
    return SLOTS_AT + (unsigned)slot * SLOT_WORDS + offset;
}

/* Four bits for each digit of the text, whose other characters are passed over. */
static uint32_t decimal_of(const char *text, size_t size)
{
    uint32_t digits = 0;
    for (const char *at = text; at < text + size; at++)
        if (*at >= '0' && *at <= '9')
            digits = digits << 4 | (uint32_t)(*at - '0');
    return digits;
}

static int64_t value_of(uint32_t digits)
{
    return digits ? value_of(digits >> 4) * 10 + (digits & 15) : 0;
}

void card_listen(const card_bus *bus, const struct sockaddr_in *group)
{
    put(bus, REG_GROUP, group->sin_addr.s_addr);
    put(bus, REG_PORT, group->sin_port);
}

void card_set_clock(const card_bus *bus, int64_t wall_ns)
{
    char text[FIX_TIME_SIZE];
    fix_put_time(text, wall_ns);
    put(bus, REG_DATE, decimal_of(text, 8));
    put(bus, REG_MILLISECOND, decimal_of(text + 18, 3));
    put(bus, REG_SECOND, decimal_of(text + 9, 8));
}

/* Puts markers in place of a field's zeros. Returns whether it starts at an odd place, as it will in the frame. */
static uint32_t mark(uint8_t *message, size_t at, size_t size, unsigned digit)
{
    _Static_assert(sizeof(tcp_frame) % 2 == 0, "the message starts at an even place");
    for (uint8_t *each = message + at; each < message + at + size; each++)
        if (*each == '0')
            *each = (uint8_t)(MARKER | digit--);
    return at % 2;
}

static void load_frame(const card_bus *bus, uint64_t slot, const fix_prepared *order, const tcp_frame *head)
{
    uint8_t bytes[CARD_FRAME_MAX + sizeof(uint32_t)] = {0}, *message = bytes + sizeof *head;
    size_t size = sizeof *head + order->size;
    tcp_frame *frame = memcpy(bytes, head, sizeof *head);
    frame->seq = frame->ack = 0;
    frame->window = 0;
    memcpy(message, order->text, order->size);
    tcp_frame_finish(frame, order->size);
    uint32_t odd = mark(message, order->number_at, FIX_PREPARED_NUMBER_SIZE, DIGIT_NUMBER) |
                   mark(message, order->sending_time_at, FIX_TIME_SIZE, DIGIT_TIME) << 1 |
                   mark(message, order->transact_time_at, FIX_TIME_SIZE, DIGIT_TIME) << 2 |
                   mark(message, order->checksum_at, 3, DIGIT_CHECKSUM) << 3;
    put_bytes(bus, slot_register(slot, SLOT_FRAME), bytes, size);
    put(bus, slot_register(slot, SLOT_SUMS),
        odd << 24 | (uint32_t)order->sum << 16 | (uint16_t)~ntohs(frame->checksum));
    put(bus, slot_register(slot, SLOT_SIZE), (uint32_t)size);
}

void card_grant(const card_bus *bus, const trigger *slots, uint64_t slot, const tcp_frame *head)
{
    const trigger_condition *when = &slots->conditions[slot];
    load_frame(bus, slot, &slots->orders[slot], head);
    put_bytes(bus, slot_register(slot, SLOT_SYMBOL), when->symbol, sizeof when->symbol);
    put(bus, slot_register(slot, SLOT_PRICE), (uint32_t)when->threshold);
    put(bus, slot_register(slot, SLOT_RULE),
        (uint32_t)when->least_lots << 16 | (uint32_t)when->sizes_ask << 12 | (uint32_t)when->wants_below << 11 |
            1u << (8 + when->watched - TW_LAST) | (uint8_t)(when->threshold >> 32));
    put(bus, slot_register(slot, SLOT_EXPIRY), (uint32_t)when->expiry);
    put(bus, slot_register(slot, SLOT_EXPIRY_HIGH), (uint32_t)(when->expiry >> 32));
    put(bus, slot_register(slot, SLOT_GRANT), 1);
}

void card_revoke(const card_bus *bus, uint64_t slot)
{
    put(bus, slot_register(slot, SLOT_GRANT), 0);
}

void card_lend(const card_bus *bus, const tcp_frame *head, uint32_t number, unsigned orders)
{
    char text[FIX_PREPARED_NUMBER_SIZE + 1];
    snprintf(text, sizeof text, "%010u", number);
    put_bytes(bus, REG_HEAD, head, 2 * sizeof(uint64_t));
    put(bus, REG_ACK, ntohl(head->ack));
    put(bus, REG_WINDOW, ntohs(head->window));
    put(bus, REG_SEQ, ntohl(head->seq));
    put(bus, REG_NUMBER_HIGH, decimal_of(text, 2));
    put(bus, REG_NUMBER, decimal_of(text + 2, 8));
    put(bus, REG_CREDIT, MIN(orders, (unsigned)ARMED_SLOTS));
}

void card_hold(const card_bus *bus)
{
    put(bus, REG_CREDIT, 0);
    while (bus->read(bus->context, REG_STATUS) & STATUS_BUSY)
        continue;
}

bool card_next_firing(const card_bus *bus, int64_t day_ns, uint64_t *slot, int64_t *time_ns)
{
    uint32_t firing = bus->read(bus->context, REG_FIRING);
    if (firing >> 31 == 0)
        return false;
    uint32_t clock = bus->read(bus->context, REG_FIRING_SECOND);
    put(bus, REG_NEXT_FIRING, 1);
    *slot = firing >> 16 & (ARMED_SLOTS - 1);
    int64_t second = (value_of(clock >> 16) * 60 + value_of(clock >> 8 & 0xff)) * 60 + value_of(clock & 0xff);
    *time_ns = day_ns - day_ns % NS_PER_DAY + second * NS_PER_S + value_of(firing & 0xfff) * NS_PER_MS;
    return true;
}
