/*
 * The built-in strategy. It rests one lot at the best price on the heavier side of each book, and cancels when the
 * market moves away. It uses the public API alone. It is there to exercise the platform, and it loses money.
 */
#pragma once

#include "tickwire/strategy.h"

extern const tw_strategy_plugin quoter_plugin, arming_quoter_plugin;
