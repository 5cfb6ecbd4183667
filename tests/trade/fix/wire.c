#include "wire.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"

static unsigned checksum_of(const char *data, size_t size)
{
    unsigned sum = 0;
    for (size_t i = 0; i < size; i++)
        sum += (unsigned char)data[i];
    return sum % 256;
}

size_t wire_compose(char out[WIRE_MAX], const char *text, int64_t now_ns)
{
    char plain[WIRE_MAX] = "", *at = plain;
    while (*text) {
        assert_true(at < plain + WIRE_MAX - 64);
        if (strncmp(text, "<TIME", 5) == 0) {
            struct tm parts;
            time_t second = now_ns / NS_PER_S + strtol(text + 5, NULL, 10);
            at += strftime(at, 32, "%Y%m%d-%H:%M:%S", gmtime_r(&second, &parts));
            text = strchr(text, '>') + 1;
        } else {
            *at++ = *text == '|' ? '\001' : *text;
            text++;
        }
    }
    const char *body = strchr(plain, '\001') + 1, *trailer = memrchr(plain, '\001', at - plain - 1);
    if (strncmp(trailer, "\00110=", 4) != 0)
        trailer = NULL;
    int size = strstr(plain, "\0019=") ? snprintf(out, WIRE_MAX, "%s", plain)
                                       : snprintf(out, WIRE_MAX, "%.*s9=%d\001%s", (int)(body - plain), plain,
                                                  (int)((trailer ? trailer + 1 : at) - body), body);
    if (!trailer)
        size += snprintf(out + size, WIRE_MAX - size, "10=%03u\001", checksum_of(out, size));
    return size;
}

const char *wire_show(const char *data, size_t size)
{
    static char text[WIRE_MAX];
    assert_in_range(size, 20, WIRE_MAX - 1);
    for (size_t i = 0; i < size; i++)
        text[i] = data[i] == '\001' ? '|' : data[i];
    text[size] = '\0';
    char *body, trailer[16];
    const char *length = strstr(text, "|9=");
    assert_non_null(length);
    assert_int_not_equal(length[3], '0');
    size_t declared = strtoul(length + 3, &body, 10);
    assert_int_equal(declared, text + size - 7 - (body + 1));
    snprintf(trailer, sizeof trailer, "|10=%03u|", checksum_of(data, size - 7));
    assert_string_equal(text + size - 8, trailer);
    return text;
}
