#include "msg/session/seal.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"

int seal_start(conn *connection, const seal_keys *keys)
{
    seal *self = malloc(sizeof *self);
    if (!self)
        return error_set(-ENOMEM, "not enough memory to encrypt a connection");
    memset(self, 0, offsetof(seal, out));
    cipher_start(&self->sending, keys->sending, keys->aes);
    cipher_start(&self->receiving, keys->receiving, keys->aes);
    connection->seal = self;
    return 0;
}

void seal_free(seal *self)
{
    if (self)
        sodium_memzero(self, offsetof(seal, out));
    free(self);
}

/* Opens the next record, if all of it is here. A lone message becomes the data frame that it stands for. */
static bool seal_open_next(seal *self)
{
    frame_header header;
    char *record = self->in + self->next;
    if (self->broken || self->filled - self->next < sizeof header)
        return false;
    memcpy(&header, record, sizeof header);
    bool lone = header.type == FRAME_DATA;
    size_t size = lone ? frame_size(header.length) : sizeof header + header.length;
    self->broken = (!lone && header.type != FRAME_SEALED) || header.length < CIPHER_TAG_SIZE || size > SEAL_RECORD_MAX;
    if (self->broken || self->filled - self->next < size)
        return false;
    header.length -= CIPHER_TAG_SIZE;
    self->broken = !cipher_open(&self->receiving, header.type, record + sizeof header, header.length);
    if (self->broken)
        return false;
    memcpy(record, &header, sizeof header);
    self->opened = self->next + (lone ? 0 : sizeof header);
    self->next += size;
    self->opened_end = self->next - CIPHER_TAG_SIZE;
    return true;
}

static size_t seal_copy_out(seal *self, char *buffer, size_t size)
{
    size_t done = 0;
    while (done < size && (self->opened < self->opened_end || seal_open_next(self))) {
        size_t part = MIN(self->opened_end - self->opened, size - done);
        memcpy(buffer + done, self->in + self->opened, part);
        self->opened += part;
        done += part;
    }
    if (self->opened == self->opened_end && self->next == self->filled)
        self->opened = self->opened_end = self->next = self->filled = 0;
    return done;
}

/* For when all that is left is part of a record. */
static ssize_t seal_fill(conn *connection)
{
    seal *self = connection->seal;
    if (UNLIKELY(self->next > SEAL_RECORD_MAX)) {
        memmove(self->in, self->in + self->next, self->filled -= self->next);
        self->opened = self->opened_end = self->next = 0;
    }
    ssize_t got = connection->ops->read(connection, self->in + self->filled, sizeof self->in - self->filled);
    self->filled += (size_t)MAX(got, 0);
    return got;
}

ssize_t seal_read(conn *connection, void *buffer, size_t size)
{
    seal *self = connection->seal;
    size_t done = self->filled ? seal_copy_out(self, buffer, size) : 0;
    while (!done && !self->broken) {
        ssize_t got = seal_fill(connection);
        if (got <= 0)
            return got;
        done = seal_copy_out(self, buffer, size);
    }
    if (UNLIKELY(!done))
        return error_set(-ECONNRESET, "a frame was altered, replayed or reordered on its way");
    if (UNLIKELY(done == size || self->broken))
        conn_notify(connection);
    return (ssize_t)done;
}

/* Bytes count as taken only once their whole record has been, so the owner's own retry sends the rest of it. */
ssize_t seal_write(conn *connection, const void *data, size_t size)
{
    seal *self = connection->seal;
    size_t done = 0;
    while (done < size) {
        if (!self->record_size) {
            size_t part = MIN(size - done, SEAL_PLAIN_MAX);
            frame_header header = {(uint32_t)part + CIPHER_TAG_SIZE, FRAME_SEALED};
            memcpy(self->out, &header, sizeof header);
            cipher_seal(&self->sending, FRAME_SEALED, self->out + sizeof header, (const char *)data + done, part);
            self->record_size = sizeof header + header.length;
        }
        ssize_t taken =
            connection->ops->write(connection, self->out + self->written, self->record_size - self->written);
        if (UNLIKELY(taken < 0))
            return done ? (ssize_t)done : taken;
        self->written += (size_t)taken;
        if (self->written < self->record_size)
            break;
        done += self->record_size - sizeof(frame_header) - CIPHER_TAG_SIZE;
        self->written = self->record_size = 0;
    }
    return (ssize_t)done;
}
