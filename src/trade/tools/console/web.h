/*
 * The console's HTTP server: TLS, limits, the headers of every answer, and the refusal of requests that another site
 * has forged. Each connection has a thread, so a handler may block.
 */
#pragma once

#include <jansson.h>

#include "base/address.h"
#include "base/text/http.h"

enum { WEB_CONNECTIONS_MAX = 256, WEB_BODY_MAX = 1 << 20 };

typedef struct {
    struct MHD_Connection *connection;
    const char *path;
    bool is_post, is_tls;
    json_t *body; /* of a POST: an object */
    const socket_address *peer;
    char cookie_name[sizeof "tickwire_65535"]; /* browsers share a host's cookies among its ports */

    /* The answer. With no `response`, the connection is closed. */
    unsigned status;
    struct MHD_Response *response;
} web_request;

typedef void web_handler(void *context, web_request *request);

typedef struct {
    const char *listen;
    const char *certificate_file, *key_file; /* PEM; both or neither */
    web_handler *handle;
    void *context;
} web_setup;

typedef struct web_server web_server;

/* Takes the port, and refuses any address but loopback without TLS. Close `*out` whatever the result. */
int web_open(const web_setup *setup, web_server **out);
/* Starts answering, and logs the URL. */
int web_start(web_server *self);
/* Waits for the handlers that are running. NULL is ignored. */
void web_close(web_server *self);

/* These three give "" for what is absent. */
const char *web_argument(const web_request *request, const char *name);
const char *web_header(const web_request *request, const char *name);
const char *web_cookie(const web_request *request);

/* It takes the response or the document, either of which may be NULL for want of memory. */
void web_answer(web_request *request, unsigned status, const char *type, struct MHD_Response *response);
void web_answer_json(web_request *request, unsigned status, json_t *document);
/* {error: `code`, message: this thread's sentence}. The page has its own words for each code. */
void web_refuse(web_request *request, unsigned status, const char *code);
/* After an answer. An empty value removes it. */
void web_set_cookie(web_request *request, const char *value);
