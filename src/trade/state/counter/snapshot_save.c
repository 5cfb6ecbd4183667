/* Writes the state, whole or without what a settlement has left dead. */
#include <stdlib.h>

#include "trade/state/counter/exposure.h"
#include "trade/state/counter/snapshot.h"

enum { LEFT_OUT = 0 };

/* For each instrument and holding, its place in the snapshot counted from 1. */
typedef struct {
    const core_tables *tables;
    uint32_t *listings, *holdings;
    snapshot_counts counts;
} selection;

/* An order that the settlement expired is remembered for a day, in case the venue has filled it all the same. */
static bool holding_is_alive(const holding *held)
{
    return holding_has_lots(held) || (held->has_expired_order && !held->forgets_orders);
}

static bool listing_is_alive(const core *self, const listing *contract)
{
    uint32_t last_day = contract->kept.listed.expire_date;
    return !contract->kept.is_delisted && (!last_day || last_day >= self->kept.trading_day);
}

static uint32_t order_place(const selection *chosen, const core_order *order)
{
    return order->holding->forgets_orders ? LEFT_OUT : chosen->holdings[order->holding - chosen->tables->holdings];
}

static void choose(const core *self, repack_choice choice, selection *out)
{
    const core_tables *tables = &self->tables;
    snapshot_counts *counts = &out->counts;
    for (uint32_t i = 0; i < tables->holding_count; i++)
        if (choice == REPACK_ALL || holding_is_alive(&tables->holdings[i])) {
            out->holdings[i] = ++counts->holdings;
            out->listings[tables->holdings[i].listing->index] = true;
        }
    for (uint32_t i = 0; i < tables->listing_count; i++)
        if (choice == REPACK_ALL || out->listings[i] || listing_is_alive(self, &tables->listings[i]))
            out->listings[i] = ++counts->instruments;
    counts->orders = tables->working_orders;
    for (const list_node *link = tables->finished.next; link != &tables->finished; link = link->next)
        counts->orders += order_place(out, order_of_link(link)) != LEFT_OUT;
}

static int holding_save(snapshot *file, const holding *held, uint32_t instrument_index)
{
    saved_holding saved = {.account = held->account->index, .instrument = instrument_index};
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

static int tally_save(snapshot *file, const tally *counts, tally_counts kept)
{
    MOVE(kept);
    MOVE(counts->own_limits);
    for (const rate_window *window = counts->windows; window < counts->windows + RATES; window++) {
        for (const rate_moment *moment = window->newest ? window->newest->next : NULL; moment;
             moment = moment == window->newest ? NULL : moment->next) {
            saved_moment saved = {moment->time_ns, moment->count};
            MOVE(saved);
        }
        MOVE((saved_moment){0});
    }
    return 0;
}

/* A group follows the first of its accounts, so one that they have all left is not written. */
static int accounts_save(snapshot *file, const core_tables *tables, uint32_t *is_written)
{
    for (const ledger *account = tables->accounts; account < tables->accounts + tables->account_count; account++) {
        const owner_group *group = account->group;
        MOVE(account->kept);
        TRY(tally_save(file, &account->tally, account->tally.kept));
        if (is_written[group->index])
            continue;
        is_written[group->index] = true;
        tally_counts seconds = group->tally.kept;
        seconds.orders = seconds.cancels = 0;
        MOVE(group->name);
        TRY(tally_save(file, &group->tally, seconds));
    }
    return 0;
}

static int orders_save(snapshot *file, const selection *chosen, const list_node *list)
{
    for (const list_node *link = list->next; link != list; link = link->next) {
        const core_order *order = order_of_link(link);
        if (order_place(chosen, order) == LEFT_OUT)
            continue;
        saved_order saved = {order->kept, order->frozen, order_place(chosen, order) - 1, 0, order->undone,
                             0,           order->labels};
        for (const booked_trade *trade = order->trades; trade; trade = trade->next_of_order)
            saved.trades++;
        MOVE(saved);
        for (const booked_trade *trade = order->trades; trade; trade = trade->next_of_order)
            MOVE(trade->kept);
    }
    return 0;
}

static int charges_save(const core *self, snapshot *file)
{
    saved_charges counts = {core_rate_count(self), core_message_fee_count(self)};
    MOVE(counts);
    const record_rates *row;
    for (uint64_t cursor = 0; (row = core_next_rates(self, &cursor));)
        MOVE(*row);
    for (uint32_t i = 0; i < counts.message_fees; i++)
        MOVE(*core_message_fees_at(self, i));
    return 0;
}

static int state_save(const core *self, snapshot *file, const selection *chosen, uint32_t *group_marks)
{
    const core_tables *tables = &self->tables;
    snapshot_format format = {SNAPSHOT_MAGIC, SNAPSHOT_VERSION};
    MOVE(format);
    MOVE(chosen->counts);
    MOVE(self->kept);
    MOVE(self->holidays);
    TRY(file->is_private ? 0 : charges_save(self, file));
    for (uint32_t i = 0; i < tables->listing_count; i++)
        if (chosen->listings[i])
            MOVE(tables->listings[i].terms);
    for (uint32_t i = 0; i < tables->account_count; i++) {
        record_account record = {0};
        memcpy(record.id, tables->accounts[i].id, sizeof record.id);
        memcpy(record.owner, tables->accounts[i].group->id, sizeof record.owner);
        MOVE(record);
    }
    for (uint32_t i = 0; i < tables->holding_count; i++)
        if (chosen->holdings[i])
            TRY(holding_save(file, &tables->holdings[i], chosen->listings[tables->holdings[i].listing->index] - 1));
    for (uint32_t i = 0; i < tables->listing_count; i++)
        if (chosen->listings[i])
            MOVE(tables->listings[i].kept);
    TRY(accounts_save(file, tables, group_marks));
    for (uint32_t i = 0; i < tables->holding_count; i++)
        if (chosen->holdings[i]) {
            MOVE(tables->holdings[i].usage.kept);
            MOVE(tables->holdings[i].carried);
            message_tally messages =
                core_has_rules(self, RULES_0_2) ? tables->holdings[i].messages : (message_tally){0};
            MOVE(messages);
        }
    for (uint32_t i = 0; i < tables->account_count; i++)
        TRY(orders_save(file, chosen, &tables->accounts[i].working));
    return orders_save(file, chosen, &tables->finished);
}

int core_write_state(const core *self, snapshot *file, core_capacity capacity, repack_choice choice)
{
    const core_tables *tables = &self->tables;
    uint32_t *places = calloc(tables->listing_count + tables->holding_count + tables->group_count + 1, sizeof *places);
    if (!places)
        return error_set(-ENOMEM, "not enough memory to write the core's state");
    selection chosen = {
        tables, places, places + tables->listing_count, {.capacity = capacity, .accounts = tables->account_count}};
    choose(self, choice, &chosen);
    int result = state_save(self, file, &chosen, chosen.holdings + tables->holding_count);
    free(places);
    return result;
}

typedef struct {
    core_write_fn *write;
    void *stream;
} writer;

static int write_piece(void *context, void *data, size_t size)
{
    const writer *to = context;
    return to->write(to->stream, data, size);
}

int core_save(const core *self, core_write_fn *write, void *stream)
{
    writer to = {write, stream};
    return core_write_state(self, &(snapshot){.move = write_piece, .stream = &to}, self->tables.capacity, REPACK_ALL);
}
