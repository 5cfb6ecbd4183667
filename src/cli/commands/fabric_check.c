#include <string.h>

#include "base/error.h"
#include "base/text/json.h"
#include "cli/port_options.h"
#include "fabric/topology/check.h"

static size_t count_adapters(const topology *fabric)
{
    return topology_count(fabric, NODE_ADAPTER) + topology_count(fabric, NODE_ROUTER);
}

static int print_json(const fabric_report *report)
{
    const topology *fabric = &report->fabric;
    return json_print(stdout,
                      json_pack("{sI sI sI sb so so}", "switches", (json_int_t)topology_count(fabric, NODE_SWITCH),
                                "adapters", (json_int_t)count_adapters(fabric), "links", (json_int_t)fabric->link_count,
                                "live", fabric->is_live, "findings", findings_json(&report->found), "faults",
                                faults_json(&report->faults)));
}

static int print_text(const fabric_report *report)
{
    const topology *fabric = &report->fabric;
    size_t with_tables = 0;
    for (size_t i = 0; i < fabric->port_count; i++)
        with_tables += fabric->ports[i]->tables && fabric->ports[i]->tables->qos_reading == READING_DONE;
    printf("switches %zu, adapters %zu, links %zu", topology_count(fabric, NODE_SWITCH), count_adapters(fabric),
           fabric->link_count);
    if (with_tables)
        printf("; tables read back from %zu ports", with_tables);
    puts(fabric->is_live ? "" : "; a saved file shows no counters, MTUs or subnet managers");
    return findings_print(stdout, &report->found);
}

static int check(const cli_args *args, fabric_report *report)
{
    fabric_check_request request = {.plan_folder = cli_text(args, "plan", NULL)};
    TRY(cli_local_port(args, &request.port));
    if (args->operand_count && (request.port.device[0] || request.port.port))
        return error_set(-EINVAL, "--device and --port are for the live fabric, and cannot go with a file");
    if (args->operand_count)
        request.path = strcmp(args->operands[0], "-") == 0 ? "/dev/stdin" : args->operands[0];
    int result = fabric_check(&request, report);
    if (result < 0) {
        topology_free(&report->fabric); /* the counts of half a file would mislead */
        if (cli_has(args, "json"))
            TRY(print_json(report));
        return result;
    }
    TRY(cli_has(args, "json") ? print_json(report) : print_text(report));
    if (cli_has(args, "svg"))
        TRY(topology_draw(&report->fabric, &report->faults, cli_text(args, "svg", NULL)));
    return findings_failed(&report->found) ? STATUS_CHECK_FAILED : STATUS_OK;
}

static int run(const cli_args *args)
{
    fabric_report report = {0};
    int result = check(args, &report);
    fabric_report_free(&report);
    return result;
}

const cli_command fabric_check_command = {
    .name = "fabric check",
    .operands = "[FILE]",
    .max_operands = 1,
    .summary = "Find the faults of an InfiniBand fabric, and prove that a plan is in force",
    .details = "With no file it reads the live fabric, which takes root, and changes nothing.\n"
               "FILE is the output of ibnetdiscover or ibnetdiscover -p, and - is standard input.",
    .example = "tickwire fabric check --plan plan --svg fabric.svg",
    .options =
        (const cli_option[]){
            {.name = "plan", .value = "DIR", .help = "compare the cables and tables with this plan"},
            {.name = "svg", .value = "FILE", .help = "draw the fabric, with its faults marked"},
            CLI_PORT_OPTIONS,
            CLI_JSON_OPTION,
            {0},
        },
    .run = run,
};
