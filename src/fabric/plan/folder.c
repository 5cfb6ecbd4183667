/* Writes a plan's folder. Each file is renamed into place, because OpenSM acts on a half-written one. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "base/text/json.h"
#include "fabric/graphviz.h"
#include "fabric/plan/writers.h"

typedef enum { FOR_ALL, FOR_INFINIBAND, FOR_FTREE, FOR_ROCE } audience;

typedef struct {
    const char *name;
    audience audience;
    void (*write)(FILE *out, const fabric_plan *plan);
    const char *text;                             /* in place of `write`, if it is the same in every plan */
    json_t *(*document)(const fabric_plan *plan); /* in place of `write` */
    const char *picture;                          /* what Graphviz makes of it */
} plan_file;

static const plan_file files[] = {
    {"cables.csv", FOR_ALL, .write = plan_write_cables},
    {"parts.csv", FOR_ALL, .write = plan_write_parts},
    {"ibsim.topo", FOR_INFINIBAND, .write = plan_write_ibsim},
    {"opensm.conf", FOR_INFINIBAND, .write = plan_write_master},
    {"partitions.conf", FOR_INFINIBAND, .write = plan_write_partitions},
    {"qos-policy.conf", FOR_INFINIBAND, .write = plan_write_qos_policy},
    {"root_guids.conf", FOR_FTREE, .write = plan_write_roots},
    {"standby/opensm.conf", FOR_INFINIBAND, .write = plan_write_standby},
    {"standby/partitions.conf", FOR_INFINIBAND, .write = plan_write_partitions},
    {"standby/qos-policy.conf", FOR_INFINIBAND, .write = plan_write_qos_policy},
    {"standby/root_guids.conf", FOR_FTREE, .write = plan_write_roots},
    {"roce/host-qos.sh", FOR_ROCE, .write = plan_write_roce_host},
    {"roce/switch-qos.csv", FOR_ROCE, .write = plan_write_roce_switch},
    {"hosts/addresses.csv", FOR_ALL, .write = plan_write_addresses},
    {"hosts/interfaces.sh", FOR_ALL, .write = plan_write_interfaces},
    {"hosts/tickwire-interfaces.service", FOR_ALL, .text = plan_service_text},
    {"hosts/limits.conf", FOR_ALL, .text = plan_limits_text},
    {"hosts/memlock.conf", FOR_ALL, .text = plan_memlock_text},
    {"hosts/hugepages.conf", FOR_ALL, .text = plan_huge_pages_text},
    {"hosts/uverbs.rules", FOR_ALL, .text = plan_udev_text},
    {"hosts/group.conf", FOR_ALL, .text = plan_group_text},
    {"report.md", FOR_ALL, .write = plan_write_report},
    {"plan.json", FOR_ALL, .document = fabric_plan_json},
    /* Last, so that a machine without Graphviz still gets all the rest. */
    {"topology.dot", FOR_ALL, .write = plan_write_drawing, .picture = "topology.svg"},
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

static int compose(FILE *out, const fabric_plan *plan, const plan_file *file)
{
    if (file->document)
        return json_print(out, file->document(plan));
    if (file->write)
        file->write(out, plan);
    else
        fputs(file->text, out);
    return 0;
}

static int draw(const char *folder, const char *name, const char *dot, size_t size)
{
    char path[PATH_MAX];
    TRY(path_format(path, "%s/%s", folder, name));
    unlink(path); /* If dot fails, an earlier plan's picture must not stay. */
    return graphviz_render(dot, size, path);
}

static int write_file(const fabric_plan *plan, const plan_file *file, const char *folder, const char *path)
{
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    if (!out)
        return error_errno("%s", path);
    int result = compose(out, plan, file);
    bool failed = ferror(out);
    if (fclose(out) != 0 || failed)
        result = error_set(-ENOMEM, "%s: no memory", path);
    if (result == 0)
        result = save(path, text, size);
    if (result == 0 && file->picture)
        result = draw(folder, file->picture, text, size);
    free(text);
    return result;
}

int fabric_plan_write(const fabric_plan *self, const char *folder)
{
    char path[PATH_MAX];
    TRY(path_format(path, "%s/plan.json", folder));
    /* What an earlier plan of another kind left must not pass for part of this one. Other folders lose nothing. */
    bool held_plan = access(path, F_OK) == 0;
    for (const plan_file *file = files; file < files + COUNT_OF(files); file++) {
        TRY(path_format(path, "%s/%s", folder, file->name));
        if (is_wanted(file, self))
            TRY(write_file(self, file, folder, path));
        else if (held_plan && unlink(path) < 0 && errno != ENOENT)
            return error_errno("%s", path);
    }
    return 0;
}
