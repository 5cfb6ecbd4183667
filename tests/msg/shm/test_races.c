/* Races that last one instruction, made certain by stepping one side or holding it up. */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/eventfd.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "support/test.h"
#include "tickwire/msg.h"

enum { CANNOT_TRACE = 77 };

static int send_and_shut_down(const char *url)
{
    tw_ctx *ctx;
    tw_link *link;
    if (tw_open(NULL, &ctx) < 0 || tw_connect(ctx, url, &link) < 0 || tw_send(link, "x", 1, TW_WAIT) < 0)
        return 1;
    if (ptrace(PTRACE_TRACEME, 0, NULL, NULL) != 0)
        return CANNOT_TRACE;
    raise(SIGSTOP);
    return tw_shutdown(link, 20 * NS_PER_S) != 0;
}

static void shutdown_is_confirmed_by_a_reader_that_stops_at_the_first_sign_of_the_end(void **state)
{
    (void)state;
    char url[64];
    snprintf(url, sizeof url, "shm://races-%d", getpid());
    pid_t writer = fork();
    if (writer == 0)
        _exit(send_and_shut_down(url));
    tw_ctx *ctx = NULL;
    tw_link *listener = NULL, *link = NULL;
    tw_msg message;
    int status = 0;
    assert_ok(tw_open(NULL, &ctx));
    assert_ok(tw_listen(ctx, url, &listener));
    assert_ok(tw_accept(listener, &link, TW_WAIT));
    assert_ok(tw_recv(link, &message, TW_WAIT));

    while (waitpid(writer, &status, 0) == writer && WIFSTOPPED(status))
        ptrace(tw_recv(link, &message, 0) == -EPIPE ? PTRACE_DETACH : PTRACE_SINGLESTEP, writer, NULL, NULL);
    tw_destroy(ctx);
    if (WIFEXITED(status) && WEXITSTATUS(status) == CANNOT_TRACE) {
        print_message("skipped: ptrace is not allowed here\n");
        skip();
    }
    assert_int_equal(status, 0);
}

static _Thread_local bool is_held_up;
static atomic_bool descriptor_was_open;

int __real_eventfd_write(int fd, eventfd_t value);
int __wrap_eventfd_write(int fd, eventfd_t value)
{
    if (is_held_up) {
        clock_sleep_ns(200 * NS_PER_MS);
        descriptor_was_open = fcntl(fd, F_GETFD) >= 0;
    }
    return __real_eventfd_write(fd, value);
}

static void *wake_slowly(void *ctx)
{
    is_held_up = true;
    tw_wake(ctx);
    return NULL;
}

static void a_woken_thread_may_destroy_its_context_before_the_waker_returns(void **state)
{
    (void)state;
    tw_ctx *ctx = NULL;
    tw_event event;
    pthread_t waker;
    assert_ok(tw_open("wait=spin", &ctx));
    assert_int_equal(pthread_create(&waker, NULL, wake_slowly, ctx), 0);
    assert_int_equal(tw_poll(ctx, &event, 1, -1), 0);
    tw_destroy(ctx);
    pthread_join(waker, NULL);
    assert_true(descriptor_was_open);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(shutdown_is_confirmed_by_a_reader_that_stops_at_the_first_sign_of_the_end),
        cmocka_unit_test(a_woken_thread_may_destroy_its_context_before_the_waker_returns),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
