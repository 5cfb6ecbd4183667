#include "base/address.h"

#include <netdb.h>
#include <netinet/in.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/number.h"

int address_check(const char *text)
{
    const char *colon = strrchr(text, ':');
    int64_t port;
    if (!colon || colon == text || strchr(colon, ']'))
        return error_set(-EINVAL, "'%s' is not host:port", text);
    return integer_parse(colon + 1, 0, UINT16_MAX, &port) < 0 ? error_wrap(-EINVAL, "the port") : 0;
}

static int resolve(const char *host, size_t length, const char *port, socket_address *out)
{
    char bare[NI_MAXHOST];
    bool bracketed = length >= 2 && host[0] == '[' && host[length - 1] == ']';
    snprintf(bare, sizeof bare, "%.*s", (int)(bracketed ? length - 2 : length), host + bracketed);

    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV}, *found;
    int result = getaddrinfo(strcmp(bare, "*") == 0 ? "0.0.0.0" : bare, port, &hints, &found);
    if (result != 0 || !found)
        return error_set(-EINVAL, "cannot resolve '%.*s': %s", (int)length, host, gai_strerror(result));
    /* IPv4 first, so that both ends read a name with both kinds of address alike. */
    const struct addrinfo *best = found;
    for (const struct addrinfo *each = found; each && best->ai_family != AF_INET; each = each->ai_next)
        if (each->ai_family == AF_INET)
            best = each;
    *out = (socket_address){.size = best->ai_addrlen};
    memcpy(&out->storage, best->ai_addr, best->ai_addrlen);
    freeaddrinfo(found);
    return 0;
}

int address_resolve(const char *text, socket_address *out)
{
    TRY(address_check(text));
    const char *colon = strrchr(text, ':');
    return resolve(text, (size_t)(colon - text), colon + 1, out);
}

int address_resolve_host(const char *host, socket_address *out)
{
    return resolve(host, strlen(host), "0", out);
}

uint16_t address_port(const struct sockaddr_storage *socket)
{
    _Static_assert(offsetof(struct sockaddr_in, sin_port) == offsetof(struct sockaddr_in6, sin6_port), "one place");
    uint16_t port;
    memcpy(&port, (const char *)socket + offsetof(struct sockaddr_in, sin_port), sizeof port);
    return ntohs(port);
}

address_text address_join(const char *host, unsigned port)
{
    address_text joined;
    snprintf(joined.text, sizeof joined.text, strchr(host, ':') ? "[%.255s]:%hu" : "%.255s:%hu", host, (uint16_t)port);
    return joined;
}

address_text address_format(const socket_address *address)
{
    char host[256] = "";
    getnameinfo((const struct sockaddr *)&address->storage, address->size, host, sizeof host, NULL, 0, NI_NUMERICHOST);
    return address_join(host, address_port(&address->storage));
}

/* With a backlog of 0 the socket does not listen. */
static int open_bound(socket_address *address, int backlog)
{
    struct sockaddr *name = (struct sockaddr *)&address->storage;
    address_text wanted = address_format(address);
    int on = 1, fd = socket(name->sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd >= 0 && setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) == 0 &&
        bind(fd, name, address->size) == 0 && (backlog == 0 || listen(fd, backlog) == 0) &&
        getsockname(fd, name, &address->size) == 0)
        return fd;
    int result = error_errno("cannot %s %s", backlog ? "listen on" : "use the address", wanted.text);
    if (fd >= 0)
        close(fd);
    return result;
}

int address_reserve(socket_address *address)
{
    return open_bound(address, 0);
}

int address_listen(socket_address *address, int backlog)
{
    return open_bound(address, MAX(backlog, 1));
}
