#include "bus/disk/archiver.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/log.h"
#include "base/thread.h"
#include "bus/disk/snapshot.h"

enum { REQUEST_HURRY = 1 << JOB_SLOTS, REQUEST_SNAPSHOT_DONE = REQUEST_HURRY << 1, SNAPSHOT_NICENESS = 10 };

#define SNAPSHOT_RETRY_NS (10 * NS_PER_S)

/* Logs the start and the end of a spell of failures, not each one. */
static void note_outcome(bool *failing, int result, const char *what)
{
    if (result < 0 && !*failing)
        log_line("%s fails: %s", what, error_text());
    else if (result >= 0 && *failing)
        log_line("%s works again", what);
    *failing = result < 0;
}

static void close_piece(archiver *self, unsigned slot)
{
    if (self->piece_fds[slot] >= 0)
        close(self->piece_fds[slot]);
    self->piece_fds[slot] = -1;
}

/* The file stays open between pieces, so that a newer snapshot may replace it meanwhile. */
static int read_piece(archiver *self, unsigned slot, disk_job *job)
{
    const folder *files = &self->storage->archive.folder;
    char path[PATH_MAX];
    if (job->offset == 0) {
        close_piece(self, slot);
        self->piece_marks[slot] = files->manifest.snapshot;
    }
    job->mark = self->piece_marks[slot];
    TRY(folder_file_path(files, FILE_SNAPSHOT, job->mark.sequence, path));
    if (self->piece_fds[slot] < 0 && (self->piece_fds[slot] = open(path, O_RDONLY | O_CLOEXEC)) < 0)
        return error_errno("cannot open %s", path);
    ssize_t got = read_at(self->piece_fds[slot], job->data, job->size, job->offset, path);
    TRY((int)got);
    job->size = (size_t)got;
    job->total = (uint64_t)lseek(self->piece_fds[slot], 0, SEEK_END);
    if (job->offset + job->size >= job->total)
        close_piece(self, slot);
    return 0;
}

static int install_snapshot(archiver *self, const char *path, const log_mark *mark)
{
    storage *stored = self->storage;
    TRY(sync_data(self->piece_fds[JOB_SLOT_INSTALL], path));
    close_piece(self, JOB_SLOT_INSTALL);
    TRY(archive_set_history(&stored->archive, stored->live.header->history));
    machine checker;
    TRY(machine_open(&checker, &(bus_app){0}));
    int result = snapshot_load(&stored->archive.folder, path, mark, &checker);
    machine_close(&checker);
    TRY(result);
    /* The snapshot makes the old tail useless. A crash after that must not find the old incarnation on disk. */
    if (stored->mirror.fd >= 0)
        TRY(tail_mirror_sync(&stored->mirror, &stored->live, 0, 0));
    TRY(archive_adopt_snapshot(&stored->archive, path, mark));
    self->installed = stored->archive.folder;
    return 0;
}

static int write_piece(archiver *self, const disk_job *job)
{
    char path[PATH_MAX];
    TRY(path_format(path, "%s/received" DRAFT_SUFFIX, self->storage->archive.folder.path));
    if (job->offset == 0) {
        close_piece(self, JOB_SLOT_INSTALL);
        self->piece_fds[JOB_SLOT_INSTALL] = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, FILE_MODE);
        if (self->piece_fds[JOB_SLOT_INSTALL] < 0)
            return error_errno("cannot create %s", path);
    }
    TRY(write_at(self->piece_fds[JOB_SLOT_INSTALL], job->data, job->size, job->offset, path));
    return job->offset + job->size < job->total ? 0 : install_snapshot(self, path, &job->mark);
}

static void do_job(archiver *self, unsigned slot)
{
    disk_job *job = &self->jobs[slot];
    storage *stored = self->storage;
    if (job->kind == JOB_READ_LOG)
        job->result = archive_read(&stored->archive, &job->mark, job->data, &job->size);
    else if (job->kind == JOB_READ_PIECE)
        job->result = read_piece(self, slot, job);
    else if (job->kind == JOB_WRITE_PIECE)
        job->result = write_piece(self, job);
    else
        job->result = tail_mirror_sync(&stored->mirror, &stored->live, job->offset, job->total);

    if (job->kind == JOB_SYNC)
        note_outcome(&self->sync_failing, job->result, "syncing the journal");
    else if (job->kind == JOB_WRITE_PIECE)
        note_outcome(&self->piece_failing, job->result, "storing a snapshot");
    else if (job->result < 0 && !(job->kind == JOB_READ_LOG && job->result == -ENOENT))
        log_line("cannot bring member %s up to date: %s", self->members->names[slot], error_text());
}

static void *snapshot_thread(void *argument)
{
    archiver *self = argument;
    snapshot_run *run = &self->snapshot;
    setpriority(PRIO_PROCESS, (id_t)thread_id(), SNAPSHOT_NICENESS);
    run->result = snapshot_take(&run->source, &self->app, run->path, &self->stop);
    snprintf(run->error, sizeof run->error, "%s", error_text());
    mailbox_post(&self->requests, REQUEST_SNAPSHOT_DONE);
    return NULL;
}

static void note_snapshot(archiver *self, int result)
{
    note_outcome(&self->snapshot_failing, result, "taking a snapshot");
    self->snapshot_retry_ns = result < 0 ? clock_now_ns() + SNAPSHOT_RETRY_NS : 0;
}

