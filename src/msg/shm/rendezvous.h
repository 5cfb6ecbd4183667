/*
 * How processes of one user find each other by name: Unix stream sockets in the abstract namespace, which leave no
 * file after a crash. Both ends check SO_PEERCRED. Every descriptor is non-blocking and closed on exec.
 */
#pragma once

#include <stddef.h>

/* Each gives a descriptor or an error. `space` ("link" or "feed") keeps the two kinds of name apart. */
int rendezvous_listen(const char *space, const char *name);
/* -ECONNREFUSED if nobody listens or the queue is full. */
int rendezvous_connect(const char *space, const char *name);
/* -EAGAIN if nobody is waiting. Other users are turned away. */
int rendezvous_accept(int listener);

/* Passes a descriptor along with a few bytes. */
int rendezvous_send(int socket, int fd, const void *data, size_t size);
/* Gives the descriptor that came with exactly `size` bytes, or -EAGAIN, -ECONNRESET or -EPROTO. */
int rendezvous_receive(int socket, void *data, size_t size);
