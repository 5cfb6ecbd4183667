/*
 * named_relay LISTEN_URL TARGET_URL NAME SECRET: joins one plain link to a named one, until either ends. It lets a
 * system test send a front or a core the frames that Tickwire's own clients never would.
 * named_relay LISTEN_URL TARGET_URL SECRET: the other way about, for one named caller after another.
 */
#include <stdio.h>

#include "base/error.h"
#include "msg/named.h"

static const char *secret;

static int pass_messages(tw_ctx *ctx, tw_link *links[2])
{
    for (uint64_t side = 0; side < 2; side++)
        TRY(tw_watch(links[side], TW_READ, side));
    for (tw_event event; tw_poll(ctx, &event, 1, -1) == 1;) {
        tw_msg message;
        TRY(tw_recv(event.link, &message, 0));
        TRY(tw_send(links[!event.tag], message.data, message.len, TW_WAIT));
    }
    return -EINTR;
}

static int relay(tw_ctx *ctx, char **words)
{
    tw_link *listener, *links[2];
    uint8_t key[KEY_SIZE];
    link_hash_secret(secret, key);
    TRY(tw_listen(ctx, words[1], &listener));
    TRY(tw_accept(listener, &links[0], TW_WAIT));
    TRY(link_connect_named(ctx, words[2], words[3], key, &links[1]));
    return pass_messages(ctx, links);
}

static const char *secret_of(link_keyring *keyring, const char *name)
{
    (void)keyring, (void)name;
    return secret;
}

static int serve(tw_ctx *ctx, char **words)
{
    static link_keyring keyring = {.secret_of = secret_of};
    tw_link *listener, *links[2];
    TRY(link_listen_named(ctx, words[1], &keyring, &listener));
    for (;;) {
        TRY(tw_accept(listener, &links[0], TW_WAIT));
        TRY(tw_connect(ctx, words[2], &links[1]));
        pass_messages(ctx, links);
        tw_close(links[0]);
        tw_close(links[1]);
    }
}

int main(int count, char **words)
{
    tw_ctx *ctx;
    if (count < 4 || count > 5 || tw_open("wait=sleep&timeout=60s", &ctx) < 0)
        return 2;
    secret = words[count - 1];
    int result = count == 5 ? relay(ctx, words) : serve(ctx, words);
    if (result != -EPIPE)
        fprintf(stderr, "%s\n", error_text());
    tw_destroy(ctx);
    return result != -EPIPE;
}
