/* Draws a checked fabric: spines above leaves, each leaf's hosts in one box, and every fault in colour. */
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "fabric/graphviz.h"
#include "fabric/topology/check.h"

enum { DRAWN_SWITCHES_MAX = 256, HEALTHY_HOSTS_LISTED = 24, LEGEND_LINES_MAX = 12, BUNDLES_LABELLED = 32 };

typedef struct {
    FILE *out;
    const topology *fabric;
    const fault **at_port, **at_node; /* the worst of each */
    size_t switch_count;
} drawing;

static const char *colour(const fault *worst)
{
    return !worst ? "#8a97a5" : worst->kind->level == SEVERITY_ERROR ? "#c62828" : "#e07b00";
}

static const fault *worse(const fault *a, const fault *b)
{
    return !a || (b && b->kind->level > a->kind->level) ? b : a;
}

static const fault *link_fault(const drawing *self, const topo_port *end)
{
    return worse(self->at_port[end->index], self->at_port[end->peer->index]);
}

static void mark(drawing *self, const fault *each)
{
    const topo_port *port = each->port;
    if (!port || each->kind->level == SEVERITY_INFO)
        return;
    bool is_at_node = node_is_switch(port->node) && (each->kind->place == FAULT_AT_NODE || !port->peer);
    const fault **slot = is_at_node ? &self->at_node[port->node->index] : &self->at_port[port->index];
    *slot = worse(*slot, each);
}

static void put_label(const drawing *self, const char *text, const fault *worst)
{
    fprintf(self->out, "<font color=\"%s\">", worst ? colour(worst) : "black");
    graphviz_put_text(self->out, text);
    fprintf(self->out, "%s%s</font>", worst ? ": " : "", worst ? worst->kind->id : "");
}

static void draw_hosts(const drawing *self, const topo_node *node)
{
    int unlisted = 0;
    fprintf(self->out, "n%zu -- h%zu [weight=20];\nh%zu [fillcolor=white label=<", node->index, node->index,
            node->index);
    for (size_t i = 1; i < node->port_slots; i++) {
        const topo_port *port = node->ports[i];
        if (!port || !port->peer || !node_is_host(port->peer->node))
            continue;
        const fault *worst = link_fault(self, port);
        char name[PORT_NAME_BYTES];
        if (!worst && node->host_links > HEALTHY_HOSTS_LISTED) {
            unlisted++;
            continue;
        }
        fprintf(self->out, "%zu  ", i);
        put_label(self, node_name(port->peer->node, name), worst);
        fputs("<br align=\"left\"/>", self->out);
    }
    if (unlisted)
        fprintf(self->out, "%d hosts with no fault<br align=\"left\"/>", unlisted);
    fputs(">];\n", self->out);
}

/* The healthy cables between two nodes make one line. Each faulty one has its own. */
static void draw_link(const drawing *self, const topo_port *end)
{
    const topo_node *node = end->node, *far = end->peer->node;
    const fault *worst = link_fault(self, end);
    int strands = 0;
    for (size_t i = 1; !worst && i < node->port_slots; i++) {
        const topo_port *other = node->ports[i];
        if (!other || !other->peer || other->peer->node != far || link_fault(self, other))
            continue;
        if (other->number < end->number)
            return;
        strands++;
    }
    bool is_level = node->is_leaf == far->is_leaf;
    fprintf(self->out, "n%zu -- n%zu [color=\"%s\" fontcolor=\"%s\" constraint=%s", far->index, node->index,
            colour(worst), colour(worst), is_level && far->is_leaf ? "false" : "true");
    if (worst)
        fprintf(self->out, " penwidth=2.5 label=\"%d - %d: %s\"", end->peer->number, end->number, worst->kind->id);
    else if (strands > 1 && self->switch_count <= BUNDLES_LABELLED)
        fprintf(self->out, " label=\" x%d\"", strands);
    fputs("];\n", self->out);
}

static void draw_node(const drawing *self, const topo_node *node)
{
    const fault *worst = self->at_node[node->index];
    char name[PORT_NAME_BYTES];
    fprintf(self->out, "n%zu [color=\"%s\" penwidth=%d label=<", node->index, colour(worst), worst ? 3 : 1);
    put_label(self, node_name(node, name), worst);
    fputs(">];\n", self->out);
    if (node->host_links)
        draw_hosts(self, node);
}

static void draw_legend(const drawing *self, const fault_list *faults)
{
    size_t lines = 0;
    fprintf(self->out, "label=<%zu switches, %zu links<br align=\"left\"/>", self->switch_count,
            self->fabric->link_count);
    for (const fault *each = faults->first; each; each = each->next) {
        if (!each->same_count || each->kind->level == SEVERITY_INFO || lines++ >= LEGEND_LINES_MAX)
            continue;
        put_label(self, each->name, each);
        if (each->same_count > 1)
            fprintf(self->out, " and %zu more", each->same_count - 1);
        fputs("<br align=\"left\"/>", self->out);
    }
    if (lines > LEGEND_LINES_MAX)
        fprintf(self->out, "and %zu more findings<br align=\"left\"/>", lines - LEGEND_LINES_MAX);
    fputs(">;\n", self->out);
}

static void draw(drawing *self, const fault_list *faults)
{
    const topology *fabric = self->fabric;
    for (const fault *each = faults->first; each; each = each->next)
        mark(self, each);
    /* Straight lines and few passes: a fat tree's crossings cannot be untangled, and trying takes minutes. */
    fputs("graph fabric {\ngraph [fontname=Helvetica fontsize=11 labeljust=l ranksep=0.8 splines=line mclimit=0.05 "
          "nslimit=1 pad=0.2];\nnode [shape=box style=filled fillcolor=\"#e8eef5\" color=\"#8a97a5\" "
          "fontname=Helvetica fontsize=11];\nedge [color=\"#8a97a5\" fontname=Helvetica fontsize=10];\n",
          self->out);
    draw_legend(self, faults);
    for (size_t i = 0; i < fabric->node_count; i++)
        if (node_is_switch(fabric->nodes[i]) || self->switch_count == 0)
            draw_node(self, fabric->nodes[i]);
    for (size_t i = 0; i < fabric->link_count; i++) {
        const topo_port *end = fabric->links[i];
        if (self->switch_count == 0 || (node_is_switch(end->node) && node_is_switch(end->peer->node)))
            draw_link(self, end);
    }
    fputs("}\n", self->out);
}

int topology_draw(const topology *fabric, const fault_list *faults, const char *svg_path)
{
    drawing self = {.fabric = fabric, .switch_count = topology_count(fabric, NODE_SWITCH)};
    if ((self.switch_count ? self.switch_count : fabric->node_count) > DRAWN_SWITCHES_MAX)
        return error_set(-E2BIG, "%s: a drawing holds at most %d switches", svg_path, DRAWN_SWITCHES_MAX);
    char *dot = NULL;
    size_t size = 0;
    self.at_port = calloc(fabric->port_count + 1, sizeof(fault *));
    self.at_node = calloc(fabric->node_count + 1, sizeof(fault *));
    self.out = self.at_port && self.at_node ? open_memstream(&dot, &size) : NULL;
    if (self.out)
        draw(&self, faults);
    int result = self.out && fclose(self.out) == 0 ? graphviz_render(dot, size, svg_path)
                                                   : error_set(-ENOMEM, "not enough memory for the drawing");
    free(dot);
    free(self.at_port);
    free(self.at_node);
    return result;
}
