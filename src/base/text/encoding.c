#include "base/text/encoding.h"

#include <stdlib.h>
#include <string.h>
#include <uchardet.h>

#include "base/error.h"

static int open_named(const char *name, iconv_t *out)
{
    iconv_t opened = iconv_open("UTF-8", name);
    if (opened == (iconv_t)-1)
        return error_errno("cannot convert from %s", name);
    *out = opened;
    return 0;
}

/* The sample may end inside a character. */
static bool converts(iconv_t converter, const char *sample, size_t size)
{
    for (char *in = (char *)sample;;) {
        char scratch[1024], *out = scratch;
        size_t room = sizeof scratch;
        if (iconv(converter, &in, &size, &out, &room) != (size_t)-1 || errno != E2BIG)
            return size == 0 || errno == EINVAL;
    }
}

int encoding_open(const char *sample, size_t size, iconv_t *out)
{
    TRY(open_named("UTF-8", out));
    if (converts(*out, sample, size))
        return 0;
    iconv_close(*out);
    *out = NULL;
    uchardet_t detector = uchardet_new();
    uchardet_handle_data(detector, sample, size);
    uchardet_data_end(detector);
    const char *name = uchardet_get_charset(detector);
    /*
     * It takes a few Chinese words, such as one column's name, for Western or Thai. GB2312 is the part of GBK that
     * text in those languages does not fit.
     */
    bool is_ours = strcmp(name, "GB18030") == 0 || strcmp(name, "UTF-16") == 0;
    int result = open_named(is_ours ? name : "GB2312", out);
    uchardet_delete(detector);
    return result;
}

char *text_to_utf8(const char *text)
{
    size_t in_left = strlen(text), out_left = UTF8_GROWTH * in_left;
    iconv_t converter = NULL;
    if (encoding_open(text, in_left, &converter) < 0)
        return NULL;
    char *copy = calloc(out_left + 1, 1), *in = (char *)text, *out = copy;
    if (copy && iconv(converter, &in, &in_left, &out, &out_left) == (size_t)-1) {
        free(copy);
        copy = NULL;
    }
    iconv_close(converter);
    return copy;
}
