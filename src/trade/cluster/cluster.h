/* The cluster file: which roles there are, which process each runs in, and the URLs that join them. */
#pragma once

#include <limits.h>
#include <stdio.h>

#include "base/common.h"
#include "bus/app.h"
#include "trade/schema/records.h"
#include "trade/state/venue/venue.h"

/* The roles are in the order that a process polls them, which is the order that an order passes through them. */
typedef enum {
    SECTION_STRATEGY,
    SECTION_FRONT,
    SECTION_CORE,
    SECTION_GATEWAY,
    SECTION_FEED,
    SECTION_EXCHANGE,
    SECTION_ROLES,
    SECTION_CLUSTER = SECTION_ROLES,
    SECTION_PROCESS,
    SECTION_VENUE,
    SECTION_KINDS,
} section_kind;

enum { CLUSTER_SECTIONS_MAX = 1024, CLUSTER_LIST_MAX = 256, CLUSTER_KEYS_MAX = 64, UNSET = -1 };
enum { SPEED_STEP = 0, SPEED_MAX = -1, SPEED_DECIMALS = 3 }; /* any other speed is a multiple of real time */
enum { CLOCK_TICKS, CLOCK_WALL };
enum { WAITING_AUTO, WAITING_SPIN };

typedef struct {
    const char *items[CLUSTER_LIST_MAX];
    size_t count;
} text_list;

/* The keys of every kind of section. keys.c says which kind has which, and what each means. Paths are absolute. */
typedef struct {
    section_kind kind;
    const char *name;
    int64_t line, key_lines[CLUSTER_KEYS_MAX];
    uint64_t given; /* a bit for each key that the file sets */

    const char *cluster_name, *dir, *key_file, *admin_key_file, *accounts, *instruments, *instrument_columns;
    const char *positions, *holidays, *rules;
    const char *etcd, *etcd_ca_file, *etcd_cert_file, *etcd_key_file, *etcd_user;
    int64_t clock, order_age_ns, failure_timeout_ns, min_insync, durability, journal_bytes, snapshot_records;
    int64_t retain_bytes, max_accounts, max_instruments, max_orders;

    const char *launcher;
    int64_t cpu, wait, spin_ns;

    const char *process, *listen, *admin, *replicate, *control;
    int64_t partition;

    const char *address, *exchanges, *sender, *target, *username, *password_file, *plugin, *plugin_options;
    int64_t protocol, heartbeat_ns, pace, reset_daily;

    const char *publish, *subscribe, *columns;
    text_list ticks;
    int64_t speed, limit, date, seed, disorder, nonsense;

    const char *account, *command;
} section;

typedef struct {
    const char *path;
    section *settings; /* [cluster] */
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

const char *section_kind_name(section_kind kind);
bool section_has(const section *self, const char *name);
/* The line that sets the key, or else the line of the heading. `name` may be NULL. */
int64_t section_line(const section *self, const char *name);
/* Gives `self` the value that `from` has, if it has one. A text stays `from`'s. */
void section_copy_key(section *self, const section *from, const char *name);

/* The next section of that kind after `after`, or the first if that is NULL. */
section *cluster_next(const cluster *self, section_kind kind, const section *after);
/* NOLINTBEGIN(bugprone-macro-parentheses): `each` is being declared. */
#define FOR_EACH_SECTION(each, of_cluster, of_kind)                                                                    \
    for (section *each = cluster_next(of_cluster, of_kind, NULL); (each);                                              \
         (each) = cluster_next(of_cluster, of_kind, each))
/* NOLINTEND(bugprone-macro-parentheses) */
section *cluster_find(const cluster *self, section_kind kind, const char *name);
/* With UNSET for the partition, it counts them all. */
unsigned cluster_count(const cluster *self, section_kind kind, int64_t partition);
bool process_has_role(const cluster *layout, const section *process, section_kind kind);

/* The [venue] through which a partition reaches an exchange, or NULL. */
const section *cluster_venue(const cluster *self, uint32_t partition, uint8_t exchange);
/* That session's settings. -ENOENT, with a sentence, if there is no such [venue]. */
int cluster_venue_settings(const cluster *self, uint32_t partition, uint8_t exchange, venue_settings *out);
/* The settings of the counter that `rules` asks for. */
int cluster_rules(const cluster *self, record_settings *out);

/* The folder of a [core]'s journal. */
int cluster_core_folder(const cluster *self, const section *core_section, char out[PATH_MAX]);

enum { CLUSTER_URL_MAX = 3 * PATH_MAX };

/* Adds name=value to the URL in `url`, unless it has that option already. */
int url_add_option(char url[CLUSTER_URL_MAX], const char *name, const char *value);
/* A pause is not death, unless a standby could do the job meanwhile. For such a link, this adds peer_timeout=. */
int url_add_standby_timeout(char url[CLUSTER_URL_MAX], const cluster *layout);
/* Copies a URL that joins two roles, with the key that they prove to each other. */
int url_with_key(char out[CLUSTER_URL_MAX], const char *url, const char *key_file);

/* Reads the first line of a file that holds a password. With no path it gives NULL. The caller frees it. */
int password_load(const char *path, char **out);
