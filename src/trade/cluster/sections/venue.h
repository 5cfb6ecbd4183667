/* [venue]: how the gateways reach one or more exchanges. */
#pragma once

#include "trade/cluster/section.h"

/* `replay`: whether orders made on replayed or generated ticks may go to an address that is not the simulator's. */
enum { VENUE_REPLAY_NO, VENUE_REPLAY_YES, VENUE_REPLAY_SIMULATOR };

typedef struct {
    section head;
    const char *exchanges, *address, *sender, *target, *username, *password_file, *plugin, *plugin_options;
    const char *library, *logins, *contracts;
    const char *tls_name, *tls_ca_file, *tls_cert_file, *tls_key_file;
    int64_t tls, order_age_ns, protocol, heartbeat_ns, pace, reset_daily, reset_on_logon, replay;
} venue_section;
