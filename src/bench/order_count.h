/* Counts the link hops and the instructions from an order call to its FIX bytes, by stepping through them. */
#pragma once

#include "base/common.h"

typedef enum { PATH_LONE, PATH_REPLICATED, PATH_SPREAD, COUNTED_PATHS } counted_path;

typedef struct {
    const char *key, *label;
} path_name;
extern const path_name path_names[COUNTED_PATHS];

typedef struct {
    unsigned hops;         /* from one thread to another, one after the other */
    uint64_t instructions; /* in user space, of every thread's turns; 0 if this host lets no process be stepped */
} path_count;

int order_count_run(counted_path path, path_count *out);
