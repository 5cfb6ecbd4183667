#include "trade/tools/run/nursery.h"

#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/child.h"
#include "base/clock.h"
#include "base/error.h"

/* A go-between forks the child and ends, which hands the child to the subreaper. Returns only in that child. */
static void serve(int socket, size_t *request)
{
    while (recv(socket, request, sizeof *request, 0) == sizeof *request) {
        pid_t between = fork(), child = -1;
        if (between > 0) {
            child_wait(between);
            continue;
        }
        pid_t parent = getpid();
        if (between == 0 && (child = fork()) == 0) {
            close(socket);
            while (getppid() == parent)
                clock_sleep_ns(100 * NS_PER_US);
            return;
        }
        if (child > 0)
            setpgid(child, child);
        send(socket, &child, sizeof child, MSG_NOSIGNAL);
        if (between == 0)
            _exit(0);
    }
    _exit(0);
}

int nursery_open(nursery *self, size_t *request)
{
    int ends[2];
    if (prctl(PR_SET_CHILD_SUBREAPER, 1) != 0 || socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return error_errno("cannot prepare to restart processes");
    pid_t pid = child_fork("the process that restarts others", 0);
    if (pid <= 0)
        close(ends[0]);
    if (pid == 0) {
        serve(ends[1], request);
        return 1;
    }
    close(ends[1]);
    *self = (nursery){MAX(pid, 0), ends[0]};
    return MIN(pid, 0);
}

int nursery_fork(const nursery *self, size_t request)
{
    pid_t child = -1;
    if (send(self->socket, &request, sizeof request, MSG_NOSIGNAL) > 0)
        recv(self->socket, &child, sizeof child, 0);
    return child > 0 ? child : error_set(-ECHILD, "cannot fork");
}

void nursery_close(nursery *self)
{
    if (!self->pid)
        return;
    close(self->socket);
    child_kill(&self->pid);
    prctl(PR_SET_CHILD_SUBREAPER, 0);
    *self = (nursery){0};
}
