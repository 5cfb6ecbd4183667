/* Finds the known word that a misspelt one was most likely meant to be. */
#pragma once

#include <stddef.h>

/* Start with {.typed = word}, offer each candidate, then read `best`, which stays NULL if none was offered. */
typedef struct {
    const char *typed;
    const char *best;
    size_t distance;
} nearest;

void nearest_offer(nearest *self, const char *candidate);
