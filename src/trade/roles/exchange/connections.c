/* The simulator's sockets, and how a connection finds its session. */
#include <netinet/in.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "base/address.h"
#include "base/error.h"
#include "trade/roles/exchange/simulator.h"

enum { SPARE_CONNECTIONS = 128, EVENTS_MAX = 64, OUTPUT_MAX = 256 << 20 };

#define LOGON_WAIT_NS (10 * NS_PER_S)

int connections_listen(exchange_simulator *self, const char *text)
{
    socket_address address;
    self->listener = self->epoll = -1;
    TRY(address_resolve(text, &address));
    int listener = address_listen(&address, SOMAXCONN);
    if (listener < 0)
        return error_wrap(listener, "the exchange simulator");
    self->listener = listener;
    self->port = address_port(&address.storage);
    if ((self->epoll = epoll_create1(EPOLL_CLOEXEC)) < 0 ||
        epoll_ctl(self->epoll, EPOLL_CTL_ADD, listener, &(struct epoll_event){.events = EPOLLIN}) < 0)
        return error_errno("the exchange simulator cannot wait for callers");
    return 0;
}

/* The memory stays until connections_write, because a message in it may be in use. */
static void end_connection(simulator_connection *connection)
{
    connection->ended = true;
    if (connection->session) {
        fix_session_disconnected(&connection->session->fix);
        connection->session->connection = NULL;
        connection->session = NULL;
    }
}

static void free_connection(exchange_simulator *self, simulator_connection *connection)
{
    /* Closing alone is not enough once the process has forked. */
    epoll_ctl(self->epoll, EPOLL_CTL_DEL, connection->stream.fd, NULL);
    fix_stream_close(&connection->stream);
    free(connection->stream.output);
    free(connection);
}

void connections_close(exchange_simulator *self)
{
    for (size_t i = 0; i < self->connections.count; i++)
        free_connection(self, self->connections.items[i]);
    free(self->connections.items);
    if (self->listener >= 0)
        close(self->listener);
    if (self->epoll >= 0)
        close(self->epoll);
}

static char *claim(simulator_connection *connection)
{
    fix_stream *stream = &connection->stream;
    char *out = fix_stream_claim(stream);
    if (!out && stream->output_end < OUTPUT_MAX) {
        stream->output = store_grow(stream->output, stream->output_end + FIX_WRITE_MAX, &stream->output_capacity, 1);
        out = fix_stream_claim(stream);
    }
    if (!out)
        end_connection(connection);
    return out;
}

char *connection_claim(simulator_session *session)
{
    return session->connection ? claim(session->connection) : NULL;
}

static void send_admin(void *context, const fix_stamp *stamp, const fix_admin *admin, const fix_message *cause)
{
    simulator_session *session = context;
    char *out = connection_claim(session);
    if (out)
        session->connection->stream.output_end += fix_write_admin(&session->writer, out, stamp, admin, cause);
}

static void take_event(void *context, fix_event event, const char *sentence)
{
    (void)sentence; /* The peer is told, and it is the peer that is under test. */
    simulator_session *session = context;
    if (event == FIX_EVENT_RESET) {
        session->sent.count = 0;
        session->kept.sent_shrank = true;
    } else if (event == FIX_EVENT_HANG_UP && session->connection) {
        end_connection(session->connection);
    }
}

fix_hooks connections_hooks(simulator_session *session)
{
    return (fix_hooks){session, send_admin, requests_take, reports_resend, take_event};
}

static simulator_session *find_session(exchange_simulator *self, const fix_message *logon)
{
    for (size_t i = 0; i < self->options.session_count; i++) {
        const fix_identity *identity = &self->sessions[i].fix.identity;
        if (fix_text_is(fix_get(logon, TAG_SENDER_COMP_ID), identity->target) &&
            fix_text_is(fix_get(logon, TAG_TARGET_COMP_ID), identity->sender))
            return &self->sessions[i];
    }
    return NULL;
}

