/*
 * Lays out the two-level fat tree with the fewest switches. Every leaf has the same bundle of cables to every spine,
 * which is the shape that ftree routes evenly, and at least as many uplinks as host ports. A tree that grows from
 * the last plan keeps its cables, so it can only gain leaves, spines and thicker bundles.
 */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "fabric/plan/wiring.h"

typedef struct {
    int ports[ZONE_COUNT];
    int needed[ZONE_COUNT]; /* leaves, so that a host's two ports are apart */
    int wanted[ZONE_COUNT]; /* leaves, so that replicas are apart too */
} demand;

typedef struct {
    int leaves[ZONE_ANY];
    int spines, bundle;
} shape;

/* `order` has the hosts by role and partition, so that each group of like hosts is a run in it. */
typedef struct {
    fabric_plan *plan;
    plan_host **order;
    demand demand;
    leaf_zone claims[PLAN_SWITCH_PORTS_MAX]; /* of each leaf, by the hosts that stay on it; ZONE_ANY if none */
    int claimed[ZONE_COUNT];
} planner;

static int divide_up(int count, int parts)
{
    return parts ? (count + parts - 1) / parts : 0;
}

static int compare_groups(const plan_host *a, const plan_host *b)
{
    return a->role != b->role ? (int)a->role - (int)b->role : strcasecmp(a->partition, b->partition);
}

static int compare_hosts(const void *left, const void *right)
{
    const plan_host *a = *(plan_host *const *)left, *b = *(plan_host *const *)right;
    int order = compare_groups(a, b);
    return order ? order : (a > b) - (a < b);
}

static bool starts_group(const planner *self, int at)
{
    return at == 0 || compare_groups(self->order[at - 1], self->order[at]) != 0;
}

static void claim_leaves(planner *self)
{
    for (int leaf = 0; leaf < PLAN_SWITCH_PORTS_MAX; leaf++)
        self->claims[leaf] = ZONE_ANY;
    for (const plan_host *host = self->plan->hosts; host < self->plan->hosts + self->plan->host_count; host++)
        for (int port = 0; port < host->port_count; port++)
            if (host->is_kept[port])
                self->claims[host->leaves[port]] = MIN(self->claims[host->leaves[port]], host_role_zone(host->role));
    for (int leaf = 0; leaf < PLAN_SWITCH_PORTS_MAX; leaf++)
        self->claimed[self->claims[leaf]]++;
}

/* Only hosts with a cable to lay can ask for more leaves. */
static void measure_demand(planner *self)
{
    demand *total = &self->demand;
    bool group_grows = false;
    for (int i = 0, run = 0; i < self->plan->host_count; i++) {
        const plan_host *host = self->order[i];
        leaf_zone zone = host_role_zone(host->role);
        run = starts_group(self, i) ? 1 : run + 1;
        group_grows = (group_grows && run > 1) || !host->is_kept[0];
        /* Cores with no partition named may still be replicas, and a partition's other hosts may have a standby. */
        bool is_core = host->role == HOST_CORE, is_named = host->partition[0];
        int apart = is_core && is_named ? run : MIN(run, is_core || is_named ? 2 : 1);
        for (int port = 0; port < host->port_count; port++) {
            total->ports[host->is_kept[port] && zone != ZONE_ANY ? self->claims[host->leaves[port]] : zone]++;
            if (!host->is_kept[port])
                total->needed[zone] = MAX(total->needed[zone], host->port_count);
        }
        total->wanted[zone] = MAX(total->wanted[zone], MAX(group_grows ? apart : 0, total->needed[zone]));
    }
}

/* How many first and second ports of the present group each leaf has. First ports carry the traffic. */
typedef struct {
    int ports[PLAN_SWITCH_PORTS_MAX][2];
} crowding;

