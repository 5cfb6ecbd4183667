/* Finds the command that the first words name. */
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "base/log.h"
#include "base/nearest.h"
#include "cli/command_list.h"

static bool first_word_is(const cli_command *command, const char *word)
{
    size_t length = strcspn(command->name, " ");
    return strlen(word) == length && memcmp(command->name, word, length) == 0;
}

static bool is_help(const char *word)
{
    return strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0 || strcmp(word, "help") == 0;
}

/* Lists the commands whose first word is `group`, or all of them. */
static void list_commands(FILE *out, const char *group)
{
    fprintf(out, "Usage: tickwire COMMAND [options]\n\n");
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        if (!group || first_word_is(commands[i], group))
            fprintf(out, "  %-18s  %s\n", commands[i]->name, commands[i]->summary);
    fprintf(out, "\n'tickwire COMMAND --help' gives its options and an example.\n");
}

static void carry_on(int signal_number)
{
    (void)signal_number;
}

int main(int argc, char **argv)
{
    /* A write past the file size limit then fails like any other. SIG_IGN would pass on to the programs we start. */
    sigaction(SIGXFSZ, &(struct sigaction){.sa_handler = carry_on, .sa_flags = SA_RESTART}, NULL);
    if (argc < 2 || is_help(argv[1])) {
        list_commands(argc < 2 ? stderr : stdout, NULL);
        return argc < 2 ? STATUS_BAD_INPUT : STATUS_OK;
    }
    const char *first = strcmp(argv[1], "--version") == 0 ? "version" : argv[1];
    nearest guess = {.typed = first};
    bool is_group = false;
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        nearest_offer(&guess, commands[i]->name);
        if (!first_word_is(commands[i], first))
            continue;
        const char *second = strchr(commands[i]->name, ' ');
        if (!second)
            return cli_run(commands[i], argc - 2, argv + 2);
        if (argc > 2 && strcmp(second + 1, argv[2]) == 0)
            return cli_run(commands[i], argc - 3, argv + 3);
        is_group = true;
    }
    if (is_group) {
        bool asked = argc > 2 && is_help(argv[2]);
        list_commands(asked ? stdout : stderr, first);
        return asked ? STATUS_OK : STATUS_BAD_INPUT;
    }
    log_line("there is no command '%s'; the nearest is '%s'. See 'tickwire --help'.", first, guess.best);
    return STATUS_BAD_INPUT;
}
