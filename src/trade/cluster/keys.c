#include "trade/cluster/keys.h"

#include <string.h>
#include <strings.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/nearest.h"
#include "base/number.h"
#include "msg/url.h"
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

/* Names and files are left to the host that uses the URL, since they may exist only there. */
static int check_url(const char *url, url_use use)
{
    const char *const schemes[] = {"shm://", "rdma://", use == USE_LINK ? "tcp://" : "udp://"};
    const char *mark = strstr(url, "://");
    char typed[16];
    snprintf(typed, sizeof typed, "%.*s", mark ? (int)(mark - url) + 3 : 0, url);
    nearest guess = {.typed = typed};
    for (size_t i = 0; i < COUNT_OF(schemes); i++)
        nearest_offer(&guess, schemes[i]);
    if (guess.distance == 0)
        return url_check(url, use);
    return error_set(-EINVAL, "'%s' does not start with shm://, rdma:// or %s%s%s", url, schemes[2],
                     mark ? "; the nearest is " : "", mark ? guess.best : "");
}

static int is_link(const void *field)
{
    return check_url(*(const char *const *)field, USE_LINK);
}

static int is_feed(const void *field)
{
    return check_url(*(const char *const *)field, USE_FEED);
}

static int is_host_and_port(const void *field)
{
    return url_check_host_and_port(*(const char *const *)field);
}

