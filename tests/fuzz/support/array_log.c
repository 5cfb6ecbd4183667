#include "fuzz/support/array_log.h"

#include "base/array.h"
#include "bus/log/record.h"
#include "fuzz/support/fuzz.h"

struct bus {
    bus_app app;
    void (*on_close)(void *context);
    bus_record **records;
    size_t count, capacity, applied;
    bool is_applying;
    uint64_t accepted[BUS_PRODUCERS_MAX];
};

static bus the_log;

static void forget_records(bus *self)
{
    while (self->count) {
        self->accepted[self->records[--self->count]->producer] = 0;
        free(self->records[self->count]);
    }
}

void array_log_start(void (*on_close)(void *context))
{
    forget_records(&the_log);
    the_log.on_close = on_close;
}

static void apply(bus *self)
{
    if (self->is_applying)
        return;
    for (self->is_applying = true; self->applied < self->count;)
        self->app.apply(self->app.context, self->records[self->applied++]);
    self->is_applying = false;
}

int __wrap_bus_open(const bus_config *config, bus **out)
{
    bus *self = *out = &the_log;
    self->app = config->app;
    self->applied = 0;
    apply(self);
    return 0;
}

int __wrap_bus_close(bus *self)
{
    self->on_close(self->app.context);
    return 0;
}

int __wrap_bus_submit(bus *self, uint32_t producer, uint64_t number, uint16_t type, uint16_t version, const void *data,
                      size_t length, int64_t time_ns)
{
    if (producer >= BUS_PRODUCERS_MAX || type > BUS_TYPE_APP_MAX || length > BUS_DATA_MAX)
        return error_set(-EINVAL, "the record is out of range");
    if (producer && number != self->accepted[producer] + 1)
        return number > self->accepted[producer] ? BUS_GAP : BUS_DUPLICATE;
    self->accepted[producer] = number;
    REQUIRE_OK(array_reserve(&self->records, &self->capacity, self->count + 1, sizeof(void *)));
    bus_record *record = self->records[self->count++] = malloc(record_size_for(length));
    REQUIRE(record);
    record_fields head = {1, record_kind(length, producer, type, version), self->count, time_ns, number};
    record_write(record, head, data, length, 0);
    apply(self);
    return 0;
}

uint64_t __wrap_bus_accepted(const bus *self, uint32_t producer)
{
    return self->accepted[producer];
}

uint64_t __wrap_bus_committed(const bus *self, uint32_t producer)
{
    return self->accepted[producer];
}

void __wrap_bus_get_status(const bus *self, bus_status *out)
{
    *out = (bus_status){BUS_ROLE_PRIMARY, .ready = true, .epoch = 1, .sequence = self->count, .commit = self->applied};
}

bool __wrap_bus_ready(const bus *self)
{
    return self;
}

bool __wrap_bus_pressure(const bus *self)
{
    return !self;
}

uint32_t __wrap_bus_current_epoch(const bus *self)
{
    (void)self;
    return 1;
}

int __wrap_bus_poll(bus *self, int64_t now_ns)
{
    (void)self, (void)now_ns;
    return 0;
}

void __wrap_bus_warm(const bus *self, uint32_t producer)
{
    (void)self, (void)producer;
}

int __wrap_bus_handover(bus *self, const char *name)
{
    (void)self;
    return error_set(-ENOENT, "there is no member '%s'", name);
}

int __wrap_bus_recover(bus *self)
{
    (void)self;
    return error_set(-EALREADY, "there is nothing to recover");
}

uint64_t __wrap_bus_sync_request(bus *self)
{
    return self->applied;
}

bool __wrap_bus_synced(const bus *self, uint64_t ticket)
{
    return ticket <= self->applied;
}
