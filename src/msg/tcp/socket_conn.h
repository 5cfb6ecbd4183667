/* Connections and acceptors over non-blocking stream sockets: TCP's, and the Unix ones on which shm peers meet. */
#pragma once

#include "msg/conn.h"

/* Each takes `fd`, and closes it if it fails. */
int socket_conn_open(tw_ctx *ctx, int fd, int transport, bool connecting, conn **out);
/* `take` gives the listening socket's next connection, ready for use, or -EAGAIN or another error. */
int socket_acceptor_open(tw_ctx *ctx, int fd, int transport, int (*take)(int fd), conn_acceptor **out);

/* Frees the connection, and gives its socket to the caller. */
int socket_conn_release(conn *connection);
