/*
 * Reads partitions.conf. OpenSM cuts each line up inside one buffer that it never clears, and after a ';' with nothing
 * before it, or an mgid with no setting, it steps past the line's end into what earlier lines left there. Whether such
 * a file loads depends on those leftovers, so this reader keeps a buffer in the same state.
 */
#include <arpa/inet.h>
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "fabric/opensm/model.h"

#define BLANKS " \t\n"
#define COST "OpenSM drops the whole file and makes every host a full member of the default partition"
#define GROUP_COST "The line parses, but the IPoIB or multicast group is not made as written"

enum { PIECE_MAX = 4094, IPOIB_QKEY = 0x0b1b };
/* In the order in which OpenSM tries them, since any beginning of a name will do. */
enum { MTU, RATE, SCOPE, QKEY, TCLASS, SL, FLOW_LABEL, GROUP_SETTINGS, IPOIB = GROUP_SETTINGS, DEFMEMBER, SETTINGS };
static const char *const setting_names[SETTINGS] = {"mtu", "rate",      "scope", "Q_Key",    "TClass",
                                                    "sl",  "FlowLabel", "ipoib", "defmember"};
static const uint32_t setting_limits[GROUP_SETTINGS] = {UINT32_MAX, UINT32_MAX, 15, UINT32_MAX, 255, 15, 0xfffff};

typedef struct {
    char *name, *value; /* the value is NULL if there is no '=' */
    bool is_last;
} field;

typedef struct {
    opensm *model;
    source *file;
    source_cursor cursor;
    char buffer[PIECE_MAX + 16];
    char *at;
    char *line_end; /* what lies past it is a comment or leftovers */
    partition *open;
    int opened_line, long_line, default_join, index_0;
    uint32_t settings[GROUP_SETTINGS]; /* SCOPE holds a bit for each scope */
} reader;

static bool begins(const char *word, const char *typed)
{
    return strncmp(word, typed, strlen(typed)) == 0;
}

static char *trim(char *text)
{
    text += strspn(text, BLANKS);
    for (size_t length = strlen(text); length > 1 && strchr(BLANKS, text[length - 1]);)
        text[--length] = 0;
    return text;
}

static field take_field(reader *self)
{
    char *start = self->at;
    size_t length = strcspn(start, ",");
    field taken = {.is_last = !start[length]};
    start[length] = 0;
    self->at = MIN(start + length + 1, self->buffer + sizeof self->buffer - 1);
    taken.value = start;
    taken.name = trim(strsep(&taken.value, "="));
    taken.value = taken.value ? trim(taken.value) : NULL;
    return taken;
}

/* Only the bytes at fault count: a partition's name may be in any script. */
static bool blame_editor(reader *self, const char *text, const char *cost)
{
    while (*text && *text != '\r' && (unsigned char)*text <= 0x7f)
        text++;
    return *text && source_blame_editor(self->file, self->cursor.line, cost);
}

static void note_overrun(reader *self, severity level, const char *outcome)
{
    source_note(self->file, self->cursor.line, "partition_semicolon", level,
                "put the ';' right after the last member, on its line, and each mgid on a line of its own before that",
                "with no member before the ';', OpenSM reads on past the end of the line. %s", outcome);
}

static bool reject(reader *self, const char *fix, const char *text, const char *problem)
{
    int line = self->cursor.line;
    if (self->long_line == line)
        source_note(self->file, line, "line_too_long", SEVERITY_ERROR, "break the line after a comma",
                    "OpenSM cuts a line after %d bytes. " COST, PIECE_MAX);
    else if (text > self->line_end)
        note_overrun(self, SEVERITY_ERROR, COST);
    else if (!blame_editor(self, text, COST))
        source_note(self->file, line, "partition_syntax", SEVERITY_ERROR, fix, "'%.*s' %s. " COST,
                    (int)MIN(strcspn(text, "\n"), 80), text, problem);
    return false;
}

static void note_skipped(reader *self, const field *setting, const char *fix)
{
    if (setting->name <= self->line_end && *setting->name &&
        !blame_editor(self, setting->name, "The setting is skipped"))
        source_note(self->file, self->cursor.line, "partition_setting", SEVERITY_ERROR, fix,
                    "OpenSM does not apply '%.40s%s%.40s' as written, and logs no error", setting->name,
                    setting->value ? "=" : "", setting->value ? setting->value : "");
}

static int setting_find(const char *typed)
{
    int index = 0;
    while (index < SETTINGS && !begins(setting_names[index], typed))
        index++;
    return index;
}

