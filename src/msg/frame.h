/* The frames that make up a session's byte stream. session/session.h says what they mean. */
#pragma once

#include <stdint.h>

enum { FRAME_DATA = 0x74770001, FRAME_ACK, FRAME_END, FRAME_CLOSE, FRAME_ATTACH, FRAME_SEALED };

/* The payload follows, padded to 8 bytes. */
typedef struct {
    uint32_t length, type;
} frame_header;
ASSERT_SIZE(frame_header, 8);

static inline uint64_t frame_size(uint64_t length)
{
    return (sizeof(frame_header) + length + 7) & ~UINT64_C(7);
}
