#include "fabric/topology/saved.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/text/lines.h"

typedef struct {
    topology *fabric;
    topo_node *node;    /* whose ports follow */
    uint64_t next_guid; /* from the line before a node's own */
    bool is_simulated;  /* the node has a name for its id, as in ibsim's files, whose LIDs are not real */
    bool has_heading, has_port_rows;
} saved_reader;

/* One end of a cable, as a line gives it. */
typedef struct {
    node_kind kind;
    uint64_t key, port_guid;
    int number, lid;
    char *name;
} cable_end;

/* Each take_ function skips blanks, and moves past what it takes. */

static bool take_text(char **at, const char *text)
{
    *at += strspn(*at, " \t");
    size_t length = strlen(text);
    bool is_there = strncasecmp(*at, text, length) == 0;
    *at += is_there ? length : 0;
    return is_there;
}

static bool take_number(char **at, int *out)
{
    *at += strspn(*at, " \t");
    size_t digits = strspn(*at, "0123456789");
    if (digits < 1 || digits > 6)
        return false;
    *out = (int)strtol(*at, at, 10);
    return true;
}

static bool take_guid(char **at, uint64_t *out)
{
    take_text(at, "0x");
    size_t digits = strspn(*at, "0123456789abcdefABCDEF");
    if (digits < 1 || digits > 16)
        return false;
    *out = strtoull(*at, at, 16);
    return true;
}

/* A name may hold its own quotes, so a line's last one ends at the last quote. NULL if there is none. */
static char *take_quoted(char **at, const char *quote, bool is_last)
{
    if (!take_text(at, quote))
        return NULL;
    char *start = *at, *end = is_last ? strrchr(start, *quote) : strchr(start, *quote);
    if (!end)
        return NULL;
    *end = 0;
    *at = end + 1;
    return start;
}

/* "4xEDR", "4x EDR", or "4x ???" for a speed that the tool did not know. */
static bool take_rate(char **at, int *width, lane_speed *speed)
{
    *width = 0;
    if (!(take_number(at, width) && take_text(at, "x")) && !take_text(at, "??"))
        return false;
    *at += strspn(*at, " \t");
    size_t length = strcspn(*at, " \t");
    *speed = speed_named(*at, length);
    bool is_known = *speed != SPEED_UNKNOWN || **at == '?';
    *at += length;
    return is_known && *width <= 12;
}

static bool take_kind(char **at, const char *const names[3], node_kind *out)
{
    for (node_kind kind = NODE_ADAPTER; kind <= NODE_ROUTER; kind++)
        if (take_text(at, names[kind])) {
            *out = kind;
            return true;
        }
    return false;
}

/* "S-0002c903007b78b0" gives a kind and a GUID. Anything else is a name, which then serves as the key. */
static bool take_id(char **at, cable_end *end)
{
    char *id = take_quoted(at, "\"", false), *rest = id;
    if (!id)
        return false;
    static const char *const prefixes[] = {"H-", "S-", "R-"};
    node_kind kind;
    if (strlen(id) == 18 && take_kind(&rest, prefixes, &kind) && take_guid(&rest, &end->key) && !*rest) {
        end->kind = kind;
        return true;
    }
    end->key = hash_of(hash_text(id));
    end->name = id;
    return true;
}

/* "[1]", then "[ext 5]" in a chassis, then "(guid)" on an adapter. */
static bool take_port(char **at, cable_end *end)
{
    int outer;
    if (!take_text(at, "[") || !take_number(at, &end->number) || !take_text(at, "]") || end->number == 0)
        return false;
    if (take_text(at, "[ext") && !(take_number(at, &outer) && take_text(at, "]")))
        return false;
    return !take_text(at, "(") || (take_guid(at, &end->port_guid) && take_text(at, ")"));
}

static void set_lid(topo_port *port, int lid)
{
    port->lid = lid;
    port->has_lid = true;
}

static int damaged(const char *what, const char *example)
{
    return error_set(-EINVAL, "this %s is damaged or cut short: it should read like %s", what, example);
}

static int read_node(saved_reader *self, char *at, node_kind kind)
{
    cable_end own = {0};
    int ports;
    if (!take_number(&at, &ports) || !take_id(&at, &own))
        return damaged("node's line", "Switch 36 \"S-0002c903007b78b0\" # \"leaf1\"");
    TRY(topology_node(self->fabric, own.key, kind, &self->node));
    topo_node *node = self->node;
    node->kind = kind;
    node->is_declared = true;
    self->is_simulated = own.name;
    if (self->is_simulated)
        node->guid = self->next_guid;
    self->next_guid = 0;
    char *name = take_text(&at, "#") ? take_quoted(&at, "\"", true) : NULL;
    if (name || (name = own.name))
        node_describe(node, name, strlen(name));
    if (kind != NODE_SWITCH)
        return 0;
    topo_port *inner;
    TRY(topology_port(self->fabric, node, 0, &inner));
    inner->guid = node->guid;
    at = strcasestr(at, "lid ");
    inner->has_lid = at && !self->is_simulated && take_text(&at, "lid") && take_number(&at, &inner->lid);
    return 0;
}

