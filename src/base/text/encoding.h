/* Turns text as Chinese systems save it into UTF-8. */
#pragma once

#include <iconv.h>

#include "base/common.h"

enum { UTF8_GROWTH = 3 };

/* Opens a converter to UTF-8 for text that starts with `sample`. Text in another encoding fails when it is converted.
 */
int encoding_open(const char *sample, size_t size, iconv_t *out);

/* A copy of UTF-8 or GBK text as UTF-8, which the caller frees. NULL if it is neither, or there is no memory. */
char *text_to_utf8(const char *text);