static void finish_snapshot(archiver *self)
{
    snapshot_run *run = &self->snapshot;
    archive *files = &self->storage->archive;
    pthread_join(run->thread, NULL);
    run->running = false;
    bool overtaken = files->folder.manifest.snapshot.sequence != run->source.manifest.snapshot.sequence;
    if (run->result == 0)
        note_snapshot(self, archive_adopt_snapshot(files, run->path, &run->source.manifest.synced));
    else if (run->result != -ECANCELED && !overtaken)
        note_snapshot(self, error_set(run->result, "%s", run->error));
}

static void consider_snapshot(archiver *self)
{
    snapshot_run *run = &self->snapshot;
    const folder *files = &self->storage->archive.folder;
    if (!self->app.open_twin || run->running || self->archive_failing || clock_now_ns() < self->snapshot_retry_ns ||
        files->manifest.synced.sequence < files->manifest.snapshot.sequence + self->snapshot_records)
        return;
    run->source = *files;
    int result = path_format(run->path, "%s/snapshot" DRAFT_SUFFIX, files->path);
    if (result == 0)
        result = worker_start(&run->thread, "bus-snapshot", &self->cores, snapshot_thread, self);
    run->running = result == 0;
    if (result < 0)
        note_snapshot(self, result);
}

static void archive_round(archiver *self)
{
    archive *files = &self->storage->archive;
    uint64_t before = files->end.position;
    int result = archive_append(files, &self->storage->live);
    note_outcome(&self->archive_failing, result < 0 ? result : archive_follow_bookmark(files), "archiving");
    /* Another primary may have had the records, and then no later piece will clear this. */
    if (files->end.position > before)
        self->piece_failing = false;
}

static bool disk_is_low(const archiver *self)
{
    struct statvfs space;
    return fstatvfs(self->storage->archive.folder.fd, &space) == 0 && space.f_blocks > 0 &&
           space.f_bavail * space.f_frsize < self->reserve_bytes;
}

/* Updates the positions and alarms that the member reads. Returns the news bits to post to it. */
static unsigned publish(archiver *self, bool disk_low)
{
    const archive *files = &self->storage->archive;
    /* Storing the same value again would still take the cache line from the order thread, which reads it. */
    if (atomic_load_explicit(&self->archived, memory_order_relaxed) != files->end.position)
        atomic_store_explicit(&self->archived, files->end.position, memory_order_release);
    self->archived_sequence = files->end.sequence;
    self->snapshot_sequence = files->folder.manifest.snapshot.sequence;
    unsigned alarms =
        (disk_low ? BUS_ALARM_DISK_LOW : 0u) | (self->snapshot_failing ? BUS_ALARM_SNAPSHOT : 0u) |
        (self->archive_failing || self->sync_failing || self->piece_failing ? BUS_ALARM_DISK_FAILING : 0u);
    unsigned before = atomic_exchange(&self->alarms, alarms);
    if ((alarms ^ before) & BUS_ALARM_DISK_LOW)
        log_line("%s: %s %llu MiB of disk are free", files->folder.path, disk_low ? "less than" : "again more than",
                 (unsigned long long)self->reserve_bytes >> 20);
    return alarms != before ? ARCHIVER_NEWS_ALARMS : 0;
}

static void *archiver_thread(void *argument)
{
    archiver *self = argument;
    bool disk_low = self->alarms & BUS_ALARM_DISK_LOW;
    for (int64_t due_ns = clock_now_ns() + self->interval_ns; !atomic_load(&self->stop);) {
        int64_t wait_ns = due_ns - clock_now_ns();
        unsigned requests = mailbox_wait(&self->requests, MAX(wait_ns, 0)), done = requests & (REQUEST_HURRY - 1);
        for (unsigned slot = 0; slot < JOB_SLOTS; slot++)
            if (done >> slot & 1)
                do_job(self, slot);
        if (done)
            mailbox_post(self->member, done | publish(self, disk_low));
        if (requests & REQUEST_SNAPSHOT_DONE)
            finish_snapshot(self);
        if (requests & REQUEST_HURRY || clock_now_ns() >= due_ns) {
            archive_round(self);
            disk_low = disk_is_low(self);
            consider_snapshot(self);
            due_ns = clock_now_ns() + self->interval_ns;
        }
        if (publish(self, disk_low))
            mailbox_post(self->member, ARCHIVER_NEWS_ALARMS);
    }
    if (self->snapshot.running)
        finish_snapshot(self);
    return NULL;
}

int archiver_start(archiver *self)
{
    for (unsigned slot = 0; slot < JOB_SLOTS; slot++)
        self->piece_fds[slot] = -1;
    if (publish(self, disk_is_low(self)))
        mailbox_post(self->member, ARCHIVER_NEWS_ALARMS);
    TRY(mailbox_open(&self->requests));
    int result = worker_start(&self->thread, "bus-archiver", &self->cores, archiver_thread, self);
    self->running = result == 0;
    if (result < 0)
        mailbox_close(&self->requests);
    return result;
}

void archiver_stop(archiver *self)
{
    if (!self->running)
        return;
    atomic_store(&self->stop, true);
    archiver_hurry(self);
    pthread_join(self->thread, NULL);
    self->running = false;
    mailbox_close(&self->requests);
    for (unsigned slot = 0; slot < JOB_SLOTS; slot++)
        close_piece(self, slot);
}

void archiver_post_job(archiver *self, unsigned slot)
{
    mailbox_post(&self->requests, 1u << slot);
}

void archiver_hurry(archiver *self)
{
    mailbox_post(&self->requests, REQUEST_HURRY);
}
