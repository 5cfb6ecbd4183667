/* A day's orders, trades and statement, and quotes, fetched page by page from the core. */
#include "base/array.h"
#include "base/error.h"
#include "trade/client/state.h"

void day_ask(tw_trader *trader)
{
    day_part *self = &trader->day;
    if (!self->list || self->outcome != -EINPROGRESS || !trader->attached)
        return;
    self->size = self->whole_size;
    request_frame frame = {.head = frame_make(FRAME_DAY, 0, 0, ++self->question), .order = {.price = 0}};
    frame.day.after = self->after;
    frame.day.list = (uint32_t)self->list;
    frame.day.trading_day = self->trading_day;
    memcpy(frame.day.symbol, self->symbol, sizeof self->symbol);
    channel_post(&trader->attached->channel, &frame, UNTAGGED_REQUEST_SIZE);
}

void day_take(tw_trader *trader, const tw_msg *message)
{
    day_part *self = &trader->day;
    frame_head head = frame_head_of(message);
    if (head.number != self->question || self->outcome != -EINPROGRESS)
        return;
    if (head.detail == DAY_BUSY) {
        day_ask(trader); /* The front paces it. */
        return;
    }
    if (head.detail == DAY_FAILED || message->len < offsetof(day_frame, rows)) {
        self->outcome = -EIO;
        return;
    }
    const day_frame *frame = message->data;
    size_t size = message->len - offsetof(day_frame, rows);
    /* One byte more, so that even an empty list has memory to point at. */
    if (array_reserve(&self->rows, &self->capacity, self->size + size + 1, 1) < 0) {
        self->outcome = -ENOMEM;
        return;
    }
    memcpy(self->rows + self->size, frame->rows, size);
    self->size += size;
    if (head.detail == DAY_GOES_ON)
        return;
    self->whole_size = self->size;
    self->after = frame->next;
    self->outcome = head.detail == DAY_LIST_ENDS ? 0 : -EINPROGRESS;
    day_ask(trader);
}

static int await_list(tw_trader *trader, int64_t timeout_ns)
{
    for (int64_t deadline_ns = 0; trader->day.outcome == -EINPROGRESS;) {
        watched_poll(trader);
        if (trader->failure)
            return error_set(trader->failure, "%s", trader->failure_text);
        if (trader->received - trader->delivered >= TRADER_REPORTS_HELD - 1)
            return error_set(-ENOBUFS, "%d reports are waiting: poll, and fetch again", TRADER_REPORTS_HELD - 1);
        if (!fronts_poll(trader) && !trader_wait(trader, timeout_ns, &deadline_ns))
            return error_set(timeout_ns == 0 ? -EAGAIN : -ETIMEDOUT, "the day's list has not all come yet");
    }
    return 0;
}

/* Returns its size in bytes. */
static int64_t fetch(tw_trader *trader, int list, uint32_t day, const char symbol[TW_SYMBOL_SIZE], int64_t timeout_ns)
{
    day_part *self = &trader->day;
    if (!trader->logged_in || !trader->front_count)
        return error_set(-ENOTCONN, "log in before fetching a list");
    if (self->list != list || self->trading_day != day || memcmp(self->symbol, symbol, TW_SYMBOL_SIZE) != 0) {
        *self = (day_part){.rows = self->rows,
                           .capacity = self->capacity,
                           .question = self->question + 1,
                           .trading_day = day,
                           .list = list,
                           .outcome = -EINPROGRESS};
        memcpy(self->symbol, symbol, TW_SYMBOL_SIZE);
        day_ask(trader);
    }
    int result = await_list(trader, timeout_ns);
    if (result != -EAGAIN && result != -ETIMEDOUT)
        self->list = 0;
    TRY(result);
    if (self->outcome < 0)
        return error_set(self->outcome, "%s",
                         self->outcome == -ENOMEM ? "not enough memory for the day's list"
                                                  : "the core's history cannot answer: see the core's log");
    self->fetched = list;
    return (int64_t)self->size;
}

static const char no_symbol[TW_SYMBOL_SIZE];

int64_t tw_trader_fetch_day(tw_trader *trader, int list, int64_t timeout_ns)
{
    if (list != TW_DAY_ORDERS && list != TW_DAY_TRADES)
        return error_set(-EINVAL, "%d is neither TW_DAY_ORDERS nor TW_DAY_TRADES", list);
    int64_t size = fetch(trader, list, trader->trading_day, no_symbol, timeout_ns);
    return size < 0 ? size : size / (int64_t)sizeof(tw_report);
}

int64_t tw_trader_fetch_quotes(tw_trader *trader, const char *symbol, int64_t timeout_ns)
{
    char padded[TW_SYMBOL_SIZE] = "";
    if (symbol && (!symbol[0] || !symbol_pad(symbol, padded)))
        return error_set(-EINVAL, "'%s' is no symbol: one has 1 to %d characters", symbol, TW_SYMBOL_SIZE - 1);
    int64_t size = fetch(trader, DAY_QUOTES, 0, padded, timeout_ns);
    return size < 0 ? size : size / (int64_t)sizeof(tw_quote);
}

int64_t tw_trader_fetch_statement(tw_trader *trader, uint32_t trading_day, const char **text, int64_t timeout_ns)
{
    int64_t size = fetch(trader, DAY_STATEMENT, trading_day, no_symbol, timeout_ns);
    if (size < 0)
        return size;
    trader->day.rows[size] = '\0';
    *text = trader->day.rows;
    return (int64_t)strlen(*text);
}

static void *row_at(const day_part *self, size_t index, size_t row_size)
{
    return index < self->size / row_size ? self->rows + index * row_size : NULL;
}

const tw_report *tw_trader_fetched(const tw_trader *trader, size_t index)
{
    const day_part *self = &trader->day;
    bool has_reports = self->fetched == TW_DAY_ORDERS || self->fetched == TW_DAY_TRADES;
    return has_reports ? row_at(self, index, sizeof(tw_report)) : NULL;
}

const tw_quote *tw_trader_fetched_quote(const tw_trader *trader, size_t index)
{
    return trader->day.fetched == DAY_QUOTES ? row_at(&trader->day, index, sizeof(tw_quote)) : NULL;
}
