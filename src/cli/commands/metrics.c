#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/address.h"
#include "base/error.h"
#include "base/log.h"
#include "base/text/http.h"
#include "cli/watch_options.h"
#include "trade/tools/watch/exposition.h"

#define DEFAULT_ADDRESS "127.0.0.1:9477"
#define PLAIN_TEXT "text/plain; version=0.0.4; charset=utf-8"

enum { CONNECTIONS_MAX = 64, CONNECTIONS_PER_HOST_MAX = 16, CONNECTION_BYTES = 16 << 10, REQUEST_TIMEOUT_S = 10 };
/* It also looks unasked, so that it has the last counts of a process that lives between two scrapes. */
#define LOOK_INTERVAL_NS NS_PER_S

typedef struct {
    survey *cluster_now;
    int64_t looked_ns;
    /* The library's time-out starts again with every byte, so a connection also has a deadline. */
    struct caller {
        int socket;
        int64_t deadline_ns; /* 0 for a free place */
    } callers[CONNECTIONS_MAX];
} exporter;

static int look(exporter *self)
{
    self->looked_ns = clock_now_ns();
    return survey_refresh(self->cluster_now);
}

static http_result send_response(struct MHD_Connection *connection, unsigned status, struct MHD_Response *response)
{
    if (!response)
        return MHD_NO;
    MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, PLAIN_TEXT);
    MHD_add_response_header(response, MHD_HTTP_HEADER_CONNECTION, "close");
    MHD_add_response_header(response, MHD_HTTP_HEADER_ALLOW, "GET, HEAD");
    http_result result = MHD_queue_response(connection, status, response);
    MHD_destroy_response(response);
    return result;
}

static http_result send_text(struct MHD_Connection *connection, unsigned status, const char *text)
{
    return send_response(connection, status,
                         MHD_create_response_from_buffer(strlen(text), (void *)text, MHD_RESPMEM_MUST_COPY));
}

static http_result send_metrics(exporter *self, struct MHD_Connection *connection)
{
    if (look(self) < 0)
        return send_text(connection, MHD_HTTP_INTERNAL_SERVER_ERROR, error_text());
    char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    if (out)
        exposition_write(out, self->cluster_now);
    http_result result = out && fclose(out) == 0 ? send_text(connection, MHD_HTTP_OK, text) : MHD_NO;
    free(text);
    return result;
}

/* NOLINTBEGIN(readability-non-const-parameter): the library fixes the signature. */
static http_result answer(void *context, struct MHD_Connection *connection, const char *url, const char *method,
                          const char *version, const char *upload, size_t *upload_size, void **request)
/* NOLINTEND(readability-non-const-parameter) */
{
    (void)version, (void)upload, (void)upload_size, (void)request;
    if (strcmp(method, MHD_HTTP_METHOD_GET) != 0 && strcmp(method, MHD_HTTP_METHOD_HEAD) != 0)
        return send_text(connection, MHD_HTTP_METHOD_NOT_ALLOWED, "Use GET.\n");
    if (strcmp(url, "/metrics") != 0)
        return send_text(connection, MHD_HTTP_NOT_FOUND, "The metrics are at /metrics.\n");
    return send_metrics(context, connection);
}

static void note_connection(void *context, struct MHD_Connection *connection, void **place,
                            enum MHD_ConnectionNotificationCode news)
{
    exporter *self = context;
    if (news == MHD_CONNECTION_NOTIFY_CLOSED && *place)
        ((struct caller *)*place)->deadline_ns = 0;
    for (unsigned i = 0; news == MHD_CONNECTION_NOTIFY_STARTED && !*place && i < CONNECTIONS_MAX; i++)
        if (!self->callers[i].deadline_ns) {
            self->callers[i].socket =
                MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
            self->callers[i].deadline_ns = clock_now_ns() + REQUEST_TIMEOUT_S * NS_PER_S;
            *place = &self->callers[i];
        }
}

static int open_listener(const char *text)
{
    socket_address address;
    if (address_resolve(text, &address) < 0)
        return error_wrap(-EINVAL, "--listen");
    int fd = address_listen(&address, CONNECTIONS_MAX);
    if (fd >= 0)
        log_line("serving http://%s/metrics", address_format(&address).text);
    return fd;
}

