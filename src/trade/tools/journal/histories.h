/* The histories under a folder, one for each partition, and what an answer from them must say of itself. */
#pragma once

#include <stdio.h>

#include "trade/cluster/cluster.h"
#include "trade/history/view.h"

/* All zero is empty. */
typedef struct {
    history_view *views; /* by partition */
    size_t count;
} history_list;

/* `dir` is a cluster's folder or one core's. Close it whatever the result. */
int histories_open(history_list *self, const char *dir, int64_t wait_ns);
/* The same for the cores of a cluster that have their folders on this host. Every partition needs one. */
int histories_open_cluster(history_list *self, const cluster *layout, int64_t wait_ns);
void histories_close(history_list *self);

/* Whether nothing is missing from that trading day, or with 0 from any. If something is, it logs what. */
bool histories_check(const history_list *self, uint32_t day);
/* A line for each partition, which names the record that it stands at. */
void histories_print_places(const history_list *self, FILE *out);
/* The same as a new array. */
struct json_t *histories_places_json(const history_list *self);
