/* Waiting in a test whose context is called `ctx`. */
#pragma once

#include "base/clock.h"
#include "support/test.h"
#include "tickwire/msg.h"

#define PATIENCE_NS (60 * NS_PER_S)
/* Runs the context until the condition holds. */
#define AWAIT(condition)                                                                                               \
    for (int64_t deadline_ns = clock_now_ns() + PATIENCE_NS; !(condition); tw_poll(ctx, NULL, 0, 100 * NS_PER_US))     \
    assert_true(clock_now_ns() < deadline_ns)
