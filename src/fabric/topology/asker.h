/*
 * Questions to a live fabric, a few in flight at a time. Get is the only method here, which is why no command can
 * change a fabric.
 */
#pragma once

#include "fabric/topology/model.h"

typedef struct fabric_asker fabric_asker;

/* Where this host joins the fabric. */
typedef struct {
    char device[20];
    int port;
} local_port;

typedef enum {
    ASK_BY_ROUTE, /* a node's management agent, even with no subnet manager */
    ASK_BY_LID,   /* the same, through the forwarding tables */
    ASK_COUNTERS,
    ASK_ADMINISTRATOR, /* the master subnet manager's SA */
} question_kind;

enum { QUESTION_DATA_BYTES = 64 };

typedef struct question question;
struct question {
    question_kind kind;
    directed_route route;
    int lid;
    unsigned attribute, modifier;
    uint64_t mask; /* the fields of `data` that the administrator is to match */
    uint8_t data[QUESTION_DATA_BYTES];
    /* `answer` is the attribute, or NULL after a refusal or a timeout. It must not ask another question. */
    void (*on_answer)(const question *asked, uint8_t *answer);
    void *subject;
};

/* Completes `where`: an empty device or port 0 stands for the first InfiniBand port that is up. -ENODEV if none. */
int local_port_find(local_port *where);

int asker_open(const local_port *where, fabric_asker **out);
/* NULL is ignored. */
void asker_close(fabric_asker *self);
/* Later questions get one try of this length. With 0 they get the usual patience again. */
void asker_hurry(fabric_asker *self, int timeout_ms);
/* The answer comes during this or a later call. A failure of the port is kept for asker_wait. */
void asker_ask(fabric_asker *self, const question *asked);
/* Returns when every question has had its answer. */
int asker_wait(fabric_asker *self);
