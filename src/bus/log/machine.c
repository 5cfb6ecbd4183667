#include "bus/log/machine.h"

#include <sys/mman.h>

#include "base/error.h"
#include "bus/log/stream.h"

#define TABLE_BYTES (BUS_PRODUCERS_MAX * sizeof(producer_numbers))

static void apply_nothing(void *context, const bus_record *record)
{
    (void)context, (void)record;
}

int machine_open(machine *self, const bus_app *app)
{
    *self = (machine){.app = *app, .producer_slots = BUS_PRODUCERS_MAX};
    if (!app->apply)
        self->app.apply = apply_nothing;
    self->producers = mmap(NULL, TABLE_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (self->producers != MAP_FAILED)
        return 0;
    self->producers = NULL;
    return error_errno("cannot get memory for the producers' numbers");
}

void machine_close(machine *self)
{
    if (self->producers)
        munmap(self->producers, TABLE_BYTES);
    self->producers = NULL;
}

void machine_reset(machine *self)
{
    if (self->app.reset)
        self->app.reset(self->app.context);
    memset(self->producers, 0, self->producer_slots * sizeof *self->producers);
    self->applied = (log_mark){0};
}

int machine_save(const machine *self, bus_stream *out)
{
    uint32_t count = self->producer_slots;
    while (count > 0 && self->producers[count - 1].applied == 0)
        count--;
    TRY(bus_stream_write(out, &count, sizeof count));
    for (uint32_t id = 0; id < count; id++)
        TRY(bus_stream_write(out, &self->producers[id].applied, sizeof(uint64_t)));
    TRY(self->app.save(self->app.context, out));
    return stream_finish_writing(out);
}

int machine_load(machine *self, const log_mark *mark, bus_stream *in)
{
    if (self->applied.sequence)
        machine_reset(self);
    uint32_t count;
    TRY(bus_stream_read(in, &count, sizeof count));
    if (count > self->producer_slots)
        return error_set(-EBADMSG, "the snapshot has %u producers", count);
    for (uint32_t id = 0; id < count; id++)
        TRY(bus_stream_read(in, &self->producers[id].applied, sizeof(uint64_t)));
    if (self->app.load)
        TRY(self->app.load(self->app.context, in));
    int unread = stream_finish_reading(in);
    TRY(unread);
    if (unread && self->app.load)
        return error_set(-EBADMSG, "the snapshot holds more than this program reads");
    self->applied = *mark;
    return 0;
}
