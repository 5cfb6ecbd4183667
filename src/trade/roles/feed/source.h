/* A source of live ticks, which offers them to the hub. */
#pragma once

#include "trade/roles/feed/hub.h"

typedef struct live_source live_source;
struct live_source {
    /* NULL, or does bounded work. Returns more than 0 if it did any, or an error that ends the process. */
    int (*poll)(live_source *self, const agent_turn *turn);
    /* NULL, or as an agent's. With no room in the hub, what waits to be read must not wake us. */
    void (*prepare_wait)(live_source *self, bool has_room, waiter *wait);
    /* NULL, or hears that the instruments have changed. */
    int (*relist)(live_source *self);
    /* A plug-in's: takes a datagram of the [source]'s group. */
    void (*decode)(live_source *self, const void *data, size_t size);
    void (*close)(live_source *self);
};

/* What these point to outlives the source. */
typedef struct {
    source_section config;
    hub *hub;
    unsigned index;
    tw_ctx *ctx;
    const instrument_list *instruments;
    const holiday_list *holidays;
} source_setup;

/* Each sets `out` as soon as there is something to close, even if it then fails. `setup` outlives the source. */
int plugin_source_open(const source_setup *setup, live_source **out);
int pipe_source_open(const source_setup *setup, live_source **out);
int link_source_open(const source_setup *setup, live_source **out);
int multicast_source_open(const source_setup *setup, live_source **out);

static inline bool source_serves(const source_setup *setup, const instrument *contract)
{
    unsigned exchanges = setup->hub->sources[setup->index].exchanges;
    return !exchanges || exchanges & 1u << contract->exchange;
}
