#include "bus/config.h"

#include <stdio.h>

#include "base/clock.h"
#include "base/error.h"
#include "bus/disk/ring_file.h"

#define JOURNAL_BYTES_MAX (UINT64_C(1) << 36)
#define SEGMENT_BYTES_MIN ((size_t)16 << 10)
#define SEGMENT_BYTES_MAX ((size_t)256 << 20)

/* Names go into file heads, JSON and etcd keys as they are. */
static int copy_name(char out[BUS_NAME_MAX], const char *name, const char *what)
{
    static const char allowed[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-";
    if (!name || !*name || *name == '.' || strlen(name) >= BUS_NAME_MAX || name[strspn(name, allowed)])
        return error_set(
            -EINVAL, "the %s's name '%.80s' must be 1 to %d letters, digits, '.', '_' or '-', and not start with '.'",
            what, name ? name : "", BUS_NAME_MAX - 1);
    snprintf(out, BUS_NAME_MAX, "%s", name);
    return 0;
}

static int make_roster(const bus_config *config, roster *out)
{
    *out = (roster){.partition = config->partition};
    TRY(copy_name(out->cluster, config->cluster, "cluster"));
    if (config->member_count > BUS_MEMBERS_MAX)
        return error_set(-EINVAL, "a partition has at most %d members, not %u", BUS_MEMBERS_MAX, config->member_count);
    for (; out->count < config->member_count; out->count++) {
        const bus_member *member = &config->members[out->count];
        TRY(copy_name(out->names[out->count], member->name, "member"));
        if (roster_find(out, member->name) >= 0)
            return error_set(-EINVAL, "the member %s is listed twice", member->name);
        if (config->member_count > 1 && (!member->url || !*member->url))
            return error_set(-EINVAL, "the member %s has no URL for the other members to reach it", member->name);
    }
    if (roster_find(out, config->node) < 0)
        return error_set(-EINVAL, "the node '%.80s' is not a member of partition %u", config->node, config->partition);
    return 0;
}

static int check_limits(const bus_config *config)
{
    if (!config->folder || !*config->folder)
        return error_set(-EINVAL, "the member needs a folder for its journal");
    if (config->member_count > 1 && !config->ctx)
        return error_set(-EINVAL, "a member with peers needs a messaging context");
    if (config->min_insync > config->member_count)
        return error_set(-EINVAL, "min_insync is %u, but there are only %u members", config->min_insync,
                         config->member_count);
    if (config->producers > BUS_PRODUCERS_MAX)
        return error_set(-EINVAL, "there can be at most %d producers, not %u", BUS_PRODUCERS_MAX, config->producers);
    if (config->journal_bytes > JOURNAL_BYTES_MAX)
        return error_set(-EINVAL, "the live journal can be at most 64 GiB");
    if (config->failure_timeout_ns < NS_PER_MS || config->failure_timeout_ns > 3600 * NS_PER_S)
        return error_set(-EINVAL, "the failure timeout must be from 1 ms to an hour");
    if (config->archive_interval_ns < 100 * NS_PER_US || config->archive_interval_ns > 3600 * NS_PER_S)
        return error_set(-EINVAL, "the archive interval must be from 100 us to an hour");
    if (config->retain_bytes && !config->app.open_twin)
        return error_set(-EINVAL, "retention needs snapshots, which this application does not offer");
    return 0;
}

#define DEFAULT(field, value) (config->field = config->field ? config->field : (value))

int config_complete(bus_config *config, roster *members)
{
    DEFAULT(cluster, "tickwire");
    DEFAULT(node, "core");
    if (config->member_count == 0)
        config->members[config->member_count++] = (bus_member){.name = config->node};
    DEFAULT(producers, 1024);
    DEFAULT(min_insync, config->member_count >= 3 ? 2 : 1);
    DEFAULT(failure_timeout_ns, 250 * NS_PER_MS);
    DEFAULT(archive_interval_ns, 200 * NS_PER_MS);
    DEFAULT(snapshot_records, 4000000);
    /* Retention removes whole files, so they must be small beside what it keeps. */
    size_t segment_bytes = config->retain_bytes ? MAX(config->retain_bytes / 4, SEGMENT_BYTES_MIN) : SEGMENT_BYTES_MAX;
    DEFAULT(segment_bytes, MIN(segment_bytes, SEGMENT_BYTES_MAX));
    TRY(make_roster(config, members));
    TRY(check_limits(config));
    config->journal_bytes = live_capacity(config->journal_bytes);
    DEFAULT(disk_reserve_bytes, 2 * config->journal_bytes);
    return 0;
}
