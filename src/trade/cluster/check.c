/* Checks that a cluster's sections fit together, so that a mistake is found before any process starts. */
#include <string.h>

#include "base/error.h"
#include "base/nearest.h"
#include "msg/url.h"
#include "trade/cluster/keys.h"
#include "trade/market/instruments.h"
#include "trade/wire/replay.h"

/* Lays a mistake at one key's line. Any other is laid at its section's heading. */
#define refuse_key(key, name, ...) (*(key) = (name), error_set(-EINVAL, __VA_ARGS__))

static int check_required(const section *each)
{
    for (const cluster_key *key = cluster_keys; key < cluster_keys + cluster_key_count; key++)
        if ((key->required & 1u << each->kind) && !(each->given & key_bit(key)))
            return error_set(-EINVAL, "it needs '%s': %s", key->name, key->help);
    return 0;
}

/* A role that names no process gets one of its own. */
static int place_role(cluster *self, section *role)
{
    section *process = cluster_find(self, SECTION_PROCESS, role->process ? role->process : role->name);
    if (!role->process) {
        role->process = role->name;
        return process ? 0 : cluster_add(self, SECTION_PROCESS, role->name, &process);
    }
    if (process)
        return 0;
    nearest guess = {.typed = role->process};
    FOR_EACH_SECTION (each, self, SECTION_PROCESS)
        nearest_offer(&guess, each->name);
    return error_set(-EINVAL, "there is no [process %s]%s%s", role->process, guess.best ? "; the nearest is " : "",
                     guess.best ? guess.best : "");
}

static int check_strategy(const cluster *self, const section *strategy, const char **key)
{
    for (size_t i = 0; i < self->count; i++) {
        const section *other = self->sections[i];
        if (other == strategy || other->kind >= SECTION_ROLES)
            continue;
        if (strategy->command && other->process && strcmp(other->process, strategy->process) == 0)
            return refuse_key(key, "process",
                              "a strategy with a command needs a process of its own, and %s is in it too", other->name);
        if (other->kind == SECTION_STRATEGY && other->account && strcmp(other->account, strategy->account) == 0)
            return refuse_key(key, "account", "%s trades %s too, and an account has one login at a time", other->name,
                              other->account);
    }
    return cluster_count(self, SECTION_FRONT, UNSET) ? 0 : error_set(-EINVAL, "it needs a [front]");
}

static int check_core(const cluster *self, const section *core_section, const char **key)
{
    unsigned members = cluster_count(self, SECTION_CORE, core_section->partition);
    if (members > BUS_MEMBERS_MAX)
        return refuse_key(key, "partition", "a partition has at most %d cores", BUS_MEMBERS_MAX);
    if (members > 1 && !core_section->replicate)
        return error_set(-EINVAL, "its partition has %u cores, so it needs 'replicate'", members);
    if (core_section->admin && !self->settings->admin_key_file)
        return refuse_key(key, "admin", "'admin' needs admin_key_file in [cluster]");
    return 0;
}

static int check_venue(const cluster *self, const section *venue, const char **key)
{
    bool is_plugin = venue->protocol + VENUE_FIX44 == VENUE_PLUGIN;
    if (is_plugin != (venue->plugin != NULL))
        return refuse_key(key, is_plugin ? "protocol" : "plugin", "'plugin' and 'protocol = plugin' go together");
    if (!is_plugin && !venue->address)
        return error_set(-EINVAL, "it needs 'address', the exchange's host:port");
    *key = "address";
    TRY(is_plugin ? 0 : url_check_host_and_port(venue->address));
    unsigned served = 0, sessions = 0;
    *key = "exchanges";
    TRY(cluster_venue_exchanges(venue, &served));
    *key = NULL;
    for (uint32_t partition = 0; partition < self->partitions; partition++)
        for (unsigned exchange = 0; exchange < EXCHANGE_COUNT; exchange++) {
            venue_settings settings;
            if (cluster_venue(self, partition, (uint8_t)exchange) != venue)
                continue;
            TRY(cluster_venue_settings(self, partition, (uint8_t)exchange, &settings));
            sessions++;
        }
    return sessions ? 0
                    : error_set(-EINVAL, "it would never be used: another [venue] comes before it for each exchange");
}

