#include "base/text/markup.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/text/encoding.h"

void markup_put_text(FILE *out, const char *text)
{
    char *utf8 = text_to_utf8(text);
    for (const char *at = utf8 ? utf8 : text; *at; at++) {
        unsigned char byte = (unsigned char)*at;
        if (strchr("<>&\"'", byte)) {
            fprintf(out, "&#%d;", byte);
        } else if (strncmp(at, "\xef\xbf\xbe", 3) == 0 || strncmp(at, "\xef\xbf\xbf", 3) == 0) {
            fputc('?', out); /* XML has no such characters. */
            at += 2;
        } else {
            fputc(byte < ' ' || byte == 0x7f || (byte > 0x7f && !utf8) ? '?' : byte, out);
        }
    }
    free(utf8);
}

double markup_axis_step(double span, int steps)
{
    double decade = pow(10, floor(log10(span / steps))), share = span / steps / decade;
    return decade * (share <= 1 ? 1 : share <= 2 ? 2 : share <= 5 ? 5 : 10);
}
