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

enum { FILES_MAX = 256, TABLE_BYTES_MAX = 16 << 20 };

typedef struct {
    char path[256], real[32];
    fuzz_input content;
    int fd; /* -1 until it is first opened */
} memory_file;

static memory_file files[FILES_MAX];
static size_t file_count;
static bool is_inside; /* between inputs, the caller is libFuzzer with its corpus */

/* Compared by hand and unobserved, so that the fuzzer does not spend its time on the paths. */
#define UNOBSERVED __attribute__((no_sanitize("coverage", "address", "undefined")))

UNOBSERVED static const char *after_prefix(const char *text, const char *prefix)
{
    while (*prefix && *prefix == *text)
        prefix++, text++;
    return *prefix ? NULL : text;
}

UNOBSERVED static memory_file *find(const char *path)
{
    for (size_t i = 0; i < file_count; i++) {
        const char *rest = after_prefix(files[i].path, path);
        if (rest && !*rest)
            return &files[i];
    }
    errno = ENOENT;
    return NULL;
}

UNOBSERVED static bool is_folder(const char *path)
{
    for (size_t i = 0; i < file_count && *path; i++) {
        const char *rest = after_prefix(files[i].path, path);
        if (rest && *rest == '/')
            return true;
    }
    return false;
}

static void forget(memory_file *file)
{
    if (file->fd >= 0)
        close(file->fd);
    free((void *)file->content.data);
    *file = files[--file_count];
}

const char *fuzz_file(const char *path, fuzz_input content)
{
    memory_file *file = find(path);
    if (file)
        forget(file);
    uint8_t *copy = malloc(content.size + 1);
    REQUIRE(copy && file_count < FILES_MAX && strlen(path) < sizeof file->path);
    file = &files[file_count++];
    snprintf(file->path, sizeof file->path, "%s", path);
    file->content = (fuzz_input){memcpy(copy, content.data, content.size), content.size};
    file->fd = -1;
    return path;
}

/* The path under which the system knows the file, or NULL. */
static const char *real_path(const char *path)
{
    memory_file *file = find(path);
    if (file && file->fd < 0) {
        file->fd = memfd_create("fuzz", MFD_CLOEXEC);
        REQUIRE(write(file->fd, file->content.data, file->content.size) == (ssize_t)file->content.size);
        snprintf(file->real, sizeof file->real, "/proc/self/fd/%d", file->fd);
    }
    return file ? file->real : NULL;
}

void fuzz_sandboxed(fuzz_input input)
{
    is_inside = true;
    fuzz_one(input);
    is_inside = false;
    while (file_count)
        forget(&files[file_count - 1]);
}

int __wrap_open(const char *path, int flags, ...)
{
    if (flags & O_DIRECTORY) /* only to be synced */
        return memfd_create("folder", MFD_CLOEXEC);
    const char *real = real_path(path);
    return real ? __real_open(real, flags & ~(O_NOFOLLOW | O_CREAT)) : -1;
}

gzFile __wrap_gzopen(const char *path, const char *mode)
{
    const char *real = real_path(path);
    return real ? __real_gzopen(real, mode) : NULL;
}

int __wrap_lstat(const char *path, struct stat *out)
{
    const memory_file *file = find(path);
    *out = (struct stat){.st_mode = file ? S_IFREG | 0600 : S_IFDIR | 0700,
                         .st_size = file ? (off_t)file->content.size : 0};
    return file || is_folder(path) ? 0 : -1;
}

int __wrap_stat(const char *path, struct stat *out)
{
    return is_inside ? __wrap_lstat(path, out) : __real_stat(path, out);
}

/* There are no links. */
ssize_t __wrap_readlink(const char *path, char *out, size_t size)
{
    (void)out, (void)size;
    errno = find(path) || is_folder(path) ? EINVAL : ENOENT;
    return -1;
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
    forget(file);
    return 0;
}

int __wrap_scandir(const char *path, struct dirent ***out, int (*keep)(const struct dirent *),
                   int (*compare)(const struct dirent **, const struct dirent **))
{
    size_t count = 0;
    REQUIRE(*out = calloc(FILES_MAX, sizeof(void *)));
    for (const memory_file *file = files; file < files + file_count; file++) {
        const char *rest = after_prefix(file->path, path);
        if (!rest || *rest++ != '/')
            continue;
        struct dirent entry = {0};
        memcpy(entry.d_name, rest, strcspn(rest, "/"));
        bool is_new = entry.d_name[0] && (!keep || keep(&entry));
        for (size_t i = 0; i < count; i++)
            is_new &= strcmp((*out)[i]->d_name, entry.d_name) != 0;
        if (!is_new)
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
bool fuzz_allows_large_tables;

void *__wrap_memory_map(size_t size, const char *purpose)
{
    void *memory = NULL;
    if ((size <= TABLE_BYTES_MAX || fuzz_allows_large_tables) && posix_memalign(&memory, CACHE_LINE, size) == 0)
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
