/* Writes text into a shell command or script, where it stays text. */
#pragma once

#include <stdio.h>

void shell_put_quoted(FILE *out, const char *text);
/* The same, with no quotes where none are needed. */
void shell_put_word(FILE *out, const char *text);
