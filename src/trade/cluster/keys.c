#include "trade/cluster/keys.h"

#include <string.h>
#include <strings.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/nearest.h"
#include "trade/market/calendar.h"
#include "trade/wire/replay.h"

enum {
    STRATEGY = 1 << SECTION_STRATEGY,
    FRONT = 1 << SECTION_FRONT,
    CORE = 1 << SECTION_CORE,
    GATEWAY = 1 << SECTION_GATEWAY,
    FEED = 1 << SECTION_FEED,
    EXCHANGE = 1 << SECTION_EXCHANGE,
    ROLES = (1 << SECTION_ROLES) - 1,
    CLUSTER = 1 << SECTION_CLUSTER,
    PROCESS = 1 << SECTION_PROCESS,
    VENUE = 1 << SECTION_VENUE,
};

#define AT(member) offsetof(section, member)
#define HOUR (3600 * NS_PER_S)

/* The rest of a URL is left to the host that uses it, since its names and files may exist only there. */
static int check_scheme(const char *url, const char *third)
{
    const char *const schemes[] = {"shm://", "rdma://", third};
    for (size_t i = 0; i < COUNT_OF(schemes); i++)
        if (strncasecmp(url, schemes[i], strlen(schemes[i])) == 0)
            return 0;
    return error_set(-EINVAL, "'%s' does not start with shm://, rdma:// or %s", url, third);
}

static int is_link(const void *field)
{
    return check_scheme(*(const char *const *)field, "tcp://");
}

static int is_feed(const void *field)
{
    return check_scheme(*(const char *const *)field, "udp://");
}

static int is_name(const void *field)
{
    return cluster_check_name(*(const char *const *)field);
}

static int is_date(const void *field)
{
    uint32_t date = (uint32_t) * (const int64_t *)field;
    return calendar_is_date(date) ? 0 : error_set(-EINVAL, "%u is no date of the form YYYYMMDD", date);
}

static int is_whole_seconds(const void *field)
{
    return *(const int64_t *)field % NS_PER_S == 0 ? 0 : error_set(-EINVAL, "FIX takes only whole seconds");
}

