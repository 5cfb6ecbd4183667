/* Walks each path a name at a time, so that links stay inside the root and can be copied as they are met. */
#include "fabric/host/tree.h"

#include <ctype.h>
#include <dirent.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/array.h"
#include "base/error.h"
#include "base/file.h"

enum { LINKS_MAX = 40, FILE_BYTES_MAX = 256 * 1024 };

static const char format_version[] = "1";

static void *tree_keep(host_tree *self, void *memory)
{
    if (memory && array_reserve(&self->kept, &self->kept_capacity, self->kept_count + 1, sizeof memory) == 0)
        return self->kept[self->kept_count++] = memory;
    free(memory);
    self->unreadable.is_out_of_memory = true;
    return NULL;
}

const char *tree_format(host_tree *self, const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return tree_keep(self, length < 0 ? NULL : text) ? text : "";
}

tree_folder tree_split(host_tree *self, const char *text, const char *separators)
{
    size_t count = 1;
    for (const char *at = text; at && (at = strpbrk(at, separators)); at++)
        count++;
    char *rest = text ? tree_keep(self, strdup(text)) : NULL;
    tree_folder pieces = {.names = rest ? tree_keep(self, calloc(count + 1, sizeof(char *))) : NULL, .exists = rest};
    while (pieces.names && rest)
        pieces.names[pieces.count++] = strsep(&rest, separators);
    return pieces;
}

bool tree_is_live(const host_tree *self)
{
    return !self->root[0];
}

void tree_reject(host_tree *self, const char *path, const char *why)
{
    const char *subject = tree_format(self, "/%s", path);
    for (size_t i = 0; i < self->unreadable.count; i++)
        if (strcmp(self->unreadable.items[i].subject, subject) == 0)
            return;
    findings_add(&self->unreadable, "unreadable", SEVERITY_WARNING, subject,
                 "look at it on the host with ls -lL and cat, and at dmesg for errors of its driver",
                 "%s: %s. What depends on it is unknown.", subject, why);
}

static void note_saving(host_tree *self, int result)
{
    if (result < 0 && !self->save_error)
        self->save_error = tree_format(self, "%s", error_text());
}

/* Makes the folders above `real`, which starts with a slash and passes through no link. */
static int copy_place(const host_tree *self, const char *real, char out[PATH_MAX])
{
    TRY(path_format(out, "%s%.*s", self->save, (int)(strrchr(real, '/') - real), real));
    TRY(folder_create(out));
    return path_format(out, "%s%s", self->save, real);
}

static int copy_file(const host_tree *self, const char *real, const char *text)
{
    char path[PATH_MAX];
    TRY(copy_place(self, real, path));
    FILE *out = fopen(path, "we");
    if (!out)
        return error_errno("%s", path);
    bool is_written = fprintf(out, "%s\n", text) >= 0;
    return fclose(out) == 0 && is_written ? 0 : error_errno("%s", path);
}

static void copy_folder(host_tree *self, const char *real)
{
    if (self->save)
        note_saving(self, folder_create(tree_format(self, "%s%s", self->save, real)));
}

/* An absolute link becomes a relative one, so that it stays inside the copy for every other program too. */
static int copy_link(host_tree *self, const char *real, const char *target)
{
    char path[PATH_MAX];
    TRY(copy_place(self, real, path));
    if (target[0] == '/') {
        target = tree_format(self, ".%s", target);
        for (const char *at = real + 1; (at = strchr(at, '/')); at++)
            target = tree_format(self, "../%s", target);
    }
    return symlink(target, path) == 0 || errno == EEXIST ? 0 : error_errno("%s", path);
}

