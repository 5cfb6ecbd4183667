#include "ctp/dropin/day.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/array.h"
#include "base/clock.h"

/* A trade that an operator booked has no order, and CTP's trades need one. Its id is this and its report's number. */
#define MADE_UP_ORDER (UINT64_C(0x7f) << 56)

typedef struct {
    uint64_t ref;
    int front_id, session_id;
} ref_key;

typedef struct {
    char exchange[TW_NAME_SIZE], id[CTP_ID_SIZE];
} sys_id_key;

static sys_id_key sys_id_key_of(const char *exchange, const char *sys_id)
{
    sys_id_key key = {"", ""};
    CTP_PUT(key.exchange, exchange);
    ctp_id_trim(key.id, sys_id);
    return key;
}

static day_order *order_at(const ctp_day *self, size_t place)
{
    return place == HASH_ABSENT ? NULL : &self->orders[place];
}

day_order *ctp_day_find(const ctp_day *self, uint64_t id)
{
    return order_at(self, hash_map_get_index(&self->by_id, HASH_NUMBER(id)));
}

day_order *ctp_day_find_ref(const ctp_day *self, int front_id, int session_id, const char *ref)
{
    ref_key key = {ctp_ref_read(ref), front_id, session_id};
    return order_at(self, hash_map_get_index(&self->by_ref, HASH_OBJECT(key)));
}

day_order *ctp_day_find_sys_id(const ctp_day *self, const char *exchange, const char *sys_id)
{
    sys_id_key key = sys_id_key_of(exchange, sys_id);
    return order_at(self, hash_map_get_index(&self->by_sys_id, HASH_OBJECT(key)));
}

bool ctp_day_has_session(const ctp_day *self, int session_id)
{
    return hash_map_get_index(&self->sessions, HASH_OBJECT(session_id)) != HASH_ABSENT;
}

int ctp_day_add(ctp_day *self, const day_order *order)
{
    size_t place = self->order_count;
    const ctp_identity *identity = &order->identity;
    ref_key key = {ctp_ref_read(identity->ref), identity->front_id, identity->session_id};
    TRY(array_reserve(&self->orders, &self->order_room, place + 1, sizeof *order));
    self->orders[self->order_count++] = *order;
    self->orders[place].first_trade = DAY_NONE;
    TRY(hash_map_put_index(&self->by_id, HASH_NUMBER(order->last.order), place));
    TRY(hash_map_put_index(&self->by_ref, HASH_OBJECT(key), place));
    return hash_map_put_index(&self->sessions, HASH_OBJECT(key.session_id), place);
}

/* A program of another kind may give two orders one tag. */
static int add_reported(ctp_day *self, const tw_report *report)
{
    day_order order = {.last.order = report->order, .identity = ctp_identity_read(report)};
    if (ctp_day_find_ref(self, order.identity.front_id, order.identity.session_id, order.identity.ref))
        order.identity = ctp_identity_of_other(report);
    return ctp_day_add(self, &order);
}

static int list_news(ctp_day *self, day_order *order)
{
    if (order->is_listed)
        return 0;
    TRY(array_reserve(&self->listed, &self->listed_room, self->listed_count + 1, sizeof *self->listed));
    self->listed[self->listed_count++] = (uint32_t)(order - self->orders);
    order->is_listed = true;
    return 0;
}

day_order *ctp_day_next_news(ctp_day *self)
{
    if (self->first_listed == self->listed_count) {
        self->first_listed = self->listed_count = 0;
        return NULL;
    }
    day_order *order = &self->orders[self->listed[self->first_listed++]];
    order->is_listed = false;
    return order;
}

/* Our own id stands in where the exchange's is missing, too long or another order's. */
static int name_order(ctp_day *self, day_order *order)
{
    const tw_report *last = &order->last;
    size_t length = strnlen(last->venue_order_id, sizeof last->venue_order_id);
    if (order->sys_id[0] || (length == 0 && (last->state == TW_SENT || last->state == TW_REJECTED)))
        return 0;
    if (length > 0 && length < CTP_ID_SIZE && !ctp_day_find_sys_id(self, order->exchange, last->venue_order_id))
        CTP_PUT(order->sys_id, last->venue_order_id);
    else
        snprintf(order->sys_id, sizeof order->sys_id, "T%llx", (unsigned long long)last->order);
    sys_id_key key = sys_id_key_of(order->exchange, order->sys_id);
    return hash_map_put_index(&self->by_sys_id, HASH_OBJECT(key), (size_t)(order - self->orders));
}

