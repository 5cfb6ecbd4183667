/* The two kinds of driver, between which driver_open chooses. */
#pragma once

#include "trade/roles/gateway/driver.h"

int fix_driver_open(const venue_settings *settings, const driver_options *options, venue_driver **out);
int plugin_driver_open(const venue_settings *settings, const driver_options *options, venue_driver **out);
