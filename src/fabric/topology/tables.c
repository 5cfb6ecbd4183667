/* Compares a port's tables, and spells them out. */
#include <stdarg.h>
#include <string.h>

#include "fabric/topology/checks.h"

static PRINTF_LIKE(2, 3) void append(char out[TABLE_TEXT_BYTES], const char *format, ...)
{
    size_t length = strlen(out);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(out + length, TABLE_TEXT_BYTES - length, format, arguments);
    va_end(arguments);
}

const char *pkeys_text(const pkey_set *pkeys, char out[TABLE_TEXT_BYTES])
{
    out[0] = 0;
    for (int i = 0; i < pkeys->count; i++)
        append(out, "%s0x%04x", i ? "," : "", pkeys->keys[i]);
    return out;
}

const char *sl2vl_text(const qos_tables *qos, char out[TABLE_TEXT_BYTES])
{
    out[0] = 0;
    for (int sl = 0; sl < SERVICE_LEVELS; sl++)
        append(out, "%s%d", sl ? "," : "", qos->sl2vl[sl]);
    return out;
}

static void append_weights(char out[TABLE_TEXT_BYTES], const char *title, const arbitration_table *table)
{
    append(out, "%s%s", title, table->count ? "" : " none");
    for (int i = 0; i < table->count; i++)
        append(out, "%c%d:%d", i ? ',' : ' ', table->entries[i].vl, table->entries[i].weight);
}

const char *arbitration_text(const qos_tables *qos, char out[TABLE_TEXT_BYTES])
{
    out[0] = 0;
    append_weights(out, "high", &qos->high);
    append_weights(out, " and low", &qos->low);
    return out;
}

bool pkeys_equal(const pkey_set *a, const pkey_set *b)
{
    return a->count == b->count && memcmp(a->keys, b->keys, (size_t)a->count * sizeof a->keys[0]) == 0;
}

bool sl2vl_equal(const qos_tables *a, const qos_tables *b)
{
    return memcmp(a->sl2vl, b->sl2vl, sizeof a->sl2vl) == 0;
}

static bool weights_equal(const arbitration_table *a, const arbitration_table *b)
{
    return a->count == b->count && memcmp(a->entries, b->entries, (size_t)a->count * sizeof a->entries[0]) == 0;
}

bool arbitration_equal(const qos_tables *a, const qos_tables *b)
{
    return weights_equal(&a->high, &b->high) && weights_equal(&a->low, &b->low);
}
