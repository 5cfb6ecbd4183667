/* Messages whose bytes follow from their number, so that a reader can check each one alone. */
#pragma once

#include "base/random.h"
#include "tickwire/msg.h"

static inline uint8_t pattern_byte(uint64_t seed, size_t at)
{
    return (uint8_t)((seed >> (at % 8 * 8)) + at / 8 + at / 2048);
}

static inline void pattern_fill(void *buffer, size_t len, uint64_t seq)
{
    uint64_t seed = random_mix(seq);
    for (size_t at = 0; at < len; at++)
        ((uint8_t *)buffer)[at] = pattern_byte(seed, at);
}

static inline bool pattern_matches(const tw_msg *msg, size_t len, uint64_t seq)
{
    uint64_t seed = random_mix(seq);
    bool equal = msg->len == len && msg->seq == seq && (uintptr_t)msg->data % 8 == 0;
    for (size_t at = 0; equal && at < len; at++)
        equal = ((const uint8_t *)msg->data)[at] == pattern_byte(seed, at);
    return equal;
}

/* Odd numbers go through tw_send, and even ones through a claim that is larger than need be where that is allowed. */
static inline int pattern_send(tw_link *link, size_t len, uint64_t seq, unsigned flags)
{
    uint8_t small[512];
    if (seq % 2 && len <= sizeof small) {
        pattern_fill(small, len, seq);
        return tw_send(link, small, len, flags);
    }
    void *buffer;
    int result = tw_claim(link, len < 256 ? len + 100 : len, &buffer, flags);
    if (result < 0)
        return result;
    pattern_fill(buffer, len, seq);
    return tw_commit(link, len, flags);
}

/* From 0 to 299 bytes. */
static inline size_t pattern_size(uint64_t seq)
{
    return random_mix(~seq) % 300;
}
