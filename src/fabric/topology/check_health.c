/* Checks that the fabric was seen whole, is managed, and that each port is up, reachable and free of errors. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "fabric/topology/checks.h"

static const fault_kind no_links = {"no_links", SEVERITY_ERROR, FAULT_AT_NODE,
                                    "check this host's cable and its switch, or choose another port"};
static const fault_kind incomplete = {"discovery_incomplete", SEVERITY_WARNING, FAULT_AT_PORT,
                                      "discover again; if the same part stays silent, check its power and cables"};
static const fault_kind same_guid = {"duplicate_guid", SEVERITY_ERROR, FAULT_AT_LINK,
                                     "unplug one of them, and give it back the GUID on its label (mstflint sg)"};
static const fault_kind same_lid = {"duplicate_lid", SEVERITY_ERROR, FAULT_AT_PORT,
                                    "make sure that there is one master, and restart it with --reassign_lids"};
static const fault_kind no_master = {"manager_missing", SEVERITY_ERROR, FAULT_AT_PORT,
                                     "start OpenSM on a management host, and read its log"};
static const fault_kind two_masters = {"manager_split", SEVERITY_ERROR, FAULT_AT_PORT,
                                       "stop one of them, and give both the same sm_key"};
static const fault_kind no_standby = {"standby_missing", SEVERITY_WARNING, FAULT_AT_PORT,
                                      "start OpenSM on a second host, with the same files and a lower sm_priority"};
static const fault_kind stranger = {"manager_unplanned", SEVERITY_WARNING, FAULT_AT_PORT,
                                    "stop it; a managed switch may run one of its own"};
static const fault_kind in_init = {"port_init", SEVERITY_ERROR, FAULT_AT_LINK,
                                   "look for the port's GUID in the master's log; then reset the port or its driver"};
static const fault_kind unreachable = {"lid_unreachable", SEVERITY_ERROR, FAULT_AT_PORT,
                                       "find the hop that drops it (ibtracert), and read the master's log"};
static const fault_kind damaged = {"counter_errors", SEVERITY_WARNING, FAULT_AT_LINK,
                                   "clear the counters (perfquery -R); if they rise again, clean or replace the cable"};
static const fault_kind dropped = {"counter_drops", SEVERITY_WARNING, FAULT_AT_LINK,
                                   "clear the counters (perfquery -R); if they rise again, find the sender"};
static const fault_kind history = {"counter_history", SEVERITY_INFO, FAULT_AT_LINK, NULL};
static const fault_kind saturated = {"counter_saturated", SEVERITY_WARNING, FAULT_AT_LINK,
                                     "clear the counters (perfquery -R), and check again"};
static const fault_kind unavailable = {"counter_unavailable", SEVERITY_INFO, FAULT_AT_PORT,
                                       "run the check on a full member of the default partition"};

enum { NOTE_BYTES = 32 };

void check_discovery(const check_input *input, fault_list *out)
{
    const topology *fabric = input->fabric;
    char name[PORT_NAME_BYTES];
    if (fabric->link_count == 0)
        fault_add_named(out, &no_links, NULL, fabric->node_count ? node_name(fabric->nodes[0], name) : "fabric",
                        "No link is up, so there is no fabric to judge.");
    if (fabric->error_lines)
        fault_add_named(out, &incomplete, NULL, "discovery",
                        "Discovery was incomplete, so nodes may be missing. %zu line%s of errors, from %s",
                        fabric->error_lines, fabric->error_lines == 1 ? "" : "s", fabric->first_error);
    for (size_t i = 0; i < fabric->port_count; i++) {
        const topo_port *port = fabric->ports[i];
        if (port->peer && !port->node->is_declared)
            fault_add(
                out, &incomplete, port, NULL,
                "Discovery was incomplete, or the file is cut short: a cable leads here, but the node is not listed.");
        else if (port->number && !port->peer && port->state >= STATE_INIT)
            fault_add(out, &incomplete, port, NULL,
                      "Discovery was incomplete: the link is up, but nothing answers at its far end.");
        else if (fabric->is_live && port->peer && !port->state && port->peer->state == STATE_ACTIVE)
            fault_add(out, &incomplete, port, NULL, "Discovery was incomplete: the port does not tell its state.");
    }
}

static void report_guid(const topo_port *port, uint64_t guid, fault_list *out)
{
    fault_add(out, &same_guid, port, NULL,
              "Duplicate GUID 0x%016" PRIx64 " is in more than one place, and a subnet manager can route to only one.",
              guid);
}

/* Puts the port under the key, and returns the one that was there. */
static const topo_port *swap_entry(hash_map *seen, uint64_t key, const topo_port *port, fault_list *out)
{
    const topo_port *first = hash_map_get(seen, HASH_NUMBER(key));
    out->is_out_of_memory |= hash_map_put(seen, HASH_NUMBER(key), port) < 0;
    return first;
}

