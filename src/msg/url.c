/* Splits a URL into its scheme, place and query, and resolves the place. */
#include "msg/url.h"

#include <stdio.h>
#include <string.h>

#include "base/error.h"

static const char *const schemes[] = {[TW_SHM] = "shm", [TW_TCP] = "tcp", [TW_RDMA] = "rdma", [TW_UDP] = "udp"};

static void set_socket(url_address *self, const socket_address *resolved)
{
    self->socket = resolved->storage;
    self->socket_size = resolved->size;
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
    return transport == TW_SHM ? check_name(place) : address_check(place);
}

int url_address_parse(const char *text, size_t length, int transport, url_address *out)
{
    TRY(read_address(text, length, transport, out));
    if (out->transport == TW_SHM)
        return 0;
    socket_address resolved;
    TRY(address_resolve(out->text + strlen(schemes[out->transport]) + strlen("://"), &resolved));
    set_socket(out, &resolved);
    return 0;
}

int url_host_parse(const char *text, int transport, url_address *out)
{
    *out = (url_address){.transport = transport};
    snprintf(out->text, sizeof out->text, "%s", text);
    socket_address resolved;
    TRY(address_resolve_host(text, &resolved));
    set_socket(out, &resolved);
    return 0;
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

const char *url_scheme(int transport)
{
    return schemes[transport];
}
