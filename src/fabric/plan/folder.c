/* Writes a plan's folder. Each file is renamed into place, because OpenSM acts on a half-written one. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "base/text/json.h"
#include "fabric/plan/writers.h"

typedef enum { FOR_ALL, FOR_INFINIBAND, FOR_FTREE, FOR_ROCE } audience;

typedef struct {
    const char *name;
    audience audience;
    void (*write)(FILE *out, const fabric_plan *plan);
} plan_file;

static const plan_file files[] = {
    {"cables.csv", FOR_ALL, plan_write_cables},
    {"parts.csv", FOR_ALL, plan_write_parts},
    {"ibsim.topo", FOR_INFINIBAND, plan_write_ibsim},
    {"opensm.conf", FOR_INFINIBAND, plan_write_master},
    {"partitions.conf", FOR_INFINIBAND, plan_write_partitions},
    {"qos-policy.conf", FOR_INFINIBAND, plan_write_qos_policy},
    {"root_guids.conf", FOR_FTREE, plan_write_roots},
    {"standby/opensm.conf", FOR_INFINIBAND, plan_write_standby},
    {"standby/partitions.conf", FOR_INFINIBAND, plan_write_partitions},
    {"standby/qos-policy.conf", FOR_INFINIBAND, plan_write_qos_policy},
    {"standby/root_guids.conf", FOR_FTREE, plan_write_roots},
};

static bool is_wanted(const plan_file *file, const fabric_plan *plan)
{
    if (file->audience == FOR_ALL)
        return true;
    return plan->request.is_roce
               ? file->audience == FOR_ROCE
               : file->audience == FOR_INFINIBAND || (file->audience == FOR_FTREE && plan->spine_count);
}

static int save(const char *path, const char *text, size_t size)
{
    char parent[PATH_MAX];
    TRY(path_format(parent, "%.*s", (int)(strrchr(path, '/') - path), path));
    TRY(folder_create(parent));
    return file_replace(path, text, size, strncmp(text, "#!", 2) == 0 ? 0755 : 0644);
}

/* With no `file`, it writes plan.json. */
static int write_file(const fabric_plan *plan, const plan_file *file, const char *path)
{
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    if (!out)
        return error_errno("%s", path);
    int result = 0;
    if (file)
        file->write(out, plan);
    else
        result = json_print(out, fabric_plan_json(plan));
    bool failed = ferror(out);
    if (fclose(out) != 0 || failed)
        result = error_set(-ENOMEM, "%s: no memory", path);
    if (result == 0)
        result = save(path, text, size);
    free(text);
    return result;
}

int fabric_plan_write(const fabric_plan *self, const char *folder)
{
    char path[PATH_MAX], summary[PATH_MAX];
    TRY(path_format(summary, "%s/plan.json", folder));
    /* What an earlier plan of another kind left must not pass for part of this one. Other folders lose nothing. */
    bool held_plan = access(summary, F_OK) == 0;
    for (const plan_file *file = files; file < files + COUNT_OF(files); file++) {
        TRY(path_format(path, "%s/%s", folder, file->name));
        if (is_wanted(file, self))
            TRY(write_file(self, file, path));
        else if (held_plan && unlink(path) < 0 && errno != ENOENT)
            return error_errno("%s", path);
    }
    return write_file(self, NULL, summary);
}
