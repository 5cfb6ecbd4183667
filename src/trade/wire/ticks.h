/*
 * The frame that carries a tick: as a TICK from a source and to the strategies, and as a QUOTE to the exchange
 * simulator. On a link to a reader, a HELLO comes first, and says that no later tick will be missed.
 */
#pragma once

#include "tickwire/trader.h"
#include "trade/wire/frame.h"

/* `number` counts the ticks. `sent_cycles` means something only on the host that `key` names. */
typedef struct {
    frame_head head;
    uint64_t sent_cycles;
    tw_tick tick;
} tick_frame;
ASSERT_SIZE(tick_frame, 272);
