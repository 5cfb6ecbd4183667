/* Whether a cluster's ticks are live or replayed, which clock it follows therefore, and what a replay may reach. */
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "trade/cluster/keys.h"
#include "trade/wire/replay.h"

static bool is_pipe(const char *path, const void *unused)
{
    (void)unused;
    struct stat file;
    return stat(path, &file) == 0 && S_ISFIFO(file.st_mode);
}

bool cluster_is_live(const cluster *self)
{
    const feed_section *feed = CLUSTER_FIRST(feed_section, self);
    return CLUSTER_FIRST(source_section, self) ||
           (feed && self->settings->clock == CLOCK_WALL && section_any_path(&feed->head, is_pipe, NULL));
}

/* A pipe may be on another host, or not be made yet. So ticks count as a replay only if they are seen to be in files.
 */
bool cluster_replays(const cluster *self)
{
    const feed_section *feed = CLUSTER_FIRST(feed_section, self);
    if (!feed || cluster_is_live(self))
        return false;
    for (size_t i = 0; i < feed->ticks.count; i++)
        if (!file_changed_ns(feed->ticks.items[i]))
            return false;
    return true;
}

/* It does not ask about pipes, which only the feed's host can see: every core must come to the same answer. */
bool cluster_follows_wall(const cluster *self)
{
    return self->settings->clock == CLOCK_WALL || !CLUSTER_FIRST(feed_section, self) ||
           CLUSTER_FIRST(source_section, self);
}

static bool starts_with_any(const char *text, const char *const *starts, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (strncmp(text, starts[i], strlen(starts[i])) == 0)
            return true;
    return false;
}

/* Names are not looked up, since each host may resolve them differently. */
static bool leads_to_simulator(const cluster *self, const venue_section *venue)
{
    static const char *const anywhere[] = {"0.0.0.0:", "[::]:"}, *const loopback[] = {"127.0.0.1:", "localhost:"};
    const exchange_section *simulator = CLUSTER_FIRST(exchange_section, self);
    if (simulator && venue->replay == VENUE_REPLAY_SIMULATOR)
        return true;
    const char *port = venue->address ? strrchr(venue->address, ':') : NULL;
    if (!simulator || !port || strcmp(port, strrchr(simulator->listen, ':')) != 0)
        return false;
    return strcmp(venue->address, simulator->listen) == 0 ||
           starts_with_any(simulator->listen, anywhere, COUNT_OF(anywhere)) ||
           (starts_with_any(simulator->listen, loopback, COUNT_OF(loopback)) &&
            starts_with_any(venue->address, loopback, COUNT_OF(loopback)));
}

static bool is_real(const cluster *self, const venue_section *venue)
{
    return !leads_to_simulator(self, venue) && venue->replay != VENUE_REPLAY_YES;
}

bool cluster_has_real_venue(const cluster *self)
{
    FOR_EACH_OF (venue_section, venue, self)
        if (is_real(self, venue))
            return true;
    return false;
}

static int check_venue(const cluster *self, const venue_section *venue)
{
    if (is_real(self, venue))
        return error_set(-EINVAL,
                         "it is not the simulator, and the ticks are %s, so orders would reach it at false prices. To "
                         "trade live, give the feed a [source]. For a test venue, set 'replay = yes'%s",
                         CLUSTER_FIRST(feed_section, self)->ticks.count ? "replayed" : "made up",
                         CLUSTER_FIRST(exchange_section, self) ? " and remove [exchange]" : "");
    if (!leads_to_simulator(self, venue) && CLUSTER_FIRST(exchange_section, self))
        return error_set(-EINVAL,
                         "it is not the simulator, so a replay would wait for ever for its orders to get there. "
                         "Remove [exchange], or if a proxy leads to that, set 'replay = simulator'");
    return 0;
}

static int check_pace(const cluster *self, const feed_section *feed, const char **key)
{
    if (feed->control && cluster_count(self, SECTION_STRATEGY, UNSET) > REPLAY_STRATEGIES_MAX)
        return error_set(-EINVAL, "a replay paces at most %d strategies", REPLAY_STRATEGIES_MAX);
    const char *or_live = section_any_path(&feed->head, is_pipe, NULL) ? ". For live ticks, set 'clock = wall'" : "";
    if (feed->speed == SPEED_STEP && !CLUSTER_FIRST(exchange_section, self))
        return key_refuse(key, "speed", "step mode needs the [exchange] simulator: set 'speed' to max or a number%s",
                          or_live);
    if (feed->speed == SPEED_STEP && !feed->control)
        return error_set(-EINVAL, "step mode needs 'control', the link on which strategies take their turns%s",
                         or_live);
    return 0;
}

int cluster_check_replay(const cluster *self)
{
    const feed_section *feed = CLUSTER_FIRST(feed_section, self);
    const char *key = NULL;
    int result = check_pace(self, feed, &key);
    FOR_EACH_OF (venue_section, venue, self)
        if (result == 0)
            TRY(section_blame(self, &venue->head, "address", check_venue(self, venue)));
    return section_blame(self, &feed->head, key, result);
}

static int64_t stamp_of(const char *path)
{
    struct stat file;
    return path && stat(path, &file) == 0 ? file.st_mtim.tv_sec + file.st_mtim.tv_nsec + file.st_size : 0;
}

int64_t cluster_market_stamp(const cluster *self)
{
    return stamp_of(self->settings->instruments) + stamp_of(self->settings->holidays);
}
