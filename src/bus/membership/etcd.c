/* A cell in one etcd key, through the v3 JSON gateway. Connections stay open between calls. */
#include <curl/curl.h>
#include <jansson.h>
#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/error.h"
#include "bus/membership/cell.h"

enum {
    ENDPOINTS_MAX = 9,
    URL_MAX = 256,
    REPLY_MAX = 4 << 20, /* for the page of metrics; the other replies are small */
    TOKEN_MAX = 2048,
    BASE64 = sodium_base64_VARIANT_ORIGINAL,
    BASE64_MAX = sodium_base64_ENCODED_LEN(CELL_TEXT_MAX, BASE64),
    FULL_PERCENT = 80,
    /* Checking a password is slow on purpose. */
    LOGIN_TIMEOUT_MS = 5000,
    INSPECTION_TIMEOUT_MS = 500,
    PATIENCE_MAX = 8,
};

typedef struct {
    cell calls;
    CURL *curl;
    char endpoints[ENDPOINTS_MAX][URL_MAX];
    unsigned endpoint_count, current;
    long timeout_ms;
    long patience; /* multiplies the timeout, so that an etcd that is slow but alive gets through in the end */
    json_t *login; /* NULL without credentials */
    char token[TOKEN_MAX];
    char key[BASE64_MAX];
    char *reply; /* with a zero byte after it, once there is any */
    size_t reply_size, reply_capacity;
    char curl_error[CURL_ERROR_SIZE];
} etcd;

static const char *to_base64(char out[BASE64_MAX], const char *text)
{
    return sodium_bin2base64(out, BASE64_MAX, (const unsigned char *)text, strnlen(text, CELL_TEXT_MAX), BASE64);
}

static size_t collect_reply(char *data, size_t one, size_t size, void *context)
{
    (void)one;
    etcd *self = context;
    if (size > REPLY_MAX - self->reply_size ||
        array_reserve(&self->reply, &self->reply_capacity, self->reply_size + size + 1, 1) < 0)
        return 0;
    memcpy(self->reply + self->reply_size, data, size);
    self->reply_size += size;
    self->reply[self->reply_size] = '\0';
    return size;
}

/* With no body it is a GET. */
static CURLcode transfer(etcd *self, const char *url, const char *body, long timeout_ms)
{
    char authorization[TOKEN_MAX + 32];
    snprintf(authorization, sizeof authorization, "Authorization: %s", self->token);
    /* An etcd that has lost its leader then fails at once, where it would otherwise hold the request. */
    struct curl_slist fail_fast = {"Grpc-Metadata-hasleader: true", NULL}, with_token = {authorization, &fail_fast};
    self->reply_size = 0;
    self->curl_error[0] = '\0';
    curl_easy_setopt(self->curl, CURLOPT_URL, url);
    curl_easy_setopt(self->curl, CURLOPT_POSTFIELDS, body);
    curl_easy_setopt(self->curl, CURLOPT_HTTPGET, (long)!body);
    curl_easy_setopt(self->curl, CURLOPT_TIMEOUT_MS, timeout_ms);
    curl_easy_setopt(self->curl, CURLOPT_CONNECTTIMEOUT_MS, self->timeout_ms * self->patience);
    curl_easy_setopt(self->curl, CURLOPT_HTTPHEADER, self->token[0] ? &with_token : &fail_fast);
    CURLcode code = curl_easy_perform(self->curl);
    curl_easy_setopt(self->curl, CURLOPT_HTTPHEADER, NULL);
    return code;
}

/* Refusals that last until an operator acts, by their gRPC status. */
static const struct refusal {
    json_int_t status;
    int code;
    const char *fix;
} refusals[] = {
    {7, -EACCES, "; grant this user readwrite on the prefix /tickwire/"},
    {8, -ENOSPC, "; if its database is full, run etcdctl compact, defrag and alarm disarm"},
    {15, -EUCLEAN, "; replace the damaged member, and run etcdctl alarm disarm"},
    {16, -EKEYEXPIRED, ""},
};

