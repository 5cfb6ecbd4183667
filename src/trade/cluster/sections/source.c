/* The keys of [source], and how it must fit the rest of the cluster. */
#include <string.h>

#include "ctp/upstream/library.h"
#include "ctp/upstream/plugins.h"
#include "trade/cluster/keys.h"

#define AT(member) offsetof(source_section, member)

static int is_exchanges(const void *field)
{
    unsigned mask;
    return cluster_parse_exchanges(*(const char *const *)field, &mask);
}

static int is_udp(const void *field)
{
    const char *url = *(const char *const *)field;
    return strncmp(url, "udp://", strlen("udp://")) == 0 ? key_is_feed(field)
                                                         : error_set(-EINVAL, "'%s' does not start with udp://", url);
}

/* clang-format off */
static const cluster_key keys[] = {
    {"plugin", KEY_PATH, AT(plugin), .help = "a shared object written against market.h, or ctp"},
    {"library", KEY_PATH, AT(library), .help = "the vendor's library that the plug-in loads"},
    {"logins", KEY_PATH, AT(logins), .help = "a private table of logins at the broker, whose first is used"},
    {"plugin_options", KEY_TEXT, AT(plugin_options), .help = "handed to the plug-in as they are"},
    {"address", KEY_TEXT, AT(address), .help = "where the plug-in connects"},
    {"username", KEY_TEXT, AT(username), .help = "who the plug-in logs in as"},
    {"password_file", KEY_PATH, AT(password_file), .help = "holds that user's password"},
    {"pipe", KEY_PATH, AT(pipe), .help = "a named pipe of rows, which is made if it is not there"},
    {"columns", KEY_TEXT, AT(columns), .help = "where those rows' columns are"},
    {"listen", KEY_TEXT, AT(listen), .help = "the URL to which your own program sends ticks", .check = key_is_link},
    {"key_file", KEY_PATH, AT(key_file), .help = "the key that your program proves there"},
    {"multicast", KEY_TEXT, AT(multicast), .help = "a udp:// group whose datagrams are ticks, or what 'plugin' decodes",
     .check = is_udp, .is_url = true},
    {"exchanges", KEY_TEXT, AT(exchanges), .help = "those that it serves, such as SHFE, INE; without it, all",
     .check = is_exchanges},
    {"silence", KEY_DURATION, AT(silence_ns), .help = "this long with no tick in trading hours is an alarm",
     .preset = SOURCE_SILENCE_NS, .min = 100 * NS_PER_MS, .max = KEY_HOUR_NS},
    {0},
};
/* clang-format on */

static int check(const cluster *layout, const section *head, const char **key)
{
    static const char *const needs[][2] = {
        {"plugin_options", "plugin"}, {"library", "plugin"},       {"logins", "plugin"}, {"address", "plugin"},
        {"username", "plugin"},       {"password_file", "plugin"}, {"columns", "pipe"},  {"key_file", "listen"}};
    const source_section *self = SECTION_AS(source_section, head);
    const feed_section *feed = CLUSTER_FIRST(feed_section, layout);
    if (!feed)
        return error_set(-EINVAL, "it needs a [feed], which publishes its ticks");
    if (cluster_count(layout, SECTION_SOURCE, UNSET) + feed->ticks.count > SOURCES_MAX)
        return error_set(-E2BIG, "a feed has at most %d sources", SOURCES_MAX);
    if ((self->plugin || self->multicast) + (self->pipe != NULL) + (self->listen != NULL) != 1)
        return error_set(-EINVAL, "it needs one of 'plugin', 'pipe', 'listen' and 'multicast'");
    for (size_t i = 0; i < COUNT_OF(needs); i++)
        if (section_has(head, needs[i][0]) && !section_has(head, needs[i][1]))
            return key_refuse(key, needs[i][0], "'%s' goes with '%s'", needs[i][0], needs[i][1]);
    if (ctp_is_plugin(self->plugin) && !self->library)
        return key_refuse(key, "plugin", "ctp needs 'library', the path of the broker's thostmduserapi_se.so");
    if (ctp_is_plugin(self->plugin) && ctp_fronts_check(self->address) < 0) {
        *key = self->address ? "address" : NULL;
        return -EINVAL;
    }
    if (self->listen && !self->key_file && strncmp(self->listen, "shm:", strlen("shm:")) != 0)
        return key_refuse(key, "listen", "it needs 'key_file', or anybody on the network could set prices");
    return 0;
}

const section_type source_section_type = {
    .help = "Where the feed gets live ticks. Of several copies of a tick, the first is published.",
    .size = sizeof(source_section),
    .keys = keys,
    .check = check,
};
