/* A cluster in memory: its sections, their values, and questions about them. */
#include "trade/cluster/cluster.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/error.h"
#include "base/file.h"
#include "base/nearest.h"
#include "base/number.h"
#include "trade/cluster/keys.h"

struct kept_text {
    struct kept_text *next;
    char text[];
};

static int keep_text(cluster *self, const char *text, const char **out)
{
    size_t size = strlen(text) + 1;
    struct kept_text *kept = malloc(sizeof *kept + size);
    if (!kept)
        return error_set(-ENOMEM, "not enough memory for the cluster file");
    kept->next = self->texts;
    self->texts = kept;
    *out = memcpy(kept->text, text, size);
    return 0;
}

void cluster_free(cluster *self)
{
    for (size_t i = 0; i < self->count; i++)
        free(self->sections[i]);
    for (struct kept_text *next; self->texts; self->texts = next) {
        next = self->texts->next;
        free(self->texts);
    }
    *self = (cluster){0};
}

int cluster_check_name(const char *name)
{
    size_t length = 0;
    while (isalnum((unsigned char)name[length]) || (length > 0 && name[length] && strchr("_-.", name[length])))
        length++;
    if (name[length] || length == 0 || length >= BUS_NAME_MAX)
        return error_set(-EINVAL, "'%s' is no name: use 1 to %d letters, digits and \"_-.\"", name, BUS_NAME_MAX - 1);
    return 0;
}

int cluster_add(cluster *self, section_kind kind, const char *name, section **out)
{
    TRY(cluster_check_name(name));
    if (cluster_find(self, kind, name) || (kind == SECTION_CLUSTER && self->settings))
        return error_set(-EINVAL, "[%s %s] is there twice", section_kind_name(kind), name);
    if (self->count == CLUSTER_SECTIONS_MAX)
        return error_set(-E2BIG, "a cluster has at most %d sections", CLUSTER_SECTIONS_MAX);
    size_t size = section_type_of(kind)->size, key_count = 0;
    FOR_EACH_KEY (key, kind)
        key_count++;
    section *added = calloc(1, size + key_count * sizeof *added->marks);
    if (!added)
        return error_set(-ENOMEM, "not enough memory for the cluster file");
    *out = self->sections[self->count++] = added;
    added->kind = kind;
    added->marks = (void *)((char *)added + size);
    FOR_EACH_KEY (key, kind)
        if (key->preset)
            *(int64_t *)key_field(key, added) = key->preset;
    if (kind == SECTION_CLUSTER)
        self->settings = SECTION_AS(cluster_section, added);
    return keep_text(self, name, &added->name);
}

static int keep_path(cluster *self, const char *value, const char *folder, const char **out)
{
    char path[PATH_MAX];
    TRY(value[0] == '/' ? path_format(path, "%s", value) : path_format(path, "%s/%s", folder, value));
    return keep_text(self, path, out);
}

static int parse_choice(const cluster_key *key, const char *value, int64_t *out)
{
    nearest guess = {.typed = value};
    for (size_t i = 0; i < COUNT_OF(key->choices) && key->choices[i]; i++) {
        if (strcasecmp(value, key->choices[i]) == 0) {
            *out = (int64_t)i;
            return 0;
        }
        nearest_offer(&guess, key->choices[i]);
    }
    /* By their letters, "true" and "on" are nearest to "no". */
    bool suggests = key->choices[0] && guess.distance <= (strlen(value) + 1) / 2 && strcmp(key->choices[0], "no") != 0;
    char all[KEY_TEXT_MAX] = "";
    for (size_t i = 0, used = 0; i < COUNT_OF(key->choices) && key->choices[i]; i++, used = strlen(all)) {
        bool is_last = i + 1 == COUNT_OF(key->choices) || !key->choices[i + 1];
        snprintf(all + used, sizeof all - used, "%s%s", i == 0 ? "" : is_last ? " or " : ", ", key->choices[i]);
    }
    return error_set(-EINVAL, "'%s' is not %s%s%s", value, all, suggests ? "; the nearest is " : "",
                     suggests ? guess.best : "");
}

