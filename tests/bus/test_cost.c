/* What the order path costs, counted by stepping through it: instructions, system calls and page faults. */
#include <signal.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "bus/fixture.h"

enum { SUBMIT_BUDGET = 150, IDLE_POLL_BUDGET = 25, STEPPED_ROUNDS = 20, RING_BYTES = 8 << 20 };

static member one;
static uint64_t number;
static const uint64_t order[4];

static void ignore(void *context, const bus_record *record)
{
    (void)context, (void)record;
}

static void submit(long rounds)
{
    while (rounds-- > 0)
        if (bus_submit(one.bus, 1, ++number, TALLY_TYPE, 1, order, sizeof order, 0) != 0)
            _exit(1);
}

static void poll_idle(long rounds)
{
    while (rounds-- > 0)
        bus_poll(one.bus, 1);
}

static long page_faults(void)
{
    struct rusage usage;
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_minflt + usage.ru_majflt;
}

/* Stops before and after doing nothing, and again after the work. The first stretch is the cost of a stop itself. */
static void be_traced(void (*work)(long rounds), long rounds)
{
    one.config.app.apply = ignore;
    one.config.journal_bytes = RING_BYTES;
    member_open(&one);
    submit(1);
    while (bus_poll(one.bus, clock_now_ns()) > 0)
        continue;
    if (ptrace(PTRACE_TRACEME, 0, NULL, NULL) != 0)
        _exit(bus_close(one.bus) == 0 ? 77 : 1);
    raise(SIGSTOP);
    long faults[2];
    work(1);
    page_faults();
    for (int stretch = 0; stretch < 2; stretch++) {
        raise(SIGSTOP);
        work(stretch * rounds);
        faults[stretch] = page_faults();
    }
    raise(SIGSTOP);
    _exit(bus_close(one.bus) == 0 && faults[0] == faults[1] ? 0 : 1);
}

static long count_traps(pid_t child, enum __ptrace_request request)
{
    int status;
    for (long traps = 0;; traps++) {
        ptrace(request, child, NULL, NULL);
        assert_int_equal(waitpid(child, &status, 0), child);
        assert_true(WIFSTOPPED(status));
        if (WSTOPSIG(status) == SIGSTOP)
            return traps;
    }
}

/* How many more traps `work` causes than no work does. It fails if the work faults in a page. */
static long trace(enum __ptrace_request request, void (*work)(long rounds), long rounds)
{
    member_prepare(&one);
    int status;
    pid_t child = fork();
    if (child == 0)
        be_traced(work, rounds);
    assert_int_equal(waitpid(child, &status, 0), child);
    if (WIFEXITED(status) && WEXITSTATUS(status) == 77)
        skip();
    count_traps(child, PTRACE_CONT);
    long idle = count_traps(child, request), busy = count_traps(child, request);
    ptrace(PTRACE_DETACH, child, NULL, NULL);
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    return busy - idle;
}

static void a_record_and_an_idle_poll_keep_to_their_budgets(void **unused)
{
    (void)unused;
    long per_record = trace(PTRACE_SINGLESTEP, submit, STEPPED_ROUNDS) / STEPPED_ROUNDS;
    long per_poll = trace(PTRACE_SINGLESTEP, poll_idle, STEPPED_ROUNDS) / STEPPED_ROUNDS;
    printf("instructions, with the caller's loop: %ld for a record of 32 bytes, %ld for an idle poll\n", per_record,
           per_poll);
    assert_in_range(per_record, 40, SUBMIT_BUDGET);
    assert_in_range(per_poll, 5, IDLE_POLL_BUDGET);
}

static void submitting_makes_no_system_call_and_no_page_fault(void **unused)
{
    (void)unused;
    assert_int_equal(trace(PTRACE_SYSCALL, submit, RING_BYTES / 8 * 7 / (long)(sizeof(bus_record) + sizeof order)), 0);
    assert_int_equal(trace(PTRACE_SYSCALL, poll_idle, 1000), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_record_and_an_idle_poll_keep_to_their_budgets),
        cmocka_unit_test(submitting_makes_no_system_call_and_no_page_fault),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