void check_identities(const check_input *input, fault_list *out)
{
    const topology *fabric = input->fabric;
    hash_map lids = {0}, reported = {0};
    char note[NOTE_BYTES];
    for (size_t i = 0; i < fabric->port_count; i++) {
        const topo_port *port = fabric->ports[i], *listed = node_port(port->node, port->number);
        const topo_port *first =
            port != listed ? listed : hash_map_get(&fabric->ports_by_guid, HASH_NUMBER(port->guid));
        if (first && first != port && (port != listed || port_is_endpoint(port))) {
            uint64_t guid = first->guid ? first->guid : first->node->guid;
            if (!swap_entry(&reported, first->index, first, out))
                report_guid(first, guid, out);
            report_guid(port, guid, out);
        } else if (port->lid && (first = swap_entry(&lids, (uint64_t)port->lid, port, out))) {
            char other[PORT_NAME_BYTES];
            snprintf(note, sizeof note, "LID %d", port->lid);
            fault_add(out, &same_lid, port, note, "The port has the same LID as %s.", port_name(first, other));
        }
    }
    hash_map_free(&lids);
    hash_map_free(&reported);
}

/* Two cards of one host are told by the first word of their descriptions, which is the host's name. */
static bool is_same_host(const topo_node *a, const topo_node *b)
{
    size_t length = strcspn(a->description, " ");
    bool has_host_name = length && !a->shares_its_name && node_is_host(a) && a->description[length];
    return a == b || (has_host_name && strncmp(a->description, b->description, length + 1) == 0);
}

static bool is_planned_manager(const expected_fabric *plan, const topo_port *port)
{
    const expected_host *host = hash_map_get(&plan->hosts_by_guid, HASH_NUMBER(port->guid));
    for (size_t i = 0; host && i < EXPECTED_MANAGERS; i++)
        if (host == hash_map_get(&plan->hosts_by_guid, HASH_NUMBER(plan->managers[i].guid)))
            return true;
    return host && host->may_manage;
}

void check_managers(const check_input *input, fault_list *out)
{
    const topo_port *master = input->master;
    char name[PORT_NAME_BYTES];
    bool has_standby = false;
    if (!master) {
        fault_add_named(
            out, &no_master, NULL, "fabric",
            "No master subnet manager answers. Ports that come up stay in INIT, and no connection can be made.");
        return;
    }
    for (size_t i = 0; i < input->fabric->port_count; i++) {
        const topo_port *port = input->fabric->ports[i];
        if (port->manager == MANAGER_MASTER && port != master)
            fault_add(out, &two_masters, port, NULL, "It is a second master, and undoes the work of the one on %s.",
                      port_name(master, name));
        if (port->manager != MANAGER_NONE && input->plan && !is_planned_manager(input->plan, port))
            fault_add(out, &stranger, port, NULL,
                      "A subnet manager runs here that the plan does not have. As master it applies its own tables.");
        has_standby |= port->manager > MANAGER_IDLE && !is_same_host(master->node, port->node);
    }
    if (!has_standby)
        fault_add(out, &no_standby, master, NULL,
                  "The master subnet manager has no standby on another host. If it fails, no connection can be made "
                  "and no broken link is routed around.");
}

