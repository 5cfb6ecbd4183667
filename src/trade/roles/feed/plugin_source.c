/* A source that is a shared object written against market.h. */
#include <dlfcn.h>
#include <stdlib.h>

#include "base/log.h"
#include "ctp/upstream/plugins.h"
#include "trade/agent/plugin.h"
#include "trade/roles/feed/source.h"

typedef struct {
    live_source source;
    tw_market_feed feed;
    const source_setup *setup;
    const tw_market_plugin *plugin;
    void *library, *instance;
    char *password;
    atomic_bool is_down;
} plugin_source;

static plugin_source *owner_of(const tw_market_feed *feed)
{
    return CONTAINER_OF(feed, plugin_source, feed);
}

static void on_tick(const tw_market_feed *feed, const tw_tick *tick, size_t size)
{
    const source_setup *setup = owner_of(feed)->setup;
    if (LIKELY(tick && size >= offsetof(tw_tick, open))) {
        hub_offer(setup->hub, setup->index, tick, size);
    } else {
        error_write("the plug-in must pass a tick, and sizeof(tw_tick)");
        hub_complain(setup->hub, setup->index);
    }
}

static void on_up(const tw_market_feed *feed)
{
    owner_of(feed)->is_down = false;
    log_line("source %s is up", feed->name);
}

/* A front that is shut for the night refuses every attempt, and once is enough to hear of that. */
static void on_down(const tw_market_feed *feed, const char *why)
{
    if (!atomic_exchange(&owner_of(feed)->is_down, true))
        log_line("source %s is down: %s", feed->name, why ? why : "it gave no reason");
}

static int subscribe(live_source *base)
{
    plugin_source *self = (plugin_source *)base;
    const instrument_list *list = self->setup->instruments;
    if (!self->plugin->subscribe)
        return 0;
    const char **symbols = calloc(list->count + 1, sizeof *symbols);
    if (!symbols)
        return error_set(-ENOMEM, "not enough memory");
    size_t count = 0;
    for (size_t i = 0; i < list->count; i++)
        if (source_serves(self->setup, &list->items[i]))
            symbols[count++] = list->items[i].symbol;
    self->plugin->subscribe(self->instance, symbols, count);
    free(symbols);
    return 0;
}

static void decode(live_source *base, const void *data, size_t size)
{
    const plugin_source *self = (plugin_source *)base;
    self->plugin->datagram(self->instance, data, size);
}

static void close_source(live_source *base)
{
    plugin_source *self = (plugin_source *)base;
    if (self->instance)
        self->plugin->close(self->instance);
    if (self->library)
        dlclose(self->library);
    free(self->password);
    free(self);
}

static int load(plugin_source *self, const char *path)
{
    static const plugin_kind kind = {"market", "market.h", "tw_market_entry", TW_MARKET_VERSION};
    const void *entry = &ctp_market_plugin;
    if (ctp_is_plugin(path))
        path = "the CTP plug-in";
    else
        TRY(plugin_load(&kind, path, &self->library, &entry));
    self->plugin = entry;
    if (!self->plugin->open || !self->plugin->close)
        return error_set(-ENOEXEC, "%s leaves out a function of tw_market_entry", path);
    if (self->setup->config.multicast && !self->plugin->datagram)
        return error_set(-ENOEXEC, "%s has no `datagram`, so it cannot decode 'multicast'", path);
    char why[512] = "it gave no reason";
    if (!(self->instance = self->plugin->open(&self->feed, why, sizeof why)))
        return error_set(-EINVAL, "%s did not open: %.511s", path, why);
    return subscribe(&self->source);
}

static const char *or_empty(const char *text)
{
    return text ? text : "";
}

int plugin_source_open(const source_setup *setup, live_source **out)
{
    const source_section *config = &setup->config;
    plugin_source *self = calloc(1, sizeof *self);
    if (!self)
        return error_set(-ENOMEM, "not enough memory");
    self->source = (live_source){.relist = subscribe, .decode = decode, .close = close_source};
    self->setup = setup;
    *out = &self->source;
    TRY(password_load(config->password_file, &self->password));
    self->feed = (tw_market_feed){.version = TW_MARKET_VERSION,
                                  .name = config->head.name,
                                  .address = or_empty(config->address),
                                  .username = or_empty(config->username),
                                  .password = or_empty(self->password),
                                  .options = or_empty(config->plugin_options),
                                  .tick = on_tick,
                                  .up = on_up,
                                  .down = on_down,
                                  .library = or_empty(config->library),
                                  .logins = or_empty(config->logins)};
    cpu_set_t own = plugin_widen_affinity();
    int result = load(self, config->plugin);
    sched_setaffinity(0, sizeof own, &own);
    return result;
}
