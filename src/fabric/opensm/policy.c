/*
 * Reads the QoS policy. OpenSM takes the longest keyword that starts at each byte, and any other byte as text. Line
 * ends matter only in that a name's or a description's way of reading lasts until one.
 */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/nearest.h"
#include "fabric/opensm/model.h"

enum { TEXT_MAX = 10 * 1024, BLOCKS_MAX = 4096 };

/* clang-format off */
typedef enum { TOP, ULPS, GROUPS, GROUP, SETUP, VLARBS, VLARB, SL2VLS, SL2VL, LEVELS, LEVEL, RULES, RULE, BLOCKS } block;
/* clang-format on */

static const struct {
    const char *word;
    const char *needs[2][3]; /* one field out of each list */
    block parent;
    bool needs_content;
} blocks[BLOCKS] = {
    [TOP] = {.word = "the file"},
    [ULPS] = {.word = "qos-ulps", .needs_content = true},
    [GROUPS] = {.word = "port-groups", .needs_content = true},
    [GROUP] = {.word = "port-group", .parent = GROUPS, .needs = {{"name"}}},
    [SETUP] = {.word = "qos-setup"},
    [VLARBS] = {.word = "vlarb-tables", .parent = SETUP},
    [VLARB] = {.word = "vlarb-scope", .parent = VLARBS, .needs = {{"group", "across"}}},
    [SL2VLS] = {.word = "sl2vl-tables", .parent = SETUP},
    [SL2VL] = {.word = "sl2vl-scope",
               .parent = SL2VLS,
               .needs = {{"sl2vl-table"}, {"group", "across-to", "across-from"}}},
    [LEVELS] = {.word = "qos-levels"},
    [LEVEL] = {.word = "qos-level", .parent = LEVELS, .needs = {{"name"}, {"sl"}}},
    [RULES] = {.word = "qos-match-rules"},
    [RULE] = {.word = "qos-match-rule", .parent = RULES, .needs = {{"qos-level-name"}}},
};

typedef enum { NOTHING, PROSE, NAME, NAMES, NODE_TYPES, NUMBER, RANGES, PORTS, PAIRS, LANES } value_kind;

typedef struct {
    const char *pattern; /* a capital matches either case, and blanks may surround ':' and ',' */
    unsigned blocks;
    value_kind kind;
    const char *key; /* if it is not the pattern up to its ':' */
} keyword;

#define IN(block) (1U << (block))
static const keyword keywords[] = {
    {"name:", IN(GROUP) | IN(LEVEL), NAME, NULL},
    {"use:", IN(GROUP) | IN(LEVEL) | IN(RULE), PROSE, NULL},
    {"pkey:", IN(GROUP) | IN(LEVEL) | IN(RULE), RANGES, NULL},
    {"port-guid:", IN(GROUP), RANGES, NULL},
    {"port-name:", IN(GROUP), NAMES, NULL},
    {"partition:", IN(GROUP), NAMES, NULL},
    {"node-type:", IN(GROUP), NODE_TYPES, NULL},
    {"group:", IN(VLARB) | IN(SL2VL), NAMES, NULL},
    {"across:", IN(VLARB) | IN(SL2VL), NAMES, "group"},
    {"vlarb-high:", IN(VLARB), PAIRS, NULL},
    {"vlarb-low:", IN(VLARB), PAIRS, NULL},
    {"vl-high-limit:", IN(VLARB), RANGES, NULL},
    {"across-from:", IN(SL2VL), NAMES, NULL},
    {"across-to:", IN(SL2VL), NAMES, NULL},
    {"from:", IN(SL2VL), PORTS, NULL},
    {"to:", IN(SL2VL), PORTS, NULL},
    {"sl2vl-table:", IN(SL2VL), LANES, NULL},
    {"sl:", IN(LEVEL), NUMBER, NULL},
    {"mtu-limit:", IN(LEVEL), NUMBER, NULL},
    {"rate-limit:", IN(LEVEL), NUMBER, NULL},
    {"packet-life:", IN(LEVEL), NUMBER, NULL},
    {"path-bits:", IN(LEVEL), RANGES, NULL},
    {"qos-class:", IN(RULE), RANGES, NULL},
    {"service-id:", IN(RULE), RANGES, NULL},
    {"source:", IN(RULE), NAMES, NULL},
    {"destination:", IN(RULE), NAMES, NULL},
    {"qos-level-name:", IN(RULE), NAME, NULL},
    {"DEFAULT:", IN(ULPS), NOTHING, "default"},
    {"ANY,service-id", IN(ULPS), RANGES, "service-id"},
    {"ANY,pkey", IN(ULPS), RANGES, "pkey"},
    {"ANY,target-port-guid", IN(ULPS), RANGES, "target-port-guid"},
    {"ANY,source-port-guid", IN(ULPS), RANGES, "source-port-guid"},
    {"ANY,source-target-port-guid", IN(ULPS), RANGES, "source-target-port-guid"},
    {"SRP,target-port-guid", IN(ULPS), RANGES, "target-port-guid"},
    {"SDP:", IN(ULPS), NOTHING, "sdp"},
    {"SDP,port-num", IN(ULPS), RANGES, "sdp port-num"},
    {"RDS:", IN(ULPS), NOTHING, "rds"},
    {"RDS,port-num", IN(ULPS), RANGES, "rds port-num"},
    {"ISER:", IN(ULPS), NOTHING, "iser"},
    {"ISER,port-num", IN(ULPS), RANGES, "iser port-num"},
    {"IPOIB:", IN(ULPS), NOTHING, "ipoib"},
    {"IPOIB,pkey", IN(ULPS), RANGES, "ipoib"},
};
static const char *const node_types[] = {"CA", "SWITCH", "ROUTER", "SELF", "ALL"};

