#include "trade/tools/report/history.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/error.h"
#include "trade/state/counter/money.h"

/* Curves take memory, so beyond this many accounts only those of the cluster's strategies get one. */
enum { CURVES_MAX = 16 };

/* One partition's journal as it is read. Prices and times are the first one's, since each gets every tick. */
typedef struct {
    run_history *history;
    const run_outcome *outcome;
    const cluster *layout;
    const core *counter;
    uint32_t partition, trading_day;
    size_t first_account;
    int64_t now_ns;
    bool has_begun, has_new_fill;
    series profit, profit_before_fees;
    int result;
} reading;

void sums_add(trading_sums *self, const trading_sums *more)
{
    self->net += more->net;
    self->fees += more->fees;
    self->fills += more->fills;
    self->lots += more->lots;
}

static int instrument_by_symbol(const void *symbol, const void *item)
{
    return strncmp(symbol, ((const instrument_history *)item)->terms.symbol, TW_SYMBOL_SIZE);
}

/* While the journals are read, the list is in order of symbol. `out` is good until the next call. */
static int find_instrument(reading *self, const char *symbol, instrument_history **out)
{
    run_history *history = self->history;
    size_t count = history->instrument_count, at = 0;
    if (count && (*out = bsearch(symbol, history->instruments, count, sizeof **out, instrument_by_symbol)))
        return 0;
    int index = core_find_instrument(self->counter, symbol);
    if (index < 0)
        return error_set(index, "the journal has no instrument %.15s", symbol);
    TRY(array_reserve(&history->instruments, &history->instrument_capacity, count + 1, sizeof **out));
    while (at < count && instrument_by_symbol(symbol, &history->instruments[at]) > 0)
        at++;
    *out = &history->instruments[at];
    memmove(*out + 1, *out, (count - at) * sizeof **out);
    **out = (instrument_history){.terms = *core_instrument(self->counter, (uint32_t)index)};
    history->instrument_count++;
    return 0;
}

static int find_day(run_history *history, uint32_t trading_day, day_history **out)
{
    size_t at = history->day_count;
    while (at > 0 && history->days[at - 1].trading_day != trading_day)
        at--;
    if (at == 0) {
        TRY(array_reserve(&history->days, &history->day_capacity, history->day_count + 1, sizeof **out));
        history->days[history->day_count] = (day_history){.trading_day = trading_day};
        at = ++history->day_count;
    }
    *out = &history->days[at - 1];
    return 0;
}

static account_history *account_at(const reading *self, uint32_t index)
{
    return &self->history->accounts[self->first_account + index];
}

static uint32_t accounts_known(const reading *self)
{
    return (uint32_t)(self->history->account_count - self->first_account);
}

static bool has_strategy(const cluster *layout, const char *account)
{
    FOR_EACH_OF (strategy_section, strategy, layout)
        if (strcmp(strategy->account, account) == 0)
            return true;
    return false;
}

static int add_new_accounts(reading *self)
{
    run_history *history = self->history;
    for (uint32_t index = accounts_known(self); index < core_account_count(self->counter); index++) {
        core_account account;
        core_holding held;
        core_get_account(self->counter, index, &account);
        TRY(array_reserve(&history->accounts, &history->account_capacity, history->account_count + 1,
                          sizeof *history->accounts));
        account_history *added = &history->accounts[history->account_count++];
        *added = (account_history){
            .opening_balance = account.previous_balance,
            .day_base = account.previous_balance + account.deposits,
            .day.fees = account.funds.fees,
            .closed_profit = account.funds.closed_profit,
            .has_curve = history->account_count <= CURVES_MAX || has_strategy(self->layout, account.id),
            .has_traded = account.totals.fills > 0 || core_next_position(self->counter, index, &(uint32_t){0}, &held)};
        memcpy(added->id, account.id, sizeof added->id);
    }
    return 0;
}

static int sample_profit(reading *self)
{
    int64_t net = 0, fees = 0;
    for (uint32_t index = 0; index < accounts_known(self); index++) {
        account_history *account = account_at(self, index);
        int64_t profit = account->sums.net;
        if (account->has_traded)
            profit += core_funds(self->counter, index).balance - account->day_base;
        if (account->has_curve)
            TRY(series_set(&account->profit, self->now_ns, profit));
        net += profit;
        fees += account->sums.fees + account->day.fees;
    }
    self->has_new_fill = false;
    TRY(series_set(&self->profit, self->now_ns, net));
    return series_set(&self->profit_before_fees, self->now_ns, net + fees);
}

