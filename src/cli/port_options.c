#include "cli/port_options.h"

#include <stdio.h>

#include "base/error.h"

int cli_local_port(const cli_args *args, local_port *out)
{
    int64_t number = 0;
    const char *device = cli_text(args, "device", "");
    TRY(cli_integer(args, "port", 1, PORT_NUMBER_MAX, &number));
    out->port = (int)number;
    if ((size_t)snprintf(out->device, sizeof out->device, "%s", device) >= sizeof out->device)
        return error_set(-EINVAL, "--device: '%s' is too long for an adapter's name", device);
    return 0;
}