/* A replica's first port keeps away from its fellows'. Otherwise the emptiest leaf wins, and the group breaks ties. */
static int pick_leaf(const fabric_plan *plan, const plan_host *host, int port, const crowding *group, int barred)
{
    leaf_zone zone = host_role_zone(host->role);
    int64_t least = INT64_MAX;
    int best = 0;
    for (int i = 0; i < plan->leaf_count; i++) {
        int64_t cost = port == 0 && host->partition[0] ? group->ports[i][0] : 0;
        cost = cost * PLAN_HOSTS_MAX + plan->switches[i].host_ports;
        cost = (cost * PLAN_HOSTS_MAX + group->ports[i][0]) * PLAN_HOSTS_MAX + group->ports[i][1];
        if (cost < least && i != barred && (zone == ZONE_ANY || zone == plan->switches[i].zone)) {
            least = cost;
            best = i;
        }
    }
    return best;
}

/* The leaf to avoid, or -1. It parts a host's two ports, and the first two storage or management hosts. */
static int barred_leaf(const planner *self, int at, int port)
{
    const plan_host *host = self->order[at];
    if (port > 0 || host->is_kept[1])
        return host->leaves[!port];
    bool is_second = !starts_group(self, at) && starts_group(self, at - 1);
    return is_second && host_role_zone(host->role) == ZONE_ANY ? self->order[at - 1]->leaves[0] : -1;
}

/* Empties the leaves of all but the cables that stay. */
static void reset_leaves(planner *self, const shape *tree)
{
    fabric_plan *plan = self->plan;
    plan->leaf_count = tree->leaves[ZONE_TRADING] + tree->leaves[ZONE_MARKET];
    memset(plan->switches, 0, sizeof plan->switches);
    for (int i = 0, trading = self->claimed[ZONE_TRADING]; i < plan->leaf_count; i++)
        plan->switches[i].zone = self->claims[i] != ZONE_ANY              ? self->claims[i]
                                 : trading++ < tree->leaves[ZONE_TRADING] ? ZONE_TRADING
                                                                          : ZONE_MARKET;
    for (const plan_host *host = plan->hosts; host < plan->hosts + plan->host_count; host++)
        for (int port = 0; port < host->port_count; port++)
            if (host->is_kept[port])
                plan->switches[host->leaves[port]].host_ports++;
}

/* Of the group that starts at `at`, by the cables that stay. */
static void start_crowding(const planner *self, int at, crowding *group)
{
    *group = (crowding){0};
    do
        for (int port = 0; port < self->order[at]->port_count; port++)
            if (self->order[at]->is_kept[port])
                group->ports[self->order[at]->leaves[port]][port]++;
    while (++at < self->plan->host_count && !starts_group(self, at));
}

/* Returns the most host ports on one leaf. */
static int place_hosts(planner *self, const shape *tree)
{
    fabric_plan *plan = self->plan;
    crowding group = {0};
    int most = 0;
    reset_leaves(self, tree);
    for (int i = 0; i < plan->host_count; i++) {
        plan_host *host = self->order[i];
        if (starts_group(self, i))
            start_crowding(self, i, &group);
        for (int port = 0; port < host->port_count; port++) {
            if (host->is_kept[port])
                continue;
            int leaf = pick_leaf(plan, host, port, &group, barred_leaf(self, i, port));
            host->leaves[port] = leaf;
            host->leaf_ports[port] = ++plan->switches[leaf].host_ports;
            group.ports[leaf][port]++;
        }
    }
    for (int leaf = 0; leaf < plan->leaf_count; leaf++)
        most = MAX(most, plan->switches[leaf].host_ports);
    return most;
}

static bool fit_spines(const plan_request *request, int leaves, int load, shape *tree)
{
    int usable = request->switch_ports - request->spare_ports;
    for (tree->spines = request->min_spines; tree->spines < usable; tree->spines++) {
        tree->bundle = MAX(divide_up(load, tree->spines), request->min_bundle);
        if (load + tree->spines * tree->bundle <= usable && leaves * tree->bundle <= usable)
            return true;
    }
    return false;
}

