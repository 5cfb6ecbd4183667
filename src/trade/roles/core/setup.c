#include "trade/roles/core/setup.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/log.h"

static int by_account(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(record_position));
}

static bool uses_exchange(const partition_setup *self, size_t exchange)
{
    for (size_t i = 0; i < self->instruments.count; i++)
        if (self->instruments.items[i].exchange == exchange)
            return true;
    return false;
}

int setup_open(partition_setup *self, const cluster *layout, uint32_t partition_index)
{
    *self = (partition_setup){.cluster = layout, .partition = partition_index};
    TRY(cluster_load_market(layout, &self->instruments, &self->holidays));
    TRY(accounts_load(layout->settings->accounts, layout->partitions, &self->accounts));
    if (layout->settings->positions)
        TRY(positions_load(layout->settings->positions, &self->accounts, &self->instruments, &self->positions));
    accounts_warn(&self->accounts, &self->positions, &self->instruments);
    if (self->positions.count > 0)
        qsort(self->positions.rows, self->positions.count, sizeof *self->positions.rows, by_account);
    venue_settings settings;
    for (size_t exchange = 0; exchange < EXCHANGE_COUNT; exchange++)
        if (uses_exchange(self, exchange))
            TRY(cluster_venue_settings(layout, partition_index, (uint8_t)exchange, &settings));
    return 0;
}

void setup_close(partition_setup *self)
{
    instruments_free(&self->instruments);
    accounts_free(&self->accounts);
    free(self->positions.rows);
}

static int give(setup_record *out, unsigned type, const void *data, size_t length)
{
    out->type = (uint16_t)type;
    out->length = length;
    memcpy(out->data, data, length);
    return 1;
}

/* What the steps below are given. Each returns 1 with a record, 0 if none is needed, or an error. */
typedef struct {
    const partition_setup *setup;
    const partition_state *state;
    size_t index;
    setup_record *out;
} step;

/* Tables cannot change size once they hold something. By default they leave room for the files to double. */
static int need_capacity(const step *at)
{
    const cluster_section *settings = at->setup->cluster->settings;
    core_status status;
    core_get_status(partition_core(at->state), &status);
    if (status.accounts > 0 || status.instruments > 0)
        return 0;
    size_t accounts = settings->max_accounts ? (size_t)settings->max_accounts
                                             : MIN(MAX(2 * at->setup->accounts.count, status.capacity.accounts), 60000);
    size_t instruments = settings->max_instruments ? (size_t)settings->max_instruments
                                                   : MAX(2 * at->setup->instruments.count, status.capacity.instruments);
    core_capacity capacity = {
        .accounts = (uint32_t)accounts,
        .instruments = (uint32_t)MIN(instruments, INSTRUMENTS_MAX),
        .holdings = (uint32_t)MAX(MAX(32 * accounts, 2 * at->setup->positions.count), status.capacity.holdings),
        .orders = (uint32_t)settings->max_orders,
        .fills = (uint32_t)(2 * settings->max_orders)};
    return give(at->out, RECORD_CAPACITY, &capacity, sizeof capacity);
}

/* An account whose positions did not fit would open without them, and count as known ever after. */
static int need_room(const step *at)
{
    const partition_setup *setup = at->setup;
    const core *counter = partition_core(at->state);
    core_status status;
    core_get_status(counter, &status);
    size_t added = 0;
    for (size_t i = 0; i < setup->positions.count && status.instruments > 0; i++) {
        const char *id = setup->positions.rows[i].account;
        added +=
            accounts_find(&setup->accounts, id)->partition == setup->partition && core_find_account(counter, id) < 0;
    }
    if (status.holdings + added > status.capacity.holdings)
        return error_set(
            -ENOSPC,
            "%s has %zu more positions, and the journal has room for %u: put the new accounts in a new partition",
            setup->cluster->settings->positions, added, status.capacity.holdings - status.holdings);
    return 0;
}

static int need_clock(const step *at)
{
    record_clock_source source = {.is_wall = cluster_follows_wall(at->setup->cluster)};
    return source.is_wall == partition_follows_wall(at->state)
               ? 0
               : give(at->out, RECORD_CLOCK_SOURCE, &source, sizeof source);
}

static int need_rules(const step *at)
{
    record_settings rules;
    core_status status;
    TRY(cluster_rules(at->setup->cluster, &rules));
    core_get_status(partition_core(at->state), &status);
    return memcmp(&rules, &status.settings, sizeof rules) == 0 ? 0
                                                               : give(at->out, RECORD_SETTINGS, &rules, sizeof rules);
}

