#include "bus/disk/storage.h"

#include <sodium.h>
#include <unistd.h>

#include "base/error.h"
#include "base/log.h"
#include "bus/disk/origin.h"
#include "bus/disk/snapshot.h"

enum { SALVAGE_SEGMENT_BYTES = 256 << 20 };

uint64_t storage_draw_id(void)
{
    uint64_t id = 0;
    while (id == 0)
        randombytes_buf(&id, sizeof id);
    return id;
}

/* Reads to the archive's end, applying the records if there is a `state`. Gives 1 if it dropped a torn one. */
static int resume_archive(storage *self, const log_mark *from, machine *state)
{
    cursor records;
    const bus_record *record;
    int result = cursor_open(&records, &self->archive.folder, from);
    while (result >= 0 && (result = cursor_next(&records, &record)) > 0)
        if (state)
            machine_apply(state, record);
    if (result == 0)
        result = archive_resume(&self->archive, &records);
    if (result == 0 && records.torn_bytes) {
        log_line("%s: dropped %llu bytes of an unfinished record after sequence %llu", records.path,
                 (unsigned long long)records.torn_bytes, (unsigned long long)records.mark.sequence);
        result = 1;
    }
    cursor_close(&records);
    return result;
}

static void note_copy(const storage *self)
{
    log_line(
        "%s is a copy, or has gone back in time, so it may lack records after sequence %llu. It will catch up from "
        "a member that is in sync. If there is none, run 'tickwire recover'",
        self->archive.folder.path, (unsigned long long)self->archive.end.sequence);
}

/*
 * Leaves no header if there is no live journal, or only one from before a snapshot replaced the archive. Gives 1 if
 * there was one that older files, put back under it, no longer lead up to.
 */
static int find_live(storage *self)
{
    char manifest_path[PATH_MAX];
    TRY(path_format(manifest_path, "%s/" MANIFEST_NAME, self->archive.folder.path));
    TRY(live_path(&self->archive.folder, self->live_path));
    TRY(ring_file_map(self->live_path, true, &self->live));
    if (!self->live.header)
        return 0;
    log_mark end = self->archive.end;
    bool went_back = origin_is_past(&self->live, &end);
    /* A restored folder can be given the inode of one that was killed and removed. */
    bool is_anothers = !origin_is(&self->live, manifest_path);
    if (went_back || is_anothers || self->live.header->end < end.position) {
        ring_file_unmap(&self->live);
        return went_back || is_anothers;
    }
    return ring_file_scan(&self->live, self->live_path, &end);
}

/* Rule 1: only the member's own tail file shows that nothing was lost, and so lets it keep its incarnation. */
static int create_live(storage *self, const bus_config *config, bool torn, bool went_back)
{
    char path[PATH_MAX];
    journal tail;
    TRY(tail_path(&self->archive.folder, path));
    TRY(ring_file_map(path, false, &tail));
    log_mark from = self->archive.end, to = from;
    if (tail.header && (tail.header->end < from.position || (torn && tail.header->commit > from.position)))
        ring_file_unmap(&tail);
    if (tail.header && origin_is_past(&tail, &from)) {
        ring_file_unmap(&tail);
        went_back = true;
    }
    went_back |= tail.header && !origin_is(&tail, path);
    int result = tail.header ? ring_file_scan(&tail, path, &to) : 0;
    uint64_t history = tail.header ? tail.header->history : self->archive.folder.manifest.head.history;
    uint64_t incarnation = tail.header && !went_back ? tail.header->incarnation : storage_draw_id();
    if (went_back)
        note_copy(self);
    else if (!tail.header && from.sequence)
        log_line("%s: the live journal is lost, so records after sequence %llu may be missing here", config->folder,
                 (unsigned long long)from.sequence);
    if (result == 0)
        result = live_create(&self->archive.folder, config->journal_bytes, &tail, &from, &to, history, incarnation,
                             &self->live);
    ring_file_unmap(&tail);
    return result;
}

/* The tail file of a clean stop lacks every later record, so it must go before the first is written. */
static int remove_tail(const storage *self)
{
    char path[PATH_MAX];
    TRY(tail_path(&self->archive.folder, path));
    if (unlink(path) != 0)
        return errno == ENOENT ? 0 : error_errno("cannot remove %s", path);
    return sync_names(self->archive.folder.path);
}

int storage_claim(storage *self, const bus_config *config)
{
    *self = (storage){.archive = {.segment_bytes = config->segment_bytes,
                                  .retain_bytes = config->retain_bytes,
                                  .has_follower = config->has_follower,
                                  .fd = -1},
                      .mirror.fd = -1};
    return folder_claim(&self->archive.folder, config->folder, config->cluster, config->partition, config->node);
}

int storage_open(storage *self, const bus_config *config, machine *state)
{
    const folder *files = &self->archive.folder;
    folder_make_private(files);
    TRY(snapshot_load_newest(files, state));
    int torn = resume_archive(self, &state->applied, state);
    TRY(torn);
    int went_back = find_live(self);
    TRY(went_back);
    bool created = !self->live.header;
    if (created)
        TRY(create_live(self, config, torn, went_back));
    int result = config->durability == BUS_DURABILITY_DISK
                     ? tail_mirror_open(&self->mirror, files, &self->live, &self->archive.end)
                     : remove_tail(self);
    if (result < 0 && created && tail_park(files, &self->live, &self->archive.end) == 0)
        unlink(self->live_path);
    return result;
}

int storage_put_away(storage *self)
{
    TRY(archive_append(&self->archive, &self->live));
    TRY(folder_save_manifest(&self->archive.folder, self->archive.folder.manifest, true));
    TRY(tail_park(&self->archive.folder, &self->live, &self->archive.end));
    return unlink(self->live_path) == 0 || errno == ENOENT ? 0 : error_errno("cannot remove %s", self->live_path);
}

void storage_release(storage *self)
{
    if (self->mirror.fd >= 0)
        close(self->mirror.fd);
    ring_file_unmap(&self->live);
    archive_close(&self->archive);
    folder_close(&self->archive.folder);
}

static int salvage(storage *self, const char *path)
{
    folder *files = &self->archive.folder;
    int result = folder_claim(files, path, NULL, 0, NULL);
    if (result < 0)
        return result == -ENOENT || (result == -EBADMSG && lseek(files->fd, 0, SEEK_END) == 0) ? 0 : result;
    TRY(live_path(files, self->live_path));
    if (access(self->live_path, F_OK) != 0)
        return 0;
    log_mark synced = files->manifest.synced;
    TRY(resume_archive(self, &synced, NULL));
    TRY(find_live(self));
    if (self->live.header)
        return storage_put_away(self);
    unlink(self->live_path);
    return 0;
}

int bus_salvage(const char *path)
{
    storage self = {.archive = {.segment_bytes = SALVAGE_SEGMENT_BYTES, .fd = -1}, .mirror.fd = -1};
    int result = salvage(&self, path);
    storage_release(&self);
    return result;
}
