/*
 * An encrypted connection. Its bytes travel as records: a frame header, the sealed bytes and their tag.
 *
 * A FRAME_SEALED record holds any part of the session's stream, and has no padding. A FRAME_DATA record is one sealed
 * message, which is what RDMA makes of a lone one. Nothing of a record is given out before its tag has been checked.
 */
#pragma once

#include "msg/conn.h"
#include "msg/frame.h"
#include "msg/session/cipher.h"

enum { SEAL_PLAIN_MAX = 16 << 10, SEAL_RECORD_MAX = sizeof(frame_header) + SEAL_PLAIN_MAX + CIPHER_TAG_SIZE };

typedef struct {
    uint8_t sending[KEY_SIZE], receiving[KEY_SIZE];
    bool aes;
} seal_keys;

typedef struct seal {
    cipher sending, receiving;
    /* In `in`: opened <= opened_end <= next <= filled. All are 0 when it holds nothing. */
    size_t opened, opened_end, next, filled;
    /* The record in `out`, while the connection has not taken all of it. */
    size_t written, record_size;
    bool broken;
    char out[SEAL_RECORD_MAX], in[2 * SEAL_RECORD_MAX];
} seal;

/* Encrypts all that follows. conn_close frees it. */
int seal_start(conn *connection, const seal_keys *keys);

/* As conn_ops' read. */
ssize_t seal_read(conn *connection, void *buffer, size_t size);
/* As conn_ops' write, but bytes that were not taken must be the first of the next call. */
ssize_t seal_write(conn *connection, const void *data, size_t size);

/* These two suit a connection whether it is encrypted or not. */
static inline ssize_t conn_read(conn *self, void *buffer, size_t size)
{
    return self->seal ? seal_read(self, buffer, size) : self->ops->read(self, buffer, size);
}

static inline ssize_t conn_write(conn *self, const void *data, size_t size)
{
    return self->seal ? seal_write(self, data, size) : self->ops->write(self, data, size);
}

/* Whether the next record may be opened by seal_open_lone. */
static inline bool seal_is_idle(const seal *self)
{
    return !self->filled && !self->broken;
}

/* Opens a lone message in place. After a failure every read gives an error. */
static inline bool seal_open_lone(seal *self, void *bytes, size_t length)
{
    self->broken = !cipher_open(&self->receiving, FRAME_DATA, bytes, length);
    return !self->broken;
}
