#include "trade/tools/run/outcome.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/error.h"
#include "base/text/json.h"

/* The core's own record comes from replaying its journal, so the comparison covers the journal too. */
typedef struct {
    run_outcome *outcome;
    const partition_state *state;
    audit_list strategies, cores, exchange;
    int result;
} gathering;

static void keep(gathering *self, audit_list *list, const audit_entry *entries, size_t count)
{
    if (self->result == 0)
        self->result = audit_add(list, entries, count);
}

static void on_report(void *context, uint32_t index, const tw_report *report)
{
    gathering *self = context;
    core_account account;
    audit_entry entries[2];
    core_get_account(partition_core(self->state), index, &account);
    if (report->kind == TW_REPORT_ORDER && report->request == report->order) {
        order_request order = {
            .price = report->price, .lots = report->lots, .side = report->side, .offset = report->offset};
        memcpy(order.symbol, report->symbol, sizeof order.symbol);
        entries[0] = audit_from_order(account.id, report->order, &order);
        keep(self, &self->cores, entries, 1);
    }
    keep(self, &self->cores, entries, audit_from_report(account.id, report, entries));
}

static void keep_opening_position(gathering *self, const record_position *held)
{
    audit_entry entry = {.kind = AUDIT_POSITION, .side = held->side, .lots = held->lots};
    memcpy(entry.account, held->account, sizeof entry.account);
    memcpy(entry.symbol, held->symbol, sizeof entry.symbol);
    keep(self, &self->exchange, &entry, 1);
}

static void on_record(void *context, const partition_state *state, const bus_record *record)
{
    gathering *self = context;
    const record_member *member;
    for (size_t at = 0;
         record->type == RECORD_GROUP && (member = record_group_next(bus_record_data(record), record->length, &at));)
        if (member->type == RECORD_POSITION && member->length == sizeof(record_position))
            keep_opening_position(self, (const record_position *)(member + 1));
    if (record->type == RECORD_SETTLE_PRICE && record->length == sizeof(record_settle_price) &&
        state == self->outcome->partitions[0]) {
        const record_settle_price *price = bus_record_data(record);
        json_array_append_new(self->outcome->settlements,
                              json_pack("{si ss% so}", "trading_day", (int)core_trading_day(partition_core(state)),
                                        "symbol", price->symbol, strnlen(price->symbol, sizeof price->symbol), "price",
                                        json_decimal(price->price, PRICE_DECIMALS)));
    }
}

static void add_final_state(gathering *self, const core *counter)
{
    core_status status;
    core_get_status(counter, &status);
    core_totals *totals = &self->outcome->totals;
    totals->orders += status.totals.orders;
    totals->rejected += status.totals.rejected;
    totals->cancels += status.totals.cancels;
    totals->fills += status.totals.fills;
    totals->lots += status.totals.lots;
    self->outcome->alarms += status.alarms;
    for (uint32_t index = 0; index < status.accounts; index++) {
        core_account account;
        core_holding held;
        audit_entry entries[2];
        core_get_account(counter, index, &account);
        for (uint32_t cursor = 0; core_next_position(counter, index, &cursor, &held);)
            keep(self, &self->cores, entries,
                 audit_from_position(account.id, held.contract->symbol, &held.lots, entries));
    }
}

static void add_arms(venue_arms *sum, const partition_state *state)
{
    for (unsigned exchange = 0; exchange < EXCHANGE_COUNT; exchange++) {
        const venue_machine *venue = partition_venue(state, (uint8_t)exchange);
        venue_arms arms = venue ? venue_count_arms(venue) : (venue_arms){0};
        sum->granted += arms.granted;
        sum->fired += arms.fired;
        sum->cycles_max = MAX(sum->cycles_max, arms.cycles_max);
    }
}

static int replay_journals(gathering *self, const cluster *layout, journal_list *journals)
{
    FOR_EACH_OF (core_section, each, layout) {
        char folder[PATH_MAX];
        TRY(cluster_core_folder(layout, each, folder));
        if (access(folder, F_OK) == 0)
            TRY(journals_add(journals, folder));
    }
    TRY(journals_keep_longest(journals));
    if (journals->count != layout->partitions)
        return error_set(-ENOENT, "to give a result, one core of each partition must keep its journal on this host");
    run_outcome *outcome = self->outcome;
    for (size_t i = 0; i < journals->count; i++) {
        TRY(partition_create(&(partition_hooks){.context = self, .report = on_report}, &outcome->partitions[i]));
        self->state = outcome->partitions[outcome->partition_count++];
        TRY(journal_replay(&journals->places[i], BUS_READ_ALL, outcome->partitions[i], on_record, self));
        outcome->cores[i] = partition_core(self->state);
        add_final_state(self, outcome->cores[i]);
        add_arms(&outcome->arms, self->state);
    }
    return self->result;
}

static int gather(gathering *self, const supervisor *run, journal_list *journals)
{
    const cluster *layout = &run->plan->layout;
    bool has_exchange = cluster_count(layout, SECTION_EXCHANGE, UNSET) > 0;
    TRY(replay_journals(self, layout, journals));
    TRY(audit_read(&self->strategies, run->progress->strategy_record_fd));
    TRY(audit_read(&self->exchange, run->progress->exchange_record_fd));
    self->outcome->has_all_records = has_exchange && CLUSTER_FIRST(feed_section, layout)->control;
    TRY(reconcile(&self->strategies, &self->cores, has_exchange ? &self->exchange : NULL, &self->outcome->books));
    return latency_gather(run, &self->outcome->latency, &self->outcome->timed);
}

int outcome_gather(run_outcome *self, const supervisor *run)
{
    self->ticks = atomic_load(&run->progress->ticks);
    self->settlements = json_array();
    gathering work = {.outcome = self};
    int result = gather(&work, run, &self->journals);
    audit_free(&work.strategies);
    audit_free(&work.cores);
    audit_free(&work.exchange);
    return result;
}

void outcome_free(run_outcome *self)
{
    if (!self)
        return;
    for (size_t i = 0; i < self->partition_count; i++)
        partition_destroy(self->partitions[i]);
    journals_free(&self->journals);
    free(self->timed.orders);
    json_decref(self->settlements);
    free(self);
}