static int check_process(const cluster *self, const section *process)
{
    for (size_t i = 0; i < self->count; i++)
        if (self->sections[i]->kind < SECTION_ROLES && strcmp(self->sections[i]->process, process->name) == 0)
            return 0;
    return error_set(-EINVAL, "no role names it as its 'process'");
}

static int check_settings(const cluster *self, const char **key)
{
    record_settings rules;
    for (uint32_t partition = 0; partition < self->partitions; partition++)
        if (self->settings->min_insync > cluster_count(self, SECTION_CORE, partition))
            return refuse_key(key, "min_insync", "partition %u has fewer cores than min_insync", partition);
    *key = "rules";
    return cluster_rules(self, &rules);
}

static int check_section(const cluster *self, const section *each, const char **key)
{
    if (each->partition >= self->partitions)
        return refuse_key(key, "partition", "its partition has no [core]");
    switch (each->kind) {
    case SECTION_CLUSTER:
        return check_settings(self, key);
    case SECTION_STRATEGY:
        return check_strategy(self, each, key);
    case SECTION_CORE:
        return check_core(self, each, key);
    case SECTION_PROCESS:
        return check_process(self, each);
    case SECTION_VENUE:
        return check_venue(self, each, key);
    case SECTION_FEED:
    case SECTION_EXCHANGE:
        if (cluster_count(self, each->kind, UNSET) > 1)
            return error_set(-EINVAL, "a cluster has one [%s]", section_kind_name(each->kind));
        if (each->kind == SECTION_FEED && each->control &&
            cluster_count(self, SECTION_STRATEGY, UNSET) > REPLAY_STRATEGIES_MAX)
            return error_set(-EINVAL, "a replay paces at most %d strategies", REPLAY_STRATEGIES_MAX);
        if (each->kind == SECTION_FEED && each->speed == SPEED_STEP && !cluster_count(self, SECTION_EXCHANGE, UNSET))
            return refuse_key(key, "speed", "step mode needs the [exchange] simulator: set 'speed' to max or a number");
        if (each->kind == SECTION_FEED && each->speed == SPEED_STEP && !each->control)
            return error_set(-EINVAL, "step mode needs 'control', the link on which strategies take their turns");
        return 0;
    default:
        return 0;
    }
}

static int blame(const cluster *self, const section *each, const char *key, int result)
{
    if (result >= 0)
        return 0;
    return error_wrap(result, "%s:%lld: [%s %s]", self->path, (long long)section_line(each, key),
                      section_kind_name(each->kind), each->name);
}

static int count_partitions(cluster *self)
{
    const section *last = cluster_next(self, SECTION_CORE, NULL);
    if (!last)
        return error_set(-EINVAL, "%s: partition 0 has no [core]", self->path);
    FOR_EACH_SECTION (each, self, SECTION_CORE)
        if (each->partition > last->partition)
            last = each;
    self->partitions = (uint32_t)last->partition + 1;
    for (uint32_t partition = 0; partition < self->partitions; partition++)
        if (cluster_count(self, SECTION_CORE, partition) == 0)
            return blame(self, last, "partition", error_set(-EINVAL, "partition %u has no [core]", partition));
    return 0;
}

int cluster_check(cluster *self)
{
    if (!self->settings)
        return error_set(-EINVAL, "%s has no [cluster] section", self->path);
    for (size_t i = 0; i < self->count; i++) {
        section *each = self->sections[i];
        TRY(blame(self, each, NULL, check_required(each)));
        if (each->kind < SECTION_ROLES)
            TRY(blame(self, each, "process", place_role(self, each)));
    }
    TRY(count_partitions(self));
    for (size_t i = 0; i < self->count; i++) {
        const char *key = NULL;
        int result = check_section(self, self->sections[i], &key);
        TRY(blame(self, self->sections[i], key, result));
    }
    return 0;
}
