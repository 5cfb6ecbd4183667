/* What every check gives: a list of findings, and the one printer for them. */
#pragma once

#include <stdio.h>

#include "base/common.h"

typedef enum { SEVERITY_INFO, SEVERITY_WARNING, SEVERITY_ERROR } severity;

typedef struct {
    const char *id; /* such as "link_narrow"; scripts rely on it. It must be a literal. */
    severity severity;
    char *subject; /* a port, a host, or "file:line" */
    char *message; /* what was seen, what was expected, and what it costs */
    char *fix;     /* the command or the change; "" if there is nothing to do */
} finding;

/* All zero is empty. Adding never fails outright, so that a check needs no error path: printing reports it. */
typedef struct {
    finding *items;
    size_t count, capacity;
    bool is_out_of_memory;
} findings;

/* The texts are copied. `fix` may be NULL. */
void findings_add(findings *self, const char *id, severity level, const char *subject, const char *fix,
                  const char *format, ...) PRINTF_LIKE(6, 7);
void findings_free(findings *self);

size_t findings_count(const findings *self, severity level);
/* Whether there is a warning or worse, which makes a command's status 1. */
bool findings_failed(const findings *self);
const char *severity_name(severity level);

/* The worst come first, and otherwise they keep their order. A last line counts them. */
int findings_print(FILE *out, const findings *self);
/* A new array of {id, severity, subject, message, fix} in that same order, or NULL if memory ran out. */
struct json_t *findings_json(const findings *self);
