/* What the log holds, and the state machine that it drives. */
#pragma once

#include "base/common.h"

enum {
    BUS_DATA_MAX = 16384, /* bytes of data in one record */
    BUS_TYPE_APP_MAX = 999,
    BUS_TYPE_EPOCH = 1000, /* its data is a bus_epoch */
    BUS_MEMBERS_MAX = 5,
    BUS_NAME_MAX = 32, /* with the zero byte */
    BUS_PRODUCERS_MAX = 65536,
};

/* A record as it is stored and sent. Its data follows, padded with zeros to a multiple of 8 bytes. */
typedef struct {
    uint32_t crc; /* CRC32C of the rest, continued from the record before */
    uint32_t epoch;
    uint16_t length; /* of the data */
    uint16_t producer;
    uint16_t type;
    uint16_t version;
    uint64_t sequence; /* from 1, with no gaps */
    int64_t time_ns;   /* as given to bus_submit */
    uint64_t number;   /* the producer's own count, from 1; 0 for producer 0 */
} bus_record;
ASSERT_SIZE(bus_record, 40);

/* Aligned to 8 bytes. */
static inline const void *bus_record_data(const bus_record *record)
{
    return record + 1;
}

enum { BUS_EPOCH_RECOVERED = 1 }; /* bus_recover began this epoch: committed records before it may be missing */

/* The first record of each epoch. */
typedef struct {
    char primary[BUS_NAME_MAX];
    uint32_t flags, reserved;
} bus_epoch;
ASSERT_SIZE(bus_epoch, 40);

/* A snapshot's bytes. Both calls move exactly `size` bytes or fail, and are buffered, so small pieces are cheap. */
typedef struct bus_stream bus_stream;
int bus_stream_write(bus_stream *stream, const void *data, size_t size);
int bus_stream_read(bus_stream *stream, void *data, size_t size);

/* A deterministic state machine. */
typedef struct bus_app bus_app;
struct bus_app {
    void *context;
    /* Each committed record, in order. The record is valid during the call. It may call bus_submit. */
    void (*apply)(void *context, const bus_record *record);
    /* Back to the state before record 1. It precedes `load` on a state that is not new. */
    void (*reset)(void *context);
    int (*save)(void *context, bus_stream *out);
    int (*load)(void *context, bus_stream *in);
    /*
     * Snapshots never stop the running state. A background thread opens a twin (a new, empty state whose `apply` has no
     * outside effect), loads the last snapshot into it, replays the archive, saves it and closes it. So only twins are
     * saved, and these two run on that thread. With no `open_twin` there are no snapshots.
     */
    int (*open_twin)(void *context, bus_app *twin);
    void (*close_twin)(bus_app *twin);
};
