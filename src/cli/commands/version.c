#include "base/text/json.h"
#include "cli/cli.h"

static int run(const cli_args *args)
{
    if (cli_has(args, "json"))
        return json_print(stdout, json_pack("{ss}", "version", TICKWIRE_VERSION));
    printf("tickwire %s\n", TICKWIRE_VERSION);
    return STATUS_OK;
}

const cli_command version_command = {
    .name = "version",
    .summary = "Print the version",
    .example = "tickwire version",
    .options = (const cli_option[]){CLI_JSON_OPTION, {0}},
    .run = run,
};
