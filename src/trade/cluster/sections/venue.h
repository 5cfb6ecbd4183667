/* [venue]: how the gateways reach one or more exchanges. */
#pragma once

#include "trade/cluster/section.h"

typedef struct {
    section head;
    const char *exchanges, *address, *sender, *target, *username, *password_file, *plugin, *plugin_options;
    int64_t order_age_ns, protocol, heartbeat_ns, pace, reset_daily;
} venue_section;

/* The exchanges that it names, as a bit for each. */
int cluster_venue_exchanges(const venue_section *venue, unsigned *mask);
