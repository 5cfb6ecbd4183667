/*
 * The public calls on a link. Each goes straight to the link's kind, unless it must wait or housekeeping is due.
 * The usual cases on shm are inlined, because there even one more jump shows.
 */
#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "msg/loop.h"
#include "msg/shm/link_fast.h"

/* Repeats `call` while it gives -EAGAIN and the wait goes on. */
#define WAIT_FOR(result, link, event, timeout_ns, call)                                                                \
    do {                                                                                                               \
        link_wait wait = link_wait_begin(link, event, timeout_ns);                                                     \
        while (((result) = link_wait_turn(&wait)) == 0 && ((result) = (call)) == -EAGAIN)                              \
            ;                                                                                                          \
    } while (0)

#define WAIT_AND_RETURN(link, event, call)                                                                             \
    do {                                                                                                               \
        int result;                                                                                                    \
        WAIT_FOR(result, link, event, (link)->url.options.timeout_ns, call);                                           \
        return result;                                                                                                 \
    } while (0)

/* Each call has three parts, so that the usual one saves no register: at once, after housekeeping, and waiting. */
#define APART __attribute__((noinline)) static

static inline bool is_plain(tw_link *link, unsigned flags)
{
    return LIKELY(--link->ctx->countdown >= 0) && !(flags & TW_WAIT);
}

static inline void housekeep_if_due(tw_link *link)
{
    if (UNLIKELY(link->ctx->countdown < 0))
        ctx_housekeep_lightly(link->ctx);
}

static inline bool must_wait(int result, unsigned flags)
{
    return UNLIKELY(result == -EAGAIN) && (flags & TW_WAIT);
}

APART int recv_waiting(tw_link *link, tw_msg *msg)
{
    WAIT_AND_RETURN(link, TW_READ, link->ops->recv(link, msg));
}

APART int recv_patiently(tw_link *link, tw_msg *msg, unsigned flags)
{
    housekeep_if_due(link);
    int result = link->ops->recv(link, msg);
    return must_wait(result, flags) ? recv_waiting(link, msg) : result;
}

APART int recv_reply(tw_link *link, tw_msg *msg, unsigned flags)
{
    shm_link *shm = shm_of(link);
    housekeep_if_due(link);
    shm_hold_off(shm);
    shm_outcome outcome;
    while ((outcome = shm_try_recv(shm, msg)) == SHM_EMPTY && ++shm->misses < SHM_REPLY_SPINS && (flags & TW_WAIT))
        cpu_relax();
    if (outcome == SHM_DONE)
        return 0;
    link->ctx->countdown--;
    return outcome == SHM_EMPTY && !shm->unusual && !(flags & TW_WAIT) ? -EAGAIN : recv_patiently(link, msg, flags);
}

APART int recv_singly(tw_link *link, tw_msg *msg, unsigned flags)
{
    shm_link *shm = shm_of(link);
    shm_outcome outcome = shm_try_recv(shm, msg);
    if (LIKELY(outcome == SHM_DONE))
        return 0;
    if (outcome == SHM_EMPTY && !shm->unusual)
        return is_plain(link, flags) ? shm_recv_empty(shm) : recv_patiently(link, msg, flags);
    return is_plain(link, flags) ? link->ops->recv(link, msg) : recv_patiently(link, msg, flags);
}

/* A batch's messages come first and apart, so that they save no register. The same goes for tw_send. */
int tw_recv(tw_link *link, tw_msg *msg, unsigned flags)
{
    if (LIKELY(link->ops == &shm_ops)) {
        if (shm_awaits_reply(shm_of(link), flags))
            return recv_reply(link, msg, flags);
        return LIKELY(shm_recv_expected(shm_of(link), msg)) ? 0 : recv_singly(link, msg, flags);
    }
    link->ctx->last_empty = NULL;
    return is_plain(link, flags) ? link->ops->recv(link, msg) : recv_patiently(link, msg, flags);
}

APART int send_waiting(tw_link *link, const void *data, size_t len, unsigned flags)
{
    WAIT_AND_RETURN(link, TW_WRITE, link->ops->send(link, data, len, flags));
}

/* Housekeeping comes second, so that it does not delay the message. */
APART int send_patiently(tw_link *link, const void *data, size_t len, unsigned flags)
{
    int result = link->ops->send(link, data, len, flags);
    if (LIKELY(result == 0 || result == -EAGAIN))
        housekeep_if_due(link);
    return must_wait(result, flags) ? send_waiting(link, data, len, flags) : result;
}

static inline int send_by_kind(tw_link *link, const void *data, size_t len, unsigned flags)
{
    return is_plain(link, flags) ? link->ops->send(link, data, len, flags) : send_patiently(link, data, len, flags);
}

APART int send_singly(tw_link *link, const void *data, size_t len, unsigned flags)
{
    shm_link *shm = shm_of(link);
    if (LIKELY(shm_may_write(shm, len))) {
        if ((flags & shm->batching) && LIKELY(copy_is_short(len)))
            return shm_send_short(shm, data, len, true);
        if (LIKELY(shm_keeps_mode(shm, flags)))
            return LIKELY(copy_is_short(len)) ? shm_send_short(shm, data, len, false) : shm_send_long(shm, data, len);
    }
    return send_by_kind(link, data, len, flags);
}

int tw_send(tw_link *link, const void *data, size_t len, unsigned flags)
{
    if (UNLIKELY(link->ops != &shm_ops))
        return send_by_kind(link, data, len, flags);
    if (LIKELY(shm_may_append(shm_of(link), len, flags)))
        return shm_send_short(shm_of(link), data, len, true);
    return send_singly(link, data, len, flags);
}

