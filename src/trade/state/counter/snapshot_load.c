/* Builds the tables from a state's bytes: those of a snapshot of any version, or its own, to pack them again. */
#include <stdlib.h>

#include "base/array.h"
#include "trade/state/counter/rates.h"
#include "trade/state/counter/snapshot.h"
#include "trade/state/counter/snapshot_check.h"

/* For a struct that version 1 stored only up to `first_new` of its fields. */
#define MOVE_GROWN(object, type, first_new)                                                                            \
    TRY(snapshot_move(file, &(object), file->version == 1 ? align_up(offsetof(type, first_new), 8) : sizeof(object)))

static int lots_load(core *self, snapshot *file, holding *held, unsigned side, bool today)
{
    saved_lots saved;
    MOVE(saved);
    if (saved.lots == 0 && !today)
        return 0;
    if (saved.lots < 1 || saved.lots > ACCOUNT_LOTS_MAX - held->account->lots ||
        !listing_takes_price(held->listing, saved.price) ||
        (today && self->tables.open_lots_count == self->tables.capacity.fills))
        return snapshot_damaged("a position is out of range");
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
        return snapshot_damaged("a holding has no account or instrument");
    holding *held = core_add_holding(self, &tables->accounts[saved.account], &tables->listings[saved.instrument]);
    if (!held)
        return snapshot_damaged("there are too many holdings");
    for (unsigned side = 0; side < SIDES; side++) {
        TRY(lots_load(self, file, held, side, false));
        for (uint32_t i = 0; i < saved.open_lots[side]; i++)
            TRY(lots_load(self, file, held, side, true));
    }
    return 0;
}

