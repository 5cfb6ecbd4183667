/* Every command, from the list that the build makes of the files in commands/. */
#pragma once

#include "cli/cli.h"

#define COMMAND(name) extern const cli_command name;
#include "commands.inc"
#undef COMMAND

static const cli_command *const commands[] = {
#define COMMAND(name) &(name),
#include "commands.inc" // NOLINT(readability-duplicate-include)
#undef COMMAND
};
