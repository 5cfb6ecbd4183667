/* The keys of [exchange]. */
#include "msg/url.h"
#include "trade/cluster/keys.h"

#define AT(member) offsetof(exchange_section, member)

static int is_host_and_port(const void *field)
{
    return address_check(*(const char *const *)field);
}

/* clang-format off */
static const cluster_key keys[] = {
    KEY_ROW_PROCESS,
    {"listen", KEY_TEXT, AT(listen), .help = "host:port, for FIX", .check = is_host_and_port, .is_required = true},
    {"control", KEY_TEXT, AT(control), .help = "the link on which the feed gives it quotes", .check = key_is_link,
     .is_required = true},
    {"password_file", KEY_PATH, AT(password_file), .help = "holds the Logon's password"},
    {"queue", KEY_CHOICE, AT(queue), .choices = {"auto", "no", "yes"},
     .help = "whether a resting order fills when its turn in the market's queue comes; auto: with live ticks"},
    {"seed", KEY_INTEGER, AT(seed), .help = "the seed of what it makes up", .preset = 1, .max = INT64_MAX},
    {"disorder", KEY_INTEGER, AT(disorder), .help = "percent of reports that are late, repeated or swapped",
     .max = 100},
    {"nonsense", KEY_INTEGER, AT(nonsense), .help = "percent of reports that a senseless one follows", .max = 100},
    {0},
};
/* clang-format on */

const section_type exchange_section_type = {
    .help = "A role that simulates the exchanges.",
    .size = sizeof(exchange_section),
    .keys = keys,
    .is_single = true,
};
