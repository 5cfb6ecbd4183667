/* Checking a member's configuration, and filling in its defaults. */
#pragma once

#include "bus/bus.h"
#include "bus/roster.h"

int config_complete(bus_config *config, roster *members);
