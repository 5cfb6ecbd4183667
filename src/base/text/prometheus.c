#include "base/text/prometheus.h"

#include <string.h>

char *prometheus_put_label(char *out, const char *name, const char *text)
{
    size_t length = strnlen(text, PROMETHEUS_LABEL_BYTES_MAX);
    while (length > 0 && (text[length] & 0xc0) == 0x80)
        length--;
    out = stpcpy(stpcpy(out, name), "=\"");
    for (size_t i = 0; i < length; i++) {
        if (text[i] == '\\' || text[i] == '"')
            *out++ = '\\';
        *out++ = (unsigned char)text[i] < ' ' ? '?' : text[i];
    }
    return stpcpy(out, "\"");
}
