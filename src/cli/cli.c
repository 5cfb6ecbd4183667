#include "cli/cli.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/log.h"
#include "base/nearest.h"
#include "base/number.h"

enum { WANTS_HELP = 1 };

static void print_help(const cli_command *command)
{
    printf("Usage: tickwire %s%s%s%s\n\n%s.\n", command->name, command->operands ? " " : "",
           command->operands ? command->operands : "", command->options ? " [options]" : "", command->summary);
    if (command->details)
        printf("\n%s\n", command->details);
    if (command->options)
        printf("\nOptions:\n");
    for (const cli_option *option = command->options; option && option->name; option++) {
        char usage[80];
        snprintf(usage, sizeof usage, "--%s %s", option->name, option->value ? option->value : "");
        printf("  %-26s %s%s\n", usage, option->help, option->repeats ? " (may be repeated)" : "");
    }
    printf("\nExample:\n  %s\n", command->example);
}

static int find_option(const cli_command *command, const char *word, const cli_option **out)
{
    const char *name = word + strspn(word, "-");
    size_t length = strcspn(name, "=");
    nearest guess = {.typed = name};
    for (*out = command->options; *out && (*out)->name; (*out)++) {
        if (name == word + 2 && strlen((*out)->name) == length && memcmp((*out)->name, name, length) == 0)
            return 0;
        nearest_offer(&guess, (*out)->name);
    }
    return error_set(-EINVAL, "there is no option %s; the nearest is --%s", word, guess.best ? guess.best : "help");
}

/* Takes the option at words[*at], and its value. */
static int take_option(const cli_command *command, int count, char **words, int *at, cli_args *args)
{
    const cli_option *option;
    TRY(find_option(command, words[*at], &option));
    const char *value = strchr(words[*at], '=');
    if (value && !option->value)
        return error_set(-EINVAL, "--%s takes no value", option->name);
    if (!value && option->value && *at + 1 == count)
        return error_set(-EINVAL, "--%s needs a value: %s", option->name, option->value);
    if (!option->repeats && cli_has(args, option->name))
        return error_set(-EINVAL, "--%s is given twice", option->name);
    value = value ? value + 1 : option->value ? words[++*at] : "";
    args->given[args->given_count++] = (cli_given){option, value};
    return 0;
}

static bool is_option(const char *word)
{
    return word[0] == '-' && word[1] != '\0' && (word[1] < '0' || word[1] > '9');
}

static int parse(const cli_command *command, int count, char **words, cli_args *args)
{
    bool options_ended = false;
    for (int at = 0; at < count; at++) {
        if (options_ended || !is_option(words[at]))
            args->operands[args->operand_count++] = words[at];
        else if (strcmp(words[at], "--") == 0)
            options_ended = true;
        else if (strcmp(words[at], "--help") == 0 || strcmp(words[at], "-h") == 0)
            return WANTS_HELP;
        else
            TRY(take_option(command, count, words, &at, args));
    }
    if (args->operand_count < command->min_operands)
        return error_set(-EINVAL, "it needs %s", command->operands);
    if (args->operand_count > command->max_operands)
        return error_set(-EINVAL, "'%s' was not expected", args->operands[command->max_operands]);
    return 0;
}

static int parse_and_run(const cli_command *command, int count, char **words, cli_args *args)
{
    int parsed = parse(command, count, words, args);
    if (parsed < 0)
        return error_set(parsed, "%s: %s. See 'tickwire %s --help'.", command->name, error_text(), command->name);
    if (parsed != WANTS_HELP)
        return command->run(args);
    print_help(command);
    return STATUS_OK;
}

int cli_run(const cli_command *command, int count, char **words)
{
    cli_args args = {.operands = calloc((size_t)count + 1, sizeof(const char *)),
                     .given = calloc((size_t)count + 1, sizeof(cli_given))};
    int status = args.operands && args.given ? parse_and_run(command, count, words, &args)
                                             : error_set(-ENOMEM, "not enough memory");
    if (status >= 0 && (fflush(stdout) != 0 || ferror(stdout)))
        status = error_errno("cannot write the output");
    if (status < 0)
        log_line("%s", error_text());
    free(args.operands);
    free(args.given);
    return status < 0 ? STATUS_BAD_INPUT : status;
}

const char *cli_text_at(const cli_args *args, const char *name, int index)
{
    for (int i = 0; i < args->given_count; i++)
        if (strcmp(args->given[i].option->name, name) == 0 && index-- == 0)
            return args->given[i].value;
    return NULL;
}

bool cli_has(const cli_args *args, const char *name)
{
    return cli_text_at(args, name, 0) != NULL;
}

const char *cli_text(const cli_args *args, const char *name, const char *otherwise)
{
    const char *value = cli_text_at(args, name, 0);
    return value ? value : otherwise;
}

int cli_integer(const cli_args *args, const char *name, int64_t min, int64_t max, int64_t *out)
{
    const char *value = cli_text_at(args, name, 0);
    return value && integer_parse(value, min, max, out) < 0 ? error_wrap(-EINVAL, "--%s", name) : 0;
}

int cli_duration(const cli_args *args, const char *name, int64_t *out_ns)
{
    const char *value = cli_text_at(args, name, 0);
    return value && duration_parse(value, out_ns) < 0 ? error_wrap(-EINVAL, "--%s", name) : 0;
}