static int is_comp_id(const void *field)
{
    const char *text = *(const char *const *)field;
    if (strlen(text) >= FIX_COMP_ID_SIZE)
        return error_set(-EINVAL, "'%s' is longer than %d characters", text, FIX_COMP_ID_SIZE - 1);
    return 0;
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
    {"max_accounts", CLUSTER, 0, KEY_INTEGER, AT(max_accounts), .help = "room for accounts in each partition", .min = 1, .max = 60000},
    {"max_instruments", CLUSTER, 0, KEY_INTEGER, AT(max_instruments), .help = "room for instruments in each partition", .min = 1,
     .max = 16384},
    {"max_orders", CLUSTER, 0, KEY_INTEGER, AT(max_orders), .help = "room for working orders in each partition", .min = 16,
     .max = 1 << 24},
    {"durability", CLUSTER, 0, KEY_CHOICE, AT(durability), .help = "where a record must be before it counts",
     .choices = {"memory", "disk"}},
    {"journal_size", CLUSTER, 0, KEY_BYTES, AT(journal_bytes), .help = "the size of the live journal, in /dev/shm", .min = 1 << 20,
     .max = INT64_C(1) << 36},
    {"snapshot_records", CLUSTER, 0, KEY_INTEGER, AT(snapshot_records), .help = "how many records lie between snapshots", .min = 100,
     .max = INT64_MAX},
    {"retain", CLUSTER, 0, KEY_BYTES, AT(retain_bytes), .help = "journal kept behind the last snapshot; without it, all",
     .min = 1, .max = INT64_MAX},
    {"min_insync", CLUSTER, 0, KEY_INTEGER, AT(min_insync), .help = "the fewest cores that a partition trades with",
     .min = 1, .max = BUS_MEMBERS_MAX},
    {"failure_timeout", CLUSTER, 0, KEY_DURATION, AT(failure_timeout_ns), .help = "silence that counts as failure",
     .preset = 250 * NS_PER_MS, .min = NS_PER_MS, .max = HOUR},
    {"etcd", CLUSTER, 0, KEY_TEXT, AT(etcd), .help = "etcd's URLs, with commas; without it, a locked file in dir"},
    {"etcd_ca_file", CLUSTER, 0, KEY_PATH, AT(etcd_ca_file), .help = "the authority that signed etcd's certificate"},
    {"etcd_cert_file", CLUSTER, 0, KEY_PATH, AT(etcd_cert_file), .help = "our certificate, for etcd"},
    {"etcd_key_file", CLUSTER, 0, KEY_PATH, AT(etcd_key_file), .help = "that certificate's key"},
    {"etcd_user", CLUSTER, 0, KEY_TEXT, AT(etcd_user), .help = "who we are to etcd"},
    {"etcd_password_file", CLUSTER, 0, KEY_PATH, AT(password_file), .help = "holds etcd_user's password"},

    {"cpu", PROCESS, 0, KEY_INTEGER, AT(cpu), .help = "the core to pin it to", .preset = UNSET, .max = 1023},
    {"wait", PROCESS, 0, KEY_CHOICE, AT(wait), .help = "auto spins and then sleeps; spin never sleeps",
     .choices = {"auto", "spin"}},
    {"spin", PROCESS, 0, KEY_DURATION, AT(spin_ns), .help = "how long to spin before sleeping; 0 on a shared core",
     .preset = 2 * NS_PER_MS, .max = HOUR},
    {"launcher", PROCESS, 0, KEY_TEXT, AT(launcher), .help = "how 'run' and 'drill' reach its host, such as 'ssh b'"},

    {"process", ROLES, 0, KEY_TEXT, AT(process), .help = "the process that it runs in; without it, one of its own"},
    {"partition", CORE | GATEWAY | VENUE, 0, KEY_INTEGER, AT(partition), .help = "the partition that it serves, counted from 0",
     .max = PARTITIONS_MAX - 1},
    {"listen", FRONT | CORE, FRONT | CORE, KEY_TEXT, AT(listen), .help = "the URL at which it is reached", .check = is_link},
    {"listen", EXCHANGE, EXCHANGE, KEY_TEXT, AT(listen), .help = "host:port, for FIX", .check = is_host_and_port},
    {"admin", CORE, 0, KEY_TEXT, AT(admin), .help = "where 'tickwire admin' reaches it", .check = is_link},
    {"replicate", CORE, 0, KEY_TEXT, AT(replicate), .help = "where the partition's other cores reach it",
     .check = is_link},
    {"control", FEED | EXCHANGE, EXCHANGE, KEY_TEXT, AT(control), .help = "the link that paces a replay",
     .check = is_link},

    {"exchanges", VENUE, 0, KEY_TEXT, AT(exchanges), .help = "such as SHFE, INE; without it, all that no other venue names"},
    {"protocol", VENUE, 0, KEY_CHOICE, AT(protocol), .help = "what it speaks", .choices = {"fix44", "fixt11", "plugin"}},
    {"address", VENUE, 0, KEY_TEXT, AT(address), .help = "the exchange's host:port"},
    {"sender", VENUE, 0, KEY_TEXT, AT(sender), .help = "SenderCompID; TW and the partition by default",
     .check = is_comp_id},
    {"target", VENUE, 0, KEY_TEXT, AT(target), .help = "TargetCompID; the exchange's name by default",
     .check = is_comp_id},
    {"username", VENUE, 0, KEY_TEXT, AT(username), .help = "the Logon's user name"},
    {"password_file", VENUE | EXCHANGE, 0, KEY_PATH, AT(password_file), .help = "holds the Logon's password"},
    {"heartbeat", VENUE, 0, KEY_DURATION, AT(heartbeat_ns), .help = "FIX's HeartBtInt, in whole seconds", .min = NS_PER_S, .max = HOUR,
     .check = is_whole_seconds},
    {"pace", VENUE, 0, KEY_INTEGER, AT(pace), .help = "the most orders and cancels in a second", .max = VENUE_PACE_MAX},
    {"reset_daily", VENUE, 0, KEY_CHOICE, AT(reset_daily), .help = "start each trading day at sequence number 1",
     .choices = {"no", "yes"}},
    {"plugin", VENUE, 0, KEY_PATH, AT(plugin), .help = "a shared object written against venue.h"},
    {"plugin_options", VENUE, 0, KEY_TEXT, AT(plugin_options), .help = "handed to the plug-in as they are"},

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
    {"seed", FEED | EXCHANGE, 0, KEY_INTEGER, AT(seed), .help = "the seed of what it makes up", .preset = 1, .max = INT64_MAX},
    {"disorder", EXCHANGE, 0, KEY_INTEGER, AT(disorder), .help = "percent of reports that are late, repeated or swapped",
     .max = 100},
    {"nonsense", EXCHANGE, 0, KEY_INTEGER, AT(nonsense), .help = "percent of reports that a senseless one follows",
     .max = 100},

    {"account", STRATEGY, STRATEGY, KEY_TEXT, AT(account), .help = "the account that it trades"},
    {"command", STRATEGY, 0, KEY_TEXT, AT(command), .help = "your own program; without it, the built-in quoter"},
};
/* clang-format on */

