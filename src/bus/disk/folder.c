#include "bus/disk/folder.h"

#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/log.h"

#define MANIFEST_MAGIC "TWMEMBER"

enum { NAME_DIGITS = 20, MANIFEST_READ_TRIES = 5 };

/* A segment is named for its first record, and a snapshot for its last. */
static const struct {
    const char *magic, *prefix, *suffix;
    uint64_t past_mark;
} kinds[] = {
    [FILE_SEGMENT] = {"TWJOURNL", "journal-", ".log", 1},
    [FILE_SNAPSHOT] = {"TWSNAPSH", "snapshot-", ".snap", 0},
};

ssize_t read_at(int fd, void *data, size_t size, uint64_t offset, const char *path)
{
    size_t done = 0;
    while (done < size) {
        ssize_t got = TEMP_FAILURE_RETRY(pread(fd, (char *)data + done, size - done, (off_t)(offset + done)));
        if (got < 0)
            return error_errno("cannot read %s", path);
        if (got == 0)
            break;
        done += (size_t)got;
    }
    return (ssize_t)done;
}

int write_at(int fd, const void *data, size_t size, uint64_t offset, const char *path)
{
    for (size_t done = 0; done < size;) {
        ssize_t wrote = TEMP_FAILURE_RETRY(pwrite(fd, (const char *)data + done, size - done, (off_t)(offset + done)));
        if (wrote < 0)
            return error_errno("cannot write %s", path);
        done += (size_t)wrote;
    }
    return 0;
}

int sync_data(int fd, const char *path)
{
    return fdatasync(fd) == 0 ? 0 : error_errno("cannot sync %s", path);
}

int check_format(const void *start, const char magic[8], const char *path, uint64_t sequence)
{
    uint32_t format;
    memcpy(&format, (const char *)start + 8, sizeof format);
    if (memcmp(start, magic, 8) != 0 || format == 0)
        return error_damage(path, 0, sequence, "the file does not start as one of its kind does");
    if (format > BUS_FORMAT)
        return error_set(-EPROTONOSUPPORT,
                         "%s: offset 8, sequence %" PRIu64 ": format version %u is newer than this program's %d", path,
                         sequence, format, BUS_FORMAT);
    return 0;
}

/* `head` is the start of a struct of `size` bytes. */
static uint32_t head_crc(const void *head, size_t size)
{
    return crc32c(0, (const char *)head + offsetof(file_head, cluster), size - offsetof(file_head, cluster));
}

static int read_head(int fd, void *head, size_t size, const char *magic, const char *path, uint64_t sequence)
{
    memset(head, 0, size);
    ssize_t got = read_at(fd, head, size, 0, path);
    TRY((int)got);
    if ((size_t)got >= offsetof(file_head, crc))
        TRY(check_format(head, magic, path, sequence));
    if ((size_t)got < size)
        return error_damage(path, got, sequence, "the file ends inside its head");
    if (((const file_head *)head)->crc != head_crc(head, size))
        return error_damage(path, 0, sequence, "the head's checksum is wrong");
    return 0;
}

int folder_load_manifest(folder *self)
{
    char path[PATH_MAX];
    TRY(path_format(path, "%s/" MANIFEST_NAME, self->path));
    int result = -EBADMSG;
    /* A read can overlap the running member's write. */
    for (int tries = 0; result == -EBADMSG && tries < MANIFEST_READ_TRIES; tries++)
        result = read_head(self->fd, &self->manifest, sizeof self->manifest, MANIFEST_MAGIC, path, 0);
    self->manifest.node[BUS_NAME_MAX - 1] = self->manifest.head.cluster[BUS_NAME_MAX - 1] = '\0';
    const manifest *found = &self->manifest;
    if (result == 0 &&
        !(mark_is_possible(&found->start) && mark_is_possible(&found->snapshot) && mark_is_possible(&found->synced)))
        return error_damage(path, 0, 0, "the file names no possible place in a log");
    return result;
}

