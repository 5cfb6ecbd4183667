#include "msg/session/greeting.h"

#include <sodium.h>

const conn_transport *transport_find(int transport)
{
    return transport == TW_SHM ? &shm_transport : transport == TW_TCP ? &tcp_transport : &rdma_transport;
}

void conn_own(conn *self, void *owner, void (*run)(ctx_task *task))
{
    self->owner = owner;
    self->task.run = run;
    conn_notify(self);
}

void greeting_start(greeting *self, conn *connection, bool listening, hello own, const msg_options *options,
                    void (*run)(ctx_task *task))
{
    randombytes_buf(own.nonce, sizeof own.nonce);
    handshake_start(&self->handshake, listening, connection->transport, &own, options);
    if (options->keyring && connection->ops->name_peer)
        connection->ops->name_peer(connection, self->handshake.peer_address);
    self->conn = connection;
    conn_own(connection, self, run);
    ctx_hurry(connection->ctx);
}

greeting *greeting_of(ctx_task *task)
{
    return conn_owner(task);
}

static int greeting_finish(greeting *self)
{
    seal_keys keys;
    int result = handshake_take_keys(&self->handshake, &keys) ? seal_start(self->conn, &keys) : 0;
    sodium_memzero(&keys, sizeof keys);
    if (result == 0 && self->conn->ops->trust)
        self->conn->ops->trust(self->conn);
    return result;
}

int greeting_advance(greeting *self)
{
    handshake *shake = &self->handshake;
    for (;;) {
        void *buffer;
        size_t wanted = handshake_input(shake, &buffer);
        if (!wanted && !shake->output_size)
            return shake->state == HANDSHAKE_AGREED ? greeting_finish(self) : 0;
        ssize_t size = wanted ? self->conn->ops->read(self->conn, buffer, wanted)
                              : self->conn->ops->write(self->conn, shake->output, shake->output_size);
        if (size <= 0)
            return size ? (int)size : -EAGAIN;
        if (wanted) {
            TRY(handshake_read(shake, (size_t)size));
        } else {
            shake->output += size;
            shake->output_size -= (size_t)size;
            ctx_hurry(self->conn->ctx);
        }
    }
}

conn *greeting_hand_over(greeting *self, void *owner, void (*run)(ctx_task *task))
{
    conn *connection = self->conn;
    self->conn = NULL;
    conn_own(connection, owner, run);
    return connection;
}

void greeting_drop(greeting *self)
{
    conn_close(self->conn);
    self->conn = NULL;
}
