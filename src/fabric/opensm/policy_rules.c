/* What a QoS policy that parses comes to: its rules with every name resolved, and their fit with the partitions. */
#include <stdlib.h>
#include <string.h>

#include "fabric/opensm/model.h"

typedef struct {
    uint64_t low, high;
} range;

static const char *const group_fields[] = {"port-guid", "port-name", "partition", "pkey", "node-type", NULL};
static const char *const level_fields[] = {"sl", "mtu-limit", "rate-limit", "packet-life", "path-bits", "pkey", NULL};
/* clang-format off */
static const char *const rule_fields[] = {
    "qos-class", "service-id", "pkey", "ipoib", "target-port-guid", "source-port-guid", "source-target-port-guid",
    "sdp", "sdp port-num", "rds", "rds port-num", "iser", "iser port-num", NULL};
/* clang-format on */
static const char *const rule_ends[] = {"source", "destination"};

static json_t *blocks_of(const opensm *self, const char *word)
{
    return json_object_get(self->policy, word);
}

static int line_of(const json_t *entry, const char *field)
{
    char key[32];
    snprintf(key, sizeof key, "@%s", field);
    const json_t *line = json_object_get(entry, key);
    return (int)json_integer_value(line ? line : json_object_get(entry, "@"));
}

static uint64_t number_of(const json_t *entry, const char *field)
{
    return (uint64_t)json_integer_value(json_object_get(entry, field));
}

static const char *text_of(const json_t *entry, const char *field)
{
    const char *text = json_string_value(json_object_get(entry, field));
    return text ? text : "";
}

static json_t *find_named(const opensm *self, const char *word, const char *name)
{
    size_t i;
    json_t *entry;
    json_array_foreach (blocks_of(self, word), i, entry) {
        if (strcasecmp(text_of(entry, "name"), name) == 0)
            return entry;
    }
    return NULL;
}

static json_t *default_level(const opensm *self)
{
    json_t *named = find_named(self, "qos-level", "default"), *last = NULL, *entry;
    size_t i;
    json_array_foreach (blocks_of(self, "ulp"), i, entry)
        last = json_object_get(entry, "default") ? entry : last;
    return named ? named : last;
}

/* A line of qos-ulps is its own level. */
static const json_t *level_of(const opensm *self, const json_t *rule)
{
    return json_object_get(rule, "sl") ? rule : find_named(self, "qos-level", text_of(rule, "qos-level-name"));
}

static bool is_pkey(const char *field)
{
    return strcmp(field, "pkey") == 0 || strcmp(field, "ipoib") == 0;
}

static range range_at(const json_t *list, size_t index, const char *field)
{
    const json_t *pair = json_array_get(list, index);
    if (!pair) /* 'ipoib' alone */
        return (range){DEFAULT_PKEY, DEFAULT_PKEY};
    uint64_t mask = is_pkey(field) ? PKEY_MASK : UINT64_MAX;
    uint64_t a = (uint64_t)json_integer_value(json_array_get(pair, 0)) & mask;
    uint64_t b = (uint64_t)json_integer_value(json_array_get(pair, 1)) & mask;
    return (range){MIN(a, b), MAX(a, b)};
}

static int compare_ranges(const void *a, const void *b)
{
    uint64_t first = ((const range *)a)->low, second = ((const range *)b)->low;
    return (first > second) - (first < second);
}

static void print_ranges(FILE *out, const json_t *list, const char *field)
{
    size_t count = MAX(json_array_size(list), is_pkey(field));
    range *ranges = calloc(count + 1, sizeof *ranges);
    for (size_t i = 0; ranges && i < count; i++)
        ranges[i] = range_at(list, i, field);
    if (ranges)
        qsort(ranges, count, sizeof *ranges, compare_ranges);
    bool is_decimal = strcmp(field, "qos-class") == 0 || strstr(field, "port-num");
    for (size_t i = 0; ranges && i < count;) {
        range merged = ranges[i];
        for (i++; i < count && (ranges[i].low <= merged.high || ranges[i].low == merged.high + 1); i++)
            merged.high = MAX(merged.high, ranges[i].high);
        fprintf(out, is_decimal ? " %" PRIu64 : " 0x%04" PRIx64, merged.low);
        if (merged.high != merged.low)
            fprintf(out, is_decimal ? "-%" PRIu64 : "-0x%04" PRIx64, merged.high);
    }
    free(ranges);
}

