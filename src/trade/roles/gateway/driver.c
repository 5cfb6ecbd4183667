/* Opens the driver that a venue's settings call for. */
#include "trade/roles/gateway/drivers.h"

int driver_open(const venue_settings *settings, const driver_options *options, venue_driver **out)
{
    TRY(venue_settings_check(settings));
    return (settings->protocol == VENUE_PLUGIN ? plugin_driver_open : fix_driver_open)(settings, options, out);
}
