/* The keys of [strategy], and how it must fit the rest of the cluster. */
#include <string.h>

#include "trade/cluster/keys.h"

#define AT(member) offsetof(strategy_section, member)

/* clang-format off */
static const cluster_key keys[] = {
    KEY_ROW_PROCESS,
    {"subscribe", KEY_TEXT, AT(subscribe), .help = "the feed as its host names it, or the [feed]'s 'listen'",
     .check = key_is_feed_or_tcp, .is_url = true},
    {"account", KEY_TEXT, AT(account), .help = "the account that it trades", .is_required = true},
    {"command", KEY_TEXT, AT(command), .help = "your own program; with no plugin either, the built-in quoter"},
    {"plugin", KEY_PATH, AT(plugin), .help = "a shared object written against strategy.h, for the process's own thread"},
    {"plugin_options", KEY_TEXT, AT(plugin_options), .help = "handed to the plug-in as they are"},
    {"arms", KEY_CHOICE, AT(arms), .help = "the built-in quoter arms its orders", .choices = {"no", "yes"}},
    {0},
};
/* clang-format on */

static int check(const cluster *layout, const section *head, const char **key)
{
    const strategy_section *self = SECTION_AS(strategy_section, head);
    if (self->command && self->plugin)
        return key_refuse(key, "plugin", "a strategy has a 'command' or a 'plugin', and not both");
    if (self->plugin_options && !self->plugin)
        return key_refuse(key, "plugin_options", "'plugin_options' goes with 'plugin'");
    if (self->arms && (self->command || self->plugin))
        return key_refuse(key, "arms",
                          "'arms' is for the built-in quoter, and your own program needs no key to arm orders");
    for (size_t i = 0; i < layout->count; i++) {
        const section *other = layout->sections[i];
        if (other == head || !other->process)
            continue;
        if (self->command && strcmp(other->process, head->process) == 0)
            return key_refuse(key, "process",
                              "a strategy with a command needs a process of its own, and %s is in it too", other->name);
        const strategy_section *rival = SECTION_AS(strategy_section, other);
        if (rival && strcmp(rival->account, self->account) == 0)
            return key_refuse(key, "account", "%s trades %s too, and an account has one login at a time", other->name,
                              rival->account);
    }
    return cluster_count(layout, SECTION_FRONT, UNSET) ? 0 : error_set(-EINVAL, "it needs a [front]");
}

const section_type strategy_section_type = {
    .help = "A role that trades one account.",
    .size = sizeof(strategy_section),
    .keys = keys,
    .check = check,
};
