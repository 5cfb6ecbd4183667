/* What `top` and `metrics` have in common: which cluster, and which of its processes. */
#pragma once

#include "cli/cli.h"
#include "trade/tools/watch/survey.h"

#define WATCH_OPERANDS "[CLUSTER.ini|DIR]"
#define WATCH_PROCESS_OPTION                                                                                           \
    {                                                                                                                  \
        .name = "process", .value = "NAME", .help = "expect only these processes on this host", .repeats = true        \
    }

/* Opens the survey and refreshes it once. Close `*out` whatever the result. */
int watch_open(const cli_args *args, survey **out);
