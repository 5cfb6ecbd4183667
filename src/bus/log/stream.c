#include "bus/log/stream.h"

#include <string.h>

#include "base/crc32c.h"
#include "base/error.h"

enum { BLOCK_HEAD_BYTES = 2 * sizeof(uint32_t) };

void stream_start(bus_stream *self, stream_move *move, void *context)
{
    self->move = move;
    self->context = context;
    self->at = self->block.crc = self->block.size = 0;
}

static uint32_t block_crc(const bus_stream *self, uint32_t previous)
{
    return crc32c(crc32c(previous, &self->block.size, sizeof self->block.size), self->block.bytes, self->block.size);
}

static int block_write(bus_stream *self)
{
    self->block.size = self->at;
    self->block.crc = block_crc(self, self->block.crc);
    self->at = 0;
    return self->move(self->context, &self->block, BLOCK_HEAD_BYTES + self->block.size);
}

static int block_read(bus_stream *self)
{
    uint32_t previous = self->block.crc;
    self->at = 0;
    TRY(self->move(self->context, &self->block, BLOCK_HEAD_BYTES));
    if (self->block.size <= STREAM_BLOCK_BYTES) {
        TRY(self->move(self->context, self->block.bytes, self->block.size));
        if (self->block.crc == block_crc(self, previous))
            return 0;
    }
    self->block.size = 0;
    return error_set(-EBADMSG, "a block's checksum is wrong");
}

int bus_stream_write(bus_stream *stream, const void *data, size_t size)
{
    for (size_t done = 0; done < size;) {
        if (stream->at == STREAM_BLOCK_BYTES)
            TRY(block_write(stream));
        uint32_t part = (uint32_t)MIN(size - done, STREAM_BLOCK_BYTES - stream->at);
        memcpy(stream->block.bytes + stream->at, (const uint8_t *)data + done, part);
        stream->at += part;
        done += part;
    }
    return 0;
}

int bus_stream_read(bus_stream *stream, void *data, size_t size)
{
    for (size_t done = 0; done < size;) {
        if (stream->at == stream->block.size)
            TRY(block_read(stream));
        if (stream->block.size == 0)
            return error_set(-EBADMSG, "the snapshot holds less than this program reads");
        uint32_t part = (uint32_t)MIN(size - done, stream->block.size - stream->at);
        memcpy((uint8_t *)data + done, stream->block.bytes + stream->at, part);
        stream->at += part;
        done += part;
    }
    return 0;
}

int stream_finish_writing(bus_stream *self)
{
    if (self->at)
        TRY(block_write(self));
    return block_write(self);
}

int stream_finish_reading(bus_stream *self)
{
    bool unread = self->at < self->block.size;
    for (;; unread = true) {
        TRY(block_read(self));
        if (self->block.size == 0)
            return unread;
    }
}
