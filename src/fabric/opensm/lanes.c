/* The SL-to-VL and arbitration tables of opensm.conf: what OpenSM programs from them, and their traps. */
#include <stdlib.h>
#include <string.h>

#include "fabric/opensm/model.h"

enum { ARBITRATION_MAX = 64, VL_DROP = 15, KEY_MAX = 32 };

const char *const lane_port_kinds[PORT_KINDS] = {"qos_ca", "qos_swe", "qos_sw0", "qos_rtr"};

/* A port kind's own key wins over the general one. */
static const char *effective_key(const opensm *self, const char *port_kind, const char *table, char key[KEY_MAX])
{
    snprintf(key, KEY_MAX, "%s_%s", port_kind, table);
    if (option_is_initial(self, key))
        snprintf(key, KEY_MAX, "qos_%s", table);
    return key;
}

/* OpenSM takes any one character as a separator, and zeros once the text runs out. */
static void read_table(const opensm *self, const char *port_kind, const char *table, unsigned *numbers, int count)
{
    char key[KEY_MAX];
    const char *text = option_text(self, effective_key(self, port_kind, table, key));
    if (option_is_initial(self, key))
        text = strcmp(table, "sl2vl") == 0        ? "0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,7"
               : strcmp(table, "vlarb_high") == 0 ? "0:4"
                                                  : "1:4,2:4,3:4,4:4,5:4,6:4,7:4,8:4,9:4,10:4,11:4,12:4,13:4,14:4";
    for (int i = 0; i < count; i++) {
        char *end;
        numbers[i] = (unsigned)strtoul(text, &end, 0);
        text = end + (*end != 0);
    }
}

void lanes_describe(const opensm *self, const char *port_kind, const char *table, char out[LANE_TEXT_MAX])
{
    unsigned numbers[2 * ARBITRATION_MAX];
    char key[KEY_MAX];
    int length = 0;
    if (strcmp(table, "high_limit") == 0) {
        int64_t limit = option_number(self, effective_key(self, port_kind, table, key));
        snprintf(out, LANE_TEXT_MAX, "%d", (int)MAX(limit, 0));
        return;
    }
    read_table(self, port_kind, table, numbers, COUNT_OF(numbers));
    snprintf(out, LANE_TEXT_MAX, "empty");
    if (strcmp(table, "sl2vl") == 0)
        for (int sl = 0; sl < SL_COUNT; sl++)
            length += sprintf(out + length, "%s%u", sl ? "," : "", numbers[sl] % 16);
    else
        for (int i = 0; i < 2 * ARBITRATION_MAX; i += 2)
            if (numbers[i + 1] % 256)
                length += sprintf(out + length, "%s%u:%u", length ? "," : "", numbers[i] % 15, numbers[i + 1] % 256);
}

static void check_spelling(opensm *self, const char *key, bool has_weights)
{
    source *file = &self->files[FILE_OPTIONS];
    const char *fix = has_weights ? "write up to 64 of VL:weight with commas between, VL 0 to 14 and weight 0 to 255"
                                  : "write 16 VLs from 0 to 15, with commas between";
    int line = option_line(self, key), count = 0;
    for (const char *at = option_text(self, key); *at; count++) {
        bool is_weight = has_weights && count % 2;
        char *end, separator = has_weights && !is_weight ? ':' : ',';
        unsigned long number = strtoul(at, &end, 0), limit = is_weight ? 256 : has_weights ? 15 : 16;
        if (end == at || (*end != separator && (*end || separator == ':'))) {
            source_note(file, line, "lane_table", SEVERITY_ERROR, fix,
                        "%s is malformed at '%.20s', and OpenSM programs whatever numbers it finds", key, at);
            return;
        }
        source_check_octal(file, line, at);
        if (number >= limit)
            source_note(file, line, "lane_table", SEVERITY_ERROR, fix, "in %s, %s %lu is programmed as %lu", key,
                        is_weight ? "weight" : "VL", number, number % limit);
        at = end + (*end != 0);
    }
    if (count > (has_weights ? 2 * ARBITRATION_MAX : SL_COUNT) || (has_weights && count % 2))
        source_note(file, line, "lane_table", SEVERITY_ERROR, fix, "OpenSM drops the end of %s", key);
    else if (!has_weights && count < SL_COUNT)
        source_note(file, line, "lane_table", SEVERITY_WARNING, fix, "%s lists %d VLs, so the other SLs share VL0", key,
                    count);
}

