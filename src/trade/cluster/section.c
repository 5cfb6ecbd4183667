/* Questions about one section, which its kind's table of keys answers. */
#include <string.h>

#include "trade/cluster/keys.h"

#define LIST_TYPE(upper, lower) &lower##_section_type,
#define LIST_NAME(upper, lower) #lower,

const section_type *section_type_of(section_kind kind)
{
    static const section_type *const types[] = {SECTION_LIST(LIST_TYPE, LIST_TYPE)};
    return types[kind];
}

const char *section_kind_name(section_kind kind)
{
    static const char *const names[] = {SECTION_LIST(LIST_NAME, LIST_NAME)};
    return names[kind];
}

void *section_of_kind(const section *self, section_kind kind)
{
    return self && self->kind == kind ? (void *)self : NULL;
}

bool section_has(const section *self, const char *name)
{
    const cluster_key *key = key_named(self->kind, name);
    return key && key_mark_of(key, self)->is_given;
}

int64_t section_line(const section *self, const char *name)
{
    const cluster_key *key = name ? key_named(self->kind, name) : NULL;
    return key && key_mark_of(key, self)->line ? key_mark_of(key, self)->line : self->line;
}

void section_copy_key(section *self, const section *from, const char *name)
{
    if (!section_has(from, name))
        return;
    const cluster_key *key = key_named(self->kind, name);
    size_t size = key->type == KEY_PATHS  ? sizeof(text_list)
                  : key->type <= KEY_PATH ? sizeof(const char *)
                                          : sizeof(int64_t);
    memcpy(key_field(key, self), key_field(key, from), size);
    key_mark_of(key, self)->is_given = true;
}

bool section_any_path(const section *self, bool (*test)(const char *path, const void *context), const void *context)
{
    FOR_EACH_KEY (key, self->kind) {
        const text_list *list = key_field(key, self);
        if (key->type == KEY_PATH && key_mark_of(key, self)->is_given &&
            test(*(const char *const *)key_field(key, self), context))
            return true;
        for (size_t i = 0; key->type == KEY_PATHS && i < list->count; i++)
            if (test(list->items[i], context))
                return true;
    }
    return false;
}
