/* The cluster file: which roles there are, which process each runs in, and the URLs that join them. */
#pragma once

#include <limits.h>
#include <stdio.h>

#include "base/common.h"
#include "bus/app.h"
#include "trade/cluster/sections/cluster.h"
#include "trade/cluster/sections/core.h"
#include "trade/cluster/sections/exchange.h"
#include "trade/cluster/sections/feed.h"
#include "trade/cluster/sections/front.h"
#include "trade/cluster/sections/gateway.h"
#include "trade/cluster/sections/history.h"
#include "trade/cluster/sections/operator.h"
#include "trade/cluster/sections/process.h"
#include "trade/cluster/sections/source.h"
#include "trade/cluster/sections/strategy.h"
#include "trade/cluster/sections/venue.h"
#include "trade/schema/partition_records.h"
#include "trade/state/venue/venue.h"

enum { CLUSTER_SECTIONS_MAX = 1024 };

typedef struct {
    const char *path;
    cluster_section *settings;
    section *sections[CLUSTER_SECTIONS_MAX];
    size_t count;
    uint32_t partitions;
    struct kept_text *texts;
} cluster;

/* Reads and checks the file. Errors name its line. Call cluster_free whatever the result. */
int cluster_load(const char *path, cluster *out);
void cluster_free(cluster *self);

/* The parts of cluster_load, for a cluster that is built in memory. */
int cluster_add(cluster *self, section_kind kind, const char *name, section **out);
/* Takes a value as the file would spell it. A relative path starts at `folder`. It replaces an earlier value. */
int cluster_set(cluster *self, section *target, const char *name, const char *value, const char *folder);
int cluster_check(cluster *self);

/*
 * Writes the keys that were set, each with a comment the first time, as a file that loads to the same cluster.
 * `to_edit` adds what each kind of section is for, and its other keys as comments.
 */
int cluster_write(const cluster *self, bool to_edit, FILE *out);

/* The next section of that kind after `after`, or the first if that is NULL. */
section *cluster_next(const cluster *self, section_kind kind, const section *after);
section *cluster_find(const cluster *self, section_kind kind, const char *name);

/* The same by the name of a kind's struct, which they give: CLUSTER_FIRST(feed_section, layout). */
#define CLUSTER_FIRST(type, layout) SECTION_AS(type, cluster_next(layout, SECTION_KIND_OF(type), NULL))
#define CLUSTER_FIND(type, layout, name) SECTION_AS(type, cluster_find(layout, SECTION_KIND_OF(type), name))

/* NOLINTBEGIN(bugprone-macro-parentheses): `each` is being declared. */
#define FOR_EACH_SECTION(each, layout, of_kind)                                                                        \
    for (section *each = cluster_next(layout, of_kind, NULL); (each); (each) = cluster_next(layout, of_kind, each))
#define FOR_EACH_OF(type, each, layout)                                                                                \
    for (type *each = CLUSTER_FIRST(type, layout); (each);                                                             \
         (each) = SECTION_AS(type, cluster_next(layout, SECTION_KIND_OF(type), &(each)->head)))
/* NOLINTEND(bugprone-macro-parentheses) */

/* With UNSET for the partition, it counts them all. */
unsigned cluster_count(const cluster *self, section_kind kind, int64_t partition);
process_section *cluster_process_of(const cluster *self, const section *role);
bool process_has_role(const cluster *layout, const process_section *process, section_kind kind);

/* Whether its ticks are of days that are past or made up. */
bool cluster_replays(const cluster *self);
/* Whether rate limits, order ages and trading hours follow the wall clock, and not the ticks of a replay. */
bool cluster_follows_wall(const cluster *self);
/* Whether the [feed] takes ticks as they happen: from a [source], or from a pipe when `clock` is wall. */
bool cluster_is_live(const cluster *self);
/* Whether a venue is not the simulator, and the file does not say that orders made on replayed ticks may reach it. */
bool cluster_has_real_venue(const cluster *self);
/* A number that changes when the instruments file or the holidays file does. */
int64_t cluster_market_stamp(const cluster *self);
/* What must hold before a replay starts. It comes after any options have changed the file's keys. */
int cluster_check_replay(const cluster *self);

/* Reads a list such as "SHFE, INE" as a bit for each exchange. NULL gives 0. */
int cluster_parse_exchanges(const char *list, unsigned *mask);

/* The [venue] through which a partition reaches an exchange, or NULL. */
const venue_section *cluster_venue(const cluster *self, uint32_t partition, uint8_t exchange);
/* That session's settings. -ENOENT, with a sentence, if there is no such [venue]. */
int cluster_venue_settings(const cluster *self, uint32_t partition, uint8_t exchange, venue_settings *out);
/* The settings of the counter that `rules` asks for. */
int cluster_rules(const cluster *self, record_settings *out);

/* The [core] that a [history] follows. NULL only before cluster_check has passed. */
core_section *cluster_history_core(const cluster *self, const history_section *history);

/* The folder of a [core]'s journal. */
int cluster_core_folder(const cluster *self, const core_section *member, char out[PATH_MAX]);

enum { CLUSTER_URL_MAX = 3 * PATH_MAX };

/* Adds name=value to the URL in `url`, unless it has that option already. */
int url_add_option(char url[CLUSTER_URL_MAX], const char *name, const char *value);
/* A pause is not death, unless a standby could do the job meanwhile. For such a link, this adds peer_timeout=. */
int url_add_standby_timeout(char url[CLUSTER_URL_MAX], const cluster *layout);
/* Copies a URL that joins two roles, with the key that they prove to each other. */
int url_with_key(char out[CLUSTER_URL_MAX], const char *url, const char *key_file);

/* Reads the first line of a file that holds a password. With no path it gives NULL. The caller frees it. */
int password_load(const char *path, char **out);
