/*
 * A connection: the reliable, ordered byte stream beneath a handshake and a session. TCP and RDMA each give one.
 *
 * The session frames messages, keeps them for a resume, and has an end-to-end window, so it takes whatever arrives
 * as soon as it is notified. A transport only moves bytes, and may cut or join them anywhere. On RDMA one `write`
 * is one SEND if it fits (a TW_MORE batch is one `write`), and several otherwise; a lone message has a shorter way,
 * in rdma/rc_fast.h. Receive credits and probes are the transport's own affair.
 *
 * A transport never calls up. It calls conn_notify, and the owner reads or writes later.
 */
#pragma once

#include <sys/types.h>

#include "msg/context.h"

typedef struct conn conn;

typedef struct {
    /*
     * Copies out up to `size` bytes, and may leave the rest. It looks at the socket or completion queue itself, so
     * that a spinning reader needs no housekeeping. Gives 0 if there is nothing, or while still connecting. After
     * the last byte it gives an error with a sentence, each time: -ECONNRESET for any hang-up, clean or not.
     */
    ssize_t (*read)(conn *self, void *buffer, size_t size);
    /*
     * Copies in and starts sending up to `size` bytes, and gives how many. After taking fewer (0 while connecting
     * or out of credit) it notifies when it can take more. After an error the owner still reads to the end.
     */
    ssize_t (*write)(conn *self, const void *data, size_t size);
    /* Whether closing now would lose none of the bytes written. Asked repeatedly, and only of a closing link. */
    bool (*drained)(conn *self);
    /* The handshake is over, so the peer has proved the key. May be NULL. */
    void (*trust)(conn *self);
    /* As link_ops.stat; may be NULL. */
    int (*stat)(conn *self, const char *key, int64_t *value);
    /* Says where an accepted connection came from; may be NULL. */
    void (*name_peer)(conn *self, char out[LINK_PEER_SIZE]);
    /* Hangs up without blocking, and frees. Call conn_close instead. */
    void (*close)(conn *self);
} conn_ops;

/* The transport zeroes it and sets the first three fields. */
struct conn {
    const conn_ops *ops;
    tw_ctx *ctx;
    int transport; /* TW_TCP, TW_RDMA or TW_SHM */
    ctx_task task; /* the owner's */
    void *owner;
    struct seal *seal; /* NULL unless it is encrypted: see session/seal.h */
};

void seal_free(struct seal *self);

/* Bytes or an error have arrived, or `write` can go on. It is needless for bytes that the running `read` returns. */
static inline void conn_notify(conn *self)
{
    if (self->task.run)
        ctx_task_defer(self->ctx, &self->task);
}

/* NULL is ignored. */
static inline void conn_close(conn *self)
{
    if (!self)
        return;
    ctx_task_cancel(&self->task);
    self->task.run = NULL;
    seal_free(self->seal);
    self->ops->close(self);
}

/* Errors that another attempt would not cure. Any other makes a connector try again. */
static inline bool conn_error_is_final(int code)
{
    return code == -ENODEV || code == -ENOMEM || code == -EPERM || code == -EINVAL || code == -EACCES ||
           code == -EPROTO;
}

/* Those of them that are this host's own. */
static inline bool conn_error_is_local(int code)
{
    return conn_error_is_final(code) && code != -EACCES && code != -EPROTO;
}

/* A listening endpoint. The transport zeroes it and sets all but `task` and `owner`. */
typedef struct conn_acceptor {
    /*
     * Gives a new connection (which may still be connecting), -EAGAIN, or an error about one connection, which
     * tw_accept passes on once. After a notification it is called until it gives -EAGAIN.
     */
    int (*accept)(struct conn_acceptor *self, conn **out);
    void (*close)(struct conn_acceptor *self);
    tw_ctx *ctx;
    uint16_t port; /* as bound */
    ctx_task task; /* the owner's */
    void *owner;
} conn_acceptor;

static inline void conn_acceptor_notify(conn_acceptor *self)
{
    ctx_task_defer(self->ctx, &self->task);
}

/* Neither call waits for the peer, or keeps its pointers. Call ctx_hurry at each step of connecting that awaits a
 * descriptor. */
typedef struct {
    int (*connect)(tw_ctx *ctx, const url_address *address, const msg_options *options, conn **out);
    int (*listen)(tw_ctx *ctx, const url_address *address, const msg_options *options, conn_acceptor **out);
} conn_transport;

extern const conn_transport tcp_transport, rdma_transport, shm_transport;
