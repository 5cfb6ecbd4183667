#include "fabric/plan/expected.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/file.h"
#include "base/text/table.h"
#include "fabric/plan/document.h"

static int read_switch(expected_fabric *self, json_t *value)
{
    expected_switch *each = &self->switches[self->switch_count++];
    const char *guid;
    TRY(plan_unpack(value, "{ss ss}", "name", &each->name, "guid", &guid));
    TRY(plan_parse_guid(guid, &each->guid));
    return hash_map_put(&self->switches_by_name, hash_text(each->name), each);
}

static int read_host(expected_fabric *self, json_t *value)
{
    expected_host *host = &self->hosts[self->host_count++];
    const char *role;
    json_t *guids, *pkeys;
    TRY(plan_unpack(value, "{ss ss so so}", "host", &host->name, "role", &role, "port_guids", &guids, "pkeys", &pkeys));
    host->may_manage = strcmp(role, "management") == 0;
    for (size_t i = 0; i < json_array_size(pkeys); i++)
        pkey_set_add(&host->pkeys, (uint16_t)json_integer_value(json_array_get(pkeys, i)));
    for (size_t i = 0; i < json_array_size(guids); i++) {
        uint64_t guid;
        TRY(plan_parse_guid(json_string_value(json_array_get(guids, i)), &guid));
        TRY(hash_map_put(&self->hosts_by_guid, HASH_NUMBER(guid), host));
    }
    return 0;
}

static int read_partition(expected_fabric *self, json_t *value)
{
    if (self->partition_count == COUNT_OF(self->partitions))
        return error_set(-E2BIG, "there are more than %zu", COUNT_OF(self->partitions));
    expected_partition *each = &self->partitions[self->partition_count++];
    return plan_unpack(value, "{ss si si}", "name", &each->name, "pkey", &each->pkey, "sl", &each->sl);
}

static int read_class(expected_fabric *self, json_t *value)
{
    const char *name;
    int sl;
    TRY(plan_unpack(value, "{ss si}", "name", &name, "sl", &sl));
    if (sl < 0 || sl >= SERVICE_LEVELS)
        return error_set(-EINVAL, "there is no SL %d", sl);
    if (strcmp(name, "order") == 0)
        self->order_sl = sl;
    if (strcmp(name, "market") == 0)
        self->market_sl = sl;
    return 0;
}

static int read_manager(expected_fabric *self, json_t *value)
{
    expected_manager *each = &self->managers[self->managers[0].host ? 1 : 0];
    const char *guid;
    TRY(plan_unpack(value, "{ss ss ss ss}", "host", &each->host, "sim_id", &each->simulator_id, "folder", &each->folder,
                    "port_guid", &guid));
    return plan_parse_guid(guid, &each->guid);
}

static int read_weight(arbitration_table *weights, json_t *value)
{
    int vl, weight;
    TRY(plan_unpack(value, "{si si}", "vl", &vl, "weight", &weight));
    arbitration_add(weights, vl, weight);
    return 0;
}

static int read_low_weight(expected_fabric *self, json_t *value)
{
    return read_weight(&self->qos.low, value);
}

static int read_high_weight(expected_fabric *self, json_t *value)
{
    return read_weight(&self->qos.high, value);
}

static int read_lists(expected_fabric *self)
{
    static const struct {
        const char *key;
        int (*read)(expected_fabric *self, json_t *value);
    } lists[] = {{"switches", read_switch},       {"hosts", read_host},       {"partitions", read_partition},
                 {"classes", read_class},         {"managers", read_manager}, {"vlarb_low", read_low_weight},
                 {"vlarb_high", read_high_weight}};
    self->switches = calloc(json_array_size(json_object_get(self->document, "switches")) + 1, sizeof *self->switches);
    self->hosts = calloc(json_array_size(json_object_get(self->document, "hosts")) + 1, sizeof *self->hosts);
    if (!self->switches || !self->hosts)
        return error_set(-ENOMEM, "not enough memory for the plan");
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        json_t *list = json_object_get(self->document, lists[i].key);
        if (json_array_size(list) == 0)
            return error_set(-EINVAL, "\"%s\" is missing or empty", lists[i].key);
        for (size_t k = 0; k < json_array_size(list); k++) {
            int result = lists[i].read(self, json_array_get(list, k));
            if (result < 0)
                return error_wrap(result, "%s[%zu]", lists[i].key, k);
        }
    }
    return self->managers[1].host ? 0 : error_set(-EINVAL, "\"managers\" lacks a standby");
}

