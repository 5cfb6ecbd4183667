/* Logins that have a name: each one's session, its count of requests, and how far it has read the account's reports. */
#include <stdlib.h>

#include "base/error.h"
#include "trade/schema/names.h"
#include "trade/state/partition/state.h"

#define PLACES_SIZE (NAMED_LOGINS_MAX * sizeof(named_login))
#define END_OF_ACCOUNTS UINT64_MAX

static named_login *places_of(const partition_state *self, uint32_t account)
{
    return self->names && account < PARTITION_ACCOUNTS_MAX ? self->names[account] : NULL;
}

static named_login *find(const partition_state *self, uint32_t account, unsigned login)
{
    named_login *places = places_of(self, account);
    return places && login - 1 < NAMED_LOGINS_MAX ? &places[login - 1] : NULL;
}

static int make_places(partition_state *self, uint32_t account)
{
    if (!self->names)
        self->names = calloc(PARTITION_ACCOUNTS_MAX, sizeof(named_login *));
    if (self->names && !self->names[account])
        self->names[account] = calloc(1, PLACES_SIZE);
    return places_of(self, account) ? 0 : error_set(-ENOMEM, "not enough memory for an account's logins");
}

const named_login *partition_named_login(const partition_state *self, uint32_t account, unsigned login)
{
    static const named_login unused;
    const named_login *found = find(self, account, login);
    return found ? found : &unused;
}

static int apply_login(partition_state *self, const bus_record *record, const record_named_login *login)
{
    if (login->account >= core_account_count(self->core) || !core_admits(self->core, login->account, 0) ||
        login->login - 1 >= NAMED_LOGINS_MAX || !name_is_valid(login->name, sizeof login->name))
        return error_set(-ENOENT, "account %u can have no such login", login->account);
    TRY(make_places(self, login->account));
    named_login *place = find(self, login->account, login->login);
    if (memcmp(place->name, login->name, sizeof place->name) != 0)
        place->last_read = core_last_report(self->core, login->account);
    if (place->session)
        partition_end_session(self, record, login->account, login->login);
    memcpy(place->name, login->name, sizeof place->name);
    place->session = login->session;
    return 0;
}

static int apply_read(partition_state *self, const record_named_read *read)
{
    named_login *place = find(self, read->account, read->login);
    if (!place || read->last_report > core_last_report(self->core, read->account))
        return error_set(-ENOENT, "account %u has no such login or report", read->account);
    place->last_read = MAX(place->last_read, read->last_report);
    return 0;
}

/* Gives it to the counter as if it had come from the account's own producer, with the login's bits in its number. */
static int apply_request(partition_state *self, const bus_record *record)
{
    const record_named_request *named = bus_record_data(record);
    struct {
        bus_record head;
        arm_request data; /* the largest */
    } request = {.head = *record};
    size_t length = record->length - sizeof *named;
    named_login *place = length <= sizeof request.data ? find(self, named->account, named->login) : NULL;
    if (!place || named->number != place->last_request + 1 || record_named_for(named->type) != record->type)
        return partition_refuse(self, error_set(-EINVAL, "this is not the next request of a login"));
    place->last_request++;
    request.head.type = named->type;
    request.head.length = (uint16_t)length;
    request.head.producer = (uint16_t)(PRODUCER_ACCOUNTS + named->account);
    request.head.number = login_base(named->login) + named->number;
    memcpy(&request.data, named + 1, length);
    return partition_apply_request(self, &request.head);
}

int logins_apply(partition_state *self, const bus_record *record)
{
    if (record_is_named_request(record->type))
        return apply_request(self, record);
    const void *data = bus_record_data(record);
    int result;
    if (record->type == RECORD_NAMED_LOGIN && record->length == sizeof(record_named_login))
        result = apply_login(self, record, data);
    else if (record->type == RECORD_NAMED_READ && record->length == sizeof(record_named_read))
        result = apply_read(self, data);
    else
        result = error_set(-EINVAL, "a record of type %u cannot have %u bytes", record->type, record->length);
    self->result = "";
    return result < 0 ? partition_refuse(self, result) : 0;
}

void logins_end_sessions(partition_state *self)
{
    for (uint32_t account = 0; account < core_account_count(self->core); account++)
        for (unsigned i = 0; places_of(self, account) && i < NAMED_LOGINS_MAX; i++)
            self->names[account][i].session = 0;
}

void logins_forget_names(partition_state *self, uint32_t account)
{
    named_login *places = places_of(self, account);
    for (unsigned i = 0; places && i < NAMED_LOGINS_MAX; i++)
        places[i] = (named_login){.last_request = places[i].last_request};
}

void logins_free(partition_state *self)
{
    for (uint32_t account = 0; self->names && account < PARTITION_ACCOUNTS_MAX; account++)
        free(self->names[account]);
    free((void *)self->names);
    self->names = NULL;
}

/* Each account that has had a name: its index, and then all its places. */
int logins_save(const partition_state *self, bus_stream *out)
{
    for (uint64_t account = 0; account < core_account_count(self->core); account++) {
        const named_login *places = places_of(self, (uint32_t)account);
        if (!places)
            continue;
        TRY(bus_stream_write(out, &account, sizeof account));
        TRY(bus_stream_write(out, places, PLACES_SIZE));
    }
    return bus_stream_write(out, &(uint64_t){END_OF_ACCOUNTS}, sizeof(uint64_t));
}

int logins_load(partition_state *self, bus_stream *in)
{
    for (uint64_t least = 0, account;; least = account + 1) {
        TRY(bus_stream_read(in, &account, sizeof account));
        if (account == END_OF_ACCOUNTS)
            return 0;
        if (account < least || account >= core_account_count(self->core))
            return error_set(-EBADMSG, "the snapshot has logins of an account that it lacks");
        TRY(make_places(self, (uint32_t)account));
        TRY(bus_stream_read(in, self->names[account], PLACES_SIZE));
    }
}