static void print_names(FILE *out, const json_t *list)
{
    json_t *set = json_object(), *name;
    size_t i;
    json_array_foreach (list, i, name)
        json_object_set_new(set, json_string_value(name), json_true());
    char *sorted = json_dumps(set, JSON_SORT_KEYS);
    /* The names alone, out of {"a": true, "b": true}. */
    for (const char *at = sorted ? sorted + 1 : "}", *end; (end = strstr(at, ": true")); at = end + 7)
        fprintf(out, "%s%.*s", at == sorted + 1 ? " " : "", (int)(end - at), at);
    free(sorted);
    json_decref(set);
}

static void print_fields(FILE *out, const json_t *entry, const char *const *fields)
{
    for (; *fields; fields++) {
        const json_t *value = json_object_get(entry, *fields);
        if (!value)
            continue;
        fprintf(out, "%s%s", ftell(out) ? " " : "", is_pkey(*fields) ? "pkey" : *fields);
        if (json_is_integer(value))
            fprintf(out, " %u", (unsigned)(uint8_t)json_integer_value(value));
        else if (json_is_string(json_array_get(value, 0)))
            print_names(out, value);
        else
            print_ranges(out, value, *fields);
    }
}

/* Gives text that is the same for two entries that mean the same. The caller frees it. */
static char *describe(const opensm *self, const json_t *entry, const char *const *fields)
{
    char *text = NULL;
    size_t size, i;
    FILE *out = open_memstream(&text, &size);
    if (!out)
        return NULL;
    print_fields(out, entry, fields);
    for (size_t end = 0; fields == rule_fields && end < COUNT_OF(rule_ends); end++) {
        const json_t *name;
        json_array_foreach (json_object_get(entry, rule_ends[end]), i, name) {
            fprintf(out, "%s%s", ftell(out) ? " " : "", rule_ends[end]);
            print_fields(out, find_named(self, "port-group", json_string_value(name)), group_fields);
        }
    }
    if (!ftell(out))
        fputs("anything", out);
    fclose(out);
    return text;
}

static void add_rule(const opensm *self, json_t *rules, json_t *rule, const json_t *level, source *shadows)
{
    char *matches = rule ? describe(self, rule, rule_fields) : strdup("anything");
    /* The fields of a line of qos-ulps say what it matches, but for its SL. */
    char *gives = describe(self, level, json_object_get(level, "name") ? level_fields : (const char *[]){"sl", NULL});
    const json_t *earlier = json_object_get(rules, "anything");
    earlier = earlier || !matches ? earlier : json_object_get(rules, matches);
    if (matches && gives && !earlier)
        json_object_set_new(rules, matches, json_pack("{ss sO?}", "level", gives, "rule", rule));
    else if (shadows && rule && earlier)
        source_note(shadows, line_of(rule, ""), "policy_rule_shadowed", SEVERITY_WARNING, "remove it, or move it up",
                    "the first match wins, and the rule on line %d takes all that this one would",
                    line_of(json_object_get(earlier, "rule"), ""));
    free(matches);
    free(gives);
}

static json_t *collect_rules(const opensm *self, source *shadows)
{
    json_t *rules = json_object(), *rule;
    size_t i;
    json_array_foreach (blocks_of(self, "qos-match-rule"), i, rule)
        add_rule(self, rules, rule, level_of(self, rule), shadows);
    json_array_foreach (blocks_of(self, "ulp"), i, rule) {
        if (!json_object_get(rule, "default"))
            add_rule(self, rules, rule, rule, shadows);
    }
    add_rule(self, rules, NULL, default_level(self), NULL);
    return rules;
}

