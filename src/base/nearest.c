#include "base/nearest.h"

#include <ctype.h>
#include <string.h>

#include "base/common.h"

enum { COMPARED_MAX = 63 };

/* Insertions, deletions and replacements, without regard to letter case. */
static size_t edit_distance(const char *a, const char *b)
{
    size_t a_length = MIN(strlen(a), COMPARED_MAX), b_length = MIN(strlen(b), COMPARED_MAX);
    size_t row[COMPARED_MAX + 1] = {0};
    for (size_t j = 0; j <= b_length; j++)
        row[j] = j;
    for (size_t i = 1; i <= a_length; i++) {
        size_t diagonal = row[0];
        row[0] = i;
        for (size_t j = 1; j <= b_length; j++) {
            size_t replaced = diagonal + (tolower((unsigned char)a[i - 1]) != tolower((unsigned char)b[j - 1]));
            size_t shifted = MIN(row[j], row[j - 1]) + 1;
            diagonal = row[j];
            row[j] = MIN(replaced, shifted);
        }
    }
    return row[b_length];
}

void nearest_offer(nearest *self, const char *candidate)
{
    size_t distance = edit_distance(self->typed, candidate);
    if (!self->best || distance < self->distance) {
        self->best = candidate;
        self->distance = distance;
    }
}
