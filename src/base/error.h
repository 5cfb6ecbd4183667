/* The one way to report an error: return a negative errno value, and leave a sentence for this thread. */
#pragma once

#include "base/common.h"

void error_write(const char *format, ...) PRINTF_LIKE(1, 2) __attribute__((cold));
void error_write_prefix(const char *format, ...) PRINTF_LIKE(1, 2) __attribute__((cold));
int error_write_errno(const char *format, ...) PRINTF_LIKE(1, 2) __attribute__((cold));

/* Macros, so that the compiler and the analyzer can see the value that comes back. */

/* Sets the sentence and gives `code`, which is negative. */
#define error_set(code, ...) (error_write(__VA_ARGS__), (code))
/* Puts "context: " before the sentence on the way up, and gives `code`. */
#define error_wrap(code, ...) (error_write_prefix(__VA_ARGS__), (code))
/* After a failed system call: sets "what: strerror(errno)" and gives -errno. */
#define error_errno(...) error_negative(error_write_errno(__VA_ARGS__))

static inline int error_negative(int number)
{
    return number > 0 ? -number : -EIO;
}

/* This thread's last sentence. Never NULL. */
const char *error_text(void);

enum { ERROR_TEXT_MAX = 1024 };

/* A result and its sentence, kept across clean-up that may write another sentence. */
typedef struct {
    int code;
    char text[ERROR_TEXT_MAX];
} saved_error;

saved_error error_save(int code);

/* Gives the saved code. If that is negative, its sentence is this thread's again. */
static inline int error_restore(const saved_error *saved)
{
    return saved->code < 0 ? error_set(saved->code, "%s", saved->text) : saved->code;
}