static int take_state(ctp_day *self, day_order *order, const tw_report *report, uint64_t told)
{
    const tw_report *last = &order->last;
    if (last->state && report->number <= last->number)
        return 0;
    bool is_news = report->state != last->state || report->filled_lots != last->filled_lots ||
                   report->kind == TW_REPORT_CANCEL_SENT;
    if (!last->state)
        order->placed_ns = report->time_ns - report->age_ms * NS_PER_MS;
    order->is_cancelling = report->state < TW_FILLED && (order->is_cancelling || report->kind == TW_REPORT_CANCEL_SENT);
    order->last = *report;
    TRY(name_order(self, order));
    if (!is_news || (told && report->number <= told))
        return 0;
    return list_news(self, order);
}

static int compare_numbers(const void *number, const void *trade)
{
    uint64_t left = *(const uint64_t *)number, right = ((const day_trade *)trade)->number;
    return (left > right) - (left < right);
}

/* A report gives only the account's sums, so a trade's own money is what they moved by. */
static int take_trade(ctp_day *self, day_order *order, const tw_report *report, uint64_t told)
{
    if (self->trade_count && report->number <= self->trades[self->trade_count - 1].number) {
        day_trade *known = bsearch(&report->number, self->trades, self->trade_count, sizeof *known, compare_numbers);
        if (known)
            known->is_undone = false;
        return 0;
    }
    TRY(array_reserve(&self->trades, &self->trade_room, self->trade_count + 1, sizeof *self->trades));
    uint32_t place = (uint32_t)self->trade_count++;
    day_trade *trade = &self->trades[place];
    *trade = (day_trade){.number = report->number,
                         .time_ns = report->time_ns,
                         .price = report->fill_price,
                         .fee = report->funds.fees - self->funds.fees,
                         .closed_profit = report->funds.closed_profit - self->funds.closed_profit,
                         .lots = report->fill_lots,
                         .order = (uint32_t)(order - self->orders),
                         .next = DAY_NONE,
                         .is_news = report->number > told};
    memcpy(trade->id, report->trade_id, sizeof trade->id - 1);
    self->funds = report->funds;
    *(order->first_trade == DAY_NONE ? &order->first_trade : &self->trades[order->last_trade].next) = place;
    order->last_trade = place;
    return trade->is_news ? list_news(self, order) : 0;
}

/* A correction's money has all moved by now, and its new fill follows. */
static void take_bust(ctp_day *self, const tw_report *report)
{
    for (day_trade *trade = self->trades + self->trade_count; trade-- > self->trades;) {
        const tw_report *order = &self->orders[trade->order].last;
        if (trade->is_undone || trade->number > report->number || order->side != report->side ||
            strncmp(trade->id, report->trade_id, sizeof trade->id - 1) != 0 ||
            strcmp(order->symbol, report->symbol) != 0)
            continue;
        trade->is_undone = true;
        self->funds.fees -= trade->fee;
        self->funds.closed_profit -= trade->closed_profit;
        return;
    }
}

void ctp_day_doubt_trades(ctp_day *self)
{
    for (size_t i = 0; i < self->trade_count; i++)
        self->trades[i].is_undone = true;
}

int ctp_day_take(ctp_day *self, const tw_report *report, const char *exchange, uint64_t told)
{
    tw_report made_up;
    if (report->kind == TW_REPORT_BUST)
        take_bust(self, report);
    if (!report->order && report->kind == TW_REPORT_FILL) {
        made_up = *report;
        made_up.order = MADE_UP_ORDER | report->number;
        made_up.state = TW_FILLED;
        made_up.price = report->fill_price;
        made_up.lots = made_up.filled_lots = report->fill_lots;
        report = &made_up;
    }
    if (!report->order)
        return 0;
    day_order *order = ctp_day_find(self, report->order);
    if (report->kind == TW_REPORT_CANCEL_REJECTED) {
        if (order && !report->rule)
            order->is_cancelling = false;
        return 0;
    }
    if (!order) {
        TRY(add_reported(self, report));
        order = &self->orders[self->order_count - 1];
    }
    CTP_PUT(order->exchange, exchange);
    TRY(take_state(self, order, report, told));
    return report->kind == TW_REPORT_FILL ? take_trade(self, order, report, told) : 0;
}

void ctp_day_free(ctp_day *self)
{
    free(self->orders);
    free(self->trades);
    free(self->listed);
    hash_map *maps[] = {&self->by_id, &self->by_ref, &self->by_sys_id, &self->sessions};
    for (size_t i = 0; i < COUNT_OF(maps); i++)
        hash_map_free(maps[i]);
    *self = (ctp_day){0};
}

int ctp_day_renew(ctp_day *self)
{
    ctp_day old = *self;
    *self = (ctp_day){0};
    int result = 0;
    for (size_t i = 0; i < old.order_count && result == 0; i++)
        if (!old.orders[i].last.state)
            result = ctp_day_add(self, &old.orders[i]);
    ctp_day_free(&old);
    return result;
}
