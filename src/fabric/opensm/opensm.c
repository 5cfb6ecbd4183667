/* Finds the files of one configuration, and has them read in the order in which each needs the others. */
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "fabric/opensm/model.h"

static const struct {
    const char *name, *key, *cost;
} kinds[FILE_KINDS] = {
    [FILE_OPTIONS] = {"opensm.conf", NULL, NULL},
    [FILE_PARTITIONS] = {"partitions.conf", "partition_config_file",
                         "OpenSM makes every host a full member of the default partition, and logs no error"},
    [FILE_POLICY] = {"qos-policy.conf", "qos_policy_file", "Paths get their partition's SL and no limits"},
    [FILE_ROOTS] = {"root_guids.conf", "root_guid_file", "Routing falls back to minhop"},
};

json_t *opensm_put(opensm *self, json_t *object, const char *key, json_t *value)
{
    bool is_stored = json_object_set_new(object, key, value) == 0;
    self->notes.is_out_of_memory |= object && !is_stored;
    return is_stored ? value : NULL;
}

json_t *opensm_append(opensm *self, json_t *array, json_t *value)
{
    bool is_stored = json_array_append_new(array, value) == 0;
    self->notes.is_out_of_memory |= !is_stored;
    return is_stored ? value : NULL;
}

static const char *base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

