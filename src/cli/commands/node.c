#include "trade/node/node.h"
#include "base/error.h"
#include "base/nearest.h"
#include "cli/cli.h"
#include "trade/tools/run/supervisor.h"

static int run_process(const cluster *layout, const char *name, bool relays)
{
    const process_section *process = CLUSTER_FIND(process_section, layout, name);
    if (process)
        return relays ? supervisor_relay(layout, process) : node_run(layout, process, NULL);
    nearest guess = {.typed = name};
    FOR_EACH_SECTION (each, layout, SECTION_PROCESS)
        nearest_offer(&guess, each->name);
    return error_set(-ENOENT, "%s has no process '%s'; the nearest is '%s'", layout->path, name, guess.best);
}

static int run(const cli_args *args)
{
    cluster layout;
    int result = cluster_load(args->operands[0], &layout);
    if (result == 0)
        result = run_process(&layout, args->operands[1], cli_has(args, "relay"));
    cluster_free(&layout);
    return result;
}

const cli_command node_command = {
    .name = "node",
    .operands = "CLUSTER.ini NAME",
    .min_operands = 2,
    .max_operands = 2,
    .summary = "Run one process of a cluster",
    .details =
        "It runs until SIGTERM or Ctrl-C. Processes may start in any order, and a core goes on from its journal.",
    .example = "tickwire node cluster.ini engine",
    .options = (const cli_option[]){{.name = "relay", .help = "for a launcher: take signals from standard input"}, {0}},
    .run = run,
};
