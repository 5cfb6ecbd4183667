#include "hardware/frames.h"

struct sockaddr_in test_group(void)
{
    return (struct sockaddr_in){.sin_port = htons(7001), .sin_addr = {htonl(0xef010203)}};
}

static void draw_symbol(random_source *random, char out[TW_SYMBOL_SIZE])
{
    static const char symbols[][TW_SYMBOL_SIZE] = {"ru1901",     "ru1905",     "i1901",
                                                   "SR901C5000", "SR901C5100", "SP a1901&a1905x"};
    memcpy(out, symbols[random_below(random, COUNT_OF(symbols))], TW_SYMBOL_SIZE);
}

static int64_t draw_price(random_source *random)
{
    static const int64_t middles[] = {122500000, 122500000, 122500000, 4, INT64_C(1) << 32, INT64_C(999999999990)};
    return middles[random_below(random, COUNT_OF(middles))] + (int64_t)random_below(random, 7) - 3;
}

static int64_t draw_quote(random_source *random)
{
    static const int64_t absent[] = {0, TW_NO_PRICE, INT64_MAX, -5, INT64_C(1) << 40, (INT64_C(1) << 40) + 4};
    return random_percent(random, 10) ? absent[random_below(random, COUNT_OF(absent))] : draw_price(random);
}

static int32_t draw_lots(random_source *random)
{
    static const int32_t odd[] = {-1, INT32_MIN, 65534, 65535, 65536, 65537, INT32_MAX};
    return random_percent(random, 15) ? odd[random_below(random, COUNT_OF(odd))] : (int32_t)random_below(random, 6);
}

static int64_t draw_time(random_source *random)
{
    return TICKS_BEGIN_NS + (int64_t)random_below(random, 8 * NS_PER_MS);
}

tw_tick draw_tick(random_source *random)
{
    tw_tick tick;
    for (size_t at = 0; at < sizeof tick; at += sizeof(uint64_t))
        memcpy((char *)&tick + at, &(uint64_t){random_next(random)}, sizeof(uint64_t));
    draw_symbol(random, tick.symbol);
    tick.time_ns = random_percent(random, 2) ? tick.time_ns : draw_time(random);
    tick.flags &= random_percent(random, 10) ? UINT32_MAX : ~(uint32_t)TW_TICK_STALE;
    tick.last = draw_quote(random);
    tick.bid = draw_quote(random);
    tick.ask = draw_quote(random);
    tick.bid_lots = draw_lots(random);
    tick.ask_lots = draw_lots(random);
    return tick;
}

tw_condition draw_condition(random_source *random)
{
    tw_condition when = {.price = draw_price(random)};
    draw_symbol(random, when.symbol);
    when.expires_ns = random_percent(random, 50) ? TW_NEVER : draw_time(random);
    when.least_lots = random_percent(random, 30) ? ARMED_LEAST_LOTS_MAX : (int32_t)random_below(random, 6);
    when.watched = (uint8_t)(TW_LAST + random_below(random, 3));
    when.comparison = (uint8_t)(TW_AT_MOST + random_below(random, 2));
    return when;
}

/* Of every length, so that each field falls at every place in a word. */
venue_command draw_order(random_source *random)
{
    venue_command order = {.order_id = random_next(random), .kind = VENUE_NEW};
    order.request = random_next(random) >> random_below(random, 64);
    order.price = draw_price(random);
    order.lots = 1 + (int32_t)random_below(random, 200);
    order.side = (uint8_t)(TW_BUY + random_below(random, 2));
    order.offset = (uint8_t)(TW_OPEN + random_below(random, 4));
    order.flags = (uint8_t)random_below(random, 3);
    draw_symbol(random, order.symbol);
    memset(order.account, 'A', 1 + random_below(random, sizeof order.account - 1));
    return order;
}

static void mend_checksums(test_frame *frame)
{
    udp_frame *head = &frame->datagram.head;
    head->ip.checksum = head->checksum = 0;
    head->ip.checksum = checksum_of(&head->ip, sizeof head->ip, 0);
    head->checksum = transport_checksum(&head->ip, frame->bytes + TRANSPORT_AT, sizeof frame->datagram - TRANSPORT_AT);
}

static void flip_bit(test_frame *frame, size_t within, random_source *random)
{
    size_t bit = random_below(random, 8 * within);
    frame->bytes[bit / 8] ^= (uint8_t)(1 << bit % 8);
}

void make_frame(test_frame *out, const tw_tick *tick, frame_flaw flaw, random_source *random)
{
    struct sockaddr_in group = test_group();
    *out = (test_frame){.size = sizeof out->datagram, .short_word = SIZE_MAX, .is_damaged = flaw == FLAW_FCS};
    tick_datagram_make(&out->datagram, &group, tick);
    out->datagram.head.ip.from = (uint32_t)random_next(random);
    out->datagram.head.ip.id = (uint16_t)random_next(random);
    if (flaw == FLAW_HEADER)
        flip_bit(out, sizeof(udp_frame), random);
    mend_checksums(out);
    if (flaw == FLAW_NO_CHECKSUM)
        out->datagram.head.checksum = 0;
    else if (flaw == FLAW_BIT)
        flip_bit(out, out->size, random);
    else if (flaw == FLAW_SHORT)
        out->size = 1 + random_below(random, out->size - 1);
    else if (flaw == FLAW_LONG)
        out->size += 1 + random_below(random, TEST_FRAME_MAX - out->size);
    else if (flaw == FLAW_HOLE)
        out->short_word = random_below(random, out->size / 8);
}

bool frame_is_good(const test_frame *frame)
{
    const udp_frame *head = &frame->datagram.head;
    struct sockaddr_in group = test_group();
    size_t size = sizeof frame->datagram - TRANSPORT_AT;
    return !frame->is_damaged && frame->short_word == SIZE_MAX && frame->size == sizeof frame->datagram &&
           flow_of_frame(head, frame->size) == flow_of(IPPROTO_UDP, group.sin_addr.s_addr, group.sin_port) &&
           ntohs(head->ip.size) == size + sizeof head->ip && ntohs(head->size) == size &&
           checksum_of(&head->ip, sizeof head->ip, 0) == 0 &&
           (!head->checksum || transport_checksum(&head->ip, frame->bytes + TRANSPORT_AT, size) == 0);
}
