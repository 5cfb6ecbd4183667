/* What `top`, `metrics` and `console` have in common: which cluster, and which of its processes. */
#pragma once

#include "cli/cli.h"
#include "trade/tools/watch/survey.h"

#define WATCH_OPERANDS "[CLUSTER.ini|DIR]"
#define WATCH_PROCESS_OPTION                                                                                           \
    {                                                                                                                  \
        .name = "process", .value = "NAME", .help = "expect only these processes on this host", .repeats = true        \
    }

int watch_read_processes(const cli_args *args, text_list *out);
/* Opens the survey and refreshes it once. Close `*out` whatever the result. */
int watch_open(const cli_args *args, survey **out);
