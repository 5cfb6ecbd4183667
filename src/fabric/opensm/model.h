/* What the readers of OpenSM's files share. The rules are those of OpenSM 3.3.23. */
#pragma once

#include <inttypes.h>
#include <limits.h>

#include "base/text/json.h"
#include "fabric/opensm/opensm.h"

#define GUID_FORMAT "0x%016" PRIx64
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

enum { SL_COUNT = 16, PKEY_MASK = 0x7fff, DEFAULT_PKEY = 0x7fff, MTU_CODE_MAX = 5, RATE_CODE_MAX = 22, FIX_MAX = 200 };

/* source.c: a file's bytes, and the findings about it. */

typedef enum { FILE_OPTIONS, FILE_PARTITIONS, FILE_POLICY, FILE_ROOTS, FILE_KINDS } file_kind;

typedef struct {
    char path[PATH_MAX];
    char *data; /* NULL if the file was not read */
    size_t size;
    bool is_missing;  /* OpenSM will not find it, as opposed to our not having been given it */
    bool is_rejected; /* OpenSM uses none of it */
    findings *notes;
    int note_counts[SEVERITY_ERROR + 1];
} source;

typedef struct {
    size_t offset;
    int line;
    size_t length;
    bool is_cut; /* the line goes on in the next piece */
} source_cursor;

int source_read(source *self, const char *path);
/* Copies the next line, or `max` bytes of it, and a zero byte. The rest of `buffer` stays as it was. */
bool source_next(const source *self, source_cursor *cursor, char *buffer, size_t max);
/* Line 0 is the whole file. */
void source_note(source *self, int line, const char *id, severity level, const char *fix, const char *format, ...)
    PRINTF_LIKE(6, 7);
/* Rejects a file that is not lines of single-byte text, such as UTF-16. `cost` says what OpenSM does then. */
bool source_check_text(source *self, const char *cost);
/* If an editor's invisible bytes on that line explain a failure, reports them and returns true. */
bool source_blame_editor(source *self, int line, const char *cost);
void source_check_octal(source *self, int line, const char *number);
/* Reads all of `text` as C does: 0x is hexadecimal, and a leading 0 octal. */
bool number_read(const char *text, uint64_t *out);
/* 0 if it is not a rate code. */
int rate_code_gbps(uint64_t code);
/* Whether the code is one; if not, reports it with the code that was probably meant. */
bool source_check_mtu(source *self, int line, const char *setting, uint64_t code, const char *cost);
bool source_check_rate(source *self, int line, const char *setting, uint64_t code, const char *cost);

/* option_table.c, options.c and lanes.c: opensm.conf. */

typedef enum { OPTION_FLAG, OPTION_NUMBER, OPTION_SIGNED, OPTION_TEXT, OPTION_PER_SL } option_type;

typedef struct {
    const char *key;
    const char *initial;
    uint64_t width_max; /* a larger number is skipped */
    uint64_t valid_max; /* if not 0, a larger number becomes the initial one */
    option_type type;
    bool is_local; /* two managers of one fabric may differ in it */
} option_rule;

extern const option_rule option_rules[];
extern const size_t option_rule_count;
const option_rule *option_rule_find(const char *key);

/* Values are in one spelling: TRUE or FALSE, decimal, 64-bit keys in hexadecimal, and "(null)" for no text. */
const char *option_text(const opensm *self, const char *key);
int64_t option_number(const opensm *self, const char *key);
bool option_is_on(const opensm *self, const char *key);
bool option_is_initial(const opensm *self, const char *key);
/* 0 if the file does not set it. */
int option_line(const opensm *self, const char *key);
void options_read(opensm *self);
void options_check(opensm *self);
void roots_read(opensm *self);

enum { PORT_KINDS = 4, LANE_TEXT_MAX = 512 };
extern const char *const lane_port_kinds[PORT_KINDS];
/* A port kind's "sl2vl", "vlarb_high", "vlarb_low" or "high_limit" as OpenSM programs it, in one spelling. */
void lanes_describe(const opensm *self, const char *port_kind, const char *table, char out[LANE_TEXT_MAX]);
void lanes_check(opensm *self);

/* partitions.c and members.c: partitions.conf. */

enum { JOINS_LIMITED = 1, JOINS_FULL = 2, JOINS_BOTH = 3, JOINS_AT_INDEX_0 = 4 };
typedef enum { PORTS_ADAPTERS, PORTS_SWITCHES, PORTS_ROUTERS, PORTS_SELF, PORT_CLASSES } port_class;
extern const char *const port_class_names[PORT_CLASSES];

typedef struct {
    char name[32];
    int pkey, sl, line;
    int classes[PORT_CLASSES]; /* how the ports that are not named join */
    int adapters_line;
    int group_gbps; /* of its fastest group */
    json_t *ports;  /* GUID: [how it joins, line] */
    json_t *groups; /* MGID: its settings as text */
} partition;

void partitions_read(opensm *self);
/* Leaves only what OpenSM starts from, or, if `is_open`, what it falls back on. */
void partitions_reset(opensm *self, bool is_open);
void partitions_free(opensm *self);
bool partitions_are_known(const opensm *self);
partition *partition_find(const opensm *self, int pkey);
/* Finds or adds it. A `pkey` of 0 means the one of that name, or else the lowest free one. NULL if there is no room. */
partition *partition_open(opensm *self, const char *name, int pkey);
/* `classes` has a bit for each port_class. If it is 0, the member is the port `guid`. */
void partition_join(opensm *self, partition *joined, unsigned classes, uint64_t guid, int how, int line);
/* A port that is named by GUID is taken to be an adapter's. */
int partition_membership(const partition *self, const char *guid);
/* Counts the members that join in any of these ways. A class of many ports counts as two. */
size_t partition_count(const partition *self, int how);
void members_check(opensm *self);
void members_check_ports(const opensm *self, findings *out);

/* policy.c and policy_rules.c: the QoS policy. */

#define POLICY_COST "OpenSM drops the whole policy, so paths get their partition's SL and no limits"

void policy_read(opensm *self);
void policy_check(opensm *self);
/* {what a rule matches, as text: {level: what it gives, as text; rule}}, in the order in which OpenSM tries them. */
json_t *policy_rules(const opensm *self);
/* Whether one query could match both of these rules. */
bool policy_rules_overlap(const json_t *a, const json_t *b);

struct opensm {
    source files[FILE_KINDS];
    findings notes;
    json_t *options; /* key: [value, line] */
    json_t *roots;   /* GUID: true */
    partition *partitions;
    size_t partition_count, partition_capacity;
    /*
     * A block's keyword: [{field: value, "@field": its line, "@": the block's line}]. A value is a number, a name,
     * [names] or [[low, high]]. The lines of qos-ulps are blocks named "ulp".
     */
    json_t *policy;
    unsigned used_sls;     /* a bit for each SL that a partition, group or level gives out */
    json_t *ports, *nodes; /* the fabric, if known. Port GUID: [name, Gb/s or 0], and node GUID: a port GUID */
};

/* Stores a new value, and remembers if memory ran out. Returns the value, or NULL. */
json_t *opensm_put(opensm *self, json_t *object, const char *key, json_t *value);
json_t *opensm_append(opensm *self, json_t *array, json_t *value);

static inline int json_int_at(const json_t *array, size_t index)
{
    return (int)json_integer_value(json_array_get(array, index));
}
