#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static _Thread_local char sentence[ERROR_TEXT_MAX];

/* Formats into a copy first, because an argument or the suffix may be the current sentence. */
PRINTF_LIKE(2, 0) static void compose(const char *suffix, const char *format, va_list arguments)
{
    char text[ERROR_TEXT_MAX] = "";
    vsnprintf(text, sizeof text, format, arguments);
    if (suffix) {
        strncat(text, ": ", sizeof text - strlen(text) - 1);
        strncat(text, suffix, sizeof text - strlen(text) - 1);
    }
    memcpy(sentence, text, sizeof text);
}

void error_write(const char *format, ...)
{
    int saved = errno;
    va_list arguments;
    va_start(arguments, format);
    compose(NULL, format, arguments);
    va_end(arguments);
    errno = saved;
}

void error_write_prefix(const char *format, ...)
{
    int saved = errno;
    va_list arguments;
    va_start(arguments, format);
    compose(sentence, format, arguments);
    va_end(arguments);
    errno = saved;
}

int error_write_errno(const char *format, ...)
{
    int number = errno;
    char cause[128];
    va_list arguments;
    va_start(arguments, format);
    compose(strerror_r(number, cause, sizeof cause), format, arguments);
    va_end(arguments);
    return number;
}

const char *error_text(void)
{
    return sentence;
}

saved_error error_save(int code)
{
    saved_error saved = {.code = code};
    memcpy(saved.text, sentence, sizeof sentence);
    return saved;
}
