/* Creates the core, and lays its tables out in one block of memory. */
#include <stdarg.h>
#include <stdio.h>

#include "base/error.h"
#include "base/memory.h"
#include "trade/state/counter/state.h"

static const struct {
    const char *name;
    size_t offset;
    uint32_t usual, most;
} capacities[] = {
    {"accounts", offsetof(core_capacity, accounts), 1024, 65536},
    {"instruments", offsetof(core_capacity, instruments), 2048, CORE_INSTRUMENTS_MAX},
    {"holdings", offsetof(core_capacity, holdings), 32768, HOLDINGS_MAX},
    {"orders", offsetof(core_capacity, orders), 262144, 1 << 26},
    {"fills", offsetof(core_capacity, fills), 524288, 1 << 27},
};

void core_say(core *self, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(self->result, sizeof self->result, format, arguments);
    va_end(arguments);
}

const char *core_result(const core *self)
{
    return self->result;
}

int core_complete_capacity(core *self, core_capacity *capacity)
{
    capacity->reserved = 0;
    for (size_t i = 0; i < COUNT_OF(capacities); i++) {
        uint32_t *size = (uint32_t *)(void *)((char *)capacity + capacities[i].offset);
        if (*size > capacities[i].most)
            return core_refuse(self, -ERANGE, "a partition holds at most %u %s, not %u", capacities[i].most,
                               capacities[i].name, *size);
        if (*size == 0)
            *size = capacities[i].usual;
    }
    return 0;
}

/* With no memory it only adds the sizes up. */
typedef struct {
    char *memory;
    size_t used;
} carver;

static void *carve(carver *block, size_t count, size_t size)
{
    size_t at = block->used;
    block->used += align_up(count * size, CACHE_LINE);
    return block->memory ? block->memory + at : NULL;
}

static uint32_t mask_for(uint32_t count)
{
    uint32_t slots = 2;
    while (slots < count)
        slots *= 2;
    return slots - 1;
}

static name_index carve_names(carver *block, uint32_t count)
{
    uint32_t mask = mask_for(count * 4);
    return (name_index){.slots = carve(block, mask + 1, sizeof(char *)), .shift = (unsigned)__builtin_clzll(mask)};
}

static pair_index carve_pairs(carver *block, uint32_t count)
{
    uint32_t mask = mask_for(count * 2);
    return (pair_index){.entries = carve(block, mask + 1, sizeof(pair_entry)),
                        .shift = (unsigned)__builtin_clzll(mask)};
}

static void tables_lay_out(core_tables *tables, core_capacity sizes, void *memory)
{
    carver block = {.memory = memory};
    *tables =
        (core_tables){.capacity = sizes, .order_mask = mask_for(sizes.orders), .trade_mask = mask_for(sizes.fills)};
    tables->symbols = carve_names(&block, sizes.instruments);
    tables->product_keys = carve_names(&block, sizes.instruments);
    tables->account_ids = carve_names(&block, sizes.accounts);
    tables->group_ids = carve_names(&block, sizes.accounts);
    tables->holding_index = carve_pairs(&block, sizes.holdings);
    tables->book_index = carve_pairs(&block, sizes.holdings);
    tables->product_index = carve_pairs(&block, sizes.holdings);
    tables->orders_by_id = carve(&block, tables->order_mask + 1, sizeof(void *));
    tables->orders_by_request = carve(&block, tables->order_mask + 1, sizeof(void *));
    tables->trade_buckets = carve(&block, tables->trade_mask + 1, sizeof(void *));
    tables->indexes_size = block.used;
    tables->listings = carve(&block, sizes.instruments, sizeof(listing));
    tables->accounts = carve(&block, sizes.accounts, sizeof(ledger));
    tables->groups = carve(&block, group_room(&sizes), sizeof(owner_group));
    tables->books = carve(&block, sizes.holdings, sizeof(group_book));
    tables->holdings = carve(&block, sizes.holdings, sizeof(holding));
    tables->products = carve(&block, sizes.holdings, sizeof(product_margin));
    tables->prices.nodes = carve(&block, sizes.orders + 1, sizeof(price_node));
    tables->orders = tables->spare = carve(&block, sizes.orders + finished_room(&sizes) + 1, sizeof(core_order));
    tables->trades = carve(&block, sizes.fills, sizeof(booked_trade));
    tables->open_lots = carve(&block, sizes.fills, sizeof(open_lots));
    tables->moment_room = MAX(sizes.orders, 1024);
    tables->moments = carve(&block, tables->moment_room, sizeof(rate_moment));
    tables->rates_need_care = true;
    list_init(&tables->finished);
    tables->memory = memory;
    tables->memory_size = block.used;
}