static struct refusal refusal_of(const json_t *reply)
{
    for (size_t i = 0; i < COUNT_OF(refusals); i++)
        if (json_integer_value(json_object_get(reply, "code")) == refusals[i].status)
            return refusals[i];
    return (struct refusal){.code = -EIO, .fix = ""};
}

static int judge_reply(etcd *self, const char *endpoint, json_t **reply)
{
    long status = 0;
    curl_easy_getinfo(self->curl, CURLINFO_RESPONSE_CODE, &status);
    *reply = json_loadb(self->reply, self->reply_size, 0, NULL);
    if (status == 200 && json_object_get(*reply, "header"))
        return 0;
    const char *message = json_string_value(json_object_get(*reply, "message"));
    struct refusal refusal = refusal_of(*reply);
    int code = !message && status == 404 ? -ENOSYS : refusal.code;
    if (message)
        error_write("etcd at %s: %s%s", endpoint, message, refusal.fix);
    else if (code == -ENOSYS)
        error_write("etcd at %s has no v3 JSON gateway: it needs version 3.4 or later, and with a configuration file, "
                    "the line 'enable-grpc-gateway: true'",
                    endpoint);
    else
        error_write("etcd at %s: HTTP status %ld: %.*s", endpoint, status, (int)MIN(self->reply_size, 200),
                    self->reply_size ? self->reply : "");
    json_decref(*reply);
    return code;
}

static int post(etcd *self, const char *path, const json_t *request, long timeout_ms, json_t **reply)
{
    const char *endpoint = self->endpoints[self->current];
    char url[URL_MAX + 32], *body = json_dumps(request, JSON_COMPACT);
    if (!body)
        return error_set(-ENOMEM, "not enough memory for a request to etcd");
    snprintf(url, sizeof url, "%s/v3/%s", endpoint, path);
    CURLcode code = transfer(self, url, body, timeout_ms);
    free(body);
    if (code != CURLE_OK)
        return error_set(code == CURLE_OPERATION_TIMEDOUT ? -ETIMEDOUT : -EIO, "etcd at %s: %s", endpoint,
                         self->curl_error[0] ? self->curl_error : curl_easy_strerror(code));
    return judge_reply(self, endpoint, reply);
}

static int log_in(etcd *self)
{
    json_t *reply;
    self->token[0] = '\0';
    TRY(post(self, "auth/authenticate", self->login, MAX(self->timeout_ms, LOGIN_TIMEOUT_MS), &reply));
    const char *token = json_string_value(json_object_get(reply, "token"));
    bool usable = token && *token && strlen(token) < TOKEN_MAX && !strpbrk(token, "\r\n");
    if (usable)
        snprintf(self->token, sizeof self->token, "%s", token);
    json_decref(reply);
    return usable ? 0 : error_set(-EPROTO, "etcd at %s gave no usable token", self->endpoints[self->current]);
}

static int call_current(etcd *self, const char *path, const json_t *request, json_t **reply)
{
    if (self->login && !self->token[0])
        TRY(log_in(self));
    int result = post(self, path, request, self->timeout_ms * self->patience, reply);
    /* A token expires, and goes stale whenever a user or role changes. */
    if (self->login && (result == -EKEYEXPIRED || (result < 0 && strstr(error_text(), "auth")))) {
        TRY(log_in(self));
        result = post(self, path, request, self->timeout_ms * self->patience, reply);
    }
    return result;
}

/* Tries each endpoint once, from the one that last worked. Repeating a swap is harmless. Releases `request`. */
static int call(etcd *self, const char *path, json_t *request, json_t **reply)
{
    int result = call_current(self, path, request, reply);
    for (unsigned tries = 1; result < 0; tries++) {
        self->current = (self->current + 1) % self->endpoint_count;
        if (tries == self->endpoint_count)
            break;
        result = call_current(self, path, request, reply);
    }
    json_decref(request);
    self->patience = result == -ETIMEDOUT ? MIN(2 * self->patience, PATIENCE_MAX) : MAX(self->patience / 2, 1);
    return result;
}

