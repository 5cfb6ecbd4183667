/* tickwire doctor: what on this host costs latency or safety, and how to fix it. */
#include "base/error.h"
#include "base/text/json.h"
#include "cli/cli.h"
#include "cli/host_options.h"
#include "fabric/host/host.h"

static const int64_t jitter_ns = 5000000000, jitter_ns_max = 3600000000000;

static int read_request(const cli_args *args, host_request *out)
{
    TRY(host_options_read(args, out));
    out->save = cli_text(args, "save", NULL);
    if (cli_has(args, "jitter") || cli_has(args, "duration")) {
        out->jitter_ns = jitter_ns;
        TRY(cli_duration(args, "duration", &out->jitter_ns));
        if (out->jitter_ns <= 0 || out->jitter_ns > jitter_ns_max)
            return error_set(-EINVAL, "--duration must be above 0 and at most 3600s");
    }
    return 0;
}

static int print(const cli_args *args, const host *seen, const findings *found)
{
    if (!cli_has(args, "json")) {
        host_print(stdout, seen);
        return findings_print(stdout, found);
    }
    json_t *document = host_json(seen);
    if (json_object_set_new(document, "findings", findings_json(found)) < 0) {
        json_decref(document);
        document = NULL;
    }
    return json_print(stdout, document);
}

static int run(const cli_args *args)
{
    host_request request;
    host *seen;
    findings found = {0};
    TRY(read_request(args, &request));
    TRY(host_open(&request, &seen));
    int result = host_check(seen, &found);
    if (result >= 0)
        result = print(args, seen, &found);
    if (result >= 0)
        result = findings_failed(&found) ? STATUS_CHECK_FAILED : STATUS_OK;
    findings_free(&found);
    host_close(seen);
    return result;
}

const cli_command doctor_command = {
    .name = "doctor",
    .summary = "Check this host's cards, memory, cores and RoCE settings",
    .details = "It changes nothing and needs no root. What it cannot read, it calls unknown.",
    .example = "tickwire doctor --cluster cluster.ini --jitter",
    .options =
        (const cli_option[]){
            CLI_HOST_OPTIONS,
            {.name = "save", .value = "DIR", .help = "copy what is read to a new folder, for --root"},
            {.name = "jitter", .help = "spin on each trading core and measure its stalls; not while trading"},
            {.name = "duration", .value = "TIME", .help = "measure jitter for this long (default 5s)"},
            CLI_JSON_OPTION,
            {0},
        },
    .run = run,
};