/* '-', ':', ',' and '*' stand for themselves. */
enum { T_END, T_OPEN, T_CLOSE, T_KEYWORD, T_NODE_TYPE, T_NUMBER, T_TEXT };

typedef struct {
    int type, index, line;
    const char *start;
    size_t length;
} token;

typedef struct {
    opensm *model;
    source *file;
    const char *at;
    int line, block_count;
    bool in_prose, in_names, in_node_types;
    token next;
    int last_line; /* of the token before the next */
} reader;

static size_t match(const char *pattern, const char *text)
{
    const char *at = text;
    for (; *pattern; pattern++) {
        bool is_sign = *pattern == ':' || *pattern == ',';
        at += is_sign ? strspn(at, " \t") : 0;
        if (*at != *pattern && *at != tolower((unsigned char)*pattern))
            return 0;
        at += 1 + (is_sign ? strspn(at + 1, " \t") : 0);
    }
    return (size_t)(at - text);
}

static void offer(token *best, int type, size_t index, size_t length)
{
    if (length > best->length)
        *best = (token){type, (int)index, best->line, best->start, length};
}

static token scan(const reader *self)
{
    const char *at = self->at;
    token best = {.start = at, .line = self->line};
    for (size_t i = ULPS; islower((unsigned char)*at) && i < BLOCKS; i++) {
        offer(&best, T_OPEN, i, match(blocks[i].word, at));
        if (match("end-", at) && match(blocks[i].word, at + 4))
            offer(&best, T_CLOSE, i, 4 + strlen(blocks[i].word));
    }
    for (size_t i = 0; isalpha((unsigned char)*at) && i < COUNT_OF(keywords); i++)
        offer(&best, T_KEYWORD, i, match(keywords[i].pattern, at));
    for (size_t i = 0; i < COUNT_OF(node_types); i++)
        offer(&best, self->in_node_types ? T_NODE_TYPE : T_TEXT, i, match(node_types[i], at));
    size_t hex_digits = match("0X", at) ? strspn(at + 2, "0123456789abcdefABCDEF") : 0;
    offer(&best, self->in_names ? T_TEXT : T_NUMBER, 0, hex_digits ? 2 + hex_digits : strspn(at, "0123456789"));
    const char *quote = *at == '"' ? strchr(at + 1, '"') : NULL;
    offer(&best, T_TEXT, 0, quote ? (size_t)(quote - at) + 1 : 0);
    if (*at)
        offer(&best, *at == ',' || (strchr("-:*", *at) && !self->in_names) ? *at : T_TEXT, 0, 1);
    if (self->in_prose && *at)
        best.type = T_TEXT;
    return best;
}

/* Returns the token that was next. */
static token advance(reader *self)
{
    token taken = self->next;
    self->last_line = taken.line;
    for (;;) {
        self->at += strspn(self->at, " \t");
        const char *end = *self->at == '#' ? strchr(self->at, '\n') : *self->at == '\n' ? self->at : NULL;
        if (!end)
            break;
        self->at = end + 1;
        self->line++;
        self->in_prose = self->in_names = self->in_node_types = false;
    }
    self->next = scan(self);
    for (size_t i = 0; i < self->next.length; i++)
        self->line += *self->at++ == '\n';
    if (self->next.type == T_KEYWORD) {
        value_kind kind = keywords[self->next.index].kind;
        self->in_prose = kind == PROSE;
        self->in_names |= kind == NAME || kind == NAMES;
        self->in_node_types |= kind == NODE_TYPES;
    }
    return taken;
}

