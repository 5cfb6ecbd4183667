#include "base/file.h"

#include <fcntl.h>
#include <ftw.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/thread.h"

int path_format(char out[PATH_MAX], const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(out, PATH_MAX, format, arguments);
    va_end(arguments);
    if (length < 0 || length >= PATH_MAX)
        return error_set(-ENAMETOOLONG, "the path %.80s... is longer than %d bytes", out, PATH_MAX - 1);
    return 0;
}

static int create_folders(const char *path, mode_t mode)
{
    char partial[PATH_MAX];
    TRY(path_format(partial, "%s/", path));
    for (char *slash = strchr(partial + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (mkdir(partial, mode) != 0 && errno != EEXIST)
            return error_errno("cannot create the folder %s", partial);
        *slash = '/';
    }
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISDIR(status.st_mode))
        return error_set(-ENOTDIR, "'%s' is not a folder", path);
    return 0;
}

int folder_create(const char *path)
{
    return create_folders(path, 0777);
}

int folder_create_private(const char *path)
{
    return create_folders(path, 0700);
}

int folder_create_temporary(char out[PATH_MAX], const char *prefix)
{
    const char *parent = getenv("TMPDIR");
    TRY(path_format(out, "%s/%s.XXXXXX", parent && *parent ? parent : "/tmp", prefix));
    return mkdtemp(out) ? 0 : error_errno("cannot create the folder %s", out);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

int folder_remove(const char *path)
{
    if (nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS) != 0 && errno != ENOENT)
        return error_errno("cannot remove %s", path);
    return 0;
}

/* Grows the buffer as it goes, because pipes and /proc files do not know their size. */
static int read_to_end(int fd, const char *path, size_t max_size, char **data, size_t *size)
{
    for (size_t capacity = 0;;) {
        if (*size == capacity) {
            capacity = capacity * 2 + 4096;
            char *grown = realloc(*data, capacity + 1);
            if (!grown)
                return error_set(-ENOMEM, "%s: not enough memory to read it", path);
            *data = grown;
        }
        ssize_t got = TEMP_FAILURE_RETRY(read(fd, *data + *size, capacity - *size));
        if (got < 0)
            return error_errno("cannot read %s", path);
        *size += (size_t)got;
        if (*size > max_size)
            return error_set(-EFBIG, "%s is larger than the limit of %zu bytes", path, max_size);
        (*data)[*size] = '\0';
        if (got == 0)
            return 0;
    }
}

int file_read(const char *path, size_t max_size, char **data, size_t *size)
{
    *data = NULL;
    *size = 0;
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return error_errno("cannot open %s", path);
    int result = read_to_end(fd, path, max_size, data, size);
    close(fd);
    if (result < 0) {
        free(*data);
        *data = NULL;
    }
    return result;
}

int file_write_all(int fd, const void *data, size_t size, const char *path)
{
    for (size_t done = 0; done < size;) {
        ssize_t wrote = TEMP_FAILURE_RETRY(write(fd, (const char *)data + done, size - done));
        if (wrote < 0)
            return error_errno("cannot write %s", path);
        done += (size_t)wrote;
    }
    return 0;
}

static int open_draft(const char *path, mode_t mode, char draft[PATH_MAX])
{
    TRY(path_format(draft, "%s.%d.tmp", path, thread_id()));
    int fd = open(draft, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, mode);
    return fd < 0 ? error_errno("cannot write %s", path) : fd;
}

int file_check_replace(const char *path)
{
    char draft[PATH_MAX];
    struct stat status;
    bool exists = stat(path, &status) == 0;
    if (!*path)
        return error_set(-EINVAL, "the file's name is empty");
    if (exists && !S_ISREG(status.st_mode))
        return error_set(-EINVAL, "cannot write %s: it is %s", path,
                         S_ISDIR(status.st_mode) ? "a folder" : "not a regular file");
    if (exists && access(path, W_OK) != 0)
        return error_errno("cannot write %s", path);
    int fd = open_draft(path, 0600, draft);
    TRY(fd);
    close(fd);
    unlink(draft);
    return 0;
}

int file_create(const char *path, const void *data, size_t size, mode_t mode)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (fd < 0)
        return error_errno("cannot create %s", path);
    int result = file_write_all(fd, data, size, path);
    if (result == 0 && fdatasync(fd) != 0)
        result = error_errno("cannot write %s", path);
    close(fd);
    if (result < 0)
        unlink(path);
    return result;
}

int file_replace(const char *path, const void *data, size_t size, mode_t mode)
{
    char draft[PATH_MAX];
    int fd = open_draft(path, mode, draft);
    TRY(fd);
    int result = file_write_all(fd, data, size, path);
    if (result == 0 && (fdatasync(fd) != 0 || rename(draft, path) != 0))
        result = error_errno("cannot write %s", path);
    close(fd);
    if (result < 0)
        unlink(draft);
    return result;
}

int64_t file_changed_ns(const char *path)
{
    struct stat file;
    return path && stat(path, &file) == 0 ? file.st_ctim.tv_sec * INT64_C(1000000000) + file.st_ctim.tv_nsec : 0;
}
