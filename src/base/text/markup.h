/* What every page and drawing that we write needs: text that stays text, and round steps for an axis. */
#pragma once

#include <stdio.h>

/*
 * Writes text of any origin for an HTML or XML element or a quoted attribute. Text that is not UTF-8, such as a file
 * name, is tried as GBK. Control characters, and bytes that are neither, become '?'.
 */
void markup_put_text(FILE *out, const char *text);

/* The least of 1, 2 or 5 times a power of ten that covers `span`, which is positive, in `steps` steps. */
double markup_axis_step(double span, int steps);
