/* Compares the cables with the plan's. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "fabric/topology/checks.h"

static const fault_kind swapped = {"cable_swapped", SEVERITY_ERROR, FAULT_AT_LINK, "exchange the two plugs"};
static const fault_kind wrong = {"cable_wrong", SEVERITY_ERROR, FAULT_AT_LINK,
                                 "move the cable; after replacing a card, plan again with its GUID"};
static const fault_kind missing = {"cable_missing", SEVERITY_ERROR, FAULT_AT_LINK,
                                   "check the cable, and the power at both ends"};
static const fault_kind unplanned = {"cable_unplanned", SEVERITY_WARNING, FAULT_AT_LINK,
                                     "remove the cable, or add its host to the node list and plan again"};

typedef struct {
    const topology *fabric;
    const expected_fabric *plan;
    const topo_node **found;         /* by planned switch */
    bool *is_taken;                  /* by node */
    const expected_cable **cable_of; /* by port: the planned cable that starts there */
    bool *is_explained;              /* by port */
} cabling;

static const topo_node **found_slot(const cabling *self, const expected_switch *planned)
{
    return &self->found[planned - self->plan->switches];
}

static bool claim(cabling *self, const expected_switch *planned, const topo_node *node)
{
    if (!node || !node_is_switch(node) || self->is_taken[node->index] || *found_slot(self, planned))
        return false;
    *found_slot(self, planned) = node;
    return self->is_taken[node->index] = true;
}

static const topo_port *switch_port(const cabling *self, const expected_switch *planned, int number)
{
    const topo_node *node = *found_slot(self, planned);
    return node ? node_port(node, number) : NULL;
}

static const topo_port *start_of(const cabling *self, const expected_cable *cable)
{
    return cable->host ? hash_map_get(&self->fabric->ports_by_guid, HASH_NUMBER(cable->guid))
                       : switch_port(self, cable->from, cable->from_port);
}

/* A managed switch calls itself "MF0;leaf1:MQM8700/U1". */
static const expected_switch *planned_by_name(const cabling *self, const topo_node *node)
{
    char name[DESCRIPTION_BYTES];
    const char *semicolon = strchr(node->description, ';');
    snprintf(name, sizeof name, "%s", semicolon ? semicolon + 1 : node->description);
    if (semicolon)
        name[strcspn(name, ":")] = 0;
    return node->shares_its_name ? NULL : hash_map_get(&self->plan->switches_by_name, hash_text(name));
}

/* The unclaimed switch that the cable says is `planned`, going by its other end. */
static const topo_node *witness(const cabling *self, const expected_cable *cable, const expected_switch *planned)
{
    const topo_port *other = cable->to == planned     ? start_of(self, cable)
                             : cable->from == planned ? switch_port(self, cable->to, cable->to_port)
                                                      : NULL;
    const topo_node *node = other && other->peer ? other->peer->node : NULL;
    return node && node_is_switch(node) && !self->is_taken[node->index] ? node : NULL;
}

/* A switch with no known GUID or name is the one to which most of its cables lead (Boyer and Moore's vote). */
static bool claim_by_vote(cabling *self, const expected_switch *planned)
{
    const topo_node *leader = NULL;
    int lead = 0;
    for (size_t i = 0; i < self->plan->cable_count; i++) {
        const topo_node *node = witness(self, &self->plan->cables[i], planned);
        if (!node)
            continue;
        leader = lead ? leader : node;
        lead += node == leader ? 1 : -1;
    }
    return claim(self, planned, leader);
}

static void match_switches(cabling *self)
{
    const expected_switch *first = self->plan->switches, *end = first + self->plan->switch_count;
    for (const expected_switch *planned = first; planned < end; planned++) {
        const topo_port *inner = hash_map_get(&self->fabric->ports_by_guid, HASH_NUMBER(planned->guid));
        claim(self, planned, inner ? inner->node : NULL);
    }
    for (size_t i = 0; i < self->fabric->node_count; i++) {
        const expected_switch *planned = planned_by_name(self, self->fabric->nodes[i]);
        if (planned)
            claim(self, planned, self->fabric->nodes[i]);
    }
    /* Hosts place the leaves, leaves place the spines, and spines place a leaf that has no host yet. */
    for (bool has_grown = true; has_grown;) {
        has_grown = false;
        for (const expected_switch *planned = first; planned < end; planned++)
            has_grown |= !*found_slot(self, planned) && claim_by_vote(self, planned);
    }
}

static void explain(cabling *self, const topo_port *end)
{
    self->is_explained[end->index] = self->is_explained[end->peer->index] = true;
}