int folder_save_manifest(folder *self, manifest next, bool sync)
{
    char path[PATH_MAX];
    TRY(path_format(path, "%s/" MANIFEST_NAME, self->path));
    next.head.crc = head_crc(&next, sizeof next);
    TRY(write_at(self->fd, &next, sizeof next, 0, path));
    if (sync)
        TRY(sync_data(self->fd, path));
    self->manifest = next;
    return 0;
}

static int open_manifest(folder *self, const char *path, int flags)
{
    struct stat status;
    char file[PATH_MAX];
    self->fd = -1;
    TRY(path_format(file, "%s/" MANIFEST_NAME, path));
    self->fd = open(file, flags | O_CLOEXEC, FILE_MODE);
    if (self->fd < 0 && (errno == ENOENT || errno == ENOTDIR))
        return error_set(-ENOENT, "%s holds no journal: it has no file called '" MANIFEST_NAME "'", path);
    /* The background threads must not depend on the working folder. */
    if (self->fd < 0 || fstat(self->fd, &status) != 0 || !realpath(path, self->path))
        return error_errno("cannot open %s", file);
    self->inode = status.st_ino;
    return 0;
}

int folder_open(folder *self, const char *path)
{
    TRY(open_manifest(self, path, O_RDONLY));
    return folder_load_manifest(self);
}

static int create_manifest(folder *self, const char *cluster, uint32_t partition, const char *node)
{
    uint64_t *segments;
    int count = folder_list(self, FILE_SEGMENT, &segments);
    TRY(count);
    free(segments);
    if (count > 0)
        return error_set(-EBADMSG, "%s has journal files, but its file '" MANIFEST_NAME "' is missing or empty",
                         self->path);
    manifest fresh = {.head = {.format = BUS_FORMAT, .partition = partition}};
    memcpy(fresh.head.magic, MANIFEST_MAGIC, sizeof fresh.head.magic);
    snprintf(fresh.head.cluster, sizeof fresh.head.cluster, "%s", cluster);
    snprintf(fresh.node, sizeof fresh.node, "%s", node);
    if (getentropy(&fresh.token, sizeof fresh.token) != 0)
        return error_errno("cannot draw a random number");
    TRY(folder_save_manifest(self, fresh, true));
    return sync_names(self->path);
}

int folder_claim(folder *self, const char *path, const char *cluster, uint32_t partition, const char *node)
{
    self->fd = -1;
    if (node)
        TRY(folder_create_private(path));
    TRY(open_manifest(self, path, O_RDWR | (node ? O_CREAT : 0)));
    struct flock lock = {.l_type = F_WRLCK};
    if (fcntl(self->fd, F_OFD_SETLK, &lock) != 0)
        return errno == EAGAIN || errno == EACCES ? error_set(-EBUSY, "%s is in use by a running member", path)
                                                  : error_errno("cannot lock %s", path);
    if (node && lseek(self->fd, 0, SEEK_END) == 0)
        return create_manifest(self, cluster, partition, node);
    TRY(folder_load_manifest(self));
    const manifest *found = &self->manifest;
    if (node && (strcmp(found->head.cluster, cluster) != 0 || found->head.partition != partition ||
                 strcmp(found->node, node) != 0))
        return error_set(-EINVAL,
                         "%s belongs to node %s of cluster %s, partition %u, not to node %s of %s, partition %u", path,
                         found->node, found->head.cluster, found->head.partition, node, cluster, partition);
    return 0;
}

void folder_close(folder *self)
{
    if (self->fd >= 0)
        close(self->fd);
    self->fd = -1;
}

