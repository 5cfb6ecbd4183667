/* One context with 1,000 rdma:// links, for the lab. The argument is the local IP. */
#include <stdio.h>

#include "await.h"

/* Each turn of a handshake visits every link, which is slow under emulation. So several connect at once. */
enum { LINKS = 1000, AT_ONCE = 25 };

static const char *ip = "10.77.0.1";
static tw_ctx *ctx, *clients;
static tw_link *served[LINKS], *callers[LINKS];

static bool clients_ran(void)
{
    return tw_poll(clients, NULL, 0, 0) == 0;
}

static int64_t locked_kib(void)
{
    char line[128];
    long long kib = 0;
    FILE *status = fopen("/proc/self/status", "r");
    assert_non_null(status);
    while (fgets(line, sizeof line, status) && sscanf(line, "VmPin: %lld", &kib) != 1)
        continue;
    fclose(status);
    return kib;
}

static void each_link_is_served_and_locks_what_is_stated(void **state)
{
    (void)state;
    char url[96];
    tw_link *listener;
    snprintf(url, sizeof url, "rdma://%s:7200?max_msg=1KiB&buffer=16KiB", ip);
    assert_ok(tw_open("wait=sleep&linger=0s&connect_timeout=60s&handshake_timeout=60s", &clients));
    assert_ok(tw_open("wait=sleep&linger=0s&handshake_timeout=60s", &ctx));
    assert_ok(tw_listen(ctx, url, &listener));
    for (uint64_t at = 0; at < LINKS; at++) {
        for (uint64_t next = at; at % AT_ONCE == 0 && next < at + AT_ONCE; next++)
            assert_ok(tw_connect(clients, url, &callers[next]));
        AWAIT(clients_ran() && tw_accept(listener, &served[at], 0) == 0);
        assert_ok(tw_watch(served[at], TW_READ, at));
    }
    assert_in_range(locked_kib(), 2 * LINKS * 128, 2 * LINKS * 128 + 2 * 2048);
    for (uint64_t at = 0; at < LINKS; at++) {
        tw_event event;
        tw_msg message;
        AWAIT(tw_send(callers[at], &at, sizeof at, 0) == 0);
        AWAIT(tw_poll(ctx, &event, 1, NS_PER_MS) == 1);
        assert_in_range(event.tag, 0, LINKS - 1);
        assert_ptr_equal(event.link, served[event.tag]);
        served[event.tag] = NULL; /* No link may speak twice. */
        assert_ok(tw_recv(event.link, &message, 0));
        assert_memory_equal(message.data, &at, sizeof at);
    }
    tw_destroy(clients);
    tw_destroy(ctx);
    assert_int_equal(locked_kib(), 0);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_link_is_served_and_locks_what_is_stated)};
    ip = argc > 1 ? argv[1] : ip;
    return cmocka_run_group_tests(tests, NULL, NULL);
}