static int trades_load(core *self, snapshot *file, core_order *order, uint32_t count)
{
    if (count > self->tables.capacity.fills - self->tables.trades_used)
        return snapshot_damaged("there are too many trades");
    for (uint32_t i = 0; i < count; i++) {
        trade_kept trade = {.price = 0};
        MOVE_GROWN(trade, trade_kept, today_lots);
        if (!trade_is_sound(order->holding, &trade))
            return snapshot_damaged("a trade is out of range");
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
    saved_order saved = {.frozen = 0};
    MOVE_GROWN(saved, saved_order, undone);
    bool full = saved.kept.open ? tables->working_orders == tables->capacity.orders
                                : tables->finished_count == finished_room(&tables->capacity);
    if (saved.holding >= tables->holding_count || full || saved.undone < 0 || saved.undone > saved.kept.filled ||
        saved.labels.venue_id[TW_VENUE_ID_SIZE - 1] ||
        !order_is_sound(tables, &tables->holdings[saved.holding], &saved.kept, saved.frozen))
        return snapshot_damaged("an order is out of range");
    core_order *order = tables->spare;
    order->kept = saved.kept;
    order->holding = &tables->holdings[saved.holding];
    order_adopt(self, order);
    order->undone = saved.undone;
    order->labels = saved.labels;
    tables->finished_count += saved.kept.open == 0;
    order_freeze(order, saved.kept.open, saved.frozen);
    if (saved.kept.open > 0)
        order_enlist(self, order);
    else
        list_append(&tables->finished, &order->link);
    if (order_is_resting(order))
        order_rest(self, order);
    order->holding->account->forced_orders += order_is_resting(order) && order_is_forced(order);
    order_count_armed(order, order_is_armed(order));
    return trades_load(self, file, order, saved.trades);
}

static int windows_load(core *self, snapshot *file, tally *counts)
{
    for (rate_window *window = counts->windows; window < counts->windows + RATES; window++) {
        for (window->count = 0;;) {
            saved_moment saved;
            MOVE(saved);
            if (saved.count == 0)
                break;
            if (saved.count < 0 || saved.count > 2 * SUM_MAX - window->count ||
                self->tables.moments_taken == self->tables.moment_room)
                return snapshot_damaged("too many requests are counted in one second");
            core_add_moment(self, window, saved.time_ns, saved.count);
        }
    }
    return 0;
}

static int tally_load(core *self, snapshot *file, tally *counts)
{
    MOVE(counts->kept);
    MOVE(counts->own_limits);
    return file->version == 1 ? 0 : windows_load(self, file, counts);
}

/* Groups are numbered in the order of their first accounts. */
static int fields_load(core *self, snapshot *file)
{
    core_tables *tables = &self->tables;
    for (uint32_t i = 0; i < tables->listing_count; i++)
        MOVE_GROWN(tables->listings[i].kept, listing_kept, reference);
    uint32_t groups = 0;
    for (ledger *account = tables->accounts; account < tables->accounts + tables->account_count; account++) {
        MOVE_GROWN(account->kept, ledger_kept, secret_mark);
        TRY(tally_load(self, file, &account->tally));
        if (file->version > 1 && account->group->index == groups) {
            MOVE(account->group->name);
            TRY(tally_load(self, file, &tables->groups[groups++].tally));
        }
    }
    while (groups < tables->group_count)
        TRY(tally_load(self, file, &tables->groups[groups++].tally));
    for (uint32_t i = 0; i < tables->holding_count; i++) {
        MOVE(tables->holdings[i].usage.kept);
        if (file->version == 1)
            continue;
        MOVE(tables->holdings[i].carried);
        MOVE(tables->holdings[i].messages);
    }
    for (uint32_t i = 0; i < tables->book_count && file->version == 1; i++)
        MOVE(tables->books[i].usage.kept);
    return 0;
}

static void count_add(int64_t *sum, int64_t count)
{
    *sum = MIN(*sum + count, SUM_MAX);
}

static void groups_add_up(core_tables *tables)
{
    for (uint32_t i = 0; i < tables->account_count; i++) {
        const ledger *account = &tables->accounts[i];
        count_add(&account->group->tally.kept.orders, account->tally.kept.orders);
        count_add(&account->group->tally.kept.cancels, account->tally.kept.cancels);
    }
    for (uint32_t i = 0; i < tables->holding_count; i++) {
        const holding *held = &tables->holdings[i];
        count_add(&held->book->usage.kept.opened, held->usage.kept.opened);
        count_add(&held->book->usage.kept.cancels, held->usage.kept.cancels);
    }
}

static int charges_load(core *self, snapshot *file)
{
    saved_charges counts = {0, 0};
    core_forget_charges(self);
    if (file->version > 1)
        MOVE(counts);
    int result = 0;
    for (uint32_t i = 0; i < counts.rates && result == 0; i++) {
        record_rates row;
        MOVE(row);
        result = core_set_rates(self, NULL, &row);
    }
    for (uint32_t i = 0; i < counts.message_fees && result == 0; i++) {
        record_message_fees fees;
        MOVE(fees);
        result = core_set_message_fees(self, NULL, &fees);
    }
    self->tables.needs_recharge = false;
    return result == -ENOMEM ? error_set(result, "%s", self->result) : result < 0 ? snapshot_damaged(self->result) : 0;
}

static int definitions_load(core *self, snapshot *file, const snapshot_counts *counts)
{
    holiday_list holidays;
    MOVE(holidays);
    if (core_define_holidays(self, NULL, &holidays) < 0)
        return snapshot_damaged(self->result);
    TRY(file->is_private ? 0 : charges_load(self, file));
    for (uint32_t i = 0; i < counts->instruments; i++) {
        instrument terms;
        MOVE(terms);
        if (core_define_instrument(self, NULL, &terms) < 0)
            return snapshot_damaged(self->result);
    }
    for (uint32_t i = 0; i < counts->accounts; i++) {
        record_account record;
        MOVE(record);
        if (core_define_account(self, NULL, &record) < 0)
            return snapshot_damaged(self->result);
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
    if (format.magic != SNAPSHOT_MAGIC || format.version == 0)
        return error_set(-EPROTO, "this is not a core's snapshot");
    file->version = format.version;
    MOVE(counts);
    int sized = core_size_tables(self, &counts.capacity);
    if (sized < 0)
        return error_set(sized, "%s", self->result);
    self->kept = (core_kept){.last_id = 0};
    MOVE_GROWN(self->kept, core_kept, rules);
    if (self->kept.rules > RULES_NEWEST)
        return error_set(-EPROTONOSUPPORT, "the core's state is under rules %u: it needs a later release",
                         self->kept.rules);
    if (counts.instruments > tables->capacity.instruments || counts.accounts > tables->capacity.accounts)
        return snapshot_damaged("it has more than its tables hold");
    if (core_define_settings(self, NULL, &self->kept.settings) < 0)
        return snapshot_damaged(self->result);
    if (!day_is_sound(self->kept.trading_day) || !day_is_sound(self->kept.settled_day))
        return snapshot_damaged("the trading day is no date");
    TRY(definitions_load(self, file, &counts));
    for (uint32_t i = 0; i < counts.holdings; i++)
        TRY(holding_load(self, file));
    TRY(fields_load(self, file));
    if (!fields_are_sound(tables))
        return snapshot_damaged("a price, an amount or a count is out of range");
    if (file->version > 1)
        groups_add_up(tables);
    for (uint32_t i = 0; i < counts.orders; i++)
        TRY(order_load(self, file));
    int64_t open_lots_needed = tables->open_lots_count;
    for (uint32_t i = 0; i < tables->holding_count; i++)
        open_lots_needed += tables->holdings[i].usage.opening;
    if (open_lots_needed > tables->capacity.fills)
        return snapshot_damaged("there is no room for the working orders' fills");

    for (uint32_t i = 0; i < tables->listing_count; i++)
        core_bound_prices(self, &tables->listings[i]);
    for (uint32_t i = 0; i < tables->holding_count; i++)
        core_revalue(self, &tables->holdings[i]);
    for (uint32_t i = 0; i < tables->account_count; i++) {
        core_sum_funds(self, &tables->accounts[i]);
        core_inherit_limits(self, &tables->accounts[i].tally, self->kept.account_limits);
    }
    for (uint32_t i = 0; i < tables->group_count; i++)
        core_inherit_limits(self, &tables->groups[i].tally, self->kept.group_limits);
    core_watch_moments(self);
    return 0;
}

int core_load(core *self, core_read_fn *read, void *stream)
{
    int result = state_load(self, &(snapshot){.move = read, .stream = stream});
    if (result < 0)
        core_reset(self);
    self->result[0] = 0;
    return result;
}

typedef struct {
    char *bytes;
    size_t capacity, written, read;
} packed_state;

static int packed_write(void *stream, void *data, size_t size)
{
    packed_state *packed = stream;
    TRY(array_reserve(&packed->bytes, &packed->capacity, packed->written + size, 1));
    memcpy(packed->bytes + packed->written, data, size);
    packed->written += size;
    return 0;
}

static int packed_read(void *stream, void *data, size_t size)
{
    packed_state *packed = stream;
    if (size > packed->written - packed->read)
        return snapshot_damaged("it is cut short");
    memcpy(data, packed->bytes + packed->read, size);
    packed->read += size;
    return 0;
}

int core_repack(core *self, core_capacity capacity, repack_choice choice)
{
    packed_state packed = {0};
    char said[sizeof self->result];
    memcpy(said, self->result, sizeof said);
    int result = core_write_state(self, &(snapshot){.move = packed_write, .stream = &packed, .is_private = true},
                                  capacity, choice);
    if (result == 0)
        result = state_load(self, &(snapshot){.move = packed_read, .stream = &packed, .is_private = true});
    free(packed.bytes);
    memcpy(self->result, said, sizeof said);
    return result < 0 ? core_refuse(self, -ENOMEM, "cannot lay the tables out again: %s", error_text()) : 0;
}
