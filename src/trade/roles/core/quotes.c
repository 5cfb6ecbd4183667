/* Gives strategies the counter's prices: as an answer, a short page at a time, and as a market order's price. */
#include "trade/roles/core/state.h"

enum { QUOTES_PER_PAGE = 16 };

static int find_contract(const core *counter, const char field[TW_SYMBOL_SIZE])
{
    char symbol[TW_SYMBOL_SIZE + 1] = "";
    memcpy(symbol, field, TW_SYMBOL_SIZE);
    return core_find_instrument(counter, symbol);
}

void quotes_answer(const server *self, const server_client *client, uint64_t question, const request_frame *request)
{
    const core *counter = partition_core(self->state);
    core_status status;
    core_get_brief_status(counter, &status);
    uint64_t first = request->day.after, total = status.instruments;
    if (request->day.symbol[0]) {
        int found = find_contract(counter, request->day.symbol);
        first = found < 0 ? 0 : (uint64_t)found;
        total = found < 0 ? 0 : first + 1;
    }
    struct {
        frame_head head;
        uint64_t next;
        tw_quote rows[QUOTES_PER_PAGE];
    } page = {.next = MIN(MIN(first, total) + QUOTES_PER_PAGE, total)};
    int64_t now_ns = partition_follows_wall(self->state) ? self->turn.wall_ns : partition_trading_time(self->state);
    size_t count = 0;
    record_contract listed;
    for (uint64_t index = first; index < page.next; index++)
        if (core_get_contract(counter, (uint32_t)index, &listed))
            core_get_quote(counter, (uint32_t)index, now_ns, &page.rows[count++]);
    page.head = frame_make(FRAME_DAY, page.next < total ? DAY_PAGE_ENDS : DAY_LIST_ENDS, client->route, question);
    channel_post(&client->front->channel, &page, offsetof(day_frame, rows) + count * sizeof(tw_quote));
}

/* The log gets an ordinary order, so that every replica and every later reader sees the same price. */
int quotes_submit_order(server *self, server_client *client, const tw_msg *message)
{
    request_frame request = {.tag = 0};
    memcpy(&request, message->data, MIN(message->len, sizeof request));
    const core *counter = partition_core(self->state);
    tagged_order made = {request.order, request.tag};
    int contract = find_contract(counter, made.order.symbol);
    made.order.price = contract < 0 ? 0 : core_market_price(counter, (uint32_t)contract, made.order.side);
    made.order.flags = (uint8_t)((made.order.flags & ~TW_MARKET) | (made.order.flags & TW_FOK ? 0 : TW_FAK));
    unsigned type = server_finds_late(self, client, &request) ? RECORD_LATE_ORDER : RECORD_ORDER;
    return seat_submit(self, client, request.head.number, type, &made, made.tag ? sizeof made : sizeof made.order);
}
