#include "bus/disk/snapshot.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/error.h"
#include "base/log.h"
#include "bus/log/stream.h"

typedef struct {
    int fd;
    const char *path;
    uint64_t offset;
    const atomic_bool *stop;
    bus_stream stream;
} snapshot_file;

static int read_bytes(void *context, void *data, size_t size)
{
    snapshot_file *file = context;
    ssize_t got = read_at(file->fd, data, size, file->offset, file->path);
    TRY((int)got);
    file->offset += (size_t)got;
    return (size_t)got == size ? 0 : error_set(-EBADMSG, "the file ends too early");
}

static int write_bytes(void *context, void *data, size_t size)
{
    snapshot_file *file = context;
    if (atomic_load(file->stop))
        return error_set(-ECANCELED, "the member is closing");
    file->offset += size;
    return write_at(file->fd, data, size, file->offset - size, file->path);
}

static int load_open_file(const folder *source, snapshot_file *file, const log_mark *mark, machine *into)
{
    log_mark found;
    TRY(folder_check_head(source, FILE_SNAPSHOT, mark->sequence, file->fd, file->path, &found));
    if (!mark_equal(&found, mark))
        return error_damage(file->path, 0, mark->sequence, "the snapshot was taken from another log");
    file->offset = sizeof(marked_head);
    stream_start(&file->stream, read_bytes, file);
    int result = machine_load(into, mark, &file->stream);
    if (result < 0)
        return error_wrap(result, "%s: before offset %llu, sequence %llu", file->path, (unsigned long long)file->offset,
                          (unsigned long long)mark->sequence);
    if (lseek(file->fd, 0, SEEK_END) != (off_t)file->offset)
        return error_damage(file->path, file->offset, mark->sequence, "bytes follow the snapshot's end");
    return 0;
}

int snapshot_load(const folder *source, const char *path, const log_mark *mark, machine *into)
{
    char usual[PATH_MAX];
    TRY(folder_file_path(source, FILE_SNAPSHOT, mark->sequence, usual));
    snapshot_file file = {.path = path ? path : usual};
    file.fd = open(file.path, O_RDONLY | O_CLOEXEC);
    if (file.fd < 0)
        return errno == ENOENT ? error_damage(file.path, 0, mark->sequence, "the file is missing")
                               : error_errno("cannot open %s", file.path);
    int result = load_open_file(source, &file, mark, into);
    close(file.fd);
    return result;
}

int snapshot_load_newest(const folder *source, machine *into)
{
    const manifest *files = &source->manifest;
    if (!files->snapshot.sequence)
        return 0;
    if (!into->app.load && files->start.sequence)
        return error_set(-ENOTSUP, "%s starts with a snapshot, which this program cannot load", source->path);
    if (!into->app.load)
        return 0;
    int result = snapshot_load(source, NULL, &files->snapshot, into);
    if (result == 0 || files->start.sequence || !into->app.reset)
        return result;
    log_line("%s; replaying the whole journal instead", error_text());
    machine_reset(into);
    return 0;
}

static int catch_up(const folder *source, machine *twin, const atomic_bool *stop)
{
    TRY(snapshot_load_newest(source, twin));
    cursor records;
    int result = cursor_open(&records, source, &twin->applied);
    while (result >= 0 && twin->applied.sequence < source->manifest.synced.sequence) {
        const bus_record *record;
        result = cursor_next(&records, &record);
        if (result == 0 || atomic_load_explicit(stop, memory_order_relaxed))
            result = error_set(-ECANCELED, "the member is closing, or its archive was replaced");
        if (result > 0)
            machine_apply(twin, record);
    }
    cursor_close(&records);
    return MIN(result, 0);
}

static int write_file(const folder *source, const machine *twin, const char *path, const atomic_bool *stop)
{
    snapshot_file file = {
        .fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, FILE_MODE), .path = path, .stop = stop};
    if (file.fd < 0)
        return error_errno("cannot create %s", path);
    marked_head head = folder_make_head(source, FILE_SNAPSHOT, &twin->applied);
    stream_start(&file.stream, write_bytes, &file);
    int result = write_bytes(&file, &head, sizeof head);
    if (result == 0)
        result = machine_save(twin, &file.stream);
    if (result == 0)
        result = sync_data(file.fd, path);
    close(file.fd);
    return result;
}

int snapshot_take(const folder *source, const bus_app *app, const char *path, const atomic_bool *stop)
{
    bus_app twin_app = {0};
    TRY(app->open_twin(app->context, &twin_app));
    machine twin;
    int result = machine_open(&twin, &twin_app);
    if (result == 0)
        result = catch_up(source, &twin, stop);
    if (result == 0)
        result = write_file(source, &twin, path, stop);
    machine_close(&twin);
    if (app->close_twin)
        app->close_twin(&twin_app);
    if (result < 0)
        unlink(path);
    return result;
}
