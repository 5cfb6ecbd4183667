#include "fabric/capture/flows.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/error.h"

typedef struct {
    uint8_t carrier, from[ADDRESS_SIZE], to[ADDRESS_SIZE];
} route_key;

static route_key route_key_of(carrier over, const uint8_t *from, const uint8_t *to)
{
    route_key key = {.carrier = (uint8_t)over};
    memcpy(key.from, from, ADDRESS_SIZE);
    memcpy(key.to, to, ADDRESS_SIZE);
    return key;
}

static route *route_find(const flow_table *self, carrier over, const uint8_t *from, const uint8_t *to)
{
    route_key key = route_key_of(over, from, to);
    return hash_map_get(&self->routes, HASH_OBJECT(key));
}

static int route_get(flow_table *self, carrier over, const uint8_t *from, const uint8_t *to, route **out)
{
    if ((*out = route_find(self, over, from, to)))
        return 0;
    route *added = malloc(sizeof *added);
    if (!added)
        return error_set(-ENOMEM, "not enough memory for the flows");
    *added = (route){.older = self->newest_route, .index = (uint32_t)self->routes.count, .carrier = over};
    memcpy(added->source, from, ADDRESS_SIZE);
    memcpy(added->destination, to, ADDRESS_SIZE);
    *out = self->newest_route = added;
    route_key key = route_key_of(over, from, to);
    TRY(hash_map_put(&self->routes, HASH_OBJECT(key), added));
    if ((added->back = route_find(self, over, to, from)))
        added->back->back = added;
    return 0;
}

static uint64_t flow_key(const route *on, uint32_t id)
{
    return (uint64_t)on->index << 32 | id;
}

static flow *find_on(const flow_table *self, const route *on, uint32_t id)
{
    return on ? hash_map_get(&self->by_id, HASH_NUMBER(flow_key(on, id))) : NULL;
}

flow *flows_find(const flow_table *self, const frame *seen, uint32_t id)
{
    return find_on(self, route_find(self, seen->carrier, seen->source, seen->destination), id);
}

flow *flows_find_back(const flow_table *self, const flow *forth, uint32_t id)
{
    return find_on(self, forth->route->back, id);
}

static void withdraw(flow *self)
{
    if (!self->unpaired_link)
        return;
    *self->unpaired_link = self->next_unpaired;
    if (self->next_unpaired)
        self->next_unpaired->unpaired_link = self->unpaired_link;
    self->unpaired_link = NULL;
}

int flows_start(flow_table *self, const frame *seen, bool backwards, uint32_t id, flow **out)
{
    if (self->count == FLOWS_MAX)
        return error_set(-E2BIG, "more than %d flows; pick some with 'tcpdump -r FILE -w PART host ADDRESS'",
                         FLOWS_MAX);
    route *on;
    TRY(route_get(self, seen->carrier, backwards ? seen->destination : seen->source,
                  backwards ? seen->source : seen->destination, &on));
    TRY(array_reserve(&self->items, &self->capacity, self->count + 1, sizeof(flow *)));
    flow *added = malloc(sizeof *added), *replaced = find_on(self, on, id);
    if (!added)
        return error_set(-ENOMEM, "not enough memory for the flows");
    if (replaced)
        withdraw(replaced);
    *added = (flow){.route = on, .id = id, .carrier = seen->carrier, .vlan = -1};
    *out = self->items[self->count++] = added;
    return hash_map_put(&self->by_id, HASH_NUMBER(flow_key(on, id)), added);
}

void flows_free(flow_table *self)
{
    for (size_t i = 0; i < self->count; i++) {
        free(self->items[i]->requests);
        free(self->items[i]);
    }
    for (route *each = self->newest_route, *older; each; each = older) {
        older = each->older;
        free(each);
    }
    free(self->items);
    hash_map_free(&self->routes);
    hash_map_free(&self->by_id);
    *self = (flow_table){0};
}

void flow_offer(flow *self)
{
    withdraw(self);
    self->unpaired_link = &self->route->unpaired;
    if ((self->next_unpaired = self->route->unpaired))
        self->next_unpaired->unpaired_link = &self->next_unpaired;
    self->route->unpaired = self;
}

void flow_pair(flow *self, flow *other)
{
    withdraw(self);
    withdraw(other);
    self->peer = other;
    other->peer = self;
}

const complaints *flow_complaints(const flow *self)
{
    return self->peer ? &self->peer->carried : &self->carried;
}

void route_address_text(const route *self, const uint8_t *address, char out[ADDRESS_TEXT_SIZE])
{
    static const uint8_t ipv4_prefix[12] = {[10] = 0xff, 0xff};
    if (self->carrier == CARRIER_INFINIBAND)
        snprintf(out, ADDRESS_TEXT_SIZE, "LID %u", load_be16(address));
    else if (!memcmp(address, ipv4_prefix, sizeof ipv4_prefix))
        inet_ntop(AF_INET, address + sizeof ipv4_prefix, out, ADDRESS_TEXT_SIZE);
    else
        inet_ntop(AF_INET6, address, out, ADDRESS_TEXT_SIZE);
}

void flow_name(const flow *self, char out[FLOW_NAME_SIZE])
{
    char from[ADDRESS_TEXT_SIZE], to[ADDRESS_TEXT_SIZE];
    route_address_text(self->route, self->route->source, from);
    route_address_text(self->route, self->route->destination, to);
    size_t used = (size_t)snprintf(out, FLOW_NAME_SIZE, "%s > %s", from, to);
    if (self->carrier <= CARRIER_ROCE_V2)
        snprintf(out + used, FLOW_NAME_SIZE - used, " QP 0x%06x", self->id);
    else if (self->carrier == CARRIER_UDP)
        snprintf(out + used, FLOW_NAME_SIZE - used, " port %u", self->id);
    else
        snprintf(out + used, FLOW_NAME_SIZE - used, " ports %u > %u", self->id >> 16, self->id & 0xffff);
}

const char *carrier_name(carrier which)
{
    static const char *const names[] = {"infiniband", "roce_v1", "roce_v2", "iwarp", "tcp", "udp"};
    return names[which];
}
