/* Saves and loads a partition, and presents it to the bus. */
#include <stdlib.h>

#include "base/array.h"
#include "base/error.h"
#include "trade/state/partition/state.h"

enum { SNAPSHOT_VERSION = 2, VENUE_SNAPSHOT_MAX = 1 << 30 };

/*
 * Then come the core, each venue machine that has a size here, and each account's session. From version 2 the named
 * logins follow, the signatures, and the notes with the parts of an act.
 */
typedef struct {
    uint32_t version, follows_wall;
    venue_clocks now;
    struct {
        venue_connection connection;
        uint64_t size;
    } venues[EXCHANGE_COUNT];
    uint64_t request_base;
    recovery_state recovery;
} snapshot_head;
ASSERT_SIZE(snapshot_head, 600);

static int write_bytes(void *stream, const void *data, size_t size)
{
    return bus_stream_write(stream, data, size);
}

static int read_bytes(void *stream, void *data, size_t size)
{
    return bus_stream_read(stream, data, size);
}

static int save_venue(const venue_machine *machine, size_t size, bus_stream *out)
{
    void *bytes = malloc(size);
    if (!bytes)
        return error_set(-ENOMEM, "not enough memory to save a venue's session");
    venue_save(machine, bytes);
    int result = bus_stream_write(out, bytes, size);
    free(bytes);
    return result;
}

int partition_save(const partition_state *self, bus_stream *out)
{
    TRY(partition_fault(self));
    snapshot_head head = {.version = SNAPSHOT_VERSION,
                          .follows_wall = self->follows_wall,
                          .now = self->now,
                          .request_base = self->request_base,
                          .recovery = self->recovery};
    for (unsigned i = 0; i < EXCHANGE_COUNT; i++) {
        head.venues[i].connection = self->venues[i].connection;
        head.venues[i].size = self->venues[i].machine ? venue_save_size(self->venues[i].machine) : 0;
    }
    TRY(bus_stream_write(out, &head, sizeof head));
    TRY(core_save(self->core, write_bytes, out));
    for (unsigned i = 0; i < EXCHANGE_COUNT; i++)
        if (head.venues[i].size)
            TRY(save_venue(self->venues[i].machine, head.venues[i].size, out));
    TRY(bus_stream_write(out, self->sessions, core_account_count(self->core) * sizeof *self->sessions));
    TRY(logins_save(self, out));
    TRY(signatures_save(self, out));
    TRY(bus_stream_write(out, &self->notes, sizeof self->notes));
    return self->notes.staged_bytes ? bus_stream_write(out, self->staged, self->notes.staged_bytes) : 0;
}

static int load_venue(partition_venue_state *venue, uint64_t size, bus_stream *in)
{
    void *bytes = size <= VENUE_SNAPSHOT_MAX ? malloc(size) : NULL;
    if (!bytes)
        return error_set(-ENOMEM, "cannot load a venue's session of %llu bytes", (unsigned long long)size);
    venue_hooks hooks = partition_venue_hooks(venue);
    int result = bus_stream_read(in, bytes, size);
    if (result >= 0)
        result = venue_load(bytes, size, &hooks, &venue->machine);
    free(bytes);
    if (result >= 0 && venue_settings_of(venue->machine)->exchange != venue->exchange)
        return error_set(-EBADMSG, "the snapshot has a session in the place of another exchange's");
    return result;
}

static int load_notes(partition_state *self, bus_stream *in)
{
    partition_notes notes;
    TRY(bus_stream_read(in, &notes, sizeof notes));
    if (notes.staged_bytes > ACT_BYTES_MAX + BUS_DATA_MAX || notes.staged_bytes % 8 ||
        notes.last_doubt[sizeof notes.last_doubt - 1])
        return error_set(-EBADMSG, "the snapshot's notes are out of range");
    TRY(array_reserve(&self->staged, &self->staged_capacity, notes.staged_bytes, 1));
    TRY(notes.staged_bytes ? bus_stream_read(in, self->staged, notes.staged_bytes) : 0);
    self->notes = notes;
    return 0;
}

int partition_load(partition_state *self, bus_stream *in)
{
    snapshot_head head;
    partition_reset(self);
    TRY(bus_stream_read(in, &head.version, sizeof head.version));
    if (head.version == 0 || head.version > SNAPSHOT_VERSION)
        return error_set(-EPROTONOSUPPORT, "the partition's state has version %u: it needs a later release",
                         head.version);
    TRY(bus_stream_read(in, (char *)&head + sizeof head.version, sizeof head - sizeof head.version));
    self->follows_wall = head.follows_wall;
    self->now = head.now;
    self->request_base = head.request_base;
    self->recovery = head.recovery;
    TRY(core_load(self->core, read_bytes, in));
    if (core_account_count(self->core) > PARTITION_ACCOUNTS_MAX) {
        core_reset(self->core);
        return error_set(-EBADMSG, "the snapshot has more accounts than a partition can");
    }
    for (unsigned i = 0; i < EXCHANGE_COUNT; i++) {
        self->venues[i].connection = head.venues[i].connection;
        if (head.venues[i].size)
            TRY(load_venue(&self->venues[i], head.venues[i].size, in));
    }
    TRY(bus_stream_read(in, self->sessions, core_account_count(self->core) * sizeof *self->sessions));
    if (head.version == 1)
        return 0;
    TRY(logins_load(self, in));
    TRY(signatures_load(self, in));
    return load_notes(self, in);
}

static void app_apply(void *context, const bus_record *record)
{
    partition_apply(context, record);
}

static void app_reset(void *context)
{
    partition_reset(context);
}

static int app_save(void *context, bus_stream *out)
{
    return partition_save(context, out);
}

static int app_load(void *context, bus_stream *in)
{
    return partition_load(context, in);
}

static int open_twin(void *context, bus_app *twin)
{
    (void)context;
    partition_state *state;
    TRY(partition_create(NULL, &state));
    *twin = partition_app(state);
    return 0;
}

static void close_twin(bus_app *twin)
{
    partition_destroy(twin->context);
}

bus_app partition_app(partition_state *self)
{
    return (bus_app){self, app_apply, app_reset, app_save, app_load, open_twin, close_twin};
}
