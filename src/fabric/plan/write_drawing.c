/*
 * topology.dot: the spines in a row, the leaves below, and under each leaf a table of its ports. A node for each host
 * would be metres wide at 200 hosts. Every position is fixed, so that switches stay in order.
 */
#include <string.h>

#include "fabric/graphviz.h"
#include "fabric/plan/writers.h"

/* In points. */
enum { ROW_HEIGHT = 20, SWITCH_HEIGHT = 44, PORT_WIDTH = 26, BYTE_WIDTH = 7, COLUMN_GAP = 24, COLUMN_MIN = 140 };

static const char *const role_colours[HOST_ROLE_COUNT] = {
    [HOST_CORE] = "#a9c9ee",   [HOST_FRONT] = "#d9e8f8",      [HOST_GATEWAY] = "#d5c9f0", [HOST_STRATEGY] = "#cde9d0",
    [HOST_MARKET] = "#fbd9a8", [HOST_MANAGEMENT] = "#e4e6e9", [HOST_STORAGE] = "#f3efc4",
};

static const struct {
    const char *name, *colour;
} zones[ZONE_COUNT] = {
    [ZONE_TRADING] = {"trading", "#2b62a3"},
    [ZONE_MARKET] = {"market data", "#b05f10"},
    [ZONE_ANY] = {"all hosts", "#3b4552"},
};

static const char *manager_tag(const fabric_plan *plan, int host)
{
    if (plan->request.is_roce || !fabric_plan_is_manager(plan, host))
        return "";
    return host == plan->managers[0] ? " master SM" : " standby SM";
}

static int column_width(const fabric_plan *plan)
{
    size_t longest = 0;
    for (int i = 0; i < plan->host_count; i++) {
        const plan_host *host = &plan->hosts[i];
        longest = MAX(longest, strlen(host->name) + strlen(host->partition) + strlen(manager_tag(plan, i)) +
                                   (host->port_count > 1 ? sizeof " port 2" : 1));
    }
    for (int i = 0; i < fabric_plan_switch_count(plan); i++)
        longest = MAX(longest, strlen(plan->switches[i].name));
    return MAX(COLUMN_MIN, PORT_WIDTH + 8 + BYTE_WIDTH * (int)longest);
}

static void put_switch(FILE *out, const fabric_plan *plan, int index, int x, int y, int width)
{
    const plan_switch *self = &plan->switches[index];
    bool is_leaf = index < plan->leaf_count;
    int used = is_leaf ? self->host_ports + fabric_plan_uplinks(plan) : plan->leaf_count * plan->bundle;
    fprintf(out,
            "  s%d [pos=\"%d,%d!\" label=<<table border=\"0\" cellspacing=\"0\"><tr><td width=\"%d\" height=\"%d\" "
            "bgcolor=\"%s\"><font color=\"white\"><font point-size=\"13\"><b>",
            index, x, y, width, SWITCH_HEIGHT, zones[is_leaf ? self->zone : ZONE_ANY].colour);
    graphviz_put_text(out, self->name);
    fprintf(out, "</b></font><br/><font point-size=\"9\">%s%s%d of %d ports</font></font></td></tr></table>>];\n",
            is_leaf ? zones[self->zone].name : "", is_leaf ? ", " : "", used, plan->request.switch_ports);
}

static void put_row(FILE *out, const fabric_plan *plan, int index, int port, int width)
{
    const plan_host *host = &plan->hosts[index];
    fprintf(out,
            "    <tr><td width=\"%d\" height=\"%d\" bgcolor=\"#f3f4f6\">%d</td>"
            "<td width=\"%d\" align=\"left\" bgcolor=\"%s\"> ",
            PORT_WIDTH, ROW_HEIGHT, host->leaf_ports[port], width - PORT_WIDTH, role_colours[host->role]);
    graphviz_put_text(out, host->name);
    fputs("  <font color=\"#4b5563\"> ", out);
    graphviz_put_text(out, host->partition);
    if (host->port_count > 1)
        fprintf(out, " port %d", port + 1);
    fprintf(out, "%s</font></td></tr>\n", port == 0 ? manager_tag(plan, index) : "");
}

static void put_hosts(FILE *out, const fabric_plan *plan, int leaf, int x, int width)
{
    int rows = plan->switches[leaf].host_ports;
    if (!rows)
        return;
    fprintf(out,
            "  h%d [pos=\"%d,%d!\" label=<<table border=\"0\" cellborder=\"1\" color=\"white\" cellspacing=\"0\">\n",
            leaf, x, -(SWITCH_HEIGHT + rows * ROW_HEIGHT) / 2 - 2);
    for (int row = 1; row <= plan->request.switch_ports; row++)
        for (int i = 0; i < plan->host_count; i++)
            for (int port = 0; port < plan->hosts[i].port_count; port++)
                if (plan->hosts[i].leaves[port] == leaf && plan->hosts[i].leaf_ports[port] == row)
                    put_row(out, plan, i, port, width);
    fputs("  </table>>];\n", out);
}

static void put_caption(FILE *out, const fabric_plan *plan)
{
    bool is_used[HOST_ROLE_COUNT] = {0};
    for (int i = 0; i < plan->host_count; i++)
        is_used[plan->hosts[i].role] = true;
    fputs("  labelloc=t; label=<<table border=\"0\" cellpadding=\"3\"><tr><td><font point-size=\"14\"><b>", out);
    plan_write_shape(out, plan);
    fputs("</b></font></td></tr><tr><td>", out);
    if (plan->spine_count)
        fprintf(out, "Each line is %d cable%s. ", plan->bundle, plan->bundle == 1 ? "" : "s");
    fputs("The number beside a host is its switch port.</td></tr><tr><td>"
          "<table border=\"0\" cellspacing=\"3\" cellpadding=\"4\"><tr>",
          out);
    for (host_role role = 0; role < HOST_ROLE_COUNT; role++)
        if (is_used[role])
            fprintf(out, "<td bgcolor=\"%s\">%s</td>", role_colours[role], host_role_name(role));
    fputs("</tr></table></td></tr><tr><td height=\"10\"></td></tr></table>>;\n", out);
}

void plan_write_drawing(FILE *out, const fabric_plan *plan)
{
    int width = column_width(plan), pitch = width + COLUMN_GAP;
    int span = pitch * MAX(plan->leaf_count, plan->spine_count), rise = 110 + span / 12;
    fputs("graph fabric {\n  layout=neato; inputscale=72; splines=line; outputorder=edgesfirst; pad=0.3;\n"
          "  fontname=Helvetica; fontsize=11;\n  node [shape=plain fontname=Helvetica fontsize=10];\n",
          out);
    put_caption(out, plan);
    for (int leaf = 0; leaf < plan->leaf_count; leaf++) {
        int x = span * (2 * leaf + 1) / (2 * plan->leaf_count);
        put_switch(out, plan, leaf, x, 0, width);
        put_hosts(out, plan, leaf, x, width);
    }
    for (int spine = 0; spine < plan->spine_count; spine++) {
        put_switch(out, plan, plan->leaf_count + spine, span * (2 * spine + 1) / (2 * plan->spine_count), rise, width);
        for (int leaf = 0; leaf < plan->leaf_count; leaf++)
            fprintf(out, "  s%d:s -- s%d:n [color=\"%s90\" penwidth=%s];\n", plan->leaf_count + spine, leaf,
                    zones[plan->switches[leaf].zone].colour, plan->bundle > 1 ? "1.6" : "1");
    }
    fputs("}\n", out);
}
