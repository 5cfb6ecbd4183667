/* Writes a paper exchange's file. Each change is there before any message tells of it, so a kill contradicts none. */
#include <fcntl.h>
#include <unistd.h>

#include "base/crc32c.h"
#include "base/file.h"
#include "trade/roles/exchange/keep_format.h"
#include "trade/roles/exchange/simulator.h"

static void put_bytes(exchange_simulator *self, const void *data, size_t size)
{
    size_t at = self->kept.batch.count;
    self->kept.batch.items = store_grow(self->kept.batch.items, at + size, &self->kept.batch.capacity, 1);
    memcpy(self->kept.batch.items + at, data, size);
    self->kept.batch.count += size;
}

static void put(simulator_session *session, keep_kind kind, const void *entry, size_t size)
{
    put_bytes(session->owner, &(keep_tag){kind, session->partition, session->exchange}, sizeof(keep_tag));
    put_bytes(session->owner, entry, size);
}

static void put_order(exchange_simulator *self, size_t index)
{
    const exchange_order *order = &self->orders.items[index];
    const order_detail *detail = &self->details.items[index];
    keep_order entry = {.index = index,
                        .request = order->request,
                        .price = order->price,
                        .ahead = detail->ahead,
                        .value = detail->value,
                        .lots = order->lots,
                        .filled_lots = order->filled_lots,
                        .side = order->side,
                        .offset = order->offset,
                        .flags = order->flags,
                        .state = order->state};
    memcpy(entry.client_id, order->client_id, sizeof entry.client_id);
    memcpy(entry.account, order->account, sizeof entry.account);
    memcpy(entry.symbol, order->symbol, sizeof entry.symbol);
    for (size_t side = 0; side < 2 && detail->book != HASH_ABSENT; side++) {
        entry.quoted_prices[side] = self->books[detail->book].quoted[side].price;
        entry.taken[side] = self->books[detail->book].quoted[side].taken;
    }
    put(&self->sessions[order->session], KEEP_ORDER, &entry, sizeof entry);
}

static void put_report(simulator_session *session, const simulator_report *report)
{
    keep_report entry = {.order = report->order == HASH_ABSENT ? UINT64_MAX : report->order,
                         .number = report->number,
                         .sent_ns = report->stamp.time_ns,
                         .price = report->price,
                         .average_price = report->average_price,
                         .seq = report->stamp.seq,
                         .lots = report->lots,
                         .filled_lots = report->filled_lots,
                         .type = report->stamp.type,
                         .event = (uint8_t)report->event,
                         .status = (uint8_t)report->status,
                         .reason = report->reason,
                         .has_text = report->text != NULL};
    memcpy(entry.client_id, report->client_id, sizeof entry.client_id);
    memcpy(entry.original_id, report->original_id, sizeof entry.original_id);
    memcpy(entry.trade_id, report->trade_id, sizeof entry.trade_id);
    put(session, KEEP_REPORT, &entry, sizeof entry);
}

/* An order changes only with a report, or by moving up its queue. */
static void put_session(simulator_session *session, size_t orders_before)
{
    const fix_session_state *fix = &session->fix.state;
    if (fix->next_in == session->kept.next_in && fix->next_out == session->kept.next_out && !session->kept.sent_shrank)
        return;
    put(session, KEEP_SESSION, &(keep_session){fix->next_in, fix->next_out, session->kept.sent_shrank, 0},
        sizeof(keep_session));
    for (size_t i = session->kept.sent_shrank ? 0 : session->kept.sent; i < session->sent.count; i++) {
        if (session->sent.items[i].order < orders_before)
            put_order(session->owner, session->sent.items[i].order);
        put_report(session, &session->sent.items[i]);
    }
    session->kept.sent = session->sent.count;
    session->kept.sent_shrank = false;
    session->kept.next_in = fix->next_in;
    session->kept.next_out = fix->next_out;
}

/* Adds a batch of all that the file lacks, and returns whether there is anything. */
static bool put_batch(exchange_simulator *self, bool even_if_empty)
{
    size_t start = self->kept.batch.count, orders_before = self->kept.orders;
    keep_batch head = {0};
    put_bytes(self, &head, sizeof head);
    while (self->kept.orders < self->orders.count)
        put_order(self, self->kept.orders++);
    while (self->kept.changed.count > 0)
        put_order(self, self->kept.changed.items[--self->kept.changed.count]);
    for (size_t i = 0; i < self->options.session_count; i++)
        put_session(&self->sessions[i], orders_before);
    if (self->kept.batch.count == start + sizeof head && !even_if_empty)
        return false;

    _Static_assert(EXCHANGE_COUNT <= 8, "the file has room for each exchange's count of trades");
    keep_totals totals = {self->forgotten, self->yesterdays_orders, self->yesterdays_last_report, self->reports,
                          .trading_day = self->trading_day};
    memcpy(totals.trades, self->trades, sizeof self->trades);
    put_bytes(self, &(keep_tag){.kind = KEEP_TOTALS}, sizeof(keep_tag));
    put_bytes(self, &totals, sizeof totals);
    head.size = self->kept.batch.count - start - sizeof head;
    head.checksum = crc32c(0, self->kept.batch.items + start + sizeof head, head.size);
    head.size_checksum = crc32c(0, &head.size, sizeof head.size);
    memcpy(self->kept.batch.items + start, &head, sizeof head);
    return true;
}

void keep_changes(exchange_simulator *self)
{
    self->kept.batch.count = 0;
    if (!self->kept.path || self->kept.fault.code || !put_batch(self, false))
        return;
    int result = file_write_all(self->kept.fd, self->kept.batch.items, self->kept.batch.count, self->kept.path);
    if (result < 0)
        self->kept.fault = error_save(result);
}

void keep_afresh(exchange_simulator *self)
{
    if (!self->kept.path || self->kept.fault.code)
        return;
    self->kept.batch.count = self->kept.orders = self->kept.changed.count = 0;
    for (size_t i = 0; i < self->options.session_count; i++)
        self->sessions[i].kept.sent_shrank = true;
    put_bytes(self, &(keep_head){KEEP_MAGIC, KEEP_VERSION, 0}, sizeof(keep_head));
    put_batch(self, true);
    if (self->kept.fd >= 0)
        close(self->kept.fd);
    int result = file_replace(self->kept.path, self->kept.batch.items, self->kept.batch.count, 0600);
    self->kept.fd = result == 0 ? open(self->kept.path, O_WRONLY | O_APPEND | O_CLOEXEC) : -1;
    if (self->kept.fd < 0)
        self->kept.fault = error_save(result < 0 ? result : error_errno("cannot open %s", self->kept.path));
}

int keep_open(exchange_simulator *self, const char *path)
{
    self->kept.path = memcpy(store_zeroed(strlen(path) + 1, 1), path, strlen(path));
    self->kept.fd = -1;
    TRY(access(path, F_OK) == 0 ? keep_load(self, path) : 0);
    keep_afresh(self);
    return exchange_fault(self);
}

void keep_close(exchange_simulator *self)
{
    if (self->kept.path && self->kept.fd >= 0) {
        fdatasync(self->kept.fd);
        close(self->kept.fd);
    }
    free(self->kept.path);
    free(self->kept.changed.items);
    free(self->kept.batch.items);
}
