/* Checks the shape of a fat tree that has no plan, by comparing each leaf with the others. */
#include <stdio.h>

#include "fabric/topology/checks.h"

static const fault_kind uneven = {"leaf_uneven", SEVERITY_WARNING, FAULT_AT_NODE,
                                  "look for an uplink that is down (iblinkinfo -d) or in the wrong spine"};
static const fault_kind oversubscribed = {"leaf_oversubscribed", SEVERITY_WARNING, FAULT_AT_NODE,
                                          "add uplinks, or move hosts to another leaf"};
static const fault_kind stray = {"host_on_spine", SEVERITY_WARNING, FAULT_AT_LINK, "move the host to a leaf"};

typedef struct {
    const topo_port *any_uplink;
    int uplinks, spines, fewest, most; /* the last two count cables to one spine */
    int host_gbps, uplink_gbps;
} leaf_shape;

static void count_strands(const topo_node *const *far_ends, leaf_shape *shape)
{
    for (int i = 0; i < shape->uplinks; i++) {
        int strands = 0, first = i;
        for (int k = shape->uplinks - 1; k >= 0; k--) {
            strands += far_ends[k] == far_ends[i];
            first = far_ends[k] == far_ends[i] ? k : first;
        }
        shape->spines += first == i;
        shape->fewest = i ? MIN(shape->fewest, strands) : strands;
        shape->most = MAX(shape->most, strands);
    }
}

/* Rates are those that the cables should have, so that a slow one is not reported again as a thin leaf. */
static leaf_shape measure(const check_input *input, const topo_node *leaf)
{
    leaf_shape shape = {0};
    const topo_node *far_ends[PORT_NUMBER_MAX];
    for (size_t i = 1; leaf->is_leaf && i < leaf->port_slots; i++) {
        const topo_port *port = leaf->ports[i];
        if (!port || !port->peer)
            continue;
        link_rate due = input->due_rates[port->index];
        int gbps = speed_gbps(due.speed) * due.width / 4;
        if (port_joins_switches(port)) {
            shape.any_uplink = port;
            shape.uplink_gbps += gbps;
            far_ends[shape.uplinks++] = port->peer->node;
        } else if (node_is_host(port->peer->node)) {
            shape.host_gbps += gbps;
        }
    }
    count_strands(far_ends, &shape);
    return shape;
}

/* The most common, and the larger of a tie. */
static int usual_count(const size_t votes[PORT_NUMBER_MAX + 1])
{
    int usual = 1;
    for (int count = 1; count <= PORT_NUMBER_MAX; count++)
        usual = votes[count] && votes[count] >= votes[usual] ? count : usual;
    return usual;
}

static void judge(const topo_node *leaf, const leaf_shape *shape, int usual_uplinks, int usual_spines, fault_list *out)
{
    char ratio[32];
    snprintf(ratio, sizeof ratio, "%d:%d", leaf->host_links, shape->uplinks);
    bool is_thin = shape->host_gbps > shape->uplink_gbps;
    bool is_lopsided = shape->fewest != shape->most;
    /* A small leaf may have few uplinks by design, if they are enough and are spread like the others'. */
    if (shape->uplinks < usual_uplinks && (is_thin || is_lopsided || shape->spines < usual_spines))
        fault_add(out, &uneven, shape->any_uplink, ratio,
                  "The leaf has fewer uplinks than most (%d against %d), so some of its routes share a cable.",
                  shape->uplinks, usual_uplinks);
    else if (is_lopsided || shape->spines < usual_spines)
        fault_add(out, &uneven, shape->any_uplink, ratio,
                  "The leaf's uplinks are uneven: %d to %d for each of %d spines, where most leaves reach %d.",
                  shape->fewest, shape->most, shape->spines, usual_spines);
    else if (is_thin)
        fault_add(out, &oversubscribed, shape->any_uplink, ratio,
                  "The leaf is oversubscribed: its hosts can send more than its uplinks carry, so bursts queue there.");
}

void check_leaves(const check_input *input, fault_list *out)
{
    const topology *fabric = input->fabric;
    size_t uplink_votes[PORT_NUMBER_MAX + 1] = {0}, spine_votes[PORT_NUMBER_MAX + 1] = {0};
    for (size_t i = 0; i < fabric->node_count; i++) {
        leaf_shape shape = measure(input, fabric->nodes[i]);
        uplink_votes[shape.uplinks]++;
        spine_votes[shape.spines]++;
    }
    int usual_uplinks = usual_count(uplink_votes), usual_spines = usual_count(spine_votes);
    for (size_t i = 0; i < fabric->node_count; i++) {
        leaf_shape shape = measure(input, fabric->nodes[i]);
        if (shape.uplinks)
            judge(fabric->nodes[i], &shape, usual_uplinks, usual_spines, out);
    }
    for (size_t i = 0; i < fabric->link_count; i++) {
        const topo_port *end = fabric->links[i];
        if (node_is_host(end->node) && node_is_switch(end->peer->node) && !end->peer->node->is_leaf)
            fault_add(out, &stray, end, NULL, "A host hangs on a spine, which makes OpenSM give up fat-tree routing.");
    }
}
