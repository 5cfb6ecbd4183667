/*
 * The state as bytes: a header, the core's own fields, the holidays, then instruments, accounts, groups, holdings with
 * today's lots, books, and orders with their trades. Lists are written in their own order and never by slot, so equal
 * states give equal bytes. A running CRC-32 follows each piece, so that no damaged value is ever used.
 */
#include <zlib.h>

#include "base/error.h"
#include "trade/state/counter/snapshot_check.h"

#define SNAPSHOT_MAGIC UINT32_C(0x43435754) /* "TWCC" */
enum { SNAPSHOT_VERSION = 1 };

typedef struct {
    uint32_t magic, version;
} snapshot_format;

typedef struct {
    core_capacity capacity;
    uint32_t instruments, accounts, holdings, orders;
} snapshot_counts;
ASSERT_SIZE(snapshot_counts, 40);

typedef struct {
    uint32_t account, instrument;
    uint32_t open_lots[SIDES];
} saved_holding;

typedef struct {
    int64_t price, lots;
} saved_lots;

typedef struct {
    order_kept kept;
    int64_t frozen; /* at the rates of its last change */
    uint32_t holding, trades;
} saved_order;
ASSERT_SIZE(saved_order, 80);

/* Saves if it has `write`, and otherwise loads. */
typedef struct {
    core_write_fn *write;
    core_read_fn *read;
    void *stream;
    uint32_t crc;
} snapshot;

static int damaged(const char *what)
{
    return error_set(-EBADMSG, "the core's snapshot is damaged: %s", what);
}

static int piece_move(snapshot *file, void *data, size_t size)
{
    TRY(file->write ? file->write(file->stream, data, size) : file->read(file->stream, data, size));
    file->crc = (uint32_t)crc32(file->crc, data, (unsigned)size);
    uint32_t crc = file->crc;
    TRY(file->write ? file->write(file->stream, &crc, sizeof crc) : file->read(file->stream, &crc, sizeof crc));
    return crc == file->crc ? 0 : damaged("a checksum is wrong");
}

#define MOVE(object) TRY(piece_move(file, (void *)&(object), sizeof(object)))

/* The kept fields of things that exist on both sides, so that one list serves saving and loading. */
static int fields_move(snapshot *file, const core_tables *tables)
{
    for (uint32_t i = 0; i < tables->listing_count; i++)
        MOVE(tables->listings[i].kept);
    for (uint32_t i = 0; i < tables->account_count; i++) {
        MOVE(tables->accounts[i].kept);
        MOVE(tables->accounts[i].tally.kept);
        MOVE(tables->accounts[i].tally.own_limits);
    }
    for (uint32_t i = 0; i < tables->group_count; i++) {
        MOVE(tables->groups[i].tally.kept);
        MOVE(tables->groups[i].tally.own_limits);
    }
    for (uint32_t i = 0; i < tables->holding_count; i++)
        MOVE(tables->holdings[i].usage.kept);
    for (uint32_t i = 0; i < tables->book_count; i++)
        MOVE(tables->books[i].usage.kept);
    return 0;
}

static int holding_save(snapshot *file, const holding *held)
{
    saved_holding saved = {.account = held->account->index, .instrument = held->listing->index};
    for (unsigned side = 0; side < SIDES; side++)
        for (const open_lots *lots = held->sides[side].oldest; lots; lots = lots->next)
            saved.open_lots[side]++;
    MOVE(saved);
    for (unsigned side = 0; side < SIDES; side++) {
        const position_side *position = &held->sides[side];
        saved_lots yesterday = {position->yesterday_price, position->yesterday};
        MOVE(yesterday);
        for (const open_lots *lots = position->oldest; lots; lots = lots->next) {
            saved_lots today = {lots->price, lots->lots};
            MOVE(today);
        }
    }
    return 0;
}

