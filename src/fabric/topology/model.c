#include "fabric/topology/model.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/error.h"

static int no_memory(void)
{
    return error_set(-ENOMEM, "not enough memory for the fabric");
}

int topology_node(topology *self, uint64_t key, node_kind kind, topo_node **out)
{
    if ((*out = hash_map_get(&self->nodes_by_key, HASH_NUMBER(key))))
        return 0;
    if (self->node_count == TOPOLOGY_NODES_MAX)
        return error_set(-E2BIG, "more than %d nodes, which no subnet can have", TOPOLOGY_NODES_MAX);
    TRY(array_reserve(&self->nodes, &self->node_capacity, self->node_count + 1, sizeof(topo_node *)));
    topo_node *node = *out = malloc(sizeof *node);
    if (!node)
        return no_memory();
    *node = (topo_node){.index = self->node_count, .kind = kind, .guid = key};
    self->nodes[self->node_count++] = node;
    return hash_map_put(&self->nodes_by_key, HASH_NUMBER(key), node);
}

static int add_port(topology *self, topo_node *node, int number, topo_port **out)
{
    if (self->port_count == TOPOLOGY_PORTS_MAX)
        return error_set(-E2BIG, "more than %d ports", TOPOLOGY_PORTS_MAX);
    TRY(array_reserve(&self->ports, &self->port_capacity, self->port_count + 1, sizeof(topo_port *)));
    topo_port *port = *out = malloc(sizeof *port);
    if (!port)
        return no_memory();
    *port = (topo_port){.node = node, .index = self->port_count, .number = number};
    self->ports[self->port_count++] = port;
    return 0;
}

int topology_port(topology *self, topo_node *node, int number, topo_port **out)
{
    if (number < 0 || number > PORT_NUMBER_MAX)
        return error_set(-EINVAL, "there is no port %d: the last is %d", number, PORT_NUMBER_MAX);
    if ((*out = node_port(node, number)))
        return 0;
    size_t known = node->port_slots;
    TRY(array_reserve(&node->ports, &node->port_slots, (size_t)number + 1, sizeof(topo_port *)));
    while (known < node->port_slots)
        node->ports[known++] = NULL;
    TRY(add_port(self, node, number, out));
    node->ports[number] = *out;
    return 0;
}

static bool leads_to(const topo_port *port, const topo_port *far)
{
    return port->peer && port->peer->node == far->node && port->peer->number == far->number;
}

static int make_free_end(topology *self, topo_port **end)
{
    topo_port *taken = *end;
    if (!taken->peer)
        return 0;
    TRY(add_port(self, taken->node, taken->number, end));
    (*end)->twin = taken->twin;
    taken->twin = *end;
    return 0;
}

int topology_link(topology *self, topo_port **near, topo_port **far)
{
    if (*near == *far)
        return error_set(-EINVAL, "a cable cannot have both ends in port %d", (*near)->number);
    /* Walking both chains of twins in step ends with the shorter, so many copies of one GUID stay cheap. */
    for (topo_port *a = *near, *b = *far;; a = a->twin, b = b->twin) {
        topo_port *known = leads_to(a, *far) ? a : leads_to(b, *near) ? b->peer : NULL;
        if (known) {
            *near = known;
            *far = known->peer;
            return 0;
        }
        if (!a->twin || !b->twin)
            break;
    }
    TRY(array_reserve(&self->links, &self->link_capacity, self->link_count + 1, sizeof(topo_port *)));
    TRY(make_free_end(self, near));
    TRY(make_free_end(self, far));
    (*near)->peer = *far;
    (*far)->peer = *near;
    self->links[self->link_count++] = *near;
    return 0;
}

static int find_shared_names(topology *self)
{
    hash_map names = {0};
    int result = 0;
    for (size_t i = 0; i < self->node_count && result == 0; i++) {
        topo_node *node = self->nodes[i];
        hash_key key = hash_text(node->description);
        topo_node *first = hash_map_get(&names, key);
        if (first)
            first->shares_its_name = node->shares_its_name = true;
        else
            result = hash_map_put(&names, key, node);
        node->is_aggregator = !node_is_switch(node) && strstr(node->description, "Aggregation Node");
    }
    hash_map_free(&names);
    return result;
}

/* A switch with hosts is a leaf, unless several neighbours have more hosts: then it is a spine with a stray host. */
static bool is_leaf(const topo_node *node)
{
    const topo_node *first_fuller = NULL;
    bool has_several_fuller = false;
    int balance = 0;
    for (size_t i = 1; i < node->port_slots; i++) {
        if (!node->ports[i] || !port_joins_switches(node->ports[i]))
            continue;
        const topo_node *other = node->ports[i]->peer->node;
        bool is_fuller = other->host_links > node->host_links;
        balance += is_fuller ? 1 : -1;
        if (is_fuller && !first_fuller)
            first_fuller = other;
        has_several_fuller |= is_fuller && other != first_fuller;
    }
    return node->host_links > 0 && !(has_several_fuller && balance > 0);
}

