/*
 * What the sections of a cluster file have in common. Each kind has a struct and a table of keys in sections/: a new
 * key is a member there and a row beside it, and a new kind is such a pair of files and a row in SECTION_LIST.
 */
#pragma once

#include "base/common.h"

/* The roles come first, in the order that a process polls them, which is the order that an order passes them. */
#define SECTION_LIST(ROLE, OTHER)                                                                                      \
    ROLE(STRATEGY, strategy)                                                                                           \
    ROLE(FRONT, front)                                                                                                 \
    ROLE(CORE, core)                                                                                                   \
    ROLE(GATEWAY, gateway)                                                                                             \
    ROLE(FEED, feed)                                                                                                   \
    ROLE(EXCHANGE, exchange)                                                                                           \
    ROLE(HISTORY, history)                                                                                             \
    OTHER(CLUSTER, cluster)                                                                                            \
    OTHER(OPERATOR, operator)                                                                                          \
    OTHER(PROCESS, process)                                                                                            \
    OTHER(SOURCE, source)                                                                                              \
    OTHER(VENUE, venue)

#define SECTION_ENUMERATE(upper, lower) SECTION_##upper,
typedef enum { SECTION_LIST(SECTION_ENUMERATE, SECTION_ENUMERATE) SECTION_KINDS } section_kind;
#define SECTION_ROLES SECTION_CLUSTER /* how many kinds are roles */

/* Lets a macro find the kind from the struct's name. */
#define SECTION_NAME_KIND(upper, lower) lower##_section_kind = SECTION_##upper,
enum { SECTION_LIST(SECTION_NAME_KIND, SECTION_NAME_KIND) };
#define SECTION_KIND_OF(type) ((section_kind)type##_kind)

enum { CLUSTER_LIST_MAX = 256, UNSET = -1 };

typedef struct {
    const char *items[CLUSTER_LIST_MAX];
    size_t count;
} text_list;

/* The first member, `head`, of each kind's struct. In those, paths are absolute and an absent text is NULL. */
typedef struct {
    section_kind kind;
    const char *name;
    int64_t line;
    const char *process;    /* of a role */
    int64_t partition;      /* 0 in a kind that has no such key */
    struct key_mark *marks; /* one for each of its kind's keys */
} section;

/* The struct that a section heads, or NULL if there is no section or it is of another kind. */
#define SECTION_AS(type, head) ((type *)section_of_kind(head, SECTION_KIND_OF(type)))
void *section_of_kind(const section *self, section_kind kind);

const char *section_kind_name(section_kind kind);
bool section_has(const section *self, const char *name);
/* The line that sets the key, or else the line of the heading. `name` may be NULL. */
int64_t section_line(const section *self, const char *name);
/* Gives `self` the value that `from` has, if it has one. A text stays `from`'s. */
void section_copy_key(section *self, const section *from, const char *name);
/* Whether `test` holds for any path that the section names. */
bool section_any_path(const section *self, bool (*test)(const char *path, const void *context), const void *context);
