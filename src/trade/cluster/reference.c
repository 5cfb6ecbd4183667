#include "trade/cluster/reference.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/file.h"

static int64_t written_ns(const char *path)
{
    struct stat file;
    return path && stat(path, &file) == 0 ? file.st_mtim.tv_sec * NS_PER_S + file.st_mtim.tv_nsec : 0;
}

int64_t reference_changed_ns(const cluster *layout)
{
    const cluster_section *settings = layout->settings;
    const char *paths[] = {layout->path,        settings->accounts, settings->instruments, settings->holidays,
                           settings->positions, settings->rates,    settings->message_fees};
    int64_t changed_ns = 0;
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        changed_ns = MAX(changed_ns, file_changed_ns(paths[i]));
    return changed_ns;
}

static int by_account(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(record_position));
}

int reference_load(reference_files *self, const cluster *layout)
{
    const cluster_section *settings = layout->settings;
    *self = (reference_files){.cluster = layout,
                              .instruments_ns = written_ns(settings->instruments),
                              .accounts_ns = written_ns(settings->accounts)};
    TRY(cluster_rules(layout, &self->settings));
    TRY(cluster_load_market(layout, &self->instruments, &self->holidays));
    TRY(accounts_load(settings->accounts, layout->partitions, &self->accounts));
    TRY(accounts_mark(&self->accounts, settings->key_file));
    if (settings->positions)
        TRY(positions_load(settings->positions, &self->accounts, &self->instruments, &self->positions));
    if (self->positions.count > 0)
        qsort(self->positions.rows, self->positions.count, sizeof *self->positions.rows, by_account);
    return charges_load(layout, &self->accounts, &self->instruments, &self->charges);
}

void reference_free(reference_files *self)
{
    instruments_free(&self->instruments);
    accounts_free(&self->accounts);
    free(self->positions.rows);
    charges_free(&self->charges);
    *self = (reference_files){.cluster = self->cluster, .settings = self->settings};
}

record_contract reference_contract(const reference_files *self, size_t index)
{
    return (record_contract){.terms = self->instruments.items[index], .listing = self->instruments.listings[index]};
}

unsigned reference_exchanges(const reference_files *self)
{
    unsigned exchanges = 0;
    for (size_t i = 0; i < self->instruments.count; i++)
        exchanges |= 1u << self->instruments.items[i].exchange;
    return exchanges;
}

bool reference_rates_belong(const reference_files *self, const record_rates *row, uint32_t partition)
{
    return !row->account[0] || accounts_find(&self->accounts, row->account)->partition == partition;
}

const record_position *reference_positions(const reference_files *self, const char *id, size_t *count)
{
    const position_list *list = &self->positions;
    size_t low = 0, high = list->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (strcmp(list->rows[middle].account, id) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    while (high < list->count && strcmp(list->rows[high].account, id) == 0)
        high++;
    *count = high - low;
    return *count ? list->rows + low : NULL;
}
