#include "bus/tally.h"

#include <stdlib.h>
#include <string.h>

#include "base/crc32c.h"
#include "base/error.h"
#include "base/random.h"

size_t tally_ballast;

size_t tally_data(uint32_t producer, uint64_t number, uint8_t out[TALLY_DATA_MAX])
{
    random_source source = {number * TALLY_PRODUCERS + producer};
    for (size_t at = 0; at < TALLY_DATA_MAX; at += sizeof(uint64_t))
        memcpy(out + at, &(uint64_t){random_next(&source)}, sizeof(uint64_t));
    return random_below(&source, TALLY_DATA_MAX + 1);
}

void tally_apply(void *context, const bus_record *record)
{
    tally *self = context;
    self->faults += record->sequence != ++self->sequence;
    if (record->type == BUS_TYPE_EPOCH) {
        self->faults += record->epoch <= self->epoch;
        self->epoch = record->epoch;
        self->recoveries += ((const bus_epoch *)bus_record_data(record))->flags & BUS_EPOCH_RECOVERED;
        return;
    }
    self->faults += record->epoch != self->epoch;
    self->records++;
    self->digest =
        random_mix(self->digest + record->number) ^ crc32c(record->producer, bus_record_data(record), record->length);
    if (record->producer == 0)
        return;
    uint8_t data[TALLY_DATA_MAX];
    size_t length = tally_data(record->producer, record->number, data);
    self->faults += record->number != ++self->numbers[record->producer] || record->length != length ||
                    memcmp(data, bus_record_data(record), length) != 0;
}

static void tally_reset(void *context)
{
    memset(context, 0, sizeof(tally));
}

static int tally_save(void *context, bus_stream *out)
{
    TRY(bus_stream_write(out, context, sizeof(tally)));
    for (size_t at = 0; at < tally_ballast; at += sizeof at)
        TRY(bus_stream_write(out, &at, sizeof at));
    return 0;
}

static int tally_load(void *context, bus_stream *in)
{
    tally *self = context;
    TRY(bus_stream_read(in, self, sizeof *self));
    for (size_t at = 0, found; at < tally_ballast; at += sizeof at) {
        TRY(bus_stream_read(in, &found, sizeof found));
        self->faults += found != at;
    }
    return 0;
}

static int tally_open_twin(void *context, bus_app *twin)
{
    (void)context;
    *twin = tally_app(calloc(1, sizeof(tally)));
    return twin->context ? 0 : error_set(-ENOMEM, "no memory for a twin");
}

static void tally_close_twin(bus_app *twin)
{
    free(twin->context);
}

bus_app tally_app(tally *self)
{
    return (bus_app){self, tally_apply, tally_reset, tally_save, tally_load, tally_open_twin, tally_close_twin};
}