/* After a settlement, the day's closing balance has become the next one's previous balance. */
static int close_day(reading *self, bool is_settled)
{
    day_history *day = NULL;
    if (self->trading_day)
        TRY(find_day(self->history, self->trading_day, &day));
    for (uint32_t index = 0; index < accounts_known(self); index++) {
        core_account now;
        core_get_account(self->counter, index, &now);
        account_history *account = account_at(self, index);
        account->balance = is_settled ? now.previous_balance : now.funds.balance;
        account->margin = now.funds.margin;
        account->day.net = account->balance - account->day_base;
        sums_add(&account->sums, &account->day);
        sums_add(&self->history->sums, &account->day);
        if (day) {
            sums_add(&day->sums, &account->day);
            day->orders += now.totals.orders - account->orders;
            day->balance += account->balance;
            day->margin += account->margin;
        }
        account->orders = now.totals.orders;
        account->closed_profit = 0;
        account->day = (trading_sums){0};
        account->day_base = account->balance;
    }
    return 0;
}

static void take_deposit(reading *self)
{
    for (uint32_t index = 0; index < accounts_known(self); index++) {
        core_account now;
        core_get_account(self->counter, index, &now);
        account_at(self, index)->day_base = now.previous_balance + now.deposits;
    }
}

static int take_opening_positions(reading *self, const bus_record *record)
{
    const record_member *member;
    for (size_t at = 0; (member = record_group_next(bus_record_data(record), record->length, &at));) {
        const record_position *held = (const record_position *)(member + 1);
        instrument_history *contract;
        if (member->type != RECORD_POSITION || member->length != sizeof *held)
            continue;
        TRY(find_instrument(self, held->symbol, &contract));
        contract->opening_lots += held->side == TW_BUY ? held->lots : -held->lots;
        contract->opening_price = held->price;
    }
    return 0;
}

static int take_tick(reading *self, const record_tick *tick)
{
    self->now_ns = MAX(self->now_ns, tick->time_ns);
    if (self->partition > 0 || !self->trading_day || core_find_instrument(self->counter, tick->mark.symbol) < 0)
        return 0;
    day_history *day;
    instrument_history *contract;
    TRY(timeline_add(&self->history->times, self->now_ns));
    TRY(find_day(self->history, self->trading_day, &day));
    day->start_ns = day->start_ns ? day->start_ns : self->now_ns;
    TRY(find_instrument(self, tick->mark.symbol, &contract));
    contract->ticks++;
    bool has_price = tick->mark.last > 0 &&
                     tick->mark.last <= money_highest_price(contract->terms.multiplier, contract->terms.price_tick);
    return has_price ? series_observe(&contract->price, self->now_ns, tick->mark.last) : 0;
}

static int take_record(reading *self, const bus_record *record)
{
    self->history->lacks_start |= !self->has_begun && record->sequence > 1;
    self->has_begun = true;
    TRY(add_new_accounts(self));
    bool is_settled = record->type == RECORD_SETTLE && core_trading_day(self->counter) != self->trading_day;
    bool is_tick = record->type == RECORD_TICK && record->length == sizeof(record_tick);
    if (is_settled)
        TRY(close_day(self, true));
    self->trading_day = core_trading_day(self->counter);
    if (record->type == RECORD_DEPOSIT)
        take_deposit(self);
    if (record->type == RECORD_GROUP)
        TRY(take_opening_positions(self, record));
    if (is_tick)
        TRY(take_tick(self, bus_record_data(record)));
    return is_tick || is_settled || self->has_new_fill ? sample_profit(self) : 0;
}

static int take_trade(reading *self, account_history *account, const tw_report *report, const instrument *terms)
{
    run_history *history = self->history;
    const tw_position *held = &report->position;
    TRY(array_reserve(&history->trades, &history->trade_capacity, history->trade_count + 1, sizeof *history->trades));
    history_trade *trade = &history->trades[history->trade_count];
    *trade =
        (history_trade){.time_ns = self->now_ns,
                        .price = report->fill_price,
                        .price_tick = terms->price_tick,
                        .fee = report->funds.fees - account->day.fees,
                        .closed_profit = report->funds.closed_profit - account->closed_profit,
                        .serial = history->trade_count++,
                        .lots = report->fill_lots,
                        .position = held->long_today + held->long_yesterday - held->short_today - held->short_yesterday,
                        .side = report->side,
                        .offset = report->offset};
    memcpy(trade->account, account->id, sizeof trade->account);
    memcpy(trade->symbol, terms->symbol, sizeof trade->symbol);
    account->closed_profit = report->funds.closed_profit;
    return 0;
}

