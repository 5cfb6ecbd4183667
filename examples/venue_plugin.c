/*
 * A venue plug-in, to copy from. A real one wraps an exchange's library. This one's "library" is the small FIX client
 * below, which trades with Tickwire's exchange simulator and, as such libraries do, calls back from its own thread.
 *
 *     cc -shared -fPIC -pthread $(pkg-config --cflags tickwire) venue_plugin.c -o venue_plugin.so
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif

#include <fcntl.h>
#include <inttypes.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

#include <tickwire/venue.h>

enum { LINE_MAX_SIZE = 1024, HEARTBEAT_S = 30 };

typedef struct {
    const tw_venue_gateway *gateway;
    struct addrinfo *address;
    pthread_t thread;
    bool running;
    int requests[2]; /* the gateway's thread writes to [1], and closes it to end ours */
    uint64_t connection;

    /* While the thread runs, the rest is its own. */
    int exchange;
    uint64_t next_out, next_in;
    bool up, log_on_again;
    char why[256]; /* not empty once the connection is over */
    size_t input_size;
    char input[16 * LINE_MAX_SIZE];
} plugin;

/* ---- The stand-in for a vendor's library. Fields are written with '|' between them. ---- */

static void fail(plugin *self, const char *why)
{
    if (!self->why[0])
        snprintf(self->why, sizeof self->why, "%s", why);
}

static const char *time_now(char out[32])
{
    struct tm parts;
    strftime(out, 32, "%Y%m%d-%H:%M:%S", gmtime_r(&(time_t){time(NULL)}, &parts));
    return out;
}

__attribute__((format(printf, 4, 5))) static void put(plugin *self, char type, uint64_t seq, const char *format, ...)
{
    char fields[LINE_MAX_SIZE / 2], body[LINE_MAX_SIZE - 64], line[LINE_MAX_SIZE], now[32];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(fields, sizeof fields, format, arguments);
    va_end(arguments);
    int size = snprintf(body, sizeof body, "35=%c|49=%s|56=%s|34=%" PRIu64 "|52=%s|%s", type, self->gateway->sender,
                        self->gateway->target, seq, time_now(now), fields);
    size = snprintf(line, sizeof line, "8=FIX.4.4|9=%d|%s", size, body);
    unsigned checksum = 0;
    for (char *at = line; *at; at++) {
        if (*at == '|')
            *at = '\001';
        checksum += (unsigned char)*at;
    }
    size += snprintf(line + size, sizeof line - (size_t)size, "10=%03u\001", checksum % 256);
    if (send(self->exchange, line, (size_t)size, MSG_NOSIGNAL) != size)
        fail(self, "cannot write to the exchange");
}

/* The value of a field, up to the next byte 1. "" if it is absent. */
static const char *get(const char *message, int tag)
{
    char key[16];
    int size = snprintf(key, sizeof key, "\001%d=", tag);
    const char *found = strstr(message, key);
    return found ? found + size : "";
}

static uint64_t get_number(const char *message, int tag)
{
    return strtoull(get(message, tag), NULL, 10);
}

static uint64_t get_id(const char *message, int tag)
{
    const char *text = get(message, tag);
    return strcspn(text, "\001") == 20 ? strtoull(text + 4, NULL, 16) : 0;
}

static int64_t get_price(const char *message, int tag)
{
    double scaled = strtod(get(message, tag), NULL) * (double)TW_PRICE_SCALE;
    return (int64_t)(scaled + (scaled < 0 ? -0.5 : 0.5));
}

/* ---- From Tickwire's terms to the library's, and back. ---- */

static bool is_plain(const char *text)
{
    return !strpbrk(text, "|\001");
}

