/* Reads a cluster file. inih splits the lines; this file knows which line it is on, and what a section is. */
#include <ini.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/error.h"
#include "base/nearest.h"
#include "base/text/json.h"
#include "base/text/lines.h"
#include "trade/cluster/keys.h"

typedef struct {
    cluster *cluster;
    const char *folder;
    section *current;
    int64_t line;
    const char *text; /* of the line */
    int result;
} reading;

/* `heading` is what stands between the brackets: a kind, and perhaps a name. */
static int start_section(reading *self, char *heading)
{
    char *kind_name = text_trim(heading), *name = kind_name + strcspn(kind_name, " \t:");
    if (*name)
        *name++ = '\0';
    name = text_trim(name);
    nearest guess = {.typed = kind_name};
    for (section_kind kind = 0; kind < SECTION_KINDS; kind++) {
        nearest_offer(&guess, section_kind_name(kind));
        if (strcasecmp(kind_name, section_kind_name(kind)) != 0)
            continue;
        TRY(cluster_add(self->cluster, kind, *name ? name : section_kind_name(kind), &self->current));
        self->current->line = self->line;
        return 0;
    }
    return error_set(-EINVAL, "there is no kind of section '%s'; the nearest is '%s'", kind_name, guess.best);
}

static bool is_only_comment(const char *rest)
{
    return strchr(";#", rest[strspn(rest, " \t")]);
}

/*
 * A value that is all in double quotes is a JSON string, so that any text can be written. It is taken from the line
 * itself, because inih sees comments inside quotes. `out` is NULL for any other value, such as: "my program" --fast
 */
static int read_quoted(const char *line, json_t **out)
{
    const char *start = strchr(line, '"');
    json_error_t end;
    if (!(*out = json_loads(start, JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK, &end)))
        return error_set(-EINVAL, "a value in quotes needs its closing quote, and \\\\ for a backslash");
    if (!is_only_comment(start + end.position)) {
        json_decref(*out);
        *out = NULL;
    }
    return 0;
}

static int set_value(reading *self, const char *name, const char *value)
{
    const cluster_key *key = NULL;
    if (!self->current)
        return error_set(-EINVAL, "'%s' comes before any section, such as [cluster]", name);
    TRY(key_find(self->current->kind, name, &key));
    if (key->type != KEY_PATHS && (self->current->given & key_bit(key)))
        return error_set(-EINVAL, "'%s' is set twice in this section", key->name);
    self->current->key_lines[key - cluster_keys] = self->line;
    json_t *quoted = NULL;
    if (value[0] == '"')
        TRY(read_quoted(self->text, &quoted));
    int result =
        cluster_set(self->cluster, self->current, name, quoted ? json_string_value(quoted) : value, self->folder);
    json_decref(quoted);
    return result;
}

static int take_pair(void *context, const char *heading, const char *name, const char *value)
{
    (void)heading;
    reading *self = context;
    /* inih trims only ASCII, and text from a web page or a Chinese keyboard has other spaces. */
    char *name_copy = strdup(name), *value_copy = strdup(value);
    self->result = name_copy && value_copy ? set_value(self, text_trim(name_copy), text_trim(value_copy))
                                           : error_set(-ENOMEM, "not enough memory for the cluster file");
    free(name_copy);
    free(value_copy);
    return 1;
}

/* Headings are read here, because inih does not tell of a section that has no keys. */
static int take_line(void *context, text_line *line)
{
    reading *self = context;
    char *text = text_trim(line->text);
    self->line = line->number;
    if (text[0] == '[') {
        char *end = strchr(text, ']');
        if (!end || !is_only_comment(end + 1))
            return error_set(-EINVAL, "a section's heading is a line such as [core main]");
        *end = '\0';
        return start_section(self, text + 1);
    }
    self->result = 0;
    self->text = text;
    if (ini_parse_string(text, take_pair, self) != 0)
        return error_set(-EINVAL, "'%.60s' is not 'key = value', a [section] or a comment", text);
    return self->result;
}

int cluster_load(const char *path, cluster *out)
{
    static char comment_starts[] = ";#";
    ini_max_line = LINE_BYTES_MAX + 3;
    ini_inline_comment_prefixes = comment_starts;

    *out = (cluster){.path = path};
    char folder[PATH_MAX];
    if (!realpath(path, folder))
        return error_errno("cannot open %s", path);
    reading self = {.cluster = out, .folder = dirname(folder)};
    TRY(lines_each(path, take_line, &self));
    return cluster_check(out);
}
