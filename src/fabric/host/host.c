/* Opens a host, runs the checks in order, and gives them their common ways to read. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "fabric/host/checks.h"

void host_unknown(host *self, const char *what, const char *path)
{
    for (size_t i = 0; i < self->found->count; i++)
        if (strcmp(self->found->items[i].id, "unknown") == 0 && strcmp(self->found->items[i].subject, what) == 0)
            return;
    INFO("unknown", what, NULL, "Not checked, because /%s could not be read.", path);
}

const char *host_need(host *self, const char *what, const char *path)
{
    const char *text = tree_text(&self->tree, path);
    if (!text)
        host_unknown(self, what, path);
    return text;
}

bool host_need_number(host *self, const char *what, const char *path, int64_t *out)
{
    bool is_read = tree_number(&self->tree, path, out);
    if (!is_read)
        host_unknown(self, what, path);
    return is_read;
}

bool host_read_cores(host *self, const char *path, cpu_set_t *out)
{
    const char *text = tree_text(&self->tree, path);
    CPU_ZERO(out);
    if (!text || strcmp(text, "(null)") == 0 || cores_parse(text + strspn(text, " "), out) == 0)
        return text;
    tree_reject(&self->tree, path, error_text());
    CPU_ZERO(out);
    return false;
}

const char *host_cores_text(host *self, const cpu_set_t *cores)
{
    char text[CORES_TEXT_SIZE];
    return TEXT("%s", cores_format(text, cores));
}

const char *host_word(host *self, const char *name)
{
    for (const char *at = name; *at; at++)
        if (!isalnum((unsigned char)*at) && (at == name || !strchr("_-.:@", *at)))
            return "NAME";
    return name[0] ? TEXT("%s", name) : "NAME";
}

const char *host_field(host *self, const char *text, const char *key)
{
    tree_folder lines = tree_split(&self->tree, text, "\n");
    FOR_EACH_NAME (line, lines)
        if (strncmp(line, key, strlen(key)) == 0)
            return line + strlen(key) + strspn(line + strlen(key), " \t");
    return NULL;
}

tree_folder host_processes(host *self, const char *name, const char *part)
{
    tree_folder all = tree_list(&self->tree, "proc");
    size_t count = 0;
    for (size_t i = 0; i < all.count; i++) {
        const char *path = TEXT("proc/%s/%s", all.names[i], name);
        const char *text = isdigit((unsigned char)all.names[i][0]) ? tree_peek(&self->tree, path) : NULL;
        if (text && strstr(text, part) && tree_text(&self->tree, path))
            all.names[count++] = TEXT("proc/%s", all.names[i]);
    }
    if (all.names)
        all.names[count] = NULL;
    all.count = count;
    return all;
}

static void choose_cores(host *self)
{
    host_read_cores(self, "sys/devices/system/cpu/online", &self->online);
    host_read_cores(self, "sys/devices/system/cpu/isolated", &self->isolated);
    self->trading = self->request.cores;
    if (CPU_COUNT(&self->trading))
        tree_note(&self->tree, "cores", host_cores_text(self, &self->trading));
    else if (tree_is_live(&self->tree) || !host_read_cores(self, "tickwire/cores", &self->trading))
        CPU_AND(&self->trading, &self->isolated, &self->online);
}

int host_open(const host_request *request, host **out)
{
    if (request->root && request->jitter_ns)
        return error_set(-EINVAL, "jitter can be measured only on the live host, not in a saved tree");
    host *self = calloc(1, sizeof *self);
    if (!self)
        return error_set(-ENOMEM, "not enough memory to read the host");
    self->request = *request;
    int result = tree_open(&self->tree, request->root, request->save);
    if (result < 0 || (result = host_read_cards(self)) < 0) {
        host_close(self);
        return result;
    }
    choose_cores(self);
    *out = self;
    return 0;
}

void host_close(host *self)
{
    if (!self)
        return;
    for (size_t i = 0; i < self->port_count; i++)
        free(self->ports[i].shown.counters);
    free(self->ports);
    free(self->cards);
    free(self->jitter);
    tree_close(&self->tree);
    free(self);
}

size_t host_port_count(const host *self)
{
    return self->port_count;
}

const host_port *host_port_at(const host *self, size_t index)
{
    return &self->ports[index].shown;
}

int host_check(host *self, findings *found)
{
    static void (*const checks[])(host *) = {host_check_cards,     host_check_pci,        host_check_ports,
                                             host_check_bonds,     host_check_verbs,      host_check_counters,
                                             host_check_addresses, host_check_memlock,    host_check_memory,
                                             host_check_cpu,       host_check_interrupts, host_check_bypass};
    self->found = found;
    for (size_t i = 0; i < COUNT_OF(checks); i++)
        checks[i](self);
    TRY(host_check_roce(self));
    TRY(host_check_jitter(self));
    const findings *unreadable = &self->tree.unreadable;
    for (size_t i = 0; i < unreadable->count; i++) {
        const finding *each = &unreadable->items[i];
        findings_add(found, each->id, each->severity, each->subject, each->fix, "%s", each->message);
    }
    found->is_out_of_memory |= unreadable->is_out_of_memory;
    return self->tree.save_error ? error_set(-EIO, "the saved tree is incomplete: %s", self->tree.save_error) : 0;
}
