/* Compares what two subnet managers would do. Spelling, order, names and defaults written out make no difference. */
#include <string.h>

#include "fabric/opensm/model.h"

enum { KEY_MAX = 128 };

typedef struct {
    const opensm *a, *b;
    json_t *differences, *expected;
    bool has_sls; /* they mean something to at least one side */
    bool is_out_of_memory;
} comparison;

static void compare_into(comparison *self, json_t *list, const char *key, const char *a, const char *b)
{
    a = a ? a : "none";
    b = b ? b : "none";
    if (strcmp(a, b) != 0)
        self->is_out_of_memory |= json_array_append_new(list, json_pack("{so so so}", "key", json_text(key), "a",
                                                                        json_text(a), "b", json_text(b))) < 0;
}

static void compare(comparison *self, const char *key, const char *a, const char *b)
{
    compare_into(self, self->differences, key, a, b);
}

/* A new object with the keys of both, or NULL. */
static json_t *keys_of(comparison *self, json_t *a, json_t *b)
{
    json_t *both = json_object();
    self->is_out_of_memory |= !both || (a && json_object_update(both, a) < 0) || (b && json_object_update(both, b) < 0);
    return both;
}

static bool was_followed(const comparison *self, file_kind kind)
{
    const source *a = &self->a->files[kind], *b = &self->b->files[kind];
    return a->data || b->data || (a->is_missing && b->is_missing);
}

/* Whether the key is compared by what it leads to, or not at all. */
static bool is_indirect(const comparison *self, const char *key)
{
    if (strcmp(key, "partition_config_file") == 0)
        return was_followed(self, FILE_PARTITIONS);
    if (strcmp(key, "root_guid_file") == 0)
        return was_followed(self, FILE_ROOTS);
    if (strcmp(key, "qos_policy_file") == 0)
        return was_followed(self, FILE_POLICY) || !self->has_sls;
    return strncmp(key, "qos_", 4) == 0 || strcmp(key, "routing_engine") == 0;
}

/* OpenSM ends every list of engines with minhop. */
static const char *describe_engines(const opensm *model, char out[LANE_TEXT_MAX])
{
    char list[LANE_TEXT_MAX / 2], *rest;
    snprintf(list, sizeof list, "%s",
             option_is_initial(model, "routing_engine") ? "" : option_text(model, "routing_engine"));
    int length = 0;
    for (char *name = strtok_r(list, ", \t", &rest); name && strcmp(name, "minhop") != 0;
         name = strtok_r(NULL, ", \t", &rest))
        length += sprintf(out + length, "%s%s", length ? "," : "", name);
    return length ? out : "minhop";
}

static void compare_table(comparison *self, const char *table)
{
    char a[PORT_KINDS][LANE_TEXT_MAX], b[PORT_KINDS][LANE_TEXT_MAX], key[KEY_MAX];
    bool is_uniform = true;
    for (int i = 0; i < PORT_KINDS; i++) {
        lanes_describe(self->a, lane_port_kinds[i], table, a[i]);
        lanes_describe(self->b, lane_port_kinds[i], table, b[i]);
        is_uniform &= strcmp(a[i], a[0]) == 0 && strcmp(b[i], b[0]) == 0;
    }
    for (int i = 0; i < (is_uniform ? 1 : PORT_KINDS); i++) {
        snprintf(key, sizeof key, "%s_%s", is_uniform ? "qos" : lane_port_kinds[i], table);
        compare(self, key, a[i], b[i]);
    }
}

static void compare_options(comparison *self)
{
    static const char *const tables[] = {"sl2vl", "vlarb_high", "vlarb_low", "high_limit"};
    char a[LANE_TEXT_MAX], b[LANE_TEXT_MAX];
    for (const option_rule *rule = option_rules; rule < option_rules + option_rule_count; rule++)
        if (!is_indirect(self, rule->key))
            compare_into(self, rule->is_local ? self->expected : self->differences, rule->key,
                         option_text(self->a, rule->key), option_text(self->b, rule->key));
    compare(self, "routing_engine", describe_engines(self->a, a), describe_engines(self->b, b));
    for (size_t i = 0; self->has_sls && i < COUNT_OF(tables); i++)
        compare_table(self, tables[i]);
}

/* Compares whether the file is in force. Returns whether it is on both sides, so that its content can be compared. */
static bool compare_state(comparison *self, file_kind kind, const char *key)
{
    const source *files[] = {&self->a->files[kind], &self->b->files[kind]};
    const char *states[2];
    for (int i = 0; i < 2; i++)
        states[i] = files[i]->is_rejected ? "rejected by OpenSM" : files[i]->data ? "in force" : "not found";
    compare(self, key, states[0], states[1]);
    return files[0]->data && files[1]->data && !files[0]->is_rejected && !files[1]->is_rejected;
}

static void compare_roots(comparison *self)
{
    json_t *guids = keys_of(self, self->a->roots, self->b->roots), *unused;
    const char *guid;
    char key[KEY_MAX];
    json_object_foreach (guids, guid, unused) {
        snprintf(key, sizeof key, "root %s", guid);
        compare(self, key, json_object_get(self->a->roots, guid) ? "listed" : NULL,
                json_object_get(self->b->roots, guid) ? "listed" : NULL);
    }
    json_decref(guids);
}

