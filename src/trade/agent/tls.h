/* The calling side of TLS on a non-blocking socket. The process must ignore SIGPIPE. */
#pragma once

#include "net/net.h"

typedef struct {
    const char *name;                 /* the host name or IP address that the peer's certificate must bear */
    const char *ca_file;              /* NULL for the system's authorities */
    const char *cert_file, *key_file; /* ours, if the peer wants one; with no key_file, cert_file holds both */
} tls_options;

/* It carries one connection at a time. */
typedef struct tls_client tls_client;

int tls_open(const tls_options *options, tls_client **out);
void tls_close(tls_client *self);

/* On `bypass`, or on the socket if that is NULL. Either stays the caller's. */
int tls_start(tls_client *self, int fd, net_connection *bypass);
void tls_end(tls_client *self);
/* Returns 0 once the peer is proved, POLLIN or POLLOUT while it waits for that, or an error. */
int tls_shake_hands(tls_client *self);

/* Each returns how many bytes it moved, or an error. A write that stopped short must be offered the rest again. */
int tls_read(tls_client *self, void *data, size_t size);
int tls_write(tls_client *self, const void *data, size_t size);
/* Whether a read would give bytes that the socket no longer shows. */
bool tls_has_input(const tls_client *self);
