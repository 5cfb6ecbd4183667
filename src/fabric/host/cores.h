/* Sets of cores, in the kernel's spelling: "2-5,8". */
#pragma once

#include <sched.h>

#include "base/common.h"

enum { CORES_TEXT_SIZE = 5 * CPU_SETSIZE };

#define FOR_EACH_CORE(core, set)                                                                                       \
    for (size_t core = 0; (core) < CPU_SETSIZE; (core)++) /* NOLINT(bugprone-macro-parentheses) */                     \
        if (CPU_ISSET(core, set))

/* Adds the listed cores to `out`. An empty list is valid. */
int cores_parse(const char *text, cpu_set_t *out);
char *cores_format(char out[CORES_TEXT_SIZE], const cpu_set_t *cores);
/* The cores of `all` that are not in `others`. */
cpu_set_t cores_without(const cpu_set_t *all, const cpu_set_t *others);