static bool is_folder(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

static bool is_file(const char *path)
{
    return access(path, F_OK) == 0 && !is_folder(path);
}

/* FILE_KINDS if nothing tells. */
static file_kind guess_kind(const source *file)
{
    const char *name = base_name(file->path);
    if (strcasestr(name, "opensm.conf"))
        return FILE_OPTIONS;
    if (strcasestr(name, "partition"))
        return FILE_PARTITIONS;
    if (strcasestr(name, "policy"))
        return FILE_POLICY;
    if (strcasestr(name, "root_guid"))
        return FILE_ROOTS;
    char text[1024];
    for (source_cursor at = {0}; source_next(file, &at, text, sizeof text - 1);) {
        text[strcspn(text, "#")] = 0;
        bool is_definition = strchr(text, ':') && (strchr(text, '=') || strchr(text, ';'));
        char *rest, *word = strtok_r(text, " \t\r\n" BYTE_ORDER_MARK, &rest);
        if (word && option_rule_find(word))
            return FILE_OPTIONS;
        if (word && (strncmp(word, "qos-", 4) == 0 || strcmp(word, "port-groups") == 0))
            return FILE_POLICY;
        if (is_definition)
            return FILE_PARTITIONS;
    }
    return strcasestr(name, "opensm") ? FILE_OPTIONS : FILE_KINDS;
}

static int take_file(opensm *self, const char *path)
{
    if (is_folder(path))
        return error_set(-EEXIST, "%s: a folder is a configuration of its own", path);
    source file = {.notes = &self->notes};
    TRY(source_read(&file, path));
    file_kind kind = guess_kind(&file);
    if (kind != FILE_KINDS && !self->files[kind].data) {
        self->files[kind] = file;
        return 0;
    }
    free(file.data);
    return kind == FILE_KINDS ? error_set(-EINVAL, "%s: not an opensm.conf, a partitions file or a QoS policy", path)
                              : error_set(-EEXIST, "%s: a second %s", path, kinds[kind].name);
}

static int take_folder(opensm *self, const char *folder)
{
    char path[PATH_MAX];
    bool has_any = false;
    for (int kind = FILE_OPTIONS; kind < FILE_ROOTS && !self->files[FILE_OPTIONS].data; kind++) {
        TRY(path_format(path, "%s%s%s", folder, *base_name(folder) ? "/" : "", kinds[kind].name));
        has_any |= is_file(path);
        if (is_file(path))
            TRY(source_read(&self->files[kind], path));
    }
    return has_any ? 0
                   : error_set(-ENOENT, "%s has no opensm.conf, partitions.conf or qos-policy.conf; name the files",
                               folder);
}

static bool is_installed(const char *path)
{
    char real[PATH_MAX];
    return realpath(path, real) && strncmp(real, "/etc/", 5) == 0;
}

static void note_missing(opensm *self, file_kind kind, const char *named, bool is_sure)
{
    source *options = &self->files[FILE_OPTIONS];
    int line = option_line(self, kinds[kind].key);
    bool is_initial = option_is_initial(self, kinds[kind].key);
    self->files[kind].is_missing = is_sure;
    if (kind == FILE_POLICY && (!line || !option_is_on(self, "qos")))
        return;
    if (is_sure)
        source_note(options, line, "file_missing",
                    !line || (is_initial && kind == FILE_POLICY) ? SEVERITY_WARNING : SEVERITY_ERROR,
                    "create the file, or mend the path", "%.300s (%s) is missing. %s", named, kinds[kind].key,
                    kinds[kind].cost);
    else
        source_note(options, line, "file_not_checked", SEVERITY_INFO, "give it to lint too, or put it beside this file",
                    "%.300s was not checked. If it is missing on the manager's host: %s", named, kinds[kind].cost);
}

/*
 * An opensm.conf under /etc means its paths as they stand. Any other is a copy that is yet to be installed: its files
 * lie beside it, and what this host has under /etc says nothing about them.
 */
static int follow(opensm *self, file_kind kind, bool is_whole)
{
    const char *own = self->files[FILE_OPTIONS].path, *named = option_text(self, kinds[kind].key);
    if (self->files[kind].data || (kind == FILE_ROOTS && option_is_initial(self, kinds[kind].key)))
        return 0;
    if (kind == FILE_PARTITIONS && strcmp(named, "(null)") == 0)
        named = option_rule_find(kinds[kind].key)->initial;
    char beside[PATH_MAX];
    TRY(path_format(beside, "%.*s%s", (int)(base_name(own) - own), own, base_name(named)));
    bool is_in_place = is_installed(own), is_elsewhere = !is_in_place && strncmp(named, "/etc/", 5) == 0;
    if (!is_in_place && is_file(beside))
        return source_read(&self->files[kind], beside);
    if (!is_elsewhere && is_file(named))
        return source_read(&self->files[kind], named);
    note_missing(self, kind, named, is_whole || !is_elsewhere);
    return 0;
}

static int read_all(opensm *self, const char *const *paths, size_t count)
{
    source *files = self->files;
    bool is_whole = count == 1 && is_folder(paths[0]);
    for (size_t i = 0; i < count; i++)
        TRY(is_whole ? take_folder(self, paths[i]) : take_file(self, paths[i]));
    if (files[FILE_OPTIONS].data) {
        options_read(self);
        options_check(self);
        for (int kind = FILE_PARTITIONS; kind < FILE_KINDS; kind++)
            TRY(follow(self, (file_kind)kind, is_whole));
    }
    if (files[FILE_ROOTS].data)
        roots_read(self);
    if (files[FILE_PARTITIONS].data) {
        partitions_read(self);
        members_check(self);
    } else if (files[FILE_PARTITIONS].is_missing) {
        partitions_reset(self, true);
    }
    if (files[FILE_POLICY].data)
        policy_read(self);
    if (files[FILE_POLICY].data && !files[FILE_POLICY].is_rejected)
        policy_check(self);
    if (files[FILE_OPTIONS].data && !files[FILE_OPTIONS].is_rejected)
        lanes_check(self);
    return self->notes.is_out_of_memory ? error_set(-ENOMEM, "not enough memory for OpenSM's files") : 0;
}

int opensm_load(const char *const *paths, size_t count, opensm **out)
{
    opensm *self = calloc(1, sizeof *self);
    if (!self)
        return error_set(-ENOMEM, "not enough memory for OpenSM's files");
    json_t **objects[] = {&self->options, &self->roots, &self->policy, &self->ports, &self->nodes};
    for (size_t i = 0; i < COUNT_OF(objects); i++) {
        *objects[i] = json_object();
        self->notes.is_out_of_memory |= !*objects[i];
    }
    for (int kind = 0; kind < FILE_KINDS; kind++)
        self->files[kind].notes = &self->notes;
    int result = read_all(self, paths, count);
    if (result < 0)
        opensm_free(self);
    else
        *out = self;
    return result;
}

void opensm_free(opensm *self)
{
    if (!self)
        return;
    json_t *objects[] = {self->options, self->roots, self->policy, self->ports, self->nodes};
    for (size_t i = 0; i < COUNT_OF(objects); i++)
        json_decref(objects[i]);
    for (int kind = 0; kind < FILE_KINDS; kind++)
        free(self->files[kind].data);
    partitions_free(self);
    findings_free(&self->notes);
    free(self);
}

void opensm_set_fabric(opensm *self, const topology *fabric)
{
    for (size_t i = 0; i < fabric->port_count; i++) {
        const topo_port *each = fabric->ports[i];
        if (!each->guid || !port_is_endpoint(each))
            continue;
        char node[24], port[24], name[PORT_NAME_BYTES];
        snprintf(node, sizeof node, GUID_FORMAT, each->node->guid);
        snprintf(port, sizeof port, GUID_FORMAT, each->guid);
        int gbps = node_is_host(each->node) ? speed_gbps(each->speed) * each->width / 4 : 0;
        opensm_put(self, self->ports, port, json_pack("[oi]", json_text(node_name(each->node, name)), gbps));
        if (!json_object_get(self->nodes, node))
            opensm_put(self, self->nodes, node, json_string(port));
    }
}

void opensm_lint(const opensm *self, findings *out)
{
    for (size_t i = 0; i < self->notes.count; i++) {
        const finding *each = &self->notes.items[i];
        findings_add(out, each->id, each->severity, each->subject, each->fix, "%s", each->message);
    }
    out->is_out_of_memory |= self->notes.is_out_of_memory;
    members_check_ports(self, out);
}

json_t *opensm_files(const opensm *self)
{
    json_t *paths = json_array();
    for (int kind = 0; kind < FILE_KINDS; kind++)
        if (self->files[kind].data)
            json_array_append_new(paths, json_text(self->files[kind].path));
    return paths;
}
