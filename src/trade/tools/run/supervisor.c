#include "trade/tools/run/supervisor.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/child.h"
#include "base/error.h"
#include "base/file.h"
#include "base/log.h"
#include "bus/bus.h"
#include "trade/node/node.h"
#include "trade/tools/admin/console.h"

enum { STATUS_FAILED = 2, STATUS_SIGNAL_BASE = 128 };
#define STOP_PATIENCE_NS (20 * NS_PER_S)
#define STRATEGY_PATIENCE_NS (2 * NS_PER_S)

child_process *supervisor_child_of(const supervisor *self, const section *role)
{
    child_process *child = self->children;
    while (strcmp(child->process->head.name, role->process) != 0)
        child++;
    return child;
}

/* In a new child. Its own process group keeps Ctrl-C for the parent, and lets a shell command be ended whole. */
static void detach_from(pid_t parent, const sigset_t *mask, const char *name)
{
    setpgid(0, 0);
    child_bind(parent, SIGTERM);
    prctl(PR_SET_NAME, name);
    signal(SIGTTOU, SIG_IGN);
    sigprocmask(SIG_SETMASK, mask, NULL);
    dup2(STDERR_FILENO, STDOUT_FILENO); /* Standard output is the result's. */
}

_Noreturn static void run_node(const cluster *layout, const process_section *process, replay_progress *progress)
{
    log_set_name(process->head.name);
    int result = node_run(layout, process, progress);
    if (result < 0)
        log_line("%s", error_text());
    _exit(result < 0 ? STATUS_FAILED : 0);
}

_Noreturn static void run_launcher(const run_plan *plan, const process_section *process, int input)
{
    char program[PATH_MAX] = "", script[PATH_MAX];
    dup2(input, STDIN_FILENO);
    if (readlink("/proc/self/exe", program, sizeof program - 1) > 0 &&
        path_format(script, "%s \"$@\"", process->launcher) == 0)
        execl("/bin/sh", "sh", "-c", script, "launcher", program, "node", "--relay", plan->file, process->head.name,
              (char *)NULL);
    log_line("cannot start the launcher of %s", process->head.name);
    _exit(STATUS_FAILED);
}

/* `input` is a launcher's. */
_Noreturn static void become(const supervisor *self, const child_process *child, pid_t parent, int input)
{
    char number[16];
    detach_from(parent, &self->mask_before, child->process->head.name);
    for (size_t i = 0; i < self->count; i++)
        if (self->children[i].control >= 0)
            close(self->children[i].control);
    snprintf(number, sizeof number, "%d", child->trace_fd);
    fcntl(child->trace_fd, F_SETFD, 0);
    if (!self->plan->is_untraced)
        setenv("TICKWIRE_TRACE_FD", number, 1);
    if (child->process->launcher)
        run_launcher(self->plan, child->process, input);
    run_node(&self->plan->layout, child->process, self->progress);
}

static int start(supervisor *self, child_process *child)
{
    int ends[2] = {-1, -1};
    if (child->process->launcher && pipe2(ends, O_CLOEXEC) != 0)
        return error_errno("cannot start %s", child->process->head.name);
    pid_t parent = getpid(), pid = child_fork(child->process->head.name, 0);
    if (pid == 0)
        become(self, child, parent, ends[0]);
    int result = MIN(pid, 0);
    if (ends[0] >= 0)
        close(ends[0]);
    if (pid > 0)
        setpgid(pid, pid);
    *child = (child_process){child->process, MAX(pid, 0), ends[1], child->trace_fd, false};
    return result;
}

int supervisor_prepare_restarts(supervisor *self)
{
    size_t index;
    pid_t parent = getpid();
    int result = nursery_open(&self->nursery, &index);
    if (result > 0)
        become(self, &self->children[index], parent, -1);
    return result;
}

int supervisor_restart(supervisor *self, child_process *child)
{
    if (child->process->launcher)
        return start(self, child);
    int pid = nursery_fork(&self->nursery, (size_t)(child - self->children));
    if (pid < 0)
        return error_wrap(pid, "restarting %s", child->process->head.name);
    *child = (child_process){child->process, pid, -1, child->trace_fd, false};
    return 0;
}

void supervisor_signal(child_process *child, int signal_number)
{
    if (!child->pid)
        return;
    child->is_doomed |= signal_number == SIGKILL || signal_number == SIGTERM;
    uint8_t byte = (uint8_t)signal_number;
    if (child->control < 0 || write(child->control, &byte, 1) != 1)
        kill(-child->pid, signal_number);
}

static int describe_end(supervisor *self, const child_process *child, const siginfo_t *end)
{
    char roles[256] = "";
    for (section_kind kind = 0; kind < SECTION_ROLES; kind++)
        if (process_has_role(&self->plan->layout, child->process, kind))
            snprintf(roles + strlen(roles), sizeof roles - strlen(roles), "%s%s", roles[0] ? ", " : "",
                     section_kind_name(kind));
    if (end->si_code != CLD_EXITED)
        return error_set(-ECHILD, "process %s (%s) was killed by signal %d (%s)", child->process->head.name, roles,
                         end->si_status, strsignal(end->si_status));
    self->input_was_bad = end->si_status == STATUS_FAILED;
    return error_set(-ECHILD, "process %s (%s) exited with status %d%s", child->process->head.name, roles,
                     end->si_status, end->si_status ? "" : " before the replay ended");
}

