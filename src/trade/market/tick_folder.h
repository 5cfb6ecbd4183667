/* Turns folders into the tick files that they hold. */
#pragma once

#include "trade/market/ticks.h"

/* Whether the name ends as a tick file's does: in .csv, .tsv or .txt, with or without .gz. */
bool tick_file_is_named_so(const char *path);

typedef struct {
    char *items[TICK_FILES_MAX];
    size_t count;
} tick_paths;

/* A folder gives its tick files by name, and any other path gives itself. Free the list whatever the result. */
int tick_paths_add(tick_paths *self, const char *path);
void tick_paths_free(tick_paths *self);
