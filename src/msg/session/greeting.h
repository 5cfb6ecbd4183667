/* Runs a handshake over a connection. */
#pragma once

#include "msg/conn.h"
#include "msg/link_memory.h"
#include "msg/session/handshake.h"

typedef struct {
    conn *conn; /* NULL when there is none */
    handshake handshake;
    struct greeting_job *job; /* the context's helper has it, and the greeting waits; or NULL */
    bool has_computed;        /* and has yet to go on */
    bool has_prepared;
    link_memory memory; /* what greeting_prepare has made, which may be nothing */
} greeting;

/* Makes a listening end's memory, or nothing. */
typedef int memory_maker(const link_terms *terms, link_memory *out);

const conn_transport *transport_find(int transport);

/* Adds a nonce to `own`. `run` is called with the connection's task, at once and whenever it may go on. */
void greeting_start(greeting *self, conn *connection, bool listening, hello own, const msg_options *options,
                    void (*run)(ctx_task *task));
greeting *greeting_of(ctx_task *task);

/* Gives -EAGAIN, an error, or 0: the handshake needs judging, or it is over and the connection has its keys. */
int greeting_advance(greeting *self);

/* Lets the context's helper make the link's memory, before the judging. Gives -EAGAIN while it does, and then 0. */
int greeting_prepare(greeting *self, memory_maker *make);
/* Gives that memory, or makes it now. */
int greeting_take_memory(greeting *self, memory_maker *make, link_memory *out);

/* Passes the connection to a new owner, whose task then runs once. */
conn *greeting_hand_over(greeting *self, void *owner, void (*run)(ctx_task *task));
void greeting_drop(greeting *self);

/* Makes `run` the connection's task, and defers it. */
void conn_own(conn *self, void *owner, void (*run)(ctx_task *task));

static inline void *conn_owner(ctx_task *task)
{
    return CONTAINER_OF(task, conn, task)->owner;
}
