#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/file.h"
#include "base/number.h"
#include "base/text/json.h"
#include "cli/port_options.h"
#include "fabric/topology/takeover.h"

#define DEFAULT_WAIT "600s"
#define DEFAULT_LIMIT "10s"

static bool is_simulated(void)
{
    const char *preloaded = getenv("LD_PRELOAD");
    return preloaded && strstr(preloaded, "umad2sim");
}

static json_t *manager_json(const topo_port *port)
{
    char name[PORT_NAME_BYTES];
    return port ? json_text(node_name(port->node, name)) : json_null();
}

static json_t *ms_json(const takeover_report *report, int64_t ns)
{
    return report->new_master ? json_integer(ns / NS_PER_MS) : json_null();
}

static int print_report(const takeover_report *report, bool as_json)
{
    if (as_json)
        return json_print(
            stdout, json_pack("{sb so so so so sI so so}", "simulated", is_simulated(), "old_master",
                              manager_json(report->old_master), "new_master", manager_json(report->new_master),
                              "elected_ms", ms_json(report, report->elected_ns), "takeover_ms",
                              ms_json(report, report->serving_ns), "ports_compared", (json_int_t)report->ports_compared,
                              "findings", findings_json(&report->found), "faults", faults_json(&report->faults)));
    if (report->new_master)
        printf(
            "%sLID %d took over from LID %d: master after %.2f s, serving after %.2f s; tables compared on %zu ports\n",
            is_simulated() ? "On the simulator, " : "", report->new_master->lid, report->old_master->lid,
            (double)report->elected_ns / NS_PER_S, (double)report->serving_ns / NS_PER_S, report->ports_compared);
    return findings_print(stdout, &report->found);
}

static int watch(const cli_args *args, const takeover_request *request)
{
    takeover_report report = {0};
    int result = takeover_watch(request, &report);
    if (result == 0)
        result = print_report(&report, cli_has(args, "json"));
    if (result == 0)
        result = findings_failed(&report.found) ? STATUS_CHECK_FAILED : STATUS_OK;
    takeover_report_free(&report);
    return result;
}

/* The simulator's library must be loaded before a program starts, so a second copy of this one does the watching. */
static int simulate(const cli_args *args, const expected_fabric *plan)
{
    if (!plan || cli_has(args, "device") || cli_has(args, "port"))
        return error_set(-EINVAL, "--simulate needs --plan DIR, and takes no --device or --port");
    return takeover_rehearse(plan, (const char *[]){"/proc/self/exe", "fabric", "drill", "--plan", plan->folder,
                                                    "--wait", cli_text(args, "wait", DEFAULT_WAIT), "--limit",
                                                    cli_text(args, "limit", DEFAULT_LIMIT),
                                                    cli_has(args, "json") ? "--json" : NULL, NULL});
}

static int run(const cli_args *args)
{
    takeover_request request = {0};
    TRY(duration_parse(DEFAULT_WAIT, &request.wait_ns));
    TRY(duration_parse(DEFAULT_LIMIT, &request.limit_ns));
    TRY(cli_local_port(args, &request.port));
    TRY(cli_duration(args, "wait", &request.wait_ns));
    TRY(cli_duration(args, "limit", &request.limit_ns));
    char folder[PATH_MAX];
    expected_fabric plan = {0};
    const char *given = cli_text(args, "plan", NULL);
    if (given && !realpath(given, folder))
        return error_errno("%s", given);
    request.plan = given ? &plan : NULL;
    int result = given ? expected_read(folder, &plan) : 0;
    if (result == 0)
        result = cli_has(args, "simulate") ? simulate(args, request.plan) : watch(args, &request);
    expected_free(&plan);
    return result;
}

const cli_command fabric_drill_command = {
    .name = "fabric drill",
    .summary = "Time a standby subnet manager's takeover, and compare the tables before and after",
    .details = "Run it on a host that stays up. It says when to stop the master, which you do yourself:\n"
               "it changes nothing in a live fabric.",
    .example = "tickwire fabric drill --plan plan --simulate",
    .options =
        (const cli_option[]){
            {.name = "plan", .value = "DIR", .help = "also compare the first master's tables with this plan"},
            {.name = "simulate", .help = "rehearse the plan on ibsim, and touch no real fabric"},
            {.name = "wait", .value = "TIME", .help = "how long to wait for the takeover (" DEFAULT_WAIT ")"},
            {.name = "limit", .value = "TIME", .help = "warn of a takeover that takes longer (" DEFAULT_LIMIT ")"},
            CLI_PORT_OPTIONS,
            CLI_JSON_OPTION,
            {0},
        },
    .run = run,
};
