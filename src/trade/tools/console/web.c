#include "trade/tools/console/web.h"

#include <arpa/inet.h>
#include <sodium.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "base/array.h"
#include "base/error.h"
#include "base/file.h"
#include "base/log.h"
#include "base/text/json.h"

enum { CONNECTIONS_PER_HOST_MAX = 96, IDLE_S = 20, PEM_MAX = 1 << 20 };
#define JSON_TYPE "application/json"
#define TLS_PRIORITIES "NORMAL:-VERS-TLS1.0:-VERS-TLS1.1"

struct web_server {
    web_setup setup;
    socket_address address;
    int listener;
    char *certificate, *key;
    struct MHD_Daemon *daemon;
};

typedef struct {
    char *bytes;
    size_t size, capacity;
} upload;

static const char *lookup(const web_request *request, enum MHD_ValueKind kind, const char *name)
{
    const char *value = MHD_lookup_connection_value(request->connection, kind, name);
    return value ? value : "";
}

const char *web_argument(const web_request *request, const char *name)
{
    return lookup(request, MHD_GET_ARGUMENT_KIND, name);
}

const char *web_header(const web_request *request, const char *name)
{
    return lookup(request, MHD_HEADER_KIND, name);
}

const char *web_cookie(const web_request *request)
{
    return lookup(request, MHD_COOKIE_KIND, request->cookie_name);
}

void web_answer(web_request *request, unsigned status, const char *type, struct MHD_Response *response)
{
    static const char *const headers[][2] = {
        {"Content-Security-Policy", "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
                                    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"},
        {"X-Content-Type-Options", "nosniff"},
        {"Referrer-Policy", "same-origin"},
        {"Cross-Origin-Opener-Policy", "same-origin"},
        {"Cross-Origin-Resource-Policy", "same-origin"},
        {"Cache-Control", "no-store"},
    };
    request->status = status;
    request->response = response;
    if (!response)
        return;
    MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, type);
    for (size_t i = 0; i < COUNT_OF(headers); i++)
        MHD_add_response_header(response, headers[i][0], headers[i][1]);
}

void web_answer_json(web_request *request, unsigned status, json_t *document)
{
    char *text = json_dumps(document, JSON_COMPACT | JSON_REAL_PRECISION(15));
    json_decref(document);
    web_answer(request, status, JSON_TYPE,
               text ? MHD_create_response_from_buffer(strlen(text), text, MHD_RESPMEM_MUST_COPY) : NULL);
    free(text);
}

void web_refuse(web_request *request, unsigned status, const char *code)
{
    web_answer_json(request, status, json_pack("{ss so}", "error", code, "message", json_text(error_text())));
}

void web_set_cookie(web_request *request, const char *value)
{
    char line[256];
    snprintf(line, sizeof line, "%s=%s; Path=/; HttpOnly; SameSite=Strict%s%s", request->cookie_name, value,
             request->is_tls ? "; Secure" : "", value[0] ? "" : "; Max-Age=0");
    if (request->response)
        MHD_add_response_header(request->response, MHD_HTTP_HEADER_SET_COOKIE, line);
}

