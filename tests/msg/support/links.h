/* Small steps that tests of links share. */
#pragma once

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "msg/support/pattern.h"
#include "support/test.h"

/* Longer than anything that works could take on a loaded machine. */
#define PATIENCE_NS (60 * NS_PER_S)

/* Repeats the statement that follows while `condition` holds, and fails if that is for ever. */
#define WHILE_PATIENT(condition)                                                                                       \
    for (int64_t patience_ends_ns = clock_now_ns() + PATIENCE_NS;                                                      \
         (condition) && patience_lasts(patience_ends_ns, #condition);)

static inline bool patience_lasts(int64_t deadline_ns, const char *condition)
{
    if (clock_now_ns() > deadline_ns)
        fail_msg("waited for ever while %s", condition);
    return true;
}

static inline int64_t stat_of(tw_link *link, const char *key)
{
    int64_t value = 0;
    assert_ok(tw_stat(link, key, &value));
    return value;
}

static inline int shared_mappings(void)
{
    int count = 0;
    FILE *maps = fopen("/proc/self/maps", "r");
    assert_non_null(maps);
    for (char line[512]; fgets(line, sizeof line, maps);)
        count += strstr(line, "memfd:tickwire") != NULL;
    fclose(maps);
    return count;
}

/* Listens on a free name or loopback port, and writes the URL to connect to. */
static inline tw_link *listen_anywhere(tw_ctx *ctx, int transport, const char *query, char url[256])
{
    static int count;
    tw_link *listener;
    if (transport == TW_SHM)
        snprintf(url, 256, "shm://test.%d.%d?%s", getpid(), count++, query);
    else
        snprintf(url, 256, "tcp://127.0.0.1:0?%s", query);
    assert_ok(tw_listen(ctx, url, &listener));
    if (transport != TW_SHM)
        snprintf(url, 256, "tcp://127.0.0.1:%d?%s", (int)stat_of(listener, "port"), query);
    return listener;
}

/* `ctx` is the connector's, and may be the listener's too. Both run in this thread. */
static inline void join_links(tw_ctx *ctx, const char *url, tw_link *listener, tw_link **near, tw_link **far)
{
    assert_ok(tw_connect(ctx, url, near));
    *far = NULL;
    WHILE_PATIENT(!stat_of(*near, "up") || !*far)
    {
        if (!*far)
            tw_accept(listener, far, 0);
    }
}