static bool is_unconfigured(const topo_port *end)
{
    const topo_port *owner = port_endpoint(end);
    if (end->state)
        return end->state == STATE_INIT || end->state == STATE_ARMED;
    return owner && owner->has_lid && !owner->lid;
}

void check_states(const check_input *input, fault_list *out)
{
    const topology *fabric = input->fabric;
    bool is_explained = fabric->is_live && !input->master;
    for (size_t i = 0; i < fabric->link_count && !is_explained; i++)
        if (is_unconfigured(fabric->links[i]) || is_unconfigured(fabric->links[i]->peer))
            fault_add(out, &in_init, fabric->links[i], NULL,
                      "The link is up but %s: no subnet manager has configured it, so it carries no data.",
                      fabric->is_live ? "stuck in INIT or ARMED" : "has no LID, as in INIT");
    for (size_t i = 0; i < fabric->port_count; i++) {
        char note[NOTE_BYTES];
        if (!fabric->ports[i]->is_unreachable)
            continue;
        snprintf(note, sizeof note, "LID %d", fabric->ports[i]->lid);
        fault_add(out, &unreachable, fabric->ports[i], note,
                  "The port answers by directed route, but its LID is unreachable from here.");
    }
}

static const struct {
    const char *name, *meaning;
    int bits;
    const fault_kind *kind;
} counters[COUNTER_COUNT] = {
    [COUNTER_SYMBOL_ERRORS] = {"SymbolErrorCounter", "symbol errors, which a bad cable or connector makes", 16,
                               &damaged},
    [COUNTER_LINK_RECOVERIES] = {"LinkErrorRecoveryCounter", "retrainings of the link, each a pause", 8, &damaged},
    [COUNTER_LINK_DOWNED] = {"LinkDownedCounter", "losses of the link, as at every reboot", 8, &history},
    [COUNTER_RECEIVE_ERRORS] = {"PortRcvErrors", "packets that arrived damaged", 16, &damaged},
    [COUNTER_REMOTE_ERRORS] = {"PortRcvRemotePhysicalErrors", "packets damaged on an earlier link", 16, &history},
    [COUNTER_RELAY_ERRORS] = {"PortRcvSwitchRelayErrors", "packets with no route, as multicast often has", 16,
                              &history},
    [COUNTER_DISCARDS] = {"PortXmitDiscards", "packets dropped while the port was congested or down", 16, &dropped},
    [COUNTER_SEND_CONSTRAINT] = {"PortXmitConstraintErrors", "packets not sent for their P_Key", 8, &dropped},
    [COUNTER_RECEIVE_CONSTRAINT] = {"PortRcvConstraintErrors", "packets refused for their P_Key", 8, &dropped},
    [COUNTER_INTEGRITY_ERRORS] = {"LocalLinkIntegrityErrors", "bursts of physical errors", 4, &damaged},
    [COUNTER_BUFFER_OVERRUNS] = {"ExcessiveBufferOverrunErrors", "overruns of the receive buffer", 4, &damaged},
};

static void check_port_counters(const topo_port *port, fault_list *out)
{
    for (size_t i = 0; i < COUNTER_COUNT; i++) {
        char count[NOTE_BYTES];
        if (!port->counters[i])
            continue;
        snprintf(count, sizeof count, "%d", port->counters[i]);
        if (port->counters[i] == (1 << counters[i].bits) - 1)
            fault_add(out, &saturated, port, count, "%s at the first end is saturated, so it cannot show new %s.",
                      counters[i].name, counters[i].meaning);
        else
            fault_add(out, counters[i].kind, port, count, "%s at the first end counts %s.", counters[i].name,
                      counters[i].meaning);
    }
}

void check_counters(const check_input *input, fault_list *out)
{
    for (size_t i = 0; i < input->fabric->port_count; i++) {
        const topo_port *port = input->fabric->ports[i];
        if (port->counters_reading == READING_DONE)
            check_port_counters(port, out);
        else if (port->counters_reading == READING_FAILED && !port->is_unreachable && !port->node->is_aggregator)
            fault_add(out, &unavailable, port, NULL, "The port's error counters are unavailable, which is not zero.");
    }
}
