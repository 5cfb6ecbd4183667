/* The keys of [process], and how it must fit the rest of the cluster. */
#include "trade/cluster/keys.h"

#define AT(member) offsetof(process_section, member)

/* clang-format off */
static const cluster_key keys[] = {
    {"cpu", KEY_INTEGER, AT(cpu), .help = "the core to pin it to", .preset = UNSET, .max = 1023},
    {"wait", KEY_CHOICE, AT(wait), .help = "auto sleeps, but not in trading hours on a core of its own; spin never does",
     .choices = {"auto", "spin"}},
    {"spin", KEY_DURATION, AT(spin_ns), .help = "sleep after spinning this long, at any hour; 0 on a shared core",
     .preset = 2 * NS_PER_MS, .max = KEY_HOUR_NS},
    {"launcher", KEY_TEXT, AT(launcher), .help = "how 'run' and 'drill' reach its host, such as 'ssh b'"},
    {0},
};
/* clang-format on */

static int check(const cluster *layout, const section *head, const char **key)
{
    (void)key;
    for (section_kind kind = 0; kind < SECTION_ROLES; kind++)
        if (process_has_role(layout, SECTION_AS(process_section, head), kind))
            return 0;
    return error_set(-EINVAL, "no role names it as its 'process'");
}

const section_type process_section_type = {
    .help = "One 'tickwire node': a thread that runs the roles which name it.",
    .size = sizeof(process_section),
    .keys = keys,
    .check = check,
};
