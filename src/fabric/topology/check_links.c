/* Checks of single cables: their rate, their MTU, and whether they lead anywhere. */
#include <stdlib.h>

#include "fabric/topology/checks.h"

static const fault_kind narrow = {"link_narrow", SEVERITY_ERROR, FAULT_AT_LINK,
                                  "reseat both ends, and replace the cable if it stays narrow"};
static const fault_kind slow = {"link_slow", SEVERITY_WARNING, FAULT_AT_LINK,
                                "check what the cable and the card are rated for, and LinkSpeedEnabled at both ends "
                                "(ibportstate LID PORT query)"};
static const fault_kind older = {"switch_slow", SEVERITY_INFO, FAULT_AT_LINK, "keep the order path off that switch"};
static const fault_kind loopback = {"loopback", SEVERITY_WARNING, FAULT_AT_LINK,
                                    "remove the cable, or move one end to where it was meant to go"};
static const fault_kind small_mtu = {"mtu_bottleneck", SEVERITY_WARNING, FAULT_AT_LINK,
                                     "compare MtuCap and NeighborMTU at both ends (smpquery portinfo LID PORT)"};

enum { FULL_WIDTH = 4, SPLIT_WIDTH = 2, MTU_SMALLEST = 256, MTU_SIZES = 5 };

typedef struct {
    size_t links[SPEED_COUNT];
} speed_votes;

typedef struct {
    speed_votes hosts;
    lane_speed best;
} switch_speeds;

static bool is_outer(const topo_port *end)
{
    return !end->node->is_aggregator && !end->peer->node->is_aggregator && end->node != end->peer->node;
}

/* The lesser of two readings, of which 0 is none. */
static int lesser(int a, int b)
{
    return a && b ? MIN(a, b) : MAX(a, b);
}

static link_rate actual_rate(const topo_port *end)
{
    return (link_rate){.width = lesser(end->width, end->peer->width),
                       .speed = (lane_speed)lesser((int)end->speed, (int)end->peer->speed)};
}

/* The most common, and the faster of a tie. */
static lane_speed usual_speed(const speed_votes *votes)
{
    lane_speed usual = SPEED_UNKNOWN;
    for (lane_speed speed = SPEED_SDR; speed < SPEED_COUNT; speed++)
        if (votes->links[speed] && (!usual || votes->links[speed] >= votes->links[usual]))
            usual = speed;
    return usual;
}

typedef struct {
    switch_speeds *by_node;
    speed_votes hosts, uplinks;
    size_t host_links, split_links;
} speed_survey;

static void survey_link(speed_survey *self, const topo_port *end)
{
    link_rate rate = actual_rate(end);
    switch_speeds *near = &self->by_node[end->node->index], *far = &self->by_node[end->peer->node->index];
    near->best = MAX(near->best, rate.speed);
    far->best = MAX(far->best, rate.speed);
    if (port_joins_switches(end)) {
        self->uplinks.links[rate.speed]++;
    } else if (is_outer(end)) {
        self->hosts.links[rate.speed]++;
        far->hosts.links[rate.speed]++;
        self->host_links++;
        self->split_links += rate.width == SPLIT_WIDTH && rate.speed >= SPEED_HDR;
    }
}

/* With no plan, a cable is due the usual speed of its kind, or the fastest that both ends allow if that is more. */
static link_rate surveyed_rate(const speed_survey *self, const topo_port *end)
{
    link_rate due = {.width = FULL_WIDTH, .speed = usual_speed(&self->hosts)};
    bool is_uplink = port_joins_switches(end);
    lane_speed among_like = usual_speed(is_uplink ? &self->uplinks : &self->by_node[end->peer->node->index].hosts);
    lane_speed allowed = MIN(end->enabled_speed, end->peer->enabled_speed);
    due.speed = MAX(MAX(due.speed, among_like), allowed);
    /* Splitter cables give each host two lanes by design. */
    if (!is_uplink && 2 * self->split_links > self->host_links)
        due.width = SPLIT_WIDTH;
    return due;
}

/* If no port of a switch runs at `due`, the switch is an older model, and its cables are not at fault. */
static lane_speed speed_within_reach(const speed_survey *self, const topo_port *end, lane_speed due)
{
    for (int side = 0; side < 2; side++, end = end->peer) {
        const topo_node *node = end->node;
        if (node_is_switch(node))
            due = MIN(due, MAX(self->by_node[node->index].best, end->enabled_speed));
    }
    return due;
}