static int parse_speed(const char *value, int64_t *out)
{
    if (strcasecmp(value, "step") == 0 || strcasecmp(value, "max") == 0)
        *out = strcasecmp(value, "max") == 0 ? SPEED_MAX : SPEED_STEP;
    else if (decimal_parse(value, strlen(value), SPEED_DECIMALS, out) < 0 || *out <= 0)
        return error_set(-EINVAL, "'%s' is not step, max or a multiple of real time, such as 100", value);
    return 0;
}

static int parse_amount(const cluster_key *key, const char *value, int64_t *out)
{
    TRY(key->type == KEY_BYTES ? size_parse(value, out) : duration_parse(value, out));
    if (*out < key->min || *out > key->max)
        return error_set(-EINVAL, "'%s' is too %s: the limit is %lld %s", value, *out < key->min ? "small" : "large",
                         (long long)(*out < key->min ? key->min : key->max), key->type == KEY_BYTES ? "bytes" : "ns");
    return 0;
}

static int set_value(cluster *self, const cluster_key *key, void *field, const char *value, const char *folder)
{
    if (!value[0])
        return error_set(-EINVAL, "it has no value");
    switch (key->type) {
    case KEY_TEXT:
        return keep_text(self, value, field);
    case KEY_PATH:
        return keep_path(self, value, folder, field);
    case KEY_PATHS: {
        text_list *list = field;
        if (list->count == CLUSTER_LIST_MAX)
            return error_set(-E2BIG, "there can be at most %d", CLUSTER_LIST_MAX);
        return keep_path(self, value, folder, &list->items[list->count++]);
    }
    case KEY_INTEGER:
        return integer_parse(value, key->min, key->max, field);
    case KEY_CHOICE:
        return parse_choice(key, value, field);
    case KEY_SPEED:
        return parse_speed(value, field);
    default:
        return parse_amount(key, value, field);
    }
}

int cluster_set(cluster *self, section *target, const char *name, const char *value, const char *folder)
{
    const cluster_key *key = NULL;
    TRY(key_find(target->kind, name, &key));
    int result = set_value(self, key, key_field(key, target), value, folder);
    if (result == 0 && key->check)
        result = key->check(key_field(key, target));
    if (result < 0)
        return error_wrap(result, "%s", key->name);
    key_mark_of(key, target)->is_given = true;
    return 0;
}

section *cluster_next(const cluster *self, section_kind kind, const section *after)
{
    for (size_t i = 0; i < self->count; i++) {
        if (!after && self->sections[i]->kind == kind)
            return self->sections[i];
        if (self->sections[i] == after)
            after = NULL;
    }
    return NULL;
}

section *cluster_find(const cluster *self, section_kind kind, const char *name)
{
    for (size_t i = 0; i < self->count; i++)
        if (self->sections[i]->kind == kind && strcmp(self->sections[i]->name, name) == 0)
            return self->sections[i];
    return NULL;
}

process_section *cluster_process_of(const cluster *self, const section *role)
{
    return CLUSTER_FIND(process_section, self, role->process);
}

bool process_has_role(const cluster *layout, const process_section *process, section_kind kind)
{
    FOR_EACH_SECTION (role, layout, kind)
        if (strcmp(role->process, process->head.name) == 0)
            return true;
    return false;
}

unsigned cluster_count(const cluster *self, section_kind kind, int64_t partition)
{
    unsigned count = 0;
    for (size_t i = 0; i < self->count; i++)
        count += self->sections[i]->kind == kind && (partition == UNSET || self->sections[i]->partition == partition);
    return count;
}

int cluster_core_folder(const cluster *self, const core_section *member, char out[PATH_MAX])
{
    if (member->dir)
        return path_format(out, "%s", member->dir);
    if (!self->settings->dir)
        return error_set(-EINVAL, "%s: [cluster] needs 'dir', the folder for the journals", self->path);
    return path_format(out, "%s/cores/%s", self->settings->dir, member->head.name);
}
