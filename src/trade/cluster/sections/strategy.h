/* [strategy]: a program that trades one account. */
#pragma once

#include "trade/cluster/section.h"

typedef struct {
    section head;
    const char *account, *command, *subscribe;
    const char *plugin, *plugin_options;
    int64_t arms;
    const struct tw_strategy_plugin *built_in; /* no key: a program that runs a node itself may set it */
} strategy_section;
