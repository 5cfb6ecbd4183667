/* The table of the cluster file's keys, which drives reading, checking and writing. */
#pragma once

#include "trade/cluster/cluster.h"

typedef enum { KEY_TEXT, KEY_PATH, KEY_PATHS, KEY_INTEGER, KEY_DURATION, KEY_BYTES, KEY_CHOICE, KEY_SPEED } key_type;

typedef struct {
    const char *name;
    unsigned kinds, required; /* a bit for each section_kind */
    key_type type;
    size_t offset;
    const char *help;
    int64_t preset, min, max;
    const char *choices[3];          /* the value is the index */
    int (*check)(const void *field); /* what the type and range do not cover, or NULL */
} cluster_key;

extern const cluster_key cluster_keys[];
extern const size_t cluster_key_count;

static inline uint64_t key_bit(const cluster_key *key)
{
    return UINT64_C(1) << (key - cluster_keys);
}

static inline void *key_field(const cluster_key *key, const section *owner)
{
    return (char *)owner + key->offset;
}

enum { KEY_TEXT_MAX = 64 };

/* For manuals and comments. Each returns `out` or a constant. */
const char *section_kind_help(section_kind kind);
/* What a value looks like: "DURATION", "ticks|wall". */
const char *key_form(const cluster_key *key, char out[KEY_TEXT_MAX]);
/* A value that is not a text or a path, as the file spells it. */
const char *key_number_text(const cluster_key *key, int64_t value, char out[KEY_TEXT_MAX]);
/* NULL if leaving the key out means something that no value says. */
const char *key_default(const cluster_key *key, char out[KEY_TEXT_MAX]);

/* Of a section or a cluster: it goes into paths and etcd keys as it is. */
int cluster_check_name(const char *name);

/* The exchanges that a [venue] names, as a bit for each. */
int cluster_venue_exchanges(const section *venue, unsigned *mask);

/* -EINVAL comes with a sentence that gives the nearest key. */
int key_find(section_kind kind, const char *name, const cluster_key **out);
