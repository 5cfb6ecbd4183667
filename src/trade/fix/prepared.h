/* A NewOrderSingle that is written ahead of time, and lacks only its number, its time and its checksum. */
#pragma once

#include "trade/fix/order.h"

/* MsgSeqNum has leading zeros, so that nothing after it moves. */
enum { FIX_PREPARED_MAX = 320, FIX_PREPARED_NUMBER_SIZE = 10 };

typedef struct {
    uint16_t size;
    uint16_t number_at, sending_time_at, transact_time_at, checksum_at;
    uint8_t sum; /* of the bytes before CheckSum, with '0' for each digit that is to come */
    char text[FIX_PREPARED_MAX];
} fix_prepared;

void fix_prepare(fix_writer *writer, uint16_t partition, const venue_command *order, fix_prepared *out);
/* Writes the message at `out`, which has room for FIX_PREPARED_MAX bytes, and returns its size. */
size_t fix_complete(fix_writer *writer, const fix_prepared *order, uint32_t seq, int64_t time_ns, char *out);
