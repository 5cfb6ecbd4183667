/* Reads the node list and the switch list, and gives each host and switch an id that is safe in any file. */
#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/nearest.h"
#include "base/text/table.h"
#include "fabric/plan/plan.h"

#define PLACEHOLDER_LEAF_GUID ((uint64_t)PLAN_PLACEHOLDER_PREFIX << 48 | UINT64_C(0x1eaf00000000))
#define PLACEHOLDER_SPINE_GUID ((uint64_t)PLAN_PLACEHOLDER_PREFIX << 48 | UINT64_C(0x591e00000000))

enum { NAME, GUID, ROLE, GUID2, PARTITION };
enum { GUID_DIGITS = 16, GUID_DIGITS_MIN = 12 };

static int read_text(table *rows, size_t column, char out[PLAN_NAME_MAX])
{
    const char *text = table_text(rows, column);
    if (strlen(text) >= PLAN_NAME_MAX)
        return table_error(rows, column, "it is longer than %d bytes", PLAN_NAME_MAX - 1);
    for (const char *at = text; *at; at++)
        if (iscntrl((unsigned char)*at))
            return table_error(rows, column, "it holds a line break or another control character");
    snprintf(out, PLAN_NAME_MAX, "%s", text);
    return 0;
}

static int read_name(table *rows, char out[PLAN_NAME_MAX])
{
    TRY(read_text(rows, NAME, out));
    return out[0] ? 0 : table_error(rows, NAME, "the name is missing");
}

/* As ibstat (0x...), sysfs (0002:c903:...) or ibnetdiscover (bare, with no leading zeros) prints it. */
static int read_guid(table *rows, size_t column, uint64_t *out)
{
    const char *text = table_text(rows, column);
    bool has_prefix = strncasecmp(text, "0x", 2) == 0, has_letter = false;
    char digits[GUID_DIGITS + 1] = "";
    size_t count = 0;
    const char *at = text + (has_prefix ? 2 : 0);
    for (; *at && (strchr(":- ", *at) || (isxdigit((unsigned char)*at) && count < GUID_DIGITS)); at++) {
        has_letter |= isalpha((unsigned char)*at) != 0;
        if (isxdigit((unsigned char)*at))
            digits[count++] = *at;
    }
    *out = strtoull(digits, NULL, 16);
    bool is_bare = count >= GUID_DIGITS_MIN && has_letter && count == strlen(text);
    if (!*text)
        return table_error(rows, column, "the GUID is missing; 'ibstat -p' prints a host's");
    if (*at || !(count == GUID_DIGITS || has_prefix || is_bare) || *out <= 1 || *out == UINT64_MAX)
        return table_error(rows, column,
                           "'%.40s' is not a GUID, such as 0x0002c90300a1b2c1; the 0x keeps a spreadsheet from "
                           "taking it for a number",
                           text);
    return 0;
}

static int read_role(table *rows, host_role *out)
{
    nearest guess = {.typed = table_text(rows, ROLE)};
    for (*out = 0; *out < HOST_ROLE_COUNT; ++*out) {
        if (strcasecmp(guess.typed, host_role_name(*out)) == 0)
            return 0;
        nearest_offer(&guess, host_role_name(*out));
    }
    return table_error(
        rows, ROLE, "'%.40s' is not front, core, gateway, strategy, market, storage or management; the nearest is %s",
        guess.typed, guess.best);
}

/* A plain name is its own id. Any other gets '~' and a number, which no plain name holds. */
static void make_id(char out[PLAN_ID_MAX], const char *name, char kind, int number)
{
    bool is_plain = strlen(name) < PLAN_ID_MAX;
    size_t length = 0;
    for (; name[length] && length < PLAN_ID_MAX - 1; length++) {
        bool is_safe = isalnum((unsigned char)name[length]) || (length > 0 && strchr("._-", name[length]));
        out[length] = (char)(is_safe ? name[length] : '_');
        is_plain &= is_safe;
    }
    out[length] = '\0';
    if (!is_plain) {
        length = MIN(length, PLAN_ID_MAX - sizeof "~h4096");
        snprintf(out + length, PLAN_ID_MAX - length, "~%c%d", kind, number);
    }
}

static const plan_host *host_with_guid(const fabric_plan *self, uint64_t guid)
{
    for (const plan_host *host = self->hosts; host < self->hosts + self->host_count; host++)
        if (host->guids[0] == guid || host->guids[1] == guid)
            return host;
    return NULL;
}

static const plan_host *host_with_name(const fabric_plan *self, const char *name)
{
    for (const plan_host *host = self->hosts; host < self->hosts + self->host_count; host++)
        if (strcasecmp(host->name, name) == 0)
            return host;
    return NULL;
}

