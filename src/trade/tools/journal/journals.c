#include "trade/tools/journal/journals.h"

#include <dirent.h>
#include <stdlib.h>

#include "base/array.h"
#include "base/error.h"
#include "base/file.h"
#include "base/log.h"

int journals_add(journal_list *self, const char *folder)
{
    TRY(array_reserve(&self->places, &self->capacity, self->count + 1, sizeof *self->places));
    self->places[self->count].summary = (bus_read_summary){.partition = 0};
    return path_format(self->places[self->count++].folder, "%s", folder);
}

static int is_visible(const struct dirent *entry)
{
    return entry->d_name[0] != '.' && entry->d_type != DT_REG;
}

int journals_find(journal_list *self, const char *dir)
{
    char path[PATH_MAX];
    struct dirent **names = NULL;
    TRY(path_format(path, "%s/cores", dir));
    int count = scandir(path, &names, is_visible, alphasort), result = 0;
    for (int i = 0; i < count; i++) {
        if (result == 0 && (result = path_format(path, "%s/cores/%s", dir, names[i]->d_name)) == 0)
            result = journals_add(self, path);
        free(names[i]);
    }
    free(names);
    return count > 0 ? result : journals_add(self, dir);
}

static int by_partition_then_longest(const void *a, const void *b)
{
    const bus_read_summary *left = &((const journal_place *)a)->summary, *right = &((const journal_place *)b)->summary;
    uint64_t left_end = MAX(left->last, left->snapshot), right_end = MAX(right->last, right->snapshot);
    if (left->partition != right->partition)
        return left->partition < right->partition ? -1 : 1;
    /* After a recovery, a replica from before it can be longer, with records that the partition gave up. */
    if (left->epoch != right->epoch)
        return left->epoch > right->epoch ? -1 : 1;
    return (left_end < right_end) - (left_end > right_end);
}

int journals_keep_longest(journal_list *self)
{
    if (self->count < 2)
        return 0;
    size_t found = 0, kept = 0;
    for (size_t i = 0; i < self->count; i++) {
        /* A replica that has never caught up has no journal yet. */
        int result = bus_read(self->places[i].folder, BUS_READ_STATE, &(bus_app){0}, &self->places[i].summary);
        if (result < 0 && (result != -ENOENT || (found == 0 && i + 1 == self->count)))
            return result;
        if (result == 0)
            self->places[found++] = self->places[i];
    }
    qsort(self->places, found, sizeof *self->places, by_partition_then_longest);
    for (size_t i = 0; i < found; i++)
        if (kept == 0 || self->places[i].summary.partition != self->places[kept - 1].summary.partition)
            self->places[kept++] = self->places[i];
    self->count = kept;
    return 0;
}

void journals_free(journal_list *self)
{
    free(self->places);
    *self = (journal_list){0};
}

typedef struct {
    partition_state *state;
    journal_watcher *watch;
    void *context;
} replaying;

static void apply(void *context, const bus_record *record)
{
    replaying *self = context;
    partition_apply(self->state, record);
    if (self->watch)
        self->watch(self->context, self->state, record);
}

static int load(void *context, bus_stream *in)
{
    return partition_load(((replaying *)context)->state, in);
}

int journal_replay(journal_place *place, bus_read_mode mode, partition_state *state, journal_watcher *watch,
                   void *context)
{
    replaying self = {state, watch, context};
    TRY(bus_read(place->folder, mode, &(bus_app){.context = &self, .apply = apply, .load = load}, &place->summary));
    if (place->summary.tail_lost)
        log_line(
            "%s: the core did not close this journal and its live part is gone, so the last records may be missing",
            place->folder);
    int fault = partition_fault(state);
    return fault < 0 ? error_wrap(fault, "%s", place->folder) : 0;
}

int journal_gather_sheets(journal_place *place, sheet_list *sheets)
{
    partition_state *state;
    TRY(partition_create(NULL, &state));
    int result = journal_replay(place, BUS_READ_STATE, state, NULL, NULL);
    if (result == 0)
        result = sheets_gather(sheets, partition_core(state));
    partition_destroy(state);
    return result;
}
