/* Prints a feed's messages, up to number COUNT:  subscribe 'udp://239.1.2.3:7000?from=10.0.0.2' 100000 */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include <tickwire/msg.h>

int main(int argc, char **argv)
{
    if (argc != 3) {
        fprintf(stderr, "usage: subscribe URL COUNT\n");
        return 2;
    }
    tw_ctx *ctx = NULL;
    tw_link *feed = NULL;
    int result = tw_open(NULL, &ctx);
    if (result == 0 && (result = tw_subscribe(ctx, argv[1], &feed)) == 0)
        fprintf(stderr, "subscribed\n");

    tw_msg msg = {0};
    for (uint64_t count = strtoull(argv[2], NULL, 10); result == 0 && msg.seq < count;) {
        result = tw_recv(feed, &msg, TW_WAIT);
        if (result == 0) {
            printf("%.*s\n", (int)msg.len, (const char *)msg.data);
        } else if (result == -EOVERFLOW || result == -ESTALE) {
            /* A gap, or a new publisher. Drop what you built from earlier messages; the feed goes on. */
            fprintf(stderr, "%s\n", tw_last_error());
            result = 0;
        }
    }
    if (result < 0)
        fprintf(stderr, "subscribe: %s\n", tw_last_error());
    tw_destroy(ctx);
    return result < 0;
}
