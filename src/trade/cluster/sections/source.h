/* [source]: where a live feed gets ticks. It has one of `plugin`, `pipe`, `listen` and `multicast`, or the first and
 * last. */
#pragma once

#include "trade/cluster/section.h"

enum { SOURCES_MAX = 8 };
#define SOURCE_SILENCE_NS (10 * NS_PER_S)

typedef struct {
    section head;
    const char *library, *logins;
    const char *exchanges;
    int64_t silence_ns;
    const char *plugin, *plugin_options, *address, *username, *password_file;
    const char *pipe, *columns;
    const char *listen, *key_file;
    const char *multicast;
} source_section;
