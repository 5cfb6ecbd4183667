#include "msg/session/greeting.h"

#include <sodium.h>
#include <stdlib.h>

#include "base/error.h"
#include "msg/helper.h"

/* It has copies of all that it needs, since the greeting may be dropped meanwhile. */
typedef struct greeting_job {
    helper_job job;
    tw_ctx *ctx;
    greeting *owner;    /* or NULL; only the context's thread looks at it */
    memory_maker *make; /* NULL to compute */
    handshake handshake;
    link_memory memory;
} greeting_job;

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
    self->handshake.defers = ctx_has_helper(connection->ctx);
    self->has_computed = self->has_prepared = false;
    self->memory = NO_LINK_MEMORY;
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

static void job_work(helper_job *base)
{
    greeting_job *job = CONTAINER_OF(base, greeting_job, job);
    link_terms terms = handshake_terms(&job->handshake);
    if (job->make)
        job->make(&terms, &job->memory); /* If this fails, greeting_take_memory tries again, and says why. */
    else
        handshake_compute(&job->handshake);
}

static void job_done(helper_job *base)
{
    greeting_job *job = CONTAINER_OF(base, greeting_job, job);
    greeting *self = job->owner;
    if (self) {
        self->job = NULL;
        self->handshake = job->handshake;
        self->memory = job->memory;
        self->has_computed = !job->make;
        conn_notify(self->conn);
    } else {
        link_memory_release(job->ctx, &job->memory);
    }
    sodium_memzero(job, sizeof *job);
    free(job);
}

static int post_job(greeting *self, memory_maker *make)
{
    greeting_job *job = self->job = malloc(sizeof *job);
    if (!job)
        return error_set(-ENOMEM, "not enough memory for a handshake");
    *job = (greeting_job){.job = {.work = job_work, .done = job_done},
                          .ctx = self->conn->ctx,
                          .owner = self,
                          .make = make,
                          .handshake = self->handshake,
                          .memory = NO_LINK_MEMORY};
    helper_post(job->ctx, &job->job);
    return -EAGAIN;
}

int greeting_prepare(greeting *self, memory_maker *make)
{
    if (self->has_prepared || !ctx_has_helper(self->conn->ctx))
        return 0;
    self->has_prepared = true;
    return post_job(self, make);
}

int greeting_take_memory(greeting *self, memory_maker *make, link_memory *out)
{
    link_terms terms = handshake_terms(&self->handshake);
    *out = self->memory;
    self->memory = NO_LINK_MEMORY;
    return out->rings[0] ? 0 : make(&terms, out);
}

int greeting_advance(greeting *self)
{
    handshake *shake = &self->handshake;
    if (self->job)
        return -EAGAIN;
    if (self->has_computed) {
        self->has_computed = false;
        TRY(handshake_go_on(shake));
    }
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
            int result = handshake_read(shake, (size_t)size);
            if (result != 0)
                return result < 0 ? result : post_job(self, NULL);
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
    if (self->job)
        self->job->owner = NULL;
    self->job = NULL;
    if (self->memory.rings[0])
        link_memory_release(self->conn ? self->conn->ctx : NULL, &self->memory);
    conn_close(self->conn);
    self->conn = NULL;
}
