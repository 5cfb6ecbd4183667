/* The partitions that result from the file: who is a member of what, and whether that isolates anyone. */
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "fabric/opensm/model.h"

enum { PARTITIONS_MAX = 4096 };

const char *const port_class_names[PORT_CLASSES] = {"ALL_CAS", "ALL_SWITCHES", "ALL_ROUTERS", "SELF"};

bool partitions_are_known(const opensm *self)
{
    return self->files[FILE_PARTITIONS].data || self->files[FILE_PARTITIONS].is_missing;
}

void partitions_free(opensm *self)
{
    for (size_t i = 0; i < self->partition_count; i++) {
        json_decref(self->partitions[i].ports);
        json_decref(self->partitions[i].groups);
    }
    free(self->partitions);
    self->partitions = NULL;
    self->partition_count = self->partition_capacity = 0;
}

void partitions_reset(opensm *self, bool is_open)
{
    partitions_free(self);
    self->used_sls = 0;
    partition *first = partition_open(self, "Default", DEFAULT_PKEY);
    for (int i = 0; first && i < PORT_CLASSES; i++)
        first->classes[i] = is_open || i == PORTS_SELF ? JOINS_FULL : JOINS_LIMITED;
}

partition *partition_find(const opensm *self, int pkey)
{
    for (size_t i = 0; i < self->partition_count; i++)
        if (self->partitions[i].pkey == pkey)
            return &self->partitions[i];
    return NULL;
}

static int choose_pkey(const opensm *self, const char *name)
{
    bool is_taken[PARTITIONS_MAX + 2] = {true};
    for (size_t i = 0; i < self->partition_count; i++) {
        const partition *each = &self->partitions[i];
        if (strcmp(each->name, name) == 0)
            return each->pkey;
        if (each->pkey <= PARTITIONS_MAX)
            is_taken[each->pkey] = true;
    }
    int pkey = 1;
    while (is_taken[pkey])
        pkey++;
    return pkey;
}

partition *partition_open(opensm *self, const char *name, int pkey)
{
    pkey = pkey ? pkey : choose_pkey(self, name);
    partition *found = partition_find(self, pkey);
    if (found || self->partition_count == PARTITIONS_MAX)
        return found;
    if (array_reserve(&self->partitions, &self->partition_capacity, self->partition_count + 1, sizeof *found) < 0) {
        self->notes.is_out_of_memory = true;
        return NULL;
    }
    found = &self->partitions[self->partition_count++];
    *found = (partition){.pkey = pkey, .ports = json_object(), .groups = json_object()};
    if (*name)
        snprintf(found->name, sizeof found->name, "%s", name);
    else
        snprintf(found->name, sizeof found->name, "0x%04x", (unsigned)pkey);
    return found;
}

static void check_override(opensm *self, const char *guid, const json_t *earlier, int how, int line)
{
    if (earlier && (json_int_at(earlier, 0) & JOINS_BOTH) != (how & JOINS_BOTH))
        source_note(&self->files[FILE_PARTITIONS], line, "member_overridden", SEVERITY_WARNING,
                    "name each port once in a partition, and after any ALL",
                    "the last mention wins, so %s becomes %s despite line %d", guid,
                    how & JOINS_FULL ? "full" : "limited", json_int_at(earlier, 1));
}

void partition_join(opensm *self, partition *joined, unsigned classes, uint64_t guid, int how, int line)
{
    if (!classes) {
        char name[24];
        snprintf(name, sizeof name, GUID_FORMAT, guid);
        check_override(self, name, json_object_get(joined->ports, name), how, line);
        opensm_put(self, joined->ports, name, json_pack("[ii]", how, line));
    }
    for (int i = 0; i < PORT_CLASSES; i++)
        if (classes >> i & 1)
            joined->classes[i] = how;
    if (classes >> PORTS_ADAPTERS & 1) {
        const char *name;
        json_t *earlier;
        json_object_foreach (joined->ports, name, earlier)
            check_override(self, name, earlier, how, line);
        json_object_clear(joined->ports);
        joined->adapters_line = line;
    }
}

int partition_membership(const partition *self, const char *guid)
{
    const json_t *named = json_object_get(self->ports, guid);
    return named ? json_int_at(named, 0) : self->classes[PORTS_ADAPTERS];
}

size_t partition_count(const partition *self, int how)
{
    size_t count = (self->classes[PORTS_ADAPTERS] | self->classes[PORTS_SWITCHES]) & how ? 2 : 0;
    count += (self->classes[PORTS_SELF] & how) != 0;
    const char *guid;
    json_t *entry;
    json_object_foreach (self->ports, guid, entry)
        count += (json_int_at(entry, 0) & how) != 0;
    return count;
}

