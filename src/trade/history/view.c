#include "trade/history/view.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "trade/history/scribe.h"

#define LOOK_AGAIN_NS (20 * NS_PER_MS)

static int begin_reading(history_view *self)
{
    TRY(sql_script(&self->db, "BEGIN"));
    return store_get_place(&self->db, &self->place);
}

static int open_as_it_is(history_view *self)
{
    self->place = (store_place){0};
    TRY(store_open_to_read(self->folder, &self->db));
    return begin_reading(self);
}

int history_view_survey(history_view *self, const char *folder)
{
    *self = (history_view){.extent.end = 0};
    bus_follower *log;
    TRY(path_format(self->folder, "%s", folder));
    TRY(bus_follower_open(folder, &(bus_app){0}, &log));
    int result = bus_follower_look(log, &self->extent);
    bus_follower_close(log);
    if (result == 0)
        open_as_it_is(self);
    history_view_close(self);
    return result;
}

static bool is_of_this_log(const history_view *self)
{
    return !self->place.log || !self->extent.history || self->place.log == self->extent.history;
}

static bool is_current(const history_view *self)
{
    uint64_t position = self->place.mark.position;
    return is_of_this_log(self) &&
           (position == self->extent.end || (self->extent.is_running && position > self->extent.end));
}

static int catch_up(history_view *self, bool in_place)
{
    TRY(in_place ? store_open_to_write(self->folder, &self->db) : store_open_temporary(self->folder, &self->db));
    scribe *writer;
    int result = scribe_open(self->folder, &self->db, in_place, &writer);
    /* A ring that has come round again can end one step early, and the archive has the rest. */
    for (int idle = 0; result >= 0 && idle < 2 && !scribe_has_reached(writer, self->extent.end);)
        idle = (result = scribe_step(writer)) == 0 ? idle + 1 : 0;
    scribe_close(writer);
    TRY(result);
    return begin_reading(self);
}

/* Files that another user made there would lock the core out of its own history. */
static bool is_ours(const char *folder)
{
    struct stat status;
    return stat(folder, &status) == 0 && status.st_uid == geteuid() && status.st_mode & S_IWUSR &&
           access(folder, W_OK) == 0;
}

int history_view_open(history_view *self, int64_t wait_ns)
{
    for (int64_t deadline_ns = clock_now_ns() + wait_ns;;) {
        int found = open_as_it_is(self);
        if (found == -EPROTONOSUPPORT || (found == 0 && is_current(self)))
            return found;
        int lock = store_lock(self->folder);
        if (lock == -EBUSY && clock_now_ns() >= deadline_ns)
            return found == 0 && is_of_this_log(self)
                       ? 0
                       : error_set(-EAGAIN, "the history in %s is being built: try again", self->folder);
        history_view_close(self);
        if (lock == -EBUSY) {
            struct timespec pause = clock_timespec(LOOK_AGAIN_NS);
            nanosleep(&pause, NULL);
            continue;
        }
        int result = catch_up(self, lock >= 0 && is_ours(self->folder));
        if (lock >= 0)
            close(lock);
        return result;
    }
}

void history_view_close(history_view *self)
{
    sql_close(&self->db);
}
