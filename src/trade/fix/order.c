/* The order encoder, which is on the order path, and the readers of what it writes. */
#include "trade/fix/order.h"

#include "trade/fix/lanes.h"

#define EACH_BYTE(value) (UINT64_C(0x0101010101010101) * (value))

/* Sixteen upper-case hexadecimal digits. */
static inline lanes hex_text(uint64_t value)
{
    lane_pairs bytes = lanes_widen(__builtin_bswap64(value));
    signed_lanes digits = (signed_lanes)(bytes >> 4 | (bytes & 15) << 8);
    return (lanes)(digits + '0' + ((digits > 9) & 7));
}

static inline fix_word partition_text(uint16_t partition)
{
    return (fix_word){(uint32_t)((lane_halves)hex_text((uint64_t)partition << 48))[0], 4};
}

/* The value of eight such digits. */
static inline uint32_t hex_value(uint64_t text)
{
    uint64_t digits = __builtin_bswap64(((text & EACH_BYTE(0x0f)) + (text >> 6 & EACH_BYTE(1)) * 9) & EACH_BYTE(0x0f));
    digits = (digits | digits >> 4) & UINT64_C(0x00ff00ff00ff00ff);
    digits = (digits | digits >> 8) & UINT64_C(0x0000ffff0000ffff);
    return (uint32_t)(digits | digits >> 16);
}

char *fix_put_client_id(char *at, uint16_t partition, uint64_t id)
{
    lanes text = hex_text(id);
    return fix_put_bytes(fix_put_word(at, partition_text(partition)), &text, sizeof text);
}

uint64_t fix_read_client_id(fix_text text, uint16_t partition)
{
    if (text.size != FIX_CLIENT_ID_SIZE)
        return 0;
    uint32_t prefix;
    memcpy(&prefix, text.data, sizeof prefix);
    lanes digits = lanes_load(text.data + sizeof prefix);
    uint64_t id = (uint64_t)hex_value(((lane_halves)digits)[0]) << 32 | hex_value(((lane_halves)digits)[1]);
    return prefix == partition_text(partition).text && lanes_find(digits ^ hex_text(id), 0) == 0xffff ? id : 0;
}

/* Adds up the bytes as it stores them, because reading them back would stall on the stores. */
typedef struct {
    char *at;
    lanes sum;
} pen;

#define ALWAYS_INLINE static inline __attribute__((always_inline))

/* The lanes after `size` are zero. */
ALWAYS_INLINE void pen_lanes(pen *self, lanes text, size_t size)
{
    memcpy(self->at, &text, sizeof text);
    self->at += size;
    self->sum += text;
}

ALWAYS_INLINE void pen_word(pen *self, fix_word word)
{
    self->at = fix_put_word(self->at, word);
    self->sum += lanes_of(word.text);
}

/* Up to eight characters. */
#define WORD(literal) word_of_literal((const char[9]){literal}, sizeof(literal) - 1)

ALWAYS_INLINE fix_word word_of_literal(const char text[8], size_t size)
{
    fix_word word = {.size = size};
    memcpy(&word.text, text, sizeof word.text);
    return word;
}

/* The word with one more character. */
ALWAYS_INLINE fix_word word_and(fix_word word, uint8_t character)
{
    return (fix_word){word.text | (uint64_t)character << 8 * word.size, word.size + 1};
}

/* Takes in what another function wrote, from the pen up to `end`. */
ALWAYS_INLINE void pen_skip_to(pen *self, char *end)
{
    self->sum += lanes_of(fix_checksum(self->at, (size_t)(end - self->at)));
    self->at = end;
}

ALWAYS_INLINE void pen_number(pen *self, uint64_t value)
{
    if (LIKELY(value < 100000000))
        pen_word(self, fix_word_of((uint32_t)value));
    else
        pen_skip_to(self, fix_put_number(self->at, value));
}

ALWAYS_INLINE void pen_price(pen *self, int64_t price)
{
    if (UNLIKELY((uint64_t)price >= 100000000 * TW_PRICE_SCALE)) {
        pen_skip_to(self, fix_put_price(self->at, price));
        return;
    }
    pen_word(self, fix_word_of((uint32_t)((uint64_t)price / TW_PRICE_SCALE)));
    if ((uint64_t)price % TW_PRICE_SCALE != 0)
        pen_word(self, fix_fraction_of((uint32_t)((uint64_t)price % TW_PRICE_SCALE)));
}

ALWAYS_INLINE void pen_client_id(pen *self, fix_word tag, uint16_t partition, uint64_t id)
{
    pen_word(self, (fix_word){tag.text | partition_text(partition).text << 8 * tag.size, tag.size + 4});
    pen_lanes(self, hex_text(id), LANES);
}

/* A text that fills or ends within 16 bytes. A delimiter becomes '?'. */
ALWAYS_INLINE void pen_name(pen *self, const char name[LANES])
{
    static const uint8_t keep_first[2 * LANES] = {255, 255, 255, 255, 255, 255, 255, 255,
                                                  255, 255, 255, 255, 255, 255, 255, 255};
    lanes text = lanes_load(name);
    size_t size = (size_t)__builtin_ctz(lanes_find(text, 0) | 1U << LANES);
    text ^= (lanes)(text == FIX_SOH) & (FIX_SOH ^ '?');
    pen_lanes(self, text & lanes_load(keep_first + LANES - size), size);
}

/* FIX 4.4 has no close-today and no hedge flag, so Text carries CTP's two codes for them. */
static const char offset_codes[8] = {
    [TW_OPEN] = '0', [TW_CLOSE] = '1', [TW_CLOSE_TODAY] = '3', [TW_CLOSE_YESTERDAY] = '4'};