static void report_astray(cabling *self, const expected_cable *cable, const topo_port *start, fault_list *out)
{
    const topo_port *goal = switch_port(self, cable->to, cable->to_port);
    const expected_cable *other = goal && goal->peer ? self->cable_of[goal->peer->index] : NULL;
    if (other && other != cable && switch_port(self, other->to, other->to_port) == start->peer) {
        const expected_cable *a = MIN(cable, other), *b = MAX(cable, other);
        fault_add(out, &swapped, start, NULL, "The cables in %s[%d] and %s[%d] are swapped.", a->to->name, a->to_port,
                  b->to->name, b->to_port);
    } else {
        fault_add(out, &wrong, start, NULL, "The cable is in the wrong port: the plan has it in %s[%d].",
                  cable->to->name, cable->to_port);
    }
}

static void report_absent(cabling *self, const expected_cable *cable, const topo_port *start, fault_list *out)
{
    const topo_port *goal = switch_port(self, cable->to, cable->to_port);
    char name[2 * PORT_NAME_BYTES];
    if (cable->host)
        snprintf(name, sizeof name, "%s - %s[%d]", cable->host->name, cable->to->name, cable->to_port);
    else
        snprintf(name, sizeof name, "%s[%d] - %s[%d]", cable->from->name, cable->from_port, cable->to->name,
                 cable->to_port);
    const expected_switch *lost = !*found_slot(self, cable->to)                    ? cable->to
                                  : cable->from && !*found_slot(self, cable->from) ? cable->from
                                                                                   : NULL;
    const topo_port *known = goal ? goal : start;
    if (lost) {
        fault_add_named(out, &missing, known, name, "The switch %s is missing, and with it its cables.", lost->name);
    } else if (goal && goal->peer && cable->host && node_is_host(goal->peer->node) &&
               !self->cable_of[goal->peer->index]) {
        explain(self, goal);
        fault_add(out, &wrong, goal->peer, NULL,
                  "The plan has %s here, with port GUID 0x%016" PRIx64 ", but this port's is 0x%016" PRIx64 ".",
                  cable->host->name, cable->guid, goal->peer->guid);
    } else if (!goal || goal->peer ||
               goal->state < STATE_INIT) { /* a far end that is only silent has its own finding */
        bool is_disabled = (goal && goal->is_disabled) || (start && start->is_disabled);
        fault_add_named(out, &missing, known, name, "%s",
                        is_disabled ? "A planned link is missing, because its port is disabled."
                                    : "A planned link is missing: the cable is absent or bad, or its far end is off.");
    }
}

static void compare(cabling *self, fault_list *out)
{
    const expected_cable *first = self->plan->cables, *end = first + self->plan->cable_count;
    for (const expected_cable *cable = first; cable < end; cable++) {
        const topo_port *start = start_of(self, cable);
        if (start)
            self->cable_of[start->index] = cable;
    }
    for (const expected_cable *cable = first; cable < end; cable++) {
        const topo_port *start = start_of(self, cable);
        if (!start || !start->peer) {
            report_absent(self, cable, start, out);
            continue;
        }
        explain(self, start);
        if (start->peer != switch_port(self, cable->to, cable->to_port) && !start->twin)
            report_astray(self, cable, start, out);
    }
    for (size_t i = 0; i < self->fabric->link_count; i++) {
        const topo_port *link = self->fabric->links[i];
        bool is_inner = link->node == link->peer->node || link->node->is_aggregator || link->peer->node->is_aggregator;
        bool is_twin = node_port(link->node, link->number) != link;
        if (!self->is_explained[link->index] && !is_inner && !is_twin)
            fault_add(out, &unplanned, link, NULL, "The plan has no such cable.");
    }
}

void check_cables(const check_input *input, fault_list *out)
{
    cabling self = {
        .fabric = input->fabric,
        .plan = input->plan,
        .found = calloc(input->plan->switch_count, sizeof(topo_node *)),
        .is_taken = calloc(input->fabric->node_count, sizeof(bool)),
        .cable_of = calloc(input->fabric->port_count, sizeof(expected_cable *)),
        .is_explained = calloc(input->fabric->port_count, sizeof(bool)),
    };
    if (self.found && self.is_taken && self.cable_of && self.is_explained) {
        match_switches(&self);
        compare(&self, out);
    } else {
        out->is_out_of_memory = true;
    }
    free(self.found);
    free(self.is_taken);
    free(self.cable_of);
    free(self.is_explained);
}
