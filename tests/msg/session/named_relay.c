/*
 * named_relay LISTEN_URL TARGET_URL NAME SECRET: joins one plain link to a named one, until either ends. It lets a
 * system test send a front the frames that the strategy library never would.
 */
#include <stdio.h>

#include "base/error.h"
#include "msg/named.h"

static int relay(tw_ctx *ctx, char **words)
{
    tw_link *listener, *links[2];
    uint8_t key[KEY_SIZE];
    link_hash_secret(words[4], key);
    TRY(tw_listen(ctx, words[1], &listener));
    TRY(tw_accept(listener, &links[0], TW_WAIT));
    TRY(link_connect_named(ctx, words[2], words[3], key, &links[1]));
    for (uint64_t side = 0; side < 2; side++)
        TRY(tw_watch(links[side], TW_READ, side));
    for (tw_event event; tw_poll(ctx, &event, 1, -1) == 1;) {
        tw_msg message;
        TRY(tw_recv(event.link, &message, 0));
        TRY(tw_send(links[!event.tag], message.data, message.len, TW_WAIT));
    }
    return -EINTR;
}

int main(int count, char **words)
{
    tw_ctx *ctx;
    if (count != 5 || tw_open("wait=sleep&timeout=60s", &ctx) < 0)
        return 2;
    int result = relay(ctx, words);
    if (result != -EPIPE)
        fprintf(stderr, "%s\n", error_text());
    tw_destroy(ctx);
    return result != -EPIPE;
}
