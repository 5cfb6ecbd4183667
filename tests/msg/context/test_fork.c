/* A forked child that only idles must not stand in for its parent. */
#include <signal.h>
#include <sys/wait.h>

#include "msg/support/links.h"

/* Listens, connects, and forks a child that idles until `lifeline` closes. Then it dies. */
static void run_parent(int transport, const char *url, int lifeline)
{
    tw_ctx *ctx;
    tw_link *link, *listener;
    char own[256];
    if (tw_open("wait=sleep", &ctx) < 0 || tw_connect(ctx, url, &link) < 0)
        _exit(1);
    listener = listen_anywhere(ctx, transport, "", own);
    if (!listener || tw_send(link, own, strlen(own) + 1, TW_WAIT) < 0 || tw_recv(link, &(tw_msg){0}, TW_WAIT) < 0)
        _exit(1);
    if (fork() == 0)
        _exit(read(lifeline, own, 1) != 0);
    raise(SIGKILL);
}

static void check(int transport)
{
    tw_ctx *ctx;
    tw_link *link, *successor;
    tw_msg message;
    char url[256];
    int lifeline[2];
    assert_ok(tw_open("wait=sleep&timeout=60s", &ctx));
    tw_link *listener = listen_anywhere(ctx, transport, "", url);
    assert_int_equal(pipe(lifeline), 0);
    pid_t parent = fork();
    if (parent == 0) {
        close(lifeline[1]);
        run_parent(transport, url, lifeline[0]);
    }
    assert_ok(tw_accept(listener, &link, TW_WAIT));
    assert_ok(tw_recv(link, &message, TW_WAIT));
    snprintf(url, sizeof url, "%s", (const char *)message.data);
    assert_ok(tw_send(link, "die", 3, TW_WAIT));
    assert_int_equal(tw_recv(link, &message, TW_WAIT), -ECONNRESET);
    assert_int_equal(waitpid(parent, NULL, 0), parent);
    /* The child may not have run yet. */
    WHILE_PATIENT(tw_listen(ctx, url, &successor) == -EADDRINUSE)
    {
        clock_sleep_ns(NS_PER_MS);
    }
    assert_non_null(successor);
    close(lifeline[0]);
    close(lifeline[1]);
    tw_destroy(ctx);
}

static void on_shm_an_idle_child_neither_hides_a_death_nor_holds_a_name(void **state)
{
    (void)state;
    check(TW_SHM);
}

static void on_tcp_an_idle_child_neither_hides_a_death_nor_holds_a_port(void **state)
{
    (void)state;
    check(TW_TCP);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(on_shm_an_idle_child_neither_hides_a_death_nor_holds_a_name),
        cmocka_unit_test(on_tcp_an_idle_child_neither_hides_a_death_nor_holds_a_port),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
