/* "host:port" and "[v6]:port": checking, resolving and writing them, and TCP sockets that are bound to them. */
#pragma once

#include <sys/socket.h>

#include "base/common.h"

typedef struct {
    struct sockaddr_storage storage;
    socklen_t size;
} socket_address;

/* Finds the mistakes that would be mistakes on any host, so it resolves no name. */
int address_check(const char *text);

/* These two may block on DNS. "*" is every IPv4 address. */
int address_resolve(const char *text, socket_address *out);
/* Reads an IP address or host name that has no port. */
int address_resolve_host(const char *host, socket_address *out);

uint16_t address_port(const struct sockaddr_storage *socket);

typedef struct {
    char text[sizeof "[]:65535" + 255];
} address_text;

/* Puts an IPv6 address in brackets. */
address_text address_join(const char *host, unsigned port);
address_text address_format(const socket_address *address);

/*
 * Gives a socket that is bound and does not listen, or a negative errno value. That reserves the port: a server can
 * still take it by number, and nobody gets it by chance. A port of 0 in `address` becomes the one that was given.
 */
int address_reserve(socket_address *address);
/* Likewise, but the socket listens. It does not block. */
int address_listen(socket_address *address, int backlog);
