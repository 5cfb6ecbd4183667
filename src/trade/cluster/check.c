/* Checks that a cluster's sections fit together, so that a mistake is found before any process starts. */
#include "base/error.h"
#include "base/nearest.h"
#include "trade/cluster/keys.h"

static int check_required(const section *each)
{
    FOR_EACH_KEY (key, each->kind)
        if (key->is_required && !key_mark_of(key, each)->is_given)
            return error_set(-EINVAL, "it needs '%s': %s", key->name, key->help);
    return 0;
}

/* A role that names no process gets one of its own. */
static int place_role(cluster *self, section *role)
{
    section *process = cluster_find(self, SECTION_PROCESS, role->process ? role->process : role->name);
    if (!role->process) {
        role->process = role->name;
        return process ? 0 : cluster_add(self, SECTION_PROCESS, role->name, &process);
    }
    if (process)
        return 0;
    nearest guess = {.typed = role->process};
    FOR_EACH_SECTION (each, self, SECTION_PROCESS)
        nearest_offer(&guess, each->name);
    return error_set(-EINVAL, "there is no [process %s]%s%s", role->process, guess.best ? "; the nearest is " : "",
                     guess.best ? guess.best : "");
}

static int check_section(const cluster *self, const section *each, const char **key)
{
    const section_type *type = section_type_of(each->kind);
    if (each->partition >= self->partitions)
        return key_refuse(key, "partition", "its partition has no [core]");
    if (type->is_single && cluster_count(self, each->kind, UNSET) > 1)
        return error_set(-EINVAL, "a cluster has one [%s]", section_kind_name(each->kind));
    return type->check ? type->check(self, each, key) : 0;
}

int section_blame(const cluster *self, const section *each, const char *key, int result)
{
    if (result >= 0)
        return 0;
    return error_wrap(result, "%s:%lld: [%s %s]", self->path, (long long)section_line(each, key),
                      section_kind_name(each->kind), each->name);
}

static int count_partitions(cluster *self)
{
    const section *last = cluster_next(self, SECTION_CORE, NULL);
    if (!last)
        return error_set(-EINVAL, "%s: partition 0 has no [core]", self->path);
    FOR_EACH_SECTION (each, self, SECTION_CORE)
        if (each->partition > last->partition)
            last = each;
    self->partitions = (uint32_t)last->partition + 1;
    for (uint32_t partition = 0; partition < self->partitions; partition++)
        if (cluster_count(self, SECTION_CORE, partition) == 0)
            return section_blame(self, last, "partition", error_set(-EINVAL, "partition %u has no [core]", partition));
    return 0;
}

int cluster_check(cluster *self)
{
    if (!self->settings)
        return error_set(-EINVAL, "%s has no [cluster] section", self->path);
    for (size_t i = 0; i < self->count; i++) {
        section *each = self->sections[i];
        TRY(section_blame(self, each, NULL, check_required(each)));
        if (each->kind < SECTION_ROLES)
            TRY(section_blame(self, each, "process", place_role(self, each)));
    }
    TRY(count_partitions(self));
    for (size_t i = 0; i < self->count; i++) {
        const char *key = NULL;
        int result = check_section(self, self->sections[i], &key);
        TRY(section_blame(self, self->sections[i], key, result));
    }
    return 0;
}
