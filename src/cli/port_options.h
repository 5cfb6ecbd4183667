/* The options that choose this host's InfiniBand port. */
#pragma once

#include "cli/cli.h"
#include "fabric/topology/asker.h"

#define CLI_PORT_OPTIONS                                                                                               \
    {.name = "device", .value = "NAME", .help = "the adapter to use, such as mlx5_0 (the first that is up)"},          \
    {                                                                                                                  \
        .name = "port", .value = "N", .help = "its port"                                                               \
    }

int cli_local_port(const cli_args *args, local_port *out);