/* Shares the leaves between the zones. Returns a floor on the busiest leaf's load, or INT_MAX if they are too few. */
static int split_leaves(const demand *total, const int *least, int leaves, shape *tree)
{
    int best = INT_MAX, most_market = total->ports[ZONE_MARKET] ? leaves - least[ZONE_TRADING] : 0;
    for (int market = least[ZONE_MARKET]; market <= most_market && leaves - market >= least[ZONE_TRADING]; market++) {
        int load =
            MAX(divide_up(total->ports[ZONE_TRADING], leaves - market), divide_up(total->ports[ZONE_MARKET], market));
        if (load < best) {
            best = load;
            *tree = (shape){.leaves = {leaves - market, market}};
        }
    }
    return MAX(best,
               divide_up(total->ports[ZONE_TRADING] + total->ports[ZONE_MARKET] + total->ports[ZONE_ANY], leaves));
}

static bool find_shape(planner *self, const plan_request *request, const int *leaves_asked, shape *out)
{
    const int least[ZONE_ANY] = {MAX(leaves_asked[ZONE_TRADING], self->claimed[ZONE_TRADING]),
                                 MAX(leaves_asked[ZONE_MARKET], self->claimed[ZONE_MARKET])};
    int standing = self->plan->last ? self->plan->last->leaf_count : 0;
    int fewest = INT_MAX, usable = request->switch_ports - request->spare_ports;
    for (int leaves = MAX(2, standing); leaves <= usable && leaves + request->min_spines < fewest; leaves++) {
        shape tree = {0};
        if (split_leaves(&self->demand, least, leaves, &tree) > usable / 2)
            continue;
        if (fit_spines(request, leaves, place_hosts(self, &tree), &tree) && leaves + tree.spines < fewest) {
            fewest = leaves + tree.spines;
            *out = tree;
        }
    }
    return fewest != INT_MAX;
}

/* Gives up keeping replicas apart one leaf at a time, and only if nothing fits otherwise. */
static bool choose_shape(planner *self, const plan_request *request, shape *out)
{
    const demand *total = &self->demand;
    if (request->is_one_switch)
        return fabric_plan_host_ports(self->plan) <= request->switch_ports - request->spare_ports;
    if (!find_shape(self, request, total->needed, out))
        return false;
    for (int cap = MIN(MAX(total->wanted[ZONE_TRADING], total->wanted[ZONE_MARKET]), request->switch_ports); cap > 1;
         cap--) {
        int least[ZONE_ANY] = {MIN(total->wanted[ZONE_TRADING], cap), MIN(total->wanted[ZONE_MARKET], cap)};
        if (find_shape(self, request, least, out))
            break;
    }
    return true;
}

/* Moves one field of the request towards `limit`, and adds the first value that fits to `advice`. */
static void suggest(planner *self, size_t offset, int limit, const char *option, char *advice, size_t size)
{
    plan_request request = self->plan->request;
    int *value = (int *)(void *)((char *)&request + offset);
    shape tree;
    while (*value != limit) {
        *value += *value < limit ? 1 : -1;
        if (request.is_one_switch ? choose_shape(self, &request, &tree)
                                  : find_shape(self, &request, self->demand.needed, &tree)) {
            snprintf(advice + strlen(advice), size - strlen(advice), "%s--%s %d", *advice ? ", or " : "", option,
                     *value);
            return;
        }
    }
}

static int most_host_ports(const plan_request *request)
{
    int usable = request->switch_ports - request->spare_ports, most = 0;
    shape tree;
    for (int load = 1; load <= usable / 2; load++)
        if (fit_spines(request, usable, load, &tree))
            most = usable * load;
    return request->is_one_switch ? usable : most;
}

/* Thick bundles fill the spines. Thinner ones, to more spines, make room for leaves and leave every host where it is.
 */
static bool choose_thinner_shape(planner *self, shape *out)
{
    plan_request request = self->plan->request;
    while (--request.min_bundle > 0)
        if (choose_shape(self, &request, out))
            return true;
    return false;
}

static int refuse_growth(planner *self)
{
    char advice[128] = "";
    if (choose_thinner_shape(self, &(shape){0}))
        snprintf(advice, sizeof advice, "--move-uplinks, which moves no host");
    suggest(self, offsetof(plan_request, spare_ports), 0, "spare-ports", advice, sizeof advice);
    return error_set(
        -EINVAL,
        "%d hosts with %d ports do not fit unless cables of the last plan move. %s%s%s--fresh lays the fabric out anew",
        self->plan->host_count, fabric_plan_host_ports(self->plan), *advice ? "They would fit with " : "", advice,
        *advice ? "; " : "");
}