static int take_value(const json_t *range, char now[CELL_TEXT_MAX])
{
    const char *coded = json_string_value(json_object_get(json_array_get(json_object_get(range, "kvs"), 0), "value"));
    size_t size = 0;
    if (!range)
        return error_set(-EPROTO, "etcd's answer lacks the key's value");
    if (coded && sodium_base642bin((unsigned char *)now, CELL_TEXT_MAX - 1, coded, strlen(coded), NULL, &size, NULL,
                                   BASE64) != 0)
        return error_set(-EPROTO, "the value in etcd is not a membership");
    now[size] = '\0';
    return 0;
}

static json_t *swap_request(const etcd *self, const char *expected, const char *next)
{
    char coded[BASE64_MAX];
    json_t *compare =
        *expected ? json_pack("{ssssss}", "key", self->key, "target", "VALUE", "value", to_base64(coded, expected))
                  : json_pack("{ssssss}", "key", self->key, "target", "CREATE", "create_revision", "0");
    return json_pack("{s[o]s[{s{ssss}}]s[{s{ss}}]}", "compare", compare, "success", "request_put", "key", self->key,
                     "value", to_base64(coded, next), "failure", "request_range", "key", self->key);
}

static int etcd_swap(cell *calls, const char *expected, const char *next, char now[CELL_TEXT_MAX])
{
    etcd *self = CONTAINER_OF(calls, etcd, calls);
    json_t *reply;
    int result = 0;
    TRY(next ? call(self, "kv/txn", swap_request(self, expected, next), &reply)
             : call(self, "kv/range", json_pack("{ss}", "key", self->key), &reply));
    if (!next)
        result = take_value(reply, now);
    else if (json_is_true(json_object_get(reply, "succeeded")))
        snprintf(now, CELL_TEXT_MAX, "%s", next);
    else
        result =
            take_value(json_object_get(json_array_get(json_object_get(reply, "responses"), 0), "response_range"), now);
    json_decref(reply);
    return result;
}

static void etcd_erase(cell *calls)
{
    etcd *self = CONTAINER_OF(calls, etcd, calls);
    json_t *reply;
    if (call(self, "kv/deleterange", json_pack("{ss}", "key", self->key), &reply) == 0)
        json_decref(reply);
}

static double read_metric(const etcd *self, const char *line_start)
{
    const char *line = self->reply_size ? strstr(self->reply, line_start) : NULL;
    return line ? strtod(line + strlen(line_start), NULL) : 0;
}

/* Before version 3.6, only the page of metrics gives the quota. */
static int check_room(etcd *self)
{
    char url[URL_MAX + 32];
    snprintf(url, sizeof url, "%s/metrics", self->endpoints[self->current]);
    if (transfer(self, url, NULL, INSPECTION_TIMEOUT_MS) != CURLE_OK)
        return 0;
    double size = read_metric(self, "\netcd_mvcc_db_total_size_in_bytes "),
           quota = read_metric(self, "\netcd_server_quota_backend_bytes ");
    if (quota <= 0 || size < quota * FULL_PERCENT / 100)
        return 0;
    return error_set(-ENOSPC,
                     "etcd at %s has used over %d%% of its quota of %.0f bytes: run etcdctl compact and defrag, or "
                     "raise --quota-backend-bytes",
                     self->endpoints[self->current], FULL_PERCENT, quota);
}

/*
 * Offers each endpoint a swap that expects a value that no membership has. etcd checks its quota, its alarms and our
 * rights before it compares, so the swap meets all that a real one would, and stores nothing. An endpoint that does
 * not answer is left to the real calls.
 */
static int etcd_inspect(cell *calls)
{
    etcd *self = CONTAINER_OF(calls, etcd, calls);
    char longest[CELL_TEXT_MAX] = "";
    memset(longest, '-', sizeof longest - 1);
    json_t *request = swap_request(self, longest, longest), *reply;
    int result = 0;
    self->timeout_ms = INSPECTION_TIMEOUT_MS;
    for (unsigned i = 0; i < self->endpoint_count && result == 0; i++) {
        self->current = i;
        if ((result = call_current(self, "kv/txn", request, &reply)) == 0) {
            json_decref(reply);
            result = check_room(self);
        } else if (result != -ENOSYS && result != -ENOSPC && result != -EACCES && result != -EUCLEAN) {
            result = 0;
        }
    }
    json_decref(request);
    return result;
}

