/* tickwire fabric plan: from a list of servers to cables, subnet manager files, host files and a report. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/file.h"
#include "base/number.h"
#include "base/text/json.h"
#include "cli/cli.h"
#include "fabric/plan/advice.h"
#include "fabric/plan/writers.h"

enum { CONFIG_DIR_MAX = 200, MESSAGES_PER_S_MAX = 100000000, TICK_BYTES_MAX = 1900, DISTANCE_KM_MAX = 20000 };

static int read_count(const cli_args *args, const char *name, int min, int max, int *out)
{
    int64_t value = *out;
    TRY(cli_integer(args, name, min, max, &value));
    *out = (int)value;
    return 0;
}

/* OpenSM has no quoting, and cuts a value at '#'. */
static int check_config_dir(const char *path)
{
    bool is_plain = path[0] && strlen(path) <= CONFIG_DIR_MAX;
    for (const char *at = path; *at; at++)
        is_plain &= !isspace((unsigned char)*at) && !iscntrl((unsigned char)*at) && !strchr("#\"'", *at);
    return is_plain ? 0
                    : error_set(-EINVAL,
                                "--config-dir: opensm.conf needs a path of 1 to %d bytes with no space, quote or '#'",
                                CONFIG_DIR_MAX);
}

/* A plan that is merely in the folder, and has no real switch, may be a draft. */
static bool is_binding(const cli_args *args, const fabric_plan *last)
{
    return cli_has(args, "from") || plan_switch_is_real(&last->switches[0]);
}

static int read_request(const cli_args *args, const fabric_plan *last, plan_request *request)
{
    *request = (plan_request){.switch_ports = last ? last->request.switch_ports : 36,
                              .min_spines = 2,
                              .is_one_switch = cli_has(args, "one-switch"),
                              .is_roce = cli_has(args, "roce"),
                              .needs_dual_ports = cli_has(args, "dual-port"),
                              .may_move_uplinks = cli_has(args, "move-uplinks"),
                              .config_dir = cli_text(args, "config-dir", "/etc/opensm")};
    TRY(read_count(args, "switch-ports", PLAN_SWITCH_PORTS_MIN, PLAN_SWITCH_PORTS_MAX, &request->switch_ports));
    TRY(read_count(args, "spare-ports", 0, request->switch_ports - 1, &request->spare_ports));
    TRY(read_count(args, "spines", 2, PLAN_SWITCH_PORTS_MAX / 2, &request->min_spines));
    if (request->is_one_switch && cli_has(args, "spines"))
        return error_set(-EINVAL, "--one-switch has no spines; drop it or --spines");
    bool keeps_rate = last && last->request.is_roce == request->is_roce && is_binding(args, last);
    const char *rate = keeps_rate ? last->request.rate->name : "100";
    if (plan_rate_find(cli_text(args, "rate", rate), request->is_roce, &request->rate) < 0)
        return error_wrap(-EINVAL, "--rate");
    return check_config_dir(request->config_dir);
}

static int read_distance(const cli_args *args, const char *name, int64_t *out_m)
{
    const char *text = cli_text(args, name, "0");
    if (decimal_parse(text, strlen(text), 3, out_m) < 0 || *out_m < 0 || *out_m > DISTANCE_KM_MAX * INT64_C(1000))
        return error_set(-EINVAL, "--%s: '%s' is not a number from 0 to %d", name, text, DISTANCE_KM_MAX);
    return 0;
}

static int read_load(const cli_args *args, plan_load *load)
{
    *load = (plan_load){.orders_per_s = 100000, .ticks_per_s = 1000000, .tick_bytes = 200, .stall_ns = NS_PER_MS};
    TRY(cli_integer(args, "order-rate", 1, MESSAGES_PER_S_MAX, &load->orders_per_s));
    TRY(cli_integer(args, "tick-rate", 1, MESSAGES_PER_S_MAX, &load->ticks_per_s));
    TRY(cli_integer(args, "tick-bytes", 1, TICK_BYTES_MAX, &load->tick_bytes));
    TRY(cli_duration(args, "stall", &load->stall_ns));
    if (load->stall_ns < NS_PER_US || load->stall_ns > NS_PER_S)
        return error_set(-EINVAL, "--stall must be from 1us to 1s");
    TRY(read_distance(args, "fibre-km", &load->fibre_m));
    return read_distance(args, "microwave-km", &load->microwave_m);
}

static int print_json(const fabric_plan *plan, const findings *advice)
{
    json_t *document = fabric_plan_json(plan);
    if (json_object_set_new(document, "findings", findings_json(advice)) < 0) {
        json_decref(document);
        document = NULL;
    }
    return json_print(stdout, document);
}

static int print_text(const fabric_plan *plan, const findings *advice, const char *folder)
{
    plan_write_shape(stdout, plan);
    printf("\nWrote the plan to %s. Start with report.md and topology.svg.\n%s", folder, advice->count ? "\n" : "");
    return advice->count ? findings_print(stdout, advice) : 0;
}