/* The slots of the other tables are filled in whole as they are taken. */
static void tables_empty(core_tables *tables)
{
    if (tables->account_count || tables->listing_count)
        memset(tables->memory, 0, tables->indexes_size);
    memset(tables->listings, 0, tables->listing_count * sizeof(listing));
    memset(tables->accounts, 0, tables->account_count * sizeof(ledger));
    memset(tables->groups, 0, tables->group_count * sizeof(owner_group));
    memset(tables->books, 0, tables->book_count * sizeof(group_book));
    memset(tables->holdings, 0, tables->holding_count * sizeof(holding));
    memset(tables->products, 0, tables->product_count * sizeof(product_margin));
    tables_lay_out(tables, tables->capacity, tables->memory);
}

int core_size_tables(core *self, const core_capacity *capacity)
{
    core_capacity sizes = *capacity;
    TRY(core_complete_capacity(self, &sizes));
    if (memcmp(&sizes, &self->tables.capacity, sizeof sizes) == 0) {
        tables_empty(&self->tables);
        return 0;
    }
    core_tables measured;
    tables_lay_out(&measured, sizes, NULL);
    void *memory = memory_map(measured.memory_size, "the core's tables");
    if (!memory)
        return core_refuse(self, -ENOMEM, "%s", error_text());
    memory_unmap(self->tables.memory, self->tables.memory_size);
    tables_lay_out(&self->tables, sizes, memory);
    return 0;
}

void core_reset(core *self)
{
    tables_empty(&self->tables);
    core_forget_charges(self);
    self->kept = (core_kept){0};
    for (int limit = 0; limit < LIMIT_COUNT; limit++)
        self->kept.account_limits[limit] = self->kept.group_limits[limit] = LIMIT_OFF;
    memset(&self->holidays, 0, sizeof self->holidays);
    self->result[0] = 0;
}

static void ignore_command(void *context, const venue_command *command)
{
    (void)context, (void)command;
}

static void ignore_report(void *context, uint32_t account, const tw_report *report)
{
    (void)context, (void)account, (void)report;
}

int core_create(const core_capacity *capacity, const core_sink *sink, core **out)
{
    core *self = memory_map(sizeof *self, "the core");
    if (!self)
        return -ENOMEM;
    int result = core_size_tables(self, capacity ? capacity : &(core_capacity){0});
    if (result < 0) {
        error_write("%s", self->result);
        core_destroy(self);
        return result;
    }
    if (sink)
        self->sink = *sink;
    if (!self->sink.command)
        self->sink.command = ignore_command;
    if (!self->sink.report)
        self->sink.report = ignore_report;
    core_reset(self);
    *out = self;
    return 0;
}

void core_destroy(core *self)
{
    if (!self)
        return;
    core_forget_charges(self);
    memory_unmap(self->tables.memory, self->tables.memory_size);
    memory_unmap(self, sizeof *self);
}

holding *core_add_holding(core *self, ledger *account, listing *contract)
{
    core_tables *tables = &self->tables;
    if (tables->holding_count == tables->capacity.holdings)
        return NULL;
    holding *held = &tables->holdings[tables->holding_count++];
    uint64_t key = pair_key(account->index, contract->index);
    *pair_find(&tables->holding_index, key) = (pair_entry){key, held};

    key = pair_key(account->group->index, contract->index);
    pair_entry *book = pair_find(&tables->book_index, key);
    if (!book->value)
        *book = (pair_entry){key, &tables->books[tables->book_count++]};
    key = pair_key(account->index, contract->product);
    pair_entry *product = pair_find(&tables->product_index, key);
    if (!product->value)
        *product = (pair_entry){key, &tables->products[tables->product_count++]};

    held->book = book->value;
    held->product = product->value;
    held->account = account;
    held->listing = contract;
    held->pays = core_find_charges(self, account, contract);
    contract->holding_count++;
    account->holding_count++;
    held->next_of_account = account->holdings;
    account->holdings = held;
    return held;
}
