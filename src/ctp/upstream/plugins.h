/* The two plug-ins that reach a broker through its own CTP libraries. `plugin = ctp` names them. */
#pragma once

#include <stdbool.h>

#include "tickwire/market.h"
#include "tickwire/venue.h"

/* Takes the key's value as a path, or NULL. A file of that name is somebody's own plug-in. */
bool ctp_is_plugin(const char *path);

extern const tw_venue_plugin ctp_venue_plugin;
extern const tw_market_plugin ctp_market_plugin;
