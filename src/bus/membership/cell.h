/* One durable value that changes by compare-and-swap: a locked file, or a key in etcd. The calls block. */
#pragma once

#include "bus/bus.h"

enum { CELL_TEXT_MAX = 512 }; /* one disk sector, with the zero byte */

typedef struct cell cell;
struct cell {
    /*
     * If `next` is not NULL and the value is `expected`, stores `next`. Either way it gives the value that results.
     * The empty text stands for no value. After an error the swap may or may not happen.
     */
    int (*swap)(cell *self, const char *expected, const char *next, char now[CELL_TEXT_MAX]);
    /* Removes the value for good. */
    void (*erase)(cell *self);
    void (*close)(cell *self);
    /* Changes nothing. Fails, with a sentence, if reads may work but a swap would be refused now or soon. May be NULL.
     */
    int (*inspect)(cell *self);
};

int cell_open_file(const char *path, int64_t timeout_ns, cell **out);
/* Does not connect yet. */
int cell_open_etcd(const bus_membership *config, const char *key, cell **out);
