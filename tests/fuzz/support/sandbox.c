/*
 * Stands between the product and the machine, through the linker's --wrap. An input may name any path or host, so the
 * only files are memfds that the target made, no name resolves, and opening a socket ends the run.
 */
#include <dirent.h>
#include <fcntl.h>
#include <netdb.h>
#include <stdarg.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "fuzz/support/fuzz.h"

int __real_open(const char *path, int flags, ...);
int __real_stat(const char *path, struct stat *out);
int __real_getaddrinfo(const char *host, const char *service, const struct addrinfo *hints, struct addrinfo **out);
int __real_unlink(const char *path);
gzFile __real_gzopen(const char *path, const char *mode);

enum { FILES_MAX = 64, TABLE_BYTES_MAX = 16 << 20 };

typedef struct {
    char path[256], real[32];
    int fd;
} memory_file;

static memory_file files[FILES_MAX];
static size_t file_count;
static bool is_inside; /* between inputs, the caller is libFuzzer with its corpus */

static memory_file *find(const char *path)
{
    for (size_t i = 0; i < file_count; i++)
        if (strcmp(files[i].path, path) == 0)
            return &files[i];
    errno = ENOENT;
    return NULL;
}

static bool is_folder(const char *path)
{
    size_t length = strlen(path);
    for (size_t i = 0; i < file_count; i++)
        if (length && strncmp(files[i].path, path, length) == 0 && files[i].path[length] == '/')
            return true;
    return false;
}

const char *fuzz_file(const char *path, fuzz_input content)
{
    memory_file *file = find(path);
    if (!file) {
        REQUIRE(file_count < FILES_MAX && strlen(path) < sizeof file->path);
        file = &files[file_count++];
        snprintf(file->path, sizeof file->path, "%s", path);
        file->fd = memfd_create("fuzz", MFD_CLOEXEC);
        REQUIRE(file->fd >= 0 && fchmod(file->fd, 0600) == 0);
        snprintf(file->real, sizeof file->real, "/proc/self/fd/%d", file->fd);
    }
    REQUIRE(pwrite(file->fd, content.data, content.size, 0) == (ssize_t)content.size);
    REQUIRE_OK(ftruncate(file->fd, (off_t)content.size));
    return path;
}

void fuzz_sandboxed(fuzz_input input)
{
    is_inside = true;
    fuzz_one(input);
    is_inside = false;
    while (file_count)
        close(files[--file_count].fd);
}

int __wrap_open(const char *path, int flags, ...)
{
    if (flags & O_DIRECTORY) /* only to be synced */
        return memfd_create("folder", MFD_CLOEXEC);
    const memory_file *file = find(path);
    return file ? __real_open(file->real, flags & ~(O_NOFOLLOW | O_CREAT)) : -1;
}

gzFile __wrap_gzopen(const char *path, const char *mode)
{
    const memory_file *file = find(path);
    return file ? __real_gzopen(file->real, mode) : NULL;
}

int __wrap_stat(const char *path, struct stat *out)
{
    if (!is_inside)
        return __real_stat(path, out);
    *out = (struct stat){.st_mode = S_IFDIR | 0700};
    const memory_file *file = find(path);
    return file ? fstat(file->fd, out) : is_folder(path) ? 0 : -1;
}

int __wrap_access(const char *path, int mode)
{
    (void)mode;
    return find(path) || is_folder(path) ? 0 : -1;
}

char *__wrap_realpath(const char *path, char *out)
{
    if (__wrap_access(path, F_OK) != 0)
        return NULL;
    return out ? memcpy(out, path, strlen(path) + 1) : strdup(path);
}

int __wrap_unlink(const char *path)
{
    if (!is_inside)
        return __real_unlink(path);
    memory_file *file = find(path);
    if (!file)
        return -1;
    close(file->fd);
    *file = files[--file_count];
    return 0;
}

/* Gives the files, but not the folders. */
int __wrap_scandir(const char *path, struct dirent ***out, int (*keep)(const struct dirent *),
                   int (*compare)(const struct dirent **, const struct dirent **))
{
    size_t length = strlen(path), count = 0;
    REQUIRE(*out = calloc(FILES_MAX, sizeof(void *)));
    for (const memory_file *file = files; file < files + file_count; file++) {
        struct dirent entry = {0};
        if (strncmp(file->path, path, length) != 0 || file->path[length] != '/')
            continue;
        snprintf(entry.d_name, sizeof entry.d_name, "%s", file->path + length + 1);
        if (strchr(entry.d_name, '/') || (keep && !keep(&entry)))
            continue;
        REQUIRE((*out)[count] = malloc(sizeof entry));
        *(*out)[count++] = entry;
    }
    if (compare)
        qsort(*out, count, sizeof(void *), (comparison_fn_t)compare);
    return (int)count;
}

int __wrap_folder_create(const char *path)
{
    (void)path;
    return 0;
}

int __wrap_file_replace(const char *path, const void *data, size_t size, mode_t mode)
{
    (void)mode;
    fuzz_file(path, (fuzz_input){data, size});
    return 0;
}

/* The drawing is kept as DOT, since rendering it would start a program. */
int __wrap_graphviz_render(const char *dot, size_t size, const char *svg_path)
{
    return __wrap_file_replace(svg_path, dot, size, 0);
}

/* From the heap, where ASan sees an overrun. An input may ask for any size, so this machine is a small one. */
void *__wrap_memory_map(size_t size, const char *purpose)
{
    void *memory = NULL;
    if (size <= TABLE_BYTES_MAX && posix_memalign(&memory, CACHE_LINE, size) == 0)
        return memset(memory, 0, size);
    error_write("cannot get %zu bytes of memory for %s", size, purpose);
    return NULL;
}

void __wrap_memory_unmap(void *memory, size_t size)
{
    (void)size;
    free(memory);
}

void __wrap_log_line(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vfprintf(fuzz_sink(), format, arguments);
    va_end(arguments);
}

/* Only an address in digits resolves, which asks nobody. */
int __wrap_getaddrinfo(const char *host, const char *service, const struct addrinfo *hints, struct addrinfo **out)
{
    struct addrinfo in_digits = {.ai_socktype = hints->ai_socktype, .ai_flags = AI_NUMERICHOST | AI_NUMERICSERV};
    return strchr(host, '%') ? EAI_NONAME : __real_getaddrinfo(host, service, &in_digits, out);
}

int __wrap_socket(int domain, int type, int protocol)
{
    (void)domain, (void)type, (void)protocol;
    fuzz_fail("a parser opens no socket", __FILE__, __LINE__);
}