/* Says why in a Logout that belongs to no session. Returns false. */
static bool refuse(exchange_simulator *self, simulator_connection *connection, const char *why)
{
    fix_identity identity = {.fixt = fix_text_is(fix_get(&self->logon, TAG_BEGIN_STRING), "FIXT.1.1")};
    fix_text_copy(fix_get(&self->logon, TAG_TARGET_COMP_ID), identity.sender, sizeof identity.sender);
    fix_text_copy(fix_get(&self->logon, TAG_SENDER_COMP_ID), identity.target, sizeof identity.target);
    fix_writer writer;
    fix_writer_init(&writer, &identity);
    fix_admin logout = {0};
    snprintf(logout.text, sizeof logout.text, "%s", why);
    char *out = claim(connection);
    if (out)
        connection->stream.output_end +=
            fix_write_admin(&writer, out, &(fix_stamp){self->now_ns, .seq = 1, .type = FIX_LOGOUT}, &logout, NULL);
    return false;
}

/* A Logon that would succeed pushes out the session's old connection. No other message can disturb that. */
static bool attach(exchange_simulator *self, simulator_connection *connection, const char *data, size_t size)
{
    const fix_message *logon = &self->logon;
    if (!fix_parse(&self->logon, data, size))
        return false;
    simulator_session *session = find_session(self, logon);
    char why[FIX_ADMIN_TEXT_SIZE];
    if (!session)
        return refuse(self, connection, "no session has these comp ids");
    if (self->password && !fix_text_is(fix_get(logon, TAG_PASSWORD), self->password))
        return refuse(self, connection, "wrong password");
    if (!fix_session_would_accept(&session->fix, logon, self->now_ns, why))
        return refuse(self, connection, why);
    if (session->connection)
        end_connection(session->connection);
    session->connection = connection;
    connection->session = session;
    fix_session_connected(&session->fix, self->now_ns);
    return true;
}

static void read_connection(exchange_simulator *self, simulator_connection *connection)
{
    int result = connection->ended ? 0 : fix_stream_fill(&connection->stream);
    const char *data;
    while (result > 0 && !connection->ended && (result = fix_stream_next(&connection->stream, &data)) > 0) {
        if (connection->session || attach(self, connection, data, (size_t)result))
            fix_session_receive(&connection->session->fix, data, (size_t)result, self->now_ns);
        else
            result = -EACCES;
    }
    if (result < 0)
        end_connection(connection);
}

static void accept_connection(exchange_simulator *self)
{
    int fd = accept4(self->listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (fd < 0)
        return;
    simulator_connection *connection = store_zeroed(1, sizeof *connection);
    fix_stream_start(&connection->stream, fd);
    connection->opened_ns = self->now_ns;
    *LIST_ADD(self->connections) = connection; // NOLINT(bugprone-sizeof-expression): a list of pointers
    connection->ended = self->connections.count > self->options.session_count + SPARE_CONNECTIONS ||
                        epoll_ctl(self->epoll, EPOLL_CTL_ADD, fd, &(struct epoll_event){EPOLLIN, {connection}}) < 0;
    read_connection(self, connection);
}

bool connections_read(exchange_simulator *self)
{
    struct epoll_event events[EVENTS_MAX];
    int count = epoll_wait(self->epoll, events, EVENTS_MAX, 0);
    for (int i = 0; i < count; i++) {
        if (events[i].data.ptr)
            read_connection(self, events[i].data.ptr);
        else
            accept_connection(self);
    }
    return count > 0;
}

void connections_write(exchange_simulator *self)
{
    for (size_t i = self->connections.count; i-- > 0;) {
        simulator_connection *connection = self->connections.items[i];
        if (fix_stream_flush(&connection->stream) < 0)
            end_connection(connection);
        if (connection->ended) {
            free_connection(self, connection);
            self->connections.items[i] = self->connections.items[--self->connections.count];
        }
    }
}

bool connections_have_output(const exchange_simulator *self)
{
    for (size_t i = 0; i < self->connections.count; i++)
        if (fix_stream_has_output(&self->connections.items[i]->stream))
            return true;
    return false;
}

void connections_sweep(exchange_simulator *self)
{
    for (size_t i = 0; i < self->connections.count; i++) {
        simulator_connection *connection = self->connections.items[i];
        if (connection->session)
            fix_session_timer(&connection->session->fix, self->now_ns);
        else if (self->now_ns - connection->opened_ns > LOGON_WAIT_NS)
            end_connection(connection);
    }
}
