/* The roles and link rates that a plan knows, and questions about its hosts. */
#include "fabric/plan/plan.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"

static const struct {
    const char *name;
    leaf_zone zone;
} roles[HOST_ROLE_COUNT] = {
    [HOST_CORE] = {"core", ZONE_TRADING},       [HOST_FRONT] = {"front", ZONE_TRADING},
    [HOST_GATEWAY] = {"gateway", ZONE_TRADING}, [HOST_STRATEGY] = {"strategy", ZONE_TRADING},
    [HOST_MARKET] = {"market", ZONE_MARKET},    [HOST_MANAGEMENT] = {"management", ZONE_ANY},
    [HOST_STORAGE] = {"storage", ZONE_ANY},
};

static const plan_rate rates[] = {
    {"QDR", "QDR", 40, 32, 7},     {"FDR", "FDR", 56, 54, 12},    {"EDR", "EDR", 100, 100, 16},
    {"HDR", "HDR", 200, 200, 17},  {"NDR", "HDR", 400, 400, 21},  {"25GbE", NULL, 25, 25, 0},
    {"40GbE", NULL, 40, 40, 0},    {"50GbE", NULL, 50, 50, 0},    {"100GbE", NULL, 100, 100, 0},
    {"200GbE", NULL, 200, 200, 0}, {"400GbE", NULL, 400, 400, 0},
};

const char *host_role_name(host_role role)
{
    return roles[role].name;
}

leaf_zone host_role_zone(host_role role)
{
    return roles[role].zone;
}

static bool rate_is_called(const plan_rate *rate, const char *text)
{
    static const char *const units[] = {"", "G", "Gb", "Gb/s", "Gbps"};
    char *unit;
    if (strtol(text, &unit, 10) == rate->gbps)
        for (size_t i = 0; i < COUNT_OF(units); i++)
            if (strcasecmp(unit, units[i]) == 0)
                return true;
    return strcasecmp(text, rate->name) == 0;
}

int plan_rate_find(const char *text, bool is_roce, const plan_rate **out)
{
    char known[128] = "";
    for (const plan_rate *rate = rates; rate < rates + COUNT_OF(rates); rate++) {
        if (is_roce != !rate->simulated)
            continue;
        *out = rate;
        if (rate_is_called(rate, text))
            return 0;
        snprintf(known + strlen(known), sizeof known - strlen(known), "%s%s (%d)", *known ? ", " : "", rate->name,
                 rate->gbps);
    }
    return error_set(-EINVAL, "'%s' is not one of %s", text, known);
}

int fabric_plan_host_ports(const fabric_plan *self)
{
    int ports = 0;
    for (int i = 0; i < self->host_count; i++)
        ports += self->hosts[i].port_count;
    return ports;
}

bool plan_hosts_are_replicas(const plan_host *a, const plan_host *b)
{
    return a->role == HOST_CORE && b->role == HOST_CORE && a->partition[0] &&
           strcasecmp(a->partition, b->partition) == 0;
}

int fabric_plan_cable_count(const fabric_plan *self)
{
    return fabric_plan_host_ports(self) + self->leaf_count * fabric_plan_uplinks(self);
}

void fabric_plan_free(fabric_plan *self)
{
    fabric_plan_forget_last(self);
    free(self->hosts);
    self->hosts = NULL;
}