static int orders_save(snapshot *file, const core_tables *tables, const list_node *list)
{
    for (const list_node *link = list->next; link != list; link = link->next) {
        const core_order *order = order_of_link(link);
        saved_order saved = {order->kept, order->frozen, (uint32_t)(order->holding - tables->holdings), 0};
        for (const booked_trade *trade = order->trades; trade; trade = trade->next_of_order)
            saved.trades++;
        MOVE(saved);
        for (const booked_trade *trade = order->trades; trade; trade = trade->next_of_order)
            MOVE(trade->kept);
    }
    return 0;
}

int core_save(const core *self, core_write_fn *write, void *stream)
{
    const core_tables *tables = &self->tables;
    snapshot *file = &(snapshot){.write = write, .stream = stream};
    snapshot_format format = {SNAPSHOT_MAGIC, SNAPSHOT_VERSION};
    snapshot_counts counts = {tables->capacity, tables->listing_count, tables->account_count, tables->holding_count,
                              tables->working_orders + tables->finished_count};
    MOVE(format);
    MOVE(counts);
    MOVE(self->kept);
    MOVE(self->holidays);
    for (uint32_t i = 0; i < tables->listing_count; i++)
        MOVE(tables->listings[i].terms);
    for (uint32_t i = 0; i < tables->account_count; i++) {
        record_account record = {0};
        memcpy(record.id, tables->accounts[i].id, sizeof record.id);
        memcpy(record.owner, tables->accounts[i].group->id, sizeof record.owner);
        MOVE(record);
    }
    for (uint32_t i = 0; i < tables->holding_count; i++)
        TRY(holding_save(file, &tables->holdings[i]));
    TRY(fields_move(file, tables));
    for (uint32_t i = 0; i < tables->account_count; i++)
        TRY(orders_save(file, tables, &tables->accounts[i].working));
    return orders_save(file, tables, &tables->finished);
}

static int lots_load(core *self, snapshot *file, holding *held, unsigned side, bool today)
{
    saved_lots saved;
    MOVE(saved);
    if (saved.lots == 0 && !today)
        return 0;
    if (saved.lots < 1 || saved.lots > ACCOUNT_LOTS_MAX - held->account->lots ||
        !listing_takes_price(held->listing, saved.price) ||
        (today && self->tables.open_lots_count == self->tables.capacity.fills))
        return damaged("a position is out of range");
    if (today)
        core_add_today(self, held, side, (int32_t)saved.lots, saved.price);
    else
        core_add_yesterday(held, side, (int32_t)saved.lots, saved.price);
    return 0;
}

static int holding_load(core *self, snapshot *file)
{
    core_tables *tables = &self->tables;
    saved_holding saved;
    MOVE(saved);
    if (saved.account >= tables->account_count || saved.instrument >= tables->listing_count)
        return damaged("a holding has no account or instrument");
    holding *held = core_add_holding(self, &tables->accounts[saved.account], &tables->listings[saved.instrument]);
    if (!held)
        return damaged("there are too many holdings");
    for (unsigned side = 0; side < SIDES; side++) {
        TRY(lots_load(self, file, held, side, false));
        for (uint32_t i = 0; i < saved.open_lots[side]; i++)
            TRY(lots_load(self, file, held, side, true));
    }
    return 0;
}

static int trades_load(core *self, snapshot *file, core_order *order, uint32_t count)
{
    if (count > self->tables.capacity.fills - self->tables.trades_used || count > (uint32_t)order->kept.filled)
        return damaged("there are too many trades");
    for (uint32_t i = 0; i < count; i++) {
        trade_kept trade;
        MOVE(trade);
        core_add_trade(self, order, &trade);
    }
    /* Each went in at the head, which reversed them. */
    booked_trade *reversed = order->trades;
    order->trades = NULL;
    while (reversed) {
        booked_trade *trade = reversed;
        reversed = trade->next_of_order;
        trade->next_of_order = order->trades;
        order->trades = trade;
    }
    return 0;
}

