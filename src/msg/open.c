/* The calls that open a link or a feed. */
#include <sodium.h>
#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "msg/named.h"
#include "msg/session/endpoint.h"

typedef int link_opener(tw_ctx *ctx, const msg_url *url, tw_link **out);

/* `defaults` is NULL for the context's. */
static int link_open(tw_ctx *ctx, const char *text, url_use use, const msg_options *defaults, link_opener *opener,
                     tw_link **out)
{
    if (!ctx || !text || !out)
        return error_set(-EINVAL, "opening a link needs a context, a URL and somewhere to put the link");
    *out = NULL;
    msg_url url;
    int result = url_parse(text, use, defaults ? defaults : &ctx->defaults, &url);
    if (result == 0)
        result = opener(ctx, &url, out);
    return result < 0 ? error_wrap(result, "%.*s", (int)MIN(strcspn(text, "?"), URL_TEXT_MAX), text) : 0;
}

int tw_listen(tw_ctx *ctx, const char *url, tw_link **out)
{
    return link_open(ctx, url, USE_LINK, NULL, endpoint_listen, out);
}

int tw_connect(tw_ctx *ctx, const char *url, tw_link **out)
{
    return link_open(ctx, url, USE_LINK, NULL, endpoint_connect, out);
}

int tw_publish(tw_ctx *ctx, const char *url, tw_link **out)
{
    return link_open(ctx, url, USE_FEED, NULL, feed_publish, out);
}

int tw_subscribe(tw_ctx *ctx, const char *url, tw_link **out)
{
    return link_open(ctx, url, USE_FEED, NULL, feed_subscribe, out);
}

int link_listen_named(tw_ctx *ctx, const char *url, link_keyring *keyring, tw_link **out)
{
    msg_options options = ctx->defaults;
    options.keyring = keyring;
    return link_open(ctx, url, USE_LINK, &options, endpoint_listen, out);
}

int link_connect_named(tw_ctx *ctx, const char *url, const char *name, const uint8_t key[KEY_SIZE], tw_link **out)
{
    msg_options options = ctx->defaults;
    if (!name[0] || strlen(name) >= sizeof options.name)
        return error_set(-EINVAL, "a name has 1 to %d bytes", LINK_NAME_SIZE - 1);
    memcpy(options.name, name, strlen(name));
    memcpy(options.name_key, key, KEY_SIZE);
    return link_open(ctx, url, USE_LINK, &options, endpoint_connect, out);
}

bool link_has_secret(const tw_link *link, const char *secret)
{
    uint8_t key[KEY_SIZE];
    link_hash_secret(secret, key);
    return sodium_memcmp(key, link->url.options.name_key, sizeof key) == 0;
}

const char *link_name(const tw_link *link)
{
    return link->url.options.name;
}

const char *link_peer(const tw_link *link)
{
    return link->url.options.peer;
}
