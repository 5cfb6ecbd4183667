/* The keys of [feed], and how it must fit the rest of the cluster. */
#include "trade/cluster/keys.h"
#include "trade/market/calendar.h"
#include "trade/wire/replay.h"

#define AT(member) offsetof(feed_section, member)

static int is_date(const void *field)
{
    uint32_t date = (uint32_t) * (const int64_t *)field;
    return calendar_is_date(date) ? 0 : error_set(-EINVAL, "%u is no date of the form YYYYMMDD", date);
}

/* clang-format off */
static const cluster_key keys[] = {
    KEY_ROW_PROCESS,
    {"control", KEY_TEXT, AT(control), .help = "the link that paces a replay", .check = key_is_link},
    {"publish", KEY_TEXT, AT(publish), .help = "the feed that carries the ticks", .check = key_is_feed,
     .is_required = true},
    {"ticks", KEY_PATHS, AT(ticks), .help = "a tick file, as often as needed; without it, generated ticks"},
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

static int check(const cluster *layout, const section *head, const char **key)
{
    const feed_section *self = SECTION_AS(feed_section, head);
    if (self->control && cluster_count(layout, SECTION_STRATEGY, UNSET) > REPLAY_STRATEGIES_MAX)
        return error_set(-EINVAL, "a replay paces at most %d strategies", REPLAY_STRATEGIES_MAX);
    if (self->speed == SPEED_STEP && !cluster_count(layout, SECTION_EXCHANGE, UNSET))
        return key_refuse(key, "speed", "step mode needs the [exchange] simulator: set 'speed' to max or a number");
    if (self->speed == SPEED_STEP && !self->control)
        return error_set(-EINVAL, "step mode needs 'control', the link on which strategies take their turns");
    return 0;
}

const section_type feed_section_type = {
    .help = "A role that replays ticks.",
    .size = sizeof(feed_section),
    .keys = keys,
    .is_single = true,
    .check = check,
};
