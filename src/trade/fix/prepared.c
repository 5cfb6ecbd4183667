#include "trade/fix/prepared.h"

static const char blank_time[] = "00000000-00:00:00.000";

void fix_prepare(fix_writer *writer, uint16_t partition, const venue_command *order, fix_prepared *out)
{
    char text[FIX_WRITE_MAX];
    fix_stamp stamp = {.time_ns = writer->milli_ns, .seq = UINT32_MAX, .type = FIX_NEW_ORDER};
    size_t size = fix_write_command(writer, text, &stamp, partition, order), trailer_at = size - strlen("10=000|");
    *out = (fix_prepared){.size = (uint16_t)size,
                          .number_at = (uint16_t)(writer->head_size + strlen("34=")),
                          .sending_time_at = (uint16_t)(writer->head_size - FIX_TIME_SIZE - 1),
                          .transact_time_at = (uint16_t)(trailer_at - FIX_TIME_SIZE - 1),
                          .checksum_at = (uint16_t)(trailer_at + strlen("10="))};
    memset(text + out->number_at, '0', FIX_PREPARED_NUMBER_SIZE);
    memcpy(text + out->sending_time_at, blank_time, FIX_TIME_SIZE);
    memcpy(text + out->transact_time_at, blank_time, FIX_TIME_SIZE);
    memset(text + out->checksum_at, '0', 3);
    out->sum = fix_checksum(text, trailer_at);
    memcpy(out->text, text, size);
}

size_t fix_complete(fix_writer *writer, const fix_prepared *order, uint32_t seq, int64_t time_ns, char *out)
{
    enum { BLANK_TIME_SUM = 17 * '0' + '-' + 2 * ':' + '.' + FIX_SOH };
    if ((uint64_t)time_ns - (uint64_t)writer->milli_ns >= (uint64_t)NS_PER_MS)
        fix_writer_set_time(writer, time_ns);
    memcpy(out, order->text, sizeof order->text);
    uint32_t high = seq / 100000000;
    uint64_t low = fix_digits(seq % 100000000), low_text = low | FIX_ZEROS;
    char *number = out + order->number_at;
    number[0] = (char)('0' + high / 10);
    number[1] = (char)('0' + high % 10);
    memcpy(number + 2, &low_text, sizeof low_text);
    memcpy(out + order->sending_time_at, fix_writer_time(writer), FIX_TIME_SIZE);
    memcpy(out + order->transact_time_at, fix_writer_time(writer), FIX_TIME_SIZE);
    uint64_t digit_sum = high / 10 + high % 10 + (low * UINT64_C(0x0101010101010101) >> 56);
    uint32_t checksum =
        fix_three_digits((uint8_t)(order->sum + digit_sum + 2 * (uint8_t)(writer->time_sum - BLANK_TIME_SUM)));
    memcpy(out + order->checksum_at, &checksum, sizeof checksum);
    return order->size;
}