static void read_group_setting(reader *self, int index, const field *setting, uint32_t *settings)
{
    uint64_t number = 0;
    int line = self->cursor.line;
    bool is_number = setting->value && number_read(setting->value, &number);
    if (setting->value && setting->name > self->line_end)
        source_note(self->file, line, "partition_setting", SEVERITY_WARNING, "give the mgid a setting, such as sl=",
                    "after an mgid with no setting OpenSM reads on, and takes %s from a comment or an earlier line",
                    setting_names[index]);
    if (!is_number || number > setting_limits[index] || (index == SCOPE && !number)) {
        char fix[FIX_MAX];
        snprintf(fix, sizeof fix, "write %s=N, with N at most %" PRIu32 " and a comma before the next setting",
                 setting_names[index],
                 index == MTU    ? MTU_CODE_MAX
                 : index == RATE ? RATE_CODE_MAX
                                 : setting_limits[index]);
        note_skipped(self, setting, fix);
        if (!setting->value || index == SCOPE || index == SL || index == FLOW_LABEL)
            return;
    } else if (index == MTU) {
        source_check_mtu(self->file, line, "mtu=", number, GROUP_COST);
    } else if (index == RATE) {
        source_check_rate(self->file, line, "rate=", number, GROUP_COST);
    }
    source_check_octal(self->file, line, setting->value);
    settings[index] = index == SCOPE ? settings[index] | 1U << number : (uint32_t)number;
}

/* 0 if it is none of the three. */
static int join_find(const char *typed)
{
    return begins("full", typed)      ? JOINS_FULL
           : begins("both", typed)    ? JOINS_BOTH
           : begins("limited", typed) ? JOINS_LIMITED
                                      : 0;
}

static void add_group(reader *self, uint8_t mgid[16], const uint32_t *settings, bool is_ip)
{
    char name[INET6_ADDRSTRLEN], text[160];
    if (is_ip) {
        mgid[4] = (uint8_t)(self->open->pkey >> 8 | 0x80);
        mgid[5] = (uint8_t)self->open->pkey;
    }
    snprintf(text, sizeof text, "mtu=%u, rate=%u, sl=%u, Q_Key=0x%x, TClass=%u, FlowLabel=%u", settings[MTU],
             settings[RATE], settings[SL], settings[QKEY] || !is_ip ? settings[QKEY] : IPOIB_QKEY, settings[TCLASS],
             settings[FLOW_LABEL]);
    self->model->used_sls |= 1U << settings[SL];
    self->open->group_gbps = MAX(self->open->group_gbps, rate_code_gbps(settings[RATE]));
    for (unsigned scope = 1; scope < 16; scope++) {
        if (!((settings[SCOPE] ? settings[SCOPE] : 1U << 2) >> scope & 1))
            continue;
        mgid[1] = (uint8_t)((mgid[1] & 0xf0) | scope);
        if (inet_ntop(AF_INET6, mgid, name, sizeof name) && !json_object_get(self->open->groups, name))
            opensm_put(self->model, self->open->groups, name, json_string(text));
    }
}

static void read_group(reader *self, const char *address)
{
    uint8_t mgid[16];
    if (inet_pton(AF_INET6, address, mgid) != 1 || mgid[0] != 0xff) {
        if (!blame_editor(self, address, "The group is not made"))
            source_note(self->file, self->cursor.line, "partition_group", SEVERITY_ERROR,
                        "write a GID that starts with ff, such as ff12::1, and a comma before each setting",
                        "'%.80s' is not a multicast GID, so the group is not made", address);
        return;
    }
    uint32_t settings[GROUP_SETTINGS];
    memcpy(settings, self->settings, sizeof settings);
    settings[TCLASS] = 0;
    for (field each = {0}; !each.is_last;) {
        each = take_field(self);
        int index = setting_find(each.name);
        if (index < GROUP_SETTINGS)
            read_group_setting(self, index, &each, settings);
        else
            note_skipped(self, &each, "an mgid takes the rest of its line: put members on the next one");
    }
    bool is_ip = (mgid[2] == 0x40 || mgid[2] == 0x60) && mgid[3] == 0x1b;
    int pkey = mgid[4] << 8 | mgid[5];
    bool is_broadcast = pkey == 0xffff && memcmp(mgid + 12, "\xff\xff\xff\xff", 4) == 0;
    if (is_ip && (settings[MTU] != self->settings[MTU] || settings[RATE] != self->settings[RATE] ||
                  (pkey && !is_broadcast && pkey != (self->open->pkey | 0x8000))))
        source_note(self->file, self->cursor.line, "partition_group", SEVERITY_ERROR,
                    "drop the group's mtu and rate, and leave the third part of its GID 0",
                    "the IP group %s differs from its partition in MTU, rate or P_Key, so it is not made", address);
    else
        add_group(self, mgid, settings, is_ip);
}

