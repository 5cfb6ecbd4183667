/* The options that say which host to check, and what is expected of it. */
#pragma once

#include "cli/cli.h"
#include "fabric/host/host.h"

/* clang-format off */
#define CLI_HOST_OPTIONS \
    {.name = "root", .value = "DIR", .help = "read a saved tree in place of this host"}, \
    {.name = "cluster", .value = "FILE", .help = "check the cores and interfaces that this cluster file uses"}, \
    {.name = "process", .value = "NAME", .help = "a process on this host", .repeats = true}, \
    {.name = "cores", .value = "LIST", .help = "trading cores, such as 2-5,8 (default: the isolated ones)"}, \
    {.name = "service", .value = "UNIT", .help = "whose memlock limit counts (default: tickwire*.service)"}, \
    {.name = "rate", .value = "GBPS", .help = "the rate that every active port should have"}, \
    {.name = "firmware", .value = "VERSIONS", .help = "the expected firmware versions, separated by commas"}, \
    {.name = "driver", .value = "VERSIONS", .help = "the expected driver versions, likewise"}, \
    {.name = "qos", .value = "FILE", .help = "output of mlnx_qos, or of dcb pfc show and dcb app show"}, \
    {.name = "ethtool", .value = "FILE", .help = "output of ethtool -S"}, \
    {.name = "dscp", .value = "N", .help = "the DSCP of orders (default: that of class=order)"}
/* clang-format on */

int host_options_read(const cli_args *args, host_request *out);
