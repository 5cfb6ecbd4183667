/* The keys of [core], and how it must fit the rest of the cluster. */
#include "trade/cluster/keys.h"

#define AT(member) offsetof(core_section, member)

/* clang-format off */
static const cluster_key keys[] = {
    {"dir", KEY_PATH, AT(dir), .help = "where the journals are kept"},
    KEY_ROW_PROCESS,
    KEY_ROW_PARTITION,
    {"listen", KEY_TEXT, AT(listen), .help = "the URL at which it is reached", .check = key_is_link,
     .is_required = true},
    {"admin", KEY_TEXT, AT(admin), .help = "where 'tickwire admin' reaches it", .check = key_is_link},
    {"replicate", KEY_TEXT, AT(replicate), .help = "where the partition's other cores reach it", .check = key_is_link},
    {0},
};
/* clang-format on */

static int check(const cluster *layout, const section *head, const char **key)
{
    const core_section *self = SECTION_AS(core_section, head);
    unsigned members = cluster_count(layout, SECTION_CORE, head->partition);
    if (members > BUS_MEMBERS_MAX)
        return key_refuse(key, "partition", "a partition has at most %d cores", BUS_MEMBERS_MAX);
    if (members > 1 && !self->replicate)
        return error_set(-EINVAL, "its partition has %u cores, so it needs 'replicate'", members);
    if (self->admin && !layout->settings->admin_key_file)
        return key_refuse(key, "admin", "'admin' needs admin_key_file in [cluster]");
    return 0;
}

const section_type core_section_type = {
    .help = "A role that keeps risk, funds, positions and the journal. Those of one partition are replicas.",
    .size = sizeof(core_section),
    .keys = keys,
    .check = check,
};
