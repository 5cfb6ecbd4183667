/* Lines for the operator, on standard error. Never called on the order path. */
#pragma once

#include "base/common.h"

/* The name that starts each later line. Set it before any thread starts. */
void log_set_name(const char *name);

/* Writes one whole line, with control characters shown as '?', so that a peer's text cannot forge a line. */
void log_line(const char *format, ...) PRINTF_LIKE(1, 2) __attribute__((cold));
