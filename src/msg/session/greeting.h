/* Runs a handshake over a connection. */
#pragma once

#include "msg/conn.h"
#include "msg/session/handshake.h"

typedef struct {
    conn *conn; /* NULL when there is none */
    handshake handshake;
} greeting;

const conn_transport *transport_find(int transport);

/* Adds a nonce to `own`. `run` is called with the connection's task, at once and whenever it may go on. */
void greeting_start(greeting *self, conn *connection, bool listening, hello own, const msg_options *options,
                    void (*run)(ctx_task *task));
greeting *greeting_of(ctx_task *task);

/* Gives -EAGAIN, an error, or 0: the handshake needs judging, or it is over and the connection has its keys. */
int greeting_advance(greeting *self);

/* Passes the connection to a new owner, whose task then runs once. */
conn *greeting_hand_over(greeting *self, void *owner, void (*run)(ctx_task *task));
void greeting_drop(greeting *self);

/* Makes `run` the connection's task, and defers it. */
void conn_own(conn *self, void *owner, void (*run)(ctx_task *task));

static inline void *conn_owner(ctx_task *task)
{
    return CONTAINER_OF(task, conn, task)->owner;
}