static void etcd_close(cell *calls)
{
    etcd *self = CONTAINER_OF(calls, etcd, calls);
    curl_easy_cleanup(self->curl);
    json_decref(self->login);
    sodium_memzero(self->token, sizeof self->token);
    free(self->reply);
    free(self);
}

static int add_endpoint(etcd *self, const char *text, size_t length, bool tls)
{
    while (length > 0 && text[length - 1] == '/')
        length--;
    if (self->endpoint_count == ENDPOINTS_MAX || length > URL_MAX - sizeof "https://")
        return error_set(-EINVAL, "etcd takes at most %d endpoints of %zu bytes", ENDPOINTS_MAX,
                         URL_MAX - sizeof "https://");
    if (memchr(text, '@', length))
        return error_set(-EINVAL, "an etcd endpoint holds no credentials: give the user and password separately");
    char *url = self->endpoints[self->endpoint_count++];
    const char *scheme = memmem(text, length, "://", 3) ? "" : tls ? "https://" : "http://";
    snprintf(url, URL_MAX, "%s%.*s", scheme, (int)length, text);
    if (strncasecmp(url, "https://", 8) == 0 || (!tls && strncasecmp(url, "http://", 7) == 0))
        return 0;
    return error_set(-EINVAL, "the etcd endpoint '%s' does not start with %s", url,
                     tls ? "https://, though TLS files are given" : "http:// or https://");
}

static int set_file(etcd *self, CURLoption option, const char *path)
{
    if (!path || !*path)
        return 0;
    if (access(path, R_OK) != 0)
        return error_errno("cannot read %s, which is for etcd", path);
    curl_easy_setopt(self->curl, option, path);
    return 0;
}

static int configure(etcd *self, const bus_membership *config)
{
    bool tls = (config->etcd_ca_file && *config->etcd_ca_file) || (config->etcd_cert_file && *config->etcd_cert_file);
    for (const char *at = config->etcd_endpoints; *(at += strspn(at, ", \t")); at += strcspn(at, ", \t"))
        TRY(add_endpoint(self, at, strcspn(at, ", \t"), tls));
    if (self->endpoint_count == 0)
        return error_set(-EINVAL, "'%s' names no etcd endpoint", config->etcd_endpoints);
    if (config->etcd_user && *config->etcd_user) {
        self->login = json_pack("{ssss}", "name", config->etcd_user, "password", config->etcd_password);
        if (!self->login)
            return error_set(-EINVAL, "the etcd user needs a password, and both must be UTF-8");
    }
    self->curl = curl_easy_init();
    if (!self->curl)
        return error_set(-ENOMEM, "cannot start libcurl");
    TRY(set_file(self, CURLOPT_CAINFO, config->etcd_ca_file));
    TRY(set_file(self, CURLOPT_SSLCERT, config->etcd_cert_file));
    TRY(set_file(self, CURLOPT_SSLKEY, config->etcd_key_file));
    curl_easy_setopt(self->curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(self->curl, CURLOPT_PROXY, ""); /* A proxy in the environment is meant for other traffic. */
    curl_easy_setopt(self->curl, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    curl_easy_setopt(self->curl, CURLOPT_MAXCONNECTS, (long)ENDPOINTS_MAX);
    curl_easy_setopt(self->curl, CURLOPT_ERRORBUFFER, self->curl_error);
    curl_easy_setopt(self->curl, CURLOPT_WRITEFUNCTION, collect_reply);
    curl_easy_setopt(self->curl, CURLOPT_WRITEDATA, self);
    return 0;
}

int cell_open_etcd(const bus_membership *config, const char *key, cell **out)
{
    etcd *self = calloc(1, sizeof *self);
    if (!self)
        return error_set(-ENOMEM, "not enough memory for an etcd client");
    self->calls = (cell){etcd_swap, etcd_erase, etcd_close, etcd_inspect};
    self->timeout_ms = MAX(config->etcd_timeout_ns / NS_PER_MS, 1);
    self->patience = 1;
    to_base64(self->key, key);
    int result = configure(self, config);
    if (result < 0)
        etcd_close(&self->calls);
    else
        *out = &self->calls;
    return result;
}