static int read_port(const fabric_plan *self, table *rows, size_t column, plan_host *host)
{
    uint64_t guid = 0;
    if (!self->request.is_roce || !table_is_absent(rows, column))
        TRY(read_guid(rows, column, &guid));
    const plan_host *other = guid ? host_with_guid(self, guid) : NULL;
    if (other)
        return table_error(rows, column, "0x%016" PRIx64 " is also the GUID of %s, on line %" PRId64, guid, other->name,
                           other->line);
    if (guid && guid == host->guids[0])
        return table_error(rows, column, "both ports have the same GUID; give port GUIDs, not the node's");
    host->guids[host->port_count++] = guid;
    return 0;
}

static int read_host(const fabric_plan *self, table *rows, plan_host *host)
{
    *host = (plan_host){.line = table_line(rows)};
    TRY(read_name(rows, host->name));
    const plan_host *other = host_with_name(self, host->name);
    if (other)
        return table_error(rows, NAME, "%s is already on line %" PRId64 "; a second port goes in the column port2_guid",
                           host->name, other->line);
    make_id(host->id, host->name, 'h', self->host_count + 1);
    TRY(read_role(rows, &host->role));
    if (!table_is_absent(rows, PARTITION))
        TRY(read_text(rows, PARTITION, host->partition));
    TRY(read_port(self, rows, GUID, host));
    if (self->request.needs_dual_ports || !table_is_absent(rows, GUID2))
        TRY(read_port(self, rows, GUID2, host));
    return 0;
}

static int read_hosts(fabric_plan *self, table *rows)
{
    if (self->request.needs_dual_ports && !self->request.is_roce && !table_has(rows, GUID2))
        return table_missing(rows, GUID2);
    size_t capacity = 0;
    int result;
    while ((result = table_next(rows)) > 0) {
        if (self->host_count == PLAN_HOSTS_MAX)
            return table_error(rows, NAME, "a plan takes at most %d hosts", PLAN_HOSTS_MAX);
        TRY(array_reserve(&self->hosts, &capacity, (size_t)self->host_count + 1, sizeof *self->hosts));
        TRY(read_host(self, rows, &self->hosts[self->host_count]));
        self->host_count++;
    }
    return result;
}

int fabric_plan_read_hosts(fabric_plan *self, const char *path, const char *columns)
{
    const table_column known[] = {
        [NAME] = {"host", "hostname|node|server|name|主机|主机名", true},
        [GUID] = {"port_guid", "port1_guid|guid|端口GUID", !self->request.is_roce},
        [ROLE] = {"role", "角色", true},
        [GUID2] = {"port2_guid", "port_guid2|guid2", false},
        [PARTITION] = {"partition", "shard|分区", false},
    };
    table *rows = NULL;
    TRY(table_open(path, known, COUNT_OF(known), columns, &rows));
    int result = read_hosts(self, rows);
    table_close(rows);
    if (result == 0 && self->host_count < 2)
        return error_set(-EINVAL, "%s: a fabric needs two hosts or more, and this lists %d", path, self->host_count);
    return result;
}

/* With no role column, the name says which it is. */
static int read_level(table *rows, const char *name, bool *is_spine)
{
    size_t column = table_is_absent(rows, ROLE) ? NAME : ROLE;
    const char *text = column == NAME ? name : table_text(rows, ROLE);
    *is_spine = strcasestr(text, "spine") != NULL;
    if (*is_spine == (strcasestr(text, "leaf") != NULL))
        return table_error(rows, column, "'%.64s' says neither leaf nor spine; put one in the column role", text);
    return 0;
}

static int read_switch(const fabric_plan *self, table *rows, const plan_switch *earlier, int count, plan_switch *out)
{
    TRY(read_name(rows, out->name));
    TRY(read_guid(rows, GUID, &out->guid));
    /* The simulator gives an adapter the node GUID just below its port's. */
    const plan_host *host = host_with_guid(self, out->guid), *above = host_with_guid(self, out->guid + 1);
    if (host || above)
        return table_error(rows, GUID, "0x%016" PRIx64 " belongs to the adapter of %s", out->guid,
                           (host ? host : above)->name);
    for (int i = 0; i < count; i++) {
        if (earlier[i].guid == out->guid)
            return table_error(rows, GUID, "0x%016" PRIx64 " is also the GUID of %s", out->guid, earlier[i].name);
        if (strcasecmp(earlier[i].name, out->name) == 0)
            return table_error(rows, NAME, "%s is listed twice", out->name);
    }
    return 0;
}

typedef struct {
    plan_switch items[PLAN_SWITCHES_MAX];
    bool is_spine[PLAN_SWITCHES_MAX], is_used[PLAN_SWITCHES_MAX];
    int count;
} switch_list;

