/* Checks that a cluster's sections fit together, so that a mistake is found before any process starts. */
#include <string.h>

#include "base/error.h"
#include "base/nearest.h"
#include "trade/cluster/keys.h"
#include "trade/market/instruments.h"
#include "trade/wire/replay.h"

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

static int check_strategy(const cluster *self, const section *strategy)
{
    for (size_t i = 0; i < self->count; i++) {
        const section *other = self->sections[i];
        if (other == strategy || other->kind >= SECTION_ROLES)
            continue;
        if (strategy->command && other->process && strcmp(other->process, strategy->process) == 0)
            return error_set(-EINVAL, "a strategy with a command needs a process of its own, and %s is in it too",
                             other->name);
        if (other->kind == SECTION_STRATEGY && other->account && strcmp(other->account, strategy->account) == 0)
            return error_set(-EINVAL, "%s trades %s too, and an account has one login at a time", other->name,
                             other->account);
    }
    return cluster_count(self, SECTION_FRONT, UNSET) ? 0 : error_set(-EINVAL, "it needs a [front]");
}

static int check_core(const cluster *self, const section *core_section)
{
    unsigned members = cluster_count(self, SECTION_CORE, core_section->partition);
    if (members > BUS_MEMBERS_MAX)
        return error_set(-EINVAL, "a partition has at most %d cores", BUS_MEMBERS_MAX);
    if (members > 1 && !core_section->replicate)
        return error_set(-EINVAL, "its partition has %u cores, so it needs 'replicate'", members);
    if (self->settings->min_insync > members)
        return error_set(-EINVAL, "its partition has fewer cores than min_insync");
    if (core_section->admin && !self->settings->admin_key_file)
        return error_set(-EINVAL, "'admin' needs admin_key_file in [cluster]");
    return 0;
}

static int check_venue(const cluster *self, const section *venue)
{
    bool is_plugin = venue->protocol + VENUE_FIX44 == VENUE_PLUGIN;
    if (is_plugin != (venue->plugin != NULL))
        return error_set(-EINVAL, "'plugin' and 'protocol = plugin' go together");
    if (!is_plugin && !venue->address)
        return error_set(-EINVAL, "it needs 'address', the exchange's host:port");
    unsigned served = 0, sessions = 0;
    TRY(cluster_venue_exchanges(venue, &served));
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

static int check_section(const cluster *self, const section *each)
{
    record_settings rules;
    if (each->partition >= self->partitions)
        return error_set(-EINVAL, "its partition has no [core]");
    switch (each->kind) {
    case SECTION_CLUSTER:
        return cluster_rules(self, &rules);
    case SECTION_STRATEGY:
        return check_strategy(self, each);
    case SECTION_CORE:
        return check_core(self, each);
    case SECTION_PROCESS:
        return check_process(self, each);
    case SECTION_VENUE:
        return check_venue(self, each);
    case SECTION_FEED:
    case SECTION_EXCHANGE:
        if (cluster_count(self, each->kind, UNSET) > 1)
            return error_set(-EINVAL, "a cluster has one [%s]", section_kind_name(each->kind));
        if (each->kind == SECTION_FEED && each->control &&
            cluster_count(self, SECTION_STRATEGY, UNSET) > REPLAY_STRATEGIES_MAX)
            return error_set(-EINVAL, "a replay paces at most %d strategies", REPLAY_STRATEGIES_MAX);
        if (each->kind == SECTION_FEED && each->speed == SPEED_STEP && !cluster_count(self, SECTION_EXCHANGE, UNSET))
            return error_set(-EINVAL, "step mode needs the [exchange] simulator: set 'speed' to max or a number");
        if (each->kind == SECTION_FEED && each->speed == SPEED_STEP && !each->control)
            return error_set(-EINVAL, "step mode needs 'control', the link on which strategies take their turns");
        return 0;
    default:
        return 0;
    }
}

static int blame(const cluster *self, const section *each, int result)
{
    if (result >= 0)
        return 0;
    return error_wrap(result, "%s:%lld: [%s %s]", self->path, (long long)each->line, section_kind_name(each->kind),
                      each->name);
}

static int count_partitions(cluster *self)
{
    self->partitions = 1;
    FOR_EACH_SECTION (each, self, SECTION_CORE)
        self->partitions = MAX(self->partitions, (uint32_t)each->partition + 1);
    for (uint32_t partition = 0; partition < self->partitions; partition++)
        if (cluster_count(self, SECTION_CORE, partition) == 0)
            return error_set(-EINVAL, "%s: partition %u has no [core]", self->path, partition);
    return 0;
}

int cluster_check(cluster *self)
{
    if (!self->settings)
        return error_set(-EINVAL, "%s has no [cluster] section", self->path);
    for (size_t i = 0; i < self->count; i++) {
        section *each = self->sections[i];
        TRY(blame(self, each, check_required(each)));
        if (each->kind < SECTION_ROLES)
            TRY(blame(self, each, place_role(self, each)));
    }
    TRY(count_partitions(self));
    for (size_t i = 0; i < self->count; i++)
        TRY(blame(self, self->sections[i], check_section(self, self->sections[i])));
    return 0;
}