enum { CODE_SPECULATION = '1', CODE_ARBITRAGE = '2', CODE_HEDGE = '3' };
enum { FOR_THE_DAY = '0', IMMEDIATE_OR_CANCEL = '3', FILL_OR_KILL = '4' };

/* Each by its two bits of the flags. */
static const uint8_t durations[] = {FOR_THE_DAY, IMMEDIATE_OR_CANCEL, FILL_OR_KILL, FILL_OR_KILL};
static const uint8_t purposes[] = {CODE_SPECULATION, CODE_HEDGE, CODE_ARBITRAGE, CODE_HEDGE};

ALWAYS_INLINE void pen_order_terms(pen *self, const venue_command *command)
{
    pen_word(self, WORD("\00140=2\00159"));
    pen_word(self, word_and(WORD("="), durations[command->flags / TW_FAK % 4]));
    pen_word(self, command->offset == TW_OPEN ? WORD("\00177=O") : WORD("\00177=C"));
    pen_word(self, word_and(word_and(WORD("\00158="), (uint8_t)offset_codes[command->offset % sizeof offset_codes]),
                            purposes[command->flags / TW_HEDGE % 4]));
    pen_word(self, WORD("\00144="));
    pen_price(self, command->price);
}

/* From the delimiter before ClOrdID to the tag of TransactTime. */
ALWAYS_INLINE void pen_body(pen *self, bool is_new, uint16_t partition, const venue_command *command)
{
    pen_client_id(self, WORD("\00111="), partition, is_new ? command->order_id : command->cancel_id);
    if (!is_new)
        pen_client_id(self, WORD("\00141="), partition, command->order_id);
    pen_word(self, WORD("\001526="));
    pen_number(self, command->request);
    if (LIKELY(command->account[0])) {
        pen_word(self, WORD("\0011="));
        pen_name(self, command->account);
    }
    pen_word(self, WORD("\00155="));
    pen_name(self, command->symbol);
    pen_word(self, command->side == TW_BUY ? WORD("\00154=1\00138") : WORD("\00154=2\00138"));
    uint32_t lots = (uint32_t)command->lots;
    pen_word(self, lots < 10 ? word_and(WORD("="), (uint8_t)('0' + lots)) : WORD("="));
    if (lots >= 10)
        pen_number(self, lots);
    if (is_new)
        pen_order_terms(self, command);
    pen_word(self, WORD("\00160="));
}

COLD static size_t write_again(fix_writer *writer, char *out, const fix_stamp *stamp, uint16_t partition,
                               const venue_command *command)
{
    pen line = {.at = fix_begin(writer, out, stamp) - 1};
    pen_body(&line, stamp->type == FIX_NEW_ORDER, partition, command);
    return fix_finish(writer, out, FIX_PUT_LITERAL(fix_put_time(line.at, stamp->first_time_ns), "\001"));
}

size_t fix_write_command(fix_writer *writer, char *out, const fix_stamp *stamp, uint16_t partition,
                         const venue_command *command)
{
    if (UNLIKELY(stamp->poss_dup))
        return write_again(writer, out, stamp, partition, command);
    pen line = {.at = fix_put_head(writer, out, stamp)};
    pen_word(&line, WORD("34="));
    pen_number(&line, stamp->seq);
    pen_body(&line, stamp->type == FIX_NEW_ORDER, partition, command);
    char *end = fix_put_bytes(line.at, fix_writer_time(writer), FIX_TIME_SIZE + 1), *body = out + writer->body_at;

    /* The shortest cancel has more than 100 bytes, and the longest order fewer than 1,000. */
    uint32_t length = fix_three_digits((uint32_t)(end - body));
    memcpy(body - sizeof length, &length, sizeof length);
    uint8_t checksum =
        (uint8_t)(lanes_sum(line.sum + lanes_of(length)) + writer->fixed_sum + stamp->type + 2 * writer->time_sum);
    return (size_t)(fix_put_word(end, (fix_word){WORD("10=").text | (uint64_t)fix_three_digits(checksum) << 24, 7}) -
                    out);
}

char *fix_add_terms(char *at, uint8_t offset, uint8_t flags, bool codes)
{
    char text[] = {offset_codes[offset % sizeof offset_codes], (char)purposes[flags / TW_HEDGE % 4], '\0'};
    at = fix_add_char(at, TAG_TIME_IN_FORCE, (char)durations[flags / TW_FAK % 4]);
    at = fix_add_char(at, TAG_POSITION_EFFECT, offset == TW_OPEN ? 'O' : 'C');
    return codes ? fix_add_string(at, TAG_TEXT, text) : at;
}

void fix_read_terms(const fix_message *message, uint8_t *side, uint8_t *offset, uint8_t *flags)
{
    char duration = fix_get_char(message, TAG_TIME_IN_FORCE);
    *side = fix_get_char(message, TAG_SIDE) == '1' ? TW_BUY : TW_SELL;
    *offset = fix_get_char(message, TAG_POSITION_EFFECT) == 'C' ? TW_CLOSE : TW_OPEN;
    *flags = duration == FILL_OR_KILL ? TW_FOK : duration == IMMEDIATE_OR_CANCEL ? TW_FAK : 0;
    fix_text codes = fix_get(message, TAG_TEXT);
    if (!codes.data || codes.size != 2)
        return;
    for (unsigned kind = TW_CLOSE_TODAY; kind <= TW_CLOSE_YESTERDAY; kind++)
        if (*offset == TW_CLOSE && codes.data[0] == offset_codes[kind])
            *offset = (uint8_t)kind;
    *flags |= codes.data[1] == CODE_HEDGE ? TW_HEDGE : codes.data[1] == CODE_ARBITRAGE ? TW_ARBITRAGE : 0;
}