typedef enum { BY_GUID, BY_NAME, BY_ORDER } switch_match;

/* A switch of the last plan keeps its place, wherever it stands in the file. Those left over are spares. */
static void assign_switches(fabric_plan *self, switch_list *list)
{
    bool is_named[PLAN_SWITCHES_MAX] = {0};
    for (switch_match match = self->last ? BY_GUID : BY_ORDER; match <= BY_ORDER; match++)
        for (int i = 0; i < fabric_plan_switch_count(self); i++)
            for (int k = 0; k < list->count && !is_named[i]; k++) {
                plan_switch *planned = &self->switches[i], *listed = &list->items[k];
                if (list->is_used[k] || list->is_spine[k] != (i >= self->leaf_count) ||
                    (match == BY_GUID && planned->guid != listed->guid) ||
                    (match == BY_NAME && strcasecmp(planned->name, listed->name) != 0))
                    continue;
                is_named[i] = list->is_used[k] = true;
                memcpy(planned->name, listed->name, sizeof planned->name);
                planned->guid = listed->guid;
            }
}

static int read_switches(fabric_plan *self, table *rows, int found[2])
{
    switch_list list = {0};
    int result;
    for (; (result = table_next(rows)) > 0; list.count++) {
        if (list.count == PLAN_SWITCHES_MAX)
            return table_error(rows, NAME, "a plan takes at most %d switches", PLAN_SWITCHES_MAX);
        TRY(read_switch(self, rows, list.items, list.count, &list.items[list.count]));
        if (self->spine_count)
            TRY(read_level(rows, list.items[list.count].name, &list.is_spine[list.count]));
        found[list.is_spine[list.count]]++;
    }
    assign_switches(self, &list);
    return result;
}

static int load_switches(fabric_plan *self, const char *path, const char *columns)
{
    static const table_column known[] = {
        [NAME] = {"switch", "name|交换机", true},
        [GUID] = {"guid", "node_guid|switch_guid", true},
        [ROLE] = {"role", "level|tier|角色", false},
    };
    table *rows = NULL;
    int found[2] = {0};
    int result = table_open(path, known, COUNT_OF(known), columns, &rows);
    if (result < 0)
        return error_wrap(result, "the switch list (mapped with --switch-columns)");
    result = read_switches(self, rows, found);
    table_close(rows);
    if (result == 0 && (found[0] < self->leaf_count || found[1] < self->spine_count))
        return error_set(-EINVAL, "%s: the plan needs %d leaves and %d spines, and this lists %d and %d", path,
                         self->leaf_count, self->spine_count, found[0], found[1]);
    return result;
}

static bool has_switch_named(const fabric_plan *plan, const char *name)
{
    for (int i = 0; plan && i < fabric_plan_switch_count(plan); i++)
        if (strcasecmp(plan->switches[i].name, name) == 0)
            return true;
    return false;
}

static void name_switch(fabric_plan *self, int index)
{
    const fabric_plan *last = self->last;
    plan_switch *planned = &self->switches[index];
    bool is_spine = index >= self->leaf_count;
    int place = is_spine ? index - self->leaf_count : index, number = place;
    if (last && place < (is_spine ? last->spine_count : last->leaf_count)) {
        const plan_switch *was = &last->switches[is_spine ? last->leaf_count + place : place];
        memcpy(planned->name, was->name, sizeof planned->name);
        planned->guid = was->guid;
        return;
    }
    char name[PLAN_NAME_MAX];
    do
        snprintf(name, sizeof name, "%s%d", is_spine ? "spine" : "leaf", ++number);
    while (has_switch_named(last, name) || has_switch_named(self, name));
    memcpy(planned->name, name, sizeof name);
    planned->guid = (is_spine ? PLACEHOLDER_SPINE_GUID : PLACEHOLDER_LEAF_GUID) + (uint64_t)(place + 1) * 16;
}

int fabric_plan_name_switches(fabric_plan *self, const char *path, const char *columns)
{
    for (int i = 0; i < fabric_plan_switch_count(self); i++)
        name_switch(self, i);
    self->has_real_guids = true;
    if (path)
        TRY(load_switches(self, path, columns));
    for (int i = 0; i < fabric_plan_switch_count(self); i++) {
        const plan_host *host = host_with_name(self, self->switches[i].name);
        if (host)
            return error_set(-EINVAL,
                             "the host %s, on line %" PRId64 " of the node list, has the name of a switch; rename it, "
                             "or name the switches with --switches",
                             host->name, host->line);
        self->has_real_guids &= plan_switch_is_real(&self->switches[i]);
        make_id(self->switches[i].id, self->switches[i].name, 's', i + 1);
    }
    return 0;
}