link_rate *due_rates_create(const topology *fabric, const expected_fabric *plan)
{
    link_rate *rates = calloc(fabric->port_count + 1, sizeof *rates);
    speed_survey survey = {.by_node = calloc(fabric->node_count + 1, sizeof *survey.by_node)};
    if (!rates || !survey.by_node) {
        free(rates);
        free(survey.by_node);
        return NULL;
    }
    for (size_t i = 0; i < fabric->link_count; i++)
        survey_link(&survey, fabric->links[i]);
    for (size_t i = 0; i < fabric->link_count; i++) {
        const topo_port *end = fabric->links[i];
        link_rate due = plan ? (link_rate){.width = plan->width, .speed = plan->speed} : surveyed_rate(&survey, end);
        lane_speed reachable = plan ? due.speed : speed_within_reach(&survey, end, due.speed);
        due.is_held_back = speed_gbps(reachable) < speed_gbps(due.speed);
        due.speed = reachable;
        rates[end->index] = rates[end->peer->index] = due;
    }
    free(survey.by_node);
    return rates;
}

void check_rates(const check_input *input, fault_list *out)
{
    const char *source = input->plan ? "the plan has" : "this fabric can do";
    for (size_t i = 0; i < input->fabric->link_count; i++) {
        const topo_port *end = input->fabric->links[i], *far = end->peer;
        link_rate rate = actual_rate(end), due = input->due_rates[end->index];
        if (!is_outer(end))
            continue;
        bool widths_differ = end->width && far->width && end->width != far->width;
        if (rate.width && rate.width < due.width)
            fault_add(out, &narrow, end, widths_differ ? "its ends disagree" : NULL,
                      "The link runs at %dx where it should have %d lanes, so each packet takes longer to send.",
                      rate.width, due.width);
        if (rate.speed && speed_gbps(rate.speed) < speed_gbps(due.speed))
            fault_add(out, &slow, end, NULL, "The link is slow: it runs at %s (%d Gb/s at 4x) where %s %s (%d).",
                      speed_name(rate.speed), speed_gbps(rate.speed), source, speed_name(due.speed),
                      speed_gbps(due.speed));
        else if (due.is_held_back && rate.speed == due.speed)
            fault_add(out, &older, end, NULL,
                      "The link runs at %s, below the rest of the fabric, on a switch that runs nothing faster.",
                      speed_name(rate.speed));
    }
}

void check_loopbacks(const check_input *input, fault_list *out)
{
    for (size_t i = 0; i < input->fabric->link_count; i++) {
        const topo_port *end = input->fabric->links[i];
        if (end->node == end->peer->node)
            fault_add(
                out, &loopback, end, NULL,
                "A loopback cable joins two ports of one node. It carries nothing, and may be a misplaced uplink.");
    }
}

static int link_mtu(const topo_port *end)
{
    return is_outer(end) && port_is_active(end) ? lesser(end->mtu_bytes, end->peer->mtu_bytes) : 0;
}

static int usual_mtu(const topology *fabric)
{
    int usual = 0;
    size_t most = 1;
    for (int mtu = MTU_SMALLEST; mtu < MTU_SMALLEST << MTU_SIZES; mtu *= 2) {
        size_t count = 0;
        for (size_t i = 0; i < fabric->link_count; i++)
            count += link_mtu(fabric->links[i]) == mtu;
        usual = count >= most ? mtu : usual;
        most = MAX(most, count);
    }
    return usual;
}

void check_mtu(const check_input *input, fault_list *out)
{
    int due = input->plan ? input->plan->mtu_bytes : usual_mtu(input->fabric);
    for (size_t i = 0; i < input->fabric->link_count; i++) {
        int mtu = link_mtu(input->fabric->links[i]);
        if (mtu && mtu < due)
            fault_add(out, &small_mtu, input->fabric->links[i], NULL,
                      "The link's MTU is %d where %s %d. It limits every path through it, and shuts out "
                      "multicast groups that need more.",
                      mtu, input->plan ? "the plan needs" : "most have", due);
    }
}