static void send_request(plugin *self, const tw_venue_request *request)
{
    char common[160], now[32];
    if (!is_plain(request->symbol) || !is_plain(request->account)) {
        tw_venue_report refusal = {.id = request->id, .order_id = request->order_id, .kind = TW_VENUE_REJECTED};
        self->gateway->report(self->gateway, self->connection, &refusal);
        return;
    }
    unsigned partition = self->gateway->partition;
    snprintf(common, sizeof common, "11=%04X%016" PRIX64 "|55=%s|54=%d|", partition, request->id, request->symbol,
             request->side == TW_BUY ? 1 : 2);
    if (request->kind == TW_VENUE_QUERY) {
        put(self, 'H', self->next_out++, "%s", common);
    } else if (request->kind == TW_VENUE_CANCEL) {
        put(self, 'F', self->next_out++, "%s41=%04X%016" PRIX64 "|60=%s|", common, partition, request->order_id,
            time_now(now));
    } else {
        int duration = request->flags & TW_FOK ? 4 : request->flags & TW_FAK ? 3 : 0;
        int hedge = request->flags & TW_HEDGE ? 3 : request->flags & TW_ARBITRAGE ? 2 : 1;
        put(self, 'D', self->next_out++, "%s526=%" PRIu64 "|1=%s|38=%d|40=2|44=%.4f|59=%d|77=%c|58=%c%d|60=%s|", common,
            request->request, request->account, request->lots, (double)request->price / (double)TW_PRICE_SCALE,
            duration, request->offset == TW_OPEN ? 'O' : 'C', "00134"[request->offset % 5], hedge, time_now(now));
    }
}

static void take_report(plugin *self, const char *message, char type, uint64_t seq)
{
    tw_venue_report report = {.position = seq, .id = get_id(message, 11), .kind = TW_VENUE_ARRIVED};
    report.order_id = *get(message, 41) ? get_id(message, 41) : report.id;
    switch (type == '9' ? type : *get(message, 150)) {
    case '0':
        report.kind = TW_VENUE_ACK;
        break;
    case 'F':
        report.kind = TW_VENUE_FILL;
        report.lots = (int32_t)get_number(message, 32);
        report.price = get_price(message, 31);
        snprintf(report.trade_id, sizeof report.trade_id, "%.*s", (int)strcspn(get(message, 527), "\001"),
                 get(message, 527));
        break;
    case '4':
        report.kind = TW_VENUE_CANCELLED;
        report.lots = (int32_t)get_number(message, 14);
        break;
    case '8':
        report.kind = TW_VENUE_REJECTED;
        break;
    case '9':
        report.kind = TW_VENUE_CANCEL_REJECTED;
        break;
    default:
        /* The answer to a query has ExecID 0. It is never sent again, so it has no position. */
        report.position = get_number(message, 17) == 0 ? 0 : seq;
        report.kind = get_number(message, 103) == 5 ? TW_VENUE_MISSING : TW_VENUE_ARRIVED;
    }
    self->gateway->report(self->gateway, self->connection, &report);
}

/* ---- The library's thread. ---- */

/* A new process does not know its next number, and learns it from the refusal of its first Logon. */
static void take_logout(plugin *self, const char *message)
{
    const char *expected = strstr(get(message, 58), "expecting ");
    if (expected && !self->up) {
        self->next_out = strtoull(expected + strlen("expecting "), NULL, 10);
        self->log_on_again = true;
    }
    fail(self, "the exchange logged us out");
}

/* The answer to a TestRequest shows that neither side has a gap left, and only then do requests start. */
static void take_message(plugin *self, const char *message)
{
    char type = *get(message, 35), now[32];
    uint64_t seq = get_number(message, 34);
    if (type == '5')
        take_logout(self, message);
    if (type == 'A' && seq < self->next_in)
        fail(self, "the exchange has lost reports that it gave before");
    if (type == 'A' && seq > self->next_in)
        put(self, '2', self->next_out++, "7=%" PRIu64 "|16=0|", self->next_in);
    if (type == '2') /* No order is ever sent twice. */
        put(self, '4', get_number(message, 7), "43=Y|122=%s|123=Y|36=%" PRIu64 "|", time_now(now), self->next_out);
    if (type == 'A' || type == '2')
        put(self, '1', self->next_out++, "112=up|");
    if (seq != self->next_in)
        return;
    self->next_in = type == '4' ? get_number(message, 36) : seq + 1;
    if (type == '8' || type == '9')
        take_report(self, message, type, seq);
    if (type == '1')
        put(self, '0', self->next_out++, "112=%.*s|", (int)strcspn(get(message, 112), "\001"), get(message, 112));
    if (type == '0' && *get(message, 112) && !self->up) {
        self->up = true;
        self->gateway->up(self->gateway, self->connection);
    }
}

static void read_exchange(plugin *self)
{
    ssize_t size = recv(self->exchange, self->input + self->input_size, sizeof self->input - 1 - self->input_size, 0);
    if (size <= 0) {
        fail(self, "the exchange closed the connection");
        return;
    }
    char *start = self->input, *end = start + self->input_size + size;
    *end = '\0';
    for (char *trailer; !self->why[0] && (trailer = strstr(start, "\00110=")) && end - trailer >= 8;
         start = trailer + 8) {
        trailer[1] = '\0';
        take_message(self, start);
    }
    self->input_size = (size_t)(end - start);
    memmove(self->input, start, self->input_size);
}

