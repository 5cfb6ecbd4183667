#include "base/namespace.h"

#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/child.h"
#include "base/error.h"
#include "base/file.h"

int namespace_run_ip(const char *const *words)
{
    pid_t pid = child_start(&(child_program){.words = words});
    if (pid < 0)
        return error_wrap(pid, "it needs 'ip', from iproute2");
    int status = child_wait(pid);
    TRY(status);
    return status == 0 ? 0 : error_set(-EIO, "'ip %s %s' failed", words[1], words[2]);
}

static int write_setting(const char *path, const char *text)
{
    int fd = open(path, O_WRONLY | O_CLOEXEC);
    if (fd < 0)
        return error_errno("cannot open %s", path);
    int result = file_write_all(fd, text, strlen(text), path);
    close(fd);
    return result;
}

static int enter_as_user(void)
{
    char users[32], groups[32];
    snprintf(users, sizeof users, "0 %u 1", geteuid());
    snprintf(groups, sizeof groups, "0 %u 1", getegid());
    if (unshare(CLONE_NEWUSER | CLONE_NEWNET) != 0)
        return error_errno("it needs a network namespace, and so root or user namespaces");
    TRY(write_setting("/proc/self/setgroups", "deny"));
    TRY(write_setting("/proc/self/uid_map", users));
    return write_setting("/proc/self/gid_map", groups);
}

int namespace_enter(void)
{
    if (unshare(CLONE_NEWNET) != 0)
        TRY(enter_as_user());
    return IP("link", "set", "lo", "up");
}
