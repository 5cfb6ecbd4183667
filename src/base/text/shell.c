#include "base/text/shell.h"

#include <string.h>

void shell_put_quoted(FILE *out, const char *text)
{
    fputc('\'', out);
    for (; *text; text++)
        if (*text == '\'')
            fputs("'\\''", out);
        else
            fputc(*text, out);
    fputc('\'', out);
}

void shell_put_word(FILE *out, const char *text)
{
    if (*text && !text[strspn(text, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_.-=/")])
        fputs(text, out);
    else
        shell_put_quoted(out, text);
}
