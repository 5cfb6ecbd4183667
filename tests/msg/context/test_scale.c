/* One context with a thousand links, and what it leaves behind. */
#include <sys/resource.h>

#include "msg/link.h"
#include "msg/support/links.h"

enum { LINKS = 1000 };

/* All connect at once, which is more than the listener's backlog. */
static void connect_all(tw_ctx *clients, tw_ctx *server, int transport, tw_link **near)
{
    char url[256];
    tw_link *far, *listener = listen_anywhere(server, transport, "max_msg=1K&connect_timeout=forever&linger=0", url);
    for (int i = 0; i < LINKS; i++)
        assert_ok(tw_connect(clients, url, &near[i]));
    int up = 0;
    WHILE_PATIENT(up < LINKS || stat_of(listener, "accepted") < LINKS)
    {
        while (up < LINKS && stat_of(near[up], "up"))
            up++;
        assert_ok(tw_poll(clients, NULL, 0, 0));
        if (tw_accept(listener, &far, 0) == 0)
            assert_ok(tw_watch(far, TW_READ, 0));
    }
}

static void send_and_poll(tw_ctx *server, tw_link *near, int number)
{
    tw_event event;
    tw_msg msg;
    assert_ok(tw_send(near, &number, sizeof number, 0));
    WHILE_PATIENT(tw_poll(server, &event, 1, 0) == 0)
    {
    }
    assert_ok(tw_recv(event.link, &msg, 0));
    assert_memory_equal(msg.data, &number, sizeof number);
}

static void serve_many(int transport)
{
    static tw_link *near[LINKS];
    struct rlimit limit;
    assert_int_equal(getrlimit(RLIMIT_NOFILE, &limit), 0);
    limit.rlim_cur = limit.rlim_max;
    if (limit.rlim_max < 3 * LINKS || setrlimit(RLIMIT_NOFILE, &limit) != 0) {
        print_message("skipped: it needs a limit of %d open files\n", 3 * LINKS);
        skip();
    }
    int descriptors = test_count_descriptors();
    tw_ctx *clients, *server;
    assert_ok(tw_open(NULL, &clients));
    assert_ok(tw_open(NULL, &server));
    connect_all(clients, server, transport, near);
    for (int i = 0; i < LINKS; i++)
        send_and_poll(server, near[i], i);
    /* A poll asks only the active links. The server never sleeps here, and the idle ones must still drop out. */
    WHILE_PATIENT(server->active_count > 8)
    {
        send_and_poll(server, near[0], 0);
    }
    assert_int_equal(server->active_count + server->parked_count, LINKS);
    for (int i = 0; i < LINKS; i += 37)
        send_and_poll(server, near[i], i);
    tw_destroy(clients);
    tw_destroy(server);
    assert_int_equal(test_count_descriptors(), descriptors);
    assert_int_equal(shared_mappings(), 0);
}

static void a_poll_follows_the_active_of_a_thousand_shm_links(void **state)
{
    (void)state;
    serve_many(TW_SHM);
}

static void a_poll_follows_the_active_of_a_thousand_tcp_links(void **state)
{
    (void)state;
    serve_many(TW_TCP);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_poll_follows_the_active_of_a_thousand_shm_links),
        cmocka_unit_test(a_poll_follows_the_active_of_a_thousand_tcp_links),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