static bool is_loopback(const socket_address *address)
{
    const void *socket = &address->storage;
    if (address->storage.ss_family == AF_INET6)
        return IN6_IS_ADDR_LOOPBACK(&((const struct sockaddr_in6 *)socket)->sin6_addr);
    return ntohl(((const struct sockaddr_in *)socket)->sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
}

/* Any other name could be a stranger's, which he has pointed at 127.0.0.1. The port is free, for a tunnel's sake. */
static bool names_loopback(const char *host)
{
    char name[INET_ADDRSTRLEN + 1];
    struct in_addr number;
    snprintf(name, sizeof name, "%.*s", (int)(host[0] == '[' ? strcspn(host, "]") + 1 : strcspn(host, ":")), host);
    return strcasecmp(name, "localhost") == 0 || strcmp(name, "[::1]") == 0 ||
           (inet_pton(AF_INET, name, &number) == 1 && ntohl(number.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET);
}

static int check_source(const web_request *request)
{
    const char *host = web_header(request, MHD_HTTP_HEADER_HOST), *origin = web_header(request, "Origin");
    const char *scheme = request->is_tls ? "https://" : "http://";
    if (!request->is_tls && !names_loopback(host))
        return error_set(-EPERM, "without TLS the console answers only as localhost, 127.0.0.1 or [::1]");
    if (origin[0] && (strncmp(origin, scheme, strlen(scheme)) != 0 || strcasecmp(origin + strlen(scheme), host) != 0))
        return error_set(-EPERM, "the request comes from another site's page");
    /* A form cannot send this type, and another site's script would have to ask first. */
    if (request->is_post && strcmp(web_header(request, MHD_HTTP_HEADER_CONTENT_TYPE), JSON_TYPE) != 0)
        return error_set(-EPERM, "a POST must be " JSON_TYPE);
    return 0;
}

/* Gives false once it has refused the request, whose body is then never read. */
static bool admit(web_request *request, const char *method)
{
    if (!request->is_post && strcmp(method, MHD_HTTP_METHOD_GET) != 0) {
        error_write("use GET or POST");
        web_refuse(request, MHD_HTTP_METHOD_NOT_ALLOWED, "bad_request");
    } else if (check_source(request) < 0) {
        web_refuse(request, MHD_HTTP_FORBIDDEN, "forged");
    } else if (strtoull(web_header(request, MHD_HTTP_HEADER_CONTENT_LENGTH), NULL, 10) > WEB_BODY_MAX) {
        error_write("a request has at most %d KiB", WEB_BODY_MAX >> 10);
        web_refuse(request, 413, "bad_request");
    }
    return request->status == 0;
}

static void handle(const web_server *self, web_request *request, const upload *body)
{
    if (request->is_post && body->size)
        request->body = json_loadb(body->bytes, body->size, JSON_REJECT_DUPLICATES, NULL);
    if (request->is_post && !json_is_object(request->body)) {
        error_write("the body is not a JSON object");
        web_refuse(request, MHD_HTTP_BAD_REQUEST, "bad_request");
    } else {
        self->setup.handle(self->setup.context, request);
    }
    json_decref(request->body);
}

static bool gather(upload *body, const char *bytes, size_t size)
{
    if (body->size + size > WEB_BODY_MAX || array_reserve(&body->bytes, &body->capacity, body->size + size, 1) < 0)
        return false;
    memcpy(body->bytes + body->size, bytes, size);
    body->size += size;
    return true;
}

static socket_address peer_of(struct MHD_Connection *connection)
{
    const struct sockaddr *given = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CLIENT_ADDRESS)->client_addr;
    socket_address peer = {.size =
                               given->sa_family == AF_INET6 ? sizeof(struct sockaddr_in6) : sizeof(struct sockaddr_in)};
    memcpy(&peer.storage, given, peer.size);
    return peer;
}

/* The library calls it with the headers, with each piece of the body, and then once more. */
static http_result take(void *context, struct MHD_Connection *connection, const char *url, const char *method,
                        const char *version, const char *bytes, size_t *size, void **state)
{
    const web_server *self = context;
    socket_address peer = peer_of(connection);
    web_request request = {.connection = connection,
                           .path = url,
                           .is_post = strcmp(method, MHD_HTTP_METHOD_POST) == 0,
                           .is_tls = self->certificate != NULL,
                           .peer = &peer};
    snprintf(request.cookie_name, sizeof request.cookie_name, "tickwire_%u", address_port(&self->address.storage));
    (void)version;
    if (!*state && admit(&request, method))
        return (*state = calloc(1, sizeof(upload))) ? MHD_YES : MHD_NO;
    if (*state && *size) {
        bool is_taken = gather(*state, bytes, *size);
        *size = 0;
        return is_taken ? MHD_YES : MHD_NO;
    }
    if (*state)
        handle(self, &request, *state);
    if (!request.response)
        return MHD_NO;
    http_result result = MHD_queue_response(connection, request.status, request.response);
    MHD_destroy_response(request.response);
    return result;
}

static void forget(void *context, struct MHD_Connection *connection, void **state, enum MHD_RequestTerminationCode why)
{
    upload *body = *state;
    (void)context, (void)connection, (void)why;
    if (body && body->bytes)
        sodium_memzero(body->bytes, body->size); /* It may have been a login. */
    free(body ? body->bytes : NULL);
    free(body);
    *state = NULL;
}

int web_open(const web_setup *setup, web_server **out)
{
    web_server *self = *out = calloc(1, sizeof *self);
    size_t size;
    if (!self)
        return error_set(-ENOMEM, "not enough memory");
    *self = (web_server){.setup = *setup, .listener = -1};
    if (address_resolve(setup->listen, &self->address) < 0)
        return error_wrap(-EINVAL, "--listen");
    if (!setup->certificate_file != !setup->key_file)
        return error_set(-EINVAL, "give both --tls-cert and --tls-key");
    if (!setup->certificate_file && !is_loopback(&self->address))
        return error_set(-EINVAL, "%s is not loopback, so it needs TLS: give --tls-cert and --tls-key", setup->listen);
    if (setup->certificate_file) {
        if (MHD_is_feature_supported(MHD_FEATURE_SSL) != MHD_YES)
            return error_set(-ENOTSUP, "this system's libmicrohttpd was built without TLS");
        TRY(file_read(setup->certificate_file, PEM_MAX, &self->certificate, &size));
        TRY(file_read(setup->key_file, PEM_MAX, &self->key, &size));
    }
    self->listener = address_listen(&self->address, WEB_CONNECTIONS_MAX);
    return MIN(self->listener, 0);
}

int web_start(web_server *self)
{
    struct MHD_OptionItem tls[] = {
        {self->certificate ? MHD_OPTION_HTTPS_MEM_CERT : MHD_OPTION_END, 0, self->certificate},
        {MHD_OPTION_HTTPS_MEM_KEY, 0, self->key},
        {MHD_OPTION_HTTPS_PRIORITIES, 0, (char[]){TLS_PRIORITIES}},
        {MHD_OPTION_END, 0, NULL}};
    unsigned flags = MHD_USE_THREAD_PER_CONNECTION | MHD_USE_INTERNAL_POLLING_THREAD | MHD_USE_POLL | MHD_USE_ITC;
    self->daemon = MHD_start_daemon(flags | (self->certificate ? (unsigned)MHD_USE_TLS : 0), 0, NULL, NULL, take, self,
                                    MHD_OPTION_LISTEN_SOCKET, self->listener, MHD_OPTION_CONNECTION_LIMIT,
                                    (unsigned)WEB_CONNECTIONS_MAX, MHD_OPTION_PER_IP_CONNECTION_LIMIT,
                                    (unsigned)CONNECTIONS_PER_HOST_MAX, MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_S,
                                    MHD_OPTION_NOTIFY_COMPLETED, forget, NULL, MHD_OPTION_ARRAY, tls, MHD_OPTION_END);
    self->listener = -1; /* It is the library's now. */
    if (!self->daemon && self->certificate)
        return error_set(-EINVAL, "%s and %s are not a certificate and its unencrypted key, in PEM",
                         self->setup.certificate_file, self->setup.key_file);
    if (!self->daemon)
        return error_set(-EIO, "cannot start the HTTP server");
    log_line("the console is at http%s://%s/", self->certificate ? "s" : "", address_format(&self->address).text);
    return 0;
}

void web_close(web_server *self)
{
    if (!self)
        return;
    if (self->daemon)
        MHD_stop_daemon(self->daemon);
    if (self->listener >= 0)
        close(self->listener);
    free(self->certificate);
    free(self->key);
    free(self);
}
