/* The ticks that a [feed] section names. */
#pragma once

#include "trade/cluster/cluster.h"
#include "trade/market/ticks.h"

int replay_open_source(const feed_section *role, const instrument_list *instruments, const holiday_list *holidays,
                       tick_source **out);
