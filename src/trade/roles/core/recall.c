/* Passes on the history's answers: a day's orders, trades and statement, and missed reports that are no longer in
 * memory. */
#include "trade/roles/core/state.h"

static bool ask(server *self, const server_client *client, uint64_t number, history_question *question)
{
    core_account account;
    core_get_account(partition_core(self->state), account_of(self, client), &account);
    memcpy(question->account, account.id, sizeof question->account);
    bus_status log;
    bus_get_status(self->log, &log);
    question->sequence = log.commit;
    int ticket = self->recall_count < HISTORY_TICKETS ? history_ask(self->history, question) : -EAGAIN;
    if (ticket >= 0)
        self->recalls[self->recall_count++] =
            (server_recall){client->front, seat_of(self, client), client->route, number, ticket, 0};
    return ticket >= 0;
}

static void forget(server *self, uint32_t at)
{
    history_release(self->history, self->recalls[at].ticket);
    self->recalls[at] = self->recalls[--self->recall_count];
}

void recall_day(server *self, const server_client *client, uint64_t question, const request_frame *request)
{
    /* A new question replaces its last, so that no strategy can hold every ticket. */
    for (uint32_t i = self->recall_count; i-- > 0;)
        if (self->recalls[i].seat == seat_of(self, client) && self->recalls[i].question)
            forget(self, i);
    history_question asked = {.topic = request->day.list == DAY_STATEMENT   ? HISTORY_STATEMENT
                                       : request->day.list == TW_DAY_TRADES ? HISTORY_TRADES
                                                                            : HISTORY_ORDERS,
                              .day = request->day.trading_day,
                              .after = request->day.after};
    if (question && !ask(self, client, question, &asked))
        channel_post_head(&client->front->channel, frame_make(FRAME_DAY, DAY_BUSY, client->route, question));
}

void recall_reports(server *self, server_client *client)
{
    client->is_recalling =
        ask(self, client, 0, &(history_question){.topic = HISTORY_REPORTS, .after = client->next_report.number - 1});
}

/* These two send a few rows, so that no order waits for a whole page. Each returns whether the answer is over. */
static bool pass_day(const server_client *client, server_recall *recall, const history_page *page)
{
    uint32_t count = page->result < 0 ? 0 : MIN(page->count - recall->sent, DAY_ROWS_PER_FRAME);
    day_frame frame;
    frame.next = page->next;
    memcpy(frame.rows, page->reports + recall->sent, count * sizeof *frame.rows);
    recall->sent += count;
    day_progress progress = page->result < 0             ? DAY_FAILED
                            : recall->sent < page->count ? DAY_GOES_ON
                            : page->is_last              ? DAY_LIST_ENDS
                                                         : DAY_PAGE_ENDS;
    frame.head = frame_make(FRAME_DAY, (uint16_t)progress, client->route, recall->question);
    channel_post(&client->front->channel, &frame, offsetof(day_frame, rows) + count * sizeof *frame.rows);
    return progress != DAY_GOES_ON;
}

static bool pass_reports(server *self, server_client *client, server_recall *recall, const history_page *page)
{
    uint32_t total = page->result < 0 ? 0 : page->count, account = account_of(self, client);
    for (uint32_t end = MIN(recall->sent + DAY_ROWS_PER_FRAME, total); recall->sent < end; recall->sent++) {
        report_frame frame = {frame_make(FRAME_REPORT, 0, client->route, 0), page->reports[recall->sent]};
        channel_post(&client->front->channel, &frame, sizeof frame);
    }
    if (recall->sent < total)
        return false;
    uint64_t next = client->next_report.number + total;
    /* Finding one walks back from the newest, so it is left until that is a short way. */
    uint64_t newest = core_last_report(partition_core(self->state), account);
    report_cursor held = next <= newest && newest - next < REPORTS_FEW ? report_log_find(&self->reports, account, next)
                                                                       : (report_cursor){0};
    client->next_report = held.number || next > newest ? held : (report_cursor){.number = next};
    client->is_recalling = false;
    client->cannot_recall = total == 0;
    clients_list_for_sending(self, client);
    return true;
}

bool recall_chores(server *self)
{
    bool has_sent = false;
    for (uint32_t i = self->recall_count; i-- > 0;) {
        server_recall *recall = &self->recalls[i];
        server_client *client = &self->clients[recall->seat];
        if (client->front != recall->front || client->route != recall->route) {
            forget(self, i);
            continue;
        }
        const history_page *page = history_poll(self->history, recall->ticket);
        if (!page || !channel_clear(&client->front->channel))
            continue;
        has_sent = true;
        if (recall->question ? pass_day(client, recall, page) : pass_reports(self, client, recall, page))
            forget(self, i);
    }
    return has_sent;
}

void recall_stop(server *self)
{
    while (self->recall_count > 0)
        forget(self, 0);
}