static int take_refusal(reading *self, const tw_report *report)
{
    run_history *history = self->history;
    for (size_t i = 0; i < history->refusal_count; i++) {
        refusal_history *known = &history->refusals[i];
        if (known->first.kind != report->kind || known->first.reason != report->reason ||
            known->first.rule != report->rule)
            continue;
        if (self->now_ns < known->time_ns) /* in an earlier partition's journal */
            *known = (refusal_history){known->count, self->now_ns, *report};
        known->count++;
        return 0;
    }
    TRY(array_reserve(&history->refusals, &history->refusal_capacity, history->refusal_count + 1,
                      sizeof *history->refusals));
    history->refusals[history->refusal_count++] = (refusal_history){1, self->now_ns, *report};
    return 0;
}

static int take_fill(reading *self, account_history *account, const tw_report *report)
{
    instrument_history *contract;
    TRY(find_instrument(self, report->symbol, &contract));
    TRY(array_reserve(&contract->fills, &contract->fill_capacity, contract->sums.fills + 1, sizeof *contract->fills));
    TRY(take_trade(self, account, report, &contract->terms));
    trading_sums fill = {
        .fees = report->funds.fees - account->day.fees, .fills = 1, .lots = (uint64_t)report->fill_lots};
    contract->fills[contract->sums.fills] = (history_fill){
        self->now_ns, report->fill_price, fill.fees, report->side == TW_BUY ? report->fill_lots : -report->fill_lots};
    sums_add(&contract->sums, &fill);
    sums_add(&account->day, &fill);
    account->has_traded = self->has_new_fill = true;
    return 0;
}

static void on_record(void *context, const partition_state *state, const bus_record *record)
{
    (void)state;
    reading *self = context;
    if (self->result == 0)
        self->result = take_record(self, record);
}

static void on_report(void *context, uint32_t index, const tw_report *report)
{
    reading *self = context;
    if (report->kind == TW_REPORT_FILL && self->result == 0 && index < accounts_known(self))
        self->result = take_fill(self, account_at(self, index), report);
    bool is_refusal =
        report->kind == TW_REPORT_CANCEL_REJECTED || (report->kind == TW_REPORT_ORDER && report->state == TW_REJECTED);
    if (is_refusal && self->result == 0)
        self->result = take_refusal(self, report);
    if (report->kind != TW_REPORT_ORDER || report->request != report->order)
        return;
    const timed_orders *timed = &self->outcome->timed;
    const timed_order *order = latency_find(timed, trace_key(self->partition, index, report->order));
    if (order)
        self->history->order_times_ns[order - timed->orders] = self->now_ns;
}

static int finish_partition(reading *self)
{
    TRY(self->result);
    TRY(close_day(self, false));
    for (uint32_t index = 0; index < accounts_known(self); index++) {
        core_holding held;
        for (uint32_t cursor = 0; core_next_position(self->counter, index, &cursor, &held);) {
            instrument_history *contract;
            TRY(find_instrument(self, held.contract->symbol, &contract));
            contract->closing_lots +=
                held.lots.long_today + held.lots.long_yesterday - held.lots.short_today - held.lots.short_yesterday;
            contract->closing_price = held.last == TW_NO_PRICE ? contract->opening_price : held.last;
        }
    }
    TRY(series_add(&self->history->profit, &self->profit));
    return series_add(&self->history->profit_before_fees, &self->profit_before_fees);
}

static int read_partition(reading *self)
{
    partition_state *state;
    journal_place place = self->outcome->journals.places[self->partition];
    TRY(partition_create(&(partition_hooks){.context = self, .report = on_report}, &state));
    self->counter = partition_core(state);
    self->first_account = self->history->account_count;
    int result = journal_replay(&place, BUS_READ_ALL, state, on_record, self);
    if (result == 0)
        result = finish_partition(self);
    partition_destroy(state);
    series_free(&self->profit);
    series_free(&self->profit_before_fees);
    return result;
}

static int fill_by_time(const void *a, const void *b)
{
    const history_fill *left = a, *right = b;
    return (left->time_ns > right->time_ns) - (left->time_ns < right->time_ns);
}

