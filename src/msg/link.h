/*
 * What stands behind a tw_link. Each kind (listener, shm link, session, publisher, subscriber) embeds a tw_link and
 * fills a link_ops. No operation blocks: the public calls add TW_WAIT, timeouts and housekeeping on top.
 */
#pragma once

#include "msg/context.h"

typedef struct {
    /* As the public calls. Ignore every flag but TW_MORE. Fill those that the kind lacks with link_cannot_*. */
    int (*recv)(tw_link *link, tw_msg *msg);
    int (*send)(tw_link *link, const void *data, size_t len, unsigned flags);
    int (*claim)(tw_link *link, size_t max, void **buf);
    int (*commit)(tw_link *link, size_t len, unsigned flags);

    /* These may be NULL. */
    int (*accept)(tw_link *link, tw_link **out);
    int (*flush)(tw_link *link);
    /* Called again and again while it gives -EAGAIN; a wait for it arms TW_WRITE. */
    int (*shutdown)(tw_link *link);
    /*
     * The context is about to stop asking `ready`. From now on, anything that could raise one of `events` must lead
     * to link_activate, from a source, timer, task or module. The context checks the link once more after this
     * call. NULL suits a kind that always calls link_activate. It is never called with wait=spin.
     */
    void (*arm)(tw_link *link, uint32_t events);
    void (*warm)(tw_link *link, size_t len);

    /* Which of TW_READ, TW_WRITE and TW_ENDED hold now; only those in `wanted` matter. It must leave the last message
     * valid. */
    uint32_t (*ready)(tw_link *link, uint32_t wanted);
    /* Gives -ENOENT, with no sentence, for an unknown key. "transport" is answered for it if it does not. */
    int (*stat)(tw_link *link, const char *key, int64_t *value);
    /* Frees the link, which the context has already forgotten. */
    void (*close)(tw_link *link);
} link_ops;

struct tw_link {
    const link_ops *ops; /* a kind may switch tables as its state changes */
    tw_ctx *ctx;
    list_node unflushed, active, node;
    uint32_t watched;
    uint32_t notices; /* events that are reported once: TW_SWITCHED */
    bool parked;      /* watched, but armed and out of the active list */
    uint64_t tag;
    int64_t busy_ns; /* when tw_poll last found it ready */
    msg_url url;
};

/* Call it on a zeroed link once nothing else can fail, or undo it with tw_close. */
void link_init(tw_link *link, const link_ops *ops, tw_ctx *ctx, const msg_url *url);

void link_unpark(tw_link *link);

/* The link may have become ready, so tw_poll should look at it. Cheap, and safe anywhere. */
static inline void link_activate(tw_link *link)
{
    if (UNLIKELY(link->parked))
        link_unpark(link);
}

/* After holding back a TW_MORE message: `flush` will be called before any wait, and within a few milliseconds. */
static inline void link_flush_later(tw_link *link)
{
    if (UNLIKELY(!list_linked(&link->unflushed)))
        list_append(&link->ctx->unflushed, &link->unflushed);
}

/* For idle moments: fetches the memory that the next message of this length will pass through. NULL is ignored. */
static inline void link_warm(tw_link *link, size_t len)
{
    if (link && link->ops->warm)
        link->ops->warm(link, len);
}

typedef struct {
    const char *key;
    int64_t value;
} link_stat;

/* For `stat`: looks `key` up in rows built on the spot. */
int link_stat_find(const link_stat *rows, size_t count, const char *key, int64_t *value);

enum { SENTENCE_SIZE = 1024 };

/* Copies this thread's sentence, for an error that is reported later. */
void sentence_save(char out[SENTENCE_SIZE]);

/* Each gives -EOPNOTSUPP. */
int link_cannot_recv(tw_link *link, tw_msg *msg);
int link_cannot_send(tw_link *link, const void *data, size_t len, unsigned flags);
int link_cannot_claim(tw_link *link, size_t max, void **buf);
int link_cannot_commit(tw_link *link, size_t len, unsigned flags);

/* -EMSGSIZE, and -EINVAL for a commit with no claim or past it, each with its sentence. */
int link_too_long(const tw_link *link, size_t len, size_t max_msg) COLD;
int link_bad_commit(const tw_link *link, size_t len) COLD;

/* Behind tw_publish and tw_subscribe, in feed/. The caller puts the URL before an error's sentence. */
int feed_publish(tw_ctx *ctx, const msg_url *url, tw_link **out);
int feed_subscribe(tw_ctx *ctx, const msg_url *url, tw_link **out);