static int refuse(planner *self)
{
    const plan_request *request = &self->plan->request;
    char advice[128] = "";
    suggest(self, offsetof(plan_request, switch_ports), PLAN_SWITCH_PORTS_MAX, "switch-ports", advice, sizeof advice);
    suggest(self, offsetof(plan_request, spare_ports), 0, "spare-ports", advice, sizeof advice);
    suggest(self, offsetof(plan_request, min_spines), 2, "spines", advice, sizeof advice);
    return error_set(-EINVAL,
                     "%d hosts with %d ports do not fit: with %d ports a switch, %d of them spare, %s at most %d host "
                     "ports%s. %s%s",
                     self->plan->host_count, fabric_plan_host_ports(self->plan), request->switch_ports,
                     request->spare_ports, request->is_one_switch ? "one switch takes" : "two levels at 1:1 take",
                     most_host_ports(request),
                     request->is_one_switch ? "" : ", less what separate market-data leaves leave empty",
                     *advice ? "They would fit with " : "Plan fewer hosts", advice);
}

static void place_on_one_switch(planner *self)
{
    self->plan->leaf_count = 1;
    self->plan->switches[0] = (plan_switch){.zone = ZONE_ANY};
    for (int i = 0; i < self->plan->host_count; i++)
        for (int port = 0; port < self->order[i]->port_count; port++) {
            self->plan->switches[0].host_ports++;
            if (!self->order[i]->is_kept[port])
                self->order[i]->leaf_ports[port] = self->plan->switches[0].host_ports;
        }
}

/* A sweep takes processor time, so the subnet managers go as far from the order path as the list allows.
 * Of hosts that are equally good, the one that had the job keeps it. */
static int pick_manager(const fabric_plan *plan, const plan_host *master)
{
    static const int burden[HOST_ROLE_COUNT] = {
        [HOST_MANAGEMENT] = 0, [HOST_STORAGE] = 1, [HOST_MARKET] = 2,  [HOST_FRONT] = 3,
        [HOST_GATEWAY] = 4,    [HOST_CORE] = 5,    [HOST_STRATEGY] = 6};
    int best = 0, least = INT_MAX, was = plan->last ? plan->last->managers[master != NULL] : -1;
    for (int i = 0; i < plan->host_count; i++) {
        const plan_host *host = &plan->hosts[i];
        int cost = 2 * burden[host->role] + (master && master->leaves[0] == host->leaves[0]);
        cost = 2 * cost + (was < 0 || plan->last->hosts[was].number != host->number);
        if (host != master && cost < least) {
            least = cost;
            best = i;
        }
    }
    return best;
}

static int lay_out(planner *self)
{
    fabric_plan *plan = self->plan;
    shape tree = {0};
    TRY(wiring_inherit(plan));
    claim_leaves(self);
    measure_demand(self);
    if (!choose_shape(self, &plan->request, &tree) &&
        !(plan->request.may_move_uplinks && choose_thinner_shape(self, &tree)))
        return plan->last ? refuse_growth(self) : refuse(self);
    if (plan->request.is_one_switch)
        place_on_one_switch(self);
    else
        place_hosts(self, &tree);
    plan->spine_count = tree.spines;
    plan->bundle = tree.bundle;
    wiring_finish(plan);
    plan->managers[0] = pick_manager(plan, NULL);
    plan->managers[1] = pick_manager(plan, &plan->hosts[plan->managers[0]]);
    return 0;
}

int fabric_plan_lay_out(fabric_plan *self)
{
    planner work = {.plan = self, .order = calloc((size_t)self->host_count, sizeof(plan_host *))};
    if (!work.order)
        return error_set(-ENOMEM, "no memory for the layout");
    for (int i = 0; i < self->host_count; i++)
        work.order[i] = &self->hosts[i];
    qsort(work.order, (size_t)self->host_count, sizeof(plan_host *), compare_hosts);
    int result = lay_out(&work);
    free(work.order);
    return result;
}