static bool skip(reader *self, int type)
{
    bool is_there = self->next.type == type;
    if (is_there)
        advance(self);
    return is_there;
}

static const char *line_start(const reader *self, const char *at)
{
    while (at > self->file->data && at[-1] != '\n')
        at--;
    return at + strspn(at, " \t");
}

static bool reject(reader *self, int line, const char *fix, const char *what, const char *problem)
{
    source_note(self->file, line, "policy_syntax", SEVERITY_ERROR, fix, "%.80s %s. " POLICY_COST, what, problem);
    return false;
}

static bool unexpected(reader *self, const char *wanted)
{
    const token *next = &self->next;
    char fix[FIX_MAX], word[40], seen[80];
    snprintf(fix, sizeof fix, "write %s", wanted);
    if (next->type == T_END)
        return reject(self, self->last_line, fix, "the file", "ends too soon");
    if (*next->start == '#')
        return reject(self, next->line, "end the file with a newline", "a comment", "needs a newline after it");
    if (source_blame_editor(self->file, next->line, POLICY_COST))
        return false;
    const char *start = line_start(self, next->start);
    snprintf(word, sizeof word, "%.*s:", (int)MIN(strcspn(start, " \t\n:=,"), 30), start);
    nearest guess = {.typed = word};
    for (size_t i = 0; i < COUNT_OF(keywords); i++)
        nearest_offer(&guess, keywords[i].pattern);
    if (guess.distance <= 2 && strlen(word) > 2 && !match(guess.best, start))
        snprintf(fix, sizeof fix, "write '%s'", guess.best);
    snprintf(seen, sizeof seen, "'%.*s'", (int)MIN(strcspn(start, "\n"), 70), start);
    return reject(self, next->line, fix, seen, "is not valid here");
}

static bool read_number(reader *self, uint64_t *out)
{
    if (self->next.type != T_NUMBER)
        return unexpected(self, "a number");
    token taken = advance(self);
    source_check_octal(self->file, taken.line, taken.start);
    *out = strtoull(taken.start, NULL, 0);
    return true;
}

static bool read_ranges(reader *self, value_kind kind, uint64_t max, json_t *list)
{
    do {
        uint64_t low = 0;
        if (!read_number(self, &low))
            return false;
        uint64_t high = low;
        if (kind == PAIRS && !skip(self, ':'))
            return unexpected(self, "VL:weight");
        if ((kind == PAIRS || (kind != LANES && skip(self, '-'))) && !read_number(self, &high))
            return false;
        if (MAX(low, high) > max)
            return reject(self, self->last_line, "write a smaller one", "a number", "is out of range");
        opensm_append(self->model, list, json_pack("[II]", (json_int_t)MIN(low, high), (json_int_t)MAX(low, high)));
    } while (skip(self, ','));
    return kind != LANES || json_array_size(list) == SL_COUNT ||
           reject(self, self->last_line, "list 16 VLs", "sl2vl-table", "needs one VL for each SL");
}

/* Blanks are dropped, and text on the lines that follow is joined on. */
static bool read_text(reader *self, json_t **out)
{
    char text[TEXT_MAX];
    size_t length = 0;
    int line = self->next.line;
    if (self->next.type != T_TEXT)
        return unexpected(self, "a name or a description after each ':' that takes one");
    while (self->next.type == T_TEXT) {
        token taken = advance(self);
        size_t quoted = taken.length > 1 && *taken.start == '"', size = taken.length - 2 * quoted;
        if (length + size >= sizeof text)
            return reject(self, line, "shorten it", "the text", "is longer than OpenSM can hold");
        memcpy(text + length, taken.start + quoted, size);
        length += size;
    }
    while (length && isspace((unsigned char)text[length - 1]))
        length--;
    text[length] = 0;
    if (self->last_line != line && self->next.type != ':' && self->next.type != '-')
        source_note(self->file, self->last_line, "policy_stray_text", SEVERITY_WARNING, "mend it, or put '#' before it",
                    "OpenSM knows no keyword here, and joins the text to the value on line %d", line);
    *out = json_text(text);
    return true;
}

static bool read_names(reader *self, value_kind kind, json_t *list)
{
    do {
        json_t *name = NULL;
        if (kind == NODE_TYPES && self->next.type != T_NODE_TYPE)
            return unexpected(self, "CA, SWITCH, ROUTER, SELF or ALL");
        if (kind == NODE_TYPES)
            name = json_string(node_types[advance(self).index]);
        else if (!read_text(self, &name))
            return false;
        opensm_append(self->model, list, name);
    } while (skip(self, ','));
    return true;
}

