#include "base/text/json.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"

enum { EXACT_DIGITS = 15 }; /* Any decimal of this many digits survives a trip through a double. */

json_t *json_decimal(int64_t value, int decimals)
{
    int64_t scale = 1;
    for (int i = 0; i < decimals; i++)
        scale *= 10;
    return value % scale == 0 ? json_integer(value / scale) : json_real((double)value / (double)scale);
}

json_t *json_text(const char *text)
{
    json_t *string = json_string(text);
    char *copy = string ? NULL : strdup(text);
    if (!copy)
        return string;
    for (char *at = copy; *at; at++)
        if ((unsigned char)*at > 0x7f)
            *at = '?';
    string = json_string(copy);
    free(copy);
    return string;
}

json_t *json_percentiles(percentiles summary)
{
    json_t *object = json_pack("{sI}", "samples", (json_int_t)summary.samples);
    for (size_t i = 0; i < PERCENTILE_POINTS; i++)
        json_object_set_new(object, percentile_points[i].key,
                            summary.samples ? json_integer((json_int_t)summary.at[i]) : json_null());
    return object;
}

int json_print(FILE *out, json_t *document)
{
    if (!document)
        return error_set(-ENOMEM, "not enough memory to build the JSON document");
    int failed = json_dumpf(document, out, JSON_INDENT(2) | JSON_REAL_PRECISION(EXACT_DIGITS));
    json_decref(document);
    if (failed || fputc('\n', out) == EOF)
        return error_errno("cannot write the JSON document");
    return 0;
}