static void log_on(plugin *self)
{
    self->up = self->log_on_again = false;
    self->why[0] = '\0';
    self->input_size = 0;
    self->exchange = socket(self->address->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    setsockopt(self->exchange, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    /* This bounds connect and send, and with them how long the gateway can wait for this thread to end. */
    setsockopt(self->exchange, SOL_SOCKET, SO_SNDTIMEO, &(struct timeval){.tv_sec = 1}, sizeof(struct timeval));
    if (connect(self->exchange, self->address->ai_addr, self->address->ai_addrlen) < 0)
        fail(self, "cannot connect to the exchange");
    const char *password = self->gateway->password;
    put(self, 'A', self->next_out++, "98=0|108=%d|%s%s%s", HEARTBEAT_S, *password ? "554=" : "", password,
        *password ? "|" : "");
}

static void *run(void *context)
{
    plugin *self = context;
    do {
        log_on(self);
        while (!self->why[0]) {
            struct pollfd ready[] = {{self->requests[0], POLLIN, 0}, {self->exchange, POLLIN, 0}};
            tw_venue_request request;
            if (poll(ready, 2, HEARTBEAT_S * 1000 / 2) == 0)
                put(self, '0', self->next_out++, "%s", "");
            else if (ready[0].revents & POLLHUP)
                fail(self, "the gateway hung up");
            else if (ready[1].revents)
                read_exchange(self);
            else if (ready[0].revents && read(self->requests[0], &request, sizeof request) == sizeof request)
                send_request(self, &request);
        }
        close(self->exchange);
    } while (self->log_on_again);
    self->gateway->down(self->gateway, self->connection, self->why);
    return NULL;
}

/* ---- What the gateway calls. ---- */

static void *plugin_open(const tw_venue_gateway *gateway, char *error, size_t error_size)
{
    char host[256];
    const char *port = strrchr(gateway->address, ':');
    snprintf(host, sizeof host, "%.*s", port ? (int)(port - gateway->address) : 0, gateway->address);
    plugin *self = calloc(1, sizeof *self);
    if (!self || !port || !is_plain(gateway->sender) || !is_plain(gateway->target) || !is_plain(gateway->password) ||
        getaddrinfo(host, port + 1, &(struct addrinfo){.ai_family = AF_INET, .ai_socktype = SOCK_STREAM},
                    &self->address)) {
        snprintf(error, error_size, "it needs an address as host:port, not \"%s\", and names with no '|'",
                 gateway->address);
        free(self);
        return NULL;
    }
    self->gateway = gateway;
    self->next_out = 1;
    return self;
}

static void plugin_close(void *context)
{
    plugin *self = context;
    freeaddrinfo(self->address);
    free(self);
}

static void plugin_connect(void *context, uint64_t connection, uint64_t position)
{
    plugin *self = context;
    self->connection = connection;
    self->next_in = position + 1;
    if (pipe2(self->requests, O_CLOEXEC | O_NONBLOCK) == 0) {
        fcntl(self->requests[1], F_SETPIPE_SZ, 1 << 19); /* room for all that the gateway keeps in flight */
        self->running = pthread_create(&self->thread, NULL, run, self) == 0;
        for (int i = 0; i < 2 && !self->running; i++)
            close(self->requests[i]);
    }
    if (!self->running)
        self->gateway->down(self->gateway, connection, "cannot start a thread");
}

static void plugin_disconnect(void *context)
{
    plugin *self = context;
    if (!self->running)
        return;
    close(self->requests[1]);
    pthread_join(self->thread, NULL);
    close(self->requests[0]);
    self->running = false;
}

static void plugin_send(void *context, const tw_venue_request *request)
{
    plugin *self = context;
    if (write(self->requests[1], request, sizeof *request) != sizeof *request)
        self->gateway->down(self->gateway, self->connection, "the exchange is not keeping up");
}

const tw_venue_plugin tw_venue_entry = {
    .version = TW_VENUE_VERSION,
    .open = plugin_open,
    .close = plugin_close,
    .connect = plugin_connect,
    .disconnect = plugin_disconnect,
    .send = plugin_send,
};