/* clang-format off */
const cluster_key cluster_keys[] = {
    {"name", CLUSTER, 0, KEY_TEXT, AT(cluster_name), .help = "stamped on the journals, and the key in etcd",
     .check = is_name},
    {"dir", CLUSTER | CORE, 0, KEY_PATH, AT(dir), .help = "where the journals are kept"},
    {"key_file", CLUSTER, CLUSTER, KEY_PATH, AT(key_file), .help = "the key that the roles prove to each other"},
    {"admin_key_file", CLUSTER, 0, KEY_PATH, AT(admin_key_file), .help = "the key that 'tickwire admin' proves"},
    {"accounts", CLUSTER, CLUSTER, KEY_PATH, AT(accounts), .help = "a table of id, cash and secret"},
    {"instruments", CLUSTER, 0, KEY_PATH, AT(instruments), .help = "a table of contracts; without it, built-in ones"},
    {"instrument_columns", CLUSTER, 0, KEY_TEXT, AT(instrument_columns), .help = "where that table's columns are"},
    {"positions", CLUSTER, 0, KEY_PATH, AT(positions), .help = "a table of the lots that new accounts start with"},
    {"holidays", CLUSTER, 0, KEY_PATH, AT(holidays), .help = "the dates on which the exchanges are shut"},
    {"rules", CLUSTER, 0, KEY_TEXT, AT(rules), .help = "settings of the counter, such as margin_basis=last"},
    {"clock", CLUSTER, 0, KEY_CHOICE, AT(clock), .help = "what rate limits, order ages and trading hours follow",
     .choices = {"ticks", "wall"}},
    {"order_age", CLUSTER | VENUE, 0, KEY_DURATION, AT(order_age_ns), .help = "an older order is rejected, not sent",
     .preset = 5 * NS_PER_S, .max = 24 * HOUR},
    {"max_accounts", CLUSTER, 0, KEY_INTEGER, AT(max_accounts), .help = "in one partition", .min = 1, .max = 60000},
    {"max_instruments", CLUSTER, 0, KEY_INTEGER, AT(max_instruments), .help = "in one partition", .min = 1,
     .max = 16384},
    {"max_orders", CLUSTER, 0, KEY_INTEGER, AT(max_orders), .help = "working at once in one partition", .min = 16,
     .max = 1 << 24},
    {"durability", CLUSTER, 0, KEY_CHOICE, AT(durability), .help = "where a record must be before it counts",
     .choices = {"memory", "disk"}},
    {"journal_size", CLUSTER, 0, KEY_SIZE, AT(journal_bytes), .help = "of the live journal, in memory", .min = 1 << 20,
     .max = INT64_C(1) << 36},
    {"snapshot_records", CLUSTER, 0, KEY_INTEGER, AT(snapshot_records), .help = "between snapshots", .min = 100,
     .max = INT64_MAX},
    {"retain", CLUSTER, 0, KEY_SIZE, AT(retain_bytes), .help = "how much journal to keep behind the last snapshot",
     .min = 1, .max = INT64_MAX},
    {"min_insync", CLUSTER, 0, KEY_INTEGER, AT(min_insync), .help = "the fewest cores that a partition trades with",
     .min = 1, .max = BUS_MEMBERS_MAX},
    {"failure_timeout", CLUSTER, 0, KEY_DURATION, AT(failure_timeout_ns), .help = "silence that counts as failure",
     .preset = 250 * NS_PER_MS, .min = NS_PER_MS, .max = HOUR},
    {"etcd", CLUSTER, 0, KEY_TEXT, AT(etcd), .help = "its endpoints, with commas; without it, a locked file in dir"},
    {"etcd_ca_file", CLUSTER, 0, KEY_PATH, AT(etcd_ca_file), .help = "the authority that signed etcd's certificate"},
    {"etcd_cert_file", CLUSTER, 0, KEY_PATH, AT(etcd_cert_file), .help = "our certificate"},
    {"etcd_key_file", CLUSTER, 0, KEY_PATH, AT(etcd_key_file), .help = "our certificate's key"},
    {"etcd_user", CLUSTER, 0, KEY_TEXT, AT(etcd_user), .help = "who we are to etcd"},
    {"etcd_password_file", CLUSTER, 0, KEY_PATH, AT(password_file), .help = "holds that user's password"},

    {"cpu", PROCESS, 0, KEY_INTEGER, AT(cpu), .help = "the core to pin it to", .preset = UNSET, .max = 1023},
    {"wait", PROCESS, 0, KEY_CHOICE, AT(wait), .help = "auto spins and then sleeps; spin never sleeps",
     .choices = {"auto", "spin"}},
    {"spin", PROCESS, 0, KEY_DURATION, AT(spin_ns), .help = "how long to spin before sleeping; 0 on a shared core",
     .preset = 2 * NS_PER_MS, .max = HOUR},
    {"launcher", PROCESS, 0, KEY_TEXT, AT(launcher), .help = "how 'run' and 'drill' reach its host, such as 'ssh b'"},

    {"process", ROLES, 0, KEY_TEXT, AT(process), .help = "the process that it runs in; without it, one of its own"},
    {"partition", CORE | GATEWAY | VENUE, 0, KEY_INTEGER, AT(partition), .help = "counted from 0",
     .max = PARTITIONS_MAX - 1},
    {"listen", FRONT | CORE, FRONT | CORE, KEY_TEXT, AT(listen), .help = "where it is reached", .check = is_link},
    {"listen", EXCHANGE, EXCHANGE, KEY_TEXT, AT(listen), .help = "host:port, for FIX"},
    {"admin", CORE, 0, KEY_TEXT, AT(admin), .help = "where 'tickwire admin' reaches it", .check = is_link},
    {"replicate", CORE, 0, KEY_TEXT, AT(replicate), .help = "where the partition's other cores reach it",
     .check = is_link},
    {"control", FEED | EXCHANGE, EXCHANGE, KEY_TEXT, AT(control), .help = "the link that paces a replay",
     .check = is_link},

    {"exchanges", VENUE, 0, KEY_TEXT, AT(exchanges), .help = "those that it serves; without it, all the others"},
    {"protocol", VENUE, 0, KEY_CHOICE, AT(protocol), .help = "what it speaks", .choices = {"fix44", "fixt11", "plugin"}},
    {"address", VENUE, 0, KEY_TEXT, AT(address), .help = "host:port"},
    {"sender", VENUE, 0, KEY_TEXT, AT(sender), .help = "SenderCompID; TW and the partition by default"},
    {"target", VENUE, 0, KEY_TEXT, AT(target), .help = "TargetCompID; the exchange's name by default"},
    {"username", VENUE, 0, KEY_TEXT, AT(username), .help = "for the Logon"},
    {"password_file", VENUE | EXCHANGE, 0, KEY_PATH, AT(password_file), .help = "holds the Logon's password"},
    {"heartbeat", VENUE, 0, KEY_DURATION, AT(heartbeat_ns), .help = "whole seconds", .min = NS_PER_S, .max = HOUR,
     .check = is_whole_seconds},
    {"pace", VENUE, 0, KEY_INTEGER, AT(pace), .help = "the most orders and cancels in a second", .max = VENUE_PACE_MAX},
    {"reset_daily", VENUE, 0, KEY_CHOICE, AT(reset_daily), .help = "start each trading day at sequence number 1",
     .choices = {"no", "yes"}},
    {"plugin", VENUE, 0, KEY_PATH, AT(plugin), .help = "a shared object written against venue.h"},
    {"plugin_options", VENUE, 0, KEY_TEXT, AT(plugin_options), .help = "handed to it as they are"},

    {"publish", FEED, FEED, KEY_TEXT, AT(publish), .help = "the feed that carries the ticks", .check = is_feed},
    {"subscribe", STRATEGY, 0, KEY_TEXT, AT(subscribe), .help = "the feed as its host names it, if that differs",
     .check = is_feed},
    {"ticks", FEED, 0, KEY_PATHS, AT(ticks), .help = "a tick file, as often as needed; without it, generated ticks"},
    {"columns", FEED, 0, KEY_TEXT, AT(columns), .help = "where the tick files' columns are"},
    {"date", FEED, 0, KEY_INTEGER, AT(date), .help = "the trading day, as YYYYMMDD, of ticks that have no date",
     .min = 19700101, .max = 22001231, .check = is_date},
    {"speed", FEED, 0, KEY_SPEED, AT(speed), .help = "step, max or a multiple of real time"},
    {"limit", FEED, 0, KEY_INTEGER, AT(limit), .help = "stop after this many ticks", .preset = INT64_MAX, .min = 1,
     .max = INT64_MAX},
    {"seed", FEED | EXCHANGE, 0, KEY_INTEGER, AT(seed), .help = "of what it makes up", .preset = 1, .max = INT64_MAX},
    {"disorder", EXCHANGE, 0, KEY_INTEGER, AT(disorder), .help = "percent of reports that are late, repeated or swapped",
     .max = 100},
    {"nonsense", EXCHANGE, 0, KEY_INTEGER, AT(nonsense), .help = "percent of reports that a senseless one follows",
     .max = 100},

    {"account", STRATEGY, STRATEGY, KEY_TEXT, AT(account), .help = "the account that it trades"},
    {"command", STRATEGY, 0, KEY_TEXT, AT(command), .help = "your own program; without it, the built-in quoter"},
};
/* clang-format on */

const size_t cluster_key_count = COUNT_OF(cluster_keys);
_Static_assert(COUNT_OF(cluster_keys) <= 64, "one bit for each key");

int key_find(section_kind kind, const char *name, const cluster_key **out)
{
    nearest guess = {.typed = name};
    for (const cluster_key *key = cluster_keys; key < cluster_keys + cluster_key_count; key++) {
        if (!(key->kinds & 1u << kind))
            continue;
        *out = key;
        if (strcasecmp(key->name, name) == 0)
            return 0;
        nearest_offer(&guess, key->name);
    }
    return error_set(-EINVAL, "[%s] has no key '%s'; the nearest is '%s'", section_kind_name(kind), name, guess.best);
}
