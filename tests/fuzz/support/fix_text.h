/* Turns a line such as "35=0|34=2|" into a FIX message with a true length and checksum, so that inputs get past both.
 */
#pragma once

#include "fuzz/support/fuzz.h"
#include "trade/fix/message.h"

#define FUZZ_FIX_TIME "20181012-01:30:00"
#define FUZZ_FIX_TIME_NS INT64_C(1539307800000000000)

/* `route` is the header's fields that the line need not repeat. The caller frees the message. */
static inline char *fuzz_fix_message(fuzz_input line, bool fixt, const char *route, size_t *size)
{
    const uint8_t *bar = memchr(line.data, '|', line.size);
    size_t first = bar ? (size_t)(bar + 1 - line.data) : line.size, body = line.size + strlen(route);
    char head[32], tail[8];
    size_t start = (size_t)snprintf(head, sizeof head, "8=%s|9=%zu|", fixt ? "FIXT.1.1" : "FIX.4.4", body);
    char *message = malloc(*size = start + body + 7), *at = message;
    REQUIRE(message);
    at = mempcpy(mempcpy(at, head, start), line.data, first);
    at = mempcpy(mempcpy(at, route, strlen(route)), line.data + first, line.size - first);
    uint8_t sum = 0;
    for (char *each = message; each < at; each++)
        sum += *each = *each == '|' ? FIX_SOH : *each;
    snprintf(tail, sizeof tail, "10=%03u\001", sum);
    memcpy(at, tail, 7);
    return message;
}
