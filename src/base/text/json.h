/* What we add to jansson: exact decimals, text of any origin, and one way to print a document. */
#pragma once

#include <jansson.h>
#include <stdint.h>
#include <stdio.h>

#include "base/percentiles.h"

/* value x 10^-decimals. It prints exactly up to 15 digits, which for money is 9,999,999,999,999.99. */
json_t *json_decimal(int64_t value, int decimals);

/* A string in which bytes that are not UTF-8 have become '?'. */
json_t *json_text(const char *text);

/* {samples, p50, p99, p99_9, max}; the last four are null with no samples. */
json_t *json_percentiles(percentiles summary);

/* Prints the document and a newline, and releases it. A NULL document is jansson's way to say "no memory". */
int json_print(FILE *out, json_t *document);
