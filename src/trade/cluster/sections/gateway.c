/* The keys of [gateway]. */
#include "trade/cluster/keys.h"

#define AT(member) offsetof(gateway_section, member)

/* clang-format off */
static const cluster_key keys[] = {
    KEY_ROW_PROCESS,
    KEY_ROW_PARTITION,
    {"trigger", KEY_CHOICE, AT(trigger), .help = "what fires armed orders; rtl is the hardware's logic, simulated",
     .choices = {"software", "rtl"}},
    {"subscribe", KEY_TEXT, AT(subscribe), .help = "the feed as its host names it, or the [feed]'s 'listen'",
     .check = key_is_feed_or_tcp, .is_url = true},
    {0},
};
/* clang-format on */

static int check(const cluster *layout, const section *head, const char **key)
{
    if (SECTION_AS(gateway_section, head)->trigger != TRIGGER_RTL)
        return 0;
    if (cluster_process_of(layout, head)->network == NET_SOCKETS)
        return key_refuse(key, "trigger", "rtl sends frames, so its process needs 'network = tap', 'xdp' or 'dpdk'");
    FOR_EACH_OF (venue_section, venue, layout)
        if (venue->tls)
            return key_refuse(key, "trigger", "rtl cannot encrypt, and a [venue] has 'tls'");
    return 0;
}

const section_type gateway_section_type = {
    .help = "A role that talks to the venues. A second one in a partition stands by.",
    .size = sizeof(gateway_section),
    .keys = keys,
    .check = check,
};
