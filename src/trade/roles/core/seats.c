/* Where each login sits at the primary, and how its requests and its place in the reports go into the log. */
#include "base/error.h"
#include "base/warm_code.h"
#include "trade/roles/core/state.h"

/* After a failover, a name that logs in again may get the reports of this long a second time. */
#define READS_LOGGED_EVERY_NS (100 * NS_PER_MS)

uint32_t seat_from(const server *self, uint32_t seat)
{
    if (seat < core_account_count(partition_core(self->state)))
        return seat;
    seat = MAX(seat, SERVER_ACCOUNTS_MAX);
    return seat < SERVER_ACCOUNTS_MAX + self->named_seats ? seat : SEATS_MAX;
}

server_client *seat_named(const server *self, uint32_t account, const char name[LOGIN_NAME_SIZE])
{
    server_client *client = &self->clients[account];
    while (client && memcmp(client->name, name, LOGIN_NAME_SIZE) != 0)
        client = seat_next(self, client);
    return client;
}

static server_client *add_seat(server *self, uint32_t account, unsigned login)
{
    if (self->named_seats == NAMED_SEATS_MAX)
        return NULL;
    server_client *first = &self->clients[account], *added = &self->clients[SERVER_ACCOUNTS_MAX + self->named_seats++];
    *added = (server_client){.account = account, .login = (uint8_t)login, .next_seat = first->next_seat};
    first->next_seat = seat_of(self, added);
    return added;
}

server_client *seat_for_newcomer(server *self, uint32_t account)
{
    server_client *idlest = NULL;
    unsigned taken = 0; /* a bit for each login */
    for (server_client *each = seat_next(self, &self->clients[account]); each; each = seat_next(self, each)) {
        taken |= 1u << each->login;
        if (!each->name[0])
            return each;
        if (!each->front && !each->ends_ns && !each->logging_in && (!idlest || each->last_read < idlest->last_read))
            idlest = each;
    }
    unsigned login = (unsigned)__builtin_ctz(~(taken | 1));
    return login <= NAMED_LOGINS_MAX ? add_seat(self, account, login) : idlest;
}

void seats_restore(server *self)
{
    for (uint32_t account = 0; account < core_account_count(partition_core(self->state)); account++)
        for (unsigned login = 1; login <= NAMED_LOGINS_MAX; login++) {
            const named_login *logged = partition_named_login(self->state, account, login);
            server_client *client = logged->name[0] || logged->last_request ? add_seat(self, account, login) : NULL;
            if (!client)
                continue;
            memcpy(client->name, logged->name, sizeof client->name);
            client->last_read = client->logged_read = logged->last_read;
        }
}

static const named_login *logged_for(const server *self, const server_client *client)
{
    return partition_named_login(self->state, client->account, client->login);
}

uint64_t seat_session(const server *self, const server_client *client)
{
    if (client->session)
        return client->session;
    return client->login ? logged_for(self, client)->session : partition_session(self->state, seat_of(self, client));
}

/* As the log does for a producer, it takes only the next number. A primary starts to serve with all its log applied. */
static int submit_named(server *self, server_client *client, uint64_t number, unsigned type, const void *data,
                        size_t length)
{
    if (number != MAX(client->last_submitted, logged_for(self, client)->last_request) + 1)
        return FRAME_TAKEN;
    struct {
        record_named_request head;
        arm_request data; /* the largest */
    } record = {.head = {number, client->account, client->login, (uint16_t)type}};
    memcpy(&record.data, data, length);
    TRY(server_submit(self, PRODUCER_PRIMARY, 0, record_named_for(type), &record, sizeof record.head + length));
    client->last_submitted = number;
    return FRAME_TAKEN;
}

KEPT_WARM int seat_submit(server *self, server_client *client, uint64_t number, unsigned type, const void *data,
                          size_t length)
{
    number -= partition_request_base(self->state);
    if (client->login)
        return submit_named(self, client, number - login_base(client->login), type, data, length);
    return server_submit(self, PRODUCER_ACCOUNTS + seat_of(self, client), number, type, data, length);
}

uint64_t seat_last_request(const server *self, const server_client *client)
{
    return partition_request_base(self->state) +
           (client->login ? login_base(client->login) + logged_for(self, client)->last_request
                          : bus_committed(self->log, PRODUCER_ACCOUNTS + seat_of(self, client)));
}

void seat_note_read(server *self, server_client *client, uint64_t last_report)
{
    if (!client->login || last_report <= client->last_read ||
        last_report > core_last_report(partition_core(self->state), client->account))
        return;
    client->last_read = last_report;
    if (!self->reads_due_ns)
        self->reads_due_ns = self->turn.now_ns + READS_LOGGED_EVERY_NS;
}

void seats_log_reads(server *self)
{
    self->reads_due_ns = 0;
    for (uint32_t i = 0; i < self->named_seats; i++) {
        server_client *client = &self->clients[SERVER_ACCOUNTS_MAX + i];
        record_named_read read = {client->last_read, client->account, client->login};
        if (client->last_read <= client->logged_read)
            continue;
        if (server_submit(self, PRODUCER_PRIMARY, 0, RECORD_NAMED_READ, &read, sizeof read) == FRAME_TAKEN)
            client->logged_read = read.last_report;
        else
            self->reads_due_ns = self->turn.now_ns + READS_LOGGED_EVERY_NS;
    }
}
