/* Reads a cluster file: headings, 'key = value' and comments. */
#include <ctype.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/error.h"
#include "base/nearest.h"
#include "base/text/json.h"
#include "base/text/lines.h"
#include "trade/cluster/keys.h"

enum { FILE_BYTES_MAX = 4 << 20 };

typedef struct {
    cluster *cluster;
    const char *folder;
    section *current;
    int64_t line;
    size_t bytes;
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

/* A comment starts at a ; or # that follows a space. */
static void cut_comment(char *text)
{
    for (char *at = text; (at = strpbrk(at, ";#")); at++)
        if (at > text && isspace((unsigned char)at[-1])) {
            *at = '\0';
            return;
        }
}

/*
 * A value that is all in double quotes is a JSON string, so that any text can be written. `out` is NULL for any other
 * value, such as: "my program" --fast
 */
static int read_quoted(const char *value, json_t **out)
{
    json_error_t end;
    if (!(*out = json_loads(value, JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK, &end)))
        return error_set(-EINVAL, "a value in quotes needs its closing quote, and \\\\ for a backslash");
    if (!is_only_comment(value + end.position)) {
        json_decref(*out);
        *out = NULL;
    }
    return 0;
}

/* `rest` is all that follows the = sign. */
static int set_value(reading *self, const char *name, char *rest)
{
    const cluster_key *key = NULL;
    if (!self->current)
        return error_set(-EINVAL, "'%s' comes before any section, such as [cluster]", name);
    TRY(key_find(self->current->kind, name, &key));
    struct key_mark *mark = key_mark_of(key, self->current);
    if (key->type != KEY_PATHS && mark->is_given)
        return error_set(-EINVAL, "'%s' is set twice in this section", key->name);
    mark->line = self->line;
    json_t *quoted = NULL;
    const char *start = text_trim(rest);
    if (start[0] == '"')
        TRY(read_quoted(start, &quoted));
    cut_comment(rest);
    const char *value = quoted ? json_string_value(quoted) : text_trim(rest);
    int result = cluster_set(self->cluster, self->current, name, value, self->folder);
    json_decref(quoted);
    return result;
}

static int take_line(void *context, text_line *line)
{
    reading *self = context;
    if ((self->bytes += line->length + 1) > FILE_BYTES_MAX)
        return error_set(-E2BIG, "the file is too long: a cluster file has at most %d MiB", FILE_BYTES_MAX >> 20);
    char *text = text_trim(line->text);
    self->line = line->number;
    if (is_only_comment(text))
        return 0;
    if (text[0] == '[') {
        char *end = strchr(text, ']');
        if (!end || !is_only_comment(end + 1))
            return error_set(-EINVAL, "a section's heading is a line such as [core main]");
        *end = '\0';
        return start_section(self, text + 1);
    }
    char *sign = text + strcspn(text, "=:;#");
    if (*sign != '=' && *sign != ':')
        return error_set(-EINVAL, "'%.60s' is not 'key = value', a [section] or a comment", text);
    *sign = '\0';
    return set_value(self, text_trim(text), sign + 1);
}

int cluster_load(const char *path, cluster *out)
{
    *out = (cluster){.path = path};
    char folder[PATH_MAX];
    if (!realpath(path, folder))
        return error_errno("cannot open %s", path);
    reading self = {.cluster = out, .folder = dirname(folder)};
    TRY(lines_each(path, take_line, &self));
    return cluster_check(out);
}
