/* Publishes COUNT numbered messages:  publish 'udp://239.1.2.3:7000?from=10.0.0.1&class=market&rate=10M' 100000 */
#include <stdio.h>
#include <stdlib.h>

#include <tickwire/msg.h>

int main(int argc, char **argv)
{
    if (argc != 3) {
        fprintf(stderr, "usage: publish URL COUNT\n");
        return 2;
    }
    tw_ctx *ctx = NULL;
    tw_link *feed = NULL;
    int result = tw_open(NULL, &ctx);
    if (result == 0)
        result = tw_publish(ctx, argv[1], &feed);

    /* No reader can block a feed. TW_WAIT waits only for rate= and for the network card. */
    for (long number = 1, count = strtol(argv[2], NULL, 10); result == 0 && number <= count; number++) {
        char text[32];
        int length = snprintf(text, sizeof text, "message %ld", number);
        result = tw_send(feed, text, (size_t)length, TW_WAIT);
    }
    /* The library has no thread, so stay to repair what subscribers have missed. */
    if (result == 0)
        result = tw_shutdown(feed, INT64_C(60000000000));
    if (result < 0)
        fprintf(stderr, "publish: %s\n", tw_last_error());
    tw_destroy(ctx);
    return result < 0;
}