static int order_load(core *self, snapshot *file)
{
    core_tables *tables = &self->tables;
    saved_order saved;
    MOVE(saved);
    bool full = saved.kept.open ? tables->working_orders == tables->capacity.orders
                                : tables->finished_count == finished_room(&tables->capacity);
    if (saved.holding >= tables->holding_count || full ||
        !order_is_sound(tables, &tables->holdings[saved.holding], &saved.kept, saved.frozen))
        return damaged("an order is out of range");
    core_order *order = tables->spare;
    order->kept = saved.kept;
    order->holding = &tables->holdings[saved.holding];
    order_adopt(self, order);
    tables->finished_count += saved.kept.open == 0;
    order_freeze(order, saved.kept.open, saved.frozen);
    if (saved.kept.open > 0)
        order_enlist(self, order);
    else
        list_append(&tables->finished, &order->link);
    if (order_is_resting(order))
        order_rest(self, order);
    return trades_load(self, file, order, saved.trades);
}

static int definitions_load(core *self, snapshot *file, const snapshot_counts *counts)
{
    holiday_list holidays;
    MOVE(holidays);
    if (core_define_holidays(self, NULL, &holidays) < 0)
        return damaged(self->result);
    for (uint32_t i = 0; i < counts->instruments; i++) {
        instrument terms;
        MOVE(terms);
        if (core_define_instrument(self, NULL, &terms) < 0)
            return damaged(self->result);
    }
    for (uint32_t i = 0; i < counts->accounts; i++) {
        record_account record;
        MOVE(record);
        if (core_define_account(self, NULL, &record) < 0)
            return damaged(self->result);
    }
    return 0;
}

static int state_load(core *self, snapshot *file)
{
    core_tables *tables = &self->tables;
    snapshot_format format;
    snapshot_counts counts;
    MOVE(format);
    if (format.magic == SNAPSHOT_MAGIC && format.version > SNAPSHOT_VERSION)
        return error_set(-EPROTONOSUPPORT, "the core's state has version %u: it needs a later release", format.version);
    if (format.magic != SNAPSHOT_MAGIC || format.version != SNAPSHOT_VERSION)
        return error_set(-EPROTO, "this is not a core's snapshot of version %d", SNAPSHOT_VERSION);
    MOVE(counts);
    int sized = core_size_tables(self, &counts.capacity);
    if (sized < 0)
        return error_set(sized, "%s", self->result);
    MOVE(self->kept);
    if (core_define_settings(self, NULL, &self->kept.settings) < 0)
        return damaged(self->result);
    if (self->kept.trading_day && !calendar_is_date(self->kept.trading_day))
        return damaged("the trading day is no date");
    TRY(definitions_load(self, file, &counts));
    for (uint32_t i = 0; i < counts.holdings; i++)
        TRY(holding_load(self, file));
    TRY(fields_move(file, tables));
    if (!fields_are_sound(tables))
        return damaged("a price, an amount or a count is out of range");
    for (uint32_t i = 0; i < counts.orders; i++)
        TRY(order_load(self, file));
    int64_t open_lots_needed = tables->open_lots_count;
    for (uint32_t i = 0; i < tables->holding_count; i++)
        open_lots_needed += tables->holdings[i].usage.opening;
    if (open_lots_needed > tables->capacity.fills)
        return damaged("there is no room for the working orders' fills");

    for (uint32_t i = 0; i < tables->holding_count; i++)
        core_revalue(self, &tables->holdings[i]);
    for (uint32_t i = 0; i < tables->account_count; i++) {
        core_sum_funds(self, &tables->accounts[i]);
        core_inherit_limits(&tables->accounts[i].tally, self->kept.account_limits);
    }
    for (uint32_t i = 0; i < tables->group_count; i++)
        core_inherit_limits(&tables->groups[i].tally, self->kept.group_limits);
    return 0;
}

int core_load(core *self, core_read_fn *read, void *stream)
{
    int result = state_load(self, &(snapshot){.read = read, .stream = stream});
    if (result < 0)
        core_reset(self);
    self->result[0] = 0;
    return result;
}
