#include "msg/session/endpoint.h"

#include <sodium.h>
#include <string.h>

#include "base/error.h"

int endpoint_check_url(const msg_url *url)
{
    int alt = url->options.alt.transport;
    if (alt && (url->address.transport == TW_SHM || alt == TW_SHM || alt == TW_UDP))
        return error_set(-EINVAL, "alt= joins two rdma:// or tcp:// addresses");
    if (url->options.encrypt == ENCRYPT_YES && url->address.transport != TW_SHM && !url->options.keyed &&
        !options_are_named(&url->options))
        return error_set(-EINVAL, "encrypt=yes needs a key_file=");
    return 0;
}

int endpoint_connect(tw_ctx *ctx, const msg_url *url, tw_link **out)
{
    TRY(endpoint_check_url(url));
    hello own = hello_from_options(&url->options);
    randombytes_buf(own.session_id, sizeof own.session_id);
    if (url->address.transport == TW_SHM)
        return shm_link_connect(ctx, url, &own, out);
    if (!address_port(&url->address.socket) || (url->options.alt.transport && !address_port(&url->options.alt.socket)))
        return error_set(-EINVAL, "port 0 is only for listening");
    return stream_link_connect(ctx, url, &own, out);
}

void endpoint_register(endpoint *self, const greeting *agreed)
{
    memcpy(self->session_id, agreed->handshake.peer.session_id, SESSION_ID_SIZE);
    list_append(&self->link.ctx->peers, &self->peer_node);
}

endpoint *endpoint_find(tw_ctx *ctx, bool shm, const uint8_t session_id[SESSION_ID_SIZE])
{
    LIST_EACH(node, &ctx->peers)
    {
        endpoint *each = CONTAINER_OF(node, endpoint, peer_node);
        if ((each->link.url.address.transport == TW_SHM) == shm &&
            sodium_memcmp(each->session_id, session_id, SESSION_ID_SIZE) == 0)
            return each;
    }
    return NULL;
}

void endpoint_keep_reason(endpoint *self)
{
    if (!self->why[0])
        sentence_save(self->why);
}

int endpoint_ended(const endpoint *self, int code)
{
    return error_set(code, "%s: %s", self->link.url.address.text, self->why);
}

int endpoint_refuse(const endpoint *self, size_t len, size_t max_msg, int ending, bool shut_down)
{
    if (!max_msg)
        max_msg = hello_from_options(&self->link.url.options).max_msg;
    if (len > max_msg)
        return link_too_long(&self->link, len, max_msg);
    if (ending)
        return endpoint_ended(self, ending);
    return shut_down ? error_set(-EPIPE, "%s: sending was shut down", self->link.url.address.text) : -EAGAIN;
}

int endpoint_drained(const endpoint *self)
{
    return error_set(-EPIPE, "%s: the peer has sent its last message", self->link.url.address.text);
}