static unsigned served_lanes(const opensm *self, const char *port_kind, const char *table)
{
    unsigned numbers[2 * ARBITRATION_MAX], lanes = 0;
    read_table(self, port_kind, table, numbers, COUNT_OF(numbers));
    for (int i = 0; i < 2 * ARBITRATION_MAX; i += 2)
        if (numbers[i + 1] % 256)
            lanes |= 1U << numbers[i] % 15;
    return lanes;
}

/* Follows each SL in use to its lane. Returns whether all was well. */
static bool check_paths(opensm *self, const char *port_kind)
{
    source *file = &self->files[FILE_OPTIONS];
    size_t notes_before = self->notes.count;
    char key[KEY_MAX];
    unsigned lanes[SL_COUNT];
    int owners[SL_COUNT] = {0};
    read_table(self, port_kind, "sl2vl", lanes, SL_COUNT);
    int line = option_line(self, effective_key(self, port_kind, "sl2vl", key));
    int64_t code = option_number(self, "max_op_vls");
    unsigned lane_count = code >= 1 && code <= 4 ? 1U << (code - 1) : 16;
    unsigned high = served_lanes(self, port_kind, "vlarb_high"), low = served_lanes(self, port_kind, "vlarb_low");
    for (int sl = 0; sl < SL_COUNT; sl++) {
        unsigned written = lanes[sl] % 16, lane = written % lane_count;
        if (sl && !(self->used_sls >> sl & 1))
            continue;
        if (written == VL_DROP)
            source_note(file, line, "lane_drops", SEVERITY_WARNING, "map it to a VL from 0 to 14",
                        "%s maps SL %d, which is in use, to VL15: all its packets are dropped", key, sl);
        else if (lane != written)
            source_note(file, option_line(self, "max_op_vls"), "lane_shared", SEVERITY_WARNING,
                        "raise max_op_vls (3 gives VL0-3, 4 gives VL0-7), or use a lower VL",
                        "SL %d is mapped to VL%u, which max_op_vls leaves out, so it uses VL%u", sl, written, lane);
        else if (!((high | low) >> lane & 1))
            source_note(file, line, "lane_starved", SEVERITY_WARNING, "give the VL a weight in qos_vlarb_low",
                        "SL %d uses VL%u, which has no weight in either arbitration table", sl, lane);
        else if (owners[lane])
            source_note(file, line, "lane_shared", SEVERITY_WARNING, "give each class of traffic a VL of its own",
                        "SL %d and SL %d share VL%u, so each waits behind the other", owners[lane], sl, lane);
        owners[lane] = written == VL_DROP ? owners[lane] : sl;
    }
    if (option_number(self, effective_key(self, port_kind, "high_limit", key)) == 255 && high && (low & ~high))
        source_note(file, option_line(self, key), "lane_starved", SEVERITY_WARNING,
                    "set a limit below 255, such as 240",
                    "%s 255 is no limit, so busy high-priority lanes can starve the others", key);
    return self->notes.count == notes_before;
}

static void check_qos_is_needed(opensm *self, const char *first_key)
{
    const char *unused = first_key ? first_key : self->used_sls > 1 ? "every SL but 0" : NULL;
    if (!unused && self->files[FILE_POLICY].data && json_object_size(self->policy))
        unused = "the QoS policy";
    int line = option_line(self, "qos");
    if (unused)
        source_note(&self->files[FILE_OPTIONS], line || !first_key ? line : option_line(self, first_key), "qos_off",
                    SEVERITY_WARNING, "write 'qos TRUE'",
                    "qos is not on, so OpenSM ignores %s, and all traffic shares one lane", unused);
}

void lanes_check(opensm *self)
{
    const char *first_key = NULL;
    for (const option_rule *rule = option_rules; rule < option_rules + option_rule_count; rule++) {
        const char *key = rule->key;
        if (strncmp(key, "qos_", 4) != 0 || strstr(key, "policy") || option_is_initial(self, key))
            continue;
        if (!first_key || option_line(self, key) < option_line(self, first_key))
            first_key = key;
        if (rule->type == OPTION_TEXT)
            check_spelling(self, key, strstr(key, "vlarb"));
        else if (strstr(key, "max_vls") && option_number(self, key) < 15 && option_is_initial(self, "max_op_vls"))
            source_note(&self->files[FILE_OPTIONS], option_line(self, key), "option_no_effect", SEVERITY_WARNING,
                        "set max_op_vls: 2 gives VL0-1, 3 gives VL0-3 and 4 gives VL0-7",
                        "%s does not change how many lanes a port runs", key);
    }
    if (!option_is_on(self, "qos"))
        check_qos_is_needed(self, first_key);
    else if (check_paths(self, "qos_ca")) /* Switches mostly have the same tables, and one report will do. */
        check_paths(self, "qos_swe");
}
