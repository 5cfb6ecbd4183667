/* Writes a cluster as a commented file. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/number.h"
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

static int write_number(FILE *out, const cluster_key *key, int64_t value)
{
    char text[DECIMAL_TEXT_MAX];
    switch (key->type) {
    case KEY_CHOICE:
        return fprintf(out, "%s", key->choices[value]);
    case KEY_DURATION:
        return fprintf(out, "%sms", decimal_format(text, value, 6, 0));
    case KEY_SPEED:
        return fprintf(out, "%s",
                       value == SPEED_STEP  ? "step"
                       : value == SPEED_MAX ? "max"
                                            : decimal_format(text, value, SPEED_DECIMALS, 0));
    default:
        return fprintf(out, "%" PRId64, value);
    }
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

static void write_key(const cluster *self, FILE *out, const cluster_key *key, const void *field, bool explain)
{
    int width = fprintf(out, "%s = ", key->name);
    if (key->type == KEY_TEXT)
        width += write_text(out, *(const char *const *)field);
    else if (key->type == KEY_PATH || key->type == KEY_PATHS)
        width += write_text(out, relative_path(*(const char *const *)field, self->path));
    else
        width += write_number(out, key, *(const int64_t *)field);
    if (explain)
        fprintf(out, "%*s ; %s", MAX(40 - width, 0), "", key->help);
    fputc('\n', out);
}

int cluster_write(const cluster *self, FILE *out)
{
    uint64_t explained = 0;
    for (size_t i = 0; i < self->count; i++) {
        const section *each = self->sections[i];
        const char *kind = section_kind_name(each->kind);
        bool named = strcmp(each->name, kind) != 0;
        fprintf(out, "%s[%s%s%s]\n", i ? "\n" : "", kind, named ? " " : "", named ? each->name : "");
        for (const cluster_key *key = cluster_keys; key < cluster_keys + cluster_key_count; key++) {
            if (!(each->given & key_bit(key)))
                continue;
            const text_list *list = key->type == KEY_PATHS ? key_field(key, each) : NULL;
            for (size_t item = 0; item < (list ? list->count : 1); item++) {
                write_key(self, out, key, list ? &list->items[item] : key_field(key, each),
                          !(explained & key_bit(key)));
                explained |= key_bit(key);
            }
        }
    }
    return fflush(out) == 0 && !ferror(out) ? 0 : error_errno("cannot write %s", self->path);
}
