/*
 * The account statement of one or several partitions, sorted by account id and symbol. It holds no time, epoch, order
 * id or report number, so a run with failovers gives the same bytes as one without.
 */
#pragma once

#include <stdio.h>

#include "trade/history/sheets.h"

typedef enum { STATEMENT_TEXT, STATEMENT_JSON, STATEMENT_CSV } statement_format;

int statement_print(FILE *out, statement_format format, const core *const *cores, size_t count);

/* {"accounts": [...]} as a new object, or NULL if there is no memory. */
struct json_t *statement_json(const core *const *cores, size_t count);

/* The same two, for sheets that are sorted. */
int statement_print_sheets(FILE *out, statement_format format, const sheet_list *self);
struct json_t *statement_sheets_json(const sheet_list *self);
