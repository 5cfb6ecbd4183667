/* Reads opensm.conf and the list of root switches, and checks the options that are not about lanes. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/nearest.h"
#include "fabric/opensm/model.h"

enum { LINE_MAX_BYTES = 1022, VALUE_MAX = LINE_MAX_BYTES + 2, SLOW_TAKEOVER_MS = 10000 };

const char *option_text(const opensm *self, const char *key)
{
    const char *value = json_string_value(json_array_get(json_object_get(self->options, key), 0));
    return value ? value : option_rule_find(key)->initial;
}

int64_t option_number(const opensm *self, const char *key)
{
    return strtoll(option_text(self, key), NULL, 0);
}

bool option_is_on(const opensm *self, const char *key)
{
    return strcmp(option_text(self, key), "TRUE") == 0;
}

bool option_is_initial(const opensm *self, const char *key)
{
    return strcmp(option_text(self, key), option_rule_find(key)->initial) == 0;
}

int option_line(const opensm *self, const char *key)
{
    return json_int_at(json_object_get(self->options, key), 1);
}

static bool is_among(const char *word, const char *const *words, int (*compare)(const char *, const char *))
{
    while (*words && compare(word, *words) != 0)
        words++;
    return *words;
}

static void read_flag(source *file, int line, const char *key, const char *text, char value[VALUE_MAX])
{
    bool is_true = strcmp(text, "TRUE") == 0;
    snprintf(value, VALUE_MAX, "%s", is_true ? "TRUE" : "FALSE");
    if (is_true || is_among(text, (const char *[]){"false", "no", "off", "0", NULL}, strcasecmp))
        return;
    char fix[FIX_MAX];
    snprintf(fix, sizeof fix, "write '%s TRUE' or '%s FALSE'", key, key);
    source_note(file, line, "option_not_true", SEVERITY_ERROR, fix,
                "'%s %.80s' means FALSE: only TRUE, in capitals and alone, turns an option on", key, text);
}

/* Returns false if OpenSM skips the line. */
static bool read_number(source *file, int line, const option_rule *rule, const char *text, char value[VALUE_MAX])
{
    uint64_t number;
    bool is_signed = rule->type == OPTION_SIGNED, is_number = number_read(text, &number);
    char fix[FIX_MAX];
    snprintf(fix, sizeof fix, "write a number from 0 to %" PRIu64 ", with nothing after it",
             rule->valid_max ? rule->valid_max : rule->width_max);
    if (!is_number || (!is_signed && number > rule->width_max)) {
        source_note(file, line, "option_value", SEVERITY_ERROR, fix, "'%.80s' is not a number that %s takes, so %s",
                    text, rule->key, is_signed ? "OpenSM uses only its leading digits" : "OpenSM skips the line");
        if (!is_signed)
            return false;
    }
    source_check_octal(file, line, text);
    snprintf(value, VALUE_MAX, rule->width_max == UINT64_MAX ? GUID_FORMAT : "%" PRIu64, number);
    if (is_signed && (int64_t)number < 0) {
        snprintf(value, VALUE_MAX, "%s", rule->initial);
    } else if (rule->valid_max && number > rule->valid_max) {
        snprintf(value, VALUE_MAX, "%s", strcmp(rule->key, "m_key_protection_level") == 0 ? "2" : rule->initial);
        source_note(file, line, "option_value", SEVERITY_ERROR, fix, "%s %.80s is out of range, and becomes %s",
                    rule->key, text, value);
    }
    return true;
}

static void note_unknown(source *file, int line, const char *key)
{
    if (source_blame_editor(file, line, "The line is skipped"))
        return;
    nearest guess = {.typed = key};
    for (size_t i = 0; i < option_rule_count; i++)
        nearest_offer(&guess, option_rules[i].key);
    char fix[FIX_MAX] = "remove it, unless your vendor's OpenSM has this key";
    if (strpbrk(key, "=:"))
        snprintf(fix, sizeof fix, "put only a space between the key and its value");
    else if (guess.best && guess.distance <= 3)
        snprintf(fix, sizeof fix, "write %s", guess.best);
    source_note(file, line, "option_unknown", SEVERITY_ERROR, fix, "OpenSM 3.3 has no key '%.80s', and skips the line",
                key);
}

static void store(opensm *self, int line, const option_rule *rule, const char *value)
{
    char joined[2 * VALUE_MAX];
    int earlier = option_line(self, rule->key);
    const char *before = option_text(self, rule->key);
    if (earlier && rule->type == OPTION_PER_SL) {
        snprintf(joined, sizeof joined, "%s, %s", before, value);
        value = joined;
    } else if (earlier) {
        source_note(&self->files[FILE_OPTIONS], line, "option_repeated",
                    strcmp(before, value) == 0 ? SEVERITY_INFO : SEVERITY_WARNING, "keep one of the two lines",
                    "%s is also set on line %d. The last one wins: %.200s replaces %.200s", rule->key, earlier, value,
                    before);
    }
    opensm_put(self, self->options, rule->key, json_pack("[oi]", json_text(value), line));
}

static char *unwrap(char *text)
{
    text += strspn(text, " \t\r\n\v\f");
    size_t length = strlen(text);
    while (length && isspace((unsigned char)text[length - 1]))
        text[--length] = 0;
    if (length < 2 || !strchr("\"'", text[0]) || text[length - 1] != text[0])
        return text;
    text[length - 1] = 0;
    return text + 1;
}