APART int claim_waiting(tw_link *link, size_t max, void **buf)
{
    WAIT_AND_RETURN(link, TW_WRITE, link->ops->claim(link, max, buf));
}

APART int claim_patiently(tw_link *link, size_t max, void **buf, unsigned flags)
{
    housekeep_if_due(link);
    int result = link->ops->claim(link, max, buf);
    return must_wait(result, flags) ? claim_waiting(link, max, buf) : result;
}

int tw_claim(tw_link *link, size_t max, void **buf, unsigned flags)
{
    if (LIKELY(link->ops == &shm_ops && shm_may_write(shm_of(link), max)))
        return shm_grant(shm_of(link), max, buf);
    return is_plain(link, flags) ? link->ops->claim(link, max, buf) : claim_patiently(link, max, buf, flags);
}

int tw_commit(tw_link *link, size_t len, unsigned flags)
{
    if (LIKELY(link->ops == &shm_ops && shm_may_commit(shm_of(link), len) && shm_keeps_mode(shm_of(link), flags)))
        return len > SHM_LONG
                   ? shm_commit_long(shm_of(link), len)
                   : shm_publish(shm_of(link), shm_of(link)->out.at, shm_of(link)->sent, flags & TW_MORE, len);
    return link->ops->commit(link, len, flags);
}

int tw_flush(tw_link *link)
{
    link->ctx->countdown--;
    housekeep_if_due(link);
    list_remove(&link->unflushed);
    return link->ops->flush ? link->ops->flush(link) : 0;
}

static int cannot(const tw_link *link, const char *what)
{
    return error_set(-EOPNOTSUPP, "%s: this kind of link cannot %s", link->url.address.text, what);
}

APART int accept_waiting(tw_link *listener, tw_link **out)
{
    WAIT_AND_RETURN(listener, TW_READ, listener->ops->accept(listener, out));
}

int tw_accept(tw_link *listener, tw_link **out, unsigned flags)
{
    if (!listener->ops->accept)
        return cannot(listener, "accept");
    listener->ctx->countdown--;
    housekeep_if_due(listener);
    int result = listener->ops->accept(listener, out);
    return must_wait(result, flags) ? accept_waiting(listener, out) : result;
}

int tw_shutdown(tw_link *link, int64_t timeout_ns)
{
    if (!link->ops->shutdown)
        return cannot(link, "shut down");
    ctx_housekeep(link->ctx);
    int result = link->ops->shutdown(link);
    if (result != -EAGAIN || timeout_ns == 0)
        return result;
    WAIT_FOR(result, link, TW_WRITE, timeout_ns, link->ops->shutdown(link));
    if (result == -EAGAIN)
        return error_set(-ETIMEDOUT, "%s: the peer has not yet received every message", link->url.address.text);
    return result;
}

void link_init(tw_link *link, const link_ops *ops, tw_ctx *ctx, const msg_url *url)
{
    link->ops = ops;
    link->ctx = ctx;
    link->url = *url;
    list_append(&ctx->links, &link->node);
}

void tw_close(tw_link *link)
{
    if (!link)
        return;
    tw_watch(link, 0, 0);
    list_remove(&link->unflushed);
    list_remove(&link->node);
    char sentence[SENTENCE_SIZE]; /* Callers clean up first, and report why afterwards. */
    sentence_save(sentence);
    link->ops->close(link);
    error_write("%s", sentence);
}

int link_stat_find(const link_stat *rows, size_t count, const char *key, int64_t *value)
{
    for (size_t i = 0; i < count; i++) {
        if (strcmp(rows[i].key, key) == 0) {
            *value = rows[i].value;
            return 0;
        }
    }
    return -ENOENT;
}

int tw_stat(tw_link *link, const char *key, int64_t *value)
{
    if (!link || !key || !value)
        return error_set(-EINVAL, "tw_stat needs a link, a key and somewhere to put the value");
    link->ctx->countdown--;
    housekeep_if_due(link);
    const link_stat common[] = {{"transport", link->url.address.transport},
                                {"timeout_ns", link->url.options.timeout_ns}};
    int result = link->ops->stat(link, key, value);
    if (result == -ENOENT && link_stat_find(common, COUNT_OF(common), key, value) < 0)
        return error_set(-ENOENT, "%s has no counter called '%s'", link->url.address.text, key);
    return result == -ENOENT ? 0 : result;
}

void sentence_save(char out[SENTENCE_SIZE])
{
    snprintf(out, SENTENCE_SIZE, "%s", error_text());
}

int link_cannot_recv(tw_link *link, tw_msg *msg)
{
    (void)msg;
    return cannot(link, "receive");
}

int link_cannot_send(tw_link *link, const void *data, size_t len, unsigned flags)
{
    (void)data;
    return link_cannot_commit(link, len, flags);
}

int link_cannot_claim(tw_link *link, size_t max, void **buf)
{
    (void)buf;
    return link_cannot_commit(link, max, 0);
}

int link_cannot_commit(tw_link *link, size_t len, unsigned flags)
{
    (void)len, (void)flags;
    return cannot(link, "send");
}

int link_too_long(const tw_link *link, size_t len, size_t max_msg)
{
    return error_set(-EMSGSIZE, "%s: a message of %zu bytes is longer than max_msg, which is %zu",
                     link->url.address.text, len, max_msg);
}

int link_bad_commit(const tw_link *link, size_t len)
{
    return error_set(-EINVAL, "%s: a commit of %zu bytes needs a claim of at least as many", link->url.address.text,
                     len);
}