/* Returns whether the child has ended. Its group is swept while its id is still ours to signal. */
static bool reap(child_process *child, siginfo_t *end)
{
    end->si_pid = 0;
    if (!child->pid || waitid(P_PID, (id_t)child->pid, end, WEXITED | WNOHANG | WNOWAIT) != 0 || end->si_pid == 0)
        return false;
    kill(-child->pid, SIGKILL);
    waitpid(child->pid, NULL, 0);
    if (child->control >= 0)
        close(child->control);
    child->pid = 0;
    child->control = -1;
    return true;
}

static void wait_for_signal(supervisor *self, int64_t timeout_ns)
{
    struct timespec timeout = clock_timespec(timeout_ns);
    int number = sigtimedwait(&self->signals, NULL, &timeout);
    if (number > 0 && number != SIGCHLD && number != SIGPIPE)
        self->interrupted_by = number;
}

/* The replay's records are complete, so this spoils no result. */
static void note_late_end(supervisor *self, const child_process *child, const siginfo_t *end)
{
    if (child->is_doomed || (end->si_code == CLD_EXITED && end->si_status == 0))
        return;
    describe_end(self, child, end);
    log_line("after the replay, %s", error_text());
}

/* One process's death can end others. A death by signal is the cause, and never the effect. */
static int find_failure(supervisor *self)
{
    int result = 0;
    bool by_signal = false;
    for (child_process *child = self->children; child < self->children + self->count; child++) {
        siginfo_t end;
        if (!reap(child, &end) || child->is_doomed || by_signal)
            continue;
        by_signal = end.si_code != CLD_EXITED;
        if (atomic_load(&self->progress->done))
            note_late_end(self, child, &end);
        else
            result = describe_end(self, child, &end);
    }
    self->input_was_bad &= !by_signal;
    return result;
}

int supervisor_wait(supervisor *self, int64_t timeout_ns)
{
    if (!atomic_load(&self->progress->done))
        wait_for_signal(self, timeout_ns);
    if (self->interrupted_by)
        return error_set(-EINTR, "interrupted");
    TRY(find_failure(self));
    return atomic_load(&self->progress->done);
}

/* Returns whether the selected processes all ended in time. */
static bool await_ends(supervisor *self, bool (*selects)(const supervisor *, const child_process *),
                       int64_t patience_ns)
{
    for (int64_t deadline_ns = clock_now_ns() + patience_ns;; wait_for_signal(self, 20 * NS_PER_MS)) {
        bool any = false;
        for (child_process *child = self->children; child < self->children + self->count; child++) {
            siginfo_t end;
            if (reap(child, &end))
                note_late_end(self, child, &end);
            any |= child->pid && selects(self, child);
        }
        if (!any || clock_now_ns() > deadline_ns)
            return !any;
    }
}

static bool is_any(const supervisor *self, const child_process *child)
{
    (void)self, (void)child;
    return true;
}

static bool is_users_program(const supervisor *self, const child_process *child)
{
    FOR_EACH_OF (strategy_section, role, &self->plan->layout)
        if (role->command && strcmp(role->head.process, child->process->head.name) == 0)
            return true;
    return false;
}

static void signal_all(supervisor *self, int signal_number)
{
    for (size_t i = 0; i < self->count; i++)
        supervisor_signal(&self->children[i], signal_number);
}

static bool local_core_lags(const supervisor *self, const console *cores)
{
    for (const console_core *each = cores->cores; each < cores->cores + cores->count; each++) {
        const console_core *primary = console_primary(cores, (uint32_t)each->section->head.partition);
        if (!supervisor_child_of(self, &each->section->head)->process->launcher &&
            (!primary || !each->has_answered || each->status.commit < primary->status.commit))
            return true;
    }
    return false;
}

/* The result is read from the journals on this host, and a backup hears of the last commits after the primary. */
static void await_local_journals(const supervisor *self)
{
    const cluster *layout = &self->plan->layout;
    bool any_remote = false;
    FOR_EACH_SECTION (each, layout, SECTION_CORE)
        any_remote |= supervisor_child_of(self, each)->process->launcher != NULL;
    if (!any_remote)
        return;
    console cores;
    int64_t deadline_ns = clock_now_ns() + STOP_PATIENCE_NS;
    if (console_open(&cores, layout, NS_PER_S) < 0)
        clock_sleep_ns(MIN(layout->settings->failure_timeout_ns, STOP_PATIENCE_NS)); /* Five heartbeats. */
    else
        while (console_refresh(&cores, NS_PER_S) == 0 && local_core_lags(self, &cores) && clock_now_ns() < deadline_ns)
            clock_sleep_ns(NS_PER_MS);
    console_close(&cores);
}