static void read_line(opensm *self, int line, char *text)
{
    source *file = &self->files[FILE_OPTIONS];
    text[strcspn(text, "#")] = 0;
    char *rest, *key = strtok_r(text, " \t\n", &rest), value[VALUE_MAX];
    /* OpenSM complains of a CR or a BOM that stands alone, but loses nothing. */
    if (!key || (!key[strspn(key, "\r" BYTE_ORDER_MARK)] && !rest[strspn(rest, " \t\r\n")]))
        return;
    const option_rule *rule = option_rule_find(key);
    if (!rule) {
        note_unknown(file, line, key);
        return;
    }
    rest = unwrap(rest);
    if (rule->type == OPTION_FLAG)
        read_flag(file, line, key, rest, value);
    else if (rule->type == OPTION_TEXT || rule->type == OPTION_PER_SL) /* A mask of zeros may have any length. */
        snprintf(value, sizeof value, "%s",
                 strncmp(rest, "0x", 2) == 0 && !rest[2 + strspn(rest + 2, "0")] ? "0x0" : rest);
    else if (!read_number(file, line, rule, rest, value))
        return;
    store(self, line, rule, value);
}

void options_read(opensm *self)
{
    source *file = &self->files[FILE_OPTIONS];
    if (!source_check_text(file, "Every option keeps its default"))
        return;
    char text[LINE_MAX_BYTES + 1];
    for (source_cursor at = {0}; source_next(file, &at, text, LINE_MAX_BYTES);) {
        if (at.is_cut)
            source_note(file, at.line, "line_too_long", SEVERITY_WARNING, "shorten the line",
                        "OpenSM reads what follows byte %d as a line of its own", LINE_MAX_BYTES);
        read_line(self, at.line, text);
    }
}

void roots_read(opensm *self)
{
    static const char cost[] = "OpenSM cannot use the list of roots, and routing may fall back to minhop";
    source *file = &self->files[FILE_ROOTS];
    if (!source_check_text(file, cost))
        return;
    char text[LINE_MAX_BYTES + 1], name[24];
    for (source_cursor at = {0}; source_next(file, &at, text, LINE_MAX_BYTES);) {
        text[strcspn(text, "#")] = 0;
        char *rest, *word = strtok_r(text, " \t\r\n", &rest);
        uint64_t guid;
        if (!word)
            continue;
        if (!number_read(word, &guid)) {
            if (!source_blame_editor(file, at.line, cost))
                source_note(file, at.line, "roots_invalid", SEVERITY_ERROR, "write one GUID a line, starting with 0x",
                            "'%.80s' is not a GUID. %s", word, cost);
            file->is_rejected = true;
            return;
        }
        snprintf(name, sizeof name, GUID_FORMAT, guid);
        opensm_put(self, self->roots, name, json_true());
    }
    if (!json_object_size(self->roots))
        source_note(file, 0, "roots_invalid", SEVERITY_ERROR, "list the spines' GUIDs", "the file is empty. %s", cost);
}

static void check_routing(opensm *self, source *file)
{
    static const char *const engines[] = {"minhop", "updn",   "dnup", "file",       "ftree",       "lash",   "dor",
                                          "nue",    "dfsssp", "sssp", "torus-2QoS", "no_fallback", "(null)", NULL};
    char list[VALUE_MAX], *rest;
    int line = option_line(self, "routing_engine");
    snprintf(list, sizeof list, "%s", option_text(self, "routing_engine"));
    for (char *name = strtok_r(list, ", \t", &rest); name; name = strtok_r(NULL, ", \t", &rest))
        if (!is_among(name, engines, strcmp))
            source_note(file, line, "option_value", SEVERITY_ERROR, "write ftree, updn, minhop or another of OpenSM's",
                        "OpenSM 3.3 has no routing engine '%.80s', and uses the next one or minhop", name);
        else if (strcmp(name, "ftree") == 0 && option_is_initial(self, "root_guid_file"))
            source_note(file, line, "ftree_without_roots", SEVERITY_WARNING,
                        "list the spines' GUIDs in a file, and name it with root_guid_file",
                        "without root_guid_file, ftree gives up after one lost uplink, and routing falls back");
}

static void check_choice(opensm *self, const char *key, const char *const *choices, const char *fix)
{
    if (is_among(option_text(self, key), choices, strcmp))
        return;
    source_note(&self->files[FILE_OPTIONS], option_line(self, key), "option_value", SEVERITY_ERROR, fix,
                "%s cannot be '%.80s', and becomes %s", key, option_text(self, key), option_rule_find(key)->initial);
    json_object_del(self->options, key);
}

void options_check(opensm *self)
{
    source *file = &self->files[FILE_OPTIONS];
    check_routing(self, file);
    check_choice(self, "part_enforce", (const char *[]){"both", "in", "out", "off", NULL},
                 "write both, in, out or off");
    check_choice(self, "console", (const char *[]){"off", "local", "loopback", "socket", NULL},
                 "write off, local, loopback or socket");
    bool is_waived = option_is_on(self, "no_partition_enforcement");
    if (is_waived || strcmp(option_text(self, "part_enforce"), "off") == 0)
        source_note(file, option_line(self, is_waived ? "no_partition_enforcement" : "part_enforce"),
                    "partitions_not_enforced", SEVERITY_WARNING, "remove the line",
                    "switches will not check P_Keys, so isolation rests on each host's own adapter");
    double takeover_ms = (double)option_number(self, "sminfo_polling_timeout") *
                         (double)(option_number(self, "polling_retry_number") + 1);
    if (takeover_ms > SLOW_TAKEOVER_MS && !file->is_rejected)
        source_note(file, option_line(self, "sminfo_polling_timeout"), "takeover_slow", SEVERITY_INFO,
                    "set sminfo_polling_timeout 500 and polling_retry_number 2, for about 2 s",
                    "as a standby, this manager takes over %.0f s or more after the master dies", takeover_ms / 1000);
}
