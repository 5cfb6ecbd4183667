/* Starts a cluster's processes, signals and restarts them, and leaves none behind. */
#pragma once

#include <signal.h>

#include "trade/agent/agent.h"
#include "trade/agent/progress.h"
#include "trade/tools/run/nursery.h"
#include "trade/tools/run/plan.h"

typedef struct {
    const process_section *process;
    pid_t pid;   /* 0 while it is not running */
    int control; /* with a launcher: the pipe on which signals are sent to the real process; otherwise -1 */
    int trace_fd;
    bool is_doomed; /* we have killed it, so its end is no news */
} child_process;

typedef struct {
    const run_plan *plan;
    replay_progress *progress;
    child_process *children;
    size_t count;
    nursery nursery;
    sigset_t signals, mask_before;
    int interrupted_by; /* a signal's number */
    bool input_was_bad; /* the process that ended the run said so */
} supervisor;

/* Starts every process. Close it whatever the result. */
int supervisor_open(supervisor *self, const run_plan *plan, uint64_t stop_at);
/* Stops whatever still runs, and archives the journals of cores that were killed. */
int supervisor_stop(supervisor *self);
void supervisor_close(supervisor *self);

/*
 * Waits at most this long for news. Gives 1 once the replay is done, 0 while it goes on, -EINTR after Ctrl-C, and
 * -ECHILD with a sentence if a process has ended by itself.
 */
int supervisor_wait(supervisor *self, int64_t timeout_ns);

/* The process that a role runs in. */
child_process *supervisor_child_of(const supervisor *self, const section *role);
/* Call it before this process opens any link of its own. */
int supervisor_prepare_restarts(supervisor *self);
int supervisor_restart(supervisor *self, child_process *child);
void supervisor_signal(child_process *child, int signal_number);

/*
 * The far end of a launcher: runs the process, and passes it each signal whose number comes as a byte on standard
 * input. It stops the process when that input ends. Returns the exit status.
 */
int supervisor_relay(const cluster *layout, const process_section *process);