/* The counter keeps profit by account. An instrument's is what its trades brought in, and what is still held. */
static int work_out_profit(instrument_history *self, const timeline *times)
{
    size_t fill_count = self->sums.fills;
    if (fill_count > 0)
        qsort(self->fills, fill_count, sizeof *self->fills, fill_by_time);
    int64_t lots = self->opening_lots, price = self->opening_price, cash = -lots * price, fees = 0;
    for (size_t tick = 0, fill = 0; tick < self->price.count || fill < fill_count;) {
        int64_t time_ns;
        if (fill == fill_count ||
            (tick < self->price.count && self->price.points[tick].time_ns <= self->fills[fill].time_ns)) {
            time_ns = self->price.points[tick].time_ns;
            price = self->price.points[tick++].value;
        } else {
            const history_fill *next = &self->fills[fill++];
            time_ns = next->time_ns;
            price = price ? price : next->price;
            lots += next->lots;
            cash -= next->lots * next->price;
            fees += next->fee;
        }
        TRY(series_set(&self->position, time_ns, lots));
        TRY(series_set(&self->profit, time_ns, money_profit((cash + lots * price) * self->terms.multiplier) - fees));
    }
    self->sums.net = money_profit((cash + self->closing_lots * self->closing_price) * self->terms.multiplier) - fees;
    return times->count ? series_set(&self->profit, times->sessions[times->count - 1].end_ns, self->sums.net) : 0;
}

static int larger_first(uint64_t left, uint64_t right)
{
    return (left < right) - (left > right);
}

static int instrument_by_activity(const void *a, const void *b)
{
    const instrument_history *left = a, *right = b;
    int order = left->sums.fills != right->sums.fills ? larger_first(left->sums.fills, right->sums.fills)
                                                      : larger_first(left->ticks, right->ticks);
    return order ? order : strcmp(left->terms.symbol, right->terms.symbol);
}

static int account_by_activity(const void *a, const void *b)
{
    const account_history *left = a, *right = b;
    int order = larger_first(left->sums.fills, right->sums.fills);
    return order ? order : strcmp(left->id, right->id);
}

static int trade_by_time(const void *a, const void *b)
{
    const history_trade *left = a, *right = b;
    return left->time_ns != right->time_ns ? (left->time_ns > right->time_ns ? 1 : -1)
                                           : larger_first(right->serial, left->serial);
}

static int refusal_by_count(const void *a, const void *b)
{
    return larger_first(((const refusal_history *)a)->count, ((const refusal_history *)b)->count);
}

int history_gather(run_history *self, const run_outcome *outcome, const cluster *layout)
{
    *self = (run_history){.order_times_ns = calloc(outcome->timed.count + 1, sizeof *self->order_times_ns)};
    if (!self->order_times_ns)
        return error_set(-ENOMEM, "not enough memory");
    for (uint32_t i = 0; i < outcome->journals.count; i++)
        TRY(read_partition(&(reading){.history = self, .outcome = outcome, .layout = layout, .partition = i}));
    for (size_t i = 0; i < self->instrument_count; i++)
        TRY(work_out_profit(&self->instruments[i], &self->times));
    if (self->instrument_count > 0)
        qsort(self->instruments, self->instrument_count, sizeof *self->instruments, instrument_by_activity);
    if (self->account_count > 0)
        qsort(self->accounts, self->account_count, sizeof *self->accounts, account_by_activity);
    if (self->trade_count > 0)
        qsort(self->trades, self->trade_count, sizeof *self->trades, trade_by_time);
    if (self->refusal_count > 0)
        qsort(self->refusals, self->refusal_count, sizeof *self->refusals, refusal_by_count);
    return 0;
}

void history_free(run_history *self)
{
    for (size_t i = 0; i < self->instrument_count; i++) {
        series_free(&self->instruments[i].price);
        series_free(&self->instruments[i].profit);
        series_free(&self->instruments[i].position);
        free(self->instruments[i].fills);
    }
    for (size_t i = 0; i < self->account_count; i++)
        series_free(&self->accounts[i].profit);
    timeline_free(&self->times);
    series_free(&self->profit);
    series_free(&self->profit_before_fees);
    free(self->instruments);
    free(self->accounts);
    free(self->days);
    free(self->trades);
    free(self->refusals);
    free(self->order_times_ns);
}
