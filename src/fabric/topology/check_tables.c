/* Compares the tables that were read back with the plan's, to prove that the plan is in force. */
#include "fabric/topology/checks.h"

static const fault_kind unread = {"tables_unread", SEVERITY_WARNING, FAULT_AT_PORT, "check again"};
static const fault_kind not_saved = {"tables_not_saved", SEVERITY_INFO, FAULT_AT_PORT,
                                     "run 'tickwire fabric check --plan' on a management host"};
static const fault_kind open_to_all = {"partitions_open", SEVERITY_ERROR, FAULT_AT_PORT,
                                       "run 'tickwire fabric lint' on the master's files, mend partitions.conf, and "
                                       "send OpenSM a SIGHUP"};
static const fault_kind wrong_keys = {"pkey_mismatch", SEVERITY_ERROR, FAULT_AT_PORT,
                                      "compare the master's partitions.conf with the plan's: tickwire fabric diff"};
static const fault_kind unenforced = {"partitions_unenforced", SEVERITY_WARNING, FAULT_AT_LINK,
                                      "set 'part_enforce both' in opensm.conf"};
static const fault_kind wrong_path = {"path_mismatch", SEVERITY_ERROR, FAULT_AT_PORT,
                                      "run 'tickwire fabric lint' on the master's qos-policy.conf and partitions.conf"};
static const fault_kind qos_off = {"qos_off", SEVERITY_ERROR, FAULT_AT_PORT,
                                   "install the plan's opensm.conf, with 'qos TRUE' in capitals, and restart OpenSM"};
static const fault_kind shared_vl = {"vl_shared", SEVERITY_ERROR, FAULT_AT_PORT,
                                     "restore qos_sl2vl and max_op_vls in the master's opensm.conf"};
static const fault_kind wrong_qos = {"qos_mismatch", SEVERITY_ERROR, FAULT_AT_PORT,
                                     "compare the master's opensm.conf with the plan's: tickwire fabric diff"};

enum { CONTEXT_BYTES = PORT_NAME_BYTES + 80 };

/* A last sentence for a table that differs, if the likely cause is that the standby has other files. */
static const char *blame(const check_input *input, char out[CONTEXT_BYTES])
{
    const expected_manager *standby = &input->plan->managers[1];
    out[0] = 0;
    if (input->master && input->master->guid == standby->guid)
        snprintf(out, CONTEXT_BYTES, " The standby %.200s is now master, so its files may have drifted.",
                 standby->host);
    return out;
}

static bool has_pkeys(const topo_port *port)
{
    return port->tables && port->tables->pkeys_reading == READING_DONE;
}

static bool has_qos(const topo_port *port)
{
    return port->tables && port->tables->qos_reading == READING_DONE;
}

static const char *partition_name(const expected_fabric *plan, int pkey)
{
    for (size_t i = 0; i < plan->partition_count; i++)
        if (plan->partitions[i].pkey == pkey)
            return plan->partitions[i].name;
    return pkey == PKEY_DEFAULT ? "Default" : "unplanned";
}

static const char *membership(const pkey_set *pkeys, uint16_t partition)
{
    static const char *const names[] = {"no member", "a limited member", "a full member"};
    return names[pkey_set_has(pkeys, partition | PKEY_FULL) ? 2 : pkey_set_has(pkeys, partition)];
}

/* One cause for each partition that differs. Returns whether there was any. */
static bool compare_pkeys(const check_input *input, const topo_port *port, const topo_port *host_port,
                          const pkey_set *due, fault_list *out)
{
    const pkey_set *actual = &port->tables->pkeys;
    pkey_set partitions = {0};
    char context[CONTEXT_BYTES];
    bool differs = false;
    for (int i = 0; i < actual->count + due->count; i++)
        pkey_set_add(&partitions, (i < due->count ? due->keys[i] : actual->keys[i - due->count]) & PKEY_DEFAULT);
    for (int i = 0; i < partitions.count; i++) {
        uint16_t key = partitions.keys[i];
        bool is_full = pkey_set_has(actual, key | PKEY_FULL);
        /* SELF=full makes the master's own port a full member of the default partition, whatever the plan says. */
        if (membership(actual, key) == membership(due, key) ||
            (key == PKEY_DEFAULT && is_full && host_port == input->master))
            continue;
        differs = true;
        fault_add(out, &wrong_keys, port, NULL, "In partition %s (P_Key 0x%04x) the port is %s, and the plan has %s.%s",
                  partition_name(input->plan, key), key, membership(actual, key), membership(due, key),
                  blame(input, context));
    }
    return differs;
}

static bool is_wide_open(const topology *fabric)
{
    for (size_t i = 0; i < fabric->port_count; i++) {
        const topo_port *port = fabric->ports[i];
        if (has_pkeys(port) && node_is_host(port->node) &&
            !pkey_set_has(&port->tables->pkeys, PKEY_DEFAULT | PKEY_FULL))
            return false;
    }
    return true;
}

