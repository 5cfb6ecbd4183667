/* The two libraries that the resume benchmark compares. ZeroMQ is loaded at run time, so the program does not need it.
 */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "bench/resume.h"
#include "tickwire/msg.h"

static int own_listen(resume_contender *self, uint16_t *port)
{
    tw_ctx *ctx;
    tw_link *listener;
    int64_t bound;
    TRY(tw_open("resume=5s&linger=0", &ctx));
    self->contexts[0] = ctx;
    TRY(tw_listen(ctx, "tcp://127.0.0.1:0", &listener));
    self->listener = listener;
    TRY(tw_stat(listener, "port", &bound));
    *port = (uint16_t)bound;
    return 0;
}

static int own_connect(resume_contender *self, uint16_t port)
{
    tw_ctx *ctx;
    tw_link *link;
    char url[64];
    snprintf(url, sizeof url, "tcp://127.0.0.1:%u", port);
    TRY(tw_open("resume=5s&linger=0", &ctx));
    self->contexts[1] = ctx;
    TRY(tw_connect(ctx, url, &link));
    self->sender = link;
    return 0;
}

static int own_send(resume_contender *self, uint64_t number)
{
    return tw_send(self->sender, &number, sizeof number, 0);
}

static int own_receive(resume_contender *self, uint64_t *number)
{
    tw_msg msg;
    TRY(tw_poll(self->contexts[1], NULL, 0, 0)); /* The sender's turn between its messages. */
    if (!self->receiver) {
        tw_link *link;
        TRY(tw_accept(self->listener, &link, 0));
        self->receiver = link;
    }
    TRY(tw_recv(self->receiver, &msg, 0));
    memcpy(number, msg.data, MIN(msg.len, sizeof *number));
    return 0;
}

static void own_close(resume_contender *self)
{
    tw_destroy(self->contexts[0]);
    tw_destroy(self->contexts[1]);
}

resume_contender resume_tickwire(void)
{
    return (resume_contender){
        .listen = own_listen, .connect = own_connect, .send = own_send, .receive = own_receive, .close = own_close};
}

enum { ZMQ_DONTWAIT = 1, ZMQ_PULL = 7, ZMQ_PUSH = 8, ZMQ_LINGER = 17, ZMQ_LAST_ENDPOINT = 32 };

static struct {
    void *(*ctx_new)(void);
    int (*ctx_term)(void *ctx);
    void *(*socket)(void *ctx, int type);
    int (*close)(void *socket);
    int (*bind)(void *socket, const char *url);
    int (*connect)(void *socket, const char *url);
    int (*getsockopt)(void *socket, int name, void *value, size_t *size);
    int (*setsockopt)(void *socket, int name, const void *value, size_t size);
    int (*send)(void *socket, const void *data, size_t size, int flags);
    int (*recv)(void *socket, void *data, size_t size, int flags);
} zmq;

static int zeromq_result(int result)
{
    return result >= 0 ? 0 : errno == EAGAIN ? -EAGAIN : error_errno("ZeroMQ failed");
}

static int zeromq_listen(resume_contender *self, uint16_t *port)
{
    char url[64];
    size_t size = sizeof url;
    self->contexts[0] = zmq.ctx_new();
    self->receiver = zmq.socket(self->contexts[0], ZMQ_PULL);
    TRY(zeromq_result(zmq.bind(self->receiver, "tcp://127.0.0.1:*")));
    TRY(zeromq_result(zmq.getsockopt(self->receiver, ZMQ_LAST_ENDPOINT, url, &size)));
    *port = (uint16_t)strtoul(url + strlen("tcp://127.0.0.1:"), NULL, 10);
    return 0;
}

static int zeromq_connect(resume_contender *self, uint16_t port)
{
    char url[64];
    snprintf(url, sizeof url, "tcp://127.0.0.1:%u", port);
    self->sender = zmq.socket(self->contexts[0], ZMQ_PUSH);
    return zeromq_result(zmq.connect(self->sender, url));
}

static int zeromq_send(resume_contender *self, uint64_t number)
{
    return zeromq_result(zmq.send(self->sender, &number, sizeof number, ZMQ_DONTWAIT));
}

static int zeromq_receive(resume_contender *self, uint64_t *number)
{
    return zeromq_result(zmq.recv(self->receiver, number, sizeof *number, ZMQ_DONTWAIT));
}

/* Its calls refuse a NULL socket or context, so this suits any point of a failed start. */
static void zeromq_close(resume_contender *self)
{
    zmq.setsockopt(self->sender, ZMQ_LINGER, &(int){0}, sizeof(int));
    zmq.close(self->sender);
    zmq.close(self->receiver);
    zmq.ctx_term(self->contexts[0]);
}

#define LOAD(library, name) (zmq.name = (__typeof__(zmq.name))dlsym(library, "zmq_" #name))

bool resume_zeromq(resume_contender *out)
{
    *out = (resume_contender){.listen = zeromq_listen,
                              .connect = zeromq_connect,
                              .send = zeromq_send,
                              .receive = zeromq_receive,
                              .close = zeromq_close};
    void *library = dlopen("libzmq.so.5", RTLD_NOW);
    return library && LOAD(library, ctx_new) && LOAD(library, ctx_term) && LOAD(library, socket) &&
           LOAD(library, close) && LOAD(library, bind) && LOAD(library, connect) && LOAD(library, getsockopt) &&
           LOAD(library, setsockopt) && LOAD(library, send) && LOAD(library, recv);
}
