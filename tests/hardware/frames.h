/* Seeded orders and frames for the hardware trigger, and a reader that says which frames are good. */
#pragma once

#include "base/random.h"
#include "trade/roles/gateway/trigger/simulated.h"

enum { TEST_FRAME_MAX = 400 };
#define TICKS_BEGIN_NS INT64_C(1539306000000000000)

typedef struct {
    size_t size;
    size_t short_word; /* one that lacks a byte though it is not the last; or SIZE_MAX */
    bool is_damaged;   /* by the MAC's word */
    union {
        tick_datagram datagram;
        uint8_t bytes[TEST_FRAME_MAX];
    };
} test_frame;

typedef enum {
    FLAW_NONE,
    FLAW_NO_CHECKSUM, /* which UDP allows */
    FLAW_BIT,
    FLAW_HEADER, /* under checksums that are right */
    FLAW_SHORT,
    FLAW_LONG,
    FLAW_HOLE,
    FLAW_FCS,
    FLAWS,
} frame_flaw;

struct sockaddr_in test_group(void);
/* Of few values, so that conditions are often met, and often just missed. */
tw_tick draw_tick(random_source *random);
tw_condition draw_condition(random_source *random);
venue_command draw_order(random_source *random);
void make_frame(test_frame *out, const tw_tick *tick, frame_flaw flaw, random_source *random);
bool frame_is_good(const test_frame *frame);
