/* A kind of section's table of keys, which drives reading, checking, writing and the manual page. */
#pragma once

#include "base/clock.h"
#include "base/error.h"
#include "trade/cluster/cluster.h"

typedef enum { KEY_TEXT, KEY_PATH, KEY_PATHS, KEY_INTEGER, KEY_DURATION, KEY_BYTES, KEY_CHOICE, KEY_SPEED } key_type;

/* Its member is a `const char *` up to KEY_PATH, a text_list for KEY_PATHS, and otherwise an int64_t. */
typedef struct {
    const char *name;
    key_type type;
    size_t offset;
    const char *help;
    bool is_required, is_url; /* key_is_link and key_is_feed imply the second */
    int64_t preset, min, max;
    const char *choices[4];          /* the value is the index */
    int (*check)(const void *field); /* what the type and range do not cover, or NULL */
} cluster_key;

typedef struct {
    const char *help;
    size_t size;
    const cluster_key *keys; /* ends with a row that has no name */
    bool is_single;          /* a cluster has at most one */
    /* NULL, or whether it fits the rest of the cluster. It sets `key` to lay a mistake at that key's line. */
    int (*check)(const cluster *layout, const section *head, const char **key);
} section_type;

#define SECTION_DECLARE_TYPE(upper, lower) extern const section_type lower##_section_type;
SECTION_LIST(SECTION_DECLARE_TYPE, SECTION_DECLARE_TYPE)
const section_type *section_type_of(section_kind kind);

/* NOLINTBEGIN(bugprone-macro-parentheses): `key` is being declared. */
#define FOR_EACH_KEY(key, kind) for (const cluster_key *key = section_type_of(kind)->keys; key->name; key++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* For the tables: the keys of a section's head, and the way for a check to refuse one key. */
/* clang-format off */
#define KEY_ROW_PROCESS {"process", KEY_TEXT, offsetof(section, process), \
    .help = "the process that it runs in; without it, one of its own"}
#define KEY_ROW_PARTITION {"partition", KEY_INTEGER, offsetof(section, partition), \
    .help = "the partition that it serves, counted from 0", .max = PARTITIONS_MAX - 1}
/* clang-format on */
#define key_refuse(key, name, ...) (*(key) = (name), error_set(-EINVAL, __VA_ARGS__))
#define KEY_HOUR_NS (3600 * NS_PER_S)

int key_is_link(const void *field);
int key_is_feed(const void *field);
int key_is_feed_or_tcp(const void *field);

struct key_mark {
    bool is_given;
    int64_t line; /* 0 unless a file gave it */
};

static inline struct key_mark *key_mark_of(const cluster_key *key, const section *owner)
{
    return &owner->marks[key - section_type_of(owner->kind)->keys];
}

static inline void *key_field(const cluster_key *key, const section *owner)
{
    return (char *)owner + key->offset;
}

/* In any letter case. NULL if the kind has no such key. */
const cluster_key *key_named(section_kind kind, const char *name);
/* As that, but -EINVAL comes with a sentence that gives the nearest key. */
int key_find(section_kind kind, const char *name, const cluster_key **out);

enum { KEY_TEXT_MAX = 64 };

/* For manuals and comments. Each returns `out` or a constant. */
/* What a value looks like: "DURATION", "ticks|wall". */
const char *key_form(const cluster_key *key, char out[KEY_TEXT_MAX]);
/* A value that is not a text or a path, as the file spells it. */
const char *key_number_text(const cluster_key *key, int64_t value, char out[KEY_TEXT_MAX]);
/* NULL if leaving the key out means something that no value says. */
const char *key_default(const cluster_key *key, char out[KEY_TEXT_MAX]);

/* Of a section or a cluster: it goes into paths and etcd keys as it is. */
int cluster_check_name(const char *name);

/* Puts the file, the key's line and the heading before the sentence of a negative result. Otherwise it gives 0. */
int section_blame(const cluster *self, const section *each, const char *key, int result);
