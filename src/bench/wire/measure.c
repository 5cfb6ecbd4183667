/* The near end of `bench wire`: it starts the traders, gives each its turns, and gathers the far end's figures. */
#include <arpa/inet.h>
#include <math.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/address.h"
#include "base/child.h"
#include "base/error.h"
#include "base/file.h"
#include "base/log.h"
#include "base/namespace.h"
#include "bench/wire/control.h"
#include "bench/wire/far_end.h"
#include "bench/wire/network.h"
#include "bench/wire/traders.h"
#include "bench/wire/wire.h"

enum { BUSY_TICKS = 100, WARM_UPS = 8 };

typedef struct {
    const wire_request *request;
    wire_result *result;
    int cores[CPU_SETSIZE], core_count;
    char folder[PATH_MAX];
    int control;
    pid_t far_end, traders[WIRE_PATHS_MAX];
    wire_lane pattern;
    call_log *calls;
    control_answer answer;
} conductor;

static volatile sig_atomic_t stop_asked;

static void ask_to_stop(int signal_number)
{
    (void)signal_number;
    stop_asked = 1;
}

static void catch_signals(void (*handler)(int))
{
    static const int signals[] = {SIGINT, SIGTERM, SIGHUP};
    for (size_t i = 0; i < COUNT_OF(signals); i++)
        sigaction(signals[i], &(struct sigaction){.sa_handler = handler}, NULL);
}

/* A trader that has died has said why, so there is no need to wait until the far end gives up on it. */
static int await_answer(conductor *self, unsigned path)
{
    while (!stop_asked) {
        if (poll(&(struct pollfd){.fd = self->control, .events = POLLIN}, 1, 1000) > 0)
            return 0;
        if (self->traders[path] && waitpid(self->traders[path], NULL, WNOHANG) > 0) {
            self->traders[path] = 0;
            return error_set(-ECHILD, "%s: the trader has ended", wire_paths[path].name);
        }
    }
    return error_set(-EINTR, "stopped by a signal");
}

static int ask(conductor *self, control_question question)
{
    control_answer *answer = &self->answer;
    question.version = CONTROL_VERSION;
    TRY(control_write(self->control, &question, sizeof question));
    TRY(await_answer(self, question.path));
    TRY(control_read(self->control, answer, sizeof *answer));
    if (answer->result >= 0)
        return 0;
    return error_set(answer->result == -ECHILD ? -ECHILD : -EIO, "%s: %.*s", wire_paths[question.path].name,
                     (int)sizeof answer->sentence, answer->sentence);
}

/* In a process group of its own, so that Ctrl-C reaches only the parent, which ends it in good order. */
static pid_t start_child(const char *name, int death_signal)
{
    pid_t pid = child_fork(name, death_signal);
    if (pid == 0) {
        setpgid(0, 0);
        catch_signals(SIG_DFL);
        signal(SIGTTOU, SIG_IGN);
        log_set_name(name);
        dup2(STDERR_FILENO, STDOUT_FILENO);
    }
    return pid;
}

_Noreturn static void be_far_end(const conductor *self, int control)
{
    control_answer ready = {.version = CONTROL_VERSION, .result = namespace_enter()};
    if (ready.result == 0)
        ready.result = cpu_pin(self->cores[MAX(self->core_count - 2, 0)]);
    snprintf(ready.sentence, sizeof ready.sentence, "%s", error_text());
    _exit(control_write(control, &ready, sizeof ready) < 0 || ready.result < 0 ||
          far_end_serve(control, &self->pattern, false) < 0);
}

static int start_far_end(conductor *self)
{
    int ends[2];
    if (self->core_count < 2)
        return error_set(-EINVAL, "the trader and the far end need a core each, and only one is allowed");
    TRY(namespace_enter());
    inet_pton(AF_INET, WIRE_GROUP, &self->pattern.group);
    self->pattern.port = WIRE_CONTROL_PORT + 1;
    self->pattern.folder = self->folder;
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return error_errno("cannot start the far end");
    self->control = ends[0];
    if ((self->far_end = start_child("far end", SIGKILL)) == 0) {
        close(ends[0]);
        be_far_end(self, ends[1]);
    }
    close(ends[1]);
    TRY(self->far_end);
    TRY(control_read(self->control, &self->answer, sizeof self->answer));
    return self->answer.result < 0 ? error_set(-EIO, "the far end: %s", self->answer.sentence) : 0;
}

static int call_far_host(conductor *self)
{
    socket_address far;
    struct sockaddr_in near = {0};
    TRY(address_resolve(self->request->far, &far));
    if (far.storage.ss_family != AF_INET)
        return error_set(-EINVAL, "--far takes an IPv4 address");
    self->control = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (self->control < 0 || connect(self->control, (struct sockaddr *)&far.storage, far.size) != 0 ||
        getsockname(self->control, (struct sockaddr *)&near, &(socklen_t){sizeof near}) != 0)
        return error_errno("cannot reach 'tickwire bench wire --serve' at %s", self->request->far);
    self->pattern.far = ((const struct sockaddr_in *)&far.storage)->sin_addr;
    self->pattern.near = near.sin_addr;
    return network_find_interface(near.sin_addr, self->pattern.interface);
}

static int hold(conductor *self, unsigned path)
{
    int status = 0;
    kill(self->traders[path], SIGSTOP);
    while (waitpid(self->traders[path], &status, WUNTRACED) < 0 && errno == EINTR)
        continue;
    if (WIFSTOPPED(status))
        return 0;
    self->traders[path] = 0;
    return error_set(-ECHILD, "%s: the trader has ended", wire_paths[path].name);
}

