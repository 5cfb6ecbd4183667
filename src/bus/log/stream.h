/* A snapshot's body: blocks with chained checksums, so that a state machine is never given damaged bytes. */
#pragma once

#include "bus/app.h"

enum { STREAM_BLOCK_BYTES = 65536 };

/* Writes or reads exactly `size` bytes of whatever holds the stream. */
typedef int stream_move(void *context, void *data, size_t size);

struct bus_stream {
    stream_move *move;
    void *context;
    uint32_t at;
    struct {
        uint32_t crc, size; /* a block of size 0 ends the stream */
        uint8_t bytes[STREAM_BLOCK_BYTES];
    } block;
};

void stream_start(bus_stream *self, stream_move *move, void *context);
int stream_finish_writing(bus_stream *self);
/* Checks the rest of the stream, and gives 1 if there were unread bytes. */
int stream_finish_reading(bus_stream *self);