int topology_finish(topology *self)
{
    TRY(find_shared_names(self));
    for (size_t i = 0; i < self->link_count; i++) {
        topo_port *end = self->links[i];
        if (node_is_switch(end->node) && node_is_host(end->peer->node))
            end = end->peer;
        end->peer->node->host_links += node_is_host(end->node) && node_is_switch(end->peer->node);
        self->links[i] = end;
    }
    for (size_t i = 0; i < self->node_count; i++)
        self->nodes[i]->is_leaf = is_leaf(self->nodes[i]);
    for (size_t i = 0; i < self->link_count; i++)
        if (port_joins_switches(self->links[i]) && self->links[i]->peer->node->is_leaf)
            self->links[i] = self->links[i]->peer;
    for (size_t i = 0; i < self->port_count; i++) {
        const topo_port *port = self->ports[i];
        if (port->guid && port_is_endpoint(port) && !hash_map_get(&self->ports_by_guid, HASH_NUMBER(port->guid)))
            TRY(hash_map_put(&self->ports_by_guid, HASH_NUMBER(port->guid), port));
    }
    return 0;
}

void topology_free(topology *self)
{
    for (size_t i = 0; i < self->port_count; i++) {
        free(self->ports[i]->tables);
        free(self->ports[i]);
    }
    for (size_t i = 0; i < self->node_count; i++) {
        free(self->nodes[i]->ports);
        free(self->nodes[i]->forwarding);
        free(self->nodes[i]);
    }
    free(self->ports);
    free(self->nodes);
    free(self->links);
    hash_map_free(&self->nodes_by_key);
    hash_map_free(&self->ports_by_guid);
    *self = (topology){0};
}

size_t topology_count(const topology *self, node_kind kind)
{
    size_t count = 0;
    for (size_t i = 0; i < self->node_count; i++)
        count += self->nodes[i]->kind == kind && self->nodes[i]->is_declared;
    return count;
}

const topo_port *topology_master(const topology *self)
{
    for (size_t i = 0; i < self->port_count; i++)
        if (self->ports[i]->manager == MANAGER_MASTER)
            return self->ports[i];
    return NULL;
}

void node_describe(topo_node *self, const char *text, size_t length)
{
    for (; length && *text == ' '; length--)
        text++;
    while (length && text[length - 1] == ' ')
        length--;
    length = MIN(length, sizeof self->description - 1);
    memcpy(self->description, text, length);
    self->description[length] = 0;
}

topo_port *node_port(const topo_node *self, int number)
{
    return (size_t)number < self->port_slots ? self->ports[number] : NULL;
}

const char *node_name(const topo_node *self, char out[PORT_NAME_BYTES])
{
    if (self->description[0] && !self->shares_its_name)
        snprintf(out, PORT_NAME_BYTES, "%s", self->description);
    else
        snprintf(out, PORT_NAME_BYTES, "%s%s0x%016" PRIx64, self->description, self->description[0] ? " " : "",
                 self->guid);
    return out;
}

const char *port_name(const topo_port *self, char out[PORT_NAME_BYTES])
{
    size_t length = strlen(node_name(self->node, out));
    if (self->number)
        snprintf(out + length, PORT_NAME_BYTES - length, "[%d]", self->number);
    return out;
}

bool port_is_active(const topo_port *self)
{
    return self->state == STATE_ACTIVE && (self->number == 0 || (self->peer && self->peer->state == STATE_ACTIVE));
}

const topo_port *port_endpoint(const topo_port *self)
{
    return node_is_switch(self->node) ? node_port(self->node, 0) : self;
}

static unsigned pkey_order(uint16_t key)
{
    return (key & PKEY_DEFAULT) * 2U + (key >> 15);
}

void pkey_set_add(pkey_set *self, uint16_t key)
{
    if (!(key & PKEY_DEFAULT) || self->count == PKEYS_MAX || pkey_set_has(self, key))
        return;
    int at = self->count++;
    for (; at > 0 && pkey_order(self->keys[at - 1]) > pkey_order(key); at--)
        self->keys[at] = self->keys[at - 1];
    self->keys[at] = key;
}

bool pkey_set_has(const pkey_set *self, uint16_t key)
{
    for (int i = 0; i < self->count; i++)
        if (self->keys[i] == key)
            return true;
    return false;
}

void arbitration_add(arbitration_table *self, int vl, int weight)
{
    if (!weight || self->count == ARBITRATION_ENTRIES_MAX)
        return;
    self->entries[self->count].vl = (uint8_t)vl;
    self->entries[self->count++].weight = (uint8_t)weight;
}
