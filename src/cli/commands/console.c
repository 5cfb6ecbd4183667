#include "base/error.h"
#include "cli/watch_options.h"
#include "trade/tools/console/desk.h"

#define DEFAULT_ADDRESS "127.0.0.1:9480"

static int run(const cli_args *args)
{
    desk_setup setup = {.file = args->operands[0],
                        .listen = cli_text(args, "listen", DEFAULT_ADDRESS),
                        .certificate_file = cli_text(args, "tls-cert", NULL),
                        .key_file = cli_text(args, "tls-key", NULL)};
    TRY(watch_read_processes(args, &setup.processes));
    return desk_serve(&setup);
}

const cli_command console_command = {
    .name = "console",
    .operands = "CLUSTER.ini",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "Serve the web page for risk officers and operators",
    .details =
        "Run it on a core's host, as the user of the cluster's processes. Each [operator] logs in with the key in\n"
        "their key_file. Any address but loopback needs TLS. It runs until SIGTERM or Ctrl-C.",
    .example = "tickwire console cluster.ini",
    .options =
        (const cli_option[]){
            {.name = "listen", .value = "HOST:PORT", .help = "where to serve; " DEFAULT_ADDRESS},
            {.name = "tls-cert", .value = "FILE", .help = "the server's certificate and its chain, in PEM"},
            {.name = "tls-key", .value = "FILE", .help = "its unencrypted key, in PEM"},
            WATCH_PROCESS_OPTION,
            {0},
        },
    .run = run,
};
