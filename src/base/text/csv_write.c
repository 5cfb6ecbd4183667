#include "base/text/csv_write.h"

#include <string.h>

#include "base/number.h"

static void start_cell(csv_writer *self)
{
    if (self->in_row)
        fputc(',', self->out);
    self->in_row = true;
}

bool csv_needs_guard(const char *text)
{
    text += strspn(text, "' ");
    return *text && (strchr("=+-@", *text) || (unsigned char)*text < ' ');
}

void csv_put_text(csv_writer *self, const char *text)
{
    bool guarded = csv_needs_guard(text);
    bool quoted = guarded || text[0] == '#' || strpbrk(text, ",;|\t\"\r\n ");
    start_cell(self);
    fputs(guarded ? "\"'" : quoted ? "\"" : "", self->out);
    for (; *text; text++) {
        if (*text == '"')
            fputc('"', self->out);
        fputc(*text, self->out);
    }
    if (quoted)
        fputc('"', self->out);
}

void csv_put_decimal(csv_writer *self, int64_t value, int decimals, int min_decimals)
{
    char text[DECIMAL_TEXT_MAX];
    start_cell(self);
    fputs(decimal_format(text, value, decimals, min_decimals), self->out);
}

void csv_put_integer(csv_writer *self, int64_t value)
{
    csv_put_decimal(self, value, 0, 0);
}

void csv_end_row(csv_writer *self)
{
    fputc('\n', self->out);
    self->in_row = false;
}
