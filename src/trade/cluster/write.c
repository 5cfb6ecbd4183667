/* Writes a cluster as a commented file. */
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/text/json.h"
#include "trade/cluster/keys.h"

static bool needs_quotes(const char *text)
{
    size_t length = strlen(text);
    for (size_t i = 0; i < length; i++)
        if ((unsigned char)text[i] < ' ' || strchr(";#\"", text[i]))
            return true;
    return text[0] == ' ' || text[length - 1] == ' ';
}

static int write_text(FILE *out, const char *text)
{
    if (!needs_quotes(text))
        return fprintf(out, "%s", text);
    json_t *string = json_text(text);
    char *quoted = json_dumps(string, JSON_ENCODE_ANY);
    int length = 0;
    for (const char *at = quoted; at && *at; at++)
        length += *at == ';' || *at == '#' ? fprintf(out, "\\u%04x", (unsigned)*at) : fprintf(out, "%c", *at);
    free(quoted);
    json_decref(string);
    return length;
}

/* A path inside the file's own folder is written from there, so that the folder can be moved. */
static const char *relative_path(const char *path, const char *file)
{
    const char *slash = strrchr(file, '/');
    size_t length = slash ? (size_t)(slash - file) : 0;
    if (length == 0 || strncmp(path, file, length) != 0)
        return path;
    return path[length] == '\0' ? "." : path[length] == '/' ? path + length + 1 : path;
}

static void end_line(FILE *out, int width, const char *comment)
{
    if (comment)
        fprintf(out, "%*s ; %s", MAX(40 - width, 0), "", comment);
    fputc('\n', out);
}

static void write_key(const cluster *self, FILE *out, const cluster_key *key, const void *field, bool explain)
{
    char text[KEY_TEXT_MAX];
    int width = fprintf(out, "%s = ", key->name);
    if (key->type == KEY_TEXT)
        width += write_text(out, *(const char *const *)field);
    else if (key->type == KEY_PATH || key->type == KEY_PATHS)
        width += write_text(out, relative_path(*(const char *const *)field, self->path));
    else
        width += fprintf(out, "%s", key_number_text(key, *(const int64_t *)field, text));
    end_line(out, width, explain ? key->help : NULL);
}

/* A key is explained where it first stands. */
static bool is_explained(const cluster *self, size_t at, const cluster_key *key)
{
    while (at-- > 0)
        if (section_has(self->sections[at], key->name) &&
            strcmp(key_named(self->sections[at]->kind, key->name)->help, key->help) == 0)
            return true;
    return false;
}

static void write_given_keys(const cluster *self, FILE *out, size_t at)
{
    const section *each = self->sections[at];
    FOR_EACH_KEY (key, each->kind) {
        if (!key_mark_of(key, each)->is_given)
            continue;
        const text_list *list = key->type == KEY_PATHS ? key_field(key, each) : NULL;
        for (size_t item = 0; item < (list ? list->count : 1); item++)
            write_key(self, out, key, list ? &list->items[item] : key_field(key, each),
                      item == 0 && !is_explained(self, at, key));
    }
}

/* `each` is NULL for a kind that the cluster has none of. */
static void write_other_keys(FILE *out, section_kind kind, const section *each)
{
    FOR_EACH_KEY (key, kind) {
        if (each && key_mark_of(key, each)->is_given)
            continue;
        char text[KEY_TEXT_MAX], form[KEY_TEXT_MAX], comment[256];
        const char *value = key_default(key, text);
        bool lists = key->type == KEY_CHOICE;
        key_form(key, form);
        snprintf(comment, sizeof comment, "%s%s%s", lists ? form : "", lists ? ": " : "", key->help);
        end_line(out, fprintf(out, "; %s%s = %s", each ? "" : "  ", key->name, value ? value : form), comment);
    }
}

int cluster_write(const cluster *self, bool to_edit, FILE *out)
{
    if (to_edit)
        fprintf(out, "; A Tickwire cluster: see 'man 5 tickwire-cluster'. Paths start at this file's folder.\n"
                     "; A key behind a semicolon shows its default, or in capitals what to put there.\n\n");
    for (size_t i = 0; i < self->count; i++) {
        const section *each = self->sections[i];
        const char *kind = section_kind_name(each->kind);
        bool named = strcmp(each->name, kind) != 0;
        bool introduces = to_edit && cluster_next(self, each->kind, NULL) == each;
        fputs(i ? "\n" : "", out);
        if (introduces)
            fprintf(out, "; %s\n", section_type_of(each->kind)->help);
        fprintf(out, "[%s%s%s]\n", kind, named ? " " : "", named ? each->name : "");
        write_given_keys(self, out, i);
        if (introduces)
            write_other_keys(out, each->kind, each);
    }
    for (section_kind kind = 0; to_edit && kind < SECTION_KINDS; kind++)
        if (!cluster_next(self, kind, NULL)) {
            fprintf(out, "\n; %s\n; [%s]\n", section_type_of(kind)->help, section_kind_name(kind));
            write_other_keys(out, kind, NULL);
        }
    return fflush(out) == 0 && !ferror(out) ? 0 : error_errno("cannot write %s", self->path);
}
