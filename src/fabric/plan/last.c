/* Reads the last plan back: its switches and hosts from plan.json, and where the cables are from cables.csv. */
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/hash_map.h"
#include "base/text/table.h"
#include "fabric/plan/document.h"
#include "fabric/plan/plan.h"

enum { NUMBER, KIND, FROM, FROM_PORT, TO, TO_PORT };
enum { CABLE_NUMBER_MAX = 1000000 };

typedef struct {
    int leaf, spine, strand;
    plan_uplink cable;
} listed_uplink;

typedef struct {
    fabric_plan *plan;
    hash_map hosts, switches, numbers; /* indexes, by name; and the line of each cable's number */
    bool is_taken[PLAN_SWITCHES_MAX][PLAN_SWITCH_PORTS_MAX + 1];
    uint8_t strands[PLAN_SWITCH_PORTS_MAX][PLAN_SWITCH_PORTS_MAX]; /* so far, by leaf and spine */
    listed_uplink uplinks[PLAN_SWITCH_PORTS_MAX * PLAN_SWITCH_PORTS_MAX];
    int uplink_count;
} reader;

static int take_name(hash_map *names, const char *name, int index, char out[PLAN_NAME_MAX])
{
    if (strlen(name) >= PLAN_NAME_MAX || hash_map_get(names, hash_text(name)))
        return error_set(-EINVAL, "the name '%.80s' is too long, or is there twice", name);
    strcpy(out, name); /* NOLINT(clang-analyzer-security.insecureAPI.strcpy): measured above */
    return hash_map_put_index(names, hash_text(name), (size_t)index);
}

static int read_switch(reader *self, json_t *value)
{
    fabric_plan *plan = self->plan;
    const char *name, *level, *guid;
    TRY(plan_unpack(value, "{ss ss ss}", "name", &name, "level", &level, "guid", &guid));
    bool is_spine = strcmp(level, "spine") == 0;
    int index = fabric_plan_switch_count(plan), *count = is_spine ? &plan->spine_count : &plan->leaf_count;
    if (*count == PLAN_SWITCH_PORTS_MAX || (!is_spine && plan->spine_count))
        return error_set(-EINVAL, "the switches are not up to %d leaves and then as many spines",
                         PLAN_SWITCH_PORTS_MAX);
    ++*count;
    TRY(plan_parse_guid(guid, &plan->switches[index].guid));
    return take_name(&self->switches, name, index, plan->switches[index].name);
}

static int read_host(reader *self, json_t *value)
{
    int index = self->plan->host_count++;
    plan_host *host = &self->plan->hosts[index];
    const char *name;
    json_t *guids;
    host->number = index + 1; /* as in a plan of 0.1, which does not say */
    TRY(plan_unpack(value, "{ss so s?i}", "host", &name, "port_guids", &guids, "number", &host->number));
    host->port_count = (int)MIN(json_array_size(guids), COUNT_OF(host->guids));
    self->plan->has_second_subnets |= host->port_count > 1;
    if (json_is_string(json_array_get(guids, 0)))
        TRY(plan_parse_guid(json_string_value(json_array_get(guids, 0)), &host->guids[0]));
    bool is_usable = host->number >= 1 && host->number <= PLAN_HOST_NUMBER_MAX;
    for (int i = 0; i < index; i++)
        is_usable &= self->plan->hosts[i].number != host->number;
    if (!is_usable)
        return error_set(-EINVAL, "%.80s has the number %d, which is taken or out of range", name, host->number);
    return take_name(&self->hosts, name, index, host->name);
}

static int read_document(reader *self, json_t *document)
{
    fabric_plan *plan = self->plan;
    plan_request *request = &plan->request;
    const char *network, *rate;
    json_t *switches, *hosts, *managers;
    int has_second_subnets = 0;
    TRY(plan_unpack(document, "{ss ss si so so so s?b}", "network", &network, "rate", &rate, "switch_ports",
                    &request->switch_ports, "switches", &switches, "hosts", &hosts, "managers", &managers,
                    "second_subnets", &has_second_subnets));
    plan->has_second_subnets = has_second_subnets;
    request->is_roce = strcmp(network, "roce") == 0;
    TRY(plan_rate_find(rate, request->is_roce, &request->rate));
    if (request->switch_ports < PLAN_SWITCH_PORTS_MIN || request->switch_ports > PLAN_SWITCH_PORTS_MAX ||
        json_array_size(hosts) > PLAN_HOSTS_MAX)
        return error_set(-EINVAL, "no plan has %zu hosts on switches of %d ports", json_array_size(hosts),
                         request->switch_ports);
    if (!(plan->hosts = calloc(json_array_size(hosts) + 1, sizeof *plan->hosts)))
        return error_set(-ENOMEM, "not enough memory for the plan");
    for (size_t i = 0; i < json_array_size(switches); i++)
        TRY(read_switch(self, json_array_get(switches, i)));
    for (size_t i = 0; i < json_array_size(hosts); i++)
        TRY(read_host(self, json_array_get(hosts, i)));
    for (size_t rank = 0; rank < COUNT_OF(plan->managers); rank++) {
        const char *name = json_string_value(json_object_get(json_array_get(managers, rank), "host"));
        size_t index = name ? hash_map_get_index(&self->hosts, hash_text(name)) : HASH_ABSENT;
        plan->managers[rank] = index == HASH_ABSENT ? -1 : (int)index;
    }
    request->is_one_switch = plan->spine_count == 0;
    return plan->leaf_count == 0 || (request->is_one_switch && plan->leaf_count > 1)
               ? error_set(-EINVAL, "%d leaves and %d spines make no fabric", plan->leaf_count, plan->spine_count)
               : 0;
}