int supervisor_stop(supervisor *self)
{
    if (self->progress && atomic_load(&self->progress->done)) {
        /* A user's strategy has been told that the replay is over, and may have results of its own to print. */
        await_ends(self, is_users_program, STOP_PATIENCE_NS);
        await_local_journals(self);
    }
    signal_all(self, SIGTERM);
    signal_all(self, SIGCONT);
    await_ends(self, is_users_program, STRATEGY_PATIENCE_NS);
    for (child_process *child = self->children; child < self->children + self->count; child++)
        if (is_users_program(self, child))
            supervisor_signal(child, SIGKILL);
    if (!await_ends(self, is_any, STOP_PATIENCE_NS)) {
        for (size_t i = 0; i < self->count; i++)
            if (self->children[i].pid)
                kill(-self->children[i].pid, SIGKILL);
        await_ends(self, is_any, STOP_PATIENCE_NS);
    }
    int result = 0;
    FOR_EACH_OF (core_section, each, &self->plan->layout) {
        char folder[PATH_MAX];
        if (cluster_core_folder(&self->plan->layout, each, folder) == 0 && access(folder, F_OK) == 0)
            result = bus_salvage(folder) < 0 ? -EIO : result;
    }
    return result;
}

static int open_progress(supervisor *self, uint64_t stop_at)
{
    void *shared = mmap(NULL, sizeof *self->progress, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED)
        return error_errno("cannot share memory with the feed");
    self->progress = shared;
    self->progress->stop_at = stop_at;
    self->progress->strategy_record_fd = memfd_create("strategy-record", MFD_CLOEXEC);
    self->progress->exchange_record_fd = memfd_create("exchange-record", MFD_CLOEXEC);
    if (self->progress->strategy_record_fd < 0 || self->progress->exchange_record_fd < 0)
        return error_errno("cannot make room for the run's records");
    return 0;
}

int supervisor_open(supervisor *self, const run_plan *plan, uint64_t stop_at)
{
    static const int heeded[] = {SIGINT, SIGTERM, SIGHUP, SIGCHLD, SIGPIPE};
    *self = (supervisor){.plan = plan};
    sigemptyset(&self->signals);
    for (size_t i = 0; i < COUNT_OF(heeded); i++)
        sigaddset(&self->signals, heeded[i]);
    signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_BLOCK, &self->signals, &self->mask_before);

    const cluster *layout = &plan->layout;
    if (cluster_process_of(layout, cluster_next(layout, SECTION_FEED, NULL))->launcher)
        return error_set(-EINVAL, "%s: the feed must run on this host, so its process cannot have a launcher",
                         layout->path);
    TRY(open_progress(self, stop_at));
    if (!(self->children = calloc(layout->count, sizeof *self->children)))
        return error_set(-ENOMEM, "not enough memory");
    FOR_EACH_OF (process_section, process, layout) {
        int trace_fd = trace_create();
        TRY(trace_fd);
        child_process *child = &self->children[self->count++];
        *child = (child_process){.process = process, .control = -1, .trace_fd = trace_fd};
        TRY(start(self, child));
    }
    return 0;
}

void supervisor_close(supervisor *self)
{
    nursery_close(&self->nursery);
    for (size_t i = 0; i < self->count; i++)
        close(self->children[i].trace_fd);
    free(self->children);
    if (self->progress) {
        close(self->progress->strategy_record_fd);
        close(self->progress->exchange_record_fd);
        munmap(self->progress, sizeof *self->progress);
    }
    wait_for_signal(self, 0);
    sigprocmask(SIG_SETMASK, &self->mask_before, NULL);
}

int supervisor_relay(const cluster *layout, const process_section *process)
{
    sigset_t heeded, before;
    sigemptyset(&heeded);
    sigaddset(&heeded, SIGCHLD);
    signal(SIGCHLD, SIG_DFL); /* A launcher may leave it ignored, and then no child's end is reported. */
    sigprocmask(SIG_BLOCK, &heeded, &before);
    int ended = signalfd(-1, &heeded, SFD_CLOEXEC), status = 0;
    if (ended < 0)
        return error_errno("cannot start %s", process->head.name);
    pid_t parent = getpid(), pid = child_fork(process->head.name, 0);
    TRY(pid);
    if (pid == 0) {
        detach_from(parent, &before, process->head.name);
        dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
        run_node(layout, process, NULL);
    }
    setpgid(pid, pid);
    struct pollfd fds[] = {{.fd = ended, .events = POLLIN}, {.fd = STDIN_FILENO, .events = POLLIN}};
    while (waitpid(pid, &status, WNOHANG) == 0) {
        struct signalfd_siginfo news;
        uint8_t number = SIGTERM;
        poll(fds, COUNT_OF(fds), -1);
        if (fds[0].revents && read(ended, &news, sizeof news) < 0)
            break;
        if (!fds[1].revents)
            continue;
        if (read(STDIN_FILENO, &number, 1) != 1) {
            fds[1].fd = -1;
            kill(-pid, SIGCONT);
        }
        kill(-pid, number);
    }
    return WIFEXITED(status) ? WEXITSTATUS(status) : STATUS_SIGNAL_BASE + WTERMSIG(status);
}
