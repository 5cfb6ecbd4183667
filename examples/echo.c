/*
 * A server that sends every message back, and its client.
 *
 *     echo shm://demo &
 *     echo shm://demo hello
 */
#include <stdio.h>
#include <string.h>

#include <tickwire/msg.h>

/* One client at a time. epoll_loop.c serves many. */
static int serve(tw_ctx *ctx, const char *url)
{
    tw_link *listener, *link;
    int result = tw_listen(ctx, url, &listener);
    while (result == 0 && (result = tw_accept(listener, &link, TW_WAIT)) == 0) {
        tw_msg msg;
        while (tw_recv(link, &msg, TW_WAIT) == 0 && tw_send(link, msg.data, msg.len, TW_WAIT) == 0)
            ;
        tw_close(link);
    }
    return result;
}

static int ask(tw_ctx *ctx, const char *url, const char *text)
{
    tw_link *link;
    tw_msg reply;
    if (tw_connect(ctx, url, &link) < 0 || tw_send(link, text, strlen(text), TW_WAIT) < 0 ||
        tw_recv(link, &reply, TW_WAIT) < 0)
        return -1;
    printf("%.*s\n", (int)reply.len, (const char *)reply.data);
    return 0;
}

int main(int argc, char **argv)
{
    if (argc != 2 && argc != 3) {
        fprintf(stderr, "Usage: %s URL [TEXT]\n", argv[0]);
        return 2;
    }
    tw_ctx *ctx;
    int result = tw_open(NULL, &ctx);
    if (result == 0)
        result = argc == 2 ? serve(ctx, argv[1]) : ask(ctx, argv[1], argv[2]);
    if (result < 0)
        fprintf(stderr, "%s\n", tw_last_error());
    tw_destroy(ctx);
    return result < 0;
}