/* Writes the root and the path, with no link left in it, to `full`. -ENOLINK if its last name is a link to nothing. */
static int resolve(host_tree *self, const char *path, bool copies, char full[PATH_MAX])
{
    char pending[PATH_MAX], target[PATH_MAX];
    TRY(path_format(full, "%s", self->root));
    TRY(path_format(pending, "%s", path));
    size_t root_length = strlen(full);
    int links = 0, absent = -ENOENT;
    for (char *rest = pending; rest;) {
        const char *name = strsep(&rest, "/");
        size_t length = strlen(full);
        if (!name[0] || strcmp(name, ".") == 0)
            continue;
        if (strcmp(name, "..") == 0) {
            char *last = strrchr(full + root_length, '/');
            if (!last)
                return -EXDEV;
            if (copies)
                copy_folder(self, full + root_length);
            *last = 0;
            continue;
        }
        if ((size_t)snprintf(full + length, PATH_MAX - length, "/%s", name) >= PATH_MAX - length)
            return -ENAMETOOLONG;
        ssize_t size = readlink(full, target, sizeof target - 1);
        if (size < 0 && errno == EINVAL)
            continue;
        if (size < 0)
            return errno == ENOENT || errno == ENOTDIR ? absent : error_negative(errno);
        if (++links > LINKS_MAX)
            return -ELOOP;
        target[size] = 0;
        if (copies && self->save)
            note_saving(self, copy_link(self, full + root_length, target));
        absent = rest ? absent : -ENOLINK;
        full[target[0] == '/' ? root_length : length] = 0;
        TRY(path_format(pending, "%s", rest ? tree_format(self, "%s/%s", target, rest) : target));
        rest = pending;
    }
    return 0;
}

static void report(host_tree *self, const char *path, int result)
{
    if (result != -ENOENT)
        tree_reject(self, path,
                    result == -EXDEV     ? "a link leads outside the tree"
                    : result == -ENOLINK ? "a link leads nowhere"
                    : result == -EBADFD  ? "it is not a plain file"
                                         : strerror(-result));
}

/* Opening a pipe would hang, and opening a device may do anything. */
static int require_plain(const char *full)
{
    struct stat status;
    return lstat(full, &status) < 0 ? error_negative(errno) : S_ISREG(status.st_mode) ? 0 : -EBADFD;
}

static int read_plain(host_tree *self, const char *full, char **out)
{
    char *text;
    size_t size;
    TRY(require_plain(full));
    TRY(file_read(full, FILE_BYTES_MAX, &text, &size));
    while (size && isspace((unsigned char)text[size - 1]))
        text[--size] = 0;
    *out = tree_keep(self, strdup(text));
    free(text);
    return *out ? 0 : -ENOMEM;
}

static void filter_lines(char *text, bool (*keep)(const char *line))
{
    char *out = text;
    bool continues = false;
    for (char *rest = text; rest;) {
        char *line = strsep(&rest, "\n");
        line += strspn(line, " \t");
        size_t length = strcspn(line, "\r");
        bool is_kept = !continues && line[0] != '#' && keep(line);
        continues = length && line[length - 1] == '\\' && !strchr("#;", line[0]);
        if (is_kept) {
            length = MIN(length, strcspn(line, "#"));
            memmove(out, line, length);
            out += length;
        }
        *out++ = rest ? '\n' : '\0';
    }
}

const char *tree_filtered(host_tree *self, const char *path, bool (*keep)(const char *line))
{
    char full[PATH_MAX] = "", *text = NULL;
    int result = resolve(self, path, true, full);
    const char *real = full + MIN(strlen(full), strlen(self->root));
    if (strcmp(real, "/dev/null") == 0 || (result == -ENOLINK && strcmp(real, "/dev") == 0))
        return ""; /* how systemd masks a file */
    if (result == 0 && (result = read_plain(self, full, &text)) < 0)
        copy_folder(self, real); /* so that it is unreadable in the copy too */
    if (result < 0 || !text) {
        report(self, path, result);
        return NULL;
    }
    if (keep)
        filter_lines(text, keep);
    if (self->save)
        note_saving(self, copy_file(self, real, text));
    return text;
}

const char *tree_text(host_tree *self, const char *path)
{
    return tree_filtered(self, path, NULL);
}

const char *tree_peek(host_tree *self, const char *path)
{
    char full[PATH_MAX], *text = NULL;
    return resolve(self, path, false, full) == 0 && read_plain(self, full, &text) == 0 ? text : NULL;
}

const char *tree_locate(host_tree *self, const char *path)
{
    char full[PATH_MAX];
    int result = resolve(self, path, false, full);
    if (result == 0 && (result = require_plain(full)) == 0)
        return tree_format(self, "%s", full);
    report(self, path, result);
    return NULL;
}

