#include "base/child.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"

void child_bind(pid_t parent, int death_signal)
{
    if (prctl(PR_SET_PDEATHSIG, death_signal) != 0 || getppid() != parent)
        _exit(EXIT_FAILURE);
}

pid_t child_fork(const char *name, int death_signal)
{
    fflush(NULL);
    pid_t parent = getpid(), pid = fork();
    if (pid == 0 && death_signal)
        child_bind(parent, death_signal);
    return pid < 0 ? error_errno("cannot start %s", name) : pid;
}

static bool set_environment(const child_program *program)
{
    const char *path = getenv("PATH");
    if (program->drops_environment && (clearenv() != 0 || (path && setenv("PATH", path, 1) != 0)))
        return false;
    for (const char *const *setting = program->settings; setting && *setting; setting++)
        if (putenv((char *)(uintptr_t)*setting) != 0)
            return false;
    return true;
}

/* Returns only if it fails, with errno set. */
static void execute(const child_program *program)
{
    const int streams[] = {program->input, program->output, program->errors};
    for (int i = 0; i < (int)COUNT_OF(streams); i++)
        if (streams[i] && dup2(streams[i], i) < 0)
            return;
    if ((program->has_own_group && setpgid(0, 0) != 0) || (program->folder && chdir(program->folder) != 0) ||
        !set_environment(program))
        return;
    char *const *words = (char *const *)(uintptr_t)program->words, path[PATH_MAX];
    execvp(words[0], words);
    /* Daemons such as opensm are kept where a user's PATH does not look. */
    if (errno == ENOENT && path_format(path, "/usr/sbin/%s", words[0]) == 0)
        execv(path, words);
}

pid_t child_start(const child_program *program)
{
    /* A successful exec closes this pipe, and a failed one sends its errno. */
    int ends[2], number = 0;
    if (pipe2(ends, O_CLOEXEC) != 0)
        return error_errno("cannot start %s", program->words[0]);
    pid_t pid = child_fork(program->words[0], SIGKILL);
    if (pid == 0) {
        execute(program);
        number = errno;
        _exit(write(ends[1], &number, sizeof number) > 0 ? EXIT_FAILURE : 127);
    }
    close(ends[1]);
    if (TEMP_FAILURE_RETRY(read(ends[0], &number, sizeof number)) > 0) {
        child_wait(pid);
        pid = error_set(error_negative(number), "cannot run %s (%s)", program->words[0], strerror(number));
    }
    close(ends[0]);
    return pid;
}

int child_wait(pid_t pid)
{
    int status;
    return TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) < 0 ? error_errno("cannot wait for process %d", pid) : status;
}

void child_kill(pid_t *pid)
{
    if (*pid > 0) {
        kill(*pid, SIGKILL);
        TEMP_FAILURE_RETRY(waitpid(*pid, NULL, 0));
    }
    *pid = 0;
}