static int need_holidays(const step *at)
{
    const holiday_list *holidays = &at->setup->holidays;
    return holidays->count == 0 ? 0 : give(at->out, RECORD_HOLIDAYS, holidays, sizeof *holidays);
}

static int need_venue(const step *at)
{
    if (!uses_exchange(at->setup, at->index))
        return 0;
    venue_settings settings;
    TRY(cluster_venue_settings(at->setup->cluster, at->setup->partition, (uint8_t)at->index, &settings));
    const venue_machine *machine = partition_venue(at->state, (uint8_t)at->index);
    if (!machine)
        return give(at->out, RECORD_VENUE, &settings, sizeof settings);
    if (memcmp(venue_settings_of(machine), &settings, sizeof settings) != 0)
        log_line("the session with %s keeps the settings that it began with: only its address, user name and password "
                 "follow the cluster file",
                 exchange_name((exchange_id)at->index));
    return 0;
}

static int need_instrument(const step *at)
{
    const instrument *contract = &at->setup->instruments.items[at->index];
    const core *counter = partition_core(at->state);
    int known = core_find_instrument(counter, contract->symbol);
    if (known >= 0 && memcmp(core_instrument(counter, (uint32_t)known), contract, sizeof *contract) == 0)
        return 0;
    return give(at->out, RECORD_INSTRUMENT, contract, sizeof *contract);
}

static int add_member(setup_record *out, unsigned type, const void *data, size_t length)
{
    record_member member = {.type = (uint16_t)type, .length = (uint16_t)length};
    if (out->length + sizeof member + length > sizeof out->data)
        return error_set(-E2BIG, "an account starts with at most 280 positions");
    memcpy(out->data + out->length, &member, sizeof member);
    memcpy(out->data + out->length + sizeof member, data, length);
    out->length += sizeof member + length;
    return 0;
}

static const record_position *first_position(const position_list *list, const char *id)
{
    size_t low = 0, high = list->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (strcmp(list->rows[middle].account, id) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return list->rows + low;
}

/* The files describe an account only as it starts. After that the log has its funds, positions and limits. */
static int need_account(const step *at)
{
    const account_row *row = &at->setup->accounts.rows[at->index];
    bool known = core_find_account(partition_core(at->state), row->record.id) >= 0;
    if (row->partition != at->setup->partition && known)
        return error_set(-EINVAL, "%s:%lld: account %s lives in partition %u, and cannot move to another",
                         at->setup->cluster->settings->accounts, (long long)row->line, row->record.id,
                         at->setup->partition);
    if (row->partition != at->setup->partition || known)
        return 0;

    *at->out = (setup_record){.type = RECORD_GROUP};
    TRY(add_member(at->out, RECORD_ACCOUNT, &row->record, sizeof row->record));
    for (unsigned i = 0; i < LIMIT_COUNT; i++) {
        record_limit limit = {.value = row->limits[i], .scope = SCOPE_ACCOUNT, .limit = (uint8_t)i};
        memcpy(limit.id, row->record.id, sizeof limit.id);
        if (limit.value != LIMIT_INHERIT)
            TRY(add_member(at->out, RECORD_LIMIT, &limit, sizeof limit));
    }
    const position_list *list = &at->setup->positions;
    for (const record_position *held = list->count ? first_position(list, row->record.id) : NULL;
         held && held < list->rows + list->count && strcmp(held->account, row->record.id) == 0; held++)
        TRY(add_member(at->out, RECORD_POSITION, held, sizeof *held));
    return 1;
}

int setup_next(partition_setup *self, const partition_state *state, setup_record *out)
{
    const struct {
        int (*need)(const step *at);
        size_t count;
    } stages[] = {
        {need_capacity, 1},
        {need_room, 1},
        {need_clock, 1},
        {need_rules, 1},
        {need_holidays, 1},
        {need_venue, EXCHANGE_COUNT},
        {need_instrument, self->instruments.count},
        {need_account, self->accounts.count},
    };
    size_t first = 0;
    for (size_t i = 0; i < COUNT_OF(stages); first += stages[i++].count)
        for (; self->step < first + stages[i].count; self->step++) {
            int result = stages[i].need(&(step){self, state, self->step - first, out});
            if (result != 0)
                return result;
        }
    return 0;
}
