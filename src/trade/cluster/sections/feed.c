/* The keys of [feed]. market.c checks those that only a replay needs. */
#include "trade/cluster/keys.h"
#include "trade/market/calendar.h"
#include "trade/wire/tick_reader.h"

#define AT(member) offsetof(feed_section, member)

static int is_date(const void *field)
{
    uint32_t date = (uint32_t) * (const int64_t *)field;
    return calendar_is_date(date) ? 0 : error_set(-EINVAL, "%u is no date of the form YYYYMMDD", date);
}

static int is_tcp(const void *field)
{
    const char *url = *(const char *const *)field;
    return url_is_tcp(url) ? key_is_link(field) : error_set(-EINVAL, "'%s' does not start with tcp://", url);
}

/* clang-format off */
static const cluster_key keys[] = {
    KEY_ROW_PROCESS,
    {"control", KEY_TEXT, AT(control), .help = "the link that paces a replay", .check = key_is_link},
    {"publish", KEY_TEXT, AT(publish), .help = "the feed that carries the ticks", .check = key_is_feed,
     .is_required = true},
    {"listen", KEY_TEXT, AT(listen), .help = "a tcp:// URL for strategies that cannot get that feed",
     .check = is_tcp, .is_url = true},
    {"ticks", KEY_PATHS, AT(ticks), .help = "a tick file, folder or pipe, as often as needed; without it, generated ticks"},
    {"columns", KEY_TEXT, AT(columns), .help = "where the tick files' columns are"},
    {"date", KEY_INTEGER, AT(date), .help = "the trading day, as YYYYMMDD, of ticks that have no date", .min = 19700101,
     .max = 22001231, .check = is_date},
    {"speed", KEY_SPEED, AT(speed), .help = "step, max or a multiple of real time"},
    {"limit", KEY_INTEGER, AT(limit), .help = "stop after this many ticks", .preset = INT64_MAX, .min = 1,
     .max = INT64_MAX},
    {"seed", KEY_INTEGER, AT(seed), .help = "the seed of what it makes up", .preset = 1, .max = INT64_MAX},
    {0},
};
/* clang-format on */

const section_type feed_section_type = {
    .help = "A role that publishes ticks: live ones, or a replay.",
    .size = sizeof(feed_section),
    .keys = keys,
    .is_single = true,
};
