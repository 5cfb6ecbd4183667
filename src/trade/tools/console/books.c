#include "trade/tools/console/books.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/error.h"

/* The primary is asked each second, and a look takes a second more while some core does not answer. */
#define STALE_AFTER_NS (3 * NS_PER_S)

int books_open(desk_books *self, const cluster *layout)
{
    *self = (desk_books){.lock = PTHREAD_MUTEX_INITIALIZER,
                         .partitions = calloc(layout->partitions, sizeof *self->partitions)};
    if (!self->partitions)
        return error_set(-ENOMEM, "not enough memory");
    while (self->count < layout->partitions) {
        self->count++;
        TRY(mirror_open(&self->partitions[self->count - 1].copy, layout, self->count - 1));
    }
    return 0;
}

void books_close(desk_books *self)
{
    for (uint32_t i = 0; i < self->count; i++)
        mirror_close(&self->partitions[i].copy);
    free(self->partitions);
    free(self->ranked);
}

static int by_risk(const void *a, const void *b)
{
    return account_risk_compare(&(*(const account_row *const *)a)->risk, &(*(const account_row *const *)b)->risk);
}

static void rank(desk_books *self)
{
    self->ranked_count = 0;
    for (desk_partition *each = self->partitions; each < self->partitions + self->count; each++) {
        mirror *copy = &each->copy;
        if (array_reserve(&self->ranked, &self->ranked_capacity, self->ranked_count + copy->row_count + 1,
                          sizeof(const account_row *)) < 0) {
            copy->failure = error_save(-ENOMEM);
            return;
        }
        for (const account_row *row = copy->rows; row < copy->rows + copy->row_count; row++)
            if (!row->risk.is_retired)
                self->ranked[self->ranked_count++] = row;
    }
    qsort(self->ranked, self->ranked_count, sizeof(const account_row *), by_risk);
}

static bool is_behind(const desk_partition *self)
{
    return !self->level_ns || clock_now_ns() - self->level_ns > STALE_AFTER_NS;
}

/* Gives true if there is more to read. The rows wait until there is none. */
static bool follow(desk_partition *self, bool *has_changed)
{
    mirror *copy = &self->copy;
    const account_row *rows = copy->rows;
    size_t row_count = copy->row_count;
    bool is_idle = copy->swept == copy->sequence;
    mirror_look(copy, is_idle && self->word.has_primary && copy->sequence < self->word.commit && is_behind(self));
    bool has_more = mirror_read(copy);
    *has_changed |= (!has_more && mirror_sweep(copy)) || copy->rows != rows || copy->row_count != row_count;
    if (self->word.has_primary && copy->log && copy->swept >= self->word.commit)
        self->level_ns = self->word.asked_ns;
    return has_more;
}

bool books_follow(desk_books *self, desk_health *health)
{
    bool has_more = false, has_changed = false;
    pthread_mutex_lock(&self->lock);
    for (uint32_t i = 0; i < self->count; i++) {
        self->partitions[i].word = health_primary(health, i);
        has_more |= follow(&self->partitions[i], &has_changed);
    }
    if (has_changed)
        rank(self);
    pthread_mutex_unlock(&self->lock);
    return has_more;
}

const char *books_staleness(const desk_books *self, uint32_t partition)
{
    const desk_partition *each = &self->partitions[partition];
    return !each->word.has_primary                                           ? "no_primary"
           : !each->copy.extent.is_running && !each->copy.failure.code       ? "not_here"
           : each->copy.failure.code || !each->copy.swept || is_behind(each) ? "behind"
                                                                             : NULL;
}

mirror *books_find(const desk_books *self, const char *id, uint32_t *index)
{
    for (uint32_t i = 0; i < self->count; i++) {
        mirror *copy = &self->partitions[i].copy;
        int found = core_find_account(mirror_counter(copy), id);
        if (found >= 0 && (size_t)found < copy->row_count && strcmp(copy->rows[found].risk.id, id) == 0) {
            *index = (uint32_t)found;
            return copy;
        }
    }
    return NULL;
}

uint64_t books_alarm_count(const desk_books *self)
{
    uint64_t count = 0;
    for (uint32_t i = 0; i < self->count; i++)
        count += partition_alarm_count(self->partitions[i].copy.state);
    return count;
}
