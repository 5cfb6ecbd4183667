/* The keys of [gateway]. */
#include "trade/cluster/keys.h"

/* clang-format off */
static const cluster_key keys[] = {
    KEY_ROW_PROCESS,
    KEY_ROW_PARTITION,
    {0},
};
/* clang-format on */

const section_type gateway_section_type = {
    .help = "A role that talks to the venues. A second one in a partition stands by.",
    .size = sizeof(gateway_section),
    .keys = keys,
};
