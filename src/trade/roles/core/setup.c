#include "trade/roles/core/setup.h"

#include <string.h>

#include "base/error.h"
#include "base/log.h"

enum { GROUP_POSITIONS_MAX = 280 };

static int check_venues(const partition_setup *self)
{
    venue_settings settings;
    for (unsigned exchange = 0; exchange < EXCHANGE_COUNT; exchange++)
        if (reference_exchanges(&self->files) >> exchange & 1)
            TRY(cluster_venue_settings(self->files.cluster, self->partition, (uint8_t)exchange, &settings));
    return 0;
}

int setup_open(partition_setup *self, const cluster *layout, uint32_t partition_index)
{
    reference_files *files = &self->files;
    *self = (partition_setup){.partition = partition_index};
    int result = reference_load(files, layout);
    if (result == 0 && (result = check_venues(self)) == 0)
        accounts_warn(&files->accounts, &files->positions, &files->instruments);
    else
        reference_free(files);
    charges_warn(&files->charges);
    return result;
}

void setup_close(partition_setup *self)
{
    reference_free(&self->files);
}

void setup_begin(partition_setup *self, const partition_state *state, int64_t wall_ns)
{
    const core *counter = partition_core(state);
    self->step = 0;
    self->is_new = core_account_count(counter) == 0 && partition_applied_time(state) == 0;
    self->is_upgrading = core_rules(counter) < RULES_NEWEST;
    self->trading_day = core_trading_day(counter);
    if (!self->trading_day && self->files.settings.day_source == DAYS_BY_WALL)
        self->trading_day =
            calendar_trading_day(self->is_new ? &self->files.holidays : core_holidays(counter), wall_ns);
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
    const reference_files *files;
    const partition_state *state;
    const core *counter;
    size_t index;
    setup_record *out;
} step;

/* A file from before the last `admin apply` may still have what that closed or delisted. */
static bool may_seed_from(const step *at, int64_t written_ns)
{
    int64_t applied_ns = partition_applied_time(at->state);
    return applied_ns == 0 || written_ns > applied_ns;
}

/* By default the tables leave room for the files to double. */
static int need_capacity(const step *at)
{
    const cluster_section *settings = at->files->cluster->settings;
    core_status status;
    core_get_brief_status(at->counter, &status);
    if (!at->setup->is_new || status.instruments > 0)
        return 0;
    size_t accounts = settings->max_accounts ? (size_t)settings->max_accounts
                                             : MIN(MAX(2 * at->files->accounts.count, status.capacity.accounts), 60000);
    size_t instruments = settings->max_instruments ? (size_t)settings->max_instruments
                                                   : MAX(2 * at->files->instruments.count, status.capacity.instruments);
    core_capacity capacity = {
        .accounts = (uint32_t)accounts,
        .instruments = (uint32_t)MIN(instruments, INSTRUMENTS_MAX),
        .holdings = (uint32_t)MAX(MAX(32 * accounts, 2 * at->files->positions.count), status.capacity.holdings),
        .orders = (uint32_t)settings->max_orders,
        .fills = (uint32_t)(2 * settings->max_orders)};
    return give(at->out, RECORD_CAPACITY, &capacity, sizeof capacity);
}

static int need_clock(const step *at)
{
    record_clock_source source = {.is_wall = cluster_follows_wall(at->files->cluster)};
    if ((!at->setup->is_new && !at->setup->is_upgrading) || source.is_wall == partition_follows_wall(at->state))
        return 0;
    return give(at->out, RECORD_CLOCK_SOURCE, &source, sizeof source);
}

/* A log under the old rules keeps its settings, and gains those that it could not have had. */
static int need_settings(const step *at)
{
    core_status status;
    core_get_brief_status(at->counter, &status);
    record_settings settings = at->setup->is_new ? at->files->settings : status.settings;
    if (at->setup->is_upgrading) {
        settings.day_source = at->files->settings.day_source;
        settings.price_band = at->files->settings.price_band;
        settings.warning_level = at->files->settings.warning_level;
        settings.call_level = at->files->settings.call_level;
        settings.limit_warning = at->files->settings.limit_warning;
    }
    return memcmp(&settings, &status.settings, sizeof settings) == 0
               ? 0
               : give(at->out, RECORD_SETTINGS, &settings, sizeof settings);
}

static int need_rules(const step *at)
{
    return at->setup->is_upgrading
               ? give(at->out, RECORD_RULES, &(record_rules){.rules = RULES_NEWEST}, sizeof(record_rules))
               : 0;
}

static int need_holidays(const step *at)
{
    const holiday_list *holidays = &at->files->holidays;
    return at->setup->is_new && holidays->count ? give(at->out, RECORD_HOLIDAYS, holidays, sizeof *holidays) : 0;
}

static int need_trading_day(const step *at)
{
    record_trading_day day = {.trading_day = at->setup->trading_day};
    return day.trading_day && !core_trading_day(at->counter) ? give(at->out, RECORD_TRADING_DAY, &day, sizeof day) : 0;
}

static int need_venue(const step *at)
{
    uint8_t exchange = (uint8_t)at->index;
    if (partition_venue(at->state, exchange) || !(reference_exchanges(at->files) >> exchange & 1) ||
        !may_seed_from(at, at->files->instruments_ns))
        return 0;
    venue_settings settings;
    TRY(cluster_venue_settings(at->files->cluster, at->setup->partition, exchange, &settings));
    return give(at->out, RECORD_VENUE, &settings, sizeof settings);
}