static int find_end(saved_reader *self, const cable_end *end, topo_port **out)
{
    topo_node *node;
    TRY(topology_node(self->fabric, end->key, end->kind, &node));
    if (end->name && !node->description[0])
        node_describe(node, end->name, strlen(end->name));
    return topology_port(self->fabric, node, end->number, out);
}

/* After the '#': an adapter's own "lid 4 lmc 0", then the far end's name and LID, then the rate. */
static bool take_remarks(char **at, topo_port *near, topo_port *far, bool has_real_lids)
{
    int lid;
    if (take_text(at, "lid")) {
        if (!take_number(at, &lid) || (take_text(at, "lmc") && !take_number(at, &near->lmc)))
            return false;
        if (has_real_lids)
            set_lid(near, lid);
    }
    char *name = take_quoted(at, "\"", true);
    if (name && !far->node->description[0])
        node_describe(far->node, name, strlen(name));
    if (take_text(at, "lid")) {
        if (!take_number(at, &lid))
            return false;
        /* A port that does not answer has no line of its own, so this is the only word of its LID. */
        if (has_real_lids && port_is_endpoint(far) && !far->has_lid)
            set_lid(far, lid);
    }
    return take_rate(at, &near->width, &near->speed);
}

static int read_cable(saved_reader *self, char *at)
{
    static const char example[] = "[1] \"S-0002c903007b78b0\"[5] # \"leaf1\" lid 3 4xEDR";
    cable_end own = {0}, other = {0};
    if (!take_port(&at, &own) || !take_id(&at, &other) || !take_port(&at, &other))
        return damaged("port's line", example);
    if (!self->node)
        return error_set(-EINVAL, "a port comes before any Switch or Ca line: the start of the file is missing");
    topo_port *near, *far;
    TRY(topology_port(self->fabric, self->node, own.number, &near));
    TRY(find_end(self, &other, &far));
    TRY(topology_link(self->fabric, &near, &far));
    if (self->is_simulated && !own.port_guid && self->node->guid && !node_is_switch(self->node))
        own.port_guid = self->node->guid + (uint64_t)own.number;
    near->guid = own.port_guid ? own.port_guid : near->guid;
    far->guid = far->guid ? far->guid : other.port_guid;
    bool is_whole = take_text(&at, "#") && take_remarks(&at, near, far, !self->is_simulated);
    return is_whole || self->is_simulated ? 0 : damaged("port's line", example);
}

static bool take_row_end(char **at, cable_end *end)
{
    static const char *const kinds[] = {"CA", "SW", "RT"};
    return take_kind(at, kinds, &end->kind) && take_number(at, &end->lid) && take_number(at, &end->number) &&
           take_guid(at, &end->key);
}

static bool take_row_names(char **at, cable_end *own, cable_end *other)
{
    if (!take_text(at, "(") || !(own->name = take_quoted(at, "'", true)) || !take_text(at, ")"))
        return false;
    char *middle = strstr(own->name, "' - '");
    if (middle) {
        *middle = 0;
        other->name = middle + strlen("' - '");
    }
    return middle;
}

/* These rows give port GUIDs only, so each port of an adapter counts as a node. */
static int fill_row_end(saved_reader *self, const cable_end *end, topo_port *port)
{
    if (node_is_switch(port->node))
        TRY(topology_port(self->fabric, port->node, 0, &port));
    port->guid = end->key;
    set_lid(port, end->lid);
    return 0;
}

static int read_row(saved_reader *self, char *at)
{
    cable_end own = {0}, other = {0};
    int width;
    lane_speed speed;
    bool is_whole = take_row_end(&at, &own) && take_rate(&at, &width, &speed);
    bool is_linked = is_whole && take_text(&at, "-");
    if (is_linked)
        is_whole = take_row_end(&at, &other) && take_row_names(&at, &own, &other) && own.number && other.number;
    else if (is_whole)
        is_whole = (own.name = take_quoted(&at, "'", true));
    if (!is_whole)
        return damaged("row", "SW 3 1 0x0002c903007b78b0 4x EDR - CA 9 1 0xec0d9a03007d7d0a ( 'leaf1' - 'host1' ), "
                              "or end in a 'quoted name' after the rate");
    self->has_port_rows = true;
    topo_port *near, *far;
    TRY(find_end(self, &own, &near));
    near->node->is_declared = true;
    if (!is_linked) /* its rate means nothing, nor does an unplugged adapter's LID */
        return node_is_switch(near->node) ? fill_row_end(self, &own, near) : 0;
    TRY(find_end(self, &other, &far));
    TRY(topology_link(self->fabric, &near, &far));
    far->node->is_declared = true;
    near->width = width;
    near->speed = speed;
    TRY(fill_row_end(self, &own, near));
    return fill_row_end(self, &other, far);
}