static bool read_value(reader *self, value_kind kind, const char *key, json_t *entry)
{
    opensm *model = self->model;
    json_t *value = json_object_get(entry, key);
    if (value && (kind == PROSE || kind == NAME || kind == NUMBER || kind == LANES))
        return reject(self, self->last_line, "keep one, or end the block above", key, "is given twice in one block");
    uint64_t number = 0;
    if (kind == NUMBER)
        return read_number(self, &number) && opensm_put(model, entry, key, json_integer((json_int_t)number));
    if (kind == PROSE || kind == NAME)
        return read_text(self, &value) && opensm_put(model, entry, key, value);
    value = value ? value : opensm_put(model, entry, key, json_array());
    if (kind == NAMES || kind == NODE_TYPES)
        return read_names(self, kind, value);
    uint64_t max = kind == PORTS ? 127 : kind == LANES ? 15 : strstr(key, "port-num") ? UINT16_MAX : UINT64_MAX;
    return kind == NOTHING || (kind == PORTS && skip(self, '*')) || read_ranges(self, kind, max, value);
}

static json_t *add_entry(reader *self, const char *word, int line)
{
    opensm *model = self->model;
    if (++self->block_count > BLOCKS_MAX) {
        reject(self, line, "use ranges in place of many rules", "the policy", "has more than lint's 4,096 blocks");
        return NULL;
    }
    json_t *list = json_object_get(model->policy, word);
    list = list ? list : opensm_put(model, model->policy, word, json_array());
    return opensm_append(model, list, json_pack("{si}", "@", line));
}

static bool read_field(reader *self, block current, json_t *entry)
{
    token taken = advance(self);
    const keyword *word = &keywords[taken.index];
    char line_key[32], *key = line_key + 1;
    const char *name = word->key ? word->key : word->pattern;
    snprintf(line_key, sizeof line_key, "@%.*s", (int)strcspn(name, ":"), name);
    entry = current == ULPS ? add_entry(self, "ulp", taken.line) : entry;
    if (!opensm_put(self->model, entry, line_key, json_integer(taken.line)) ||
        !read_value(self, word->kind, key, entry))
        return false;
    if (current != ULPS)
        return true;
    if (word->kind != NOTHING && !skip(self, ':'))
        return unexpected(self, "':' and an SL");
    return read_value(self, NUMBER, "sl", entry) &&
           ((uint64_t)json_integer_value(json_object_get(entry, "sl")) < SL_COUNT ||
            reject(self, self->last_line, "write an SL from 0 to 15", "the SL", "is out of range"));
}

static bool close_block(reader *self, block current, const json_t *entry, bool has_content)
{
    int line = advance(self).line;
    if (blocks[current].needs_content && !has_content)
        return reject(self, line, "remove the section", blocks[current].word, "may not be empty");
    for (size_t i = 0; i < 2 && blocks[current].needs[i][0]; i++) {
        const char *const *choices = blocks[current].needs[i];
        bool is_met = false;
        for (size_t j = 0; j < 3 && choices[j]; j++)
            is_met |= json_object_get(entry, choices[j]) != NULL;
        char fix[FIX_MAX];
        snprintf(fix, sizeof fix, "add '%s:'", choices[0]);
        if (!is_met)
            return reject(self, line, fix, blocks[current].word, "lacks a field that it must have");
    }
    return true;
}

static bool read_block(reader *self, block current, json_t *entry)
{
    for (bool has_content = false;; has_content = true) {
        token next = self->next;
        if (next.type == T_OPEN && blocks[next.index].parent == current) {
            json_t *inner = add_entry(self, blocks[next.index].word, advance(self).line);
            if (!inner || !read_block(self, (block)next.index, inner))
                return false;
        } else if (next.type == T_KEYWORD && keywords[next.index].blocks & IN(current)) {
            if (!read_field(self, current, entry))
                return false;
        } else if (current == TOP) {
            return next.type == T_END ||
                   unexpected(
                       self,
                       "qos-levels, qos-match-rules, port-groups, qos-ulps or qos-setup, or '#' before a comment");
        } else if (next.type == T_CLOSE && next.index == (int)current) {
            return close_block(self, current, entry, has_content);
        } else {
            char wanted[96];
            snprintf(wanted, sizeof wanted, "what belongs in %s, or end-%s", blocks[current].word,
                     blocks[current].word);
            return unexpected(self, wanted);
        }
    }
}

void policy_read(opensm *self)
{
    source *file = &self->files[FILE_POLICY];
    reader state = {.model = self, .file = file, .at = file->data, .line = 1};
    advance(&state);
    file->is_rejected = !source_check_text(file, POLICY_COST) || !read_block(&state, TOP, NULL);
}
