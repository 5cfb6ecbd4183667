/*
 * Messaging in place of sockets: ordered, exactly-once links and one-to-many feeds over shm, RDMA, TCP and UDP.
 *
 * One thread uses a tw_ctx and its links at a time. Calls return 0, or a negative errno value with a sentence in
 * tw_last_error(); a plain -EAGAIN sets no sentence. Times are nanoseconds, and -1 is for ever.
 *
 * A link's ending comes after its buffered messages and is final: -EPIPE (clean), -ECONNRESET (the peer died or
 * restarted), -ETIMEDOUT, -EACCES (the keys differ) or -EPROTO (the peer broke the protocol).
 */
#ifndef TICKWIRE_MSG_H
#define TICKWIRE_MSG_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct tw_ctx tw_ctx;
typedef struct tw_link tw_link;

/* `data` is aligned to 8 bytes. `seq` counts the sender's messages from 1. */
typedef struct {
    const void *data;
    size_t len;
    uint64_t seq;
} tw_msg;

typedef struct {
    tw_link *link;
    uint64_t tag;
    uint32_t events, reserved;
} tw_event;

enum {
    TW_WAIT = 1, /* block; gives -EAGAIN after the URL's timeout=, and -EINTR after tw_wake */
    TW_MORE = 2, /* more follows, so batch until a send without it, tw_flush, tw_poll, tw_arm or a wait */
};

enum {
    TW_READ = 1,     /* tw_recv, or a listener's tw_accept, will not give -EAGAIN */
    TW_WRITE = 2,    /* tw_send will not give -EAGAIN: the link is up and has room, or it has ended.
                        After tw_shutdown, it is that call which will not. */
    TW_SWITCHED = 4, /* the link resumed on a new connection; reported once each time */
    TW_ENDED = 8,    /* the link is over in both directions, though messages may still be buffered */
};

/* `options` is NULL, or a query such as "wait=spin&key_file=k" that gives the defaults of this context's links. */
int tw_open(const char *options, tw_ctx **out);
/* Closes every link that is still open. NULL is ignored. */
void tw_destroy(tw_ctx *ctx);

/* Gives a listener. On tcp:// and rdma://, port 0 takes any free port, which tw_stat's "port" then gives. */
int tw_listen(tw_ctx *ctx, const char *url, tw_link **out);
/* Gives the listener's next link, or -EAGAIN if none is ready and `flags` has no TW_WAIT. */
int tw_accept(tw_link *listener, tw_link **out, unsigned flags);
/* Returns at once, and retries until connect_timeout=. Sends give -EAGAIN until the link is up. */
int tw_connect(tw_ctx *ctx, const char *url, tw_link **out);

/* A feed: readers never block it. They get -EOVERFLOW once per gap, and -ESTALE once per publisher restart. */
int tw_publish(tw_ctx *ctx, const char *url, tw_link **out);
int tw_subscribe(tw_ctx *ctx, const char *url, tw_link **out);

/* Whole or nothing. -EMSGSIZE past the link's max_msg. */
int tw_send(tw_link *link, const void *data, size_t len, unsigned flags);
/* Gives room for `max` bytes to write in place. Another claim or send on the link abandons it. */
int tw_claim(tw_link *link, size_t max, void **buf, unsigned flags);
/* Sends the first `len` bytes of the claim. Never gives -EAGAIN. */
int tw_commit(tw_link *link, size_t len, unsigned flags);
/* Sends what TW_MORE has held back. */
int tw_flush(tw_link *link);
/* The message is valid until this link's next tw_recv or tw_close. */
int tw_recv(tw_link *link, tw_msg *msg, unsigned flags);

/*
 * Ends the sending direction, and gives 0 once the peer has received every message. Until then it gives -EAGAIN
 * if `timeout_ns` is 0 and -ETIMEDOUT otherwise, and may be called again.
 */
int tw_shutdown(tw_link *link, int64_t timeout_ns);
/* Does not block. What was sent still goes out, for up to linger=. NULL is ignored. */
void tw_close(tw_link *link);

/* Chooses the events that tw_poll reports for the link and that wake tw_fd. 0 stops watching. */
int tw_watch(tw_link *link, uint32_t events, uint64_t tag);
/* Level-triggered and fair. Returns the count, which is 0 after the timeout or tw_wake. */
int tw_poll(tw_ctx *ctx, tw_event *events, int max, int64_t timeout_ns);
/* A descriptor for the caller's own loop, to wait on for reading after tw_arm. */
int tw_fd(tw_ctx *ctx);
/* 0: safe to sleep on tw_fd, until the next call on this context. -EAGAIN: there is work, or a watched link spins. */
int tw_arm(tw_ctx *ctx);
/* Ends the context's current or next wait. Safe from any thread and from a signal handler. */
int tw_wake(tw_ctx *ctx);

/* Reads a counter or a setting, such as "up", "port" or "max_msg". -ENOENT if this link has no such key. */
int tw_stat(tw_link *link, const char *key, int64_t *value);
/* Values of the "transport" key. */
enum { TW_SHM = 1, TW_TCP = 2, TW_RDMA = 3, TW_UDP = 4 };

/* This thread's last sentence. Never NULL. */
const char *tw_last_error(void);
/* major << 16 | minor << 8 | patch */
uint32_t tw_version(void);

#ifdef __cplusplus
}
#endif
#endif