static bool seeds_contract(const step *at, const record_contract *contract)
{
    return at->setup->is_new ||
           (may_seed_from(at, at->files->instruments_ns) && !contract_has_expired(contract, at->setup->trading_day));
}

/* A log under the old rules keeps its terms, and gains the prices and the expiry that it could not hold. */
static int need_contract(const step *at)
{
    record_contract contract = reference_contract(at->files, at->index), logged;
    int known = core_find_instrument(at->counter, contract.terms.symbol);
    if (known < 0)
        return seeds_contract(at, &contract) ? give(at->out, RECORD_CONTRACT, &contract, sizeof contract) : 0;
    core_get_contract(at->counter, (uint32_t)known, &logged);
    if (!at->setup->is_upgrading || memcmp(&logged.listing, &contract.listing, sizeof logged.listing) == 0)
        return 0;
    logged.listing = contract.listing;
    return give(at->out, RECORD_CONTRACT, &logged, sizeof logged);
}

static void add_member(setup_record *out, unsigned type, const void *data, size_t length)
{
    record_member member = {.type = (uint16_t)type, .length = (uint16_t)length};
    memcpy(out->data + out->length, &member, sizeof member);
    memcpy(out->data + out->length + sizeof member, data, length);
    out->length += sizeof member + length;
}

/* Where the log has no mark of the secret, or one under another key, it takes the file's. Every term stays. */
static int need_secret(const step *at, uint32_t account, const record_account_terms *filed)
{
    core_account_terms logged;
    core_get_account_terms(at->counter, account, &logged);
    if (logged.is_closed || secret_marks_compare(logged.filed.secret_mark, filed->secret_mark))
        return 0;
    logged.filed.secret_mark = filed->secret_mark;
    for (unsigned limit = 0; limit < LIMIT_COUNT; limit++)
        if (filed->limits[limit] == logged.own_limits[limit])
            logged.filed.limits[limit] = filed->limits[limit];
    return give(at->out, RECORD_ACCOUNT_TERMS, &logged.filed, sizeof logged.filed);
}

static bool will_be_listed(const step *at, const char *symbol)
{
    const instrument *terms = instruments_find(&at->files->instruments, symbol);
    record_contract contract = reference_contract(at->files, (size_t)(terms - at->files->instruments.items));
    return core_find_instrument(at->counter, symbol) >= 0 || seeds_contract(at, &contract);
}

static int need_message_fees(const step *at)
{
    const record_message_fees *fees = &at->files->charges.message_fees[at->index];
    return at->setup->is_new ? give(at->out, RECORD_MESSAGE_FEES, fees, sizeof *fees) : 0;
}

/* A new account's rates come before it does, so that it never trades without them. */
static int need_rates(const step *at)
{
    const record_rates *row = &at->files->charges.rates[at->index];
    bool is_new = row->account[0]
                      ? !core_knows_account(at->counter, row->account) && may_seed_from(at, at->files->accounts_ns)
                      : at->setup->is_new;
    return is_new && reference_rates_belong(at->files, row, at->setup->partition)
               ? give(at->out, RECORD_RATES, row, sizeof *row)
               : 0;
}

/* An account that opened without its positions would count as known ever after, so the two share a record. */
static int need_account(const step *at)
{
    const account_row *row = &at->files->accounts.rows[at->index];
    int known = core_find_account(at->counter, row->record.id);
    if (row->partition != at->setup->partition)
        return 0;
    if (known >= 0)
        return need_secret(at, (uint32_t)known, &row->terms);
    if (core_knows_account(at->counter, row->record.id) || !may_seed_from(at, at->files->accounts_ns))
        return 0;

    size_t count;
    const record_position *held = reference_positions(at->files, row->record.id, &count);
    if (count > GROUP_POSITIONS_MAX) {
        log_line("account %s starts with over %d positions, so it waits for 'tickwire admin apply'", row->record.id,
                 GROUP_POSITIONS_MAX);
        return 0;
    }
    *at->out = (setup_record){.type = RECORD_GROUP};
    add_member(at->out, RECORD_ACCOUNT, &row->record, sizeof row->record);
    add_member(at->out, RECORD_ACCOUNT_TERMS, &row->terms, sizeof row->terms);
    for (size_t i = 0; i < count; i++) {
        if (!will_be_listed(at, held[i].symbol))
            return 0;
        add_member(at->out, RECORD_POSITION, &held[i], sizeof *held);
    }
    return 1;
}

int setup_next(partition_setup *self, const partition_state *state, setup_record *out)
{
    /* What an upgrade adds to the settings comes before the rules, so that one which is cut short begins again. */
    const struct {
        int (*need)(const step *at);
        size_t count;
    } stages[] = {
        {need_capacity, 1},
        {need_clock, 1},
        {need_settings, 1},
        {need_rules, 1},
        {need_holidays, 1},
        {need_trading_day, 1},
        {need_venue, EXCHANGE_COUNT},
        {need_contract, self->files.instruments.count},
        {need_message_fees, self->files.charges.message_fee_count},
        {need_rates, self->files.charges.rate_count},
        {need_account, self->files.accounts.count},
    };
    size_t first = 0;
    for (size_t i = 0; i < COUNT_OF(stages); first += stages[i++].count)
        for (; self->step < first + stages[i].count; self->step++) {
            int result =
                stages[i].need(&(step){self, &self->files, state, partition_core(state), self->step - first, out});
            if (result != 0)
                return result;
        }
    return 0;
}
