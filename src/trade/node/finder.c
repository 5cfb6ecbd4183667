#include "trade/node/finder.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"

void cluster_ids_of(const cluster *layout, cluster_ids *out)
{
    out->count = 0;
    FOR_EACH_OF (front_section, front, layout)
        if (out->count < COUNT_OF(out->items))
            out->items[out->count++] = counters_cluster_id(front->listen);
    if (out->count == 0)
        out->items[out->count++] = counters_cluster_id(layout->settings->key_file);
}

bool cluster_ids_have(const cluster_ids *self, uint64_t id)
{
    for (unsigned i = 0; i < self->count; i++)
        if (self->items[i] == id)
            return true;
    return false;
}

/* Takes a number and the text that must follow it. */
static bool take_number(const char **at, int base, const char *after, uint64_t max, uint64_t *out)
{
    char *end;
    *out = strtoull(*at, &end, base);
    if (end == *at || *out > max || strncmp(end, after, strlen(after)) != 0)
        return false;
    *at = end + strlen(after);
    return true;
}

static bool parse_address(const char *line, page_address *out)
{
    static const char start[] = " @tickwire/";
    const char *at = strstr(line, start);
    uint64_t user, id, pid, fd, started_ns;
    if (!at)
        return false;
    at += strlen(start);
    if (!take_number(&at, 10, "/" COUNTERS_SPACE "/", UINT32_MAX, &user) ||
        !take_number(&at, 16, "/", UINT64_MAX, &id) || !take_number(&at, 10, "/", INT32_MAX, &pid) ||
        !take_number(&at, 10, "/", INT32_MAX, &fd) || !take_number(&at, 10, "\n", INT64_MAX, &started_ns))
        return false;
    *out = (page_address){id, (int64_t)started_ns, (uid_t)user, (pid_t)pid, (int)fd};
    return true;
}

int finder_each(void (*take)(void *context, const page_address *address), void *context)
{
    char line[512];
    page_address address;
    FILE *sockets = fopen("/proc/net/unix", "re");
    if (!sockets)
        return error_errno("cannot read /proc/net/unix, which lists the running processes");
    while (fgets(line, sizeof line, sockets))
        if (parse_address(line, &address))
            take(context, &address);
    fclose(sockets);
    return 0;
}

/* Any user can announce a page, so this opens only a memfd that has the expected name and belongs to our user. */
static int open_memory(pid_t pid, int number, const char *name)
{
    char path[64], target[64] = "", wanted[64];
    struct stat status;
    snprintf(path, sizeof path, "/proc/%d/fd/%d", pid, number);
    snprintf(wanted, sizeof wanted, "/memfd:%s (deleted)", name);
    if (readlink(path, target, sizeof target - 1) < 0)
        return errno == ENOENT || errno == ESRCH ? -ENOENT : error_errno("cannot read %s", path);
    if (strcmp(target, wanted) != 0)
        return -ENOENT;
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (fd < 0)
        return errno == ESRCH ? -ENOENT : error_errno("cannot open %s", path);
    if (fstat(fd, &status) == 0 && status.st_uid == geteuid())
        return fd;
    close(fd);
    return -ENOENT;
}

static int check_page(int fd, const page_address *address)
{
    struct {
        uint64_t magic;
        uint32_t version, size;
        int64_t started_ns;
    } head;
    struct stat status;
    if (pread(fd, &head, sizeof head, 0) != sizeof head || head.magic != COUNTERS_MAGIC)
        return error_set(-EBADMSG, "its counters are damaged");
    if (head.version != COUNTERS_VERSION)
        return error_set(-EPROTO, "its counters are of version %u, and this program reads version %d", head.version,
                         COUNTERS_VERSION);
    int seals = fcntl(fd, F_GET_SEALS);
    if (seals < 0 || !(seals & F_SEAL_SHRINK) || fstat(fd, &status) != 0 || head.size < sizeof(counters_page) ||
        status.st_size < head.size)
        return error_set(-EBADMSG, "its counters are damaged");
    return head.started_ns == address->started_ns ? 0 : -ENOENT;
}

static int open_page(const page_address *address)
{
    int fd = open_memory(address->pid, address->fd, COUNTERS_FILE_NAME);
    TRY(fd);
    int result = check_page(fd, address);
    if (result == 0)
        return fd;
    close(fd);
    return result;
}

int finder_map(const page_address *address, const counters_page **out)
{
    int fd = open_page(address);
    TRY(fd);
    void *page = mmap(NULL, sizeof **out, PROT_READ, MAP_SHARED, fd, 0);
    int result = page == MAP_FAILED ? error_errno("cannot map its counters") : 0;
    close(fd);
    *out = page == MAP_FAILED ? NULL : page;
    return result;
}

bool finder_is_there(const page_address *address)
{
    int fd = open_page(address);
    if (fd >= 0)
        close(fd);
    return fd >= 0 || fd == -EBADMSG || fd == -EPROTO;
}

void finder_unmap(const counters_page *page)
{
    if (page)
        munmap((void *)page, sizeof *page);
}

bool finder_open_trace(const page_address *address, trace_reader *reader)
{
    int32_t number = -1;
    int page = open_page(address);
    if (page < 0)
        return false;
    ssize_t got = pread(page, &number, sizeof number, offsetof(counters_page, trace_fd));
    close(page);
    int fd = got == sizeof number ? open_memory(address->pid, number, TRACE_FILE_NAME) : -1;
    if (fd < 0 || trace_reader_open(reader, fd))
        return fd >= 0;
    close(fd);
    return false;
}
