#include "trade/tools/journal/histories.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/log.h"
#include "base/text/json.h"
#include "trade/tools/journal/journals.h"

/* After a recovery, a replica from before it can be longer. Running replicas differ only by moments. */
static bool is_better(const history_view *one, const history_view *other)
{
    if (one->extent.epoch != other->extent.epoch)
        return one->extent.epoch > other->extent.epoch;
    bool are_level = one->extent.end == other->extent.end || (one->extent.is_running && other->extent.is_running);
    if (are_level && one->place.missing_until != other->place.missing_until)
        return one->place.missing_until < other->place.missing_until;
    if (one->extent.end != other->extent.end)
        return one->extent.end > other->extent.end;
    return one->place.mark.position > other->place.mark.position;
}

static int by_partition(const void *a, const void *b)
{
    uint32_t left = ((const history_view *)a)->extent.partition, right = ((const history_view *)b)->extent.partition;
    return (left > right) - (left < right);
}

static int choose_replicas(history_list *self, const journal_list *journals)
{
    if (!(self->views = calloc(MAX(journals->count, 1), sizeof *self->views)))
        return error_set(-ENOMEM, "not enough memory for the histories");
    for (size_t i = 0; i < journals->count; i++) {
        history_view *found = &self->views[self->count], *rival = self->views;
        /* A replica that has never caught up has no journal yet. */
        int result = history_view_survey(found, journals->places[i].folder);
        if (result == -ENOENT && (self->count > 0 || i + 1 < journals->count))
            continue;
        TRY(result);
        while (rival->extent.partition != found->extent.partition)
            rival++;
        if (rival == found)
            self->count++;
        else if (is_better(found, rival))
            *rival = *found;
    }
    qsort(self->views, self->count, sizeof *self->views, by_partition);
    return 0;
}

/* `result` is that of listing the journals, which it frees. */
static int open_listed(history_list *self, journal_list *journals, int result, int64_t wait_ns)
{
    if (result == 0)
        result = choose_replicas(self, journals);
    journals_free(journals);
    for (size_t i = 0; i < self->count && result == 0; i++)
        result = history_view_open(&self->views[i], wait_ns);
    return result;
}

int histories_open(history_list *self, const char *dir, int64_t wait_ns)
{
    journal_list journals = {0};
    return open_listed(self, &journals, journals_find(&journals, dir), wait_ns);
}

static int list_cores(journal_list *journals, const cluster *layout)
{
    FOR_EACH_OF (core_section, member, layout) {
        char folder[PATH_MAX];
        TRY(cluster_core_folder(layout, member, folder));
        TRY(journals_add(journals, folder));
    }
    return 0;
}

int histories_open_cluster(history_list *self, const cluster *layout, int64_t wait_ns)
{
    journal_list journals = {0};
    TRY(open_listed(self, &journals, list_cores(&journals, layout), wait_ns));
    if (self->count < layout->partitions)
        return error_set(-ENOENT, "this host has the journals of %zu of the %u partitions", self->count,
                         layout->partitions);
    return 0;
}

void histories_close(history_list *self)
{
    for (size_t i = 0; i < self->count; i++)
        history_view_close(&self->views[i]);
    free(self->views);
    *self = (history_list){0};
}

bool histories_check(const history_list *self, uint32_t day)
{
    bool is_whole = true;
    for (const history_view *view = self->views; view < self->views + self->count; view++) {
        uint64_t unread = history_view_unread_bytes(view);
        bool has_gap = view->place.missing_until && day <= view->place.missing_until_day;
        if (unread)
            log_line("warning: the history in %s lags: %" PRIu64 " bytes of journal after record %" PRIu64
                     " are still to be read",
                     view->folder, unread, view->place.mark.sequence);
        if (has_gap)
            log_line("warning: the history in %s is whole only after record %" PRIu64
                     ", in trading day %u: earlier journal was gone before it was read",
                     view->folder, view->place.missing_until, view->place.missing_until_day);
        is_whole &= !unread && !has_gap;
    }
    return is_whole;
}

void histories_print_places(const history_list *self, FILE *out)
{
    for (const history_view *view = self->views; view < self->views + self->count; view++)
        fprintf(out, "partition %u as of record %" PRIu64 "%s\n", view->extent.partition, view->place.mark.sequence,
                history_view_unread_bytes(view) ? ", which lags the journal" : "");
}

json_t *histories_places_json(const history_list *self)
{
    json_t *places = json_array();
    for (const history_view *view = self->views; view < self->views + self->count; view++)
        json_array_append_new(places, json_pack("{si sI sI sI}", "partition", (int)view->extent.partition, "sequence",
                                                (json_int_t)view->place.mark.sequence, "unread_bytes",
                                                (json_int_t)history_view_unread_bytes(view), "whole_after",
                                                (json_int_t)view->place.missing_until));
    return places;
}