/* A name that a spreadsheet would take for a formula was written after an apostrophe. */
static int find_name(const hash_map *names, table *rows, size_t column)
{
    const char *name = table_text(rows, column);
    size_t index = hash_map_get_index(names, hash_text(name));
    if (index == HASH_ABSENT && name[0] == '\'')
        index = hash_map_get_index(names, hash_text(name + 1));
    return index == HASH_ABSENT ? table_error(rows, column, "plan.json has no '%s' of that kind", name) : (int)index;
}

static int read_number(table *rows, size_t column, int max)
{
    int64_t number = 0;
    TRY(table_integer(rows, column, 1, max, &number));
    return number ? (int)number : table_error(rows, column, "the number is missing");
}

/* The port's column follows the switch's. */
static int read_switch_end(reader *self, table *rows, size_t column, bool is_spine, int *index, int *port)
{
    TRY(*index = find_name(&self->switches, rows, column));
    if (is_spine != (*index >= self->plan->leaf_count))
        return table_error(rows, column, "this end belongs on a %s", is_spine ? "spine" : "leaf");
    TRY(*port = read_number(rows, column + 1, self->plan->request.switch_ports));
    if (self->is_taken[*index][*port])
        return table_error(rows, column + 1, "an earlier cable is in that port");
    self->is_taken[*index][*port] = true;
    return 0;
}

static int read_host_cable(reader *self, table *rows, int number)
{
    int index, port;
    TRY(index = find_name(&self->hosts, rows, FROM));
    plan_host *host = &self->plan->hosts[index];
    TRY(port = read_number(rows, FROM_PORT, host->port_count));
    if (host->cables[--port])
        return table_error(rows, FROM_PORT, "an earlier cable is in that port");
    host->cables[port] = number;
    return read_switch_end(self, rows, TO, false, &host->leaves[port], &host->leaf_ports[port]);
}

static int read_uplink(reader *self, table *rows, int number)
{
    int leaf, spine, leaf_port, spine_port;
    TRY(read_switch_end(self, rows, FROM, false, &leaf, &leaf_port));
    TRY(read_switch_end(self, rows, TO, true, &spine, &spine_port));
    spine -= self->plan->leaf_count;
    int strand = self->strands[leaf][spine]++;
    self->plan->bundle = MAX(self->plan->bundle, strand + 1);
    if (fabric_plan_uplinks(self->plan) > self->plan->request.switch_ports)
        return table_error(rows, TO, "a leaf has no room for %d cables to every spine", strand + 1);
    self->uplinks[self->uplink_count++] =
        (listed_uplink){leaf, spine, strand, {number, (uint8_t)leaf_port, (uint8_t)spine_port}};
    return 0;
}

static int read_cable(reader *self, table *rows)
{
    int number;
    TRY(number = read_number(rows, NUMBER, CABLE_NUMBER_MAX));
    size_t line = hash_map_get_index(&self->numbers, HASH_OBJECT(number));
    if (line != HASH_ABSENT)
        return table_error(rows, NUMBER, "cable %d is on line %zu too", number, line);
    TRY(hash_map_put_index(&self->numbers, HASH_OBJECT(number), (size_t)table_line(rows)));
    return strcasecmp(table_text(rows, KIND), "host") == 0 ? read_host_cable(self, rows, number)
                                                           : read_uplink(self, rows, number);
}

/* A cable that the list has lost would be laid out again, in some other port. */
static int check_complete(const reader *self, const char *path)
{
    const fabric_plan *plan = self->plan;
    int listed = (int)self->numbers.count, needed = fabric_plan_cable_count(plan);
    if (listed < needed || (plan->spine_count && !plan->bundle))
        return error_set(-EINVAL,
                         "%s lists only %d cables: every host port needs one, and every leaf as many to each spine",
                         path, listed);
    return 0;
}

static int read_cables(reader *self, const char *folder)
{
    static const table_column columns[] = {
        [NUMBER] = {"cable", NULL, true},        [KIND] = {"kind", NULL, true}, [FROM] = {"from", NULL, true},
        [FROM_PORT] = {"from_port", NULL, true}, [TO] = {"to", NULL, true},     [TO_PORT] = {"to_port", NULL, true}};
    char path[PATH_MAX];
    table *rows = NULL;
    TRY(path_format(path, "%s/cables.csv", folder));
    TRY(table_open(path, columns, COUNT_OF(columns), NULL, &rows));
    int result;
    while ((result = table_next(rows)) > 0 && (result = read_cable(self, rows)) == 0)
        continue;
    table_close(rows);
    for (const listed_uplink *each = self->uplinks; result == 0 && each < self->uplinks + self->uplink_count; each++)
        self->plan->uplinks[each->leaf][each->spine * self->plan->bundle + each->strand] = each->cable;
    return result < 0 ? result : check_complete(self, path);
}

int fabric_plan_read_last(fabric_plan *self, const char *folder)
{
    reader *work = calloc(1, sizeof *work);
    if (!work || !(work->plan = self->last = calloc(1, sizeof *self->last))) {
        free(work);
        return error_set(-ENOMEM, "not enough memory for the last plan");
    }
    json_t *document = NULL;
    int result = plan_document_read(folder, &document);
    if (result == 0 && (result = read_document(work, document)) < 0)
        error_write_prefix("%s/plan.json", folder);
    if (result == 0)
        result = read_cables(work, folder);
    json_decref(document);
    hash_map_free(&work->hosts);
    hash_map_free(&work->switches);
    hash_map_free(&work->numbers);
    free(work);
    return result;
}

void fabric_plan_forget_last(fabric_plan *self)
{
    if (self->last)
        free(self->last->hosts);
    free(self->last);
    self->last = NULL;
}