/* Returns whether the host's keys differ from the plan's. */
static bool check_host(const check_input *input, const topo_port *port, bool is_open, fault_list *out)
{
    const expected_host *host = hash_map_get(&input->plan->hosts_by_guid, HASH_NUMBER(port->guid));
    char context[CONTEXT_BYTES];
    if (!host)
        return false;
    if (is_open && !pkeys_equal(&port->tables->pkeys, &host->pkeys)) {
        fault_add(out, &open_to_all, port, NULL,
                  "Every host is a full member of the default partition (P_Key 0xffff), so there is no isolation. "
                  "OpenSM does that when its partitions file is missing or has one syntax error.%s",
                  blame(input, context));
        return true;
    }
    if (compare_pkeys(input, port, port, &host->pkeys, out))
        return true;
    if (port->peer->node->can_enforce && !port->peer->is_enforcing)
        fault_add(out, &unenforced, port, NULL, "The switch could filter the host's packets by P_Key, but does not.");
    return has_pkeys(port->peer) && compare_pkeys(input, port->peer, port, &host->pkeys, out);
}

static void check_path(const check_input *input, const path_answer *path, fault_list *out)
{
    const expected_fabric *plan = input->plan;
    char context[CONTEXT_BYTES];
    for (const expected_partition *due = plan->partitions; due < plan->partitions + plan->partition_count; due++) {
        if (due->pkey != path->pkey || !path->from || !path->to)
            continue;
        if (!path->is_answered)
            fault_add_named(out, &unread, NULL, due->name,
                            "The subnet manager gave no path in this partition, so its SL is not proved.");
        else if (path->sl != due->sl)
            fault_add_named(out, &wrong_path, NULL, due->name,
                            "The subnet manager gives the partition's paths SL %d, and the plan has SL %d.%s", path->sl,
                            due->sl, blame(input, context));
    }
}

/* With QoS off OpenSM writes neither table, so no port has the plan's. */
static bool is_qos_off(const check_input *input)
{
    for (size_t i = 0; i < input->fabric->port_count; i++) {
        const topo_port *port = input->fabric->ports[i];
        if (has_qos(port) && (sl2vl_equal(&port->tables->qos, &input->plan->qos) ||
                              arbitration_equal(&port->tables->qos, &input->plan->qos)))
            return false;
    }
    return true;
}

void check_partitions(const check_input *input, fault_list *out)
{
    const topology *fabric = input->fabric;
    if (!fabric->is_live)
        fault_add_named(out, &not_saved, NULL, "fabric",
                        "A saved file holds no P_Key, SL2VL or arbitration tables, so only the cables were compared.");
    bool is_open = is_wide_open(fabric), differs = false;
    for (size_t i = 0; i < fabric->port_count; i++) {
        const topo_port *port = fabric->ports[i];
        if (port->tables && (port->tables->pkeys_reading == READING_FAILED || !has_qos(port)))
            fault_add(out, &unread, port, NULL, "The port did not give its tables, so the plan is not proved there.");
        if (has_pkeys(port) && node_is_host(port->node))
            differs |= check_host(input, port, is_open, out);
    }
    if (differs || is_qos_off(input)) /* either one explains any path */
        return;
    for (int i = 0; i < fabric->path_count; i++)
        check_path(input, &fabric->paths[i], out);
}

static void check_port_qos(const check_input *input, const topo_port *port, bool is_off, fault_list *out)
{
    const expected_fabric *plan = input->plan;
    const qos_tables *actual = &port->tables->qos;
    char seen[TABLE_TEXT_BYTES], due[TABLE_TEXT_BYTES], context[CONTEXT_BYTES];
    int order_vl = actual->sl2vl[plan->order_sl];
    bool is_shared = order_vl == actual->sl2vl[plan->market_sl] || port->data_vls == 1;
    blame(input, context);
    if (is_off && port->data_vls != 1) {
        fault_add(out, &qos_off, port, NULL,
                  "QoS is off or has other settings: no port has the plan's SL2VL or arbitration tables, so orders "
                  "%s.%s",
                  is_shared ? "share a VL with market data" : "may wait behind market data", context);
    } else if (is_shared) {
        fault_add(out, &shared_vl, port, NULL,
                  "Orders (SL %d) share VL %d with market data (SL %d), and queue behind it.%s", plan->order_sl,
                  port->data_vls == 1 ? 0 : order_vl, plan->market_sl, context);
    } else if (!sl2vl_equal(actual, &plan->qos)) {
        fault_add(out, &wrong_qos, port, NULL, "SL2VL is %s, and the plan has %s.%s", sl2vl_text(actual, seen),
                  sl2vl_text(&plan->qos, due), context);
    } else if (!arbitration_equal(actual, &plan->qos)) {
        fault_add(out, &wrong_qos, port, NULL, "VL arbitration is %s, and the plan has %s.%s",
                  arbitration_text(actual, seen), arbitration_text(&plan->qos, due), context);
    } else if (port->high_limit && port->high_limit != plan->high_limit) { /* ibsim always says 0 */
        fault_add(out, &wrong_qos, port, NULL, "VLHighLimit is %d, and the plan has %d.%s", port->high_limit,
                  plan->high_limit, context);
    }
}

void check_qos(const check_input *input, fault_list *out)
{
    bool is_off = is_qos_off(input);
    for (size_t i = 0; i < input->fabric->port_count; i++)
        if (has_qos(input->fabric->ports[i]))
            check_port_qos(input, input->fabric->ports[i], is_off, out);
}
