/* What a takeover changed. */
#include <string.h>

#include "fabric/topology/checks.h"
#include "fabric/topology/takeover.h"

static const fault_kind drifted = {"standby_drifted", SEVERITY_ERROR, FAULT_AT_PORT,
                                   "compare the two managers' files with 'tickwire fabric diff', and make them agree"};
static const fault_kind lost = {"port_lost", SEVERITY_WARNING, FAULT_AT_PORT, "run 'tickwire fabric check'"};
static const fault_kind renumbered = {"lid_changed", SEVERITY_ERROR, FAULT_AT_PORT,
                                      "set 'reassign_lids FALSE' and the same lmc on both subnet managers"};
static const fault_kind unread = {"tables_unread", SEVERITY_WARNING, FAULT_AT_PORT,
                                  "run 'tickwire fabric check --plan'"};
static const fault_kind rerouted = {"routes_changed", SEVERITY_INFO, FAULT_AT_NODE,
                                    "give both subnet managers the same routing_engine and root GUIDs"};

#define DRIFTED "The standby has drifted from the master: "

static bool is_whole(const port_tables *tables)
{
    return tables && tables->qos_reading == READING_DONE && tables->pkeys_reading != READING_FAILED;
}

/* SELF=full moves with the master, which is no drift. */
static pkey_set lasting_pkeys(const topo_port *port, bool is_manager)
{
    pkey_set kept = {0};
    for (int i = 0; i < port->tables->pkeys.count; i++) {
        uint16_t key = port->tables->pkeys.keys[i];
        pkey_set_add(&kept, is_manager && key == PKEY_DEFAULT ? key | PKEY_FULL : key);
    }
    return kept;
}

static void compare_tables(const topo_port *was, const topo_port *is, fault_list *out)
{
    char old[TABLE_TEXT_BYTES], now[TABLE_TEXT_BYTES];
    const qos_tables *old_qos = &was->tables->qos, *qos = &is->tables->qos;
    bool is_manager = was->claims_manager || was->peer->claims_manager;
    pkey_set old_pkeys = lasting_pkeys(was, is_manager), pkeys = lasting_pkeys(is, is_manager);
    if (!pkeys_equal(&old_pkeys, &pkeys))
        fault_add(out, &drifted, was, NULL, DRIFTED "the P_Keys were %s, and are now %s.", pkeys_text(&old_pkeys, old),
                  pkeys_text(&pkeys, now));
    if (!sl2vl_equal(old_qos, qos))
        fault_add(out, &drifted, was, NULL, DRIFTED "SL2VL was %s, and is now %s.", sl2vl_text(old_qos, old),
                  sl2vl_text(qos, now));
    if (!arbitration_equal(old_qos, qos))
        fault_add(out, &drifted, was, NULL, DRIFTED "VL arbitration was %s, and is now %s.",
                  arbitration_text(old_qos, old), arbitration_text(qos, now));
    if (was->data_vls != is->data_vls || was->high_limit != is->high_limit || was->mtu_bytes != is->mtu_bytes)
        fault_add(out, &drifted, was, NULL,
                  DRIFTED "the VLs, high limit and MTU were %d, %d and %d, and are now %d, %d and %d.", was->data_vls,
                  was->high_limit, was->mtu_bytes, is->data_vls, is->high_limit, is->mtu_bytes);
}

static bool compare_port(const topo_port *was, const topo_port *is, fault_list *out)
{
    if (was->lid && is && is->lid && (is->lid != was->lid || is->lmc != was->lmc))
        fault_add(out, &renumbered, was, NULL, "The takeover changed the port's LID, which breaks its connections.");
    if (!was->tables)
        return false;
    if (!is || !is->tables) {
        fault_add(out, &lost, was, NULL, "The port was active before the takeover, and is not now.");
        return false;
    }
    if (!is_whole(was->tables) || !is_whole(is->tables)) {
        fault_add(out, &unread, was, NULL, "The port did not give its tables, so they were not compared.");
        return false;
    }
    compare_tables(was, is, out);
    return true;
}

static void compare_paths(const topology *before, const topology *after, fault_list *out)
{
    for (const path_answer *was = before->paths; was < before->paths + before->path_count; was++)
        for (const path_answer *is = after->paths; is < after->paths + after->path_count; is++) {
            if (was->pkey != is->pkey || !was->is_answered || !is->is_answered)
                continue;
            if (was->sl != is->sl || was->mtu_bytes != is->mtu_bytes)
                fault_add(out, &drifted, was->from, NULL,
                          DRIFTED "paths with P_Key 0x%04x had SL %d and MTU %d, and now have SL %d and MTU %d.",
                          was->pkey, was->sl, was->mtu_bytes, is->sl, is->mtu_bytes);
        }
}

size_t takeover_compare(const topology *before, const topology *after, fault_list *out)
{
    size_t compared = 0;
    for (size_t i = 0; i < before->port_count; i++) {
        const topo_port *was = before->ports[i];
        const topo_node *node = hash_map_get(&after->nodes_by_key, HASH_NUMBER(was->node->guid));
        compared += compare_port(was, node ? node_port(node, was->number) : NULL, out);
        if (was->number == 0 && node && node->forwarding && was->node->forwarding &&
            memcmp(node->forwarding, was->node->forwarding,
                   (size_t)MIN(node->forwarding_size, was->node->forwarding_size)) != 0)
            fault_add(out, &rerouted, was, NULL, "The new master routes differently, which can reorder packets once.");
    }
    compare_paths(before, after, out);
    return compared;
}
