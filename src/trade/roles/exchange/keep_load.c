/* Reads a paper exchange's file into a simulator that has just been opened. */
#include "base/crc32c.h"
#include "base/file.h"
#include "trade/roles/exchange/keep_format.h"
#include "trade/roles/exchange/simulator.h"

#define FILE_BYTES_MAX (INT64_C(16) << 30)

typedef union {
    keep_totals totals;
    keep_session session;
    keep_order order;
    keep_report report;
} keep_entry;

/* Texts in the file may lack their ending zero. */
#define COPY_TEXT(to, from) memcpy(to, from, sizeof(to) - 1)

static void take_totals(exchange_simulator *self, const keep_totals *totals)
{
    self->forgotten = totals->forgotten;
    self->yesterdays_orders = MIN(totals->yesterdays_orders, self->orders.count);
    self->yesterdays_last_report = totals->yesterdays_last_report;
    self->reports = totals->reports;
    memcpy(self->trades, totals->trades, sizeof self->trades);
    self->trading_day = totals->trading_day;
}

/* An order whose contract or session has left the cluster's files rests no longer. */
static bool take_order(exchange_simulator *self, const simulator_session *session, const keep_order *entry)
{
    if (entry->index > self->orders.count || entry->state < TW_SENT || entry->state > TW_REJECTED)
        return false;
    if (entry->index == self->orders.count) {
        (void)LIST_ADD(self->orders);
        (void)LIST_ADD(self->details);
    }
    size_t book = store_find(&self->by_symbol, store_key_of(0, entry->symbol, sizeof entry->symbol));
    exchange_order *order = &self->orders.items[entry->index];
    *order = (exchange_order){.request = entry->request,
                              .price = entry->price,
                              .lots = entry->lots,
                              .filled_lots = entry->filled_lots,
                              .session = session ? (uint32_t)(session - self->sessions) : 0,
                              .side = entry->side,
                              .offset = entry->offset,
                              .flags = entry->flags,
                              .state = entry->state};
    COPY_TEXT(order->client_id, entry->client_id);
    COPY_TEXT(order->symbol, entry->symbol);
    memcpy(order->account, entry->account, sizeof order->account);
    if (order_is_resting(order) && (!session || book == HASH_ABSENT))
        order->state = TW_CANCELLED;
    self->details.items[entry->index] = (order_detail){.book = book, .value = entry->value, .ahead = entry->ahead};
    for (size_t side = 0; side < 2 && book != HASH_ABSENT; side++)
        self->books[book].quoted[side] = (quoted_side){entry->quoted_prices[side], 0, entry->taken[side]};
    return true;
}

static bool take_report(simulator_session *session, const keep_report *entry)
{
    if (entry->order != UINT64_MAX && entry->order >= session->owner->orders.count)
        return false;
    simulator_report *report = LIST_ADD(session->sent);
    *report = (simulator_report){.stamp = {.time_ns = entry->sent_ns, .seq = entry->seq, .type = entry->type},
                                 .order = entry->order == UINT64_MAX ? HASH_ABSENT : entry->order,
                                 .text = entry->has_text ? "refused" : NULL,
                                 .number = entry->number,
                                 .price = entry->price,
                                 .average_price = entry->average_price,
                                 .lots = entry->lots,
                                 .filled_lots = entry->filled_lots,
                                 .event = (char)entry->event,
                                 .status = (char)entry->status,
                                 .reason = entry->reason};
    COPY_TEXT(report->client_id, entry->client_id);
    COPY_TEXT(report->original_id, entry->original_id);
    COPY_TEXT(report->trade_id, entry->trade_id);
    return true;
}

static bool take_entry(exchange_simulator *self, keep_tag tag, const keep_entry *entry)
{
    simulator_session *session = NULL;
    for (size_t i = 0; i < self->options.session_count; i++)
        if (self->sessions[i].partition == tag.partition && self->sessions[i].exchange == tag.exchange)
            session = &self->sessions[i];
    if (tag.kind == KEEP_ORDER)
        return take_order(self, session, &entry->order);
    if (tag.kind == KEEP_REPORT)
        return !session || take_report(session, &entry->report);
    if (tag.kind == KEEP_TOTALS) {
        take_totals(self, &entry->totals);
    } else if (session) {
        session->fix.state.next_in = entry->session.next_in;
        session->fix.state.next_out = entry->session.next_out;
        session->sent.count = entry->session.forgets_reports ? 0 : session->sent.count;
    }
    return true;
}

static bool take_batch(exchange_simulator *self, const char *at, size_t left)
{
    static const size_t sizes[] = {[KEEP_TOTALS] = sizeof(keep_totals),
                                   [KEEP_SESSION] = sizeof(keep_session),
                                   [KEEP_ORDER] = sizeof(keep_order),
                                   [KEEP_REPORT] = sizeof(keep_report)};
    for (keep_tag tag; left >= sizeof tag; at += sizeof tag + sizes[tag.kind], left -= sizeof tag + sizes[tag.kind]) {
        keep_entry entry;
        memcpy(&tag, at, sizeof tag);
        if (tag.kind == 0 || tag.kind >= COUNT_OF(sizes) || left - sizeof tag < sizes[tag.kind])
            return false;
        memcpy(&entry, at + sizeof tag, sizes[tag.kind]);
        if (!take_entry(self, tag, &entry))
            return false;
    }
    return left == 0;
}

/* A kill can cut the last batch short, and nothing has told of that one. Any other flaw is damage. */
static int take_file(exchange_simulator *self, const char *path, const char *data, size_t size)
{
    keep_head head = {0};
    memcpy(&head, data, MIN(size, sizeof head));
    if (head.magic != KEEP_MAGIC || size < sizeof head)
        return error_set(-EBADMSG, "%s is not a paper exchange's file", path);
    if (head.version != KEEP_VERSION)
        return error_set(-EPROTO, "%s has version %u, and this program reads %d", path, head.version, KEEP_VERSION);
    keep_batch batch;
    for (size_t at = sizeof head; size - at >= sizeof batch; at += batch.size) {
        memcpy(&batch, data + at, sizeof batch);
        at += sizeof batch;
        bool has_size = crc32c(0, &batch.size, sizeof batch.size) == batch.size_checksum;
        if (has_size && batch.size > size - at)
            break;
        if (!has_size || crc32c(0, data + at, batch.size) != batch.checksum || !take_batch(self, data + at, batch.size))
            return error_set(-EBADMSG, "%s is damaged at byte %zu: remove it, and reset the cores' sessions", path,
                             at - sizeof batch);
    }
    return 0;
}

int keep_load(exchange_simulator *self, const char *path)
{
    char *data;
    size_t size;
    TRY(file_read(path, FILE_BYTES_MAX, &data, &size));
    int result = take_file(self, path, data, size);
    free(data);
    TRY(result);
    if (self->options.session_count == 0)
        self->orders.count = self->details.count = self->yesterdays_orders = 0;
    for (size_t index = 0; index < self->orders.count; index++) {
        const exchange_order *order = &self->orders.items[index];
        store_recent_insert(&self->by_client_id, store_key_of(order->session, order->client_id, EXCHANGE_ID_SIZE),
                            self->forgotten + index);
        if (index + 1 == self->yesterdays_orders)
            store_recent_roll(&self->by_client_id);
        if (order_is_resting(order))
            matching_restore(self, index);
    }
    return 0;
}