static void check_default(opensm *self, source *file, const partition *first)
{
    if (first->classes[PORTS_ADAPTERS] & JOINS_FULL)
        source_note(file, first->adapters_line, "default_all_full",
                    self->partition_count > 1 ? SEVERITY_WARNING : SEVERITY_INFO,
                    "write ALL=limited, SELF=full in the default partition",
                    "every host is a full member of the default partition, so any two can talk, whatever the other "
                    "partitions say");
    else if (!(first->classes[PORTS_SELF] & JOINS_FULL))
        source_note(file, first->line, "manager_limited",
                    json_object_size(first->ports) ? SEVERITY_INFO : SEVERITY_WARNING, "put SELF=full after ALL",
                    "unless it is named by GUID, the manager is a limited member of the default partition, and "
                    "limited hosts cannot ask it for paths");
}

void members_check(opensm *self)
{
    source *file = &self->files[FILE_PARTITIONS];
    for (size_t i = 0; !file->is_rejected && i < self->partition_count; i++) {
        const partition *each = &self->partitions[i];
        if (each->pkey == DEFAULT_PKEY)
            check_default(self, file, each);
        else if (!partition_count(each, JOINS_FULL))
            source_note(file, each->line, "partition_silent", SEVERITY_WARNING, "make at least one member full",
                        "%s has no full member, and limited members cannot talk to each other", each->name);
    }
}

static void check_rates(const opensm *self, source *file, const partition *checked)
{
    const char *guid;
    json_t *port;
    json_object_foreach (self->ports, guid, port) {
        int gbps = json_int_at(port, 1);
        if (gbps && gbps < checked->group_gbps && partition_membership(checked, guid))
            source_note(file, checked->line, "group_too_fast", SEVERITY_WARNING, "lower rate=, or mend the link",
                        "%s runs at %d Gb/s, so it is refused by the %d Gb/s IPoIB or multicast group of %s",
                        json_string_value(json_array_get(port, 0)), gbps, checked->group_gbps, checked->name);
    }
}

void members_check_ports(const opensm *self, findings *out)
{
    source file = self->files[FILE_PARTITIONS];
    file.notes = out;
    for (size_t i = 0; json_object_size(self->ports) && i < self->partition_count; i++) {
        const char *guid;
        json_t *entry;
        check_rates(self, &file, &self->partitions[i]);
        json_object_foreach (self->partitions[i].ports, guid, entry) {
            if (json_object_get(self->ports, guid))
                continue;
            const char *port = json_string_value(json_object_get(self->nodes, guid));
            char fix[FIX_MAX];
            snprintf(fix, sizeof fix, "write the port GUID, %s", port ? port : "which ibstat shows");
            source_note(&file, json_int_at(entry, 1), port ? "member_node_guid" : "member_unknown",
                        port ? SEVERITY_ERROR : SEVERITY_WARNING, fix, "%s is %s, so OpenSM ignores it in %s", guid,
                        port ? "a node GUID, not a port GUID" : "no port on this fabric", self->partitions[i].name);
        }
    }
}

static json_t *list_members(const opensm *self, const partition *listed, bool wants_full)
{
    json_t *list = json_array(), *entry;
    const char *guid;
    for (int i = 0; i < PORT_CLASSES; i++)
        if (listed->classes[i] && !(listed->classes[i] & JOINS_FULL) == !wants_full)
            json_array_append_new(list, json_string(port_class_names[i]));
    json_object_foreach (listed->ports, guid, entry) {
        const char *name = json_string_value(json_array_get(json_object_get(self->ports, guid), 0));
        if (!(json_int_at(entry, 0) & JOINS_FULL) == !wants_full)
            json_array_append_new(list, name ? json_sprintf("%s (%s)", guid, name) : json_string(guid));
    }
    return list;
}

json_t *opensm_partitions(const opensm *self)
{
    json_t *list = json_array();
    bool has_sls = !self->files[FILE_OPTIONS].data || option_is_on(self, "qos");
    for (size_t i = 0; i < self->partition_count; i++) {
        const partition *each = &self->partitions[i];
        if (json_array_append_new(list, json_pack("{so si si so so}", "name", json_text(each->name), "pkey", each->pkey,
                                                  "sl", has_sls ? each->sl : 0, "full", list_members(self, each, true),
                                                  "limited", list_members(self, each, false))) < 0) {
            json_decref(list);
            return NULL;
        }
    }
    return list;
}
