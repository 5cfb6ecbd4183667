/* Where the two sides of a pairing differ, and the commands that would bring ours in line. */
#pragma once

#include <jansson.h>

#include "trade/tools/reconcile/ours.h"

/*
 * Gives the answer of `reconcile --json`. Its commands come in an order in which they can be run.
 * `only` is one account, or NULL.
 */
int mismatches_find(pairing *books, history_list *histories, const char *cluster_file, const char *only, json_t **out);