static int read_last(const cli_args *args, const char *folder, fabric_plan *plan)
{
    char path[PATH_MAX];
    if (cli_has(args, "fresh"))
        return cli_has(args, "from") ? error_set(-EINVAL, "--fresh keeps nothing; drop it or --from") : 0;
    TRY(path_format(path, "%s/plan.json", folder));
    if (!cli_has(args, "from") && access(path, F_OK) != 0)
        return 0;
    int result = fabric_plan_read_last(plan, cli_text(args, "from", folder));
    return result < 0 ? error_wrap(result, "the last plan (--fresh leaves it unread)") : 0;
}

/* Asking for other switches replaces a draft. Leaving an option out never does. */
static int check_last(const cli_args *args, fabric_plan *plan)
{
    if (!plan->last)
        return 0;
    const plan_request *was = &plan->last->request, *now = &plan->request;
    if (was->is_roce == now->is_roce && was->is_one_switch == now->is_one_switch &&
        was->switch_ports == now->switch_ports)
        return 0;
    bool is_left_out = (was->is_roce && !now->is_roce) || (was->is_one_switch && !now->is_one_switch);
    if (is_left_out || is_binding(args, plan->last))
        return error_set(-EINVAL,
                         "the last plan has --switch-ports %d%s%s, %s. Give the same to keep its cables, or --fresh to "
                         "lay the fabric out anew",
                         was->switch_ports, was->is_roce ? " --roce" : "", was->is_one_switch ? " --one-switch" : "",
                         was->is_roce ? "on Ethernet" : "on InfiniBand");
    fabric_plan_forget_last(plan);
    plan->replaces_last = true;
    return read_request(args, NULL, &plan->request);
}

static int make_plan(const cli_args *args, fabric_plan *plan)
{
    const char *folder = cli_text(args, "out", "");
    if (!*folder)
        return error_set(-EINVAL, "--out DIR must say where the plan goes");
    TRY(read_last(args, folder, plan));
    TRY(read_request(args, plan->last, &plan->request));
    TRY(check_last(args, plan));
    TRY(read_load(args, &plan->load));
    TRY(fabric_plan_read_hosts(plan, args->operands[0], cli_text(args, "columns", NULL)));
    TRY(fabric_plan_lay_out(plan));
    TRY(fabric_plan_name_switches(plan, cli_text(args, "switches", NULL), cli_text(args, "switch-columns", NULL)));
    TRY(fabric_plan_write(plan, folder));
    findings advice = {0};
    fabric_plan_advise(plan, &advice);
    int result = cli_has(args, "json") ? print_json(plan, &advice) : print_text(plan, &advice, folder);
    if (result == 0 && findings_failed(&advice))
        result = STATUS_CHECK_FAILED;
    findings_free(&advice);
    return result;
}

static int run(const cli_args *args)
{
    fabric_plan plan = {0};
    int result = make_plan(args, &plan);
    fabric_plan_free(&plan);
    return result;
}

const cli_command fabric_plan_command = {
    .name = "fabric plan",
    .operands = "NODES.csv",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "Plan a fat tree, with its cables, OpenSM files and host files",
    .details = "The node list has the columns host, role and port_guid, and optionally port2_guid and partition.\n"
               "The roles are front, core, gateway, strategy, market, storage and management.",
    .example = "tickwire fabric plan examples/nodes.csv --out plan --rate HDR --switch-ports 40",
    .options =
        (const cli_option[]){
            {.name = "out", .value = "DIR", .help = "where the plan goes"},
            {.name = "from",
             .value = "DIR",
             .help = "the last plan, whose cables and addresses stay (the one in --out)"},
            {.name = "move-uplinks", .help = "if the spines are full, move some uplinks to new ones"},
            {.name = "fresh", .help = "lay the fabric out anew, whatever plan --out holds"},
            {.name = "switch-ports", .value = "N", .help = "ports on each switch (as in the last plan, or 36)"},
            {.name = "spare-ports", .value = "N", .help = "ports to leave free on each switch (0)"},
            {.name = "rate", .value = "RATE", .help = "of every link: QDR, FDR, EDR, HDR, NDR or Gb/s (100)"},
            {.name = "dual-port", .help = "require two ports on every host, not only those with a port2_guid"},
            {.name = "spines", .value = "N", .help = "the fewest spines (2)"},
            {.name = "one-switch", .help = "put every host on one switch"},
            {.name = "switches", .value = "FILE", .help = "the real switches: columns switch, guid and role"},
            {.name = "roce", .help = "plan Ethernet, with DSCP, PFC and ECN in place of OpenSM"},
            {.name = "config-dir", .value = "DIR", .help = "where OpenSM's files will be installed (/etc/opensm)"},
            {.name = "order-rate", .value = "N", .help = "orders a second at the peak (100000)"},
            {.name = "tick-rate", .value = "N", .help = "ticks a second at the peak (1000000)"},
            {.name = "tick-bytes", .value = "N", .help = "the size of a tick (200)"},
            {.name = "stall", .value = "TIME", .help = "the longest pause of a reader that queues must cover (1ms)"},
            {.name = "fibre-km", .value = "KM", .help = "add a long-distance leg over this much fibre"},
            {.name = "microwave-km", .value = "KM", .help = "add a long-distance leg by microwave"},
            {.name = "columns", .value = "MAP", .help = "place the node list's columns: host=Server,role=2"},
            {.name = "switch-columns", .value = "MAP", .help = "as --columns, for the switch list"},
            CLI_JSON_OPTION,
            {0},
        },
    .run = run,
};