static bool open_partition(reader *self, field title)
{
    int line = self->cursor.line;
    uint64_t pkey = 0;
    if (!title.value && isdigit((unsigned char)*title.name))
        title = (field){.name = "", .value = title.name};
    if (title.value && !number_read(title.value, &pkey))
        return reject(self, "write NAME=0x0010, with a comma before each setting", title.value, "is not a P_Key");
    if (title.value)
        source_check_octal(self->file, line, title.value);
    self->open = partition_open(self->model, title.name, (int)(pkey & PKEY_MASK));
    if (!self->open)
        return reject(self, "use fewer partitions", title.name, "is one partition more than lint can hold");
    partition *open = self->open;
    if (pkey > UINT16_MAX || (title.value && !(pkey & PKEY_MASK)))
        source_note(self->file, line, "partition_pkey", SEVERITY_ERROR, "write a P_Key from 0x0001 to 0x7fff",
                    "%.40s is not a P_Key, and OpenSM uses 0x%04x", title.value, (unsigned)open->pkey);
    else if (!title.value && !open->line && open->pkey != DEFAULT_PKEY)
        source_note(self->file, line, "partition_pkey", SEVERITY_INFO, "give it one: NAME=0x0010",
                    "%s has no P_Key. It gets 0x%04x, which can change with the order of the file", open->name,
                    (unsigned)open->pkey);
    if (open->line && *title.name && strncmp(open->name, title.name, sizeof open->name - 1) != 0)
        source_note(self->file, line, "partition_merged", SEVERITY_WARNING, "give each its own low 15 bits",
                    "%.40s and %s (line %d) are one partition, 0x%04x: a P_Key's top bit only marks full membership",
                    title.name, open->name, open->line, (unsigned)open->pkey);
    if (open->sl && open->sl != (int)self->settings[SL])
        source_note(self->file, line, "partition_sl", SEVERITY_WARNING, "repeat sl= in each definition",
                    "this definition changes the SL of %s from %d to %u", open->name, open->sl, self->settings[SL]);
    open->sl = (int)self->settings[SL];
    open->line = open->line ? open->line : line;
    self->opened_line = line;
    self->model->used_sls |= 1U << open->sl;
    return true;
}

static bool read_definition(reader *self)
{
    char *colon = strchr(self->at, ':');
    if (!colon)
        return reject(self, "write NAME=PKEY, settings and ':' on one line, and ';' only after the last member",
                      self->at, "stands where a definition should, but has no ':'");
    *colon = 0;
    memcpy(self->settings, (uint32_t[GROUP_SETTINGS]){[MTU] = 4, [RATE] = 3}, sizeof self->settings);
    self->default_join = JOINS_LIMITED;
    self->index_0 = 0;
    bool has_ipoib = false;
    field title = take_field(self);
    for (field each = title; !each.is_last;) {
        each = take_field(self);
        int index = setting_find(each.name);
        if (index < GROUP_SETTINGS)
            read_group_setting(self, index, &each, self->settings);
        else if (index == IPOIB)
            has_ipoib = true;
        else if (index == DEFMEMBER && each.value && join_find(each.value))
            self->default_join = join_find(each.value);
        else if (strcmp(each.name, "indx0") == 0)
            self->index_0 = JOINS_AT_INDEX_0;
        else
            note_skipped(self, &each,
                         "the settings are ipoib, indx0, defmember=full|limited|both, mtu, rate, sl, scope, Q_Key, "
                         "TClass and FlowLabel, with commas between");
    }
    if (!open_partition(self, title))
        return false;
    if (has_ipoib)
        add_group(self, (uint8_t[16]){0xff, 0x12, 0x40, 0x1b, [12] = 0xff, 0xff, 0xff, 0xff}, self->settings, true);
    return true;
}

static int read_join(reader *self, const field *member)
{
    int line = self->cursor.line, how = member->value ? join_find(member->value) : self->default_join;
    bool is_unknown = member->value && !how;
    if (member->value && !*member->value)
        source_note(self->file, line, "member_kind", SEVERITY_WARNING, "write full or limited after the '='",
                    "'%.40s=' makes a full member", member->name);
    if (is_unknown && strpbrk(member->value, " \t="))
        source_note(
            self->file, line, "member_kind", SEVERITY_ERROR, "put a comma between members and ';' after the last",
            "in '%.40s=%.80s' the first member becomes limited and the rest vanish", member->name, member->value);
    else if (is_unknown && !blame_editor(self, member->value, "The member becomes limited"))
        source_note(self->file, line, "member_kind", SEVERITY_ERROR, "write full, limited or both",
                    "'%.40s' is no kind of membership, so %.40s becomes limited", member->value, member->name);
    if (how == JOINS_BOTH && self->model->files[FILE_OPTIONS].data && !option_is_on(self->model, "allow_both_pkeys")) {
        source_note(self->file, line, "member_kind", SEVERITY_WARNING, "set allow_both_pkeys TRUE, or write full",
                    "without allow_both_pkeys, 'both' makes %.40s only a full member", member->name);
        how = JOINS_FULL;
    }
    return (how ? how : JOINS_LIMITED) | self->index_0;
}

