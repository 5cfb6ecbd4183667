/* Runs one of this program's own commands, with no shell, and reads what it says. */
#pragma once

#include <jansson.h>

/*
 * `words` is a list of strings, with --json among them, and `input` is the command's standard input. It gives the
 * command's document, with `ok` set by its exit status. If it printed none, `message` has its complaint.
 */
json_t *command_run(const json_t *words, const char *input, size_t input_size);
