/* The frame that carries a tick to the strategies, and as a QUOTE to the exchange simulator. */
#pragma once

#include "tickwire/trader.h"
#include "trade/wire/frame.h"

/* `number` counts the ticks. `sent_cycles` means something only on the host that `key` names. */
typedef struct {
    frame_head head;
    uint64_t sent_cycles;
    tw_tick tick;
} tick_frame;
ASSERT_SIZE(tick_frame, 136);