static bool read_member(reader *self, const field *member, bool line_has_colon)
{
    static const struct {
        const char *word;
        unsigned classes;
    } words[] = {{"ALL", (1U << PORT_CLASSES) - 1},
                 {"ALL_CAS", 1U << PORTS_ADAPTERS | 1U << PORTS_SELF},
                 {"ALL_SWITCHES", 1U << PORTS_SWITCHES},
                 {"ALL_ROUTERS", 1U << PORTS_ROUTERS},
                 {"SELF", 1U << PORTS_SELF}};
    if (begins("NONE", member->name))
        return true;
    unsigned classes = 0;
    uint64_t guid = 0;
    for (size_t i = 0; !classes && i < COUNT_OF(words); i++)
        classes = begins(words[i].word, member->name) ? words[i].classes : 0;
    if (!classes && (!number_read(member->name, &guid) || !guid)) {
        char fix[FIX_MAX] = "write port GUIDs (0x...), ALL, ALL_CAS, ALL_SWITCHES or SELF, with commas between";
        if (line_has_colon && self->opened_line != self->cursor.line)
            snprintf(fix, sizeof fix, "end the definition that starts on line %d with a semicolon, ';'",
                     self->opened_line);
        return reject(self, fix, member->name, "stands among the members, but is not a port GUID");
    }
    partition_join(self->model, self->open, classes, guid, read_join(self, member), self->cursor.line);
    return true;
}

/* Reads up to a ';' or the end of the line. */
static bool read_statement(reader *self)
{
    self->at += !*self->at;
    bool has_colon = strchr(self->at, ':');
    if (!self->open && !read_definition(self))
        return false;
    for (field each = {0}; !each.is_last;) {
        each = take_field(self);
        if (strcmp(each.name, "mgid") == 0 && !each.value) {
            source_note(self->file, self->cursor.line, "partition_crash", SEVERITY_ERROR, "write mgid=GID on one line",
                        "an mgid with no '=' makes OpenSM crash");
            return false;
        }
        if (strcmp(each.name, "mgid") == 0) {
            read_group(self, each.value);
            break;
        }
        if (!read_member(self, &each, has_colon))
            return false;
    }
    return true;
}

static bool read_piece(reader *self)
{
    self->at = self->buffer;
    self->line_end = self->buffer + strcspn(self->buffer, "#");
    *self->line_end = 0;
    bool has_overrun = false;
    while (*(self->at += strspn(self->at, BLANKS))) {
        char *semicolon = strchr(self->at, ';');
        if (semicolon)
            *semicolon = 0;
        if (!read_statement(self))
            return false;
        if (!semicolon)
            break;
        self->open = NULL;
        has_overrun |= self->at > self->line_end;
    }
    if (has_overrun)
        note_overrun(self, SEVERITY_WARNING, "The file loads today, but an edit to an earlier line can void it");
    return true;
}

static void note_cut(reader *self)
{
    const char *next = self->file->data + self->cursor.offset;
    bool splits_member = !strchr(", \t\n", next[-1]) && !strchr(",\n", next[0]);
    source_note(self->file, self->cursor.line, "line_too_long", splits_member ? SEVERITY_ERROR : SEVERITY_WARNING,
                "break the line after a comma", "OpenSM cuts a line after %d bytes, even inside a GUID", PIECE_MAX);
}

static bool read_file(reader *self)
{
    /* OpenSM's buffer starts uninitialised. Ours starts with junk, so a file that reads past its line's end fails. */
    memset(self->buffer, '?', PIECE_MAX + 1);
    while (source_next(self->file, &self->cursor, self->buffer, PIECE_MAX)) {
        bool is_first_cut = self->cursor.is_cut && self->long_line != self->cursor.line;
        self->long_line = is_first_cut ? self->cursor.line : self->long_line;
        if (!read_piece(self))
            return false;
        if (is_first_cut)
            note_cut(self);
    }
    if (!self->opened_line)
        source_note(self->file, 1, "partition_syntax", SEVERITY_ERROR,
                    "write Default=0x7fff : ALL=limited, SELF=full ;", "the file defines no partition. " COST);
    else if (self->open)
        source_note(self->file, self->opened_line, "partition_semicolon", SEVERITY_WARNING,
                    "put a semicolon, ';', after its last member",
                    "the last definition has no ';'. It loads, but one more after it would void the file");
    return self->opened_line;
}

void partitions_read(opensm *self)
{
    reader state = {.model = self, .file = &self->files[FILE_PARTITIONS]};
    partitions_reset(self, false);
    state.file->is_rejected = !source_check_text(state.file, COST) || !read_file(&state);
    if (state.file->is_rejected)
        partitions_reset(self, true);
}
