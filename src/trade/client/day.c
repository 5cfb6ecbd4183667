/* The day's orders and trades, fetched page by page from the core's history. */
#include "base/array.h"
#include "base/error.h"
#include "trade/client/state.h"

void day_ask(tw_trader *trader)
{
    day_part *self = &trader->day;
    if (!self->list || self->outcome != -EINPROGRESS || !trader->attached)
        return;
    self->count = self->whole_count;
    request_frame frame = {.head = frame_make(FRAME_DAY, 0, 0, ++self->question), .order = {.price = 0}};
    frame.day.after = self->after;
    frame.day.list = (uint32_t)self->list;
    frame.day.trading_day = self->trading_day;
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
    size_t count = (message->len - offsetof(day_frame, rows)) / sizeof(tw_report);
    if (array_reserve(&self->rows, &self->capacity, self->count + count, sizeof *self->rows) < 0) {
        self->outcome = -ENOMEM;
        return;
    }
    for (size_t i = 0; i < count; i++)
        self->rows[self->count++] = frame->rows[i];
    if (head.detail == DAY_GOES_ON)
        return;
    self->whole_count = self->count;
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

int64_t tw_trader_fetch_day(tw_trader *trader, int list, int64_t timeout_ns)
{
    day_part *self = &trader->day;
    if (!trader->logged_in)
        return error_set(-ENOTCONN, "log in before fetching a list");
    if (list != TW_DAY_ORDERS && list != TW_DAY_TRADES)
        return error_set(-EINVAL, "%d is neither TW_DAY_ORDERS nor TW_DAY_TRADES", list);
    if (self->list != list) {
        *self = (day_part){.rows = self->rows,
                           .capacity = self->capacity,
                           .question = self->question + 1,
                           .trading_day = trader->trading_day,
                           .list = list,
                           .outcome = -EINPROGRESS};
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
    return (int64_t)self->count;
}

const tw_report *tw_trader_fetched(const tw_trader *trader, size_t index)
{
    const day_part *self = &trader->day;
    return self->outcome == 0 && index < self->count ? &self->rows[index] : NULL;
}