bool folder_is_claimed_elsewhere(const folder *self)
{
    struct flock lock = {.l_type = F_RDLCK};
    return fcntl(self->fd, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

int sync_names(const char *path)
{
    int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    int result = fd >= 0 && fsync(fd) == 0 ? 0 : error_errno("cannot sync %s", path);
    if (fd >= 0)
        close(fd);
    return result;
}

/* `patterns` ends with NULL. */
static void for_each_file(const folder *self, const char *const *patterns,
                          void (*visit)(const folder *self, int listing, const char *name))
{
    DIR *listing = opendir(self->path);
    if (!listing)
        return;
    for (const struct dirent *entry; (entry = readdir(listing));)
        for (const char *const *pattern = patterns; *pattern; pattern++)
            if (fnmatch(*pattern, entry->d_name, 0) == 0)
                visit(self, dirfd(listing), entry->d_name);
    closedir(listing);
}

static void remove_file(const folder *self, int listing, const char *name)
{
    (void)self;
    unlinkat(listing, name, 0);
}

void folder_remove_drafts(const folder *self)
{
    static const char *const patterns[] = {"snapshot" DRAFT_SUFFIX, "received" DRAFT_SUFFIX, TAIL_NAME DRAFT_SUFFIX,
                                           TAIL_NAME ".*.tmp",      "journal-*.log.*.tmp",   NULL};
    for_each_file(self, patterns, remove_file);
}

static void make_private(const folder *self, int listing, const char *name)
{
    struct stat file;
    if (fstatat(listing, name, &file, 0) == 0 && file.st_mode & (S_IRWXG | S_IRWXO) &&
        fchmodat(listing, name, file.st_mode & S_IRWXU, 0) != 0)
        log_line("warning: other users can reach %s/%s, and that cannot be changed: %s", self->path, name,
                 strerror(errno));
}

void folder_make_private(const folder *self)
{
    static const char *const patterns[] = {
        ".", MANIFEST_NAME, "membership", TAIL_NAME, "journal-*.log", "snapshot-*.snap", "bookmark", NULL};
    for_each_file(self, patterns, make_private);
}

int folder_file_path(const folder *self, file_kind kind, uint64_t sequence, char out[PATH_MAX])
{
    return path_format(out, "%s/%s%0*" PRIu64 "%s", self->path, kinds[kind].prefix, NAME_DIGITS,
                       sequence + kinds[kind].past_mark, kinds[kind].suffix);
}

marked_head folder_make_head(const folder *self, file_kind kind, const log_mark *mark)
{
    marked_head made = {self->manifest.head, *mark};
    memcpy(made.head.magic, kinds[kind].magic, sizeof made.head.magic);
    made.head.crc = head_crc(&made, sizeof made);
    return made;
}

int folder_check_head(const folder *self, file_kind kind, uint64_t sequence, int fd, const char *path, log_mark *mark)
{
    marked_head found;
    uint64_t named = sequence + kinds[kind].past_mark;
    TRY(read_head(fd, &found, sizeof found, kinds[kind].magic, path, named));
    const file_head *own = &self->manifest.head;
    if (memcmp(found.head.cluster, own->cluster, BUS_NAME_MAX) != 0 || found.head.partition != own->partition ||
        (own->history && found.head.history != own->history))
        return error_damage(path, 0, named, "the file belongs to another cluster, partition or history");
    if (found.mark.sequence != sequence)
        return error_damage(path, 0, named, "the file's name does not match its head");
    if (!mark_is_possible(&found.mark))
        return error_damage(path, 0, named, "the file names no possible place in a log");
    *mark = found.mark;
    return 0;
}

static bool parse_name(file_kind kind, const char *name, uint64_t *sequence)
{
    size_t prefix = strlen(kinds[kind].prefix);
    if (strncmp(name, kinds[kind].prefix, prefix) != 0 || strspn(name + prefix, "0123456789") != NAME_DIGITS ||
        strcmp(name + prefix + NAME_DIGITS, kinds[kind].suffix) != 0)
        return false;
    uint64_t named = strtoull(name + prefix, NULL, 10);
    *sequence = named - kinds[kind].past_mark;
    return named > 0;
}

int folder_list(const folder *self, file_kind kind, uint64_t **sequences)
{
    struct dirent **entries;
    *sequences = NULL;
    int total = scandir(self->path, &entries, NULL, alphasort), count = 0;
    if (total < 0)
        return error_errno("cannot list %s", self->path);
    *sequences = calloc((size_t)total + 1, sizeof **sequences);
    for (int at = 0; at < total; at++) {
        if (*sequences)
            count += parse_name(kind, entries[at]->d_name, &(*sequences)[count]);
        free(entries[at]);
    }
    free(entries);
    return *sequences ? count : error_set(-ENOMEM, "not enough memory to list %s", self->path);
}