static int read_settings(expected_fabric *self)
{
    const char *network, *rate;
    json_t *sl2vl;
    TRY(plan_unpack(self->document, "{ss ss si si si so}", "network", &network, "rate", &rate, "width", &self->width,
                    "mtu", &self->mtu_bytes, "high_limit", &self->high_limit, "sl2vl", &sl2vl));
    if (strcmp(network, "infiniband") != 0)
        return error_set(-EINVAL, "it plans a %s network, and only InfiniBand can be checked this way", network);
    if ((self->speed = speed_named(rate, strlen(rate))) == SPEED_UNKNOWN)
        return error_set(-EINVAL, "'%s' is not a rate such as EDR", rate);
    if (json_array_size(sl2vl) != SERVICE_LEVELS)
        return error_set(-EINVAL, "\"sl2vl\" must have %d entries", SERVICE_LEVELS);
    for (size_t sl = 0; sl < SERVICE_LEVELS; sl++)
        self->qos.sl2vl[sl] = (uint8_t)json_integer_value(json_array_get(sl2vl, sl));
    return read_lists(self);
}

static int read_document(expected_fabric *self)
{
    TRY(plan_document_read(self->folder, &self->document));
    int result = read_settings(self);
    return result < 0 ? error_wrap(result, "%s/plan.json", self->folder) : 0;
}

enum { KIND, FROM, FROM_PORT, FROM_GUID, TO, TO_PORT };

static int read_end(const expected_fabric *self, table *rows, size_t name_column, size_t port_column,
                    const expected_switch **node, int *port)
{
    int64_t number = 0;
    if (!(*node = hash_map_get(&self->switches_by_name, hash_text(table_text(rows, name_column)))))
        return table_error(rows, name_column, "plan.json has no switch '%s'", table_text(rows, name_column));
    TRY(table_integer(rows, port_column, 1, PORT_NUMBER_MAX, &number));
    *port = (int)number;
    return number ? 0 : table_error(rows, port_column, "the port's number is missing");
}

static int read_cable(expected_fabric *self, table *rows)
{
    expected_cable cable = {0};
    TRY(read_end(self, rows, TO, TO_PORT, &cable.to, &cable.to_port));
    if (strcasecmp(table_text(rows, KIND), "host") != 0)
        TRY(read_end(self, rows, FROM, FROM_PORT, &cable.from, &cable.from_port));
    else if (plan_parse_guid(table_text(rows, FROM_GUID), &cable.guid) < 0 ||
             !(cable.host = hash_map_get(&self->hosts_by_guid, HASH_NUMBER(cable.guid))))
        return table_error(rows, FROM_GUID, "no host in plan.json has the port GUID '%s'", table_text(rows, FROM_GUID));
    TRY(array_reserve(&self->cables, &self->cable_capacity, self->cable_count + 1, sizeof cable));
    self->cables[self->cable_count++] = cable;
    return 0;
}

int expected_read(const char *folder, expected_fabric *out)
{
    static const table_column columns[] = {
        [KIND] = {"kind", NULL, true},           [FROM] = {"from", NULL, true}, [FROM_PORT] = {"from_port", NULL, true},
        [FROM_GUID] = {"from_guid", NULL, true}, [TO] = {"to", NULL, true},     [TO_PORT] = {"to_port", NULL, true}};
    char path[PATH_MAX];
    table *rows;
    out->folder = folder;
    TRY(read_document(out));
    TRY(path_format(path, "%s/cables.csv", folder));
    TRY(table_open(path, columns, COUNT_OF(columns), NULL, &rows));
    int result = table_next(rows);
    while (result > 0 && (result = read_cable(out, rows)) == 0)
        result = table_next(rows);
    table_close(rows);
    return result;
}

void expected_free(expected_fabric *self)
{
    free(self->switches);
    free(self->hosts);
    free(self->cables);
    hash_map_free(&self->hosts_by_guid);
    hash_map_free(&self->switches_by_name);
    json_decref(self->document);
    *self = (expected_fabric){0};
}
