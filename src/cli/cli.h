/* A command describes its own options, so that its help and its parsing cannot drift apart. */
#pragma once

#include "base/common.h"

enum { STATUS_OK = 0, STATUS_CHECK_FAILED = 1, STATUS_BAD_INPUT = 2 };
enum { CLI_MANY = 1 << 30 };

typedef struct {
    const char *name;  /* without the dashes */
    const char *value; /* what the help calls its value, or NULL for a flag */
    const char *help;
    bool repeats;
} cli_option;

#define CLI_JSON_OPTION                                                                                                \
    {                                                                                                                  \
        .name = "json", .help = "print one JSON document"                                                              \
    }

typedef struct {
    const cli_option *option;
    const char *value;
} cli_given;

typedef struct {
    const char **operands;
    int operand_count;
    cli_given *given;
    int given_count;
} cli_args;

/* src/cli/commands/NAME.c defines `const cli_command NAME_command`. */
typedef struct {
    const char *name;     /* one word or two: "run", "journal verify" */
    const char *operands; /* as the help shows them, or NULL */
    int min_operands, max_operands;
    const char *summary;       /* one line */
    const char *details;       /* more for --help, or NULL */
    const char *example;       /* a whole command line */
    const cli_option *options; /* ends at one with no name; may be NULL */
    /* Returns an exit status, or a negative errno value: its sentence is printed, and the status is 2. */
    int (*run)(const cli_args *args);
} cli_command;

/* Parses the words after the command's name, and runs it or prints its help. Returns the exit status. */
int cli_run(const cli_command *command, int count, char **words);

bool cli_has(const cli_args *args, const char *name);
/* The option's value, or `otherwise` if it was not given. */
const char *cli_text(const cli_args *args, const char *name, const char *otherwise);
/* The value that a repeating option had the `index`th time, or NULL. */
const char *cli_text_at(const cli_args *args, const char *name, int index);
/* These leave `out` as it is if the option was not given. */
int cli_integer(const cli_args *args, const char *name, int64_t min, int64_t max, int64_t *out);
int cli_duration(const cli_args *args, const char *name, int64_t *out_ns);
