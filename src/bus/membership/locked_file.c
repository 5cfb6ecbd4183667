/* A cell in a file of one sector, for the members of one machine. */
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "bus/disk/folder.h"
#include "bus/membership/cell.h"

typedef struct {
    cell calls;
    int64_t timeout_ns;
    char path[PATH_MAX], parent[PATH_MAX];
} locked_file;

/* A holder that is stopped keeps its lock, so this does not wait for ever. */
static int lock(const locked_file *self, int fd)
{
    for (int64_t deadline_ns = clock_now_ns() + self->timeout_ns; flock(fd, LOCK_EX | LOCK_NB) != 0;) {
        if (errno != EWOULDBLOCK)
            return error_errno("cannot lock %s", self->path);
        if (clock_now_ns() > deadline_ns)
            return error_set(-ETIMEDOUT, "another process keeps %s locked", self->path);
        clock_sleep_ns(200 * NS_PER_US);
    }
    return 0;
}

static int swap_open_file(const locked_file *self, int fd, const char *expected, const char *next, char *now)
{
    TRY(lock(self, fd));
    ssize_t size = read_at(fd, now, CELL_TEXT_MAX - 1, 0, self->path);
    TRY((int)size);
    while (size > 0 && (now[size - 1] == ' ' || now[size - 1] == '\n'))
        size--;
    now[size] = '\0';
    if (next && strcmp(now, expected) == 0) {
        char sector[CELL_TEXT_MAX + 1];
        snprintf(sector, sizeof sector, "%-*s\n", CELL_TEXT_MAX - 1, next);
        if (size == 0)
            TRY(sync_names(self->parent));
        TRY(write_at(fd, sector, CELL_TEXT_MAX, 0, self->path));
        snprintf(now, CELL_TEXT_MAX, "%s", next);
    }
    /* Sync even after a read: the last writer may have been killed between its write and its sync. */
    return sync_data(fd, self->path);
}

static int file_swap(cell *calls, const char *expected, const char *next, char now[CELL_TEXT_MAX])
{
    const locked_file *self = CONTAINER_OF(calls, locked_file, calls);
    int fd = open(self->path, O_RDWR | O_CREAT | O_CLOEXEC, FILE_MODE);
    if (fd < 0)
        return error_errno("cannot open %s", self->path);
    int result = swap_open_file(self, fd, expected, next, now);
    flock(fd, LOCK_UN); /* Closing would not, if the process has forked meanwhile. */
    close(fd);
    return result;
}

static void file_erase(cell *calls)
{
    unlink(CONTAINER_OF(calls, locked_file, calls)->path);
}

static void file_close(cell *calls)
{
    free(CONTAINER_OF(calls, locked_file, calls));
}

static int resolve(locked_file *self, const char *path)
{
    char parent[PATH_MAX], name[PATH_MAX];
    TRY(path_format(parent, "%s", path));
    TRY(path_format(name, "%s", path));
    const char *folder_name = dirname(parent);
    TRY(folder_create(folder_name));
    if (!realpath(folder_name, self->parent))
        return error_errno("cannot open %s", folder_name);
    return path_format(self->path, "%s/%s", self->parent, basename(name));
}

int cell_open_file(const char *path, int64_t timeout_ns, cell **out)
{
    locked_file *self = calloc(1, sizeof *self);
    if (!self)
        return error_set(-ENOMEM, "not enough memory to open %s", path);
    self->calls = (cell){.swap = file_swap, .erase = file_erase, .close = file_close};
    self->timeout_ns = timeout_ns;
    int result = resolve(self, path);
    if (result < 0)
        free(self);
    else
        *out = &self->calls;
    return result;
}