const size_t cluster_key_count = COUNT_OF(cluster_keys);
_Static_assert(COUNT_OF(cluster_keys) <= CLUSTER_KEYS_MAX, "one bit for each key");

const char *section_kind_help(section_kind kind)
{
    static const char *const helps[SECTION_KINDS] = {
        [SECTION_CLUSTER] = "What every process shares. There is one.",
        [SECTION_PROCESS] = "One 'tickwire node': a thread that runs the roles which name it.",
        [SECTION_STRATEGY] = "A role that trades one account.",
        [SECTION_FRONT] = "A role that checks the strategies' logins, and passes their orders on.",
        [SECTION_CORE] =
            "A role that keeps risk, funds, positions and the journal. Those of one partition are replicas.",
        [SECTION_GATEWAY] = "A role that talks to the venues. A second one in a partition stands by.",
        [SECTION_FEED] = "A role that replays ticks.",
        [SECTION_EXCHANGE] = "A role that simulates the exchanges.",
        [SECTION_VENUE] = "How the gateways reach one or more exchanges.",
    };
    return helps[kind];
}

const char *key_form(const cluster_key *key, char out[KEY_TEXT_MAX])
{
    static const char *const forms[] = {
        [KEY_TEXT] = "TEXT",         [KEY_PATH] = "PATH",  [KEY_PATHS] = "PATH", [KEY_INTEGER] = "N",
        [KEY_DURATION] = "DURATION", [KEY_BYTES] = "SIZE", [KEY_CHOICE] = "",    [KEY_SPEED] = "step|max|N",
    };
    bool is_url = key->check == is_link || key->check == is_feed;
    int used = snprintf(out, KEY_TEXT_MAX, "%s", is_url ? "URL" : forms[key->type]);
    for (size_t i = 0; i < COUNT_OF(key->choices) && key->choices[i]; i++)
        used += snprintf(out + used, (size_t)(KEY_TEXT_MAX - used), "%s%s", i ? "|" : "", key->choices[i]);
    return out;
}

const char *key_number_text(const cluster_key *key, int64_t value, char out[KEY_TEXT_MAX])
{
    char digits[DECIMAL_TEXT_MAX];
    bool in_seconds = value % NS_PER_S == 0;
    if (key->type == KEY_CHOICE)
        return key->choices[value];
    if (key->type == KEY_SPEED)
        return value == SPEED_STEP  ? "step"
               : value == SPEED_MAX ? "max"
                                    : decimal_format(out, value, SPEED_DECIMALS, 0);
    if (key->type != KEY_DURATION)
        return decimal_format(out, value, 0, 0);
    snprintf(out, KEY_TEXT_MAX, "%s%s", decimal_format(digits, value, in_seconds ? 9 : 6, 0), in_seconds ? "s" : "ms");
    return out;
}

const char *key_default(const cluster_key *key, char out[KEY_TEXT_MAX])
{
    bool is_word = key->type == KEY_CHOICE || key->type == KEY_SPEED;
    return is_word || (key->preset > 0 && key->preset < INT64_MAX) ? key_number_text(key, key->preset, out) : NULL;
}

int key_find(section_kind kind, const char *name, const cluster_key **out)
{
    nearest guess = {.typed = name};
    unsigned elsewhere = 0;
    for (const cluster_key *key = cluster_keys; key < cluster_keys + cluster_key_count; key++) {
        bool is_named = strcasecmp(key->name, name) == 0;
        elsewhere |= is_named ? key->kinds : 0;
        if (!(key->kinds & 1u << kind))
            continue;
        *out = key;
        if (is_named)
            return 0;
        nearest_offer(&guess, key->name);
    }
    char homes[128] = "";
    for (section_kind other = 0; other < SECTION_KINDS; other++)
        if (elsewhere & 1u << other)
            snprintf(homes + strlen(homes), sizeof homes - strlen(homes), "%s [%s]",
                     homes[0] ? " or" : ", which belongs in", section_kind_name(other));
    return error_set(-EINVAL, "[%s] has no key '%s'%s; the nearest is '%s'", section_kind_name(kind), name, homes,
                     guess.best);
}