json_t *policy_rules(const opensm *self)
{
    return collect_rules(self, NULL);
}

static bool covers(const json_t *list, const char *field, range wanted)
{
    for (size_t i = 0; i < MAX(json_array_size(list), is_pkey(field)); i++) {
        range each = range_at(list, i, field);
        if (each.low <= wanted.high && wanted.low <= each.high)
            return true;
    }
    return false;
}

bool policy_rules_overlap(const json_t *a, const json_t *b)
{
    for (const char *const *field = rule_fields; *field; field++) {
        const json_t *first = json_object_get(a, *field), *second = json_object_get(b, *field);
        bool is_apart = json_array_size(first) && json_array_size(second);
        for (size_t i = 0; is_apart && i < json_array_size(first); i++)
            is_apart = !covers(second, *field, range_at(first, i, *field));
        if (is_apart)
            return false;
    }
    return true;
}

static void check_level(opensm *self, source *file, const json_t *level)
{
    if (json_object_get(level, "mtu-limit"))
        file->is_rejected |= !source_check_mtu(file, line_of(level, "mtu-limit"),
                                               "mtu-limit: ", number_of(level, "mtu-limit"), POLICY_COST);
    if (json_object_get(level, "rate-limit"))
        file->is_rejected |= !source_check_rate(file, line_of(level, "rate-limit"),
                                                "rate-limit: ", number_of(level, "rate-limit"), POLICY_COST);
    uint64_t sl = number_of(level, "sl");
    if (sl >= SL_COUNT)
        source_note(file, line_of(level, "sl"), "policy_value", SEVERITY_ERROR, "write an SL from 0 to 15",
                    "there is no SL %" PRIu64 ", but OpenSM does not complain", sl);
    if (find_named(self, "qos-level", text_of(level, "name")) != level)
        source_note(file, line_of(level, "name"), "policy_name", SEVERITY_WARNING, "rename it or remove it",
                    "an earlier level is also named %.80s, so this one is never used", text_of(level, "name"));
}

static void check_group(source *file, const json_t *group)
{
    size_t i;
    const json_t *name;
    json_array_foreach (json_object_get(group, "port-name"), i, name) {
        const char *port = strrchr(json_string_value(name), '/');
        if (port && (port[1] == 'p' || port[1] == 'P') && strtoul(port + 2, NULL, 0))
            continue;
        source_note(file, line_of(group, "port-name"), "policy_value", SEVERITY_ERROR, "write DESCRIPTION/P1",
                    "'%.80s' does not end in a port's number. " POLICY_COST, json_string_value(name));
        file->is_rejected = true;
    }
}

static void check_name(opensm *self, int line, const char *word, const char *name)
{
    if (find_named(self, word, name))
        return;
    source_note(&self->files[FILE_POLICY], line, "policy_name", SEVERITY_ERROR, "define it, or mend the name",
                "there is no %s named '%.80s'. " POLICY_COST, word, name);
    self->files[FILE_POLICY].is_rejected = true;
}

static void check_ipoib(opensm *self, source *file, const json_t *rule)
{
    const json_t *list = json_object_get(rule, "ipoib");
    for (size_t i = 0; i < MAX(json_array_size(list), 1); i++) {
        range pkeys = range_at(list, i, "ipoib");
        for (unsigned pkey = (unsigned)pkeys.low; pkey <= pkeys.high; pkey++) {
            const partition *named = partition_find(self, (int)pkey);
            if (named && partition_count(named, JOINS_FULL) >= 2)
                continue;
            bool is_sure = partitions_are_known(self);
            source_note(file, line_of(rule, ""), "policy_partition", is_sure ? SEVERITY_ERROR : SEVERITY_WARNING,
                        is_sure ? "mend the partition, or remove the rule" : "give lint the partitions file too",
                        "OpenSM drops the whole policy unless partition 0x%04x exists with two full members%s", pkey,
                        !is_sure ? ""
                        : named  ? ", and it has fewer"
                                 : ", and it does not exist");
            file->is_rejected |= is_sure;
            return;
        }
    }
}