static void serve_until_signal(exporter *self, struct MHD_Daemon *server, int signals)
{
    struct pollfd fds[] = {{.fd = signals, .events = POLLIN},
                           {.fd = MHD_get_daemon_info(server, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd, .events = POLLIN}};
    while (!fds[0].revents) {
        MHD_run(server);
        int64_t now_ns = clock_now_ns();
        if (now_ns - self->looked_ns >= LOOK_INTERVAL_NS)
            look(self); /* The next scrape reports a failure. */
        for (const struct caller *each = self->callers; each < self->callers + CONNECTIONS_MAX; each++)
            if (each->deadline_ns && now_ns > each->deadline_ns)
                shutdown(each->socket, SHUT_RDWR);
        MHD_UNSIGNED_LONG_LONG timeout_ms = LOOK_INTERVAL_NS / NS_PER_MS, wanted_ms;
        if (MHD_get_timeout(server, &wanted_ms) == MHD_YES)
            timeout_ms = MIN(timeout_ms, wanted_ms);
        /* A daemon at its limit stops listening, and starts again only on the run after a connection has closed. */
        if (MHD_get_daemon_info(server, MHD_DAEMON_INFO_CURRENT_CONNECTIONS)->num_connections > 0)
            timeout_ms = MIN(timeout_ms, 100);
        poll(fds, COUNT_OF(fds), (int)timeout_ms);
    }
}

static int serve(exporter *self, const char *address)
{
    sigset_t endings;
    sigemptyset(&endings);
    sigaddset(&endings, SIGINT);
    sigaddset(&endings, SIGTERM);
    sigprocmask(SIG_BLOCK, &endings, NULL);
    signal(SIGPIPE, SIG_IGN);
    int listener = open_listener(address);
    TRY(listener);
    struct MHD_Daemon *server = MHD_start_daemon(
        MHD_USE_EPOLL, 0, NULL, NULL, answer, self, MHD_OPTION_LISTEN_SOCKET, listener, MHD_OPTION_CONNECTION_LIMIT,
        (unsigned)CONNECTIONS_MAX, MHD_OPTION_PER_IP_CONNECTION_LIMIT, (unsigned)CONNECTIONS_PER_HOST_MAX,
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)CONNECTION_BYTES, MHD_OPTION_CONNECTION_TIMEOUT,
        (unsigned)REQUEST_TIMEOUT_S, MHD_OPTION_NOTIFY_CONNECTION, note_connection, self, MHD_OPTION_END);
    if (!server)
        return error_set(-EIO, "cannot start the HTTP server");
    int signals = signalfd(-1, &endings, SFD_CLOEXEC);
    int result = signals < 0 ? error_errno("cannot wait for signals") : STATUS_OK;
    if (signals >= 0) {
        serve_until_signal(self, server, signals);
        close(signals);
    }
    MHD_stop_daemon(server);
    return result;
}

static int run(const cli_args *args)
{
    exporter self = {.looked_ns = clock_now_ns()};
    int result = watch_open(args, &self.cluster_now);
    if (result == 0 && cli_has(args, "once"))
        exposition_write(stdout, self.cluster_now);
    else if (result == 0)
        result = serve(&self, cli_text(args, "listen", DEFAULT_ADDRESS));
    survey_close(self.cluster_now);
    return result;
}

const cli_command metrics_command = {
    .name = "metrics",
    .operands = WATCH_OPERANDS,
    .max_operands = 1,
    .summary = "Serve a running cluster's counters and latencies to Prometheus",
    .details =
        "Run one on each host, as the user of the cluster's processes. It follows them as they start and end, and\n"
        "runs until SIGTERM or Ctrl-C. It asks for no password, so think before you listen beyond loopback.",
    .example = "tickwire metrics cluster.ini --listen " DEFAULT_ADDRESS,
    .options =
        (const cli_option[]){
            {.name = "listen", .value = "HOST:PORT", .help = "where to serve /metrics; " DEFAULT_ADDRESS},
            {.name = "once", .help = "print the metrics and end"},
            WATCH_PROCESS_OPTION,
            {0},
        },
    .run = run,
};
