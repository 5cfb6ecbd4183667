#include "bus/disk/bookmark.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/error.h"

int bookmark_path(const folder *owner, char out[PATH_MAX])
{
    return path_format(out, "%s/bookmark", owner->path);
}

log_mark bookmark_read(const folder *owner)
{
    char path[PATH_MAX];
    marked_head head;
    log_mark mark;
    int fd = bookmark_path(owner, path) == 0 ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (fd < 0)
        return (log_mark){0};
    bool is_good = read_at(fd, &head, sizeof head, 0, path) == sizeof head &&
                   folder_check_head(owner, FILE_SNAPSHOT, head.mark.sequence, fd, path, &mark) == 0;
    close(fd);
    return is_good ? mark : (log_mark){0};
}

int bookmark_move(const folder *owner)
{
    char snapshot[PATH_MAX], path[PATH_MAX], draft[PATH_MAX];
    TRY(folder_file_path(owner, FILE_SNAPSHOT, owner->manifest.snapshot.sequence, snapshot));
    TRY(bookmark_path(owner, path));
    TRY(path_format(draft, "%s" DRAFT_SUFFIX, path));
    unlink(draft);
    if (link(snapshot, draft) != 0)
        return errno == ENOENT ? 0 : error_errno("cannot create the link %s", draft);
    return rename(draft, path) == 0 ? sync_names(owner->path) : error_errno("cannot create %s", path);
}

int bookmark_remove(const folder *owner)
{
    char path[PATH_MAX];
    TRY(bookmark_path(owner, path));
    return unlink(path) == 0 || errno == ENOENT ? 0 : error_errno("cannot remove %s", path);
}
