/* What a message costs on shm: no system call and no allocation. A tracer counts the first, and wrappers the second. */
#include <signal.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "msg/support/links.h"

enum { MESSAGES = 300000, CANNOT_TRACE = 77 };

static size_t allocations;

#define COUNTED(name, parameters, arguments)                                                                           \
    void *__real_##name parameters;                                                                                    \
    void *__wrap_##name parameters                                                                                     \
    {                                                                                                                  \
        allocations++;                                                                                                 \
        return __real_##name arguments;                                                                                \
    }

COUNTED(malloc, (size_t size), (size))
COUNTED(calloc, (size_t count, size_t size), (count, size))
COUNTED(realloc, (void *memory, size_t size), (memory, size))
COUNTED(aligned_alloc, (size_t alignment, size_t size), (alignment, size))

static void exchange(tw_link *listener, tw_link *ends[2], uint64_t first, uint64_t last)
{
    for (uint64_t seq = first; seq <= last; seq++) {
        for (int from = 0; from < 2; from++) {
            tw_msg msg;
            tw_link *none;
            assert_ok(pattern_send(ends[from], 32, seq, seq % 2 ? TW_WAIT : 0));
            assert_ok(tw_recv(ends[!from], &msg, seq % 2 ? TW_WAIT : 0));
            assert_int_equal(tw_recv(ends[from], &msg, 0), -EAGAIN);
            assert_int_equal(tw_accept(listener, &none, 0), -EAGAIN);
        }
    }
}

/* The counted part lies between two stops. Two contexts make the ends strangers, as two processes are. */
static int be_traced(const char *options)
{
    tw_ctx *contexts[2];
    tw_link *ends[2];
    char url[256];
    for (int i = 0; i < 2; i++)
        assert_ok(tw_open(options, &contexts[i]));
    tw_link *listener = listen_anywhere(contexts[1], TW_SHM, "", url);
    join_links(contexts[0], url, listener, &ends[0], &ends[1]);
    for (int i = 0; i < 2; i++) {
        assert_ok(tw_watch(ends[i], TW_READ, 0));
        tw_arm(contexts[i]); /* Having slept once must not make later messages dear. */
    }
    clock_sleep_ns(20 * NS_PER_MS);
    exchange(listener, ends, 1, 10);
    size_t before = allocations;
    if (before == 0 || ptrace(PTRACE_TRACEME, 0, NULL, NULL) != 0)
        return before ? CANNOT_TRACE : 1;
    raise(SIGSTOP);
    exchange(listener, ends, 11, MESSAGES);
    return allocations != before;
}

static void expect_only_housekeeping(const char *options)
{
    pid_t child = fork();
    if (child == 0)
        _exit(be_traced(options));
    int status;
    int64_t stops = 0, start_ns = clock_now_ns();
    while (waitpid(child, &status, 0) == child && WIFSTOPPED(status)) {
        stops++;
        ptrace(PTRACE_SYSCALL, child, NULL, NULL);
    }
    assert_true(WIFEXITED(status));
    if (WEXITSTATUS(status) == CANNOT_TRACE) {
        print_message("skipped: this process may not be traced\n");
        skip();
    }
    assert_int_equal(WEXITSTATUS(status), 0);
    /* Each context looks at its descriptors every 4 ms, however many messages there are. */
    int64_t calls = stops / 2, allowed = 20 + 2 * (clock_now_ns() - start_ns) / (4 * NS_PER_MS);
    print_message("%d system calls for %d messages\n", (int)calls, 2 * MESSAGES);
    assert_in_range(calls, 1, MIN(allowed, MESSAGES / 10));
}

static void a_spinning_link_makes_no_system_call_or_allocation_per_message(void **state)
{
    (void)state;
    expect_only_housekeeping("wait=spin");
}

static void nor_does_a_default_link_while_its_reader_is_awake(void **state)
{
    (void)state;
    expect_only_housekeeping("");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_spinning_link_makes_no_system_call_or_allocation_per_message),
        cmocka_unit_test(nor_does_a_default_link_while_its_reader_is_awake),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