static int start_trader(conductor *self, unsigned path)
{
    wire_lane lane = self->pattern;
    lane.path = path;
    if (self->far_end) {
        TRY(network_add_pair(path, self->far_end));
        TRY(network_bring_up(&lane, false));
    }
    TRY(ask(self, (control_question){.kind = CONTROL_OPEN, .path = (uint8_t)path}));
    lane.group = self->answer.group;
    lane.port = self->answer.port;
    self->result->has_hardware_stamps = self->answer.has_hardware_stamps;
    pid_t pid = start_child(wire_paths[path].name, SIGKILL);
    if (pid == 0) {
        close(self->control);
        int core = self->result->core;
        if ((path == WIRE_PATH_BARE ? bare_run(&lane, core, self->calls)
                                    : desk_run(&lane, core, self->calls, self->folder)) == 0)
            _exit(0);
        log_line("%s", error_text());
        _exit(1);
    }
    TRY(pid);
    self->traders[path] = pid;
    TRY(ask(self, (control_question){.kind = CONTROL_SETTLE, .path = (uint8_t)path}));
    return hold(self, path);
}

/* The stamps are on the wall clock, and the calls on the cycle counter. NTP changes the rate between those. */
static void keep_samples(const conductor *self, wire_row *row, wire_pace pace, unsigned count, clock_pair begun)
{
    clock_pair now = clock_read_pair(CLOCK_REALTIME);
    double ns_per_cycle = (double)(now.ns - begun.ns) / (double)(now.cycles - begun.cycles);
    for (const control_sample *each = self->answer.samples; each < self->answer.samples + count; each++) {
        histogram_add(&row->ns[WIRE_TO_WIRE][pace], (uint64_t)MAX(each->wire_ns, 0));
        histogram_add(&row->ns[WIRE_CALL_TO_CALL][pace], (uint64_t)MAX(each->call_ns, 0));
        if (!self->far_end || wire_paths[row - self->result->rows].armed_cores)
            continue;
        uint64_t called = self->calls->cycles[(uint64_t)each->number % CALLS_KEPT];
        int64_t called_ns = now.ns - llround((double)(now.cycles - called) * ns_per_cycle);
        histogram_add(&row->ns[WIRE_ORDER_CALL][pace], (uint64_t)MAX(each->arrived_ns - called_ns, 0));
    }
}

static int give_turn(conductor *self, unsigned path, wire_pace pace)
{
    const wire_request *request = self->request;
    control_question turn = {.kind = CONTROL_TURN,
                             .path = (uint8_t)path,
                             .warm_ups = WARM_UPS,
                             .ticks = pace == WIRE_BUSY ? BUSY_TICKS : 1,
                             .gap_ns = request->gap_ns,
                             .pause_ns = pace == WIRE_BUSY ? request->gap_ns : request->quiet_ns};
    clock_pair begun = clock_read_pair(CLOCK_REALTIME);
    kill(self->traders[path], SIGCONT);
    TRY(ask(self, turn));
    self->result->rows[path].unarmed += self->answer.unarmed;
    keep_samples(self, &self->result->rows[path], pace, turn.ticks, begun);
    return hold(self, path);
}

static int choose_paths(conductor *self)
{
    unsigned asked = self->request->paths;
    for (unsigned path = 0; path < wire_path_count; path++) {
        wire_row *row = &self->result->rows[path];
        if (asked && !(asked >> path & 1) && path != WIRE_PATH_BARE)
            continue;
        int result = wire_paths[path].check ? wire_paths[path].check(!self->request->far) : 0;
        if (result < 0 && asked)
            return error_wrap(result, "%s", wire_paths[path].name);
        if (result < 0)
            snprintf(row->why_not, sizeof row->why_not, "%s", error_text());
        row->has_run = result == 0;
    }
    return 0;
}

static int measure(conductor *self)
{
    TRY(choose_paths(self));
    TRY(self->request->far ? call_far_host(self) : start_far_end(self));
    for (unsigned path = 0; path < wire_path_count; path++)
        TRY(self->result->rows[path].has_run ? start_trader(self, path) : 0);
    if (self->core_count > 1)
        TRY(cpu_confine(self->cores, (unsigned)self->core_count - 1));
    for (unsigned round = 0; round < self->request->rounds; round++)
        for (wire_pace pace = 0; pace < (self->request->quiet_ns ? WIRE_PACES : WIRE_QUIET); pace++)
            for (unsigned path = 0; path < wire_path_count; path++)
                TRY(self->traders[path] ? give_turn(self, path, pace) : 0);
    return 0;
}

/* A core that is asked to end takes its live journal out of /dev/shm. */
static void end_children(conductor *self)
{
    for (unsigned path = 0; path < wire_path_count; path++)
        if (self->traders[path] > 0) {
            kill(self->traders[path], SIGTERM);
            kill(self->traders[path], SIGCONT);
            child_wait(self->traders[path]);
        }
    child_kill(&self->far_end);
    if (self->control >= 0)
        close(self->control);
}

int wire_measure(const wire_request *request, wire_result *out)
{
    conductor self = {.request = request, .result = out, .control = -1};
    TRY(self.core_count = cpu_allowed(self.cores, CPU_SETSIZE));
    out->core = self.cores[self.core_count - 1];
    self.calls = mmap(NULL, sizeof *self.calls, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (self.calls == MAP_FAILED)
        return error_errno("cannot share memory with the traders");
    catch_signals(ask_to_stop);
    saved_error outcome = error_save(folder_create_temporary(self.folder, "tickwire-bench"));
    if (outcome.code == 0) {
        outcome = error_save(measure(&self));
        end_children(&self);
        folder_remove(self.folder);
    }
    munmap(self.calls, sizeof *self.calls);
    return error_restore(&outcome);
}