static void compare_member(comparison *self, int pkey, const char *member, int a, int b)
{
    static const char *const names[] = {NULL, "limited",        "full",        "both",
                                        NULL, "limited, indx0", "full, indx0", "both, indx0"};
    char key[KEY_MAX];
    snprintf(key, sizeof key, "partition 0x%04x member %s", (unsigned)pkey, member);
    compare(self, key, names[a], names[b]);
}

/* Without QoS, an SL that is written is not used. */
static const char *describe_group(const comparison *self, const partition *owner, const char *mgid, char out[KEY_MAX])
{
    const char *text = json_string_value(json_object_get(owner->groups, mgid));
    if (!text || self->has_sls)
        return text;
    const char *sl = strstr(text, "sl=");
    snprintf(out, KEY_MAX, "%.*s%s", (int)(sl - text), text, strchr(sl, ' ') + 1);
    return out;
}

static void compare_partition(comparison *self, const partition *a, const partition *b)
{
    char key[KEY_MAX], first[KEY_MAX], second[KEY_MAX];
    const char *name;
    snprintf(key, sizeof key, "partition 0x%04x sl", (unsigned)a->pkey);
    snprintf(first, sizeof first, "%d", a->sl);
    snprintf(second, sizeof second, "%d", b->sl);
    if (self->has_sls)
        compare(self, key, first, second);
    for (int i = 0; i < PORT_CLASSES; i++)
        if (i != PORTS_SELF || a->classes[i] != a->classes[PORTS_ADAPTERS] ||
            b->classes[i] != b->classes[PORTS_ADAPTERS])
            compare_member(self, a->pkey, port_class_names[i], a->classes[i], b->classes[i]);
    json_t *ports = keys_of(self, a->ports, b->ports), *groups = keys_of(self, a->groups, b->groups), *unused;
    json_object_foreach (ports, name, unused)
        compare_member(self, a->pkey, name, partition_membership(a, name), partition_membership(b, name));
    json_object_foreach (groups, name, unused) {
        snprintf(key, sizeof key, "partition 0x%04x group %s", (unsigned)a->pkey, name);
        compare(self, key, describe_group(self, a, name, first), describe_group(self, b, name, second));
    }
    json_decref(ports);
    json_decref(groups);
}

static void compare_partitions(comparison *self)
{
    char key[KEY_MAX];
    for (size_t i = 0; i < self->a->partition_count + self->b->partition_count; i++) {
        bool is_from_a = i < self->a->partition_count;
        int pkey = is_from_a ? self->a->partitions[i].pkey : self->b->partitions[i - self->a->partition_count].pkey;
        const partition *a = partition_find(self->a, pkey), *b = partition_find(self->b, pkey);
        snprintf(key, sizeof key, "partition 0x%04x", (unsigned)pkey);
        if (!a || !b)
            compare(self, key, a ? "defined" : NULL, b ? "defined" : NULL);
        else if (is_from_a)
            compare_partition(self, a, b);
    }
}

static const char *level_in(const json_t *rules, const char *matches)
{
    return json_string_value(json_object_get(json_object_get(rules, matches), "level"));
}

/* Order matters only between two rules that one query could match, and that give different answers. */
static void compare_order(comparison *self, json_t *a, json_t *b)
{
    json_t *passed = json_object(), *rule, *other;
    const char *matches, *earlier;
    json_object_foreach (b, matches, rule) {
        json_object_set(passed, matches, rule);
        if (!json_object_get(a, matches))
            continue;
        json_object_foreach (a, earlier, other) {
            if (strcmp(earlier, matches) == 0)
                break;
            if (json_object_get(b, earlier) && !json_object_get(passed, earlier) &&
                strcmp(level_in(a, earlier), level_in(a, matches)) != 0 &&
                policy_rules_overlap(json_object_get(other, "rule"), json_object_get(rule, "rule"))) {
                compare(self, "policy rule tried first", earlier, matches);
                break;
            }
        }
    }
    json_decref(passed);
}

static void compare_policies(comparison *self)
{
    json_t *a = policy_rules(self->a), *b = policy_rules(self->b), *rules = keys_of(self, a, b), *unused;
    const char *matches;
    self->is_out_of_memory |= !a || !b;
    json_object_foreach (rules, matches, unused) {
        json_t *key = json_sprintf("policy for %s", matches);
        compare(self, key ? json_string_value(key) : matches, level_in(a, matches), level_in(b, matches));
        json_decref(key);
    }
    compare_order(self, a, b);
    json_decref(a);
    json_decref(b);
    json_decref(rules);
}

json_t *opensm_diff(const opensm *a, const opensm *b)
{
    comparison self = {.a = a, .b = b, .differences = json_array(), .expected = json_array()};
    self.has_sls = option_is_on(a, "qos") || option_is_on(b, "qos") || !a->files[FILE_OPTIONS].data ||
                   !b->files[FILE_OPTIONS].data;
    if (!a->files[FILE_OPTIONS].data != !b->files[FILE_OPTIONS].data)
        compare_state(&self, FILE_OPTIONS, "opensm.conf");
    else
        compare_options(&self);
    if (compare_state(&self, FILE_ROOTS, "roots"))
        compare_roots(&self);
    if (compare_state(&self, FILE_PARTITIONS, "partitions"))
        compare_partitions(&self);
    if (self.has_sls && compare_state(&self, FILE_POLICY, "policy"))
        compare_policies(&self);
    json_t *document = json_pack("{so so}", "differences", self.differences, "expected", self.expected);
    if (!self.is_out_of_memory)
        return document;
    json_decref(document);
    return NULL;
}