/* The text after `word`, if the line starts with it and a number follows. */
static char *after_word(char *line, const char *word)
{
    if (!take_text(&line, word) || !isblank((unsigned char)*line))
        return NULL;
    return isdigit((unsigned char)line[strspn(line, " \t")]) ? line : NULL;
}

static bool holds_any(const char *line, const char *const *words)
{
    while (*words && !strcasestr(line, *words))
        words++;
    return *words;
}

/* Progress, headings, a title above and a shell's prompt below say nothing. Other lines mean that part was missed. */
static void read_other(saved_reader *self, const char *line, int64_t number)
{
    static const char *const routine[] = {
        "-> new ", "-> known ", "Chassis ", "Hostname:", "vendid=", "devid=", "sysimgguid=", NULL};
    static const char *const complaints[] = {"bad status", "ibwarn", "iberror", "ibpanic", "timed out", "failed", NULL};
    static const char *const pieces[] = {"\"S-", "\"H-", " lid ", "' - '", NULL};
    if (holds_any(line, routine) || !(holds_any(line, complaints) || holds_any(line, pieces)))
        return;
    if (self->fabric->error_lines++ == 0)
        snprintf(self->fabric->first_error, sizeof self->fabric->first_error, "line %" PRId64 ": %.200s", number, line);
}

static int read_comment(saved_reader *self, const char *line)
{
    if (!strstr(line, "Topology file:"))
        return 0;
    if (self->has_heading && self->node)
        return error_set(-EINVAL, "a second discovery starts here: save each in a file of its own");
    self->has_heading = true;
    return 0;
}

/* A terminal's log keeps its colour codes. */
static char *without_colours(char *line)
{
    char *to = strchr(line, '\033');
    for (const char *from = to; from;) {
        if (from[0] == '\033' && from[1] == '[') {
            from += 2 + strspn(from + 2, "0123456789;?");
            from += *from != 0;
        } else if (!(*to++ = *from++)) {
            break;
        }
    }
    return line;
}

static int read_line(void *context, text_line *line)
{
    static const struct {
        const char *word;
        node_kind kind;
    } nodes[] = {{"Switch", NODE_SWITCH}, {"Ca", NODE_ADAPTER}, {"Hca", NODE_ADAPTER}, {"Rt", NODE_ROUTER}};
    static const char *const guid_keys[] = {"caguid=", "switchguid=", "rtguid="};
    saved_reader *self = context;
    char *text = text_trim(without_colours(line->text)), *at = text;
    node_kind kind;
    int number;
    if (!*text || *text == '#')
        return read_comment(self, text);
    if (*text == '[' && isdigit((unsigned char)text[1]) && text[1 + strspn(text + 1, "0123456789")] == ']')
        return read_cable(self, text);
    if (take_kind(&at, guid_keys, &kind))
        return take_guid(&at, &self->next_guid) ? 0 : damaged("GUID", "caguid=0xec0d9a03007d7d0a");
    /* "CA 4 1 0x..." is a row, and "Ca 2 \"H-...\"" a node. */
    if (((at = after_word(text, "CA")) || (at = after_word(text, "RT"))) && take_number(&at, &number) &&
        take_number(&at, &number))
        return read_row(self, text);
    if (after_word(text, "SW"))
        return read_row(self, text);
    for (size_t i = 0; i < COUNT_OF(nodes); i++)
        if ((at = after_word(text, nodes[i].word)))
            return read_node(self, at, nodes[i].kind);
    read_other(self, text, line->number);
    return 0;
}

int topology_read_saved(const char *path, topology *out)
{
    saved_reader reader = {.fabric = out};
    TRY(lines_each(path, read_line, &reader));
    if (reader.node && reader.has_port_rows)
        return error_set(-EINVAL, "%s mixes ibnetdiscover's two layouts: save each in a file of its own", path);
    if (out->node_count == 0)
        return error_set(-EINVAL, "%s names no switch or adapter: it should be the output of ibnetdiscover%s%s", path,
                         out->error_lines ? ", which failed at " : "", out->first_error);
    return topology_finish(out);
}
