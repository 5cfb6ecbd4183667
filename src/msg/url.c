/* Splits a URL into its scheme, place and query, and resolves the place. */
#include "msg/url.h"

#include <netdb.h>
#include <netinet/in.h>
#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "base/number.h"

static const char *const schemes[] = {[TW_SHM] = "shm", [TW_TCP] = "tcp", [TW_RDMA] = "rdma", [TW_UDP] = "udp"};

static int resolve(const char *host, const char *port, url_address *out)
{
    char bare[URL_TEXT_MAX];
    size_t length = strlen(host);
    bool bracketed = length >= 2 && host[0] == '[' && host[length - 1] == ']';
    snprintf(bare, sizeof bare, "%.*s", (int)(bracketed ? length - 2 : length), host + bracketed);

    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV}, *found;
    int result = getaddrinfo(strcmp(bare, "*") == 0 ? "0.0.0.0" : bare, port, &hints, &found);
    if (result != 0 || !found)
        return error_set(-EINVAL, "cannot resolve '%s': %s", host, gai_strerror(result));
    /* IPv4 first, so that both ends read a name with both kinds of address alike. */
    const struct addrinfo *best = found;
    for (const struct addrinfo *each = found; each && best->ai_family != AF_INET; each = each->ai_next)
        if (each->ai_family == AF_INET)
            best = each;
    memcpy(&out->socket, best->ai_addr, best->ai_addrlen);
    out->socket_size = best->ai_addrlen;
    freeaddrinfo(found);
    return 0;
}

int url_check_host_and_port(const char *place)
{
    const char *colon = strrchr(place, ':');
    int64_t port;
    if (!colon || colon == place || strchr(colon, ']'))
        return error_set(-EINVAL, "'%s' is not host:port", place);
    return integer_parse(colon + 1, 0, UINT16_MAX, &port) < 0 ? error_wrap(-EINVAL, "the port") : 0;
}

static int check_name(const char *name)
{
    size_t length = strlen(name);
    if (length == 0 || length > URL_NAME_MAX ||
        strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-") != length)
        return error_set(-EINVAL, "a name is 1 to %d letters, digits, '.', '_' or '-'", URL_NAME_MAX);
    return 0;
}

static int scheme_find(const char *name, size_t length)
{
    for (int transport = TW_SHM; transport <= TW_UDP; transport++)
        if (strlen(schemes[transport]) == length && strncasecmp(name, schemes[transport], length) == 0)
            return transport;
    return 0;
}

/* Fills in all but the socket address. */
static int read_address(const char *text, size_t length, int transport, url_address *out)
{
    const char *mark = memmem(text, length, "://", 3), *start = mark ? mark + 3 : text;
    if (mark)
        transport = scheme_find(text, (size_t)(mark - text));
    if (!transport)
        return error_set(-EINVAL, "a URL starts with shm://, rdma://, tcp:// or udp://");

    char place[URL_TEXT_MAX - sizeof "rdma://"];
    length -= (size_t)(start - text);
    if (length >= sizeof place)
        return error_set(-EINVAL, "the address is longer than %zu bytes", sizeof place - 1);
    memcpy(place, start, length);
    place[length] = '\0';
    *out = (url_address){.transport = transport};
    snprintf(out->text, sizeof out->text, "%.4s://%s", schemes[transport], place);
    return transport == TW_SHM ? check_name(place) : url_check_host_and_port(place);
}

int url_address_parse(const char *text, size_t length, int transport, url_address *out)
{
    TRY(read_address(text, length, transport, out));
    if (out->transport == TW_SHM)
        return 0;
    const char *place = out->text + strlen(schemes[out->transport]) + strlen("://"), *colon = strrchr(place, ':');
    char host[URL_TEXT_MAX];
    snprintf(host, sizeof host, "%.*s", (int)(colon - place), place);
    return resolve(host, colon + 1, out);
}

int url_host_parse(const char *text, int transport, url_address *out)
{
    *out = (url_address){.transport = transport};
    snprintf(out->text, sizeof out->text, "%s", text);
    return resolve(text, "0", out);
}

static int check_use(int transport, url_use use)
{
    if (transport != (use == USE_LINK ? TW_UDP : TW_TCP))
        return 0;
    return error_set(-EINVAL, use == USE_LINK ? "a link is shm://, rdma:// or tcp://; udp:// is for feeds"
                                              : "a feed is shm://, rdma:// or udp://; tcp:// is for links");
}

int url_parse(const char *text, url_use use, const msg_options *defaults, msg_url *out)
{
    size_t length = strcspn(text, "?");
    out->options = *defaults;
    TRY(url_address_parse(text, length, 0, &out->address));
    TRY(check_use(out->address.transport, use));
    return text[length] ? options_parse(text + length + 1, use, out->address.transport, &out->options) : 0;
}

int url_check(const char *text, url_use use)
{
    size_t length = strcspn(text, "?");
    url_address address;
    TRY(read_address(text, length, 0, &address));
    TRY(check_use(address.transport, use));
    return text[length] ? options_check_spelling(text + length + 1, use) : 0;
}

const char *url_name(const url_address *address)
{
    return address->text + strlen("shm://");
}

uint16_t url_port(const struct sockaddr_storage *socket)
{
    _Static_assert(offsetof(struct sockaddr_in, sin_port) == offsetof(struct sockaddr_in6, sin6_port), "one place");
    uint16_t port;
    memcpy(&port, (const char *)socket + offsetof(struct sockaddr_in, sin_port), sizeof port);
    return ntohs(port);
}

const char *url_scheme(int transport)
{
    return schemes[transport];
}
