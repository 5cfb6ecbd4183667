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

/* `second` is NULL if it is the first word that is unknown. */
static int refuse(const char *first, const char *second)
{
    char typed[80], names[COUNT_OF(commands)][32];
    snprintf(typed, sizeof typed, "%s%s%s", first, second ? " " : "", second ? second : "");
    nearest guess = {.typed = typed};
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        const char *name = commands[i]->name;
        snprintf(names[i], sizeof names[i], "%.*s", (int)strcspn(name, second ? "" : " "), name);
        if (!second || first_word_is(commands[i], first))
            nearest_offer(&guess, names[i]);
    }
    log_line("there is no command '%s'; the nearest is '%s'. See 'tickwire --help'.", typed, guess.best);
    return STATUS_BAD_INPUT;
}

static void carry_on(int signal_number)
{
    (void)signal_number;
}

/* Runs the command that `words` start with. With `help`, they only name it, and its help is printed. */
static int dispatch(int count, char **words, bool help)
{
    const char *first = strcmp(words[0], "--version") == 0 ? "version" : words[0];
    bool is_group = false;
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        if (!first_word_is(commands[i], first))
            continue;
        const char *second = strchr(commands[i]->name, ' ');
        int used = second ? 2 : 1;
        if (!second || (count > 1 && strcmp(second + 1, words[1]) == 0))
            return help ? cli_run(commands[i], 1, (char *[]){(char[]){"--help"}})
                        : cli_run(commands[i], count - used, words + used);
        is_group = true;
    }
    if (!is_group)
        return refuse(first, NULL);
    bool asked = count > 1 ? is_help(words[1]) : help;
    list_commands(asked ? stdout : stderr, first);
    if (asked)
        return STATUS_OK;
    return count > 1 && words[1][0] != '-' ? refuse(first, words[1]) : STATUS_BAD_INPUT;
}

int main(int argc, char **argv)
{
    /* A write past the file size limit then fails like any other. SIG_IGN would pass on to the programs we start. */
    sigaction(SIGXFSZ, &(struct sigaction){.sa_handler = carry_on, .sa_flags = SA_RESTART}, NULL);
    int start = 1;
    while (start < argc && is_help(argv[start]))
        start++;
    bool help = start > 1;
    if (start < argc)
        return dispatch(argc - start, argv + start, help);
    list_commands(help ? stdout : stderr, NULL);
    return help ? STATUS_OK : STATUS_BAD_INPUT;
}
