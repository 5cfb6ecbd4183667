/* tickwire inspect: every check in one command, for a timer. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/file.h"
#include "base/log.h"
#include "cli/host_options.h"
#include "cli/port_options.h"
#include "fabric/inspect/inspect.h"
#include "fabric/inspect/outputs.h"
#include "fabric/inspect/probe.h"

typedef struct {
    inspect_request request;
    char state_folder[PATH_MAX], store[PATH_MAX];
} settings;

static int read_lists(const cli_args *args, inspect_request *out)
{
    const char *text;
    for (int i = 0; (text = cli_text_at(args, "peer", i)); i++)
        if (inspect_add_peer(out, text) < 0)
            return error_wrap(-EINVAL, "--peer");
    for (int i = 0; (text = cli_text_at(args, "skip", i)); i++)
        if (inspect_skip(out, text) < 0)
            return error_wrap(-EINVAL, "--skip");
    for (int i = 0; (text = cli_text_at(args, "accept", i)); i++) {
        if (i == INSPECT_ACCEPTED_MAX)
            return error_set(-E2BIG, "--accept: give at most %d ids", INSPECT_ACCEPTED_MAX);
        out->accepted[out->accepted_count++] = text;
    }
    return 0;
}

/* A saved host gets no folder by default, since its counters would replace this host's. */
static int read_places(const cli_args *args, settings *self)
{
    const char *home = getenv("HOME");
    if (cli_has(args, "state"))
        TRY(path_format(self->state_folder, "%s", cli_text(args, "state", "")));
    else if (geteuid() != 0 && home && *home)
        TRY(path_format(self->state_folder, "%s/.local/state/tickwire-inspect", home));
    else
        TRY(path_format(self->state_folder, "/var/lib/tickwire-inspect"));
    if (!self->state_folder[0])
        return error_set(-EINVAL, "--state needs a folder");
    TRY(path_format(self->store, "%s/baselines.txt", self->state_folder));
    self->request.store = cli_text(args, "store", self->store);
    self->request.state_folder = cli_has(args, "root") && !cli_has(args, "state") ? NULL : self->state_folder;
    return 0;
}

static int read_probing(const cli_args *args, inspect_request *out)
{
    out->timeout_ns = 5 * NS_PER_S;
    TRY(cli_duration(args, "timeout", &out->timeout_ns));
    if (out->timeout_ns < NS_PER_MS || out->timeout_ns > 600 * NS_PER_S)
        return error_set(-EINVAL, "--timeout is from 1ms to 600s");
    TRY(cli_integer(args, "tolerance", 1, 100000, &out->tolerance_percent));
    out->records = cli_has(args, "record");
    if (out->records && out->peer_count == 0)
        return error_set(-EINVAL, "--record keeps what the probes measure, so it needs a --peer");
    return out->records ? baseline_kind_parse(cli_text(args, "record", ""), &out->record_kind) : 0;
}

static int read_request(const cli_args *args, inspect_request *out)
{
    TRY(host_options_read(args, &out->host));
    out->fabric.path = cli_text(args, "fabric", NULL);
    out->fabric.plan_folder = cli_text(args, "plan", NULL);
    TRY(cli_local_port(args, &out->fabric.port));
    out->master = cli_text(args, "master", NULL);
    out->standby = cli_text(args, "standby", NULL);
    if (!out->master != !out->standby)
        return error_set(-EINVAL, "--master and --standby go together");
    TRY(read_lists(args, out));
    return read_probing(args, out);
}

/* A counter's rise appears in one report only, so every output is tried, even after one has failed. */
static int publish(const cli_args *args, json_t *report)
{
    static const struct {
        const char *option;
        report_writer *write;
    } files[] = {{"html", report_write_html}, {"prometheus", report_write_prometheus}, {"zabbix", report_write_zabbix}};
    int status = report_flag(report, "ok") ? STATUS_OK : STATUS_CHECK_FAILED;
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        const char *path = cli_text(args, files[i].option, NULL);
        if (path && report_save(report, files[i].write, path) < 0) {
            log_line("--%s: %s", files[i].option, error_text());
            status = STATUS_BAD_INPUT;
        }
    }
    TRY(cli_has(args, "json") ? json_print(stdout, json_incref(report)) : report_write_screen(stdout, report));
    return status;
}

static int run(const cli_args *args)
{
    if (cli_has(args, "listen"))
        return args->given_count == 1 ? probe_serve(cli_text(args, "listen", ""))
                                      : error_set(-EINVAL, "--listen goes alone");
    if (cli_has(args, "item"))
        return args->given_count == 2 && cli_has(args, "zabbix")
                   ? report_print_zabbix_item(stdout, cli_text(args, "zabbix", ""), cli_text(args, "item", ""))
                   : error_set(-EINVAL, "--item goes with --zabbix alone");
    settings self = {0};
    json_t *report;
    TRY(read_request(args, &self.request));
    TRY(read_places(args, &self));
    TRY(inspect_run(&self.request, &report));
    int result = publish(args, report);
    json_decref(report);
    return result;
}

const cli_command inspect_command = {
    .name = "inspect",
    .summary = "Check the host, the fabric, counters and the latency to peers, for a timer",
    .details = "It runs doctor, fabric check and fabric diff, compares error counters with the last run, and holds\n"
               "each peer's round trip to its baseline. Each peer runs 'tickwire inspect --listen URL'.",
    .example = "tickwire inspect --peer core2=rdma://10.1.0.2:7470 --html report.html",
    .options =
        (const cli_option[]){
            {.name = "peer", .value = "NAME=URL", .help = "probe this peer", .repeats = true},
            {.name = "record", .value = "KIND", .help = "keep the probes as a baseline: delivery, change or weekly"},
            {.name = "tolerance", .value = "PERCENT", .help = "how far a median may exceed its baseline"},
            {.name = "timeout", .value = "TIME", .help = "how long a peer may take to answer (5s)"},
            {.name = "state", .value = "DIR", .help = "where counters and baselines are kept"},
            {.name = "store", .value = "FILE", .help = "the baselines, if they are elsewhere"},
            {.name = "plan", .value = "DIR", .help = "compare the fabric with this plan"},
            {.name = "fabric", .value = "FILE", .help = "saved ibnetdiscover output, in place of the live fabric"},
            CLI_PORT_OPTIONS,
            {.name = "master", .value = "DIR", .help = "the master subnet manager's configuration"},
            {.name = "standby", .value = "DIR", .help = "the standby's, to compare with it"},
            CLI_HOST_OPTIONS,
            {.name = "skip", .value = "CHECK", .help = "host, fabric, managers, counters or peers", .repeats = true},
            {.name = "accept", .value = "ID", .help = "count the warnings with this id as info", .repeats = true},
            {.name = "html", .value = "FILE", .help = "write the report as one page"},
            {.name = "prometheus", .value = "FILE", .help = "write it as Prometheus metrics"},
            {.name = "zabbix", .value = "FILE", .help = "write it as Zabbix discovery and items"},
            {.name = "item", .value = "KEY", .help = "inspect nothing: print one item of the --zabbix file"},
            {.name = "listen", .value = "URL", .help = "inspect nothing: answer other hosts' probes until stopped"},
            CLI_JSON_OPTION,
            {0},
        },
    .run = run,
};
