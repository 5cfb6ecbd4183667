/* Writes CSV cells that a spreadsheet shows as they were meant: text is never run as a formula. */
#pragma once

#include <stdio.h>

#include "base/common.h"

/* Start with {.out = file}. Write errors show in ferror(out). */
typedef struct {
    FILE *out;
    bool in_row;
} csv_writer;

/* Quotes where needed, and puts ' before text that starts with = + - @ or a control. table.h takes that ' off. */
void csv_put_text(csv_writer *self, const char *text);
/* value x 10^-decimals, dropping trailing zeros past `min_decimals`. */
void csv_put_decimal(csv_writer *self, int64_t value, int decimals, int min_decimals);
void csv_put_integer(csv_writer *self, int64_t value);
void csv_end_row(csv_writer *self);

/* Whether csv_put_text would put ' before this text. */
bool csv_needs_guard(const char *text);
