#include "fabric/topology/faults.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "base/text/json.h"

enum { NAMED_MAX = 8, NOTE_BYTES = 64, NAME_BYTES = 2 * PORT_NAME_BYTES + NOTE_BYTES };

static void fault_free(fault *each)
{
    free(each->name);
    free(each->cause);
    free(each);
}

static void join_group(fault_list *self, fault *added)
{
    uint64_t key = hash_of(hash_text(added->cause)) + hash_of(hash_text(added->kind->id));
    fault *first = hash_map_get(&self->causes, HASH_NUMBER(key));
    if (first && first->kind == added->kind && strcmp(first->cause, added->cause) == 0) {
        first->last_same->next_same = added;
    } else {
        first = added;
        self->is_out_of_memory |= hash_map_put(&self->causes, HASH_NUMBER(key), added) < 0;
    }
    first->last_same = added;
    first->same_count++;
}

static PRINTF_LIKE(5, 0) void add(fault_list *self, const fault_kind *kind, const topo_port *port, const char *name,
                                  const char *format, va_list arguments)
{
    fault *added = malloc(sizeof *added);
    if (!added) {
        self->is_out_of_memory = true;
        return;
    }
    *added = (fault){.kind = kind, .port = port, .name = strdup(name)};
    if (vasprintf(&added->cause, format, arguments) < 0)
        added->cause = NULL;
    if (!added->name || !added->cause) {
        self->is_out_of_memory = true;
        fault_free(added);
        return;
    }
    *(self->last ? &self->last->next : &self->first) = added;
    self->last = added;
    join_group(self, added);
}

void fault_add(fault_list *self, const fault_kind *kind, const topo_port *port, const char *note, const char *format,
               ...)
{
    char near[PORT_NAME_BYTES], far[PORT_NAME_BYTES], name[NAME_BYTES];
    bool has_far = kind->place == FAULT_AT_LINK && port->peer;
    snprintf(name, sizeof name, "%s%s%s%s%.56s%s",
             kind->place == FAULT_AT_NODE ? node_name(port->node, near) : port_name(port, near), has_far ? " - " : "",
             has_far ? port_name(port->peer, far) : "", note ? " (" : "", note ? note : "", note ? ")" : "");
    va_list arguments;
    va_start(arguments, format);
    add(self, kind, port, name, format, arguments);
    va_end(arguments);
}

void fault_add_named(fault_list *self, const fault_kind *kind, const topo_port *port, const char *name,
                     const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    add(self, kind, port, name, format, arguments);
    va_end(arguments);
}

void faults_free(fault_list *self)
{
    for (fault *each = self->first, *next; each; each = next) {
        next = each->next;
        fault_free(each);
    }
    hash_map_free(&self->causes);
    *self = (fault_list){0};
}

void faults_group(const fault_list *self, findings *out)
{
    out->is_out_of_memory |= self->is_out_of_memory;
    for (const fault *first = self->first; first; first = first->next) {
        if (!first->same_count)
            continue;
        char subject[(NAMED_MAX + 1) * (NAME_BYTES + 2)];
        size_t length = 0, named = 0;
        for (const fault *each = first; each && named < NAMED_MAX; each = each->next_same)
            length += (size_t)snprintf(subject + length, sizeof subject - length, "%s%.*s", named++ ? ", " : "",
                                       NAME_BYTES, each->name);
        if (named < first->same_count)
            snprintf(subject + length, sizeof subject - length, " and %zu more", first->same_count - named);
        findings_add(out, first->kind->id, first->kind->level, subject, first->kind->fix, "%s", first->cause);
    }
}

json_t *faults_json(const fault_list *self)
{
    json_t *array = json_array();
    for (const fault *each = self->first; each; each = each->next)
        json_array_append_new(array, json_pack("{ss so}", "id", each->kind->id, "place", json_text(each->name)));
    return array;
}
