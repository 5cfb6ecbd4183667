/* The keys of [front]. */
#include "trade/cluster/keys.h"

#define AT(member) offsetof(front_section, member)

/* clang-format off */
static const cluster_key keys[] = {
    KEY_ROW_PROCESS,
    {"listen", KEY_TEXT, AT(listen), .help = "the URL at which it is reached", .check = key_is_link,
     .is_required = true},
    {0},
};
/* clang-format on */

const section_type front_section_type = {
    .help = "A role that checks the strategies' logins, and passes their orders on.",
    .size = sizeof(front_section),
    .keys = keys,
};