static void check_pkeys(opensm *self, source *file, const json_t *rule, const json_t *level)
{
    const json_t *list = json_object_get(rule, "pkey");
    const source *partitions = &self->files[FILE_PARTITIONS];
    if (!list || !level || !partitions->data || partitions->is_rejected)
        return;
    int line = line_of(rule, "pkey"), sl = (int)(number_of(level, "sl") % SL_COUNT), criteria = 0;
    for (const char *const *field = rule_fields; *field; field++)
        criteria += json_object_get(rule, *field) != NULL;
    bool is_by_pkey_alone = criteria == 1 && !json_object_get(rule, "source") && !json_object_get(rule, "destination");
    bool matches_any = false;
    for (const partition *each = self->partitions; each < self->partitions + self->partition_count; each++) {
        if (!covers(list, "pkey", (range){(uint64_t)each->pkey, (uint64_t)each->pkey}))
            continue;
        matches_any = true;
        if (is_by_pkey_alone && each->sl != sl)
            source_note(file, line, "sl_mismatch", SEVERITY_WARNING, "set the same SL in both files",
                        "this rule gives %s SL %d, but its multicast, and its paths if the policy is ever dropped, "
                        "use the partition's sl=%d",
                        each->name, sl, each->sl);
    }
    if (!matches_any)
        source_note(file, line, "policy_partition", SEVERITY_WARNING, "mend the P_Key, or remove the rule",
                    "no partition has this rule's P_Key, so it never matches");
}

static void check_rule(opensm *self, source *file, const json_t *rule)
{
    const json_t *level = level_of(self, rule), *name;
    size_t i;
    if (level)
        self->used_sls |= 1U << number_of(level, "sl") % SL_COUNT;
    else
        check_name(self, line_of(rule, "qos-level-name"), "qos-level", text_of(rule, "qos-level-name"));
    for (size_t end = 0; end < COUNT_OF(rule_ends); end++)
        json_array_foreach (json_object_get(rule, rule_ends[end]), i, name)
            check_name(self, line_of(rule, rule_ends[end]), "port-group", json_string_value(name));
    if (json_object_get(rule, "ipoib"))
        check_ipoib(self, file, rule);
    check_pkeys(self, file, rule, level);
}

void policy_check(opensm *self)
{
    source *file = &self->files[FILE_POLICY];
    const json_t *entry, *fallback = default_level(self);
    size_t i;
    if (fallback)
        self->used_sls |= 1U << number_of(fallback, "sl") % SL_COUNT;
    else
        check_name(self, MAX(line_of(json_array_get(blocks_of(self, "qos-levels"), 0), ""), 1), "qos-level", "DEFAULT");
    json_array_foreach (blocks_of(self, "qos-level"), i, entry)
        check_level(self, file, entry);
    json_array_foreach (blocks_of(self, "port-group"), i, entry)
        check_group(file, entry);
    json_array_foreach (blocks_of(self, "qos-match-rule"), i, entry)
        check_rule(self, file, entry);
    json_array_foreach (blocks_of(self, "ulp"), i, entry)
        check_rule(self, file, entry);
    entry = blocks_of(self, "sl2vl-scope") ? blocks_of(self, "sl2vl-scope") : blocks_of(self, "vlarb-scope");
    if (entry)
        source_note(file, line_of(json_array_get(entry, 0), ""), "policy_setup_ignored", SEVERITY_WARNING,
                    "set qos_sl2vl, qos_vlarb_high and qos_vlarb_low in opensm.conf",
                    "OpenSM parses the tables of qos-setup, and never applies them");
    if (!file->is_rejected)
        json_decref(collect_rules(self, file));
}