bool tree_number(host_tree *self, const char *path, int64_t *out)
{
    const char *text = tree_text(self, path);
    if (!text)
        return false;
    char *end;
    errno = 0;
    int64_t value = strtoll(text, &end, strncmp(text, "0x", 2) == 0 ? 16 : 10);
    if (end == text || *end || errno) {
        tree_reject(self, path, "it holds no number");
        return false;
    }
    *out = value;
    return true;
}

static bool find_folder(host_tree *self, const char *path, char full[PATH_MAX])
{
    struct stat status;
    int result = resolve(self, path, true, full);
    if (result == 0 && (stat(full, &status) < 0 || !S_ISDIR(status.st_mode)))
        result = -ENOTDIR;
    if (result < 0)
        report(self, path, result);
    else
        copy_folder(self, full + strlen(self->root));
    return result == 0;
}

bool tree_has_folder(host_tree *self, const char *path)
{
    char full[PATH_MAX];
    return find_folder(self, path, full);
}

void tree_copy_name(host_tree *self, const char *folder, const char *name)
{
    char full[PATH_MAX];
    if (self->save && find_folder(self, folder, full))
        copy_folder(self, tree_format(self, "%s/%s", full + strlen(self->root), name));
}

static int is_visible(const struct dirent *entry)
{
    return entry->d_name[0] != '.';
}

tree_folder tree_list(host_tree *self, const char *path)
{
    char full[PATH_MAX];
    struct dirent **entries;
    if (!find_folder(self, path, full))
        return (tree_folder){0};
    int count = scandir(full, &entries, is_visible, versionsort);
    if (count < 0) {
        report(self, path, -errno);
        return (tree_folder){0};
    }
    tree_folder folder = {.names = tree_keep(self, calloc((size_t)count + 1, sizeof(char *))), .exists = true};
    for (int i = 0; i < count; i++) {
        if (folder.names)
            folder.names[folder.count++] = tree_format(self, "%s", entries[i]->d_name);
        free(entries[i]);
    }
    free(entries);
    return folder;
}

const char *tree_note(host_tree *self, const char *name, const char *known)
{
    const char *path = tree_format(self, "/tickwire/%s", name);
    if (!known)
        return tree_is_live(self) ? NULL : tree_text(self, path + (path[0] == '/'));
    if (self->save && path[0])
        note_saving(self, copy_file(self, path, known));
    return known;
}

/* A folder that holds anything could hold a link, through which we would write elsewhere. */
static int create_copy(const char *save)
{
    struct dirent **entries;
    TRY(folder_create(save));
    int count = scandir(save, &entries, NULL, NULL);
    if (count < 0)
        return error_errno("%s", save);
    for (int i = 0; i < count; i++)
        free(entries[i]);
    free(entries);
    return count > 2 ? error_set(-EEXIST, "%s is not empty; save to a new folder", save) : 0;
}

int tree_open(host_tree *self, const char *root, const char *save)
{
    *self = (host_tree){.root = ""};
    char real[PATH_MAX];
    if (root && !realpath(root, real))
        return error_errno("%s", root);
    if (root && strcmp(real, "/") != 0) {
        if (access(tree_format(self, "%s/.", real), X_OK) < 0)
            return error_errno("%s (the root is a folder, so unpack an archive first)", root);
        self->root = tree_format(self, "%s", real);
        if (!tree_has_folder(self, "sys") && !tree_has_folder(self, "proc"))
            return error_set(-ENOENT, "%s is not a host's root: it has neither sys/ nor proc/", root);
    }
    const char *version = tree_note(self, "format", NULL);
    if (version && strcmp(version, format_version) != 0)
        return error_set(-EINVAL, "%s/tickwire/format is not %s: a newer Tickwire saved it", root, format_version);
    if (save)
        TRY(create_copy(save));
    self->save = save;
    tree_note(self, "format", format_version);
    return 0;
}

void tree_close(host_tree *self)
{
    for (size_t i = 0; i < self->kept_count; i++)
        free(self->kept[i]);
    free(self->kept);
    findings_free(&self->unreadable);
}
