/* Faults, each at one place in the fabric. All that have the same kind and cause make one finding. */
#pragma once

#include "fabric/findings.h"
#include "fabric/topology/model.h"

typedef enum {
    FAULT_AT_LINK, /* named by both of its ends */
    FAULT_AT_PORT,
    FAULT_AT_NODE,
} fault_place;

typedef struct {
    const char *id;
    severity level;
    fault_place place;
    const char *fix;
} fault_kind;

typedef struct fault fault;
struct fault {
    const fault_kind *kind;
    const topo_port *port; /* NULL for what is not in the fabric */
    char *name;
    char *cause;
    fault *next;      /* in the list */
    fault *next_same; /* with the same kind and cause */
    fault *last_same; /* set only in the first of them, as is `same_count` */
    size_t same_count;
};

/* All zero is empty. As with findings, running out of memory is reported at the end. */
typedef struct {
    fault *first, *last;
    hash_map causes;
    bool is_out_of_memory;
} fault_list;

/* The format gives the cause. `note` is what differs from place to place, such as a count, or NULL. */
void fault_add(fault_list *self, const fault_kind *kind, const topo_port *port, const char *note, const char *format,
               ...) PRINTF_LIKE(5, 6);
/* For a place that has a name of its own. `port`, which may be NULL, is then only for the drawing. */
void fault_add_named(fault_list *self, const fault_kind *kind, const topo_port *port, const char *name,
                     const char *format, ...) PRINTF_LIKE(5, 6);
void faults_free(fault_list *self);

void faults_group(const fault_list *self, findings *out);
/* A new array of {id, place}: every fault, where a finding names only the first few. */
struct json_t *faults_json(const fault_list *self);
