/* The keys of [cluster], and how it must fit the rest of the cluster. */
#include "trade/cluster/keys.h"

#define AT(member) offsetof(cluster_section, member)

static int is_name(const void *field)
{
    return cluster_check_name(*(const char *const *)field);
}

/* clang-format off */
static const cluster_key keys[] = {
    {"name", KEY_TEXT, AT(cluster_name), .help = "stamped on the journals, and the key in etcd", .check = is_name},
    {"dir", KEY_PATH, AT(dir), .help = "where the journals are kept"},
    {"key_file", KEY_PATH, AT(key_file), .help = "the key that the roles prove to each other", .is_required = true},
    {"admin_key_file", KEY_PATH, AT(admin_key_file), .help = "the key that 'tickwire admin' proves"},
    {"accounts", KEY_PATH, AT(accounts), .help = "a table of id, cash and secret", .is_required = true},
    {"instruments", KEY_PATH, AT(instruments), .help = "a table of contracts; without it, built-in ones"},
    {"instrument_columns", KEY_TEXT, AT(instrument_columns), .help = "where that table's columns are"},
    {"positions", KEY_PATH, AT(positions), .help = "a table of the lots that new accounts start with"},
    {"rates", KEY_PATH, AT(rates), .help = "a table of each client's margins and fees"},
    {"message_fees", KEY_PATH, AT(message_fees), .help = "a table of what orders and cancels cost at settlement"},
    {"holidays", KEY_PATH, AT(holidays), .help = "the dates on which the exchanges are shut"},
    {"rules", KEY_TEXT, AT(rules), .help = "settings of the counter, such as margin_basis=last"},
    {"clock", KEY_CHOICE, AT(clock), .help = "what rate limits, order ages and trading hours follow",
     .choices = {"ticks", "wall"}},
    {"order_age", KEY_DURATION, AT(order_age_ns), .help = "an older order is rejected, not sent",
     .preset = 5 * NS_PER_S, .max = 24 * KEY_HOUR_NS},
    {"max_accounts", KEY_INTEGER, AT(max_accounts), .help = "room for accounts in each partition", .min = 1,
     .max = 60000},
    {"max_instruments", KEY_INTEGER, AT(max_instruments), .help = "room for instruments in each partition", .min = 1,
     .max = 16384},
    {"max_orders", KEY_INTEGER, AT(max_orders), .help = "room for working orders in each partition", .min = 16,
     .max = 1 << 24},
    {"durability", KEY_CHOICE, AT(durability), .help = "where a record must be before it counts",
     .choices = {"memory", "disk"}},
    {"journal_size", KEY_BYTES, AT(journal_bytes), .help = "the size of the live journal, in /dev/shm", .min = 1 << 20,
     .max = INT64_C(1) << 36},
    {"snapshot_records", KEY_INTEGER, AT(snapshot_records), .help = "how many records lie between snapshots",
     .min = 100, .max = INT64_MAX},
    {"retain", KEY_BYTES, AT(retain_bytes), .help = "journal kept behind the last snapshot; without it, all", .min = 1,
     .max = INT64_MAX},
    {"min_insync", KEY_INTEGER, AT(min_insync), .help = "the fewest cores that a partition trades with", .min = 1,
     .max = BUS_MEMBERS_MAX},
    {"failure_timeout", KEY_DURATION, AT(failure_timeout_ns), .help = "silence that counts as failure",
     .preset = 250 * NS_PER_MS, .min = NS_PER_MS, .max = KEY_HOUR_NS},
    {"etcd", KEY_TEXT, AT(etcd), .help = "etcd's URLs, with commas; without it, a locked file in dir"},
    {"etcd_ca_file", KEY_PATH, AT(etcd_ca_file), .help = "the authority that signed etcd's certificate"},
    {"etcd_cert_file", KEY_PATH, AT(etcd_cert_file), .help = "our certificate, for etcd"},
    {"etcd_key_file", KEY_PATH, AT(etcd_key_file), .help = "that certificate's key"},
    {"etcd_user", KEY_TEXT, AT(etcd_user), .help = "who we are to etcd"},
    {"etcd_password_file", KEY_PATH, AT(etcd_password_file), .help = "holds etcd_user's password"},
    {0},
};
/* clang-format on */

static int check(const cluster *layout, const section *head, const char **key)
{
    record_settings rules;
    for (uint32_t partition = 0; partition < layout->partitions; partition++)
        if (SECTION_AS(cluster_section, head)->min_insync > cluster_count(layout, SECTION_CORE, partition))
            return key_refuse(key, "min_insync", "partition %u has fewer cores than min_insync", partition);
    *key = "rules";
    return cluster_rules(layout, &rules);
}

const section_type cluster_section_type = {
    .help = "What every process shares. There is one.",
    .size = sizeof(cluster_section),
    .keys = keys,
    .check = check,
};
