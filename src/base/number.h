/* Numbers as text, with no floating point: fixed-point decimals, counts, durations and sizes. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/*
 * Reads `length` bytes such as "-12.5" or "3.55E+09" as a count of 10^-decimals.
 * Returns 0 if that is exact, 1 if it was rounded (half away from zero), -EINVAL if the text is not a number and
 * -ERANGE if it does not fit. It sets no sentence, so it serves the hot path too.
 */
int decimal_parse(const char *text, size_t length, int decimals, int64_t *out);

enum { DECIMAL_TEXT_MAX = 24 };

/* Writes value x 10^-decimals, dropping trailing zeros past `min_decimals`. Returns `out`. */
char *decimal_format(char out[DECIMAL_TEXT_MAX], int64_t value, int decimals, int min_decimals);

/* These three return 0, or -EINVAL with a sentence that quotes the text. */
int integer_parse(const char *text, int64_t min, int64_t max, int64_t *out);
/* "250us", "1.5s". The units are ns, us, ms and s. Only 0 may go without one. */
int duration_parse(const char *text, int64_t *out_ns);
/* "4096", "64K", "16MiB". The units are powers of 1024. */
int size_parse(const char *text, int64_t *out_bytes);
